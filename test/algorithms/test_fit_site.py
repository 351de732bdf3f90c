import numpy as np
import pyproj
import pytest
from osgeo import gdal
from qgis.core import QgsProcessingException

from shiftfit.core import load_model
from support.layers import MEMORY, Log, column, opened, records, run, vertices, write_table
from support.truth import SQUARE, noise
from tools.session import ROOT

ROTATION, SCALE_PPM, TILT_PPM = 25.0, 80.0, (30.0, -50.0)


def site(count=10, longitude=11.5, seed=0):
    """GNSS positions over 1 km, and their true site coordinates, by way of PROJ."""
    plane = pyproj.Proj(proj="tmerc", lon_0=longitude, lat_0=48, ellps="GRS80")
    rng = np.random.default_rng(seed)
    east, north = 1000 * (np.vstack([SQUARE, rng.uniform(0.05, 0.95, (count - 4, 2))]) - 0.5).T
    height = rng.uniform(550, 570, count)
    grid = (east + 1j * north) * (1 + SCALE_PPM / 1e6) * np.exp(1j * np.radians(ROTATION)) + 5000
    level = height - 460 + (TILT_PPM[0] * east + TILT_PPM[1] * north) / 1e6
    return np.c_[(*plane(east, north, inverse=True), height)], np.c_[grid.real, grid.imag, level]


def table(path, source, target):
    names = [f"{side}_{axis}" for side in ("src", "dst") for axis in "xyz"]
    write_table(path, **dict(zip(names, np.c_[source, target].T)))
    path.write_text(path.read_text().replace("nan", ""))
    return path


def fit_site(folder, source, target, log=None, **settings):
    control = table(folder / "in.csv", source, target)
    return run("fitsite", log, INPUT=control, SOURCE_CRS="EPSG:4937", UNIT="m", **settings)


def test_the_samples_become_a_checked_site_model_in_two_runs(tmp_path):
    lists = {"FILE": ROOT / "samples/gnss.csv", "TARGET_FILE": ROOT / "samples/grid.csv"}
    control = run("importcontrol", **lists, SOURCE_CRS="EPSG:4937", OUTPUT=MEMORY)["OUTPUT"]
    limits = {"TOLERANCE": 0.02, "VERTICAL_TOLERANCE": 0.03}
    result = run("fitsite", INPUT=control, UNIT="m", **limits, REPORT=tmp_path / "r.html")
    assert result["PASSED"] and result["VERTICAL_RMSE"] < 0.03
    moved = load_model(result["MODEL"]).transform([(11.502055540, 48.102049777, 561.252)])
    assert moved[0] == pytest.approx([1230, 5150, 101], abs=0.02)
    report = (tmp_path / "r.html").read_text("utf-8")
    assert all(word in report for word in ("Points (height)", "+proj=sterea", "gnss.csv", "ppm"))


def test_the_log_gives_rotation_scale_and_tilt_and_the_plane_recomputes_the_model(tmp_path):
    source, target = site()
    log = Log()
    result = fit_site(tmp_path, source, target, log, KIND=3)
    lines = dict(line.split(": ", 1) for line in log.lines if ": " in line)
    figures = [
        float(word.rstrip("°"))
        for word in lines["Site"].split()
        if word[-2].isdigit() or word[-2] == "."
    ]
    assert figures == pytest.approx([ROTATION, SCALE_PPM, *TILT_PPM], abs=0.1)
    plane = np.array(pyproj.Proj(lines["Source plane"])(*source[:, :2].T))
    shift = complex(*(float(lines[f"Shift at the origin, {axis}"].split()[0]) for axis in "xy"))
    turn = np.exp(1j * np.radians(float(lines["Rotation"].split("°")[0])))
    recomputed = shift + float(lines["Scale"].split()[0]) * turn * (plane[0] + 1j * plane[1])
    moved = load_model(result["MODEL"]).transform(source)
    assert np.c_[recomputed.real, recomputed.imag] == pytest.approx(moved[:, :2], abs=1e-4)


def test_position_and_height_have_their_own_roles_in_one_layer(tmp_path):
    source, target = site(14)
    target += noise(target.shape, 0.003)
    target[5, :2], target[6, 2], target[9, :2] = np.nan, np.nan, np.nan
    target[7, 2] += 2
    outputs = dict.fromkeys(("RESIDUALS", "HULL", "SCORES"), MEMORY)
    result = fit_site(tmp_path, source, target, OFF_IDS="10", **outputs)
    rows = records(result["RESIDUALS"])
    assert [(rows[n]["role"], rows[n]["role_z"]) for n in (5, 6, 7, 9)] == [
        ("incomplete", "control"),
        ("control", "incomplete"),
        ("control", "excluded"),
        ("incomplete", "off"),
    ]
    assert rows[7]["res_z"] == pytest.approx(2, abs=0.02)
    assert (result["EXCLUDED_IDS"], result["VERTICAL_EXCLUDED_IDS"]) == ("", "8")
    assert column(result["HULL"], "part") == ["position", "height"]
    assert sum(column(result["SCORES"], "chosen")) == 2


