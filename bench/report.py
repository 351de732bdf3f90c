"""A whole fit through Processing, with all its outputs, against a copy of the control."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from osgeo import gdal

from . import sites
from .measuring import process, race, table

COUNT = 200_000


def _copy(control: Path, copy: Path) -> None:
    copy.unlink(missing_ok=True)
    gdal.VectorTranslate(str(copy), str(control))


def _rows(folder: Path) -> Iterator[tuple[str, float, float, float]]:
    text, package = folder / "control.csv", folder / "control.gpkg"
    numbers = np.column_stack([np.arange(COUNT), *sites.control(COUNT, 0)])
    header = "id,src_x,src_y,dst_x,dst_y"
    np.savetxt(text, numbers, ["%d"] + ["%.3f"] * 4, ",", header=header, comments="")
    process("importcontrol", FILE=text, OUTPUT=package)
    outputs = {"RESIDUALS": "residuals.gpkg", "REPORT": "report.html", "MODEL": "model.json"}
    outputs = {name: folder / file for name, file in outputs.items()}
    ours, saved, copied = race(
        partial(process, "fit", INPUT=package, **outputs),
        partial(process, "native:savefeatures", INPUT=package, OUTPUT=folder / "saved.gpkg"),
        partial(_copy, package, folder / "copy.gpkg"),
        rounds=2,
    )
    yield "`native:savefeatures`", ours, saved, saved / ours
    yield "`ogr2ogr`", ours, copied, copied / ours


def main(folder: Path) -> None:
    """Print the table."""
    title = f"Fitting {COUNT:,} pairs from a GeoPackage, with residuals, report and model"
    table(title, ["Copy of the control by", "Fit (s)", "Copy (s)", "Ratio"], _rows(folder))
