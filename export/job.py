"""What a format is given, and what it gives back."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.arrays import Floats, lengths
from ..core.control.control import Role
from ..core.geometry.neighbours import sample
from ..core.models.model import Model
from ..core.progress import Progress

NO_HULL = "This format cannot enforce the hull: outside it, points are extrapolated without a word."


@dataclass(frozen=True)
class Draft:
    """A file's text, with its measured departure from the model and what its user must know."""

    text: str
    max_error: float
    usage: str
    caveats: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Job:
    """`tolerance` is in the model's error unit. `name` is the user's text."""

    model: Model
    tolerance: float
    name: str
    progress: Progress

    @cached_property
    def probes(self) -> Floats:
        """Where an export is tried: at the control, on a lattice over the hull, and on its edge."""
        hull, control = self.model.hull, self.model.control
        marks = control.source[:, control.rows(Role.control)]
        parts = [
            marks[:, sample(marks, 20_000)],
            hull.interior_points(20_000),
            hull.outline(1000),
            hull.vertices,
        ]
        return np.concatenate(parts, axis=1)

    @cached_property
    def truth(self) -> Floats:
        """The model at the probes."""
        return self.model.formula(self.probes)

    def distances(self, found: Floats, truth: Floats) -> Floats:
        """How far results are from the truth, in the error unit; infinite where there is none."""
        with np.errstate(all="ignore"):
            sizes = lengths(self.model.frames.target.on_ground(found - truth, truth))
        return np.where(np.isfinite(sizes), sizes, np.inf)

    def departure(self, found: Floats, returned: Floats | None = None) -> float:
        """The worst error of the probes' results, and of the truth's sources if they are given."""
        self.progress(0.9)
        worst = float(self.distances(found, self.truth).max())
        if returned is None:
            return worst
        if not np.isfinite(returned).all():
            return np.inf
        return max(worst, self.departure(self.model.formula(returned)))