def test_heights_over_their_tolerance_fail_the_fit_and_the_log_says_so(tmp_path):
    source, target = site()
    target[:, 2] += noise(10, 0.05)
    log = Log()
    result = fit_site(tmp_path, source, target, log, TOLERANCE=0.01, VERTICAL_TOLERANCE=0.01)
    assert not result["PASSED"] and "Tolerance: FAILED: Heights" in log.text


def test_checkmodel_checks_both_parts_of_a_site(tmp_path):
    model = fit_site(tmp_path, *site())["MODEL"]
    source, target = (side[4:] for side in site(12, seed=1))
    points = table(tmp_path / "check.csv", source, target + np.array([0.003, 0.004, 0.02]))
    outputs = {"RESIDUALS": MEMORY, "REPORT": tmp_path / "r.html"}
    result = run(
        "checkmodel", INPUT=points, MODEL=model, TOLERANCE=0.01, VERTICAL_TOLERANCE=0.01, **outputs
    )
    assert [result["CHECK_RMSE"], result["VERTICAL_RMSE"]] == pytest.approx([0.005, 0.02], abs=1e-4)
    assert column(result["RESIDUALS"], "res_z") == pytest.approx([0.02] * 8, abs=1e-4)
    assert not result["PASSED"] and "(height) of 0.0200 m exceeds" in outputs["REPORT"].read_text(
        "utf-8"
    )


def test_layers_across_the_180th_meridian_stay_in_one_piece(tmp_path):
    source, target = site(longitude=180)
    assert source[:, 0].min() < -179 and source[:, 0].max() > 179
    result = fit_site(tmp_path, source, target, RESIDUALS=MEMORY, HULL=MEMORY, REPORT=MEMORY)
    assert np.ptp(vertices(result["RESIDUALS"])[:, 0]) < 0.02
    hull = next(opened(result["HULL"]).getFeatures()).geometry().buffer(1e-9, 1)
    assert all(hull.contains(f.geometry()) for f in result["RESIDUALS"].getFeatures())


@pytest.mark.parametrize("algorithm", ["fitsite", "fitsurface"])
def test_a_geoid_grid_carries_the_waves_that_the_marks_cannot(algorithm, tmp_path):
    def geoid(longitude, latitude):
        return 47 + 0.1 * np.sin(600 * longitude) * np.cos(900 * latitude)

    steps = (np.arange(200) + 0.5) * 2e-4
    grid = gdal.GetDriverByName("GTiff").Create(
        str(tmp_path / "n.tif"), 200, 200, 1, gdal.GDT_Float64
    )
    grid.SetGeoTransform((11.48, 2e-4, 0, 48.02, 0, -2e-4))
    grid.SetProjection(pyproj.CRS(4258).to_wkt())
    grid.WriteRaster(0, 0, 200, 200, geoid(*np.meshgrid(11.48 + steps, 48.02 - steps)).tobytes())
    del grid
    (source, target), (unseen, truth) = site(), site(seed=1)
    target[:, 2] -= geoid(*source[:, :2].T)
    settings = {"SOURCE_CRS": "EPSG:4258", "UNIT": "m", "BASE_GRID": tmp_path / "n.tif"}
    control = table(tmp_path / "in.csv", source, target)
    model = load_model(
        run(algorithm, INPUT=control, **settings, REPORT=tmp_path / "r.html")["MODEL"]
    )
    shifts = (model.heights or model).predict(unseen[4:, :2])
    assert (unseen[:, 2] + geoid(*unseen[:, :2].T))[4:] + shifts == pytest.approx(
        truth[4:, 2], abs=2e-3
    )
    assert f"BASE_GRID={tmp_path / 'n.tif'}" in (tmp_path / "r.html").read_text("utf-8")
    with pytest.raises(QgsProcessingException, match="may be in feet or metres"):
        run(algorithm, INPUT=control, SOURCE_CRS="EPSG:2232", BASE_GRID=tmp_path / "n.tif")


def test_ellipsoidal_heights_may_be_in_feet(tmp_path):
    source, target = site()
    source, target = source / [1, 1, 0.3048], target / 0.3048
    settings = {"INPUT": table(tmp_path / "in.csv", source, target), "UNIT": "ft"}
    with pytest.raises(QgsProcessingException, match="Give HEIGHT_UNIT"):
        run("fitsite", SOURCE_CRS="EPSG:4258", **settings)
    with pytest.raises(QgsProcessingException, match="its 2D form"):
        run("fitsite", SOURCE_CRS="EPSG:4937", HEIGHT_UNIT="ft", **settings)
    model = load_model(
        run("fitsite", SOURCE_CRS="EPSG:4258", HEIGHT_UNIT="ft", **settings)["MODEL"]
    )
    raised = np.array([0, 0, 100])
    assert model.transform(source + raised) == pytest.approx(target + raised, abs=0.003)
