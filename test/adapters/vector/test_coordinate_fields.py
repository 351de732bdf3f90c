"""Fields that hold coordinates."""

import csv

import numpy as np
import pytest
from qgis.core import QgsProcessingException, QgsVectorLayer

from support.layers import MEMORY, Log, column, memory_layer, records, run, save, vertices
from support.truth import bend, inside

OLD = inside(5).round(3)
NEW = bend(OLD, 3)


def points(kind="double", digits=3):
    rows = [(f"POINT({x} {y})", round(x, digits), round(y, digits), 7.5) for x, y in OLD.tolist()]
    return memory_layer(f"Point?crs=EPSG:2393&field=E:{kind}&field=N:{kind}&field=h:double", rows)


def pairs(output):
    return np.array([column(output, "E"), column(output, "N")], float).T


@pytest.mark.parametrize("suffix", [None, ".gpkg", ".shp"])
@pytest.mark.parametrize(
    ("kind", "digits"), [("double(12,3)", 3), ("int", None), ("string(12)", 3)]
)
def test_named_fields_get_the_new_position(kind, digits, suffix, model, tmp_path):
    layer, log = points(kind, digits), Log()
    source = save(layer, tmp_path / f"in{suffix}") if suffix else layer
    job = {"MODEL": model, "OUTPUT": tmp_path / f"out{suffix}" if suffix else MEMORY}
    output = run("transformvector", log, INPUT=source, X_FIELD="E", Y_FIELD="n", **job)["OUTPUT"]
    assert pairs(output) == pytest.approx(NEW, abs=1e-7)
    assert column(output, "h") == [7.5] * 5 and "old coordinates" not in log.text


def test_the_fields_of_any_feature_are_moved_as_a_point_and_null_stays(model):
    line = "LINESTRING({} {},{} {})".format(*OLD[:2].ravel())
    rows = [(line, *OLD[2].tolist()), (None, *OLD[3].tolist()), (line, None, None)]
    layer = memory_layer("LineString?crs=EPSG:2393&field=E:double&field=N:double", rows)
    job = {"MODEL": model, "OUTPUT": MEMORY, "X_FIELD": "E", "Y_FIELD": "N"}
    found = pairs(run("transformvector", INPUT=layer, **job)["OUTPUT"])
    assert found[:2] == pytest.approx(NEW[2:4], abs=1e-7) and np.isnan(found[2]).all()


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ("N", "E", "X_FIELD is the easting"),
        ("E", None, "both X_FIELD and Y_FIELD"),
        ("E", "north", "no field of coordinates 'north'"),
    ],
)
def test_wrong_fields_are_refused(x, y, message, model):
    with pytest.raises(QgsProcessingException, match=message):
        run("transformvector", INPUT=points(), MODEL=model, OUTPUT=MEMORY, X_FIELD=x, Y_FIELD=y)


@pytest.mark.parametrize(("kind", "digits"), [("double", 1), ("int", None), ("string", 3)])
def test_fields_that_equal_the_old_coordinates_are_named(kind, digits, model):
    log = Log()
    run("transformvector", log, INPUT=points(kind, digits), MODEL=model, OUTPUT=MEMORY)
    assert "still hold the old coordinates: E and N." in log.text


@pytest.mark.parametrize("provider", ["delimitedtext", "ogr"])
@pytest.mark.parametrize("name", ["out.csv", "out.gpkg"])
def test_a_csv_layer_has_its_own_columns_moved(name, provider, model, tmp_path):
    path = tmp_path / "in.csv"
    path.write_text(
        "id,N,E\n" + "".join(f"p{n},{y},{x}\n" for n, (x, y) in enumerate(OLD.tolist()))
    )
    uri = {
        "delimitedtext": f"{path.as_uri()}?type=csv&xField=E&yField=N&crs=EPSG:2393",
        "ogr": f"{path}|option:X_POSSIBLE_NAMES=E|option:Y_POSSIBLE_NAMES=N",
    }
    layer = QgsVectorLayer(uri[provider], "list", provider)
    output = run("transformvector", INPUT=layer, MODEL=model, OUTPUT=tmp_path / name)["OUTPUT"]
    assert pairs(output) == pytest.approx(NEW, abs=1e-7)
    assert list(records(output)[0])[name == "out.gpkg" :] == ["id", "N", "E"]


def test_a_column_of_wkt_is_moved_and_not_doubled(model, tmp_path):
    path = tmp_path / "in.csv"
    path.write_text("id,WKT\n" + "".join(f"p,POINT({x} {y})\n" for x, y in OLD.tolist()))
    output = run("transformvector", INPUT=path, MODEL=model, OUTPUT=tmp_path / "o.csv")["OUTPUT"]
    assert next(csv.reader((tmp_path / "o.csv").read_text().splitlines())) == ["id", "WKT"]
    assert vertices(output)[:, :2] == pytest.approx(NEW, abs=1e-7)
