import pytest
from osgeo import gdal
from qgis.core import QgsPointXY, QgsProcessingException, QgsProject, QgsRasterLayer

from support.layers import opened, run, saved, write_pairs
from support.truth import ORIGIN, control, exact_model


@pytest.fixture
def project():
    yield QgsProject.instance()
    QgsProject.instance().removeAllMapLayers()


@pytest.mark.parametrize("name", ["r.gpkg", "r.shp", "r.geojson"])
def test_a_loaded_layer_shows_the_rerun_and_keeps_its_look(name, project, tmp_path):
    few = write_pairs(tmp_path / "few.csv", *control(20))
    many = write_pairs(tmp_path / "many.csv", *control(50), note=["new"] * 50)
    job = {"RESIDUALS": tmp_path / name, "SOURCE_CRS": "EPSG:2393"}
    layer = project.addMapLayer(opened(run("fit", INPUT=few, **job)["RESIDUALS"]))
    layer.setOpacity(0.5)
    assert len(list(layer.getFeatures())) == layer.featureCount() == 20
    run("fit", INPUT=many, **{**job, "SOURCE_CRS": "EPSG:2392"})
    assert [feature["note"] for feature in layer.getFeatures()] == ["new"] * 50
    assert (layer.featureCount(), layer.crs().authid(), layer.opacity()) == (50, "EPSG:2392", 0.5)


def test_a_loaded_raster_shows_the_rerun(project, tmp_path):
    def moved(size, value):
        path = str(tmp_path / f"in{size}.tif")
        source = gdal.GetDriverByName("GTiff").Create(path, size, size)
        source.SetGeoTransform((ORIGIN[0] + 100, 1, 0, ORIGIN[1] + 300, 0, -1))
        source.GetRasterBand(1).Fill(value)
        del source
        return run("transformraster", INPUT=path, MODEL=model, OUTPUT=tmp_path / "out.tif")

    def middle():
        return layer.dataProvider().sample(QgsPointXY(layer.extent().center()), 1)[0]

    model = saved(exact_model(1), tmp_path)
    layer = project.addMapLayer(QgsRasterLayer(moved(10, 7)["OUTPUT"]))
    assert middle() == 7
    moved(40, 9)
    assert middle() == 9 and layer.width() >= 40 and layer.extent().width() > 39


def test_unsaved_edits_are_not_overwritten(project, tmp_path):
    job = {"INPUT": write_pairs(tmp_path / "in.csv", *control()), "HULL": tmp_path / "h.gpkg"}
    layer = project.addMapLayer(opened(run("fit", **job)["HULL"]))
    layer.startEditing()
    layer.changeAttributeValue(1, 1, "mine")
    with pytest.raises(QgsProcessingException, match="unsaved edits"):
        run("fit", **job)
    layer.rollBack()
