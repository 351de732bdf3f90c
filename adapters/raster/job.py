"""Moving one raster: the checks that come first, then the warp or the shift of its heights."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from osgeo import gdal

from ...core.apply.coverage import (
    RasterSummary,
    corner_rmse,
    distances_outside,
    with_height_shifts,
    with_shifts,
)
from ...core.apply.footprint import FARTHEST, Footprint, no_overlap
from ...core.apply.placement import check_scan, require_near
from ...core.apply.transformer import Transformer
from ...core.apply.warp import Warp
from ...core.errors import OutsideError, ShiftFitError
from ...core.wording import figure
from ..applying import STAMP, Application, DataFacts, outside_remedy, prepare
from ..features import RasterSource
from ..feedback import Feedback
from .heights import HeightShift, holds_heights, shifted_type
from .output import TILE, Output, new_raster_like
from .source import Raster
from .warp import Resampler


@dataclass(frozen=True)
class RasterSettings:
    """`resolution` is the output's pixel size, and `options` are GDAL's creation options.

    `values` says whether a site model shifts the raster's values: 'auto', 'heights' or 'other'.
    """

    resampling: str = "nearest"
    resolution: float | None = None
    values: str = "auto"
    options: tuple[str, ...] = ()


_DEFAULTS = RasterSettings()


def move_raster(
    source: RasterSource,
    target: Path,
    transformer: Transformer,
    feedback: Feedback,
    settings: RasterSettings = _DEFAULTS,
) -> RasterSummary:
    """Write the moved raster to `target`, which the caller has staged."""
    job = RasterJob.plan(source, transformer, feedback, settings)
    job.write(target)
    return job.summary


@dataclass(frozen=True, eq=False)
class RasterJob:
    """`warp` is None under a surface, and `shift` is None where the values are no heights."""

    raster: Raster
    application: Application
    warp: Warp | None
    shift: HeightShift | None
    summary: RasterSummary
    settings: RasterSettings
    feedback: Feedback

    @classmethod
    def plan(
        cls,
        source: RasterSource,
        transformer: Transformer,
        feedback: Feedback,
        settings: RasterSettings = _DEFAULTS,
    ) -> RasterJob:
        """Open the raster and make every check that needs no pixel.

        The transformer's `outside` may be 'auto': 'fallback' for a scan, and else 'skip'.
        """
        frames = transformer.model.frames
        taken = frames.target if transformer.backward else frames.source
        raster = Raster.open(source, in_pixels=taken.unit == "pixels")
        if raster.is_tied and taken.wkt:
            raise ShiftFitError(
                f"{source.uri} is placed only by GCPs or RPCs, and the model takes coordinates in "
                f"{taken.label}. Run 'Warp (reproject)' on it first."
            )
        if transformer.outside == "auto":
            transformer = replace(transformer, outside="fallback" if raster.is_scan else "skip")
        has_heights = holds_heights(raster, transformer, settings.values)
        unit, stamp = raster.bands[0].GetUnitType(), raster.dataset.GetMetadataItem(STAMP) or ""
        facts = DataFacts(source.name or source.uri, raster.frame, has_heights, unit, stamp)
        application = prepare(transformer, facts, feedback)
        transformer = application.transformer
        summary, warp = _checked_coverage(raster, transformer, has_heights, feedback), None
        if transformer.moves_positions:
            warp = Warp(Footprint.of(transformer, raster.grid), settings.resolution)
            summary = summary if raster.is_scan else with_shifts(summary, warp.footprint)
        else:
            summary = with_height_shifts(summary, transformer, raster.grid)
        shift = HeightShift.of(raster, transformer) if has_heights else None
        return cls(raster, application, warp, shift, summary, settings, feedback)

    @property
    def files(self) -> list[Path]:
        """The files that the input is made of."""
        return [Path(name) for name in self.raster.dataset.GetFileList() or ()]

    def write(self, target: Path) -> None:
        """Write the result, close it and read it back."""
        raster, application = self.raster, self.application
        data_type = shifted_type(raster.data_type) if self.shift else raster.data_type
        grid, options = self.warp.output if self.warp else raster.grid, self.settings.options
        with new_raster_like(raster, target, grid, application, data_type, options) as output:
            if self.warp:
                self._write_warped(self.warp, output, data_type)
            elif self.shift:
                self._write_shifted(self.shift, output, data_type)
        self._log(data_type)

    def _log(self, data_type: int) -> None:
        feedback, transformer = self.feedback, self.application.transformer
        if self.summary.farthest:
            feedback.warn(_outside_in_words(self.summary, transformer))
        if self.warp and self.warp.footprint.meets_horizon:
            feedback.warn(
                f"The image reaches towards the horizon. It is cut off {FARTHEST} times as far "
                "from the camera as the farthest control."
            )
        if self.warp and transformer.shifts_heights and self.settings.values == "auto":
            feedback.warn(
                "The values were taken as heights, and shifted. If they are none, set VALUES."
                if self.shift
                else "The values were not taken as heights, and are unchanged."
            )
        if data_type != self.raster.data_type:
            name = gdal.GetDataTypeName(data_type)
            feedback.info(f"The output is {name}: whole numbers would round the shift.")

    def _write_warped(self, warp: Warp, output: Output, data_type: int) -> None:
        resampling = self.settings.resampling
        if resampling != "nearest" and self.raster.has_palette:
            self.feedback.info("The raster has a colour table, so the nearest pixel is taken.")
            resampling = "nearest"
        resampler = Resampler(self.raster, warp, resampling, data_type)
        with resampler.filled() as filled:
            for done, (window, (pixels, valid, mesh)) in enumerate(filled):
                self.feedback.progress(done / len(resampler.windows))
                if self.shift and mesh:
                    valid = valid & self.raster.holds_values(pixels)
                    sources = mesh.at(np.array(np.nonzero(valid), float)[::-1] + 0.5)
                    valid = self.shift.apply(pixels, valid, warp.footprint.grid.to_ground(sources))
                output.write(window, pixels, valid)

    def _write_shifted(self, shift: HeightShift, output: Output, data_type: int) -> None:
        windows, read, written = self.raster.grid.windows(2 * TILE, 2 * TILE), 0, 0
        for done, window in enumerate(windows):
            self.feedback.progress(done / len(windows))
            pixels, valid = self.raster.read(window, data_type)
            places = window.grid.centres().compress(valid.ravel(), axis=1)
            kept = shift.apply(pixels, valid, places)
            output.write(window, pixels, kept)
            read, written = read + int(valid.sum()), written + int(kept.sum())
        if read and not written:
            raise no_overlap()


def _checked_coverage(
    raster: Raster, transformer: Transformer, has_heights: bool, feedback: Feedback
) -> RasterSummary:
    """How much of the raster lies outside. One that the model was not made for is refused."""
    grid = raster.grid
    if raster.is_scan and transformer.moves_positions and (doubt := check_scan(transformer, grid)):
        feedback.warn(doubt)
    inner, edge = distances_outside(transformer, grid, 3 if has_heights else 2)
    require_near(transformer, grid, float(min(inner.min(), edge.min())))
    farthest = float(edge.max())
    if farthest and transformer.outside == "stop":
        remedy = outside_remedy(farthest, transformer.model.frames.source_unit)
        raise OutsideError(f"The raster reaches outside the model's hull, {remedy}")
    at_corner = corner_rmse(transformer, grid) if farthest else None
    return RasterSummary(grid.width * grid.height, float((inner > 0).mean()), farthest, at_corner)


def _outside_in_words(summary: RasterSummary, transformer: Transformer) -> str:
    share = f"{summary.share_outside:.0%}"
    share = {"0%": "Under 1%", "100%": "Over 99%"}.get(share, share)
    where = f"{share} of the raster lies outside the model's hull"
    if not transformer.keeps_outside:
        return f"{where}, and was left empty. To keep it, set OUTSIDE to fallback."
    if summary.corner_rmse is None:
        return f"{where}, and has no known accuracy."
    error = figure(summary.corner_rmse, transformer.model.frames.error_unit)
    return (
        f"{where}, and is placed by the fallback. At the worst corner, expect an error of {error}."
    )
