"""Contrasts against refits in which the contrast is a coefficient, and against the cone's extreme rays."""

import pickle
from fractions import Fraction
from functools import partial

import numpy as np
import pandas as pd
import pytest
from oracles import example, extreme_rays, limit_over

import certlogit as cl

MATCHED = example("matched").iloc[:160]
FITTERS = {
    "logit": cl.logit,
    "firth": cl.firth,
    "flic": lambda *given, **options: cl.firth(*given, **options).flic(),
    "flac": lambda *given, **options: cl.firth(*given, **options).flac(),
    "conditional": partial(cl.conditional, strata="set"),
    "conditional firth": partial(cl.conditional, strata="set", firth=True),
}
LIMITS = {"+inf": np.inf, "-inf": -np.inf, "undetermined": np.nan, "finite": 0}


def assert_is_coefficient(contrast, refit, name):
    for method in "profile", "wald":
        ours, theirs = contrast.tidy(method=method), refit.tidy(method=method).set_index("term").loc[name]
        np.testing.assert_allclose(ours.iloc[0, 1:].to_numpy(float), theirs.to_numpy(float), rtol=2e-6, atol=1e-7)
    assert contrast.conf_int(0.1) == pytest.approx(tuple(refit.conf_int(0.1).loc[name]), abs=1e-6)
    assert contrast.pvalue == pytest.approx(refit.pvalues[name], rel=1e-5)


@pytest.mark.parametrize("kind", FITTERS)
def test_steps_and_subgroups_equal_a_recoded_refit(kind):
    fit = FITTERS[kind]("case ~ solvent * smoker + years", MATCHED)
    refit = FITTERS[kind]("case ~ solvent * smoker + I(years / 10)", MATCHED, reference={"smoker": "yes"})
    assert_is_coefficient(fit.contrast({"years": 13}, {"years": 3}), refit, "I(years / 10)")
    assert_is_coefficient(fit.contrast({"years": 10}), refit, "I(years / 10)")
    among_smokers = fit.contrast({"solvent": "yes", "smoker": "yes"}, {"solvent": "no", "smoker": "yes"})
    assert_is_coefficient(among_smokers, refit, "solvent[T.yes]")
    assert_is_coefficient(
        fit.contrast({"solvent[T.yes]": 1, "solvent[T.yes]:smoker[T.yes]": 1}), refit, "solvent[T.yes]"
    )


@pytest.mark.parametrize("kind", ["logit", "firth", "conditional"])
@pytest.mark.parametrize("spline", ["cr(years, df=4)", "bs(years, df=3)"])
def test_points_on_a_spline_equal_a_recoded_refit(kind, spline):
    fit = FITTERS[kind](f"case ~ {spline} + smoker", MATCHED)
    kept = [at for at in fit._basis.kept if at != fit.design.intercept]
    high, low = fit.design.source.encoder.encode({"years": [15, 4], "smoker": "no"})[:, kept]
    recoding = np.vstack([high - low, np.eye(len(kept))[1:]])
    refit = FITTERS[kind](X=fit.design.matrix[:, kept] @ np.linalg.inv(recoding), y="case", data=MATCHED)
    contrast = fit.contrast({"years": 15}, {"years": 4})
    assert_is_coefficient(contrast, refit, "x1")
    curve = fit.curve("years", [4, 15], reference=4)
    expected = [[0, 0, 0], [contrast.estimate, *contrast.conf_int()]]
    np.testing.assert_allclose(curve[["estimate", "lower", "upper"]], expected, atol=1e-7)


def test_the_default_curve_passes_through_the_median():
    curve = cl.logit("case ~ years + I(years**2)", MATCHED).curve("years")
    assert curve.attrs["reference"] == pytest.approx(MATCHED.years.median())
    assert curve.set_index("value").loc[curve.attrs["reference"], ["or_lower", "or_upper"]].tolist() == [1, 1]
    assert curve["value"].between(MATCHED.years.min(), MATCHED.years.max()).all()


def test_what_is_left_out_must_cancel():
    fit = cl.logit("case ~ solvent * smoker + years", MATCHED)
    with pytest.raises(cl.InputError, match="depends on 'smoker', through solvent:smoker"):
        fit.contrast({"solvent": "yes"}, {"solvent": "no"})
    with pytest.raises(cl.InputError, match=r"depends on 'smoker'.*with at="):
        cl.logit("case ~ years * smoker", MATCHED).curve("years")
    data = MATCHED.assign(a=MATCHED.smoker == "yes", other=np.arange(160) % 7 / 10)
    for formula, fixed, name in [
        ("years + a:years:other", {"a": 0}, "years"),
        ("I(years + other)", {}, "I(years + other)"),
    ]:
        fit = cl.logit(f"case ~ {formula}", data)
        assert fit.contrast({"years": 2} | fixed, {"years": 1} | fixed).estimate == pytest.approx(fit.params[name])


