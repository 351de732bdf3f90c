import filecmp
import hashlib
import shutil
import sys

import pytest
from qgis.core import (
    QgsApplication,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProcessingModelParameter,
    QgsProcessingParameterString,
)

from shiftfit.core import load_model
from support.commands import call, redo
from support.layers import MEMORY, Log, opened, run
from tools.session import ROOT, start_qgis

SAMPLES = ROOT / "samples"
JOB = {
    "FILE": str(SAMPLES / "old.txt"),
    "TARGET_FILE": str(SAMPLES / "new.txt"),
    "SOURCE_CRS": "EPSG:2393",
    "TARGET_CRS": "EPSG:3067",
    "INPUT": str(SAMPLES / "parcels.geojson"),
}


def algorithm(name):
    return QgsApplication.processingRegistry().algorithmById(f"shiftfit:{name}")


def test_every_algorithm_and_parameter_is_explained():
    algorithms = QgsApplication.processingRegistry().providerById("shiftfit").algorithms()
    assert len(algorithms) == 15
    for each in algorithms:
        assert each.tags() and "Example:" in each.shortHelpString()
        assert not each.icon().pixmap(16).isNull()
        assert all(parameter.help() for parameter in each.parameterDefinitions())


@pytest.mark.parametrize(
    ("name", "parameter", "choices"),
    [
        ("fit", "CRITERION", "auto,holdout,kfold,loo,variance,ftest,aicc,bic"),
        ("fit", "KIND", "auto,shift,rigid,helmert,polynomial"),
        ("fitcurve", "BLUNDERS", "exclude,flag"),
        ("fitsurface", "CORRECTION", "none,auto,smooth,exact"),
        ("transformvector", "OUTSIDE", "stop,skip,fallback,extrapolate"),
        ("transformraster", "RESAMPLING", "nearest,bilinear,cubic,Lanczos"),
        (
            "export",
            "FORMAT",
            "PROJ pipeline,WKT2 CRS,PROJ tinshift JSON,PostGIS SQL,coefficients CSV,QGIS .points",
        ),
    ],
)
def test_choices_keep_their_positions(name, parameter, choices):
    assert ",".join(algorithm(name).parameterDefinition(parameter).options()).startswith(choices)


def test_unloading_leaves_nothing_behind():
    plugin = start_qgis()[1]
    plugin.unload()
    assert QgsApplication.processingRegistry().providerById("shiftfit") is None
    plugin.initGui()
    assert algorithm("fit")


def test_the_provider_loads_without_the_engine_and_a_run_says_what_to_install():
    script = (
        "import sys; sys.modules['shapely'] = sys.modules['shapely.geometry'] = None\n"
        "from tools.session import start_qgis; start_qgis(); import processing\n"
        "assert not {'shiftfit.core.fitting', 'shiftfit.adapters.gdal_calls'} & {*sys.modules}\n"
        "processing.run('shiftfit:fit', {'INPUT': 'samples/control.csv'})"
    )
    assert (
        "needs the Python package shapely"
        in call(sys.executable, "-c", script, check=False, cwd=ROOT).stderr
    )


@pytest.mark.parametrize("interface", ["modeler", "qgis_process"])
@pytest.mark.parametrize(
    ("name", "settings", "transforms"),
    [
        ("import_fit_transform", {}, True),
        ("transform_if_passed", {"TOLERANCE": 0.05}, True),
        ("transform_if_passed", {"TOLERANCE": 0.01}, False),
    ],
)
def test_the_shipped_models_run(name, settings, transforms, interface, installed, tmp_path):
    import processing

    path, model = str(SAMPLES / f"{name}.model3"), QgsProcessingModelAlgorithm()
    assert model.fromFile(path)
    files = {"Report": "r.html", "Model": "m.json", "Residuals": "r.gpkg", "Transformed": "t.gpkg"}
    outputs = {
        d.name(): str(tmp_path / files[d.description()])
        for d in model.destinationParameterDefinitions()
    }
    if settings:
        outputs = {name: path for name, path in outputs.items() if not path.endswith(".json")}
    if interface == "modeler":
        processing.run(model, {**JOB, **settings, **outputs}, feedback=Log())
    else:
        installed.run(path, **JOB, **settings, **outputs)
    assert (tmp_path / "r.html").exists() and (tmp_path / "t.gpkg").exists() == transforms
    if transforms:
        layer = opened(tmp_path / "t.gpkg")
        assert (layer.featureCount(), layer.crs().authid()) == (30, "EPSG:3067")


