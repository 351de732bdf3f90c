"""The result of a fit. The log, the layers and the report only present its fields."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property

from ..accuracy.check import Check
from ..accuracy.error_field import ErrorField, has_error_field
from ..accuracy.residuals import PointStatistics
from ..blunders.causes import Blunder
from ..control.control import Control
from ..errors import ShiftFitError
from ..estimators.similarity import SimilarityParameters
from ..models.model import Model
from ..options import CRITERIA, Options
from ..progress import Progress, unwatched
from ..selection.choice import Score, Selection
from ..wording import Finding

_HIDDEN = 1.5  # Less than this between two estimates of one error may be chance.


@dataclass(frozen=True)
class Summary:
    """A choice and its accuracy, for comparison."""

    model: str
    validation_rmse: float | None


@dataclass(frozen=True, eq=False)
class Fit:
    """A model, and all that is known of it.

    `with_blunders` and `without_blunders` are the best uncorrected models of both sets of
    points, where there are blunders. `parameters` are those of a shift, rigid or Helmert model.
    """

    model: Model
    options: Options
    control: Control
    scores: tuple[Score, ...]
    points: PointStatistics
    blunders: tuple[Blunder, ...]
    with_blunders: Summary | None
    without_blunders: Summary | None
    parameters: SimilarityParameters | None
    check: Check | None
    findings: tuple[Finding, ...]
    selection: Selection = field(repr=False)

    @property
    def best_degree(self) -> int:
        """0 for a shift; 1 for rigid and Helmert; with a correction, that of the trend."""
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
    def excluded(self) -> list[str]:
        """The ids of the points left out as blunders, in row order."""
        by_row = sorted(self.blunders, key=lambda blunder: blunder.row)
        return [blunder.id for blunder in by_row if blunder.excluded]

    @property
    def passed(self) -> bool:
        """Whether a tolerance is given and the check points, or else `expected_rmse`, meet it."""
        if self.check:
            return self.check.passed
        tolerance = self.options.tolerance
        if tolerance is None or self.expected_rmse is None:
            return False
        return self.expected_rmse <= tolerance

    @cached_property
    def error_field(self) -> ErrorField | None:
        """The error to expect at each place. None for a curve, or without redundancy."""
        return ErrorField(self.model) if has_error_field(self.model) else None

    @cached_property
    def expected_rmse(self) -> float | None:
        """The validation RMSE, or more where gaps or weights hide the error from validation."""
        if self.validation_rmse is None:
            return None
        assessment, chosen = self.selection.assessment, self.selection.chosen
        seen, doubt = assessment.loo_rmse[chosen], assessment.weighted_doubt(chosen)
        if self.model.correction:
            seen, doubt = self.validation_rmse, 0
        errors = self.error_field
        inside = errors.overall() if errors else assessment.expected_rmse[chosen]
        is_hidden = inside > _HIDDEN * seen + assessment.network.rounding
        return max(self.validation_rmse, doubt, inside if is_hidden else 0)

    def alternatives(self, progress: Progress = unwatched) -> dict[str, str | None]:
        """The model that each criterion chooses; None where it can choose none."""
        choices: dict[str, str | None] = {}
        evidence = self.selection.evidence
        for criterion in CRITERIA:
            options = replace(self.options, criterion=criterion)
            try:
                choice = Selection.make(evidence.assessment, options, evidence.given, progress)
                choices[criterion] = choice.candidate.name
            except ShiftFitError:
                choices[criterion] = None
        return choices
