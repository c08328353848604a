"""offset= and trials= as expressions in the columns."""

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
        "y": RNG.integers(0, 2, 30),
        "well": RNG.integers(1, 5, 30),
        "x": RNG.normal(size=30),
        "person years": RNG.uniform(1, 9, 30),
        "g": ["a", "b", "c"] * 10,
    }
)
YEARS = DATA["person years"]


@pytest.mark.parametrize(
    ("offset", "values"),
    [
        ("log(person years)", np.log(YEARS)),
        ("log(`person years` / `person years`.mean())", np.log(YEARS / YEARS.mean())),
        ("0.5 * (g == 'a')", 0.5 * (DATA.g == "a")),
        ("-2", np.full(30, -2)),
    ],
)
def test_an_offset_is_computed_for_the_fit_and_for_new_rows(offset, values):
    fit, plain = (cl.firth("y ~ x", DATA, offset=given) for given in (offset, values))
    np.testing.assert_allclose(fit.params, plain.params)
    for new in (DATA.iloc[[4]], DATA.iloc[4], DATA.iloc[4].to_dict(), [DATA.iloc[4].to_dict()]):
        np.testing.assert_allclose(fit.predict(new), np.asarray(plain.predict())[[4]])
    np.testing.assert_allclose(plain.predict(DATA, offset=offset), plain.predict())


def test_the_advice_for_offset_and_cbind_works():
    options = {}
    for formula in ("cbind(y, well) ~ x", "y ~ x + offset(log(well))"):
        with pytest.raises(InputError) as caught:
            build_design(formula, DATA)
        options |= dict(re.findall(r"(\w+)='(.*)'", str(caught.value)))
    design = build_design("y ~ x", DATA, **options)
    np.testing.assert_allclose([design.totals, design.offset], [DATA.y + DATA.well, np.log(DATA.well)])


def test_a_missing_value_in_an_expression_leaves_the_row_out():
    data = DATA.assign(well=DATA.well.mask(DATA.index == 3))
    fit = cl.firth("y ~ x", data, offset="log(well)")
    assert fit.design.source.missing == {"log(well)": 1}
    assert np.flatnonzero(np.isnan(fit.predict(data))).tolist() == [3]


def test_a_dot_leaves_out_the_columns_of_an_expression_and_says_so_of_row_numbers():
    design = build_design("y ~ . - g", DATA.reset_index(names=""), trials="y + well", offset="log(person years)")
    assert design.names == ("Intercept", "x")
    assert design.source.notes == ("The dot leaves out '', which only numbers the rows.",)


def test_mistakes_name_the_column():
    for offset, message in [("log(wel)", "Did you mean 'well'"), ("person-years", "Did you mean 'person years'")]:
        with pytest.raises(InputError, match=message):
            cl.firth("y ~ x", DATA, offset=offset)
    with pytest.raises(InputError, match="new rows need a column 'well' or offset="):
        cl.firth("y ~ x", DATA, offset="log(well)").predict({"x": 1})
    with pytest.raises(InputError, match="depends on the other rows"):
        cl.firth("y ~ x", DATA, offset="well.rank() / 30").predict(DATA)


def test_new_strata_compute_their_trials():
    fit = cl.conditional("y ~ x", DATA, "g", trials="y + well")
    np.testing.assert_allclose(fit.predict(DATA), fit.predict())
