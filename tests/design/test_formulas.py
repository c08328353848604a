"""A formula means what an R, Stata or SAS user typed, or is refused with advice that works."""

import re

import numpy as np
import pandas as pd
import pytest

import certlogit as cl
from certlogit import InputError
from certlogit._design.validation import build_design

RNG = np.random.default_rng(1)
DATA = pd.DataFrame(
    {
        "y": RNG.integers(0, 2, 60),
        "x": RNG.uniform(1, 9, 60).round(2),
        "w": RNG.normal(size=60),
        "z": RNG.normal(size=60),
        "t": RNG.integers(1, 5, 60),
        "b": RNG.integers(0, 2, 60),
        "flag": RNG.random(60) < 0.5,
        "g": RNG.choice(["[0,5)", "high", "low"], 60),
    }
)
x, z, t, b, flag = (DATA[name].to_numpy() for name in ("x", "z", "t", "b", "flag"))


def design(terms, data=DATA, **options):
    return build_design(f"y ~ {terms}", data, **options)


def message(formula, data=DATA, **options):
    with pytest.raises(InputError) as caught:
        build_design(formula, data, **options)
    return str(caught.value)


# The terms are those of terms() in R.
@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        ("x %in% g", "x:g"),
        ("g + x %in% g", "g x:g"),
        ("(x + z) %in% g", "x:g z:g"),
        ("x %in% (g + b)", "x:g:b"),
        ("z * x %in% g", "z x:g z:x:g"),
        ("(g + b) / x", "g b g:b:x"),
        ("g / (x + z)", "g g:x g:z"),
        ("g / b / x", "g g:b g:b:x"),
        ("(x + z + b)^2 - z:x", "x z b x:b z:b"),
        ("x + log( t ) - log(t)", "x"),
    ],
)
def test_operators_mean_what_they_do_in_r(terms, expected):
    assert [term.name for term in design(terms).source.terms[1:]] == expected.split()


@pytest.mark.parametrize(
    "terms",
    [
        *("x--z", "-x + z", "x + (-z)", "x * z - x:t", "C(t) + x - t", "x * (z - 1)", "(0 + x)", "x:2", "x * z / 10"),
        *("I(t == 1 | 2)", "I(t & b)", "I(x.mean())", "I(x - x[1])", "I(x.fillna(0))", "I(x is 1)", "I(C(t) == 1)"),
        *("poly(t, 4)", "I(x == np.nan)", "x.shift()", "x + (1 | g)", "I(x > 3 == 1)", "np.maximum(x, z, w)"),
    ],
)
def test_what_would_mean_something_else_is_refused_in_the_users_words(terms):
    assert terms in message(f"y ~ {terms}")


def test_only_a_dot_lets_the_column_of_an_argument_be_removed():
    assert design(". - t - g", weights="t").names == ("Intercept", "x", "w", "z", "b", "flag")
    assert "would remove t" in message("y ~ np.log(x) - t", weights="t")


@pytest.mark.parametrize(
    ("terms", "advice", "expected"),
    [
        ("x-z", r"write (I.*?\))", [x - z]),
        ("x-z", r"name each: (.*)\.", [x, DATA.w, z]),
        ("log(x) - 2", r"write (I.*)\.", [np.log(x) - 2]),
        ("x/10", r"Write (.*) for", [x / 10]),
        ("(x + z)/2", r"Write (.*) for", [(x + z) / 2]),
        ("x*x", r"Write (.*) for", [x**2]),
        ("(x)^2", r"Write (.*) for", [x**2]),
        ("(x + 1)^2", r"Write (.*) for", [(x + 1) ** 2]),
        ("log(x)**3", r"Write (.*) for", [np.log(x) ** 3]),
        ("I((x-4)^2)", r"power: (.*)\.", [(x - 4) ** 2]),
        ("I((x > 4)^2)", r"power: (.*)\.", [x > 4]),
        ("log(x, 2)", r"write (.*)\.", [np.log2(x)]),
        ("sum(x, z)", r"write (.*)\.", [x + z]),
        ("max(x, t)", r"write (.*)\.", [np.maximum(x, t)]),
        ("ifelse(x > 3, z, 0)", r"Write (.*)\.", [(x > 3) * z]),
        ("I(t %in% c(1, 3))", r"Write (.*) for", [t % 2]),
        ("inrange(t, 2, 3)", r"Write (.*)\.", [abs(t - 2.5) < 1]),
        ("factor(t)", r"Write (.*) for", [t == 2, t == 3, t == 4]),
        ("pmin(x, t, 3)", r"Write (.*)\.", [np.minimum(np.minimum(x, t), 3)]),
        ("relevel(factor(t), ref='3')", r"Write (.*), or", [t == 1, t == 2, t == 4]),
        ("factor(t, levels=c(4, 3, 2, 1))", r"Write (.*) for", [t == 3, t == 2, t == 1]),
        ("cut(t, c(-Inf, 1, 3, Inf))", r"write (.*), with", [abs(t - 2.5) < 1, t == 4]),
        ("ib2.t", r"Write (.*) for", [t == 1, t == 3, t == 4]),
        ("as.numeric(x > 3)", r"Write (.*) for", [x > 3]),
    ],
)
def test_following_the_advice_gives_what_was_meant(terms, advice, expected):
    mended = re.search(advice, message(f"y ~ {terms}"))[1]
    np.testing.assert_allclose(design(mended).matrix[:, 1:], np.column_stack(expected))


