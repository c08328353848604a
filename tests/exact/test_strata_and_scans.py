"""What stands beside a common odds ratio, and many tables at once."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from exact.definitions import table_counts

import certlogit as cl

TABLES = [[[8, 1], [11, 1]], [[14, 2], [18, 0]], [[25, 3], [42, 2]], [[39, 3], [22, 6]]]


def test_zelen_matches_the_published_value():
    test = cl.odds_ratio(TABLES).homogeneity()
    assert (test.method, test.exact, test.df) == ("zelen", True, 3)
    assert test.pvalue == pytest.approx(0.068931048, rel=1e-7)


@pytest.mark.parametrize("seed", range(30))
def test_zelen_follows_its_definition(seed):
    rng = np.random.default_rng(seed)
    tables = rng.integers(0, 3 + seed % 4, (rng.integers(2, 6), 2, 2)).tolist()
    each = [table_counts([table]) for table in tables]

    def weight(firsts):
        return math.prod(counts[first] for counts, first in zip(each, firsts, strict=True))

    observed = [table[0][0] for table in tables]
    rivals = [weight(firsts) for firsts in itertools.product(*each) if sum(firsts) == sum(observed)]
    expected = Fraction(sum(w for w in rivals if w <= weight(observed)), sum(rivals))
    assert cl.odds_ratio(tables).homogeneity().pvalue == pytest.approx(float(expected), rel=1e-11)


def test_past_its_size_the_test_is_breslow_day_and_says_so():
    result = cl.odds_ratio(np.random.default_rng(0).integers(80, 120, (12, 2, 2)))
    test = result.homogeneity()
    assert (test.method, test.exact, test.df) == ("breslow-day", False, 11)
    assert (test.statistic, test.pvalue) == pytest.approx((12.140051185596876, 0.3532086656385687))  # statsmodels 0.14
    assert "Breslow-Day test (approximate" in " ".join(result.summary().split())
    with pytest.raises(cl.LimitError, match="breslow-day"):
        result.homogeneity("zelen")


def test_the_other_ratios_are_labelled_as_different():
    result = cl.odds_ratio(dict(zip(["north", "east", "south", "west"], TABLES, strict=True)))
    pooled = result.mantel_haenszel
    assert (pooled.estimate, *pooled.conf_int()) == pytest.approx((1.0333912056, 0.4036921895, 2.6453258489))
    assert result.crude.estimate == pytest.approx(86 * 9 / (9 * 93))
    assert result.by_stratum().loc["east", "estimate"] == 0
    text = " ".join(result.summary().split())
    for words in ("is an assumption", "estimates a different quantity", "Stratum west: 39/42 vs 22/28", "Zelen"):
        assert words in text


@pytest.mark.parametrize("method", ["central", "mid-p", "minlike", "blaker"])
def test_a_scan_equals_a_loop(method):
    rng = np.random.default_rng(2)
    tables = rng.integers(0, 10 ** rng.uniform(0.3, 4, (70, 1, 1)) * rng.random((70, 2, 2)) + 1)
    tables = np.concatenate([tables, tables[:3], [[[0, 0], [0, 0]], [[3, 10**6], [40, 10**9]]]])
    scan = cl.scan_tables(tables, alpha=0.01, method=method, null=1.5)
    for table, row in zip(tables, scan.itertuples(), strict=True):
        own = cl.odds_ratio(table, method=method, null=1.5)
        expected = (*table.ravel(), own.estimate, *own.conf_int(0.01), own.pvalue(), own.log_pvalue())
        assert row[1:] == pytest.approx(expected, rel=1e-10, abs=1e-13, nan_ok=True)


def test_a_scan_takes_frames_and_keeps_their_index():
    frame = pd.DataFrame({"D": [3, 2], "note": ["x", "y"], "a": [3, 9], "b": [1, 0], "c": [1, 4]}, index=["p", "q"])
    scan = cl.scan_tables(frame, alternative="greater")
    assert scan["p_value"].to_dict() == pytest.approx({"p": 17 / 70, "q": 1 / 7})
    assert cl.scan_tables(frame.to_dict("list"), alternative="greater").equals(scan.reset_index(drop=True))
    assert list(cl.scan_tables([])) == list(scan)
    with pytest.raises(cl.InputError, match="row 2, column 1 of table q is -4"):
        cl.scan_tables(frame.assign(c=[1, -4]))
    with pytest.raises(cl.InputError, match="named a, b"):
        cl.scan_tables(frame.drop(columns="b"))
    with pytest.raises(cl.InputError, match="use odds_ratio"):
        cl.scan_tables([[1, 2], [3, 4]])


def test_odds_ratio_columns_mean_the_same_for_a_table_and_a_regression():
    data, columns = {"x": [1, 0], "y": [7, 2], "n": [10, 11]}, ["odds_ratio", "or_lower", "or_upper"]
    table, regression = (method("y ~ x", data, trials="n").tidy(0.1, "mid-p") for method in (cl.odds_ratio, cl.exact))
    assert table.loc[0, columns].tolist() == pytest.approx(regression.loc[0, columns].tolist())
    assert table.loc[0, columns].tolist() == table.loc[0, ["estimate", "lower", "upper"]].tolist()
