"""The models that compete."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

from ..geometry.polynomial import term_count


@dataclass(frozen=True)
class Candidate:
    """`terms` counts the parameters per value: 1.5 for a rigid model and 2 for Helmert."""

    kind: str
    degree: int
    terms: float

    @property
    def name(self) -> str:
        """The name in the scores and the model file."""
        return f"polynomial {self.degree}" if self.kind == "polynomial" else self.kind


SHIFT = Candidate("shift", 0, 1)
RIGID = Candidate("rigid", 1, 1.5)
HELMERT = Candidate("helmert", 1, 2)


@cache
def nested_candidates(axes: int, values: int, max_degree: int, marks: int) -> tuple[Candidate, ...]:
    """The candidates that `marks` can determine, each of which contains those before it."""
    candidates = [SHIFT, RIGID, HELMERT] if values == 2 else [SHIFT]
    candidates += [
        Candidate("polynomial", degree, term_count(axes, degree))
        for degree in range(1, max_degree + 1)
    ]
    return tuple(candidate for candidate in candidates if candidate.terms <= marks)
