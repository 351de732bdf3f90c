"""The rules that choose among candidates. A new rule is one row of `RULES`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Callable

from ..distributions import f_tail
from ..estimators.nested import Assessment
from ..options import Options
from ..progress import Progress
from .validation import Validation, holdout, kfold, leave_one_out

SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Evidence:
    """The statistics of a candidate, by its place in the assessment. NaN where undefined."""

    assessment: Assessment
    validation: Validation
    options: Options
    given: int

    def freedom(self, index: int) -> float:
        """n - k."""
        return self.assessment.network.size - self.assessment.candidates[index].terms

    def _sr(self, index: int) -> float:
        """Sr, but no less than rounding, so that exact data gains nothing from a higher degree."""
        network = self.assessment.network
        return max(self.assessment.sr[index], network.total_weight * network.rounding**2)

    def expected_rmse(self, index: int) -> float:
        """The error to expect inside the hull."""
        return self.assessment.expected_rmse[index]

    def val_rmse(self, index: int) -> float:
        """The error at points that the fit has not seen."""
        return self.validation.val_rmse[index]

    def variance(self, index: int) -> float:
        """Sr / (n - k)."""
        freedom = self.freedom(index)
        return self.assessment.sr[index] / freedom if freedom > 0 else math.nan

    def variance_above_rounding(self, index: int) -> float:
        """The variance by which candidates are compared."""
        return self._sr(index) / self.freedom(index)

    def p_value(self, simple: int, rich: int) -> float:
        """The F-test's probability that `rich` improves on `simple` by chance."""
        values, freedom = self.assessment.network.values, self.freedom(rich)
        if simple < 0 or freedom <= 0:
            return math.nan
        gained = self.freedom(simple) - freedom
        f = (self._sr(simple) - self._sr(rich)) / gained / self.variance_above_rounding(rich)
        return f_tail(f, values * gained, values * freedom)

    def _information(self, index: int) -> tuple[float, float, float]:
        """N ln(Sr / N), the observations N and the parameters K, over all values."""
        network = self.assessment.network
        count = network.values * network.size
        parameters = network.values * self.assessment.candidates[index].terms
        misfit = count * math.log(self._sr(index) / count) if count > parameters else math.nan
        return misfit, count, parameters

    def aicc(self, index: int) -> float:
        """Akaike's criterion, corrected for small samples."""
        misfit, count, parameters = self._information(index)
        spare = count - parameters - 1
        return misfit + 2 * parameters * count / spare if spare > 0 else math.nan

    def bic(self, index: int) -> float:
        """Schwarz's criterion."""
        misfit, count, parameters = self._information(index)
        return misfit + parameters * math.log(count)


Scorer = Callable[[Evidence, int], float]


def _least_error(evidence: Evidence, score: Scorer, rivals: Sequence[int]) -> int:
    """The simplest whose error is within the coordinates' rounding of the least."""
    enough = min(score(evidence, i) for i in rivals) + evidence.assessment.network.rounding
    return next(i for i in rivals if score(evidence, i) <= enough)


def _least(evidence: Evidence, score: Scorer, rivals: Sequence[int]) -> int:
    return min(rivals, key=lambda i: score(evidence, i))


def _enough_gain(evidence: Evidence, score: Scorer, rivals: Sequence[int]) -> int:
    variance = evidence.variance_above_rounding
    enough = min(map(variance, rivals)) * (1 + evidence.options.min_gain)
    return next(i for i in rivals if variance(i) <= enough)


def _chance_of_better(evidence: Evidence, index: int, rivals: Sequence[int]) -> float:
    """The least p-value of any richer rival against a candidate."""
    return min((evidence.p_value(index, rich) for rich in rivals if rich > index), default=1.0)


def _not_improved_on(evidence: Evidence, score: Scorer, rivals: Sequence[int]) -> int:
    return next(i for i in rivals if _chance_of_better(evidence, i, rivals) >= SIGNIFICANCE)


@dataclass(frozen=True)
class Rule:
    """A criterion. `reason` ends the sentence 'It won because ...'."""

    reason: str
    score: Scorer
    pick: Callable[[Evidence, Scorer, Sequence[int]], int] = _least_error
    validate: Callable[[Assessment, Options, Progress], Validation] = leave_one_out
    validation_name: str = "leave-one-out"

    @property
    def ranks_by_error(self) -> bool:
        """Whether the score is an RMSE."""
        return self.pick is _least_error


RULES = {
    "auto": Rule("it has the least error to be expected inside the hull", Evidence.expected_rmse),
    "holdout": Rule(
        "it has the least error on the points held out of the fit",
        Evidence.val_rmse,
        validate=holdout,
        validation_name="hold-out",
    ),
    "kfold": Rule(
        "it has the least error when each fold of points is held out in turn",
        Evidence.val_rmse,
        validate=kfold,
        validation_name="k-fold",
    ),
    "loo": Rule("it has the least error when each point is left out in turn", Evidence.val_rmse),
    "variance": Rule(
        "no higher degree lowers the variance by more than the least gain",
        Evidence.variance,
        _enough_gain,
    ),
    "ftest": Rule(
        "no higher degree improves on it at the 5% level of the F-test",
        Evidence.variance,
        _not_improved_on,
    ),
    "aicc": Rule("it has the least corrected Akaike criterion (AICc)", Evidence.aicc, _least),
    "bic": Rule("it has the least Bayesian information criterion (BIC)", Evidence.bic, _least),
}
