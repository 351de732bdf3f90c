"""Choosing one formula under the user's options."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from ..control.network import Network
from ..errors import ShiftFitError
from ..estimators.candidates import HELMERT, SHIFT, Candidate, polynomial
from ..estimators.estimate import Formula
from ..estimators.table import all_candidates, estimate_formulas
from ..options import CRITERIA, Options
from ..progress import Progress, stage, unwatched
from ..wording import counted
from .criteria import RULES, Rule
from .validation import Validated
from .vetoes import find_vetoes

OK = "ok"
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
        formula = self.formulas.get(polynomial(len(network.source), network.values, 1))
        return formula if formula and formula.is_determined and not network.thin else None

    @property
    def fallback(self) -> Formula:
        """The global model that serves far outside the hull."""
        network = self.chosen.network
        if network.values == 1 or network.mark_count == 1:
            return self.formulas[SHIFT]
        return (network.mirrored and self.affine) or self.formulas[HELMERT]

    @property
    def reason(self) -> str:
        """Why the winner won."""
        rivals = sum(status == OK for status in self.statuses.values())
        if len(self.statuses) == 1:
            return "It is the only model that the settings and the number of points allow."
        if rivals <= 1:
            return "It won because every other candidate was vetoed or could not be scored."
        return (
            f"It won among {rivals} candidates because {self.rule.reason} "
            f"(criterion: {self.options.criterion})."
        )

    def alternatives(self, progress: Progress = unwatched) -> dict[str, str | None]:
        """The model that each criterion chooses; None where it can choose none."""
        choices: dict[str, str | None] = {}
        for criterion in CRITERIA:
            try:
                other = _choose(self.formulas, replace(self.options, criterion=criterion), progress)
                choices[criterion] = other.chosen.candidate.name
            except ShiftFitError:
                choices[criterion] = None
        return choices


def select(network: Network, options: Options, progress: Progress = unwatched) -> Selection:
    """Fit, veto, score and choose."""
    candidates = [
        candidate
        for candidate in all_candidates(network, max(options.max_degree, 1))
        if _is_baseline(candidate) or _is_wanted(candidate, options)
    ]
    formulas = estimate_formulas(network, candidates, stage(progress, 0, 0.4))
    return _choose(formulas, options, stage(progress, 0.4, 1))


def _is_baseline(candidate: Candidate) -> bool:
    """Linear models are always fitted: as the fallback, and to compare with."""
    return candidate.degree <= 1 and candidate.family != "projective"


def _is_wanted(candidate: Candidate, options: Options) -> bool:
    in_range = options.min_degree <= candidate.degree <= options.max_degree
    return in_range and options.kind in ("auto", candidate.family)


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
    vetoes, statuses, ranking = find_vetoes(rows, options), {}, {}
    for row in rows:
        candidate = row.formula.candidate
        if candidate in vetoes:
            statuses[candidate] = f"vetoed: {vetoes[candidate]}"
        elif math.isnan(score := rule.score(row)):
            statuses[candidate] = _UNSCORED
        else:
            statuses[candidate], ranking[row.formula] = OK, score
    unscored = [formulas[each] for each, status in statuses.items() if status == _UNSCORED]
    if not ranking and not unscored:
        simplest, status = next(iter(statuses.items()))
        raise ShiftFitError(
            f"The control cannot determine the model asked for. {simplest.name.capitalize()} is "
            f"{status}. Add control that is spread over the whole area, or allow a simpler model."
        )
    chosen = rule.pick(ranking, options) if ranking else unscored[0]
    return Selection(options, formulas, validated, statuses, chosen)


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


def __getattr__(name: str) -> object:  # TEMPORARY, until all import it from scores.py
    if name != "Score":
        raise AttributeError(name)
    from .scores import Score

    return Score
