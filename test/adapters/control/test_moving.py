import numpy as np
import pytest
from qgis.core import QgsProcessingException

from shiftfit.core import Frame, Frames, fit_site, fit_surface, fit_transformation
from support.layers import Log, frames, run, saved
from support.lists import CASES

CONTROL = np.array([[-3000, 212000], [-2000, 212000], [-2000, 213000], [-3000, 213000.0]])


@pytest.fixture
def model(tmp_path):
    fit = fit_transformation(CONTROL, CONTROL + np.array([0.25, 10]), frames=frames())
    return saved(fit.model, tmp_path)


def test_a_list_comes_back_with_new_numbers_and_the_inverse_restores_it(model, tmp_path):
    moved, back = tmp_path / "moved.csv", tmp_path / "back.csv"
    result = run("transformlist", FILE=CASES / "list.csv", MODEL=model, OUTPUT=moved)
    assert result["POINTS"] == 5
    assert moved.read_text().startswith("id,N,E,H,code\n0001,212775.000,-2685.750,51.000,IRON\n")
    run("transformlist", FILE=moved, MODEL=model, INVERSE=True, OUTPUT=back)
    assert back.read_bytes() == (CASES / "list.csv").read_bytes()


def test_a_crs_line_is_checked_and_follows_the_points(model, tmp_path):
    old, new = tmp_path / "old.txt", tmp_path / "new.txt"
    old.write_text("#CRS: EPSG:2393\nA -2500.00 212500.00\n")
    run("transformlist", FILE=old, MODEL=model, OUTPUT=new)
    assert new.read_text() == "#CRS: EPSG:3067\nA -2499.75 212510.00\n"
    with pytest.raises(QgsProcessingException, match="applied already"):
        run("transformlist", FILE=new, MODEL=model, OUTPUT=tmp_path / "twice.txt")


def test_the_log_warns_where_whole_numbers_stay_whole(model, tmp_path):
    (tmp_path / "in.csv").write_text("E,N\n-2500,212500\n")
    log = Log()
    run("transformlist", log, FILE=tmp_path / "in.csv", MODEL=model, OUTPUT=tmp_path / "out.csv")
    assert "few decimals in x and y" in log.text


def test_points_outside_stop_the_run_or_are_set_apart(model, tmp_path):
    files = {name: tmp_path / f"{name}.txt" for name in ("FILE", "OUTPUT", "SKIPPED")}
    files["FILE"].write_text("A -2500.00 212500.00\nB -1900.00 212500.00\n")
    with pytest.raises(QgsProcessingException, match="Outside the hull"):
        run("transformlist", MODEL=model, **files)
    assert not files["OUTPUT"].exists()
    log = Log()
    result = run("transformlist", log, MODEL=model, OUTSIDE=1, **files)
    assert (result["POINTS"], result["OUTSIDE_COUNT"]) == (1, 1) and "B (line 2)" in log.text
    assert files["SKIPPED"].read_text() == "B -1900.00 212500.00\n"


def test_a_surface_in_metres_is_converted_to_the_unit_in_the_header(tmp_path):
    fit = fit_surface(CONTROL, np.full(4, 0.3048), frames=Frames(target=Frame(unit="m")))
    old, new = tmp_path / "old.csv", tmp_path / "new.csv"
    old.write_text("E,N,Height (ft)\n-2500,212500,100.00\n")
    run("transformlist", FILE=old, MODEL=saved(fit.model, tmp_path), OUTPUT=new)
    assert new.read_text() == old.read_text().replace("100.00", "101.00")


@pytest.fixture
def site(tmp_path):
    """Moves nothing sideways, and lowers heights in metres by 47."""
    source = np.column_stack([CONTROL, [550, 551, 553, 552]])
    fit = fit_site(source, source - np.array([0, 0, 47]), frames=frames())
    return saved(fit.model, tmp_path)


