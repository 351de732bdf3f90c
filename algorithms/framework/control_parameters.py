"""The parameters that say where control is, and what the algorithms on it share."""

from __future__ import annotations

from dataclasses import fields
from typing import TYPE_CHECKING, Any

from qgis.core import QgsProcessingOutputNumber
from qgis.core import QgsProcessingParameterDefinition as Parameter

from . import parameters as p

if TYPE_CHECKING:
    from ...adapters.control.from_layer import LayerControl
    from ...adapters.feedback import Feedback
    from ...core.control.frame import Frames
    from ...core.lists.pairs import Pairs
    from .base import Results
    from .run import Run


def read_control(
    run: Run, kind: str, feedback: Feedback, expected: Frames | None = None
) -> LayerControl:
    """The control in INPUT, by whichever field and CRS parameters the algorithm has.

    `expected` are the frames of the model that it is to check.
    """
    from ...adapters.control import from_layer, sides

    given: dict[str, Any] = {
        field.name: (run.frame if field.name.endswith("_crs") else run.value)(field.name.upper())
        for field in fields(sides.ControlFields)
    }
    given["weighted"] = run.has("SIGMA_FIELD")
    return from_layer.read_control(
        run.vector(), kind, sides.ControlFields(**given), feedback, expected
    )


def encoding() -> Parameter:
    """The encoding of a list."""
    help_text = (
        "A code page other than UTF-8, cp1252 or UTF-16 with a byte order mark, such as gbk."
    )
    return p.text("ENCODING", "Encoding", help_text)


def target_fields() -> list[Parameter]:
    """The fields of the target coordinates."""
    return [
        p.field(
            f"TARGET_{axis}",
            f"Target {meaning}",
            f"The {meaning} in the target frame. Without it: the source plus the shift, a field "
            f"named dst_{axis.lower()}, or a line's last vertex.",
        )
        for axis, meaning in (("X", "easting"), ("Y", "northing"))
    ]


def source_and_shift_fields() -> list[Parameter]:
    """The fields of the source coordinates, and of shifts in place of targets."""
    axes = (("X", "easting"), ("Y", "northing"))
    return [
        p.field(
            f"SOURCE_{axis}",
            f"Source {meaning}",
            f"The {meaning} in the source frame. Without it: a field named src_{axis.lower()}, the "
            "point, or a line's first vertex.",
        )
        for axis, meaning in axes
    ] + [
        p.field(
            f"SHIFT_{axis}", f"Shift in {meaning}", "Target minus source, in place of a target."
        )
        for axis, meaning in axes
    ]


def position_fields() -> list[Parameter]:
    """The fields of a surface's positions."""
    return [
        p.field(f"{axis}_FIELD", f"{axis} field", f"The {meaning}. Without it, the point is used.")
        for axis, meaning in (("X", "easting"), ("Y", "northing"))
    ]


def id_field() -> Parameter:
    """The field that names the points."""
    return p.field("ID_FIELD", "Point id", "Without it: a field named id, else the row number.")


def tolerance() -> Parameter:
    """The accuracy that the job demands."""
    return p.number(
        "TOLERANCE",
        "Tolerance",
        "The RMSE that the job allows, in target units (metres for longitude and latitude). "
        "PASSED is true only if it is given and met.",
    )


def residuals() -> Parameter:
    """The residual layer."""
    help_text = "Every input row at its source position, with its role and its errors."
    return p.sink("RESIDUALS", "Residuals", help_text, p.POINTS)


def report() -> Parameter:
    """The report."""
    return p.file_to_write("REPORT", "Report", "One self-contained page.", "HTML files (*.html)")


def pair_outputs() -> list[Parameter]:
    """The layer of pairs, and their number."""
    help_text = "A point for each pair, at its source position, with both CRSs in its fields."
    return [
        p.sink("OUTPUT", "Control", help_text, p.POINTS, optional=False),
        QgsProcessingOutputNumber("PAIRS", "Number of complete pairs"),
    ]


def write_output(run: Run, pairs: Pairs, frames: Frames) -> Results:
    """Write the layer of pairs, and give their number."""
    from ...adapters.control.pair_layers import write_pairs
    from .provenance import import_lines

    if destination := run.outputs.destination("OUTPUT"):
        write_pairs(destination, pairs, frames, import_lines(run), run.feedback.part(0.5, 1))
    return {"PAIRS": pairs.complete}
