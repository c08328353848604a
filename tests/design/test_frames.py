"""Every library's columns give the same design."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from certlogit._design.validation import build_design

COLUMNS = {
    "y": [True, False, True, False, None, True, False, True, True, False],
    "n": [1, 2, None, 2, 1, 1, 2, 2, 1, 2],
    "x": [0.1, 0.2, 0.3, float("nan"), 0.5, 0.7, None, 0.9, 1.1, 1.3],
    "flag": [True, False, True, True, False, False, True, None, True, False],
    "text": ["b", "a", "b", "a", "b", "a", "b", "a", "b", "b"],
    "dose": ["low", "high", "mid", "low", "mid", "high", "low", "mid", "low", "high"],
    "big": [2**60 + at for at in range(4)] + [None] + [2**60] * 5,
}
ORDER = ["none", "low", "mid", "high"]
TYPES = {"y": "boolean", "n": "Int8", "x": "Float32", "flag": "boolean", "text": "string", "big": "Int64"}


def nullable():
    frame = pd.DataFrame({name: pd.array(COLUMNS[name], dtype) for name, dtype in TYPES.items()})
    return frame.assign(dose=pd.Categorical(COLUMNS["dose"], ORDER))


def polars(text=pl.String):
    return pl.DataFrame(COLUMNS, schema_overrides={"x": pl.Float32, "dose": pl.Enum(ORDER), "text": text})


FRAMES = {
    "dict": lambda: COLUMNS | {"dose": pd.Categorical(COLUMNS["dose"], ORDER)},
    "objects": lambda: pd.DataFrame(COLUMNS, dtype=object).assign(dose=pd.Categorical(COLUMNS["dose"], ORDER)),
    "nullable": nullable,
    "repeated index": lambda: nullable().set_axis([0] * 10),
    "pandas on arrow": lambda: polars().to_pandas(use_pyarrow_extension_array=True),
    "polars": polars,
    "polars categorical": lambda: polars(pl.Categorical),
    "lazy": lambda: polars().lazy(),
    "arrow": lambda: polars().to_arrow(),
}


@pytest.mark.parametrize("make", FRAMES.values(), ids=FRAMES)
def test_same_design(make):
    design = build_design("y ~ C(n) + x + flag + text + dose + big", make())
    assert design.names == ("Intercept", "C(n)[T.2]", "x", "flag", "text[T.b]", "dose[T.high]", "big")
    assert design.matrix[:, 1:6].tolist() == [
        [0, 0.1, 1, 1, 0],
        [1, 0.2, 0, 0, 1],
        [0, 0.7, 0, 0, 1],
        [0, 1.1, 1, 1, 0],
        [1, 1.3, 0, 1, 1],
    ]
    assert design.exact_factors[6][0].tolist() == [2**60, 2**60 + 1, 2**60, 2**60, 2**60]
    assert (design.successes.tolist(), design.source.event) == ([1, 0, 1, 1, 0], "True")
    assert design.source.missing == {"y": 1, "n": 1, "x": 2, "flag": 1, "big": 1}
    np.testing.assert_array_equal(design.source.encoder.encode(make())[design.source.rows], design.matrix)


def test_polars_as_arrays():
    frame = polars()
    design = build_design(X=frame.select("dose", "x"), y=frame["y"], weights=frame["n"])
    expected = build_design("y ~ dose + x", nullable(), weights="n")
    assert design.names == expected.names == ("Intercept", "dose[T.mid]", "dose[T.high]", "x")
    np.testing.assert_array_equal(design.matrix, expected.matrix)


def test_decimals_are_numbers():
    values = [Decimal("0.10"), Decimal("2.50"), None]
    for make in (dict, pd.DataFrame, pl.DataFrame):
        assert build_design("y ~ x", make({"y": [0, 1, 1], "x": values})).matrix[:, 1].tolist() == [0.1, 2.5]


def test_dates_can_mark_strata():
    days = np.array(["2024-01-02", "2024-01-01", "NaT"], "datetime64[D]")
    for make in (dict, pd.DataFrame, pl.DataFrame):
        design = build_design("y ~ x", make({"y": [0, 1, 1], "x": [1, 2, 3], "day": days}), strata="day")
        assert design.strata.tolist() == [1, 0]
