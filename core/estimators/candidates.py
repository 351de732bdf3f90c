"""The models that compete, apart from any control."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Candidate:
    """A kind of model.

    `degree` is its highest power. `terms` counts its parameters for each value: 1.5 for a rigid
    model and 2 for Helmert. `extends` is the next simpler candidate that it contains.
    Up to `full_degree` it has all the terms of a polynomial.
    """

    family: str
    degree: int
    terms: float
    name: str
    extends: Candidate | None = None
    full_degree: int = 0

    @property
    def is_linear(self) -> bool:
        """Whether it is a line, a plane, an affine model, or a special case of one."""
        return self.degree <= 1 and self.family != "projective"

    def __hash__(self) -> int:
        return hash(self.name)


SHIFT = Candidate("shift", 0, 1, "shift")
RIGID = Candidate("rigid", 1, 1.5, "rigid", SHIFT)
HELMERT = Candidate("helmert", 1, 2, "helmert", RIGID)
