"""The log and the progress bar of a job."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from qgis.core import QgsProcessingFeedback

from ..core.errors import ShiftFitError
from ..core.progress import Progress


@dataclass(frozen=True)
class Feedback:
    """The job fills the share of the progress bar from `start` to `end`."""

    processing: QgsProcessingFeedback
    start: float = 0.0
    end: float = 1.0

    def progress(self, fraction: float) -> None:
        """Show progress, and stop if the user has cancelled."""
        self.processing.setProgress(100 * self._share(fraction))
        self.check_cancel()

    def check_cancel(self) -> None:
        """Stop if the user has cancelled."""
        if self.processing.isCanceled():
            raise ShiftFitError("Cancelled. Nothing was written.")

    def part(self, start: float, end: float) -> Feedback:
        """The feedback of one step of the job."""
        return replace(self, start=self._share(start), end=self._share(end))

    def stage(self, start: float, end: float) -> Progress:
        """The progress of one step of the job."""
        return self.part(start, end).progress

    def debug(self, message: str) -> None:
        """Log a detail."""
        self.processing.pushDebugInfo(message)

    def info(self, message: str) -> None:
        """Log a message."""
        self.processing.pushInfo(message)

    def warn(self, message: str) -> None:
        """Log a warning."""
        self.processing.pushWarning(message)

    def tell(self, lines: Mapping[str, str]) -> None:
        """Log labelled lines."""
        for label, text in lines.items():
            self.info(f"{label}: {text}")

    def _share(self, fraction: float) -> float:
        return self.start + (self.end - self.start) * fraction
