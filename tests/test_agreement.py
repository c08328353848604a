"""One problem through different methods must give one answer."""

import numpy as np
import pandas as pd
import pytest

import certlogit as cl


@pytest.mark.parametrize("seed", range(15))
def test_stratified_tables_through_three_methods(seed):
    rng = np.random.default_rng(seed)
    tables = rng.poisson(rng.choice([0.7, 3]), size=(rng.integers(1, 4), 2, 2)) + np.array([[1, 0], [0, 1]])
    stratum, group, column = np.indices(tables.shape).reshape(3, -1)
    counts = pd.DataFrame({"s": stratum, "x": 1 - group, "y": 1 - column, "n": tables.ravel()})
    rows = counts.loc[counts.index.repeat(counts["n"])].sample(frac=1, random_state=seed)
    direct = cl.odds_ratio(tables)
    for data, options in ((rows, {}), (counts, {"weights": "n", "weight_type": "frequency"})):
        fit, exact = (method("y ~ x", data, strata="s", **options) for method in (cl.conditional, cl.exact))
        assert cl.odds_ratio("y ~ x", data, strata="s", **options).conf_int() == pytest.approx(direct.conf_int())
        assert np.exp([fit.params["x"], exact.params["x"]]) == pytest.approx([direct.estimate] * 2, rel=1e-7)
        assert np.exp(exact.conf_int().loc["x"]).tolist() == pytest.approx(direct.conf_int())
        assert exact.pvalues["x"] == pytest.approx(direct.pvalue())
        assert fit.existence.exists == direct.existence.exists == np.isfinite(direct.estimate)
    swapped = cl.conditional("y ~ x", rows, strata="s", event=0)
    assert swapped.conf_int().to_numpy() == pytest.approx(-fit.conf_int().to_numpy()[:, ::-1], abs=1e-6)
