"""Resampling a raster, window by window, on all processors.

One thread reads the input from top to bottom, so that a JPEG or PNG is decoded once. It hands each
window its own piece, and the other threads resample the pieces.
"""

from __future__ import annotations

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Callable

import numpy as np
from osgeo import gdal, gdal_array

from ...core.apply.mesh import Mesh
from ...core.apply.sampling import MOST_BANDS, sample
from ...core.apply.warp import Warp
from ...core.arrays import Mask
from ...core.errors import ShiftFitError
from ...core.geometry.pixel_grid import Window
from ...core.progress import prefetched
from ..gdal_calls import configured, require_ok, require_result
from .output import TILE
from .source import Pixels, Raster, bands_of

# Each window costs a solution of the model. GDAL's are narrow all the same, so that their rows are
# simple enough for its shortcut.
_WIDE, _NARROW, _SMALL = (6 * TILE, 4 * TILE), (3 * TILE, 4 * TILE), (TILE, TILE)
_LARGEST_PIECE = 24e6  # In bytes. GDAL reads a larger one from the file, part by part.
_PIECES_AHEAD = 8
_MOST_THREADS = 8
_KERNEL_RADIUS = 4  # In output pixels: Lanczos's three, and one for rounding.
_SAME_SCALE = 0.95  # Below this, GDAL widens its kernels.
_EXACT_IN_DOUBLES = 1e15

Filled = tuple[Pixels, Mask, "Mesh | None"]
"""A window's pixels, which of them are valid, and its mesh unless it is empty."""