def run_shipped(outputs, log=None, **inputs):
    import processing

    model = QgsProcessingModelAlgorithm()
    assert model.fromFile(str(SAMPLES / "import_fit_transform.model3"))
    destinations = {
        d.name(): str(outputs.get(d.description(), MEMORY))
        for d in model.destinationParameterDefinitions()
    }
    processing.run(model, {**JOB, **inputs, **destinations}, feedback=log or Log())


@pytest.mark.parametrize("name", ["FILE", "INPUT"])
@pytest.mark.parametrize("output", ["Residuals", "Report"])
def test_no_step_overwrites_an_input_of_its_processing_model(name, output, tmp_path):
    copy, log = shutil.copy(JOB[name], tmp_path), Log()
    with pytest.raises(QgsProcessingException) as refusal:
        run_shipped({output: copy}, log, **{name: copy})
    assert "overwrite" in log.text + str(refusal.value)
    assert filecmp.cmp(copy, JOB[name], shallow=False)


def test_a_processing_models_text_may_name_an_output_again(tmp_path):
    import processing

    model, child = QgsProcessingModelAlgorithm(), QgsProcessingModelChildAlgorithm("shiftfit:fit")
    model.addModelParameter(
        QgsProcessingParameterString("path"), QgsProcessingModelParameter("path")
    )
    source = QgsProcessingModelChildParameterSource
    child.addParameterSources("INPUT", [source.fromStaticValue(str(SAMPLES / "control.csv"))])
    child.addParameterSources("REPORT", [source.fromModelParameter("path")])
    model.addChildAlgorithm(child)
    (tmp_path / "r.html").write_text("old")
    processing.run(model, {"path": str(tmp_path / "r.html")}, feedback=Log())
    assert "ShiftFit chose" in (tmp_path / "r.html").read_text("utf-8")


def test_a_chained_fits_report_has_the_files_and_commands_to_redo_it(
    installed, tmp_path, monkeypatch
):
    run_shipped({"Report": tmp_path / "first.html", "Model": tmp_path / "first.json"})
    report = (tmp_path / "first.html").read_text("utf-8")
    for name in ("old.txt", "new.txt"):
        assert hashlib.sha256((SAMPLES / name).read_bytes()).hexdigest() in report
    monkeypatch.chdir(tmp_path)
    redo(installed, report, "Import command")
    redo(installed, report, MODEL="again.json")
    first, again = map(load_model, ("first.json", "again.json"))
    assert again.frames == first.frames
    marks = first.control.source.T
    assert again.transform(marks) == pytest.approx(first.transform(marks), abs=1e-6)


def test_a_report_gives_no_command_that_would_fit_other_points(tmp_path):
    def report(layer):
        run("fit", INPUT=layer, REPORT=tmp_path / "r.html")
        return (tmp_path / "r.html").read_text("utf-8")

    layer = run("importcontrol", FILE=SAMPLES / "control.csv", OUTPUT=MEMORY)["OUTPUT"]
    assert "Import command" in report(layer)
    layer.dataProvider().changeAttributeValues({1: {layer.fields().indexOf("role"): "off"}})
    assert "Import command" not in report(layer)
    limited = report(QgsProcessingFeatureSourceDefinition(str(SAMPLES / "control.csv"), False, 30))
    assert "a filter" in limited and "INPUT=&lt;control&gt;" in limited


def test_samples_install_and_overwrite_no_change(tmp_path):
    run("installsamples", OUTPUT=tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {path.name for path in SAMPLES.iterdir()}
    (tmp_path / "old.txt").write_text("mine")
    with pytest.raises(QgsProcessingException, match="differs"):
        run("installsamples", OUTPUT=tmp_path)
