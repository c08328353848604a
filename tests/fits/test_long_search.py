"""Long data on which a handful of rows carry the information, so that the penalized likelihood has several maxima."""

import numpy as np
import pytest
from oracles import penalized, with_intercept
from scipy.special import log_softmax
from scipy.stats import chi2

import certlogit as cl
from certlogit._families.binomial.jeffreys import Jeffreys

DROP = chi2.ppf(0.95, 1) / 2


def long_design(seed, longest):
    """Thousands of rows, with skewed covariates and indicators of a dozen rows among the columns."""
    rng = np.random.default_rng([10, seed])
    width, n = rng.integers(2, 7), int(np.exp(rng.uniform(np.log(3000), np.log(longest))))

    def column():
        kinds = [
            rng.normal(size=n),
            rng.lognormal(0, rng.uniform(0.5, 2), n),
            rng.random(n) < 0.3,
            rng.random(n) < 0.003,
        ]
        return kinds[rng.integers(4)]

    X = np.column_stack([column() for _ in range(width)]).astype(float)
    eta = X @ (rng.normal(size=width) * rng.choice([1, 5]))
    eta -= np.quantile(eta, rng.choice([0.5, 0.9]))
    return rng, X, eta, (eta > rng.logistic(size=n) * rng.choice([0, 0, 0.05, 1])).astype(float)


def nearly_separated(seed):
    _, X, _, y = long_design(seed, 12000)
    return X, y


def holds(fit, point):
    low, high = fit.conf_int().to_numpy().T
    return (low < point).all() and (point < high).all()


@pytest.mark.parametrize(
    ("seed", "point"),
    [
        (8, [-30656.73, 15288.95, -20977.07, -241.6236, 10166.98, 31876.5, 24717.22]),
        (46, [-453.787, -357.3364, 151.0653]),
        (208, [652.6608, -88.947, -72.25175, 116.8373, 144.5088, -656.1362]),
    ],
)
def test_the_intervals_hold_an_accepted_point_on_a_far_branch(seed, point):
    X, y = nearly_separated(seed)
    fit = cl.firth(X=X, y=y)
    assert penalized(np.array(point), with_intercept(X), y) > fit.penalized_llf - DROP
    assert holds(fit, point)


@pytest.mark.parametrize("shuffled", [False, True])
def test_the_estimate_is_the_highest_of_the_maxima_that_rare_indicators_make(shuffled):
    X, y = nearly_separated(9)
    order = np.random.default_rng(0).permutation(len(y)) if shuffled else slice(None)
    fit = cl.firth(X=X[order], y=y[order])
    rival = np.array([-22.42326, 13.43066, 25.29659, -28.1049, -20.35082, -23.21577, -60.60103])
    assert fit.penalized_llf > penalized(rival, with_intercept(X), y) - 1e-7
    assert fit.optimum.sensitive_to_start
    assert 1 <= fit.optimum.hits < fit.optimum.starts
    assert shuffled or cl.verify(fit.certificate()).ok


def test_starts_that_are_asked_for_come_on_top_of_those_on_a_sample():
    X, y = nearly_separated(46)
    assert cl.firth(X=X, y=y, starts=50).optimum.starts >= cl.firth(X=X, y=y).optimum.starts + 49


def penalized_in_sets(beta, sets, cases):
    """Firth's conditional objective with one case in each set. `sets` is sets x members x columns."""
    log_chance = log_softmax(sets @ beta, axis=1)
    probability = np.exp(log_chance)[..., None]
    spread = ((sets - (probability * sets).sum(axis=1, keepdims=True)) * np.sqrt(probability)).reshape(-1, len(beta))
    return log_chance[cases].sum() + np.linalg.slogdet(spread.T @ spread)[1] / 2


def test_the_intervals_of_many_matched_sets_hold_an_accepted_point_on_a_far_branch():
    point = [-140.7537, -132.9361, 22.68417, -16.37054, 24.75716]
    rng, X, eta, _ = long_design(16, 8000)
    size = rng.choice([2, 4])
    n = len(X) - len(X) % size
    risk = (eta + rng.logistic(size=len(X)) * rng.choice([0, 0, 0.05, 1]))[:n].reshape(-1, size)
    cases = risk == risk.max(axis=1, keepdims=True)
    fit = cl.conditional(X=X[:n], y=cases.ravel(), strata=np.arange(n) // size, firth=True)
    assert penalized_in_sets(np.array(point), X[:n].reshape(*cases.shape, -1), cases) > fit.penalized_llf - DROP
    assert holds(fit, point)


@pytest.mark.parametrize("seed", range(3))
def test_a_sample_keeps_a_rare_indicators_rows_and_stands_for_the_rest(seed):
    rng, n = np.random.default_rng(seed), 20_000
    columns = np.array([np.ones(n), rng.normal(size=n), np.arange(n) < 9])
    totals, offset, point = rng.integers(1, 4, (1, n)).astype(float), rng.normal(size=n), np.array([-1, 2, 0.5])
    outcomes = np.array([0 * totals[0], totals[0]])
    whole = Jeffreys(columns, outcomes, totals, offset)
    sample = whole.thinned(point, 1)
    assert sample.columns.shape[1] < 200
    assert sample.columns[2].sum() >= 8
    assert np.array_equal(sample.successes, sample.totals)
    ours, theirs = (np.diagonal(each.information(point[None])[0]) for each in (sample, whole))
    np.testing.assert_allclose(ours, theirs, rtol=0.3)
