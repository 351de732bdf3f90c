import numpy as np
import pytest
from osgeo import gdal
from qgis.core import QgsProcessingException

from shiftfit.adapters.features import RasterSource
from shiftfit.adapters.feedback import Feedback
from shiftfit.adapters.raster.job import move_raster
from shiftfit.adapters.raster.source import Raster
from shiftfit.core import ShiftFitError, fit_transformation
from shiftfit.core.apply.transformer import Transformer
from shiftfit.core.geometry.pixel_grid import PixelGrid
from support.layers import MEMORY, Log, frames, run, saved
from support.rasters import CASES, OVERHANGING, WITHIN, grid_of, valid, warp, write
from support.truth import ORIGIN, control, exact_model, height, height_model, rippled


def scan_model(degree, **keywords):
    pixels = np.random.default_rng(0).uniform(0, 1, (150, 2)) * [1300, -1100]
    pixels[:4] = [(0, 0), (1300, 0), (1300, -1100), (0, -1100)]
    u, v = (pixels / [650, 550] + [-1, 1]).T
    ground = pixels @ [[1.6, 1.2], [-1.2, 1.6]] + 60 * np.c_[u**degree, u * v ** (degree - 1)]
    return fit_transformation(pixels, ORIGIN + ground, **keywords).model


@pytest.mark.parametrize("degree", [1, 5])
def test_a_scan_is_warped_within_a_fiftieth_of_a_pixel_and_not_clipped(degree, tmp_path):
    model, grid = scan_model(degree), PixelGrid((0, 1, 0, 0, 0, -1), 1300, 1100)
    output = warp(
        write(tmp_path / "in.tif", grid.centres().reshape(2, 1100, 1300)),
        model,
        RESAMPLING=1,
        CREATION_OPTIONS="COMPRESS=NONE",
    )
    found, places = output.ReadAsArray().reshape(2, -1), grid_of(output).centres()
    truth = model.transform(places.T[::31], inverse=True, outside="skip").T
    found = found[:, ::31]
    inner = (np.abs(truth - [[650], [-550]]) < [[649], [549]]).all(axis=0)
    assert np.abs(found - truth)[:, inner].max() < 0.02
    assert np.isnan(found[0, np.isnan(truth[0])]).all()
    corners = grid_of(output).to_pixels(model.formula(model.hull.outline(500)))
    assert (
        corners.min() > -1e-3
        and (corners.max(axis=1) < np.array([output.RasterXSize, output.RasterYSize]) + 1e-3).all()
    )


@pytest.mark.parametrize("inverse", [False, True])
@pytest.mark.parametrize("outside", ["skip", "fallback", "extrapolate"])
@pytest.mark.parametrize("correction", ["none", "exact"])
def test_a_georeferenced_raster_follows_the_model(correction, outside, inverse, tmp_path):
    source, target = rippled(60)
    model = fit_transformation(
        source,
        source + 30 * (target - source - (target - source).mean(axis=0)),
        correction=correction,
        frames=frames(),
    ).model
    grid = PixelGrid((ORIGIN[0] + 500, 1.5, 0.2, ORIGIN[1] + 900, 0.2, -1.5), 500, 400)
    raster = write(
        tmp_path / "in.tif",
        grid.centres().reshape(2, 400, 500),
        grid.transform,
        3067 if inverse else 2393,
    )
    output = warp(
        raster,
        model,
        RESAMPLING=1,
        INVERSE=inverse,
        OUTSIDE=["stop", "skip", "fallback", "extrapolate"].index(outside),
    )
    truth = model.transform(grid_of(output).centres().T[::7], not inverse, outside).T
    inner = (np.abs(grid.to_pixels(truth) - [[250], [200]]) < [[249], [199]]).all(axis=0)
    if outside == "skip" and not inverse:
        # The inverse also admits a rim round the hull, in which the control's own targets lie.
        inner &= model.distance_outside(np.nan_to_num(truth)) == 0
    errors = np.abs(output.ReadAsArray().reshape(2, -1)[:, ::7] - truth)[:, inner] / grid.pixel_size
    assert np.isnan(errors).mean() < 1e-4 and np.nanmax(errors) < (
        0.02 if correction == "none" else 0.2
    )
    assert valid(output).ravel()[::7][np.isnan(truth[0])].sum() < 5
    assert output.GetSpatialRef().GetAuthorityCode(None) == ("2393" if inverse else "3067")


