"""Risks and standardised risks against their definitions."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from oracles import example, loglik, penalized
from scipy.optimize import minimize
from scipy.special import expit, logit

import certlogit as cl

CUT = 1.959963984540054**2 / 2
COHORT = example("cohort").iloc[:400].assign(age=lambda data: (data.age - 60) / 10)
FORMULA = "infection ~ diabetes * age + surgery"


def measures(fit):
    """The two risks, their difference and their ratio, as functions of the coefficients."""
    without, with_it = (fit.design.source.encoder.encode(COHORT.assign(diabetes=value)) for value in (0, 1))

    def values(beta):
        first, second = expit(without @ beta).mean(), expit(with_it @ beta).mean()
        return np.array([first, second, second - first, second / first])

    return values


@pytest.mark.parametrize(("fitter", "objective"), [(cl.logit, loglik), (cl.firth, penalized)])
def test_profile_limits_are_the_extremes_over_the_likelihood_region(fitter, objective):
    fit = fitter(FORMULA, COHORT)
    found, values = fit.standardized_risks("diabetes", calibration="none").tidy(), measures(fit)
    objective, start = partial(objective, X=fit.design.matrix, y=COHORT.infection.to_numpy()), fit.params.to_numpy()
    solve = partial(minimize, x0=start, bounds=np.add.outer(start, [-5, 5]), method="SLSQP", options={"ftol": 1e-12})
    inside = {"type": "ineq", "fun": lambda beta: objective(beta) - objective(start) + CUT}
    np.testing.assert_allclose(found["estimate"], values(start))
    for at, row in found.iterrows():
        for sign, limit in (1, row["lower"]), (-1, row["upper"]):
            best = solve(lambda beta, at=at, sign=sign: sign * values(beta)[at], constraints=inside)
            assert limit == pytest.approx(sign * best.fun, rel=2e-5)
    null = solve(lambda beta: -objective(beta), constraints={"type": "eq", "fun": lambda beta: values(beta)[2]})
    assert found["statistic"][2:].tolist() == pytest.approx([2 * (objective(start) + null.fun)] * 2, abs=1e-6)


def test_wald_limits_are_the_delta_method_on_unbounded_scales():
    fit = cl.firth(FORMULA, COHORT).flic()
    values, beta = measures(fit), fit.params.to_numpy()

    def scaled(beta):
        first, second, difference, ratio = values(beta)
        return np.array([logit(first), logit(second), np.arctanh(difference), np.log(ratio)])

    slopes = np.array([(scaled(beta + step) - scaled(beta - step)) / 2e-6 for step in 1e-6 * np.eye(len(beta))])
    ends = scaled(beta)[:, None] + np.outer(np.sqrt(2 * CUT * np.diag(slopes.T @ fit.cov_params() @ slopes)), [-1, 1])
    expected = [expit(ends[0]), expit(ends[1]), np.tanh(ends[2]), np.exp(ends[3])]
    np.testing.assert_allclose(fit.standardized_risks("diabetes").tidy()[["lower", "upper"]], expected, rtol=1e-6)


def test_without_interactions_the_test_is_the_coefficients():
    fit = cl.firth("infection ~ surgery + age", COHORT, reference={"surgery": "urgent"})
    found = fit.standardized_risks("surgery")
    assert found.risks.index.tolist() == ["surgery = urgent", "surgery = elective", "surgery = emergency"]
    assert found.ratios["p_value"].tolist() == pytest.approx(fit.flac().pvalues[1:3].tolist(), rel=1e-5)


def test_firth_risks_are_calibrated_by_default_and_say_how():
    fit, observed = cl.firth(FORMULA, COHORT), COHORT.infection.mean()
    assert fit.predict().mean() > 1.05 * observed
    for calibration, words in (None, "calibrated by FLAC"), ("flic", "calibrated by FLIC"):
        assert fit.risks(calibration=calibration).estimate.mean() == pytest.approx(observed)
        assert words in " ".join(fit.risks(COHORT[:2], calibration=calibration).summary().split())
    plain = fit.risks(COHORT[:3], calibration="none")
    np.testing.assert_allclose(plain.estimate, fit.predict(COHORT[:3]))
    assert "not calibrated" in " ".join(plain.summary().split())


def test_a_risks_limits_are_those_of_the_intercept_when_centred_there():
    new = pd.DataFrame({"age": [1.5, np.nan, 1.5], "time": [0.5, 0, 0]}, index=list("abc"))
    data = COHORT.assign(time=np.arange(400) % 2 / 4)
    found = pickle.loads(pickle.dumps(cl.firth("infection ~ age", data, offset="time").risks(new))).tidy()
    centred = cl.firth("infection ~ I(age - 1.5)", data, offset="time").flac()
    eta = np.array([centred.params["Intercept"], *centred.conf_int().loc["Intercept"]])
    np.testing.assert_allclose(found.loc[list("abc")], expit([eta + 0.5, eta + np.nan, eta]), rtol=1e-6)


@pytest.mark.parametrize("seed", range(6))
def test_limits_stay_in_range_and_agree_with_the_test_in_tiny_data(seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"g": np.arange(12) % 2, "x": rng.normal(size=12)})
    data["y"] = rng.logistic(size=12) < 6 * data.g - 3 + data.x
    result = cl.firth("y ~ g * x", data).standardized_risks("g")
    for method in "profile", "wald":
        found = result.tidy(method=method)
        assert (found["lower"] <= found["estimate"]).all()
        assert (found["estimate"] <= found["upper"]).all()
        assert (found["lower"] >= [0, 0, -1, 0]).all()
        assert (found["upper"] <= [1, 1, 1, np.inf]).all()
    lower = result.tidy(alpha=result.differences["p_value"].iloc[0])["lower"]
    assert lower[2:].tolist() == pytest.approx([0, 1], abs=1e-4)


def test_weights_and_populations_count_people():
    data = COHORT.assign(n=np.arange(400) % 3)
    long, formula = data.loc[data.index.repeat(data.n)], "infection ~ diabetes + age"
    weighted, fit = cl.firth(formula, data, weights="n"), cl.firth(formula, long)
    expected = fit.standardized_risks("age", [0, 1]).tidy()
    for found in (
        weighted.standardized_risks("age", [0, 1]),
        fit.standardized_risks([{"age": 0}, {"age": 1}], population=data[["diabetes", "n"]], weights="n"),
    ):
        pd.testing.assert_frame_equal(found.tidy(), expected, rtol=1e-5)
    one = fit.standardized_risks("age", [0], population={"diabetes": [1]}).risks
    np.testing.assert_allclose(one, fit.risks({"age": 0, "diabetes": 1}).tidy(), rtol=1e-6)


def test_infinite_estimates_give_limits_and_a_reason():
    fit = cl.logit("y ~ g", {"y": [0, 1, 0, 0, 0, 0], "g": [0, 0, 1, 1, 1, 1]})
    assert fit.risks({"g": 1}).tidy().iloc[0].tolist() == pytest.approx([0, 0, 1 - np.exp(-CUT / 4)])
    result = fit.standardized_risks("g")
    assert result.tidy()["estimate"].tolist() == pytest.approx([0.5, 0, -0.5, 0])
    assert result.tidy()["upper"].isna().all()
    assert "Use a Firth fit" in " ".join(result.summary().split())
    none = cl.firth("y ~ g", {"y": [0] * 6, "g": [0, 0, 0, 1, 1, 1]})
    assert none.risks({"g": 1}).estimate.tolist() == [0]
    assert "calibration='none'" in none.standardized_risks("g").summary()


def test_bad_requests_are_explained():
    fit = cl.logit("infection ~ age + diabetes", COHORT)
    for call, message in [
        (lambda: fit.standardized_risks("age"), "give the values"),
        (lambda: fit.standardized_risks("diabetis"), "Did you mean"),
        (lambda: fit.standardized_risks("diabetes", population={"age": [1, None]}), "missing values in age"),
        (lambda: fit.standardized_risks("diabetes", population={"age": [1]}, weights=[-1]), "not negative"),
        (lambda: fit.risks(calibration="flac"), "Only a Firth fit"),
        (lambda: cl.firth("infection ~ 0 + age", COHORT).risks(), "calibration='none'"),
        (lambda: cl.conditional("case ~ years", example("matched"), "set").risks(), "has no risks"),
    ]:
        with pytest.raises(cl.InputError, match=message):
            call()


@pytest.mark.parametrize("seed", [2, 3])
def test_no_point_of_the_region_lies_beyond_the_limits(seed):
    rng = np.random.default_rng(seed)
    data = {"t": np.arange(20) % 2, "x": rng.lognormal(size=20).round(1), "y": rng.random(20) < 0.2}
    fit = cl.firth("y ~ t + x", data)
    X = np.column_stack([np.ones(20), data["t"], data["x"]])
    points = fit.params.to_numpy() + rng.normal(size=(40_000, 3)) @ np.linalg.cholesky(fit.cov_params()).T * 2
    eta = points @ X.T
    information = np.einsum("bn,ni,nj->bij", expit(eta) * expit(-eta), X, X)
    values = eta @ data["y"] - np.logaddexp(0, eta).sum(axis=1) + np.linalg.slogdet(information)[1] / 2
    inside = points[values >= fit.penalized_llf - 1.9207294]
    low, high = (expit(inside @ (X * [1, 0, 1] + [0, t, 0]).T).mean(axis=1) for t in (0, 1))
    found = fit.standardized_risks("t", calibration="none").tidy()
    for sampled, lower, upper in zip([low, high, high - low, high / low], found["lower"], found["upper"], strict=True):
        assert lower <= sampled.min() < sampled.max() <= upper
        assert np.ptp(sampled) > 0.7 * (upper - lower)
    assert found["p_value"][2] == pytest.approx(fit.pvalues["t"], rel=1e-5)
