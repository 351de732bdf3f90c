"""shiftfit:importcontrol"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from .framework import control_parameters as shared
from .framework import parameters as p
from .framework.base import Algorithm, Definition, Results

if TYPE_CHECKING:
    from .framework.run import Run


class ImportControl(Algorithm):
    """Reads control points from a file, ready for 'Fit transformation'.

    It takes QGIS .points files, ArcGIS link tables, GRASS points, CASS common points, the GCPs in
    a raster, spreadsheets, and coordinate lists in one file or in two that are joined by id.

    Where a file can be read in two ways, it asks for the columns and shows what to paste. The log
    gives the layout taken and the first pair: check that easting and northing are right.
    """

    ID = "importcontrol"
    TITLE = "Import control"
    GROUP = "Control"
    TAGS = "gcp,points,links,csv,xlsx,coordinate list,georeferencer,arcgis,grass,join"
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
            "skipped. Also sigma, role and enable. For two lists: id,y,x, or id,y,x;id,x,y if "
            "they differ.",
        )
        yield p.crs("source")
        yield p.crs("target")
        yield from p.advanced(
            p.text(
                "ENCODING",
                "Encoding",
                "A code page other than UTF-8, UTF-16 or cp1252, such as gbk.",
            )
        )
        yield from shared.pair_outputs()

    def execute(self, run: Run) -> Results:
        from ..adapters.control.from_file import import_pairs, write_pairs

        pairs, frames = import_pairs(run)
        write_pairs(run, pairs, frames)
        return {"PAIRS": pairs.complete}
