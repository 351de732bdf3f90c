import hashlib
from zipfile import ZipFile

import numpy as np
import pytest
from osgeo import gdal, ogr, osr
from qgis.core import QgsProcessingException, QgsVectorLayer

from shiftfit.core import load_model
from support.layers import MEMORY, Log, column, memory_layer, records, run
from support.lists import CASES
from tools.session import ROOT

SAMPLES = ROOT / "samples"
LISTS = {"FILE": SAMPLES / "old.txt", "TARGET_FILE": SAMPLES / "new.txt"}
WILD = [
    ("points/avon_1954.points", None, 19),
    ("points/regensburg_library_map.points", None, 12),
    ("points/hamburg_square.points", None, 223),
    ("points/non_utf8_crs.points", None, 6),
    ("points/paris_jacoubet_10.points", None, 30),
    ("points/paris_jacoubet_boundcrs.points", None, 4),
    ("points/mexico_census_vector.points", None, 124),
    ("points/map_to_map.txt", None, 14),
    ("points/europe_blank_lines.points", None, 5),
    ("points/europe_wkt1.points", None, 5),
    ("points/delft_four_columns.points", None, 5),
    ("arcgis/links_tabs.txt", None, 12),
    ("arcgis/links_with_id.csv", "id,src_x,src_y,dst_x,dst_y", 5),
    ("lists/cn_cass_cm114_cm115.txt", None, 30),
    ("lists/cn_northing_first.txt", "id,src_y,src_x,dst_y,dst_x", 15),
    ("lists/gps_plot_corners.csv", None, 40),
    ("lists/join_spaces_src.txt", "id,x,y", 4),
    ("lists/join_header_src.csv", "id,y,x", 9),
]


@pytest.mark.parametrize(("name", "columns", "count"), WILD)
def test_every_wild_file_imports_and_fits(shared, name, columns, count):
    path = shared / "wild" / name
    files = {
        "FILE": path,
        "TARGET_FILE": path.with_name(path.name.replace("_src", "_dst"))
        if "_src" in name
        else None,
    }
    if columns:
        with pytest.raises(QgsProcessingException, match="Give COLUMNS"):
            run("importcontrol", **files, OUTPUT=MEMORY)
    imported = run("importcontrol", **files, COLUMNS=columns, OUTPUT=MEMORY)
    assert imported["PAIRS"] == count
    model = load_model(run("fit", INPUT=imported["OUTPUT"], MODEL=MEMORY, REPORT=MEMORY)["MODEL"])
    assert bool(model.frames.target.wkt) == path.read_bytes().startswith(b"#CRS")


@pytest.mark.parametrize("destination", [MEMORY, "c.gpkg", "c.shp", "c.csv"])
def test_the_area_of_use_settles_the_axes_and_both_crss_reach_the_fit(destination, tmp_path):
    output = destination if destination == MEMORY else tmp_path / destination
    imported = run(
        "importcontrol", **LISTS, SOURCE_CRS="EPSG:2393", TARGET_CRS="EPSG:3067", OUTPUT=output
    )
    result = run("fit", INPUT=imported["OUTPUT"], MODEL=MEMORY)
    frames = load_model(result["MODEL"]).frames
    assert (frames.source.code, frames.target.code, result["EXCLUDED_IDS"]) == (
        "EPSG:2393",
        "EPSG:3067",
        "0120",
    )
    assert result["FIT_RMSE"] == run("fit", INPUT=SAMPLES / "control.csv")["FIT_RMSE"]


def test_one_crs_settles_both_lists_and_the_log_shows_the_first_pair():
    log = Log()
    first = records(
        run("importcontrol", log, **LISTS, TARGET_CRS="EPSG:3067", OUTPUT=MEMORY)["OUTPUT"]
    )[0]
    assert first["src_x"] < first["src_y"] and first["dst_x"] < first["dst_y"]
    assert "id,src_y,src_x" in log.text and f"source easting {first['src_x']}" in log.text


def test_a_header_that_the_area_of_use_contradicts_is_questioned(tmp_path):
    (tmp_path / "list.csv").write_text("id,x,y,X,Y\n1,6675000,3385000,6672000,384000\n")
    with pytest.raises(QgsProcessingException, match="axes swapped"):
        run("importcontrol", FILE=tmp_path / "list.csv", TARGET_CRS="EPSG:3067", OUTPUT=MEMORY)


