"""A model's formula as text, with every constant at full precision."""

from __future__ import annotations

from .model import Model

_VALUES = {"transformation": ("X", "Y"), "surface": ("value",), "curve": ("y",)}


def value_names(model: Model) -> tuple[str, ...]:
    """What the formula's left-hand sides are called."""
    return _VALUES[model.kind]


def formula(model: Model) -> str:
    """The results in terms of the source's x and y, or of a curve's x."""
    return model.mapping.describe("xy"[: model.mapping.shape[0]], value_names(model))
