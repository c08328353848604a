import numpy as np
import pandas as pd
import pytest
from scan.studies import assert_equals_fit, assert_equals_fits, cohort, genotypes
from scipy.stats import false_discovery_control

import certlogit as cl
from certlogit._families.binomial.bordered import Bordered
from certlogit._scan import job


@pytest.mark.parametrize("missing", [0, 0.1])
def test_variants_equal_single_fits(missing):
    assert_equals_fits("y ~ age + site", cohort(900, 1), genotypes(900, 10, 2, missing))


def test_one_to_five_carriers_with_any_number_of_cases(monkeypatch):
    data, columns, searched = cohort(1500, 3, level=-3), [], []
    cases, controls = np.flatnonzero(data["y"]), np.flatnonzero(1 - data["y"])
    for carriers in range(1, 6):
        for ill in range(carriers + 1):
            columns.append(np.zeros(len(data)))
            columns[-1][[*cases[:ill], *controls[: carriers - ill]]] = 1
    fit_alone = job.Job._fit_alone
    monkeypatch.setattr(job.Job, "_fit_alone", lambda *given: searched.append(fit_alone(*given)))
    result = assert_equals_fits("y ~ age", data, np.array(columns).T)
    assert result["carriers"].tolist() == [carriers for carriers in range(1, 6) for _ in range(carriers + 1)]
    assert result["carrier_events"].tolist() == [ill for carriers in range(1, 6) for ill in range(carriers + 1)]
    assert len(searched) <= 2  # the batch is what is being tested


def test_rare_homozygotes_dosages_and_the_other_allele():
    data, rng = cohort(700, 4), np.random.default_rng(5)
    columns = np.zeros((700, 6))
    columns[np.flatnonzero(1 - data["y"])[:4], 0] = [1, 1, 2, 1]
    columns[np.flatnonzero(data["y"])[:3], 1] = [2, 1, 1]
    columns[:, 2] = 2 - columns[:, 0]
    columns[:5, 3] = rng.uniform(0.1, 2, 5)
    columns[:, 4] = 1e7 + 1e3 * rng.lognormal(size=700)
    columns[:, 5] = 3 * data["y"] + rng.normal(size=700) / 3
    result = assert_equals_fits("y ~ age", data, columns)
    assert result["estimate"][2] == pytest.approx(-result["estimate"][0], abs=1e-6)


def test_a_screened_genotype_has_no_higher_maximum():
    rng, screened = np.random.default_rng(6), 0
    for _ in range(12):
        data = cohort(150, rng, level=rng.normal(-1, 1)).assign(g=0)
        rows = rng.choice(np.flatnonzero(data["y"] == rng.integers(2)), 3, replace=False)
        data.loc[rows, "g"] = [2, 1, rng.integers(3)]
        row = cl.scan("y ~ age", data, predictors=["g"]).iloc[0]
        screened += row["optimum"] == "screened"
        assert row["estimate"] == pytest.approx(cl.firth("y ~ age + g", data, starts=40).params["g"], abs=1e-6)
    assert screened > 6


def test_the_global_maximum_where_there_are_several():
    x, y = np.array([0, 0, 3, 3, 5, 5, 5, 5, 6, 1000.0]), [0, 0, 0, 1, 1, 1, 1, 1, 1, 1]
    rng = np.random.default_rng(7)
    columns = np.column_stack([x, rng.lognormal(0, 2, (10, 8))])
    result = assert_equals_fits("y ~ 1", pd.DataFrame({"y": y}), columns)
    assert result["optimum"][0] == "searched"


@pytest.mark.parametrize("options", [{"weights": "w"}, {"offset": "o"}, {"trials": "t", "weights": "w"}], ids=str)
def test_weights_offsets_and_trials(options):
    options = options | ({"weight_type": "frequency"} if "weights" in options else {})
    rng = np.random.default_rng(8)
    data = cohort(300, 9).assign(w=rng.integers(0, 4, 300) / 2, o=rng.normal(size=300), t=rng.integers(1, 4, 300))
    data.loc[:7, "age"] = np.nan
    assert_equals_fits("y ~ age", data, genotypes(300, 3, 10, 0.05), **options)
    outcomes = {"a": data["y"], "b": data["y"].where(rng.random(300) < 0.8)}
    for _, row in cl.scan("~ age", data, outcomes=outcomes, limits=True, **options).iterrows():
        assert_equals_fit(row, cl.firth("y ~ age", data.assign(y=outcomes[row["outcome"]]), **options), "age")


def test_without_an_intercept_a_constant_is_a_predictor():
    assert_equals_fits("y ~ 0 + age", cohort(200, 11), np.column_stack([np.ones(200), genotypes(200, 2, 12)]))


