import hashlib

import numpy as np
import pyproj
import pytest
from qgis.core import QgsProcessingException, QgsProcessingFeatureSourceDefinition, QgsProject

from shiftfit.core import fit_transformation, load_model
from support.commands import redo
from support.layers import (
    MEMORY,
    Log,
    column,
    memory_layer,
    opened,
    records,
    run,
    saved,
    vertices,
    write_pairs,
    write_table,
)
from support.layers import frames as known
from support.truth import bend, control, exact_model, height, height_model, inside, noise, scattered
from tools.make_samples import photo_on_map, scan_on_map
from tools.session import ROOT

SOURCE, TARGET = control()
EXPECTED = fit_transformation(SOURCE, TARGET)
FILES = {
    "RESIDUALS": "r.gpkg",
    "HULL": "h.shp",
    "SCORES": "s.csv",
    "REPORT": "r.html",
    "MODEL": "m.json",
}


def points_with(geometry, fields):
    rows = [
        (f"POINT({x} {y})", *values) for (x, y), values in zip(geometry.tolist(), fields.tolist())
    ]
    return memory_layer("Point?crs=EPSG:2393&field=a:double&field=b:double", rows)


def links():
    rows = [
        (f"LINESTRING({x} {y}, 0 0, {a} {b})",) for x, y, a, b in np.c_[SOURCE, TARGET].tolist()
    ]
    return memory_layer("LineString?crs=EPSG:2393", rows)


@pytest.mark.parametrize(
    ("parameters", "codes"),
    [
        (
            lambda: {"INPUT": points_with(SOURCE, TARGET), "TARGET_X": "a", "TARGET_Y": "B"},
            ["EPSG:2393", ""],
        ),
        (
            lambda: {
                "INPUT": points_with(SOURCE, TARGET - SOURCE),
                "SHIFT_X": "a",
                "SHIFT_Y": "b",
                "TARGET_CRS": "EPSG:3067",
            },
            ["EPSG:2393", "EPSG:3067"],
        ),
        (
            lambda: {"INPUT": points_with(TARGET, SOURCE), "SOURCE_X": "a", "SOURCE_Y": "b"},
            ["", "EPSG:2393"],
        ),
        (lambda: {"INPUT": links()}, ["EPSG:2393", "EPSG:2393"]),
    ],
)
def test_each_form_of_control_gives_the_engines_fit_and_guesses_no_crs(parameters, codes):
    result = run("fit", **parameters(), MODEL=MEMORY)
    assert result["VALIDATION_RMSE"] == pytest.approx(EXPECTED.validation_rmse)
    frames = load_model(result["MODEL"]).frames
    assert [frames.source.code, frames.target.code] == codes


def test_the_outputs_present_the_fit(tmp_path):
    target = TARGET.copy()
    target[4] += 8
    target[5, 0] = np.nan
    ids = ["=1+1", *(f"{n:03}" for n in range(1, 50))]
    table = write_pairs(tmp_path / "in.csv", SOURCE, target, ID=ids, res=["own"] * 50, fid=[7] * 50)
    fit, log = fit_transformation(SOURCE, target, ids=ids), Log()
    paths = {name: tmp_path / file for name, file in FILES.items()}
    result = run("fit", log, INPUT=table, SOURCE_CRS="EPSG:2393", TOLERANCE=0.05, **paths)
    values = [result[k] for k in ("BEST_DEGREE", "POINTS_USED", "POINTS_EXCLUDED", "PASSED")]
    assert values == [2, 48, 1, True]
    rows = records(result["RESIDUALS"])
    assert [(r["id"], r["role"]) for r in rows[4:6]] == [("004", "excluded"), ("005", "incomplete")]
    assert (rows[0]["in_ID"], rows[0]["in_res"], rows[0]["in_fid"], rows[5]["res"]) == (
        "=1+1",
        "own",
        "7",
        None,
    )
    assert [rows[9][k] for k in ("res_x", "loo_y", "w_test")] == [
        fit.points.residuals[9, 0],
        fit.points.loo[9, 1],
        fit.points.w_test[9],
    ]
    assert (vertices(result["RESIDUALS"])[:, :2] == SOURCE).all()
    hull = opened(result["HULL"])
    assert (hull.crs().authid(), next(hull.getFeatures()).geometry().area()) == ("EPSG:2393", 1e6)
    assert column(result["SCORES"], "model") == [score.model for score in fit.scores]
    assert all(finding.message in log.lines for finding in fit.findings)
    assert "Tolerance: PASSED" in log.text


