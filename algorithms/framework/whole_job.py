"""What the algorithms that move a package and a folder share."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from qgis.core import QgsProcessingOutputNumber

from ...core.errors import ShiftFitError
from . import parameters as p
from .apply_parameters import model_parameters
from .base import Definition, Results
from .fit_parameters import report_heading

if TYPE_CHECKING:
    from ...core.report.handover import Handover
    from .run import Run


def job_parameters(
    source: Definition, output: Definition, *settings: Definition
) -> Iterator[Definition]:
    """All the parameters and outputs, round the input, the output and a job's own settings."""
    yield source
    yield from model_parameters("stop", "skip leaves such features out. The report lists them.")
    yield from settings
    yield from report_heading()
    yield output
    yield p.file_to_write("REPORT", "Report", "What moved, with a place to sign.", "HTML (*.html)")
    yield QgsProcessingOutputNumber("LAYERS", "Number of layers moved")


def saved_input(run: Run) -> Path:
    """The input's path. A job reads files, so it would leave out edits that are not saved."""
    path = Path(run.value("INPUT"))
    for what, place in run.unsaved:
        if place.path.resolve().is_relative_to(path.resolve()):
            raise ShiftFitError(f"The input holds {what} so save or discard those first.")
    return path


def hand_over(run: Run, job: Handover, **inputs: str) -> Results:
    """Log a finished job, and write its report. `inputs` are those that are no single file."""
    from ...core.report.handover import handover_report
    from . import fit_base
    from .provenance import run_lines

    for warning in job.warnings:
        run.feedback.warn(warning)
    run.feedback.tell(job.summary)
    if path := run.outputs.file("REPORT"):
        trail = {**inputs, **run_lines(run)}
        path.write_text(handover_report(job, trail, **fit_base.report_heading(run)), "utf-8")
    return {"LAYERS": len(job.layers)}
