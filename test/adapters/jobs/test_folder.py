import numpy as np
import pytest
from osgeo import gdal, ogr
from qgis.core import QgsProcessingException, QgsProject, QgsVectorLayer

from shiftfit.core import Frame, Frames, fit_site
from support.layers import Log, frames, run, saved
from support.packages import (
    X,
    Y,
    add_layer,
    add_points,
    execute,
    geometries,
    points_of,
    reference,
    town,
)
from support.truth import control, exact_model, height, height_model, inside

POINTS = inside(5)
VECTORS = ["wells.shp", "maps/deep/poles.fgb", "maps/trees.geojson", "maps/signs.gml"]


@pytest.fixture(scope="module")
def model(qgis):
    return exact_model(frames=frames())


def add_raster(path, left=X + 100, driver="GTiff"):
    """50 by 50 pixels of 2 m, with a bright one at (left + 41, Y + 179)."""
    image = gdal.GetDriverByName("MEM").Create("", 50, 50)
    image.WriteRaster(20, 10, 1, 1, b"\xff")
    if left is not None:
        image.SetGeoTransform((left, 2, 0, Y + 200, 0, -2))
        image.SetSpatialRef(reference("EPSG:2393"))
    gdal.GetDriverByName(driver).CreateCopy(str(path), image)


@pytest.fixture
def job(tmp_path):
    folder = tmp_path / "job"
    for name in VECTORS:
        add_points(folder / name, (folder / name).stem, POINTS, east=POINTS[:, 0])
    town(folder / "town.gpkg")
    add_raster(folder / "maps/plan.tif")
    add_raster(folder / "maps/plan.jpg", driver="JPEG")
    add_raster(folder / "logo.png", None, "PNG")
    for name in ("wells.qml", "maps/plan.qml", "maps/trees.sld", "notes.txt", "list.csv"):
        (folder / name).write_text(f"<qgis>{name}</qgis>")
    (folder / "marks.asc").write_text("0 0 5\n1 0 5\n0 1 5\n1 1 5\n")
    (folder / "settings.json").write_text('{"format": "other"}')
    (folder / "bushes.json").write_bytes((folder / "maps/trees.geojson").read_bytes())
    return folder


def moved(job, model, log=None, **parameters):
    outputs = {"OUTPUT": job.with_name("new"), "REPORT": job.with_name("moved.html")}
    given = {"INPUT": job, "MODEL": saved(model, job.parent), **outputs, **parameters}
    return run("transformfolder", log, **given)


def refused(job, model, message, log=None, **parameters):
    before = set(job.rglob("*"))
    with pytest.raises(QgsProcessingException, match=message):
        moved(job, model, log, **parameters)
    assert set(job.parent.rglob("*")) == {job, job.with_name("model.json"), *before}


def test_a_tree_moves_with_its_styles_and_the_rest_is_listed(job, model):
    new, log, before = job.with_name("new"), Log(), set(job.rglob("*"))
    assert moved(job, model, log)["LAYERS"] == 5 + 5 + 2
    assert set(job.rglob("*")) == before
    for name in VECTORS:
        old, found = (
            np.vstack([points_of(shape) for shape in geometries(folder / name).values()])
            for folder in (job, new)
        )
        assert found == pytest.approx(model.transform(old), abs=1e-6)
        assert f"'{name}' still has the old coordinates in east" in log.text
    assert geometries(new / "town.gpkg", "parcels")[10].Centroid().GetX() < 1e6
    for name in ("maps/plan.tif", "maps/plan_jpg.tif"):
        raster = gdal.Open(str(new / name))
        row, column = divmod(raster.ReadAsArray().argmax(), raster.RasterXSize)
        place = gdal.ApplyGeoTransform(raster.GetGeoTransform(), column + 0.5, row + 0.5)
        assert place == pytest.approx(model.transform([[X + 141, Y + 179]])[0], abs=1.1)
    for name in ("wells.qml", "maps/plan.qml", "maps/trees.sld"):
        assert (new / name).read_bytes() == (job / name).read_bytes()
    report = job.with_name("moved.html").read_text("utf-8")
    listed = report.split("<h2>Not moved</h2>")[1].split("</dl>")[0]
    assert [part.split("<")[0] for part in listed.split("<dt>")[1:]] == [
        "list.csv",
        "logo.png",
        "marks.asc",
        "notes.txt",
        "settings.json",
    ]
    assert len(geometries(new / "bushes.geojson")) == len(POINTS)
    assert not (new / "list.csv").exists() and "town.gpkg: parcels" in report


def test_every_file_is_checked_against_the_hull_before_the_run_fails(job, model):
    add_points(job / "a.shp", "a", [(X - 5, Y + 5), *POINTS])
    add_raster(job / "b.tif", X - 50)
    add_points(job / "town.gpkg", "piers", [(X - 70, Y + 5)])
    message = r"6 features of 'a.shp', about 5\d% of the pixels of 'b.tif' and .*'town.gpkg: piers'"
    refused(job, model, message)


def test_skip_leaves_out_features_and_rasters_that_lie_outside(tmp_path, model):
    job = add_points(tmp_path / "job" / "a.shp", "a", [(X - 5, Y + 5), *POINTS]).parent
    add_raster(job / "b.tif", X - 150)
    assert moved(job, model, OUTSIDE=1)["LAYERS"] == 1
    assert ogr.Open(str(tmp_path / "new" / "a.shp")).GetLayerCount() == 1
    assert len(geometries(tmp_path / "new" / "a.shp")) == 5
    assert "wholly outside" in (tmp_path / "moved.html").read_text("utf-8")


