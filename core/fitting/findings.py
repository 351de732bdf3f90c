"""The findings of a fit. Each is one function in `_CHECKS`, whose name is its code."""

from __future__ import annotations

from ..arrays import Indices
from ..control.network import Network
from ..estimators.estimate import Estimate, Formula
from ..wording import Finding
from . import control_findings as of_control
from . import model_findings as of_model
from .case import Case
from .result import Fit

_CHECKS = (
    of_model.no_redundancy,
    of_control.blunders,
    of_control.undecided,
    of_control.conflicting_repeats,
    of_control.namesakes,
    of_control.relative_noise,
    of_control.large_errors,
    of_control.mirrored,
    of_model.folds,
    of_control.incomplete,
    of_control.collinear,
    of_model.loses_to_baseline,
    of_model.collapsed,
    of_model.condition,
    of_model.thin_control,
    of_model.high_degree,
    of_model.gaps,
    of_control.unchecked,
    of_control.uneven_weights,
    of_model.sigma_mismatch,
    of_model.correlated,
    of_control.maybe_degrees,
)


def diagnose(
    estimate: Estimate, formula: Formula, everyone: Network, undecided: Indices, fit: Fit
) -> tuple[Finding, ...]:
    """All that applies, the gravest first. The arguments are the fields of a `Case`."""
    case = Case(fit, estimate, formula, everyone, undecided)
    messages = ((check.__name__, check(case)) for check in _CHECKS)
    own = tuple(Finding(code, message) for code, message in messages if message)
    return own + (fit.check.findings if fit.check else ())
