import json
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shiftfit.core import ErrorField, ShiftFitError, fit_transformation, load_model
from support.truth import bend, height, inside, ripple, rippled
from tools.session import ROOT

STORED = Path(__file__).parents[2] / "models"
CORRECTED = STORED / "v1_corrected.json"


@pytest.mark.parametrize(
    ("name", "truth", "tolerance"),
    [
        ("transformation", bend, 1e-8),
        ("helmert", lambda p: p @ [[0.6, 0.9], [-0.9, 0.6]], 1e-7),
        ("surface", height, 1e-12),
        ("corrected", lambda p: bend(p) + ripple(p), 0.15),
        ("corrected_surface", lambda p: height(p) + ripple(p)[:, 0], 0.15),
    ],
)
def test_a_stored_version_1_file_opens_whole(name, truth, tolerance, tmp_path):
    path = STORED / f"v1_{name}.json"
    model = load_model(path)
    apply = model.transform if model.kind == "transformation" else model.predict
    assert apply(inside(20)) == pytest.approx(truth(inside(20)), abs=tolerance)
    stored = json.loads(path.read_text())["control"]
    if name == "corrected":
        assert (
            pytest.approx(np.array(stored["target"]), abs=1e-8)
            == apply(np.transpose(stored["source"])).T
        )
    model.save(tmp_path / "again.json")
    again = load_model(tmp_path / "again.json")
    assert (again.formula(inside(20).T) == model.formula(inside(20).T)).all()
    assert again.control.ids == stored["ids"] and again.checksum == model.checksum


def test_a_stored_version_1_curve_opens():
    assert load_model(STORED / "v1_curve.json").predict([2.5]) == pytest.approx([7.25])


def test_a_saved_model_gives_the_same_results_to_the_last_bit(tmp_path):
    model = fit_transformation(*rippled(), correction="smooth", sigma=0.01).model
    model.save(tmp_path / "model.json")
    loaded, points = load_model(tmp_path / "model.json"), inside(500)
    assert (loaded.transform(points) == model.transform(points)).all()
    assert ErrorField(loaded).rmse(points) == pytest.approx(ErrorField(model).rmse(points))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: re.sub(r'("centre": \[)3', r"\g<1>4", text), "checksum"),
        (lambda text: text.replace('"hull"', '"area"'), "'hull' is missing"),
        (lambda text: text.replace('"version": 1', '"version": 3'), "newer ShiftFit"),
        (lambda text: '{"type": "FeatureCollection"}', "not a ShiftFit model"),
        (lambda text: "id,x,y\n", "not a ShiftFit model"),
        (lambda text: "[" * 100_000, "not a ShiftFit model"),
    ],
)
def test_a_bad_file_says_what_is_wrong_with_it(spoil, message, tmp_path):
    (tmp_path / "bad.json").write_text(spoil(CORRECTED.read_text()))
    with pytest.raises(ShiftFitError, match=message):
        load_model(tmp_path / "bad.json")


def test_reformatting_does_no_harm(tmp_path):
    text = json.dumps(json.loads(CORRECTED.read_text()), indent=4, sort_keys=True)
    (tmp_path / "pretty.json").write_text(text, "utf-8-sig")
    assert load_model(tmp_path / "pretty.json").name == load_model(CORRECTED).name


def fields(document):
    for key, value in document.items():
        yield (key,)
        yield from ((key, inner) for inner in value) if isinstance(value, dict) else ()


FIELDS = list(fields(json.loads(CORRECTED.read_text())))


@given(st.sampled_from([None, "x", -1, 1e999, [], [[1.5]], {}, True]))
def test_any_spoiled_field_is_refused_or_changes_no_coordinate(tmp_path, junk):
    expected = load_model(CORRECTED).transform(inside(3))
    for *parents, key in FIELDS:
        document = json.loads(CORRECTED.read_text())
        (document[parents[0]] if parents else document)[key] = junk
        (tmp_path / "spoiled.json").write_text(json.dumps(document))
        try:
            model = load_model(tmp_path / "spoiled.json")
        except ShiftFitError:
            continue
        assert (model.transform(inside(3)) == expected).all()


def test_every_field_is_documented():
    page = (ROOT / "docs" / "model-file.md").read_text()
    assert [field for field in FIELDS if f"`{field[-1]}`" not in page] == []
