"""shiftfit:checkmodel"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from qgis.core import QgsProcessingOutputBoolean, QgsProcessingOutputNumber

from .framework import control_parameters as shared
from .framework import parameters as p
from .framework.base import Algorithm, Definition, Results

if TYPE_CHECKING:
    from .framework.run import Run


class CheckModel(Algorithm):
    """Compares a saved model with points that it never saw.

    It gives residuals, the RMSE and bias per axis, the worst point and, where there are enough
    points, the NSSDA and ASPRS statements. Points outside the hull or on the model's own control
    are named, and count only if there are no others; the check then cannot pass.
    The input is read as by the fit that made the model.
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
        yield p.field("VALUE_FIELD", "Value (surfaces)", "The observed value of a surface.")
        yield shared.id_field()
        yield shared.tolerance()
        yield from p.advanced(
            *shared.source_and_shift_fields(),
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
        yield QgsProcessingOutputBoolean("PASSED", "Whether the tolerance is given and met")

    def execute(self, run: Run) -> Results:
        from ..adapters.control.from_layer import read_control
        from ..adapters.crs import require_same_crs
        from ..adapters.layers.tables import write_residuals
        from ..core.accuracy.check import check_control
        from ..core.report.html import check_report
        from ..core.report.verdict import check_verdict
        from .framework.provenance import provenance

        model = run.model()
        read = read_control(run, model.kind, run.feedback.stage(0, 0.4))
        for side in ("source", "target"):
            own, expected = getattr(read.control.frames, side), getattr(model.frames, side)
            require_same_crs(own, expected, f"The check points' {side}", side)
        check = check_control(model, read.control, run.value("TOLERANCE"), run.value("SURVEY_RMSE"))
        if path := run.outputs.file("REPORT"):
            path.write_text(check_report(check, provenance(run, read)), "utf-8")
        write_residuals(run, read, model, check.points, run.feedback.stage(0.6, 1))
        for statement in check.statements:
            run.feedback.info(statement)
        for finding in check.findings:
            run.feedback.warn(finding.message)
        run.feedback.tell(check_verdict(check))
        return {"CHECK_RMSE": check.rmse, "PASSED": check.passed}