def test_every_row_of_a_long_residual_layer_has_its_own_position(tmp_path):
    source = np.random.default_rng(0).uniform(0, 1000, (12_000, 2))
    target = source + 5
    source[[7, 5003, 11_999], 0] = np.nan
    result = run("fit", INPUT=write_pairs(tmp_path / "in.csv", source, target), RESIDUALS=MEMORY)
    placed = [feature.hasGeometry() for feature in result["RESIDUALS"].getFeatures()]
    assert placed == np.isfinite(source[:, 0]).tolist()
    assert (vertices(result["RESIDUALS"])[:, :2] == source[placed]).all()
    assert column(result["RESIDUALS"], "id") == [str(row + 1) for row in range(12_000)]


def test_text_in_a_csv_output_cannot_run_as_a_formula(tmp_path):
    table = write_pairs(
        tmp_path / "in.csv", -SOURCE, TARGET, id=["=1+1", "@x", *range(48)], **{"=2": ["+A1"] * 50}
    )
    header, first, *_ = (
        (tmp_path / run("fit", INPUT=table, RESIDUALS=tmp_path / "out.csv")["RESIDUALS"])
        .read_text()
        .splitlines()
    )
    assert first.startswith("'=1+1,") and first.endswith(",'+A1") and "'-" not in first
    assert header.endswith(",'=2")


def test_surface_and_curve_take_text_fields_with_decimal_commas(tmp_path):
    x, y = scattered(30).T
    values = height(scattered(30)) + noise(30, 1e-3)
    table = write_table(tmp_path / "in.csv", x=x, y=y, dz=values, w=(x - x[0]) ** 2)
    table.write_text(table.read_text().replace(",", ";").replace(".", ","))
    surface = run(
        "fitsurface",
        INPUT=table,
        VALUE_FIELD="dz",
        X_FIELD="x",
        Y_FIELD="y",
        RESIDUALS=MEMORY,
        MODEL=MEMORY,
    )
    residuals = values - load_model(surface["MODEL"]).predict(scattered(30))
    assert column(surface["RESIDUALS"], "res") == pytest.approx(residuals, abs=1e-12)
    assert run("fitcurve", INPUT=table, X_FIELD="x", Y_FIELD="w", REPORT=MEMORY)["BEST_DEGREE"] == 2


def test_sigma_and_role_fields_are_used(tmp_path):
    sigma, roles = np.linspace(0.01, 0.1, 50), ["control"] * 45 + ["CHECK", "check", "off", "", ""]
    result = run(
        "fit",
        INPUT=write_pairs(tmp_path / "in.csv", SOURCE, TARGET, Sigma=sigma, use=roles),
        ROLE_FIELD="use",
    )
    assert (
        result["VALIDATION_RMSE"]
        == fit_transformation(SOURCE, TARGET, sigma=sigma, roles=roles).validation_rmse
    )
    assert result["POINTS_USED"] == 47


def test_a_spreadsheets_header_and_total_do_no_harm(tmp_path):
    table = write_table(
        tmp_path / "in.csv",
        Id=range(50),
        **dict(zip(["Src X", "SRC Y", "dst x", "dst_y "], np.c_[SOURCE, TARGET].T)),
    )
    table.write_text(table.read_text() + "Total,1,2,3,4\n")
    result = run("fit", INPUT=table)
    assert (result["POINTS_EXCLUDED"], result["FIT_RMSE"]) == (0, EXPECTED.fit_rmse)


def test_points_at_their_own_source_are_not_taken_for_the_target():
    with pytest.raises(QgsProcessingException, match="shows no target"):
        run("fit", INPUT=points_with(SOURCE, SOURCE), SOURCE_X="a", SOURCE_Y="b")


def test_a_selection_is_respected():
    layer = QgsProject.instance().addMapLayer(links())
    layer.selectByIds(list(range(1, 31)))
    assert (
        run("fit", INPUT=QgsProcessingFeatureSourceDefinition(layer.id(), True))["POINTS_USED"]
        == 30
    )


