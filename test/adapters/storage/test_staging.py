"""Outputs under faults: all take their places, or all stay as they were."""

import random
import shutil
import sqlite3
import stat
from contextlib import closing

import pytest
from osgeo import gdal, ogr
from qgis.core import QgsProcessingException, QgsVectorLayer

from support.faults import contents, held_open, size_limit
from support.layers import Log, frames, memory_layer, opened, records, run, save, saved, write_pairs
from support.truth import ORIGIN, control, exact_model


class Meanwhile(Log):
    """Does something once, when the run has written its outputs but not yet placed them."""

    def __init__(self, action):
        super().__init__()
        self.actions = [action]
        self.progressChanged.connect(lambda share: share == 100 and self.actions.pop()())


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@pytest.fixture
def table(tmp_path):
    return write_pairs(tmp_path / "in.csv", *control())


@pytest.fixture
def fewer(tmp_path):
    return write_pairs(tmp_path / "fewer.csv", *(side[:20] for side in control()))


def points(number, name="x"):
    rows = [
        (f"POINT({ORIGIN[0] + 100 + n / 10} {ORIGIN[1] + 100})", name * 40) for n in range(number)
    ]
    return memory_layer("Point?crs=EPSG:2393&field=name:string(80)", rows)


def layers_in(path):
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    dataset = ogr.Open(str(path))
    return {each.GetName(): len(list(each)) for each in dataset if each.GetName() != "layer_styles"}


