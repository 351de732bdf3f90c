"""Matching a model to the data that it is applied to: CRSs, units of height, and earlier runs."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..core.apply.transformer import Transformer
from ..core.control.frame import Frame
from ..core.errors import ShiftFitError
from ..core.units import UNIT_CHOICES, is_foot, metres_in
from ..core.wording import length
from .crs import (
    compound,
    conversion,
    horizontal_part,
    is_same_crs,
    is_same_datum,
    require_same_crs,
    vertical_part,
)
from .feedback import Feedback

STAMP = "SHIFTFIT_MODEL"
"""The metadata item that lists the checksums of the models that a dataset has been through."""


@dataclass(frozen=True)
class DataFacts:
    """What the input says of itself. `height_unit` is a band's; `stamp` is its item `STAMP`."""

    name: str
    frame: Frame
    has_heights: bool = False
    height_unit: str = ""
    stamp: str = ""


@dataclass(frozen=True)
class Application:
    """The transformer to use, and the output's frame, metadata and unit of height, if known."""

    transformer: Transformer
    frame: Frame
    metadata: dict[str, str]
    height_unit: str


def prepare(transformer: Transformer, data: DataFacts, feedback: Feedback) -> Application:
    """Refuse data that the model is not for, and settle what the output is in."""
    metadata = {STAMP: _stamped(transformer, data)}
    frames, backward = transformer.model.frames, transformer.backward
    side, taken = ("target", frames.target) if backward else ("source", frames.source)
    if data.frame.wkt and not taken.wkt:
        feedback.info(
            f"The model has no {side} CRS, so the input's ({data.frame.label}) cannot be checked."
        )
    if frames.source.geographic and transformer.buffer > transformer.model.hull.size:
        buffer = length(transformer.buffer, frames.source_unit)
        feedback.warn(
            f"BUFFER is in the unit of the model's source. {buffer} is wider than the hull."
        )
    if not transformer.moves_positions:
        return _of_surface(transformer, data, metadata, feedback)
    require_same_crs(data.frame, taken, _subject(data), side)
    result = frames.source if backward else frames.target
    if not result.wkt:
        feedback.warn("The output has no CRS, because the model records none.")
    if not (transformer.shifts_heights and data.has_heights):
        frame = compound(result, vertical_part(data.frame))
        return Application(transformer, frame, metadata, data.height_unit)
    _require_same_heights(data, taken)
    unit = _stated_unit(transformer, data) or taken.unit_of_heights
    scale = _scale(unit, taken.unit_of_heights)
    given = result.unit_of_heights or taken.unit_of_heights
    feedback.info(f"Heights are taken in {_named(unit)}, and given in {_named(given)}.")
    return Application(replace(transformer, height_scale=scale), result, metadata, given)


def outside_remedy(distance: float, unit: str) -> str:
    """How far data lies outside, and the options that would help."""
    return (
        f"by up to {length(distance, unit)}. Nothing was written. Widen BUFFER by more than that, "
        "or set OUTSIDE to skip (leave that part out), fallback (blend into a global model) or "
        "extrapolate."
    )


def _subject(data: DataFacts, article: str = "The") -> str:
    return f"{article} input '{data.name}'" if data.name else f"{article} input"


def _differ(unit: str, other: str) -> bool:
    """Whether two units are known and not the same. The two feet differ by 2 ppm, and are one."""
    sizes = {metres_in(unit), metres_in(other)}
    return len(sizes) == 2 and None not in sizes and not (is_foot(unit) and is_foot(other))


def _stamped(transformer: Transformer, data: DataFacts) -> str:
    """The input's record with this run added."""
    checksum = transformer.model.checksum
    entry = f"{checksum} inverse" if transformer.inverse else checksum
    earlier = [run.strip() for run in data.stamp.split(";") if run.strip()]
    if [run for run in earlier if run.startswith(checksum)][-1:] == [entry]:
        raise ShiftFitError(
            f"{_subject(data)} has been through this model already, as its metadata ({STAMP}) "
            f"says. Use the original data, or {'clear' if transformer.inverse else 'set'} INVERSE "
            "to undo that run."
        )
    return "; ".join([*earlier, entry])


