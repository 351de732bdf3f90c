"""What QGIS's desktop needs of a run in a background task."""

import json
import os
import shutil
import sys

from qgis.core import (
    QgsApplication,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
)

from support.commands import call
from support.layers import run
from tools.session import ROOT


def job(name, removed=(), codes=(), layers=(), **parameters):
    """Each job names CRSs that no job before it has used, so that QGIS has not built them."""
    algorithm = name if name.endswith(".model3") else f"shiftfit:{name}"
    codes = [f"EPSG:{code}" for code in codes]
    checks = {"removed": removed, "codes": codes, "layers": layers}
    return {"algorithm": algorithm, "parameters": parameters, **checks}


def relabelled(model, source, target, folder):
    """The samples' model under other CRSs, which then come from a file alone."""
    run(
        "fit",
        INPUT=folder / "control.csv",
        SOURCE_CRS=f"EPSG:{source}",
        TARGET_CRS=f"EPSG:{target}",
        MODEL=folder / model,
    )
    return model


def fixed_model(folder):
    """A Processing model whose one step has a path and a code as fixed values."""
    run(
        "importcontrol",
        FILE=folder / "control.csv",
        SOURCE_CRS="EPSG:3386",
        OUTPUT=folder / "c.shp",
    )
    model, step = QgsProcessingModelAlgorithm(), QgsProcessingModelChildAlgorithm("shiftfit:fit")
    for name, value in {"INPUT": str(folder / "c.shp"), "TARGET_CRS": "EPSG:3881"}.items():
        step.addParameterSources(
            name, [QgsProcessingModelChildParameterSource.fromStaticValue(value)]
        )
    model.addChildAlgorithm(step)
    assert model.toFile(str(folder / "fixed.model3"))
    return "fixed.model3"


def jobs(folder):
    shipped = QgsProcessingModelAlgorithm()
    assert shipped.fromFile(str(folder / "import_fit_transform.model3"))
    outputs = {
        each.description(): each.name() for each in shipped.destinationParameterDefinitions()
    }
    (folder / "parcels").mkdir()
    shutil.copy(folder / "parcels.geojson", folder / "parcels")
    return [
        job(
            "importcontrol",
            codes=[2391, 3873],
            layers=["control.gpkg"],
            FILE="control.csv",
            SOURCE_CRS="EPSG:2391",
            TARGET_CRS="EPSG:3873",
            OUTPUT="control.gpkg",
        ),
        job("fit", ["INPUT"], [3873], INPUT="control.gpkg", HULL="memory:", MODEL="m.json"),
        job("checkmodel", ["INPUT"], INPUT="check.csv", MODEL="m.json", RESIDUALS="memory:"),
        job(
            "errormap",
            codes=[2392],
            layers=["error.tif", "suggested.gpkg"],
            MODEL=relabelled("a.json", 2392, 3874, folder),
            RESOLUTION=200,
            SUGGEST=1,
            OUTPUT="error.tif",
            SUGGESTED="suggested.gpkg",
        ),
        job("export", codes=[3874], MODEL="a.json", FORMAT=1, OUTPUT="crs.wkt"),
        job("transformlist", codes=[3874], FILE="old.txt", MODEL="a.json", OUTPUT="moved.txt"),
        job(
            "transformfolder",
            codes=[2393, 3875],
            layers=["parcels.geojson", "moved/parcels.geojson"],
            INPUT="parcels",
            MODEL=relabelled("b.json", 2393, 3875, folder),
            OUTPUT="moved",
        ),
        job(
            "transformpackage",
            codes=[3876],
            layers=["cadastre.gpkg", "moved.gpkg"],
            INPUT="cadastre.gpkg",
            MODEL=relabelled("c.json", 2393, 3876, folder),
            OUTPUT="moved.gpkg",
        ),
        *(
            job(
                "transformvector",
                ["INPUT"],
                [code],
                INPUT="parcels.geojson",
                MODEL=relabelled(f"{code}.json", 2393, code, folder),
                OUTPUT=output,
            )
            for code, output in ((3877, "memory:"), (3878, "TEMPORARY_OUTPUT"))
        ),
        job(
            "transformraster",
            ["INPUT"],
            [3879],
            ["dem_new.tif"],
            INPUT="dem.tif",
            MODEL=relabelled("d.json", 2393, 3879, folder),
            OUTPUT="dem_new.tif",
        ),
        job(
            "import_fit_transform.model3",
            codes=[3880],
            layers=["chained.shp", "residuals.gpkg"],
            FILE="old.txt",
            TARGET_FILE="new.txt",
            SOURCE_CRS="EPSG:2393",
            TARGET_CRS="EPSG:3880",
            INPUT="parcels.geojson",
            **{outputs["Transformed"]: "chained.shp", outputs["Residuals"]: "residuals.gpkg"},
        ),
        job(fixed_model(folder), codes=[3386, 3881], layers=["c.shp"]),
        job(
            "matchcontrol",
            ["SOURCE", "TARGET"],
            SOURCE="old.geojson",
            SOURCE_ID="id",
            TARGET="new.geojson",
            TARGET_ID="id",
            OUTPUT="memory:",
        ),
        job("fitcurve", ["INPUT"], INPUT="heights.csv", X_FIELD="y", Y_FIELD="shift"),
        job(
            "fitsurface",
            ["INPUT"],
            [2394],
            INPUT="heights.csv",
            VALUE_FIELD="shift",
            SOURCE_CRS="EPSG:2394",
            HULL="memory:",
        ),
        job(
            "importcontrol",
            codes=[4937],
            FILE="gnss.csv",
            TARGET_FILE="grid.csv",
            SOURCE_CRS="EPSG:4937",
            OUTPUT="site.gpkg",
        ),
        job("fitsite", ["INPUT"], [4258], INPUT="site.gpkg", UNIT="m", HULL="memory:"),
        job("installsamples", OUTPUT="again"),
    ]


def test_every_algorithm_runs_in_a_task_without_its_layers_and_leaves_every_crs_whole(tmp_path):
    folder = shutil.copytree(ROOT / "samples", tmp_path / "samples")
    provider = QgsApplication.processingRegistry().providerById("shiftfit")
    known = {algorithm.id() for algorithm in provider.algorithms()}
    planned = [j for j in jobs(folder) if j["algorithm"] in known or ":" not in j["algorithm"]]
    assert known <= {each["algorithm"] for each in planned}
    (folder / "jobs.json").write_text(json.dumps(planned))
    paths = os.pathsep.join([str(ROOT), str(ROOT / "test"), os.environ.get("PYTHONPATH", "")])
    done = call(
        sys.executable, "-m", "support.desktop", folder, env={**os.environ, "PYTHONPATH": paths}
    )
    assert json.loads(done.stdout.splitlines()[-1]) == []
