"""A fit's coefficients are linear combinations like any others, and share one table."""

import numpy as np
import pandas as pd
import pytest

import certlogit as cl


def simulated(seed=0, size=80):
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(2, size))
    return {"y": (rng.random(size) < 0.4).astype(int), "x": x, "z": z, "twice": 2 * z, "set": np.arange(size) // 8}


MODELS = {
    "firth": lambda formula: cl.firth(formula, simulated()),
    "logit": lambda formula: cl.logit(formula, simulated()),
    "flac": lambda formula: cl.firth(formula, simulated()).flac(),
    "conditional": lambda formula: cl.conditional(formula, simulated(), "set"),
    "pooled": lambda formula: cl.pool(formula, [simulated(), simulated(1)]),
}


@pytest.mark.parametrize("method", ["profile", "wald"])
@pytest.mark.parametrize("kind", MODELS)
def test_a_coefficient_is_the_contrast_with_one_weight(kind, method):
    model = MODELS[kind]("y ~ z + twice + x")
    alone, table = model.contrast({"x": 1}).tidy(method=method), model.tidy(method=method)
    pd.testing.assert_frame_equal(table[alone.columns].tail(1).reset_index(drop=True), alone, rtol=1e-5)
    assert table.set_index("term").loc["twice"].isna().all()
    np.testing.assert_allclose(table[["odds_ratio", "or_lower"]], np.exp(table[["estimate", "lower"]]))


@pytest.mark.parametrize("kind", MODELS)
def test_the_columns_of_a_curve_are_shown_without_odds_ratios(kind):
    model = MODELS[kind]("y ~ x + I(x**2) + z")
    head, *rows = model._table(0.05, None)
    shown = {row[0] for row in rows if row[head.index("Odds ratio")]}
    assert shown - {"Intercept"} == {"z"}
    assert all(row[head.index("Coef.")] and row[head.index("p")] for row in rows)
    assert "the coefficients of x give no odds ratios" in " ".join(model.summary().split())


def test_a_contrast_follows_the_fit_to_a_better_maximum():
    data = {"x": [0, 0, 3, 3, 5, 5, 5, 5, 6, 1000], "y": [0, 0, 0, 1, 1, 1, 1, 1, 1, 1]}
    fit, right = cl.firth("y ~ x", data), cl.firth("y ~ x", data)
    likelihood = fit._inference.likelihood
    maxima, contrast = likelihood.maxima, fit.contrast({"x": 1})
    maxima.points[0], maxima.values[0] = maxima.modes.points[1], maxima.modes.values[1]
    assert contrast.estimate == pytest.approx(right.optimum.others["x"][0], rel=1e-4)
    with pytest.warns(UserWarning, match="higher maximum"):
        table = contrast.tidy()
    np.testing.assert_allclose(table.iloc[0, 1:].astype(float), right.tidy().iloc[1, 1:].astype(float), rtol=1e-3)
