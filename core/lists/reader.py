"""From one or two sheets to pairs, asking wherever the axis order is not sure."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Callable

import numpy as np

from ..arrays import Floats
from ..control.control import read_role
from ..errors import ShiftFitError
from ..progress import Progress, unwatched
from ..wording import MOST_NAMED, counted, listed
from .angles import require_decimal_degrees
from .find_table import find_table
from .layout import PAIR, Layout, question, split_columns, stated
from .layout_from_format import from_format, guess
from .layout_from_header import from_header
from .numerals import is_number, read_columns
from .pairs import Pairs, PointList, join
from .sheet import Sheet
from .table import Table

AreaTest = Callable[[str, Floats], float]
"""By how many degrees (2, n) points miss the area of use of the 'src' or 'dst' CRS, if any."""

_NEAR, _FAR = 0.5, 5.0  # Degrees. A zone is often used somewhat past its stated area.

_SWITCH = {"1": "control", "true": "control", "": "control", "0": "off", "false": "off"}


def read_pairs(
    sheets: Sequence[Sheet],
    columns: str | None = None,
    miss: AreaTest = lambda side, points: 0.0,
    progress: Progress = unwatched,
    sigma_ratio: float = 1.0,
) -> Pairs:
    """Read pairs from one sheet, or from a source and a target list joined by id."""
    tables = [find_table(sheet, progress) for sheet in sheets]
    sides = [PAIR] if len(tables) == 1 else [PAIR[:1], PAIR[1:]]
    if columns:
        parts = [columns] if len(tables) == 1 else split_columns(columns)
        layouts = list(map(stated, tables, parts, sides))
    else:
        layouts = list(map(_inferred, tables, sides))
    progress(1)
    lists = {
        side: points for t, layout in zip(tables, layouts) for side, points in _lists(t, layout)
    }
    source, target = lists["src"], lists["dst"]
    if len(tables) == 2:
        if not columns:
            _require_one_key(tables, layouts)
        pairs = join(source, target, sigma_ratio=sigma_ratio)
    else:
        pairs = Pairs(source.ids, source.points, target.points, source.sigma, source.roles)
    swaps = _sides_to_swap(pairs, tables, layouts, miss)
    pairs = replace(
        pairs,
        source=pairs.source[::-1] if "src" in swaps else pairs.source,
        target=pairs.target[::-1] if "dst" in swaps else pairs.target,
    )
    if not pairs.complete:
        raise ShiftFitError(
            f"No point in {sheets[0].name} has all four coordinates. Check COLUMNS."
        )
    notes = [
        f"{table.sheet.name}: columns {layout.swapped(*swaps)}, from {layout.origin}."
        for table, layout in zip(tables, layouts)
    ]
    warnings = [*filter(None, map(_skipped, tables)), *pairs.warnings]
    warnings += [
        f"The {name} lies far outside its CRS's area of use. Check the CRS and the order of x and "
        "y."
        for side, name, points in zip(PAIR, ("source", "target"), (pairs.source, pairs.target))
        if miss(side, points) > _FAR
    ]
    return replace(pairs, target_crs=sheets[-1].crs, notes=notes, warnings=warnings)


def _inferred(table: Table, sides: tuple[str, ...]) -> Layout:
    """The layout that the file itself shows."""
    layout = from_header(table, sides) if table.header else from_format(table, sides)
    if layout is None:
        raise question(table, [guess(table, sides)], "Its columns are not named in a known way")
    return layout


def _lists(table: Table, layout: Layout) -> list[tuple[str, PointList]]:
    """The points of each side that a table holds."""
    place = {word: index for index, word in enumerate(layout.words) if word != "-"}
    numeric = [
        word
        for word in place
        if word[:3] in PAIR or (word == "sigma" and any(table.column(place[word])))
    ]
    table.require_aligned(len(layout.words), max(place[word] for word in place if word[:3] in PAIR))
    for word in place:
        if word[:3] in PAIR:
            require_decimal_degrees(table, place[word])
    name, lines = table.sheet.name, [number for number, _ in table.rows]
    values = read_columns(
        [table.column(place[word]) for word in numeric],
        lambda column, row: f"In {name}, line {lines[row]}, {numeric[column]}",
        table.sheet.separator == ";",
    )
    numbers = dict(zip(numeric, values))
    if np.isinf(values).any():
        raise ShiftFitError(
            f"In {name}, line {lines[np.isinf(values).any(axis=0).argmax()]} holds an infinite "
            "number. Correct it."
        )
    ids = table.column(place["id"]) if "id" in place else [str(n + 1) for n in range(len(lines))]
    roles = None
    if "role" in place:
        roles = [
            read_role(word, point).name for word, point in zip(table.column(place["role"]), ids)
        ]
    if "enable" in place:
        switches = [
            _switch(word, name, line) for word, line in zip(table.column(place["enable"]), lines)
        ]
        roles = [role if on == "control" else on for role, on in zip(roles or switches, switches)]
    return [
        (
            side,
            PointList(
                name,
                ids,
                np.array([numbers[f"{side}_x"], numbers[f"{side}_y"]]),
                numbers.get("sigma"),
                roles,
            ),
        )
        for side in PAIR
        if f"{side}_x" in place
    ]


def _require_one_key(tables: list[Table], layouts: list[Layout]) -> None:
    """Ask if another column of names would pair the points otherwise, as beside a row count."""

    def keys(table: Table, layout: Layout) -> Iterator[tuple[Layout, dict[str, str]]]:
        own = layout.words.index("id")
        for index, word in enumerate(layout.words[:20]):
            names = table.column(index) if word == "-" else []
            if len(set(names)) == len(table.rows) and not all(map(is_number, names)):
                words = list(layout.words)
                words[own], words[index] = "-", "id"
                yield replace(layout, words=tuple(words)), dict(zip(names, table.column(own)))

    for (one, ours), (other, theirs) in product(*map(keys, tables, layouts)):
        if sum(theirs.get(name, own) != own for name, own in ours.items()) > 1:
            cause = "Another column pairs the points differently from the ids"
            raise question(tables[0], [one, other], cause)


def _switch(word: str, name: str, line: int) -> str:
    if word.lower() not in _SWITCH:
        raise ShiftFitError(f"In {name}, line {line}, enable is '{word[:40]}'. Use 1 or 0.")
    return _SWITCH[word.lower()]


def _sides_to_swap(
    pairs: Pairs, tables: list[Table], layouts: list[Layout], miss: AreaTest
) -> tuple[str, ...]:
    """Settle the axis order by the areas of use. A swap on both sides shows in nothing else."""
    shown: dict[str, bool] = {}
    unsettled: dict[str, Table] = {}
    sides = zip(PAIR, (pairs.source, pairs.target), tables * 2, layouts * 2)
    for side, points, table, layout in sides:
        if layout.order == "stated":
            continue
        as_is, turned = miss(side, points), miss(side, points[::-1])
        is_clear = min(as_is, turned) < _FAR and abs(as_is - turned) > _NEAR
        if layout.order == "open" and is_clear:
            shown[side] = turned < as_is
        elif layout.order == "open":
            unsettled[side] = table
        elif is_clear and turned < as_is:
            cause = "It lies in the CRS's area of use only with its axes swapped"
            raise question(table, layouts, cause)
    for side, table in unsettled.items():
        # One side follows the other, if the two are then not mirror images.
        if not shown or not _is_direct(pairs):
            raise question(table, layouts, "The easting or the northing may come first")
        shown[side] = next(iter(shown.values()))
    return tuple(side for side, swap in shown.items() if swap)


def _is_direct(pairs: Pairs) -> bool:
    """Whether source and target, as read, turn the same way."""
    known = np.isfinite(pairs.source + pairs.target).all(axis=0)
    if known.sum() < 3:
        return False
    source, target = (
        side[:, known] - side[:, known].mean(axis=1, keepdims=True)
        for side in (pairs.source, pairs.target)
    )
    with np.errstate(all="ignore"):
        return bool(np.linalg.det(target @ source.T) > 0)


def _skipped(table: Table) -> str | None:
    lines = [f"line {row[0]} ('{table.text(row)[:60]}')" for row in table.skipped[:MOST_NAMED]]
    if not lines:
        return None
    count = len(table.skipped)
    return (
        f"{table.sheet.name}: {counted(count, 'line')} not read as points: {listed(lines, count)}."
    )
