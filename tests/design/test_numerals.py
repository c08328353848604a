"""Labels that read as numbers are never taken for their codes, nor computed with as text."""

import re

import numpy as np
import pandas as pd
import pytest

import certlogit as cl
from certlogit._design.validation import build_design

RNG = np.random.default_rng(2)
CODES = RNG.integers(1, 4, 60)
DOSE = np.array([5, 10, 50])[CODES - 1]
LABELS = {
    "dose": {1: "5", 2: "10", 3: "50"},
    "mg": {1: "5 mg", 2: "10 mg", 3: "50 mg"},
    "arm": {1: "placebo", 2: "10", 3: "50"},
    "kids": {1: "1", 2: "2", 3: "3+"},
}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    path = tmp_path_factory.mktemp("numerals") / "trial.dta"
    frame = pd.DataFrame(dict.fromkeys(LABELS, CODES) | {"y": RNG.integers(0, 2, 60)})
    frame.astype("int8").to_stata(path, write_index=False, value_labels=LABELS)
    return cl.read(path).assign(text=DOSE.astype(str), group=pd.Categorical(DOSE))


def column(term, data):
    return build_design(f"y ~ 0 + {term}", data).matrix[:, 0]


@pytest.mark.parametrize("name", ["dose", "mg", "text", "group"])
@pytest.mark.parametrize(("term", "expected"), [("I({} / 10)", DOSE / 10), ("I({} * 2)", DOSE * 2)])
def test_arithmetic_is_refused_and_the_advice_gives_the_numbers(data, name, term, expected):
    with pytest.raises(cl.InputError) as caught:
        column(term.format(name), data)
    advised = re.search(r"Write (.*) for the numbers", str(caught.value))[1]
    np.testing.assert_allclose(column(term.format(advised), data), expected)


@pytest.mark.parametrize("term", ["log(dose)", "I(dose > 2)", "mg.between(2, 3)", "scale(arm)", "I(arm >= 3)"])
def test_codes_must_be_asked_for(data, term):
    with pytest.raises(cl.InputError, match="ambiguous"):
        column(term, data)


def test_what_has_one_reading_is_accepted(data):
    np.testing.assert_allclose(column("log(1 * dose)", data), np.log(CODES))
    np.testing.assert_allclose(column("log(kids)", data), np.log(CODES))
    np.testing.assert_array_equal(column("I(dose > '5')", data), DOSE > 5)
    np.testing.assert_array_equal(column("I(mg == 2)", data), DOSE == 10)


def test_numbers_in_text_are_not_ordered_by_the_alphabet(data):
    with pytest.raises(cl.InputError, match="'5' comes after '10'"):
        column("I(text > '10')", data)


def test_a_new_dose_is_not_read_as_a_code(data):
    fit = cl.logit("y ~ dose.astype(str).astype(float)", data)
    assert fit.contrast({"dose": 50}, {"dose": 10}).estimate == pytest.approx(40 * fit.params.iloc[1])
    np.testing.assert_allclose(fit.predict(data), fit.predict())
    with pytest.raises(cl.InputError, match="no level 2"):
        fit.predict({"dose": 2})


def test_the_advice_for_an_outcome_of_three_values_keeps_the_event(data):
    with pytest.raises(cl.InputError, match=r"I\(arm == 'placebo'\)"):
        cl.logit("arm ~ y", data, event=1)
