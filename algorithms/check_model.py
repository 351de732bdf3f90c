"""shiftfit:checkmodel"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from qgis.core import QgsProcessingOutputBoolean, QgsProcessingOutputNumber

from .framework import control_parameters as shared
from .framework import fit_parameters as settings
from .framework import parameters as p
from .framework.base import Algorithm, Definition, Results
from .framework.fit_base import report_heading

if TYPE_CHECKING:
    from .framework.run import Run


class CheckModel(Algorithm):
    """Compares a saved model with points that it never saw.

    It gives residuals, the RMSE and bias per axis, the worst point and, where there are enough
    points, the NSSDA and ASPRS statements. Points outside the hull or on the model's own control
    are named, and count only if there are no others; the check then cannot pass.

    The input is read as by the fit that made the model. Of a site, the heights are checked too.
    """

    ID = "checkmodel"
    TITLE = "Check model"
    GROUP = "Check"
    TAGS = "accuracy,check points,validation,nssda,asprs,rmse,quality,audit"
    EXAMPLE = "INPUT=check.csv MODEL=model.json TOLERANCE=0.05 REPORT=check.html"

    def definitions(self) -> Iterator[Definition]:
        yield p.layer("INPUT", "Check points", "Points, link lines or a table.")
        yield p.model()
        yield from shared.target_fields()
        yield from settings.value_fields()
        yield shared.id_field()
        yield shared.tolerance()
        yield settings.vertical_tolerance()
        yield from settings.report_heading()
        yield from p.advanced(
            *shared.source_and_shift_fields(),
            *settings.height_fields(),
            *shared.position_fields(),
            p.crs("source"),
            p.crs("target"),
            p.field(
                "ROLE_FIELD", "Role", "Rows that are off are skipped. Default: a field named role."
            ),
            p.number(
                "SURVEY_RMSE",
                "RMSE of the check survey",
                "Added in quadrature for the ASPRS statement.",
                0.0,
            ),
        )
        yield shared.residuals()
        yield shared.report()
        yield QgsProcessingOutputNumber("CHECK_RMSE", "RMSE at the check points")
        yield QgsProcessingOutputNumber("VERTICAL_RMSE", "RMSE of a site's heights there")
        yield QgsProcessingOutputBoolean("PASSED", "Whether the tolerance is given and met")

    def execute(self, run: Run) -> Results:
        from ..adapters.crs import require_same_crs
        from ..adapters.layers.results import write_residuals
        from ..core.accuracy.check import check_control
        from ..core.report.html import check_report
        from ..core.report.shown import parts_of
        from ..core.report.verdict import check_verdict, finding_lines
        from .framework.provenance import provenance

        model = run.model()
        kind = "site" if model.heights else model.kind
        read = shared.read_control(run, kind, run.feedback.part(0, 0.4), model.frames)
        for side in ("source", "target"):
            own, expected = getattr(read.control.frames, side), getattr(model.frames, side)
            require_same_crs(own, expected, f"The check points' {side}", side)
        check = check_control(
            model,
            read.control,
            run.value("TOLERANCE"),
            run.value("SURVEY_RMSE"),
            read.heights,
            run.value("VERTICAL_TOLERANCE"),
        )
        if path := run.outputs.file("REPORT"):
            report = check_report(check, provenance(run, read), **report_heading(run))
            path.write_text(report, "utf-8")
        if destination := run.outputs.destination("RESIDUALS"):
            write_residuals(destination, check, read.table, run.feedback.part(0.6, 1))
        for part in parts_of(check).values():
            for statement in part.statements:
                run.feedback.info(statement)
        for finding in finding_lines(check):
            run.feedback.warn(finding)
        run.feedback.tell(check_verdict(check))
        return {
            "CHECK_RMSE": check.rmse,
            "VERTICAL_RMSE": check.vertical_rmse,
            "PASSED": check.passed,
        }
