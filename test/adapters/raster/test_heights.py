import numpy as np
import pytest
from osgeo import gdal
from pyproj import Transformer
from qgis.core import QgsProcessingException

from shiftfit.core import Frame, Frames, fit_site
from support.layers import MEMORY, Log, frames, run
from support.rasters import CASES, OVERHANGING, WITHIN, grid_of, valid, warp, write
from support.truth import ORIGIN, bend, height, height_model, scattered


def dem(folder, value=120, kind="float32", bands=1, transform=WITHIN, **keywords):
    return write(folder / "in.tif", np.full((bands, 100, 100), value, kind), transform, **keywords)


def in_unit(unit):
    return lambda dataset: dataset.GetRasterBand(1).SetUnitType(unit)


def surface(unit="m", crs="EPSG:2393"):
    return height_model(frames=Frames(frames(crs).source, Frame(unit=unit)))


@pytest.fixture(scope="module")
def site():
    source = scattered(30)
    target = np.c_[bend(source), 50 + height(source)]
    return fit_site(np.c_[source, np.full(30, 50)], target, frames=frames()).model


def test_a_surface_in_metres_is_added_to_a_raster_in_feet(tmp_path):
    options = {"X_FIELD": "x", "Y_FIELD": "y", "VALUE_FIELD": "dz", "UNIT": "m"}
    model = run("fitsurface", INPUT=CASES / "us.csv", SOURCE_CRS="EPSG:26913", **options)["MODEL"]
    place = (500_100, 5, 0, 4_400_900, 0, -5)
    raster = dem(tmp_path, 5000, transform=place, epsg=26913, prepare=in_unit("ft"))
    output = gdal.Open(run("transformraster", INPUT=raster, MODEL=model, OUTPUT=MEMORY)["OUTPUT"])
    assert output.ReadAsArray() == pytest.approx(5003.28, abs=0.02)
    assert output.GetRasterBand(1).GetUnitType() == "ft"


def test_a_surface_in_millimetres_needs_the_rasters_unit(tmp_path):
    with pytest.raises(QgsProcessingException, match="HEIGHT_UNIT"):
        warp(dem(tmp_path), surface("mm"))
    output = warp(dem(tmp_path, kind="float64"), surface("mm"), HEIGHT_UNIT="m")
    shift = height(grid_of(output).centres().T)
    assert output.ReadAsArray().ravel() == pytest.approx(120 + shift / 1000, abs=1e-8)


def test_scale_and_offset_are_heeded_and_kept(tmp_path):
    def prepare(dataset):
        dataset.GetRasterBand(1).SetScale(0.01)
        dataset.GetRasterBand(1).SetOffset(100)

    output = warp(dem(tmp_path, 2000, "int16", prepare=prepare), surface())
    band = output.GetRasterBand(1)
    heights = band.ReadAsArray().ravel() * band.GetScale() + band.GetOffset()
    assert heights == pytest.approx(120 + height(grid_of(output).centres().T), abs=1e-4)


def test_a_surface_applies_in_another_crs_of_its_datum(tmp_path):
    to_degrees = Transformer.from_crs(2393, 4123, always_xy=True)
    west, north = to_degrees.transform(ORIGIN[0] + 200, ORIGIN[1] + 800)
    output = warp(dem(tmp_path, transform=(west, 1e-4, 0, north, 0, -5e-5), epsg=4123), surface())
    places = to_degrees.transform(*grid_of(output).centres(), direction="INVERSE")
    assert output.ReadAsArray().ravel() == pytest.approx(
        120 + height(np.transpose(places)), abs=1e-4
    )
    assert output.GetSpatialRef().GetAuthorityCode(None) == "4123"


def test_a_surface_is_added_once_and_taken_off_by_the_inverse(tmp_path):
    warp(dem(tmp_path), surface())
    shifted = (tmp_path / "out.tif").rename(tmp_path / "shifted.tif")
    with pytest.raises(QgsProcessingException, match="already"):
        warp(shifted, surface())
    assert warp(shifted, surface(), INVERSE=True).ReadAsArray() == pytest.approx(120, abs=1e-4)


@pytest.mark.parametrize("kind", ["float32", "int16"])
@pytest.mark.parametrize("outside", [1, 2])
def test_a_site_warps_an_elevation_raster_and_shifts_its_heights(kind, outside, site, tmp_path):
    heights = np.full((1, 100, 100), 120, kind)
    heights[0, 40:60, 10:20] = -99
    raster = write(
        tmp_path / "in.tif",
        heights,
        OVERHANGING,
        prepare=lambda dataset: dataset.GetRasterBand(1).SetNoDataValue(-99),
    )
    output = warp(raster, site, RESAMPLING=1, OUTSIDE=outside, VALUES=int(kind == "int16"))
    assert valid(output).sum() == pytest.approx(5350 if outside == 1 else 9800, rel=0.02)
    assert (output.ReadAsArray()[~valid(output)] == -99).all()
    places = grid_of(output).centres().T[valid(output).ravel()]
    sources = site.transform(places, inverse=True, outside="fallback")
    inside = sources[:, 0] < ORIGIN[0] + 1000
    found = output.ReadAsArray()[valid(output)]
    assert found[inside] == pytest.approx(120 + height(sources[inside]), abs=1e-4)
    back = warp((tmp_path / "out.tif").rename(tmp_path / "b.tif"), site, INVERSE=True)
    assert back.ReadAsArray()[valid(back)] == pytest.approx(120, abs=0.005)


@pytest.mark.parametrize(
    ("raster", "parameters"),
    [
        ({"kind": "uint8", "bands": 3}, {}),
        ({"kind": "uint8"}, {}),
        ({"bands": 2}, {}),
        ({"prepare": in_unit("K")}, {}),
        ({"kind": "uint16"}, {"VALUES": 2}),
        ({}, {"VALUES": 2}),
    ],
)
def test_a_site_leaves_other_values_as_they_are(raster, parameters, site, tmp_path):
    log = Log()
    output = warp(dem(tmp_path, **raster), site, log=log, **parameters)
    assert set(output.GetRasterBand(1).ReadAsArray()[valid(output)]) == {120}
    assert parameters or "not taken as heights" in log.text


@pytest.mark.parametrize("kind", ["uint16", "int16"])
def test_a_site_asks_what_whole_numbers_are(kind, site, tmp_path):
    with pytest.raises(QgsProcessingException, match=r"heights, classes or a grey image.*VALUES"):
        warp(dem(tmp_path, kind=kind), site)
    for told in ({"VALUES": 1}, {"HEIGHT_UNIT": "m"}):
        output = warp(dem(tmp_path, kind=kind), site, **told)
        assert output.ReadAsArray()[valid(output)].mean() == pytest.approx(120.275, abs=0.01)


def test_a_site_gives_heights_in_the_targets_unit(site, tmp_path):
    output = warp(dem(tmp_path, 1000, prepare=in_unit("ft")), site)
    assert output.GetRasterBand(1).GetUnitType() == "m"
    assert output.ReadAsArray()[valid(output)].mean() == pytest.approx(304.8 + 0.275, abs=0.01)


def test_a_surface_is_refused_on_an_image(tmp_path):
    with pytest.raises(QgsProcessingException, match="no elevation raster"):
        warp(dem(tmp_path, kind="uint8", bands=3), surface())
