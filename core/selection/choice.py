"""Choosing one candidate under the user's options, and the table of scores that shows how."""

from __future__ import annotations

import math
from dataclasses import dataclass

from ..errors import ShiftFitError
from ..estimators.candidates import HELMERT, Candidate, nested_candidates
from ..estimators.nested import Assessment
from ..options import Options
from ..progress import Progress, unwatched
from ..wording import counted
from .criteria import RULES, Evidence, Rule

OK = "ok"
_NO_REDUNDANCY = "not scored: too little redundancy to validate it"


@dataclass(frozen=True)
class Score:
    """One candidate's row. `score` is what the criterion ranks by. None means undefined.

    `f_pvalue` is the F-test against the next simpler candidate.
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


def defined(value: float) -> float | None:
    """None for a figure that does not exist, so that it is never shown as a number."""
    return float(value) if math.isfinite(value) else None


@dataclass(frozen=True)
class Selection:
    """`statuses` holds each candidate that the options ask for, by its place in the assessment."""

    evidence: Evidence
    statuses: dict[int, str]
    chosen: int

    @classmethod
    def make(
        cls, assessment: Assessment, options: Options, given: int, progress: Progress = unwatched
    ) -> Selection:
        """Veto, score and choose. `given` counts the marks, with any that were excluded."""
        rule = RULES[options.criterion]
        evidence = Evidence(
            assessment, rule.validate(assessment, options, progress), options, given
        )
        wanted = [
            index
            for index, candidate in enumerate(assessment.candidates)
            if _is_wanted(candidate, options) and candidate.terms <= evidence.validation.most_terms
        ]
        if not wanted:
            raise _nothing_to_fit(assessment, options)
        statuses = {index: _status(evidence, index, wanted) for index in wanted}
        rivals = [index for index in wanted if statuses[index] == OK]
        unscored = [index for index in wanted if statuses[index] == _NO_REDUNDANCY]
        if rivals:
            return cls(evidence, statuses, rule.pick(evidence, rule.score, rivals))
        if unscored:
            return cls(evidence, statuses, unscored[0])
        simplest = assessment.candidates[wanted[0]]
        raise ShiftFitError(
            f"The control cannot determine the model asked for. {simplest.name.capitalize()} is "
            f"{statuses[wanted[0]]}. Add control that is spread over the whole area, or allow a "
            "simpler model."
        )

    @property
    def assessment(self) -> Assessment:
        """What the choice rests on."""
        return self.evidence.assessment

    @property
    def rule(self) -> Rule:
        """The criterion that chose."""
        return RULES[self.evidence.options.criterion]

    @property
    def candidate(self) -> Candidate:
        """The winner."""
        return self.assessment.candidates[self.chosen]

    @property
    def val_rmse(self) -> float | None:
        """The winner's validation RMSE."""
        return defined(self.evidence.val_rmse(self.chosen))

    def scores(self) -> tuple[Score, ...]:
        """A row for each candidate asked for."""
        return tuple(map(self._score, self.statuses))

    def _score(self, index: int) -> Score:
        evidence, candidate = self.evidence, self.assessment.candidates[index]
        determined = self.assessment.adjustment.is_determined(candidate)

        def shown(value: float) -> float | None:
            return defined(value) if determined else None

        return Score(
            model=candidate.name,
            degree=candidate.degree,
            n_terms=candidate.terms,
            score=shown(self.rule.score(evidence, index)),
            train_rmse=shown(evidence.validation.train_rmse[index]),
            val_rmse=shown(evidence.val_rmse(index)),
            condition=shown(evidence.validation.conditions[index]),
            sr=shown(self.assessment.sr[index]),
            variance=shown(evidence.variance(index)),
            f_pvalue=shown(evidence.p_value(index - 1, index)),
            aicc=shown(evidence.aicc(index)),
            bic=shown(evidence.bic(index)),
            status=self.statuses[index],
            chosen=index == self.chosen,
        )


def _is_wanted(candidate: Candidate, options: Options) -> bool:
    in_range = options.min_degree <= candidate.degree <= options.max_degree
    return in_range and options.kind in ("auto", candidate.kind)


def _status(evidence: Evidence, index: int, wanted: list[int]) -> str:
    assessment, options = evidence.assessment, evidence.options
    candidate = assessment.candidates[index]
    veto = assessment.veto(index, options.max_condition) or _misfit_in_kind(evidence, index, wanted)
    if not veto and evidence.validation.conditions[index] > options.max_condition:
        veto = f"the condition number of the training points exceeds {options.max_condition:g}"
    # A degree that the user forces is fitted, and the findings say how thin the control is.
    if not veto and options.criterion == "auto" and candidate.degree > max(1, options.min_degree):
        needed = int(2 * candidate.terms)
        if evidence.given < needed:
            veto = f"needs at least {needed} points, two for each term"
    if veto:
        return f"vetoed: {veto}"
    return _NO_REDUNDANCY if math.isnan(RULES[options.criterion].score(evidence, index)) else OK


def _misfit_in_kind(evidence: Evidence, index: int, wanted: list[int]) -> str | None:
    """Keep a model that is plainly wrong from winning only because it alone can be validated."""
    assessment = evidence.assessment
    candidate, similarities = assessment.candidates[index], assessment.adjustment.similarities
    if candidate.kind == "polynomial" or similarities is None:
        return None
    if assessment.mirrored and assessment.affine in wanted:
        return "the target is mirrored, which no rotation can follow"
    richest = assessment.candidates[wanted[-1]]
    if assessment.network.mark_count == 2 and richest == HELMERT != candidate:
        helmert, own = similarities.factor(HELMERT), similarities.factor(candidate)
        if abs(helmert - own) > 0.01 * abs(own) and not assessment.network.frames.geographic:
            return "the two points show another scale or direction"
    return None


def _nothing_to_fit(assessment: Assessment, options: Options) -> ShiftFitError:
    network = assessment.network
    every = nested_candidates(len(network.source), network.values, options.max_degree, 100)
    simplest = next((c for c in every if _is_wanted(c, options)), None)
    if simplest is None:
        return ShiftFitError(
            f"No model of the kind '{options.kind}' has a degree from {options.min_degree} to "
            f"{options.max_degree}. A shift has degree 0; rigid and Helmert have degree 1 and "
            "exist for transformations only. Change the kind or the degrees."
        )
    held = " besides those held out" if options.criterion == "holdout" else ""
    return ShiftFitError(
        f"Too few points: {simplest.name} needs at least {math.ceil(simplest.terms)} distinct "
        f"control points{held}, and the control has {counted(network.mark_count, 'point')}. "
        "Add points or allow a simpler model."
    )
