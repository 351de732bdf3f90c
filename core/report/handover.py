"""The report of what moved, for whoever takes over a package or a folder."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..apply.transformer import Transformer
from ..wording import counted, figure, listed
from .page import render

Range = tuple[float, float]

_FATES = {
    "skip": "left out",
    "fallback": "moved by the fallback, with no checked accuracy",
    "extrapolate": "moved by extrapolation, with no checked accuracy",
}


@dataclass(frozen=True)
class MovedLayer:
    """What became of one layer. `count` and `outside` count its `noun`s: features or pixels.

    `farthest` is how far it reaches outside, in source units. `shifts` are the least and the
    greatest, in the model's error unit, and `areas` the sums before and after, in its square.
    `area_change` is a share. `stale_fields` hold the old coordinates.
    """

    name: str
    count: int
    outside: int
    farthest: float
    noun: str = "feature"
    outside_ids: tuple[int, ...] = ()
    shifts: Range | None = None
    height_shifts: Range | None = None
    areas: Range | None = None
    area_change: float | None = None
    stale_fields: tuple[str, ...] = ()

    @property
    def outside_count(self) -> str:
        """How much lies outside, in words."""
        if self.noun == "pixel":
            return f"about {max(self.outside / self.count, 0.01):.0%} of the pixels"
        return f"{self.outside:,} of the {counted(self.count, self.noun)}"


@dataclass(frozen=True)
class Handover:
    """A finished job. `kept` has no coordinates of its own; `not_moved` has the reasons.

    `flat` names the layers that have no heights for a surface to shift.
    """

    transformer: Transformer
    layers: Sequence[MovedLayer]
    kept: Sequence[str] = ()
    not_moved: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()
    flat: Sequence[str] = ()

    @property
    def summary(self) -> dict[str, str]:
        """The job in a few labelled lines."""
        transformer, model = self.transformer, self.transformer.model
        ends = [model.frames.source.label, model.frames.target.label]
        if transformer.backward:
            ends.reverse()
        features = sum(layer.count for layer in self.layers if layer.noun == "feature")
        error = model.accuracy.expected_rmse
        lines = {
            "Moved": f"{counted(len(self.layers), 'layer')}, with {counted(features, 'feature')}",
            "Model": f"{model.name}{', inverse' if transformer.inverse else ''}",
            "Model checksum": model.checksum,
            "Expected error": figure(error, model.frames.error_unit) if error else "not known",
        }
        if transformer.moves_positions:
            lines["CRS"] = f"from {ends[0]} to {ends[1]}"
        outside = [layer.name for layer in self.layers if layer.farthest]
        lines["Outside the hull"] = f"parts of {listed(outside)}" if outside else "nothing"
        return lines

    @property
    def warnings(self) -> list[str]:
        """What the person who signs must know."""
        transformer, found = self.transformer, []
        for layer in self.layers:
            if layer.farthest:
                distance = figure(layer.farthest, transformer.model.frames.source_unit)
                found.append(
                    f"'{layer.name}' reaches outside the model's hull by up to {distance}: "
                    f"{layer.outside_count}, {_FATES[transformer.outside]}."
                )
            if layer.stale_fields:
                found.append(
                    f"'{layer.name}' still has the old coordinates in "
                    f"{listed(layer.stale_fields)}. Recalculate them, or move the layer with "
                    "X_FIELD and Y_FIELD of 'Transform vector layer'."
                )
        if self.flat:
            found.append(
                f"Without heights, and so copied unchanged: {listed(self.flat)}. Any heights in "
                "their fields, such as a contour's, are still the old ones."
            )
        if self.not_moved:
            found.append(f"Not moved, and not copied: {listed(list(self.not_moved))}.")
        return [*found, *self.notes]


def handover_report(
    job: Handover, provenance: Mapping[str, str], *, project: str = "", author: str = ""
) -> str:
    """One page of HTML. `provenance` is the audit trail; `project` and `author` head the page."""
    frames = job.transformer.model.frames
    return render(
        "handover.html",
        project=project,
        author=author,
        job=job,
        unit=frames.error_unit,
        has_heights=any(layer.height_shifts for layer in job.layers),
        trail=provenance,
    )
