"""What the algorithms that apply a model share."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...core.options import OUTSIDE, require_number
from ...core.units import UNIT_CHOICES
from . import parameters as p
from .base import Definition

if TYPE_CHECKING:
    from ...core.apply.transformer import Transformer
    from .run import Run


def model_parameters(default: str, outside_help: str) -> list[Definition]:
    """The model, its direction, and what happens outside its hull."""
    choices = (*OUTSIDE, "auto") if default == "auto" else OUTSIDE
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
            f"stop fails. {outside_help} fallback blends into an affine model, or a constant for "
            "heights. extrapolate uses the model as it is, which can be far wrong.",
            choices,
            choices.index(default),
        ),
        p.number(
            "BUFFER",
            "Buffer round the hull",
            "How far past the hull still counts as inside, in the units of the model's source: "
            "degrees or pixels, if it is in those.",
            0.0,
        ),
        *p.advanced(
            p.text(
                "HEIGHT_UNIT",
                "Unit of the heights",
                f"{UNIT_CHOICES}. For a model that shifts heights, where the data states no unit.",
            )
        ),
    ]


def read_transformer(run: Run) -> Transformer:
    """The model with the run's settings."""
    from ...core.apply.transformer import Transformer
    from ...core.models.model import MAX_BUFFER

    model = run.model()
    model.require_kind("transformation", "surface")
    require_number("BUFFER", run.value("BUFFER"), most=MAX_BUFFER)
    for name in ("DENSIFY", "RESOLUTION"):
        require_number(name, run.value(name) or 0)
    inverse, outside, buffer, densify = map(run.value, ("INVERSE", "OUTSIDE", "BUFFER", "DENSIFY"))
    return Transformer(model, inverse, outside, buffer, densify, run.value("HEIGHT_UNIT") or "")
