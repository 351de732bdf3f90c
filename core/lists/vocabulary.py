"""What the names in a header mean."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

_SIDES = {
    "src": "src source from old pixel image img local rel orig original alt start before existing",
    "dst": "dst dest destination target tgt to new map proj neu ziel after",
}
_COMPASS = {
    "x": "e east easting eastings rechts rechtswert ost öst øst itä este 东 東 lon long lng "
    "longitude",
    "y": "n north northing northings hoch hochwert nord norr pohjoinen norte 北 lat latitude",
}
_HEIGHTS = (
    "z h ht hgt height elev elevation el altitude level rl höhe hoehe höjd høyde korkeus cota"
)
HEIGHT_KINDS = frozenset(
    {"ell", "ellip", "ellipsoid", "ellipsoidal", "ortho", "orthometric", "normal", "reduced"}
)
_PIXELS = {"col": "col column sample pixel", "row": "row line"}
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


_SIDE_OF, _DIRECTION_OF, _OTHER_OF = map(_by_word, (_SIDES, _COMPASS, _OTHERS | _PIXELS))
_SIDE, _AXIS = "|".join(_SIDE_OF), "|".join([*_DIRECTION_OF, "x", "y"])
_COORDINATE = re.compile(f"(?:({_SIDE})({_AXIS})|({_AXIS})({_SIDE})?)([0-9]?)")
_KIND = "|".join(sorted(HEIGHT_KINDS))
_DATUM = "wgs84|etrs89|nad83|grs80|navd88|ngvd29|egm[0-9]+|dhhn[0-9]+|n60|n2000|msl|nh?n|nap|ahd"
_OF_HEIGHT = f"(?:{_KIND}|{_DATUM})*"
_HEIGHT = re.compile(
    f"({_SIDE})?{_OF_HEIGHT}(?:{'|'.join(_HEIGHTS.split())}){_OF_HEIGHT}({_SIDE})?([0-9]?)|alt"
)
_PIXEL = re.compile("(?:src|source|image|img|pixel)(col|column|row)")
_UNITS = ("m", "ft", "deg", "px")
_UNIT = re.compile(rf"[(\[].*|[ _](?:{'|'.join(_UNITS)})$")


@dataclass(frozen=True)
class Meaning:
    """`what` is 'x', 'y', 'z', 'col', 'row', 'id', 'sigma', 'role' or 'enable'.

    A bare letter `is_sure` only in ShiftFit's and QGIS's own names: in German, Nordic and Slavic
    practice Y is the easting. `number` is the digit in a name such as X2.
    """

    what: str
    side: str = ""
    is_sure: bool = True
    number: str = ""


def meaning(name: str) -> Meaning | None:
    """What a column's name says, if it is known."""
    name = name[:80].strip().lower()
    word = re.sub(r"[\W_]", "", _UNIT.sub("", name))
    if word in _OTHER_OF:
        return Meaning(_OTHER_OF[word])
    if pixel := _PIXEL.fullmatch(word):
        return Meaning(pixel[1][:3])
    # Brackets hold a unit, the side, a CRS, or the direction that a letter stands for.
    noted = re.findall(r"\w+", "".join(_UNIT.findall(name)).replace("_", " "))
    side = next((w for w in noted if w in _SIDE_OF), "")
    if height := _HEIGHT.fullmatch(word):
        return Meaning("z", _SIDE_OF.get(height[1] or height[2] or side, ""), True, height[3] or "")
    found = _COORDINATE.fullmatch(word)
    if not found:
        return None
    side = found[1] or found[4] or side
    axis = found[2] or found[3]
    directions = {_DIRECTION_OF[w] for w in noted if w in _DIRECTION_OF}
    if not all(w in _DIRECTION_OF or w in _SIDE_OF or w in _UNITS for w in noted):
        # In a name such as 'Arizona East', a direction only casts doubt on a letter.
        if axis in ("x", "y") and directions - {axis}:
            return None
        directions = set()
    directions.update(_DIRECTION_OF.get(axis, ""))
    if len(directions) > 1:
        return None
    is_sure = bool(directions) or found[1] in ("src", "dst", "map", "pixel")
    return Meaning(next(iter(directions), axis), _SIDE_OF.get(side, ""), is_sure, found[5])


def side_named(cell: str) -> str:
    """The side, if a cell is just a word for one."""
    return _SIDE_OF.get(cell.strip("()[]: ").lower(), "")


def names_axes(names: Sequence[str]) -> bool:
    """Whether a line names both an x and a y, or a column and a row."""
    named = {found.what for name in names[:100] if (found := meaning(name))}
    return {"x", "y"} <= named or {"col", "row"} <= named


def names_angle(name: str) -> bool:
    """Whether a column is called a longitude or a latitude."""
    return bool(re.search(r"(?<![a-z])(lat|lon|lng)", name.lower()))


def is_summary(name: str) -> bool:
    """Whether a row's first cell shows it to be a spreadsheet's total, not a point."""
    return name.lower().rstrip(":") in _SUMMARIES


def puts_target_first(names: Sequence[str]) -> bool:
    """Whether a line names both sides, the target before the source."""
    words = re.findall("[a-z]+", " ".join(names[:100]).lower())
    sides = [_SIDE_OF[word] for word in words if word in _SIDE_OF and len(word) > 2]
    return [side for side, _ in groupby(sides)] == ["dst", "src"]
