import json

import numpy as np
import pyproj
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shiftfit.core import BaseGrid
from shiftfit.core.geometry.local_plane import LocalPlane
from shiftfit.core.geometry.mapping import Chain, Sum
from shiftfit.core.geometry.polynomial import Basis, Polynomial
from shiftfit.core.geometry.projective import Projective
from shiftfit.core.models.sections import read_mapping

DEGREE = np.radians(1)
PLACES = np.random.default_rng(0).uniform(0, 1, (2, 1000)) + np.array([[10], [50]])
BASIS = Basis.around(PLACES)
PLANE = LocalPlane(10.5, 50.5, 6377397.155, 1 / 299.1528128, DEGREE)
CUBIC = Polynomial(BASIS, 3, np.random.default_rng(1).normal(size=(2, 10)))
SLANTED = Projective(BASIS, BASIS, np.array([[1, 0.2, 0], [0.1, 1.3, 0], [0.3, -0.5, 1]]))
SWAP = Polynomial.linear(np.zeros((2, 1)), np.array([[0.0, 2], [3, 0]]), np.ones((2, 1)))
MAPPINGS = {
    "polynomial": CUBIC,
    "projective": SLANTED,
    "plane": PLANE,
    "sum": Sum((CUBIC, SLANTED)),
    "chain": Chain((PLANE, SWAP, PLANE.exact_inverse)),
    "grid": BaseGrid.regular(np.arange(12.0).reshape(3, 4) ** 2, (10, 51), (0.4, -0.5)),
}


@pytest.mark.parametrize("name", MAPPINGS)
def test_a_mapping_survives_the_model_file_and_ignores_its_batch(name):
    mapping = MAPPINGS[name]
    again = read_mapping(json.loads(json.dumps(mapping.encoded())))
    whole = mapping(PLACES)
    for count in (1, 3, 17, 1000):
        assert (again(PLACES[:, -count:]) == whole[:, -count:]).all()


@pytest.mark.parametrize("name", ["projective", "plane", "chain"])
def test_an_exact_inverse_returns_every_point(name):
    mapping = MAPPINGS[name]
    assert np.abs(mapping.exact_inverse(mapping(PLACES)) - PLACES).max() < 1e-12


@pytest.mark.parametrize("name", ["polynomial", "projective", "sum"])
def test_the_described_formula_gives_the_results(name):
    text = MAPPINGS[name].describe("xy", "XY").replace("\n ", " ").replace("^", "**")
    variables = dict(zip("xy", PLACES))
    exec(text, variables)
    assert np.array([variables["X"], variables["Y"]]) == pytest.approx(MAPPINGS[name](PLACES))


@given(st.floats(-180, 180), st.floats(-85, 85), st.sampled_from([0.0, 1 / 297, 1 / 298.257]))
def test_the_local_plane_is_that_of_proj(longitude, latitude, flattening):
    plane = LocalPlane(longitude, latitude, 6378137.0, flattening, DEGREE)
    points = 8 * (PLACES[:, :50] - BASIS.centre) + [[longitude], [latitude]]
    assert np.abs(plane(points) - pyproj.Proj(plane.definition)(*points)).max() < 1e-6


def test_past_its_horizon_a_projective_mapping_has_no_results():
    places = 20 * (PLACES - BASIS.centre) + BASIS.centre
    a, b, c = SLANTED.horizon
    is_seen = a * places[0] + b * places[1] + c > 0
    assert 0.3 < is_seen.mean() < 0.7
    assert (np.isfinite(SLANTED(places)[0]) == is_seen).all()


def test_a_base_grid_is_bilinear_and_holds_its_rim():
    found = MAPPINGS["grid"](np.array([[10.0, 10.2, 10.6, 99], [51, 51, 50.75, -99]]))
    assert found[0] == pytest.approx([0, 0.5, (1 + 4 + 25 + 36) / 4, 121])
