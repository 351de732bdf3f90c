"""Made-up control, layers and rasters of any size over one 50 km site."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from osgeo import gdal, ogr, osr

from shiftfit.core import Model, fit_transformation

ORIGIN, SIDE = np.array([380_000.0, 6_670_000.0]), 50_000.0


def control(count: int, ripple: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """Control that covers the site: a cubic with noise, and local distortion of some size."""
    rng = np.random.default_rng(count)
    unit = np.vstack([[(0, 0), (1, 0), (1, 1), (0, 1)], rng.random((count - 4, 2))])
    u, v = (unit - 0.5).T
    shift = 40 * np.array([u + 2 * u * v + 3 * u**3, v - u * u + 2 * u * v * v])
    shift += ripple * np.array([np.sin(23 * u) * np.cos(17 * v), np.cos(19 * u + 21 * v)])
    source = ORIGIN + SIDE * unit
    return source, source + shift.T + 200 + rng.normal(0, 0.02, (count, 2))


def saved_model(path: Path, count: int, correction: str = "none") -> Model:
    """Fit and save a model of the site."""
    degrees = {"min_degree": 3, "max_degree": 3}
    pairs = control(count, 0.3 * (correction != "none"))
    model = fit_transformation(*pairs, correction=correction, **degrees).model
    model.save(path)
    return model


def gcp_options(source: np.ndarray, target: np.ndarray) -> list[object]:
    """The -gcp options of GDAL's programs."""
    return [word for pair in np.hstack([source, target]).tolist() for word in ("-gcp", *pair)]


def _crs() -> osr.SpatialReference:
    reference = osr.SpatialReference()
    reference.ImportFromEPSG(3067)
    return reference


def write_layer(path: Path, kind: str, count: int, vertices: int = 1, parts: int = 1) -> Path:
    """Points, polygons or multi-part lines in rows across the site, with three attributes."""
    side = int(np.ceil(count**0.5))
    step = 0.9 * SIDE / side
    centres = ORIGIN + 0.05 * SIDE + step * np.array(np.divmod(np.arange(count), side)).T
    angles = np.linspace(0, -2 * np.pi, vertices)
    ring = 0.4 * step * np.array([np.cos(angles), np.sin(angles)]).T
    ring[-1] = ring[0]
    code = getattr(ogr, f"wkb{kind}")
    driver = {".gpkg": "GPKG", ".shp": "ESRI Shapefile", ".fgb": "FlatGeobuf"}[path.suffix]
    dataset = ogr.GetDriverByName(driver).CreateDataSource(str(path))
    layer = dataset.CreateLayer(path.stem, _crs(), code)
    for name, field_type in (
        ("no", ogr.OFTInteger),
        ("name", ogr.OFTString),
        ("area", ogr.OFTReal),
    ):
        layer.CreateField(ogr.FieldDefn(name, field_type))

    def words(*values: int) -> bytes:
        return np.array(values, "<u4").tobytes()

    head = {"Point": b"", "Polygon": words(1, vertices), "MultiLineString": words(parts)}[kind]
    lead = b"\1" + words(2, vertices) if kind == "MultiLineString" else b""
    layer.StartTransaction()
    for number, centre in enumerate(centres):
        body = b"".join(lead + (centre + ring / (part + 1)).tobytes() for part in range(parts))
        feature = ogr.Feature(layer.GetLayerDefn())
        feature.SetGeometryDirectly(ogr.CreateGeometryFromWkb(b"\1" + words(code) + head + body))
        for index, value in enumerate((number, f"parcel {number}", number / 7)):
            feature.SetField(index, value)
        layer.CreateFeature(feature)
    layer.CommitTransaction()
    return path


def write_raster(path: Path, pixels: np.ndarray) -> Path:
    """A (bands, side, side) raster that just fills the site."""
    count, side, _ = pixels.shape
    data_type = gdal.GDT_Byte if pixels.dtype == np.uint8 else gdal.GDT_Float32
    dataset = gdal.GetDriverByName("GTiff").Create(str(path), side, side, count, data_type)
    dataset.SetGeoTransform((ORIGIN[0], SIDE / side, 0, ORIGIN[1] + SIDE, 0, -SIDE / side))
    dataset.SetSpatialRef(_crs())
    dataset.WriteRaster(0, 0, side, side, pixels.tobytes())
    return path


def noise_image(side: int) -> np.ndarray:
    """Three bands of bytes."""
    return np.random.default_rng(0).integers(0, 256, (3, side, side), dtype=np.uint8)
