"""What a model records of its own accuracy."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from ..json_fields import Json, optional_number


class ExpectedError(Protocol):
    """The error to expect over the hull. A fit works it out only when it is asked for."""

    @property
    def rmse(self) -> float | None:
        """The RMSE at new points."""

    @property
    def bound(self) -> float | None:
        """A cautious figure for that RMSE, which a tolerance is held against."""


class _Recorded(NamedTuple):
    rmse: float | None
    bound: float | None


@dataclass(frozen=True, eq=False)
class Accuracy:
    """How good a model is, in the frames' error unit. None where there is no redundancy."""

    fit_rmse: float | None
    validation_rmse: float | None
    points: int
    expected: ExpectedError

    @property
    def expected_rmse(self) -> float | None:
        """The RMSE to expect at new points in the hull."""
        return self.expected.rmse

    def to_json(self) -> Json:
        """The section of the model file."""
        return {
            "fit_rmse": self.fit_rmse,
            "validation_rmse": self.validation_rmse,
            "expected_rmse": self.expected.rmse,
            "expected_bound": self.expected.bound,
            "points": self.points,
        }

    @classmethod
    def from_json(cls, section: Json) -> Accuracy:
        """Read that section."""
        fit, validation, rmse, bound = (
            optional_number(section, key)
            for key in ("fit_rmse", "validation_rmse", "expected_rmse", "expected_bound")
        )
        return cls(fit, validation, int(section["points"]), _Recorded(rmse, bound))
