"""What the fits share: their settings, their run and their outputs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import fields
from typing import TYPE_CHECKING, ClassVar

from qgis.core import (
    QgsProcessingOutputBoolean,
    QgsProcessingOutputNumber,
    QgsProcessingOutputString,
)

from ...core.options import Options
from . import control_parameters as shared
from . import fit_parameters as settings
from . import parameters as p
from .base import Algorithm, Definition, Results

if TYPE_CHECKING:
    from ...adapters.control.from_layer import LayerControl
    from ...core.control.control import Control
    from ...core.fitting.result import Fit
    from ...core.geometry.mapping import Mapping
    from ...core.progress import Progress
    from .run import Run


class FitAlgorithm(Algorithm):
    """A subclass says where its control is, and which decisions it offers."""

    GROUP = "Fit"
    KIND: ClassVar[str]

    def inputs(self) -> Iterator[Definition]:
        """The parameters that locate the control, and the settings of this kind of fit."""
        raise NotImplementedError

    def tolerances(self) -> Iterable[Definition]:
        """The accuracies that the job may demand."""
        return [shared.tolerance()]

    def definitions(self) -> Iterator[Definition]:
        yield from self.inputs()
        yield shared.id_field()
        yield from self.tolerances()
        yield from settings.point_settings()
        yield from settings.report_heading()
        yield from p.advanced(*settings.survey_settings(), *settings.choice_settings())
        yield shared.residuals()
        if self.KIND != "curve":
            yield p.sink("HULL", "Hull", "The area in which the model holds.", p.POLYGONS)
        scores = "A row for each candidate model; of the mixed ones, only the best."
        yield p.sink("SCORES", "Scores", scores, p.TABLE)
        yield shared.report()
        yield p.file_to_write("MODEL", "Model", "The model, to apply or export.", p.MODEL_FILES)
        yield QgsProcessingOutputNumber("BEST_DEGREE", "Degree (shift 0; rigid and Helmert 1)")
        yield QgsProcessingOutputString("MODEL_NAME", "Name of the chosen model")
        yield QgsProcessingOutputNumber("EXPECTED_RMSE", "RMSE to expect inside the hull")
        yield QgsProcessingOutputNumber("VALIDATION_RMSE", "RMSE at control that is left out")
        yield QgsProcessingOutputNumber("FIT_RMSE", "RMSE at the control")
        yield QgsProcessingOutputNumber("WORST_RESIDUAL", "Largest residual of a point in the fit")
        yield QgsProcessingOutputNumber("POINTS_USED", "Number of points in the fit")
        yield QgsProcessingOutputNumber("POINTS_EXCLUDED", "Number of blunders left out")
        yield QgsProcessingOutputString("EXCLUDED_IDS", "Ids of the blunders left out")
        yield QgsProcessingOutputBoolean("PASSED", "Whether the tolerance is given and met")

    def execute(self, run: Run) -> Results:
        # Each option is the parameter of its name, where this algorithm has one.
        names = [field.name for field in fields(Options) if run.has(field.name.upper())]
        options = Options(**{name: run.value(name.upper()) for name in names})
        read = shared.read_control(run, self.KIND, run.feedback.part(0, 0.2))
        fit = self.fit(run, read, options, run.feedback.stage(0.2, 0.7))
        _write(run, read, fit)
        _log(run, fit)
        return self.results(fit)

    def fit(self, run: Run, read: LayerControl, options: Options, progress: Progress) -> Fit:
        """Fit the control that was read."""
        from ...core.fitting.engine import fit_control

        control = switched(run, read.control)
        return fit_control(control, options, progress, base_grid=base_grid(run, control))

    def results(self, fit: Fit) -> Results:
        """The numbers and words that the algorithm returns."""
        return {
            "BEST_DEGREE": fit.best_degree,
            "MODEL_NAME": fit.model.name,
            "EXPECTED_RMSE": fit.expected_rmse,
            "VALIDATION_RMSE": fit.validation_rmse,
            "FIT_RMSE": fit.fit_rmse,
            "WORST_RESIDUAL": fit.worst_residual.size if fit.worst_residual else None,
            "POINTS_USED": fit.model.accuracy.points,
            "POINTS_EXCLUDED": len(fit.excluded),
            "EXCLUDED_IDS": ", ".join(fit.excluded),
            "PASSED": fit.passed,
        }


def switched(run: Run, control: Control) -> Control:
    """The control with the roles that OFF_IDS and CHECK_IDS give."""
    return control.switched(run.value("OFF_IDS") or "", run.value("CHECK_IDS") or "")


def base_grid(run: Run, heights: Control) -> Mapping | None:
    """The part of BASE_GRID that some control needs, if it is given."""
    if not run.has("BASE_GRID") or not run.is_given("BASE_GRID"):
        return None
    from ...adapters.base_grid import read_base_grid

    return read_base_grid(run.raster("BASE_GRID"), heights, run.feedback)


def report_heading(run: Run) -> dict[str, str]:
    """PROJECT and AUTHOR, as the keywords of a report."""
    return {name: run.value(name.upper()) or "" for name in ("project", "author")}


def _write(run: Run, read: LayerControl, fit: Fit) -> None:
    from concurrent.futures import ThreadPoolExecutor

    from ...adapters.layers.results import write_hull, write_residuals, write_scores
    from ...core.report.verdict import title
    from .provenance import provenance

    outputs = run.outputs
    trail = provenance(run, read) if outputs.file("REPORT") else None
    # GDAL takes as long over many residuals as Python does over the documents.
    with ThreadPoolExecutor(1) as thread:
        documents = thread.submit(_write_documents, run, fit, trail)
        if destination := outputs.destination("RESIDUALS"):
            write_residuals(destination, fit, read.table, run.feedback.part(0.7, 1))
        documents.result()
    if destination := outputs.destination("SCORES"):
        write_scores(destination, fit)
    if destination := outputs.destination("HULL"):
        write_hull(destination, fit.model, feedback=run.feedback.part(1, 1))
    outputs.group = title(fit)


def _write_documents(run: Run, fit: Fit, trail: dict[str, str] | None) -> None:
    from ...core.report.html import fit_report

    if path := run.outputs.file("MODEL"):
        fit.model.save(path)
    if path := run.outputs.file("REPORT"):
        report = fit_report(
            fit, trail, lambda _: run.feedback.check_cancel(), **report_heading(run)
        )
        path.write_text(report, "utf-8")


def _log(run: Run, fit: Fit) -> None:
    from ...core.report.parameters import parameter_lines
    from ...core.report.shown import parts_of
    from ...core.report.verdict import finding_lines, verdict

    run.feedback.tell(parameter_lines(fit))
    for part in parts_of(fit).values():
        for statement in part.check.statements if part.check else ():
            run.feedback.info(statement)
    for finding in finding_lines(fit):
        run.feedback.warn(finding)
    run.feedback.tell(verdict(fit))
