import sqlite3
from contextlib import closing

import pytest
from osgeo import ogr
from qgis.core import (
    QgsProcessingException,
    QgsProcessingOutputLayerDefinition,
    QgsProject,
    QgsVectorLayer,
    QgsVectorLayerJoinInfo,
)

from shiftfit.core import fit_transformation
from support.layers import MEMORY, Log, column, memory_layer, opened, run, save, write_pairs
from support.truth import control


@pytest.fixture
def table(tmp_path):
    return write_pairs(tmp_path / "in.csv", *control())


def layers_in(path):
    dataset = ogr.Open(str(path))
    return {
        layer.GetName(): layer.GetFeatureCount()
        for layer in dataset
        if layer.GetName() != "layer_styles"
    }


def candidates():
    return len(fit_transformation(*control()).scores)


def precious(path, name):
    return save(memory_layer("Point?crs=EPSG:3067&field=n:int", [("POINT(1 2)", 5)]), path, name)


def test_the_other_layers_of_a_geopackage_are_kept_and_a_rerun_replaces_only_ours(table, tmp_path):
    package = precious(precious(tmp_path / "job.gpkg", "job"), "roads")
    for _ in range(2):
        result = run("fit", INPUT=table, RESIDUALS=package)
        assert layers_in(package) == {"job": 1, "roads": 1, "job_residuals": 50}
    assert opened(result["RESIDUALS"]).featureCount() == 50


def test_several_outputs_share_one_geopackage(table, tmp_path):
    package = tmp_path / "job.gpkg"
    result = run(
        "fit",
        INPUT=table,
        RESIDUALS=package,
        HULL=package,
        SCORES=f"ogr:dbname='{package}' table=\"my scores\"",
    )
    assert layers_in(package) == {"residuals": 50, "hull": 1, "my scores": candidates()}
    assert [opened(result[name]).featureCount() for name in ("RESIDUALS", "HULL", "SCORES")] == [
        50,
        1,
        candidates(),
    ]


def test_a_new_layer_may_join_the_inputs_geopackage_but_not_replace_the_input(table, tmp_path):
    package = save(opened(table), tmp_path / "job.gpkg", "marks")
    source = f"{package}|layername=marks"
    run("fit", INPUT=source, HULL=f"ogr:dbname='{package}' table=\"hull\" (geom)")
    for clash in (package, f"ogr:dbname='{package}' table=\"Marks\" (geom)"):
        with pytest.raises(QgsProcessingException, match="overwrite"):
            run("fit", INPUT=source, HULL=clash)
    assert layers_in(package) == {"marks": 50, "hull": 1}


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        ({"SCORES": "in.csv"}, "overwrite"),
        ({"REPORT": "link.html"}, "overwrite"),
        ({"REPORT": "same.txt", "MODEL": "same.txt"}, "overwrite"),
        ({"HULL": "HULL.SHP"}, "lower case"),
        ({"MODEL": "m.json", "REPORT": "missing/r.html"}, "folder that exists"),
    ],
)
def test_an_unsafe_destination_is_refused(outputs, message, table, tmp_path):
    (tmp_path / "link.html").symlink_to(table)
    before = table.read_bytes()
    with pytest.raises(QgsProcessingException, match=message):
        run("fit", INPUT=table, **{name: tmp_path / file for name, file in outputs.items()})
    assert table.read_bytes() == before and len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("percent", [0, 30, 80, 100])
def test_a_cancel_leaves_nothing(percent, table, tmp_path):
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        run(
            "fit",
            Log(percent),
            INPUT=table,
            MODEL=tmp_path / "m.json",
            HULL=tmp_path / "h.shp",
            RESIDUALS=tmp_path / "r.gpkg",
        )
    assert list(tmp_path.iterdir()) == [table]


def test_an_old_prj_does_not_label_a_new_shapefile(table, tmp_path):
    hull = precious(tmp_path / "hull.shp", None)
    run("fit", INPUT=table, HULL=hull)
    assert not opened(hull).crs().isValid()


def test_geojson_without_a_crs_does_not_pass_silently(table, tmp_path):
    log = Log()
    run("fit", log, INPUT=table, HULL=tmp_path / "hull.geojson")
    assert "read back as EPSG:4326" in log.text


