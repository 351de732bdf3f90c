import io
import os

import numpy as np
import pytest
from qgis.core import QgsProcessingException

from shiftfit.core import fit_transformation
from shiftfit.export import export_model
from support.exports import MODELS, applied, probes, with_heights
from support.layers import MEMORY, frames, memory_layer, run, saved, vertices
from support.truth import ORIGIN, exact_model, height, height_model, inside, rippled
from tools.recipes import code_blocks, psql, run_python

pytestmark = [pytest.mark.scale, pytest.mark.usefixtures("qgis")]
PAGE = "docs/large-data.md"
POINTS = inside(50_000)
X, Y = (ORIGIN + 100).tolist()


def by_the_plugin(model, folder):
    layer = memory_layer("Point?crs=EPSG:2393", [(f"POINT({x} {y})",) for x, y in POINTS.tolist()])
    result = run("transformvector", INPUT=layer, MODEL=saved(model, folder), OUTPUT=MEMORY)
    return vertices(result["OUTPUT"])[:, :2]


def install(model, folder, **keywords):
    export_model(model, folder / "function.sql", "postgis", **keywords)
    psql((folder / "function.sql").read_text("utf-8"))


@pytest.mark.parametrize("degree", [1, 3])
def test_the_sql_recipe_equals_transformvector(degree, tmp_path):
    model = exact_model(degree, frames=frames())
    install(model, tmp_path)
    rows = "".join(f"{n}\tSRID=2393;POINT({x} {y})\n" for n, (x, y) in enumerate(POINTS.tolist()))
    psql(
        "DROP TABLE IF EXISTS parcels, parcels_new; CREATE TABLE parcels (id int, geom geometry);\n"
        f"COPY parcels FROM STDIN;\n{rows}\\.\n{code_blocks(PAGE, 'sql')[0]}"
    )
    printed = psql("SELECT ST_X(geom), ST_Y(geom), ST_SRID(geom) FROM parcels_new ORDER BY id")
    moved = np.loadtxt(io.StringIO(printed), delimiter="|")
    assert np.abs(moved[:, :2] - by_the_plugin(model, tmp_path)).max() < 1e-6
    assert set(moved[:, 2]) == {3067}


@pytest.mark.parametrize("degree", [1, 3])
@pytest.mark.parametrize(
    "wkt",
    [
        "POLYGON EMPTY",
        f"POINT({ORIGIN[0]} {ORIGIN[1]})",
        f"GEOMETRYCOLLECTION ZM(CIRCULARSTRING ZM({X} {Y} 1 2,{X + 9} {Y + 9} 3 4,{X + 30} {Y} 5 "
        "6))",
    ],
)
def test_the_function_keeps_the_geometry_type_and_z_and_m(wkt, degree, tmp_path):
    model = exact_model(degree, frames=frames())
    install(model, tmp_path)
    query = (
        "SELECT ST_GeometryType(g), ST_Z(geom), ST_M(geom) FROM {} g LEFT JOIN ST_DumpPoints(g) "
        "ON true"
    )
    assert psql(query.format(f"shiftfit_transform('{wkt}')")) == psql(
        query.format(f"ST_GeomFromText('{wkt}')")
    )


@pytest.mark.parametrize(
    ("geometry", "message"),
    [
        (f"LINESTRING({X} {Y},{ORIGIN[0] - 0.001} {Y})", "outside the hull"),
        (f"SRID=3067;POINT({X} {Y})", "SRID 3067"),
    ],
)
def test_the_function_raises_on_what_the_model_does_not_cover(geometry, message, tmp_path):
    install(exact_model(frames=frames()), tmp_path)
    with pytest.raises(RuntimeError, match=message):
        psql(f"SELECT shiftfit_transform('{geometry}')")


@pytest.mark.parametrize("name", [name for name in MODELS if "geoid" not in name])
def test_the_function_applies_every_kind_of_formula(name, tmp_path):
    model = MODELS[name]()
    install(model, tmp_path)
    points = with_heights(probes(model, 30))
    line = ",".join(" ".join(map(repr, point)) for point in points.tolist())
    printed = psql(
        "SELECT ST_X(geom), ST_Y(geom), ST_Z(geom) "
        f"FROM ST_DumpPoints(shiftfit_transform('LINESTRING Z({line})'))"
    )
    found = np.loadtxt(io.StringIO(printed), delimiter="|")
    assert found == pytest.approx(applied(model, points), rel=1e-11, abs=1e-7)


def test_a_surface_shifts_heights_and_raises_without_them(tmp_path):
    install(height_model(), tmp_path)
    found = float(psql(f"SELECT ST_Z(shiftfit_transform('POINT Z({X} {Y} 10)'))"))
    assert found == pytest.approx(10 + height([[X, Y]])[0], abs=1e-9)
    with pytest.raises(RuntimeError, match="has none"):
        psql(f"SELECT shiftfit_transform('POINT({X} {Y})')")


def test_a_point_stays_on_its_vertex_to_the_last_bit(tmp_path):
    install(exact_model(3, kind="polynomial"), tmp_path)
    differing = psql(
        f"WITH points AS (SELECT ST_Point({X} + n * 0.77, {Y} + n * 0.31) AS g "
        "FROM generate_series(1, 1000) n) SELECT count(*) FROM points "
        "WHERE ST_AsBinary(shiftfit_transform(g)) "
        "<> ST_AsBinary(ST_StartPoint(shiftfit_transform(ST_MakeLine(g, g))))"
    )
    assert differing == "0\n"


def test_a_name_stays_a_name(tmp_path):
    name = 'my "fit"; $shiftfit$ :x \\q --'
    install(exact_model(), tmp_path, name=name)
    assert name in psql("SELECT proname FROM pg_proc WHERE proname LIKE 'my%'").splitlines()


def test_the_dask_recipe_equals_transformvector(tmp_path):
    import dask.dataframe as dd
    import pandas as pd

    expected = by_the_plugin(fit_transformation(*rippled(), correction="exact").model, tmp_path)
    dd.from_pandas(pd.DataFrame(POINTS, columns=["x", "y"]), 5).to_parquet(tmp_path / "points")
    run_python(code_blocks(PAGE, "python")[0], tmp_path)
    assert (pd.read_parquet(tmp_path / "points_new").sort_index().to_numpy() == expected).all()


def test_an_input_table_is_not_overwritten(tmp_path):
    psql(
        f"CREATE TABLE marks AS SELECT 1 AS id, 'SRID=2393;POINT({X} {Y})'::geometry(Point, 2393) "
        "AS geom"
    )
    uri = (
        f"postgres://dbname='postgres' host='{os.environ['PGHOST']}' key='id' "
        'table="public"."marks" (geom)'
    )
    model = saved(exact_model(frames=frames()), tmp_path)
    with pytest.raises(QgsProcessingException, match="overwrite the table"):
        run("transformvector", INPUT=uri, MODEL=model, OUTPUT=uri)
    run("transformvector", INPUT=uri, MODEL=model, OUTPUT=uri.replace("marks", "moved"))
    assert (
        psql("SELECT ST_SRID(marks.geom), ST_SRID(moved.geom) FROM marks, moved") == "2393|3067\n"
    )
