import numpy as np
import pytest

from shiftfit.core import fit_transformation
from support.truth import ORIGIN, bend, control, findings, noise, rippled, scattered


def ring():
    angles = np.linspace(0, 6.2, 40)
    source = ORIGIN + 500 * np.c_[np.cos(angles), np.sin(angles)] + noise((40, 2), 5)
    return source, bend(source, 1) + noise((40, 2))


def off_a_line():
    source = ORIGIN + np.r_[np.c_[np.arange(14) * 70, noise(14, 0.5)], [(400, 900)]]
    return source, bend(source, 1) + noise((15, 2))


@pytest.mark.parametrize(
    ("code", "pairs", "options"),
    [
        ("loses_to_baseline", control(30, 1), {"min_degree": 3, "max_degree": 3}),
        ("collapsed", control(sd=0), {}),
        ("condition", control(), {"max_condition": 30}),
        ("thin_control", control(16), {}),
        ("high_degree", (scattered(90), scattered(90) + ((scattered(90) - ORIGIN) / 900) ** 4), {}),
        ("correlated", rippled(), {"max_degree": 3}),
        ("gaps", ring(), {}),
        ("unchecked", off_a_line(), {"kind": "polynomial"}),
        ("mirrored", (scattered(50), control()[1][:, ::-1]), {}),
        (
            "folds",
            (scattered(50), (scattered(50) - ORIGIN - 300) ** 2),
            {"min_degree": 2, "max_degree": 2},
        ),
        ("sigma_mismatch", control(), {"sigma": 0.001}),
        ("maybe_degrees", (scattered(50), (control()[1] - control()[1][0]) * 1e-3), {}),
    ],
)
def test_each_finding_is_made_where_it_applies(code, pairs, options):
    assert code in findings(fit_transformation(*pairs, **options))


def test_good_control_seldom_has_findings():
    assert sum(bool(fit_transformation(*control(seed=seed)).findings) for seed in range(20)) <= 2


def test_three_mirrored_points_get_the_mirrored_helmert_model():
    source = scattered(4)[:3]
    fit = fit_transformation(source, source[:, ::-1])
    assert fit.model.name == "conformal 1" and fit.validation_rmse < 1e-6
