"""Rows as GDAL's features, for an old GDAL and for the fields that Arrow does not carry."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import repeat
from typing import Any, Callable

from osgeo import gdal, ogr

from ...core.arrays import Indices, Mask
from ..gdal_calls import gdal_errors_as, require_ok
from .batch import Column, kept_of
from .fields import TIMES

_UTC, _MINUTES_A_STEP = 100, 15  # GDAL counts a time zone in quarter hours from 100.
_GETTERS: dict[int, Callable[[ogr.Feature, int], Any]] = {
    ogr.OFTInteger: ogr.Feature.GetFieldAsInteger64,
    ogr.OFTInteger64: ogr.Feature.GetFieldAsInteger64,
    ogr.OFTReal: ogr.Feature.GetFieldAsDouble,
    ogr.OFTString: ogr.Feature.GetFieldAsString,
}
_SETTERS = {
    ogr.OFTInteger: ogr.Feature.SetFieldInteger64,
    ogr.OFTInteger64: ogr.Feature.SetFieldInteger64,
    ogr.OFTIntegerList: ogr.Feature.SetFieldIntegerList,
    ogr.OFTInteger64List: ogr.Feature.SetFieldInteger64List,
    ogr.OFTRealList: ogr.Feature.SetFieldDoubleList,
    ogr.OFTStringList: ogr.Feature.SetFieldStringList,
    ogr.OFTBinary: lambda feature, i, value: feature.SetFieldBinaryFromHexString(i, value.hex()),
}


@contextmanager
def strictly(complaint: str) -> Iterator[list[str]]:
    """Fail also on an error that GDAL only logs, as on a full disk. Gives its warnings."""
    said: dict[int, list[str]] = {gdal.CE_Warning: [], gdal.CE_Failure: []}
    with gdal_errors_as(complaint):
        gdal.PushErrorHandler(lambda level, _, text: said.get(level, []).append(text))
        try:
            yield said[gdal.CE_Warning]
        finally:
            gdal.PopErrorHandler()
        if said[gdal.CE_Failure]:
            raise RuntimeError(said[gdal.CE_Failure][0])


@dataclass(frozen=True, eq=False)
class GdalColumn(Column):
    """One field of some features."""

    features: Sequence[ogr.Feature]
    index: int

    def values(self) -> list[Any]:
        if not self.features:
            return []
        index, is_set = self.index, ogr.Feature.IsFieldSetAndNotNull
        field = self.features[0].GetFieldDefnRef(index)
        get = _GETTERS.get(field.GetType()) if field.GetSubType() != ogr.OFSTBoolean else None
        if get is None:
            return [_value(each, index) if is_set(each, index) else None for each in self.features]
        # NULL reads as 0 or as empty, so only those values need a second call.
        values = [v if (v := get(f, index)) or is_set(f, index) else None for f in self.features]
        return list(map(_valid_text, values)) if field.GetType() == ogr.OFTString else values


def _valid_text(text: str | bytes | None) -> str | None:
    """GDAL gives text that is not UTF-8 as bytes, or with surrogates that no file can hold."""
    if isinstance(text, str) and not text.isascii():
        text = text.encode(errors="surrogateescape")
    return text.decode(errors="replace") if isinstance(text, bytes) else text


def _value(feature: ogr.Feature, index: int) -> Any:
    kind = feature.GetFieldType(index)
    if kind in TIMES:
        return _iso_time(kind, *feature.GetFieldAsDateTime(index))
    is_binary = kind == ogr.OFTBinary
    return bytes(feature.GetFieldAsBinary(index)) if is_binary else feature.GetField(index)


def _iso_time(kind: int, *parts: Any) -> str:
    year, month, day, hour, minute, second, zone = parts
    date = f"{year:04}-{month:02}-{day:02}"
    time = f"{hour:02}:{minute:02}:{second:06.3f}".removesuffix(".000")
    if kind != ogr.OFTDateTime:
        return date if kind == ogr.OFTDate else time
    if zone <= 1:  # Unknown, or local time.
        return f"{date}T{time}"
    hours, minutes = divmod(abs(zone - _UTC) * _MINUTES_A_STEP, 60)
    offset = f"{'+' if zone > _UTC else '-'}{hours:02}:{minutes:02}"
    return f"{date}T{time}{'Z' if zone == _UTC else offset}"


def write_features(
    layer: ogr.Layer,
    columns: Mapping[int, Column],
    shapes: Sequence[bytes],
    ids: Indices | None,
    kept: Mask,
) -> None:
    """Write the rows that are kept. `columns` are by the place of their field in the layer."""
    definition = layer.GetLayerDefn()
    copied = {i: column for i, column in columns.items() if isinstance(column, GdalColumn)}
    originals = next(iter(copied.values())).features if copied else []
    places = [-1] * (originals[0].GetFieldCount() if originals else 0)
    for place, column in copied.items():
        places[column.index] = place
    others = [place for place in columns if place not in copied]
    setters = [
        _SETTERS.get(definition.GetFieldDefn(place).GetType(), ogr.Feature.SetField)
        for place in others
    ]
    rows = zip(
        shapes,
        originals or repeat(None),
        repeat(ogr.NullFID) if ids is None else ids.tolist(),
        *(columns[place].values() for place in others),
    )
    for shape, original, number, *values in kept_of(rows, kept):
        feature = ogr.Feature(definition)
        if original is not None:
            require_ok(feature.SetFromWithMap(original, True, places))
        for place, setter, value in zip(others, setters, values):
            if value is None:
                feature.SetFieldNull(place)
            else:
                setter(feature, place, value)
        feature.SetFID(number)
        feature.SetGeometryDirectly(ogr.CreateGeometryFromWkb(shape) if shape else None)
        require_ok(layer.CreateFeature(feature))
