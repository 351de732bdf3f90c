from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shiftfit.core import (
    Frame,
    Frames,
    OutsideError,
    ShiftFitError,
    fit_site,
    fit_surface,
    fit_transformation,
)
from shiftfit.core.apply.transformer import Transformer
from shiftfit.core.lists.find_table import find_table
from shiftfit.core.lists.moving.job import MovedList
from shiftfit.core.lists.moving.locating import locate
from shiftfit.core.lists.splitting import read_sheet

SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0.5, 0.4], [0.2, 0.7]])
SITE = SQUARE * 900 + [100, 5000]
DEGREES = Frame(geographic=True, unit="degrees")


def shift(by, control=SITE, frames=None):
    keywords = {"frames": frames} if frames else {}
    return Transformer(fit_transformation(control, control + by, **keywords).model)


SHIFT = shift([900.25, -10.5])
IDENTITY = replace(shift([0, 0]), outside="extrapolate")


def moved(data, transformer=SHIFT, columns=None, encoding=None):
    data = data if isinstance(data, bytes) else data.encode()
    table = find_table(read_sheet("list.txt", data, encoding))
    return MovedList.of(table, locate(table, columns, transformer), transformer)


def move(text, transformer=SHIFT, columns=None, decimals=None):
    return moved(text, transformer, columns).written(decimals).decode()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            "Job 12\r\nid,N,E,H,code\r\n0001,5100.000,150.000,51.0,IRON\r\n# 2,5100.0,150.0,1,X",
            "Job 12\r\nid,N,E,H,code\r\n0001,5089.500,1050.250,51.0,IRON\r\n# 2,5100.0,150.0,1,X",
        ),
        ("A;150,00;5100,00\n\nB;160,10;5200,20\n", "A;1050,25;5089,50\n\nB;1060,35;5189,70\n"),
        ("5100.00\t150.00\n5200.00\t160.00\n", "5089.50\t1050.25\n5189.50\t1060.25\n"),
        ("1 150.00 5100.00\n2 160.00 5200.00\n", "1 1050.25 5089.50\n2 1060.25 5189.50\n"),
        (
            "Å1     150.00  5100.00 a\nB22    160.00  5200.00 b\n",
            "Å1    1050.25  5089.50 a\nB22   1060.25  5189.50 b\n",
        ),
        (
            "id E N\n1  100.5      5100.125  a\n2  160.125    5200.5    b\n",
            "id E N\n1  1000.750   5089.625  a\n2  1060.375   5190.000  b\n",
        ),
        ('E,N\n"150,25","5100,75"\n160,5200\n', 'E,N\n"1050,50","5090,25"\n"1060,25","5189,50"\n'),
        ("E;N\n150,00;5 100,00\n160,00;5 200,00", "E;N\n1050,25;5 089,50\n1060,25;5 189,50"),
        ("E,N\n+00150.00,5.1E+03\n", "E,N\n+01050.25,5.0895000000E+03\n"),
        (
            "id,E,N\n1,150,5100\n2,160.125,5200.5\n",
            "id,E,N\n1,1050.250,5089.500\n2,1060.375,5190.000\n",
        ),
        ("id,X,Y\n1,5100.00,150.00\n", "id,X,Y\n1,5089.50,1050.25\n"),
        (
            'id,E,N,note\n1,150.00,5100.00,"a,\n""b"""\n2,,,lost\n3,150.00,5100.00,5" pin\n',
            'id,E,N,note\n1,1050.25,5089.50,"a,\n""b"""\n2,,,lost\n3,1050.25,5089.50,5" pin\n',
        ),
    ],
)
def test_only_the_coordinates_change(old, new):
    assert move(old) == new


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16", "cp1252", "utf-16-be"])
def test_the_encoding_stays(codec):
    old, new = (
        (f"\ufeff{text}" if codec.endswith("be") else text).encode(codec)
        for text in ("id,E,N\nMühle,150.00,5100.00\n\x1a", "id,E,N\nMühle,1050.25,5089.50\n\x1a")
    )
    assert moved(old).written() == new


def test_rows_of_pixels_become_the_model_s_y():
    scan = shift([0.5, -1000], SQUARE * [400, -300])
    assert move("col,row\n90.0,70.0\n", scan) == "col,row\n90.5,-1070.0\n"


def test_millimetres_that_become_metres_gain_three_decimals():
    model = fit_transformation(SITE * 1000, SITE).model
    assert move("E,N\n150123,5100456\n", Transformer(model)) == "E,N\n150.123,5100.456\n"


def test_decimals_can_be_given():
    assert move("E,N\n150,5100\n", decimals=3) == "E,N\n1050.250,5089.500\n"


def test_angles_keep_their_notation_across_the_equator():
    control = (SQUARE - 0.5) * 0.02 + [11.5, 0]
    transformer = shift([0, -1 / 3600], control, Frames(DEGREES, DEGREES))
    old = "A 0° 00' 00.250\" N 11° 30' 00.000\" E\nB 0° 00' 10.000\" N 11° 30' 05.000\" E\n"
    new = "A 0° 00' 00.750\" S 11° 30' 00.000\" E\nB 0° 00' 09.000\" N 11° 30' 05.000\" E\n"
    assert move(old, transformer) == new


def test_between_degrees_and_metres_the_decimals_keep_a_millimetre():
    angles = SQUARE * 0.01 + [11.5, 48.1]
    model = fit_transformation(angles, SQUARE * [745, 1112], frames=Frames(DEGREES)).model
    x, y = model.transform([[11.505, 48.105]])[0]
    grid = move("lat,lon\n48°06'18\"N,11°30'18\"E\n", Transformer(model))
    assert grid == f"lat,lon\n{y:.3f},{x:.3f}\n"
    lon, lat = model.transform([[300, 500]], inverse=True)[0]
    back = move("E,N\n300,500\n", Transformer(model, inverse=True))
    assert back == f"E,N\n{lon:.9f},{lat:.9f}\n"


