"""One description of a field, between GDAL's and QGIS's."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

from osgeo import ogr
from qgis.core import QgsField, QgsFieldConstraints
from qgis.PyQt.QtCore import QMetaType

from ..compat import KNOWS_FIELD_COMMENTS, new_field

NUMBERS = (ogr.OFTInteger, ogr.OFTInteger64, ogr.OFTReal)
TIMES = (ogr.OFTDate, ogr.OFTTime, ogr.OFTDateTime)
LISTS = (ogr.OFTIntegerList, ogr.OFTInteger64List, ogr.OFTRealList, ogr.OFTStringList)

_Qt = QMetaType.Type
_TYPES = {
    _Qt.Bool: ogr.OFTInteger,
    _Qt.Int: ogr.OFTInteger,
    _Qt.UInt: ogr.OFTInteger64,
    _Qt.LongLong: ogr.OFTInteger64,
    _Qt.Double: ogr.OFTReal,
    _Qt.QDate: ogr.OFTDate,
    _Qt.QTime: ogr.OFTTime,
    _Qt.QDateTime: ogr.OFTDateTime,
    _Qt.QByteArray: ogr.OFTBinary,
    _Qt.QStringList: ogr.OFTStringList,
}
_LISTS_OF = {
    _Qt.Int: ogr.OFTIntegerList,
    _Qt.LongLong: ogr.OFTInteger64List,
    _Qt.Double: ogr.OFTRealList,
    _Qt.QString: ogr.OFTStringList,
}
_SUBTYPES = {_Qt.Bool: ogr.OFSTBoolean, _Qt.QVariantMap: ogr.OFSTJSON}


def unused_name(name: str, taken: Collection[str], prefix: str = "", suffix: str = "") -> str:
    """Lengthen a field name until it differs from those taken, in any letter case."""
    lowered = {other.lower() for other in taken}
    while name.lower() in lowered:
        name = prefix + name + suffix
    return name


@dataclass(frozen=True)
class Field:
    """Types are GDAL's. `domain` names a list of codes or a range, and `default` is SQL.

    `shown` is the field as QGIS shows it, if QGIS has opened its layer.
    """

    name: str
    type: int = ogr.OFTString
    subtype: int = ogr.OFSTNone
    width: int = 0
    precision: int = 0
    alias: str = ""
    comment: str = ""
    is_nullable: bool = True
    is_unique: bool = False
    default: str | None = None
    domain: str = ""
    shown: QgsField | None = None

    @classmethod
    def from_gdal(cls, field: ogr.FieldDefn) -> Field:
        """A field of a file."""
        return cls(
            field.GetName(),
            field.GetType(),
            field.GetSubType(),
            field.GetWidth(),
            field.GetPrecision(),
            field.GetAlternativeName(),
            field.GetComment() if KNOWS_FIELD_COMMENTS else "",
            bool(field.IsNullable()),
            bool(field.IsUnique()),
            field.GetDefault(),
            field.GetDomainName(),
        )

    @classmethod
    def from_qgis(cls, field: QgsField) -> Field:
        """A field of any layer. Only its provider's constraints are known to hold for its data."""
        kind, rules = _TYPES.get(field.type(), ogr.OFTString), QgsFieldConstraints
        if field.type() == _Qt.QVariantList:
            kind = _LISTS_OF.get(field.subType(), ogr.OFTString)

        def is_enforced(rule: QgsFieldConstraints.Constraint) -> bool:
            origin = field.constraints().constraintOrigin(rule)
            return bool(origin == rules.ConstraintOrigin.ConstraintOriginProvider)

        return cls(
            field.name(),
            kind,
            _SUBTYPES.get(field.type(), ogr.OFSTNone),
            width=max(field.length(), 0) if field.type() == _Qt.QString else 0,
            alias=field.alias(),
            comment=field.comment(),
            is_nullable=not is_enforced(rules.Constraint.ConstraintNotNull),
            is_unique=is_enforced(rules.Constraint.ConstraintUnique),
            shown=field,
        )

    @property
    def is_json(self) -> bool:
        """Whether the values are JSON text."""
        return bool(self.subtype == ogr.OFSTJSON)

    def shown_as(self, shown: QgsField) -> Field:
        """A file's field, with what QGIS makes of it. JSON stays text, which QGIS would parse."""
        return self if self.is_json else replace(self, shown=shown)

    def to_gdal(self) -> ogr.FieldDefn:
        """The field to create in a file."""
        field = ogr.FieldDefn(self.name, self.type)
        field.SetSubType(self.subtype)
        field.SetWidth(self.width)
        field.SetPrecision(self.precision)
        field.SetAlternativeName(self.alias)
        if KNOWS_FIELD_COMMENTS:
            field.SetComment(self.comment)
        field.SetNullable(self.is_nullable)
        field.SetUnique(self.is_unique)
        field.SetDomainName(self.domain)
        if self.default is not None:
            field.SetDefault(self.default)
        return field

    def to_qgis(self) -> QgsField:
        """The field to create in a memory layer."""
        plain = {ogr.OFTInteger: int, ogr.OFTReal: float}.get(self.type, str)
        field = QgsField(new_field(self.name, plain) if self.shown is None else self.shown)
        field.setName(self.name)
        return field