@pytest.mark.parametrize("driver", ["XLSX", "ODS"])
def test_a_spreadsheet_with_a_title_imports(driver, tmp_path):
    path = tmp_path / f"list.{driver.lower()}"
    book = ogr.GetDriverByName(driver).CreateDataSource(str(path))
    sheet = book.CreateLayer("marks")
    for number in range(5):
        sheet.CreateField(ogr.FieldDefn(f"Field{number + 1}", ogr.OFTString))
    for cells in (
        ["Job 17"],
        ["id", "src_x", "src_y", "dst_x", "dst_y"],
        ["0012", "1.5", "2", "3", "4"],
        ["10.10", "5", "6", "7", "8,25"],
    ):
        row = ogr.Feature(sheet.GetLayerDefn())
        for number, cell in enumerate(cells):
            row.SetField(number, cell)
        sheet.CreateFeature(row)
    del sheet, book
    output = run("importcontrol", FILE=path, OUTPUT=MEMORY)["OUTPUT"]
    assert (column(output, "id"), column(output, "dst_y")) == (["0012", "10.10"], [4, 8.25])


def test_the_gcps_of_a_raster_import_with_minus_the_row(tmp_path):
    raster, reference = (
        gdal.GetDriverByName("GTiff").Create(str(tmp_path / "scan.tif"), 9, 9),
        osr.SpatialReference(),
    )
    reference.ImportFromEPSG(2393)
    raster.SetGCPs([gdal.GCP(3385000, 6675000, 0, 3, 4)], reference.ExportToWkt())
    del raster
    (first,) = records(run("importcontrol", FILE=tmp_path / "scan.tif", OUTPUT=MEMORY)["OUTPUT"])
    assert [first[k] for k in ("src_x", "src_y", "dst_x", "dst_y", "dst_crs")] == [
        3,
        -4,
        3385000,
        6675000,
        "EPSG:2393",
    ]


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.txt").open("wb") as file:
        file.truncate(200_000_001)
    with pytest.raises(QgsProcessingException, match="200 MB"):
        run("importcontrol", FILE=tmp_path / "huge.txt", OUTPUT=MEMORY)


@pytest.mark.parametrize(("repeats", "ids"), [(False, ["1"]), (True, ["1", "2", "2"])])
def test_matching_pairs_by_id_and_lists_the_rest(repeats, ids):
    source = memory_layer(
        "Point?crs=EPSG:2393&field=no:double", [(f"POINT({n} 1)", float(n)) for n in (1, 2, 3)]
    )
    target = memory_layer(
        "Point?crs=EPSG:3067&field=name:string",
        [(f"POINT(5 {y})", n) for y, n in enumerate(["2", "1", "2", "03"])],
    )
    result = run(
        "matchcontrol",
        SOURCE=source,
        SOURCE_ID="no",
        TARGET=target,
        TARGET_ID="name",
        REPEATS=repeats,
        OUTPUT=MEMORY,
        UNMATCHED=MEMORY,
    )
    first = records(result["OUTPUT"])[0]
    assert (column(result["OUTPUT"], "id"), result["PAIRS"]) == (ids, len(ids))
    assert np.array_equal([first[k] for k in ("src_x", "dst_y")], [1, 1])
    assert (first["src_crs"], first["dst_crs"]) == ("EPSG:2393", "EPSG:3067")
    expected = {("3", "unmatched"), ("03", "unmatched")} | (
        set() if repeats else {("2", "repeated")}
    )
    assert {(row["id"], row["reason"]) for row in records(result["UNMATCHED"])} == expected


def test_a_file_without_an_extension_imports(tmp_path):
    (tmp_path / "POINTS").write_text("1.5 2 3 4 1\n5 6 7 8 0\n")
    assert run("importcontrol", FILE=tmp_path / "POINTS", OUTPUT=MEMORY)["PAIRS"] == 2


def test_matching_takes_sigma_and_role_along():
    layer = memory_layer(
        "Point?field=id:int&field=sigma:double&field=role:string", [("POINT(1 2)", 7, 0.5, "Check")]
    )
    result = run(
        "matchcontrol", SOURCE=layer, SOURCE_ID="id", TARGET=layer, TARGET_ID="id", OUTPUT=MEMORY
    )
    (pair,) = records(result["OUTPUT"])
    assert (pair["role"], pair["sigma"]) == ("check", pytest.approx(0.5**0.5))


