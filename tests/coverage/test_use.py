"""Worked examples, simulation, the forms of `truth`, and the command."""

import json
import math
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import certlogit as cl
from certlogit._cli.app import run
from certlogit._fit import pipeline

EXAMPLES = Path(__file__).parents[2] / "examples"
ONE_ROW = cl.firth("y ~ 1", {"y": [1]})
DOSES = pd.DataFrame({"y": [1, 2, 2, 5], "n": 6, "x": [0, 1, 2, 3]})
DOSED = cl.firth("y ~ x", DOSES, trials="n")


def test_one_row_has_finite_wald_intervals_that_never_cover():
    found = cl.coverage(ONE_ROW, 6, interval="wald")
    assert (found.exact, found.coverage["Intercept"], found.miss_below["Intercept"]) == (True, 0, 1)
    assert found.nonexistence == 1


def test_the_bias_of_one_row():
    assert cl.coverage(ONE_ROW, math.log(3)).bias["Intercept"] == pytest.approx(-math.log(3) / 2)


def test_the_bias_falls_like_the_square_of_the_size():
    fits = [cl.firth("y ~ 1", {"y": [1], "n": [n]}, trials="n") for n in (100, 200, 400)]
    biases = np.array([cl.coverage(fit, math.log(3)).bias["Intercept"] for fit in fits])
    assert biases[:-1] / biases[1:] == pytest.approx([4, 4], rel=0.05)


def test_the_central_interval_covers_at_every_odds_ratio():
    result, truths = cl.odds_ratio([[[2, 1], [1, 2]], [[1, 1], [1, 2]]]), np.geomspace(1e-4, 1e4, 500)
    assert cl.coverage(result, truths).coverage.min() >= 0.95
    assert cl.coverage(result, truths, "mid-p").coverage.min() < 0.97
    assert cl.coverage(result, 1).nonexistence == pytest.approx((3 + 1) / 200)


def matched(firth):
    rng = np.random.default_rng(3)
    data = {"y": [1, 1, 0, 0, 0] * 8, "set": np.arange(40) // 5, "x": rng.integers(0, 3, 40), "off": rng.random(40)}
    return cl.conditional("y ~ x", data, strata="set", offset="off", firth=firth)


@pytest.mark.parametrize(
    "fit", [DOSED, cl.logit("y ~ x", DOSES, trials="n"), matched(False), matched(True)], ids=lambda fit: fit._model_name
)
@pytest.mark.parametrize("slope", [0.8, [-1, 0, 0.3, 2.5]])
def test_simulation_agrees_with_enumeration(fit, slope):
    exact, drawn = (cl.coverage(fit, {"x": slope}, exact=exact) for exact in (True, False))
    assert (exact.exact, drawn.exact, drawn.outcomes) == (True, False, 10_000)
    exact, drawn = exact.tidy(), drawn.tidy()
    assert (exact["coverage_error"] == 0).all()
    assert drawn["coverage_error"].between(1e-5, 0.012).all()
    errors = {"coverage": "coverage_error", "finite_bias": "bias_error", "nonexistence": "nonexistence_error"}
    for figure, error in errors.items():
        assert (abs(drawn[figure] - exact[figure]) < 4 * drawn[error]).all()


def test_the_monte_carlo_error_is_the_spread_over_seeds():
    runs = [cl.coverage(DOSED, {"x": [0, 0.5]}, "wald", alpha=0.3, simulations=300, seed=seed) for seed in range(40)]
    spread = np.std([found.coverage for found in runs], axis=0, ddof=1)
    assert spread == pytest.approx(np.mean([found.coverage_error for found in runs], axis=0), rel=0.4)


def test_a_seed_gives_one_answer_whatever_the_order_of_the_rows():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"y": rng.integers(0, 2, 40), "x": rng.normal(size=40)})
    first, again, other = (
        cl.coverage(cl.firth("y ~ x", rows), [0, 1], simulations=300, seed=seed).tidy()
        for rows, seed in ((data, 1), (data[::-1], 1), (data, 2))
    )
    pd.testing.assert_frame_equal(first, again, atol=1e-6)
    assert not np.allclose(first["bias"], other["bias"])
    assert not cl.coverage(cl.firth("y ~ x", data), interval="wald").exact


