import shutil

import numpy as np
import pytest
from osgeo import ogr, osr
from qgis.core import QgsProcessingFeedback

from shiftfit.adapters.applying import STAMP, DataFacts, prepare
from shiftfit.adapters.crs import frame_of_reference
from shiftfit.adapters.feedback import Feedback
from shiftfit.core import Frame, Frames, ShiftFitError, fit_site, fit_surface, fit_transformation
from shiftfit.core.apply.transformer import Transformer
from support.layers import run, vertices
from support.truth import control, inside, scattered
from tools.session import ROOT

CASES = ROOT / "test" / "cases"
POINT = np.append(inside(1), 100)[:, None]


def frame(code):
    if not code:
        return Frame()
    reference = osr.SpatialReference()
    reference.SetFromUserInput(f"EPSG:{code}")
    return frame_of_reference(reference)


def surface(shift, unit, code, places=None):
    places = scattered(6) if places is None else places
    return fit_surface(places, [shift] * 6, frames=Frames(frame(code), Frame(unit=unit))).model


def prepared(model, code, band="", stamp="", **settings):
    data = DataFacts("data", frame(code), True, band, stamp)
    return prepare(Transformer(model, **settings), data, Feedback(QgsProcessingFeedback()))


@pytest.mark.parametrize(
    ("shift", "unit", "code", "band", "chosen", "height"),
    [
        (250, "mm", "26913+5703", "", "", 100.25),
        (250, "mm", "26913", "", "metres", 100.25),
        (25, "cm", "26913", "m", "", 100.25),
        (1, "m", "26913+6360", "", "", 100 + 3937 / 1200),
        (1, "m", "26913", "foot", "", 100 + 1 / 0.3048),
        (1, "m", "26913", "", "", 101),
        (1, "ft", "2232", "", "", 101),
        (1, "m", "2232", "", "US ft", 100 + 3937 / 1200),
        (1, "", "26913", "", "", 101),
        (1, "ft", "", "", "", 101),
    ],
)
def test_a_surface_is_converted_to_the_unit_of_the_heights(shift, unit, code, band, chosen, height):
    model = surface(shift, unit, code.split("+")[0])
    there = prepared(model, code, band, height_unit=chosen)
    moved = there.transformer.apply(POINT)[0]
    assert moved[2, 0] == pytest.approx(height, abs=1e-9) and not there.frame.height_unit
    back = prepared(model, code, band, height_unit=chosen, inverse=True).transformer.apply(moved)
    assert back[0] == pytest.approx(POINT, abs=1e-9)


@pytest.mark.parametrize(
    ("unit", "code", "band", "chosen", "message"),
    [
        ("mm", "26913", "", "", "Give HEIGHT_UNIT"),
        ("m", "2232", "", "", "positions are in US ft. Give HEIGHT_UNIT"),
        ("ft", "26913", "", "", "Give HEIGHT_UNIT"),
        ("m", "26913", "fathom", "", "no known unit"),
        ("m", "26913", "", "yards", "is not known"),
        ("m", "26913+5703", "", "ft", "Correct or remove"),
        ("", "2232", "m", "", "Fit the surface again with UNIT"),
        ("", "26913+6360", "", "", "Fit the surface again with UNIT"),
        ("cubits", "26913+5703", "", "", "cannot be converted"),
    ],
)
def test_a_unit_of_height_is_never_guessed(unit, code, band, chosen, message):
    with pytest.raises(ShiftFitError, match=message):
        prepared(surface(1, unit, code.split("+")[0]), code, band, height_unit=chosen)


@pytest.mark.parametrize(("code", "result"), [("3901", "N60"), ("2393", None)])
def test_unchanged_heights_keep_their_own_vertical_crs_or_none(code, result):
    model = fit_transformation(*control(), frames=Frames(frame(3901), frame(3903))).model
    found = prepared(model, code).frame
    assert "N2000" not in found.wkt and "TM35FIN" in found.wkt
    assert result in found.wkt if result else not found.height_unit


