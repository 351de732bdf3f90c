"""Runs algorithms as the desktop does, in tasks whose threads end afterwards.

It is a program of its own, since QGIS must not have built the CRSs before, and may crash.
Usage: desktop.py FOLDER, where FOLDER holds the samples. It prints what it found as JSON.
"""

import json
import os
import sys
import time
from pathlib import Path

from tools.session import start_qgis

start_qgis()

from qgis.core import (  # noqa: E402
    QgsApplication,
    QgsCoordinateReferenceSystem,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingModelAlgorithm,
    QgsProject,
    QgsRasterLayer,
    QgsVectorLayer,
)
from qgis.PyQt import sip  # noqa: E402
from qgis.PyQt.QtCore import QCoreApplication, QEventLoop, QThreadPool  # noqa: E402

from support.layers import Log  # noqa: E402

WKT2 = QgsCoordinateReferenceSystem.WktVariant.WKT_PREFERRED
POOLS = [QThreadPool.globalInstance(), *QgsApplication.taskManager().findChildren(QThreadPool)]


def in_task(algorithm, parameters, remove=()):
    """The results. The layers to `remove` are deleted after the run is prepared."""
    context, log, loop, outcome = QgsProcessingContext(), Log(), QEventLoop(), {}
    context.setProject(QgsProject.instance())
    task = QgsProcessingAlgRunnerTask(algorithm, parameters, context, log)
    QgsProject.instance().removeMapLayers(list(remove))
    task.executed.connect(lambda ok, results: (outcome.update(results, ok=ok), loop.quit()))
    QgsApplication.taskManager().addTask(task)
    loop.exec()
    assert outcome.pop("ok"), f"{algorithm.id()}: {log.text}"
    return outcome


def end_threads():
    for pool in POOLS:
        pool.waitForDone()  # It also ends the pool's threads.
    time.sleep(0.05)
    QCoreApplication.processEvents()


def crs_of(source):
    layer = QgsRasterLayer(source) if source.endswith(".tif") else QgsVectorLayer(source)
    return layer.crs()


def main(jobs):
    registry, hollow = QgsApplication.processingRegistry(), []
    for job in jobs:
        algorithm, parameters = registry.algorithmById(job["algorithm"]), job["parameters"]
        if algorithm is None:
            algorithm = QgsProcessingModelAlgorithm()
            assert algorithm.fromFile(job["algorithm"])
        loaded = {}
        for name in job.get("removed", ()):
            kind = QgsRasterLayer if parameters[name].endswith((".tif", ".png")) else QgsVectorLayer
            layer = QgsProject.instance().addMapLayer(kind(parameters[name], name))
            loaded[name] = layer.id()
        in_task(algorithm, {**parameters, **loaded}, loaded.values())
        assert not loaded or sip.isdeleted(layer)

        def built(job=job):
            codes = map(QgsCoordinateReferenceSystem, job.get("codes", ()))
            return [*codes, *map(crs_of, job.get("layers", ()))]

        in_use = built()  # The main thread uses them while the task's thread still lives.
        assert all(crs.toWkt(WKT2) for crs in in_use), job
        end_threads()
        hollow += [f"{job['algorithm']} {crs.authid()}" for crs in built() if not crs.toWkt(WKT2)]
    print(json.dumps(hollow), flush=True)  # noqa: T201


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    main(json.loads(Path("jobs.json").read_text()))
    os._exit(0)
