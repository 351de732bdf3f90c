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
        self.context = context  # OLD
        self.outputs = Outputs(self, self._plans, context, self.feedback)
        try:
            self.outputs.stage()
            yield
            self.feedback.progress(1)
            self.outputs.commit()
        finally:
            self.outputs.discard()

    # OLD: until the adapters have moved to `vector` and `raster`.

    def source(self, name: str = "INPUT") -> Any:
        self.vector(name)
        return self.algorithm.parameterAsSource(self.parameters, name, self.context)

    def layer(self, name: str = "INPUT") -> Any:
        if self._type(name) == "raster":
            return self.algorithm.parameterAsRasterLayer(self.parameters, name, self.context)
        value = self.parameters.get(name)
        if hasattr(value, "selectedFeaturesOnly"):
            value = value.source
        return self.algorithm.parameterAsVectorLayer({name: value}, name, self.context)

    def is_narrowed(self, name: str = "INPUT") -> bool:
        return self.vector(name).is_narrowed

    def features(self, name: str = "INPUT", ids: list[int] | None = None) -> Any:
        return self.vector(name).features(ids)
