"""The two example models for the modeler."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import (
    QgsApplication,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildDependency,
    QgsProcessingModelOutput,
    QgsProcessingModelParameter,
    QgsProcessingParameterCrs,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterFile,
    QgsProcessingParameterNumber,
    QgsProcessingParameterString,
)
from qgis.core import QgsProcessingModelChildParameterSource as Source
from qgis.PyQt.QtCore import QPointF


def _step(
    model: Any, row: int, name: str, algorithm: str, inputs: dict[str, Any], outputs: dict[str, str]
) -> Any:
    child = QgsProcessingModelChildAlgorithm(algorithm)
    child.setChildId(name)
    child.setDescription(name.title())
    child.setPosition(QPointF(380, 90 + 150 * row))
    for parameter, source in inputs.items():
        child.addParameterSources(parameter, [source])
    finals = {}
    for place, (output, label) in enumerate(outputs.items()):
        finals[label] = final = QgsProcessingModelOutput(label, label)
        final.setChildId(name)
        final.setChildOutputName(output)
        final.setPosition(QPointF(680, 90 + 150 * row + 50 * place))
    child.setModelOutputs(finals)
    model.addChildAlgorithm(child)
    return model.childAlgorithm(name)


def _choice(algorithm: str, name: str) -> Any:
    """An input of the model that offers the choices of a step's parameter."""
    own = QgsApplication.processingRegistry().algorithmById(algorithm).parameterDefinition(name)
    return QgsProcessingParameterEnum(name, own.description(), own.options(), defaultValue=0)


def _model(name: str, checked: bool) -> Any:
    model, given = QgsProcessingModelAlgorithm(name, "ShiftFit"), Source.fromModelParameter
    importing = [
        QgsProcessingParameterFile("FILE", "Control file, or source list"),
        QgsProcessingParameterFile("TARGET_FILE", "Target list", optional=True),
        QgsProcessingParameterString("COLUMNS", "Columns", optional=True),
        QgsProcessingParameterCrs("SOURCE_CRS", "Source CRS", optional=True),
        QgsProcessingParameterCrs("TARGET_CRS", "Target CRS", optional=True),
    ]
    double = QgsProcessingParameterNumber.Type.Double
    others = [QgsProcessingParameterFeatureSource("INPUT", "Layer to transform")]
    if checked:
        others.append(QgsProcessingParameterNumber("TOLERANCE", "Tolerance", double, 0.05))
    others += [
        _choice("shiftfit:fit", "CORRECTION"),
        _choice("shiftfit:transformvector", "OUTSIDE"),
    ]
    reading = {parameter.name(): given(parameter.name()) for parameter in importing}
    order = [parameter.name() for parameter in importing + others]
    for row, (parameter, key) in enumerate(zip(importing + others, order)):
        component = QgsProcessingModelParameter(key)
        component.setPosition(QPointF(120, 50 + 75 * row))
        model.addModelParameter(parameter, component)
    model.setParameterOrder(order)

    _step(model, 0, "import", "shiftfit:importcontrol", reading, {})
    fitting = {
        "INPUT": Source.fromChildOutput("import", "OUTPUT"),
        "CORRECTION": given("CORRECTION"),
    }
    if checked:
        fitting["TOLERANCE"] = given("TOLERANCE")
    results = {"REPORT": "Report", "MODEL": "Model", "RESIDUALS": "Residuals"}
    _step(model, 1, "fit", "shiftfit:fit", fitting, results)
    moving = {"INPUT": given("INPUT"), "MODEL": Source.fromChildOutput("fit", "MODEL")}
    moving["OUTSIDE"] = given("OUTSIDE")
    last = _step(
        model,
        3 if checked else 2,
        "transform",
        "shiftfit:transformvector",
        moving,
        {"OUTPUT": "Transformed"},
    )
    if checked:
        branch = _step(model, 2, "passed", "native:condition", {}, {})
        branch.setConfiguration({"conditions": [{"name": "yes", "expression": "@Fit_PASSED"}]})
        branch.setDependencies([QgsProcessingModelChildDependency("fit")])
        last.setDependencies([QgsProcessingModelChildDependency("passed", "yes")])
    model.updateDestinationParameters()
    return model


def write_models(folder: Path) -> None:
    """Save both models."""
    _model("Import, fit and transform", False).toFile(str(folder / "import_fit_transform.model3"))
    _model("Transform if passed", True).toFile(str(folder / "transform_if_passed.model3"))
