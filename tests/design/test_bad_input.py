"""Each mistake gets one message that names it."""

import re

import numpy as np
import pandas as pd
import pytest

from certlogit import CertlogitError, LimitError
from certlogit._design.validation import build_design

BASE = {"y": [0, 1, 0, 1, 1, 0], "age": [1, 2, 3, 4, 5, 6], "g": list("ababab")}


def refused(message):
    return pytest.raises(CertlogitError, match=re.escape(message))


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        (
            {"y": [0, 1, 2, 0, 1, 0]},
            {},
            "must have two values, but it has 3: 0, 1 and 2. The rarest, 2, is in data row 3",
        ),
        ({"y": [0, 1, 2, 0, 1, 0]}, {"event": 1}, "must have two values"),
        ({"y": [1, 2] * 3}, {}, "is coded 1 and 2. Say which value counts as success, for example event=2"),
        ({"y": [-1, 1] * 3}, {}, "is coded -1 and 1"),
        ({"y": ["yes", "case"] * 3}, {}, "Say which value counts"),
        ({"y": ["F"] * 6}, {}, "Say which value counts"),
        ({"y": ["dead"] * 6}, {"event": "daed"}, "event='daed' is not a value"),
        ({"y": ["0", "1", "1", "?", "0", "0"]}, {}, "data row 4 has '?'"),
        ({"y": [0, 1, np.inf, 0, 1, 0]}, {}, "The rarest, inf, is in data row 3"),
        ({"age": [1, 2, -np.inf, 4, 5, 6]}, {}, "'age' is -inf in data row 3"),
        ({"age": [1, 2, 1e101, 4, 5, 6]}, {}, "'age' is 1e+101 in data row 3"),
        ({"age": [0, 2, 1e-101, 4, 5, 6]}, {}, "'age' is 1e-101 in data row 3"),
        ({"age": [1j] * 6}, {}, "complex numbers"),
        ({"age": [[1], [1, 2]] * 3}, {}, "differ in length"),
        ({"age": [1, 2]}, {}, "There are 2 rows in 'age' but 6 in 'y'"),
        ({"age": [None] * 6}, {}, "No rows are left of 6: 'age' is missing in 6 rows"),
        ({"age": [1, 2, "<5", 4, 1, 2]}, {}, "'age' holds numbers, but data row 3 has '<5'"),
        ({"age": [1, 2, "n/a?", 2, 1, 2], "y": [0, 1, None, 1, 1, 0]}, {}, "data row 3 has 'n/a?'"),
        ({"age": ["1.5", "2.5"] * 3}, {}, "holds numbers as text, such as '1.5' in data row 1"),
        ({"age": ["5%", "10%"] * 3}, {}, "holds numbers as text"),
        ({"age": pd.date_range("2024-01-01", periods=6)}, {}, "'age' holds dates"),
        ({"g": [f"P{at}" for at in range(6)]}, {}, "'g' looks like an identifier"),
        ({"g": list("MmFFMF")}, {}, "'M' and 'm', which differ only in case"),
        ({"w": [1, 1, -2, 1, 1, 1]}, {"weights": "w"}, "Weights cannot be negative, but 'w' is -2 in data row 3"),
        ({}, {"weights": [0] * 6}, "zero in 6 rows"),
        ({}, {"weights": "g"}, "Weights must be numbers"),
        ({}, {"weights": "wieght"}, "no column 'wieght'"),
        ({}, {"weights": 2}, "one value for each row"),
        ({}, {"offset": [np.inf] * 6}, "'offset' is inf"),
        ({"y": [0, 4, 0, 1, 1, 0]}, {"trials": [3] * 6}, "counts 4 successes in data row 2, more than the 3 trials"),
        ({}, {"trials": [1, 0, 1, 1, 1, 1]}, "more than the 0 trials"),
        ({"y": [1.5] * 6}, {"trials": 2}, "successes must be whole numbers"),
        ({"y": [-1] * 6}, {"trials": 2}, "successes cannot be negative"),
        ({}, {"trials": [1.5] * 6}, "trials must be whole numbers"),
        ({}, {"trials": 2, "event": 1}, "event= has no meaning"),
        ({}, {"strata": ["g", "sett"]}, "no column 'sett'"),
        ({}, {"reference": {"g": "c"}}, "'g' has no level 'c'"),
        ({}, {"reference": {"age": 1}}, "Write C(age)"),
        ({}, {"reference": {"G": "a"}}, "Did you mean 'g'?"),
        ({}, {"reference": "a"}, "reference must be a dict"),
    ],
)
def test_bad_columns_and_arguments(columns, options, message):
    with refused(message):
        build_design("y ~ age + g", BASE | columns, **options)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ agee", "no column 'agee'. Did you mean 'age'?"),
        ("y ~ np.log(Age)", "Did you mean 'age'?"),
        ("y ~ log", "no column 'log'"),
        ("age + g", "one outcome, a ~ and the terms"),
        ("", "one outcome"),
        ("y + age ~ g", "one outcome"),
        ("y ~ age | g", "one outcome"),
        ("y ~ age +", "Cannot read the formula"),
        ("y ~ (age", "Cannot read the formula"),
        ("y ~ I(age +)", "Cannot read the formula"),
        ("y ~ y + age", "on both sides"),
        ("1 - y ~ age", "one outcome"),
        ("y ~ ", "one outcome"),
        ("y ~ age + age^2", "Write I(age**2)"),
        ("y ~ np.log(age) ** 2", "Write I(np.log(age)**2)"),
        ("y ~ log(g)", "'g' holds labels"),
        ("y ~ 0", "no columns"),
        ("y ~ np.log(age - 1)", "is -inf in data row 1"),
        ("y ~ sqrt(age - 2)", "undefined in data row 1, where age is 1"),
        ("y ~ I(age^2)", "Write ** for a power"),
        ("y ~ nothing(age)", "Cannot compute nothing(age)"),
        ("y ~ age + offset(age)", "offset="),
        ("cbind(y, age) ~ g", "trials="),
        ("y ~ C(g, levels=['a'])", "'b', which is not among the levels given"),
        ("y ~ C(g, 'b')", "not a contrast"),
    ],
)
def test_bad_formulas(formula, message):
    with refused(message):
        build_design(formula, BASE)


