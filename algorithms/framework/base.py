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

if TYPE_CHECKING:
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

    _finished: Run | None = None

    def definitions(self) -> Iterable[Definition]:
        """The parameters and outputs, in the dialog's order."""
        raise NotImplementedError

    def execute(self, run: Run) -> Results:
        """Do the job. Outputs are staged, and appear only if this returns."""
        raise NotImplementedError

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

    def processAlgorithm(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback | None,
    ) -> Results:
        from .run import Run

        run = Run(self, parameters, context, feedback or QgsProcessingFeedback())
        try:
            with run.outputs:
                results = self.execute(run)
                run.feedback.progress(1)
        except ShiftFitError as error:
            raise QgsProcessingException(str(error)) from None
        except OSError as error:
            raise QgsProcessingException(f"{error}. Check the path and the free space.") from None
        self._finished = run
        return {**results, **run.outputs.results}

    def postProcessAlgorithm(
        self, context: QgsProcessingContext, feedback: QgsProcessingFeedback | None
    ) -> Results:
        run, self._finished = self._finished, None
        if run:
            from ...adapters.layers.loading import present

            present(run.outputs.results, run.outputs.styles, run.outputs.group, context)
        return {}
