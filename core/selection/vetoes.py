"""Why a formula may not be chosen, whatever its score."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from ..estimators.candidates import Candidate
from ..estimators.estimate import Formula
from ..estimators.similarity import Similarity
from ..estimators.table import estimate_formulas
from ..options import Options
from ..wording import figure
from .validation import Validated

MAX_LEVERAGE = 100
"""Past this, the model is ten times less certain somewhere in the hull than a measurement."""

_SAME_FACTOR = 0.01  # Two points that agree with a given scale and direction so well may have it.


def find_vetoes(rows: Sequence[Validated], options: Options) -> dict[Candidate, str]:
    """The reason against each of some formulas of one network, where there is one."""
    formulas = [row.formula for row in rows]
    network, unweighted = formulas[0].network, {each.candidate: each for each in formulas}
    if network.weights is not None:
        unweighted = estimate_formulas(replace(network, weights=None), unweighted)
    vetoes = {}
    for row in rows:
        formula = row.formula
        if isinstance(formula, Similarity):
            veto = _plainly_wrong(formula, formulas)
        else:
            veto = _weak_geometry(unweighted[formula.candidate], options) or _too_few(row, options)
        if veto:
            vetoes[formula.candidate] = veto
    return vetoes


def _plainly_wrong(similarity: Similarity, formulas: Sequence[Formula]) -> str | None:
    """Keep a model that is plainly wrong from winning only because it alone can be validated."""
    network, richest = similarity.network, formulas[-1]
    if not isinstance(richest, Similarity):
        return "the target is mirrored, which no rotation can follow" if network.mirrored else None
    change = abs(richest.factor - similarity.factor)
    if network.mark_count == 2 and change > _SAME_FACTOR * abs(similarity.factor):
        return "the two points show another scale or direction"
    return None


def _weak_geometry(formula: Formula, options: Options) -> str | None:
    network, condition = formula.network, formula.condition
    if formula.candidate.degree == 0:
        return None
    if network.thin:
        return "the control lies on or very near a line (narrower than 1/1000 of its length)"
    cause = "the control lies on or near a line, two lines or a circle, or leaves a wide gap"
    if len(network.source) == 1:
        cause = "the x values leave a wide gap"
    if condition > options.max_condition:
        size = f"{condition:.3g}" if math.isfinite(condition) else "is infinite and"
        return f"condition number {size} exceeds {options.max_condition:g}; {cause}"
    leverage = formula.hull_cofactors[1] * network.size / network.mark_count
    if leverage > MAX_LEVERAGE:
        return f"leverage {figure(leverage)} inside the hull exceeds {MAX_LEVERAGE}; {cause}"
    return None


def _too_few(row: Validated, options: Options) -> str | None:
    if row.trained is not row.formula and row.trained.condition > options.max_condition:
        return f"the condition number of the training points exceeds {options.max_condition:g}"
    # A degree that the user forces is fitted, and the findings say how thin the control is.
    candidate = row.formula.candidate
    is_free = options.criterion == "auto" and candidate.degree > max(1, options.min_degree)
    if is_free and row.formula.spare_marks < candidate.terms:
        return f"needs at least {int(2 * candidate.terms)} points, two for each term"
    return None