@pytest.mark.parametrize(
    ("call", "knots"),
    [
        ("ns(w, 3)", lambda w: np.quantile(w, [0, 1 / 3, 2 / 3, 1])),
        ("ns(w, df = 2, Boundary.knots = c(2, 9))", lambda w: [2, np.median(w[(w >= 2) & (w <= 9)]), 9]),
        ("ns(w, knots=c(3, 6))", lambda w: [w.min(), 3, 6, w.max()]),
        ("ns(w, knots=4)", lambda w: [w.min(), 4, w.max()]),
        ("rcs(w, 4)", lambda w: np.quantile(w, [0.05, 0.35, 0.65, 0.95])),
        ("rcs(w, c(2, 5, 9))", lambda w: [2, 5, 9]),
    ],
)
def test_the_advised_spline_has_the_knots_that_were_meant(call, knots):
    w = np.random.default_rng(0).geometric(0.15, 200).astype(float)
    data = {"y": np.arange(200) % 2, "w": w}
    with pytest.raises(cl.InputError) as caught:
        cl.logit(f"y ~ {call}", data)
    found = cl.logit("y ~ " + re.search(r"write (.*)\.", str(caught.value))[1], data)
    *first, last = knots(w)
    cubes = [(np.maximum(w - k, 0) ** 3 - np.maximum(w - last, 0) ** 3) / (last - k) for k in first]
    basis = {f"b{at}": cube - cubes[-1] for at, cube in enumerate(cubes[:-1])}
    np.testing.assert_allclose(found.predict(), cl.logit("y ~ .", data | basis).predict(), rtol=1e-6)


def test_the_advice_for_splines_strata_and_outcomes_works():
    assert len(cl.firth("y ~ " + re.search(r"write (.*)\.", message("y ~ ns(x, 4)"))[1], DATA).params.dropna()) == 5
    assert "conditional and strata='t'" in message("y ~ x + strata(t)")
    assert build_design(re.search(r"write (.*) on", message("1-y ~ x"))[1] + " ~ x", DATA).successes.sum() == sum(
        1 - DATA.y
    )
    for labels in (["Unchecked", "Checked"], ["alive", "dead"], ["none", "any"]):
        assert f"event={labels[1]!r}" in message("y ~ x", DATA.assign(y=np.take(labels, DATA.y)))


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        ("I(x > 3 & t == 1)", (x > 3) & (t == 1)),
        ("I(t == 1 | flag)", (t == 1) | flag),
        ("I(flag & x > 3 || t == 2)", (flag & (x > 3)) | (t == 2)),
        ("I((b & flag) == 0)", ~((b == 1) & flag)),
        ("I(not b and x > 2)", (b == 0) & (x > 2)),
        ("I(2 < x <= 5)", (x > 2) & (x <= 5)),
        ("I(t not in [1, 2])", t > 2),
        ("I(-flag)", -1 * flag),
        ("exp(flag)", np.exp(1.0 * flag)),
        ("exp10(t)", 10.0**t),
        ("I(g == '[0,5)')", DATA.g == "[0,5)"),
    ],
)
def test_an_expression_has_its_usual_meaning_and_so_has_its_name(terms, expected):
    first = design(terms)
    for each in (first, design(first.names[1])):
        np.testing.assert_allclose(each.matrix[:, 1], expected, rtol=1e-14)


def test_a_column_may_have_the_name_of_a_function_or_an_attribute():
    data = {"y": [0, 1], "log": [1, 4], "Sum": [2, 3], "tumor": [5, 6], "tumor.size": [7, 8]}
    found = design("0 + log(log) + I(Sum * 2) + I(tumor.size + 1)", data).matrix
    np.testing.assert_allclose(found, [[0, 4, 8], [np.log(4), 6, 9]])


