"""GeoPackages and SpatiaLite files as other programs make them."""

import pytest
from osgeo import ogr
from qgis.core import QgsProcessingException

from support.layers import MEMORY, column, frames, memory_layer, records, run, save, saved
from support.truth import ORIGIN, exact_model

X, Y = (ORIGIN + 100).tolist()


@pytest.fixture
def move(tmp_path):
    model = saved(exact_model(frames=frames()), tmp_path)

    def through(source, name="out.gpkg", **parameters):
        return run(
            "transformvector", INPUT=source, MODEL=model, OUTPUT=tmp_path / name, **parameters
        )

    return through


def package(folder, *statements, kind="Point", shapes=None):
    """Every third of the default points lies outside the hull."""
    points = [(f"POINT({X + n + 2000 * (n % 3 == 1)} {Y})", n) for n in range(9)]
    layer = memory_layer(f"{kind}?crs=EPSG:2393&field=n:int", [] if shapes else points)
    path = save(layer, folder / "t.gpkg")
    dataset = ogr.Open(str(path), 1)
    for wkt in shapes or ():
        feature = ogr.Feature(dataset.GetLayer(0).GetLayerDefn())
        feature.SetGeometry(ogr.CreateGeometryFromWkt(wkt))
        dataset.GetLayer(0).CreateFeature(feature)
    for statement in statements:
        dataset.ExecuteSQL(statement)
    return path


@pytest.mark.parametrize("columns", ["geom, n", "fid, geom, n"])
@pytest.mark.parametrize("view", ["layername=v", "layerid=1"])
def test_a_view_keeps_its_order_and_its_skipped_features(columns, view, move, tmp_path):
    path = package(
        tmp_path,
        f"CREATE VIEW v AS SELECT {columns} FROM t ORDER BY n DESC",
        "INSERT INTO gpkg_contents (table_name, data_type, srs_id) VALUES ('v', 'features', 2393)",
        "INSERT INTO gpkg_geometry_columns VALUES ('v', 'geom', 'POINT', 2393, 0, 0)",
    )
    result = move(f"{path}|{view}", OUTSIDE=1, SKIPPED=MEMORY)
    assert column(result["OUTPUT"], "n") == [8, 6, 5, 3, 2, 0]
    assert column(result["SKIPPED"], "n") == [7, 4, 1]


@pytest.mark.parametrize(
    ("definition", "value"),
    [("FLOAT", 6700000.123), ("SMALLINT", 70000), ("INTEGER GENERATED ALWAYS AS (n + 5)", 5)],
)
def test_values_are_kept_as_qgis_shows_them(definition, value, move, tmp_path):
    filling = [f"UPDATE t SET v = {value}"] * ("GENERATED" not in definition)
    path = package(tmp_path, f"ALTER TABLE t ADD COLUMN v {definition}", *filling)
    assert column(move(path, OUTSIDE=1)["OUTPUT"], "v")[0] == value


@pytest.mark.parametrize("subset", ["", "|subset=n <> 3"])
@pytest.mark.parametrize(
    ("definition", "value"),
    [
        ("MEDIUMINT", "3000000000"),
        ("INTEGER", "'12a'"),
        ("INTEGER", "2.5"),
        ("REAL", "'n/a'"),
        ("BOOLEAN", "2"),
        ("DATE", "1952"),
        ("DATETIME", "'unknown'"),
    ],
)
def test_a_value_that_is_not_of_its_columns_type_is_refused(
    definition, value, subset, move, tmp_path
):
    changes = (
        f"ALTER TABLE t ADD COLUMN v {definition}",
        f"UPDATE t SET v = {value} WHERE fid = 6",
    )
    with pytest.raises(QgsProcessingException, match=f"Feature 6 of 't' has {value} in the field"):
        move(f"{package(tmp_path, *changes)}{subset}", OUTSIDE=1)


@pytest.mark.parametrize(
    "odd",
    [f"LINESTRING Z ({X} {Y} 1,{X} {Y + 1} 2)", f"CIRCULARSTRING ({X} {Y},{X + 4} {Y},{X} {Y})"],
)
def test_geometries_beyond_the_declared_type_are_kept_or_refused(odd, move, tmp_path):
    path = package(tmp_path, kind="LineString", shapes=[f"LINESTRING ({X} {Y},{X + 1} {Y})", odd])
    if "Z" in odd:
        # GDAL 3.6 leaves this undeclared, against the standard.
        ogr.Open(str(path), 1).ExecuteSQL("UPDATE gpkg_geometry_columns SET z = 2")
    output = ogr.Open(move(path)["OUTPUT"])
    kinds = [f.geometry().ExportToIsoWkt().split("(")[0] for f in output.GetLayer(0)]
    assert kinds == ["LINESTRING ", odd.split("(")[0]]
    with pytest.raises(QgsProcessingException, match="cannot hold"):
        move(path, "out.shp")


@pytest.mark.parametrize(
    ("kind", "wkt"), [("Point", "POINT Z({} {} 5)"), ("PointZ", "POINT({} {})")]
)
def test_no_height_is_dropped_or_made_up_to_suit_the_declared_type(kind, wkt, move):
    with pytest.raises(QgsProcessingException, match=f"declared as {kind} but holds"):
        move(memory_layer(f"{kind}?crs=EPSG:2393", [(wkt.format(X, Y),)]))


def test_spatialite_keeps_each_value_in_its_own_field(move):
    fields = "field=Own-er:string&field=ogc_fid:int&field=geometry:string"
    layer = memory_layer(f"Point?crs=EPSG:2393&{fields}", [(f"POINT({X} {Y})", "a", 100, "b")])
    (record,) = records(move(layer, "out.sqlite")["OUTPUT"])
    assert (record["Own-er"], record["ogc_fid0"], record["geometry"]) == ("a", 100, "b")
