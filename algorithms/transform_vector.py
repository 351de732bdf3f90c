"""shiftfit:transformvector"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from qgis.core import QgsProcessingOutputNumber

from .framework import parameters as p
from .framework.apply_parameters import model_parameters, read_transformer
from .framework.base import Algorithm, Definition, Results

if TYPE_CHECKING:
    from .framework.run import Run


class TransformVector(Algorithm):
    """Applies a model to a vector layer.

    A transformation moves x and y, and gives the layer the model's target CRS. A surface adds its
    shift to Z. Geometry types, attributes and the order of features are kept, and equal vertices
    stay equal, so neighbouring parcels stay closed.
    """

    ID = "transformvector"
    TITLE = "Transform vector layer"
    GROUP = "Apply"
    TAGS = "apply,georeference,datum,warp,rubber sheet,parcels,reproject,height"
    EXAMPLE = "INPUT=parcels.geojson MODEL=model.json OUTPUT=parcels.gpkg"

    def definitions(self) -> Iterator[Definition]:
        yield p.layer("INPUT", "Layer", "In the model's source frame.", p.GEOMETRY)
        yield from model_parameters(
            "stop",
            "skip sends such features whole to SKIPPED. The other two mark them in the field "
            "'outside':",
        )
        yield from p.advanced(
            p.number(
                "DENSIFY",
                "Densify edges to",
                "Adds vertices until each straight edge is within this distance, in output units, "
                "of "
                "its true curved image. Without it, no vertex is added.",
            )
        )
        yield p.sink("OUTPUT", "Transformed", "The moved features.", p.GEOMETRY, optional=False)
        yield p.sink(
            "SKIPPED", "Skipped", "Features outside, unchanged.", p.GEOMETRY, by_default=False
        )
        yield QgsProcessingOutputNumber("OUTSIDE_COUNT", "Number of features outside the hull")

    def execute(self, run: Run) -> Results:
        from ..adapters.vector.by_arrow import ColumnRoute
        from ..adapters.vector.by_feature import move_features
        from ..adapters.vector.job import LayerJob

        job = LayerJob.plan(run, read_transformer(run))
        if route := ColumnRoute.open(job):
            run.feedback.debug("Copying in Arrow batches.")
            route.move()
        else:
            move_features(job)
        job.conclude()
        return {"OUTSIDE_COUNT": job.outside}
