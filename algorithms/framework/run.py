"""One run of an algorithm: its inputs, its log and its outputs."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from qgis.core import QgsProcessingContext, QgsProcessingFeedback

from ...adapters.feedback import Feedback
from .inputs import Inputs
from .output_plan import plan_outputs
from .outputs import Outputs


class Run(Inputs):
    """All that `Algorithm.execute` needs. It is made in the main thread, and holds no layer."""

    feedback: Feedback
    outputs: Outputs

    def __init__(
        self, algorithm: Any, parameters: dict[str, Any], context: QgsProcessingContext
    ) -> None:
        super().__init__(algorithm, parameters, context)
        self._plans = plan_outputs(self, context, partial(algorithm.temporary_extension, self))

    @contextmanager
    def working(
        self, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> Iterator[None]:
        """Round the work. The outputs take their places if it ends without an error."""
        self.feedback = Feedback(feedback)
        self.outputs = Outputs(self, self._plans, context, self.feedback)
        try:
            self.outputs.stage()
            yield
            self.feedback.progress(1)
            self.outputs.commit()
        finally:
            self.outputs.discard()
