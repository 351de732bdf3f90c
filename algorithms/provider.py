"""The Processing provider."""

from __future__ import annotations

from qgis.core import QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from .check_model import CheckModel
from .error_map import ErrorMap
from .export import Export
from .fit_curve import FitCurve
from .fit_surface import FitSurface
from .fit_transformation import FitTransformation
from .framework.base import ROOT
from .import_control import ImportControl
from .install_samples import InstallSamples
from .match_control import MatchControl
from .transform_raster import TransformRaster
from .transform_vector import TransformVector

ALGORITHMS = (
    ImportControl,
    MatchControl,
    FitTransformation,
    FitSurface,
    FitCurve,
    CheckModel,
    ErrorMap,
    TransformVector,
    TransformRaster,
    Export,
    InstallSamples,
)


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
