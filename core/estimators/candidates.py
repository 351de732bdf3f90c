"""The models that compete, apart from any control."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

from ..geometry.polynomial import term_count


@dataclass(frozen=True)
class Candidate:
    """A kind of model.

    `degree` is its highest power. `terms` counts its parameters for each value: 1.5 for a rigid
    model and 2 for Helmert. `extends` is the next simpler candidate that it contains.
    """

    family: str
    degree: int
    terms: float
    name: str
    extends: Candidate | None = None

    def __hash__(self) -> int:
        return hash(self.name)


SHIFT = Candidate("shift", 0, 1, "shift")
RIGID = Candidate("rigid", 1, 1.5, "rigid", SHIFT)
HELMERT = Candidate("helmert", 1, 2, "helmert", RIGID)


@cache
def polynomial(axes: int, values: int, degree: int) -> Candidate:
    """All the terms up to a degree. For a surface or a curve, degree 0 is the shift."""
    if degree == 0:
        return HELMERT if values == 2 else SHIFT
    simpler = polynomial(axes, values, degree - 1)
    return Candidate(
        "polynomial", degree, term_count(axes, degree), f"polynomial {degree}", simpler
    )
