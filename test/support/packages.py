"""A made-up municipality's GeoPackage, with all that a package can hold beside its layers."""

import sqlite3
from contextlib import closing

import numpy as np
from osgeo import gdal, ogr, osr

from .truth import ORIGIN, inside

X, Y = ORIGIN.tolist()
_TOWN = []  # Its bytes, once it has been built.
SCHEMA = """
CREATE TABLE owners (id INTEGER PRIMARY KEY, name TEXT, parcel INT REFERENCES parcels(fid));
INSERT INTO owners VALUES (1, 'Ähtäri', 10), (2, 'Lee', 20);
INSERT INTO gpkg_contents (table_name, data_type, identifier) VALUES ('owners', 'attributes', 'o');
CREATE TABLE edits (parcel INT);
CREATE TRIGGER log_edit AFTER UPDATE ON parcels BEGIN INSERT INTO edits VALUES (NEW.fid); END;
CREATE INDEX by_name ON parcels (name);
CREATE VIEW owned AS SELECT p.fid, p.geom, o.name FROM parcels p JOIN owners o ON o.parcel = p.fid;
INSERT INTO gpkg_contents (table_name, data_type, identifier, srs_id)
  VALUES ('owned', 'features', 'owned', {srs});
INSERT INTO gpkg_geometry_columns VALUES ('owned', 'geom', 'POLYGON', {srs}, 0, 0);
CREATE TABLE layer_styles (id INTEGER PRIMARY KEY, f_table_name TEXT, styleQML TEXT);
INSERT INTO layer_styles VALUES (1, 'parcels', '<qgis/>');
"""


def square(x, y, side=10):
    return f"({x} {y},{x + side} {y},{x + side} {y + side},{x} {y + side},{x} {y})"


def reference(code):
    crs = osr.SpatialReference()
    crs.SetFromUserInput(code)
    crs.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
    return crs


def add_layer(path, name, /, kind, wkts, code="EPSG:2393", options=(), **columns):
    """A layer whose feature ids are 10, 20, ..., in a new or an existing file."""
    drivers = {".gpkg": "GPKG", ".shp": "ESRI Shapefile", ".fgb": "FlatGeobuf", ".gml": "GML"}
    driver = ogr.GetDriverByName(drivers.get(path.suffix, "GeoJSON"))
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset = ogr.Open(str(path), 1) if path.exists() else driver.CreateDataSource(str(path))
    layer = dataset.CreateLayer(name, reference(code) if code else None, kind, list(options))
    for column, values in columns.items():
        is_text = isinstance(values[0], str)
        layer.CreateField(ogr.FieldDefn(column, ogr.OFTString if is_text else ogr.OFTReal))
    layer.StartTransaction()
    for row, wkt in enumerate(wkts):
        feature = ogr.Feature(layer.GetLayerDefn())
        feature.SetFID(10 * row + 10)
        feature.SetGeometry(ogr.CreateGeometryFromWkt(wkt) if wkt else None)
        for column, values in columns.items():
            feature.SetField(column, values[row])
        layer.CreateFeature(feature)
    layer.CommitTransaction()
    return path


def add_points(path, name, points, **keywords):
    wkts = [f"POINT({x} {y})" for x, y in np.asarray(points).tolist()]
    return add_layer(path, name, ogr.wkbPoint, wkts, **keywords)


def town(path):
    if not _TOWN:
        _TOWN.append(_build_town(path).read_bytes())
    path.write_bytes(_TOWN[0])
    return path


def _build_town(path):
    parcels = [f"POLYGON({square(x, y)},{square(x + 2, y + 2, 3)})" for x, y in inside(70).tolist()]
    parcels[5:7] = None, "POLYGON EMPTY"
    add_layer(path, "parcels", ogr.wkbPolygon, parcels, name=list(map(str, range(70))))
    marks = inside(30, 5)
    wkts = [f"POINT ZM({x} {y} 12 7)" for x, y in marks.tolist()]
    add_layer(path, 'old "marks"', ogr.wkbPointZM, wkts, E=marks[:, 0].round(2), N=marks[:, 1])
    circle = (
        f"CURVEPOLYGON(CIRCULARSTRING({X + 90} {Y + 90},{X + 110} {Y + 110},{X + 90} {Y + 90}))"
    )
    add_layer(path, "ponds", ogr.wkbCurvePolygon, [circle])
    line = (
        f"MULTILINESTRING Z(({X + 5} {Y + 5} 1,{X + 50} {Y + 9} 2),({X + 9} {Y} 9,{X} {Y + 7} 3))"
    )
    add_layer(path, "roads", ogr.wkbMultiLineString25D, [line], options=["SPATIAL_INDEX=NO"])
    add_layer(path, "planned", ogr.wkbPoint, [])
    dataset = gdal.OpenEx(str(path), gdal.OF_VECTOR | gdal.OF_UPDATE)
    dataset.GetLayerByName("parcels").SetMetadataItem("SURVEYED", "1987")
    uses = {"1": "field", "2": "forest"}
    dataset.AddFieldDomain(ogr.CreateCodedFieldDomain("use", "", ogr.OFTString, 0, uses))
    del dataset
    execute(path, SCHEMA.format(srs=2393))
    return path


def execute(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def query(path, text):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(text).fetchall()


def geometries(path, name=0):
    """Each feature's geometry by its id, as GDAL reads it."""
    dataset = ogr.Open(str(path))
    shapes = ((f.GetFID(), f.GetGeometryRef(), f) for f in dataset.GetLayer(name))
    return {key: shape and shape.Clone() for key, shape, _ in shapes}


def points_of(geometry):
    """Its vertices, (n, 2 or 3)."""
    if geometry.GetGeometryCount():
        return np.vstack([points_of(part) for part in geometry])
    return np.array(geometry.GetPoints())