@pytest.mark.parametrize("resolution", [20, 40, 90])
def test_overviews_do_not_displace_a_coarser_output(resolution, tmp_path):
    model, grid = exact_model(), PixelGrid(WITHIN, 100, 100)
    raster = write(tmp_path / "in.tif", grid.centres().reshape(2, 100, 100), WITHIN)
    plain = warp(raster, model, RESAMPLING=1, RESOLUTION=resolution).ReadAsArray()
    gdal.Open(str(raster), gdal.GA_Update).BuildOverviews("AVERAGE", [2, 4, 8])
    output = warp(raster, model, RESAMPLING=1, RESOLUTION=resolution)
    assert np.array_equal(output.ReadAsArray(), plain, equal_nan=True)
    truth = model.transform(grid_of(output).centres().T, inverse=True, outside="skip").T
    assert np.nanmedian(np.abs(plain.reshape(2, -1) - truth)) < 0.02 * resolution


def with_palette(dataset):
    table = gdal.ColorTable()
    table.SetColorEntry(200, (9, 8, 7, 255))
    dataset.GetRasterBand(1).SetColorTable(table)


def with_mask(dataset):
    dataset.CreateMaskBand(gdal.GMF_PER_DATASET)
    dataset.GetRasterBand(1).GetMaskBand().WriteArray(np.repeat([0, 255], 5000).reshape(100, 100))


