"""Conditional fits through the public interface."""

import json
import math
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conditional.by_definition import Enumerated, formula, random_sets, separation_by_pairs
from scipy.optimize import minimize, minimize_scalar
from scipy.stats import chi2

import certlogit as cl

DROP = chi2.ppf(0.95, 1) / 2
BOTH = pytest.mark.parametrize("firth", [False, True])


def fit(data, model=None, **options):
    return cl.conditional(model or formula(data), data, **{"strata": "set"} | options)


def numbers(found):
    return np.column_stack([found.params, found.bse, found.conf_int(), found.pvalues])


def assert_same(first, second):
    assert numbers(first) == pytest.approx(numbers(second), rel=1e-6, abs=1e-7, nan_ok=True)
    assert first.llf == pytest.approx(second.llf)


def profile(data, column, value):
    likelihood, others = Enumerated(data), data.filter(like="x").shape[1] - 1

    def loss(rest):
        loglik, score, *_ = likelihood.at(np.insert(rest, column, value))
        return -loglik, -np.delete(score, column)

    return -minimize(loss, np.zeros(others), jac=True, options={"gtol": 1e-9}).fun if others else -loss(np.zeros(0))[0]


def test_infert_agrees_with_survival():
    data = pd.read_csv(Path(__file__).parents[2] / "examples/infert.csv")
    found = fit(data, "case ~ spontaneous + induced", strata="stratum")
    want = [
        [1.98587551668, 0.352443539808, 1.35277028477, 2.74732871795, 3.28314445322e-13],
        [1.40901163188, 0.360712436249, 0.746019673376, 2.17471064321, 1.06452235045e-05],
    ]
    assert numbers(found) == pytest.approx(np.array(want), rel=1e-6, abs=0)
    assert found.llf == pytest.approx(-64.2022369244)


@pytest.mark.parametrize("seed", range(4))
def test_agrees_with_enumeration(seed):
    data = random_sets(seed, 12).assign(o=lambda frame: np.sin(frame.index))
    found, likelihood = fit(data, offset="o"), Enumerated(data)
    loglik, score, information, probabilities = likelihood.at(found.params.to_numpy())
    assert found.llf == pytest.approx(loglik, abs=1e-10)
    assert score == pytest.approx(0, abs=1e-7)
    assert found.cov_params().to_numpy() == pytest.approx(np.linalg.inv(information))
    assert found.predict() == pytest.approx(probabilities)
    assert [loglik - profile(data, 0, limit) for limit in found.conf_int().iloc[0]] == pytest.approx([DROP] * 2)
    null, score, null_information, _ = likelihood.at(np.zeros(2))
    for method, statistic in {
        "profile": 2 * (loglik - null),
        "score": score @ np.linalg.solve(null_information, score),
        "wald": found.params @ information @ found.params,
    }.items():
        assert found.test(["x1", "x2"], method=method).statistic == pytest.approx(statistic)


@BOTH
def test_what_is_common_to_a_stratum_has_no_effect(firth):
    data = random_sets(0, 12)
    moved = data.assign(x1=data["x1"] + 1000 * data["set"], x2=data["x2"] - data["set"] ** 2)
    assert_same(fit(moved, offset=1e9 * data["set"], firth=firth), fit(data, firth=firth))


@BOTH
def test_a_covariate_constant_within_strata_is_named(firth):
    data = random_sets(0, 12).assign(age=lambda frame: 40.1 + frame["set"])
    found = fit(data, "y ~ x1 + age + x2", firth=firth)
    assert found.aliased == {"age": "age is constant within strata"}
    assert "Not estimable" in found.summary()
    assert np.isnan(numbers(found)[1]).all()
    assert numbers(found)[[0, 2]] == pytest.approx(numbers(fit(data, firth=firth)))
    assert found.linear_predictor(data) == pytest.approx(data[["x1", "x2"]] @ found.params.dropna())
    assert fit(data, "y ~ age", firth=firth).llf == pytest.approx(Enumerated(data).objective([0, 0]))


def test_tables_as_rows_give_the_conditional_odds_ratio():
    data = {"y": [2, 1, 1, 1], "n": [3, 3, 2, 3], "x": [1, 0, 1, 0], "set": [1, 1, 2, 2]}
    assert math.exp(fit(data, "y ~ x", trials="n").params["x"]) == pytest.approx(2.3748535385, rel=1e-9)


