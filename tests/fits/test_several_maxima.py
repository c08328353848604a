"""The global maximum, whole intervals, and the bounds that make a search unnecessary."""

import json
from pathlib import Path

import numpy as np
import pytest
from oracles import penalized, simulated, with_intercept
from scipy.optimize import minimize_scalar

import certlogit as cl
from certlogit._families.binomial import indicators
from certlogit._families.binomial.tangent_bound import PointState, best_bound

CASES = json.loads((Path(__file__).parent.parent / "data" / "several-maxima.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_the_highest_maximum_and_the_outermost_limits(case):
    fit, expected = cl.firth(case["formula"], case["data"]), case["expect"]
    assert fit.penalized_llf == pytest.approx(expected["penalized_loglik"], abs=1e-7)
    assert fit.params.to_dict() == pytest.approx(expected["coef"], rel=1e-6, abs=1e-6)
    assert not fit.optimum.proved
    assert (fit.optimum.others["penalized_llf"] < fit.penalized_llf).all()
    if "lower" in expected:
        for side in ("lower", "upper"):
            assert fit.conf_int()[side].to_dict() == pytest.approx(expected[side], rel=1e-6, abs=1e-6)
        assert fit.pvalues.to_dict() == pytest.approx(expected["p"], rel=1e-5)


def test_other_maxima_are_listed_and_are_maxima():
    case = CASES[4]
    fit = cl.firth(case["formula"], case["data"])
    X, y = with_intercept(np.column_stack([case["data"]["x1"], case["data"]["x2"]])), np.array(case["data"]["y"])
    assert fit.optimum.sensitive_to_start
    assert "The start matters" in " ".join(fit.summary().split())
    assert cl.verify(fit.certificate()).unchecked == ["search"]
    for *beta, value in fit.optimum.others.to_numpy():
        assert penalized(np.array(beta), X, y) == pytest.approx(value)
        assert all(penalized(beta + step, X, y) < value for step in np.random.default_rng(0).normal(size=(20, 3)) / 1e3)


def test_a_region_with_a_gap_gives_its_hull_and_says_so():
    x, y = np.array([0, 0, 3, 3, 5, 5, 5, 5, 6, 1000]), np.array([0] * 3 + [1] * 7)
    fit = cl.firth(X=x, y=y)

    def fall(slope):
        negative = lambda level: -penalized(np.array([level, slope]), with_intercept(x), y)  # noqa: E731
        return 2 * (fit.penalized_llf + minimize_scalar(negative, bounds=(-20, 5), method="bounded").fun)

    ((low, high),), (lower, upper) = fit.gaps()["x1"], fit.conf_int().loc["x1"]
    assert lower < low < high < upper
    assert [fall(edge) for edge in (lower, low, high, upper)] == pytest.approx([3.841459] * 4, abs=1e-4)
    assert fall((low + high) / 2) > 3.8415
    assert "hull of a region with gaps" in " ".join(fit.summary().split())


def test_no_limit_point_lies_outside_another_coefficients_interval():
    x1 = "0.592 1.388 1.818 0.017 0.755 -0.047 0.112 -0.971 1.076 -0.057 -0.481 -2.512 0.87 "
    x1 += "2.022 0.078 0.628 -0.592 1.725 -0.031 1.114 1.592 0.104 -0.786 -2.21 0.691"
    x2 = "-1.179 0.408 1.807 -0.994 0.128 0.54 1.353 -0.458 -0.219 0.415 -0.164 0.549 -0.835 "
    x2 += "-1.16 -3.755 1.332 2.552 1.475 0.505 0.147 -0.014 -0.538 -1.307 -0.55 0.197"
    X, y = np.array([x1.split(), x2.split()], dtype=float).T, np.isin(np.arange(25), [3, 7, 10, 11, 14, 21, 22, 23])
    fit = cl.firth(X=X, y=y)
    far = np.array([0.45, -48, -11.7])
    assert penalized(far, with_intercept(X), y) > fit.penalized_llf - 3.8414 / 2
    assert (fit.conf_int()["lower"] < far).all()


def test_a_symmetric_saddle_is_not_taken_for_the_maximum():
    x, y = np.array([-30, -1, -1, 1, 1, 30.0]), np.array([0, 1, 0, 1, 0, 0])
    grid = [np.array([a, b]) for a in np.linspace(-3, 1, 41) for b in np.linspace(-1, 1, 101)]
    assert cl.firth(X=x, y=y).penalized_llf >= max(penalized(beta, with_intercept(x), y) for beta in grid)


@pytest.mark.parametrize("rows", [150, 3000])
def test_one_far_row_among_many_does_not_trap_the_estimate(rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 3))
    y = rng.logistic(size=rows) < X @ [6, 20 / np.sqrt(rows), -6]
    X[0, 1], y[0] = 1e5, True
    fit, without = cl.firth(X=X, y=y), cl.firth(X=X[1:], y=y[1:])
    assert fit.penalized_llf >= penalized(without.params.to_numpy(), with_intercept(X), y) - 1e-9
    assert fit.optimum.sensitive_to_start


def test_more_starts_can_be_asked_for():
    assert cl.firth(CASES[0]["formula"], CASES[0]["data"], starts=300).optimum.starts >= 300


def test_large_skewed_data_is_proved_without_a_search():
    rng = np.random.default_rng(0)
    x = rng.lognormal(0, 2, 5000)
    fit = cl.firth(X=x, y=rng.logistic(size=5000) < x / 2 - 1)
    assert fit.optimum.proved
    certificate = fit.certificate()
    assert certificate["claims"]["estimate"]["witness"]["proof"] == "support"
    assert cl.verify(certificate).ok


def test_where_a_bound_holds_the_objective_is_below_its_tangent_plane():
    rng, beyond_variances = np.random.default_rng(0), 0
    for seed in range(60):
        X, y = simulated(seed, rows=int(rng.integers(15, 120)), columns=1 + seed % 2, skewed=seed % 3 > 0)
        likelihood = cl.firth(X=X, y=y)._inference.likelihood
        spread = np.linalg.cholesky(likelihood.inverse).T
        point = likelihood.point + rng.normal(size=len(spread)) @ spread
        if best_bound(likelihood.objective, PointState.at(likelihood.objective, point[None])).nonconcavity[0] < 1:
            here = likelihood.evaluate(point[None])
            steps = rng.normal(size=(2000, len(spread))) * rng.lognormal(0, 1.5, (2000, 1)) @ spread
            assert (likelihood.evaluate(point + steps).value <= here.value + steps @ here.gradient[0] + 1e-9).all()
            beyond_variances += not here.proved[0]
    assert beyond_variances >= 10


@pytest.mark.parametrize("events", [0, 1])
def test_a_rare_indicator_is_screened_and_a_search_agrees(events, monkeypatch):
    X, y = simulated(0, rows=600, strength=0.5)
    X, y[:5] = np.column_stack([X, np.arange(600) < 5]), np.arange(5) < events
    quick = cl.firth(X=X, y=y)
    table = quick.tidy()
    assert (quick.optimum.starts, quick.optimum.proved) == (1, events == 1)
    monkeypatch.setattr(indicators, "MOST_LEFT", 0)
    searched = cl.firth(X=X, y=y, starts=50)
    assert searched.tidy().iloc[:, 1:].to_numpy() == pytest.approx(table.iloc[:, 1:].to_numpy(), rel=1e-6)


def test_a_baseline_level_without_events_is_screened_too():
    X, y = simulated(0, rows=600, columns=1, strength=0.5)
    data = {"x": X[:, 0], "g": ["a"] * 6 + ["b", "c", "d"] * 198, "y": y * (np.arange(600) >= 6)}
    first, other = cl.firth("y ~ x + g", data), cl.firth("y ~ x + g", data, reference={"g": "b"}, starts=50)
    assert first.optimum.starts == 1
    assert first.predict() == pytest.approx(other.predict())


def test_two_carriers_far_apart_are_not_screened():
    X, y = simulated(1, rows=2000, columns=1, strength=0)
    X[:2, 0] = -4, 4
    y = np.random.default_rng(0).logistic(size=2000) < 1.5 * X[:, 0]
    y[:2] = False, True
    assert cl.firth(X=np.column_stack([X, np.arange(2000) < 2]), y=y).optimum.sensitive_to_start
