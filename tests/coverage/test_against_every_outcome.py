"""Coverage by its definition: fit each possible outcome as a user would, and add up the probabilities."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest

import certlogit as cl

FIGURES = ["coverage", "miss_below", "miss_above", "no_interval", "infinite", "finite_bias", "nonexistence"]


def by_definition(model, data, truths, interval):
    """`model` fits a frame; `data` has y and may have n (trials), set (strata) and off (an offset)."""
    data = pd.DataFrame(data)
    totals, matrix = data.get("n", [1] * len(data)), model(data).design.matrix
    outcomes = np.array(list(itertools.product(*(range(total + 1) for total in totals))))
    if "set" in data:
        members = pd.get_dummies(data["set"]).to_numpy(int)
        outcomes = outcomes[(outcomes @ members == data["y"].to_numpy() @ members).all(axis=1)]
    fits = [model(data.assign(y=outcome)) for outcome in outcomes]
    estimates = np.array([fit.params for fit in fits])
    lower, upper = np.array([fit.conf_int(method=interval) for fit in fits]).transpose(2, 0, 1)
    missing = np.array([[not fit.existence.exists] * matrix.shape[1] for fit in fits])
    ways = np.array([math.prod(map(math.comb, totals, outcome)) for outcome in outcomes])
    rows = []
    for truth in truths:
        probabilities = ways * np.exp(outcomes @ (matrix @ truth + np.asarray(data.get("off", 0))))
        probabilities, finite = probabilities / probabilities.sum(), np.isfinite(estimates)
        events = [(lower <= truth) & (truth <= upper), upper < truth, lower > truth, np.isnan(lower), ~finite]
        with np.errstate(invalid="ignore"):
            bias = probabilities @ np.where(finite, estimates - truth, 0) / (probabilities @ finite)
        rows.append(np.column_stack([*(probabilities @ event for event in events), bias, probabilities @ missing]))
    return np.concatenate(rows)


TIES = {"y": [0, 1, 0, 1, 1, 1], "x": [0.1, 0.2, 0.3, 0.3, 0.4, 0.7], "g": [0, 0, 0, 0, 1, 1]}
GROUPED = {"y": [0, 2, 1], "n": [2, 3, 2], "x": [0, 1, 2], "off": [0.5, -1, 0]}
TWO_MODES = {"y": [0, 4, 1], "n": [3, 4, 1], "x": [0, 5, 1000]}
SETS = {"y": [1, 0, 1, 0, 0, 1, 1, 0, 0, 0], "set": [1, 1, 2, 2, 2, 3, 3, 3, 3, 4]}
SETS |= {"x": [1, 0, 2, 0, 1, 1, 0, 3, 0, 5], "g": [0, 1, 1, 0, 0, 1, 0, 0, 1, 1]}
CASES = {
    "firth": (lambda data: cl.firth("y ~ x + g", data), TIES),
    "logit": (lambda data: cl.logit("y ~ x + g", data), TIES),
    "grouped firth": (lambda data: cl.firth("y ~ x", data, trials="n", offset="off"), GROUPED),
    "grouped logit": (lambda data: cl.logit("y ~ x", data, trials="n", offset="off"), GROUPED),
    "two peaks": (lambda data: cl.firth("y ~ x", data, trials="n"), TWO_MODES),
    "flic": (lambda data: cl.firth("y ~ x", data, trials="n", offset="off").flic(), GROUPED),
    "flac": (lambda data: cl.firth("y ~ x", data, trials="n", offset="off").flac(), GROUPED),
    "conditional": (lambda data: cl.conditional("y ~ x + g", data, strata="set"), SETS),
    "conditional firth": (lambda data: cl.conditional("y ~ x + g", data, strata="set", firth=True), SETS),
}
WALD = ["grouped firth", "logit", "conditional"]


@pytest.mark.parametrize(
    ("case", "interval"), [(name, "profile") for name in CASES] + [(name, "wald") for name in WALD]
)
def test_enumeration_is_the_sum_over_a_users_fits(case, interval):
    model, data = CASES[case]
    fit = model(data)
    truths = np.random.default_rng(1).normal(size=(4, len(fit.params))) * [[0.3], [1], [2], [5]]
    truths = np.column_stack([[-2, 0.6, -1, 0], [0.6, 0.001, 0.2, -0.3]]) if case == "two peaks" else truths
    expected = by_definition(model, data, truths, interval)
    found = cl.coverage(fit, truths, interval)
    assert found.exact
    np.testing.assert_allclose(found.tidy()[FIGURES], expected, atol=1e-6)
    alone = cl.coverage(fit, truths[0], interval).tidy()[FIGURES]  # where most limits need no search
    np.testing.assert_allclose(alone, expected[: len(alone)], atol=1e-6)


def test_that_design_does_have_two_peaks():
    assert CASES["two peaks"][0](TWO_MODES).optimum.sensitive_to_start


def test_outcomes_are_merged_by_their_statistic_as_typed():
    # In floats 0.1 + 0.2 is not 0.3.
    tenths = [1, 2, 3, 3, 4, 7]
    distinct = {(sum(y), np.dot(y, tenths)) for y in itertools.product((0, 1), repeat=6)}
    assert cl.coverage(cl.firth("y ~ x", TIES), interval="wald").outcomes == len(distinct)


@pytest.mark.parametrize("gap", [1e-3, 1e-9, 1e-13])
def test_a_narrow_overlap_is_told_from_a_tie(gap):
    # With distinct values, an outcome is separated if it is a run of one kind and then of the other.
    fit = cl.firth("y ~ x", {"y": [0, 1, 0, 1, 1], "x": [-1, 0, gap, 1, 2]})
    assert cl.coverage(fit, [0, 0], "wald").nonexistence == pytest.approx(10 / 32)


def test_a_tie_separates_more_outcomes():
    fit = cl.firth("y ~ x", {"y": [0, 1, 0, 1, 1], "x": [-1, 0, 0, 1, 2]})
    assert cl.coverage(fit, [0, 0], "wald").nonexistence == pytest.approx(12 / 32)


def table_by_definition(groups, total, truth, **options):
    first = np.arange(max(0, total - groups[1]), min(groups[0], total) + 1)
    logs = np.array([math.log(math.comb(groups[0], a) * math.comb(groups[1], total - a)) for a in first])
    logs += first * math.log(truth)
    probabilities = np.exp(logs - logs.max()) / np.exp(logs - logs.max()).sum()
    first, probabilities = first[probabilities > 1e-14], probabilities[probabilities > 1e-14]
    results = [cl.odds_ratio([[a, groups[0] - a], [total - a, groups[1] - total + a]], **options) for a in first]
    lower, upper = np.transpose([result.conf_int() for result in results])
    estimates = np.array([result.estimate for result in results])
    finite = (estimates > 0) & (estimates < np.inf)
    bias = np.average(np.log(estimates[finite] / truth), weights=probabilities[finite])
    return [probabilities @ (upper < truth), probabilities @ (lower > truth), bias, probabilities @ ~finite]


@pytest.mark.parametrize("method", ["central", "mid-p", "minlike", "blaker"])
@pytest.mark.parametrize("alternative", ["two-sided", "greater"])
def test_an_odds_ratio_against_each_table(method, alternative):
    found = cl.coverage(cl.odds_ratio([[5, 7], [4, 11]], alternative=alternative), 2.5, method)
    expected = table_by_definition((12, 15), 9, 2.5, method=method, alternative=alternative)
    assert [found.miss_below, found.miss_above, found.finite_bias, found.nonexistence] == pytest.approx(expected)
    assert math.isnan(found.bias)


@pytest.mark.parametrize("method", ["central", "blaker"])
def test_knots_give_what_solving_every_value_gives(method, monkeypatch):
    result, truths = cl.odds_ratio([[300, 200], [250, 260]]), [0.02, 1, 1.7, 300]
    whole = cl.coverage(result, truths, method).tidy()[FIGURES]
    monkeypatch.setattr("certlogit._coverage.exact_tests.ALL_SOLVED", 10)
    knots = cl.coverage(result, truths, method).tidy()[FIGURES]
    np.testing.assert_allclose(knots.drop(columns="finite_bias"), whole.drop(columns="finite_bias"), atol=1e-13)
    np.testing.assert_allclose(knots["finite_bias"], whole["finite_bias"], atol=1e-4)


@pytest.mark.parametrize("method", ["central", "mid-p"])
def test_exact_regression_against_the_outcomes_that_share_the_other_statistics(method):
    data = pd.DataFrame(
        {"y": [0, 1, 0, 1, 1, 0, 1, 0], "x": [0, 0.5, 1, 2, 2, 0, 1.5, 3], "g": [0, 0, 0, 0, 1, 1, 1, 1]}
    )
    alike = [y for y in itertools.product((0, 1), repeat=8) if (sum(y), np.dot(y, data["g"])) == (4, 2)]
    limits = np.array(
        [cl.exact("y ~ x + g", data.assign(y=y), terms="x").conf_int(0.2, method).loc["x"] for y in alike]
    )
    probabilities = np.exp(0.8 * np.dot(alike, data["x"]))
    expected = np.average((limits[:, 0] <= 0.8) & (limits[:, 1] >= 0.8), weights=probabilities)
    found = cl.coverage(cl.exact("y ~ x + g", data), {"x": 0.8}, method, alpha=0.2)
    assert found.coverage["x"] == pytest.approx(expected)
    assert 0 < expected < 1
