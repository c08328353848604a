"""Weights count rows or whole sets, and never silently stand for something else."""

import json
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest

import certlogit as cl
from certlogit._design import weights as weights_module
from certlogit._paper.cautions import cautions

PAIRS = pd.DataFrame(
    {"s": np.repeat(range(4), 2), "y": [1, 0] * 4, "x": [1, 1, 1, 0, 0, 1, 0, 0], "w": np.repeat([8, 22, 8, 18], 2)}
)
HALVES = PAIRS.assign(w=[1.5, 2, 1, 3, 2, 2, 1, 4], z=[0, 1, 2, 0, 1, 1, 0, 2])
STRATIFIED = [cl.conditional, cl.separation, cl.exact, cl.odds_ratio]
same = partial(pd.testing.assert_frame_equal, rtol=1e-6, atol=1e-8)


def sets(seed):
    """Sets with counts, some of them zero, and the same written out."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"s": np.repeat(range(9), 3), "y": [1, 0, 0] * 8 + [0] * 3, "x": rng.integers(0, 2, 27)})
    data = data.assign(z=rng.normal(size=27), o=rng.normal(size=27), w=np.repeat([0, 1, *rng.integers(1, 4, 7)], 3))
    data = data.assign(z=data.z.mask(data.index == 7)).sample(frac=1, random_state=seed).reset_index(drop=True)
    long = data.loc[data.index.repeat(data.w)]
    return data, long.assign(s=long.s * 10 + long.groupby(level=0).cumcount().to_numpy())


@pytest.mark.parametrize("model", [cl.logit, cl.firth, cl.separation, partial(cl.scan, predictors=["z"])])
def test_fractions_have_to_be_declared(model):
    with pytest.raises(cl.InputError, match=r"'w' is 1.5 in data row 1.*--weight-type frequency"):
        model("y ~ x", HALVES, weights="w")
    with pytest.raises(cl.InputError, match="sandwich"):
        model("y ~ x", HALVES, weights="w", weight_type="sampling")
    found = model("y ~ x", HALVES, weights="w", weight_type="frequency")
    assert "weights (w) are frequencies" in " ".join(
        found.attrs["notes"] if hasattr(found, "attrs") else [*found.summary().split()]
    )


def test_declared_fractions_are_counts():
    halved = cl.logit("y ~ x", HALVES, weights="w", weight_type="frequency")
    assert halved.bse.to_numpy() == pytest.approx(cl.logit("y ~ x", HALVES, weights=2 * HALVES.w).bse * 2**0.5)


@pytest.mark.parametrize("model", [cl.exact, cl.odds_ratio, partial(cl.conditional, strata="s")])
def test_methods_that_count_do_not_offer_fractions(model):
    with pytest.raises(cl.InputError, match="whole numbers") as caught:
        model("y ~ x", HALVES, weights="w")
    assert "weight_type" not in str(caught.value)


@pytest.mark.parametrize("model", STRATIFIED)
def test_weights_constant_within_sets_are_questioned(model):
    with pytest.raises(cl.InputError, match=r"sets, or members\?.*set_weights=.*weight_type="):
        model("y ~ x", PAIRS, strata="s", weights="w")
    members = model("y ~ x", PAIRS, strata="s", weights="w", weight_type="frequency")
    same(members.tidy(), model("y ~ x", PAIRS.loc[PAIRS.index.repeat(PAIRS.w)], strata="s").tidy())
    same(model("y ~ x", PAIRS, strata="s", weights=[1] * 8).tidy(), model("y ~ x", PAIRS, strata="s").tidy())


@pytest.mark.parametrize("model", STRATIFIED)
def test_set_weights_are_the_sets_written_out(model):
    data, long = sets(0)
    counted = model("y ~ x", data, strata="s", set_weights="w")
    same(counted.tidy(), model("y ~ x", long, strata="s").tidy())
    same(counted.tidy(), model(X=data[["x"]], y=data.y, strata=data.s, set_weights=data.w).tidy())
    assert cl.verify(json.loads(json.dumps(counted.certificate()))).ok
    assert f"which makes {long.s.nunique()} strata" in " ".join(counted.summary().split())


@pytest.mark.parametrize("firth", [False, True])
def test_all_that_follows_from_a_fit_is_that_of_the_sets_written_out(firth):
    data, long = sets(1)
    fit = partial(cl.conditional, "y ~ x + scale(z)", strata="s", offset="o", firth=firth)
    counted, full = fit(data, set_weights="w"), fit(long)
    for result in (
        lambda each: each.tidy(),
        lambda each: each.anova(),
        lambda each: each.contrast({"z": 1}, {"z": 0}).tidy(),
        lambda each: cl.table(each).tidy(),
    ):
        same(result(counted), result(full))
    assert counted.strata_counts == full.strata_counts
    first = ~long.dropna().index.duplicated()
    assert counted.nobs == first.sum() == len(counted.existence.separated)
    assert counted.predict() == pytest.approx(full.predict()[first])
    assert counted.linear_predictor() == pytest.approx(full.linear_predictor()[first])
    assert counted.predict(offset=np.zeros(counted.nobs)) == pytest.approx(full.predict(offset=0)[first])
    assert counted.predict(data) == pytest.approx(full.predict(data), nan_ok=True)


def test_separated_sets_are_flagged_once_and_certified_in_full():
    data = PAIRS[PAIRS.s != 2]
    fit = cl.conditional("y ~ x", data, strata="s", set_weights="w")
    assert fit.existence.separated.tolist() == [False, False, True, True, False, False]
    assert fit.predict() == pytest.approx([0.5, 0.5, 1, 0, 0.5, 0.5])
    assert cl.verify(fit.certificate()).ok
    assert cl.verify(fit.existence.certificate()).ok


def test_copies_may_be_as_many_as_the_rows_left_out():
    fit = cl.conditional("y ~ x", PAIRS, strata="s", set_weights=np.repeat([0, 2, 1, 1], 2))
    assert fit.params["x"] == pytest.approx(np.log(2))


def test_coverage_is_that_of_the_sets_written_out():
    counted = cl.conditional("y ~ x", PAIRS, strata="s", set_weights=np.repeat([1, 3, 2, 1], 2))
    long = PAIRS.iloc[[0, 1, *[2, 3] * 3, *[4, 5] * 2, 6, 7]].assign(s=np.repeat(range(7), 2))
    measured = cl.coverage(counted)
    same(measured.tidy(), cl.coverage(cl.conditional("y ~ x", long, strata="s")).tidy())
    assert "set weights" in " ".join(measured.summary().split())


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"set_weights": [1, 2, *[1] * 6]}, cl.InputError, "1 in data row 1.* and 2 in data row 2"),
        ({"set_weights": [3, 0, *[1] * 6]}, cl.InputError, "within one set"),
        ({"set_weights": [3, None, *[1] * 6]}, cl.InputError, "missing in data row 2"),
        ({"set_weights": [1.5] * 8}, cl.InputError, "whole numbers"),
        ({"set_weights": [-1] * 8}, cl.InputError, "negative"),
        ({"set_weights": [10**15] * 8}, cl.LimitError, "2,000,000 rows"),
        ({"set_weights": "w", "strata": None}, cl.InputError, "needs strata="),
        ({"weight_type": "frequency"}, cl.InputError, "Give both"),
        ({"weights": "w", "weight_type": "counts"}, cl.InputError, "must be one of"),
    ],
)
def test_weights_that_cannot_be_used(options, error, words):
    with pytest.raises(error, match=words):
        cl.separation("y ~ x", PAIRS, **({"strata": "s"} | options))


def test_wide_models_of_repeated_sets_are_limited(monkeypatch):
    monkeypatch.setattr(weights_module, "MOST_REPEATED_CELLS", 5)
    assert cl.separation("y ~ x", PAIRS, strata="s").exists
    with pytest.raises(cl.LimitError, match="112 rows"):
        cl.separation("y ~ x", PAIRS, strata="s", set_weights="w")


@pytest.mark.parametrize("options", [{}, {"weights": "n"}, {"trials": "n"}])
def test_a_proportion_is_no_outcome(options):
    data = {"p": [0.2, 0.6], "n": [10, 5], "x": [0, 1]}
    with pytest.raises(cl.InputError, match=r"proportion.*I\(np.round\(p \* n\)\)"):
        cl.logit("p ~ x", data, **options)
    assert cl.logit("I(np.round(p * n)) ~ x", data, trials="n").predict() == pytest.approx(data["p"])


def test_every_output_tells_of_the_weights(tmp_path):
    fit, told = cl.firth("y ~ x", PAIRS, weights="w"), "weights (w) are frequencies: each row is counted as that many"
    page = cl.report(fit, tmp_path / "fit.html").read_text(encoding="utf-8")
    texts = [fit.summary(), fit.flac().summary(), fit.risks().summary(), cl.pool([fit, fit]).summary(), page]
    for text in (*texts, cl.table(fit).to_html(), *cautions(fit, fit.statements())[:1]):
        assert told in " ".join(text.split())


def test_the_advice_works_on_the_command_line(tmp_path):
    PAIRS.to_csv(tmp_path / "pairs.csv", index=False)

    def run(words):
        command = [sys.executable, "-m", "certlogit", *words.split(), "--format", "csv"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    assert "--set-weights" in run("conditional pairs.csv y~x --strata s --weights w").stderr
    done = run("odds-ratio pairs.csv y~x --strata s --set-weights w")
    assert float(done.stdout.splitlines()[1].split(",")[1]) == pytest.approx(22 / 8)
    assert "set weights (w)" in done.stderr
