"""Every algorithm through Python, processing.run and qgis_process, at three sizes."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, Callable

import numpy as np

from shiftfit import core
from shiftfit.export import export_model
from tools.session import ROOT

from . import sites
from .measuring import process, race, shell, table

Job = tuple[str, int, dict[str, Any], "Callable[[], object] | None"]

_LOADING = """
import time, qgis.core, tools.session as s
application = qgis.core.QgsApplication([], False); application.initQgis()
start = time.perf_counter()
s.register_package(); import shiftfit; plugin = shiftfit.classFactory(None); plugin.initGui()
print(time.perf_counter() - start, flush=True); import os; os._exit(0)
"""
# A child forked from this process would inherit its peak memory, so a small one stands between.
_WATCHING = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def _command(algorithm: str, parameters: dict[str, Any]) -> tuple[float, int]:
    """The seconds and the peak megabytes of qgis_process."""
    arguments = [f"{name}={value}" for name, value in parameters.items()]
    start = time.perf_counter()
    peak = shell(
        sys.executable, "-S", "-c", _WATCHING, "qgis_process", "run", algorithm, "--", *arguments
    )
    return time.perf_counter() - start, int(peak) // 1024


def _control(folder: Path, count: int, ripple: float = 0) -> tuple[Path, np.ndarray, np.ndarray]:
    source, target = sites.control(count, ripple)
    path, header = folder / f"control{count}.csv", "id,src_x,src_y,dst_x,dst_y,dz,src_z,dst_z"
    shift = (target - source)[:, 0]
    heights = np.full(count, 100), 100 + shift
    numbers = np.column_stack([np.arange(count), source, target, shift, *heights])
    np.savetxt(path, numbers, ["%d"] + ["%.3f"] * 7, ",", header=header, comments="")
    return path, source, target


def _list(folder: Path, points: np.ndarray) -> Path:
    path, numbers = folder / "list.csv", np.column_stack([np.arange(len(points)), points])
    np.savetxt(path, numbers, ["%d", "%.3f", "%.3f"], ",", header="id,E,N", comments="")
    return path


def _jobs(folder: Path) -> Iterator[Job]:
    model_path = folder / "site.json"
    model, out = sites.saved_model(model_path, 50), folder / "out.gpkg"
    common = {"REPORT": folder / "r.html", "RESIDUALS": out}
    fitted = {**common, "MODEL": folder / "m.json", "SCORES": folder / "s.gpkg"}
    mapped = {**fitted, "HULL": folder / "h.gpkg"}
    for count in (50, 100_000, 1_000_000):
        path, source, target = _control(folder, count)
        shift, given = (target - source)[:, 0], {"INPUT": path}
        yield "fit", count, {**given, **mapped}, partial(core.fit_transformation, source, target)
        yield (
            "fitsurface",
            count,
            {**given, "VALUE_FIELD": "dz", **mapped},
            partial(core.fit_surface, source, shift),
        )
        in_3d = np.column_stack([source, 0 * shift]), np.column_stack([target, shift])
        yield "fitsite", count, {**given, **mapped}, partial(core.fit_site, *in_3d)
        curve = {**given, "X_FIELD": "src_x", "Y_FIELD": "dz", **fitted}
        yield "fitcurve", count, curve, partial(core.fit_curve, source[:, 0], shift)
        yield (
            "checkmodel",
            count,
            {**given, "MODEL": model_path, **common},
            partial(core.check_model, model, source, target),
        )
        yield "importcontrol", count, {"FILE": path, "OUTPUT": out}, None
        points = sites.write_layer(folder / f"points{count}.gpkg", "Point", count)
        both = {"SOURCE": points, "SOURCE_ID": "no", "TARGET": points, "TARGET_ID": "no"}
        yield "matchcontrol", count, {**both, "OUTPUT": out}, None
        listed = {"FILE": _list(folder, source), "MODEL": model_path, "OUTPUT": folder / "out.csv"}
        yield "transformlist", count, listed, partial(model.transform, source)
        job = folder / f"job{count}"
        job.mkdir(exist_ok=True)
        parcels = sites.write_layer(job / "parcels.gpkg", "Polygon", count, 9)
        moving = {"INPUT": parcels, "MODEL": model_path, "OUTPUT": out}
        yield "transformvector", count, moving, partial(model.transform, np.tile(source, (9, 1)))
        yield "transformpackage", count, {**moving, "REPORT": common["REPORT"]}, None
        yield "transformfolder", count, {**moving, "INPUT": job, "OUTPUT": folder / "moved"}, None
    for side in (200, 3000, 9500):
        image = sites.write_raster(folder / f"image{side}.tif", sites.noise_image(side))
        yield (
            "transformraster",
            side**2,
            {"INPUT": image, "MODEL": model_path, "OUTPUT": folder / "out.tif"},
            None,
        )
    for count in (50, 1000, 10_000):
        path, source, target = _control(folder, count, 0.3)
        corrected = {"MODEL": mapped["MODEL"]}
        fit = partial(core.fit_transformation, source, target, correction="smooth")
        yield "fit, corrected", count, {"INPUT": path, "CORRECTION": 2, **mapped}, fit
        loaded = core.load_model(mapped["MODEL"])
        errors = partial(core.ErrorField(loaded).rmse, loaded.hull.interior_points(90_000).T)
        yield "errormap", count, {**corrected, "SUGGEST": 3, "OUTPUT": folder / "out.tif"}, errors
        exporting = partial(export_model, loaded, folder / "out.json", "tinshift", tolerance=0.005)
        yield (
            "export",
            count,
            {**corrected, "FORMAT": 2, "TOLERANCE": 0.005, "OUTPUT": folder / "out.json"},
            exporting,
        )


def _clear(folder: Path) -> None:
    """Every run writes new files, so that none adds its layer to another's."""
    for name in ("out.gpkg", "h.gpkg", "s.gpkg"):
        (folder / name).unlink(missing_ok=True)
    shutil.rmtree(folder / "moved", ignore_errors=True)


def _rows(folder: Path) -> Iterator[list[object]]:
    for name, size, parameters, in_python in _jobs(folder):
        algorithm = name.split(",")[0]
        python = race(in_python, rounds=1)[0] if in_python else "n/a"
        _clear(folder)
        (in_qgis,) = race(partial(process, algorithm, **parameters), rounds=1)
        _clear(folder)
        yield [name, size, python, in_qgis, *_command(f"shiftfit:{algorithm}", parameters)]


def main(folder: Path) -> None:
    """Print the tables."""
    os.environ["QGIS_CUSTOM_CONFIG_PATH"] = str(folder / "profile")
    subprocess.run([ROOT / "tools" / "install-plugin"], check=True, capture_output=True)
    _, _, small_fit, _ = next(_jobs(folder))
    trivial = {"INPUT": small_fit["INPUT"], "OUTPUT": folder / "copy.csv"}
    idle, fit = race(
        partial(_command, "native:savefeatures", trivial),
        partial(_command, "shiftfit:fit", small_fit),
        rounds=5,
    )
    loading = min(float(shell(sys.executable, "-c", _LOADING)) for _ in range(3))
    header = [
        "loading the plugin ms",
        "trivial qgis_process s",
        "fit of 50 points, all outputs s",
        "ratio",
    ]
    table("Start-up", header, [[1000 * loading, idle, fit, fit / idle]])
    header = ["Algorithm", "Size", "Python s", "processing.run s", "qgis_process s", "peak MB"]
    table("Interfaces", header, _rows(folder))
