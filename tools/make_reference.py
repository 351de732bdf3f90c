"""Write the algorithm reference from the code: python -m tools.make_reference PATH"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .session import start_qgis

_TYPES = {
    "source": "vector layer",
    "sink": "vector output",
    "fileDestination": "file output",
    "rasterDestination": "raster output",
    "folderDestination": "folder",
    "string": "text",
    "crs": "CRS",
}


def _values(parameter: Any) -> str:
    kind, default = parameter.type(), parameter.defaultValue()
    if kind == "enum":
        return ", ".join(
            f"**{place} {word}**" if place == default else f"{place} {word}"
            for place, word in enumerate(parameter.options())
        )
    if kind in ("number", "boolean") and default is not None:
        return f"{kind}, **{str(default).lower() if kind == 'boolean' else f'{default:g}'}**"
    is_optional = parameter.flags() & parameter.Flag.FlagOptional
    return _TYPES.get(kind, kind) + ("" if is_optional else ", required")


def _section(algorithm: Any, seen: dict[str, str]) -> Iterator[str]:
    yield f"## {algorithm.displayName()}: `{algorithm.id()}`"
    yield from algorithm.paragraphs()
    yield f"```sh\nqgis_process run {algorithm.id()} -- {algorithm.EXAMPLE}\n```"
    rows, shared = [], []
    for parameter in algorithm.parameterDefinitions():
        row = (
            f"| `{parameter.name()}` | {_values(parameter)} | {parameter.description()}. "
            f"{parameter.help()} |"
        )
        if (
            algorithm.group() == "Fit"
            and seen.setdefault(row, algorithm.id()) == "shiftfit:fit" != algorithm.id()
        ):
            shared.append(f"`{parameter.name()}`")
        else:
            rows.append(row)
    yield "\n".join(["| Parameter | Takes | Meaning |", "|---|---|---|", *rows])
    if shared:
        yield f"As for `shiftfit:fit`: {', '.join(shared)}."
    values = [
        o for o in algorithm.outputDefinitions() if not algorithm.parameterDefinition(o.name())
    ]
    if values:
        lines = (f"| `{output.name()}` | {output.description()} |" for output in values)
        yield "\n".join(["| Result | Meaning |", "|---|---|", *lines])


def reference() -> str:
    """The whole page."""
    start_qgis()
    from shiftfit.algorithms.provider import ALGORITHMS

    parts = [
        "# Algorithms",
        "Written from the code by `make docs`. Defaults are bold. The examples run in the folder "
        "of "
        "the [tutorial](tutorial.md).",
    ]
    seen: dict[str, str] = {}
    from qgis.core import QgsApplication

    for each in ALGORITHMS:
        parts += _section(
            QgsApplication.processingRegistry().algorithmById(f"shiftfit:{each.ID}"), seen
        )
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(reference(), "utf-8")
