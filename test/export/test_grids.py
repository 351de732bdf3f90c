"""Grids, read back by GDAL's drivers and applied by cct, ogr2ogr and pyproj."""

import numpy as np
import pyproj
import pytest
from osgeo import gdal
from qgis.core import QgsProcessingException

from shiftfit.core import Frame, Frames, ShiftFitError, fit_surface, fit_transformation
from shiftfit.core.accuracy.error_field import ErrorField
from shiftfit.export import export_model
from support.commands import call
from support.exports import cct, probes
from support.faults import contents, size_limit
from support.layers import MEMORY, Log, frames, memory_layer, run, save, saved, vertices
from support.truth import height, load, noise, ripple, scattered

pytestmark = pytest.mark.usefixtures("qgis")
KKJ = "+proj=tmerc +lon_0=27 +x_0=3500000 +ellps=intl"
FILES = {"ntv2": "grid.gsb", "geotiff": "grid.tif", "gtx": "grid.gtx"}


def datum_model(codes=("EPSG:2393", "EPSG:3067"), source=None, **keywords):
    """Made-up control: PROJ's own conversion, with a ripple on it."""
    source = scattered(80) if source is None else source
    true = pyproj.Transformer.from_crs(*codes, always_xy=True).transform(*source.T)
    target = np.transpose(true) + 0.3 * ripple(scattered(80)) + noise(source.shape, 0.003) + 40
    return fit_transformation(source, target, frames=frames(*codes), **keywords).model


def surface(unit="m", scale=1, code="EPSG:2393"):
    source = scattered(60)
    values = scale * (height(source) + noise(60, 0.002))
    sides = Frames(frames(code).source, Frame(unit=unit))
    return fit_surface(source, values, frames=sides).model


def tolerance(model):
    return model.accuracy.validation_rmse / 20


def by_ogr2ogr(points, folder, *options):
    layer = memory_layer("PointZ", [(f"POINT Z({x} {y} 0)",) for x, y in points.tolist()])
    call("ogr2ogr", *options, "out.gpkg", save(layer, folder / "in.gpkg"), cwd=folder)
    return vertices(folder / "out.gpkg")


@pytest.mark.parametrize("kind", ["ntv2", "geotiff"])
@pytest.mark.parametrize("correction", ["none", "exact"])
def test_a_grid_follows_its_model_both_ways(kind, correction, tmp_path):
    model = datum_model(correction=correction)
    result = export_model(model, tmp_path / FILES[kind], kind)
    points = probes(model, 5000)
    expected = model.transform(points)
    own = f"+proj=pipeline +step +inv {KKJ} +step +proj=hgridshift +grids=./{FILES[kind]}"
    own += " +step +proj=utm +zone=35 +ellps=GRS80"
    errors = np.hypot(*(cct(own, points, cwd=tmp_path)[:, :2] - expected).T)
    assert errors.max() <= tolerance(model) >= result.max_error
    returned = cct(result.pipeline, expected, "-I", cwd=tmp_path)[:, 1::-1]
    assert np.hypot(*(returned - points).T).max() <= tolerance(model)
    assert "fallback" in result.caveats[0] and "northing, easting" in result.usage


def test_ntv2_has_the_ellipsoids_the_expected_error_and_the_fallback(tmp_path):
    model = datum_model()
    export_model(model, tmp_path / "grid.gsb", "ntv2", name="Ähtäri old")
    grid = gdal.Open(str(tmp_path / "grid.gsb"))
    header = grid.GetMetadata()
    assert (float(header["MAJOR_F"]), float(header["MAJOR_T"])) == (6378388, 6378137)
    assert header["SUB_NAME"] == "htriold"
    left, width, _, top, _, step = grid.GetGeoTransform()
    rows, columns = np.indices((grid.RasterYSize, grid.RasterXSize)).reshape(2, -1) + 0.5
    lon, lat = left + columns * width, top + rows * step
    north, west, *accuracies = grid.ReadAsArray().reshape(4, -1).astype(float)
    nodes = np.transpose(pyproj.Proj(KKJ)(lon, lat))
    expected = ErrorField(model).rmse(nodes)
    inside = np.isfinite(expected)
    assert np.hypot(*accuracies)[inside] == pytest.approx(expected[inside], rel=0.1)
    corner = pyproj.Proj("EPSG:3067")(lon[0] - west[0] / 3600, lat[0] + north[0] / 3600)
    assert corner == pytest.approx(model.transform(nodes[:1], outside="fallback")[0], abs=1e-4)


