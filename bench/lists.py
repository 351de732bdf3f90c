"""The speed of importing control, and of moving a coordinate list."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from . import sites
from .measuring import process, race, shell, table

PAIRS, POINTS = 200_000, 1_000_000
_AS_POINTS = ("X_POSSIBLE_NAMES=src_x", "Y_POSSIBLE_NAMES=src_y", "AUTODETECT_TYPE=YES")


def _write(path: Path, header: str, line: str, numbers: np.ndarray) -> Path:
    rows = (line % (number, *row) for number, row in enumerate(numbers.tolist(), 1))
    path.write_bytes((header + "".join(rows)).encode())
    return path


def _fresh(path: Path) -> Path:
    path.unlink(missing_ok=True)
    return path


def _imports(folder: Path) -> Iterator[list[object]]:
    header, line = "id,src_x,src_y,dst_x,dst_y\n", "P%d,%.3f,%.3f,%.3f,%.3f\n"
    path = _write(folder / "pairs.csv", header, line, np.hstack(sites.control(PAIRS)))
    output, options = folder / "out.gpkg", [word for o in _AS_POINTS for word in ("-oo", o)]
    ours, peer = race(
        lambda: process("importcontrol", FILE=path, OUTPUT=_fresh(output)),
        lambda: shell("ogr2ogr", *options, _fresh(output), path),
        rounds=2,
    )
    yield [PAIRS, ours, peer, peer / ours]


def _lists(folder: Path) -> Iterator[list[object]]:
    from shiftfit.core import fit_transformation

    model, points = folder / "model.json", sites.control(POINTS)[0]
    fit_transformation(*sites.control(50)).model.save(model)
    numbers = np.column_stack([points, points[:, 0] % 300])
    for name, header, line in (
        ("CSV with a header", "id,E,N,H,code\n", "P%d,%.3f,%.3f,%.3f,IRON\n"),
        ("Aligned by spaces, no header", "", "%8d %13.3f %13.3f %9.3f\r\n"),
    ):
        given = {"FILE": _write(folder / "list.txt", header, line, numbers), "MODEL": model}
        given["OUTPUT"] = folder / "moved.txt"
        (seconds,) = race(lambda g=given: process("transformlist", OUTSIDE=2, **g), rounds=2)
        yield [name, POINTS, seconds]


def main(folder: Path) -> None:
    """Print the tables."""
    header = ["Pairs", "ShiftFit, s", "ogr2ogr, s", "Ratio"]
    table("Importing a CSV file to a GeoPackage", header, _imports(folder))
    table("Moving a coordinate list", ["List", "Points", "Seconds"], _lists(folder))
