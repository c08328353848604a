"""Firth fits against closed forms, the definition, and what must not matter."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from oracles import constrained_maximum, example, penalized, simulated, with_intercept
from scipy.special import chdtrc, expit, log_ndtr

import certlogit as cl

CUT = 3.841458820694124


def test_two_separated_groups_get_half_an_event_each():
    fit = cl.firth("y ~ g", {"g": [0, 0, 0, 1, 1], "y": [0, 0, 0, 1, 1]})
    assert fit.params.tolist() == pytest.approx([-math.log(7), math.log(35)], abs=1e-8)
    assert fit.predict() == pytest.approx([1 / 8] * 3 + [5 / 6] * 2, abs=1e-8)
    assert fit.leverage == pytest.approx([1 / 3] * 3 + [1 / 2] * 2)
    assert (fit.existence.status, fit.optimum.proof) == ("complete", "saturated")
    assert "proved global and unique" in str(fit.optimum)


@pytest.mark.parametrize(("successes", "rows"), [(0, 1), (1, 1), (0, 7), (7, 7), (2, 9), (0, 5000)])
def test_intercept_alone_has_a_closed_form(successes, rows):
    fit = cl.firth("y ~ 1", {"y": [1] * successes + [0] * (rows - successes)})
    assert fit.params["Intercept"] == pytest.approx(math.log((successes + 0.5) / (rows - successes + 0.5)), abs=1e-8)
    assert cl.verify(fit.certificate()).ok


def test_a_single_row_has_a_bounded_wald_interval():
    fit = cl.firth("y ~ 1", {"y": [1]})
    assert fit.bse["Intercept"] == pytest.approx(4 / math.sqrt(3))
    assert fit.conf_int(method="wald")["upper"]["Intercept"] == pytest.approx(5.624955225)


def test_endometrial_matches_the_published_analysis():
    fit = cl.firth("HG ~ NV + PI + EH", example("endometrial"))
    assert fit.params.tolist() == pytest.approx([3.77456, 2.92927, -0.03475, -2.60416], abs=1e-5)
    assert fit.conf_int().loc["NV"].tolist() == pytest.approx([0.60973, 7.85463], abs=1e-5)
    assert fit.pvalues["NV"] == pytest.approx(0.0091237, rel=1e-4)


@pytest.mark.parametrize("seed", range(6))
def test_estimate_limits_and_tests_meet_their_definitions(seed):
    X, y = simulated(seed, rows=30)
    rng = np.random.default_rng(seed)
    trials, offset, design = rng.integers(1, 4, 30), rng.normal(size=30) / 2, with_intercept(X)
    y = y * rng.integers(1, trials + 1)
    fit = cl.firth(X=X, y=y, trials=trials, offset=offset)
    beta = fit.params.to_numpy()

    def fall(fixed):
        return 2 * (
            fit.penalized_llf - constrained_maximum(lambda b: penalized(b, design, y, trials, offset), beta, fixed)
        )

    assert fall({}) == pytest.approx(0, abs=1e-9)
    p = expit(design @ beta + offset)
    assert fit.cov_params().to_numpy() == pytest.approx(np.linalg.inv(design.T * (trials * p * (1 - p)) @ design))
    assert fit.leverage.sum() == pytest.approx(3)
    for j, limits in enumerate(fit.conf_int().to_numpy()):
        assert [fall({j: limit}) for limit in limits] == pytest.approx([CUT, CUT], abs=1e-6)
        assert fit.pvalues.iloc[j] == pytest.approx(chdtrc(1, fall({j: 0})), rel=1e-6)
    assert fit.test(["x1", "x2"], null=[0.5, -1]).statistic == pytest.approx(fall({1: 0.5, 2: -1}), abs=1e-6)
    assert fit.profile("x1", [0.3]).iloc[0] == pytest.approx(fall({1: 0.3}), abs=1e-6)


@pytest.mark.parametrize("seed", range(6))
def test_recoding_order_and_swapped_outcomes_do_not_matter(seed):
    X, y = simulated(seed, rows=18, columns=3, strength=2, skewed=True)
    rng, fit = np.random.default_rng(seed), cl.firth(X=X, y=y)
    recoded = cl.firth(X=with_intercept(X) @ rng.normal(size=(4, 4)), y=y, intercept=False)
    assert recoded.predict() == pytest.approx(fit.predict(), abs=1e-6)
    order = rng.permutation(18)
    shuffled = cl.firth(X=X[order], y=y[order])
    pd.testing.assert_frame_equal(shuffled.tidy(), fit.tidy(), rtol=1e-5)
    assert cl.firth(X=X, y=1 - y).conf_int().to_numpy() == pytest.approx(-fit.conf_int().to_numpy()[:, ::-1], rel=1e-5)


@pytest.mark.parametrize("origin", [0, 1e9])
def test_units_and_origin_do_not_matter(origin):
    X, y = simulated(1, columns=3)
    X, units = np.round(X * 100), np.array([1e-12, 1, 1e12])
    plain, scaled = cl.firth(X=X, y=y), cl.firth(X=(X + origin) * units, y=y)
    assert scaled.conf_int().to_numpy()[1:] * units[:, None] == pytest.approx(plain.conf_int().to_numpy()[1:], rel=1e-5)
    assert scaled.pvalues.tolist()[1:] == pytest.approx(plain.pvalues.tolist()[1:], rel=1e-5)
    assert scaled.optimum.condition == pytest.approx(plain.optimum.condition, rel=1e-5)
    assert cl.verify(scaled.certificate()).ok


def test_grouped_weighted_and_expanded_rows_agree():
    grouped = pd.DataFrame({"x": [0, 1, 2, 3], "y": [0, 100, 700, 1500], "n": [1000, 900, 800, 1500]})
    weighted = pd.concat([grouped.assign(w=grouped["y"], y=1), grouped.assign(w=grouped["n"] - grouped["y"], y=0)])
    expected = cl.firth("y ~ x", grouped, trials="n").tidy()
    pd.testing.assert_frame_equal(cl.firth("y ~ x", weighted, weights="w").tidy(), expected, rtol=1e-6)
    expanded = weighted.iloc[np.repeat(np.arange(8), weighted["w"])]
    pd.testing.assert_frame_equal(cl.firth("y ~ x", expanded).tidy(), expected, rtol=1e-6)


def test_tiny_p_values_keep_their_size():
    fit = cl.firth("y ~ x", {"x": [0, 1], "y": [1000, 9000], "n": [10_000, 10_000]}, trials="n")
    statistic = fit.test("x").statistic
    assert fit.log_pvalues["x"] == pytest.approx(-statistic / 2 - math.log(math.pi * statistic / 2) / 2, rel=1e-7)
    assert f"e{math.floor(fit.log_pvalues['x'] / math.log(10))}" in fit.summary()


def hard_designs():
    rng = np.random.default_rng(7)
    X = rng.normal(size=(76, 22))
    yield "complete separation", X, X[:, :3].sum(axis=1) > 0
    yield "nearly square", rng.normal(size=(16, 14)), rng.integers(2, size=16)
    yield "no events", rng.normal(size=(30, 2)), np.zeros(30)
    yield "rare events", rng.normal(size=(50_000, 3)), np.arange(50_000) % 500 == 0
    yield "many levels", np.eye(40)[np.arange(130) % 40][:, 1:], rng.random(130) < 0.2
    year = rng.integers(1990, 2020, 200)
    yield "year squared", np.column_stack([year, year**2]), rng.random(200) < 0.3
    X, y = simulated(3)
    X[0, 0] = 99_999_999
    yield "wild value", X, y
    yield "wild row", np.vstack([X[1:], [99_999_999] * 2]), y


@pytest.mark.parametrize(("X", "y"), [pytest.param(X, y, id=name) for name, X, y in hard_designs()])
def test_hard_designs_converge(X, y):
    fit = cl.firth(X=X, y=y)
    table = fit.tidy()
    assert fit.optimum.gradient_norm < 1e-6
    assert ((table["lower"] < table["estimate"]) & (table["estimate"] < table["upper"])).all()
    assert ((table["p_value"] < 0.05) >= (table["lower"] * table["upper"] > 0)).all()


@pytest.mark.parametrize("seed", range(4))
def test_limits_far_out_where_the_information_is_nearly_singular(seed):
    X, _ = simulated(seed, rows=15)
    fit = cl.firth(X=X, y=X.sum(axis=1) > 0)
    assert (fit.conf_int(1e-12)["upper"] > fit.conf_int(1e-3)["upper"]).all()
    assert cl.verify(fit.certificate(1e-12)).claims["intervals"].grade == "local"
    assert cl.verify(fit.certificate(1e-12)).ok


@pytest.mark.parametrize("function", [cl.logit, cl.firth])
@pytest.mark.parametrize(
    "options",
    [
        {"weights": [1e9, 3e9, 5, 2e8, 7]},
        {"weights": [1e-3, 3e-3, 1e-3, 2e-3, 1e-3], "weight_type": "frequency"},
        {"offset": [50, 50, 51, 52, 49]},
    ],
)
def test_extreme_weights_and_offsets_are_verified(function, options):
    assert cl.verify(function(X=[0, 0, 1, 1, 2], y=[0, 1, 0, 1, 1], **options).certificate()).ok


def test_a_design_of_zeros_has_nothing_to_estimate():
    assert "nothing to estimate" in cl.firth(X=np.zeros((4, 1)), y=[0, 1, 0, 1], intercept=False).summary()


def test_notes_on_no_events_and_few_events():
    assert "There are no events" in cl.firth("y ~ x", {"x": [1, 2, 3], "y": [0, 0, 0]}).summary()
    assert "Few events per coefficient" in cl.firth("y ~ x", {"x": [1, 2, 3], "y": [0, 1, 0]}).summary()


@pytest.mark.parametrize("method", ["flic", "flac"])
def test_calibrated_predictions_average_to_the_observed_rate(method):
    data = example("endometrial")
    firth = cl.firth("HG ~ NV + PI + EH", data)
    fit = getattr(firth, method)()
    assert fit.predict(data).mean() == pytest.approx(30 / 79)
    assert firth.predict(data).mean() != pytest.approx(30 / 79, abs=1e-3)
    assert method.upper() in fit.summary()
    assert cl.verify(fit.certificate()).claims["calibration"].grade == "local"
    assert cl.verify(fit.certificate()).ok


def test_flic_keeps_the_slopes_and_flac_is_an_augmented_fit():
    X, y = simulated(4)
    firth = cl.firth(X=X, y=y)
    pd.testing.assert_frame_equal(firth.flic().tidy()[1:], firth.tidy()[1:])
    rows, half = np.column_stack([np.tile(X, (3, 1)), np.arange(120) >= 40]), firth.leverage / 2
    augmented = cl.logit(
        X=rows, y=[*y, *[1] * 40, *[0] * 40], weights=[*[1] * 40, *half, *half], weight_type="frequency"
    )
    pd.testing.assert_frame_equal(firth.flac().tidy(), augmented.tidy()[:3], rtol=1e-6)


@pytest.mark.parametrize("method", ["flic", "flac"])
def test_without_events_the_calibrated_risk_is_zero(method):
    fit = getattr(cl.firth("y ~ x", {"x": [1, 2, 4], "y": [0, 0, 0]}), method)()
    assert (fit.params["Intercept"], fit.predict().tolist()) == (-np.inf, [0, 0, 0])
    assert cl.verify(fit.certificate()).ok
    assert "-inf" in fit.summary()


def test_fits_can_be_pickled():
    data = example("endometrial")
    for fit in (cl.firth("HG ~ NV + EH", data), cl.logit("HG ~ NV + EH", data)):
        summary = fit.summary()
        assert pickle.loads(pickle.dumps(fit)).summary() == summary


def test_new_rows_need_their_offset():
    data = {"x": [1, 2, 3, 4], "y": [0, 1, 0, 1], "t": [0.5, 0, 1, 0]}
    fit = cl.firth("y ~ x", data, offset="t")
    assert fit.predict(data) == pytest.approx(fit.predict())
    assert fit.predict({"x": 1, "t": 0.5}) == pytest.approx(fit.predict({"x": [1]}, offset=0.5))
    with pytest.raises(cl.InputError, match="new rows need a column 't'"):
        fit.predict({"x": [1]})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.conf_int(95), "alpha must lie between 0 and 1"),
        (lambda fit: fit.conf_int(method="exact"), "method must be one of"),
        (lambda fit: fit.profile("NV", [np.nan]), "finite numbers"),
        (lambda fit: fit.test("nv"), "Did you mean 'NV'"),
        (lambda fit: fit.test("NV", null=[1, 2]), "null must be a finite number"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(cl.InputError, match=message):
        call(cl.firth("HG ~ NV", example("endometrial")))


@pytest.mark.parametrize("weight", [1e-2, 1e-4, 1e-6, 1e-9])
def test_weights_that_the_penalty_outweighs_are_verified(weight):
    X, y = simulated(3)
    assert cl.verify(cl.firth(X=X, y=y, weights=np.full(len(y), weight), weight_type="frequency").certificate()).ok


@pytest.mark.parametrize(("rows", "columns"), [(30, 2), (100, 4), (1000, 5), (400, 30)])
@pytest.mark.parametrize("seed", range(3))
def test_standard_errors_are_those_at_the_estimate(seed, rows, columns):
    X, y = simulated(seed, rows, columns, strength=columns**-0.5)
    fit, X = cl.firth(X=X, y=y), with_intercept(X)
    p = expit(X @ fit.params)
    assert fit.bse.to_numpy() == pytest.approx(np.sqrt(np.linalg.inv(X.T * (p * (1 - p)) @ X).diagonal()), rel=1e-7)


@pytest.mark.parametrize("function", [cl.logit, cl.firth])
@pytest.mark.parametrize(("seed", "rows"), [*((seed, 50) for seed in range(8)), (8, 5000), (9, 5000)])
def test_limits_and_tests_in_one_batch_are_those_found_one_by_one(function, seed, rows):
    X, y = simulated(seed, rows, 3, strength=0.7, skewed=seed % 2)
    fit = function(X=X, y=y)
    for term, limits in fit.conf_int().iterrows():
        assert fit.profile(term, limits).tolist() == pytest.approx([CUT, CUT], abs=2e-6)
        assert fit.pvalues[term] == pytest.approx(fit.test(term).pvalue, rel=2e-6, abs=0)


@pytest.mark.parametrize(("strength", "skewed"), [(0.3, False), (0.3, True), (6, False), (6, True)])
def test_limits_and_tests_of_a_long_fit_meet_their_definitions(strength, skewed):
    X, y = simulated(5, 4000, 3, strength=strength, skewed=skewed)
    rng, design = np.random.default_rng(5), with_intercept(X)
    trials, offset = rng.integers(1, 3, 4000), rng.normal(size=4000) / 2
    fit = cl.firth(X=X, y=y * trials, trials=trials, offset=offset)

    def fall(fixed):
        best = constrained_maximum(lambda b: penalized(b, design, y * trials, trials, offset), fit.params, fixed)
        return 2 * (fit.penalized_llf - best)

    assert [fall({3: limit}) for limit in fit.conf_int().loc["x3"]] == pytest.approx([CUT, CUT], abs=2e-6)
    assert fit.log_pvalues["x3"] == pytest.approx(np.log(2) + log_ndtr(-np.sqrt(fall({3: 0}))), abs=2e-6)


@pytest.mark.parametrize("seed", range(4))
def test_no_answer_depends_on_what_was_asked_before(seed):
    X, y = simulated(seed, 25, 2, skewed=True)
    first, second = cl.firth(X=X, y=y), cl.firth(X=X, y=y)
    second.flic().tidy(), second.conf_int(0.2), second.optimum, second.conf_int()
    pd.testing.assert_frame_equal(first.tidy(), second.tidy(), check_exact=True)
    assert first.certificate() == second.certificate()