def test_bad_calls():
    frame = pd.DataFrame(BASE)
    for call, message in [
        (lambda: build_design(np.eye(2), [0, 1]), "as X= and y="),
        (lambda: build_design(X=np.eye(2)), "both X= and y="),
        (lambda: build_design("y ~ age"), "needs data"),
        (lambda: build_design("y ~ age", "study.csv"), "certlogit.read"),
        (lambda: build_design("y ~ age", np.eye(2)), "pandas or polars frame"),
        (lambda: build_design("y ~ age", frame.iloc[:0]), "no rows"),
        (lambda: build_design("y ~ age", frame[["y", "age", "age"]]), "2 columns named 'age'"),
        (lambda: build_design("y ~ Intercept", frame.assign(Intercept=frame.age)), "named 'Intercept'"),
        (lambda: build_design(X=np.eye(3), y=[0, 1]), "2 rows in 'y' but 3 in X"),
        (lambda: build_design(X=[[1], [np.inf]], y=[0, 1]), "'x1' is inf in data row 2"),
        (lambda: build_design(X=np.eye(2), y=np.eye(2)), "its shape is (2, 2)"),
        (lambda: build_design(X=frame[["age"]], y=frame.y[::-1]), "index of 'y' differs"),
        (lambda: build_design("y ~ g", frame, weights=frame.age[::-1]), "index of 'weights' differs"),
        (lambda: build_design("y ~ age", {"y": frame.y, "age": frame.age[::-1]}), "index of 'age' differs"),
    ]:
        with refused(message):
            call()


def test_size_is_refused_before_anything_is_expanded():
    rows = np.arange(50_000)
    data = {"y": rows % 2, "a": rows % 500, "b": rows % 499, "c": rows % 3, "id": [f"P{row // 2}" for row in rows]}
    for formula in ("y ~ C(id)", "y ~ C(a):C(b)", "y ~ C(a) + C(b) + C(c) + a"):
        with pytest.raises(LimitError, match="the limit is 1,000"):
            build_design(formula, data)
    with pytest.raises(LimitError, match="1,001 columns"):
        build_design(X=np.eye(2, 1000), y=[0, 1])
    with refused("25,000 different values in 50,000 rows"):
        build_design("y ~ id", data)