@pytest.mark.parametrize(
    ("edit", "parameters", "message"),
    [
        (lambda text: "\n".join(text.split("\n")[:2]), {"KIND": 3}, "Too few points"),
        (lambda text: text.replace("dst_y", "north"), {}, "no target.*north"),
        (
            lambda text: text,
            {"TARGET_X": "east", "TARGET_Y": "dst_y"},
            r"no field 'east' \(TARGET_X\)",
        ),
        (lambda text: text, {"TARGET_X": "dst_x"}, "go together"),
        (lambda text: text.replace("3401000.0", "abc", 1), {}, "field 'src_x' of point 2 is 'abc'"),
        (lambda text: text.replace("3401000.0", "inf", 1), {}, "point 2 is 'inf'"),
        (
            lambda text: text.replace("\n3401000.0", '\n"3401000.0', 1),
            {},
            "line 3: a quotation mark",
        ),
        (lambda text: text.replace(".", ","), {}, "line 2 has 8 cells"),
        (lambda text: text, {"SOURCE_CRS": "EPSG:4326"}, "longitude and latitude"),
    ],
)
def test_bad_control_fails_and_writes_nothing(edit, parameters, message, tmp_path):
    table = write_pairs(tmp_path / "in.csv", SOURCE, TARGET)
    table.write_text(edit(table.read_text()))
    (tmp_path / "m.json").write_text("earlier")
    with pytest.raises(QgsProcessingException, match=message):
        run(
            "fit",
            INPUT=table,
            **parameters,
            **{name: tmp_path / file for name, file in FILES.items()},
        )
    assert {path.name for path in tmp_path.iterdir()} == {"in.csv", "m.json"}
    assert (tmp_path / "m.json").read_text() == "earlier"


def test_qgis_process_runs_the_job_and_the_reports_command_redoes_it(installed, tmp_path):
    table = write_pairs(tmp_path / "my control.csv", SOURCE, TARGET)
    result = installed.run(
        "shiftfit:fit",
        INPUT=table,
        CRITERION=1,
        SEED=7,
        TARGET_CRS="EPSG:3067",
        REPORT=tmp_path / "r.html",
    )
    assert result["VALIDATION_RMSE"] == pytest.approx(
        fit_transformation(SOURCE, TARGET, criterion="holdout", seed=7).validation_rmse
    )
    report = (tmp_path / "r.html").read_text("utf-8")
    again = redo(installed, report, REPORT=tmp_path / "r.html")
    assert {**again, "MODEL": result["MODEL"]} == result
    assert installed.attempt("shiftfit:fit", INPUT=table, RESIDUALS=table).returncode != 0


@pytest.mark.parametrize("name", ["fi_ykj_etrs35fin_inner", "no_ngo48_utm32_oslo"])
def test_real_control_becomes_all_five_outputs(shared, name, tmp_path):
    paths = {output: tmp_path / file for output, file in FILES.items()}
    result = run("fit", INPUT=shared / "pairs" / f"{name}.csv", **paths)
    assert all(path.stat().st_size for path in paths.values())
    assert result["FIT_RMSE"] < result["VALIDATION_RMSE"] < 0.1


def test_checkmodel_reports_on_a_transformation_and_a_surface(tmp_path):
    points, log = inside(30), Log()
    table = write_pairs(
        tmp_path / "in.csv", points, bend(points) + np.array([0.03, 0.04]), dz=height(points) - 0.2
    )
    model = saved(exact_model(frames=known()), tmp_path)
    result = run(
        "checkmodel", log, INPUT=table, MODEL=model, TOLERANCE=0.06, RESIDUALS=MEMORY, REPORT=MEMORY
    )
    assert (result["CHECK_RMSE"], result["PASSED"]) == (pytest.approx(0.05), True)
    assert column(result["RESIDUALS"], "res_y") == pytest.approx([0.04] * 30)
    assert "NSSDA: tested 0.0857 m horizontal" in log.text
    with pytest.raises(QgsProcessingException, match=r"EPSG:3067.*EPSG:2393"):
        run("checkmodel", INPUT=table, MODEL=model, SOURCE_CRS="EPSG:3067")
    surface = run(
        "checkmodel", INPUT=table, MODEL=saved(height_model(), tmp_path), VALUE_FIELD="dz"
    )
    assert (surface["CHECK_RMSE"], surface["PASSED"]) == (pytest.approx(0.2), False)