def test_too_many_outcomes_to_enumerate_are_refused_at_once():
    fit = cl.firth("y ~ 1", {"y": [10**6], "n": [10**8]}, trials="n")
    with pytest.raises(cl.LimitError, match="too large to enumerate"):
        cl.coverage(fit, exact=True)


def test_maximum_likelihood_has_no_bias_even_if_no_infinity_was_drawn():
    found = cl.coverage(cl.logit("y ~ 1", {"y": [500], "n": [1000]}, trials="n"), simulations=100)
    assert found.infinite["Intercept"] == 0
    assert math.isnan(found.bias["Intercept"])
    assert abs(found.finite_bias["Intercept"]) < 0.03


def test_rows_weights_and_trials_are_one_design():
    counts = pd.concat([DOSES.assign(w=DOSES["y"], y=1), DOSES.assign(w=6 - DOSES["y"], y=0)], ignore_index=True)
    for fit in (
        cl.firth("y ~ x", counts, weights="w"),
        cl.firth("y ~ x", counts.loc[counts.index.repeat(counts["w"])]),
    ):
        pd.testing.assert_frame_equal(cl.coverage(fit, [-1, 1]).tidy(), cl.coverage(DOSED, [-1, 1]).tidy(), atol=1e-7)


def test_a_grid_along_a_slope_does_not_depend_on_units_or_origin():
    moved = cl.firth("y ~ x", DOSES.assign(x=DOSES["x"] * 1000 + 1e9), trials="n")
    ours, theirs = (cl.coverage(fit, along="x").coverage["x"] for fit in (DOSED, moved))
    np.testing.assert_allclose(ours.index, theirs.index * 1000, atol=1e-6)
    np.testing.assert_allclose(ours, theirs, atol=1e-6)


def test_the_forms_of_truth_agree():
    expected = cl.coverage(DOSED, [DOSED.params["Intercept"], 1]).coverage
    for truth in ({"x": 1}, pd.Series({"x": 1, "Intercept": DOSED.params["Intercept"]})):
        pd.testing.assert_series_equal(cl.coverage(DOSED, truth).coverage, expected)
    for truth in ({"x": [0, 1]}, pd.DataFrame({"x": [0, 1]}), [[DOSED.params["Intercept"], x] for x in (0, 1)]):
        assert cl.coverage(DOSED, truth).coverage.loc[1].tolist() == pytest.approx(expected.tolist())
    assert cl.coverage(ONE_ROW, [0, 6], "wald").coverage["Intercept"].to_dict() == {0: 1, 6: 0}


def test_infinite_estimates_are_not_taken_as_the_truth():
    data = {"y": [0, 0, 0, 1, 1], "g": [0, 0, 0, 1, 1]}
    assert cl.coverage(cl.logit("y ~ g", data)).truth.tolist() == pytest.approx([-math.log(7), math.log(35)])
    result = cl.odds_ratio([[3, 0], [0, 3]])
    assert cl.coverage(result).truth == result.median_unbiased


def test_an_aliased_term_has_no_figures():
    fit = cl.firth("y ~ x + z", DOSES.assign(z=2 * DOSES["x"]), trials="n")
    found = cl.coverage(fit, fit.params)
    assert math.isnan(found.coverage["z"])
    assert found.coverage["x"] == pytest.approx(cl.coverage(DOSED).coverage["x"])
    with pytest.raises(cl.InputError, match="aliased"):
        cl.coverage(fit, {"z": 1})


def test_an_outcome_that_defeats_the_solver_is_a_miss_and_spares_the_others(monkeypatch):
    solve, fit = pipeline.maximise, cl.firth("y ~ 1", {"y": [1, 0]})

    def failing(objective, *arguments, **options):
        if not objective.successes.all():
            raise cl.ConvergenceError
        return solve(objective, *arguments, **options)

    monkeypatch.setattr(pipeline, "maximise", failing)
    found = cl.coverage(fit, 0)
    assert [found.no_interval.item(), found.coverage.item()] == pytest.approx([0.25, 0.75])
    assert "would fail" in " ".join(found.summary().split())


