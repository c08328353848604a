"""Terms become the columns that formulaic would give, without its traps."""

import pickle
from fractions import Fraction
from math import prod

import formulaic
import numpy as np
import pandas as pd
import pytest

import certlogit as cl
from certlogit import InputError
from certlogit._design.decimals import widen
from certlogit._design.validation import build_design


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(1)
    labels = {"a": ["p", "q", "r"], "b": ["u", "v"], "c": ["k", "l", "m"]}
    columns = {name: rng.choice(levels, 80) for name, levels in labels.items()}
    numbers = {"x": rng.uniform(1, 9, 80).round(1), "z": rng.normal(size=80), "n": rng.integers(0, 4, 80)}
    return pd.DataFrame(columns | numbers | {"y": rng.integers(0, 2, 80)})


def assert_like_formulaic(formula, data):
    design, expected = build_design(formula, data), formulaic.model_matrix(formula, data).rhs
    assert design.names == tuple(expected.columns), formula
    np.testing.assert_allclose(design.matrix, expected.to_numpy(float), rtol=1e-14, atol=1e-15)
    return design


@pytest.mark.parametrize(
    "terms",
    [
        "1",
        "a * b * c",
        "0 + a + b",
        "a / x",
        "(a + x + z)**2",
        "np.log(x) + I(x**2) + {x * z}",
        "bs(x, df=4) + a:poly(z, 2)",
        "cr(x, df=3, constraints='center') + center(z):scale(n)",
        "C(n) + C(a, contr.sum):x",
        "C(a, contr.treatment('q')) + C(c, Helmert)",
        "C(a, levels=['r', 'p', 'q'])",
        "I(x > 4) + I(a == 'p')",
        "Q('x')",
        ".",
    ],
)
def test_columns_match_formulaic_and_are_replayed_after_pickling(data, terms):
    design = pickle.loads(pickle.dumps(assert_like_formulaic(f"y ~ {terms}", data)))
    np.testing.assert_allclose(design.source.encoder.encode(data.iloc[5:8]), design.matrix[5:8], atol=1e-14)
    assert [at for term in design.source.terms for at in term.columns] == list(range(len(design.names)))


def test_random_interactions_match_formulaic(data):
    rng = np.random.default_rng(2)
    for _ in range(60):
        terms = [":".join(rng.choice(list("abcx"), rng.integers(1, 5), replace=False)) for _ in range(3)]
        assert_like_formulaic(f"y ~ {rng.integers(2)} + {' + '.join(terms)}", data)


def test_transforms_learn_from_the_rows_used():
    data = {"y": [0, 1, None, 1], "x": [1, 3, 100, 50], "w": [1, 1, 1, 0]}
    design = build_design("y ~ center(x)", data, weights="w")
    assert design.matrix[:, 1].tolist() == [-1, 1]
    assert design.source.encoder.encode({"x": 10}).tolist() == [[1, 8]]


def test_summaries_in_a_formula_are_those_of_the_fitted_rows(data):
    terms = "I((x - x.mean()) / np.std(x)) + I(z > np.median(z)) + bs(x, knots=np.quantile(x, [0.3, 0.6]))"
    design = build_design(f"y ~ {terms}", data)
    for rows in ([4], [7, 9]):
        np.testing.assert_allclose(design.source.encoder.encode(data.iloc[rows]), design.matrix[rows])
    with pytest.raises(InputError, match="depends on the other rows"):
        build_design("y ~ x.rank()", data).source.encoder.encode({"x": 2})


def test_booleans_add_up_to_a_count():
    data = {"y": [0, 1], "u": [True, False], "v": [True, True]}
    assert build_design("y ~ 0 + I(u + v) + I(u - v) + I(u & v)", data).matrix.tolist() == [[2, 0, 1], [1, -1, 0]]


def test_a_matrix_from_formulaic_keeps_its_names(data):
    design = build_design(X=formulaic.model_matrix("b + x", data), y=data.y)
    assert (design.names, design.intercept) == (("Intercept", "b[T.v]", "x"), 0)


def test_new_rows_may_be_scalars_columns_records_or_missing(data):
    encode = build_design("y ~ a + x", data, reference={"a": "q"}).source.encoder.encode
    assert encode({"a": "r", "x": 2}).tolist() == [[1, 0, 1, 2]]
    assert encode({"a": "p", "x": [2, 3]}).tolist() == [[1, 1, 0, 2], [1, 1, 0, 3]]
    assert encode([{"a": "q", "x": 5}]).tolist() == encode(pd.Series({"a": "q", "x": 5})).tolist() == [[1, 0, 0, 5]]
    np.testing.assert_array_equal(encode({"a": [None, "q"], "x": [1, 2]}), [[np.nan] * 4, [1, 0, 0, 2]])
    assert encode(data.iloc[:0]).shape == (0, 4)


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ({"a": "s", "x": 1}, "'a' has no level 's'"),
        ({"a": "p"}, "no column 'x'"),
        ({"a": "p", "x": "high"}, "'x' has 'high'"),
        ({"a": "p", "x": np.inf}, "'x' is inf"),
    ],
)
def test_new_rows_that_do_not_fit_are_refused(data, new, message):
    with pytest.raises(InputError, match=message):
        build_design("y ~ a + x", data).source.encoder.encode(new)


