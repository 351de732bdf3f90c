from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm

from shiftfit.core import ShiftFitError, fit_curve
from support.truth import findings, noise

CASE = Path(__file__).parents[2] / "cases" / "curve_relative_noise.csv"
X, Y = np.loadtxt(CASE, delimiter=",", skiprows=1).T


def test_a_calibration_loses_no_standard_and_is_advised_to_weight_them():
    fit = fit_curve(X, Y)
    assert fit.excluded == [] and "RELATIVE" in findings(fit)["relative_noise"]


def test_relative_is_least_squares_with_true_sigmas_proportional_to_y():
    fit, peer = fit_curve(X, Y, relative=True), sm.WLS(Y, np.vander(X, 2), Y**-2).fit()
    assert (fit.best_degree, fit.excluded) == (1, [])
    assert fit.model.predict(X) == pytest.approx(peer.fittedvalues)
    assert fit.control.sigma == pytest.approx(Y * peer.scale**0.5)
    assert not {"relative_noise", "sigma_mismatch"} & set(findings(fit))


def test_a_blank_gets_the_weight_of_the_least_standard():
    sigma = fit_curve([0, *X], [-0.002, *Y], relative=True).control.sigma
    assert sigma[0] == sigma[1]


def test_a_blunder_is_found_under_either_kind_of_noise():
    x = X.repeat(2)
    constant, relative = 36 * x + noise(20, 1), 36 * x * (1 + noise(20, 0.02))
    constant[15] += 60
    relative[15] *= 2
    assert fit_curve(x, constant).excluded == fit_curve(x, relative).excluded == ["16"]
    assert "relative_noise" not in findings(fit_curve(x, constant))


@pytest.mark.parametrize(
    ("y", "keywords", "message"), [(Y - 500, {}, "one sign"), (Y, {"sigma": 1}, "without sigmas")]
)
def test_relative_is_refused_where_it_has_no_meaning(y, keywords, message):
    with pytest.raises(ShiftFitError, match=message):
        fit_curve(X, y, relative=True, **keywords)
