import numpy as np
import pyproj
import pytest
from qgis.core import QgsExpression, QgsExpressionContext, QgsExpressionContextUtils

from support.layers import opened, run, write_pairs
from support.truth import ORIGIN, scattered


@pytest.mark.parametrize(("turn", "in_degrees"), [(1, False), (-1, False), (np.exp(1j), True)])
def test_an_arrow_points_where_the_error_lies_on_the_ground(turn, in_degrees, tmp_path):
    plane = pyproj.Proj(proj="tmerc", lon_0=20, lat_0=60, ellps="GRS80")
    ground, error = scattered(9) - ORIGIN, 0.03 + 0.04j
    target = (ground @ [1, 1j] + error * (np.arange(9) == 8)) * turn
    source = np.c_[plane(*ground.T, inverse=True)] if in_degrees else ground
    result = run(
        "fit",
        INPUT=write_pairs(tmp_path / "in.csv", source, np.c_[target.real, target.imag]),
        SOURCE_CRS="EPSG:4258" if in_degrees else None,
        CHECK_IDS="9",
        UNIT="m",
        RESIDUALS=tmp_path / "r.gpkg",
    )
    layer = opened(result["RESIDUALS"])
    (rule,) = (each for each in layer.renderer().rootRule().children() if each.label() == "check")
    context = QgsExpressionContext(QgsExpressionContextUtils.globalProjectLayerScopes(layer))
    context.setFeature(list(layer.getFeatures())[8])
    arrow = QgsExpression(rule.symbol().symbolLayer(0).geometryExpression()).evaluate(context)
    start, tip = (
        complex(*(plane(*vertex) if in_degrees else vertex)) for vertex in arrow.asPolyline()[:2]
    )
    assert np.angle(tip - start) == pytest.approx(np.angle(error), abs=0.01)
    assert 20 < abs(tip - start) < 400
