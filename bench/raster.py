"""The speed and the accuracy of warping rasters."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from osgeo import gdal

from shiftfit.core import Model
from shiftfit.core.geometry.pixel_grid import PixelGrid

from . import sites
from .measuring import process, race, shell, table

SIDE = 6000


def _grid(dataset: gdal.Dataset) -> PixelGrid:
    return PixelGrid(dataset.GetGeoTransform(), dataset.RasterXSize, dataset.RasterYSize)


def _position_error(model: Model, grid: PixelGrid, warped: Path) -> float:
    """The worst error in pixels, read off a warped raster whose values were its own positions."""
    dataset = gdal.Open(str(warped))
    columns, rows = np.random.default_rng(0).integers(0, SIDE, (2, 300_000))
    found = dataset.ReadAsArray()[:, rows, columns]
    places = _grid(dataset).to_ground(np.array([columns, rows]) + 0.5)
    truth = grid.to_pixels(model.transform(places.T, inverse=True, outside="skip").T)
    inner = (np.abs(truth - SIDE / 2) < SIDE / 2 - 1).all(axis=0)
    return float(np.linalg.norm(found - truth, axis=0)[inner].max())


def _rows(folder: Path) -> Iterator[list[object]]:
    image = sites.write_raster(folder / "image.tif", sites.noise_image(SIDE))
    positions = np.indices((SIDE, SIDE), np.float32)[::-1] + np.float32(0.5)
    ruler, grid = sites.write_raster(folder / "ruler.tif", positions), _grid(gdal.Open(str(image)))
    path, output, tied = folder / "model.json", folder / "out.tif", folder / "tied.vrt"

    def ours(source: Path = image) -> None:
        process("transformraster", INPUT=source, MODEL=path, RESAMPLING=1, OUTPUT=output)

    for count, correction, method in ((50, "none", "-order 3"), (500, "exact", "-tps")):
        model = sites.saved_model(path, count, correction)
        source, target = model.control.source, model.control.target
        shell("gdal_translate", *sites.gcp_options(grid.to_pixels(source).T, target.T), image, tied)
        command = [
            "gdalwarp",
            "-overwrite",
            "-r",
            "bilinear",
            *method.split(),
            tied,
            folder / "peer.tif",
        ]
        own, peer = race(ours, lambda c=command: shell(*c), rounds=3 if count < 100 else 1)
        ours(ruler)
        yield [
            model.name,
            own,
            f"gdalwarp {method}",
            peer / own,
            _position_error(model, grid, output),
        ]


def main(folder: Path) -> None:
    """Print the table."""
    header = ["Model", "ShiftFit s", "Peer", "peer / ShiftFit", "error, pixels"]
    table("Rasters: 6,000 by 6,000, RGB, bilinear", header, _rows(folder))
