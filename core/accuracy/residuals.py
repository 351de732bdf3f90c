"""What a fit says of each input row."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Mask
from ..control.control import Role, Roles

UNCHECKED = 1e-9
"""A redundancy below this is none: nothing else checks the point."""
W_CRITICAL = 3.29
"""The w-test's critical value: a level of 0.1%."""
_DETECTABLE = 4.13  # The non-centrality at that level and a power of 80%.


@dataclass(frozen=True, eq=False)
class PointStatistics:
    """One row an input row. Errors are observed minus predicted; NaN where undefined.

    `residuals` and `loo` are (n, values). A point outside the fit has its residual as its `loo`.
    `w_test` is the largest residual of a point over that residual's standard deviation, and `mdb`
    the least blunder that this test finds four times in five. `flagged` is true for the blunders,
    whether or not they were excluded.
    """

    roles: Roles
    residuals: Floats
    loo: Floats
    redundancy: Floats
    w_test: Floats
    mdb: Floats
    flagged: Mask

    @property
    def role_names(self) -> list[str]:
        """Each row's role as a word."""
        names = [role.name for role in Role]
        return [names[role] for role in self.roles.tolist()]


def reliability(
    residuals: Floats, redundancy: Floats, sigma: Floats | float
) -> tuple[Floats, Floats]:
    """Baarda's w-test and minimal detectable blunder, for (values, n) residuals."""
    root = np.sqrt(np.where(redundancy > UNCHECKED, redundancy, np.nan))
    return np.abs(residuals).max(axis=0) / (sigma * root), _DETECTABLE * sigma / root
