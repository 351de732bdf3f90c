"""Angles with a degree sign, minutes and seconds, or a hemisphere letter."""

from __future__ import annotations

import re
from dataclasses import dataclass

_LAST = r"[0-9]+(?:[.,][0-9]+)?"
_DEGREE, _MINUTE, _SECOND = "[°º˚dD]", "['′’´m]", "(?:\"\"?|″|”|''|′′|’’|´´|s)"
_FORMS = [
    re.compile(rf"(?P<lead>[NSEW]? ?[-+−]? ?){form}(?P<trail> ?[NSEW]?)")
    for form in (
        rf"([0-9]{{1,3}}) ?{_DEGREE} ?([0-9][0-9]?) ?{_MINUTE} ?({_LAST}) ?{_SECOND}?",
        r"([0-9]{1,3})[ :-]([0-9][0-9]?)[ :-]([0-9][0-9]?(?:[.,][0-9]+)?)",
        rf"([0-9]{{1,3}}) ?{_DEGREE} ?({_LAST}) ?['′’´]",
        r"([0-9]{1,3})(?: ?[°º˚] ?|[ ](?=.*[NSEW])|(?<=[NSEW][0-9]{2}) )([0-9][0-9]?[.,][0-9]+)",
        r"([0-9]{1,3}(?:[.,][0-9]+)?) ?[°º˚]",
        r"([0-9]{1,3}[.,][0-9]+)",
    )
]
_DATE = re.compile(r"[0-9]+-[0-9]+-[0-9]+")
_AXIS_OF = {"N": "y", "S": "y", "E": "x", "W": "x"}
_OPPOSITE = str.maketrans("NSEW", "SNWE")
_MILLIMETRE_DECIMALS = (9, 7, 5)  # Of degrees, minutes and seconds.

_SPACED = r"[0-9]{1,3}(?:[.,][0-9]+|[°º˚]? ?[0-9][0-9]?[.,]?[0-9]*['′’]?(?: ?[0-9.,]+[\"″”']*)?)°?"
_SIGNED = r"[-+]?[0-9]{1,3}[°º˚] ?[0-9][0-9.,]*['′’](?: ?[0-9.,]+[\"″”']+)?"
SPACED_PAIR = (
    rf"(?<!\S)(?![A-Z] +{_SPACED} ?[NSEW] +{_SPACED} ?[NSEW]\b)(?:"  # That letter is an id.
    rf"([NS] ?{_SPACED})[ \t]+([EW] ?{_SPACED})|"
    rf"([EW] ?{_SPACED})[ \t]+([NS] ?{_SPACED})|"
    rf"({_SPACED} ?[NS])[ \t]+({_SPACED} ?[EW])|({_SPACED} ?[EW])[ \t]+({_SPACED} ?[NS])|"
    rf"({_SIGNED})[ \t]+({_SIGNED})"
    r")(?!\S)"
)
"""A latitude and a longitude that have spaces inside them, in a list parted by spaces."""


@dataclass(frozen=True)
class Angle:
    """How an angle is written: its text, and where degrees, minutes and seconds stand in it."""

    shape: str
    parts: tuple[tuple[int, int], ...]
    lead: str
    trail: str

    @classmethod
    def of(cls, shape: str) -> Angle | None:
        """The notation of a text, if it is an angle."""
        found = next(filter(None, (form.fullmatch(shape) for form in _FORMS)), None)
        if not found or _DATE.fullmatch(shape):
            return None
        parts = tuple(found.span(group) for group in range(2, found.re.groups))
        return cls(shape, parts, found["lead"], found["trail"])

    @property
    def letter(self) -> str:
        """The hemisphere, if it is given."""
        return re.sub("[^NSEW]", "", self.lead + self.trail)

    @property
    def axis(self) -> str:
        """'x' or 'y', where a hemisphere tells."""
        return _AXIS_OF.get(self.letter, "")

    @property
    def decimals(self) -> int:
        """Those of the last part."""
        return len(re.sub(r"^[0-9]*[.,]?", "", self.shape[slice(*self.parts[-1])]))

    @property
    def millimetre_decimals(self) -> int:
        """The decimals of the last part that keep a millimetre."""
        return _MILLIMETRE_DECIMALS[len(self.parts) - 1]

    def read(self, text: str) -> float:
        """Signed degrees. A ValueError says why the text cannot be read in one way."""
        letter, is_minus = self.letter, "-" in self.lead or "−" in self.lead
        if len(letter) > 1 or (letter and is_minus):
            raise ValueError("gives its hemisphere twice")
        numbers = [float(text[start:end].replace(",", ".")) for start, end in self.parts]
        if max(numbers[1:], default=0) > 60:
            raise ValueError("has more than 60 minutes or seconds")
        degrees = sum(number / 60**place for place, number in enumerate(numbers))
        if degrees > (90 if self.axis == "y" else 360):
            raise ValueError("is too large for an angle")
        return -degrees if is_minus or letter in ("S", "W") else degrees

    def write(self, degrees: float, decimals: int, mark: str) -> str:
        """Signed degrees in this notation."""
        count = len(self.parts)
        steps = round(abs(degrees) * 60 ** (count - 1) * 10**decimals)
        is_negative = degrees < 0 < steps
        rest, fraction = divmod(steps, 10**decimals)
        numbers: list[str] = []
        for _ in range(count - 1):
            rest, sixtieths = divmod(rest, 60)
            numbers.insert(0, f"{sixtieths:02}")
        first = re.split("[.,]", self.shape[slice(*self.parts[0])])[0]
        numbers.insert(0, str(rest).zfill(len(first) if first[0] == "0" else 1))
        if decimals:
            numbers[-1] += f"{mark}{fraction:0{decimals}}"
        ends = [start for start, _ in self.parts[1:]] + [len(self.shape)]
        signs = (self.shape[end:following] for (_, end), following in zip(self.parts, ends))
        body = "".join(number + sign for number, sign in zip(numbers, signs))
        if not self.letter:
            return ("-" if is_negative else "+" if "+" in self.lead else "") + body
        text = self.lead.replace("+", "") + body
        return text.translate(_OPPOSITE) if is_negative != (self.letter in "SW") else text