def test_whole_rows_offsets_and_equal_settings():
    data = MATCHED.assign(time=np.arange(160) % 3 / 2)
    fit = cl.firth("case ~ solvent + years", data, offset="time")
    eta, contrast = fit.linear_predictor(), fit.contrast(data.iloc[1], data.iloc[5])
    assert contrast.estimate == pytest.approx(eta[1] - eta[5])
    assert contrast.test(contrast.conf_int()[0]).pvalue == pytest.approx(0.05, abs=1e-6)
    same = fit.contrast({"years": 3}, {"years": 3})
    assert (same.estimate, same.conf_int(), same.pvalue) == (0, (0, 0), 1)


def test_a_contrast_that_is_not_estimable_says_so():
    fit = cl.conditional("case ~ sex + years", MATCHED, "set")
    contrast = fit.contrast({"sex": "male"}, {"sex": "female"})
    assert not contrast.estimable
    assert np.isnan([contrast.estimate, contrast.pvalue, *contrast.conf_int()]).all()
    assert "constant within strata" in contrast.reason
    assert "Not estimable" in repr(contrast)
    fit = cl.firth("case ~ years + months", MATCHED.assign(months=12 * MATCHED.years))
    assert not fit.contrast({"years": 2}, {"years": 1}).estimable
    together = fit.contrast({"years": 2.1, "months": 25.2}, {"years": 1.1, "months": 13.2})
    assert together.estimate == pytest.approx(fit.params["years"])
    assert fit.contrast({"years": 1}).estimate == pytest.approx(fit.params["years"])


def test_limits_under_separation_follow_the_extreme_rays():
    seen = set()
    for seed in range(12):
        rng = np.random.default_rng(seed)
        data = pd.DataFrame(rng.choice([0.1, 0.3, 0.7], (8, 2)), columns=["x", "z"]).assign(y=rng.random(8) < 0.5)
        fit = cl.logit("y ~ x * z", data)
        if fit.aliased:
            continue

        def exact(x, z):
            return np.array([1, x := Fraction(str(x)), z := Fraction(str(z)), x * z])

        rays = extreme_rays([exact(x, z) * (2 * y - 1) for x, z, y in data.itertuples(index=False)])
        new = pd.DataFrame(rng.choice([0.1, 0.3, 0.7], (6, 2)), columns=["x", "z"])
        rows = [exact(*row) for row in new.itertuples(index=False)]
        found = [*fit.linear_predictor(new), *(fit.contrast(new.iloc[at], new.iloc[0]).estimate for at in range(6))]
        expected = [limit_over(rays, row) for row in [*rows, *(row - rows[0] for row in rows)]]
        np.testing.assert_equal(np.where(np.isfinite(found), 0, found), [LIMITS[limit] for limit in expected])
        np.testing.assert_allclose(fit.predict(), fit.predict(data))
        seen |= set(expected)
    assert seen == set(LIMITS)


def test_an_infinite_contrast_has_the_limit_of_the_recoded_coefficient():
    data = example("endometrial")
    contrast = cl.logit("HG ~ NV + PI + EH", data).contrast({"NV": 1, "EH": 0.3}, {"NV": 0, "EH": 0.1})
    refit = cl.logit("HG ~ NV + PI + rest", data.assign(rest=(data.EH - 0.2 * data.NV).round(2)))
    assert contrast.estimate == np.inf
    assert contrast.conf_int() == pytest.approx(tuple(refit.conf_int().loc["NV"]))
    assert contrast.pvalue == pytest.approx(refit.pvalues["NV"])


def test_gaps_in_an_interval_are_told():
    fit = cl.firth("y ~ x", {"x": [0, 0, 3, 3, 5, 5, 5, 5, 6, 1000], "y": [0] * 3 + [1] * 7})
    contrast = fit.contrast({"x": 3}, {"x": 1})
    assert contrast.conf_int() == pytest.approx(tuple(2 * fit.conf_int().loc["x"]))
    assert "region with gaps" in " ".join(contrast.summary().split())
    assert "spans gaps" in cl.table(fit).to_markdown()


def test_the_certificate_is_the_fits_and_lists_the_contrast_as_unchecked():
    fit = cl.firth("case ~ years", MATCHED)
    contrast = pickle.loads(pickle.dumps(fit.contrast({"years": 10})))
    verdict = cl.verify(contrast.certificate())
    assert verdict.ok
    assert verdict.sha256 == fit.sha256
    assert "derived" in verdict.unchecked
    assert "not the numbers derived" in " ".join(contrast.summary().split())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (({"yeras": 1}, {"yeras": 0}), "Did you mean 'years'"),
        (({"years": 1, "smoker": "no"}, {"years": 0}), "Only one of the two settings gives 'smoker'"),
        (({"years": [1, 2]}, {"years": 0}), "one value for 'years'"),
        (({"years": np.nan}, {"years": 0}), "one value for 'years'"),
        (({"smoker": "often"}, {"smoker": "no"}), "no level 'often'"),
        (({"smoker": "yes"},), "give two settings"),
        (([1, 2],), "3 coefficients"),
        (({}, {}), "Both settings are empty"),
        ((1, 2), "must be a dict"),
    ],
)
def test_bad_settings_are_explained(arguments, message):
    with pytest.raises(cl.InputError, match=message):
        cl.logit("case ~ years + smoker", MATCHED).contrast(*arguments)
