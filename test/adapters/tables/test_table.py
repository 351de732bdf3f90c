"""Whole tables, written and read back by QGIS and by the reader."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qgis.core import QgsProcessingFeedback
from qgis.PyQt.QtCore import QByteArray, QDate, QDateTime, QTime

from shiftfit.adapters.features import VectorSource
from shiftfit.adapters.feedback import Feedback
from shiftfit.adapters.storage.destination import Destination
from shiftfit.adapters.tables.shapes import points, polygon
from shiftfit.adapters.tables.table import Table, write_table
from shiftfit.core import ShiftFitError
from support.layers import column, frames, memory_layer, opened, records, save, vertices

PLACES = np.array([[3385000.5, np.nan, 3385002.0], [6675000.25, np.nan, 6675002.0]])
COLUMNS = {
    "id": ["Ж1", None, "a,b"],
    "res": np.array([0.25, np.nan, -1.5]),
    "n": np.ma.array([1, 2, 3], mask=[0, 1, 0]),
    "flag": np.array([True, False, True]),
}
ROWS = [("Ж1", 0.25, 1, 1), (None, None, None, 0), ("a,b", -1.5, 3, 1)]


def written(path, *arguments, **keywords):
    """The layer that write_table makes in a file or, without a path, in memory."""
    destination = Destination.of_file(path) if path else Destination("OUTPUT", is_memory=True)
    write_table(destination, *arguments, **keywords)
    assert destination.written == len(next(iter(arguments[0].values())))
    return opened(path or destination.layer)


def read(layer):
    return Table.read(VectorSource.of(opened(layer)), Feedback(QgsProcessingFeedback()))


@pytest.mark.parametrize("name", [None, "t.gpkg", "t.shp", "t.geojson", "t.sqlite", "t.gml"])
def test_a_table_comes_back_as_it_was_written(name, tmp_path):
    layer = written(name and tmp_path / name, COLUMNS, points(PLACES), frames().source)
    assert [tuple(row[key] for key in COLUMNS) for row in records(layer)] == ROWS
    assert layer.crs().authid() == "EPSG:2393"
    assert np.array_equal(vertices(layer)[:, :2], PLACES.T[::2])
    table = read(layer)
    assert table.texts(table.names.index("id")) == ["Ж1", "", "a,b"]
    assert np.array_equal(table.numbers(table.names.index("res")), COLUMNS["res"], equal_nan=True)
    assert np.array_equal(table.ends()[0, :2], PLACES, equal_nan=True)
    assert (table.shape, len(table)) == ("point", 3)


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.ods", "t.gpkg", "t.dbf"])
def test_a_plain_table_goes_to_any_format(name, tmp_path):
    layer = written(tmp_path / name, {"id": ["a", "b"], "x": np.array([1.5, 2.5])})
    assert [float(x) for x in column(layer, "x")] == [1.5, 2.5]


def test_a_spreadsheet_cannot_run_text_and_gets_no_column_of_geometry(tmp_path):
    written(tmp_path / "t.csv", {"=id": ["=1+1", "-5", None], **COLUMNS}, points(PLACES))
    header, first, second, _ = (tmp_path / "t.csv").read_text("utf-8").splitlines()
    assert (header, first, second) == ("'=id,id,res,n,flag", "'=1+1,Ж1,0.25,1,1", "-5,,,,0")


@pytest.mark.parametrize("output", [None, "t.gpkg"])
@pytest.mark.parametrize("from_file", [False, True])
@pytest.mark.parametrize("extra", ["time", "binary"])
def test_inherited_fields_follow_with_their_types(extra, from_file, output, tmp_path):
    value = QByteArray(b"\0a") if extra == "binary" else QTime(10, 20)
    moment = QDateTime(QDate(2020, 1, 2), QTime(3, 4, 5))
    kinds = f"field=ID:long&field=d:date&field=t:datetime&field=ok:boolean&field=e:{extra}"
    rows = [(None, 2**40, QDate(2020, 1, 2), moment, True, value), (None, *[None] * 5)]
    source = memory_layer(f"None?{kinds}", rows)
    source = save(source, tmp_path / "in.gpkg") if from_file else source
    layer = written(output and tmp_path / output, {"id": ["a", "b"]}, inherited=read(source))
    full, empty = records(layer)
    assert [full[name] for name in ("in_ID", "d", "t", "ok")] == list(rows[0][1:5])
    assert full["e"] in (value, "10:20:00")
    assert {empty[name] for name in ("in_ID", "d", "t", "ok")} == {None} and not empty["e"]


@pytest.mark.parametrize("name", [None, "t.gpkg"])
def test_metadata_and_a_polygon_are_kept(name, tmp_path):
    ring = np.array([[0.0, 1, 1, 0], [0, 0, 1, 0]])
    items = {"SHIFTFIT_NOTE": '{"a": "<b>"}'}
    layer = written(name and tmp_path / name, {"a": ["x"]}, polygon(ring), metadata=items)
    assert next(layer.getFeatures()).geometry().area() == 0.5
    assert read(layer).metadata["SHIFTFIT_NOTE"] == items["SHIFTFIT_NOTE"]


def test_the_ends_of_lines_are_found_and_several_parts_are_refused():
    shapes = ["MULTILINESTRING Z((1 2 3,0 0 0,4 5 6))", None, "MULTILINESTRING Z((7 8 9,1 1 1))"]
    ends = read(memory_layer("MultiLineStringZ", [(wkt,) for wkt in shapes])).ends()
    assert ends[..., ::2].transpose(2, 0, 1).tolist() == [
        [[1, 2, 3], [4, 5, 6]],
        [[7, 8, 9], [1] * 3],
    ]
    with pytest.raises(ShiftFitError, match="Feature 1 has 2 parts"):
        read(memory_layer("MultiPoint", [("MULTIPOINT(1 2,3 4)",)])).ends()


TEXT = st.text(st.characters(blacklist_categories=["Cs"], blacklist_characters="\0\ufeff"))


@settings(max_examples=12)
@given(st.lists(st.tuples(st.none() | TEXT, st.floats(allow_infinity=False)), max_size=20))
def test_any_text_and_number_comes_back_exactly(tmp_path_factory, rows):
    texts, numbers = [row[0] for row in rows], np.array([row[1] for row in rows], float)
    table = read(written(tmp_path_factory.mktemp("t") / "t.gpkg", {"s": texts, "x": numbers}))
    assert table.values(1) == texts
    assert np.array_equal(table.numbers(2), numbers, equal_nan=True)
