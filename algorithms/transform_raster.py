"""shiftfit:transformraster"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from qgis.core import QgsProcessingOutputNumber

from .framework import parameters as p
from .framework.apply_parameters import model_parameters, read_transformer
from .framework.base import Algorithm, Definition, Results

if TYPE_CHECKING:
    from .framework.run import Run

RESAMPLING = ("nearest", "bilinear", "cubic", "Lanczos")
VALUES = ("auto", "heights", "other")


class TransformRaster(Algorithm):
    """Applies a model to a raster or a plain scan.

    A transformation warps the image. For a scan, source x is the column and source y is minus the
    row, and the whole sheet comes out. Bands, data type, nodata, alpha and colour table are kept.

    A surface adds its shift to an elevation raster, on the same grid. A site model warps any
    raster, and also shifts the values of an elevation raster.
    """

    ID = "transformraster"
    TITLE = "Transform raster"
    GROUP = "Apply"
    TAGS = "apply,georeference,warp,scan,map,gcp,dem,elevation,rectify"
    EXAMPLE = "INPUT=scan.png MODEL=scan.json RESAMPLING=1 OUTPUT=map.tif"

    def definitions(self) -> Iterator[Definition]:
        yield p.raster(
            "INPUT", "Raster", "In the model's source frame, or a scan without georeference."
        )
        yield from model_parameters(
            "auto", "skip gives nodata. auto is fallback for a scan, and skip for other rasters."
        )
        yield p.choice(
            "RESAMPLING", "Resampling", "A colour table is never interpolated.", RESAMPLING
        )
        yield p.number(
            "RESOLUTION",
            "Pixel size",
            "In output units. Without it, a pixel covers as much ground as before. Not for "
            "surfaces.",
        )
        yield from p.advanced(
            p.choice(
                "VALUES",
                "The raster's values",
                "Whether a site model shifts them. auto takes one georeferenced band of signed "
                "numbers, or of a unit of length, as heights.",
                VALUES,
            ),
            _creation_options(),
        )
        yield p.raster_to_write("Transformed", "The warped or shifted raster.")
        yield p.sink(
            "HULL",
            "Hull",
            "The hull of the control, to lay over the result.",
            p.POLYGONS,
            by_default=False,
        )
        yield QgsProcessingOutputNumber("SHARE_OUTSIDE", "Share of the input outside the hull")
        yield QgsProcessingOutputNumber("CORNER_RMSE", "Expected error at the worst corner")

    def execute(self, run: Run) -> Results:
        from ..adapters.layers.results import write_hull
        from ..adapters.raster.job import RasterJob, RasterSettings

        settings = RasterSettings(
            resampling=run.value("RESAMPLING").lower(),
            resolution=run.value("RESOLUTION"),
            values=run.value("VALUES"),
            options=tuple((run.value("CREATION_OPTIONS") or "").replace("|", " ").split()),
        )
        transformer = read_transformer(run)
        job = RasterJob.plan(run.raster(), transformer, run.feedback, settings)
        for path in job.files:
            run.outputs.protect("the input INPUT", path)
        job.write(run.outputs.path("OUTPUT"))
        if hull := run.outputs.destination("HULL"):
            on_target = transformer.moves_positions and not transformer.inverse
            write_hull(hull, transformer.model, on_target)
        summary = job.summary
        return {"SHARE_OUTSIDE": summary.share_outside, "CORNER_RMSE": summary.corner_rmse}


def _creation_options() -> Definition:
    parameter = p.text(
        "CREATION_OPTIONS",
        "Creation options",
        "GDAL's options for the output's format, as in COMPRESS=LZW|PREDICTOR=2. Without them, a "
        "GeoTIFF is tiled and compressed without loss.",
    )
    # QGIS shows its table of options where it has one, and else a line of text.
    parameter.setMetadata({"widget_wrapper": {"widget_type": "rasteroptions"}})
    return parameter
