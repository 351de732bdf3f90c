"""Why a formula may not be chosen, whatever its score."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from ..estimators.candidates import HELMERT, Candidate
from ..estimators.estimate import Formula
from ..estimators.polynomials import AFFINE
from ..estimators.projective import PROJECTIVE
from ..estimators.similarity import Similarity
from ..estimators.table import estimate_formulas
from ..options import Options
from ..wording import figure
from .criteria import p_value
from .validation import Validated

MAX_LEVERAGE = 100
"""Past this, the model is ten times less certain somewhere in the hull than a measurement."""

SPARE_MARKS = 2  # With one, too many of the candidates fit well by luck.
_PERSPECTIVE_GAIN, _PERSPECTIVE_LEVEL = 4, 0.01  # In variance over affine, and in the F-test.
_SAME_FACTOR = 0.01  # Two points that agree with a given scale and direction so well may have it.


def find_vetoes(rows: Sequence[Validated], options: Options) -> dict[Candidate, str]:
    """The reason against each of some formulas of one network, where there is one."""
    formulas = [row.formula for row in rows]
    network, unweighted = formulas[0].network, {each.candidate: each for each in formulas}
    if network.weights is not None:
        unweighted = {**unweighted, **estimate_formulas(replace(network, weights=None), unweighted)}
    vetoes, simplest = {}, min(unweighted, key=lambda candidate: candidate.terms)
    for row in rows:
        formula = row.formula
        if isinstance(formula, Similarity):
            veto = _plainly_wrong(formula, formulas)
        else:
            veto = _weak_geometry(unweighted[formula.candidate], options)
            veto = veto or _too_few(row, simplest, options)
        if not veto and formula.candidate == PROJECTIVE:
            veto = _no_clear_perspective(formula, formulas)
        if veto:
            vetoes[formula.candidate] = veto
    return vetoes


def _plainly_wrong(similarity: Similarity, formulas: Sequence[Formula]) -> str | None:
    """Keep a model that is plainly wrong from winning only because it alone can be validated."""
    network, richest = similarity.network, formulas[-1]
    has_helmert = any(formula.candidate == HELMERT for formula in formulas)
    if network.one_side_projected and has_helmert and similarity.candidate != HELMERT:
        return "longitude and latitude have no scale or direction in common with the other side"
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
    if not leverage <= MAX_LEVERAGE:
        return f"leverage {figure(leverage)} inside the hull exceeds {MAX_LEVERAGE}; {cause}"
    return None


def _too_few(row: Validated, simplest: Candidate, options: Options) -> str | None:
    if row.trained is not row.formula and row.trained.condition > options.max_condition:
        return f"the condition number of the training points exceeds {options.max_condition:g}"
    # The textbook criteria judge the full polynomials by their own rules alone. The simplest model
    # that the user asks for is fitted, and the findings say how thin the control is.
    candidate = row.formula.candidate
    is_textbook = options.criterion != "auto" and candidate.family == "polynomial"
    is_exempt = is_textbook or candidate.is_linear or candidate == simplest
    if not is_exempt and row.formula.spare_marks < SPARE_MARKS:
        return f"needs {candidate.terms + SPARE_MARKS:g} points, to have {SPARE_MARKS} to spare"
    return None


def _no_clear_perspective(projective: Formula, formulas: Sequence[Formula]) -> str | None:
    """On flat sheets a projective model does worse than affine, even where it fits better."""
    affine = next((f for f in formulas if f.candidate == AFFINE), None)
    if affine is None or shows_perspective(projective, affine):
        return None
    return "it does not halve the affine model's error, as it would on an oblique photograph"


def shows_perspective(projective: Formula, affine: Formula) -> bool:
    """Whether the projective model is clearly the better one."""
    is_halved = _PERSPECTIVE_GAIN * projective.variance < affine.variance
    return is_halved and p_value(affine, projective) < _PERSPECTIVE_LEVEL