@BOTH
def test_weights_trials_and_repeated_rows_agree(firth):
    data = random_sets(2, 4, kind="discrete").assign(w=lambda frame: 1 + frame.index % 3 * 9)
    expanded = data.loc[data.index.repeat(data["w"])].sample(frac=1, random_state=0)
    grouped = expanded.groupby(["set", "x1", "x2"])["y"].agg(y="sum", n="size").reset_index()
    want = fit(expanded, firth=firth)
    for frame, options in ((data, {"weights": "w"}), (grouped, {"trials": "n"})):
        found = fit(frame, firth=firth, **options)
        assert_same(found, want)
        assert found.predict(frame) == pytest.approx(found.predict())
    assert want.predict() == pytest.approx(fit(data, weights="w", firth=firth).predict()[expanded.index])


@BOTH
def test_keys_arrays_units_and_the_choice_of_event_do_not_matter(firth):
    data = random_sets(3, 12)
    want, x = fit(data, firth=firth), data[["x1", "x2"]].to_numpy()
    assert_same(fit(data.assign(a=data["set"] % 3, b=data["set"] // 3), strata=["a", "b"], firth=firth), want)
    assert_same(cl.conditional(X=-x, y=1 - data["y"], strata=data["set"].astype(str), firth=firth), want)
    assert fit(data.assign(x1=data["x1"] * 1e-9), firth=firth).params.to_numpy() == pytest.approx(
        want.params * [1e9, 1]
    )


def test_a_stratum_too_large_for_the_recursion_is_near_the_ordinary_fit():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((20_000, 2))
    y = x @ [1, -0.5] + rng.logistic(size=20_000) > 1
    found, ordinary = cl.conditional(X=x, y=y, strata=np.zeros(20_000)), cl.logit(X=x, y=y)
    assert found.params.to_numpy() == pytest.approx(ordinary.params[1:], rel=2e-4)
    assert found.bse.to_numpy() == pytest.approx(ordinary.bse[1:], rel=2e-4)
    assert found.predict().sum() == pytest.approx(y.sum(), rel=1e-12)


def test_strata_without_information_are_counted():
    data = {"y": [1, 0, 0, 1, 0, 0, 1, 1, 0], "x": [1, 0, 1, 0, 1, 0, 1, 1, 1], "set": list("aabbccdee")}
    found = fit(data, "y ~ x")
    assert found.strata_counts == {"informative": 2, "no_events": 1, "only_events": 1, "concordant": 1}
    assert found.nobs == 9
    assert found.predict() == pytest.approx([0.5, 0.5, 0.5, 0.5, 0, 0, 1, 0.5, 0.5])
    text = " ".join(found.summary().split())
    assert "3 of 5 strata" in text
    assert "removes 5 intercepts" in text


@pytest.mark.parametrize("seed", range(18))
def test_infinite_estimates_agree_with_all_pairs(seed):
    data = random_sets(seed, 5, 1 + seed % 3, 5, "discrete" if seed % 4 else "normal", slope=2)
    found, (separated, limits, rank) = fit(data), separation_by_pairs(data)
    assert (found.existence.separated == separated).all()
    assert found.existence.rank == rank
    assert found.predict(data) == pytest.approx(found.predict())
    assert (found.predict()[separated] == data["y"][separated]).all()
    if rank == len(limits):
        assert list(found.existence.limits.values()) == limits
        for column, bounds in enumerate(found.conf_int().to_numpy()):
            falls = [found.llf - profile(data, column, bound) for bound in bounds[np.isfinite(bounds)]]
            assert falls == pytest.approx([DROP] * {"finite": 2, "undetermined": 0}.get(limits[column], 1), abs=1e-5)


def test_discordant_pairs_have_closed_forms():
    data = {"y": [1, 0] * 6, "x": [1, 0] * 6, "set": np.arange(12) // 2}
    found, penalized = fit(data, "y ~ x"), fit(data, "y ~ x", firth=True)
    assert (found.params["x"], found.llf, found.existence.status) == (np.inf, 0, "complete")
    assert found.conf_int().loc["x"].tolist() == pytest.approx([-math.log(math.expm1(DROP / 6)), np.inf])
    assert penalized.params["x"] == pytest.approx(math.log(6.5 / 0.5))
    assert penalized.existence.status == "complete"
    assert not hasattr(found, "penalized_llf")


@pytest.mark.parametrize("seed", range(3))
def test_penalized_pairs_are_firth_on_the_differences(seed):
    x = np.exp(1.5 * np.random.default_rng(seed).standard_normal((16, 2)))
    found = cl.conditional(X=x, y=[1, 0] * 8, strata=np.arange(16) // 2, firth=True)
    want = cl.firth(X=x[::2] - x[1::2], y=np.ones(8), intercept=False)
    assert_same(found, want)
    assert found.penalized_llf == pytest.approx(want.penalized_llf)


@pytest.mark.parametrize("seed", range(3))
def test_the_penalized_fit_agrees_with_enumeration(seed):
    data = random_sets(seed, 5, slope=3)
    found, likelihood = fit(data, firth=True), Enumerated(data)
    best = minimize(lambda b: -likelihood.objective(b, True), found.params + 0.05, options={"gtol": 1e-7})
    assert found.params.to_numpy() == pytest.approx(best.x, abs=1e-4)
    assert found.penalized_llf == pytest.approx(-best.fun)
    for limit in found.conf_int().loc["x1"]:
        grid = found.params["x2"] + found.bse["x2"] * np.linspace(-30, 30, 121)
        loss = lambda b, limit=limit: -likelihood.objective([limit, b], True)  # noqa: E731
        start = min(grid, key=loss)
        assert found.penalized_llf + minimize_scalar(loss, (start, start + 1e-3)).fun == pytest.approx(DROP, abs=1e-6)


def test_new_strata_are_given_their_totals():
    found = fit(random_sets(0, 12))
    new = random_sets(1, 6)
    assert found.predict(new) == pytest.approx(Enumerated(new).at(found.params.to_numpy())[3])
    odds = np.exp(new[["x1", "x2"]] @ found.params)
    shares = odds / odds.groupby(new["set"]).transform("sum")
    assert found.predict(new[["x1", "x2"]].to_dict("list"), strata=new["set"].to_numpy(), events=1) == pytest.approx(
        shares
    )
    holed = found.predict(new.assign(x1=new["x1"].mask(new.index == 0)))
    assert np.isnan(holed[0])
    assert holed[1:] == pytest.approx(found.predict(new[1:]))


def test_new_strata_take_the_limit_of_infinite_estimates():
    data = {"y": [1, 0] * 5, "set": np.arange(10) // 2}
    data |= {"a": [1] + [0] * 9, "b": [0, 0, 1] + [0] * 7, "c": [0, 0, 0, 0, 1, 0, 1, 0, 0, 1]}
    new = {"a": [1, 1, 0, 1, 0, 0], "b": [0, 0, 0, 0, 1, 0], "c": [1, 0, 9, 0, 0, 0], "set": [0, 0, 0, 1, 1, 1]}
    found = fit(data, "y ~ a + b + c")
    assert found.predict(new, events=1) == pytest.approx([2 / 3, 1 / 3, 0, np.nan, np.nan, 0], nan_ok=True)
    assert found.predict(new, events=2) == pytest.approx([1, 1, 0, 1, 1, 0])


@BOTH
@pytest.mark.parametrize(("count", "slope"), [(4, 9), (120, 0.3)])
def test_certificates_hold_and_results_pickle(firth, count, slope):
    found = pickle.loads(pickle.dumps(fit(random_sets(1, count, largest=3, slope=slope), firth=firth)))
    certificate = json.loads(json.dumps(found.certificate(), allow_nan=False))
    assert cl.verify(certificate).ok
    assert found.optimum.proved == (count == 120 or not firth)
    certificate["claims"]["estimate"]["loglik"] -= 0.01
    assert not cl.verify(certificate).ok


def test_bad_input_is_named():
    data = random_sets(0)
    found = fit(data)
    for call, message in (
        (lambda: fit(data, strata=None), "needs strata="),
        (lambda: fit(data, strata=np.arange(len(data))), "No stratum"),
        (lambda: fit(data, weights=np.full(len(data), 0.5)), "whole number"),
        (lambda: fit(data, firth="no"), "True or False"),
        (lambda: found.predict(data.drop(columns="set")), "'set' or strata="),
        (lambda: found.predict(data.drop(columns="y")), "'y' or events="),
        (lambda: found.predict(data, events=9), "smallest stratum"),
        (lambda: found.predict(strata="set"), "new rows"),
    ):
        with pytest.raises(cl.InputError, match=message):
            call()


def test_a_certificate_proves_every_maximum_that_the_summary_calls_proved():
    rng, proved = np.random.default_rng(0), []
    for sets in range(10, 34, 3):
        y = np.tile([1, 0, 0], sets)
        found = cl.conditional(X=rng.normal(size=(len(y), 2)), y=y, strata=np.arange(len(y)) // 3, firth=True)
        certificate = found.certificate()
        assert cl.verify(certificate).ok
        assert (certificate["claims"]["estimate"]["witness"]["proof"] == "variances") == found.optimum.proved
        proved.append(found.optimum.proved)
    assert set(proved) == {False, True}
