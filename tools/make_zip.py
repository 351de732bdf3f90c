"""Build the ZIP that QGIS installs: make_zip.py PATH"""

from __future__ import annotations

import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CONTENTS = (
    "__init__.py plugin.py metadata.txt LICENSE README.md "
    "adapters algorithms core export icons samples"
)


def make_zip(path: Path) -> None:
    """One top folder, named as the package, with no tests and no compiled files."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for entry in map(ROOT.joinpath, CONTENTS.split()):
            for file in sorted([entry, *entry.rglob("*")]):
                if file.is_file() and "__pycache__" not in file.parts:
                    archive.write(file, Path("shiftfit", file.relative_to(ROOT)))


if __name__ == "__main__":
    make_zip(Path(sys.argv[1]))
