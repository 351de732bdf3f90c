"""Writing new numbers as a list wrote its old ones."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Floats, Mask
from ..angles import Angle
from ..column import Column
from ..numerals import Marks, as_angle, is_number, tidy

_MANTISSA_DECIMALS = 10  # They keep a millimetre in any coordinate on Earth.


@dataclass(frozen=True)
class Notation:
    """How a number is written. `digits` are those before the mark, where zeros fill them."""

    decimals: int
    mark: str = "."
    group: str = ""
    minus: str = "-"
    plus: str = ""
    digits: int = 0
    exponent: str = ""
    angle: Angle | None = None

    def write(self, values: Floats) -> Column:
        """The cells of some numbers."""
        if angle := self.angle:
            return Column.of([angle.write(v, self.decimals, self.mark) for v in values.tolist()])
        numbers = np.where(np.abs(values) < 0.5 * 10.0**-self.decimals, 0.0, values).tolist()
        if self.group or self.digits:
            width = self.digits + bool(self.decimals) + self.decimals
            form = (
                f"{{:{self.plus or ' '}0{width + 1}{'_' if self.group else ''}.{self.decimals}f}}\0"
            )
            text = "".join(map(form.format, numbers)).replace(" ", "")
        else:
            form = f"%{self.plus}.{self.decimals}{self.exponent or 'f'}\0"
            text = form * len(numbers) % tuple(numbers)
        for own, theirs in ((".", self.mark), ("_", self.group), ("-", self.minus)):
            text = text.replace(own, theirs)
        return Column(text.encode())


def decimals_in(shape: str, group: str | None) -> int:
    """The decimals of a number or an angle."""
    if angle := as_angle(shape):
        return angle.decimals
    found = re.search(r"[.,]([0-9]*)", tidy(shape).replace(group or "", ""))
    return len(found[1]) if found else 0


def rewritten(
    column: Column,
    values: Floats,
    is_new: Mask,
    marks: Marks,
    decimals: Callable[[int, Angle | None], int],
    angles: bool,
) -> Column:
    """A column with new values in some cells. They stay `angles` only if they are in degrees."""
    (shapes, which), groups = column.shapes, marks.group_marks(column)
    # A column that groups its thousands or has a typographic minus does so wherever it can.
    group = next((s[tidy(s).index(g)] for s, g in zip(shapes, groups) if g), "")
    minus = next((shape[0] for shape in shapes if shape[:1] in ("−", "–")), "-")
    codes: dict[Notation, int] = {}
    of_shape = np.zeros(len(shapes), np.intp)
    for code, shape in enumerate(shapes):
        if is_number(shape):
            text, angle = tidy(shape).replace(groups[code] or "", ""), as_angle(shape)
            count = decimals(decimals_in(shape, groups[code]), angle if angles else None)
            mark = next((sign for sign in ".," if sign in text), marks.usual)
            notation = Notation(count, mark, angle=angle if angles else None)
            if not angle:
                notation = _as_written(text, Notation(count, mark, group, minus))
            of_shape[code] = codes.setdefault(notation, len(codes))
    notations = np.where(is_new, of_shape[which], -1)
    if len(codes) == 1 and is_new.all():
        return next(iter(codes)).write(values)
    texts = np.array(column.joined.split(b"\0"), dtype=object)
    for notation, code in codes.items():
        if len(rows := np.flatnonzero(notations == code)):
            texts[rows] = notation.write(values[rows]).joined.split(b"\0")[:-1]
    return Column(b"\0".join(texts.tolist()))


def _as_written(text: str, plain: Notation) -> Notation:
    """A notation with the plus sign, the leading zeros and the exponent that a number has."""
    zeros, exponent = re.match(r"[+-]?(0[0-9]+)", text), re.sub("[^eE]", "", text)
    return replace(
        plain,
        decimals=max(plain.decimals, _MANTISSA_DECIMALS) if exponent else plain.decimals,
        plus="+" if text.startswith("+") else "",
        digits=len(zeros[1]) if zeros else 0,
        exponent=exponent,
    )