@pytest.mark.parametrize(
    ("count", "kind", "prepare", "share"),
    [
        (3, "uint8", lambda d: None, 0.55),
        (4, "uint8", lambda d: None, 0.275),
        (4, "uint8", lambda d: d.GetRasterBand(4).SetColorInterpretation(gdal.GCI_Undefined), 0.55),
        (3, "uint8", with_mask, 0.275),
        (1, "uint8", with_palette, 0.55),
        (1, "int16", lambda d: d.GetRasterBand(1).SetNoDataValue(200), 0.275),
    ],
)
def test_bands_are_kept_and_the_outside_is_empty(count, kind, prepare, share, tmp_path):
    stripes = np.broadcast_to(200 * (np.arange(100) // 5 % 2), (count, 100, 100)).astype(kind)
    raster = write(tmp_path / "in.tif", stripes, OVERHANGING, prepare=prepare)
    source = gdal.Open(str(raster))
    has_palette = source.GetRasterBand(1).GetColorTable() is not None
    output = warp(raster, exact_model(), RESAMPLING=2 * has_palette)
    assert output.RasterCount == count
    for number in range(1, count + 1):
        own, band = source.GetRasterBand(number), output.GetRasterBand(number)
        for detail in (
            lambda b: b.DataType,
            gdal.Band.GetNoDataValue,
            gdal.Band.GetColorInterpretation,
        ):
            assert detail(band) == detail(own)
    assert set(np.unique(output.ReadAsArray())) == {0, 200}
    assert valid(output).mean() == pytest.approx(share, abs=0.03)
    if has_palette:
        assert output.GetRasterBand(1).GetColorTable().GetColorEntry(200) == (9, 8, 7, 255)


@pytest.mark.parametrize("model", [exact_model(), height_model()], ids=["warp", "shift"])
def test_a_mask_and_nodata_both_mark_empty_pixels(model, tmp_path):
    def prepare(dataset):
        dataset.GetRasterBand(1).SetNoDataValue(-99)
        with_mask(dataset)

    heights = np.full((1, 100, 100), 120, np.int16)
    heights[:, :, :50] = -99
    output = warp(write(tmp_path / "in.tif", heights, WITHIN, prepare=prepare), model, RESAMPLING=1)
    assert valid(output).mean() == pytest.approx(0.25, abs=0.02)
    assert output.ReadAsArray()[valid(output)] == pytest.approx(120, abs=1)


def test_no_pixel_at_the_edge_of_nodata_takes_its_neighbours_value(tmp_path):
    side, turn = 1200, np.array([[0.82, 0.57], [-0.57, 0.82]])
    source = control()[0]
    model = fit_transformation(source, (source - ORIGIN) @ turn + ORIGIN).model
    grid = PixelGrid((ORIGIN[0] + 100, 800 / side, 0, ORIGIN[1] + 900, 0, -800 / side), side, side)
    pixels = (np.indices((side, side)) // 20).sum(axis=0).astype(np.uint8)[None] % 2
    raster = write(
        tmp_path / "in.tif",
        pixels,
        grid.transform,
        prepare=lambda d: d.GetRasterBand(1).SetNoDataValue(0),
    )
    output = warp(raster, model)
    places = grid.to_pixels(model.mapping.exact_inverse(grid_of(output).centres()))
    clear = ((places > 1) & (places < side - 1) & (np.abs(places % 1 - 0.5) < 0.47)).all(axis=0)
    columns, rows = places[:, clear].astype(int)
    assert (output.ReadAsArray().ravel()[clear] == pixels[0, rows, columns]).all()


@pytest.mark.parametrize(
    ("prepare", "share"),
    [
        (lambda d: d.SetMetadataItem("NODATA_VALUES", "0 0 0"), 0.275),
        (lambda d: d.GetRasterBand(1).SetNoDataValue(-9999), 0.55),
    ],
)
def test_unusual_nodata_leaves_the_right_pixels_empty(prepare, share, tmp_path):
    stripes = np.broadcast_to(200 * (np.arange(100) // 5 % 2), (3, 100, 100)).astype(np.uint8)
    output = warp(write(tmp_path / "in.tif", stripes, OVERHANGING, prepare=prepare), exact_model())
    assert valid(output).mean() == pytest.approx(share, abs=0.03)


def test_a_raster_placed_by_gcps_is_no_scan_to_a_model_with_a_source_crs(tmp_path):
    points = [
        gdal.GCP(*(ORIGIN + np.array([x, 100 - y])), 0, x, y) for x in (0, 99) for y in (0, 99)
    ]
    raster = write(
        tmp_path / "in.tif",
        np.ones((1, 100, 100), np.uint8),
        prepare=lambda d: d.SetGCPs(points, frames().source.wkt),
    )
    with pytest.raises(QgsProcessingException, match="only by GCPs"):
        warp(raster, exact_model(frames=frames()), OUTSIDE=2)


def test_a_tile_behind_two_vrts_is_not_overwritten(tmp_path):
    tile = write(tmp_path / "out.tif", np.ones((1, 100, 100), np.uint8), WITHIN)
    gdal.BuildVRT(str(tmp_path / "a.vrt"), [str(tile)])
    gdal.BuildVRT(str(tmp_path / "b.vrt"), [str(tmp_path / "a.vrt")])
    with pytest.raises(QgsProcessingException, match="overwrite"):
        warp(tmp_path / "b.vrt", exact_model())


def test_an_attribute_table_is_kept(tmp_path):
    table = gdal.RasterAttributeTable()
    table.CreateColumn("cover", gdal.GFT_String, gdal.GFU_Name)
    table.SetRowCount(2)
    table.SetValueAsString(1, 0, "forest")
    raster = write(
        tmp_path / "in.tif",
        np.ones((1, 100, 100), np.uint8),
        WITHIN,
        prepare=lambda d: d.GetRasterBand(1).SetDefaultRAT(table),
    )
    output = warp(raster, exact_model())
    assert output.GetRasterBand(1).GetDefaultRAT().GetValueAsString(1, 0) == "forest"


def test_signed_bytes_keep_their_sign_or_are_refused(tmp_path):
    raster = write(tmp_path / "bytes.tif", np.full((1, 100, 100), 200, np.uint8), WITHIN)
    signed = tmp_path / "in.tif"
    gdal.GetDriverByName("GTiff").CreateCopy(
        str(signed), gdal.Open(str(raster)), options=["PIXELTYPE=SIGNEDBYTE"]
    )
    if hasattr(gdal, "GDT_Int8"):
        assert warp(signed, exact_model()).ReadAsArray()[50, 50] == -56
    else:
        with pytest.raises(QgsProcessingException, match="signed bytes"):
            warp(signed, exact_model())


def test_a_format_that_would_lose_the_alpha_band_is_refused(tmp_path):
    raster = write(tmp_path / "in.tif", np.ones((4, 100, 100), np.uint8), WITHIN)
    model = saved(exact_model(), tmp_path)
    with pytest.raises(QgsProcessingException, match="cannot keep the alpha band"):
        run("transformraster", INPUT=raster, MODEL=model, OUTPUT=tmp_path / "out.img")
    assert not list(tmp_path.glob("out*"))


def test_resolution_and_other_formats(tmp_path):
    raster = write(tmp_path / "in.tif", np.full((1, 100, 100), 7, np.uint8), WITHIN)
    run(
        "transformraster",
        INPUT=raster,
        MODEL=saved(exact_model(), tmp_path),
        RESOLUTION=30,
        OUTPUT=tmp_path / "out.img",
    )
    output = gdal.Open(str(tmp_path / "out.img"))
    assert (output.GetDriver().ShortName, output.GetGeoTransform()[1]) == ("HFA", 30)
    assert not list(tmp_path.glob("out*.tif"))


@pytest.mark.parametrize("kind", ["int16", "float32"])
def test_a_surface_is_added_to_an_elevation_raster(kind, tmp_path):
    heights = np.full((1, 100, 100), 120, kind)
    heights[0, 3, 4] = -99
    raster = write(
        tmp_path / "in.tif",
        heights,
        OVERHANGING,
        prepare=lambda d: d.GetRasterBand(1).SetNoDataValue(-99),
    )
    output = warp(raster, height_model())
    places = grid_of(output).centres()
    expected = np.where(
        (places[0] > ORIGIN[0] + 1000) | (heights.ravel() < 0), -99, 120 + height(places.T)
    )
    assert output.ReadAsArray().ravel() == pytest.approx(expected, abs=1e-5)
    assert output.GetGeoTransform() == OVERHANGING


@pytest.mark.parametrize(
    ("transform", "epsg", "parameters", "message"),
    [
        (OVERHANGING, 2393, {"OUTSIDE": 0}, "by up to 39[56] m"),
        (WITHIN, 3067, {}, "EPSG:3067.*EPSG:2393"),
        (None, 0, {}, "takes coordinates in EPSG:2393.*no georeference"),
        (WITHIN, 2393, {"RESOLUTION": 1e-3}, "larger RESOLUTION"),
        (WITHIN, 2393, {"RESOLUTION": 1e-300}, "^Pixels of size 1e-300 .{50,120}RESOLUTION.$"),
        (WITHIN, 2393, {"RESOLUTION": 1e300}, "smaller RESOLUTION"),
        (WITHIN, 2393, {"BUFFER": 1e300}, "BUFFER is 1e.300"),
        ((0, 9, 0, 0, 0, -9), 2393, {}, "No part of the raster"),
        (WITHIN, 2393, {"log": Log(0)}, "Cancelled"),
    ],
)
def test_a_refused_or_cancelled_raster_leaves_nothing(
    transform, epsg, parameters, message, tmp_path
):
    raster = write(tmp_path / "in.tif", np.ones((1, 100, 100), np.uint8), transform, epsg)
    with pytest.raises(QgsProcessingException, match=message):
        warp(raster, exact_model(frames=frames()), **parameters)
    assert {path.name for path in tmp_path.iterdir()} == {"in.tif", "model.json"}


def test_pixels_that_are_not_square_are_all_kept(tmp_path):
    options = {"SOURCE_CRS": "EPSG:2393", "TARGET_CRS": "EPSG:3067"}
    model = run("fit", INPUT=CASES / "ctl.csv", **options)["MODEL"]
    path = run("transformraster", INPUT=CASES / "nonsquare.tif", MODEL=model, OUTPUT=MEMORY)[
        "OUTPUT"
    ]
    source, output = gdal.Open(str(CASES / "nonsquare.tif")), gdal.Open(path)
    assert output.GetGeoTransform()[1::4] == pytest.approx((5, -20), rel=1e-3)
    assert set(output.ReadAsArray()[valid(output)]) == set(source.ReadAsArray().ravel())


def test_whole_numbers_that_gdal_would_round_are_refused(tmp_path):
    classes = np.full((1, 100, 100), 10**15 - 1, np.int64)
    output = warp(write(tmp_path / "in.tif", classes, WITHIN), exact_model())
    assert set(output.ReadAsArray()[valid(output)]) == {10**15 - 1}
    with pytest.raises(QgsProcessingException, match="would round"):
        warp(write(tmp_path / "in.tif", classes + 2**53, WITHIN), exact_model())


def test_a_file_of_several_images_is_refused(tmp_path):
    raster = write(tmp_path / "in.tif", np.ones((1, 100, 100), np.uint8), WITHIN)
    gdal.GetDriverByName("GTiff").Create(str(raster), 9, 9, options=["APPEND_SUBDATASET=YES"])
    with pytest.raises(QgsProcessingException, match="GTIFF_DIR:2"):
        warp(raster, exact_model())
    with pytest.raises(ShiftFitError, match="several images"):
        Raster.open(RasterSource(str(raster)))
    assert Raster.open(RasterSource(f"GTIFF_DIR:2:{raster}")).grid.width == 9


def test_a_raster_is_refused_a_second_time_and_comes_back_by_the_inverse(tmp_path):
    pixels = np.random.default_rng(0).integers(1, 256, (1, 100, 100), np.uint8)
    source = control()[0]
    model = fit_transformation(source, source + np.array([9, -18])).model
    warp(write(tmp_path / "in.tif", pixels, WITHIN), model)
    moved = (tmp_path / "out.tif").rename(tmp_path / "moved.tif")
    with pytest.raises(QgsProcessingException, match="through this model already"):
        warp(moved, model)
    back = warp(moved, model, INVERSE=True)
    assert back.GetGeoTransform() == pytest.approx(WITHIN, rel=1e-9)
    assert np.array_equal(back.ReadAsArray(), pixels[0])


@pytest.mark.parametrize("resampling", [0, 1])
def test_a_much_coarser_output_is_read_from_the_file_part_by_part(
    resampling, tmp_path, monkeypatch
):
    grid = PixelGrid(WITHIN, 100, 100)
    raster = write(tmp_path / "in.tif", grid.centres().reshape(2, 100, 100), WITHIN)
    settings = {"RESAMPLING": resampling, "RESOLUTION": 50}
    by_piece = warp(raster, exact_model(), **settings).ReadAsArray()
    monkeypatch.setattr("shiftfit.adapters.raster.warp._LARGEST_PIECE", 1)
    by_file = warp(raster, exact_model(), **settings).ReadAsArray()
    assert by_file == pytest.approx(by_piece, abs=1e-6, nan_ok=True)


def test_one_function_moves_a_raster_and_sums_up(tmp_path):
    source = control()[0]
    model = fit_transformation(source, ORIGIN + 1.001 * (source - ORIGIN), frames=frames()).model
    raster = write(tmp_path / "in.tif", np.ones((1, 100, 100), np.uint8), OVERHANGING)
    summary = move_raster(
        RasterSource(str(raster)),
        tmp_path / "out.tif",
        Transformer(model, outside="skip"),
        Feedback(Log()),
    )
    assert summary.share_outside == pytest.approx(4 / 9, abs=0.01)
    assert summary.area_change == pytest.approx(1.001**2 - 1)
    shifts = summary.least_shift, summary.greatest_shift
    assert shifts == pytest.approx((np.hypot(0.5, 0.05), np.hypot(1, 0.95)), rel=0.01)
    assert valid(gdal.Open(str(tmp_path / "out.tif"))).mean() == pytest.approx(5 / 9, abs=0.02)
