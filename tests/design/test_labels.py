"""A labelled column answers to its codes and its labels, and a constant that is neither is an error."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest

import certlogit as cl
from certlogit import InputError
from certlogit._design.validation import build_design

RNG = np.random.default_rng(1)
LABELS = {
    "smoke": {1: "never", 2: "former", 4: "current"},
    "ill": {1: "well", 2: "sick"},
    "births": {1: "0", 2: "1", 3: "2"},
    "late": {1: "sick", 2: "well"},
}
RAW = pd.DataFrame({name: RNG.choice(list(labels), 60) for name, labels in LABELS.items()})
RAW = RAW.assign(y=RNG.integers(0, 2, 60), age=RNG.choice([20, 30, 40, 88], 60), set=np.arange(60) // 6)
TEXT = RAW.assign(**{name: RAW[name].map(labels) for name, labels in LABELS.items()})


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    path = tmp_path_factory.mktemp("labels") / "study.dta"
    RAW.astype("int8").to_stata(path, write_index=False, value_labels=LABELS)
    return cl.read(path)


@pytest.mark.parametrize(
    "term",
    [
        *(f"I(smoke {sign} <2>)" for sign in ("==", "!=", "<", "<=", ">", ">=")),
        *("I(<2> < smoke)", "smoke.eq(<4>)", "np.greater(smoke, <1>)", "smoke.between(<2>, <4>)", "I(smoke > 2.5)"),
        *("smoke.isin([<1>, 4])", "np.isin(smoke, (<1>, <2>))", "I(smoke in [<4>])", "I(Q('smoke') == <1>)"),
        *("np.where(smoke == <1>, 0, age)", "I(smoke == <4> | age > 35)", "I((smoke - 1) * age)", "log(smoke)"),
        *("smoke.map({<1>: 0, <2>: 5, <4>: 9})", "smoke.replace(<4>, 3)", "smoke.apply(lambda v: v == <2>)"),
        *("I(smoke.astype(int) == 2)", "I(smoke > y + 1)", "poly(smoke, 2)", "I(smoke - smoke.mean())"),
        *("C(smoke, contr.treatment(<2>))", "C(smoke, levels=[<4>, <1>, <2>])", "C(smoke, contr.SAS(<1>))", "smoke"),
    ],
)
def test_codes_and_labels_give_the_columns_of_the_plain_codes(data, term):
    coded = re.sub(r"<(\d)>", r"\1", term)
    named = re.sub(r"<(\d)>", lambda match: repr(LABELS["smoke"][int(match[1])]), term)
    expected = build_design(f"y ~ {'C(smoke)' if term == 'smoke' else coded}", RAW).matrix
    for terms in (coded, named):
        design = pickle.loads(pickle.dumps(build_design(f"y ~ {terms}", data)))
        np.testing.assert_allclose(design.matrix, expected)
        for new in (data, RAW, TEXT):
            np.testing.assert_allclose(design.source.encoder.encode(new.iloc[[7]]), expected[[7]])


def test_the_outcome_and_the_reference_take_either(data):
    for outcome, event in [("I(ill == 2)", None), ("I(ill == 'sick')", None), ("I(ill - 1)", None), ("ill", "sick")]:
        assert build_design(f"{outcome} ~ age", data, event=event).successes.tolist() == (RAW.ill == 2).tolist()
    for event in (1, "1", "well"):
        assert build_design("ill ~ age", data, event=event).successes.tolist() == (RAW.ill == 1).tolist()
    for level in (2, "2", "former"):
        assert build_design("y ~ smoke", data, reference={"smoke": level}).source.levels["smoke"][0] == "former"


def test_tables_and_contrasts_of_a_coded_comparison_are_those_of_the_plain_codes(data):
    fit, plain = (cl.firth("y ~ I(smoke > 1) + age", each) for each in (data, RAW))
    expected = pytest.approx(plain.params.iloc[1])
    assert fit.contrast({"smoke": 4}, {"smoke": 1}).estimate == expected
    assert fit.contrast({"smoke": "former"}, {"smoke": "never"}).estimate == expected
    assert f"{np.exp(plain.params.iloc[1]):.2f}" in str(cl.table(fit).summary())


@pytest.mark.parametrize(
    "term",
    [
        *("I(smoke == 'curent')", "I(smoke != 3)", "I(smoke > 40)", "I(smoke >= 'ex')", "smoke.isin(['never', 'ex'])"),
        *("np.where(smoke == 0, 1, 2)", "smoke.replace('ex', 'never')", "smoke.apply(lambda v: v == 'ex')"),
        *("I(smoke.str.lower() == 'Never')", "I(smoke.astype(str).isin(['ex']))", "C(smoke, contr.treatment(3))"),
    ],
)
def test_a_constant_that_is_no_level_is_refused_with_the_levels(data, term):
    for frame in (data, TEXT, TEXT.astype({"smoke": "category"})):
        with pytest.raises(InputError, match=r"(?=.*'never')(?=.*'former')(?=.*'current')"):
            build_design(f"y ~ {term}", frame)


@pytest.mark.parametrize("term", ["age == '20'", "age.isin(['20'])", "age + 1 == 'old'", "smoke == age", "smoke > 1"])
def test_text_is_not_compared_with_numbers(term):
    with pytest.raises(InputError, match=r"text.*number|number.*text"):
        build_design(f"y ~ I({term})", TEXT)


def test_new_rows_may_lack_a_level_but_not_misspell_one():
    encode = build_design("y ~ I(smoke == 'never')", TEXT).source.encoder.encode
    assert encode({"smoke": ["former", "Current"]})[:, 1].tolist() == [0, 0]
    with pytest.raises(InputError, match="Did you mean 'never'"):
        encode({"smoke": "nevre"})


def test_a_comparison_takes_in_every_spelling_and_a_level_of_rows_left_out():
    data = {"y": [0, 1, 1, None], "sex": ["Male", "male", "female", "other"], "icd": ["C18", "C50", "E11", "E11"]}
    design = build_design("y ~ 0 + I(sex == 'male') + I(sex != 'other') + I(icd < 'D00')", data)
    assert design.matrix.T.tolist() == [[1, 1, 0], [1, 1, 1], [1, 1, 0]]


def test_a_label_that_is_another_levels_code_is_ambiguous(data):
    fit = cl.firth("y ~ births", data)
    for call in (
        lambda: cl.firth("y ~ I(births == 1)", data),
        lambda: cl.firth("y ~ I(births > 1.5)", data),
        lambda: cl.firth("y ~ births.astype(float)", data),
        lambda: cl.firth("y ~ births", data, reference={"births": "2"}),
        lambda: cl.firth("births ~ age", data[RAW.births < 3], event=1),
        lambda: fit.predict({"births": 1}),
    ):
        with pytest.raises(InputError, match="ambiguous"):
            call()
    np.testing.assert_allclose(fit.predict(data), fit.predict())
    design = build_design("y ~ 0 + I(births == '1') + births.astype(str).astype(float) + I(1 * births)", data)
    np.testing.assert_array_equal(design.matrix.T, [RAW.births == 2, RAW.births - 1, RAW.births])
    assert build_design("y ~ C(births, contr.treatment('1'))", data).names[1].endswith("[T.0]")


def test_columns_with_other_codes_for_a_label_are_not_compared_by_code(data):
    with pytest.raises(InputError, match=r"Write (.*) to compare") as caught:
        build_design("y ~ I(ill == late)", data)
    advice = re.search(r"Write (.*) to compare", str(caught.value))[1]
    assert build_design(f"y ~ I({advice})", data).matrix[:, 1].tolist() == (RAW.ill != RAW.late).tolist()


def test_new_strata_may_give_the_outcome_as_codes(data):
    fit = cl.conditional("ill ~ smoke", data, "set", event="sick")
    np.testing.assert_allclose(fit.predict(RAW), fit.predict())


def test_a_column_with_some_labels_answers_to_those(tmp_path):
    RAW.astype("int8").to_stata(tmp_path / "study.dta", write_index=False, value_labels={"age": {88: "unsure"}})
    data = cl.read(tmp_path / "study.dta")
    design = build_design("y ~ age + I(age == 'unsure')", data)
    assert design.matrix[:, 2].tolist() == (RAW.age == 88).tolist()
    assert design.source.encoder.encode({"age": ["unsure", 30]}).tolist() == [[1, 88, 1], [1, 30, 0]]
    assert build_design("y ~ C(age)", data, reference={"age": "unsure"}).source.levels["C(age)"][0] == 88
