import ast
from graphlib import TopologicalSorter

import pytest

from tools.session import ROOT

# Each folder imports only from itself and from those before it.
ORDER = [
    "core",
    *(f"core/{name}" for name in ("geometry", "control", "kriging", "models", "accuracy")),
    *(f"core/{name}" for name in ("estimators", "selection", "blunders", "fitting")),
    *(f"core/{name}" for name in ("apply", "lists", "lists/moving", "report")),
    "export",
    "adapters",
    *(f"adapters/{name}" for name in ("storage", "tables", "control", "vector", "raster")),
    *(f"adapters/{name}" for name in ("layers", "jobs")),
    "algorithms/framework",
    "algorithms",
]
SHIPPED = [
    path
    for top in ("core", "export", "adapters", "algorithms")
    for path in sorted((ROOT / top).rglob("*.py"))
    if path != ROOT / "core" / "__init__.py"  # The public names, which are resolved on first use.
]


def folder(path):
    return path.parent.relative_to(ROOT).as_posix()


def imported(path):
    """The project's files that a file imports: at its top, late, or for types alone."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            for alias in node.names:
                files = [base / f"{alias.name}.py", base.with_suffix(".py"), base / "__init__.py"]
                yield next(file for file in files if file.is_file())


IMPORTS = {path: set(imported(path)) for path in SHIPPED}


def test_a_folder_imports_only_from_earlier_ones():
    upwards = [
        f"{path.relative_to(ROOT)} imports {other.relative_to(ROOT)}"
        for path, others in IMPORTS.items()
        for other in sorted(others)
        if ORDER.index(folder(other)) > ORDER.index(folder(path))
    ]
    assert upwards == []


def test_imports_form_no_circle():
    assert set(TopologicalSorter(IMPORTS).static_order()) >= set(SHIPPED)


@pytest.mark.parametrize("name", sorted({folder(path) for path in SHIPPED}))
def test_a_folder_is_installed_and_documented(name):
    assert f'"shiftfit.{name.replace("/", ".")}"' in (ROOT / "pyproject.toml").read_text("utf-8")
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    assert f"{name.split('/')[-1]}/" in page
