import csv
import io
import json

import numpy as np
import pyproj
import pytest
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCoordinateTransformContext,
    QgsPointXY,
    QgsProcessingException,
)

from shiftfit.core import Frames, ShiftFitError, fit_curve, fit_surface, fit_transformation
from shiftfit.export import export_model
from support.commands import call
from support.exports import cct
from support.layers import MEMORY, Log, frames, memory_layer, records, run, save, saved, vertices
from support.truth import (
    ORIGIN,
    control,
    exact_model,
    height_model,
    inside,
    load,
    ripple,
    rippled,
    scattered,
)

pytestmark = pytest.mark.usefixtures("qgis")
POINTS = inside(200)


def exported(model, folder, kind, **keywords):
    result = export_model(model, folder / "export.txt", kind, **keywords)
    return (folder / "export.txt").read_text("utf-8").strip(), result


@pytest.mark.parametrize(
    "options",
    [
        {"kind": "shift"},
        {"kind": "helmert"},
        *({"min_degree": d, "max_degree": d} for d in (1, 2, 3, 6)),
    ],
)
def test_a_pipeline_runs_both_ways_in_cct_and_pyproj(options, tmp_path):
    source, target = control(120, 3)
    model = fit_transformation(
        source, target @ [[0.3, 2], [2, -0.3]] if "min_degree" in options else target, **options
    ).model
    text, result = exported(model, tmp_path, "pipeline")
    expected = model.transform(POINTS)
    assert result.max_error < 1e-7 and "hull" in result.caveats[0]
    assert ("horner" in text) == (model.degree > 1)
    assert cct(text, POINTS)[:, :2] == pytest.approx(expected, abs=1e-7)
    assert cct(text, expected, "-I")[:, :2] == pytest.approx(POINTS, abs=1e-7)
    assert np.transpose(
        pyproj.Transformer.from_pipeline(text).transform(*POINTS.T)
    ) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(
    "codes", [("EPSG:2393", "EPSG:3067"), ("EPSG:3067", "EPSG:2393"), ("EPSG:2393", "EPSG:4326")]
)
def test_a_pipeline_runs_in_ogr2ogr_whatever_the_axis_order(codes, tmp_path):
    source, target = control(degree=3)
    target = (target - target[0]) * 1e-5 + [25, 60] if "4326" in codes[1] else target
    model = fit_transformation(source, target, frames=frames(*codes)).model
    layer = memory_layer(
        f"Point?crs={codes[0]}", [(f"POINT({x} {y})",) for x, y in POINTS.tolist()]
    )
    text = exported(model, tmp_path, "pipeline")[0]
    call(
        "ogr2ogr",
        "-t_srs",
        codes[1],
        "-ct",
        text,
        tmp_path / "out.gpkg",
        save(layer, tmp_path / "in.gpkg"),
    )
    assert vertices(tmp_path / "out.gpkg")[:, :2] == pytest.approx(
        model.transform(POINTS), rel=1e-13
    )


@pytest.mark.parametrize(
    "code",
    [
        "EPSG:3067",
        "EPSG:2393",
        "EPSG:2263",
        "PROJ:+proj=tmerc +lon_0=27 +ellps=intl +towgs84=-96,-82,-122",
    ],
)
@pytest.mark.parametrize("degree", [1, 3])
def test_a_wkt_crs_places_an_unchanged_layer_in_qgis(code, degree, tmp_path):
    model = exact_model(degree, frames=frames("", code))
    text = exported(model, tmp_path, "wkt", name='Site "A"],X[')[0]
    derived = QgsCoordinateReferenceSystem.fromWkt(text)
    transform = QgsCoordinateTransform(
        derived, QgsCoordinateReferenceSystem(code), QgsCoordinateTransformContext()
    )
    moved = [transform.transform(QgsPointXY(*point)) for point in POINTS.tolist()]
    assert np.array([(p.x(), p.y()) for p in moved]) == pytest.approx(
        model.transform(POINTS), abs=1e-6
    )
    assert '"Site ""A""],X["' in text


@pytest.mark.parametrize("code", ["EPSG:2393", "EPSG:31467", "EPSG:27393"])
def test_a_wkt_crs_reaches_other_datums_as_its_base_does(code, tmp_path):
    offset = {"EPSG:2393": 0, "EPSG:31467": [1e5, -1.2e6], "EPSG:27393": [-3.4e6, -6.5e6]}[code]
    source = scattered(9)
    model = fit_transformation(source, source + offset, frames=frames("", code)).model
    derived = QgsCoordinateReferenceSystem.fromWkt(exported(model, tmp_path, "wkt")[0])
    world, context = QgsCoordinateReferenceSystem("EPSG:4326"), QgsCoordinateTransformContext()
    found, expected = (
        QgsCoordinateTransform(crs, world, context).transform(QgsPointXY(*point))
        for crs, point in (
            (derived, POINTS[0]),
            (QgsCoordinateReferenceSystem(code), POINTS[0] + offset),
        )
    )
    assert found.distance(expected) < 1e-9


