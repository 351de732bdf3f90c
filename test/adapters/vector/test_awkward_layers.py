"""Layers as clerks really have them: half edited, joined, in old code pages. All are made up."""

import json
import sqlite3
from contextlib import closing

import pytest
from osgeo import ogr, osr
from qgis.core import (
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProject,
    QgsVectorLayerJoinInfo,
)
from qgis.PyQt.QtCore import QDate

from shiftfit.adapters.compat import FLATGEOBUF_KEEPS_NULL, WRITES_ARROW, new_field
from support.layers import Log, column, memory_layer, opened, records, run, save, saved, vertices
from support.packages import add_points, town
from support.truth import ORIGIN, exact_model, inside

X, Y = ORIGIN[0] + 100, ORIGIN[1] + 100
POINT = f"POINT({X} {Y})"
DRIVERS = {".shp": "ESRI Shapefile", ".gpkg": "GPKG", ".fgb": "FlatGeobuf", ".sqlite": "SQLite"}
keeps_null = pytest.mark.skipif(not FLATGEOBUF_KEEPS_NULL, reason="this GDAL drops such features")


@pytest.fixture
def move(model, tmp_path):
    def through(source, name="out.gpkg", log=None):
        output = name if name == "memory:" else tmp_path / name
        return run("transformvector", log, INPUT=source, MODEL=model, OUTPUT=output)["OUTPUT"]

    yield through
    QgsProject.instance().removeAllMapLayers()


def written(path, rows, kind=ogr.OFTString, width=0, decimals=0, shape=ogr.wkbPoint, options=()):
    """A file with the one field 'v', from rows of (WKT, value)."""
    dataset = ogr.GetDriverByName(DRIVERS[path.suffix]).CreateDataSource(str(path))
    reference = osr.SpatialReference()
    reference.ImportFromEPSG(2393)
    reference.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
    layer = dataset.CreateLayer(path.stem, reference, shape, list(options))
    field = ogr.FieldDefn("v", kind)
    field.SetWidth(width)
    field.SetPrecision(decimals)
    layer.CreateField(field)
    for wkt, value in rows:
        feature = ogr.Feature(layer.GetLayerDefn())
        feature.SetGeometry(wkt and ogr.CreateGeometryFromWkt(wkt))
        feature["v"] = value
        assert layer.CreateFeature(feature) == 0
    return path


def loaded(source):
    return QgsProject.instance().addMapLayer(opened(source))


def selected(path):
    layer = loaded(path)
    layer.selectAll()
    return QgsProcessingFeatureSourceDefinition(layer.id(), True)


@keeps_null
@pytest.mark.parametrize("gap", [0, 1, 2])
def test_a_flatgeobuf_feature_without_geometry_leaves_the_others_their_own(gap, move, tmp_path):
    rows = [(None if n == gap else f"POINT({X + n} {Y})", str(n)) for n in range(3)]
    source = written(tmp_path / "in.fgb", rows, options=["SPATIAL_INDEX=NO"])
    expected = vertices(move(written(tmp_path / "in.gpkg", rows), "memory:"))
    assert vertices(move(source))[:, :2].tolist() == expected[:, :2].tolist()


@keeps_null
def test_an_empty_geometry_of_another_type_goes_to_flatgeobuf(move):
    rows = [(f"LINESTRING Z({X} {Y} 1,{X} {Y + 1} 2)", 1), ("LINESTRING EMPTY", 2)]
    output = move(memory_layer("LineStringZ?crs=EPSG:2393&field=v:integer", rows), "out.fgb")
    assert (column(output, "v"), vertices(output)[:, 2].tolist()) == ([1, 2], [1, 2])


@pytest.mark.parametrize("name", ["out.gml", "out.fgb"])
def test_parts_that_a_layer_does_not_declare_are_not_merged(name, move, tmp_path):
    ring = f"(({X} {Y},{X} {Y + 1},{X + 1} {Y},{X} {Y}))"
    rows = [(f"MULTIPOLYGON({ring},{ring})", "a")]
    with pytest.raises(QgsProcessingException, match="Promote to multipart"):
        move(written(tmp_path / "in.gpkg", rows, shape=ogr.wkbPolygon), name)


def test_an_unsaved_field_does_not_get_the_type_of_its_deleted_namesake(move, tmp_path):
    layer = loaded(written(tmp_path / "in.gpkg", [(POINT, 1)], ogr.OFTInteger))
    layer.startEditing()
    layer.deleteAttribute(1)
    layer.addAttribute(new_field("v", float))
    layer.changeAttributeValue(1, 1, 1.5)
    assert column(move(layer), "v") == [1.5]


def test_fields_that_have_traded_names_keep_their_values(move, tmp_path):
    given = memory_layer("Point?crs=EPSG:2393&field=a:integer&field=b:string", [(POINT, 1, "x")])
    layer = loaded(save(given, tmp_path / "in.gpkg"))
    layer.startEditing()
    assert layer.renameAttribute(1, "old")
    assert layer.renameAttribute(2, "a")
    assert records(move(layer)) == [{"fid": 1, "old": 1, "a": "x"}]


