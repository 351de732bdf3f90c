"""What a moved layer keeps beside its geometry. The files are read back without ShiftFit."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from osgeo import gdal, ogr
from qgis.core import (
    QgsFeature,
    QgsGeometry,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProject,
    QgsVectorLayerUtils,
)
from qgis.PyQt.QtGui import QColor

from support.layers import MEMORY, column, memory_layer, opened, run, save, saved
from support.truth import ORIGIN, exact_model
from tools.session import ROOT

CASES = ROOT / "test" / "cases"
POINT = f"POINT({ORIGIN[0] + 100} {ORIGIN[1] + 100})"
EXACT = '{"b":1,"a":12345678901234567890,"c":1.10}'


@pytest.fixture(scope="module")
def case_model(qgis, tmp_path_factory):
    crss = {"SOURCE_CRS": "EPSG:2393", "TARGET_CRS": "EPSG:3067"}
    path = tmp_path_factory.mktemp("model") / "m.json"
    return run("fit", INPUT=CASES / "ctl.csv", MODEL=path, **crss)["MODEL"]


@pytest.fixture
def move(case_model, tmp_path):
    def through(source, name="out.gpkg", **parameters):
        output = name if name in (MEMORY, "memory:") else tmp_path / name
        job = {"INPUT": source, "MODEL": case_model, "OUTPUT": output, **parameters}
        return run("transformvector", **job)["OUTPUT"]

    yield through
    QgsProject.instance().removeAllMapLayers()


@pytest.fixture
def package(tmp_path):
    """domain.gpkg, with a stored style and two kinds of metadata."""
    path = shutil.copy(CASES / "domain.gpkg", tmp_path / "in.gpkg")
    dataset = ogr.Open(str(path), 1)
    dataset.GetLayer(0).SetMetadata({"DESCRIPTION": "Made up", "OWNER": "The town"})
    del dataset
    layer = opened(f"{path}|layername=j0")
    layer.renderer().symbol().setColor(QColor("#123456"))
    layer.saveStyleToDatabase("own", "", True, "")
    metadata = layer.metadata()
    metadata.setAbstract("Made up")
    layer.setMetadata(metadata)
    assert layer.saveDefaultMetadata()[1]
    return path


def rows(path, query):
    with closing(sqlite3.connect(str(path).split("|")[0])) as database:
        return database.execute(query).fetchall()


def values(path, name):
    dataset = ogr.Open(str(path))
    return [feature[name] for feature in dataset.GetLayer(0)]


def narrowed(path, how):
    layer = QgsProject.instance().addMapLayer(opened(path))
    if how == "selection":
        layer.selectAll()
        return QgsProcessingFeatureSourceDefinition(layer.id(), True)
    if how == "editing":
        layer.startEditing()
    return layer


@pytest.mark.parametrize("how", ["path", "selection", "editing", "temporary", "added"])
def test_a_geopackage_layer_keeps_all_that_describes_it(how, package, move, tmp_path):
    if how == "added":
        save(memory_layer("Point?crs=EPSG:2393", [(POINT,)]), tmp_path / "out.gpkg", "other")
    source = narrowed(package, how) if how in ("selection", "editing") else package
    shown = opened(move(source, MEMORY if how == "temporary" else "out.gpkg"))
    path = shown.source().split("|")[0]
    dataset = gdal.OpenEx(path)
    layer = dataset.GetLayerByName("output" if how == "temporary" else "out")
    number, use = layer.schema[:2]
    assert (number.IsNullable(), number.IsUnique(), use.GetDefault()) == (0, 1, "1")
    assert shown.fields()[1].alias() == opened(package).fields()[1].alias()
    if how != "added" or shown.fields()[1].alias():  # GDAL 3.6 adds a layer without its aliases.
        aliases = rows(path, "SELECT column_name, name FROM gpkg_data_columns WHERE name NOT NULL")
        assert aliases == [("no", "Parcel number")]
    codes = dataset.GetFieldDomain(use.GetDomainName()).GetEnumeration()
    assert codes == {"1": "farm", "2": "forest"}
    query = "SELECT fid, no, use, j, t FROM "
    assert rows(path, query + layer.GetName()) == rows(package, query + "j0")
    assert layer.schema[2].GetSubType() == ogr.OFSTJSON
    items = layer.GetMetadata()
    assert (items["DESCRIPTION"], items["OWNER"]) == ("Made up", "The town")
    assert shown.metadata().abstract() == "Made up"
    assert shown.renderer().symbol().color().name() == "#123456"


def test_a_columns_title_is_kept_in_a_valid_geopackage(package, move):
    with closing(sqlite3.connect(package)) as database, database:
        database.execute("DELETE FROM gpkg_data_columns WHERE column_name <> 'no'")
        database.execute("UPDATE gpkg_data_columns SET name = NULL, title = 'Number'")
    output = move(package)
    assert rows(output, "SELECT column_name, title FROM gpkg_data_columns") == [("no", "Number")]
    pytest.importorskip("osgeo_utils.samples.validate_gpkg").check(output)


def test_a_second_run_replaces_a_layer_that_has_its_own_description(package, move):
    assert move(package) == move(package)


@pytest.mark.parametrize("name", ["out.shp", "out.fgb", "out.sqlite", "memory:"])
def test_other_formats_keep_the_json_text_the_style_and_the_metadata(name, package, move):
    output = move(package, name)
    assert (column(output, "j") if name == "memory:" else values(output, "j"))[0] == EXACT
    assert column(output, "fid") == [1, 2, 3, 4]
    layer = opened(output)
    if name != "memory:":
        assert layer.renderer().symbol().color().name() == "#123456"
        assert layer.loadDefaultMetadata()[1]
    assert layer.metadata().abstract() == "Made up"


def test_geojson_gets_json_as_objects_with_every_digit(package, move, tmp_path):
    move(package, "out.geojson")
    first = json.loads((tmp_path / "out.geojson").read_text())["features"][0]
    assert (first["id"], first["properties"]["j"]) == (1, json.loads(EXACT))
    assert first["properties"]["t"] == "2024-03-01T10:20:30.250Z"


def test_unsaved_features_and_values_are_moved_with_ids_of_their_own(package, move):
    layer = narrowed(package, "editing")
    geometry = next(layer.getFeatures()).geometry()
    for number in "ab":
        feature = QgsVectorLayerUtils.createFeature(layer, QgsGeometry(geometry), {1: number})
        assert layer.addFeature(QgsFeature(feature))
    layer.changeAttributeValue(2, 3, {"new": 1})
    layer.deleteFeature(4)
    found = rows(move(layer), "SELECT fid, no, j FROM out")
    assert rows(move(layer), "SELECT use FROM out WHERE no = 'a'") == [(1,)]
    layer.rollBack()
    assert found == [
        (1, "0", EXACT),
        (2, "1", '{"new": 1}'),
        (3, "2", "{}"),
        (5, "a", None),
        (6, "b", None),
    ]


@pytest.mark.parametrize("how", ["path", "selection"])
@pytest.mark.parametrize("name", ["out.gpkg", "out.sqlite", "out.geojson"])
def test_geojson_keeps_its_feature_ids(name, how, move):
    source = CASES / "ids.geojson"
    dataset = ogr.Open(move(source if how == "path" else narrowed(source, how), name))
    assert {feature.GetFID() for feature in dataset.GetLayer(0)} == {4711, 815}


@pytest.mark.parametrize("name", ["out.gpkg", "out.shp", "out.fgb", "out.csv"])
def test_lists_and_times_become_text_where_the_format_lacks_them(name, move):
    output = move(CASES / "ids.geojson", name)
    assert sorted(map(json.loads, values(output, "o"))) == [["Smith, J", "Lee"], ["X"]]
    assert sorted(values(output, "tm")) == ["10:20:00", "11:00:00"]
    moments = {text.replace("/", "-").replace(" ", "T")[:26] for text in values(output, "t")}
    assert moments & {"2024-03-01T10:20:30.250+02", "2024-03-01T08:20:30.250+00"}


@pytest.mark.parametrize("name", ["ids.geojson", "house.geojson"])
def test_geojson_to_geojson_changes_only_the_geometry(name, move, tmp_path):
    given = json.loads((CASES / name).read_text())
    first, second = given["features"]
    first["properties"].update(sum=0.1 + 0.2, big=2**60 + 1, nested={"a": [1, None]}, text="[1]")
    second["properties"].update(sum=2, big=0.5)
    given["features"] += [{**first, "id": "a-1", "note": "kept"}, {**second}]
    del given["features"][-1]["id"]
    (tmp_path / name).write_text(json.dumps(given))
    move(tmp_path / name, "out.geojson")
    found = json.loads((tmp_path / "out.geojson").read_text())["features"]
    assert [{**each, "geometry": 0} for each in found] == [
        {**each, "geometry": 0} for each in given["features"]
    ]


@pytest.mark.parametrize("how", ["path", "selection"])
@pytest.mark.parametrize("name", ["out.gpkg", "out.shp", MEMORY])
def test_a_property_of_numbers_and_words_is_kept(name, how, move):
    source = CASES / "house.geojson"
    output = move(source if how == "path" else narrowed(source, how), name)
    assert sorted(column(output, "house")) == ["12", "12a"]


@pytest.mark.parametrize(
    ("kind", "value"), [("double", 1.25e-14), ("double", 1e30), ("long", 2**62)]
)
def test_a_number_that_a_shapefile_would_change_is_refused(kind, value, model, tmp_path):
    layer = memory_layer(f"Point?crs=EPSG:2393&field=v:{kind}", [(POINT, value)])
    with pytest.raises(QgsProcessingException, match=r"would change .* in the field 'v'"):
        run("transformvector", INPUT=layer, MODEL=model, OUTPUT=tmp_path / "out.shp")


def test_a_declared_precision_rounds_nothing(model, tmp_path):
    layer = memory_layer("Point?crs=EPSG:2393&field=v:double(10,2)", [(POINT, 123456789.0625)])
    result = run("transformvector", INPUT=layer, MODEL=model, OUTPUT=tmp_path / "out.shp")
    assert column(result["OUTPUT"], "v") == [123456789.0625]
    assert (tmp_path / "out.dbf").read_bytes().endswith(b"0\x1a")


@pytest.mark.parametrize("name", ["out.gpkg", MEMORY])
def test_the_same_model_is_refused_on_its_own_output_though_the_crs_is_the_same(name, tmp_path):
    job = {"MODEL": saved(exact_model(), tmp_path), "OUTSIDE": 3}
    layer = memory_layer("Point", [(POINT,)])
    there = run(
        "transformvector", INPUT=layer, OUTPUT=name if name == MEMORY else tmp_path / name, **job
    )
    with pytest.raises(QgsProcessingException, match="through this model already"):
        run("transformvector", INPUT=there["OUTPUT"], OUTPUT=MEMORY, **job)
    back = run("transformvector", INPUT=there["OUTPUT"], OUTPUT=MEMORY, INVERSE=True, **job)
    assert (
        run("transformvector", INPUT=back["OUTPUT"], OUTPUT=MEMORY, **job)["OUTPUT"].featureCount()
        == 1
    )


def test_a_second_geometry_column_is_not_dropped(model, tmp_path):
    path = tmp_path / "in.csv"
    path.write_text(f"_WKTa,_WKTb,n\n{POINT},{POINT},1\n")
    with pytest.raises(QgsProcessingException, match="further geometry columns"):
        run("transformvector", INPUT=path, MODEL=model, OUTPUT=MEMORY)


def test_a_titled_layer_can_be_moved_within_its_own_geopackage(package, case_model):
    dataset = gdal.OpenEx(str(package), gdal.OF_UPDATE)
    dataset.GetLayerByName("j0").SetMetadataItem("IDENTIFIER", "Parcels")
    del dataset
    job = {"INPUT": f"{package}|layername=j0", "OUTPUT": f"ogr:dbname='{package}' table=\"new\""}
    run("transformvector", MODEL=case_model, **job)
    assert rows(package, "SELECT identifier FROM gpkg_contents WHERE table_name = 'j0'") == [
        ("Parcels",)
    ]
    assert rows(package, "SELECT j FROM new")[0] == (EXACT,)


def test_a_query_keeps_the_values_of_its_own_rows(package, move):
    query = "SELECT geom, no, t, j FROM j0 WHERE fid > 1 ORDER BY fid DESC"
    found = rows(move(f"{package}|subset={query}"), "SELECT no, j FROM out")
    assert [(no, json.loads(j)) for no, j in found] == [("3", []), ("2", {}), ("1", [1, 2])]


@pytest.mark.parametrize("as_property", [True, False])
def test_geojson_ids_that_repeat_lose_no_feature(as_property, move, tmp_path):
    given = json.loads((CASES / "house.geojson").read_text())
    point = {"type": "Feature", "geometry": given["features"][0]["geometry"]}
    given["features"] = [
        {**point, "properties": {"n": n, "id": number}}
        if as_property
        else {**point, "id": number, "properties": {"n": n}}
        for n, number in enumerate([7, 7, 0, -1, 0])
    ]
    (tmp_path / "in.geojson").write_text(json.dumps(given))
    found = column(move(tmp_path / "in.geojson"), "n")
    assert (found if as_property else sorted(found)) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("name", ["out.gpkg", "out.shp", "memory:"])
def test_a_loaded_result_shows_the_stored_style(name, package, case_model, move, tmp_path):
    import processing

    job = {"INPUT": str(package), "MODEL": case_model}
    job["OUTPUT"] = name if name == "memory:" else str(tmp_path / name)
    processing.runAndLoadResults("shiftfit:transformvector", job)
    (layer,) = QgsProject.instance().mapLayers().values()
    assert layer.renderer().symbol().color().name() == "#123456"
    assert name != "memory:" or layer.customProperty("SHIFTFIT_MODEL")