@pytest.mark.parametrize("name", ["polynomial", "smooth", "exact", "surface"])
def test_tinshift_follows_any_model_and_refuses_the_outside(name, tmp_path):
    if name == "surface":
        model = fit_surface(scattered(80), ripple(scattered(80))[:, 0], correction="smooth").model
    else:
        model = fit_transformation(*rippled(), correction=name.replace("polynomial", "none")).model
    text, result = exported(model, tmp_path, "tinshift", name='"quoted"')
    points = np.vstack([inside(20_000), model.control.source.T, [ORIGIN + np.array([500, -0.001])]])
    step = pyproj.Transformer.from_pipeline(f'+proj=tinshift +file="{tmp_path / "export.txt"}"')
    found = np.array(step.transform(*points.T, np.full(len(points), 10.0)))
    expected = model.formula(points.T[:, :-1])
    errors = np.linalg.norm(
        (found[2:] - 10 if name == "surface" else found[:2])[:, :-1] - expected, axis=0
    )
    assert max(errors.max(), result.max_error) <= model.accuracy.validation_rmse / 20
    assert np.isinf(found[0, -1]) and json.loads(text)["name"] == '"quoted"'


def test_tinshift_carries_a_national_correction(shared, tmp_path):
    model = fit_transformation(
        *load(shared / "pairs" / "fi_ykj_etrs35fin_inner.csv"), correction="exact"
    ).model
    assert exported(model, tmp_path, "tinshift")[1].max_error <= model.accuracy.validation_rmse / 20


@pytest.mark.parametrize(
    "model",
    [exact_model(3), height_model(), fit_curve(POINTS[:, 0], (POINTS[:, 0] - 3.4e6) ** 2).model],
)
def test_the_stated_formula_of_the_coefficients_reproduces_the_model(model, tmp_path):
    rows = list(csv.DictReader(io.StringIO(exported(model, tmp_path, "csv")[0])))
    constants = {(row["item"], row["axis"]): row["value"] for row in rows}
    point = dict(zip("xy", POINTS[0][: len(model.hull.bounds)]))
    u, v = [
        (value - float(constants["centre", a])) / float(constants["scale", a])
        for a, value in point.items()
    ] + [1] * (2 - len(point))
    sums = {}
    for row in rows:
        if row["item"] == "coefficient":
            sums[row["axis"]] = sums.get(row["axis"], 0) + float(row["value"]) * u ** int(
                row["i"]
            ) * v ** int(row["j"])
    assert list(sums.values()) == pytest.approx(
        model.formula(np.array([[*point.values()]]).T)[:, 0], abs=1e-8
    )


def test_points_are_not_rounded_and_the_excluded_are_disabled(tmp_path):
    source, target = control()
    target[3] += 5
    model = saved(fit_transformation(source, target, frames=frames()).model, tmp_path)
    path = run("export", MODEL=model, FORMAT=5, OUTPUT=tmp_path / "map.points")["OUTPUT"]
    rows = records(run("importcontrol", FILE=path, OUTPUT=MEMORY)["OUTPUT"])
    assert [[row[k] for k in ("src_x", "src_y", "dst_x", "dst_y")] for row in rows] == np.c_[
        source, target
    ].tolist()
    assert [row["id"] for row in rows if row["role"] == "off"] == ["4"]
    assert rows[0]["dst_crs"] == "EPSG:3067"


@pytest.mark.parametrize("kind", ["pipeline", "wkt", "postgis", "csv"])
def test_a_correction_is_never_dropped(kind, tmp_path):
    with pytest.raises(ShiftFitError, match=r"with a correction.*tinshift"):
        exported(fit_transformation(*rippled(), correction="smooth").model, tmp_path, kind)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"TOLERANCE": 1e-15}, "past the tolerance"),
        ({"FORMAT": 1}, "projected target CRS"),
        ({"FORMAT": 2, "TOLERANCE": 1e-7}, "10 MiB"),
    ],
)
def test_a_failed_export_writes_nothing(parameters, message, tmp_path):
    model = saved(exact_model(3, frames=Frames()), tmp_path)
    with pytest.raises(QgsProcessingException, match=message):
        run("export", MODEL=model, OUTPUT=tmp_path / "out.txt", **parameters)
    assert list(tmp_path.iterdir()) == [model]


def test_a_crs_with_westings_and_southings_is_named_as_the_cause(tmp_path):
    with pytest.raises(ShiftFitError, match="do not point east and north"):
        exported(exact_model(frames=frames(target="EPSG:2048")), tmp_path, "wkt")


def test_the_algorithm_returns_the_error_and_warns_of_the_hull(tmp_path):
    log = Log()
    assert (
        run("export", log, MODEL=saved(exact_model(), tmp_path), OUTPUT=MEMORY)["MAX_ERROR"] < 1e-7
    )
    assert "cannot enforce the hull" in log.text
