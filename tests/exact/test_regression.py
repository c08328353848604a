"""Exact logistic regression against brute force, published values and invariances."""

import math
import pickle
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from exact.definitions import conditional_counts, pvalue

import certlogit as cl
from certlogit._exact.regression import counting, partial_sums

DRUG = {"x1": [1, 0, 1, 0], "x2": [1, 1, 0, 0], "y": [16, 10, 13, 7], "total": [27, 19, 32, 21]}
DOSE = {"dose": [0, 1, 2, 3, 4, 5], "y": [0, 0, 0, 0, 1, 2], "total": [3] * 6}


def random_problem(seed):
    """Up to 16 rows; covariates in tenths, with or without an intercept, strata and grouping."""
    rng = np.random.default_rng(seed)
    grouped = seed % 3 == 0
    rows = 16 if seed == 1 else int(rng.integers(4, 7) if grouped else rng.integers(6, 13))
    sets = ([0, 10], [0, 10], [-10, 0, 10], [5, 10, 25], [-3, 0, 1, 7])
    tenths = {f"x{j}": rng.choice(sets[rng.integers(5)], rows).tolist() for j in range(rng.integers(1, 4))}
    totals = (rng.integers(1, 4, rows) if grouped else np.ones(rows, int)).tolist()
    y, strata = rng.binomial(totals, 0.5).tolist(), rng.integers(0, 3, rows) if seed % 4 == 2 else None
    intercept = seed % 5 != 4
    X = {name: np.array(column) / 10 for name, column in tenths.items()}
    fit = cl.exact(X=X, y=y, trials=totals, strata=strata, intercept=intercept)
    fixed = [[1] * rows] * intercept if strata is None else [(strata == s).astype(int).tolist() for s in range(3)]
    kept = {name: column for name, column in tenths.items() if name not in fit.aliased}

    def brute(*names):
        others = [column for name, column in kept.items() if name not in names]
        return conditional_counts(y, totals, [kept[name] for name in names], fixed + others)

    return fit, [name for name in fit.terms if name in kept], brute


@pytest.mark.parametrize("seed", range(60))
def test_each_term_agrees_with_brute_force(seed):
    fit, names, brute = random_problem(seed)
    for name in names:
        found, (observed,) = brute(name)
        counts = {t: count for (t,), count in found.items()}
        assert fit.counts(name) == {Fraction(t, 10): count for t, count in counts.items()}
        for method, defined in (("central", "central"), ("mid-p", "mid-p"), ("probability", "minlike")):
            assert fit.pvalue(method)[name] == pytest.approx(float(pvalue(counts, observed, 1, defined)), rel=1e-12)
        for method in ("central", "mid-p"):
            for limit, side in zip(fit.conf_int(0.1, method).loc[name], ("greater", "less"), strict=True):
                if math.isfinite(limit):
                    assert pvalue(counts, observed, math.exp(limit / 10), method, side) == pytest.approx(
                        0.05, rel=1e-10
                    )
        if math.isfinite(fit.params[name]):
            values, probabilities, own = fit.distribution(name, fit.params[name])
            assert values @ probabilities == pytest.approx(observed / 10) == own
        else:
            assert observed in (min(counts), max(counts))
    if names:
        verdict = cl.verify(fit.certificate())
        assert verdict.ok
        assert verdict.claims["distribution"].grade == "proved"


@pytest.mark.parametrize("seed", range(60, 100))
def test_joint_tests_agree_with_brute_force(seed):
    fit, names, brute = random_problem(seed)
    for tested in filter(None, {tuple(names[:1]), tuple(names[:2])}):
        counts, observed = brute(*tested)
        null = np.array([0.5, -1])[: len(tested)] * (seed % 2)
        points, at = np.array(list(counts)) / 10, list(counts).index(observed)
        p = np.array(list(counts.values())) * np.exp(points @ null)
        p /= p.sum()
        gaps = points - p @ points
        scores = np.vecdot(gaps @ np.linalg.pinv((gaps.T * p) @ gaps + 1e-20, rtol=1e-10), gaps) * (len(p) > 1)
        assert fit.test(tested, null).pvalue == pytest.approx(p[p <= p[at] * (1 + 1e-9)].sum())
        assert fit.test(tested, null, "score").pvalue == pytest.approx(p[scores >= scores[at] - 1e-8].sum())


def test_published_values():
    drug = cl.exact("y ~ x1 + x2", DRUG, trials="total", joint=True)
    assert drug.params.tolist() == pytest.approx([0.2862, 0.7559], abs=5e-5)
    assert drug.pvalue("probability").tolist() == pytest.approx([0.5371, 0.0720], abs=5e-5)
    assert drug.test(["x1", "x2"]).pvalue == pytest.approx(0.1409, abs=5e-5)
    assert "joint probability test of x1 and x2 gives p = 0.141" in " ".join(drug.summary().split())


