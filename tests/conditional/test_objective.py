"""The floating-point likelihood against exact fractions and against its own derivatives."""

import math
from fractions import Fraction

import numpy as np
import pytest
from scipy.special import gammaln, logsumexp

import certlogit as cl
from certlogit._families.conditional.jeffreys import ConditionalJeffreys
from certlogit._families.conditional.objective import ConditionalObjective
from certlogit._optimize.newton import newton
from certlogit._optimize.search import maximise

ONLY = np.zeros(1, int)


def objective(x, y, strata, totals=None, offset=None, penalized=False):
    totals = np.ones(len(x)) if totals is None else np.asarray(totals, float)
    return (ConditionalJeffreys if penalized else ConditionalObjective)(
        np.asarray(x, float), np.atleast_2d(y) * 1.0, totals, np.asarray(strata), offset
    )


def log(value):
    return math.log(value.numerator) - math.log(value.denominator)


def exact(x, y, powers):
    """Integer covariates and slopes of log 2 times an integer make the odds rational."""
    return cl.stratum_moments(x, y, [Fraction(2) ** int(k) for k in x @ powers])


def mixed(seed, outcomes=1, penalized=True, strata_count=6):
    rng = np.random.default_rng(seed)
    strata = np.repeat(np.arange(strata_count), rng.integers(2, 9, strata_count))
    totals = rng.choice([1, 1, 1, 4], len(strata))
    events = [rng.integers(1, totals[strata == s].sum()) if s % 2 else 1 for s in range(strata_count)]
    events[0] = totals[strata == 0].sum() - 1
    y = np.hstack([rng.multivariate_hypergeometric(totals[strata == s], m, outcomes) for s, m in enumerate(events)])
    x, offset = rng.standard_normal((len(strata), 3)), rng.standard_normal(len(strata))
    return x, y, strata, totals, offset, penalized


@pytest.mark.parametrize("steepness", [0, 1, 20, 60, 200])
@pytest.mark.parametrize(("n", "m"), [(2, 1), (6, 1), (6, 5), (4, 2), (10, 3), (40, 20), (130, 2), (130, 50)])
def test_agrees_with_fractions_at_any_slope(n, m, steepness):
    rng = np.random.default_rng(n + m)
    x, powers = rng.integers(-2, 3, (n, 2)), steepness * np.array([1, -1])
    y = np.argsort(np.argsort(-x @ [1, -1])) < m
    want = exact(x, y, powers)
    loglik, score, information = objective(x, y, [0] * n).likelihood(powers[None] * math.log(2), ONLY)
    sd = np.sqrt(np.array(want.information, float).diagonal())
    assert loglik[0] == pytest.approx(log(want.subset_probability), abs=1e-11)
    assert score[0] == pytest.approx(np.array(want.score, float), abs=1e-11 * sd.max() ** 2, rel=1e-11)
    assert (abs(information[0] - np.array(want.information, float)) <= 1e-11 * np.outer(sd, sd)).all()


@pytest.mark.parametrize("power", [30, 100, 800])
@pytest.mark.parametrize("m", [1, 3, 7])
@pytest.mark.parametrize("x", [range(8, 0, -1), [1, 1, 1, 1, 0, 0, 0, 0]])
def test_a_vanishing_variance_keeps_its_digits(x, m, power):
    x, y = np.array(x)[:, None], np.arange(8) < m
    want, point = exact(x, y, [power]), np.array([[power * math.log(2)]])
    fit = objective(x - 0.37, y, [0] * 8, penalized=True)
    _, score, information = fit.likelihood(point, ONLY)
    assert information.item() == pytest.approx(float(want.information[0][0]), rel=1e-11, abs=0)
    assert score.item() == pytest.approx(float(want.score[0]), rel=1e-11, abs=0)
    assert fit.evaluate(point, ONLY).gradient.item() == pytest.approx(-0.5, abs=1e-7)


@pytest.mark.parametrize("m", [1, 2])
@pytest.mark.parametrize("power", [20, 40, 60])
def test_log_det_is_right_when_one_oblique_direction_vanishes(m, power):
    x, y = np.array([[0, 0], [1, -1], [2, -2], [-1, 0], [0, -2]]), np.arange(5) < m
    want = exact(x, y, [power, power])
    (a, b), (_, c) = want.information
    found = objective(x, y, [0] * 5, penalized=True).evaluate(np.full((1, 2), power * math.log(2)), ONLY)
    assert found.value[0] == pytest.approx(log(want.subset_probability) + log(a * c - b * b) / 2, abs=1e-6)


@pytest.mark.parametrize("penalized", [False, True])
@pytest.mark.parametrize("scale", [0.5, 8])
@pytest.mark.parametrize("seed", range(4))
def test_the_gradient_is_the_derivative(seed, scale, penalized):
    fit, point = objective(*mixed(seed, penalized=penalized)), scale * np.random.default_rng(seed).standard_normal(3)
    found = fit.evaluate(point + 1e-5 * np.vstack([np.zeros(3), np.eye(3), -np.eye(3)]), np.zeros(7, int))
    assert found.gradient[0] == pytest.approx((found.value[1:4] - found.value[4:]) / 2e-5, abs=1e-6)


