"""Made-up jobs of 4 to 12 marks under random settings, from the fit to the inverse."""

import pickle
import re

import numpy as np
import pytest

from shiftfit.core import Frame, Frames, fit_site, fit_transformation, load_model
from shiftfit.core.options import CRITERIA
from shiftfit.core.report import fit_report

METRES, DEGREES = Frame(unit="m", unit_size=1.0), Frame(unit="degrees", geographic=True)
METRES_PER_DEGREE = np.array([55_800, 111_400, 1])
TOLERANCE = 0.05


def job(seed):
    """(n, 3) sources, (n, 3) targets and the keywords of a fit."""
    rng = np.random.default_rng(seed)
    count = rng.integers(4, 13)
    source = rng.uniform(0, 1000, (count, 3))
    if rng.random() < 0.3:
        source = np.r_[source, source[:2]]
    z = source[:, :2] @ [1, rng.choice([1j, 1j, -1j])]
    moved = z * np.exp(2j) + rng.choice([0, 1e-6]) * z * z + 5000
    target = np.c_[moved.real, moved.imag, source[:, 2] + 1e-4 * z.real]
    target += rng.normal(0, 0.01, target.shape)
    keywords = {
        "criterion": CRITERIA[seed % len(CRITERIA)],
        "kind": rng.choice(["auto", "auto", "polynomial", "conformal"]),
        "sigma": rng.choice([0.01, 0.02], len(source)) if rng.random() < 0.3 else None,
        "check_ids": ["3"] if count > 6 else [],
        "frames": Frames(METRES, METRES),
    }
    if rng.random() < 0.4:
        source = source / METRES_PER_DEGREE + [10, 60, 0]
        keywords["frames"] = Frames(DEGREES, METRES)
    return source, target, keywords


@pytest.mark.parametrize("seed", range(16))
def test_a_small_job_is_reported_saved_applied_and_inverted(seed, tmp_path):
    source, target, keywords = job(seed)
    fitter, axes = (fit_site, 3) if seed % 3 == 0 else (fit_transformation, 2)
    source, target = source[:, :axes], target[:, :axes]
    fit = fitter(source, target, tolerance=TOLERANCE, **keywords)
    assert not fit.excluded
    assert not re.search(r"\b(nan|inf|None)\b", re.sub(r"<[^>]*>", " ", fit_report(fit)))
    assert pickle.loads(pickle.dumps(fit)).passed == fit.passed

    fit.model.save(tmp_path / "model.json")
    model, used = load_model(tmp_path / "model.json"), np.array(fit.points.role_names) == "control"
    moved = model.transform(source[used])
    errors = (target[used] - moved)[:, :2]
    assert errors == pytest.approx(fit.points.residuals[used], abs=1e-6)
    assert not fit.passed or np.sqrt((errors**2).sum(axis=1).mean()) < TOLERANCE
    back = model.transform(moved, inverse=True, buffer=1e-6)
    scale = METRES_PER_DEGREE[:axes] if keywords["frames"].source.geographic else 1
    assert np.abs((back - source[used]) * scale).max() < 1e-5