def require_all_or_nothing(job, out, tmp_path):
    """Under each limit, `job` either fails and changes nothing, or writes all that it should."""
    (whole := tmp_path / "whole").mkdir()
    shutil.copytree(out, whole, dirs_exist_ok=True)
    job(whole)
    before, size = contents(out), max(map(len, contents(whole).values()))
    for limit in (0, 500, size // 3, size * 9 // 10, size - 1):
        with pytest.raises(QgsProcessingException), size_limit(limit):
            job(out)
        assert contents(out) == before
    with size_limit(3 * size + 2**20):
        job(out)
    assert contents(out).keys() == contents(whole).keys() and contents(out) != before


@pytest.mark.parametrize("suffix", [".gpkg", ".sqlite", ".shp", ".fgb", ".geojson", ".gml", ".csv"])
def test_a_full_disk_never_replaces_a_layer(suffix, out, tmp_path):
    model = saved(exact_model(frames=frames()), tmp_path)
    source = save(points(1500), tmp_path / "in.gpkg")
    run("transformvector", INPUT=points(2), MODEL=model, OUTPUT=out / f"a{suffix}")

    def job(folder):
        run("transformvector", INPUT=source, MODEL=model, OUTPUT=folder / f"a{suffix}")

    require_all_or_nothing(job, out, tmp_path)
    assert len(records(out / f"a{suffix}")) == 1500


@pytest.mark.parametrize("suffix", [".tif", ".img", ".png"])
def test_a_full_disk_never_replaces_a_raster(suffix, out, tmp_path):
    source = gdal.GetDriverByName("GTiff").Create(str(tmp_path / "in.tif"), 120, 120)
    source.SetGeoTransform((ORIGIN[0] + 100, 1, 0, ORIGIN[1] + 300, 0, -1))
    source.WriteRaster(0, 0, 120, 120, random.Random(0).randbytes(120 * 120))
    del source
    model = saved(exact_model(1), tmp_path)
    (out / f"a{suffix}").write_text("old")

    def job(folder):
        run("transformraster", INPUT=tmp_path / "in.tif", MODEL=model, OUTPUT=folder / f"a{suffix}")

    require_all_or_nothing(job, out, tmp_path)
    assert gdal.Open(str(out / f"a{suffix}")).GetRasterBand(1).Checksum() > 0


def fit(table, folder, log=None):
    names = {"RESIDUALS": "r.gpkg", "HULL": "job.gpkg", "SCORES": "s.csv", "MODEL": "m.json"}
    return run("fit", log, INPUT=table, **{key: folder / name for key, name in names.items()})


def test_a_full_disk_never_leaves_a_fits_outputs_half_new(table, fewer, out, tmp_path):
    save(points(3000), out / "job.gpkg", "parcels")
    fit(fewer, out)
    require_all_or_nothing(lambda folder: fit(table, folder), out, tmp_path)
    assert layers_in(out / "job.gpkg") == {"parcels": 3000, "job": 1}


@pytest.mark.parametrize("when", ["before", "during"])
def test_a_file_that_is_held_open_keeps_all_outputs_as_they_were(when, table, fewer, out):
    save(points(3), out / "job.gpkg", "parcels")
    fit(fewer, out)
    before, hold = contents(out), held_open(out / "m.json")
    log = Meanwhile(hold.__enter__) if when == "during" else Log()
    if when == "before":
        hold.__enter__()
    try:
        with pytest.raises(QgsProcessingException, match=r"m\.json: another program holds it open"):
            fit(table, out, log)
    finally:
        hold.__exit__(None, None, None)
    assert contents(out) == before and bool(log.lines) == (when == "during")


@pytest.mark.parametrize("statements", ["BEGIN IMMEDIATE", "BEGIN; SELECT * FROM gpkg_contents"])
def test_a_locked_geopackage_keeps_all_outputs_as_they_were(
    statements, table, fewer, out, monkeypatch
):
    monkeypatch.setattr("shiftfit.adapters.storage.containers._WAIT_SECONDS", 0.01)
    fit(fewer, out)
    before = contents(out)
    with closing(sqlite3.connect(out / "job.gpkg", isolation_level=None)) as other:
        log = Meanwhile(lambda: other.executescript(statements))
        with pytest.raises(QgsProcessingException, match="Another program is using it"):
            fit(table, out, log)
    assert contents(out) == before


@pytest.mark.parametrize("mode", ["delete", "wal"])
@pytest.mark.parametrize("others", [{}, {"parcels": 3}])
def test_an_open_geopackage_is_updated_in_place(mode, others, table, out):
    package = save(points(2), out / "job.gpkg", "scores")
    for name, number in others.items():
        save(points(number), package, name)
    log = Log()
    with closing(sqlite3.connect(package)) as reader, held_open(package):
        reader.execute(f"PRAGMA journal_mode = {mode}")
        assert reader.execute("SELECT count(*) FROM scores").fetchall() == [(2,)]
        result = run("fit", log, INPUT=table, SCORES=f"{package}|layername=scores")
        rows = len(records(result["SCORES"]))
        assert rows > 2 and reader.execute("SELECT count(*) FROM scores").fetchall() == [(rows,)]
    assert layers_in(package) == {"scores": rows, **others}
    assert f"Replaced the layer 'scores' in {package}" in log.text


def crash_while_writing(package, mode):
    """The files as a writer leaves them that is killed in a transaction."""
    with closing(sqlite3.connect(package, isolation_level=None)) as database:
        database.executescript(
            f"PRAGMA journal_mode = {mode}; PRAGMA cache_size = 1;"
            "UPDATE gpkg_contents SET min_x = 0; BEGIN;"
            "CREATE TABLE half AS SELECT name, zeroblob(999) FROM parcels"
        )
        files = contents(package.parent)
    for name, data in files.items():
        (package.parent / name).write_bytes(data)
    assert len(files) > 1


@pytest.mark.parametrize("mode", ["delete", "wal"])
@pytest.mark.parametrize("is_orphaned", [True, False])
def test_what_a_killed_writer_left_harms_no_output(mode, is_orphaned, table, out):
    package = save(points(500), out / "job.gpkg", "parcels")
    crash_while_writing(package, mode)
    if is_orphaned:
        package.unlink()
    run("fit", INPUT=table, RESIDUALS=package)
    assert layers_in(package) == {"job": 50, **({} if is_orphaned else {"parcels": 500})}


def test_two_runs_that_create_one_geopackage_lose_no_layer(table, out):
    package = out / "job.gpkg"
    log = Meanwhile(lambda: run("fit", INPUT=table, HULL=package))
    result = run("fit", log, INPUT=table, RESIDUALS=package)
    assert layers_in(package) == {"job": 1, "job_residuals": 50}
    assert opened(result["RESIDUALS"]).featureCount() == 50


@pytest.mark.parametrize("name", ["r.gpkg", "r.shp", "r.dbf"])
def test_a_read_only_file_is_refused(name, table, out):
    destination = out / name.replace(".dbf", ".shp")
    run("fit", INPUT=table, RESIDUALS=destination)
    (out / name).chmod(0o444)
    with pytest.raises(QgsProcessingException, match=f"{name} is read-only"):
        run("fit", INPUT=table, RESIDUALS=destination)


@pytest.mark.parametrize("suffix", [".gpkg", ".csv"])
def test_a_link_and_the_mode_are_kept(suffix, table, fewer, out, tmp_path):
    real, link = out / f"r{suffix}", tmp_path / f"r{suffix}"
    run("fit", INPUT=fewer, RESIDUALS=real)
    real.chmod(0o664)
    link.symlink_to(real)
    run("fit", INPUT=table, RESIDUALS=link)
    assert link.is_symlink() and stat.S_IMODE(real.stat().st_mode) == 0o664
    assert len(records(real)) == 50


def test_a_layer_that_joins_a_geopackage_is_the_same_as_in_a_new_one(out, tmp_path):
    source = save(points(3), tmp_path / "in.gpkg", "marks")
    layer = QgsVectorLayer(f"{source}|layername=marks")
    layer.dataProvider().deleteFeatures([1])
    metadata = layer.metadata()
    metadata.setAbstract("O'Brien's survey")
    layer.setMetadata(metadata)
    layer.saveDefaultMetadata()
    layer.setOpacity(0.25)
    layer.saveStyleToDatabase("faint", "", True, "")
    del layer
    package = save(points(1), out / "job.gpkg", "roads")
    model = saved(exact_model(frames=frames()), tmp_path)
    for _ in range(2):
        result = run("transformvector", INPUT=source, MODEL=model, OUTPUT=package)["OUTPUT"]
    moved = opened(result)
    assert layers_in(package) == {"roads": 1, "job": 2}
    assert sorted(moved.allFeatureIds()) == [2, 3] and moved.opacity() == 0.25
    assert moved.metadata().abstract() == "O'Brien's survey"
    with closing(sqlite3.connect(package)) as database:
        assert database.execute("SELECT count(*) FROM layer_styles").fetchone() == (1,)
        assert database.execute("SELECT count(*) FROM gpkg_metadata").fetchone() == (2,)
        assert database.execute("SELECT count(*) FROM rtree_job_geom").fetchone() == (2,)


def test_another_files_world_file_is_no_sidecar(table, out):
    for name in ("r.wld", "r.aux.xml", "r.qix"):
        (out / name).write_text("old")
    run("fit", INPUT=table, RESIDUALS=out / "r.shp")
    assert {"r.wld", "r.aux.xml"} <= contents(out).keys() and "r.qix" not in contents(out)


@pytest.fixture
def job(tmp_path):
    """A folder of two layers, one a GeoPackage, and the model that moves them."""
    folder = tmp_path / "job"
    (folder / "sub").mkdir(parents=True)
    save(points(400), folder / "sub" / "a.shp")
    save(points(5), save(points(400), folder / "b.gpkg", "marks"), "fences")
    return folder, saved(exact_model(frames=frames()), tmp_path)


@pytest.mark.parametrize("whole", ["folder", "package"])
def test_a_full_disk_never_replaces_part_of_a_job(whole, job, out, tmp_path):
    (folder, model), name = job, "" if whole == "folder" else "b.gpkg"

    def move(target, model=model):
        run(f"transform{whole}", INPUT=folder / name, MODEL=model, OUTPUT=target / name)

    move(out, saved(exact_model(1, frames=frames()), out))
    require_all_or_nothing(move, out, tmp_path)
    assert layers_in(out / "b.gpkg") == {"marks": 400, "fences": 5}


def test_a_new_folder_appears_with_its_report_or_not_at_all(job, out):
    target = out / "new" / "deep"
    parameters = {"INPUT": job[0], "MODEL": job[1], "OUTPUT": target, "REPORT": target / "r.html"}
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        run("transformfolder", Log(100), **parameters)
    assert not list(out.iterdir())
    run("transformfolder", **parameters)
    assert {"r.html", "b.gpkg", "sub/a.shp"} <= contents(target).keys()


@pytest.mark.parametrize("target", [".", "sub", "new", ".."])
def test_an_output_folder_lies_apart_from_the_input(target, job):
    before = contents(job[0].parent)
    with pytest.raises(QgsProcessingException, match="overwrit"):
        run("transformfolder", INPUT=job[0], MODEL=job[1], OUTPUT=job[0] / target)
    assert contents(job[0].parent) == before


@pytest.mark.parametrize("whole", ["folder", "package"])
def test_a_job_replaces_no_geopackage_that_holds_another_layer(whole, job, out):
    name = "" if whole == "folder" else "b.gpkg"
    save(points(1), out / "b.gpkg", "roads")
    before = contents(out)
    with pytest.raises(QgsProcessingException, match="lose roads"):
        run(f"transform{whole}", INPUT=job[0] / name, MODEL=job[1], OUTPUT=out / name)
    assert contents(out) == before
