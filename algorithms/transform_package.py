"""shiftfit:transformpackage"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from qgis.core import QgsProcessing, QgsProcessingContext, QgsProcessingFeedback

from .framework import parameters as p
from .framework.apply_parameters import read_transformer
from .framework.base import Algorithm, Definition, Results
from .framework.whole_job import hand_over, job_parameters, saved_input

if TYPE_CHECKING:
    from .framework.run import Run

_FILES = "GeoPackage (*.gpkg)"


class TransformPackage(Algorithm):
    """Applies a model to every vector layer of a GeoPackage, and reports what moved.

    All else is kept: plain tables, feature ids, relations, domains, styles, metadata, views,
    indexes and triggers. Raster tiles, or a layer in another CRS, are refused before any work.
    Either all layers are moved, or nothing is written.
    """

    ID = "transformpackage"
    TITLE = "Transform GeoPackage"
    GROUP = "Apply"
    TAGS = "apply,datum,gpkg,geopackage,database,all layers,batch,hand-over"
    EXAMPLE = "INPUT=cadastre.gpkg MODEL=model.json OUTPUT=moved.gpkg REPORT=moved.html"

    _to_load: tuple[tuple[str, str], ...] = ()
    """The names and sources of a temporary result's layers, which nobody would find otherwise."""

    def definitions(self) -> Iterator[Definition]:
        return job_parameters(
            p.file(
                "INPUT", "GeoPackage", "As it is saved, in the model's source frame.", files=_FILES
            ),
            p.file_to_write("OUTPUT", "Transformed", "The new GeoPackage.", _FILES, optional=False),
        )

    def execute(self, run: Run) -> Results:
        from ..adapters.file_location import FileLocation
        from ..adapters.jobs.package import move_package

        source, target = saved_input(run), run.outputs.path("OUTPUT")
        job = move_package(source, target, read_transformer(run), run.feedback)
        if run.parameters.get("OUTPUT") == QgsProcessing.TEMPORARY_OUTPUT:
            path = run.outputs.required("OUTPUT").place.path
            self._to_load = tuple(
                (each.name, FileLocation(path, each.name).uri) for each in job.layers
            )
        return hand_over(run, job)

    def postProcessAlgorithm(
        self, context: QgsProcessingContext, feedback: QgsProcessingFeedback | None
    ) -> Results:
        from .framework.protected_inputs import is_model_step

        layers, self._to_load = self._to_load, ()
        if context.project() and not is_model_step(context):
            for name, source in layers:
                details = QgsProcessingContext.LayerDetails(name, context.project(), "OUTPUT")
                details.forceName = True
                context.addLayerToLoadOnCompletion(source, details)
        return super().postProcessAlgorithm(context, feedback)
