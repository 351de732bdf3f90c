"""The Processing provider."""

from __future__ import annotations

from importlib import import_module
from pkgutil import iter_modules

from qgis.core import QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from .framework.base import ROOT, Algorithm

_GROUPS = ("Control", "Fit", "Check", "Apply")  # In the order of a job.


def _algorithms() -> list[type[Algorithm]]:
    """The algorithm of each module in this folder."""
    names = (module.name for module in iter_modules([str(ROOT / "algorithms")]))
    modules = [import_module(f".{name}", __package__) for name in names if name != "provider"]
    found = {
        member
        for module in modules
        for member in vars(module).values()
        if isinstance(member, type) and issubclass(member, Algorithm) and hasattr(member, "ID")
    }
    return sorted(found, key=lambda algorithm: (_GROUPS.index(algorithm.GROUP), algorithm.ID))


ALGORITHMS = _algorithms()


class ShiftFitProvider(QgsProcessingProvider):
    """The algorithms `shiftfit:*`."""

    def id(self) -> str:
        return "shiftfit"

    def name(self) -> str:
        return "ShiftFit"

    def icon(self) -> QIcon:
        return QIcon(self.svgIconPath())

    def svgIconPath(self) -> str:
        return str(ROOT / "icons" / "shiftfit.svg")

    def loadAlgorithms(self) -> None:
        for algorithm in ALGORITHMS:
            self.addAlgorithm(algorithm())