def test_it_is_a_result():
    found = pickle.loads(pickle.dumps(cl.coverage(DOSED, {"x": [0, 1]}, simulations=200, seed=7)))
    assert "200 outcomes, which the true values share (seed 7)" in " ".join(found.summary().split())
    assert cl.verify(found.certificate()).sha256 == found.sha256 == DOSED.sha256


@pytest.mark.parametrize(
    ("result", "options", "message"),
    [
        (DOSED, {"truth": 1}, "has 1 value, but the coefficients are Intercept and x"),
        (DOSED, {"truth": {"X": 1}}, "Did you mean 'x'"),
        (DOSED, {"truth": {"x": np.inf}}, "must be finite"),
        (DOSED, {"truth": {"x": []}}, "x has 0"),
        (DOSED, {"truth": {"x": 1e300}}, "log odds beyond"),
        (DOSED, {"truth": {"x": [1, 2], "Intercept": [1, 2, 3]}}, "equally long"),
        (DOSED, {"truth": "wald"}, "must be a number"),
        (DOSED, {"truth": {"x": [1, 2]}, "along": "x"}, "already has a grid"),
        (DOSED, {"along": "dose"}, "along must name"),
        (DOSED, {"interval": "blaker"}, "'profile', 'wald'"),
        (DOSED, {"simulations": 0.5}, "whole number"),
        (DOSED, {"simulations": 10**9}, "up to 10,000,000"),
        (DOSED, {"simulations": 100, "exact": True}, "no simulations"),
        (DOSED, {"seed": None}, "seed must be"),
        (DOSED.existence, {}, "not <Separation"),
        (
            cl.firth("y ~ x", DOSES.assign(y=[0, 1, 0, 1], n=0.5), weights="n", weight_type="frequency"),
            {},
            "whole numbers",
        ),
        (cl.odds_ratio([[2, 1], [1, 2]]), {"truth": 0}, "not its logarithm"),
    ],
)
def test_bad_input_is_named(result, options, message):
    with pytest.raises(cl.CertlogitError, match=message):
        cl.coverage(result, **options)


def command(capsys, *words):
    with pytest.raises(SystemExit) as stop:
        run(["coverage", *map(str, words)])
    return stop.value.code, *capsys.readouterr()


def test_the_command_gives_the_functions_numbers(capsys, tmp_path):
    DOSES.to_csv(file := tmp_path / "doses.csv", index=False)
    words = ["--trials", "n", "--model", "logit", "--truth", "x=-1:1:3", "--interval", "wald", "--format", "json"]
    code, text, _ = command(capsys, file, "y ~ x", *words, "--report", tmp_path / "r.html")
    expected = cl.coverage(cl.logit("y ~ x", DOSES, trials="n"), {"x": [-1, 0, 1]}, "wald").tidy()
    assert code == 0
    assert [row["coverage"] for row in json.loads(text)["table"]] == pytest.approx(expected["coverage"].tolist())
    assert "True coefficient of x" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_the_command_takes_counts_and_strata(capsys):
    rows = json.loads(command(capsys, 3, 1, 1, 3, "--truth", "0.25:4:3", "--format", "json")[1])["table"]
    assert [row["truth"] for row in rows] == pytest.approx([0.25, 1, 4])
    text = command(capsys, EXAMPLES / "infert.csv", "case ~ induced", "--strata", "stratum")[1]
    assert "Conditional logistic regression" in text


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--truth", "PI=0,5"], "one number or two"),
        (["--truth", "PI=0:1"], "FIRST:LAST:COUNT"),
        (["--truth", "PI=1", "--truth", "PI=2"], "once for each term"),
        (["--model", "logit", "--firth"], "--firth goes with"),
        (["--model", "firth", "--strata", "NV"], "--strata goes with"),
        (["stray"], "formula in quotes"),
    ],
)
def test_the_command_names_a_mistake(capsys, words, message):
    code, _, error = command(capsys, EXAMPLES / "endometrial.csv", "HG ~ PI", *words)
    assert code == 2
    assert message in error
