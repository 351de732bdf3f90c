import numpy as np
import pytest
from qgis.core import QgsProcessingFeedback, QgsVectorLayer

from shiftfit.adapters.control.from_layer import read_control
from shiftfit.adapters.control.sides import ControlFields
from shiftfit.adapters.features import VectorSource
from shiftfit.adapters.feedback import Feedback
from shiftfit.core import Frame, Frames, ShiftFitError
from shiftfit.core.control.control import Role
from support.layers import memory_layer, run, save, write_pairs
from support.lists import CASES


def read(layer, kind="transformation", expected=None, **fields):
    layer = layer if isinstance(layer, QgsVectorLayer) else QgsVectorLayer(str(layer), "in")
    feedback = Feedback(QgsProcessingFeedback())
    return read_control(VectorSource.of(layer), kind, ControlFields(**fields), feedback, expected)


def test_a_fit_obeys_enable_in_any_format(tmp_path):
    assert run("fit", INPUT=CASES / "enable.csv")["POINTS_USED"] == 17
    package = save(QgsVectorLayer(str(CASES / "enable.csv")), tmp_path / "in.gpkg")
    assert len(read(package).control.rows(Role.control)) == 17


@pytest.mark.parametrize(
    ("name", "row", "expected"),
    [("utf8.csv", 0, "Å1"), ("west.csv", 0, "Ö0"), ("multiline.csv", 2, "bolt\nin rock")],
)
def test_a_fit_reads_the_ids_that_the_import_reads(name, row, expected):
    assert read(CASES / name).control.ids[row] == expected


def test_a_csv_file_may_have_a_title_and_the_import_s_names(tmp_path):
    (tmp_path / "in.csv").write_text(
        "Sheet 4\n\nName;lon;lat;col;row\nA;8,5;47,5;90;70\nB;9;48;9;7\n"
    )
    control = read(tmp_path / "in.csv").control
    assert (control.ids[0], control.frames.source.unit) == ("A", "pixels")
    assert [*control.source[:, 0], *control.target[:, 0]] == [90, -70, 8.5, 47.5]


def test_a_surface_is_the_new_height_less_the_old():
    layer = memory_layer("Point?field=old:double&field=new:double", [("POINT(1 2)", 10.0, 10.25)])
    assert read(layer, "surface", from_field="old", to_field="new").control.target.item() == 0.25
    with pytest.raises(ShiftFitError, match="not both"):
        read(layer, "surface", from_field="old", to_field="new", value_field="new")


def test_a_site_s_heights_come_from_z_and_a_mark_may_lack_either_part():
    layer = memory_layer(
        "PointZ?field=dst_x:double&field=dst_y:double&field=dst_z:double",
        [("POINT Z(1 2 3)", 4.0, 5.0, None), ("POINT Z(7 8 9)", None, None, 10.5)],
    )
    site = read(layer, "site")
    assert site.control.roles.tolist() == [Role.control, Role.incomplete]
    assert np.array_equal(site.heights.target, [[np.nan, 1.5]], equal_nan=True)


def test_only_check_points_may_lack_heights_and_theirs_are_in_the_model_s_unit(tmp_path):
    with pytest.raises(ShiftFitError, match="SOURCE_Z and TARGET_Z"):
        read(CASES / "ctl.csv", "site")
    frames = Frames(Frame(unit="m"), Frame(unit="ft"))
    assert read(CASES / "ctl.csv", "site", frames).heights is None
    (tmp_path / "in.csv").write_text("src_x,src_y,dst_x,dst_y,src_z,dst_z\n1,2,3,4,30.48,101\n")
    assert read(tmp_path / "in.csv", "site", frames).heights.target.item() == pytest.approx(1)


def test_unit_names_a_local_grid_and_may_not_contradict_a_crs():
    assert read(CASES / "ctl.csv", unit="ft").control.frames.target.unit_size == 0.3048
    with pytest.raises(ShiftFitError, match="UNIT is 'ft'"):
        read(CASES / "ctl.csv", unit="ft", target_crs=Frame(wkt="any", unit="m"))


def test_a_header_may_tell_its_fields_apart_by_letter_case(tmp_path):
    (tmp_path / "in.csv").write_text("x,y,h,X,Y,H\n1.5,2.5,50.5,11.5,22.5,3.5\n")
    sides = {"source_x": "x", "source_y": "y", "source_z": "h", "target_z": "H"}
    for x, y in (("X", "Y"), ("X_1", "Y_1")):  # The second as a delimited text layer names them.
        found = read(tmp_path / "in.csv", "site", target_x=x, target_y=y, **sides)
        assert [*found.control.target[:, 0], found.heights.target.item()] == [11.5, 22.5, -47]


def test_the_same_fields_are_not_both_source_and_target():
    layer = memory_layer("None?field=x:double&field=y:double", [(None, 1.0, 2.0)])
    with pytest.raises(ShiftFitError, match="both fields 'x' and 'y'"):
        read(layer, source_x="x", source_y="y", target_x="X", target_y="Y")


@pytest.mark.parametrize("kind", ["site", "surface"])
@pytest.mark.parametrize(
    ("old", "new", "shifts"),
    [
        ([550, 552, 551, 555], [503, 0, 0, -9999], [-47, np.nan, np.nan, np.nan]),
        ([550, 552, 547, 555], [3, 5, 0, 8], [-547] * 4),
        ([47, 47, 47, 47], [0, 0, 0, 0], [-47] * 4),
    ],
)
def test_a_height_that_only_fills_a_gap_is_none(tmp_path, kind, old, new, shifts):
    points = np.array([[0, 0], [90, 0], [90, 90], [0, 90.0]])
    found = read(write_pairs(tmp_path / "in.csv", points, points + 5, src_z=old, dst_z=new), kind)
    np.testing.assert_array_equal((found.heights or found.control).target[0], shifts)