def test_an_unsaved_number_is_not_cut_to_its_fields_width(move, tmp_path):
    layer = loaded(written(tmp_path / "in.shp", [(POINT, 1.25)], ogr.OFTReal, 5, 2))
    layer.startEditing()
    layer.changeAttributeValue(0, 0, 12345.678)
    assert column(move(layer, "out.shp"), "v") == [12345.678]


def test_a_joined_key_may_repeat_or_be_missing(move, tmp_path):
    layer = loaded(written(tmp_path / "in.gpkg", [(POINT, "a"), (POINT, "a"), (POINT, "b")]))
    join = QgsVectorLayerJoinInfo()
    join.setJoinLayer(loaded(written(tmp_path / "owners.gpkg", [(POINT, "a")])))
    join.setJoinFieldName("v")
    join.setTargetFieldName("v")
    join.setPrefix("owner_")
    layer.addJoin(join)
    assert column(move(layer), "owner_fid") == [1, 1, None]


@pytest.mark.parametrize("name", ["out.gpkg", "out.fgb", "out.gml", "out.csv", "out.sqlite"])
def test_fields_that_differ_only_in_case_stay_apart(name, move):
    layer = memory_layer("Point?crs=EPSG:2393&field=Use:string&field=use:string", [(POINT, *"ab")])
    (found,) = records(move(layer, name, log := Log()))
    assert (found["Use"], found["use_1"]) == ("a", "b")
    assert "'use' to 'use_1'" in log.text


def test_a_selection_keeps_the_milliseconds_of_a_time(move, tmp_path):
    source = written(tmp_path / "in.sqlite", [(POINT, "01:02:03.004")], ogr.OFTTime)
    move(selected(source), "out.geojson")
    (feature,) = json.loads((tmp_path / "out.geojson").read_text())["features"]
    assert feature["properties"]["v"] == "01:02:03.004"


@pytest.fixture
def latin(tmp_path):
    """A shapefile in CP1252 that does not say so."""
    path = written(tmp_path / "in.shp", [(POINT, "Maki")], options=["ENCODING="])
    table = path.with_suffix(".dbf")
    table.write_bytes(table.read_bytes().replace(b"Maki", "Mäki".encode("cp1252")))
    return path


def test_text_in_an_unknown_encoding_goes_to_a_shapefile_as_it_is(latin, move, tmp_path):
    move(latin, "out.shp")
    assert "Mäki".encode("cp1252") in (tmp_path / "out.dbf").read_bytes()
    assert not (tmp_path / "out.cpg").read_text()


@pytest.mark.parametrize("name", ["out.gpkg", "memory:", "selected.shp"])
def test_text_in_an_unknown_encoding_is_not_garbled(name, latin, move):
    with pytest.raises(QgsProcessingException, match=r"'v' .* unknown encoding"):
        move(selected(latin) if name == "selected.shp" else latin, name)
    layer = loaded(latin)
    layer.setProviderEncoding("windows-1252")
    assert column(move(layer, name), "v") == ["Mäki"]


def test_a_long_parcel_number_in_a_shapefile_loses_no_digit(move, tmp_path):
    source = written(tmp_path / "in.shp", [(POINT, 2**53 + 1)], ogr.OFTInteger64, 20)
    for given in (source, selected(source)):
        with pytest.raises(QgsProcessingException, match="ADJUST_TYPE=YES"):
            move(given)
    assert column(move(f"{source}|option:ADJUST_TYPE=YES"), "v") == [2**53 + 1]


def test_a_declared_width_does_not_make_a_shapefile_round_whole_numbers(move, tmp_path):
    source = written(tmp_path / "in.fgb", [(POINT, 2**53 + 1)], ogr.OFTInteger64, 20)
    assert column(move(source, "out.shp"), "v") == [2**53 + 1]


@pytest.mark.parametrize("name", ["out.geojson", "out.gml", "out.csv"])
def test_points_and_lines_that_all_have_heights_share_a_file(name, move, tmp_path):
    rows = [(f"POINT Z({X} {Y} 1)", "a"), (f"LINESTRING Z({X} {Y} 2,{X} {Y + 1} 3)", "b")]
    move(written(tmp_path / "in.sqlite", rows, shape=ogr.wkbUnknown), name)
    dataset = ogr.Open(str(tmp_path / name))
    found = [feature.GetGeometryRef().GetPoints() for feature in dataset.GetLayer(0)]
    assert [[z for _, _, z in points] for points in found] == [[1], [2, 3]]


def test_the_log_says_what_was_moved_and_by_which_model(move, tmp_path):
    move(written(tmp_path / "in.gpkg", [(POINT, "a")]), log=(log := Log()))
    assert "Moved 1 feature of 'in' from EPSG:2393 to EPSG:3067. Model: " in log.text


def test_a_site_grid_without_a_crs_is_not_declared_as_degrees(tmp_path):
    job = {"MODEL": saved(exact_model(), tmp_path), "OUTPUT": tmp_path / "out.gpkg"}
    output = run("transformvector", INPUT=memory_layer("Point", [(POINT,)]), **job)["OUTPUT"]
    with closing(sqlite3.connect(tmp_path / "out.gpkg")) as database:
        ((code,),) = database.execute("SELECT srs_id FROM gpkg_geometry_columns")
    assert code in (-1, 99999)  # The standard's undefined plane, or GDAL's undefined CRS.
    assert not opened(output).crs().isGeographic()


