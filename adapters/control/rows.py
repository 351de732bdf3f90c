"""A layer read once into memory: its attributes, and the ends of its geometries."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from qgis.core import QgsFields, QgsGeometry, QgsVectorLayer, QgsWkbTypes
from qgis.PyQt.QtCore import QUrl, QUrlQuery

from ...algorithms.framework.run import Run
from ...core.arrays import Floats
from ...core.control.control import read_role, require_within_limit
from ...core.control.frame import Frame
from ...core.errors import ShiftFitError
from ...core.lists.numerals import read_columns
from ...core.lists.pairs import PointList
from ...core.lists.sheet import inspect_csv
from ...core.progress import Progress
from ...core.wording import counted, listed
from ..compat import as_text, is_null
from ..crs import frame_of
from ..features import take

_NOWHERE = (math.nan,) * 4


@dataclass(frozen=True, eq=False)
class Rows:
    """`ends` is (4, n): x and y of each first vertex, then of each last; NaN without geometry."""

    name: str
    fields: QgsFields
    attributes: list[list[Any]]
    shape: str
    ends: Floats
    frame: Frame
    semicolons: bool

    @classmethod
    def read(cls, run: Run, parameter: str, progress: Progress) -> Rows:
        """Read the layer of a parameter."""
        source = run.source(parameter)
        require_within_limit(source.featureCount())
        types = QgsWkbTypes.GeometryType
        shapes = {types.PointGeometry: "point", types.LineGeometry: "line"}
        shape = shapes.get(QgsWkbTypes.geometryType(source.wkbType()), "")
        attributes: list[list[Any]] = []
        ends: list[tuple[float, ...]] = []
        semicolons, total = _inspect_text(run, parameter) == ";", max(source.featureCount(), 1)
        with run.features(parameter) as iterator:
            while batch := take(iterator, 2000):
                progress(min(len(attributes) / total, 1))
                if shape:
                    numbered = enumerate(batch, len(attributes))
                    ends += [_ends(feature.geometry(), shape, row) for row, feature in numbered]
                attributes += [feature.attributes() for feature in batch]
                require_within_limit(len(attributes))
        positions = np.array(ends).reshape(-1, 4).T
        frame = frame_of(source.sourceCrs())
        return cls(
            source.sourceName(), source.fields(), attributes, shape, positions, frame, semicolons
        )

    def find(self, name: str) -> int | None:
        """The place of a field, by its exact name or else in any letter case and spacing."""
        names = self.fields.names()
        if name in names:
            return int(names.index(name))
        wanted, *folded = (each.strip().lower().replace(" ", "_") for each in [name, *names])
        return folded.index(wanted) if wanted in folded else None

    def require(self, name: str, parameter: str) -> int:
        """The place of a field that the user named."""
        index = self.find(name)
        if index is None:
            raise ShiftFitError(
                f"The layer '{self.name}' has no field '{name}' ({parameter}). "
                f"Its fields are: {listed(self.fields.names())}. Choose one of them."
            )
        return index

    def texts(self, index: int) -> list[str]:
        """A field's values as text."""
        return [as_text(row[index]) for row in self.attributes]

    def named_points(self, field: str | None, parameter: str) -> PointList:
        """The points, with a field's values as their ids."""
        if self.shape != "point":
            raise ShiftFitError(
                f"The layer '{self.name}' holds no points. For lists, use 'Import control'."
            )
        ids = self.texts(self.require(field or "", parameter))
        sigma, role = self.filled("sigma"), self.filled("role")
        return PointList(
            f"'{self.name}'",
            ids,
            self.ends[:2],
            None if sigma is None else self.numbers([sigma], ids)[sigma],
            None
            if role is None
            else [read_role(*each).name for each in zip(self.texts(role), ids)],
        )

    def filled(self, name: str) -> int | None:
        """The place of a field, unless it is missing or empty throughout."""
        index = self.find(name)
        return (
            index
            if index is not None and any(as_text(row[index]) for row in self.attributes)
            else None
        )

    def numbers(self, indices: Sequence[int], ids: Sequence[str] | None) -> dict[int, Floats]:
        """The values of some fields as numbers; text is read as people type numbers."""
        numeric = {index for index in indices if self.fields.at(index).isNumeric()}
        typed = [index for index in indices if index not in numeric]

        def where(column: int, row: int) -> str:
            name = self.fields.at(typed[column]).name()
            return f"In '{self.name}', field '{name}' of point {ids[row] if ids else row + 1}"

        columns = dict(zip(typed, read_columns([*map(self.texts, typed)], where, self.semicolons)))
        for index in numeric:
            values = (row[index] for row in self.attributes)
            columns[index] = np.array([math.nan if is_null(v) else v for v in values], dtype=float)
        return columns


def _inspect_text(run: Run, parameter: str) -> str:
    """Refuse a text file of which the layer hides rows or cells. Returns its separator."""
    layer, place = run.layer(parameter), run.place(parameter)
    if not place:
        return ""
    if layer.providerType() == "delimitedtext":
        url = QUrl.fromEncoded(layer.source().encode())
        query = QUrlQuery(url)
        if query.hasQueryItem("xField") and not layer.subsetString():
            for key in ("xField", "yField", "zField", "mField", "geomType"):
                query.removeAllQueryItems(key)
            query.addQueryItem("geomType", "none")
            url.setQuery(query)
            table = QgsVectorLayer(url.toEncoded().data().decode(), "", "delimitedtext")
            if (lost := table.featureCount() - layer.dataProvider().featureCount()) > 0:
                raise ShiftFitError(
                    f"QGIS left out {counted(lost, 'row')} of {place.path.name}, whose position is "
                    "no number. Correct the file; 'Import control' names the line."
                )
        if query.hasQueryItem("skipLines"):
            return ""
    return (
        inspect_csv(place.path, lambda _: run.feedback.check_cancel())
        if place.suffix == ".csv"
        else ""
    )


def _ends(geometry: QgsGeometry, shape: str, row: int) -> tuple[float, ...]:
    if geometry.isEmpty():
        return _NOWHERE
    parts = geometry.constGet()
    if parts.partCount() > 1:
        raise ShiftFitError(
            f"Feature {row + 1} has {parts.partCount()} parts, so its position is ambiguous. "
            "Split it with 'Multipart to singleparts'."
        )
    first = geometry.vertexAt(0)
    last = first if shape == "point" else geometry.vertexAt(parts.nCoordinates() - 1)
    return first.x(), first.y(), last.x(), last.y()