def test_sex2():
    data = pd.read_csv(Path(__file__).parents[2] / "examples" / "sex2.csv")
    fit = cl.exact("case ~ age + oc + vic + vicl + vis + dia", data, terms=["vic", "dia"])
    assert fit.params.to_dict() == pytest.approx({"vic": 2.33639710262409, "dia": math.inf})
    assert fit.median_unbiased["dia"] == pytest.approx(2.512910011767267)
    assert fit.conf_int()["lower"].tolist() == pytest.approx([1.1887853434875977, 0.4635197236497934])
    assert fit.pvalues.tolist() == pytest.approx([3.752087814811211e-06, 0.013057050008394978], rel=1e-9)
    assert "existence" not in vars(fit)
    assert "median-unbiased 2.513" in " ".join(fit.summary().split())
    assert fit.existence.limits["dia"] == "+inf"


def test_an_intercept_alone_gives_the_clopper_pearson_interval():
    lower, upper = cl.exact("y ~ 1", {"y": [0] * 10}).conf_int().loc["Intercept"]
    assert (lower, 1 / (1 + math.exp(-upper))) == pytest.approx((-math.inf, 1 - 0.025**0.1))


@pytest.mark.parametrize("size", [1, 40, 700])
def test_strata_agree_with_the_odds_ratio_also_where_floats_overflow(size):
    tables = np.array([[[9, 4], [2, 8]], [[1, 0], [3, 5]]]) * [[[size]], [[1]]] // [[[1, 1], [size // 30 + 1, 1]]]
    groups = tables.reshape(-1, 2)
    fit = cl.exact(X=[1, 0, 1, 0], y=groups[:, 0], trials=groups.sum(axis=1), strata=[0, 0, 1, 1])
    result = cl.odds_ratio(tables)
    assert fit.tidy().loc[0, ["odds_ratio", "or_lower", "or_upper", "log_p"]].tolist() == pytest.approx(
        [result.estimate, *result.conf_int(), result.log_pvalue()], rel=1e-10
    )


@pytest.mark.parametrize(("scale", "origin"), [(1e-3, 0), (1 / 3, 0), (0.1, 1000.3), (math.pi, -1), (-7e12, 1e15)])
def test_units_and_origin_do_not_matter(scale, origin):
    rng = np.random.default_rng(3)
    data = pd.DataFrame({"x": rng.integers(0, 7, 30), "z": rng.integers(0, 5, 30), "y": rng.integers(0, 2, 30)})
    moved = data.assign(x=data["x"] * scale + origin, z=data["z"] * scale + origin)[::-1]
    plain, fit = cl.exact("y ~ x + z", data), cl.exact("y ~ x + z", moved)
    assert (fit.params * scale).tolist() == pytest.approx(plain.params.tolist(), rel=1e-9)
    assert fit.pvalues.tolist() == pytest.approx(plain.pvalues.tolist(), rel=1e-12)
    assert cl.verify(fit.certificate()).claims["interval"] == cl.verify(plain.certificate()).claims["interval"]


def test_ties_between_logarithms_survive_rounding():
    data = {"dose": [1, 2, 5, 10, 20], "y": [0, 1, 1, 2, 2], "total": [3] * 5}
    products, observed = conditional_counts(data["y"], data["total"], [[0, 1, 0, 1, 2], [0, 0, 1, 1, 1]], [[1] * 5])
    tail = sum(n for (twos, fives), n in products.items() if 2**twos * 5**fives >= 2 ** observed[0] * 5 ** observed[1])
    fit = cl.exact("y ~ log(dose)", data, trials="total")
    assert fit.pvalues.iloc[0] == pytest.approx(2 * tail / sum(products.values()), rel=1e-12)
    assert cl.verify(fit.certificate()).ok


def test_an_offset_shifts_the_coefficient():
    data = pd.DataFrame(DOSE).assign(known=lambda frame: 0.7 * frame["dose"] - 2)
    plain, fit = (cl.exact("y ~ dose", data, trials="total", offset=offset) for offset in (None, "known"))
    assert fit.conf_int().to_numpy() == pytest.approx(plain.conf_int().to_numpy() - 0.7)
    with pytest.raises(cl.InputError, match="offset"):
        fit.brackets()


def test_factors_grouping_and_aliases():
    data = pd.DataFrame({"g": list("aabbcc"), "x": [0, 1] * 3, "y": [1, 2, 0, 3, 3, 4], "n": [4] * 6})
    rows = pd.DataFrame([(g, x, int(i < y)) for g, x, y, n in data.to_numpy() for i in range(n)], columns=list("gxy"))
    grouped, fit = cl.exact("y ~ g + x", data, trials="n"), cl.exact("y ~ g + x + I(1 - x)", rows)
    assert fit.tidy()[:3].equals(grouped.tidy())
    assert math.isnan(fit.params["I(1 - x)"])
    assert "joint probability test of g" in " ".join(fit.summary().split())
    assert cl.exact("y ~ g + x", rows, terms="g").terms == ["g[T.b]", "g[T.c]"]
    assert cl.exact("y ~ x", rows, strata="g").params["x"] == pytest.approx(fit.params["x"])
    assert pickle.loads(pickle.dumps(fit)).tidy().equals(fit.tidy())


