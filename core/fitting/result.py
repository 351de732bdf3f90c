"""The result of a fit. The log, the layers and the report only present its fields."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Callable, NamedTuple

import numpy as np

from ..accuracy.check import Check
from ..accuracy.error_field import ErrorField
from ..accuracy.expectation import Expectation
from ..accuracy.residuals import PointStatistics
from ..accuracy.standards import NSSDA_POINTS
from ..arrays import Floats, lengths
from ..blunders.causes import Blunder
from ..control.control import Control, Role
from ..control.degrees import DEGREES_WITHOUT_CRS
from ..control.network import Network
from ..estimators.similarity import SimilarityParameters
from ..models.model import Model
from ..options import Options
from ..selection.scores import Score
from ..wording import Finding, figure

ENOUGH_CHECKS = NSSDA_POINTS
"""From this many independent check marks on, they alone decide whether a fit passes."""


class Summary(NamedTuple):
    """A choice and its accuracy, for comparison."""

    model: str
    validation_rmse: float | None


class Residual(NamedTuple):
    """A row of the control, and the length of its residual."""

    row: int
    id: str
    size: float


@dataclass(frozen=True, eq=False)
class Fit:
    """A model, and all that is known of it. Errors are in `model.frames.error_unit`.

    Attributes:
        reason: Why the model won, as a sentence.
        validation_method: How `validation_rmse` was found, such as "leave-one-out".
        baseline_rmse: That of polynomial 1, found in the same way.
        expectation: Works out the expected error, when that is first asked for.
        with_blunders: Where there are blunders, the best formula for all the control.
        without_blunders: The same for the sound points.
        parameters: Those of a shift, rigid or Helmert transformation.
        alternatives: Gives the model that each criterion chooses. It may take a `Progress`.
        diagnose: Makes the `findings`, which cost more than the fit and so wait until asked for.
        heights: For a site, the fit of its height surface.
    """

    model: Model
    options: Options
    control: Control
    scores: tuple[Score, ...]
    reason: str
    validation_method: str
    baseline_rmse: float | None
    expectation: Expectation = field(repr=False)
    points: PointStatistics
    blunders: tuple[Blunder, ...]
    with_blunders: Summary | None
    without_blunders: Summary | None
    parameters: SimilarityParameters | None
    check: Check | None
    alternatives: Callable[..., dict[str, str | None]] = field(repr=False)
    diagnose: Callable[[Fit], tuple[Finding, ...]] = field(repr=False)
    heights: Fit | None = None

    @property
    def best_degree(self) -> int:
        """The highest power of the formula: 0 for a shift; 1 for rigid, Helmert and projective."""
        return self.model.degree

    @property
    def validation_rmse(self) -> float | None:
        """The error at points that the fit has not seen. None without redundancy."""
        return self.model.accuracy.validation_rmse

    @property
    def fit_rmse(self) -> float | None:
        """The error at the control itself. None without redundancy."""
        return self.model.accuracy.fit_rmse

    @property
    def expected_rmse(self) -> float | None:
        """The error to expect at new points inside the hull. None without redundancy."""
        return self.expectation.rmse

    @property
    def expected_bound(self) -> float | None:
        """`expected_rmse`, raised by its own uncertainty. This must meet the tolerance."""
        return self.expectation.bound

    @property
    def corrected_rmse(self) -> float | None:
        """The RMSE to expect with CORRECTION=auto, where that would be a gain."""
        return self.expectation.corrected_rmse if self.options.correction == "none" else None

    @cached_property
    def error_field(self) -> ErrorField | None:
        """The error to expect at each place. None for a curve, or without redundancy."""
        return ErrorField.of(self.model)

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """What needs the user's attention, the gravest first."""
        return self.diagnose(self)

    @property
    def excluded(self) -> list[str]:
        """The ids of the points left out as blunders, in row order."""
        by_row = sorted(self.blunders, key=lambda blunder: blunder.row)
        return [blunder.id for blunder in by_row if blunder.excluded]

    @cached_property
    def _sizes(self) -> Floats:
        """An exact correction leaves no residuals, so its left-out errors stand for them."""
        is_exact = self.options.correction == "exact"
        return lengths((self.points.loo if is_exact else self.points.residuals).T)

    def _residual(self, row: int) -> Residual:
        return Residual(row, self.control.id(row), float(self._sizes[row]))

    @property
    def worst_residual(self) -> Residual | None:
        """The largest among the points in the fit. None without redundancy."""
        rows = np.flatnonzero((self.points.roles == Role.control) & np.isfinite(self._sizes))
        if self.fit_rmse is None or not len(rows):
            return None
        return self._residual(int(rows[self._sizes[rows].argmax()]))

    @cached_property
    def past_max_residual(self) -> tuple[Residual, ...]:
        """The control and check points whose residual exceeds `max_residual`, the worst first."""
        if self.options.max_residual is None:
            return ()
        counts = self.points.roles == Role.control
        if self.check:
            counts[self.check.counted] = True
        rows = np.flatnonzero(counts & (self._sizes > self.options.max_residual))
        return tuple(map(self._residual, rows[np.argsort(-self._sizes[rows])].tolist()))

    @property
    def has_limits(self) -> bool:
        """Whether a tolerance or a greatest residual was given, for positions or for heights."""
        is_set = self.options.tolerance is not None or self.options.max_residual is not None
        return is_set or bool(self.heights and self.heights.has_limits)

    @cached_property
    def failures(self) -> tuple[str, ...]:
        """Why `passed` is false, as sentences."""
        if not self.has_limits:
            return ("No tolerance was given, so nothing can pass. Set TOLERANCE.",)
        heights = self.heights.failures if self.heights and self.heights.has_limits else ()
        return (*self._own_failures(), *(f"Heights: {failure}" for failure in heights))

    @property
    def passed(self) -> bool:
        """Whether limits are given, and all of them are met."""
        return not self.failures

    def _own_failures(self) -> Iterator[str]:
        tolerance, limit, check = self.options.tolerance, self.options.max_residual, self.check
        unit = self.model.frames.error_unit
        if tolerance is None and limit is None:
            return
        if side := self.control.side_in_degrees:
            yield DEGREES_WITHOUT_CRS[side]
        if past := self.past_max_residual:
            yield (
                f"The residual of {self.control.named([each.row for each in past])} exceeds the "
                f"limit of {limit:g} {unit}; the largest is {figure(past[0].size, unit)}."
            )
        if check and tolerance is not None:
            if not check.independent:
                yield "No check point is independent of the control and inside the hull. Add some."
            elif check.rmse > tolerance:
                yield (
                    f"The RMSE at the check points, {figure(check.rmse, unit)}, exceeds the "
                    f"tolerance of {tolerance:g} {unit}."
                )
        if self._has_enough_checks:
            return
        if self.expected_bound is None:
            yield "There is no redundancy, so no accuracy can be stated. Add control points."
        elif tolerance is not None and self.expected_bound > tolerance:
            few = f" Fewer than {ENOUGH_CHECKS} check points cannot overrule that." if check else ""
            yield (
                f"The expected RMSE may be as large as {figure(self.expected_bound, unit)}, which "
                f"exceeds the tolerance of {tolerance:g} {unit}.{few}"
            )

    @property
    def _has_enough_checks(self) -> bool:
        if not self.check or not self.check.independent:
            return False
        return Network.of(self.control, self.check.counted).mark_count >= ENOUGH_CHECKS
