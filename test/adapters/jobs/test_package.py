import re
import sqlite3
import struct
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from osgeo import gdal, ogr
from osgeo_utils.samples import validate_gpkg
from qgis.core import (
    QgsApplication,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProject,
    QgsVectorLayer,
)

from shiftfit.adapters.jobs import rtree
from shiftfit.adapters.jobs.blobs import Blobs, bounds
from shiftfit.core import Frame, Frames, fit_transformation
from support.exports import probes, site, with_heights
from support.faults import size_limit
from support.layers import Log, frames, run, saved
from support.packages import (
    X,
    Y,
    add_layer,
    add_points,
    execute,
    geometries,
    points_of,
    query,
    reference,
    square,
    town,
)
from support.truth import control, exact_model, height, height_model, inside

REWRITTEN = re.compile(r"rtree_.*|gpkg_(contents|geometry_columns|spatial_ref_sys|metadata.*)")


@pytest.fixture(scope="module")
def model(qgis):
    return exact_model(frames=frames())


def moved(source, model, log=None, **parameters):
    folder = source.parent
    outputs = {"OUTPUT": folder / "new.gpkg", "REPORT": folder / "moved.html"}
    given = {"INPUT": source, "MODEL": saved(model, folder), **outputs, **parameters}
    return run("transformpackage", log, **given)


def refused(source, model, message, log=None, **parameters):
    with pytest.raises(QgsProcessingException, match=message):
        moved(source, model, log, **parameters)
    assert {path.name for path in source.parent.iterdir()} == {source.name, "model.json"}


def assert_valid(path):
    faults = validate_gpkg.check(str(path), abort_at_first_error=False)
    # The validator looks for the flag of an empty geometry in the wrong bit.
    assert [fault for fault in faults if "empty_flag" not in fault[1]] == []
    assert query(path, "PRAGMA integrity_check") == [("ok",)]
    for (name,) in query(path, "SELECT name FROM sqlite_master WHERE sql LIKE '%USING rtree%'"):
        assert query(path, f"SELECT rtreecheck('{name}')") == [("ok",)]


def row_of(report, name):
    cells = report.split(f'<td class="wrap">{name}</td>')[1].split("</tr>")[0]
    return [float(c.replace(",", "") or "nan") for c in re.findall("<td>(.*?)</td>", cells)]


def test_every_layer_moves_and_all_else_is_kept(model, tmp_path):
    old, new, log = town(tmp_path / "old.gpkg"), tmp_path / "new.gpkg", Log()
    original = old.read_bytes()
    assert moved(old, model, log)["LAYERS"] == 5
    assert old.read_bytes() == original
    assert_valid(new)
    schema = "SELECT type, name, sql FROM sqlite_master ORDER BY name"
    assert query(new, schema) == query(old, schema)
    for (table,) in query(old, "SELECT name FROM sqlite_master WHERE type = 'table'"):
        if not REWRITTEN.fullmatch(table):
            names = query(old, f"SELECT name FROM pragma_table_info('{table}')")
            columns = ", ".join(f"[{name}]" for (name,) in names if name != "geom")
            rows = f"SELECT {columns} FROM [{table}]"
            assert query(new, rows) == query(old, rows), table
    package = ogr.Open(str(new))
    assert package.GetLayer("parcels").GetMetadata()["SURVEYED"] == "1987"
    for name in ("parcels", 'old "marks"', "ponds", "roads", "owned"):
        before, after, layer = geometries(old, name), geometries(new, name), package.GetLayer(name)
        assert layer.GetSpatialRef().GetAuthorityCode(None) == "3067"
        filled = [key for key, shape in before.items() if shape and not shape.IsEmpty()]
        for key in filled:
            a, b = points_of(before[key]), points_of(after[key])
            assert (b == np.c_[model.transform(a[:, :2]), a[:, 2:]]).all()
            layer.SetSpatialFilter(after[key].Buffer(0.01))
            assert key in [feature.GetFID() for feature in layer]
        boxes = np.array([after[key].GetEnvelope() for key in filled])
        extent = [boxes[:, 0].min(), boxes[:, 1].max(), boxes[:, 2].min(), boxes[:, 3].max()]
        layer.SetSpatialFilter(None)
        assert list(layer.GetExtent()) == pytest.approx(extent, abs=1e-6)
    assert geometries(new, "parcels")[60] is None and geometries(new, "parcels")[70].IsEmpty()
    assert "'old \"marks\"' still has the old coordinates in E and N" in log.text


