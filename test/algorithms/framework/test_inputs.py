import sys

import pytest
from osgeo import gdal
from qgis.core import (
    QgsApplication,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProject,
)

from support.layers import column, memory_layer, run, save, saved, write_pairs
from support.truth import ORIGIN, control, exact_model


def points(count=5):
    rows = [(f"POINT({ORIGIN[0] + 100 + n} {ORIGIN[1] + 100})", n) for n in range(count)]
    return memory_layer("Point?crs=EPSG:2393&field=n:int", rows)


@pytest.fixture
def model(tmp_path):
    return saved(exact_model(), tmp_path)


@pytest.mark.parametrize("holder", ["job.gpkg", "folder"])
def test_a_plain_path_to_several_layers_is_refused_by_their_names(holder, model, tmp_path):
    path = tmp_path / holder
    for name in ("marks", "fences"):
        if holder == "folder":
            path.mkdir(exist_ok=True)
        save(points(), path / f"{name}.shp" if path.is_dir() else path, name)
    jobs = [
        ("transformvector", {"INPUT": path, "MODEL": model, "OUTPUT": "memory:"}),
        ("fit", {"INPUT": QgsProcessingFeatureSourceDefinition(str(path))}),
    ]
    for algorithm, parameters in jobs:
        with pytest.raises(
            QgsProcessingException, match=r"2 layers: (marks|fences) and (marks|fences)"
        ):
            run(algorithm, **parameters)
    named = run("transformvector", INPUT=f"{path}|layername=fences", MODEL=model, OUTPUT="memory:")
    assert named["OUTPUT"].featureCount() == 5


def test_a_plain_path_to_several_rasters_is_refused(model, tmp_path):
    image = gdal.GetDriverByName("MEM").Create("", 4, 4)
    image.SetGeoTransform((ORIGIN[0] + 100, 1, 0, ORIGIN[1] + 300, 0, -1))
    for name in ("east", "west"):
        options = [f"RASTER_TABLE={name}", "APPEND_SUBDATASET=YES"]
        gdal.GetDriverByName("GPKG").CreateCopy(str(tmp_path / "a.gpkg"), image, options=options)
    with pytest.raises(QgsProcessingException, match=r"2 layers: .*east.* and .*west"):
        run("transformraster", INPUT=tmp_path / "a.gpkg", MODEL=model, OUTPUT=tmp_path / "o.tif")


def test_a_table_of_styles_is_no_second_layer(tmp_path):
    table = write_pairs(tmp_path / "in.csv", *control())
    run("fit", INPUT=table, RESIDUALS=tmp_path / "r.gpkg")
    assert run("fit", INPUT=tmp_path / "r.gpkg")["POINTS_USED"] == 50


@pytest.mark.parametrize(
    ("selected", "expression", "limit", "expected"),
    [
        (True, "", -1, [0, 2, 3]),
        (True, "", 2, [0, 2]),
        (False, "n > 1", -1, [2, 3, 4]),
        (True, "n > 1", -1, [2, 3]),
    ],
)
def test_a_selection_a_filter_and_a_limit_combine(selected, expression, limit, expected, model):
    layer = QgsProject.instance().addMapLayer(points())
    layer.selectByExpression("n IN (0, 2, 3)")
    source = QgsProcessingFeatureSourceDefinition(layer.id(), selected, limit)
    try:
        if expression and not hasattr(source, "filterExpression"):
            pytest.skip("this QGIS has no filter for a parameter")
        source.filterExpression = expression
        moved = run("transformvector", INPUT=source, MODEL=model, OUTPUT="memory:")["OUTPUT"]
    finally:
        QgsProject.instance().removeMapLayer(layer)
    assert column(moved, "n") == expected


def test_only_a_dialog_offers_the_last_model(tmp_path):
    run("fit", INPUT=write_pairs(tmp_path / "in.csv", *control()), MODEL=tmp_path / "last.json")
    for name in ("transformvector", "transformraster", "checkmodel", "export", "errormap"):
        algorithm = QgsApplication.processingRegistry().createAlgorithmById(f"shiftfit:{name}")
        parameter = algorithm.parameterDefinition("MODEL")
        assert parameter.defaultValueForGui() == str(tmp_path / "last.json")
        assert not parameter.defaultValue()
    with pytest.raises(QgsProcessingException, match="MODEL"):
        run("transformvector", INPUT=points(), OUTPUT="memory:")


@pytest.mark.parametrize(
    ("name", "version", "message"),
    [
        ("numpy", "1.20.3", "numpy 1.21 or later.* has 1.20.3. Install python3-numpy"),
        ("osgeo.gdal", "3.3.2", "GDAL 3.6 or later.* has 3.3.2"),
        ("charset_normalizer", None, "pip install --upgrade charset_normalizer"),
    ],
)
def test_a_run_names_the_library_to_install(name, version, message, monkeypatch):
    if version:
        monkeypatch.setattr(f"{name}.__version__", version)
    else:
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(QgsProcessingException, match=message):
        run("fit", INPUT=points())


def test_a_script_may_give_ids_as_a_list(tmp_path):
    table = write_pairs(tmp_path / "in.csv", *control(), id=range(50))
    assert run("fit", INPUT=table, OFF_IDS=[3, "4"])["POINTS_USED"] == 48
