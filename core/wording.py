"""How figures, counts and ids are put into words."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

MOST_NAMED = 20

_METRES_IN_DEGREE = 111_000


@dataclass(frozen=True)
class Finding:
    """Something that the user should know about a result.

    `code` is for programs and stays the same; `message` is for people.
    """

    code: str
    message: str

    def __str__(self) -> str:
        return self.message


def figure(value: float, unit: str = "") -> str:
    """Three significant digits, or whole units for a large value, with the unit."""
    size = abs(value)
    if size == 0 or not math.isfinite(size):
        text = f"{size:g}"
    elif 1e-5 <= size < 1e9:
        text = f"{value:,.{max(0, 2 - math.floor(math.log10(size)))}f}"
    else:
        text = f"{value:.2e}"
    return f"{text} {unit}".rstrip()


def length(value: float, unit: str) -> str:
    """A distance with its unit. One in degrees is also given in metres along a meridian."""
    on_ground = f" (about {figure(value * _METRES_IN_DEGREE, 'm')})" if unit == "degrees" else ""
    return figure(value, unit) + on_ground


def counted(count: int, noun: str) -> str:
    """'1 point' or '1,200 points'."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], total: int | None = None) -> str:
    """'a, b and c'. A long list, of `total` names in all, ends with a count of the rest."""
    shown = list(names[:MOST_NAMED])
    rest = (len(names) if total is None else total) - len(shown)
    if rest > 0:
        shown.append(f"{rest:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def sentence(text: str) -> str:
    """Raise the first letter, and leave the ids that follow as they are."""
    return text[:1].upper() + text[1:]
