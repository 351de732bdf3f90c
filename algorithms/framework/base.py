"""What all algorithms share: their description, and how a run begins and ends."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingOutputDefinition,
    QgsProcessingParameterDefinition,
)
from qgis.PyQt.QtGui import QIcon

from ...core.errors import ShiftFitError
from ...core.files import without_scratch
from .requirements import require_libraries

if TYPE_CHECKING:
    from .outputs import Outputs
    from .run import Run

ROOT = Path(__file__).resolve().parents[2]
Definition = Any  # A parameter or an output.
Results = dict[str, Any]


class Algorithm(QgsProcessingAlgorithm):
    """A subclass states its `definitions` and does its work in `execute`.

    Its docstring is its help text.
    """

    ID: ClassVar[str]
    TITLE: ClassVar[str]
    GROUP: ClassVar[str]
    TAGS: ClassVar[str]
    EXAMPLE: ClassVar[str]

    READS_ITSELF: ClassVar[tuple[str, ...]] = ()
    """The extensions of files that, given as a path, QGIS need not open. See `Run.plain_file`."""

    _run: Run | None = None
    _refusal: Exception | None = None
    _finished: Outputs | None = None

    def definitions(self) -> Iterable[Definition]:
        """The parameters and outputs, in the dialog's order."""
        raise NotImplementedError

    def execute(self, run: Run) -> Results:
        """Do the job. Outputs are staged, and appear only if this returns."""
        raise NotImplementedError

    def temporary_extension(self, run: Run, name: str) -> str | None:
        """The extension of a temporary file, where it depends on other parameters."""
        return None

    def createInstance(self) -> Algorithm:
        return type(self)()

    def name(self) -> str:
        return self.ID

    def displayName(self) -> str:
        return self.TITLE

    def group(self) -> str:
        return self.GROUP

    def groupId(self) -> str:
        return self.GROUP.lower()

    def tags(self) -> list[str]:
        return self.TAGS.split(",")

    def svgIconPath(self) -> str:
        return str(ROOT / "icons" / f"{self.ID}.svg")

    def icon(self) -> QIcon:
        return QIcon(self.svgIconPath())

    def paragraphs(self) -> list[str]:
        """The help text."""
        return [" ".join(part.split()) for part in (type(self).__doc__ or "").split("\n\n")]

    def shortDescription(self) -> str:
        return self.paragraphs()[0]

    def shortHelpString(self) -> str:
        example = (
            f"Example: <code>qgis_process run shiftfit:{self.ID} -- {escape(self.EXAMPLE)}</code>"
        )
        return "\n".join([*(escape(text, quote=False) for text in self.paragraphs()), example])

    def initAlgorithm(self, config: dict[str, Any] | None = None) -> None:
        for definition in self.definitions():
            if isinstance(definition, QgsProcessingOutputDefinition):
                self.addOutput(definition)
            elif isinstance(definition, QgsProcessingParameterDefinition):
                self.addParameter(definition)

    def validateInputCrs(self, parameters: dict[str, Any], context: QgsProcessingContext) -> bool:
        """The run checks the CRSs itself. QGIS would open every layer, and want them all alike."""
        return True

    def prepareAlgorithm(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback | None,
    ) -> bool:
        """Take snapshots of the inputs, in the thread that owns them."""
        try:
            require_libraries()
            from .run import Run

            self._run, self._refusal = Run(self, parameters, context), None
        except (ShiftFitError, OSError) as error:
            self._refusal = error  # QGIS would not pass on the message of an error raised here.
        return True

    def processAlgorithm(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback | None,
    ) -> Results:
        if self._run is None and self._refusal is None:
            self.prepareAlgorithm(parameters, context, feedback)
        run, self._run = self._run, None
        try:
            if run is None:
                raise self._refusal or ShiftFitError("The run was not prepared.")
            with run.working(context, feedback or QgsProcessingFeedback()):
                results = self.execute(run)
        except (ShiftFitError, OSError) as error:
            remedy = ". Check the path and the free space." if isinstance(error, OSError) else ""
            raise QgsProcessingException(without_scratch(f"{error}{remedy}")) from None
        self._finished = run.outputs
        return {**results, **run.outputs.results}

    def postProcessAlgorithm(
        self, context: QgsProcessingContext, feedback: QgsProcessingFeedback | None
    ) -> Results:
        outputs, self._finished = self._finished, None
        if outputs:
            outputs.show(context)
        return {}