def test_all_that_is_wrong_is_named_before_any_work(job, model):
    add_points(job / "done.shp", "done", POINTS, code="EPSG:3067")
    (job / "maps" / "torn.tif").write_bytes(b"II*\0")
    log = Log()
    refused(job, model, r"'done.shp' is in EPSG:3067.*\n.*torn\.tif", log)
    assert "Moving" not in log.text


@pytest.mark.parametrize("output", ["", "new"])
def test_an_output_in_the_input_is_refused(output, job, model):
    refused(job, model, "INPUT", OUTPUT=job / output)


def test_a_cancel_or_an_empty_folder_leaves_nothing(job, model):
    refused(job, model, "Cancelled", Log(cancel_at=30))
    (job / "empty").mkdir()
    refused(job, model, "no vector file or raster", INPUT=job / "empty")


def test_data_that_an_earlier_run_left_is_named(tmp_path, model):
    job = add_points(tmp_path / "job" / "a.shp", "a", POINTS).parent
    add_points(job / "sub" / "b.fgb", "b", POINTS)
    moved(job, model)
    (job / "sub" / "b.fgb").unlink()
    moved(job, model, log := Log())
    assert "this run did not write: sub/b.fgb." in log.text
    assert "sub/b.fgb" in (tmp_path / "moved.html").read_text("utf-8")


def add_values(path, data_type):
    """A raster of tens, with no unit."""
    path.parent.mkdir(exist_ok=True)
    raster = gdal.GetDriverByName("GTiff").Create(str(path), 9, 9, 1, data_type)
    raster.SetGeoTransform((POINTS[0, 0], 1, 0, POINTS[0, 1], 0, -1))
    raster.GetRasterBand(1).Fill(10)


@pytest.fixture(scope="module", params=["surface", "site"])
def of_heights(request, qgis):
    if request.param == "surface":
        return height_model(frames=Frames(frames().source, Frame(unit="m")))
    source, target = control(degree=1, sd=0)
    old = np.full(len(source), 10.0)
    return fit_site(np.c_[source, old], np.c_[target, old + height(source)], frames=frames()).model


@pytest.mark.parametrize(("values", "shifted"), [(1, "dem use"), (2, ""), (3, "dem")])
def test_whole_numbers_are_heights_only_if_the_user_says_so(values, shifted, of_heights, tmp_path):
    job, types = tmp_path / "job", {"dem": gdal.GDT_Float32, "use": gdal.GDT_Int16}
    for name, data_type in types.items():
        add_values(job / f"{name}.tif", data_type)
    add_layer(job / "a.shp", "a", ogr.wkbPoint25D, ["POINT Z({} {} 1)".format(*POINTS[0])])
    refused(job, of_heights, "'use.tif' may hold heights, classes")
    moved(job, of_heights, log := Log(), VALUES=values)
    for name in types:
        found = gdal.Open(str(tmp_path / "new" / f"{name}.tif")).ReadAsArray()[4, 4]
        shift = height(POINTS[:1] + np.array([4.5, -4.5]))[0] if name in shifted else 0
        assert found == pytest.approx(10 + shift, abs=1e-3)
        assert (f"'{name}.tif' were taken as heights" in log.text) == (name in shifted)


def test_a_surface_copies_what_has_no_heights(job):
    surface, new = (
        height_model(frames=Frames(frames().source, Frame(unit="m"))),
        job.with_name("new"),
    )
    # These have heights that the package does not declare.
    execute(job / "town.gpkg", "UPDATE gpkg_geometry_columns SET z = 0 WHERE table_name = 'roads'")
    assert moved(job, surface, log := Log())["LAYERS"] == 2
    for name in (*VECTORS, "wells.dbf", "wells.prj", "wells.qml", "bushes.json", "maps/plan.jpg"):
        assert (new / name).read_bytes() == (job / name).read_bytes()
    low, raised = (points_of(geometries(each / "town.gpkg", "roads")[10]) for each in (job, new))
    assert raised[:, 2] == pytest.approx(low[:, 2] + height(low[:, :2]))
    old, kept = (geometries(folder / "town.gpkg", "parcels")[10] for folder in (job, new))
    assert kept.ExportToIsoWkb() == old.ExportToIsoWkb()
    assert "copied unchanged: bushes.json" in log.text
    assert "town.gpkg: planned" in job.with_name("moved.html").read_text("utf-8")


@pytest.mark.parametrize(("whole", "name"), [("folder", ""), ("package", "a.gpkg")])
def test_unsaved_edits_are_not_left_behind(whole, name, model, tmp_path):
    path = add_points(tmp_path / "job" / "a.gpkg", "a", POINTS)
    layer = QgsProject.instance().addMapLayer(QgsVectorLayer(str(path), "wells"))
    assert layer.startEditing() and layer.deleteFeature(10)
    given = {"INPUT": path.parent / name, "MODEL": saved(model, tmp_path)}
    try:
        with pytest.raises(QgsProcessingException, match="'wells', which has unsaved edits"):
            run(f"transform{whole}", **given, OUTPUT=tmp_path / f"new{name}")
    finally:
        layer.rollBack()
        QgsProject.instance().removeMapLayer(layer)
