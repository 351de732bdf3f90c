"""What a finding is made from."""

from __future__ import annotations

from dataclasses import dataclass

from ..arrays import Indices
from ..control.network import Network
from ..estimators.estimate import Estimate, Formula
from ..wording import figure
from .result import Fit


@dataclass(frozen=True, eq=False)
class Case:
    """A fit, and what the engine knew while making it.

    `estimate` is the model's, and `formula` the same without any correction. `everyone` is the
    control with its blunders, and `undecided` are rows that may be blunders.
    """

    fit: Fit
    estimate: Estimate
    formula: Formula
    everyone: Network
    undecided: Indices

    @property
    def network(self) -> Network:
        """The points in the fit."""
        return self.estimate.network

    def error(self, value: float) -> str:
        """An error with its unit."""
        return figure(value, self.fit.model.frames.error_unit)
