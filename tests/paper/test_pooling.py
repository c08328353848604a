"""Pooling against its definition, and against values from R."""

import pickle

import numpy as np
import pandas as pd
import pytest
from oracles import example
from scipy.special import fdtrc, ndtr

import certlogit as cl
from certlogit._base.joint_test import chi_squared_test
from certlogit._paper.rules import pooled_pvalue

DATA, FORMULA = example("imputed"), "relapse ~ treated + marker"
SETS = [part for _, part in DATA.groupby("imputation")]


@pytest.fixture(scope="module")
def pooled():
    return cl.pool(FORMULA, DATA, imputation="imputation")


def test_limits_equal_clip_confint_where_that_converges(pooled):
    """logistf 1.26.1 stops with an error for the other two coefficients."""
    row = pooled.tidy().set_index("term").loc["marker", ["estimate", "lower", "upper", "p_value"]]
    assert row.tolist() == pytest.approx([1.0010843259, 0.3440271028, 1.8735404545, 0.0014786211], rel=1e-5)


@pytest.mark.parametrize("term", ["Intercept", "treated"])
def test_limits_and_tests_are_quantiles_of_the_mean_profile(pooled, term):
    values = np.array([*pooled.conf_int(0.1).loc[term], 0])
    roots = [np.sign(values - fit.params[term]) * np.sqrt(fit.profile(term, values)) for fit in pooled.fits]
    assert ndtr(roots).mean(axis=0) == pytest.approx([0.05, 0.95, 1 - pooled.pvalues[term] / 2], abs=1e-7)


def test_equal_imputations_give_the_single_fit():
    for fit in cl.firth(FORMULA, SETS[0]), cl.conditional("case ~ years + sex", example("matched"), "set"):
        pooled = cl.pool([fit] * 3)
        pd.testing.assert_frame_equal(pooled.tidy()[fit.tidy().columns], fit.tidy(), rtol=1e-5)


def test_the_highest_branch_of_each_profile_is_combined():
    fit = cl.firth("y ~ x", {"x": [0, 0, 3, 3, 5, 5, 5, 5, 6, 1000], "y": [0] * 3 + [1] * 7})
    np.testing.assert_allclose(cl.pool([fit, fit]).conf_int(), fit.conf_int(), rtol=1e-5, atol=1e-7)


def test_rubins_rules(pooled):
    from scipy.special import stdtrit

    estimates, variances = (np.array([getattr(fit, name) for fit in pooled.fits]) for name in ("params", "bse"))
    between = 1.1 * estimates.var(axis=0, ddof=1)
    total = (variances**2).mean(axis=0) + between
    old, observed = 9 * (total / between) ** 2, 68 / 70 * 67 * (1 - between / total)
    half = stdtrit(old * observed / (old + observed), 0.975) * np.sqrt(total)
    np.testing.assert_allclose(
        pooled.conf_int(method="rubin"), estimates.mean(axis=0)[:, None] + np.outer(half, [-1, 1])
    )
    np.testing.assert_allclose(pooled.tidy()[["rubin_lower", "rubin_upper"]], pooled.conf_int(method="wald"))
    p = pooled.tidy()["rubin_p_value"][1]
    assert pooled.conf_int(p, "rubin").loc["treated", "upper"] == pytest.approx(0, abs=1e-8)


def test_rule_d2_equals_mitml():
    tests = [chi_squared_test("", (), statistic, 2) for statistic in (5, 8, 6.5, 12)]
    assert pooled_pvalue(tests) == pytest.approx(fdtrc(2, 27.56198535, 2.511793358))


def test_contrasts_tables_and_certificates(pooled):
    step = pickle.loads(pickle.dumps(pooled)).contrast({"marker": 7}, {"marker": 5})
    assert step.conf_int() == pytest.approx(tuple(2 * pooled.conf_int().loc["marker"]))
    row = cl.table(pooled, terms="marker").tidy().iloc[0]
    assert (row["events"], row["n"]) == (SETS[0].relapse.sum(), 70)
    assert row["or_upper"] == pytest.approx(pooled.tidy()["or_upper"][2])
    assert row["crude_or_lower"] == pytest.approx(cl.pool("relapse ~ marker", SETS).tidy()["or_lower"][1])
    assert [cl.verify(each).ok for each in cl.pool(pooled.fits[:2]).certificates()] == [True, True]
    with pytest.raises(cl.InputError, match=r"certificates\(\)"):
        pooled.certificate()


def test_frames_dicts_and_lists_agree(pooled):
    polars = pytest.importorskip("polars")
    for data in polars.DataFrame(DATA.to_dict("list")), DATA.to_dict("list"):
        assert cl.pool(FORMULA, data, imputation="imputation").params.equals(pooled.params)


def test_fits_whose_coefficients_differ_in_meaning_are_refused():
    holes = SETS[0].assign(marker=SETS[0].marker.mask(SETS[0].index % 3 == 0))
    for arguments, message in [
        (("relapse ~ scale(marker)", SETS), "learns its knots"),
        (("relapse ~ cr(marker, df=3)", SETS), "learns its knots"),
        (("relapse ~ I(marker - marker.mean())", SETS), "learns its knots"),
        ((FORMULA, [holes, *SETS]), "Leave out the original data"),
        (("relapse ~ C(marker > 5)", [SETS[0], SETS[1].assign(marker=1)]), "other coefficients"),
        ((FORMULA, [SETS[0], SETS[1].drop(columns="marker")]), "Imputation 2: The data have no column"),
        ((FORMULA, DATA), "imputation="),
        (([cl.firth(FORMULA, SETS[0])],), "at least two"),
        (([cl.logit(FORMULA, each) for each in SETS[:2]],), "infinite estimates"),
    ]:
        with pytest.raises(cl.InputError, match=message):
            cl.pool(*arguments)
    fixed = cl.pool("relapse ~ cr(marker, knots=[5], lower_bound=1, upper_bound=9)", SETS[:3])
    assert fixed.curve("marker", [6], reference=5)["estimate"][0] > 0