@pytest.mark.filterwarnings("ignore:You will likely lose")
@pytest.mark.parametrize(
    ("codes", "origin"),
    [
        (("EPSG:27393", "EPSG:25832"), (1000, 212_000)),  # The Oslo meridian.
        (("EPSG:27572", "EPSG:2154"), (600_000, 2_400_000)),  # Paris, in grads.
        (("EPSG:26713", "EPSG:2232"), (500_000, 4_350_000)),  # West, to feet.
        (("EPSG:3141", "EPSG:3460"), (819_300, 8_140_000)),  # Across the 180th meridian.
    ],
)
def test_a_grid_is_placed_as_proj_expects_on_any_datum(codes, origin, tmp_path):
    model = datum_model(codes, scattered(80) - scattered(80)[0] + origin)
    result = export_model(model, tmp_path / "grid.gsb", "ntv2", easting_first=True)
    points = probes(model, 200)
    expected = pytest.approx(model.transform(points), abs=tolerance(model))
    assert cct(result.pipeline, points, cwd=tmp_path)[:, :2] == expected
    words = pyproj.CRS(codes[0]).to_dict()
    words.pop("towgs84", None)
    if words.pop("datum", None):
        words["ellps"] = "clrk66"
    bound = " ".join(f"+{key}={value}" for key, value in words.items()) + " +nadgrids=./grid.gsb"
    target = pyproj.CRS(codes[1]).to_proj4().replace("+datum=NAD83", "+ellps=GRS80")
    moved = by_ogr2ogr(points, tmp_path, "-s_srs", bound, "-t_srs", f"{target} +nadgrids=@null")
    assert moved[:, :2] == expected


@pytest.mark.parametrize("kind", ["gtx", "geotiff"])
@pytest.mark.parametrize(("unit", "metres"), [("m", 1), ("mm", 0.001), ("ft", 0.3048)])
def test_a_height_grid_holds_minus_the_surface_in_metres(kind, unit, metres, tmp_path):
    model = surface(unit, 1 / metres)
    result = export_model(model, tmp_path / FILES[kind], kind, easting_first=True)
    points = probes(model, 500)
    plain = f"+proj=pipeline +step +inv {KKJ} +step +proj=vgridshift +grids=./{FILES[kind]}"
    found = cct(plain, points, cwd=tmp_path)[:, 2] / metres
    assert found == pytest.approx(model.predict(points), abs=max(tolerance(model), 1e-4 / metres))
    moved = cct(result.pipeline, np.c_[points, np.full(500, 100)], cwd=tmp_path)
    assert moved[:, :2] == pytest.approx(points, abs=1e-6)
    assert moved[:, 2] == pytest.approx(100 + found * (metres if unit == "mm" else 1), abs=1e-6)


@pytest.mark.parametrize(
    ("name", "codes"),
    [
        ("no_ngo48_utm32_oslo", ("EPSG:27393", "EPSG:25832")),
        ("fi_ykj_etrs35fin_inner", ("EPSG:2393", "EPSG:3067")),
    ],
)
def test_national_marks_agree_through_cct_and_ogr2ogr(name, codes, shared, tmp_path):
    pairs = load(shared / "pairs" / f"{name}.csv")
    model = fit_transformation(*pairs, frames=frames(*codes), correction="auto").model
    pipeline = export_model(model, tmp_path / "grid.gsb", "ntv2").pipeline
    points = probes(model, 500)
    expected = pytest.approx(model.transform(points), abs=tolerance(model))
    assert cct(pipeline, points[:, ::-1], cwd=tmp_path)[:, :2] == expected
    options = ("-s_srs", codes[0], "-t_srs", codes[1], "-ct", pipeline)
    assert by_ogr2ogr(points, tmp_path, *options)[:, :2] == expected


def test_national_benchmarks_agree_through_cct_and_ogr2ogr(shared, tmp_path):
    sides = Frames(frames().source, Frame(unit="m"))
    marks = load(shared / "scalar" / "fi_n60_n2000.csv")
    model = fit_surface(*marks, frames=sides, correction="auto").model
    pipeline = export_model(model, tmp_path / "grid.gtx", "gtx", tolerance=0.002).pipeline
    points = probes(model, 500)
    expected = pytest.approx(model.predict(points), abs=0.002)
    assert cct(pipeline, points[:, ::-1], cwd=tmp_path)[:, 2] == expected
    options = ("-s_srs", "EPSG:2393", "-t_srs", "EPSG:2393", "-ct", pipeline)
    assert by_ogr2ogr(points, tmp_path, *options)[:, 2] == expected


