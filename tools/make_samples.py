"""Write the made-up samples and the example models: python -m tools.make_samples FOLDER"""

from __future__ import annotations

import json
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from osgeo import gdal, osr

from .session import ROOT, start_qgis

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
    write_cadastre(folder, [corner for column in corners for corner in column])


def write_cadastre(folder: Path, corners: list[list[float]]) -> None:
    """The parcels' corners as a list, and a GeoPackage of parcels, corners and owners."""
    ids = [f"B{number:02}" for number in range(1, len(corners) + 1)]
    rows = [(name, north, east, "pipe") for name, (east, north, _) in zip(ids, corners)]
    write_rows(folder / "boundary.txt", "# Made-up boundary marks\nid  N  E  code", rows, "  ")
    package = folder / "cadastre.gpkg"
    package.unlink(missing_ok=True)
    gdal.SetConfigOption("OGR_CURRENT_DATE", "2027-01-01T00:00:00.000Z")  # The same on each run.
    with tempfile.TemporaryDirectory() as scratch:
        marks, owners = Path(scratch, "marks.geojson"), Path(scratch, "owners.csv")
        write_layer(marks, 2393, ids, [{"type": "Point", "coordinates": c} for c in corners])
        write_rows(owners, "parcel,owner", [(f"7:{n}", f"Made-up owner {n}") for n in range(1, 31)])
        for layer in (folder / "parcels.geojson", marks, owners):
            mode = "update" if package.exists() else None
            gdal.VectorTranslate(str(package), str(layer), accessMode=mode, layerName=layer.stem)


def write_image(path: Path, colours: list[tuple[int, int, int]], pixels: np.ndarray) -> None:
    """A PNG in which each pixel has the colour that its number picks."""
    height, width = pixels.shape
    image = gdal.GetDriverByName("MEM").Create("", width, height, 3)
    bands = np.array(colours, np.uint8)[pixels].transpose(2, 0, 1)
    image.WriteRaster(0, 0, width, height, bands.tobytes())
    gdal.GetDriverByName("PNG").CreateCopy(str(path), image)


def write_points(path: Path, columns: np.ndarray, rows: np.ndarray, on_map: Any) -> None:
    """Control in EPSG:3067, as the Georeferencer saves it."""
    header = "#CRS: EPSG:3067\nmapX,mapY,sourceX,sourceY,enable"
    write_rows(path, header, zip(*on_map, columns, -rows, "1" * len(rows)))


def scan_on_map(column: np.ndarray, row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The made-up truth of the scan: a sheet that is turned and bent."""
    east = 386_000 + 5 * column + 0.4 * row + 4e-4 * (row - 300) ** 2
    return east, 6_678_000 + 0.4 * column - 5 * row + 3e-4 * (column - 400) ** 2


def write_scan(folder: Path, rng: np.random.Generator) -> None:
    """A scan of a map grid, and its control from the Georeferencer and from Allmaps."""
    east, north = scan_on_map(*np.meshgrid(np.arange(800) + 0.5, np.arange(600) + 0.5))
    lake = np.hypot((east - 388_000) / 1.6, north - 6_676_700) < 500
    lines = (np.abs((east + 250) % 500 - 250) < 6) | (np.abs((north + 250) % 500 - 250) < 6)
    colours = [(244, 236, 214), (158, 202, 225), (70, 60, 50)]
    write_image(folder / "scan.png", colours, np.where(lines, 2, lake))
    columns, rows = (a.ravel() for a in np.meshgrid(np.linspace(8, 792, 5), np.linspace(8, 592, 5)))
    on_map, (across, up) = scan_on_map(columns, rows), rng.normal(0, 0.3, (2, 25))
    write_points(folder / "scan.points", columns + across, rows - up, on_map)
    write_annotation(folder / "scan_allmaps.json", columns + across, rows - up, on_map)


def write_annotation(path: Path, columns: np.ndarray, rows: np.ndarray, on_map: Any) -> None:
    """A IIIF Georeference annotation, whose points are in longitude and latitude."""
    to_globe = osr.CoordinateTransformation(reference(3067), reference(4326))
    features = [
        {
            "type": "Feature",
            "properties": {"resourceCoords": [round(column, 1), round(row, 1)]},
            "geometry": {"type": "Point", "coordinates": np.round(place[:2], 7).tolist()},
        }
        for column, row, place in zip(columns, rows, to_globe.TransformPoints(list(zip(*on_map))))
    ]
    image = {"id": "https://example.org/scan", "type": "ImageService2", "width": 800, "height": 600}
    annotation = {
        "type": "Annotation",
        "@context": [
            "http://iiif.io/api/extension/georef/1/context.json",
            "http://iiif.io/api/presentation/3/context.json",
        ],
        "label": {"en": ["Made-up sample"]},
        "motivation": "georeferencing",
        "target": {"type": "SpecificResource", "source": image},
        "body": {"type": "FeatureCollection", "features": features},
    }
    path.write_text(json.dumps(annotation).replace('{"type": "Feature",', '\n{"type": "Feature",'))


def photo_on_map(column: np.ndarray, row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The made-up truth of the photograph: a flat yard, seen at a slant."""
    depth = 1 + 0.004 * row
    return 387_000 + 0.1 * (column - 300) / depth, 6_677_000 + 0.1 * (400 - row) / depth


def write_photo(folder: Path, rng: np.random.Generator) -> None:
    """An oblique photograph of squares of 5 m, with nine marks measured to 1 cm."""
    east, north = photo_on_map(*np.meshgrid(np.arange(600) + 0.5, np.arange(400) + 0.5))
    squares = (east // 5 + north // 5).astype(int) % 2
    write_image(folder / "photo.png", [(205, 200, 190), (120, 125, 130)], squares)
    columns, rows = (a.ravel() for a in np.meshgrid([30.0, 300, 570], [20.0, 180, 380]))
    on_map = photo_on_map(columns, rows) + rng.normal(0, 0.01, (2, 9))
    write_points(folder / "photo.points", columns, rows, on_map)


def reference(code: int) -> osr.SpatialReference:
    """A CRS, easting first."""
    crs = osr.SpatialReference()
    crs.ImportFromEPSG(code)
    crs.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
    return crs


def write_dem(folder: Path) -> None:
    """A small elevation model."""
    dem = gdal.GetDriverByName("GTiff").Create(str(folder / "dem.tif"), 50, 50, 1, gdal.GDT_Float32)
    dem.SetGeoTransform((ORIGIN[0] + 1500, 100, 0, ORIGIN[1] + 6500, 0, -100))
    dem.SetSpatialRef(reference(2393))
    waves = np.sin(np.arange(50) / 8)
    dem.WriteRaster(0, 0, 50, 50, (25 + 8 * np.outer(waves, waves)).astype(np.float32).tobytes())


if __name__ == "__main__":
    from .make_models import write_models

    start_qgis()
    target, generator = Path(sys.argv[1]), np.random.default_rng(2027)
    for write in (write_control, write_parcels, write_scan, write_photo):
        write(target, generator)
    write_dem(target)
    for name in ("gnss.csv", "grid.csv"):
        shutil.copyfile(ROOT / "test" / "cases" / name, target / name)
    write_models(target)
