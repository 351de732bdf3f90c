"""Where a layer is written while its run may still fail."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable

from qgis.core import (
    QgsFields,
    QgsMapLayer,
    QgsMemoryProviderUtils,
    QgsProcessingUtils,
    QgsVectorLayer,
)

from ...core.control.frame import Frame
from ..crs import crs_of
from ..file_location import FileLocation
from .location import SIGNATURE, Staged


@dataclass
class Destination:
    """A staged file or, where `staged` is None, a memory layer.

    The memory layer is the result if `is_memory`; otherwise it is copied to a database once the
    run has succeeded. The writer closes a file before it returns, and sets `written` to the number
    of rows that must be found in it. `style` is applied when the result is loaded.
    """

    name: str
    staged: Staged | None = None
    is_memory: bool = False
    layer: QgsVectorLayer | None = None
    style: Callable[[QgsMapLayer], None] | None = None
    written: int | None = None
    is_temporary: bool = False

    @classmethod
    def of_file(
        cls, path: Path, shown_as: Path | None = None, layer: str | None = None
    ) -> Destination:
        """A file that is written at `path`, and that messages call `shown_as`."""
        place = FileLocation(shown_as or path, layer or path.stem)
        return cls(place.path.name, Staged(path, place, SIGNATURE))

    def allow_mixed_geometry(self) -> None:
        """Turn a memory layer, which cannot mix points, lines and polygons, into a GeoPackage."""
        if self.is_memory:
            path = Path(QgsProcessingUtils.generateTempFilename(f"{self.name.lower()}.gpkg"))
            self.staged, self.is_memory = self.of_file(path).staged, False

    def prefer_file(self) -> None:
        """Turn a temporary output, for which the user chose no memory layer, into a GeoPackage."""
        if self.is_temporary:
            self.allow_mixed_geometry()

    def new_layer(self, fields: QgsFields, geometry_type: Any, frame: Frame) -> QgsVectorLayer:
        """The empty memory layer to fill, for a destination that is no file."""
        crs = crs_of(frame)
        self.layer = QgsMemoryProviderUtils.createMemoryLayer(self.name, fields, geometry_type, crs)
        self.layer.setCrs(crs)  # QGIS 3.22 takes EPSG:4326 in place of no CRS.
        return self.layer
