"""shiftfit:transformfolder"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from .framework import parameters as p
from .framework.apply_parameters import read_transformer
from .framework.base import Algorithm, Definition, Results
from .framework.whole_job import hand_over, job_parameters, saved_input

if TYPE_CHECKING:
    from .framework.run import Run

VALUES = ("auto", "heights", "other", "by type")


class TransformFolder(Algorithm):
    """Applies a model to the vector files and rasters in a folder tree, and reports what moved.

    Files keep their names, their places in the tree and their styles. Files of other kinds are
    listed as not moved, and are not copied. Either all is moved, or nothing is written.
    """

    ID = "transformfolder"
    TITLE = "Transform folder"
    GROUP = "Apply"
    TAGS = "apply,datum,directory,shapefiles,rasters,all layers,batch,hand-over"
    EXAMPLE = "INPUT=job MODEL=model.json OUTPUT=job_new REPORT=moved.html"

    def definitions(self) -> Iterator[Definition]:
        return job_parameters(
            p.folder("INPUT", "Folder", "With its subfolders, all in the model's source frame."),
            p.folder_to_write("OUTPUT", "Transformed", "A folder outside the input."),
            *p.advanced(
                p.choice(
                    "VALUES",
                    "Rasters that state no unit",
                    "Whether a surface or a site shifts the values of such a raster of one band. "
                    "by type takes decimal numbers as heights, and whole numbers as other values. "
                    "auto is the same, but asks where there are whole numbers.",
                    VALUES,
                )
            ),
        )

    def execute(self, run: Run) -> Results:
        from ..adapters.jobs.folder import move_folder

        source, target = saved_input(run), run.outputs.required("OUTPUT")
        job = move_folder(source, target, read_transformer(run), run.value("VALUES"), run.feedback)
        return hand_over(run, job, Input=str(source))