def test_the_default_tolerance_gives_way_to_the_limit_of_size(monkeypatch, tmp_path):
    model, path = datum_model(correction="exact"), tmp_path / "grid.gsb"
    fine = export_model(model, path, "ntv2")
    nodes = path.stat().st_size // 16
    monkeypatch.setattr("shiftfit.export.grid_spacing.MOST_NODES", nodes // 3)
    coarse = export_model(model, path, "ntv2")
    assert fine.max_error < coarse.max_error <= 4 * tolerance(model)
    assert "within a fifth" in coarse.caveats[-1] and len(fine.caveats) == 1
    with pytest.raises(ShiftFitError, match="which is the limit"):
        export_model(model, path, "ntv2", tolerance=fine.max_error)


def relabelled(model, *codes):
    control = model.control
    return fit_transformation(control.source.T, control.target.T, frames=frames(*codes)).model


@pytest.mark.parametrize(
    ("make", "parameters", "message"),
    [
        (lambda: relabelled(datum_model(), "", ""), {}, "source CRS is not stated.*SOURCE_CRS"),
        (lambda: relabelled(datum_model(), "EPSG:2393", ""), {}, "target CRS is not stated"),
        (lambda: relabelled(datum_model(), "EPSG:2393", "EPSG:32610"), {}, "no shift between"),
        (datum_model, {"TOLERANCE": 1e-9}, "over 20,000,000 nodes.*Give a TOLERANCE of"),
        (datum_model, {"FORMAT": 0}, r"Name the file grid\.txt, or set FORMAT to NTv2"),
        (datum_model, {"FORMAT": 8, "OUTPUT": "grid.gtx"}, "cannot carry a transformation.*NTv2"),
        (surface, {}, "cannot carry a surface.*GTX"),
        (surface, {"FORMAT": 8, "OUTPUT": "grid.bin"}, r"Name the file grid\.gtx"),
        (lambda: surface("mGal"), {"FORMAT": 8, "OUTPUT": "grid.gtx"}, "in mGal.*UNIT of m"),
        (lambda: surface(code=""), {"FORMAT": 7, "OUTPUT": "grid.tif"}, "with SOURCE_CRS set"),
    ],
)
def test_a_grid_that_cannot_be_made_names_the_cause(make, parameters, message, tmp_path):
    model, given = saved(make(), tmp_path), {"FORMAT": 6, "OUTPUT": "grid.gsb", **parameters}
    with pytest.raises(QgsProcessingException, match=message):
        run("export", MODEL=model, **{**given, "OUTPUT": tmp_path / given["OUTPUT"]})
    assert list(tmp_path.iterdir()) == [model]


@pytest.mark.parametrize("kind", FILES)
@pytest.mark.parametrize("missing", [1, 1000])
def test_a_full_disk_leaves_the_earlier_grid(kind, missing, tmp_path):
    model, path = surface() if kind == "gtx" else datum_model(), tmp_path / FILES[kind]
    export_model(model, path, kind)
    earlier = path.read_bytes()
    with size_limit(len(earlier) - missing), pytest.raises(ShiftFitError, match="Cannot write"):
        export_model(model, path, kind)
    assert contents(tmp_path) == {path.name: earlier}


def test_a_grid_round_a_pole_is_refused(tmp_path):
    source = scattered(30) - scattered(30).mean(axis=0)
    model = fit_transformation(source, source + 1, frames=frames("EPSG:3413", "EPSG:3413")).model
    with pytest.raises(ShiftFitError, match="reaches a pole"):
        export_model(model, tmp_path / "grid.gsb", "ntv2")


def test_a_temporary_grid_gets_its_extension_and_a_cancel_leaves_nothing(tmp_path):
    model = saved(surface(), tmp_path)
    assert run("export", MODEL=model, FORMAT=8, OUTPUT=MEMORY)["OUTPUT"].endswith(".gtx")
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        run("export", Log(cancel_at=20), MODEL=model, FORMAT=8, OUTPUT=tmp_path / "grid.gtx")
    assert list(tmp_path.iterdir()) == [model]
