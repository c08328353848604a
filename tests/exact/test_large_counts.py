"""Counts that overflow a float, against exact integers."""

import math

import numpy as np
import pytest
from scipy.special import gammaln

import certlogit as cl
from certlogit._exact.regression import wide


def logs_of(fit):
    (term,) = fit._statistics.values()
    return term.counts.logs, term.counts.observed


def test_the_far_tails_keep_their_digits():
    data = {"x": [0, 1, 0, 1], "z": [0, 0, 1, 1], "y": [700, 20, 15, 12], "n": [1500, 900, 40, 30]}
    fit = cl.exact("y ~ x + z", data, trials="n", terms="x")
    logs, at = logs_of(fit)
    exact = np.array([math.log(count) for count in fit.counts("x").values()])
    assert np.ptp(exact) > 710
    np.testing.assert_allclose(logs, exact - exact[at], atol=1e-11)


@pytest.mark.parametrize("offset", [0.1, -3.0])
def test_an_offset_tilts_a_large_count(offset):
    data = {"x": [0, 1], "y": [700, 500], "n": [1500, 1200], "o": [0, offset]}
    logs, at = logs_of(cl.exact("y ~ x", data, trials="n", offset="o"))
    k = np.arange(1201)
    expected = k * offset - gammaln(k + 1) - 2 * gammaln(1201 - k) - gammaln(301 + k)
    np.testing.assert_allclose(logs, expected - expected[at], atol=1e-9)


@pytest.mark.parametrize("seed", range(6))
def test_wide_counts_equal_floats(monkeypatch, seed):
    rng = np.random.default_rng(seed)
    data = {name: rng.integers(0, 2, 40) for name in "yzs"} | {"x": rng.choice([2, 5, 10], 40), "o": rng.random(40)}
    options = [{}, {"strata": "s"}, {"offset": "o"}][seed % 3] | {"terms": "log(x)"}
    expected = logs_of(cl.exact("y ~ log(x) + z", data, **options))[0]
    monkeypatch.setattr(wide, "_BAND", 3)
    monkeypatch.setattr("certlogit._exact.regression.partial_sums._bits", lambda counts: math.inf)
    np.testing.assert_allclose(logs_of(cl.exact("y ~ log(x) + z", data, **options))[0], expected, atol=1e-12)


def test_two_strata_are_shown_as_they_were_read():
    tables = [[[10, 2], [3, 9]], [[8, 1], [4, 7]]]
    text = " ".join(cl.odds_ratio(np.dstack(tables)).summary().split())
    assert "first axis" in text
    assert "[[10, 8], [2, 1]] and [[3, 4], [9, 7]]" in text
    assert "axis" not in cl.odds_ratio(dict(enumerate(tables))).summary()
