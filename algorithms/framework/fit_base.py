"""What the three fits share: their settings, their run and their outputs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar

from qgis.core import (
    QgsProcessingOutputBoolean,
    QgsProcessingOutputNumber,
    QgsProcessingOutputString,
)

from ...core import options
from ...core.options import Options
from . import control_parameters as shared
from . import parameters as p
from .base import Algorithm, Definition, Results

if TYPE_CHECKING:
    from ...adapters.control.from_layer import LayerControl
    from ...core.fitting.result import Fit
    from .run import Run


class FitAlgorithm(Algorithm):
    """A subclass says where its control is."""

    GROUP = "Fit"
    KIND: ClassVar[str]

    def inputs(self) -> Iterator[Definition]:
        """The parameters that locate the control."""
        raise NotImplementedError

    def definitions(self) -> Iterator[Definition]:
        yield from self.inputs()
        yield shared.id_field()
        yield shared.tolerance()
        yield from p.advanced(*_survey_settings(), *_choice_settings())
        yield shared.residuals()
        if self.KIND != "curve":
            yield p.sink("HULL", "Hull", "The area in which the model holds.", p.POLYGONS)
        yield p.sink("SCORES", "Scores", "A row for each candidate model.", p.TABLE)
        yield shared.report()
        yield p.file_to_write("MODEL", "Model", "The model, to apply or export.", p.MODEL_FILES)
        yield QgsProcessingOutputNumber("BEST_DEGREE", "Degree (shift 0; rigid and Helmert 1)")
        yield QgsProcessingOutputString("MODEL_NAME", "Name of the chosen model")
        yield QgsProcessingOutputNumber("VALIDATION_RMSE", "RMSE at points the fit has not seen")
        yield QgsProcessingOutputNumber("FIT_RMSE", "RMSE at the control")
        yield QgsProcessingOutputNumber("POINTS_USED", "Number of points in the fit")
        yield QgsProcessingOutputNumber("POINTS_EXCLUDED", "Number of blunders left out")
        yield QgsProcessingOutputString("EXCLUDED_IDS", "Ids of the blunders left out")
        yield QgsProcessingOutputBoolean("PASSED", "Whether the tolerance is given and met")

    def execute(self, run: Run) -> Results:
        from ...adapters.control.from_layer import read_control
        from ...core.fitting.engine import fit_control

        settings = _options(run)
        read = read_control(run, self.KIND, run.feedback.stage(0, 0.2))
        fit = fit_control(read.control, settings, run.feedback.stage(0.2, 0.7))
        _write(run, read, fit)
        _log(run, fit)
        return {
            "BEST_DEGREE": fit.best_degree,
            "MODEL_NAME": fit.model.name,
            "VALIDATION_RMSE": fit.validation_rmse,
            "FIT_RMSE": fit.fit_rmse,
            "POINTS_USED": fit.model.accuracy.points,
            "POINTS_EXCLUDED": len(fit.excluded),
            "EXCLUDED_IDS": ", ".join(fit.excluded),
            "PASSED": fit.passed,
        }


def _options(run: Run) -> Options:
    """Each option is the parameter of its name, where this algorithm has one."""
    names = (name for name in vars(Options()) if run.algorithm.parameterDefinition(name.upper()))
    settings: dict[str, Any] = {name: run.value(name.upper()) for name in names}
    return Options(**settings)


def _write(run: Run, read: LayerControl, fit: Fit) -> None:
    from ...adapters.layers import tables
    from .provenance import provenance

    if path := run.outputs.file("MODEL"):
        fit.model.save(path)
    if path := run.outputs.file("REPORT"):
        from ...core.report.html import fit_report

        path.write_text(
            fit_report(fit, provenance(run, read), run.feedback.stage(0.7, 0.8)), "utf-8"
        )
    tables.write_scores(run, fit.scores)
    tables.write_hull(run, fit.model)
    tables.write_residuals(run, read, fit.model, fit.points, run.feedback.stage(0.8, 1))


def _log(run: Run, fit: Fit) -> None:
    from ...core.report.parameters import parameter_lines
    from ...core.report.verdict import verdict

    run.feedback.tell(parameter_lines(fit))
    for statement in fit.check.statements if fit.check else ():
        run.feedback.info(statement)
    for finding in fit.findings:
        run.feedback.warn(finding.message)
    run.feedback.tell(verdict(fit))


def _survey_settings() -> Iterator[Definition]:
    yield p.field(
        "SIGMA_FIELD",
        "Standard deviation",
        "Of one coordinate or value, in the unit of the errors. It weights the fit, the validation "
        "and the tests. Without it: a field named sigma, else equal weights.",
    )
    yield p.field(
        "ROLE_FIELD",
        "Role",
        "control, check (kept apart, to test the model) or off (only gets a residual). Without it: "
        "a field named role, else all is control.",
    )
    yield p.choice(
        "BLUNDERS",
        "Gross blunders",
        "exclude leaves them out, at most a fifth of the points; flag only names them.",
        options.BLUNDERS,
    )
    yield p.choice(
        "CORRECTION",
        "Correction of local distortion",
        "Adds collocation to a low degree. auto keeps it where validation gains; smooth always "
        "does; exact passes through the control. Not for curves.",
        options.CORRECTIONS,
    )


def _choice_settings() -> Iterator[Definition]:
    default, most = Options(), options.MAX_DEGREE
    yield p.choice(
        "CRITERION",
        "Criterion",
        "How the degree is chosen. auto takes the least error expected inside the hull.",
        options.CRITERIA,
    )
    forced = "Equal lowest and highest degrees force a degree."
    yield p.number("MIN_DEGREE", "Lowest degree", forced, default.min_degree, 0, most)
    yield p.number("MAX_DEGREE", "Highest degree", forced, default.max_degree, 0, most)
    yield p.number(
        "VAL_FRACTION", "Share held out", "For the criterion holdout.", default.val_fraction, 0, 1
    )
    yield p.number("FOLDS", "Folds", "For the criterion kfold.", default.folds, 2, 1000)
    yield p.number("SEED", "Seed", "Of the random split for holdout and kfold.", default.seed)
    yield p.number(
        "MIN_GAIN",
        "Least gain",
        "For the criterion variance: the share by which a higher degree must lower it.",
        default.min_gain,
    )
    yield p.number(
        "MAX_CONDITION",
        "Greatest condition number",
        "A candidate whose centred and scaled design matrix exceeds this is vetoed.",
        default.max_condition,
        1,
    )
