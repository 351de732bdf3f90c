"""Units of length, as CRSs, rasters and users name them."""

from __future__ import annotations

import re

FOOT, _US_FOOT = 0.3048, 1200 / 3937
_METRES = {
    r"m|met(re|er)s?": 1.0,
    r"dm|decimet(re|er)s?": 0.1,
    r"cm|centimet(re|er)s?": 0.01,
    r"mm|millimet(re|er)s?": 0.001,
    r"km|kilomet(re|er)s?": 1000.0,
    r"(international|intl?|i)?(ft|foot|feet)": FOOT,
    r"(us|survey|ussurvey|s)(ft|foot|feet)|(ft|foot|feet)us": _US_FOOT,
}
UNIT_CHOICES = "m, cm, mm, ft or US ft"


def metres_in(unit: str) -> float | None:
    """The size of a unit of length; None if the name is not known."""
    letters = re.sub(r"[\s_.()-]", "", unit.lower())
    return next((size for names, size in _METRES.items() if re.fullmatch(names, letters)), None)


def is_foot(unit: str) -> bool:
    """Whether a unit is the international foot or the US survey foot."""
    return metres_in(unit) in (FOOT, _US_FOOT)
