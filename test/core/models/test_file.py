import json
import re
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pytest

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


def fields(section, path=()):
    """The path to every field of a document, however deep."""
    inner = section.items() if isinstance(section, dict) else enumerate(section)
    for key, value in inner:
        yield (*path, key)
        if isinstance(value, dict) or key == "parts":
            yield from fields(value, (*path, key))


@pytest.mark.parametrize("junk", [None, "x", -1, 1e999, [], [[1.5]], {}, True], ids=repr)
@pytest.mark.parametrize("name", ["v1_corrected_surface", "v2_site", "v2_projective"])
def test_any_spoiled_field_is_refused_or_changes_no_coordinate(name, junk, tmp_path):
    path = STORED / f"{name}.json"
    sound = load_model(path)
    places = sound.hull.interior_points(3)
    places = np.vstack([places, [1, 2, 3]]) if sound.heights else places
    expected = sound.evaluate(places, False, "fallback", 0)[0]
    for *parents, key in fields(json.loads(path.read_text())):
        document = json.loads(path.read_text())
        reduce(getitem, parents, document)[key] = junk
        (tmp_path / "spoiled.json").write_text(json.dumps(document))
        try:
            model = load_model(tmp_path / "spoiled.json")
        except ShiftFitError:
            continue
        assert (model.evaluate(places, False, "fallback", 0)[0] == expected).all()


@pytest.mark.parametrize("path", sorted(STORED.glob("v2_*.json")), ids=lambda path: path.stem)
def test_every_field_is_documented(path):
    page = (ROOT / "docs" / "model-file.md").read_text()
    names = {name for *_, name in fields(json.loads(path.read_text())) if isinstance(name, str)}
    assert [name for name in names if f"`{name}`" not in page] == []


RESULTS = json.loads((STORED / "results.json").read_text())


@pytest.mark.parametrize("name", RESULTS)
def test_a_stored_file_gives_the_coordinates_that_it_gave_when_it_was_saved(name):
    """Inside the hull, in the blend and far outside; to a micrometre, also in degrees."""
    model, (places, results) = load_model(STORED / f"{name}.json"), RESULTS[name]
    within = 1e-11 if model.frames.target.geographic else 1e-6
    apply = model.transform if model.kind == "transformation" else model.predict
    assert np.abs(apply(places, outside="fallback") - results).max() < within
    if model.kind == "transformation":
        back = model.transform(results, inverse=True, outside="fallback")
        assert back == pytest.approx(np.array(places), abs=1e-7, rel=0)
