"""Maximum likelihood, where it exists and where it does not."""

import math

import numpy as np
import pytest
from oracles import constrained_maximum, example, loglik, simulated, with_intercept
from scipy.special import expit

import certlogit as cl

CUT = 3.841458820694124


def test_a_two_by_two_table_has_the_textbook_answers():
    fit = cl.logit("y ~ x", {"x": [1, 0], "y": [12, 5], "n": [20, 25]}, trials="n")
    assert fit.params["x"] == pytest.approx(math.log(12 * 20 / (8 * 5)))
    assert fit.bse["x"] == pytest.approx(math.sqrt(1 / 12 + 1 / 8 + 1 / 5 + 1 / 20))
    assert fit.test("x", method="score").statistic == pytest.approx(45 * (12 * 20 - 8 * 5) ** 2 / (20 * 25 * 17 * 28))
    assert fit.test("x", method="wald").pvalue == pytest.approx(fit.tidy(method="wald")["p_value"][1])


def test_the_score_is_zero_at_the_estimate():
    X, y = simulated(0, rows=200, columns=4)
    fit = cl.logit(X=X, y=y)
    assert with_intercept(X).T @ (y - expit(with_intercept(X) @ fit.params)) == pytest.approx(np.zeros(5), abs=1e-7)


def test_finite_coefficients_are_those_of_the_rows_that_are_not_separated():
    data = example("endometrial")
    fit, rest = cl.logit("HG ~ NV + PI + EH", data), cl.logit("HG ~ PI + EH", data[data["NV"] == 0])
    assert fit.params["NV"] == np.inf
    assert np.isnan(fit.bse["NV"])
    assert fit.conf_int().drop("NV").to_numpy() == pytest.approx(rest.conf_int().to_numpy())
    assert fit.llf == pytest.approx(rest.llf)
    assert (fit.predict(data)[data["NV"] == 1] == 1).all()
    assert fit.test("NV").statistic == pytest.approx(2 * (fit.llf - cl.logit("HG ~ PI + EH", data).llf))


def test_a_zero_cell_has_pearsons_score_test():
    fit = cl.logit("y ~ x", {"x": [1, 0], "y": [9, 4], "n": [9, 6]}, trials="n")
    assert fit.test("x", method="score").statistic == pytest.approx(15 * 18**2 / (9 * 6 * 13 * 2))


def test_undetermined_coefficients_are_nan_with_a_flat_profile():
    fit = cl.logit("y ~ t + c", {"y": [0, 1, 0, 1], "t": [-1, -1, 1, 1], "c": [0, 1, 0, 1]})
    assert fit.params.tolist() == pytest.approx([-np.inf, np.nan, np.inf], nan_ok=True)
    assert (fit.conf_int().loc["t"].tolist(), fit.pvalues["t"]) == ([-np.inf, np.inf], 1)
    assert fit.predict({"t": [0, 5, 0], "c": [1, 1, 0.5]}) == pytest.approx([1, np.nan, np.nan], nan_ok=True)
    assert "undetermined" in fit.summary()


@pytest.mark.parametrize("seed", range(25))
def test_every_finite_limit_and_test_is_on_the_profile_of_the_supremum(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 3, size=(12, 3))
    eta = X @ rng.integers(-1, 2, size=3)
    y = np.where(eta == 0, rng.integers(2, size=12), eta > 0)
    fit, design = cl.logit(X=X, y=y), with_intercept(X)

    def fall(fixed):
        return 2 * (fit.llf - constrained_maximum(lambda beta: loglik(beta, design, y), np.zeros(4), fixed))

    for j, row in fit.tidy().iterrows():
        assert fall({j: 0}) == pytest.approx(row["statistic"], abs=1e-4)
        finite = [limit for limit in (row["lower"], row["upper"]) if np.isfinite(limit)]
        assert len(finite) == (0 if np.isnan(row["estimate"]) else 1 if np.isinf(row["estimate"]) else 2)
        assert [fall({j: limit}) for limit in finite] == pytest.approx([CUT] * len(finite), abs=1e-4)
    assert fit.test(["x1", "x3"], null=0.5).statistic == pytest.approx(fall({1: 0.5, 3: 0.5}), abs=1e-4)
    assert cl.verify(fit.certificate()).ok


@pytest.mark.parametrize("wild", [1e4, 1e8, 1e14])
def test_a_wild_value_on_the_right_side_changes_nothing(wild):
    X, y = simulated(2, rows=80, columns=1, strength=8)
    clean = cl.logit(X=X, y=y)
    fit = cl.logit(X=np.append(X, wild), y=[*y, clean.params["x1"] > 0])
    assert fit.params.tolist() == pytest.approx(clean.params.tolist(), rel=1e-6)
    assert fit.conf_int().to_numpy() == pytest.approx(clean.conf_int().to_numpy(), rel=1e-5)


@pytest.mark.parametrize("wild", [1e5, -1e5, 1e8])
def test_limits_are_reached_across_a_plateau(wild):
    X, y = simulated(5, rows=30)
    X = np.column_stack([X, np.arange(30) < 3])
    X[0, 0], y[:3] = wild, [0, 1, 0]
    fit = cl.logit(X=X, y=y)
    assert np.isfinite(fit.conf_int()).all(axis=None)
    assert cl.verify(fit.certificate()).ok


def test_a_factor_is_tested_as_a_whole():
    data = {"g": list("aaabbbbccc"), "y": [0, 0, 1, 0, 1, 1, 1, 1, 1, 1]}
    test = cl.logit("y ~ g", data).test("g")
    assert (test.df, test.statistic) == (
        2,
        pytest.approx(2 * (cl.logit("y ~ g", data).llf - cl.logit("y ~ 1", data).llf)),
    )


def test_a_ratio_test_needs_only_the_height_of_a_plateau():
    X = np.array([[0, 1, 1, 1, 0, 0, 1, 1], [1, 0, 0, 1, 0, 1e5, 1, 0], [0, 1, 1, 0, 0, 1, 0, 0]]).T
    y = np.array([1, 0, 0, 0, 1, 1, 1, 0])
    # Two rows stay tied. Without x1 a third joins them, and two others are tied as well.
    statistic = 2 * (2 * math.log(1 / 2) - (2 * math.log(1 / 2) + 2 * math.log(2 / 3) + math.log(1 / 3)))
    assert cl.logit(X=X, y=y).pvalues["x1"] == pytest.approx(math.erfc(math.sqrt(statistic / 2)), rel=1e-6)
