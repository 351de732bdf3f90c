"""Running algorithms, and making and reading layers, in real QGIS."""

import numpy as np
from osgeo import ogr
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsGeometry,
    QgsProcessingFeedback,
    QgsProject,
    QgsVectorFileWriter,
    QgsVectorLayer,
)

from shiftfit.adapters.compat import is_null
from shiftfit.adapters.crs import frame_of
from shiftfit.core import Frames

MEMORY = "TEMPORARY_OUTPUT"


class Log(QgsProcessingFeedback):
    """Keeps the log, and cancels once the progress passes `cancel_at` percent."""

    def __init__(self, cancel_at=None):
        super().__init__()
        self.lines = []
        if cancel_at is not None:
            self.progressChanged.connect(lambda percent: percent >= cancel_at and self.cancel())

    def pushInfo(self, text):
        self.lines.append(text)

    pushWarning = pushDebugInfo = pushInfo

    def reportError(self, text, fatal=False):
        self.lines.append(text)

    @property
    def text(self):
        return "\n".join(self.lines)


def run(algorithm, log=None, **parameters):
    import processing

    given = {k: str(v) if hasattr(v, "__fspath__") else v for k, v in parameters.items()}
    return processing.run(f"shiftfit:{algorithm}", given, feedback=log or Log())


def frames(source="EPSG:2393", target="EPSG:3067"):
    return Frames(*(frame_of(QgsCoordinateReferenceSystem(code)) for code in (source, target)))


def memory_layer(uri, rows):
    """Rows are (WKT or None, attribute, ...)."""
    layer = QgsVectorLayer(uri, "input", "memory")
    features = []
    for wkt, *attributes in rows:
        feature = QgsFeature(layer.fields())
        feature.setAttributes(attributes)
        if wkt:
            feature.setGeometry(QgsGeometry.fromWkt(wkt))
        features.append(feature)
    assert layer.dataProvider().addFeatures(features)[0]
    return layer


def save(layer, path, name=None):
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName = QgsVectorFileWriter.driverForExtension(path.suffix)
    options.layerName, options.fileEncoding = name or path.stem, "UTF-8"
    options.layerOptions = ["SPATIAL_INDEX=NO"] if path.suffix == ".fgb" else []
    if path.exists():
        options.actionOnExistingFile = QgsVectorFileWriter.CreateOrOverwriteLayer
    context = QgsProject.instance().transformContext()
    assert QgsVectorFileWriter.writeAsVectorFormatV3(layer, str(path), context, options)[0] == 0
    nulls = [n for n, feature in enumerate(layer.getFeatures(), 1) if not feature.hasGeometry()]
    if nulls and layer.isSpatial() and path.suffix == ".gpkg":
        package = ogr.Open(str(path), 1)
        for number in nulls:  # The writer made them empty.
            package.ExecuteSQL(f'UPDATE "{options.layerName}" SET geom = NULL WHERE fid = {number}')
    return path


def opened(output):
    layer = output if isinstance(output, QgsVectorLayer) else QgsVectorLayer(str(output), "out")
    assert layer.isValid()
    return layer


def records(output):
    layer = opened(output)
    names = layer.fields().names()
    return [
        {name: None if is_null(value) else value for name, value in zip(names, f.attributes())}
        for f in layer.getFeatures()
    ]


def column(output, name):
    return [record[name] for record in records(output)]


def vertices(output):
    features = opened(output).getFeatures()
    return np.array(
        [(v.x(), v.y(), v.z(), v.m()) for f in features for v in f.geometry().vertices()]
    )


def write_table(path, **columns):
    rows = zip(*(np.asarray(values).tolist() for values in columns.values()))
    lines = [",".join(columns), *(",".join(map(str, row)) for row in rows)]
    path.write_text("\n".join(lines) + "\n", "utf-8")
    return path


def write_pairs(path, source, target, **more):
    (x, y), (big_x, big_y) = source.T, target.T
    return write_table(path, src_x=x, src_y=y, dst_x=big_x, dst_y=big_y, **more)


def saved(model, folder):
    model.save(folder / "model.json")
    return folder / "model.json"
