"""What a finding is made from."""

from __future__ import annotations

from dataclasses import dataclass

from ..arrays import Indices
from ..control.network import Network
from ..wording import figure
from .result import Fit


@dataclass(frozen=True, eq=False)
class Case:
    """`everyone` is the control with its blunders; `undecided` are rows that may be blunders."""

    fit: Fit
    everyone: Network
    undecided: Indices

    @property
    def network(self) -> Network:
        """The points in the fit."""
        return self.fit.selection.assessment.network

    def error(self, value: float) -> str:
        """An error with its unit."""
        return figure(value, self.fit.model.frames.error_unit)
