"""Storing a style in a staged GeoPackage, so that the output of a headless run is styled too."""

from __future__ import annotations

from osgeo import gdal
from qgis.core import QgsMapLayerStyle, QgsVectorLayer

from ..compat import close_dataset
from ..gdal_calls import gdal_errors_as, require_ok, require_result
from ..lasting_thread import in_lasting_thread
from ..storage.location import Staged
from ..tables.companions import Companions
from .loading import Style

_NAME = "ShiftFit"


def store_style(staged: Staged, style: Style) -> None:
    """Make a style the layer's default. QGIS's own way would leave the file in WAL mode."""
    text = in_lasting_thread(_as_qml, staged, style)
    row = {"styleName": _NAME, "styleQML": text, "useAsDefault": True}
    with gdal_errors_as(f"Cannot write {staged.place.path}"):
        dataset = require_result(gdal.OpenEx(str(staged.path), gdal.OF_VECTOR | gdal.OF_UPDATE))
        try:
            Companions([row]).add_styles(dataset, dataset.GetLayer(0))
        finally:
            require_ok(close_dataset(dataset))


def _as_qml(staged: Staged, style: Style) -> str:
    options = QgsVectorLayer.LayerOptions(False)
    options.skipCrsValidation = True
    layer, saved = QgsVectorLayer(str(staged.path), "", "ogr", options), QgsMapLayerStyle()
    style(layer)
    saved.readFromLayer(layer)
    return str(saved.xmlData())
