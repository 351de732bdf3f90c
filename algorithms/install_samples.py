"""shiftfit:installsamples"""

from __future__ import annotations

import filecmp
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from qgis.core import QgsApplication

from ..core.errors import ShiftFitError
from .framework import parameters as p
from .framework.base import ROOT, Algorithm, Definition, Results

if TYPE_CHECKING:
    from .framework.run import Run


class InstallSamples(Algorithm):
    """Copies the made-up sample data and example models to a folder.

    The tutorial uses these files. The models are also added to the toolbox, under Models, from the
    next start of QGIS. No file that you have changed is overwritten.
    """

    ID = "installsamples"
    TITLE = "Install samples"
    GROUP = "Control"
    TAGS = "example,demo,tutorial,data,models"
    EXAMPLE = "OUTPUT=samples"

    def definitions(self) -> Iterator[Definition]:
        yield p.folder_to_write("OUTPUT", "Folder", "Made if it is missing.")

    def execute(self, run: Run) -> Results:
        from ..core.files import staged

        folder, samples = run.outputs.required("OUTPUT"), ROOT / "samples"
        for sample in sorted(filter(Path.is_file, samples.rglob("*"))):
            name = sample.relative_to(samples)
            copy = folder.place.path / name
            if not copy.exists():
                (folder.path / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(sample, folder.path / name)
            elif not filecmp.cmp(sample, copy, shallow=False):
                raise ShiftFitError(
                    f"{copy} exists and differs from the sample. Choose another folder."
                )
        toolbox = Path(QgsApplication.qgisSettingsDirPath(), "processing", "models")
        toolbox.mkdir(parents=True, exist_ok=True)
        for model in samples.glob("*.model3"):
            if not (toolbox / model.name).exists():
                with staged(toolbox / model.name) as aside:
                    shutil.copyfile(model, aside)
        run.feedback.info(
            f"The samples are in {folder.place.path}, and the models also in {toolbox}."
        )
        return {}
