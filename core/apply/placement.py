"""Whether a model's control lies on the raster that it is applied to, and if not, why."""

from __future__ import annotations

import numpy as np

from ..arrays import Floats
from ..control.frame import Frame
from ..errors import OutsideError, ShiftFitError
from ..geometry.pixel_grid import PixelGrid
from .footprint import signed_area
from .transformer import Transformer

_PAST_EDGE = 0.01  # Of the image's size. Corners are picked a little outside it.
# Control that was picked on a smaller copy of an image lies within this share of its width and
# height. Up to the first it is refused; up to the second it may be an inset's, and is doubted.
_SURELY_SMALLER, _MAYBE_SMALLER = 1 / 4, 1 / 2
_OTHER_UNIT = 20  # Control this many times too small or too large is not in pixels at all.


def check_scan(transformer: Transformer, grid: PixelGrid) -> str | None:
    """Refuse a scan on which the control was not picked. Returns a doubt, if there is one."""
    control, frame = _control(transformer)
    image = f"The image has {grid.width:,} by {grid.height:,} pixels"
    if frame.image_size and tuple(frame.image_size) != (grid.width, grid.height):
        width, height = frame.image_size
        raise ShiftFitError(
            f"{image}, but the control was picked at another resolution, {width:,} by {height:,}. "
            "Use the image at that size."
        )
    (left, bottom), (right, top) = control.min(axis=1), control.max(axis=1)
    facts = (
        f"{image}, so x runs from 0 to {grid.width:,} and y from 0 to -{grid.height:,}. The "
        f"control has x from {left:,.6g} to {right:,.6g} and y from {top:,.6g} to {bottom:,.6g}."
    )
    reach = _reach(control, grid)
    if not _is_on_image(control, grid) or reach < 1 / _OTHER_UNIT:
        cause = _cause(transformer, grid)
        raise ShiftFitError(f"The control does not fit the image. {facts} {cause}")
    if reach > _MAYBE_SMALLER or frame.image_size:
        return None
    doubt = (
        f"The control lies only in the image's top left corner. {facts} It was likely picked at "
        "another resolution. Use the image that it was picked on"
    )
    if reach <= _SURELY_SMALLER:
        raise ShiftFitError(f"{doubt} or, if the map is only that corner, cut off the rest.")
    return f"{doubt}, if this is another."


def require_near(transformer: Transformer, grid: PixelGrid, distance: float) -> None:
    """Refuse a raster that lies `distance` past the hull, if that is far and no CRS explains it."""
    control, frame = _control(transformer)
    pixels = PixelGrid((0, 1, 0, 0, 0, -1), grid.width, grid.height)
    is_far = distance > transformer.model.hull.size and not _is_on_image(control, grid)
    if is_far and not frame.wkt:
        cause = "Check that the model was made for this raster, or widen BUFFER."
        if _is_on_image(control, pixels):
            cause = (
                "The control seems to be in the image's pixels, and the image has a georeference "
                "already. Use a copy without one, or without its world file."
            )
        raise OutsideError(f"The raster lies far from the control. {cause}")


def _control(transformer: Transformer) -> tuple[Floats, Frame]:
    """The corners of the hull on the side of the model that the raster is on, and that frame."""
    model = transformer.model
    if transformer.backward:
        return model.formula(model.hull.vertices), model.frames.target
    return model.hull.vertices, model.frames.source


def _is_on_image(points: Floats, grid: PixelGrid) -> bool:
    shares = grid.to_pixels(points) / [[grid.width], [grid.height]]
    return bool((np.abs(shares - 0.5) <= 0.5 + _PAST_EDGE).all())


def _reach(points: Floats, grid: PixelGrid) -> float:
    """How far points lie from the top left corner, as a share of the image's width or height."""
    return float((np.abs(points).max(axis=1) / [grid.width, grid.height]).max())


def _cause(transformer: Transformer, grid: PixelGrid) -> str:
    """The likely reason for control that is off the image, with the remedy."""
    control, frame = _control(transformer)
    model, reach = transformer.model, _reach(control, grid)
    if frame.wkt:
        return (
            f"The model takes coordinates in {frame.label}, and the image has no georeference. "
            "Give it one, or use a model that was fitted to its pixels; and check INVERSE."
        )
    if reach < 1 / _OTHER_UNIT:
        return (
            "It is likely in inches or centimetres, as ArcGIS gives them for an image with a DPI. "
            "Multiply x and y by the DPI, subtract the image's height from y, and fit again."
        )
    if _is_on_image(control * [[1], [-1]], grid):
        if signed_area(model.formula(model.hull.vertices)) < 0:
            return (
                "Its rows have the other sign: they count downwards. Import the control again, "
                "with col and row as their names in COLUMNS."
            )
        return (
            "Its rows have the other sign: they count upwards from the bottom. Subtract "
            f"{grid.height:,} from each y, and fit again."
        )
    if reach < _OTHER_UNIT:
        return (
            "It was likely picked on a copy at another resolution, or before the image was cropped "
            "or turned. Use that copy."
        )
    return "It is not in pixels. Check INVERSE, and that the image was the source in the fit."