def test_styles_are_stored_in_a_geopackage_written_headless(installed, table, tmp_path):
    result = installed.run(
        "shiftfit:fit", INPUT=table, RESIDUALS=tmp_path / "r.gpkg", HULL=tmp_path / "h.gpkg"
    )
    residuals, hull = (QgsVectorLayer(result[name]) for name in ("RESIDUALS", "HULL"))
    assert "Arrows × " in residuals.renderer().rootRule().children()[0].label()
    assert residuals.labelsEnabled()
    assert hull.renderer().symbol().symbolLayer(0).properties()["style"] == "no"


@pytest.mark.parametrize("destination", [MEMORY, "r.shp"])
def test_a_loaded_output_arrives_styled(destination, table, tmp_path):
    import processing

    project = QgsProject.instance()
    project.removeAllMapLayers()
    sink = destination if destination == MEMORY else str(tmp_path / destination)
    parameters = {
        "INPUT": str(table),
        "RESIDUALS": QgsProcessingOutputLayerDefinition(sink, project),
    }
    processing.runAndLoadResults("shiftfit:fit", parameters, feedback=Log())
    (layer,) = project.mapLayers().values()
    assert layer.renderer().type() == "RuleRenderer" and len(column(layer, "res")) == 50
    project.removeAllMapLayers()


def test_another_output_of_ours_in_a_geopackage_is_kept(table, tmp_path):
    run("fit", INPUT=table, SCORES=tmp_path / "job.gpkg")
    run("fit", INPUT=table, HULL=tmp_path / "job.gpkg")
    assert layers_in(tmp_path / "job.gpkg") == {"job": candidates(), "job_hull": 1}


def test_the_file_behind_a_vrt_is_not_overwritten(table, tmp_path):
    layer = f'<OGRVRTLayer name="in"><SrcDataSource>{table}</SrcDataSource></OGRVRTLayer>'
    (tmp_path / "view.vrt").write_text(f"<OGRVRTDataSource>{layer}</OGRVRTDataSource>")
    with pytest.raises(QgsProcessingException, match="overwrite"):
        run("fit", INPUT=tmp_path / "view.vrt", SCORES=table)


@pytest.mark.parametrize("way", ["join", "query", "embedded"])
def test_the_file_behind_a_join_or_a_virtual_layer_is_not_overwritten(way, table, tmp_path):
    package = save(opened(table), tmp_path / "marks.gpkg")
    behind = QgsProject.instance().addMapLayer(QgsVectorLayer(str(package), "marks"))
    if way == "join":
        layer, join = opened(table), QgsVectorLayerJoinInfo()
        join.setJoinLayer(behind)
        join.setJoinFieldName("src_x")
        join.setTargetFieldName("src_x")
        assert layer.addJoin(join)
    else:
        source = "" if way == "query" else f"layer=ogr:{package}:own:UTF-8&"
        name = "marks" if way == "query" else "own"
        layer = QgsVectorLayer(f"?{source}query=select * from {name}", "view", "virtual")
    with pytest.raises(QgsProcessingException, match="behind the input INPUT"):
        run("fit", INPUT=layer, HULL=package)
    QgsProject.instance().removeAllMapLayers()
    assert layers_in(package) == {"marks": 50}


def test_a_temporary_layer_without_a_crs_gets_none(table):
    results = run("fit", INPUT=table, RESIDUALS=MEMORY, HULL="TEMPORARY_OUTPUT")
    assert not results["RESIDUALS"].crs().isValid() and not results["HULL"].crs().isValid()


def test_layers_may_have_names_that_are_not_ascii(table, tmp_path):
    control, shared = tmp_path / "pisteitä.gpkg", tmp_path / "jäännös.gpkg"
    for _ in range(2):
        run("importcontrol", FILE=table, OUTPUT=control)
        run("fit", INPUT=control, RESIDUALS=f"{shared}|layername=päät", HULL=shared)
    with closing(sqlite3.connect(shared)) as database:
        assert database.execute("SELECT count(*) FROM päät").fetchone() == (50,)
