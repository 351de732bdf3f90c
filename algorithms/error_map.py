"""shiftfit:errormap"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from qgis.core import QgsProcessingOutputNumber

from ..core.options import MAX_SUGGESTIONS
from .framework import parameters as p
from .framework.base import Algorithm, Definition, Results

if TYPE_CHECKING:
    from .framework.run import Run


class ErrorMap(Algorithm):
    """Maps the error to expect inside a model's hull, and suggests places for new control.

    Band 1 is the expected error (RMSE), and band 2 the bound that 95% of errors stay under. Both
    count the model's misfit as well as the gaps in its control. For a site, bands 3 and 4 are the
    same for the heights, and the places are suggested for the positions.
    """

    ID = "errormap"
    TITLE = "Map expected error"
    GROUP = "Check"
    TAGS = "accuracy,uncertainty,error,confidence,network design,densify,control points"
    EXAMPLE = "MODEL=model.json SUGGEST=3 OUTPUT=error.tif SUGGESTED=suggested.gpkg"

    def definitions(self) -> Iterator[Definition]:
        yield p.model()
        yield p.number(
            "RESOLUTION", "Pixel size", "In source units. Without it, 300 pixels across."
        )
        yield p.number(
            "SUGGEST",
            "Places to suggest",
            "How many places to find where a new control point would lower the error most.",
            0,
            most=MAX_SUGGESTIONS,
        )
        yield p.raster_to_write(
            "Expected error", "In the model's source frame; nodata outside the hull."
        )
        yield p.sink("SUGGESTED", "Suggested control", "The places, the best first.", p.POINTS)
        yield QgsProcessingOutputNumber("BOUND_FACTOR", "The 95% bound over the expected error")

    def execute(self, run: Run) -> Results:
        from ..adapters.layers import styles
        from ..adapters.layers.error_map import write_error_raster, write_suggestions
        from ..core.accuracy.error_field import ErrorField

        model = run.model()
        field = ErrorField(model)
        fields = {"expected error": field}
        if model.heights and (vertical := ErrorField.of(model.heights)):
            fields["expected error of the heights"] = vertical
        elif model.heights:
            run.feedback.warn("The heights have too few marks for their error to be mapped.")
        places = field.suggest(run.value("SUGGEST"), run.feedback.stage(0, 0.1))
        for rank, place in enumerate(places, 1):
            run.feedback.info(f"Suggestion {rank}: ({place.x:.10g}, {place.y:.10g}).")
        if destination := run.outputs.destination("SUGGESTED"):
            write_suggestions(destination, places, model.frames.source)
        path, resolution = run.outputs.path("OUTPUT"), run.value("RESOLUTION")
        ranges = write_error_raster(path, fields, resolution, run.feedback.part(0.1, 1))
        run.outputs.styles["OUTPUT"] = partial(styles.ramp, **ranges[0]._asdict())
        return {"BOUND_FACTOR": field.bound_factor}
