"""What the jobs over many layers share. A refusal names every layer at fault, not the first."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import Callable, TypeVar

from osgeo import gdal, ogr

from ...core.apply.transformer import Transformer
from ...core.control.frame import Frame
from ...core.errors import OutsideError, ShiftFitError
from ...core.report.handover import MovedLayer
from ...core.wording import MOST_NAMED, listed
from ..applying import STAMP, DataFacts, outside_remedy
from ..crs import is_same_crs, read_frame
from ..feedback import Feedback

Item = TypeVar("Item")
Result = TypeVar("Result")


def frame_in(data: gdal.Dataset | ogr.Layer, name: str) -> Frame:
    """The frame of a raster or a layer that GDAL has open."""
    reference = data.GetSpatialRef()
    return read_frame(reference.ExportToWkt(["FORMAT=WKT2"]) if reference else "", name)


def layer_facts(layer: ogr.Layer, name: str, has_heights: bool) -> DataFacts:
    """What a layer says of itself."""
    stamp = layer.GetMetadataItem(STAMP) or ""
    return DataFacts(name, frame_in(layer, name), has_heights, stamp=stamp)


def is_affected(facts: DataFacts, layer: ogr.Layer, transformer: Transformer) -> bool:
    """Whether the model changes a layer. One that declares no heights may still hold some."""
    if transformer.moves_positions or facts.has_heights:
        return True
    return any(
        (shape := feature.GetGeometryRef()) is not None and shape.Is3D() for feature in layer
    )


def require_any(layers: Sized, source: Path, what: str, transformer: Transformer) -> None:
    """Refuse a job that has nothing to move. `what` names the kinds of layer that it takes."""
    if not layers:
        purpose = (
            "to move" if transformer.moves_positions else "with heights for a surface to shift"
        )
        raise ShiftFitError(f"{source} holds no {what} {purpose}. Choose another.")


def all_or_refusals(check: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Each item's result, or one error with the refusals of all."""
    results, refusals = [], []
    for item in items:
        try:
            results.append(check(item))
        except ShiftFitError as error:
            refusals.append(str(error))
    if len(refusals) > MOST_NAMED:
        refusals[MOST_NAMED:] = [f"{len(refusals) - MOST_NAMED:,} more are refused."]
    if refusals:
        raise ShiftFitError("\n".join(refusals))
    return results


@contextmanager
def naming(name: str, feedback: Feedback) -> Iterator[None]:
    """Say of an error in this block which layer it is about."""
    try:
        yield
    except ShiftFitError as error:
        feedback.check_cancel()
        if f"'{name}'" in str(error):
            raise
        raise type(error)(f"Cannot move '{name}': {error}") from None


def shares(feedback: Feedback, sizes: Sequence[int]) -> list[Feedback]:
    """The feedback of each of some steps, by their sizes."""
    total = max(sum(sizes), 1)
    ends = [done / total for done in accumulate(sizes, initial=0)]
    return [feedback.part(start, end) for start, end in zip(ends, ends[1:])]


def require_one_crs(frames: Mapping[str, Frame], transformer: Transformer) -> None:
    """Refuse layers in different CRSs, which a model without CRSs cannot tell apart."""
    model = transformer.model
    if (model.frames.target if transformer.backward else model.frames.source).wkt:
        return
    known = [(name, frame) for name, frame in frames.items() if frame.wkt]
    others = [f"'{n}' is in {f.label}" for n, f in known if not is_same_crs(f, known[0][1])]
    if others:
        raise ShiftFitError(
            f"'{known[0][0]}' is in {known[0][1].label}, but {listed(others)}. One model moves "
            "one CRS: reproject those layers, or move them apart."
        )


def require_inside(layers: Sequence[MovedLayer], transformer: Transformer) -> None:
    """Under 'stop', refuse a job in which anything lies outside the hull."""
    outside = [layer for layer in layers if layer.farthest]
    if outside and transformer.outside == "stop":
        farthest = max(layer.farthest for layer in outside)
        named = listed([f"{layer.outside_count} of '{layer.name}'" for layer in outside])
        remedy = outside_remedy(farthest, transformer.model.frames.source_unit)
        raise OutsideError(f"Outside the model's hull: {named}, {remedy}")
