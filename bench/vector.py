"""The speed of moving vector layers."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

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
    "300,000 points": (".gpkg", "Point", 300_000),
    "500 polygons of 5,000 vertices": (".gpkg", "Polygon", 500, 5000),
    "50,000 lines of 4 parts": (".gpkg", "MultiLineString", 50_000, 6, 4),
    "100,000 parcels, shapefile": (".shp", "Polygon", 100_000, 9),
    "100,000 parcels, FlatGeobuf": (".fgb", "Polygon", 100_000, 9),
}


def _fresh(source: Path) -> Path:
    for old in source.parent.glob("out.*"):
        old.unlink()
    return source.with_stem("out")


def _ours(source: Path, model: Path) -> None:
    process("transformvector", INPUT=source, MODEL=model, OUTPUT=_fresh(source))


def _ogr2ogr(source: Path, *options: object) -> None:
    # ShiftFit keeps the order of features, so FlatGeobuf gets no index on either side.
    plain = ["-lco", "SPATIAL_INDEX=NO"] * (source.suffix == ".fgb")
    shell("ogr2ogr", *options, *plain, _fresh(source), source)


def _warper(source: Path) -> None:
    layer, context = QgsVectorLayer(str(source)), QgsCoordinateTransformContext()
    points = [
        analysis.QgsGcpPoint(QgsPointXY(*a), QgsPointXY(*b), layer.crs(), True)
        for a, b in zip(*sites.control(50))
    ]
    method = analysis.QgsGcpTransformerInterface.TransformMethod.PolynomialOrder3
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName = QgsVectorFileWriter.driverForExtension(source.suffix)
    options.layerOptions = ["SPATIAL_INDEX=NO"] * (source.suffix == ".fgb")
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
        ours, *peers = race(
            lambda s=source: _ours(s, model),
            lambda s=source: _ogr2ogr(s),
            lambda s=source: _ogr2ogr(s, "-order", 3, *gcps),
            *[lambda s=source: _warper(s)] * hasattr(analysis, "QgsVectorWarper"),
        )
        yield [name, ours, *(peer / ours for peer in peers)]


def _others(folder: Path, model: Path) -> Iterator[list[object]]:
    for name, number in (("parcels", 0), ("points", 1)):
        layer = QgsVectorLayer(str(folder / f"in{number}.gpkg")).materialize(QgsFeatureRequest())
        ours, peer = race(
            lambda m=layer: process("transformvector", INPUT=m, MODEL=model, OUTPUT="memory:"),
            lambda m=layer: process("native:affinetransform", INPUT=m, DELTA_X=1, OUTPUT="memory:"),
        )
        yield [f"{name}, memory to memory", ours, "native:affinetransform", peer / ours]
    corrected, parcels = folder / "corrected.json", folder / "in0.gpkg"
    sites.saved_model(corrected, 500, "exact")
    gcps = sites.gcp_options(*sites.control(500, 0.3))
    ours, peer = race(
        lambda: _ours(parcels, corrected), lambda: _ogr2ogr(parcels, "-tps", *gcps), rounds=2
    )
    yield ["parcels, exact correction of 500 marks", ours, "ogr2ogr -tps", peer / ours]


def main(folder: Path) -> None:
    """Print the tables."""
    model = folder / "model.json"
    sites.saved_model(model, 50)
    table(
        "Vector files, degree 3: seconds, and how many times longer each peer takes",
        ["Layer", "ShiftFit s", "ogr2ogr copy", "ogr2ogr -gcp", "QgsVectorWarper"],
        _files(folder, model),
    )
    table(
        "Other vector jobs",
        ["Job", "ShiftFit s", "Peer", "peer / ShiftFit"],
        _others(folder, model),
    )
