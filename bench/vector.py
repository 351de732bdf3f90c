"""The speed of moving vector layers."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from osgeo import gdal
from qgis import analysis
from qgis.core import (
    QgsCoordinateTransformContext,
    QgsFeatureRequest,
    QgsPointXY,
    QgsVectorFileWriter,
    QgsVectorLayer,
)

from . import sites
from .measuring import process, race, shell, table

LAYERS = {
    "100,000 parcels": (".gpkg", "Polygon", 100_000, 9),
    "200,000 points": (".gpkg", "Point", 200_000),
    "500 polygons of 5,000 vertices": (".gpkg", "Polygon", 500, 5000),
    "100,000 parcels, FlatGeobuf": (".fgb", "Polygon", 100_000, 9),
}
ROUTES = {
    "GeoPackage to GeoPackage": (".gpkg", ".gpkg"),
    "shapefile to GeoPackage": (".shp", ".gpkg"),
    "shapefile to shapefile": (".shp", ".shp"),
    "GeoPackage to shapefile": (".gpkg", ".shp"),
    "GeoJSON to GeoPackage": (".geojson", ".gpkg"),
}
WIDE_ROWS = 50_000


def _fresh(source: Path, suffix: str = "") -> Path:
    for old in source.parent.glob("out.*"):
        old.unlink()
    return source.with_name(f"out{suffix or source.suffix}")


def _unindexed(source: Path) -> list[str]:
    """ShiftFit keeps the order of features, so FlatGeobuf gets no index on either side."""
    return ["SPATIAL_INDEX=NO"] if source.suffix == ".fgb" else []


def _ours(source: Path, model: Path, suffix: str = "") -> None:
    process("transformvector", INPUT=source, MODEL=model, OUTPUT=_fresh(source, suffix))


def _ogr2ogr(source: Path, *options: object, suffix: str = "") -> None:
    plain = [word for option in _unindexed(source) for word in ("-lco", option)]
    shell("ogr2ogr", *options, *plain, _fresh(source, suffix), source)


def _warper(source: Path) -> None:
    layer, context = QgsVectorLayer(str(source)), QgsCoordinateTransformContext()
    points = [
        analysis.QgsGcpPoint(QgsPointXY(*a), QgsPointXY(*b), layer.crs(), True)
        for a, b in zip(*sites.control(50))
    ]
    method = analysis.QgsGcpTransformerInterface.TransformMethod.PolynomialOrder3
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName = QgsVectorFileWriter.driverForExtension(source.suffix)
    options.layerOptions = _unindexed(source)
    writer = QgsVectorFileWriter.create(
        str(_fresh(source)), layer.fields(), layer.wkbType(), layer.crs(), context, options
    )
    analysis.QgsVectorWarper(method, points, layer.crs()).transformFeatures(
        layer.getFeatures(), writer, context
    )


def _files(folder: Path, model: Path) -> Iterator[list[object]]:
    gcps = sites.gcp_options(*sites.control(50))
    for number, (name, (suffix, *shape)) in enumerate(LAYERS.items()):
        source = sites.write_layer(folder / f"in{number}{suffix}", *shape)
        rivals = [partial(_ours, source, model), partial(_ogr2ogr, source, "-order", 3, *gcps)]
        if hasattr(analysis, "QgsVectorWarper"):
            rivals.append(partial(_warper, source))
        ours, *peers = race(*rivals, rounds=2)
        yield [name, ours, *(peer / ours for peer in peers)]


def wide_layers(folder: Path, parcels: Path, rows: int) -> None:
    """Parcels with 20 fields, of whole numbers, real numbers and text, in each format."""
    kinds = ("no * {0} AS i{0}", "area + {0} AS r{0}", "name || ' {0}' AS t{0}")
    fields = ", ".join(kinds[n % 3].format(n) for n in range(17))
    query = f"SELECT geom, no, name, area, {fields} FROM {parcels.stem} LIMIT {rows}"
    wide = folder / "wide.gpkg"
    gdal.VectorTranslate(str(wide), str(parcels), SQLStatement=query, layerName="wide")
    for suffix in (".shp", ".geojson"):
        gdal.VectorTranslate(str(wide.with_suffix(suffix)), str(wide))


def _routes(folder: Path, model: Path) -> Iterator[list[object]]:
    gcps = ["-order", 3, *sites.gcp_options(*sites.control(50))]
    wide_layers(folder, folder / "in0.gpkg", WIDE_ROWS)
    for name, (given, wanted) in ROUTES.items():
        source = folder / f"wide{given}"
        ours, peer = race(
            partial(_ours, source, model, wanted),
            partial(_ogr2ogr, source, *gcps, suffix=wanted),
            rounds=2,
        )
        yield [name, ours, "ogr2ogr -gcp", peer / ours]
    for name, given in (("GeoPackage", ".gpkg"), ("shapefile", ".shp")):
        job = {"INPUT": folder / f"wide{given}", "OUTPUT": "TEMPORARY_OUTPUT"}
        ours, peer = race(
            partial(process, "transformvector", MODEL=model, **job),
            partial(process, "native:affinetransform", DELTA_X=1, **job),
            rounds=2,
        )
        yield [f"{name} to a temporary layer", ours, "native:affinetransform", peer / ours]


def _others(folder: Path, model: Path) -> Iterator[list[object]]:
    layer = QgsVectorLayer(str(folder / "in0.gpkg")).materialize(QgsFeatureRequest())
    ours, peer = race(
        partial(process, "transformvector", INPUT=layer, MODEL=model, OUTPUT="memory:"),
        partial(process, "native:affinetransform", INPUT=layer, DELTA_X=1, OUTPUT="memory:"),
        rounds=2,
    )
    yield ["parcels, memory to memory", ours, "native:affinetransform", peer / ours]
    corrected, parcels = folder / "corrected.json", folder / "in0.gpkg"
    sites.saved_model(corrected, 500, "exact")
    gcps = sites.gcp_options(*sites.control(500, 0.3))
    ours, peer = race(
        lambda: _ours(parcels, corrected), lambda: _ogr2ogr(parcels, "-tps", *gcps), rounds=1
    )
    yield ["parcels, exact correction of 500 marks", ours, "ogr2ogr -tps", peer / ours]


def main(folder: Path) -> None:
    """Print the tables."""
    model = folder / "model.json"
    sites.saved_model(model, 50)
    table(
        "Vector files, degree 3: seconds, and how many times longer each peer takes",
        ["Layer", "ShiftFit s", "ogr2ogr -gcp", "QgsVectorWarper"],
        _files(folder, model),
    )
    table(
        f"{WIDE_ROWS:,} parcels with 20 fields, degree 3",
        ["Route", "ShiftFit s", "Peer", "peer / ShiftFit"],
        _routes(folder, model),
    )
    table(
        "Other vector jobs",
        ["Job", "ShiftFit s", "Peer", "peer / ShiftFit"],
        _others(folder, model),
    )