def test_a_batch_equals_its_members_and_counts_equal_repeated_rows():
    x, y, strata, totals, offset, _ = mixed(1, outcomes=5)
    rng = np.random.default_rng(0)
    points, problems = rng.standard_normal((900, 3)) * rng.choice([0.1, 5], (900, 1)), rng.integers(0, 5, 900)
    whole = objective(x, y, strata, totals, offset, True)
    found, probabilities = whole.evaluate(points, problems), whole.probabilities(points)
    rows = np.repeat(np.arange(len(x)), totals)
    place = np.arange(len(rows)) - (np.cumsum(totals) - totals)[rows]
    for k in range(0, 900, 111):
        alone = objective(x[rows], place < y[problems[k], rows], strata[rows], None, offset[rows], True)
        for batched, single in zip(found, alone.evaluate(points[k, None], ONLY), strict=True):
            assert batched[k] == pytest.approx(single[0], rel=1e-9)
        assert probabilities[k, rows] == pytest.approx(alone.probabilities(points[k, None])[0], rel=1e-9)


@pytest.mark.parametrize(("sizes", "m"), [((10**6, 2 * 10**6), 900_000), ((10**6, 10**6), 25), ((3, 10**6), 500_000)])
def test_counts_of_a_million(sizes, m):
    a = np.arange(max(0, m - sizes[1]), min(m, sizes[0]) + 1)
    logs = 0.7 * a - gammaln(a + 1) - gammaln(sizes[0] - a + 1) - gammaln(m - a + 1) - gammaln(sizes[1] - m + a + 1)
    p = np.exp(logs - logsumexp(logs))
    p, observed = p / p.sum(), a[p.argmax()]
    fit = objective([[1], [0]], [observed, m - observed], [0, 0], sizes)
    _, score, information = fit.likelihood(np.array([[0.7]]), ONLY)
    assert score.item() == pytest.approx(observed - p @ a, abs=1e-5)
    assert information.item() == pytest.approx(p @ (a - p @ a) ** 2, rel=1e-7)


@pytest.mark.parametrize("penalized", [False, True])
def test_points_out_of_reach_have_no_value_and_raise_no_warning(penalized):
    points = np.array([[np.nan, 0, 0], [np.inf, 0, 0], [1e300, 0, 0], [1e9, 1e9, -1e9], [0, 0, 0]])
    found = objective(*mixed(0, penalized=penalized)).evaluate(points, np.zeros(5, int))
    assert np.isneginf(found.value).tolist() == [True, True, True, penalized, False]
    assert np.isfinite(found.gradient).all()
    assert np.isfinite(found.inverse).all()


def test_a_proved_point_has_the_objective_below_its_tangent_plane():
    rng = np.random.default_rng(0)
    x, y, strata = rng.uniform(-1, 1, (800, 2)), np.arange(800) % 4 < 2, np.arange(800) // 4
    fit, points = (
        objective(x, y, strata, penalized=True),
        rng.standard_normal((100, 2)) * 10 ** rng.uniform(-2, 2, (100, 1)),
    )
    found, proved = fit.evaluate(points, np.zeros(100, int)), fit.nonconcavity(points, np.zeros(100, int)) < 1
    assert found.proved.sum() > 20
    assert (proved >= found.proved).all()
    assert not proved.all()
    for k in np.flatnonzero(proved):
        assert (found.value <= found.value[k] + (points - points[k]) @ found.gradient[k] + 1e-9).all()


def skewed(seed):
    rng = np.random.default_rng(seed)
    d, (m, size) = 1 + seed % 3, [(1, 2), (1, 4), (2, 5), (4, 10)][seed % 4]
    strata = np.arange(20) // size
    x = np.exp(2 * rng.standard_normal((20, d)))
    risk = (x @ rng.standard_normal(d) + rng.logistic(size=20)).reshape(-1, size)
    x -= x.reshape(-1, size, d).mean(1)[strata]
    return x / x.std(0), ((-risk).argsort().argsort() < m).ravel(), strata


def test_the_search_matches_many_random_starts():
    rescued = 0
    for seed in range(48):
        fit, rng = objective(*skewed(seed), penalized=True), np.random.default_rng(seed)
        origin = np.zeros((1, fit.dimension))
        starts = rng.standard_normal((60, fit.dimension)) * np.exp(rng.uniform(0, 4, (60, 1)))
        best = maximise(fit, origin, ONLY).values[0]
        assert best > newton(fit, starts, np.zeros(60, int), rounds=60).values.max() - 1e-6
        rescued += best > newton(fit, origin, ONLY).values[0] + 1e-6
    assert rescued >= 3


@pytest.mark.parametrize("seed", range(4))
def test_starts_do_not_depend_on_the_order_of_rows_or_strata(seed):
    x, y, strata = skewed(seed)
    order, point = np.random.default_rng(0).permutation(20), np.full((1, x.shape[1]), 0.5)
    first, second = (
        objective(*data, penalized=True).extra_starts(point, ONLY, 10, np.random.default_rng(1))
        for data in ((x, y, strata), (x[order], y[order], strata.max() - strata[order]))
    )
    assert first == pytest.approx(second, rel=1e-6)
