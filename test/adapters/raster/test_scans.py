import numpy as np
import pytest
from osgeo import gdal
from qgis.core import QgsProcessingException

from shiftfit.core import ErrorField, Frame, Frames, Model, fit_transformation, load_model
from support.layers import MEMORY, Log, frames, opened, run, vertices
from support.rasters import (
    CASES,
    grid_of,
    scan_grid,
    valid,
    values_at,
    warp,
    write,
    write_ruler,
)
from support.truth import ORIGIN, noise

SHEET = scan_grid(400, 300)
PIXELS = np.array([(90, -70), (210, -50), (310, -90), (120, -220), (220, -150), (290, -230.0)])


def model_of(pixels, **keywords) -> Model:
    return fit_transformation(pixels, ORIGIN + 2 * PIXELS + noise(PIXELS.shape), **keywords).model


def blank(folder, width=400, height=300, transform=None):
    return write(folder / "in.tif", np.ones((1, height, width), np.uint8), transform)


def chain(control, log=None, fit=None, **parameters):
    """Import, fit and warp the made-up sheet."""
    layer = run("importcontrol", FILE=CASES / control, OUTPUT=MEMORY)["OUTPUT"]
    model = run("fit", INPUT=layer, **(fit or {}))["MODEL"]
    result = run(
        "transformraster", log, INPUT=CASES / "sheet.tif", MODEL=model, OUTPUT=MEMORY, **parameters
    )
    return gdal.Open(result["OUTPUT"]), load_model(model), result


def test_the_whole_sheet_comes_out_with_its_hull_and_no_error_printed(capfd):
    log = Log()
    output, model, result = chain("sheet.points", log, HULL=MEMORY)
    assert valid(output).sum() == pytest.approx(400 * 300, rel=0.01)
    assert result["SHARE_OUTSIDE"] == pytest.approx(1 - model.hull.area / 120_000, abs=0.01)
    at_corners = ErrorField(model).rmse(SHEET.corners().T, outside=True)
    assert result["CORNER_RMSE"] == pytest.approx(at_corners.max(), rel=0.01)
    assert "74% of the raster lies outside" in log.text and "worst corner" in log.text
    hull = opened(result["HULL"])
    assert hull.crs().authid() == "EPSG:32632"
    assert vertices(hull)[:, :2].max(axis=0) == pytest.approx([500620.6, 5200500.2], abs=1)
    assert "ERROR" not in capfd.readouterr().err


def test_skip_keeps_only_the_hull_and_says_so():
    log = Log()
    output = chain("sheet.points", log, OUTSIDE=1)[0]
    assert valid(output).mean() == pytest.approx(0.26, abs=0.01)
    assert "was left empty" in log.text


def test_rows_counted_downwards_land_where_they_belong():
    output = chain("rows_down.csv", fit={"TARGET_CRS": "EPSG:4326"})[0]
    latitudes = grid_of(output).corners()[1]
    assert (latitudes.min(), latitudes.max()) == pytest.approx((46.979, 47), abs=5e-4)
    assert valid(output).sum() == pytest.approx(400 * 300, rel=0.01)


def test_a_world_map_comes_out_whole_with_its_margins(tmp_path):
    model = fit_transformation(
        PIXELS, PIXELS * [1, 0.7] + [-200, 105], frames=frames("", "EPSG:4326")
    ).model
    model.save(tmp_path / "world.json")
    result = run(
        "transformraster", INPUT=blank(tmp_path), MODEL=tmp_path / "world.json", OUTPUT=MEMORY
    )
    output = gdal.Open(result["OUTPUT"])
    assert np.abs(grid_of(output).corners()).max(axis=1) == pytest.approx([200, 105], abs=1)
    assert valid(output).sum() == pytest.approx(400 * 300, rel=0.01)


def test_a_model_that_could_fold_is_warped_whole():
    output, model, _ = chain("fold.csv")
    inner = scan_grid(398, 298).centres().T[::97] + np.array([1, -1])
    assert np.isfinite(values_at(output, model.transform(inner, outside="fallback"))).mean() > 0.99


def test_control_in_inches_is_refused():
    with pytest.raises(QgsProcessingException, match="likely in inches"):
        chain("arc_in.txt", OUTSIDE=3)


@pytest.mark.parametrize("outside", [1, 3, 4])
@pytest.mark.parametrize(
    ("pixels", "cause"),
    [
        (PIXELS * [1, -1], "other sign: they count downwards.*col and row"),
        (PIXELS + np.array([0, 300]), "other sign: they count upwards.*Subtract 300"),
        (PIXELS * 2, "another resolution"),
        (PIXELS / 4, "another resolution"),
        (PIXELS / 150, "inches"),
        (PIXELS + ORIGIN, "not in pixels"),
    ],
)
def test_control_that_is_not_the_images_is_refused_with_the_cause(pixels, cause, outside, tmp_path):
    with pytest.raises(QgsProcessingException, match=cause):
        warp(blank(tmp_path), model_of(pixels), OUTSIDE=outside)


def test_control_in_the_top_left_quarter_is_doubted(tmp_path):
    log = Log()
    output = warp(blank(tmp_path, 800, 600), model_of(PIXELS), log=log)
    assert "top left corner" in log.text and valid(output).mean() > 0.99


def test_control_that_states_its_images_size_takes_no_other_and_no_georeference(tmp_path):
    model = model_of(PIXELS, frames=Frames(Frame(unit="pixels", image_size=(400, 300))))
    with pytest.raises(QgsProcessingException, match="another resolution, 400 by 300"):
        warp(blank(tmp_path, 440, 330), model)
    output = warp(blank(tmp_path, transform=(5e5, 3, 0, 6e6, 0, -3)), model)
    assert output.GetGeoTransform() == pytest.approx((ORIGIN[0], 2, 0, ORIGIN[1], 0, -2), abs=0.1)


