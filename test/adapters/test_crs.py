from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from osgeo import osr
from pyproj import Transformer

from shiftfit.adapters.crs import (
    compound,
    conversion,
    horizontal_part,
    is_same_crs,
    is_same_datum,
    read_frame,
    vertical_part,
)
from shiftfit.core import Frame, ShiftFitError


def frame(text):
    return read_frame(text, "The test")


def prj(name, datum, meridian=27, scale=0.9996, easting=500000):
    """A shapefile's description of a transverse Mercator on GRS 80."""
    return (
        f'PROJCS["{name}",GEOGCS["GCS_{datum}",DATUM["D_{datum}",SPHEROID["GRS_1980",6378137.0,'
        '298.257222101]],PRIMEM["Greenwich",0.0],UNIT["Degree",0.0174532925199433]],'
        f'PROJECTION["Transverse_Mercator"],PARAMETER["False_Easting",{easting}],'
        f'PARAMETER["False_Northing",0.0],PARAMETER["Central_Meridian",{meridian}],'
        f'PARAMETER["Scale_Factor",{scale}],PARAMETER["Latitude_Of_Origin",0.0],UNIT["Meter",1.0]]'
    )


def as_in_a_shapefile(text):
    return osr.SpatialReference(frame(text).wkt).ExportToWkt(["FORMAT=WKT1_ESRI"])


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("EPSG:3067", prj("EUREF_FIN_TM35FIN", "ETRS_1989")),
        ("EPSG:3879", prj("ETRS_1989_GK25FIN", "ETRS_1989", 25, 1, 25500000)),
        ("EPSG:3879", prj("EUREF-FIN_GK25FIN", "EUREF-FIN", 25, 1, 25500000)),
        ("EPSG:4258", "EPSG:4937"),
        ("EPSG:4326", "EPSG:4979"),
        ("EPSG:4326", "OGC:CRS84"),
        ("EPSG:3067", "EPSG:3903"),
        ("EPSG:2393", "EPSG:3901"),
        ("EPSG:25832", "EPSG:3044"),
        ("EPSG:25832", "EPSG:5972"),
        (prj("Site", "Harbour", 24.5), prj("Site grid", "Harbour", 24.5)),
    ],
)
def test_names_axis_order_and_heights_do_not_make_another_crs(one, other):
    assert is_same_crs(frame(one), frame(other)) and is_same_crs(frame(other), frame(one))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("EPSG:28355", "EPSG:7855"),
        ("EPSG:26913", "EPSG:3743"),
        ("EPSG:25835", "EPSG:32635"),
        ("EPSG:25833", "EPSG:3006"),
        ("EPSG:4258", "EPSG:4326"),
        ("EPSG:4258", "EPSG:9000"),
        ("EPSG:3067", "EPSG:3879"),
        ("EPSG:2263", "EPSG:32118"),
        ("EPSG:5513", "EPSG:5514"),
        ("EPSG:4807", "EPSG:4275"),
        (prj("Site", "GDA_1994", 24.5), prj("Site", "GDA2020", 24.5)),
        (prj("Site", "ETRS_1989", 24.5), prj("Site", "ITRF_2014", 24.5)),
        (prj("Site", "Harbour", 24.5), prj("Site", "Airport", 24.5)),
        ("PROJ:+proj=tmerc +lon_0=24.5 +ellps=intl", "PROJ:+proj=tmerc +lon_0=24.5 +ellps=GRS80"),
        (
            "PROJ:+proj=tmerc +lon_0=24.5 +ellps=intl +towgs84=-96,-82,-121",
            "PROJ:+proj=tmerc +lon_0=24.5 +ellps=intl +towgs84=-87,-98,-121",
        ),
    ],
)
def test_other_datums_projections_and_units_are_told_apart(one, other):
    assert not is_same_crs(frame(one), frame(other)) and not is_same_crs(frame(other), frame(one))


@pytest.mark.parametrize(
    "text",
    [
        *(
            f"EPSG:{code}"
            for code in (2056, 2263, 2393, 3857, 3903, 4937, 5514, 5972, 27700, 31467)
        ),
        "PROJ:+proj=aeqd +lat_0=48.8 +lon_0=2.3 +ellps=GRS80",
        "PROJ:+proj=tmerc +lon_0=24.5 +ellps=intl +towgs84=-96,-82,-121",
    ],
)
def test_a_crs_is_still_itself_after_a_shapefile(text):
    assert is_same_crs(frame(text), frame(as_in_a_shapefile(text)))


def test_a_compound_crs_comes_apart_and_together():
    old, new = frame("EPSG:3901"), frame("EPSG:3903")
    assert (horizontal_part(old).code, vertical_part(old).code) == ("EPSG:2393", "EPSG:5717")
    assert compound(horizontal_part(old), vertical_part(old)).code == "EPSG:3901"
    assert not is_same_crs(vertical_part(old), vertical_part(new))
    mixed = compound(new, vertical_part(old))
    assert is_same_crs(mixed, new) and is_same_crs(vertical_part(mixed), vertical_part(old))


def test_a_vertical_crs_has_its_own_unit():
    feet, metres = vertical_part(frame("EPSG:8767")), vertical_part(frame("EPSG:5498"))
    assert (feet.unit, feet.unit_size) == ("US ft", pytest.approx(1200 / 3937))
    units = [frame(f"EPSG:{code}").height_unit for code in (8767, 3903, 3067)]
    assert units == ["US ft", "m", ""]
    assert is_same_datum(feet, metres) and not is_same_crs(feet, metres)


def test_ellipsoidal_heights_and_unknown_frames_have_no_vertical_crs():
    assert horizontal_part(frame("EPSG:4937")).code == "EPSG:4258"
    assert vertical_part(frame("EPSG:4937")) is vertical_part(Frame()) is None
    assert compound(Frame(), vertical_part(frame("EPSG:3901"))) == Frame()


@pytest.mark.parametrize(("source", "target"), [(4258, 3067), (4937, 3879), (4123, 3901)])
def test_a_conversion_agrees_with_proj_in_many_threads(source, target):
    points = np.array([[24.9, 25.3, np.nan], [60.2, 61.0, 60.0]])
    convert = conversion(frame(f"EPSG:{source}"), frame(f"EPSG:{target}"))
    truth = Transformer.from_crs(source, target, always_xy=True).transform(*points[:, :2])
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(convert, [points] * 8):
            assert result[:, :2] == pytest.approx(np.array(truth), abs=1e-6)
            assert np.isnan(result[:, 2]).all()


def test_a_point_outside_the_projection_does_not_spoil_its_batch():
    convert = conversion(frame("EPSG:4258"), frame("EPSG:3067"))
    result = convert(np.array([[27.0, 25.0], [0.0, 95.0]]))
    assert result[:, 0] == pytest.approx([500_000, 0]) and np.isinf(result[:, 1]).all()


def test_no_conversion_leads_to_another_datum():
    with pytest.raises(ShiftFitError, match="different datums"):
        conversion(frame("EPSG:4326"), frame("EPSG:3067"))
