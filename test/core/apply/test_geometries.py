import struct

import numpy as np
import pytest

from shiftfit.core import ShiftFitError, fit_site
from shiftfit.core.apply.geometries import coordinate_fields, move, positions
from shiftfit.core.apply.transformer import Transformer
from shiftfit.core.apply.wkb import Geometries
from support.truth import ORIGIN, SIDE, SQUARE, bend, exact_model, inside, scattered

PLACES = inside(4)


def lines(*vertices):
    """A line from each array of vertices, with Z if it has three columns."""
    headers = (struct.pack("<BII", 1, 1000 * (v.shape[1] - 2) + 2, len(v)) for v in vertices)
    return Geometries.join([header + v.tobytes() for header, v in zip(headers, vertices)])


def test_a_site_moves_positions_and_those_heights_that_there_are():
    marks = np.column_stack([np.vstack([ORIGIN + SIDE * SQUARE, scattered(8)]), np.arange(12.0)])
    model = fit_site(marks, marks + np.array([10, 20, 0.5])).model
    high = np.column_stack([PLACES, [1.0, 2, np.nan, 4]])
    moved, reach = move(lines(high, PLACES), Transformer(model))
    assert pytest.approx(np.vstack([PLACES] * 2) + np.array([10, 20]), abs=1e-6) == moved.xy().T
    expected = [1.5, 2.5, np.nan, 4.5, *[np.nan] * 4]
    assert moved.z() == pytest.approx(expected, abs=1e-6, nan_ok=True)
    assert (moved.types, reach.tolist()) == ({2, 1002}, [0, 0])


@pytest.mark.parametrize(
    ("degree", "tolerance", "count"),
    [(1, 1e-12, 1), (3, 1e-12, 1), (3, 5e-324, 1), (3, 1e-7, 9000)],
)
def test_a_tolerance_that_cannot_be_met_is_refused_before_any_vertex_is_added(
    degree, tolerance, count, monkeypatch
):
    monkeypatch.delattr(Geometries, "with_midpoints")
    with pytest.raises(ShiftFitError, match=r"DENSIFY .* too fine"):
        move(lines(*[PLACES] * count), Transformer(exact_model(degree), densify=tolerance))


def test_added_vertices_lie_on_the_image_of_their_edge():
    moved, _ = move(lines(PLACES[:2]), Transformer(exact_model(3), densify=1e-4))
    truth = bend(np.linspace(*PLACES[:2], 2**10 + 1), 3)
    gaps = np.linalg.norm(moved.xy().T[:, None] - truth, axis=2).min(axis=1)
    assert len(gaps) > 4 and gaps.max() < 1e-6


def test_only_a_single_point_has_a_position():
    (point,) = Geometries.of_points(np.array([[1.0], [2], [3]])).split()
    several = [struct.pack("<BII", 1, 1004, n) + point * n for n in (1, 2)]
    found = positions(Geometries.join([point, b"", *several, *lines(PLACES[:1]).split()])).T
    assert found[[0, 2]].tolist() == [[1, 2, 3]] * 2 and np.isnan(found[[1, 3, 4]]).all()


def test_fields_of_coordinates_are_told_from_other_numbers():
    x, y = PLACES.T
    columns = {
        "east": x.round(),
        "north": np.where([0, 0, 0, 1], np.nan, y),
        "once": np.r_[x[0], 1, 2, 3],
        "shifted": x + 2,
        "empty": x * np.nan,
    }
    assert coordinate_fields(columns, PLACES.T) == ["east", "north"]
    assert not coordinate_fields({"count": np.array([25.0])}, np.array([[25.3], [60.2]]))
