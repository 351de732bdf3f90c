"""shiftfit:fitsite"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, cast

from qgis.core import QgsProcessingOutputNumber, QgsProcessingOutputString

from ..core.options import Options
from ..core.units import UNIT_CHOICES
from .fit_transformation import FitTransformation
from .framework import fit_parameters as settings
from .framework import parameters as p
from .framework.base import Definition, Results
from .framework.fit_base import base_grid, switched

if TYPE_CHECKING:
    from ..adapters.control.from_layer import LayerControl
    from ..core.control.control import Control
    from ..core.fitting.result import Fit
    from ..core.progress import Progress
    from .framework.run import Run


class FitSite(FitTransformation):
    """Fits position and height in one step, as from GNSS to a site's grid and levels.

    A transformation and a height surface are each screened and chosen as usual, and saved as one
    model. A mark may have only a position or only a height in the target, and a blunder in one
    does not exclude the other. The report gives the rotation, the scale and the tilt.

    The output of 'Import control' and 'Match control' needs no settings.
    """

    ID = "fitsite"
    TITLE = "Fit site"
    TAGS = "site calibration,localization,gnss,gps,rtk,local grid,3d,height,geoid,helmert"
    EXAMPLE = "INPUT=site_control.gpkg UNIT=m REPORT=site.html MODEL=site.json"
    KIND = "site"

    def inputs(self) -> Iterator[Definition]:
        yield from super().inputs()
        yield from settings.height_fields()
        yield p.text(
            "HEIGHT_UNIT",
            "Unit of the source's heights",
            f"{UNIT_CHOICES}. Without it: metres beside degrees, else the unit of the positions.",
        )
        yield settings.base_grid()

    def tolerances(self) -> Iterable[Definition]:
        return [*super().tolerances(), settings.vertical_tolerance()]

    def definitions(self) -> Iterator[Definition]:
        yield from super().definitions()
        yield QgsProcessingOutputNumber("VERTICAL_RMSE", "RMSE to expect in the heights")
        yield QgsProcessingOutputString("VERTICAL_EXCLUDED_IDS", "Ids of the heights left out")

    def fit(self, run: Run, read: LayerControl, options: Options, progress: Progress) -> Fit:
        from ..core.fitting.site import fit_site_control

        control = switched(run, read.control)
        heights = switched(run, cast("Control", read.heights))
        tolerance, geoid = run.value("VERTICAL_TOLERANCE"), base_grid(run, heights)
        return fit_site_control(control, heights, options, tolerance, geoid, progress)

    def results(self, fit: Fit) -> Results:
        heights = cast("Fit", fit.heights)
        return {
            **super().results(fit),
            "VERTICAL_RMSE": heights.expected_rmse,
            "VERTICAL_EXCLUDED_IDS": ", ".join(heights.excluded),
        }
