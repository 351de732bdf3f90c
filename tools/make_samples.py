"""Write the made-up samples and the example models: python -m tools.make_samples FOLDER"""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

from .session import start_qgis

ORIGIN = np.array([3_385_000.0, 6_675_000.0])
SIDE = 8000.0


def new_frame(old: np.ndarray) -> np.ndarray:
    """The made-up truth: a shift, a small rotation and scale, and a gentle bend."""
    x, y = (old - ORIGIN).T
    u, v = x / SIDE - 0.5, y / SIDE - 0.5
    dx = -3_000_140.2 - 4e-4 * x + 2e-5 * y + 0.9 * u * u - 0.5 * u * v
    dy = -2801.7 - 2e-5 * x - 4e-4 * y + 0.7 * u * v + 0.4 * v * v
    return old + np.array([dx, dy]).T


def write_rows(path: Path, header: str, rows: Any, separator: str = ",") -> None:
    """A list with numbers to the millimetre."""
    cells = ([f"{v:.3f}" if isinstance(v, float) else v for v in row] for row in rows)
    lines = [header] * bool(header) + [separator.join(row) for row in cells]
    path.write_text("\n".join(lines) + "\n")


def write_control(folder: Path, rng: np.random.Generator) -> None:
    """The same 48 marks as a table, two lists and two layers; one has a slip of 10 m."""
    grid = np.stack(np.meshgrid(np.arange(8) / 7, np.arange(6) / 5), axis=-1).reshape(-1, 2)
    old = ORIGIN + SIDE * (grid + rng.uniform(-0.05, 0.05, grid.shape))
    new = new_frame(old) + rng.normal(0, 0.012, old.shape)
    new[19, 0] += 10
    ids = [f"{101 + row:04}" for row in range(len(old))]
    pairs = "id,src_x,src_y,dst_x,dst_y"
    write_rows(folder / "control.csv", pairs, zip(ids, *old.T, *new.T))
    for name, points, code in (("old", old, 2393), ("new", new, 3067)):
        title = f"Made-up marks in the {name} frame: id, northing, easting"
        write_rows(folder / f"{name}.txt", title, zip(ids, *points.T[::-1]), "  ")
        shapes = [{"type": "Point", "coordinates": point} for point in points.round(3).tolist()]
        write_layer(folder / f"{name}.geojson", code, ids, shapes)

    check = ORIGIN + SIDE * rng.uniform(0.08, 0.92, (32, 2))
    observed = new_frame(check) + rng.normal(0, 0.012, check.shape)
    write_rows(
        folder / "check.csv", pairs, zip(map("C{}".format, range(1, 33)), *check.T, *observed.T)
    )
    u, v = ((old - ORIGIN) / SIDE).T
    shift = 0.25 + 0.04 * u - 0.06 * v + 0.08 * u * v + rng.normal(0, 0.002, len(u))
    write_rows(folder / "heights.csv", "id,x,y,shift", zip(ids, *old.T, shift))


def write_layer(path: Path, code: int, ids: list[str], shapes: list[dict[str, Any]]) -> None:
    """GeoJSON with a feature on each line."""
    crs = json.dumps({"type": "name", "properties": {"name": f"urn:ogc:def:crs:EPSG::{code}"}})
    features = ",\n".join(
        json.dumps({"type": "Feature", "properties": {"id": name}, "geometry": shape})
        for name, shape in zip(ids, shapes)
    )
    head = f'"type": "FeatureCollection", "description": "Made-up sample", "crs": {crs}'
    path.write_text(f'{{{head}, "features": [\n{features}\n]}}\n')


def write_parcels(folder: Path, rng: np.random.Generator) -> None:
    """Thirty parcels that share their corners, with heights."""
    steps = np.stack(np.meshgrid(np.arange(7), np.arange(6), indexing="ij"), axis=-1)
    corners = ORIGIN + 2500 + 450 * (steps + rng.uniform(-0.25, 0.25, steps.shape))
    corners = np.dstack([corners, rng.uniform(20, 30, steps.shape[:2])]).round(3).tolist()
    rings = [
        [corners[i + a][j + b] for a, b in ((0, 0), (1, 0), (1, 1), (0, 1), (0, 0))]
        for i in range(6)
        for j in range(5)
    ]
    shapes = [{"type": "Polygon", "coordinates": [ring]} for ring in rings]
    write_layer(folder / "parcels.geojson", 2393, [f"7:{n + 1}" for n in range(30)], shapes)


def write_rasters(folder: Path, rng: np.random.Generator) -> None:
    """A warped scan of a map grid with its .points file, and a small elevation model."""
    from osgeo import gdal, osr

    def on_map(column: np.ndarray, row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        east = 386_000 + 5 * column + 0.4 * row + 4e-4 * (row - 300) ** 2
        return east, 6_678_000 + 0.4 * column - 5 * row + 3e-4 * (column - 400) ** 2

    east, north = on_map(*np.meshgrid(np.arange(800) + 0.5, np.arange(600) + 0.5))
    lake = np.hypot((east - 388_000) / 1.6, north - 6_676_700) < 500
    lines = (np.abs((east + 250) % 500 - 250) < 6) | (np.abs((north + 250) % 500 - 250) < 6)
    scan = gdal.GetDriverByName("MEM").Create("", 800, 600, 3)
    colours = np.array([[244, 236, 214], [158, 202, 225], [70, 60, 50]], np.uint8)
    scan.WriteRaster(0, 0, 800, 600, colours[np.where(lines, 2, lake)].transpose(2, 0, 1).tobytes())
    gdal.GetDriverByName("PNG").CreateCopy(str(folder / "scan.png"), scan)
    columns, rows = (a.ravel() for a in np.meshgrid(np.linspace(8, 792, 5), np.linspace(8, 592, 5)))
    picked = np.array([columns, -rows]) + rng.normal(0, 0.3, (2, 25))
    header = "#CRS: EPSG:3067\nmapX,mapY,sourceX,sourceY,enable"
    write_rows(folder / "scan.points", header, zip(*on_map(columns, rows), *picked, "1" * 25))

    dem = gdal.GetDriverByName("GTiff").Create(str(folder / "dem.tif"), 50, 50, 1, gdal.GDT_Float32)
    dem.SetGeoTransform((ORIGIN[0] + 1500, 100, 0, ORIGIN[1] + 6500, 0, -100))
    crs = osr.SpatialReference()
    crs.ImportFromEPSG(2393)
    dem.SetSpatialRef(crs)
    waves = np.sin(np.arange(50) / 8)
    dem.WriteRaster(0, 0, 50, 50, (25 + 8 * np.outer(waves, waves)).astype(np.float32).tobytes())


if __name__ == "__main__":
    from .make_models import write_models

    start_qgis()
    target, generator = Path(sys.argv[1]), np.random.default_rng(2027)
    for write in (write_control, write_parcels, write_rasters):
        write(target, generator)
    write_models(target)