def _of_surface(
    transformer: Transformer, data: DataFacts, metadata: dict[str, str], feedback: Feedback
) -> Application:
    """The output keeps its positions, and loses its vertical CRS, which the new heights left."""
    frames, own = transformer.model.frames, data.frame
    if own.wkt and frames.source.wkt and not is_same_crs(own, frames.source):
        if not is_same_datum(own, frames.source):
            require_same_crs(own, frames.source, _subject(data), "source")
        transformer = replace(transformer, to_model=conversion(own, frames.source))
    if not transformer.inverse:
        _require_same_heights(data, frames.source)
    elif _is_same_heights(own, frames.source):
        raise ShiftFitError(
            f"{_subject(data)} is in {own.label}, whose heights are those that the surface starts "
            "from. Clear INVERSE, or assign the right CRS."
        )
    shift_unit = frames.target.unit or frames.source.height_unit
    frame = horizontal_part(own if own.wkt else frames.source)
    unit = _stated_unit(transformer, data) or _assumed_unit(shift_unit, frame, data)
    if not shift_unit and _differ(likely := frames.source.unit_of_heights, unit or frame.unit):
        raise ShiftFitError(
            f"The surface states no unit. Its CRS suggests {likely}, but {_subject(data, 'the')} "
            f"is in {unit or frame.unit}. Fit the surface again with UNIT."
        )
    feedback.info(
        f"The surface is taken in {_named(shift_unit)}, and the heights in {_named(unit)}."
    )
    scaled = replace(transformer, height_scale=_scale(unit, shift_unit))
    return Application(scaled, frame, metadata, unit)


def _is_same_heights(one: Frame, other: Frame) -> bool | None:
    """Whether two frames have one system of heights, in whatever unit. None if either has none."""
    if not (one.height_unit and other.height_unit):
        return None
    a, b = vertical_part(one), vertical_part(other)
    # A 3D CRS has no vertical part: its heights are ellipsoidal.
    return is_same_datum(a, b) if a and b else not a and not b


def _require_same_heights(data: DataFacts, expected: Frame) -> None:
    if _is_same_heights(data.frame, expected) is False:
        raise ShiftFitError(
            f"{_subject(data)} is in {data.frame.label}, but the model takes the heights of "
            f"{expected.label}. Check that it has not been applied already and that INVERSE is "
            "right; otherwise assign the right CRS."
        )


def _stated_unit(transformer: Transformer, data: DataFacts) -> str:
    """The unit of the input's heights by its band, its CRS or the user; empty if none says."""
    chosen = transformer.height_unit
    if chosen and not metres_in(chosen):
        raise ShiftFitError(f"HEIGHT_UNIT '{chosen}' is not known. Give {UNIT_CHOICES}.")
    statements = {"band": data.height_unit, "CRS": data.frame.height_unit, "HEIGHT_UNIT": chosen}
    known = [(by, unit) for by, unit in statements.items() if metres_in(unit)]
    if not known and (unknown := data.height_unit or data.frame.height_unit):
        raise ShiftFitError(
            f"{_subject(data)} has heights in '{unknown}', which is no known unit. Give "
            f"HEIGHT_UNIT: {UNIT_CHOICES}."
        )
    for (by, unit), (other_by, other) in zip(known, known[1:]):
        if _differ(unit, other):
            raise ShiftFitError(
                f"{_subject(data)} has heights in {unit} by its {by}, but in {other} by its "
                f"{other_by}. Correct or remove one of the two."
            )
    return known[-1][1] if known else ""


def _assumed_unit(shift_unit: str, frame: Frame, data: DataFacts) -> str:
    """The surface's own unit, for heights that state none, unless that is unlikely."""
    if not metres_in(shift_unit):
        return shift_unit
    is_usual = metres_in(shift_unit) == 1 or is_foot(shift_unit)
    if not is_usual or _differ(shift_unit, frame.unit):
        beside = f", though its positions are in {frame.unit}" if is_usual else ""
        raise ShiftFitError(
            f"The surface is in {shift_unit}, and {_subject(data, 'the')} states "
            f"no unit for its heights{beside}. Give HEIGHT_UNIT: {UNIT_CHOICES}."
        )
    return shift_unit


def _scale(unit: str, model_unit: str) -> float:
    """The data's unit of height in the model's. A model without a unit is in the data's."""
    own, models = metres_in(unit), metres_in(model_unit)
    if own and model_unit and not models:
        raise ShiftFitError(
            f"The model's heights are in '{model_unit}', which cannot be converted to the input's "
            f"{unit}. Fit it again with a UNIT of {UNIT_CHOICES}."
        )
    return own / models if own and models else 1.0


def _named(unit: str) -> str:
    return unit or "an unstated unit"
