"""shiftfit:transformlist"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from qgis.core import QgsProcessingOutputNumber, QgsProcessingParameterNumber

from ..core.errors import ShiftFitError
from .framework import control_parameters as shared
from .framework import parameters as p
from .framework.apply_parameters import model_parameters, read_transformer
from .framework.base import Algorithm, Definition, Results

if TYPE_CHECKING:
    from .framework.run import Run

_LISTS = "Text files (*.txt);;CSV files (*.csv);;All files (*.*)"
_MOST_DECIMALS = 15
_NOT_TEXT = (".xlsx", ".xls", ".ods", ".gpkg", ".shp", ".geojson", ".dxf")


class TransformList(Algorithm):
    """Applies a model to a coordinate list, and writes the same list with the new numbers.

    Only the coordinates change, and the heights if the model has them. The encoding, separators,
    decimals, alignment, titles, comments, ids and other columns stay as they are.

    The header, or else the place of the model's control, shows which columns to move. Where
    neither does, it asks for the columns.
    """

    ID = "transformlist"
    TITLE = "Transform coordinate list"
    GROUP = "Apply"
    TAGS = "apply,coordinate list,points,csv,txt,text,datum,survey,height"
    EXAMPLE = "FILE=old.txt MODEL=model.json OUTPUT=moved.txt"

    def definitions(self) -> Iterator[Definition]:
        yield p.file("FILE", "Coordinate list", "A text file in the model's source frame.")
        yield from model_parameters(
            "stop", "skip sends such points, unmoved, to SKIPPED. The log names them."
        )
        yield p.text(
            "COLUMNS",
            "Columns",
            "A word for each column, as in id,y,x,z; x is the easting and - is passed over.",
        )
        whole = QgsProcessingParameterNumber.Type.Integer
        decimals = QgsProcessingParameterNumber(
            "DECIMALS", "Decimals", whole, None, True, 0, _MOST_DECIMALS
        )
        yield from p.advanced(
            p.helped(
                decimals,
                "Of the new numbers. Without it: as before, or a millimetre's worth between "
                "degrees and lengths.",
            ),
            shared.encoding(),
        )
        yield p.file_to_write("OUTPUT", "Transformed list", "The same list, moved.", _LISTS, False)
        skipped = p.file_to_write("SKIPPED", "Skipped", "The points outside, unmoved.", _LISTS)
        skipped.setCreateByDefault(False)
        yield skipped
        yield QgsProcessingOutputNumber("POINTS", "Number of points moved")
        yield QgsProcessingOutputNumber("OUTSIDE_COUNT", "Number of points outside the hull")

    def execute(self, run: Run) -> Results:
        from ..adapters.control.moving import move_list

        if not run.is_given("FILE"):
            raise ShiftFitError("FILE is not given. Choose the coordinate list.")
        for name in ("OUTPUT", "SKIPPED"):
            if (written := run.outputs.file(name)) and written.suffix.lower() in _NOT_TEXT:
                raise ShiftFitError(
                    f"{name} is a text list, not a {written.suffix} file. Name it .txt or .csv."
                )
        settings = map(run.value, ("COLUMNS", "ENCODING", "DECIMALS"))
        path = Path(run.value("FILE"))
        moved, text = move_list(path, read_transformer(run), *settings, feedback=run.feedback)
        run.outputs.path("OUTPUT").write_bytes(text)
        if skipped := run.outputs.file("SKIPPED"):
            skipped.write_bytes(moved.skipped())
        return {"POINTS": moved.count, "OUTSIDE_COUNT": moved.outside_count}
