"""Choosing one formula under the user's options."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import cast

from ..control.network import Network
from ..errors import ShiftFitError
from ..estimators.candidates import HELMERT, SHIFT, Candidate
from ..estimators.estimate import Formula
from ..estimators.polynomials import full
from ..estimators.table import all_candidates, estimate_formulas
from ..geometry.hull import Hull
from ..models.folds import has_folds
from ..options import CRITERIA, Options
from ..progress import Progress, stage, unwatched
from ..wording import counted, listed
from .criteria import RULES, Ranking, Rule
from .validation import Validated, leave_one_out
from .vetoes import find_vetoes

OK = "ok"
_MOST_TO_REFIT = 20_000
_FOLDS = "it folds over itself inside the hull"
_UNSCORED = "not scored: too little redundancy to validate it"


@dataclass(frozen=True, eq=False)
class Selection:
    """`statuses` has the candidates that the options ask for; `formulas` also the linear ones."""

    options: Options
    formulas: Mapping[Candidate, Formula]
    validated: Mapping[Candidate, Validated]
    statuses: Mapping[Candidate, str]
    chosen: Formula

    @property
    def rule(self) -> Rule:
        """The criterion that chose."""
        return RULES[self.options.criterion]

    @property
    def affine(self) -> Formula | None:
        """The linear baseline, if the control determines it."""
        network = self.chosen.network
        formula = self.formulas.get(full(len(network.source), network.values, 1))
        return formula if formula and formula.is_determined and not network.thin else None

    @property
    def fallback(self) -> Formula:
        """What serves far outside the hull: the winner if it is linear or projective, else affine.

        A value falls back on its mean, since nothing suggests that its slope goes on.
        """
        if self.chosen.network.values == 1:
            return self.formulas[SHIFT]
        if self.chosen.candidate.degree <= 1:
            return self.chosen
        return self.affine or self.formulas[HELMERT]

    @property
    def reason(self) -> str:
        """Why the winner won."""
        options, chosen = self.options, self.validated[self.chosen.candidate]
        rivals = [self.validated[each] for each, status in self.statuses.items() if status == OK]
        folding = [each.name for each, status in self.statuses.items() if status.endswith(_FOLDS)]
        aside = f" Passed over for folding inside the hull: {listed(folding)}." if folding else ""
        if len(self.statuses) == 1:
            return "It is the only model that the settings and the number of points allow."
        if len(rivals) <= 1:
            return f"It won because every other candidate was vetoed or could not be scored.{aside}"
        reason, least = self.rule.reason, min(map(self.rule.score, rivals))
        is_least = self.rule.score(chosen) <= least + self.chosen.network.rounding
        if options.criterion == "auto" and not is_least:
            reason = "it keeps the site's shape, and no model that bends it is clearly better"
        return (
            f"It won among {len(rivals)} candidates because {reason} "
            f"(criterion: {options.criterion}).{aside}"
        )

    def alternatives(self, progress: Progress = unwatched) -> dict[str, str | None]:
        """The model that each criterion chooses; None where it can choose none.

        For large control, the criteria that refit are left out: they would take most of the run.
        """
        choices: dict[str, str | None] = {}
        is_large = self.chosen.network.size > _MOST_TO_REFIT
        for criterion in CRITERIA:
            if criterion == self.options.criterion:
                choices[criterion] = self.chosen.candidate.name
                continue
            if is_large and RULES[criterion].validate is not leave_one_out:
                continue
            try:
                other = _choose(self.formulas, replace(self.options, criterion=criterion), progress)
                choices[criterion] = other.chosen.candidate.name
            except ShiftFitError:
                choices[criterion] = None
        return choices


def select(network: Network, options: Options, progress: Progress = unwatched) -> Selection:
    """Fit, veto, score and choose. Linear models are always fitted, as fallback and baseline."""
    candidates = [
        candidate
        for candidate in all_candidates(network, max(options.max_degree, 1))
        if candidate.is_linear or _is_wanted(candidate, options)
    ]
    formulas = estimate_formulas(network, candidates, stage(progress, 0, 0.4))
    return _choose(formulas, options, stage(progress, 0.4, 1))


def _is_wanted(candidate: Candidate, options: Options) -> bool:
    if not options.min_degree <= candidate.degree <= options.max_degree:
        return False
    if options.kind == "auto":
        is_forced = options.min_degree == options.max_degree
        return not is_forced or candidate.family not in ("conformal", "mixed", "projective")
    return options.kind == candidate.family or (options.kind, candidate) == ("conformal", HELMERT)


def _choose(
    formulas: Mapping[Candidate, Formula], options: Options, progress: Progress
) -> Selection:
    rule = RULES[options.criterion]
    validated = {
        row.formula.candidate: row for row in rule.validate([*formulas.values()], options, progress)
    }
    rows = [row for candidate, row in validated.items() if _is_wanted(candidate, options)]
    if not rows:
        raise _nothing_to_fit(formulas[SHIFT].network, options)
    vetoes, scores = find_vetoes(rows, options), {row.formula: rule.score(row) for row in rows}
    allowed = sorted(
        (formula for formula in scores if formula.candidate not in vetoes),
        key=lambda formula: formula.candidate.terms,
    )
    if not allowed:
        simplest = rows[0].formula.candidate
        raise ShiftFitError(
            f"The control cannot determine the model asked for. {simplest.name.capitalize()} is "
            f"vetoed: {vetoes[simplest]}. Add control that is spread over the whole area, or "
            "allow a simpler model."
        )
    chosen, folding = _pick_without_folds({each: scores[each] for each in allowed}, options)
    vetoes.update({each.candidate: _FOLDS for each in folding})
    statuses = {f.candidate: _UNSCORED if math.isnan(score) else OK for f, score in scores.items()}
    statuses.update({candidate: f"vetoed: {veto}" for candidate, veto in vetoes.items()})
    return Selection(options, formulas, validated, statuses, chosen)


def _pick_without_folds(ranking: Ranking, options: Options) -> tuple[Formula, list[Formula]]:
    """The winner, and those that would have won but for a fold. If all fold, the best wins.

    Only winners are searched for folds, which is far cheaper than searching every candidate.
    """
    folding: list[Formula] = []
    while rest := [formula for formula in ranking if formula not in folding]:
        scored = {each: ranking[each] for each in rest if not math.isnan(ranking[each])}
        winner = RULES[options.criterion].pick(scored, options) if scored else rest[0]
        hull = winner.network.hull
        if winner.network.values == 1 or not has_folds(winner.mapping, cast(Hull, hull)):
            return winner, folding
        folding.append(winner)
    return folding[0], folding[1:]


def _nothing_to_fit(network: Network, options: Options) -> ShiftFitError:
    wanted = [c for c in all_candidates(network, options.max_degree) if _is_wanted(c, options)]
    if not wanted:
        return ShiftFitError(
            f"No model of the kind '{options.kind}' has a degree from {options.min_degree} to "
            f"{options.max_degree}. A shift has degree 0; rigid, Helmert and projective models "
            "have degree 1. These and conformal ones exist for transformations only. "
            "Change the kind or the degrees."
        )
    held = " besides those held out" if options.criterion == "holdout" else ""
    return ShiftFitError(
        f"Too few points: {wanted[0].name} needs at least {math.ceil(wanted[0].terms)} distinct "
        f"control points{held}, and the control has {counted(network.mark_count, 'point')}. "
        "Add points or allow a simpler model."
    )
