"""The fields, CRS, options and metadata with which a format's new layer is created."""

from __future__ import annotations

from dataclasses import dataclass, replace

from osgeo import ogr, osr

from ...core.lists.formulas import escape_formula
from ..compat import WRITES_UNKNOWN_CRS
from ..gdal_calls import require_ok
from . import shapes
from .batch import Schema
from .fields import Field, unused_name
from .file_schema import SHAPEFILE
from .formats import Format

_OUTPUT_ITEM = "SHIFTFIT_OUTPUT"  # Says which output a layer is, so that a rerun replaces it.
_UNKNOWN_PLANE = 'LOCAL_CS["Undefined Cartesian SRS"]'  # A GeoPackage's srs_id -1.


@dataclass(frozen=True)
class LayerPlan:
    """A schema as a format holds it."""

    form: Format
    schema: Schema

    @property
    def keeps_ids(self) -> bool:
        """Whether the features' ids go to a database's column of ids."""
        return self.schema.has_ids and self.form.own_names is not None

    @property
    def first_field(self) -> int:
        """1 if that column stands for the schema's first field, which shows the ids; else 0."""
        return int(self.keeps_ids and self.schema.key is not None)

    def fields(self) -> list[Field]:
        """The fields from the first on. GDAL ignores letter case, so their names differ in more."""
        fields = [self._held(field) for field in self.schema.fields[self.first_field :]]
        names = [field.name for field in fields]
        for place, name in enumerate(names):
            if name.lower() in map(str.lower, names[:place]):
                names[place] = unused_name(name, names, suffix="_1")
        return [replace(field, name=name) for field, name in zip(fields, names)]

    def geometry_type(self) -> int:
        """GDAL's code. A format without arcs holds straight edges under the matching plain type."""
        code = shapes.to_gdal(self.schema.shape)
        return code if self.form.holds_arcs else int(ogr.GT_GetLinear(code))

    def reference(self) -> osr.SpatialReference | None:
        """The CRS, by its EPSG code if it has one, with the easting first."""
        frame = self.schema.frame
        if not frame.wkt and (WRITES_UNKNOWN_CRS or self.form.driver != "GPKG"):
            return None
        reference = osr.SpatialReference()
        if frame.code.startswith("EPSG:"):
            require_ok(reference.SetFromUserInput(frame.code))
        else:
            require_ok(reference.ImportFromWkt(frame.wkt or _UNKNOWN_PLANE))
        reference.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
        return reference

    def options(self) -> list[str]:
        """GDAL's layer creation options."""
        schema, form = self.schema, self.form
        options = list(form.options)
        if form.own_names:
            # Any other field called fid stays a plain field, since its values may repeat.
            ids, geometry = (unused_name(n, schema.names, suffix="_1") for n in form.own_names)
            options += [f"FID={schema.key if self.first_field else ids}"]
            options += [f"GEOMETRY_NAME={schema.geometry_name or geometry}"]
        if form.driver == SHAPEFILE:
            # GDAL would write the end mark again after every row, which takes a third of the time.
            options += ["DBF_EOF_CHAR=NO", "ENCODING=UTF-8" if schema.is_decoded else "ENCODING="]
        if form.driver == "CSV" and schema.needs_wkt:
            options.append("GEOMETRY=AS_WKT")
        return options

    def metadata(self, signature: str) -> dict[str, str]:
        """The schema's items and, in a GeoPackage, the signature of the output."""
        items, is_package = dict(self.schema.metadata), self.form.driver == "GPKG"
        return {"DESCRIPTION": signature, **items, _OUTPUT_ITEM: signature} if is_package else items

    def _held(self, field: Field) -> Field:
        driver = self.form.driver
        if field.is_json and self.schema.driver == "GeoJSON":
            # GDAL calls a property of mixed types JSON, and QGIS would show its words as NULL.
            field = replace(field, subtype=ogr.OFSTNone)
        field = self.form.holding(field)
        if driver == "SQLite" and field.name.lower() == "ogc_fid":  # GDAL would never show it.
            return replace(field, name=unused_name(field.name, self.schema.names, suffix="0"))
        return replace(field, name=escape_formula(field.name)) if driver == "CSV" else field
