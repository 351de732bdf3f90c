"""What a model evaluates, and the two ways in which mappings combine."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Callable, ClassVar

import numpy as np

from ..arrays import Floats
from ..json_fields import Json, require

Function = Callable[[Floats], Floats]
Names = Sequence[str]
Decode = Callable[[Json], "Mapping"]


class Mapping(ABC):
    """An immutable function from (axes, n) points to (values, n) results.

    Only element-wise arithmetic is used, never a matrix product, whose rounding depends on a
    point's place in the batch. Equal points thus give equal results to the last bit.
    """

    TYPE: ClassVar[str]
    """The mapping's name in the model file."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """The number of axes and of values."""

    @abstractmethod
    def __call__(self, points: Floats) -> Floats:
        """The results, in a new array."""

    @abstractmethod
    def describe(self, inputs: Names, outputs: Names) -> str:
        """The formula in these variables, with every constant at full precision."""

    @abstractmethod
    def to_json(self) -> Json:
        """The mapping's fields in the model file."""

    @classmethod
    @abstractmethod
    def from_json(cls, section: Json, decode: Decode) -> Mapping:
        """Read those fields. `decode` reads a mapping that is nested in them."""

    def encoded(self) -> Json:
        """The mapping's section of the model file."""
        return {"type": self.TYPE, **self.to_json()}

    def parts(self) -> Iterator[Mapping]:
        """The plain mappings that this one is made of."""
        yield self

    @property
    def exact_inverse(self) -> Mapping | None:
        """The inverse, if it has a closed form."""
        return None

    @property
    def is_affine(self) -> bool:
        """Whether the derivatives are the same everywhere."""
        return False

    @property
    def detail(self) -> Floats:
        """The source places, (2, m), at which there is local detail that samples could miss."""
        return np.empty((2, 0))

    @property
    def interpolates(self) -> bool:
        """Whether the mapping is made to pass through the control."""
        return False

    @property
    def horizon(self) -> tuple[float, float, float] | None:
        """a, b and c, if results exist only where a x + b y + c > 0. It is 1 amid the control."""
        return None


class _Combination(Mapping):
    """What a sum and a chain share."""

    @property
    @abstractmethod
    def _members(self) -> tuple[Mapping, ...]: ...

    def to_json(self) -> Json:
        return {"parts": [member.encoded() for member in self._members]}

    def parts(self) -> Iterator[Mapping]:
        for member in self._members:
            yield from member.parts()

    @property
    def is_affine(self) -> bool:
        return all(member.is_affine for member in self._members)

    @property
    def interpolates(self) -> bool:
        return any(member.interpolates for member in self._members)

    @property
    def horizon(self) -> tuple[float, float, float] | None:
        return self._members[0].horizon


@dataclass(frozen=True, eq=False)
class Sum(_Combination):
    """Mappings of the same points, added: a trend and its correction, for example."""

    TYPE = "sum"
    terms: tuple[Mapping, ...]

    @property
    def _members(self) -> tuple[Mapping, ...]:
        return self.terms

    @property
    def shape(self) -> tuple[int, int]:
        return self.terms[0].shape

    def __call__(self, points: Floats) -> Floats:
        total = self.terms[0](points)
        for term in self.terms[1:]:
            total += term(points)
        return total

    def describe(self, inputs: Names, outputs: Names) -> str:
        shares = [[f"{name}_{i + 1}" for name in outputs] for i in range(len(self.terms))]
        totals = (f"{name} = {' + '.join(own)}" for name, *own in zip(outputs, *shares))
        formulas = [term.describe(inputs, own) for term, own in zip(self.terms, shares)]
        return "\n\n".join([*formulas, "\n".join(totals)])

    @classmethod
    def from_json(cls, section: Json, decode: Decode) -> Sum:
        terms = tuple(map(decode, section["parts"]))
        require(len({term.shape for term in terms}) == 1, "the parts of a sum do not match")
        return cls(terms)

    @property  # Not cached: up to Python 3.11, its lock and a chain's could wait for each other.
    def detail(self) -> Floats:
        return np.concatenate([term.detail for term in self.terms], axis=1)


@dataclass(frozen=True, eq=False)
class Chain(_Combination):
    """Mappings that are applied one after another."""

    TYPE = "chain"
    steps: tuple[Mapping, ...]

    @property
    def _members(self) -> tuple[Mapping, ...]:
        return self.steps

    @property
    def shape(self) -> tuple[int, int]:
        return self.steps[0].shape[0], self.steps[-1].shape[1]

    def __call__(self, points: Floats) -> Floats:
        for step in self.steps:
            points = step(points)
        return points

    def describe(self, inputs: Names, outputs: Names) -> str:
        between = [(f"{inputs[0]}{i}", f"{inputs[-1]}{i}") for i in range(1, len(self.steps))]
        names = [inputs, *between, outputs]
        return "\n\n".join(
            step.describe(*ends) for step, *ends in zip(self.steps, names, names[1:])
        )

    @classmethod
    def from_json(cls, section: Json, decode: Decode) -> Chain:
        steps = tuple(map(decode, section["parts"]))
        fits = all(a.shape[1] == b.shape[0] for a, b in zip(steps, steps[1:]))
        require(steps and fits, "the parts of a chain do not match")
        return cls(steps)

    @cached_property
    def exact_inverse(self) -> Chain | None:
        inverses = tuple(filter(None, (step.exact_inverse for step in reversed(self.steps))))
        return Chain(inverses) if len(inverses) == len(self.steps) else None

    @cached_property
    def detail(self) -> Floats:
        places = np.empty((2, 0))
        for step in reversed(self.steps):
            if places.size and step.exact_inverse:
                places = step.exact_inverse(places)
            places = np.concatenate([places, step.detail], axis=1)
        return places


def jacobian(function: Function, points: Floats, step: float) -> Floats:
    """The derivatives at (2, n) points, (value, axis, n), by central differences."""
    moves = np.array([[step, 0, -step, 0], [0, step, 0, -step]])[:, :, None]
    results = function((points[:, None] + moves).reshape(2, -1))
    results = results.reshape(len(results), 4, points.shape[1])
    return (results[:, :2] - results[:, 2:]) / (2 * step)


def determinant(matrices: Floats) -> Floats:
    """Of (2, 2, ...) matrices."""
    (a, b), (c, d) = matrices
    return a * d - b * c


def solved(matrices: Floats, vectors: Floats) -> Floats:
    """The x for which M x is each of (2, n) vectors; not finite where M is singular."""
    ((a, b), (c, d)), (x, y) = matrices, vectors
    with np.errstate(all="ignore"):
        return np.array([d * x - b * y, a * y - c * x]) / determinant(matrices)