@pytest.mark.parametrize("typed", [b"19520000", b"19520230"])
def test_an_impossible_date_does_not_become_another(typed, move, tmp_path):
    rows = [(POINT, "a", None, QDate(2024, 1, 2)), (POINT, "b", QDate(2024, 2, 29), None)]
    fields = "field=s:string(3)&field=u:date&field=v:date"
    source = save(memory_layer(f"Point?crs=EPSG:2393&{fields}", rows), tmp_path / "in.shp")
    move(source, log=(log := Log()))
    assert ("Arrow" in log.text) == WRITES_ARROW
    table = source.with_suffix(".dbf")
    table.write_bytes(table.read_bytes().replace(b"20240102", typed))
    QgsProject.instance().removeAllMapLayers()
    move(source, "out.shp")
    assert typed in (tmp_path / "out.dbf").read_bytes()
    assert column(move(source, "memory:"), "v") == [None, None]


def test_a_word_among_the_numbers_of_an_sqlite_table_is_refused(move, tmp_path):
    source = written(tmp_path / "marks.sqlite", [(POINT, 1)], ogr.OFTInteger)
    with closing(sqlite3.connect(source)) as database, database:
        database.execute("UPDATE marks SET v = '12a'")
    with pytest.raises(QgsProcessingException, match="'12a' in the field 'v'"):
        move(source)


def test_geojson_keeps_heights_where_only_some_features_have_them(move, tmp_path):
    rows = [(f"POINT Z({X} {Y} 1)", "a"), (POINT, "b")]
    move(written(tmp_path / "in.sqlite", rows, shape=ogr.wkbUnknown), "out.geojson")
    features = json.loads((tmp_path / "out.geojson").read_text())["features"]
    assert [feature["geometry"]["coordinates"][2:] for feature in features] == [[1], []]


def test_a_layer_with_an_accent_is_moved_beside_an_unlisted_table_of_styles(move, tmp_path):
    source = town(tmp_path / "town.gpkg")
    add_points(source, "päät", inside(3), a=[1, 2, 3])
    assert column(move(f"{source}|layername=päät"), "a") == [1, 2, 3]


def test_measures_that_qgis_hides_are_not_dropped(move, tmp_path):
    rows = [(f"POINT Z({X} {Y} 1)", "a"), (f"POINT ZM({X} {Y} 2 7)", "b")]
    source = written(tmp_path / "in.shp", rows, shape=ogr.wkbPointZM)
    with pytest.raises(QgsProcessingException, match="ADJUST_GEOM_TYPE=ALL_SHAPES"):
        move(selected(source))
    shown = selected(f"{source}|option:ADJUST_GEOM_TYPE=ALL_SHAPES")
    assert vertices(move(shown))[1, 2:].tolist() == [2, 7]


def test_a_field_name_in_an_unknown_encoding_is_not_garbled(move, tmp_path):
    source = written(tmp_path / "in.shp", [(POINT, 1)], ogr.OFTInteger, options=["ENCODING="])
    table = source.with_suffix(".dbf")
    table.write_bytes(table.read_bytes().replace(b"v\0\0", "vä\0".encode("cp1252"), 1))
    with pytest.raises(QgsProcessingException, match="unknown encoding"):
        move(source)


@pytest.mark.parametrize("suffix", [".shp", ".geojson"])
@pytest.mark.parametrize("shape", [ogr.wkbCurvePolygon, ogr.wkbMultiSurface, ogr.wkbCompoundCurve])
def test_a_curved_type_with_straight_edges_goes_to_a_format_without_arcs(
    shape, suffix, move, tmp_path
):
    ring = f"POLYGON(({X} {Y},{X} {Y + 9},{X + 9} {Y},{X} {Y}))"
    curved = ogr.ForceTo(ogr.CreateGeometryFromWkt(ring), shape)
    source = written(tmp_path / "in.gpkg", [(curved.ExportToIsoWkt(), "a")], shape=shape)
    plain, whole = (vertices(move(source, f"out{each}"))[:, :2] for each in (suffix, ".gpkg"))
    assert len(plain) == 4 and plain == pytest.approx(whole, abs=1e-8, rel=0)


@pytest.mark.parametrize("last", [3, 2**40])
def test_the_ids_of_deleted_features_are_not_given_out_again(last, move, tmp_path):
    source = written(tmp_path / "in.gpkg", [(POINT, "a"), (POINT, "b")])
    with closing(sqlite3.connect(source)) as database, database:
        database.execute("UPDATE sqlite_sequence SET seq = ?", [last])
    for name in ("out.gpkg", "out.gpkg|layername=added"):
        move(source, name)
    with closing(sqlite3.connect(tmp_path / "out.gpkg")) as database:
        found = dict(database.execute("SELECT name, seq FROM sqlite_sequence"))
    assert (found["out"], found["added"]) == (last, last)
