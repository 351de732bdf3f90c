"""shiftfit:transformpackage"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from .framework import parameters as p
from .framework.apply_parameters import read_transformer
from .framework.base import Algorithm, Definition, Results
from .framework.whole_job import hand_over, job_parameters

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

    def definitions(self) -> Iterator[Definition]:
        return job_parameters(
            p.file(
                "INPUT", "GeoPackage", "As it is saved, in the model's source frame.", files=_FILES
            ),
            p.file_to_write("OUTPUT", "Transformed", "The new GeoPackage.", _FILES, optional=False),
        )

    def execute(self, run: Run) -> Results:
        from ..adapters.jobs.package import move_package

        source, target = Path(run.value("INPUT")), run.outputs.path("OUTPUT")
        return hand_over(run, move_package(source, target, read_transformer(run), run.feedback))
