"""The speed and the accuracy of warping rasters."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from osgeo import gdal
from scipy.ndimage import gaussian_filter

from shiftfit.core import Model, fit_transformation
from shiftfit.core.geometry.pixel_grid import PixelGrid

from . import sites
from .measuring import process, race, shell, table

SIDE = 6000
COMPRESSION = ("TILED=YES", "COMPRESS=DEFLATE", "PREDICTOR=2", "ZLEVEL=1")
"""ShiftFit's default, which the peer is given too."""


def made_up_scan(side: int) -> gdal.Dataset:
    """Contours on grainy paper, which compress about as a scanned map does."""
    rng = np.random.default_rng(0)
    relief = gaussian_filter(rng.normal(size=(1000, 1000)), 6, mode="wrap")
    grain = gaussian_filter(rng.normal(0, 8, (3, 1000, 1000)), (0, 1, 1), mode="wrap")
    paper = np.array([230, 220, 200])[:, None, None] + 100 * relief
    tile = (np.where(np.abs(relief) < 0.004, 60, paper) + grain).clip(0, 255).astype(np.uint8)
    dataset = gdal.GetDriverByName("MEM").Create("", side, side, 3)
    dataset.WriteArray(np.tile(tile, (1, side // 1000, side // 1000)))
    return dataset


def scan_model(side: int, count: int, correction: str) -> Model:
    """A sheet turned by 3 degrees and bent by some 10 pixels, with control on its inner 80%."""
    rng = np.random.default_rng(count)
    pixels = rng.uniform(0.1, 0.9, (count, 2)) * [side, -side]
    u, v = (pixels / side + [-0.5, 0.5]).T
    bend = 40 * np.c_[2 * u * v + 3 * u**3, 2 * u * v * v - u * u]
    if correction != "none":
        bend += np.c_[np.sin(23 * u) * np.cos(17 * v), np.cos(19 * u + 21 * v)]
    turn = np.array([[0.9986, 0.0523], [-0.0523, 0.9986]])
    ground = sites.ORIGIN + 2 * (pixels + bend + rng.normal(0, 0.1, bend.shape)) @ turn
    degrees = {"min_degree": 3, "max_degree": 3}
    return fit_transformation(pixels, ground, correction=correction, **degrees).model


def ours(scan: Path, model: Path, output: Path, **more: str) -> None:
    """The default warp, but bilinear."""
    process("transformraster", INPUT=scan, MODEL=model, RESAMPLING=1, OUTPUT=output, **more)


def peer_command(scan: Path, model: Model, method: str) -> list[object]:
    """gdalwarp on two threads, which also compress. It is spared the mask of the empty corners."""
    tied, control = scan.with_suffix(".vrt"), model.control
    points = sites.gcp_options(control.source.T * [1, -1], control.target.T)
    shell("gdal_translate", *points, scan, tied)
    options = [word for option in (*COMPRESSION, "NUM_THREADS=2") for word in ("-co", option)]
    threads = "-multi", "-wo", "NUM_THREADS=2"
    output = scan.with_name("peer.tif")
    return [
        "gdalwarp",
        "-overwrite",
        "-r",
        "bilinear",
        *threads,
        *method.split(),
        *options,
        tied,
        output,
    ]


def _position_error(model: Model, path: Path, folder: Path) -> float:
    """The worst error in pixels, read off a warped raster whose values were its own positions."""
    ruler = gdal.GetDriverByName("GTiff").Create(
        str(folder / "ruler.tif"), SIDE, SIDE, 2, gdal.GDT_Float32
    )
    ruler.WriteArray(np.indices((SIDE, SIDE), np.float32)[::-1] + np.float32(0.5))
    del ruler
    ours(folder / "ruler.tif", path, folder / "out.tif", CREATION_OPTIONS="COMPRESS=NONE")
    dataset = gdal.Open(str(folder / "out.tif"))
    grid = PixelGrid(dataset.GetGeoTransform(), dataset.RasterXSize, dataset.RasterYSize)
    columns, rows = np.random.default_rng(0).integers(0, SIDE, (2, 300_000))
    found = dataset.ReadAsArray()[:, rows, columns]
    places = grid.to_ground(np.array([columns, rows]) + 0.5)
    truth = model.transform(places.T, inverse=True, outside="fallback").T * [[1], [-1]]
    inner = (np.abs(truth - SIDE / 2) < SIDE / 2 - 1).all(axis=0)
    return float(np.linalg.norm(found - truth, axis=0)[inner].max())


def _rows(folder: Path) -> Iterator[list[object]]:
    image, path = made_up_scan(SIDE), folder / "model.json"
    scans = {"TIFF": folder / "a.tif", "JPEG": folder / "b.jpg", "PNG": folder / "c.png"}
    for name, scan in scans.items():
        options = ["ZLEVEL=1"] if name == "PNG" else []
        gdal.Translate(
            str(scan), image, options=["-colorinterp", "red,green,blue"], creationOptions=options
        )
    for count, correction, method, formats in (
        (50, "none", "-order 3", scans),
        (500, "exact", "-tps", ["TIFF"]),
    ):
        model = scan_model(SIDE, count, correction)
        model.save(path)
        error = _position_error(model, path, folder)
        for name in formats:
            own, peer = race(
                partial(ours, scans[name], path, folder / "out.tif"),
                partial(shell, *peer_command(scans[name], model, method)),
                rounds=2 if correction == "none" else 1,
            )
            yield [name, model.name, own, f"gdalwarp {method}", peer / own, error]


def main(folder: Path) -> None:
    """Print the table."""
    header = ["From", "Model", "ShiftFit s", "Peer", "peer / ShiftFit", "error, pixels"]
    table("Rasters: a made-up scan of 6,000 by 6,000, RGB, bilinear", header, _rows(folder))
