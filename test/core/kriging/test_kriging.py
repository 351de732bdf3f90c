"""The algebra against dense textbook formulas."""

import numpy as np
import pytest
from scipy.special import gamma, kv

from shiftfit.core.kriging import likelihood, prior
from shiftfit.core.kriging.covariance import FORMULAS, MATERN, Covariance
from shiftfit.core.kriging.system import Hypothesis, Kriging, Marks, Places


def marks_in_disc(count, seed=0):
    rng = np.random.default_rng(seed)
    x, y = positions = rng.uniform(-0.7, 0.7, (2, count))
    shifts = (x + 1j * y) ** 2 + 0.3 * np.sin(4 * x) + rng.normal(0, 0.02, count) * (1 + 1j)
    return Marks(positions, shifts, rng.uniform(0.5, 2, count))


def dense(hypothesis, a, b, wide=1e7):
    """The whole covariance, with a very wide prior for the free terms."""
    own, other = (prior.design(p[0] + 1j * p[1], hypothesis.terms) for p in (a, b))
    variances = 1 / np.where(hypothesis.precisions, hypothesis.precisions, 1 / wide)
    return hypothesis.covariance.between(a, b) + (own * variances) @ other.conj().T


def at_marks(hypothesis, marks):
    signal = dense(hypothesis, marks.positions, marks.positions)
    return signal + np.diag(hypothesis.noise / marks.weights)


@pytest.mark.parametrize("smoothness", MATERN)
def test_covariance_is_matern(smoothness):
    distances = np.array([0.5, 3, 20])
    t = np.sqrt(2 * smoothness) * distances / 7
    expected = 2 ** (1 - smoothness) / gamma(smoothness) * t**smoothness * kv(smoothness, t)
    assert Covariance(smoothness, 7)(distances**2) == pytest.approx(expected)


@pytest.mark.parametrize("smoothness", FORMULAS)
def test_the_taylor_series_follows_the_covariance(smoothness):
    covariance, steps = Covariance(smoothness, 4), np.array([-0.05, 0, 0.05])
    series = np.polyval(covariance.taylor(1.5, 4)[::-1], steps)
    assert series == pytest.approx(covariance(1.5**2 * (1 + steps)), abs=1e-8)


@pytest.mark.parametrize("smoothness", FORMULAS)
@pytest.mark.parametrize("count", [12, 300])
def test_kriging_is_the_conditional_normal_distribution(smoothness, count):
    marks, places = marks_in_disc(count), marks_in_disc(5, 1).positions
    terms, precisions = np.array([0, 1, 2, 3, 6]), np.array([0, 0, 0.5, 0.1, 2])
    hypothesis = Hypothesis(Covariance(smoothness, 4), 0.01, terms, precisions)
    solution, inverse = Kriging.solve(marks, hypothesis), np.linalg.inv(at_marks(hypothesis, marks))
    shared = dense(hypothesis, places, marks.positions)
    gain = np.linalg.solve(at_marks(hypothesis, marks), shared.conj().T).conj().T
    assert solution.at(Places(places, marks, 0.1))[0] == pytest.approx(
        gain @ marks.shifts, abs=1e-4
    )
    left = dense(hypothesis, places, places) - gain @ shared.conj().T
    assert solution.covariance(Places(places, marks, 0.1)) / solution.scale == pytest.approx(
        left, abs=1e-5
    )
    partners = np.roll(np.arange(count), 1)
    assert solution.precision(partners) == pytest.approx(inverse[range(count), partners], abs=1e-2)


def test_the_probabilities_follow_the_restricted_likelihood():
    marks = marks_in_disc(15)
    evidence = likelihood.Evidence.of(marks, 2, 2, 1)
    parts, gaps = list(prior.local_parts(15).values()), []
    for part, trend, noise in [(0, 0, 9), (4, 7, 12), (7, 3, 8), (11, 9, 10), (2, 28, 14)]:
        whole = at_marks(evidence._hypothesis(part, trend, noise), marks)
        misfit = np.vdot(marks.shifts, np.linalg.solve(whole, marks.shifts)).real
        log_likelihood = -13 * np.log(misfit) - np.linalg.slogdet(whole)[1]
        chance = parts[part] * evidence.trends[trend].chance
        own = np.log(evidence.probabilities[part, trend, noise] / chance) / likelihood._TEMPER
        gaps.append(own - log_likelihood)
    assert np.ptp(gaps) < 1e-2
