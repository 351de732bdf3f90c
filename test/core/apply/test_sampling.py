import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from shiftfit.core.apply.mesh import Mesh
from shiftfit.core.apply.sampling import sample

SHAPE = (40, 50)


def turned(angle, step):
    """A mesh that turns a window about the middle of an image of 48 by 48, and its true places."""
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])

    def places(pixels):
        return np.tensordot(turn, pixels - 22.3, 1) + 24

    counts = np.indices([side // step + 3 for side in SHAPE])[::-1]
    nodes = places(0.5 + (counts - 1) * step)
    mesh = Mesh(nodes, np.ones(nodes.shape[1:], bool), np.zeros((2, 2)), 0.5 - step, step, 0.01)
    return mesh, places(np.indices(SHAPE)[::-1] + 0.5)


@given(st.floats(0, 7), st.sampled_from([1, 4, 32]), st.integers(1, 4))
def test_samples_are_those_of_the_plain_formulas(angle, step, bands):
    image = np.random.default_rng(bands).integers(0, 256, (bands, 48, 48), np.uint8)
    mesh, places = turned(angle, step)
    inside = ((places > 0) & (places < 48)).all(axis=0)
    clear = inside & (np.abs(places % 1 - 0.5) < 0.499).all(axis=0)
    columns, rows = places[:, clear].astype(int)
    assert np.array_equal(
        sample(image, np.zeros(2, int), mesh, SHAPE, False)[:, clear], image[:, rows, columns]
    )
    centres = (places[:, inside] - 0.5).clip(0, 47)
    across, down = np.maximum(1 - np.abs(centres[..., None] - np.arange(48)), 0)
    truth = np.array([((down @ band) * across).sum(axis=1) for band in image.astype(float)])
    errors = sample(image, np.zeros(2, int), mesh, SHAPE, True)[:, inside] - truth
    assert np.abs(errors).max() < 2 and abs(errors.mean()) < 0.2


def test_an_even_colour_stays_exactly_as_it_is():
    image = np.broadcast_to(np.array([0, 1, 254, 255], np.uint8)[:, None, None], (4, 48, 48))
    found = sample(image, np.zeros(2, int), turned(0.3, 8)[0], SHAPE, True)
    assert (found == image[:, :1, :1]).all()
