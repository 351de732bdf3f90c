"""What the two algorithms that apply a model share."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...core.options import OUTSIDE, require_number
from . import parameters as p
from .base import Definition

if TYPE_CHECKING:
    from ...core.apply.transformer import Transformer
    from .run import Run


def model_parameters(default: str, outside_help: str) -> list[Definition]:
    """The model, its direction, and what happens outside its hull."""
    return [
        p.model(),
        p.switch(
            "INVERSE",
            "Inverse",
            "From the target frame back to the source; a surface is subtracted.",
        ),
        p.choice(
            "OUTSIDE",
            "Outside the hull",
            f"stop fails. {outside_help} fallback blends into a global Helmert, affine or "
            "constant. "
            "extrapolate uses the model as it is, which can be far wrong.",
            OUTSIDE,
            OUTSIDE.index(default),
        ),
        p.number(
            "BUFFER",
            "Buffer round the hull",
            "How far past the hull still counts as inside, in the units of the model's source: "
            "degrees or pixels, if it is in those.",
            0.0,
        ),
    ]


def read_transformer(run: Run) -> Transformer:
    """The model with the run's settings."""
    from ...core.apply.transformer import Transformer

    model = run.model()
    model.require_kind("transformation", "surface")
    for name in ("BUFFER", "DENSIFY", "RESOLUTION"):
        require_number(name, run.value(name) or 0)
    return Transformer(model, *map(run.value, ("INVERSE", "OUTSIDE", "BUFFER", "DENSIFY")))
