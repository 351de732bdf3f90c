"""Where an output is staged, and whether it would overwrite something else."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from qgis.core import QgsDataSourceUri

from ...core.errors import ShiftFitError
from ..file_location import FileLocation

SIGNATURE = "Written by ShiftFit"
"""How the signature of our layers in a GeoPackage begins. It goes on to name the output."""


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
