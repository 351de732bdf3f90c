"""From one or two sheets to pairs, asking wherever they can be read in two ways."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

from ..errors import ShiftFitError
from ..progress import Progress, stage, unwatched
from ..wording import listed
from .find_table import find_table
from .layout import PAIR, SOURCE, TARGET, Layout, split_columns, split_words, stated
from .layout_from_format import from_format, from_signature, guess
from .layout_from_header import from_header, height_columns
from .numerals import is_number
from .orientation import (
    FAR,
    NEAR,
    AreaTest,
    anywhere,
    handedness,
    may_be_degrees,
    may_be_pixels,
    may_be_rows,
)
from .pairs import Pairs, join
from .points import read_points, with_hemispheres
from .question import question, suggestions
from .sheet import Sheet
from .table import Table


def read_pairs(
    sheets: Sequence[Sheet],
    columns: str | None = None,
    miss: AreaTest = anywhere,
    progress: Progress = unwatched,
    sigma_ratio: float = 1.0,
) -> Pairs:
    """Read pairs from one sheet, or from a source and a target list joined by id."""
    tables = [find_table(sheet, stage(progress, 0, 0.7)) for sheet in sheets]
    return pairs_in(tables, columns, miss, sigma_ratio)


def pairs_in(
    tables: list[Table], columns: str | None, miss: AreaTest, sigma_ratio: float = 1.0
) -> Pairs:
    """The pairs in one table, or in two that are joined by id."""
    is_join = len(tables) == 2
    sides = [SOURCE, TARGET] if is_join else [PAIR]
    if columns:
        parts = split_columns(columns) if is_join else [split_words(columns)]
        layouts = [stated(*each, needs_id=is_join) for each in zip(tables, parts, sides)]
    else:
        layouts = list(map(_inferred, tables, sides))
    reading = _Reading(tables, list(map(with_hemispheres, tables, layouts)), miss, sigma_ratio)
    for table, layout in zip(tables, layouts):
        if layout.doubt:
            raise reading.question(table, layout.doubt)
    if is_join and not columns:
        reading.require_one_key()
    pairs = reading.pairs()
    if (settled := reading.settled(pairs)) != reading.layouts:
        reading = replace(reading, layouts=settled)
        pairs = reading.pairs()
    if not pairs.complete:
        raise ShiftFitError(
            f"No point in {tables[0].name} has all four coordinates. Check COLUMNS."
        )
    notes = [f"{t.name}: columns {each}, from {each.origin}." for t, each in zip(tables, settled)]
    warnings = [*reading.warnings(pairs), *pairs.warnings]
    return replace(pairs, target_crs=tables[-1].sheet.crs, notes=notes, warnings=warnings)


def _inferred(table: Table, sides: tuple[str, ...]) -> Layout:
    """The layout that the file itself shows, else a guess to suggest."""
    layout = from_signature(table) if sides == PAIR else None
    layout = layout or (from_header if table.header else from_format)(table, sides)
    layout = layout or guess(table, sides)
    if layout is None:
        needed = "a source and a target" if sides == PAIR else "an easting and a northing"
        hint = " (for two lists, give TARGET_FILE)" if sides == PAIR else ""
        raise question(table, f"Its columns do not show {needed}{hint}")
    if sides != PAIR and "id" not in layout.words:
        raise question(table, "No one column shows the ids by which to join it")
    return layout


@dataclass(frozen=True)
class _Reading:
    """One way of reading the tables."""

    tables: list[Table]
    layouts: list[Layout]
    miss: AreaTest
    sigma_ratio: float

    def pairs(self) -> Pairs:
        lists = {}
        for table, layout in zip(self.tables, self.layouts):
            lists.update(read_points(table, layout))
        source, target = lists["src"], lists["dst"]
        if len(self.tables) == 2:
            pairs = join(source, target, sigma_ratio=self.sigma_ratio)
        else:
            pairs = Pairs.side_by_side(source, target)
        return replace(pairs, is_in_pixels=self.layouts[0].is_in_pixels)

    def question(self, table: Table, cause: str) -> ShiftFitError:
        try:
            pairs = self.pairs()
        except ShiftFitError:
            return question(table, cause)
        return question(table, cause, suggestions(self.layouts, pairs, self.miss))

    def require_one_key(self) -> None:
        """Ask if another column of names would pair the points otherwise, as beside a row count."""
        for (one, ours), (other, theirs) in product(*map(_keys, self.tables, self.layouts)):
            if sum(theirs.get(name, own) != own for name, own in ours.items()) > 1:
                cause = "Another column pairs the points differently from the ids"
                raise question(self.tables[0], cause, [f"{one};{other}"])

    def settled(self, pairs: Pairs) -> list[Layout]:
        """The layouts with the axis order and the rows that the numbers show."""
        first, turn = self.layouts[0], handedness(pairs.source, pairs.target)
        if not first.has_direction and self._may_be_backwards(pairs, turn):
            raise self.question(self.tables[0], "Either pair may be the source")
        swaps = self._sides_to_swap(pairs, turn)
        layouts = [layout.swapped(*swaps) for layout in self.layouts]
        if len(swaps) == 1:
            turn = -turn
        if not first.is_in_pixels and may_be_rows(pairs.source):
            if first.may_count_down and turn <= 0:
                return [layouts[0].in_pixels(), *layouts[1:]]
            if turn < 0 and "src" not in first.named:
                raise self.question(self.tables[0], "As it stands, the target is a mirror image")
        return layouts

    def _may_be_backwards(self, pairs: Pairs, turn: int) -> bool:
        """Whether the second pair may be the pixels, and no CRS shows that it is the target."""
        first, second, miss = pairs.source, pairs.target, self.miss
        is_shown = miss("src", first) <= NEAR < miss("src", second)
        is_shown |= miss("dst", second) <= NEAR and miss("dst", first) > FAR
        is_shown |= may_be_pixels(first) and may_be_degrees(second) and not may_be_degrees(first)
        # Under a header, positive numbers that turn the right way are a local grid.
        is_shown |= bool(self.tables[0].header) and turn >= 0 and may_be_rows(second)
        return may_be_pixels(second) and not is_shown

    def _sides_to_swap(self, pairs: Pairs, turn: int) -> list[str]:
        """Settle the axis order by the areas of use. A swap on both sides shows in nothing else."""
        shown: dict[str, bool] = {}
        unsettled: dict[str, Table] = {}
        sides = zip(PAIR, (pairs.source, pairs.target), self.tables * 2, self.layouts * 2)
        for side, points, table, layout in sides:
            if side in layout.named:
                continue
            as_is, swapped = self.miss(side, points), self.miss(side, points[::-1])
            is_clear = min(as_is, swapped) < FAR and abs(as_is - swapped) > NEAR
            if layout.order == "open" and is_clear:
                shown[side] = swapped < as_is
            elif layout.order == "open":
                unsettled[side] = table
            elif is_clear and swapped < as_is:
                cause = "It lies in the CRS's area of use only with its axes swapped"
                raise self.question(table, cause)
        for side, table in unsettled.items():
            # One side follows the other, if the two are then not mirror images.
            if not shown or turn <= 0:
                raise self.question(table, "The easting or the northing may come first")
            shown[side] = next(iter(shown.values()))
        return [side for side, is_swapped in shown.items() if is_swapped]

    def warnings(self, pairs: Pairs) -> Iterator[str]:
        for table, layout in zip(self.tables, self.layouts):
            yield from table.unread
            heights = [(table.header or [])[i] for i in height_columns(table) if i in table.filled]
            has_height = any(word.endswith("_z") for word in layout.words)
            if heights and not has_height and layout.origin != "COLUMNS":
                yield (
                    f"No height is read from {table.name}, though it has {listed(heights)}. Name "
                    "one for each side in COLUMNS; it must hold plain numbers."
                )
        for side, name, points in zip(PAIR, ("source", "target"), (pairs.source, pairs.target)):
            if self.miss(side, points) > FAR:
                yield (
                    f"The {name} lies far outside its CRS's area of use. Check the CRS and the "
                    "order of x and y."
                )


def _keys(table: Table, layout: Layout) -> Iterator[tuple[Layout, dict[str, str]]]:
    """The layouts with another column of names as the id, and the present id of each name."""
    own = layout.words.index("id")
    for index, word in enumerate(layout.words[:20]):
        names = table.column(index).texts if word == "-" else []
        if len(set(names)) == len(table) and not all(map(is_number, names)):
            words = list(layout.words)
            words[own], words[index] = "-", "id"
            yield replace(layout, words=tuple(words)), dict(zip(names, table.column(own).texts))
