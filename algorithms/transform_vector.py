"""shiftfit:transformvector"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, cast

from qgis.core import QgsProcessingOutputNumber

from .framework import parameters as p
from .framework.apply_parameters import model_parameters, read_transformer
from .framework.base import Algorithm, Definition, Results

if TYPE_CHECKING:
    from ..adapters.storage.destination import Destination
    from ..adapters.tables.batch import Reader
    from .framework.run import Run


class TransformVector(Algorithm):
    """Applies a model to a vector layer.

    A transformation moves x and y, and gives the layer the model's target CRS. A surface adds its
    shift to Z, and a site model does both. Geometry types, attributes, feature ids, domains,
    constraints and the stored style are kept wherever the output's format can hold them. Equal
    vertices stay equal, so neighbouring parcels stay closed.
    """

    ID = "transformvector"
    TITLE = "Transform vector layer"
    GROUP = "Apply"
    TAGS = "apply,georeference,datum,warp,rubber sheet,parcels,reproject,height"
    EXAMPLE = "INPUT=parcels.geojson MODEL=model.json OUTPUT=parcels.gpkg"
    READS_ITSELF = (".geojson", ".json")  # QGIS would parse all of such a file to open it.

    def definitions(self) -> Iterator[Definition]:
        yield p.layer("INPUT", "Layer", "In the model's source frame.", p.GEOMETRY)
        yield from model_parameters(
            "stop",
            "skip sends such features whole to SKIPPED. The other two set the field "
            "'outside' to 1:",
        )
        for name, axis in (
            ("X_FIELD", "easting or longitude"),
            ("Y_FIELD", "northing or latitude"),
        ):
            yield p.field(
                name, f"Field with the {axis}", "An attribute that holds a coordinate, to move too."
            )
        yield from p.advanced(
            p.number(
                "DENSIFY",
                "Densify edges to",
                "Adds vertices until each straight edge is within this distance, in output units, "
                "of its true curved image. Without it, no vertex is added.",
            )
        )
        yield p.sink("OUTPUT", "Transformed", "The moved features.", p.GEOMETRY, optional=False)
        yield p.sink(
            "SKIPPED", "Skipped", "Features outside, unchanged.", p.GEOMETRY, by_default=False
        )
        yield QgsProcessingOutputNumber("OUTSIDE_COUNT", "Number of features outside the hull")

    def execute(self, run: Run) -> Results:
        from ..adapters.tables.file_reader import FileReader
        from ..adapters.tables.formats import read_options
        from ..adapters.tables.layers import open_reader
        from ..adapters.vector.job import LayerJob

        transformer = read_transformer(run)
        output = cast("Destination", run.outputs.destination("OUTPUT"))
        skipped = run.outputs.destination("SKIPPED")
        path, options = run.plain_file(), read_options(output)
        # A memory layer takes its fields from those that QGIS shows.
        if path and output.staged and (skipped is None or skipped.staged):
            source: Reader = FileReader.open(path, options=options)
        else:
            source = open_reader(run.vector(), options)
        fields = map(run.value, ("X_FIELD", "Y_FIELD"))
        summary = LayerJob(source, output, transformer, run.feedback, skipped, *fields).run()
        if source.schema.companions.default_style:  # Processing loads a result without its style.
            run.outputs.styles["OUTPUT"] = source.schema.companions.show
        return {"OUTSIDE_COUNT": summary.outside}
