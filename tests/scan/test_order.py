"""Rows go by position only where nothing shows that the two sides are in different orders."""

import numpy as np
import pandas as pd
import pytest

import certlogit as cl

rng = np.random.default_rng(0)
DATA = pd.DataFrame({"y": rng.integers(2, size=30), "age": rng.normal(size=30), "patient": np.arange(101, 131)})
COLUMNS = pd.DataFrame({"g": rng.integers(3, size=30), "patient": DATA.patient})
SHUFFLED = COLUMNS.sample(frac=1, random_state=0)


def assert_right(data, path, **options):
    found = cl.scan("y ~ age", data, predictors=path, **options).set_index("predictor").estimate["g"]
    assert found == pytest.approx(cl.firth("y ~ age + g", DATA.assign(g=COLUMNS.g)).params["g"], abs=1e-6)


@pytest.mark.parametrize("name", ["patient", "IID", None])
def test_samples_in_another_order_must_be_matched(tmp_path, name):
    data = DATA[["patient", "y", "age"]]
    SHUFFLED.set_index("patient").rename_axis(name).to_csv(path := tmp_path / "g.csv")
    with pytest.raises(cl.InputError, match="To match them, give id='patient'"):
        cl.scan("y ~ age", data, predictors=path)
    assert_right(data, path, id="patient")


def test_row_numbers_that_agree_settle_nothing(tmp_path):
    SHUFFLED.assign(row=range(30))[["row", "g", "patient"]].to_parquet(path := tmp_path / "g.parquet", index=False)
    with pytest.raises(cl.InputError, match="id='patient'"):
        cl.scan("y ~ age", DATA.assign(row=range(30)), predictors=path)


def test_sorted_data_do_not_go_by_position_with_a_file(tmp_path):
    COLUMNS[["g"]].to_csv(path := tmp_path / "g.csv", index=False)
    with pytest.raises(cl.InputError, match="reordered"):
        cl.scan("y ~ age", by_age := DATA.sort_values("age"), predictors=path)
    assert_right(by_age.sort_index(), path)
    COLUMNS.loc[by_age.index].to_csv(path, index=False)
    assert_right(by_age, path)
