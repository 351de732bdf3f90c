"""Where outputs go, and how a finished file takes its place without harming another."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from osgeo import gdal
from qgis.core import QgsDataSourceUri, QgsProviderRegistry

from ...core.errors import ShiftFitError
from ..gdal_calls import gdal_errors_as, require_result, selected

SIGNATURE = "Written by ShiftFit"
"""How the description of our layers in a GeoPackage begins. It goes on to name the output."""

_CONTAINERS = (".gpkg", ".sqlite")
_SHAPEFILE = (".shp", ".shx", ".dbf", ".prj", ".qpj", ".cpg", ".qix", ".sbn", ".sbx")
_BOOKKEEPING = ("gpkg_", "rtree_", "sqlite_")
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
    def companions(self) -> list[Path]:
        """The files that belong to this one, and would describe a new one wrongly."""
        if self.suffix == ".shp":
            return [self.path.with_suffix(suffix) for suffix in _SHAPEFILE]
        if self.suffix == ".csv":
            return [self.path.with_suffix(".csvt")]
        worlds = [
            self.path.with_suffix(suffix) for suffix in (".pgw", ".pngw") * (self.suffix == ".png")
        ]
        return worlds + [Path(f"{self.path}{suffix}") for suffix in (".aux.xml", ".ovr", ".msk")]

    def holds(self, path: Path) -> bool:
        """Whether `path` is this file or a part of it, under any name."""
        parts = [self.path, *self.companions]
        if self.suffix == ".shp":
            parts += [part.with_suffix(part.suffix.upper()) for part in parts]
        return any(
            own.resolve() == path.resolve()
            or (own.exists() and path.exists() and own.samefile(path))
            for own in parts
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

    def tables(self) -> dict[str, str]:
        """The tables of an existing container, in lower case, with their descriptions."""
        if not (self.is_container and self.path.is_file() and self.path.stat().st_size):
            return {}
        with gdal_errors_as(
            f"{self.path} exists, but its layers cannot be read. Choose another file"
        ):
            dataset = require_result(gdal.OpenEx(str(self.path), gdal.OF_VECTOR | gdal.OF_RASTER))
            query = "SELECT name, '' FROM sqlite_master WHERE type IN ('table', 'view')"
            if self.suffix == ".gpkg":
                query += " UNION ALL SELECT table_name, description FROM gpkg_contents"
            found = {name.lower(): text or "" for name, text in selected(dataset, query)}
        return {name: text for name, text in found.items() if not name.startswith(_BOOKKEEPING)}

    def receive(self, staged: Path, signature: str) -> bool:
        """Move a finished file into place, or add its layer to the container that is there.

        Returns whether the file now holds other layers too.
        """
        others = set(self.tables()) - {str(self.layer).lower()}
        # A container that is open elsewhere must be changed through SQLite, not replaced.
        if others or (
            self.is_container and self.path.exists() and Path(f"{self.path}-wal").exists()
        ):
            with gdal_errors_as(f"Cannot add the layer '{self.layer}' to {self.path}"):
                options = ["-overwrite", "-ds_transaction", "-gt", "unlimited"]
                is_package = self.suffix == ".gpkg"
                options += ["-lco", f"DESCRIPTION={signature}" if is_package else "LAUNDER=NO"]
                require_result(gdal.VectorTranslate(str(self.path), str(staged), options=options))
            return bool(others - {"layer_styles"})
        parts = list(staged.parent.iterdir())
        for part in parts:
            part.replace(self.path.parent / part.name)
        for companion in self.companions:
            if companion.name not in {part.name for part in parts}:
                companion.unlink(missing_ok=True)
        return False


@dataclass(frozen=True)
class Staged:
    """A file being written at `path`, which will become `place`. `signature` names its output."""

    path: Path
    place: FileLocation
    signature: str


def require_apart(name: str, place: FileLocation, other_name: str, other: FileLocation) -> None:
    """Refuse an output that would overwrite an input or another output."""
    if not (other.holds(place.path) or place.holds(other.path)):
        return
    if (
        place.is_container
        and place.layer
        and other.layer
        and place.layer.lower() != other.layer.lower()
    ):
        return
    raise ShiftFitError(
        f"The output {name} and {other_name} are the same file, {place.path}, so one would "
        f"overwrite the other. Choose another path for {name}."
    )


def is_same_table(destination: str, source: str) -> bool:
    """Whether a database destination may be the table that a layer reads."""
    uris = QgsDataSourceUri(destination.split(":", 1)[-1].lstrip("/")), QgsDataSourceUri(source)
    one, other = ((uri.database(), uri.schema() or "public", uri.table()) for uri in uris)
    # A database that is not named may be any.
    return (
        bool(one[2]) and one[1:] == other[1:] and (one[0] == other[0] or not (one[0] and other[0]))
    )