def moved_text(text, model, folder, **settings):
    (folder / "old.txt").write_text(text.replace("@", "-2500.00,212500.00"))
    log = Log()
    run(
        "transformlist",
        log,
        FILE=folder / "old.txt",
        MODEL=model,
        OUTPUT=folder / "new.txt",
        **settings,
    )
    return (folder / "new.txt").read_text().replace("-2500.00,212500.00", "@"), log.text


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("A,@,550.00,101\nB,@,551.00,102\n", "A,@,503.00,101\nB,@,504.00,102\n"),
        ("E,N,h\n" + "@,\n" * 1200 + "@,550.00\n", "E,N,h\n" + "@,\n" * 1200 + "@,503.00\n"),
        ("Hoehe NN,E,N\n550,@\n", "Hoehe NN,E,N\n503,@\n"),
        ("E,N,h\n@,550.00\n@,0.00\n@,-9999\n", "E,N,h\n@,503.00\n@,0.00\n@,-9999\n"),
        ("E,N,h\n@,50.00\n@,0.00\n", "E,N,h\n@,3.00\n@,-47.00\n"),
        ("E,N,Height (ft)\n@,1000.00\n", "E,N,Height (m)\n@,257.80\n"),
        ('Depth (ft),E,N,"h\n(ft)"\n1,@,1000.00\n', 'Depth (ft),E,N,"h\n(m)"\n1,@,257.80\n'),
    ],
    ids=["codes", "few", "first", "placeholders", "true zero", "feet", "two lines"],
)
def test_a_site_shifts_the_heights_of_a_list(site, tmp_path, old, new):
    assert moved_text(old, site, tmp_path)[0] == new


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("A,@,550.00m\nB,@,551.00m\n", "'550.00m'"),
        ("E,N,h\n@,unknown\n@,unknown\n@,550.00\n", "'unknown'"),
        ("E,N,Ell Hgt WGS84,Elevation\n@,550.00,503.00\n", "x,y,z if column 3 is"),
    ],
)
def test_a_site_leaves_no_height_unshifted_without_asking(site, tmp_path, text, cause):
    with pytest.raises(QgsProcessingException, match=cause):
        moved_text(text, site, tmp_path)


def test_the_log_names_what_a_list_keeps_unmoved(site, tmp_path):
    log = moved_text("E,N,E_end,N_end\n@,@\n", site, tmp_path, COLUMNS="x,y")[1]
    assert "seem to hold coordinates" in log and "No heights are shifted" in log
    assert "seem to hold" in moved_text("#1,@\nA,@\nB,@\n", site, tmp_path)[1]
    assert "coordinates too" not in moved_text("E,N,h,s\n@,550.00,0.01\n", site, tmp_path)[1]


@pytest.mark.parametrize(
    ("corner", "line"),
    [((179.99, -17), "A -16.995 -179.995"), ((45, 45), "A 45°00'18\"N 45°00'54\"E")],
    ids=["past the 180th meridian", "where only the letters tell"],
)
def test_longitude_and_latitude_are_found_without_a_header(tmp_path, corner, line):
    square = np.array([[0, 0], [0.02, 0], [0.02, 0.02], [0, 0.02]])
    fit = fit_transformation(square + corner, square * 1e5, frames=frames("EPSG:4326"))
    new = moved_text(line, saved(fit.model, tmp_path), tmp_path)[0]
    assert list(map(float, new.split()[1:])) == pytest.approx([500, 1500], abs=1)


def test_between_degrees_and_lengths_the_header_and_the_decimals_are_watched(tmp_path):
    square = np.array([[0, 0], [0.02, 0], [0.02, 0.02], [0, 0.02]])
    fit = fit_transformation(square, square * 1e5, frames=frames("EPSG:4326"))
    model = saved(fit.model, tmp_path)
    text, log = moved_text("lat,lon\n0.01,0.01\n", model, tmp_path)
    assert "'lon' and 'lat' now hold the easting and northing" in log
    assert "The header" not in moved_text(text, model, tmp_path, INVERSE=True)[1]
    with pytest.raises(QgsProcessingException, match="rounded to about 111 m"):
        moved_text(text, model, tmp_path, INVERSE=True, DECIMALS=3)


def test_text_is_not_written_into_a_file_named_as_a_spreadsheet(model, tmp_path):
    with pytest.raises(QgsProcessingException, match="is a text list"):
        run("transformlist", FILE=CASES / "list.csv", MODEL=model, OUTPUT=tmp_path / "new.xlsx")
    assert not (tmp_path / "new.xlsx").exists()