@pytest.mark.parametrize(
    "terms",
    [
        *("I(x - x.iloc[7])", "I(x - x.values[0])", "I(x / x.size)", "I(x / x.shape[0])", "I(x - sorted(x)[30])"),
        *("I(scale(x) + scale(x)**2)", "I(x - g.map(x.groupby(g).mean()))", "x.apply(lambda v: abs(v - 3))"),
        *("np.digitize(x, np.quantile(x, [0.3, 0.6]))", "I(g.str.upper() == 'LOW')", "g:cr(x, df=3)", "cc(x, df=4)"),
        *(
            f"{intercept} + C(g, {contrasts})"
            for intercept in (0, 1)
            for contrasts in (
                *("contr.diff(backward=False)", "contr.diff", "contr.helmert(reverse=False, scale=True)", "contr.SAS"),
                *("contr.poly(scores=[1, 2, 5])", "Sum", "[[1, 0], [0, 1], [-1, -1]]"),
            )
        ),
    ],
)
def test_new_rows_are_coded_as_the_fitted_ones_were(terms):
    fitted = design(terms)
    assert np.linalg.matrix_rank(fitted.matrix) == len(fitted.names) >= 2 + ("C(g" in terms)
    for rows in ([3], [50, 4, 9]):
        np.testing.assert_allclose(fitted.source.encoder.encode(DATA.iloc[rows]), fitted.matrix[rows], atol=1e-13)


@pytest.mark.parametrize(
    ("terms", "ordered"),
    [
        *((terms, True) for terms in ("np.cumsum(x)", "np.gradient(x)", "np.arange(len(x))", "I(x[::-1].values)")),
        *((terms, False) for terms in ("I(x.rank() > 50)", "x.groupby(g).transform('max')")),
        ("I(t.astype('category').cat.codes)", False),
    ],
)
def test_terms_that_depend_on_other_rows_cannot_predict(terms, ordered):
    with pytest.raises(InputError, match="depends on the other rows"):
        design(terms).source.encoder.encode(DATA.iloc[:9])
    gap = DATA.assign(y=DATA.y.mask(DATA.index == 5))
    if ordered:
        assert "depends on the order" in message(f"y ~ {terms}", gap)
    else:
        assert len(design(terms, gap).matrix) == 59


@pytest.mark.parametrize("spline", ["cr(x, df=4)", "cc(x, df=4)", "bs(x, df=4, include_intercept=True)"])
def test_a_spline_that_holds_the_constant_has_no_aliased_column(spline):
    fit, whole = cl.logit(f"y ~ {spline}", DATA), cl.logit(f"y ~ 0 + {spline}", DATA)
    assert len(fit.params.dropna()) == len(fit.params) == len(whole.params) == 4
    np.testing.assert_allclose(fit.predict(), whole.predict(), rtol=1e-6)
    assert cl.conditional(f"y ~ {spline}", DATA, "t").params.notna().tolist() == [True] * 3


def test_a_spline_within_groups_is_tested_against_a_line_in_each():
    fit, lines = cl.logit("y ~ C(b):cr(x, df=3)", DATA), cl.logit("y ~ C(b) * x", DATA)
    test = fit.test_nonlinearity("x")
    assert (test.statistic, test.df) == (pytest.approx(2 * (fit.llf - lines.llf)), 2)


@pytest.mark.parametrize("name", ["Unnamed: 0", "", "...1", "__index_level_0__"])
@pytest.mark.parametrize("values", [np.arange(60) * 3, [f"r{at}" for at in range(60)]])
def test_a_dot_leaves_out_nameless_row_numbers(name, values):
    assert design(".", DATA[["y", "x"]].assign(**{name: values})).names == ("Intercept", "x")


@pytest.mark.parametrize(
    ("name", "values"),
    [("case", np.arange(60)[::-1]), ("Patient ID", np.arange(60) ** 2), ("pairId", np.arange(60) // 2), ("...4", z)],
)
def test_a_dot_asks_about_an_identifier(name, values):
    data = DATA[["y", "x"]].assign(**{name: values})
    without, including = re.search(r"Write (.*) to leave it out, or (.*) if", message("y ~ .", data)).groups()
    assert (design(without, data).names[1:], design(including, data).names[1:]) == (("x",), ("x", name))


def test_a_dot_takes_ordinary_whole_numbers():
    assert design(".", {"y": [0, 1] * 4, "dose": range(8), "lipid": np.arange(8) ** 2}).names[1:] == ("dose", "lipid")


def test_a_dot_leaves_out_the_row_numbers_of_a_file(tmp_path):
    DATA[["y", "x"]].sample(frac=0.8, random_state=1).to_csv(tmp_path / "study.csv")
    data = cl.read(tmp_path / "study.csv")
    assert (design(".", data).names[1:], design(". + column1", data).names[1:]) == (("x",), ("column1", "x"))
