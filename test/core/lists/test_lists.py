import csv
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shiftfit.core import ShiftFitError
from shiftfit.core.lists.column import Column
from shiftfit.core.lists.numerals import read_columns
from shiftfit.core.lists.splitting import read_sheet
from support.lists import case, read, table

IDS = ["0012", "10.10", "Mühle", "7"]
NUMBERS = np.array(
    [
        [3106266.213, 6718527.414, 106256.36, -15706.377],
        [3160799.23, 6661186.097, 160767.714, -58388.64],
        [3244102.707, 6693710.937, 244037.137, -90900.686],
        [3328179.2, 6668901.5, 328080.25, 66103.125],
    ]
)
HEADER = "id,src_x,src_y,dst_x,dst_y\n"
ROWS = "".join(",".join([name, *map(str, row)]) + "\n" for name, row in zip(IDS, NUMBERS.tolist()))
CLEAN = HEADER + ROWS


def styled(separator, number, header=HEADER):
    rows = [separator.join([name, *map(number, row)]) for name, row in zip(IDS, NUMBERS.tolist())]
    return header.replace(",", separator) + "\n".join(rows)


def comma(value):
    return str(value).replace(".", ",")


@pytest.mark.parametrize(
    "text",
    [
        *(CLEAN.encode(codec) for codec in ("utf-8-sig", "utf-16", "cp1252")),
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", "   ", ", ", "\t\t")),
        *(styled(separator, comma) for separator in (";", "\t", "  ")),
        styled(",", lambda v: f'"{comma(v)}"'),
        styled(",", lambda v: f'"{v:,}"'),
        styled(";", lambda v: f"{v:,}".translate({44: ".", 46: ","})),
        styled(";", lambda v: f"{v:,}".translate({44: "\u00a0", 46: ",", 45: "\u2212"})),
        styled("\t", lambda v: f"{v:_}".replace("_", " ")),
        styled(",", lambda v: f"{v:.9E}"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\n,,,,\n"),
        f"Job 2024, sheet 17\nSurveyed 12 03 2024\n\n{CLEAN}\nChecked: 4 points\nTotal,1,2,3,4\n",
        f"# comment\n{HEADER}# 99,1,2,3,4\n{ROWS}",
        f"sep=;\n{CLEAN.replace(',', ';')}",
        HEADER.upper() + ROWS,
        f"Job 17 2024 05 12\nSurvey of 12 05 2024\n{CLEAN.replace(',', ' ')}Checked on 12 05 "
        "2024\n",
        f"{CLEAN}RMS,0.01,0.02,0.01,0.02\n",
        "id,x,y,x1,y1\n" + ROWS,
        "Point No,Old East (m),Old North (m),New East (m),New North (m)\n" + ROWS,
        "Link,X Source,Y Source,X Map,Y Map\n" + ROWS,
    ],
)
def test_a_list_as_people_save_it_reads_like_the_clean_one(text):
    pairs = read(text)
    assert pairs.ids == IDS and (table(pairs) == NUMBERS).all()


def test_other_code_pages_are_read_through_the_encoding():
    assert read(CLEAN.replace("Mühle", "Мост").encode("cp1251"), encoding="cp1251").ids[2] == "Мост"


@pytest.mark.parametrize(
    ("name", "encoding", "row", "expected"),
    [
        ("cyr.csv", None, 0, "Ж1"),
        ("west.csv", None, 0, "Ö0"),
        ("west.csv", "cp1252", 0, "Ö0"),
        ("utf8.csv", None, 0, "Å1"),
        ("multiline.csv", None, 2, "bolt\nin rock"),
    ],
)
def test_ids_survive(name, encoding, row, expected):
    assert read(case(name), encoding=encoding).ids[row] == expected


def test_utf_16_without_a_byte_order_mark_needs_its_encoding():
    with pytest.raises(ShiftFitError, match="ENCODING=utf-16-le"):
        read(CLEAN.encode("utf-16-le"))
    assert read(CLEAN.encode("utf-16-le"), encoding="utf-16-le").ids == IDS


def test_enable_may_be_written_with_decimals():
    text = case("enable.csv").replace(b",1\n", b",1.0\n").replace(b",0\n", b",0.0\n")
    assert read(text).roles.count("control") == 17


@given(st.lists(st.lists(st.text('ab",\n Ж', max_size=6), min_size=2, max_size=3), max_size=5))
def test_cells_are_those_that_the_csv_module_wrote(notes):
    rows = [
        ["id", "x", "y"],
        *([f"P{n}", "1.5", "2.5", *cells] for n, cells in enumerate(notes * 2)),
    ]
    file = io.StringIO()
    csv.writer(file).writerows([*rows, *[["Q", "1.5", "2.5"]] * 20])
    sheet = read_sheet("list.csv", file.getvalue().encode())
    assert list(sheet.rows(len(rows))) == [[cell.strip() for cell in row] for row in rows]


def test_no_line_is_dropped_silently():
    assert "line 1 ('Title') and line 7 ('End 5')" in read(f"Title\n{CLEAN}End 5\n").warnings[0]


@pytest.mark.parametrize(
    ("name", "text", "first", "roles"),
    [
        (
            "a.points",
            "#CRS: EPSG:3857\nmapX,mapY,sourceX,sourceY,enable\n1,2,3,-4,1\n5,6,7,8,0\n",
            [3, -4, 1, 2],
            ["control", "off"],
        ),
        ("a.points", "mapX\tmapY\tpixelX\tpixelY\n1\t2\t3\t-4\n", [3, -4, 1, 2], None),
        ("links.txt", "1.5\t2\t300000\t4\n5\t6\t300007\t8\n", [1.5, 2, 300000, 4], None),
        (
            "POINTS",
            "# Control Points File\n#\n 1.5 2 3 4 1\n 5 6 7 8 0\n",
            [1.5, 2, 3, 4],
            ["control", "off"],
        ),
        (
            "POINTS",
            "# image target status\n#  east north east north (1=ok)\n1.5 2 3 4 1\n5 6 7 8 0\n",
            [1.5, 2, 3, 4],
            ["control", "off"],
        ),
        (
            "a.csv",
            "id,E (new),N (new),E (old),N (old),status\n1,1,2,3,4,0\n2,5,6,7,8,1\n",
            [3, 4, 1, 2],
            ["off", "control"],
        ),
        ("cass.txt", "1.5,2,0:3,4,0\n5,6,0:7,8,0\n", [2, 1.5, 4, 3], None),
    ],
)
def test_known_formats_need_no_columns(name, text, first, roles):
    pairs = read(text, name=name)
    assert (table(pairs)[0].tolist(), pairs.roles) == (first, roles)


@pytest.mark.parametrize("header", ["", "name,y,x,Y,X\n", "a,b,c,d,e\n"])
def test_an_open_axis_order_is_asked_for_with_values_to_paste(header):
    with pytest.raises(
        ShiftFitError, match=r"0012,3106266.*id,src_x,src_y,dst_x,dst_y.*id,src_y,src_x,dst_y,dst_x"
    ):
        read(header + ROWS)
    pairs = read(header + ROWS, columns="ID, src_y, src_x, dst_y, dst_x")
    assert (table(pairs) == NUMBERS[:, [1, 0, 3, 2]]).all()


def test_two_lists_are_joined_by_id_and_the_rest_is_named():
    pairs = read(
        "1 10 20\n2 11 21\n3 12 22\n3 13 23\n04 14 24\n",
        "3 1 2\n2 5 6\n1 7 8\n4 9 9\n",
        columns="id,y,x;id,x,y",
    )
    assert (pairs.ids, table(pairs).tolist()) == (["1", "2"], [[20, 10, 7, 8], [21, 11, 5, 6]])
    assert {(p.id, p.reason) for p in pairs.unmatched} == {
        ("3", "repeated"),
        ("04", "unmatched"),
        ("4", "unmatched"),
    }


def test_lists_are_joined_by_name_and_not_by_a_row_counter():
    pairs = read("No,Name,E,N\n1,A,1,1\n2,B,2,2\n", "No,Name,E,N\n1,B,20,20\n2,A,10,10\n")
    assert (pairs.ids, pairs.target[0].tolist()) == (["A", "B"], [10, 20])


def test_an_empty_cell_is_kept_as_incomplete():
    pairs = read(CLEAN.replace("160767.714,-58388.64", ","))
    assert (len(pairs.ids), pairs.complete) == (4, 3)


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        (CLEAN.replace("3160799.23", "316O799.23"), None, "line 3, src_x is '316O799.23'"),
        (CLEAN.replace("3106266.213", "inf"), None, "line 2, src_x is 'inf'"),
        (CLEAN.replace("3160799.23", "3160799,23"), None, "line 3 has 6 columns"),
        (CLEAN.replace(",", " ").replace("10.10", "BM 10"), None, "line 3 has 6 columns"),
        (CLEAN.replace(",", " ").replace("6661186.097", ""), None, "line 3 has 4 columns"),
        (CLEAN.replace("10.10", '"10.10'), None, "line 3: a quotation mark"),
        ("1 100.5 200.5 10.1\n2 101.5 202.5 10.3\n", None, "Give COLUMNS"),
        ("#DIV/0! 2 3 4\n5.5 6 7 8\n9.5 6 7 8\n", None, "line 1, src_x is '#DIV/0!'"),
        ("10.10 5100.5 7200.5 10.1\n3.2 5901.5 7802.5 10.3\n", None, "Give COLUMNS"),
        (",Target,,Source,\nid,E,N,E,N\n" + ROWS, None, "Give COLUMNS"),
        ("id,E,N,E,N,Sigma (mm)\n1,2,3,4,5,6\n", None, "unit of the coordinates"),
        ("id;E;N;E;N\nA;120.125;340.250;501.201,25;6.003.400,50\n", None, "decimals or thousands"),
        (ROWS, "id,src_x,src_y,dst_x", "dst_y is missing"),
        (ROWS, "id,-,src_x,src_y,dst_x,dst_y", "names 6 columns"),
        ("", None, "no lines of coordinates"),
    ],
)
def test_a_faulty_list_is_refused_with_its_line(text, columns, message):
    with pytest.raises(ShiftFitError, match=message):
        read(text, columns=columns)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234", "5,678.9"], [1234, 5678.9]),
        (["1.234", "5.678,9"], [1234, 5678.9]),
        (["1.234", "1 000.5"], [1.234, 1000.5]),
        (["1,234", "5,678"], None),
        (["1,234", "5.67"], None),
    ],
)
def test_a_mark_before_three_digits_is_settled_by_the_other_cells_or_refused(cells, expected):
    if expected:
        assert read_columns([Column.of(cells)], str.format)[0].tolist() == expected
    else:
        with pytest.raises(ShiftFitError, match="decimals or thousands"):
            read_columns([Column.of(cells)], "{} {}".format)