def test_new_arrays_come_with_or_without_the_intercept():
    encode = build_design(X=[[1, 2], [3, 5]], y=[0, 1]).source.encoder.encode
    for new in ([[7, 8]], [7, 8], [[1, 7, 8]], {"x1": 7, "x2": 8}, pd.DataFrame([[7, 8]])):
        assert encode(new).tolist() == [[1, 7, 8]]
    with pytest.raises(InputError, match="the 2 columns of X"):
        encode([[2, 7, 8]])


def test_new_frames_are_matched_by_name():
    encode = build_design(X=pd.DataFrame({"u": [1, 3], "v": [2, 5]}), y=[0, 1]).source.encoder.encode
    assert encode(pd.DataFrame({"v": [8], "u": [7]})).tolist() == encode(np.array([[7, 8]])).tolist() == [[1, 7, 8]]


@pytest.mark.parametrize("name", ["blood pressure", "age (years)", "年龄", "ph.ecog", "class", "µg", "2nd", "a-b", "C"])
def test_any_column_name_works_plain_and_in_a_transform(name):
    data = {"y": [0, 1], name: [1.0, 4.0]}
    assert build_design(f"y ~ `{name}` + sqrt(`{name}`)", data).matrix.tolist() == [[1, 1, 1], [1, 4, 2]]
    assert build_design(f"y ~ {name}", data).names == ("Intercept", name)
    assert build_design(f"y ~ sqrt({name})", data).matrix[:, 1].tolist() == [1, 2]
    assert build_design(f"y ~ C(`{name}`)", data).matrix[:, 1].tolist() == [0, 1]


def test_names_and_cells_are_never_evaluated():
    data = {"y": [0, 1], "print(1 / 0)": ["1 / 0", "{x}"]}
    assert build_design("y ~ .", data).names == ("Intercept", "print(1 / 0)[T.{x}]")
    assert build_design("y ~ C(`print(1 / 0)`)", data).matrix[:, 1].tolist() == [0, 1]


def test_a_dot_leaves_out_the_outcome_and_the_columns_of_arguments():
    data = {"my y": [0, 1], "x": [1, 2], "n": [3, 3], "s": [1, 1]}
    assert build_design("`my y` ~ .", data, trials="n", strata="s").names == ("x",)
    assert build_design("I(`my y` > 0) ~ . - s", data).names == ("Intercept", "x", "n")


def exact_column(design, at):
    parts = design.exact_factors.get(at, (design.matrix[:, at],))
    return [prod(Fraction(str(value)) for value in row) for row in zip(*(p.tolist() for p in parts), strict=True)]


def test_an_interaction_is_the_exact_product():
    data = {"y": [0, 1], "u": [0.1, 0.7], "v": [0.3, 0.1], "k": [2, 3], "m": [5, 7], "b": [0, 1], "g": ["s", "t"]}
    design = build_design("y ~ u:v + k:m + u:b + u:v:g", data)
    assert {design.names[at]: exact_column(design, at) for at in design.exact_factors} == {
        "u:v": [Fraction(3, 100), Fraction(7, 100)],
        "u:v:g[T.t]": [0, Fraction(7, 100)],
    }


@pytest.mark.parametrize("start", [2**53, 2**63 + 1, 10**30])
def test_large_integers_stay_exact(start):
    values = [start, start + 1]
    for design in (build_design("y ~ t", {"y": [0, 1], "t": values}), build_design(X=values, y=[0, 1])):
        assert (design.names[0], design.intercept, exact_column(design, 1)) == ("Intercept", 0, values)
    design = build_design(f"y ~ I(t - {start}) + np.log(t)", {"y": [0, 1], "t": values})
    assert design.matrix[:, 1].tolist() == [0, 1]


def test_integer_products_do_not_wrap_around():
    design = build_design("y ~ u:v + I(u * v)", {"y": [0, 1], "u": np.int8([100, 3]), "v": np.array([10**15 + 1, 2])})
    assert design.matrix[0, 1:] == pytest.approx(1e17)
    assert exact_column(design, 2) == [10**17 + 100, 6]


def test_narrow_floats_become_their_shortest_decimals():
    rng = np.random.default_rng(3)
    anything = rng.integers(0, 2**32, 20_000, dtype=np.uint32).view(np.float32)
    ordinary = rng.normal(size=40_000) * 10.0 ** rng.integers(-14, 9, 40_000)
    edges = np.float32([*2.0 ** np.arange(-60, 40), *10.0 ** np.arange(-15, 9), *np.arange(0, 9, 1 / 1024)])
    neighbours = [np.nextafter(edges, np.float32(end)) for end in (0, np.inf)]
    every_half = np.arange(2**16, dtype=np.uint16).view(np.float16)[::7]
    for values in (anything, np.float32(ordinary), np.float32(ordinary.round(2)), edges, *neighbours, every_half):
        np.testing.assert_array_equal(widen(values), [float(str(value)) for value in values])


def test_new_labels_are_compared_in_the_declared_order():
    order = ["low", "mid", "high"]
    data = pd.DataFrame({"g": pd.Categorical(order * 3, order, ordered=True), "y": [0, 1, 1, 0, 1, 0, 1, 0, 1]})
    fit = cl.logit("y ~ I(g > 'low')", data)
    assert fit.predict({"g": order}).tolist() == pytest.approx([1 / 3, 2 / 3, 2 / 3])