def test_the_report_gives_the_true_counts_shifts_and_areas(model, tmp_path):
    old = town(tmp_path / "old.gpkg")
    moved(old, model, PROJECT="<b>Town</b>")
    report = (tmp_path / "moved.html").read_text("utf-8")
    for name, count in (("parcels", 70), ("ponds", 1)):
        sides = [geometries(path, name).values() for path in (old, tmp_path / "new.gpkg")]
        sides = [[shape for shape in side if shape and not shape.IsEmpty()] for side in sides]
        a, b = (np.vstack([points_of(shape) for shape in side]) for side in sides)
        shifts, areas = np.hypot(*(b - a).T), [sum(s.GetArea() for s in side) for side in sides]
        true = [count, 0, shifts.min(), shifts.max(), *areas, 1e6 * (areas[1] / areas[0] - 1)]
        assert row_of(report, name) == pytest.approx(true, abs=0.051, rel=0)
    assert model.checksum in report and "old coordinates in E and N" in report
    assert "&lt;b&gt;Town" in report and "owners" in report.split("Kept as they were")[1]


def test_the_result_can_be_edited_moved_back_and_not_moved_again(model, tmp_path):
    old, new = town(tmp_path / "old.gpkg"), tmp_path / "new.gpkg"
    moved(old, model)
    moved(old, model)
    with pytest.raises(QgsProcessingException, match="'parcels' has been through this model"):
        moved(new, model, OUTPUT=tmp_path / "again.gpkg")
    moved(new, model, OUTPUT=tmp_path / "back.gpkg", INVERSE=True, BUFFER=0.001)
    back = points_of(geometries(tmp_path / "back.gpkg", "roads")[10])
    assert back == pytest.approx(points_of(geometries(old, "roads")[10]), abs=1e-6)
    package = ogr.Open(str(new), 1)
    parcels = package.GetLayer("parcels")
    parcels.SetFeature(parcels.GetFeature(10))
    for key in range(30, 710, 10):
        parcels.DeleteFeature(key)
    del parcels, package
    assert query(new, "SELECT * FROM edits") == [(10,)]
    assert query(new, "SELECT id FROM rtree_parcels_geom ORDER BY id") == [(10,), (20,)]
    assert_valid(new)


def test_changes_that_are_only_in_the_write_ahead_log_count(model, tmp_path):
    old = town(tmp_path / "old.gpkg")
    with closing(sqlite3.connect(old)) as editor:
        editor.executescript("PRAGMA journal_mode = WAL; UPDATE owners SET name = 'New';")
        moved(old, model)
    assert query(tmp_path / "new.gpkg", "SELECT DISTINCT name FROM owners") == [("New",)]
    assert query(tmp_path / "new.gpkg", "PRAGMA journal_mode") == [("delete",)]


def test_a_generated_column_follows_its_geometry(model, tmp_path):
    old = add_points(tmp_path / "old.gpkg", "marks", inside(3))
    package = ogr.Open(str(old), 1)
    package.ExecuteSQL("CREATE INDEX by_x ON marks (ST_MinX(geom))")
    package.ExecuteSQL("ALTER TABLE marks ADD x REAL GENERATED ALWAYS AS (ST_MinX(geom))")
    del package
    moved(old, model)
    package = ogr.Open(str(tmp_path / "new.gpkg"))
    found = [feature["x"] for feature in package.GetLayer(0)]
    assert found == model.transform(inside(3))[:, 0].tolist()


