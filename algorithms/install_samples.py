"""shiftfit:installsamples"""

from __future__ import annotations

import filecmp
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from qgis.core import QgsApplication, QgsProcessingParameterFolderDestination

from ..core.errors import ShiftFitError
from .framework import parameters as p
from .framework.base import ROOT, Algorithm, Definition, Results

if TYPE_CHECKING:
    from .framework.run import Run


class InstallSamples(Algorithm):
    """Copies the made-up sample data and two example models to a folder.

    The tutorial uses these files. The models are also added to the toolbox, under Models, from the
    next start of QGIS. No file that you have changed is overwritten.
    """

    ID = "installsamples"
    TITLE = "Install samples"
    GROUP = "Control"
    TAGS = "example,demo,tutorial,data,models"
    EXAMPLE = "OUTPUT=samples"

    def definitions(self) -> Iterator[Definition]:
        yield p.helped(
            QgsProcessingParameterFolderDestination("OUTPUT", "Folder"), "Made if it is missing."
        )

    def execute(self, run: Run) -> Results:
        folder = Path(self.parameterAsFileOutput(run.parameters, "OUTPUT", run.context))
        samples = sorted((ROOT / "samples").iterdir())
        for sample in samples:
            copy = folder / sample.name
            if copy.exists() and not filecmp.cmp(sample, copy, shallow=False):
                raise ShiftFitError(
                    f"{copy} exists and differs from the sample. Choose another folder."
                )
        toolbox = Path(QgsApplication.qgisSettingsDirPath(), "processing", "models")
        for target, pattern in ((folder, "*"), (toolbox, "*.model3")):
            target.mkdir(parents=True, exist_ok=True)
            for sample in samples:
                if sample.match(pattern) and not (target / sample.name).exists():
                    shutil.copyfile(sample, target / sample.name)
        run.feedback.info(f"The samples are in {folder}, and the models also in {toolbox}.")
        return {"OUTPUT": str(folder)}
