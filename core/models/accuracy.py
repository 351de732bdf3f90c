"""What a model records of its own accuracy."""

from __future__ import annotations

from dataclasses import dataclass

from ..arrays import Floats, read_only
from ..json_fields import Json, number, numbers, optional_number, with_nulls


@dataclass(frozen=True, eq=False)
class Accuracy:
    """How good a model is, in the frames' error unit. None where there is no redundancy.

    `freedom` is the marks less the trend's terms. `cofactor_root` is S, for which |S a|² is the
    trend's leverage at the design row a. `loo` and `loo_cofactors` hold, for each stored control
    point, the length of its leave-one-out residual and that residual's relative variance.
    """

    fit_rmse: float | None
    validation_rmse: float | None
    points: int
    freedom: float
    cofactor_root: Floats
    loo: Floats
    loo_cofactors: Floats

    def __post_init__(self) -> None:
        read_only(self.cofactor_root, self.loo, self.loo_cofactors)

    def to_json(self) -> Json:
        """The section of the model file."""
        return {
            "fit_rmse": self.fit_rmse,
            "validation_rmse": self.validation_rmse,
            "points": self.points,
            "freedom": self.freedom,
            "cofactor_root": self.cofactor_root.tolist(),
            "loo": with_nulls(self.loo),
            "loo_cofactors": with_nulls(self.loo_cofactors),
        }

    @classmethod
    def from_json(cls, section: Json, stored_points: int) -> Accuracy:
        """Read that section."""
        return cls(
            optional_number(section, "fit_rmse"),
            optional_number(section, "validation_rmse"),
            int(section["points"]),
            number(section, "freedom"),
            numbers(section, "cofactor_root", -1, -1),
            numbers(section, "loo", stored_points, gaps=True),
            numbers(section, "loo_cofactors", stored_points, gaps=True),
        )
