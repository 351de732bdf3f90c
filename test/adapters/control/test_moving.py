import numpy as np
import pytest
from qgis.core import QgsProcessingException

from shiftfit.core import Frame, Frames, fit_surface, fit_transformation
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