PIECES = st.sampled_from(
    [*'\n\n,,;\t :"#', "1", "0", "2.5", "-3,5", "1e999", "x", "y", "id", "src_x", "#CRS:", "\x00"]
)


@settings(max_examples=300)
@given(
    st.binary(max_size=200)
    | st.lists(PIECES, max_size=80).map("".join)
    | st.tuples(st.integers(0, len(CLEAN)), st.integers(0, 30), PIECES).map(
        lambda edit: CLEAN[: edit[0]] + edit[2] + CLEAN[edit[0] + edit[1] :]
    ),
    st.sampled_from([None, None, "id,src_x,src_y,dst_x,dst_y", "id,y,x", "-"]),
    st.integers(1, 2),
)
def test_any_bytes_give_pairs_or_a_clear_error(data, columns, copies):
    try:
        pairs = read(*[data] * copies, columns=columns)
    except ShiftFitError:
        return
    assert pairs.complete and not np.isinf(table(pairs)).any()


@pytest.mark.parametrize(
    "header",
    [
        "Point,Old X (northing),Old Y (easting),New X (northing),New Y (easting)",
        "Nr,X [Hochwert],Y [Rechtswert],X [Hochwert],Y [Rechtswert]",
        "id,x (N; m),y (E; m),X (N; m),Y (E; m)",
    ],
)
@pytest.mark.parametrize("separator", [",", " "])
def test_a_direction_in_brackets_says_what_a_letter_means(header, separator):
    header = header.replace("Old ", "Old_").replace("New ", "New_")
    text = f"{header}\n{ROWS}".replace(",", separator)
    assert (table(read(text)) == NUMBERS[:, [1, 0, 3, 2]]).all()


