"""Which columns of a list hold the coordinates that a model is to move."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...apply.transformer import Transformer
from ...arrays import Floats, Mask, lengths
from ...errors import ShiftFitError
from ..layout import SOURCE, Layout, as_columns, placed, split_words, stated
from ..layout_from_header import from_header
from ..pairs import PIXELS
from ..points import read_coordinates, with_hemispheres
from ..question import question
from ..table import SNIFFED, Table
from ..vocabulary import meaning
from .heights import with_height

# In sizes of the control: a reading wins if all others lie this far from it, and so much farther.
_APART, _FARTHER = 1.0, 10.0
_FARTHEST = 20.0
_ROUNDING = 1e-12  # Relative to the coordinates, a change below this is none.


def locate(table: Table, columns: str | None, transformer: Transformer) -> Layout:
    """The layout that COLUMNS gives, else the header, else the place of the model's control."""
    if columns:
        return with_hemispheres(table, stated(table, split_words(columns), SOURCE, needs_id=False))
    sample = replace(table, rows=table.rows[:SNIFFED], columns={})
    named = from_header(table, SOURCE) if table.header else None
    if named and named.doubt:
        orders = [named] if named.named else [named, named.swapped("src")]
        raise question(table, named.doubt, list(map(_described, orders)))
    layout = _by_control(sample, named, transformer)
    return with_height(table, layout) if transformer.shifts_heights else layout


def input_control(transformer: Transformer) -> Floats:
    """The model's control in the frame of the data."""
    control = transformer.model.control
    points = control.target if transformer.backward else control.source
    return points[:, np.isfinite(points).all(axis=0)]


def remoteness(points: Floats, control: Floats) -> Floats:
    """How far points lie from the rectangle round the control, in its diagonals."""
    low, high = control.min(axis=1, keepdims=True), control.max(axis=1, keepdims=True)
    with np.errstate(all="ignore"):
        return lengths(points - points.clip(low, high)) / (lengths(high - low) or 1.0)


def has_changed(old: Floats, new: Floats, control: Floats) -> Mask:
    """Which numbers a model has changed by more than the rounding of its arithmetic."""
    return np.abs(new - old) > _ROUNDING * np.maximum(np.abs(old), np.abs(control).max())


def _by_control(table: Table, named: Layout | None, transformer: Transformer) -> Layout:
    """The reading under which the points lie at the control, if only one does."""
    control, errors, readings = input_control(transformer), [], {}
    for candidate in [named] if named else _adjacent_pairs(table):
        try:
            readings.update(_both_orders(table, candidate, transformer))
        except ShiftFitError as error:
            errors.append(error)
    if not readings:
        raise errors[0] if errors else question(table, "No two columns look like coordinates")
    away = {each: _usual_remoteness(xy, control, transformer) for each, xy in readings.items()}
    ranked = sorted(away, key=away.__getitem__)
    best, first = ranked[0], next(iter(readings))
    rivals = [each for each in ranked if away[each] <= max(_APART, _FARTHER * away[best])]
    is_clear = rivals == [best] and away[best] <= _FARTHEST
    if is_clear and not best.doubt:
        return best if best == first and named else replace(best, origin="the model's control")
    rivals = [each for each in readings if each in rivals and not each.doubt]
    # A header is followed unless the control speaks against it; bare letters need less for that.
    is_usual = first.order == "usual" and (away[first] == 0 or away[best] > 0)
    if named and first in rivals and (first.named or is_usual):
        return first
    if len(rivals) == 1 and rivals[0].named and away[rivals[0]] <= _APART:
        return rivals[0]  # Hemisphere letters name the axes.
    if rivals and all(_stays(readings[each], transformer) for each in rivals):
        return rivals[0]  # Whichever is right, the list stays as it is.
    if errors and away[best] > _APART:
        raise errors[0]
    cause = "The model's control does not show where x and y stand"
    if away[best] > _FARTHEST:
        cause = "It lies far from the model's control either way, so check the model and INVERSE"
    elif not rivals:
        cause = best.doubt
    raise question(table, cause, [_described(each) for each in rivals or [best]])


def _usual_remoteness(points: Floats, control: Floats, transformer: Transformer) -> float:
    """That of the median point, also across the 180th meridian."""
    frames = transformer.model.frames
    frame = frames.target if transformer.backward else frames.source
    if frame.geographic:
        points, control = (frame.near(each, control[0, 0]) for each in (points, control))
    return float(np.median(remoteness(points, control)))


def _both_orders(table: Table, layout: Layout, transformer: Transformer) -> dict[Layout, Floats]:
    """The known points of a layout, and those with its axes swapped."""
    layout = with_hemispheres(table, layout)
    numbers = read_coordinates(table, layout)
    points = np.array([numbers["src_x"], numbers["src_y"]])
    points = points[:, np.isfinite(points).all(axis=0)]
    if not points.size:
        raise ShiftFitError(f"No point in {table.name} has both coordinates. Check COLUMNS.")
    if layout.is_in_pixels:
        return {layout: points}
    is_image = transformer.model.frames.source.unit == PIXELS and not transformer.backward
    if is_image and (points[1] > 0).all():
        return {layout.in_pixels(): points * [[1], [-1]]}
    doubt = "It lies at the model's control only with its axes swapped" if layout.named else ""
    return {layout: points, replace(layout.swapped("src"), doubt=doubt): points[::-1]}


def _adjacent_pairs(table: Table) -> list[Layout]:
    """Each pair of neighbouring columns that the cells and the header allow as x and y."""
    names = table.header or []
    told = {index: found for index, name in enumerate(names) if (found := meaning(name))}
    axes = [index for index in table.filled if index in told and told[index].what in ("x", "y")]
    pairs = list(zip(axes[::2], axes[1::2])) or list(zip(table.filled, table.filled[1:]))
    numeric = [index for index in table.filled if table.is_numeric(index)]
    measured = [index for index in numeric if not table.is_whole(index)]
    layouts = []
    for a, b in pairs:
        what = [told[index].what if index in told else "" for index in (a, b)]
        # Counts before two measured columns are ids; after an id, a y and a height are no pair.
        is_id = a == 0 and measured[:2] == [b, b + 1]
        is_height = [a] == measured[1:2] and measured[0] > 0
        if (
            {a, b} <= set(numeric)
            and set(what) <= {"x", "y", ""}
            and (axes or not (is_id or is_height))
        ):
            words = {0: "id"} if a else {}
            words.update(zip((b, a) if what == ["y", "x"] else (a, b), ("src_x", "src_y")))
            is_sure = all(what) and told[a].is_sure and told[b].is_sure
            layouts.append(Layout(placed(words), "", SOURCE if is_sure else (), "open"))
    return layouts


def _stays(points: Floats, transformer: Transformer) -> bool:
    if transformer.shifts_heights:
        return False
    try:
        moved = replace(transformer, outside="extrapolate").apply(points)[0]
    except ShiftFitError:
        return False
    return not has_changed(points, moved, input_control(transformer)).any()


def _described(layout: Layout) -> str:
    first = "northing" if layout.is_north_first("src") else "easting"
    return f"{as_columns(layout)} if the {first} comes first"
