import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shiftfit.core import ShiftFitError
from shiftfit.core.lists.numerals import as_angle
from support.lists import case, read, table

NAN = float("nan")


def test_gnss_and_grid_lists_bring_their_heights_in_either_notation():
    plain, sexagesimal = (
        read(case(name), case("grid.csv")) for name in ("gnss.csv", "gnss_dms.csv")
    )
    assert table(plain)[0].tolist() == [11.500000215, 48.099999943, 1000, 5000]
    assert table(sexagesimal) == pytest.approx(table(plain), abs=3e-9)
    for pairs in (plain, sexagesimal):
        assert (pairs.source_heights[1], pairs.target_heights[1]) == (561.457, 101.2)


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("id,src_x,src_y,src_z,dst_x,dst_y,dst_z", None),
        ("id,E,N,H,E,N,H", None),
        ("id,E1,N1,h1,E2,N2,H2", None),
        ("id,Old E,Old N,Old height (m),New E,New N,New elevation", None),
        ("a,b,c,d,e,f,g", "id,src_x,src_y,src_z,dst_x,dst_y,dst_z"),
    ],
)
def test_a_mark_may_have_only_a_position_or_only_a_height(header, columns):
    rows = "A,1.5,2.5,3.5,4.5,5.5,6.5\nB,7.5,8.5,9.5,10.5,11.5,-\nC,12.5,13.5,14.5,,,17.5\n"
    pairs = read(f"{header}\n{rows}", columns=columns)
    assert (pairs.complete, pairs.source_heights.tolist()) == (2, [3.5, 9.5, 14.5])
    assert np.array_equal(pairs.target_heights, [6.5, NAN, 17.5], equal_nan=True)


def test_between_spaces_a_height_may_be_missing_but_no_coordinate():
    text = "A 1000.0 5000.0 10.5\nB 1100.0 5100.0\nC 1200.0 5300.0 12.5\n"
    heights = read(text, text, columns="id,x,y,z").target_heights
    assert np.array_equal(heights, [10.5, NAN, 12.5], equal_nan=True)
    with pytest.raises(ShiftFitError, match="line 2 has 3 columns"):
        read(text, text.replace("5100.0", "11.5"), columns="id,x,y,z")


def test_of_two_heights_none_is_taken_unasked():
    text = "id,E,N,Ellipsoidal height,Elevation\nA,1.5,2.5,40.5,10.5\n"
    pairs = read(text, text)
    assert pairs.source_heights is None and "No height is read" in pairs.warnings[0]
    assert read(text, text, columns="id,x,y,z;id,x,y,-,z").target_heights.tolist() == [10.5]


@pytest.mark.parametrize("separator", [";", "\t", " "])
@pytest.mark.parametrize(
    ("latitude", "longitude"),
    [
        ("S33°30'45.0\"", "W70°15'36.0\""),
        ("33° 30′ 45,0″ S", "70° 15′ 36,0″ W"),
        ("-33°30'45''", "-70°15'36''"),
        ("S 33 30 45.0", "W 070 15 36.0"),
        ("-33:30:45", "-70:15:36"),
        ("33d30m45sS", "70d15'36\"W"),
        ("33-30-45.0S", "70-15-36.0W"),
        ("33°30.75'S", "70°15.6'W"),
        ("33.5125 S", "70.26 W"),
        ("-33.5125°", "-70.26°"),
    ],
)
def test_angles_are_read_in_their_unambiguous_forms(latitude, longitude, separator):
    rows = [["id", "Lat", "Lon", "E", "N"], ["E", latitude, longitude, "1.5", "2.5"]]
    pairs = read("\n".join(map(separator.join, rows)))
    assert table(pairs)[0] == pytest.approx([-70.26, -33.5125, 1.5, 2.5], abs=1e-12)


def test_hemisphere_letters_show_the_axes_of_a_list_without_a_header():
    pairs = read("A,48°06'N,11°30'E\n", "id,E,N\nA,1.5,2.5\n")
    assert pairs.source[:, 0].tolist() == [11.5, 48.1]


@pytest.mark.parametrize(
    ("latitude", "message"),
    [
        ("-33°30'45\"S", "hemisphere twice"),
        ("33°75'45\"", "more than 60"),
        ("133°30'45\"N", "too large"),
        ("33°30'45\"E", "N or S stands under the longitude"),
        ("33°30'45\"O", "line 2, src_y"),
    ],
)
def test_an_angle_that_reads_two_ways_gets_a_message(latitude, message):
    with pytest.raises(ShiftFitError, match=message):
        read(f"id;Lat;Lon;E;N\nA;{latitude};70°15'36\"W;1.5;2.5\nB;33.1;70.1;3.5;4.5\n")


@given(st.floats(-89, 89), st.sampled_from(["N48°05'59.9\"", "-8:05:59", "08 05.5 S", "48.1°"]))
def test_an_angle_reads_as_it_was_written(degrees, pattern):
    notation = as_angle(pattern)
    text = notation.write(degrees, notation.millimetre_decimals, ".")
    assert as_angle(text).read(text) == pytest.approx(degrees, abs=2e-9)


def test_heights_that_are_no_plain_numbers_are_not_dropped_without_a_word():
    pairs = read("id,E,N,H\nA,1.5,2.5,40.5 m\n", "id,E,N,H\nA,1.5,2.5,10.5\n")
    assert pairs.source_heights is None and "No height is read" in pairs.warnings[0]