@pytest.fixture(scope="module")
def site():
    source = np.column_stack([SITE, np.arange(6.0)])
    return Transformer(fit_site(source, source + np.array([900.25, -10.5, 2.5])).model)


def test_heights_move_with_a_model_that_has_them(site):
    old = "id,E,N,H\n1,150.00,5100.00,10.00\n2,160.00,5200.00,\n"
    assert move(old, site) == "id,E,N,H\n1,1050.25,5089.50,12.50\n2,1060.25,5189.50,\n"
    assert move("1 150.00 5100.00 10.25\n", site) == "1 1050.25 5089.50 12.75\n"
    surface = Transformer(fit_surface(SITE, np.full(6, 2.5)).model)
    assert move(old, surface) == old.replace("10.00", "12.50")


@pytest.mark.parametrize(
    "text", ["1 150.00 5100.00 12\n", "id,E,N,Kote\n1,150,5100,1.5\n", "E,N,h,H\n150,5100,1.5,2.5"]
)
def test_a_column_that_may_be_the_height_is_asked_about(text, site):
    with pytest.raises(ShiftFitError, match=r"surely the height.*x,y,z if column"):
        move(text, site)


def test_an_axis_order_that_the_control_does_not_show_is_asked_for():
    either = shift([1, 2], SQUARE * 1000)
    with pytest.raises(ShiftFitError, match=r"id,x,y if the easting.*id,y,x if the northing"):
        move("A 100.0 200.0\n", either)
    assert move("A 100.0 200.0\n", either, "id,y,x") == "A 102.0 201.0\n"
    with pytest.raises(ShiftFitError, match="only with its axes swapped"):
        move("id,E,N\nA,5100.0,150.0\n", replace(SHIFT, outside="fallback"))


def test_a_header_is_not_followed_far_from_the_control_if_the_other_order_is_nearer():
    far = replace(shift([1, 2], SITE + np.array([0, 6e6])), outside="fallback")
    with pytest.raises(ShiftFitError, match=r"far from the model's control.*id,y,x"):
        move("id,X,Y\nA,6050000.0,150.0\n", far)


def test_a_point_outside_stops_the_run_or_leaves_the_list():
    text = "id,E,N\r\nA,150.00,5100.00\r\nB,50.00,5100.00\r\nC,160.00,5100.00\r\nEnd"
    with pytest.raises(OutsideError, match=r"1 of 3 points.*B \(line 3\)"):
        move(text)
    result = moved(text, replace(SHIFT, outside="skip"))
    assert result.written() == b"id,E,N\r\nA,1050.25,5089.50\r\nC,1060.25,5089.50\r\nEnd"
    assert (result.skipped(), result.count) == (b"id,E,N\r\nB,50.00,5100.00\r\nEnd", 2)
    assert "B,950.25,5089.50" in move(text, replace(SHIFT, outside="fallback"))


@pytest.mark.parametrize(
    "line", ["C 170.00 5300.00", "Mean,155.0,5150.0", "C,170.00,", "C;170,5;5300,5"]
)
def test_no_point_is_left_unmoved_among_moved_ones(line):
    rows = "".join(f"P{n},15{n}.00,5100.00\n" for n in range(5))
    with pytest.raises(ShiftFitError, match="line 7"):
        move(f"id,E,N\n{rows}{line}\n")


@st.composite
def lists(draw):
    separator = draw(st.sampled_from([",", ";", "\t", " ", "   ", ", ", "|"]))
    mark = "." if "," in separator else draw(st.sampled_from(".,"))
    form = draw(st.sampled_from(["{:.3f}", "{:.0f}", "{!r}", "{:12.4f}", '"{:.2f}"', "{:+.6e}"]))
    points = st.tuples(st.floats(100, 1000), st.floats(5000, 5900), st.floats(-5, 99))
    names = st.sampled_from(["1", "0012", "Mühle", "10.10", '"a b"', "P-7"])
    lines = [
        separator.join([draw(names), *(form.format(v).replace(".", mark) for v in point)])
        for point in draw(st.lists(points, min_size=1, max_size=6))
    ]
    if draw(st.booleans()):
        lines.insert(0, separator.join(["id", "E", "N", "H"]))
    for extra in draw(st.lists(st.sampled_from(["", "# note 1 2", "Job A", "  "]), max_size=3)):
        lines.insert(draw(st.integers(0, len(lines))), extra)
    text = draw(st.sampled_from(["\n", "\r\n", "\r"])).join([*lines, *draw(st.lists(st.just("")))])
    return text.encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"])))


@settings(max_examples=80)
@given(lists())
def test_under_the_identity_a_list_comes_back_byte_for_byte(data):
    assert moved(data, IDENTITY).written() == data


@settings(max_examples=30)
@given(lists())
def test_a_moved_list_reads_as_the_moved_points(data):
    first = moved(data, shift([10, -20]), "id,x,y")
    again = moved(first.written(3), IDENTITY, "id,x,y")
    assert again.old == pytest.approx(first.old + np.array([[10], [-20]]), abs=6e-4)


@settings(max_examples=80)
@given(
    st.lists(st.sampled_from([*'\n\r,;\t ":#', "150", "5100.5", "7,5", "E", "N", "°"]), max_size=40)
)
def test_any_text_comes_back_under_the_identity_or_gets_a_clear_error(pieces):
    data = "".join(pieces).encode()
    try:
        result = moved(data, IDENTITY).written()
    except ShiftFitError:
        return
    assert result == data
