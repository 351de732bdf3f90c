"""Where a layer lies, and which files belong to it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from osgeo import gdal
from qgis.core import QgsDataSourceUri, QgsFileUtils, QgsProviderRegistry

from .gdal_calls import gdal_errors_as, require_result

_CONTAINERS = (".gpkg", ".sqlite")
_PROVIDER = re.compile(r"[a-z0-9_]{2,}:", re.IGNORECASE)


@dataclass(frozen=True)
class FileLocation:
    """A file, and the layer in it where one is named."""

    path: Path
    layer: str | None = None

    @classmethod
    def parse(cls, text: str) -> FileLocation | None:
        """The place of a destination; None for a memory layer or a database."""
        if text.startswith("ogr:"):
            uri = QgsDataSourceUri(text[4:])
            if uri.database():
                return cls(Path(uri.database()), uri.table() or None)
            text = text[4:]
        if _PROVIDER.match(text):
            return None
        path, _, layer = text.partition("|layername=")
        return cls(Path(path), layer or None)

    @classmethod
    def of_layer(cls, provider: str, uri: str) -> FileLocation | None:
        """The file that a layer reads, if it reads one."""
        parts = QgsProviderRegistry.instance().decodeUri(provider, uri)
        if not parts.get("path"):
            return None
        return cls(Path(parts["path"]), parts.get("layerName") or None)

    @property
    def uri(self) -> str:
        """As QGIS opens it."""
        return f"{self.path}|layername={self.layer}" if self.layer else str(self.path)

    @property
    def suffix(self) -> str:
        """In lower case."""
        return self.path.suffix.lower()

    @property
    def is_container(self) -> bool:
        """Whether the format holds many layers."""
        return self.suffix in _CONTAINERS

    @property
    def sidecars(self) -> list[Path]:
        """The existing files that belong to this one, and would describe a new one wrongly."""
        path = self.path
        if self.is_container:
            found = {Path(f"{path}{end}") for end in ("-wal", "-shm", "-journal")}
        else:
            found = set(map(Path, QgsFileUtils.sidecarFilesForPath(str(path))))
        # QGIS misses a mask and a PNG's world file, and lists what any file of this stem may own.
        found.add(Path(f"{path}.msk"))
        if self.suffix == ".png":
            found |= {path.with_suffix(".pgw"), path.with_suffix(".pngw")}
        found -= {path.with_suffix(".wld"), path.with_suffix(".aux.xml")}
        return sorted(filter(Path.exists, found))

    def holds(self, path: Path) -> bool:
        """Whether `path` is this file or a part of it, under any name."""
        # GDAL reads the parts of a shapefile in either letter case.
        spellings = {path.with_name(path.stem + case(path.suffix)) for case in (str, str.lower)}
        return any(
            own.resolve() == other.resolve()
            or (own.exists() and other.exists() and own.samefile(other))
            for own in (self.path, *self.sidecars)
            for other in (spellings if self.suffix == ".shp" else [path])
        )

    def sources(self, hops: int = 8) -> list[FileLocation]:
        """This file and, if it is a VRT, those that it draws on."""
        if self.suffix != ".vrt" or not hops:
            return [self]
        with gdal_errors_as(f"Cannot read {self.path}"):
            paths = set(map(Path, require_result(gdal.OpenEx(str(self.path))).GetFileList() or ()))
        return [
            self,
            *(p for path in paths - {self.path} for p in FileLocation(path).sources(hops - 1)),
        ]
