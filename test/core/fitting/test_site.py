import pickle

import numpy as np
import pytest

from shiftfit.core import (
    BaseGrid,
    Frame,
    Frames,
    OutsideError,
    ShiftFitError,
    fit_site,
    load_model,
)
from shiftfit.core.fitting.site import calibration
from support.truth import ORIGIN, findings, inside, noise, scattered

METRES, FEET = Frame(unit="m", unit_size=1.0), Frame(unit="ft", unit_size=0.3048)
TURN = 1.00005 * np.exp(1j * np.radians(30))


def on_terrain(places):
    return np.c_[places, 560 + 9 * np.sin((places - ORIGIN) @ [0.01, 0.007])]


def on_site(points):
    """Turned by 30 degrees, scaled by 50 ppm, and tilted by 20 ppm east and -35 ppm north."""
    offsets = points[:, :2] - ORIGIN
    turned = offsets @ [1, 1j] * TURN + (1000 + 5000j)
    return np.c_[turned.real, turned.imag, points[:, 2] - 460 + offsets @ [20e-6, -35e-6]]


SOURCE, PLACES = on_terrain(scattered(14)), on_terrain(inside(50))
TARGET = on_site(SOURCE) + noise(SOURCE.shape, 0.001)


def test_one_model_moves_positions_and_heights_both_ways(tmp_path):
    fit = fit_site(SOURCE, TARGET, tolerance=0.01, vertical_tolerance=0.01)
    fit.model.save(tmp_path / "site.json")
    model = pickle.loads(pickle.dumps(load_model(tmp_path / "site.json")))
    moved = model.transform(PLACES)
    assert fit.passed and model.checksum == fit.model.checksum
    assert moved == pytest.approx(on_site(PLACES), abs=0.002)
    assert (model.transform(PLACES[:, :2]) == moved[:, :2]).all()
    assert model.transform(moved, inverse=True) == pytest.approx(PLACES, abs=1e-7)
    assert model.transform(TARGET, inverse=True) == pytest.approx(SOURCE, abs=0.005)


def test_the_calibration_gives_rotation_scale_and_tilt():
    found = calibration(fit_site(SOURCE, TARGET))
    assert found.rotation == pytest.approx(30, abs=1e-4)
    figures = found.scale_ppm, found.tilt_east_ppm, found.tilt_north_ppm
    assert figures == pytest.approx((50, 20, -35), abs=2)


def test_a_blunder_or_a_gap_in_one_part_leaves_the_other_in():
    target = TARGET.copy()
    target[5, 0] += 1
    target[6, 2] += 1
    target[7, :2] = target[8, 2] = np.nan
    fit = fit_site(SOURCE, target)
    assert (fit.excluded, fit.heights.excluded) == (["6"], ["7"])
    assert (fit.model.accuracy.points, fit.heights.model.accuracy.points) == (12, 12)


def test_heights_must_meet_their_own_tolerance():
    target = TARGET + noise(TARGET.shape, 0.05, seed=1) * [0, 0, 1]
    assert not fit_site(SOURCE, target, tolerance=0.01, vertical_tolerance=0.01).passed


def test_a_point_with_a_height_must_lie_among_the_heights():
    target = TARGET.copy()
    target[:4, 2] = np.nan
    fit = fit_site(SOURCE, target)
    assert "heights_cover_less" in findings(fit)
    assert np.isfinite(fit.model.transform(SOURCE[:4, :2])).all()
    assert np.isnan(fit.model.transform(SOURCE[:4], outside="skip")).all()
    with pytest.raises(OutsideError):
        fit.model.transform(SOURCE[:4])


def test_a_site_in_feet_gets_its_heights_in_feet():
    model = fit_site(SOURCE, TARGET / 0.3048, frames=Frames(METRES, FEET)).model
    high = np.c_[PLACES[:, :2], PLACES[:, 2] + 300]
    assert model.transform(high) == pytest.approx(on_site(high) / 0.3048, abs=0.01)


@pytest.mark.parametrize("feet", [(1, 1, 1), (0, 0, 1), (1, 1, 0)])
def test_feet_that_are_not_stated_are_refused(feet):
    with pytest.raises(ShiftFitError, match="feet and metres"):
        fit_site(SOURCE, TARGET / 0.3048 ** np.array(feet))


def test_a_base_grid_carries_what_the_marks_cannot_see():
    x, y = np.meshgrid(np.linspace(0, 1000, 41), np.linspace(0, 1000, 41))
    geoid = BaseGrid.regular(0.1 * np.sin(x / 80) * np.cos(y / 110), ORIGIN, (25, 25))

    def undulating(points):
        return on_site(points) + geoid(points[:, :2].T).T * [0, 0, 1]

    model = fit_site(SOURCE, undulating(SOURCE), base_grid=geoid).model
    assert model.transform(PLACES) == pytest.approx(undulating(PLACES), abs=1e-6)
