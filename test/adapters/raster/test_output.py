import re
import resource
import signal
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
from osgeo import gdal
from qgis.core import QgsProcessingException

from support.layers import frames, run, saved
from support.rasters import OVERHANGING, valid, warp, write
from support.truth import exact_model, height_model


@pytest.fixture
def image(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (3, 300, 300), np.uint8)
    return write(tmp_path / "in.tif", pixels, (*OVERHANGING[:1], 3, 0, OVERHANGING[3], 0, -3))


def layout(dataset):
    compression = dataset.GetMetadata("IMAGE_STRUCTURE").get("COMPRESSION")
    return compression, dataset.GetRasterBand(1).GetBlockSize()[0]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", ("DEFLATE", 256)),
        ("COMPRESS=NONE", (None, 256)),
        ("compress=LZW|PREDICTOR=2", ("LZW", 256)),
        ("BLOCKXSIZE=128 BLOCKYSIZE=128", ("DEFLATE", 128)),
        ("TILED=NO", ("DEFLATE", 301)),
    ],
)
def test_creation_options_change_the_layout_and_no_pixel(options, expected, image):
    plain = warp(image, exact_model())
    pixels, mask = plain.ReadAsArray(), valid(plain)
    output = warp(image, exact_model(), CREATION_OPTIONS=options)
    assert layout(output) == expected
    assert np.array_equal(output.ReadAsArray(), pixels) and np.array_equal(valid(output), mask)
    assert [path.name for path in image.parent.glob("out*")] == ["out.tif"]


@pytest.mark.parametrize("options", ["COMPRES=LZW", "COMPRESS=ZIPPED", "lossless"])
def test_a_mistyped_creation_option_is_refused(options, image):
    with pytest.raises(QgsProcessingException, match="CREATION_OPTIONS"):
        warp(image, exact_model(), CREATION_OPTIONS=options)


def test_a_format_that_cannot_hold_the_type_is_refused(tmp_path):
    raster = write(tmp_path / "in.tif", np.ones((1, 100, 100), np.float32), OVERHANGING)
    model = saved(exact_model(), tmp_path)
    with pytest.raises(QgsProcessingException, match="cannot hold 1 band of Float32"):
        run("transformraster", INPUT=raster, MODEL=model, OUTPUT=tmp_path / "out.png")


@contextmanager
def disk_full_at(size):
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.getsignal(signal.SIGXFSZ)
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.parametrize("name", ["out.tif", "out.img", "out.png"])
def test_a_full_disk_leaves_the_earlier_output_as_it_was(name, image, tmp_path):
    output, model = tmp_path / name, saved(exact_model(frames=frames()), tmp_path)
    run("transformraster", INPUT=image, MODEL=model, OUTPUT=output)
    written = gdal.Open(str(output))
    assert valid(written).mean() == pytest.approx(0.55, abs=0.02) and written.GetSpatialRef()
    before = {path: path.read_bytes() for path in tmp_path.glob("out*")}
    whole = output.stat().st_size
    for size in (100, 2**16 + 1000, whole - 100, whole - 1):
        with pytest.raises(QgsProcessingException), disk_full_at(size):
            run("transformraster", INPUT=image, MODEL=model, OUTPUT=output)
        assert {path: path.read_bytes() for path in tmp_path.glob("out*")} == before


def test_a_crs_with_codes_that_this_proj_does_not_know_is_written(image):
    known = frames()
    wkt = re.sub(r'ID\["EPSG",(4258|10690)\]', 'ID["EPSG",29999]', known.target.wkt)
    assert wkt != known.target.wkt
    target = replace(known.target, wkt=wkt)
    output = warp(image, exact_model(frames=replace(known, target=target)))
    assert output.GetSpatialRef().GetProjParm("central_meridian") == 27


def test_a_vertical_crs_is_kept_by_a_transformation_and_dropped_by_a_surface(tmp_path):
    raster = write(tmp_path / "in.tif", np.ones((1, 100, 100), np.float32), OVERHANGING, 3901)
    moved = warp(raster, exact_model(frames=frames())).GetSpatialRef()
    assert (moved.GetAuthorityCode("PROJCS"), moved.GetAuthorityCode("VERT_CS")) == ("3067", "5717")
    assert not warp(raster, height_model()).GetSpatialRef().IsCompound()


def test_a_grey_scan_whose_zero_is_white_does_not_become_a_negative(image):
    grey = image.with_name("grey.tif")
    gdal.Translate(str(grey), str(image), bandList=[1], creationOptions=["PHOTOMETRIC=MINISWHITE"])
    assert warp(grey, exact_model()).GetMetadataItem("MINISWHITE", "IMAGE_STRUCTURE") == "YES"
