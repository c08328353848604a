"""Outcomes, arguments, missing rows and arrays."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from certlogit._design.describe import describe_data
from certlogit._design.validation import build_design


@pytest.mark.parametrize(
    ("y", "event", "successes"),
    [
        ([0, 1, 1], None, [0, 1, 1]),
        ([False, True, True], None, [0, 1, 1]),
        (["No", "YES", " yes"], None, [0, 1, 1]),
        (["n", "Y", "yes"], None, [0, 1, 1]),
        (["Control", "case", "CASE"], None, [0, 1, 1]),
        (["0", "1", "1.0"], None, [0, 1, 1]),
        (["FALSE", "true", "True"], None, [0, 1, 1]),
        (["no"] * 3, None, [0, 0, 0]),
        ([1, 2, 2], 2, [0, 1, 1]),
        ([1.0, 2.0, 2.0], "1", [1, 0, 0]),
        ([0, 1, 1], 0, [1, 0, 0]),
        ([False, True, True], "0", [1, 0, 0]),
        (["alive", "Dead", "dead"], "DEAD", [0, 1, 1]),
        ([1, 1, 1], 2, [0, 0, 0]),
        (pd.Categorical(["alive"] * 3, ["alive", "dead"]), "dead", [0, 0, 0]),
    ],
)
def test_outcome_codings(y, event, successes):
    assert build_design("y ~ 1", {"y": y}, event=event).successes.tolist() == successes
    assert build_design(X=[1, 2, 3], y=y, event=event).successes.tolist() == successes


def test_rows_left_out_are_counted_and_described():
    data = {
        "k": [1, 2, 0, 1, 0, 3],
        "n": [2, 2, 0, 1, 4, 3],
        "w": [0.5, 2, 1, 1, 0, 1],
        "x": [1, 2, 3, None, 5, np.nan],
        "g": ["b", "a", "c", " ", "c", "c"],
        "unused": [None] * 6,
    }
    design = build_design(
        "k ~ x + g", data, trials="n", weights="w", weight_type="frequency", offset=np.arange(6), reference={"g": "b"}
    )
    assert design.names == ("Intercept", "x", "g[T.a]")
    assert (design.successes.tolist(), design.totals.tolist(), design.offset.tolist()) == ([0.5, 4], [1, 4], [0, 1])
    assert describe_data(design) == [
        "2 of 6 rows, with 4.5 events (counted by k) in 5 observations.",
        "The weights (w) are frequencies: each row is counted as that many observations.",
        "2 rows left out for missing values: x in 2 and g in 1.",
        "2 rows left out for a weight or number of trials of zero.",
        "Reference level: g = b.",
        "An offset is included.",
    ]


@pytest.mark.parametrize("formula", ["y ~ g", "y ~ 0 + g"])
def test_with_strata_the_intercept_is_coded_and_dropped(formula):
    data = {"y": [0, 1, 0, 1, 1], "g": list("ababa"), "s": [2, 2, 1, 1, None], "t": list("uvuuu")}
    design = build_design(formula, data, strata=["s", "t"])
    assert (design.names, design.intercept) == (("g[T.b]",), None)
    assert (design.strata.tolist(), design.source.stratum_labels) == ([1, 2, 0, 0], ("1, u", "2, u", "2, v"))
    assert build_design(formula, data, strata=pd.DataFrame(data)[["s", "t"]]).strata.tolist() == [1, 2, 0, 0]
    assert build_design(X=[1, 2, 3, 4, 5], y=data["y"], strata=data["t"]).names == ("x1",)


@pytest.mark.parametrize(
    ("X", "options", "names", "intercept"),
    [
        ([[1, 0], [2, 0]], {}, ("Intercept", "x1", "x2"), 0),
        ([[1, 5], [2, 5]], {}, ("x1", "x2"), 1),
        ([[1, 5], [2, 6]], {"intercept": False}, ("x1", "x2"), None),
        (pd.DataFrame({"u": [1, 2], "one": 1}), {}, ("u", "one"), 1),
        (pd.DataFrame({"g": ["a", "b"]}), {}, ("Intercept", "g[T.b]"), 0),
        (pd.Series([1, 2], name="age"), {}, ("Intercept", "age"), 0),
        (np.empty((2, 0)), {}, ("Intercept",), 0),
    ],
)
def test_arrays_get_an_intercept_unless_they_have_one(X, options, names, intercept):
    design = build_design(X=X, y=[0, 1], **options)
    assert (design.names, design.intercept) == (names, intercept)


def test_missing_and_masked_cells_of_arrays_are_counted():
    X = np.array([[1, 2], [3, np.nan], [5, 6], [7, 9]])
    for given in (X, np.ma.masked_equal(np.nan_to_num(X).astype(int), 0), [[1, 2], [3, None], [5, 6], [7, 9]]):
        design = build_design(X=given, y=[0, 1, None, 1])
        assert (design.matrix.tolist(), design.source.missing) == ([[1, 1, 2], [1, 7, 9]], {"y": 1, "x2": 1})


def test_long_arrays_and_frames_give_one_design():
    rng = np.random.default_rng(0)
    X, y, w = rng.normal(size=(20_000, 3)).astype(np.float32), rng.integers(0, 2, 20_000), rng.integers(0, 3, 20_000)
    one, other = build_design(X=X, y=y, weights=w), build_design(X=pd.DataFrame(X), y=y, weights=w)
    assert one.names == other.names
    np.testing.assert_array_equal(one.matrix, other.matrix)
    np.testing.assert_array_equal(one.matrix[:, 1:].astype(np.float32), X[w > 0])


def test_the_design_shares_no_memory_with_the_data():
    data = {name: np.array([0.0, 1.0, 1.0]) for name in "yo"} | {"x": np.array([0.1, 0.2, 0.3]), "n": np.ones(3)}
    for design in (
        build_design("y ~ x + x:I(x)", data, trials="n", offset="o"),
        build_design(X=data["x"], y=data["y"], offset=data["o"], intercept=False),
    ):
        held = [design.matrix, design.successes, design.totals, design.offset, *design.source.variables.values()]
        held += [part for parts in design.exact_factors.values() for part in parts]
        assert not any(np.shares_memory(ours, theirs) for ours in held for theirs in data.values())


def test_one_row_and_one_level_are_valid():
    design = build_design("y ~ g + g:x", {"y": [0], "g": ["a"], "x": [2]})
    assert design.names == ("Intercept", "g[a]:x")
    assert describe_data(design)[-1] == "g has only the level 'a' in the rows used."


@pytest.mark.parametrize(
    ("cells", "levels", "note"),
    [
        (["male ", "male", " female", "female"], ("female", "male"), None),
        (["Male", "male", "male", "female"], ("female", "male"), "'Male' and 'male' are read as one level"),
        (["AA", "Aa", "aa", "aa"], ("AA", "Aa", "aa"), "kept as different levels"),
        (["caf\u00e9", "cafe\u0301", "tea", "tea"], ("caf\u00e9", "tea"), None),
        (["0", "1", "2+", "0"], ("0", "1", "2+"), None),
        (["1", "2", "2", "1"], ("1", "2"), None),
    ],
)
def test_spellings_of_levels_are_resolved_or_named(cells, levels, note):
    source = build_design("y ~ g", {"y": [0, 1, 0, 1], "g": cells}).source
    assert source.levels == {"g": levels}
    assert note in source.notes[0] if note else not source.notes


def test_one_row_for_each_level_is_fine_for_grouped_counts():
    assert len(build_design("k ~ g", {"k": [1] * 8, "g": list("abcdefgh")}, trials=9).names) == 8


def test_small_weights_do_not_make_a_factor_an_identifier():
    data = {"y": [0, 1] * 100, "g": [f"site {row % 25}" for row in range(200)]}
    assert len(build_design("y ~ g", data, weights=np.full(200, 1 / 200), weight_type="frequency").names) == 25


def test_arrays_need_neither_pandas_nor_formulaic():
    code = (
        "import sys, numpy as np; from certlogit._design.validation import build_design;"
        "build_design(X=np.eye(3), y=[0, 1, 1]).source.encoder.encode(np.eye(3));"
        "print({'pandas', 'formulaic'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_numbers_kept_as_typed_are_still_a_covariate():
    assert build_design("y ~ x", {"y": [0, 1, 1], "x": ["1.1", "1.10", "2"]}).matrix[:, 1].tolist() == [1.1, 1.1, 2]
