"""Short ways to declare parameters, each with its help."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessing,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterCrs,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterFile,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterFolderDestination,
    QgsProcessingParameterNumber,
    QgsProcessingParameterRasterDestination,
    QgsProcessingParameterRasterLayer,
    QgsProcessingParameterString,
)
from qgis.core import QgsProcessingParameterDefinition as Parameter

from ...adapters.lasting_thread import build_crs_of, in_lasting_thread

TABLE = QgsProcessing.SourceType.TypeVector
POINTS = QgsProcessing.SourceType.TypeVectorPoint
POLYGONS = QgsProcessing.SourceType.TypeVectorPolygon
GEOMETRY = QgsProcessing.SourceType.TypeVectorAnyGeometry
MODEL_FILES = "ShiftFit models (*.json)"

_last_fitted: list[str] = []


class _CrsParameter(QgsProcessingParameterCrs):
    def valueAsPythonString(self, value: Any, context: Any) -> str:
        """A Processing model logs this in its task, where QGIS would build the CRS of a code."""
        return str(in_lasting_thread(super().valueAsPythonString, value, context))


class _LayerParameter:
    """What vector and raster parameters do otherwise than QGIS's own."""

    def checkValueIsAcceptable(self, value: Any, context: Any = None) -> bool:
        """A file is left to the run, which may not need QGIS to open it, and names its fault."""
        is_file = isinstance(value, str) and os.path.exists(value)  # noqa: PTH110 (Path may raise)
        return is_file or bool(super().checkValueIsAcceptable(value, context))  # type: ignore[misc]

    def valueAsPythonString(self, value: Any, context: Any) -> str:
        """A Processing model logs this in its task, where QGIS opens the layer of a path."""
        build_crs_of(value)
        return str(super().valueAsPythonString(value, context))  # type: ignore[misc]


class _VectorParameter(_LayerParameter, QgsProcessingParameterFeatureSource):
    pass


class _RasterParameter(_LayerParameter, QgsProcessingParameterRasterLayer):
    pass


def helped(parameter: Parameter, help_text: str) -> Parameter:
    """Give a parameter its help."""
    parameter.setHelp(help_text)
    return parameter


def advanced(*parameters: Parameter) -> tuple[Parameter, ...]:
    """Put parameters under Advanced."""
    for parameter in parameters:
        parameter.setFlags(parameter.flags() | Parameter.Flag.FlagAdvanced)
    return parameters


def layer(name: str, label: str, help_text: str, kind: Any = TABLE) -> Parameter:
    """A vector layer or table."""
    return helped(_VectorParameter(name, label, [kind]), help_text)


def raster(name: str, label: str, help_text: str, optional: bool = False) -> Parameter:
    """A raster layer."""
    return helped(_RasterParameter(name, label, optional=optional), help_text)


def field(
    name: str, label: str, help_text: str, optional: bool = True, parent: str = "INPUT"
) -> Parameter:
    """A field of any type, since the fields of a CSV layer are all text."""
    parameter = QgsProcessingParameterField(name, label, None, parent, optional=optional)
    return helped(parameter, help_text)


def choice(
    name: str, label: str, help_text: str, words: Sequence[str], default: int = 0
) -> Parameter:
    """One of some words."""
    return helped(QgsProcessingParameterEnum(name, label, list(words), False, default), help_text)


def number(
    name: str,
    label: str,
    help_text: str,
    default: float | None = None,
    least: float = 0,
    most: float = 1e300,
) -> Parameter:
    """A number: whole if its default is an int, and optional if it has none."""
    types = QgsProcessingParameterNumber.Type
    whole = isinstance(default, int)
    parameter = QgsProcessingParameterNumber(
        name, label, types.Integer if whole else types.Double, default, default is None, least
    )
    parameter.setMaximum(min(most, 2**31 - 1) if whole else most)
    return helped(parameter, help_text)


def switch(name: str, label: str, help_text: str) -> Parameter:
    """A check box, off by default."""
    return helped(QgsProcessingParameterBoolean(name, label, False), help_text)


def text(name: str, label: str, help_text: str) -> Parameter:
    """Optional text."""
    return helped(QgsProcessingParameterString(name, label, optional=True), help_text)


def crs(side: str) -> Parameter:
    """The optional CRS of the source or the target."""
    return helped(
        _CrsParameter(f"{side.upper()}_CRS", f"{side.title()} CRS", optional=True),
        f"The CRS of the {side} coordinates, where the input does not record it. None is guessed.",
    )


def file(
    name: str, label: str, help_text: str, optional: bool = False, files: str = ""
) -> Parameter:
    """A file to read."""
    parameter = QgsProcessingParameterFile(
        name, label, optional=optional, fileFilter=f"{files};;All files (*)".lstrip(";")
    )
    return helped(parameter, help_text)


def folder(name: str, label: str, help_text: str) -> Parameter:
    """A folder to read."""
    behaviour = QgsProcessingParameterFile.Behavior.Folder
    return helped(QgsProcessingParameterFile(name, label, behaviour), help_text)


def model() -> Parameter:
    """The model to use. A dialog offers the last one fitted; a script must always name one."""
    parameter = file("MODEL", "Model file", "The model file that a fit wrote.", files=MODEL_FILES)
    if _last_fitted and Path(_last_fitted[0]).is_file():
        parameter.setGuiDefaultValueOverride(_last_fitted[0])
    return parameter


def offer_model(path: str) -> None:
    """Have the dialogs of this session offer a model that was just fitted."""
    _last_fitted[:] = [path]


def sink(
    name: str, label: str, help_text: str, kind: Any, optional: bool = True, by_default: bool = True
) -> Parameter:
    """A vector layer to write."""
    parameter = QgsProcessingParameterFeatureSink(name, label, kind, None, optional, by_default)
    return helped(parameter, help_text)


def file_to_write(
    name: str, label: str, help_text: str, files: str, optional: bool = True
) -> Parameter:
    """A file to write."""
    parameter = QgsProcessingParameterFileDestination(name, label, files, None, optional, True)
    return helped(parameter, help_text)


def folder_to_write(name: str, label: str, help_text: str) -> Parameter:
    """A folder to fill."""
    return helped(QgsProcessingParameterFolderDestination(name, label), help_text)


def raster_to_write(label: str, help_text: str) -> Parameter:
    """The raster OUTPUT."""
    return helped(QgsProcessingParameterRasterDestination("OUTPUT", label), help_text)
