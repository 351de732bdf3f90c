"""The rules that choose among formulas. A new rule is one row of `RULES`.

Sr is the weighted sum of squared residuals, n the number of points and k the terms for each value.
A figure that is undefined is NaN.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Callable, NamedTuple

from ..distributions import f_tail
from ..estimators.candidates import HELMERT
from ..estimators.estimate import Formula
from ..options import Options
from ..progress import Progress
from .validation import Validated, holdout, kfold, leave_one_out

SIGNIFICANCE = 0.05


class _Caution(NamedTuple):
    """The constants of `auto`'s score.

    White noise would make `leverage` 1, but misfit grows faster where control is sparse. `luck` is
    the number of spare marks at which a score is doubled.
    """

    leverage: float
    luck: float


# A surface has few candidates to be lucky. A curve's degree adds one term, which chance favours.
_CAUTION = {
    "transformation": _Caution(2.5, 3),
    "surface": _Caution(2.5, 1),
    "curve": _Caution(5, 3),
}
_MIXED_HANDICAP = 1.02  # The mixed candidates are many, so one of them often gains by chance.
_KEEP_SHAPE = 0.01  # The level of the F-test at which `auto` gives up Helmert.

Ranking = dict[Formula, float]
"""The score of each formula that may be chosen, from the fewest terms up."""


def _sr(formula: Formula) -> float:
    """Sr, but no less than rounding, so that exact data gains nothing from a higher degree."""
    return max(formula.sr, formula.network.total_weight * formula.network.rounding**2)


def predicted_error(formula: Formula) -> float:
    """The score of `auto`: sqrt(Sr / (n - k) (1 + c h)) (1 + l / (n - k)).

    h is the mean leverage inside the hull. The last factor allows for a variance that is small
    by luck. n counts marks; the scatter of repeats about their mark is added as it is.
    """
    network, scatter = formula.network, 0.0
    if formula.spare_marks <= 0:
        return math.nan
    if network.repeats:
        means = network.mark_means(formula.residuals)[:, network.marks]
        scatter = float(network.sum_of_squares(formula.residuals - means))
    leverage = formula.hull_cofactors[0] * network.size / network.mark_count
    if network.weights is not None:
        # Against the mean variance of a mark, unless one huge sigma makes that meaningless.
        least = formula.candidate.terms / network.mark_count / 2
        leverage = max(leverage / network.mean_variance, least)
    between = max(formula.sr - scatter, 0) * network.mark_count / formula.spare_marks
    between = max(between, network.digit_variance * network.total_weight)
    caution = _CAUTION[network.kind]
    between *= (1 + caution.leverage * leverage) * (1 + caution.luck / formula.spare_marks) ** 2
    handicap = _MIXED_HANDICAP if formula.candidate.family == "mixed" else 1
    return handicap * math.sqrt((scatter + between) / network.total_weight)


def p_value(simple: Formula, rich: Formula, noise: float = 0.0) -> float:
    """The F-test's probability that `rich` improves on `simple` by chance.

    The errors' mean square is taken to be at least `noise`.
    """
    values, gained = rich.network.values, simple.freedom - rich.freedom
    if rich.freedom <= 0:
        return math.nan
    variance = max(_sr(rich) / rich.freedom, noise * rich.network.usual_weight)
    f = (_sr(simple) - _sr(rich)) / gained / variance
    return f_tail(f, values * gained, values * rich.freedom)


def _information(formula: Formula) -> tuple[float, float, float]:
    """N ln(Sr / N), the observations N and the parameters K, over all values."""
    values = formula.network.values
    count, parameters = values * formula.network.size, values * formula.candidate.terms
    misfit = count * math.log(_sr(formula) / count) if count > parameters else math.nan
    return misfit, count, parameters


def aicc(formula: Formula) -> float:
    """Akaike's criterion, corrected for small samples."""
    misfit, count, parameters = _information(formula)
    spare = count - parameters - 1
    return misfit + 2 * parameters * count / spare if spare > 0 else math.nan


def bic(formula: Formula) -> float:
    """Schwarz's criterion."""
    misfit, count, parameters = _information(formula)
    return misfit + parameters * math.log(count)


def _least(ranking: Ranking, options: Options) -> Formula:
    return min(ranking, key=ranking.__getitem__)


def _least_error(ranking: Ranking, options: Options) -> Formula:
    """The simplest whose error is within the rounding of doubles of the least."""
    least = min(ranking.values())
    return next(f for f, error in ranking.items() if error <= least + f.network.rounding)


def _least_error_keeping_shape(ranking: Ranking, options: Options) -> Formula:
    """Surveyors expect a site to keep its shape, so a model that bends it must beat Helmert."""
    best = _least_error(ranking, options)
    if best.network.values == 1 or best.candidate.terms <= HELMERT.terms:
        return best
    similar = {f: error for f, error in ranking.items() if f.candidate.terms <= HELMERT.terms}
    noise = best.network.digit_variance
    if similar and p_value(next(reversed(similar)), best, noise) > _KEEP_SHAPE:
        return _least_error(similar, options)
    return best


def _enough_gain(ranking: Ranking, options: Options) -> Formula:
    variances = {formula: _sr(formula) / formula.freedom for formula in ranking}
    enough = min(variances.values()) * (1 + options.min_gain)
    return next(formula for formula, variance in variances.items() if variance <= enough)


def _not_improved_on(ranking: Ranking, options: Options) -> Formula:
    def is_improved_on(simple: Formula) -> bool:
        richer = (rich for rich in ranking if rich.freedom < simple.freedom)
        return any(p_value(simple, rich) < SIGNIFICANCE for rich in richer)

    return next(formula for formula in ranking if not is_improved_on(formula))


@dataclass(frozen=True)
class Rule:
    """A criterion. `reason` ends the sentence 'It won because ...'."""

    reason: str
    score: Callable[[Validated], float] = lambda row: row.val_rmse
    pick: Callable[[Ranking, Options], Formula] = _least_error
    validate: Callable[[Sequence[Formula], Options, Progress], list[Validated]] = leave_one_out
    validation_method: str = "leave-one-out"

    @property
    def ranks_by_error(self) -> bool:
        """Whether the score is an RMSE."""
        return self.pick in (_least_error, _least_error_keeping_shape)


RULES = {
    "auto": Rule(
        "it has the least error to be expected inside the hull",
        lambda row: predicted_error(row.formula),
        _least_error_keeping_shape,
    ),
    "holdout": Rule(
        "it has the least error on the points held out of the fit",
        validate=holdout,
        validation_method="hold-out",
    ),
    "kfold": Rule(
        "it has the least error when each fold of points is held out in turn",
        validate=kfold,
        validation_method="k-fold",
    ),
    "loo": Rule("it has the least error when each point is left out in turn"),
    "variance": Rule(
        "no higher degree lowers the variance by more than the least gain",
        lambda row: row.formula.variance,
        _enough_gain,
    ),
    "ftest": Rule(
        "no higher degree improves on it at the 5% level of the F-test",
        lambda row: row.formula.variance,
        _not_improved_on,
    ),
    "aicc": Rule(
        "it has the least corrected Akaike criterion (AICc)", lambda row: aicc(row.formula), _least
    ),
    "bic": Rule(
        "it has the least Bayesian information criterion (BIC)",
        lambda row: bic(row.formula),
        _least,
    ),
}