@pytest.fixture
def straddling(tmp_path):
    path = add_points(tmp_path / "old.gpkg", "wells", [*inside(2), (X - 30, Y + 5)])
    add_points(path, "poles", inside(5))
    return add_points(path, "piers", [(X - 70, Y + 5), (X - 1, Y + 5), *inside(2)])


def test_every_layer_is_checked_against_the_hull_before_the_run_fails(model, straddling):
    message = "1 of the 3 features of 'wells' and 2 of the 4 features of 'piers', by up to 70.0 m"
    refused(straddling, model, message)


@pytest.mark.parametrize(("outside", "ids"), [(1, [30, 40]), (2, [10, 20, 30, 40])])
def test_what_lies_outside_is_left_out_or_moved_and_listed(outside, ids, model, straddling):
    new = straddling.with_name("new.gpkg")
    moved(straddling, model, OUTSIDE=outside)
    assert_valid(new)
    found = geometries(new, "piers")
    assert list(found) == ids and all(shape.GetX() < 1e6 for shape in found.values())
    assert query(new, "SELECT id FROM rtree_piers_geom ORDER BY id") == [(key,) for key in ids]
    assert "<b>piers</b>: 10, 20" in new.with_name("moved.html").read_text("utf-8")


def test_a_skipped_polygon_counts_in_neither_area(model, tmp_path):
    wkts = [f"POLYGON({square(x, Y + 50)})" for x in (X + 50, X - 70, X + 90)]
    moved(add_layer(tmp_path / "old.gpkg", "lots", ogr.wkbPolygon, wkts), model, OUTSIDE=1)
    after = sum(shape.GetArea() for shape in geometries(tmp_path / "new.gpkg").values())
    row = row_of((tmp_path / "moved.html").read_text("utf-8"), "lots")
    assert row[4:6] == pytest.approx([200, after], abs=0.01)


def test_skipping_breaks_no_foreign_key(model, straddling):
    execute(
        straddling, "CREATE TABLE ships (pier INT REFERENCES piers); INSERT INTO ships VALUES (20)"
    )
    refused(straddling, model, "'piers'.*Rows of ships refer", OUTSIDE=1)


def test_skipping_takes_a_features_links_with_it(model, straddling):
    execute(
        straddling,
        """CREATE TABLE gpkgext_relations (mapping_table_name, base_table_name, base_primary_column,
             related_table_name, related_primary_column);
           INSERT INTO gpkgext_relations VALUES ('links', 'poles', 'fid', 'piers', 'fid');
           CREATE TABLE links (base_id, related_id);
           INSERT INTO links VALUES (10, 20), (20, 30);""",
    )
    moved(straddling, model, OUTSIDE=1)
    assert query(straddling.with_name("new.gpkg"), "SELECT * FROM links") == [(20, 30)]


def test_a_site_moves_heights_where_a_layer_has_them(tmp_path):
    model = site()
    points = with_heights(probes(model, 3))
    wkts = [f"POINT Z({x} {y} {z})" for x, y, z in points.tolist()]
    old = add_layer(tmp_path / "old.gpkg", "marks", ogr.wkbPoint25D, wkts, "EPSG:4937")
    moved(add_points(old, "trees", points[:, :2], code="EPSG:4258"), model)
    for name, axes in (("marks", 3), ("trees", 2)):
        found = np.vstack([*map(points_of, geometries(tmp_path / "new.gpkg", name).values())])
        assert found == pytest.approx(model.transform(points[:, :axes]), abs=1e-6)


