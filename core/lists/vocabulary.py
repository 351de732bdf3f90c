"""What the names in a header mean."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

_SIDES = {
    "src": "src source from old pixel image local rel orig original alt start",
    "dst": "dst dest destination target tgt to new map proj neu ziel",
}
_COMPASS = {
    "x": "e east easting eastings rechts rechtswert ost lon long lng longitude",
    "y": "n north northing northings hoch hochwert nord lat latitude",
}
_OTHERS = {
    "id": "id name point pointid pointname pointno ptid pt no nr num number pnr punkt punktnr "
    "punktnummer station mark link label gcp",
    "sigma": "sigma sd std stdev stddev",
    "role": "role",
    "enable": "enable enabled",
}
_SUMMARIES = frozenset({"total", "totals", "sum", "summe", "mean", "average", "rms", "rmse"})


def _by_word(groups: dict[str, str]) -> dict[str, str]:
    return {word: meaning for meaning, words in groups.items() for word in words.split()}


_SIDE_OF, _OTHER_OF = _by_word(_SIDES), _by_word(_OTHERS)
_AXIS_OF = _by_word(_COMPASS) | {"x": "x", "y": "y"}
_SIDE, _AXIS = "|".join(_SIDE_OF), "|".join(_AXIS_OF)
_COORDINATE = re.compile(f"(?:({_SIDE})({_AXIS})|({_AXIS})({_SIDE})?)[0-9]?")
_UNIT = re.compile(r"[(\[].*|[ _](?:m|ft|deg|px)$")


@dataclass(frozen=True)
class Meaning:
    """`what` is 'x', 'y', 'id', 'sigma', 'role' or 'enable'.

    A bare letter `is_sure` only in ShiftFit's and QGIS's own names: in German, Nordic and Slavic
    practice Y is the easting.
    """

    what: str
    side: str = ""
    is_sure: bool = True


def meaning(name: str) -> Meaning | None:
    """What a column's name says, if it is known."""
    name = name[:80].strip().lower()
    word = re.sub(r"[\W_]", "", _UNIT.sub("", name))
    # Brackets hold a unit, or the side.
    noted = [w for w in re.findall("[a-z]+", "".join(_UNIT.findall(name))) if w in _SIDE_OF]
    if word in _AXIS_OF and noted:
        word += noted[0]
    if word in _OTHER_OF:
        return Meaning(_OTHER_OF[word])
    found = _COORDINATE.fullmatch(word)
    if not found:
        return None
    side, axis = found[1] or found[4], found[2] or found[3]
    is_sure = axis not in ("x", "y") or found[1] in ("src", "dst", "map", "pixel")
    return Meaning(_AXIS_OF[axis], _SIDE_OF.get(side, ""), is_sure)


def names_axes(names: Sequence[str]) -> bool:
    """Whether a line names both an x and a y."""
    return {"x", "y"} <= {found.what for name in names[:100] if (found := meaning(name))}


def is_summary(name: str) -> bool:
    """Whether a row's first cell shows it to be a spreadsheet's total, not a point."""
    return name.lower().rstrip(":") in _SUMMARIES


def puts_target_first(names: Sequence[str]) -> bool:
    """Whether a line names both sides, the target before the source."""
    words = re.findall("[a-z]+", " ".join(names[:100]).lower())
    return [_SIDE_OF[word] for word in words if word in _SIDE_OF and len(word) > 2] == [
        "dst",
        "src",
    ]
