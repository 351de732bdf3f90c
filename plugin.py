"""What QGIS loads: it registers the Processing provider, and nothing more."""

from __future__ import annotations

from qgis.core import QgsApplication

from .algorithms.provider import ShiftFitProvider


class ShiftFitPlugin:
    """The plugin's life cycle, in QGIS and in qgis_process."""

    def __init__(self) -> None:
        self.provider: ShiftFitProvider | None = None

    def initProcessing(self) -> None:
        """Add the algorithms."""
        if self.provider is None:
            self.provider = ShiftFitProvider()
            QgsApplication.processingRegistry().addProvider(self.provider)

    def initGui(self) -> None:
        """The toolbox is the only interface."""
        self.initProcessing()

    def unload(self) -> None:
        """Remove the algorithms."""
        if self.provider is not None:
            QgsApplication.processingRegistry().removeProvider(self.provider.id())
            self.provider = None