@dataclass(frozen=True, eq=False)
class Resampler:
    """Fills the windows of a warp with pixels of `data_type`."""

    raster: Raster
    warp: Warp
    resampling: str
    data_type: int

    @cached_property
    def windows(self) -> list[Window]:
        """The output's windows. Where a pixel draws on many bytes of the input, they are small."""
        size = _WIDE if self._is_plain_image else _NARROW
        # A rotated window draws on twice its area.
        piece = 2 * np.prod(size) * self._pixel_bytes / np.prod(self.warp.scales)
        return self.warp.windows(*(size if piece <= _LARGEST_PIECE else _SMALL))

    @contextmanager
    def filled(self) -> Iterator[Iterator[tuple[Window, Filled]]]:
        """Each window with its content, in order."""
        threads = min(os.cpu_count() or 1, _MOST_THREADS)
        with (
            prefetched(self._plan, self.windows, threads) as plans,
            prefetched(lambda plan: self._read(*plan[1]), plans, 1, _PIECES_AHEAD) as tasks,
            prefetched(lambda task: task[1](), tasks, threads) as results,
        ):
            yield zip(self.windows, (content for _, content in results))

    def _plan(self, window: Window) -> tuple[Mask, Mesh | None]:
        valid = self.warp.valid_pixels(window.grid)
        return valid, self.warp.mesh(window) if valid.any() else None

    def _read(self, valid: Mask, mesh: Mesh | None) -> Callable[[], Filled]:
        """Do what needs the input's dataset. What is returned does the rest, in any thread."""
        if not mesh:
            return lambda: (self._blank(valid)[: len(self.raster.bands)], valid, None)
        grid, needed = self.raster.grid, mesh.bounds
        margin = _KERNEL_RADIUS / np.array(self.warp.scales)
        size = [grid.width, grid.height]
        start = (needed[:, 0] - margin).clip(0, np.subtract(size, 1)).astype(int)
        span = (needed[:, 1] + margin + 1).clip(start + 1, size).astype(int) - start
        if span.prod() * self._pixel_bytes > _LARGEST_PIECE:
            content = self._fill(self._input, np.zeros(2), mesh, valid)
            return lambda: content
        with self.raster.reading():
            box = *start.tolist(), *span.tolist()
            piece = require_result(self._input.ReadAsArray(*box, buf_type=self.data_type))
        if self._is_plain_image:
            return partial(self._sample, piece, start, mesh, valid)
        return partial(self._fill, self._dataset(piece), start, mesh, valid)

    @cached_property
    def _is_plain_image(self) -> bool:
        """Whether `sample` can do the job: bytes with no holes, and nothing to average."""
        raster = self.raster
        is_bytes = self.data_type == gdal.GDT_Byte and len(raster.bands) <= MOST_BANDS
        interpolates = self.resampling == "bilinear" and min(self.warp.scales) >= _SAME_SCALE
        return is_bytes and not raster.has_holes and (self.resampling == "nearest" or interpolates)

    def _sample(self, piece: Pixels, start: np.ndarray, mesh: Mesh, valid: Mask) -> Filled:
        image = piece.reshape(-1, *piece.shape[-2:])
        return sample(image, start, mesh, valid.shape, self.resampling == "bilinear"), valid, mesh

    def _fill(self, source: gdal.Dataset, start: np.ndarray, mesh: Mesh, valid: Mask) -> Filled:
        pixels = self._blank(valid)
        with self.raster.reading():
            shifted = replace(mesh, nodes=mesh.nodes - start[:, None, None])
            self._resample(source, self._dataset(pixels), shifted)
        if self.raster.has_own_mask:
            pixels, valid = pixels[:-1], valid & (pixels[-1] > 0)
        if pixels.dtype.kind in "iu" and pixels.itemsize == 8:
            self._require_exact(pixels[:, valid])
        return pixels, valid, mesh

    def _require_exact(self, values: Pixels) -> None:
        values = values[values != self.raster.own_nodata]
        if (np.abs(values.astype(float)) >= _EXACT_IN_DOUBLES).any():
            raise ShiftFitError(
                f"{self.raster.source.uri} holds whole numbers of over 15 digits, which GDAL would "
                "round. Give its classes smaller numbers."
            )

    @cached_property
    def _input(self) -> gdal.Dataset:
        """The input, with a mask as one more band of alpha: GDAL heeds no mask beside nodata."""
        raster = self.raster
        if not raster.has_own_mask:
            return raster.dataset
        numbers = [*range(1, len(raster.bands) + 1), "mask"]
        view = require_result(gdal.Translate("", raster.dataset, format="VRT", bandList=numbers))
        bands_of(view)[-1].SetColorInterpretation(gdal.GCI_AlphaBand)
        return view

    @cached_property
    def _band_count(self) -> int:
        return len(self.raster.bands) + self.raster.has_own_mask

    @cached_property
    def _pixel_bytes(self) -> int:
        return self._band_count * gdal.GetDataTypeSize(self.data_type) // 8

    def _blank(self, valid: Mask) -> Pixels:
        kind = gdal_array.GDALTypeCodeToNumericTypeCode(self.data_type)
        return np.zeros((self._band_count, *valid.shape), kind)

    def _dataset(self, pixels: Pixels) -> gdal.Dataset:
        """A dataset on an array's own memory, which flags empty pixels as the input does."""
        dataset = require_result(gdal_array.OpenArray(pixels))
        bands, raster = bands_of(dataset), self.raster
        if raster.has_alpha or raster.has_own_mask:
            bands.pop().SetColorInterpretation(gdal.GCI_AlphaBand)
        if raster.own_nodata is not None:
            for band in bands:
                band.SetNoDataValue(raster.own_nodata)
        return dataset

    def _resample(self, source: gdal.Dataset, part: gdal.Dataset, mesh: Mesh) -> None:
        """The mesh is the window's geolocation array, and the source's pixels are its 'ground'."""
        name = f"/vsimem/shiftfit-{uuid.uuid4().hex}.tif"
        _, height, width = mesh.nodes.shape
        nodes = require_result(
            gdal.GetDriverByName("GTiff").Create(name, width, height, 2, gdal.GDT_Float64)
        )
        require_ok(nodes.WriteRaster(0, 0, width, height, mesh.nodes.tobytes()))
        del nodes
        geolocation = {"X_DATASET": name, "X_BAND": "1", "Y_DATASET": name, "Y_BAND": "2"}
        for axis in ("PIXEL", "LINE"):
            geolocation[f"{axis}_OFFSET"] = str(mesh.offset)
            geolocation[f"{axis}_STEP"] = str(mesh.step)
        part.SetMetadata(geolocation, "GEOLOCATION")
        raster, (across, down) = self.raster, self.warp.scales
        options = gdal.WarpOptions(
            # The mesh holds the pixels of the full image, so no overview may stand in for it.
            ["-ovr", "NONE"],
            resampleAlg={"nearest": "near"}.get(self.resampling, self.resampling),
            errorThreshold=mesh.threshold,
            transformerOptions=[
                "SRC_METHOD=NO_GEOTRANSFORM",
                "DST_METHOD=GEOLOC_ARRAY",
                # The way back serves only at the edge of nodata, where a coarser one would err.
                f"GEOLOC_BACKMAP_OVERSAMPLE_FACTOR={1 if raster.has_holes else 0.1}",
            ],
            warpOptions=[
                f"INIT_DEST={0 if raster.own_nodata is None else 'NO_DATA'}",
                # One scale for all windows, or each would blur by its own amount.
                f"XSCALE={across}",
                f"YSCALE={down}",
                "SAMPLE_GRID=YES",
                "SAMPLE_STEPS=33",
                "SOURCE_EXTRA=8",
                *(["SRC_ALPHA_MAX=255"] if raster.has_own_mask else []),
            ],
        )
        try:
            # GDAL would put its scratch files for the way back into the working directory.
            with configured({"CPL_TMPDIR": "/vsimem/"}):
                require_result(gdal.Warp(part, source, options=options) or None)
        finally:
            gdal.Unlink(name)
