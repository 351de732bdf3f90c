"""Storing a style in a staged GeoPackage, so that the output of a headless run is styled too."""

from __future__ import annotations

from osgeo import gdal
from qgis.core import QgsFields, QgsMapLayerStyle, QgsMemoryProviderUtils

from ..compat import close_dataset
from ..gdal_calls import gdal_errors_as, require_ok, require_result
from ..gdal_layers import layer_of
from ..lasting_thread import in_lasting_thread
from ..storage.location import Staged
from ..tables import shapes
from ..tables.companions import Companions
from .loading import Style

_NAME = "ShiftFit"


def store_style(staged: Staged, style: Style) -> None:
    """Make a style the layer's default. QGIS's own way would leave the file in WAL mode."""
    with gdal_errors_as(f"Cannot write {staged.place.path}"):
        dataset = require_result(gdal.OpenEx(str(staged.path), gdal.OF_VECTOR | gdal.OF_UPDATE))
        try:
            layer = layer_of(dataset, 0)
            text = in_lasting_thread(_as_qml, style, shapes.from_gdal(layer.GetGeomType()))
            row = {"styleName": _NAME, "styleQML": text, "useAsDefault": True}
            Companions([row]).add_styles(dataset, layer)
        finally:
            require_ok(close_dataset(dataset))


def _as_qml(style: Style, shape: int) -> str:
    """A memory layer is styled, since QGIS would keep the staged file open."""
    layer = QgsMemoryProviderUtils.createMemoryLayer("", QgsFields(), shapes.to_qgis(shape))
    style(layer)
    saved = QgsMapLayerStyle()
    saved.readFromLayer(layer)
    return str(saved.xmlData())
