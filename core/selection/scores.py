"""The table that shows how the choice was made."""

from __future__ import annotations

import math
from dataclasses import dataclass

from ..estimators.candidates import Candidate
from ..estimators.estimate import Estimate
from .choice import OK, Selection
from .criteria import aicc, bic, p_value


@dataclass(frozen=True)
class Score:
    """One candidate's row. `score` is what the criterion ranks by. None means undefined.

    `f_pvalue` is the F-test against the next simpler candidate that it contains.
    """

    model: str
    degree: int
    n_terms: float
    score: float | None
    train_rmse: float | None
    val_rmse: float | None
    condition: float | None
    sr: float | None
    variance: float | None
    f_pvalue: float | None
    aicc: float | None
    bic: float | None
    status: str
    chosen: bool
    family: str


def defined(value: float) -> float | None:
    """None for a figure that does not exist, so that it is never shown as a number."""
    return float(value) if math.isfinite(value) else None


def score_table(
    selection: Selection, corrected: Estimate | None, chosen: Estimate
) -> tuple[Score, ...]:
    """A row for each candidate that is listed, and one for the correction if it was tried."""
    rows = [_formula_row(selection, candidate, chosen) for candidate in _listed(selection)]
    if corrected:
        rows.append(_correction_row(selection, corrected, chosen))
    return tuple(rows)


def _listed(selection: Selection) -> list[Candidate]:
    """Of the many mixed candidates, only the best on each full degree, and any that won."""

    def score(candidate: Candidate) -> float:
        return selection.rule.score(selection.validated[candidate])

    mixed = [c for c, status in selection.statuses.items() if c.family == "mixed" and status == OK]
    best = {c.full_degree: c for c in sorted(mixed, key=score, reverse=True)}
    kept = {*best.values(), selection.chosen.candidate}
    return [each for each in selection.statuses if each.family != "mixed" or each in kept]


def _formula_row(selection: Selection, candidate: Candidate, chosen: Estimate) -> Score:
    row = selection.validated[candidate]
    formula = row.formula
    simpler = selection.formulas.get(candidate.extends) if candidate.extends else None

    def shown(value: float) -> float | None:
        return defined(value) if formula.is_determined else None

    return Score(
        model=candidate.name,
        degree=candidate.degree,
        n_terms=candidate.terms,
        score=shown(selection.rule.score(row)),
        train_rmse=shown(row.trained.fit_rmse),
        val_rmse=shown(row.val_rmse),
        condition=shown(row.trained.condition),
        sr=shown(formula.sr),
        variance=shown(formula.variance),
        f_pvalue=shown(p_value(simpler, formula)) if simpler else None,
        aicc=shown(aicc(formula)),
        bic=shown(bic(formula)),
        status=selection.statuses[candidate],
        chosen=formula is chosen,
        family=candidate.family,
    )


def _correction_row(selection: Selection, corrected: Estimate, chosen: Estimate) -> Score:
    """Its terms are the effective number: the trace of the hat matrix."""
    candidate, val_rmse = corrected.candidate, defined(corrected.loo_rmse)
    return Score(
        model=candidate.name,
        degree=candidate.degree,
        n_terms=round(candidate.terms, 1),
        score=val_rmse if selection.rule.ranks_by_error else None,
        train_rmse=corrected.fit_rmse,
        val_rmse=val_rmse,
        condition=defined(selection.chosen.condition),
        sr=corrected.sr,
        variance=None,
        f_pvalue=None,
        aicc=None,
        bic=None,
        status=OK if corrected is chosen else "not kept: no clear gain over the formula alone",
        chosen=corrected is chosen,
        family=candidate.family,
    )