def test_a_degenerate_distribution_names_its_cause():
    rng = np.random.default_rng(4)
    data = pd.DataFrame(
        {
            "x": [0, 1] * 7,
            "sex": rng.integers(0, 2, 14),
            "weight": rng.normal(70, 9, 14),
            "y": [0, 1, 1, 1, 0, 0, 1] * 2,
        }
    )
    fit = cl.exact("y ~ x + sex + weight", data, terms="x")
    assert fit.degenerate == {"x": ["weight"]}
    assert fit.tidy().loc[0, ["estimate", "lower", "upper", "p_value"]].tolist() == pytest.approx(
        [math.nan, -math.inf, math.inf, 1], nan_ok=True
    )
    assert "no information on x: fixing weight" in " ".join(fit.summary().split())
    assert cl.exact("y ~ x + sex", data.assign(y=0)).degenerate == {"x": [], "sex": []}


@pytest.mark.parametrize("digits", [2, 12, 40])
def test_brackets_are_as_narrow_as_asked(digits):
    fit = cl.exact("y ~ I(dose / 1000)", DOSE, trials="total")
    (brackets,), (finest,) = fit.brackets(digits=digits).values(), fit.brackets(digits=60).values()
    floats = (fit.params.iloc[0], *fit.conf_int().iloc[0])
    for (low, high), (inner, _), value in zip(
        (brackets.estimate, *brackets), (finest.estimate, *finest), floats, strict=True
    ):
        assert low < inner < high < low + Fraction(1, 10**digits)
        assert value == pytest.approx(float(inner), rel=1e-12)


def test_outcomes_give_coverage_of_at_least_the_level():
    fit = cl.exact("y ~ dose", DOSE, trials="total")
    values, _, observed = fit.distribution("dose")
    estimate, lower, upper = fit.outcomes("dose", values)
    assert estimate[values == observed] == pytest.approx(fit.params["dose"])
    for truth in np.linspace(-7, 7, 57):
        assert fit.distribution("dose", truth).probabilities @ ((lower <= truth) & (truth <= upper)) >= 0.95


def test_the_budget_is_kept_and_the_cause_is_named():
    rng = np.random.default_rng(5)
    data = pd.DataFrame(rng.integers(0, 2, (400, 9)), columns=list("yabcdefgh")).assign(
        age=rng.normal(50, 9, 400).round(2)
    )
    with pytest.raises(cl.LimitError, match=r"main cause is 'age'.*Round 'age'.*firth"):
        cl.exact("y ~ a + b + age", data, terms="a", memory=0.01)
    with pytest.raises(cl.LimitError, match="main cause is 'fine'"):
        cl.exact("y ~ fine", data[:40].assign(fine=rng.random(40).round(12)))
    with pytest.raises(cl.LimitError, match=r"number of columns.*firth"):
        cl.exact("y ~ a + b + c + d + e + f + g + h", data, memory=0.01)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: cl.exact("y ~ dose", DOSE, trials="total", terms="Dose"), "Did you mean 'dose'"),
        (lambda: cl.exact("y ~ dose", DOSE, trials="total", memory=0), "gigabytes"),
        (lambda: cl.exact("y ~ dose", DOSE, trials="total", weights=[0.5] * 6), "whole numbers"),
        (lambda: cl.exact("y ~ dose", DOSE, trials="total", weights=[1e9] * 6), "takes up to"),
        (lambda: cl.exact("y ~ dose", DOSE, trials="total").conf_int(method="score"), "'mid-p'"),
        (lambda: cl.exact("y ~ dose", DOSE, trials="total").test("dose", null=[1, 2]), "one number"),
        (lambda: cl.exact("y ~ dose", DOSE, trials="total").distribution("Intercept"), "not in terms"),
        (lambda: cl.exact("y ~ dose", DOSE, trials="total").outcomes("dose", [2.5]), "cannot be 2.5"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(cl.CertlogitError, match=words):
        call()


def test_slices_add_up_to_the_whole(monkeypatch):
    data = pd.DataFrame(np.random.default_rng(6).integers(0, 2, (70, 6)), columns=list("yabcde"))
    whole = cl.exact("y ~ a + b + c + d + e", data, terms="a")
    counts, calls = whole.counts("a"), []
    monkeypatch.setattr(counting, "SLICE_BYTES", 2e4)
    monkeypatch.setattr(counting, "joined", lambda *halves: calls.append(1) or partial_sums.joined(*halves))
    sliced = cl.exact("y ~ a + b + c + d + e", data, terms="a")
    assert len(calls) > 5
    assert sliced.counts("a") == counts
    assert cl.verify(sliced.certificate()).claims["distribution"].grade == "proved"
