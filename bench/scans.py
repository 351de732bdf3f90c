"""Scanned maps and an oblique photograph: the accuracy, and how much of each sheet comes out."""

from __future__ import annotations

import csv
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable

import numpy as np
from osgeo import gdal
from pyproj import Geod
from qgis.core import QgsProcessingException

from shiftfit.adapters.crs import read_frame
from shiftfit.core import Frame, Frames, Model, fit_transformation
from shiftfit.core.geometry.hull import Hull
from shiftfit.core.geometry.pixel_grid import PixelGrid
from tools.session import SHARED

from .measuring import geometric_mean, process, table

Method = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""From the control's pixels and targets, the target of one more pixel."""


@dataclass(frozen=True)
class Sheet:
    """A real map: its size, and its control from pixels to longitude and latitude."""

    name: str
    size: tuple[int, int]
    pixels: np.ndarray
    targets: np.ndarray

    def reduced(self, factor: int) -> Sheet:
        """The same map, scanned more coarsely."""
        width, height = (-(-side // factor) for side in self.size)
        return Sheet(self.name, (width, height), self.pixels / factor, self.targets)

    def left_out_rmse(self, method: Method) -> float:
        """The RMSE in metres at the inner points, each left out in turn."""
        corners = Hull.around(self.pixels.T).vertices.T.tolist()
        inner = [row for row, pixel in enumerate(self.pixels.tolist()) if pixel not in corners]
        found = [
            method(np.delete(self.pixels, n, 0), np.delete(self.targets, n, 0), self.pixels[n])
            for n in inner
        ]
        errors = Geod(ellps="WGS84").inv(*np.transpose(found), *self.targets[inner].T)[2]
        return float(np.sqrt(np.mean(np.square(errors))))


def sheets() -> list[Sheet]:
    """The maps of the State Library of Victoria. A repeated pixel would break GDAL's spline."""
    rows = defaultdict(dict)
    with (SHARED / "scans" / "slv_maps.csv").open() as file:
        for name, *numbers in list(csv.reader(file))[1:]:
            rows[name].setdefault(tuple(numbers[2:4]), numbers)
    tables = {name: np.array([*points.values()], float) for name, points in rows.items()}
    return [
        Sheet(name, (int(t[0, 0]), int(t[0, 1])), t[:, 2:4], t[:, 4:]) for name, t in tables.items()
    ]


def _model(pixels: np.ndarray, targets: np.ndarray, **options: Any) -> Model:
    frames = Frames(Frame(), read_frame("EPSG:4326", "The benchmark"))
    return fit_transformation(pixels, targets, frames=frames, **options).model


def shiftfit(**options: Any) -> Method:
    """ShiftFit with some options. An excluded blunder can leave the pixel outside the hull."""
    return lambda pixels, targets, pixel: _model(pixels, targets, **options).transform(
        [pixel], outside="fallback"
    )[0]


def peer(option: str) -> Method:
    """GDAL's transformer of GCPs."""

    def method(pixels: np.ndarray, targets: np.ndarray, pixel: np.ndarray) -> np.ndarray:
        image = gdal.GetDriverByName("MEM").Create("", 1, 1)
        pairs = zip(pixels.tolist(), targets.tolist())
        image.SetGCPs([gdal.GCP(*target, 0, *source) for source, target in pairs], "")
        transformer = gdal.Transformer(image, None, [option])
        return np.array(transformer.TransformPoint(False, *pixel.tolist())[1][:2])

    return method


def accuracy() -> Iterator[list[object]]:
    """Each method's error over that of the default and of CORRECTION=auto."""
    methods = {
        "default": shiftfit(),
        "CORRECTION=auto": shiftfit(correction="auto"),
        **{f"GDAL order {order}": peer(f"MAX_GCP_ORDER={order}") for order in (1, 2, 3)},
        "GDAL TPS": peer("METHOD=GCP_TPS"),
    }
    errors = np.array([[s.left_out_rmse(method) for method in methods.values()] for s in sheets()])
    for name, error in zip(methods, errors.T):
        ratios = (geometric_mean(error / ours) for ours in errors.T[:2])
        yield [name, geometric_mean(error), *ratios]


def _share_kept(sheet: Sheet, model: Model, folder: Path) -> float:
    """The share of a blank sheet that a default warp keeps."""
    scan, output, path = folder / "scan.tif", folder / "map.tif", folder / "scan.json"
    gdal.GetDriverByName("GTiff").Create(str(scan), *sheet.size, options=["SPARSE_OK=YES"])
    model.save(path)
    lattice = np.stack(np.meshgrid(*2 * [np.linspace(0.02, 0.98, 30)]), axis=-1).reshape(-1, 2)
    places = model.transform(lattice * sheet.size * [1, -1], outside="fallback")
    process("transformraster", INPUT=scan, MODEL=path, OUTPUT=output)
    dataset = gdal.Open(str(output))
    grid = PixelGrid(dataset.GetGeoTransform(), dataset.RasterXSize, dataset.RasterYSize)
    columns, rows = grid.to_pixels(places.T).astype(int)
    return float((dataset.GetRasterBand(1).GetMaskBand().ReadAsArray()[rows, columns] > 0).mean())


def wholeness(folder: Path) -> Iterator[list[object]]:
    """How many sheets come out whole, and which are refused, at a sixteenth of their width."""
    for correction in ("none", "auto"):
        shares, refused = [], []
        for sheet in (whole.reduced(16) for whole in sheets()):
            model = _model(sheet.pixels, sheet.targets, correction=correction)
            try:
                shares.append(_share_kept(sheet, model, folder))
            except QgsProcessingException as error:
                refused.append(f"{sheet.name}: {error}")
        whole = sum(share == 1 for share in shares)
        yield [correction, len(shares) + len(refused), whole, "; ".join(refused) or "none"]


def photographed(ground: np.ndarray) -> np.ndarray:
    """The pixels of flat ground in a made-up photograph: from 20 m up, 35 degrees downwards."""
    east, north = ground.T
    sine, cosine = np.sin(np.radians(35)), np.cos(np.radians(35))
    depth, up = north * cosine + 20 * sine, north * sine - 20 * cosine
    return np.c_[2000 + 3000 * east / depth, -1500 + 3000 * up / depth]


def photograph() -> Iterator[list[object]]:
    """The RMSE between nine marks with 1 cm of noise, over 20 draws."""
    errors = defaultdict(list)
    lattice = np.array([(x, y) for x in (-12, 0, 12) for y in (18, 39, 60)])
    for seed in range(20):
        rng = np.random.default_rng(seed)
        marks = lattice + rng.uniform(-1, 1, lattice.shape)
        unseen = rng.uniform((-11, 19), (11, 59), (100, 2))
        pixels, targets = photographed(marks), marks + rng.normal(0, 0.01, marks.shape)
        found = {
            "default": fit_transformation(pixels, targets).model.transform(
                photographed(unseen), outside="fallback"
            ),
            "GDAL order 2": [
                peer("MAX_GCP_ORDER=2")(pixels, targets, pixel) for pixel in photographed(unseen)
            ],
            "GDAL TPS": [
                peer("METHOD=GCP_TPS")(pixels, targets, pixel) for pixel in photographed(unseen)
            ],
        }
        for name, places in found.items():
            errors[name].append(np.sqrt(((places - unseen) ** 2).sum(axis=1).mean()))
    for name, values in errors.items():
        yield [name, float(np.median(values)), float(max(values))]


def main(folder: Path) -> None:
    """Print the tables."""
    header = ["Method", "RMSE m", "over the default's", "over CORRECTION=auto's"]
    table("Real maps: each inner point left out, geometric means", header, accuracy())
    table(
        "Real maps: the default warp", ["CORRECTION", "Maps", "whole", "refused"], wholeness(folder)
    )
    header = ["Method", "median RMSE m", "worst RMSE m"]
    table("A made-up oblique photograph: nine marks, 1 cm of noise", header, photograph())