def test_a_surface_shifts_heights_and_their_envelopes(tmp_path):
    line = f"LINESTRING Z({X + 5} {Y + 5} 1,{X + 500} {Y + 9} 2)"
    old = add_layer(tmp_path / "old.gpkg", "viemärit", ogr.wkbLineString25D, [line])
    add_points(old, "pöntöt", inside(3))
    moved(old, height_model(frames=Frames(frames().source, Frame(unit="m"))))
    a, b = (points_of(geometries(path, "viemärit")[10]) for path in (old, tmp_path / "new.gpkg"))
    assert b == pytest.approx(np.c_[a[:, :2], a[:, 2] + height(a[:, :2])], abs=1e-9)
    blob = query(tmp_path / "new.gpkg", "SELECT geom FROM viemärit")[0][0]
    assert struct.unpack_from("<2d", blob, 40) == tuple(b[:, 2])


@pytest.mark.parametrize("code", ["", "PROJ:+proj=tmerc +lon_0=24.5 +ellps=GRS80"])
def test_a_crs_without_a_code_or_none_is_recorded(code, tmp_path):
    old = add_points(tmp_path / "old.gpkg", "marks", inside(3))
    moved(old, exact_model(frames=frames(target=code)))
    assert_valid(tmp_path / "new.gpkg")
    package = ogr.Open(str(tmp_path / "new.gpkg"))
    crs = package.GetLayer(0).GetSpatialRef()
    assert crs.GetProjParm("central_meridian") == 24.5 if code else "Undefined" in crs.GetName()


def with_tiles(path):
    image = gdal.GetDriverByName("MEM").Create("", 4, 4)
    image.SetGeoTransform((X, 1, 0, Y, 0, -1))
    image.SetSpatialRef(reference("EPSG:2393"))
    options = ["APPEND_SUBDATASET=YES", "RASTER_TABLE=ortho"]
    gdal.GetDriverByName("GPKG").CreateCopy(str(path), image, options=options)


def with_other_crss(path):
    for name in ("new", "newer"):
        add_points(path, name, inside(2), code="EPSG:3067")


def with_stale_view(path):
    blob = query(path, "SELECT hex(geom) FROM parcels")[0][0]
    execute(path, f"DROP VIEW owned; CREATE VIEW owned AS SELECT 1 AS fid, x'{blob}' AS geom")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (with_tiles, "raster tiles.*ortho"),
        (with_other_crss, r"'new' is in EPSG:3067.*\n.*'newer' is in EPSG:3067"),
        (with_stale_view, "view 'owned' .* would show old coordinates"),
        (lambda path: execute(path, "ALTER TABLE roads ADD label POINT"), r"roads\.label"),
        (lambda path: execute(path, "UPDATE roads SET geom = x'00ff'"), "'roads'.*not a standard"),
        (lambda path: path.write_text("id,x,y\n" * 99), "Cannot read .*old.gpkg as a GeoPackage"),
        (lambda path: path.write_bytes(path.read_bytes()[:70_000]), "Cannot read .*old.gpkg"),
    ],
)
def test_what_cannot_be_moved_is_refused_by_name(spoil, message, model, tmp_path):
    old = town(tmp_path / "old.gpkg")
    spoil(old)
    refused(old, model, message)


def test_a_model_without_crss_still_refuses_a_mixture(tmp_path):
    old = add_points(tmp_path / "old.gpkg", "old", inside(2))
    with_other_crss(old)
    refused(old, fit_transformation(*control()).model, "'old' is in EPSG:2393.* but 'new' is in")


def test_a_cancel_and_an_output_over_the_input_change_nothing(model, tmp_path):
    old = town(tmp_path / "old.gpkg")
    refused(old, model, "Cancelled", Log(cancel_at=50))
    refused(old, model, "INPUT", OUTPUT=old)
    refused(old, model, "End it in .gpkg", OUTPUT=tmp_path / "new.shp")


