"""The speed and the memory of moving a whole GeoPackage, and of exporting a national grid."""

from __future__ import annotations

import tracemalloc
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Callable

from osgeo import gdal
from qgis.core import QgsCoordinateReferenceSystem, QgsProcessingFeedback

from shiftfit.adapters.crs import frame_of
from shiftfit.adapters.feedback import Feedback
from shiftfit.adapters.jobs.package import move_package
from shiftfit.core import Frames, fit_transformation
from shiftfit.core.apply.transformer import Transformer
from shiftfit.export import export_model

from . import sites
from .measuring import process, race, shell, table

# The number of fields, and the layers.
PACKAGES = {
    "8 layers of 2,000 parcels": (3, [("Polygon", 2000, 9)] * 8),
    "100,000 parcels with 20 fields": (20, [("Polygon", 100_000, 9)]),
    "50,000 parcels, 50,000 points, 10,000 lines": (
        3,
        [("Polygon", 50_000, 9), ("Point", 50_000), ("MultiLineString", 10_000, 6, 4)],
    ),
    "500 polygons of 5,000 vertices": (3, [("Polygon", 500, 5000)]),
    "400,000 points": (3, [("Point", 400_000)]),
}


def _peak_megabytes(work: Callable[[], object]) -> int:
    """Of what Python and numpy hold. SQLite's cache adds 2 MB."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return round(peak / 1e6)


def _package(path: Path, fields: int, layers: list[tuple]) -> Path:
    more = "".join(f", {('no', 'name', 'area')[n % 3]} AS field{n}" for n in range(fields - 3))
    for number, shape in enumerate(layers):
        layer = sites.write_layer(path.with_stem(f"{path.stem}_{number}"), *shape)
        gdal.VectorTranslate(
            str(path),
            str(layer),
            accessMode="update" if number else None,
            SQLStatement=f"SELECT *{more} FROM {layer.stem}",
            layerName=layer.stem,
        )
    return path


def _packages(folder: Path) -> Iterator[list[object]]:
    model, gcps = folder / "model.json", sites.gcp_options(*sites.control(50))
    transformer = Transformer(sites.saved_model(model, 50))

    def fresh() -> Path:
        (folder / "out.gpkg").unlink(missing_ok=True)
        return folder / "out.gpkg"

    for number, (name, layers) in enumerate(PACKAGES.items()):
        source = _package(folder / f"package{number}.gpkg", *layers)

        def ours(source: Path = source) -> None:
            report = folder / "moved.html"
            process("transformpackage", INPUT=source, MODEL=model, OUTPUT=fresh(), REPORT=report)

        seconds, peer = race(
            ours, lambda s=source: shell("ogr2ogr", "-order", 3, *gcps, fresh(), s), rounds=2
        )
        feedback = Feedback(QgsProcessingFeedback())
        peak = _peak_megabytes(partial(move_package, source, fresh(), transformer, feedback))
        yield [name, seconds, peer / seconds, peak]


def _grids(folder: Path) -> Iterator[list[object]]:
    """500 made-up marks with local distortion, spread over 500 km."""
    source, target = sites.control(500, 0.3)
    spread = (source - source.mean(axis=0)) * 5e5 / sites.SIDE + [5e5, 7e6]
    frames = Frames(*(frame_of(QgsCoordinateReferenceSystem(f"EPSG:{c}")) for c in (23035, 25835)))
    shifts = target - source - (target - source).mean(axis=0)
    model = fit_transformation(spread, spread + shifts, frames=frames, correction="exact").model
    for kind, path in (("ntv2", folder / "grid.gsb"), ("geotiff", folder / "grid.tif")):
        (seconds,) = race(
            lambda k=kind, p=path: export_model(model, p, k, tolerance=2e-3), rounds=1
        )
        grid = gdal.Open(str(path))
        yield [path.suffix, grid.RasterXSize * grid.RasterYSize, seconds, path.stat().st_size / 1e6]


def main(folder: Path) -> None:
    """Print the tables."""
    table(
        "A whole GeoPackage with its report, degree 3",
        ["Package", "ShiftFit s", "ogr2ogr -gcp / ShiftFit", "peak MB"],
        _packages(folder),
    )
    table("A national grid, exact correction", ["File", "nodes", "s", "file MB"], _grids(folder))