def test_a_surface_takes_only_the_heights_that_it_starts_from():
    model = surface(0.3, "m", 3901)
    with pytest.raises(ShiftFitError, match="takes the heights of"):
        prepared(model, "2393+3900")
    with pytest.raises(ShiftFitError, match="Clear INVERSE"):
        prepared(model, 3901, inverse=True)
    back = prepared(model, "2393+3900", inverse=True).transformer.apply(POINT)[0]
    assert back[2, 0] == pytest.approx(99.7)


def test_a_surface_applies_in_any_crs_of_its_datum():
    angles = (scattered(6) - scattered(6)[0]) / 1000 + [26.5, 60]
    model = fit_surface(
        angles, angles[:, 0] - 26, frames=Frames(frame(4258), Frame(unit="m"))
    ).model
    on_meridian = np.array([[500_000.0], [6_700_000], [100]])
    assert prepared(model, 25835).transformer.apply(on_meridian)[0][:, 0] == pytest.approx(
        [500_000, 6_700_000, 101], abs=1e-3
    )
    in_3d = prepared(model, 4937)
    assert in_3d.transformer.apply(np.array([[27.0], [60.5], [100]]))[0][2] == pytest.approx(
        101, abs=1e-3
    )
    assert in_3d.frame.code == "EPSG:4258"
    with pytest.raises(ShiftFitError, match="source CRS is EPSG:4258"):
        prepared(model, 2393)


def test_a_site_converts_heights_and_labels_them():
    source = np.c_[scattered(6), np.arange(6)]
    frames = Frames(frame(3901), frame(3903))
    model = fit_site(source, source + np.array([10, 20, 0.3]), frames=frames).model
    found = prepared(model, 2393, height_unit="ft")
    assert found.transformer.apply(POINT)[0][2] == pytest.approx(30.78)
    assert (found.frame.code, found.height_unit) == ("EPSG:3903", "m")


def test_a_model_is_refused_on_its_own_output_until_it_is_undone():
    model, other = surface(1, "m", ""), surface(2, "m", "")
    stamp = prepared(model, "").metadata[STAMP]
    stamp = prepared(other, "", stamp=stamp).metadata[STAMP]
    assert model.checksum in stamp
    with pytest.raises(ShiftFitError, match="through this model already"):
        prepared(model, "", stamp=stamp)
    stamp = prepared(model, "", stamp=stamp, inverse=True).metadata[STAMP]
    with pytest.raises(ShiftFitError, match="through this model already"):
        prepared(model, "", stamp=stamp, inverse=True)
    assert prepared(model, "", stamp=stamp).metadata[STAMP].endswith(model.checksum)


@pytest.mark.parametrize(
    ("table", "unit", "layer", "height"),
    [("mm.csv", "mm", "z_m.gpkg", 100.25), ("us.csv", "m", "z_ft.gpkg", 5003.28)],
)
def test_a_layers_heights_gain_a_surface_in_another_unit(table, unit, layer, height, tmp_path):
    fields, model = {"X_FIELD": "x", "Y_FIELD": "y", "VALUE_FIELD": "dz"}, tmp_path / "model.json"
    run(
        "fitsurface", INPUT=CASES / table, SOURCE_CRS="EPSG:26913", UNIT=unit, MODEL=model, **fields
    )
    moved = run(
        "transformvector",
        INPUT=shutil.copy(CASES / layer, tmp_path),
        MODEL=model,
        OUTPUT=tmp_path / "out.gpkg",
    )
    assert vertices(moved["OUTPUT"])[0, 2] == pytest.approx(height, abs=0.005)


def test_a_layers_unchanged_heights_keep_their_vertical_crs(tmp_path):
    model, output = tmp_path / "model.json", tmp_path / "out.gpkg"
    run("fit", INPUT=CASES / "ctl.csv", SOURCE_CRS="EPSG:3901", TARGET_CRS="EPSG:3903", MODEL=model)
    run(
        "transformvector",
        INPUT=shutil.copy(CASES / "z_n60.gpkg", tmp_path),
        MODEL=model,
        OUTPUT=output,
    )
    dataset = ogr.Open(str(output))
    wkt = dataset.GetLayer(0).GetSpatialRef().ExportToWkt()
    assert "TM35FIN" in wkt and "N60" in wkt and "N2000" not in wkt