def test_sigmas_in_feet_and_metres_are_added_in_the_targets_unit():
    feet, metres = (
        memory_layer(f"Point?crs={crs}&field=id:int&field=sigma:double", [("POINT(1 2)", 7, sigma)])
        for crs, sigma in (("EPSG:2222", 0.1), ("EPSG:26912", 0.04))
    )
    result = run(
        "matchcontrol", SOURCE=feet, SOURCE_ID="id", TARGET=metres, TARGET_ID="id", OUTPUT=MEMORY
    )
    assert column(result["OUTPUT"], "sigma") == pytest.approx([np.hypot(0.03048, 0.04)])


@pytest.mark.parametrize("official", [False, True])
def test_a_rasters_gcps_come_easting_first_however_they_are_stored(official, tmp_path):
    reference = osr.SpatialReference()
    reference.ImportFromEPSG(4326)
    orders = [osr.OAMS_TRADITIONAL_GIS_ORDER, osr.OAMS_AUTHORITY_COMPLIANT]
    reference.SetAxisMappingStrategy(orders[official])
    dataset = gdal.GetDriverByName("VRT").Create(str(tmp_path / "scan.vrt"), 10, 10, 1)
    dataset.SetGCPs([gdal.GCP(*((61, 25) if official else (25, 61)), 0, 3, 4)], reference)
    del dataset
    (pair,) = records(run("importcontrol", FILE=tmp_path / "scan.vrt", OUTPUT=MEMORY)["OUTPUT"])
    assert (pair["dst_x"], pair["dst_y"]) == (25, 61)


def test_each_of_two_lists_keeps_its_crs_line(tmp_path):
    for name, code in (("a.csv", 25832), ("b.csv", 25833)):
        (tmp_path / name).write_text(f"#CRS: EPSG:{code}\nid,E,N\nA,500000.5,6700000.5\n")
    files = {"FILE": tmp_path / "a.csv", "TARGET_FILE": tmp_path / "b.csv"}
    (pair,) = records(run("importcontrol", OUTPUT=MEMORY, **files)["OUTPUT"])
    assert (pair["src_crs"], pair["dst_crs"]) == ("EPSG:25832", "EPSG:25833")


def test_a_row_that_a_delimited_text_layer_hides_is_an_error(tmp_path):
    path = tmp_path / "in.csv"
    path.write_text("src_x,src_y,dst_x,dst_y\n1,2,3,4\n5,6,7,8\n9,1,11,3\n")
    source = f"{path.as_uri()}?delimiter=,&xField=src_x&yField=src_y"
    assert run("fit", INPUT=QgsVectorLayer(source, "", "delimitedtext"))["POINTS_USED"] == 3
    path.write_text(path.read_text() + "1O,3,12,5\n")
    with pytest.raises(QgsProcessingException, match="left out 1 row"):
        run("fit", INPUT=QgsVectorLayer(source, "", "delimitedtext"))


def test_an_id_that_a_spreadsheet_stores_with_17_digits_is_read_as_typed(tmp_path):
    (tmp_path / "in.csv").write_text("id,E1,N1,E2,N2\n1.1000000000000001,1,2,3,4\nB,5,6,7,8\n")
    gdal.VectorTranslate(str(tmp_path / "in.xlsx"), str(tmp_path / "in.csv"))
    output = run("importcontrol", FILE=tmp_path / "in.xlsx", OUTPUT=MEMORY)["OUTPUT"]
    assert column(output, "id") == ["1.1", "B"]


def test_an_annotation_gives_a_model_that_knows_its_image(shared):
    imported = run("importcontrol", FILE=shared / "scans" / "annotation.json", OUTPUT=MEMORY)
    first = records(imported["OUTPUT"])[0]
    assert [first[k] for k in ("src_x", "src_y", "dst_x")] == [6251, -604, 144.8909282]
    frames = load_model(run("fit", INPUT=imported["OUTPUT"], MODEL=MEMORY)["MODEL"]).frames
    assert (frames.source.unit, frames.source.image_size) == ("pixels", (7000, 4253))
    assert frames.target.code == "EPSG:4326"