def judgement(log):
    return [line for line in log.lines if line.startswith("Tolerance: ")][-1]


def test_points_are_switched_and_held_to_a_limit_without_editing_the_layer(tmp_path):
    table, log = write_pairs(tmp_path / "in.csv", SOURCE, TARGET), Log()
    roles = ["control"] * 50
    roles[9], roles[19], roles[29] = "off", "off", "check"
    sizes = np.hypot(*fit_transformation(SOURCE, TARGET, roles=roles).points.residuals.T)
    counted = np.where(np.array(roles) == "off", 0, sizes)
    limit = float(np.sort(counted)[-3:-1].mean())
    settings = {"OFF_IDS": "10, 20,", "CHECK_IDS": "30", "TOLERANCE": 1, "MAX_RESIDUAL": limit}
    result = run("fit", log, INPUT=table, **settings, UNIT="ft", RESIDUALS=MEMORY)
    assert column(result["RESIDUALS"], "role") == roles
    assert column(result["RESIDUALS"], "over_max") == (counted > limit).tolist()
    assert result["WORST_RESIDUAL"] == pytest.approx(sizes[np.array(roles) == "control"].max())
    assert not result["PASSED"] and "FAILED" in judgement(log) and " ft" in judgement(log)
    with pytest.raises(QgsProcessingException, match="OFF_IDS names 77"):
        run("fit", INPUT=table, OFF_IDS="77")


def test_the_log_ends_on_why_nothing_passed():
    log = Log()
    assert not run("fit", log, INPUT=ROOT / "test/cases/geo_bad.csv", TOLERANCE=0.05)["PASSED"]
    assert "TARGET_CRS" in judgement(log)
    assert not run("fit", log, INPUT=ROOT / "test/cases/ctl.csv")["PASSED"]
    assert "TOLERANCE" in judgement(log)


def test_a_surface_goes_from_the_old_height_to_the_new(tmp_path):
    points, old = scattered(30), np.linspace(20, 90, 30)
    table = write_table(
        tmp_path / "in.csv", x=points[:, 0], y=points[:, 1], a=old, b=old + height(points)
    )
    model = load_model(run("fitsurface", INPUT=table, FROM_FIELD="a", TO_FIELD="b")["MODEL"])
    assert model.predict(inside(5)) == pytest.approx(height(inside(5)))


def test_the_report_names_the_project_and_the_lists_of_a_saved_import(tmp_path):
    lists = {"FILE": ROOT / "samples/old.txt", "TARGET_FILE": ROOT / "samples/new.txt"}
    control = run("importcontrol", **lists, COLUMNS="id,y,x", OUTPUT=tmp_path / "c.gpkg")["OUTPUT"]
    run("fit", INPUT=control, PROJECT="Mill Lane", AUTHOR="A. N.", REPORT=tmp_path / "r.html")
    report = (tmp_path / "r.html").read_text("utf-8")
    assert "</span>Mill Lane" in report and "</span>A. N." in report
    for path in lists.values():
        assert str(path) in report and hashlib.sha256(path.read_bytes()).hexdigest() in report


def sample_model(name):
    control = run("importcontrol", FILE=ROOT / "samples" / name, OUTPUT=MEMORY)["OUTPUT"]
    return load_model(run("fit", INPUT=control)["MODEL"])


def test_the_tutorials_photograph_and_allmaps_file_give_their_true_models():
    columns, rows = np.array([[100.0, 300, 500], [50, 200, 350]])
    pixels, photo = np.c_[columns, -rows], sample_model("photo.points")
    assert photo.name == "projective"
    assert photo.transform(pixels) == pytest.approx(np.c_[photo_on_map(columns, rows)], abs=0.02)
    to_map = pyproj.Transformer.from_crs(4326, 3067, always_xy=True).transform
    placed = to_map(*sample_model("scan_allmaps.json").transform(pixels).T)
    assert np.array(placed) == pytest.approx(np.array(scan_on_map(columns, rows)), abs=2)


def test_a_curve_can_take_its_noise_as_relative():
    table = {"INPUT": ROOT / "test/cases/curve_relative_noise.csv", "X_FIELD": "x", "Y_FIELD": "y"}
    result = run("fitcurve", **table, RELATIVE=True, REPORT=MEMORY)
    assert (result["BEST_DEGREE"], result["POINTS_EXCLUDED"]) == (1, 0)