def test_pixel_control_on_a_georeferenced_image_is_refused(tmp_path):
    raster = blank(tmp_path, transform=(5e5, 3, 0, 6e6, 0, -3))
    with pytest.raises(QgsProcessingException, match="has a georeference already"):
        warp(raster, model_of(PIXELS), OUTSIDE=2)


@pytest.mark.parametrize("correction", ["none", "exact"])
def test_a_sheet_across_the_180th_meridian_stays_in_one_piece(correction, tmp_path):
    targets = [179.9, 60] + PIXELS * [5e-4, 2.5e-4]
    targets[:, 0] = (targets[:, 0] + 180) % 360 - 180
    degrees = Frames(Frame(), frames(target="EPSG:4326").target)
    model = fit_transformation(PIXELS, targets, frames=degrees, correction=correction).model
    output = warp(write_ruler(tmp_path / "in.tif", SHEET, None), model, RESAMPLING=1)
    assert output.GetGeoTransform() == pytest.approx((179.9, 5e-4, 0, 60, 0, -2.5e-4), abs=4e-4)
    assert (output.RasterXSize, output.RasterYSize) == pytest.approx((400, 300), abs=3)
    assert values_at(output, targets % [360, 90]) == pytest.approx(PIXELS[:, 0], abs=0.7)
    moved = (tmp_path / "out.tif").rename(tmp_path / "moved.tif")
    west = gdal.Open(str(moved), gdal.GA_Update)
    west.SetGeoTransform(np.subtract(output.GetGeoTransform(), [360, 0, 0, 0, 0, 0]))
    del west
    back = warp(moved, model, INVERSE=True, OUTSIDE=2, RESAMPLING=1)
    assert values_at(back, PIXELS) == pytest.approx(PIXELS[:, 0], abs=0.7)


def photographed(ground, tilt, height):
    """A camera of 400 by 300 pixels, `height` above flat ground, looking `tilt` degrees down."""
    east, north = ground.T
    sine, cosine = np.sin(np.radians(tilt)), np.cos(np.radians(tilt))
    depth, up = north * cosine + height * sine, north * sine - height * cosine
    return np.c_[200 + 300 * east / depth, -150 + 300 * up / depth]


@pytest.mark.parametrize(
    ("tilt", "height", "is_cut"), [(35, 20, False), (15, 9, True), (20, 1.7, True)]
)
def test_an_oblique_photograph_is_drawn_up_to_near_the_horizon(tilt, height, is_cut, tmp_path):
    marks = np.array([(x, y) for x in (-10, 1, 10) for y in (18, 37, 60.0)])
    model = fit_transformation(photographed(marks, tilt, height), marks + noise(marks.shape)).model
    log = Log()
    output = warp(write_ruler(tmp_path / "in.tif", SHEET, None), model, log=log, RESAMPLING=1)
    places = grid_of(output).centres()[:, valid(output).ravel()]
    assert model.name == "projective" and ("horizon" in log.text) == is_cut
    assert places[1].max() == pytest.approx(250 if is_cut else 135, rel=0.1)
    assert places.shape[1] < 4.1 * 400 * 300
    assert values_at(output, marks) == pytest.approx(photographed(marks, tilt, height)[:, 0], abs=5)


def test_a_map_is_drawn_into_a_photograph_without_what_lies_behind_the_camera(tmp_path):
    marks = np.array([(x, y) for x in (-10, 1, 10) for y in (18, 37, 60.0)])
    model = fit_transformation(photographed(marks, 35, 20), marks + ORIGIN).model
    grid = type(SHEET)((ORIGIN[0] - 20, 0.5, 0, ORIGIN[1] + 80, 0, -0.5), 80, 260)
    output = warp(write_ruler(tmp_path / "in.tif", grid), model, INVERSE=True, OUTSIDE=2)
    found = values_at(output, photographed(marks, 35, 20))
    assert found == pytest.approx(marks[:, 0] + ORIGIN[0], abs=1)


@pytest.mark.parametrize("extension", ["jpg", "png"])
def test_an_image_that_is_cut_short_is_refused(extension, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (3, 300, 400), np.uint8)
    image = tmp_path / f"scan.{extension}"
    gdal.Translate(str(image), str(write(tmp_path / "in.tif", pixels)))
    assert valid(warp(image, model_of(PIXELS))).mean() > 0.99
    image.write_bytes(image.read_bytes()[:50_000])
    with pytest.raises(QgsProcessingException, match="Cannot read"):
        warp(image, model_of(PIXELS))


@pytest.mark.parametrize("resampling", [0, 1])
def test_an_image_of_bytes_is_sampled_as_gdal_samples_wider_numbers(resampling, tmp_path):
    """It is turned upside down, and large enough for several windows."""
    pixels = np.random.default_rng(0).integers(0, 256, (2, 300, 1700), np.uint8)
    source = PIXELS * [4.25, 1]
    model = fit_transformation(source, source @ [[-0.98, 0.2], [-0.2, -0.98]]).model
    own = warp(write(tmp_path / "in.tif", pixels), model, RESAMPLING=resampling).ReadAsArray()
    peer = warp(write(tmp_path / "in.tif", pixels.astype(np.uint16)), model, RESAMPLING=resampling)
    differences = np.abs(own.astype(int) - peer.ReadAsArray())[:, valid(peer)]
    assert differences.max() <= 2 if resampling else (differences > 0).mean() < 1e-3
