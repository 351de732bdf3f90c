"""shiftfit:importcontrol"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import ShiftFitError
from .framework import control_parameters as shared
from .framework import parameters as p
from .framework.base import Algorithm, Definition, Results

if TYPE_CHECKING:
    from .framework.run import Run


class ImportControl(Algorithm):
    """Reads control points from a file, ready for a fit.

    It takes coordinate lists and spreadsheets, in one file or in two that are joined by id, with
    their heights, and with angles in degrees, minutes and seconds. For scans it takes QGIS .points
    files, IIIF annotations, MapWarper, ENVI, ArcGIS and GRASS files, and the GCPs in a raster.

    Where a file can be read in two ways, it asks for the columns and shows what to paste. The log
    gives the layout taken and the first pair: check that easting and northing are right.
    """

    ID = "importcontrol"
    TITLE = "Import control"
    GROUP = "Control"
    TAGS = "gcp,points,links,csv,xlsx,list,georeferencer,arcgis,grass,envi,allmaps,iiif,join"
    EXAMPLE = "FILE=old.txt TARGET_FILE=new.txt COLUMNS=id,y,x OUTPUT=control.gpkg"

    def definitions(self) -> Iterator[Definition]:
        yield p.file(
            "FILE", "Control file, or source list", "Pairs, or points in the source frame."
        )
        yield p.file(
            "TARGET_FILE", "Target list", "Points in the target frame, joined by id.", True
        )
        yield p.text(
            "COLUMNS",
            "Columns",
            "A word for each column, as in id,src_y,src_x,-,dst_y,dst_x; x is the easting and - is "
            "skipped. Also src_z, dst_z, sigma, role, enable, and col and row for pixels counted "
            "downwards. For two lists: id,y,x,z, or id,y,x;id,x,y if they differ.",
        )
        yield p.crs("source")
        yield p.crs("target")
        yield from p.advanced(shared.encoding())
        yield from shared.pair_outputs()

    def execute(self, run: Run) -> Results:
        from ..adapters.control.files import ImportSettings, import_pairs

        if not run.is_given("FILE"):
            raise ShiftFitError("FILE is not given. Choose the control file.")
        paths = [Path(path) for name in ("FILE", "TARGET_FILE") if (path := run.value(name))]
        settings = ImportSettings(
            *map(run.value, ("COLUMNS", "ENCODING")), *map(run.frame, ("SOURCE_CRS", "TARGET_CRS"))
        )
        pairs, frames = import_pairs(paths, settings, run.feedback.part(0, 0.5))
        return shared.write_output(run, pairs, frames)