def test_odd_columns_get_a_status_and_stop_nothing():
    data, good = cohort(200, 13), genotypes(200, 2, 14)[:, 1]
    columns = {
        "zeros": np.zeros(200),
        "twos": np.where(np.arange(200) % 3, 2, np.nan),
        "copy": data["age"] / 4,
        "copy where present": np.where(np.arange(200) < 150, data["site"] == "b", np.nan),
        "empty": np.full(200, np.nan),
        "infinite": np.append(good[1:], np.inf),
        "text": np.append(good[1:].astype(str), "A/T"),
        "good": good,
        "one site": np.where(data["site"] == "c", good, np.nan),
        "nearly a copy": data["age"] + 1e-3 * good,
    }
    result = cl.scan("y ~ age + site", data, predictors=columns).set_index("predictor")
    statuses = ["constant"] * 2 + ["aliased"] * 2 + ["missing"] + ["invalid"] * 2 + ["ok"] * 3
    assert result["status"].tolist() == statuses
    assert result[["estimate", "p_value", "fdr"]].notna().sum(axis=1).tolist() == [0] * 7 + [3] * 3
    assert result["note"]["copy where present"] == "the predictor = site[T.b]"
    assert "data row 200" in result["note"]["infinite"]
    assert "'A/T'" in result["note"]["text"]
    for name in result.index[-3:]:
        assert_equals_fit(result.loc[name], cl.firth("y ~ age + site + g", data.assign(g=columns[name])), "g")


def test_outcomes_equal_single_fits():
    data, rng = cohort(600, 15).assign(snp=genotypes(600, 1, 16)[:, 0]), np.random.default_rng(17)
    outcomes = (rng.random((600, 8)) < np.geomspace(0.01, 0.5, 8)).astype(float)
    outcomes[:, ::2][rng.random((600, 4)) < 0.2] = np.nan
    result = cl.scan("~ snp + age + site", data, outcomes=outcomes, terms=["snp", "site"], limits=True)
    assert result["term"].tolist() == ["snp", "site[T.b]", "site[T.c]"] * 8
    for at, values in enumerate(outcomes.T):
        fit = cl.firth("y ~ snp + age + site", data.assign(y=values))
        for _, row in result[result["outcome"] == f"y{at + 1}"].iterrows():
            assert_equals_fit(row, fit, row["term"])
            assert row["events"] == np.nansum(values)
    for _, family in result.groupby("term"):
        assert family["fdr"].tolist() == pytest.approx(false_discovery_control(family["p_value"]))


def test_odd_outcomes():
    data = cohort(120, 18)
    words = data["y"].map({0: "control", 1: "case"})
    outcomes = {"words": words, "none": [0] * 120, "three": np.arange(120) % 3, "part": words[data["site"] != "b"]}
    result = cl.scan("age + site", data, outcomes=pd.DataFrame(outcomes))
    assert result["status"].tolist() == ["ok"] * 3 + ["constant"] * 3 + ["invalid"] * 3 + ["ok", "aliased", "ok"]
    assert_equals_fit(result.iloc[0], cl.firth("y ~ age + site", data), "age")
    assert_equals_fit(result.iloc[-1], cl.firth("y ~ age + site", data[data["site"] != "b"]), "site[T.c]")
    with pytest.raises(cl.InputError, match="event=2"):
        cl.scan("~ age", data, outcomes=data[["y"]] + 1)
    recoded = cl.scan("~ age + site", data, outcomes=data[["y"]] + 1, event=2)
    assert recoded["estimate"].tolist() == pytest.approx(result["estimate"][:3].tolist())


def test_counts_tails_and_false_discovery_rates():
    data, calls = cohort(4000, 19, level=0), genotypes(4000, 12, 20, 0.1)
    calls[:, 0], calls[:, 1] = 0, np.where(np.arange(4000) % 50, data["y"], 1 - data["y"])
    result, present = cl.scan(y=data["y"], predictors=calls), ~np.isnan(calls)
    assert result["events"].tolist() == (data["y"].to_numpy() @ present).tolist()
    assert result["mean"].tolist() == pytest.approx(np.nanmean(calls, axis=0))
    assert result["fdr"][1:].tolist() == pytest.approx(false_discovery_control(result["p_value"][1:]))
    fit = cl.firth(X=calls[:, 1], y=data["y"])
    assert result["p_value"][1] == 0
    assert result["neg_log10_p"][1] == pytest.approx(-fit.log_pvalues["x1"] / np.log(10))


@pytest.mark.parametrize("members", [1, 9])
def test_the_bordered_objective_is_the_ordinary_one(members):
    rng = np.random.default_rng(21)
    columns, border = rng.normal(size=(3, 5000)), rng.normal(size=(members, 5000))
    totals = rng.integers(0, 3, border.shape)
    objective = Bordered(columns, border, rng.binomial(totals, 0.3) * 1.0, totals * 1.0, rng.normal(size=5000))
    points, problems = rng.normal(size=(members, 4)) / 2, rng.permutation(members)
    together = objective.evaluate(points, problems)
    for member, problem in enumerate(problems):
        alone = objective.alone(problem).evaluate(points[[member]], np.zeros(1, int))
        for ours, theirs in zip(together[:3], alone[:3], strict=True):
            np.testing.assert_allclose(ours[member], theirs[0], rtol=1e-9)
