"""Every kind of model in every format: it agrees with the model in PROJ, or is refused."""

import csv
from functools import cache

import numpy as np
import pyproj
import pytest
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCoordinateTransformContext,
    QgsPointXY,
)

from shiftfit.core import ShiftFitError, fit_site
from shiftfit.export import export_model
from shiftfit.export.exporter import usual_extension
from support.exports import MODELS, applied, cct, probes, with_heights
from support.layers import frames

pytestmark = pytest.mark.usefixtures("qgis")
FORMATS = ["pipeline", "wkt", "tinshift", "postgis", "csv", "ntv2", "geotiff", "gtx"]
NO_FORMULA = "on a base grid. Choose one of: PROJ tinshift JSON, GeoTIFF grid, GTX"
REFUSALS = {
    ("projective", "ntv2"): "needs a geographic or projected CRS",
    ("projective", "geotiff"): "needs a geographic or projected CRS",
    ("datums", "wkt"): "describes plane coordinates.*NTv2",
    ("antimeridian", "tinshift"): "180th meridian",
    ("antimeridian", "wkt"): "describes plane coordinates",
    ("scan", "ntv2"): "source CRS is not stated",
    ("scan", "geotiff"): "source CRS is not stated",
    ("site", "ntv2"): "target CRS is not stated.*WKT2 CRS",
    ("site in feet", "tinshift"): "change their unit",
    ("geoid", "wkt"): "cannot carry a surface",
    ("geoid", "ntv2"): "cannot carry a surface",
    **{("geoid", kind): NO_FORMULA for kind in ("pipeline", "postgis", "csv")},
    **{("site on a geoid", kind): "on a base grid" for kind in ("pipeline", "postgis", "csv")},
    ("site on a geoid", "ntv2"): "target CRS is not stated",
}
model_of = cache(lambda name: MODELS[name]())


def in_qgis(source, target, points):
    ends = [QgsCoordinateReferenceSystem.fromWkt(wkt) for wkt in (source, target)]
    transform = QgsCoordinateTransform(*ends, QgsCoordinateTransformContext())
    moved = [transform.transform(QgsPointXY(*point)) for point in points[:, :2].tolist()]
    return np.array([(point.x(), point.y()) for point in moved])


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("name", MODELS)
def test_an_export_agrees_with_its_model_or_is_refused(name, kind, tmp_path):
    model, path = model_of(name), tmp_path / f"export{usual_extension(kind)}"
    has_heights = model.kind == "surface" or bool(model.heights)
    refusal = REFUSALS.get((name, kind), kind == "gtx" and not has_heights and "cannot carry")
    if refusal:
        with pytest.raises(ShiftFitError, match=refusal):
            export_model(model, path, kind)
        assert not list(tmp_path.iterdir())
        return
    result = export_model(model, path, kind, tolerance=0.001, easting_first=True)
    points = with_heights(probes(model, 50))
    expected, says = applied(model, points), " ".join(result.caveats)
    if kind in ("csv", "postgis"):  # Their texts are run in the tests of tables and of databases.
        assert result.max_error < 1e-6
        return
    if kind == "wkt":
        sides, text = model.frames, path.read_text("utf-8")
        is_site = sides.source.geographic
        found = in_qgis(
            *((sides.source.wkt, text) if is_site else (text, sides.target.wkt)), points
        )
        found = np.c_[found, points[:, 2]]
    else:
        pipeline = result.pipeline or f"+proj=tinshift +file=./{path.name}"
        found = cct(pipeline, points, cwd=tmp_path)
        returned = cct(pipeline, found, "-I", cwd=tmp_path)
        assert returned == pytest.approx(points, abs=1e-6)
    in_degrees = model.frames.target.geographic
    if "leaves positions unchanged" in says:
        expected[:, :2], in_degrees = points[:, :2], True
    if "leaves heights unchanged" in says:
        expected[:, 2] = points[:, 2]
    assert found[:, :2] == pytest.approx(expected[:, :2], abs=2e-8 if in_degrees else 0.001)
    assert found[:, 2] == pytest.approx(expected[:, 2], abs=0.001)


def test_the_table_of_a_projective_model_states_its_divisor(tmp_path):
    model = model_of("projective")
    export_model(model, tmp_path / "table.csv", "csv")
    with (tmp_path / "table.csv").open() as file:
        rows = {tuple(row[:4]): row[4] for row in csv.reader(file)}
    point = probes(model, 1)[0]
    u, v = (
        (value - float(rows["centre", axis, "", ""])) / float(rows["scale", axis, "", ""])
        for axis, value in zip("xy", point)
    )
    terms = {("0", "0"): 1, ("1", "0"): u, ("0", "1"): v}
    x, y, divisor = (
        sum(float(rows[("coefficient", axis, *powers)]) * term for powers, term in terms.items())
        for axis in ("X", "Y", "divisor")
    )
    assert (x / divisor, y / divisor) == pytest.approx(model.transform([point])[0], abs=1e-7)


def test_a_sites_crs_gives_site_coordinates_to_any_gnss_position(tmp_path):
    model = model_of("site")
    export_model(model, tmp_path / "site.wkt", "wkt", name="Depot")
    crs, points = pyproj.CRS((tmp_path / "site.wkt").read_text()), probes(model, 20)
    in_utm = pyproj.Transformer.from_crs(4258, 25832, always_xy=True).transform(*points.T)
    found = pyproj.Transformer.from_crs(25832, crs, always_xy=True).transform(*in_utm)
    assert np.transpose(found) == pytest.approx(model.transform(points), abs=1e-6)
    assert crs.name == "Depot"


@pytest.mark.parametrize("levelled", [1, 2])
def test_one_or_two_heights_serve_the_whole_site(levelled, tmp_path):
    square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    source = np.c_[square * 0.02 + [11.5, 48.1], np.full(4, 560)]
    target = np.c_[square * [1490, 2224], np.where(np.arange(4) < levelled, 513, np.nan)]
    model = fit_site(source, target, frames=frames("EPSG:4258", "")).model
    for kind in ("pipeline", "gtx"):
        path = tmp_path / f"site{usual_extension(kind)}"
        pipeline = export_model(model, path, kind, easting_first=True).pipeline
        assert cct(pipeline, source, cwd=tmp_path)[:, 2] == pytest.approx(513, abs=1e-4)
    with pytest.raises(ShiftFitError, match="only one or two have a height"):
        export_model(model, tmp_path / "site.json", "tinshift")


def test_easting_first_drops_the_axis_swaps_and_the_default_warns(tmp_path):
    model, points = model_of("datums"), probes(model_of("datums"), 5)
    official = export_model(model, tmp_path / "a.txt")
    assert "EASTING_FIRST" in official.caveats[1] and "latitude, longitude" in official.usage
    found = cct(official.pipeline, points[:, ::-1])[:, 1::-1]
    assert found == pytest.approx(model.transform(points), abs=1e-11)
    assert "axisswap" not in export_model(model, tmp_path / "a.txt", easting_first=True).pipeline
