"""shiftfit:export"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from qgis.core import QgsProcessingOutputNumber

from ..core.options import EXPORT_FORMATS
from .framework import parameters as p
from .framework.base import Algorithm, Definition, Results

if TYPE_CHECKING:
    from .framework.run import Run

_FILES = (
    "Text (*.txt);;JSON (*.json);;SQL (*.sql);;CSV (*.csv);;WKT (*.wkt);;Points (*.points);;"
    "NTv2 (*.gsb);;GeoTIFF (*.tif);;GTX (*.gtx);;All files (*.*)"
)
_KEYS = {title: key for key, title in EXPORT_FORMATS.items()}


class Export(Algorithm):
    """Writes a model for PROJ, GDAL, QGIS, QField, PostGIS or a spreadsheet.

    What is written is first run through PROJ, at the control and all over the hull. If it departs
    from the model by more than the tolerance, nothing is written. A correction or a base grid needs
    tinshift or a grid: NTv2 for positions, GTX for heights, GeoTIFF for either or both. Only
    tinshift and SQL refuse points outside the hull.
    """

    ID = "export"
    TITLE = "Export model"
    GROUP = "Apply"
    TAGS = "proj,pipeline,wkt,crs,tinshift,postgis,sql,ogr2ogr,ntv2,gtx,geoid,grid,qfield,pdal"
    EXAMPLE = "MODEL=model.json FORMAT=0 OUTPUT=pipeline.txt"

    def definitions(self) -> Iterator[Definition]:
        yield p.model()
        yield p.choice("FORMAT", "Format", "What to write.", list(EXPORT_FORMATS.values()))
        yield p.number(
            "TOLERANCE",
            "Tolerance",
            "How far the export may depart from the model, in the unit of its errors. Without it: "
            "0.1 mm, and for tinshift and the grids a twentieth of the model's error, or a "
            "fifth where the file would be too large.",
        )
        yield from p.advanced(
            p.text(
                "NAME",
                "Name",
                "Of the SQL function, the CRS or the grid. Without it: shiftfit_transform.",
            ),
            p.switch(
                "EASTING_FIRST",
                "Easting first",
                "The pipeline takes and gives the easting first, as PDAL needs. Otherwise it "
                "follows each CRS's official order, as ogr2ogr needs.",
            ),
        )
        yield p.file_to_write(
            "OUTPUT",
            "Export",
            "The file to write, with the format's extension.",
            _FILES,
            optional=False,
        )
        yield QgsProcessingOutputNumber("MAX_ERROR", "Greatest departure from the model")

    def temporary_extension(self, run: Run, name: str) -> str:
        from ..export.exporter import usual_extension

        return usual_extension(_KEYS[run.value("FORMAT")])

    def execute(self, run: Run) -> Results:
        from ..core.wording import figure
        from ..export import export_model

        model = run.model()
        result = export_model(
            model,
            run.outputs.path("OUTPUT"),
            _KEYS[run.value("FORMAT")],
            tolerance=run.value("TOLERANCE"),
            name=run.value("NAME"),
            easting_first=run.value("EASTING_FIRST"),
            progress=run.feedback.progress,
        )
        for caveat in result.caveats:
            run.feedback.warn(caveat)
        run.feedback.info(result.usage)
        run.feedback.info(
            "Verified: it departs from the model by at most "
            f"{figure(result.max_error, model.frames.error_unit)}."
        )
        return {"MAX_ERROR": result.max_error}
