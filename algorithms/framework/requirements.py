"""The libraries that ShiftFit needs, which not every installation of QGIS brings."""

from __future__ import annotations

import re
from importlib import import_module

from ...core.errors import ShiftFitError

# The least version of each Python package, and its name in OSGeo4W and apt.
_PACKAGES = {
    "numpy": ("1.21", "python3-numpy"),
    "shapely": ("1.8", "python3-shapely"),
    "jinja2": ("2.11", "python3-jinja2"),
    "charset_normalizer": ("2.0", "python3-charset-normalizer"),
}
_GDAL, _PROJ = "3.6", "9.1"


def require_libraries() -> None:
    """Refuse to run without all of them, and say what to install."""
    from osgeo import gdal, osr

    proj = f"{osr.GetPROJVersionMajor()}.{osr.GetPROJVersionMinor()}"
    needs = [
        f"ShiftFit needs {name} {least} or later, and this QGIS has {found}. Install a newer QGIS."
        for name, least, found in (("GDAL", _GDAL, gdal.__version__), ("PROJ", _PROJ, proj))
        if _numbers(found) < _numbers(least)
    ]
    for name, (least, package) in _PACKAGES.items():
        try:
            found = import_module(name).__version__
        except ImportError:
            found = "none"
        if _numbers(found) < _numbers(least):
            needs.append(
                f"ShiftFit needs the Python package {name} {least} or later, and the Python of "
                f"this QGIS has {found}. Install {package} in the OSGeo4W setup or with apt, or "
                f"run 'python -m pip install --upgrade {name}' with that Python."
            )
    if needs:
        raise ShiftFitError(" ".join(needs))


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:2]]
