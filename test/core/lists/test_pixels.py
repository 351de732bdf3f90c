import json
import re

import pytest

from shiftfit.core import ShiftFitError
from shiftfit.core.lists.annotations import read_annotation
from support.lists import case, read, table

SCAN = [
    (90, 70, 500179.6, 5200459.3),
    (210, 50, 500419.9, 5200500.2),
    (120, 220, 500239.7, 5200159.6),
]
FIRST = [90, -70, 500179.6, 5200459.3]


def rows(order, separator=","):
    return "".join(separator.join(str(point[i]) for i in order) + "\n" for point in SCAN)


def suggested(text, **keywords):
    with pytest.raises(ShiftFitError, match="Give COLUMNS") as error:
        read(text, **keywords)
    return re.findall(r"(\S+) if ", str(error.value))


@pytest.mark.parametrize(
    ("header", "order", "columns"),
    [
        ("col,row,E,N\n", (0, 1, 2, 3), None),
        ("x,y,Column,Row\n", (2, 3, 0, 1), None),
        ("line,pixel,northing,easting\n", (1, 0, 3, 2), None),
        ("image_x,image_y,E,N\n", (0, 1, 2, 3), None),
        ("", (2, 3, 0, 1), "dst_x,dst_y,col,row"),
    ],
)
def test_rows_counted_downwards_become_minus_y(header, order, columns):
    pairs = read(header + rows(order), columns=columns)
    assert (table(pairs)[0].tolist(), pairs.is_in_pixels) == (FIRST, True)


@pytest.mark.parametrize(
    ("name", "first", "is_in_pixels"),
    [
        ("rows_down.csv", [90, -70, 8.008981, 46.995132], True),
        ("envi.pts", [89, -69, 500179.6, 5200459.3], True),
        ("POINTS", [20, 380, 500040, 6699960], False),
        ("arc_in.txt", [0.066667, 1.266667, 500040, 6699960], False),
        ("two_lonlat.points", [50, -50, 8, 47.5], False),
    ],
)
def test_each_program_s_file_has_the_image_as_its_source(name, first, is_in_pixels):
    pairs = read(case(name), name=name)
    assert (table(pairs)[0].tolist(), pairs.is_in_pixels) == (first, is_in_pixels)


def test_grass_s_status_switches_points_off():
    assert read(case("POINTS")).roles[:4] == ["control", "control", "off", "control"]


def test_a_local_grid_under_mapwarper_s_header_is_no_image():
    assert not read("x,y,lon,lat\n0,0,8,47\n750,0,8.01,47\n0,1110,8,47.01\n").is_in_pixels


@pytest.mark.parametrize(
    "text",
    [
        rows((2, 3, 0, 1), " "),
        rows((0, 1, 2, 3), "\t"),
        "x,y,X,Y\n" + rows((0, 1, 2, 3)),
        "E,N,x,y\n" + rows((2, 3, 0, 1)),
    ],
)
def test_numbers_that_may_be_pixels_are_asked_about_with_the_right_answer_first(text):
    assert table(read(text, columns=suggested(text)[0]))[0].tolist() == FIRST


def test_four_bare_numbers_with_the_map_first_are_not_read_backwards():
    text = (
        rows((2, 3, 0, 1))
        .replace(",70", ",-70")
        .replace(",50\n", ",-50\n")
        .replace(",220", ",-220")
    )
    assert suggested(text)[0] == "dst_x,dst_y,src_x,src_y"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("code,name,a,b,c,d\nIP,A,1e6,2e6,3e6,4e6\n", "-,id,src_x,src_y,dst_x,dst_y"),
        ("id,N,E,lat,lon,x,y\nA,1e6,2e6,3,4,5,6\n", "id,src_y,src_x,dst_y,dst_x"),
        ("id,N,E,H\nA,1.5,2.5,3.5\n", None),
    ],
)
def test_no_suggestion_contradicts_the_header_or_the_cells(text, expected):
    assert next(iter(suggested(text)), None) == expected


def test_opendronemap_s_list_is_named_and_its_advice_works():
    with pytest.raises(ShiftFitError, match="OpenDroneMap") as error:
        read(case("gcp_list.txt"))
    columns = re.search(r"COLUMNS=(\S+)", str(error.value))[1]
    assert table(read(case("gcp_list.txt"), columns=columns))[0].tolist() == FIRST


def test_an_annotation_gives_its_points_and_the_size_of_its_image():
    point = {"properties": {"resourceCoords": [90, 70]}, "geometry": {"coordinates": [8.5, 47]}}
    one = {"target": {"source": {"width": 400, "height": 300}}, "body": {"features": [point]}}
    pairs = read_annotation("a.json", json.dumps({"items": [one]}))
    assert (table(pairs).tolist(), pairs.image_size) == ([[90, -70, 8.5, 47]], (400, 300))
    for document, message in (({"items": [one, one]}, "2 maps"), ({"features": []}, "no IIIF")):
        with pytest.raises(ShiftFitError, match=message):
            read_annotation("a.json", json.dumps(document))