@pytest.mark.parametrize("destination", [MEMORY, "c.gpkg", "c.shp", "c.csv"])
def test_the_original_lists_reach_the_report(destination, tmp_path):
    output = destination if destination == MEMORY else tmp_path / destination
    imported = run("importcontrol", **LISTS, COLUMNS="id,y,x", OUTPUT=output)["OUTPUT"]
    run("fit", INPUT=imported, REPORT=tmp_path / "report.html", RESIDUALS=tmp_path / "r.shp")
    report = (tmp_path / "report.html").read_text("utf-8")
    for path in LISTS.values():
        assert path.name in report and hashlib.sha256(path.read_bytes()).hexdigest() in report
    assert "have been edited" not in report


def test_the_report_says_that_imported_pairs_were_edited(tmp_path):
    layer = run("importcontrol", **LISTS, COLUMNS="id,y,x", OUTPUT=MEMORY)["OUTPUT"]
    layer.dataProvider().changeAttributeValues({3: {layer.fields().indexOf("role"): "off"}})
    run("fit", INPUT=layer, REPORT=tmp_path / "report.html")
    assert "have been edited" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(("number", "code"), [(46, ""), (164, "[h]\\\u00b0mm\\'ss.000")])
def test_an_angle_formatted_as_a_time_is_the_angle(number, code, tmp_path):
    rows = [["id", "lat", "lon", "E", "N"], *([n, 48.1 / 24, 11.5 / 24, 1.5, n] for n in (1, 2))]
    cells = (
        f'<c r="{letter}{row}" t="inlineStr"><is><t>{value}</t></is></c>'
        if row == 1
        else f'<c r="{letter}{row}" s="{int(letter in "BC")}"><v>{value}</v></c>'
        for row, values in enumerate(rows, 1)
        for letter, value in zip("ABCDE", values)
    )
    data = "".join(
        f'<row r="{r}">{"".join(next(cells) for _ in range(5))}</row>' for r in (1, 2, 3)
    )
    (tmp_path / "plain.csv").write_text("a,b\n1,2\n")
    gdal.VectorTranslate(str(tmp_path / "plain.xlsx"), str(tmp_path / "plain.csv"))
    parts = {
        "xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{data}</sheetData></worksheet>",
        "xl/styles.xml": f'<styleSheet><numFmts><numFmt numFmtId="164" formatCode="{code}"/>'
        f'</numFmts><cellXfs><xf numFmtId="0"/><xf numFmtId="{number}"/></cellXfs></styleSheet>',
    }
    with ZipFile(tmp_path / "plain.xlsx") as plain, ZipFile(tmp_path / "in.xlsx", "w") as book:
        for name in plain.namelist():
            book.writestr(name, parts.get(name) or plain.read(name))
    first = records(run("importcontrol", FILE=tmp_path / "in.xlsx", OUTPUT=MEMORY)["OUTPUT"])[0]
    assert [first[k] for k in ("src_x", "src_y", "dst_x")] == pytest.approx([11.5, 48.1, 1.5])


def test_matching_takes_heights_from_z_or_from_a_field():
    source = memory_layer("PointZ?field=id:int", [("POINT Z(1 2 3)", 1), ("POINT Z(4 5 6)", 2)])
    target = memory_layer(
        "Point?field=id:int&field=Elevation:double", [("POINT(7 8)", 1, 9.0), (None, 2, 10.0)]
    )
    layers = {"SOURCE": source, "SOURCE_ID": "id", "TARGET": target, "TARGET_ID": "id"}
    output = run("matchcontrol", **layers, OUTPUT=MEMORY)["OUTPUT"]
    assert (column(output, "src_z"), column(output, "dst_z")) == ([3, 6], [9, 10])


def test_gnss_in_degrees_minutes_and_seconds_becomes_a_site():
    lists = {"FILE": CASES / "gnss_dms.csv", "TARGET_FILE": CASES / "grid.csv"}
    imported = run("importcontrol", **lists, SOURCE_CRS="EPSG:4937", OUTPUT=MEMORY)["OUTPUT"]
    model = load_model(run("fitsite", INPUT=imported, UNIT="m", MODEL=MEMORY)["MODEL"])
    moved = model.transform([[11.502055540, 48.102049777, 561.252]])[0]
    assert moved == pytest.approx([1230, 5150, 101], abs=0.03)
    assert model.frames.source.height_unit == "m"