@pytest.mark.parametrize("spare", [-100_000, -1, 0, 4096, 8192])
def test_a_full_disk_gives_the_whole_result_or_changes_nothing(spare, model, tmp_path):
    old, new = town(tmp_path / "old.gpkg"), tmp_path / "new.gpkg"
    given = {"INPUT": old, "MODEL": saved(model, tmp_path), "OUTPUT": new}
    before = set(tmp_path.iterdir())
    try:
        with size_limit(old.stat().st_size + spare):
            run("transformpackage", **given)
    except QgsProcessingException as error:
        assert "Cannot write" in str(error) and set(tmp_path.iterdir()) == before
    else:
        assert_valid(new)
        assert query(new, "SELECT DISTINCT srs_id FROM gpkg_geometry_columns") == [(3067,)]
        assert query(new, f"SELECT 1 FROM gpkg_metadata WHERE metadata LIKE '%{model.checksum}%'")


@settings(max_examples=15)
@given(st.sampled_from([0, 1, 51, 52, 700, 3000]), st.integers(10, 4000), st.integers(0, 9))
def test_a_packed_index_finds_what_a_scan_finds(count, chunk, seed):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(-1e6, 7e6, (count, 2))
    boxes = np.c_[corners, corners + rng.exponential(1e5, (count, 2))][:, [0, 2, 1, 3]]
    with closing(sqlite3.connect(":memory:")) as database, pytest.MonkeyPatch.context() as patch:
        patch.setattr(rtree, "_PACKED_TOGETHER", chunk)
        database.execute("CREATE VIRTUAL TABLE r USING rtree(id, x0, x1, y0, y1)")
        database.execute("INSERT INTO r VALUES (-1, 0, 0, 0, 0)")
        index = rtree.SpatialIndex(database, "r")
        for rows in np.array_split(np.arange(count), 7):
            index.add(rows + 2**40, boxes[rows])
        index.finish()
        assert database.execute("SELECT rtreecheck('r'), count(*) FROM r").fetchone() == (
            "ok",
            count,
        )
        search = "SELECT id FROM r WHERE x0 <= ? AND x1 >= ? AND y0 <= ? AND y1 >= ?"
        for row, box in enumerate(boxes[:50].tolist()):
            assert (row + 2**40,) in database.execute(search, box).fetchall()


@given(st.lists(st.tuples(st.sampled_from("<>"), st.integers(0, 4)), min_size=1, max_size=6))
def test_a_header_of_any_form_gets_the_new_crs_and_envelope(forms):
    wkb = ogr.CreateGeometryFromWkt("LINESTRING ZM(4 8 6 1,3 9 5 2)").ExportToIsoWkb()
    envelopes = [(), (3, 4, 8, 9), (3, 4, 8, 9, 5, 6), (3, 4, 8, 9, 1, 2), (3, 4, 8, 9, 5, 6, 1, 2)]

    def blob(order, code, srs_id, is_stale):
        numbers = [0 if is_stale and value > 2 else value for value in envelopes[code]]
        flags = code << 1 | (order == "<")
        return struct.pack(f"{order}2sBBi{len(numbers)}d", b"GP", 0, flags, srs_id, *numbers) + wkb

    blobs = Blobs.parse([blob(*form, 2393, True) for form in forms])
    replaced = blobs.replaced(blobs.geometries, bounds(blobs.geometries), 3067)
    assert replaced == [blob(*form, 3067, False) for form in forms]


def test_only_a_temporary_result_is_loaded(tmp_path):
    old = add_points(tmp_path / "old.gpkg", "marks", inside(3))
    given = {"INPUT": str(old), "MODEL": str(saved(exact_model(frames=frames()), tmp_path))}
    algorithm = QgsApplication.processingRegistry().algorithmById("shiftfit:transformpackage")
    for output, names in ((str(tmp_path / "new.gpkg"), []), ("TEMPORARY_OUTPUT", ["marks"])):
        context = QgsProcessingContext()
        context.setProject(QgsProject.instance())
        assert algorithm.run({**given, "OUTPUT": output}, context, Log())[1]
        layers = context.layersToLoadOnCompletion()
        assert [details.name for details in layers.values()] == names
    assert QgsVectorLayer(next(iter(layers))).crs().authid() == "EPSG:3067"
