"""shiftfit:transformraster"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from qgis.core import QgsProcessingParameterRasterLayer

from ..core.errors import ShiftFitError
from .framework import parameters as p
from .framework.apply_parameters import model_parameters, read_transformer
from .framework.base import Algorithm, Definition, Results

if TYPE_CHECKING:
    from .framework.run import Run

RESAMPLING = ("nearest", "bilinear", "cubic", "Lanczos")


class TransformRaster(Algorithm):
    """Applies a model to a raster or a plain scan.

    A transformation warps the image. For a scan, source x is the column and source y is minus the
    row. Bands, data type, nodata, alpha and colour table are kept. A surface adds its shift to an
    elevation raster, on the same grid.
    """

    ID = "transformraster"
    TITLE = "Transform raster"
    GROUP = "Apply"
    TAGS = "apply,georeference,warp,scan,map,gcp,dem,elevation,rectify"
    EXAMPLE = "INPUT=scan.png MODEL=scan.json RESAMPLING=1 OUTPUT=map.tif"

    def definitions(self) -> Iterator[Definition]:
        layer = QgsProcessingParameterRasterLayer("INPUT", "Raster")
        yield p.helped(layer, "In the model's source frame, or a scan without georeference.")
        yield from model_parameters("skip", "skip gives nodata.")
        yield p.choice(
            "RESAMPLING", "Resampling", "A colour table is never interpolated.", RESAMPLING
        )
        yield p.number(
            "RESOLUTION",
            "Pixel size",
            "In output units. Without it, a pixel covers as much ground as before. Not for "
            "surfaces.",
        )
        yield p.raster_to_write("Transformed", "The warped or shifted raster.")

    def execute(self, run: Run) -> Results:
        from ..adapters.raster.files import Raster, require_alpha_kept
        from ..adapters.raster.heights import shift_raster
        from ..adapters.raster.warp import warp_raster
        from ..adapters.vector.job import outside_remedy, result_frame
        from ..core.apply.warp import Warp, overshoot

        transformer, raster = read_transformer(run), Raster.open(run)
        if raster.is_tied and transformer.model.frames.source.wkt:
            raise ShiftFitError(
                "The raster is placed only by GCPs or RPCs, and the model takes coordinates in "
                f"{transformer.model.frames.source.label}. Run 'Warp (reproject)' on it first."
            )
        frame, path = result_frame(run, transformer, raster.frame), run.outputs.path("OUTPUT")
        require_alpha_kept(raster, path)
        if distance := overshoot(transformer, raster.grid):
            message = "The raster reaches outside the model's hull"
            if transformer.outside == "stop":
                unit = transformer.model.frames.source_unit
                raise ShiftFitError(f"{message}, {outside_remedy(distance, unit)}")
            fate = "has no known accuracy" if transformer.keeps_outside else "is nodata"
            run.feedback.warn(f"{message}. That part {fate}.")
        if transformer.model.kind == "surface":
            shift_raster(run, raster, transformer, path, frame)
        else:
            warp = Warp(transformer, raster.grid, run.value("RESOLUTION"))
            warp_raster(run, raster, warp, run.value("RESAMPLING").lower(), path, frame)
        return {}
