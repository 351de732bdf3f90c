"""What a format is given, how its result is verified, and what it gives back."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ..core.arrays import Floats, lengths
from ..core.control.control import Role
from ..core.errors import ShiftFitError
from ..core.geometry.neighbours import sample
from ..core.models.model import Model
from ..core.progress import Progress
from ..core.units import metres_in
from ..core.wording import figure
from .run_proj import inverted, run_steps

NO_HULL = "This format cannot enforce the hull: outside it, points are extrapolated without a word."

_FORMULA_TOLERANCE = 1e-4  # Metres. No survey resolves less.
_SHORTEST_HEIGHT_UNIT = 0.3  # Metres: a foot.
_PROBES = 20_000


class TooLargeError(ShiftFitError):
    """The file would pass its format's limit of size before it met the tolerance."""


@dataclass(frozen=True)
class Exported:
    """How far the file departs from the model, how to use it, and what it cannot do.

    `pipeline` is the PROJ pipeline that applies the export, where it has one.
    """

    max_error: float
    usage: str
    caveats: tuple[str, ...] = ()
    pipeline: str = ""


@dataclass(frozen=True, eq=False)
class Job:
    """One export of a model to the staged file `path`, which will be called `file_name`.

    Without `given_tolerance`, the tolerance is `error_share` of the model's error, and at least
    0.1 mm. `name` is the user's text.
    """

    model: Model
    path: Path
    file_name: str
    name: str
    given_tolerance: float | None
    error_share: float
    easting_first: bool
    progress: Progress

    @property
    def positions(self) -> Job | None:
        """The part of the job that moves positions, if there is one."""
        return self if self.model.kind == "transformation" else None

    @cached_property
    def heights(self) -> Job | None:
        """The part of the job that shifts heights, if there is one."""
        if self.model.kind == "surface":
            return self
        return replace(self, model=self.model.heights) if self.model.heights else None

    @property
    def unit(self) -> str:
        """The unit of the tolerance and of departures."""
        return self.model.frames.error_unit

    @property
    def metres(self) -> float:
        """The metres in that unit. One that is not stated counts as a metre."""
        target = self.model.frames.target
        return 1.0 if target.geographic else target.unit_size or metres_in(target.unit) or 1.0

    @property
    def z_scale(self) -> float:
        """What a formula multiplies a surface by. Heights are in metres or feet, never in mm."""
        return self.metres if self.metres < _SHORTEST_HEIGHT_UNIT else 1.0

    @property
    def z_ratio(self) -> float:
        """The unit of a site's source heights in that of its target heights."""
        return self.model.frames.height_ratio if self.model.heights else 1.0

    @property
    def z_note(self) -> str:
        """What happens to heights, as a sentence."""
        heights = self.heights or self
        return f"It adds the surface to z, in {heights.unit if heights.z_scale == 1 else 'm'}."

    @cached_property
    def tolerance(self) -> float:
        """How far the export may depart from the model."""
        accuracy = self.model.accuracy
        share = self.error_share * min(accuracy.validation_rmse or 0, accuracy.expected_rmse or 0)
        return self.given_tolerance or max(share, _FORMULA_TOLERANCE / self.metres)

    @cached_property
    def probes(self) -> Floats:
        """Where an export is tried: at the control, evenly over the hull, and on its edge."""
        hull, control = self.model.hull, self.model.control
        marks = self.model.reduction.unwrapped(control.source[:, control.rows(Role.control)])
        marks = marks[:, self.model.distance_outside(marks) == 0]
        parts = [
            marks[:, sample(marks, _PROBES)],
            hull.interior_points(_PROBES),
            hull.outline(_PROBES // 20),
            hull.vertices,
        ]
        return np.concatenate(parts, axis=1)

    @cached_property
    def truth(self) -> Floats:
        """The model at the probes."""
        return self.model.formula(self.probes)

    def write(self, text: str) -> None:
        """Write a text format."""
        self.path.write_bytes(text.encode("utf-8", "replace"))

    def distances(self, found: Floats, truth: Floats) -> Floats:
        """How far results are from the truth, in the error unit; infinite where there is none."""
        target = self.model.frames.target
        with np.errstate(all="ignore"):
            errors = found - truth
            if target.geographic:
                errors[0] -= target.turn * np.round(errors[0] / target.turn)
            sizes = lengths(target.on_ground(errors, truth))
        return np.where(np.isfinite(sizes), sizes, np.inf)

    def departure(self, found: Floats, returned: Floats | None = None) -> float:
        """The worst error of the probes' results, and of the truth's sources if they are given."""
        worst = float(self.distances(found, self.truth).max())
        if returned is None:
            return worst
        if not np.isfinite(returned).all():
            return np.inf
        return max(worst, self.departure(self.model.formula(returned)))

    def accept(self, departure: float) -> float:
        """Pass on a departure that is within the tolerance, and refuse any other."""
        self.progress(0.95)
        if np.isinf(departure):
            raise ShiftFitError(
                "The export fails in PROJ somewhere in the hull, in one direction or both. "
                "Nothing was written. Fit a lower degree, or export PROJ tinshift JSON."
            )
        if not departure <= self.tolerance:
            raise ShiftFitError(
                f"The export departs from the model by {figure(departure, self.unit)}, past the "
                f"tolerance of {figure(self.tolerance, self.unit)}. Nothing was written. Give a "
                "larger TOLERANCE."
            )
        return departure

    def verify_positions(self, steps: Sequence[str]) -> float:
        """Run easting-first steps through PROJ both ways, and accept the positions they give."""
        found = run_steps(steps, self.probes)[:2]
        return self.accept(self.departure(found, run_steps(inverted(steps), self.truth)[:2]))

    def verify_heights(self, steps: Sequence[str]) -> float:
        """The same for steps that should add a surface to z."""
        return self.accept(self.departure(run_steps(steps, self.probes)[2:] / self.z_scale))
