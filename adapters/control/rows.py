"""A layer read once into memory, with its fields as people type them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ...core.arrays import Floats
from ...core.control.control import require_within_limit
from ...core.errors import ShiftFitError
from ...core.lists import table as lists
from ...core.lists.column import Column
from ...core.lists.numerals import hemisphere_axes, read_columns, without_dashes
from ...core.lists.pairs import PointList
from ...core.lists.points import angle_fault, read_roles
from ...core.lists.vocabulary import is_summary, meaning
from ...core.wording import listed
from ..features import VectorSource
from ..feedback import Feedback
from ..tables.table import Table
from .text_layers import as_layer, read_text


@dataclass(frozen=True, eq=False)
class Rows:
    """`listed` is the same rows as a list, where the layer is a plain text file."""

    table: Table
    listed: lists.Table | None = None
    semicolons: bool = False
    _texts: dict[int, list[str]] = field(default_factory=dict)

    @classmethod
    def read(cls, source: VectorSource, feedback: Feedback) -> Rows:
        """Read a layer. A plain CSV file is read as the import reads it."""
        require_within_limit(source.count)
        table, separator = read_text(source, feedback)
        if table:
            return cls(as_layer(source.name, table), table, separator == ";")
        return cls(Table.read(source, feedback, require_within_limit), None, separator == ";")

    @property
    def name(self) -> str:
        """The layer's."""
        return self.table.name

    @cached_property
    def ends(self) -> Floats:
        """The x, y and z of each first and last vertex, (2, 3, n)."""
        return self.table.ends()

    def z(self, end: int) -> Floats | None:
        """The Z of each first (0) or last (1) vertex. Programs fill an unknown Z with 0."""
        return self.ends[end, 2] if np.nan_to_num(self.ends[end, 2]).any() else None

    def find(self, name: str) -> int | None:
        """The place of a field, by its exact name or else in any letter case and spacing."""
        names = self.table.names
        # A header may tell h from H, which a layer's names cannot.
        for exact in (names, (self.listed and self.listed.header) or []):
            if name in exact:
                return exact.index(name)
        wanted, *folded = (each.strip().lower().replace(" ", "_") for each in [name, *names])
        return folded.index(wanted) if wanted in folded else None

    def require(self, name: str, parameter: str) -> int:
        """The place of a field that the user named."""
        index = self.find(name)
        if index is None:
            raise ShiftFitError(
                f"The layer '{self.name}' has no field '{name}' ({parameter}). "
                f"Its fields are: {listed(self.table.names)}. Choose one of them."
            )
        return index

    def filled(self, *names: str) -> int | None:
        """The place of the first of some fields that is there, and not empty throughout."""
        places = (index for index in map(self.find, names) if index is not None)
        return next(filter(self._is_filled, places), None)

    def _is_filled(self, index: int) -> bool:
        if self.table.is_numeric(index):
            return not np.isnan(self.table.numbers(index)).all()
        return any(self.texts(index))

    def texts(self, index: int) -> list[str]:
        """A field's values as text."""
        if index not in self._texts:
            self._texts[index] = self.table.texts(index)
        return self._texts[index]

    def numbers(self, indices: Sequence[int], ids: Sequence[str] | None = None) -> Floats:
        """The values of some fields as numbers, (fields, n). Text is read as people type it."""
        table = self.table
        typed = [index for index in indices if not table.is_numeric(index)]

        def where(column: int, row: int) -> str:
            name = table.names[typed[column]]
            return f"In '{self.name}', field '{name}' of point {ids[row] if ids else row + 1}"

        read = dict(zip(typed, read_columns(list(map(self._cells, typed)), where, self.semicolons)))
        columns = [read[index] if index in read else table.numbers(index) for index in indices]
        return np.array(columns).reshape(len(indices), len(table))

    def _cells(self, index: int) -> Column:
        cells = self.listed.column(index) if self.listed else Column.of(self.texts(index))
        found = meaning(self.table.names[index])
        return without_dashes(cells) if found and found.what == "z" else cells

    def require_plain_angles(self, x: int, y: int) -> None:
        """Refuse fields of a position whose angles would be misread."""
        for axis, index in zip("xy", (x, y)):
            name, is_text = self.table.names[index], not self.table.is_numeric(index)
            cells = self._cells(index) if is_text else Column.of([])
            fault = angle_fault(name, list(filter(None, cells.shapes[0])), "", [])
            if hemisphere_axes(cells) - {axis}:
                fault = "has the hemisphere letters of the other axis. Give the longitude as x."
            if fault:
                raise ShiftFitError(f"In '{self.name}', field '{name}' {fault}")

    def roles(self, role: int | None, ids: Sequence[str] | None) -> list[str] | None:
        """The roles in a field, with 'off' where a field named enable says so."""
        switch = self.filled("enable", "enabled")

        def point(row: int) -> str:
            return ids[row] if ids else str(row + 1)

        return read_roles(
            None if role is None else self.texts(role),
            None if switch is None else self.texts(switch),
            point,
            lambda row: f"In '{self.name}', at point {point(row)}",
        )

    @property
    def summary(self) -> str:
        """The first value of the last row, if it is a spreadsheet's total."""
        is_text = len(self.table) and self.table.names and not self.table.is_numeric(0)
        last = self.texts(0)[-1] if is_text and not self.listed else ""
        return last if is_summary(last) else ""

    def named_points(self, id_field: str | None, parameter: str) -> PointList:
        """The points, with a field's values as their ids."""
        if self.table.shape != "point":
            raise ShiftFitError(
                f"The layer '{self.name}' holds no points. For lists, use 'Import control'."
            )
        ids = self.texts(self.require(id_field or "", parameter))
        sigma = self.filled("sigma")
        return PointList(
            f"'{self.name}'",
            ids,
            self.ends[0, :2],
            None if sigma is None else self.numbers([sigma], ids)[0],
            self.roles(self.filled("role"), ids),
            self._heights(ids),
        )

    def _heights(self, ids: Sequence[str]) -> Floats | None:
        """The points' Z, else the one field that is named a height."""
        if (heights := self.z(0)) is not None:
            return heights
        names = (name for name in self.table.names if (m := meaning(name)) and m.what == "z")
        fields = [index for index in map(self.filled, names) if index is not None]
        return self.numbers(fields, ids)[0] if len(fields) == 1 else None