@pytest.mark.parametrize(
    "text",
    [
        "id,E (local),N (local),E (UTM 32N),N (UTM 32N)\n" + ROWS,
        "id,X,Y,Easting (Arizona East),Northing (Arizona East)\n" + ROWS,
        "Point ID E1 N1 E2 N2 H\n" + ROWS.replace(",", " ").replace("\n", " 12.5 IP\n"),
    ],
)
def test_other_words_in_a_header_change_nothing(text):
    pairs = read(text)
    assert pairs.ids == IDS and (table(pairs) == NUMBERS).all()


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("id,Lon (W),Lat (N),E,N\nA,71.1,42.1,1,2\nB,71.2,42.3,3,4\n", "hemisphere"),
        ("id,lat,NS,lon,EW,E,N\nA,33.1,S,70.1,W,1,2\nB,33.2,S,70.2,W,3,4\n", "hemisphere"),
        ("id,Lat (DD.MMSS),Lon (DD.MMSS),E,N\nA,59.45,10.3,1,2\nB,59.4,10.1,3,4\n", "minutes"),
        ("id,Lat,,,Lon,,,E,N\nA,59,1,2.5,10,3,4.2,1,2\nB,59,2,2.5,10,4,4.2,3,4\n", "minutes"),
    ],
)
def test_angles_that_are_not_signed_decimal_degrees_are_refused(text, fault):
    with pytest.raises(ShiftFitError, match=fault):
        read(text)


def test_two_lists_are_not_joined_on_a_row_count_beside_their_names():
    lists = [f"No,Pkt,E,N\n1,{a},1.5,2.5\n2,{b},3.5,4.5\n3,C,5.5,7.5\n" for a, b in ("AB", "BA")]
    with pytest.raises(ShiftFitError, match=r"pairs the points differently.*-,id,src_x"):
        read(*lists)
    assert read(lists[0], lists[0]).ids == ["1", "2", "3"]


@pytest.mark.parametrize("line", ["9,1.5m,2.5m,3.5m,4.5m", "9,-,-,3.5,4.5", "9,1.5,2,#REF!,#REF!"])
def test_a_last_point_that_cannot_be_read_is_an_error(line):
    with pytest.raises(ShiftFitError, match="line 6"):
        read(CLEAN + line)


def test_one_list_with_decimal_ids_is_not_taken_for_links():
    with pytest.raises(ShiftFitError, match="COLUMNS"):
        read("1.01,5000.0,5000.0,100.0\n1.02,5100.2,5020.1,101.2\n1.03,5050.5,5200.7,130.5\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",New,New,Old,Old\nid,E,N,E,N\n" + ROWS, "before the source.*id,dst_x,dst_y,src_x"),
        (",To,,From,\nid,E,N,E,N\n" + ROWS, "before the source"),
        (",New,,Existing,\nid,E,N,E,N\n" + ROWS, "before the source"),
        ("id,X1,Y1,X2,Y2\n,(north),(east),(north),(east)\n" + ROWS, "name the axes differently"),
        ("id E1 N1 E2 N2 note\nBM 1 1.5 2.5 3.5 4.5\nBM 2 5.5 6.5 7.5 8.5\n", "-,id,src_x"),
        ("id,E2,N2,E1,N1\n" + ROWS, "before the source.*id,dst_x,dst_y,src_x"),
        (",north,east,north,east\nid,X,Y,X,Y\n" + ROWS, "name the axes differently"),
        ("id,E (northing),N (easting),E,N\n" + ROWS, "not named in a known way"),
        (
            "id src_x src_y dst_x dst_y\nBM 1 1.5 2.5 3.5 4.5\nBM 2 5.5 6.5 7.5 8.5\n",
            "not stand under their names.*-,id,src_x",
        ),
        ("x,y,X,Y\n1,1.5,2.5,3.5,4.5\n2,5.5,6.5,7.5,8.5\n", "not stand under their names.*-,src_x"),
    ],
)
def test_a_header_that_the_file_contradicts_is_not_followed(text, message):
    with pytest.raises(ShiftFitError, match=message):
        read(text)


def test_columns_that_stop_short_do_not_switch_a_point_on():
    text = "mapX,mapY,sourceX,sourceY,enable\n1,2,3,4,0\n5,6,7,8,1\n"
    assert read(text, columns="dst_x,dst_y,src_x,src_y").roles == ["off", "control"]
    assert read(text, columns="dst_x,dst_y,src_x,src_y,-").roles is None
