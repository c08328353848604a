"""Tables, curves and figures speak of the covariates in their own units, and pass on the summary's warnings."""

import numpy as np
import pandas as pd
import pytest
from oracles import EXAMPLES, example

import certlogit as cl
from certlogit._cli.app import run

DATA = example("cohort").dropna().head(300)
RATIOS = ["odds_ratio", "or_lower", "or_upper"]
AGE = {"age": "Age"}


def table(formula, **options):
    return cl.table(cl.logit(f"infection ~ {formula}", DATA), **{"crude": False, "method": "wald"} | options)


def names(terms, **options):
    return table(terms, **options).to_frame()["Characteristic"].tolist()


@pytest.mark.parametrize("term", ["scale(age)", "center(age)", "I(age / 10)", "I(90 - age)", "poly(age, 1)"])
@pytest.mark.parametrize("formula", ["{} + bmi", "{} * diabetes", "{} * bmi"])
def test_a_change_of_units_does_not_show(term, formula):
    options = {"labels": AGE, "per": {"age": 10}, "crude": True}
    options |= {"at": {"age": [50, 70]}} if "*" in formula else {}
    frames = (table(formula.format(each), **options).tidy().drop(columns="covariate") for each in (term, "age"))
    pd.testing.assert_frame_equal(*frames, rtol=1e-6)


@pytest.mark.parametrize("term", ["log(age)", "log10(age / 3)", "scale(log(age))"])
def test_a_logarithm_is_shown_per_factor_or_at_values(term):
    fit = cl.logit(f"infection ~ {term} * diabetes", DATA)

    def expected(*settings):
        return fit.contrast(*({"age": a, "diabetes": d} for a, d in settings)).tidy()[RATIOS].to_numpy()[0]

    found = cl.table(fit, labels=AGE, at={"age": [40, 80]}).tidy()
    assert found["label"][0] == "Age, per doubling"
    assert found[RATIOS].to_numpy()[1] == pytest.approx(expected((80, 0), (40, 0)))
    row = found.query("subgroup == 'Age = 80' and role == 'comparison'")
    assert row[RATIOS].to_numpy()[0] == pytest.approx(expected((80, 1), (80, 0)))
    found = cl.table(fit, per={"age": "1.5-fold"}).tidy()
    assert found["label"][0] == "age, per 1.5-fold increase"
    assert found[RATIOS].to_numpy()[2] == pytest.approx(expected((60, 1), (40, 1)))
    assert names(term, labels=AGE, at={"age": [60, 40]}) == ["Age (modelled with a logarithm)", "  40", "  60"]


@pytest.mark.parametrize(
    "term", ["age", "sqrt(age)", "I(age**2)", "log(age + 1)", "age + I(age > 65)", "bs(age, df=4)"]
)
def test_points_are_values_of_the_covariate(term):
    expected = cl.logit(f"infection ~ {term}", DATA).contrast({"age": 70}, {"age": 50}).odds_ratio
    assert table(term, at={"age": [50, 70]}).tidy()["odds_ratio"].tolist()[1:] == pytest.approx([1, expected])


def test_a_threshold_shows_in_the_row():
    assert names("I(age > 65)", labels=AGE) == ["Age > 65", "  No", "  Yes"]
    assert names("I(age > 65)", labels={"I(age > 65)": "Older"})[0] == "Older"
    assert names("age + I(age > 65)", labels=AGE)[0] == "Age (modelled with Age > 65)"
    ages = [float(level) for level in names("I(age > 30) + I(age > 85)")[1:]]
    assert min(ages) <= 30 < 85 < max(ages)
    assert "  Age > 65: Yes" in names("diabetes * I(age > 65)", labels=AGE)
    assert names("I(bmi / age)", labels=AGE) == ["bmi / Age, per unit"]


@pytest.mark.parametrize("term", ["I(1 - diabetes)", "I(diabetes == 0)", "scale(diabetes)", "C(2 * diabetes)"])
def test_levels_are_those_of_the_covariate(term):
    found = table(term, levels={"diabetes": {0: "healthy", 1: "diabetic"}}).tidy().set_index("label")
    assert found["n"]["diabetic"] == DATA.diabetes.sum()
    ratio = found["odds_ratio"]["diabetic"] / found["odds_ratio"]["healthy"]
    assert ratio == pytest.approx(np.exp(cl.logit("infection ~ diabetes", DATA).params["diabetes"]))


@pytest.mark.parametrize(
    ("terms", "options", "message"),
    [
        ("log(age)", {"per": {"age": 10}}, "10-fold"),
        ("I(age / 10)", {"per": {"I(age / 10)": 1}}, "its own units"),
        ("I(age / 10)", {"labels": {"I(age / 10)": "Decades"}}, "its own units"),
        ("I(age > 65)", {"per": {"age": 10}}, "cannot act"),
        ("I(age > 65)", {"at": {"age": [50, 70]}}, "cannot act"),
        ("I(age > 65)", {"levels": {"age": {70: "old"}}}, "rows are the levels"),
        ("sqrt(age)", {"per": {"age": 10}}, "with at="),
        ("age", {"per": {"age": 10}, "at": {"age": [50, 70]}}, "not both"),
        ("age + bmi", {"terms": "bmi", "per": {"age": 10}}, "no rows in this table"),
        ("age + bmi", {"terms": "bmi", "at": {"age": [50, 70]}}, "no rows in this table"),
    ],
)
def test_a_wish_that_cannot_act_is_refused(terms, options, message):
    with pytest.raises(cl.InputError, match=message):
        table(terms, **options)


def test_a_setting_that_cannot_act_is_refused():
    fit = cl.logit("infection ~ age * diabetes + surgery", DATA)
    for at, message in ({"diabetes": 1, "surgery": "urgent"}, "is the same whatever"), ({"age": 3}, "reference="):
        with pytest.raises(cl.InputError, match=message):
            fit.curve("age", at=at)
    assert fit.curve("age", [50], at=DATA.iloc[0]).attrs["at"] == {"diabetes": DATA.diabetes.iloc[0]}
    with pytest.raises(cl.InputError, match="no level 'planned'"):
        fit.contrast(*({"age": 50, "diabetes": value, "surgery": "planned"} for value in (1, 0)))


def test_a_setting_moves_an_offset_that_reads_it():
    fit = cl.logit("infection ~ age", DATA, offset="log(age)")
    ends = fit.linear_predictor({"age": [40, 80]})
    assert fit.contrast({"age": 80}, {"age": 40}).estimate == pytest.approx(ends[1] - ends[0])
    risks = fit.standardized_risks("age", [40, 80]).risks["estimate"]
    assert risks.tolist() == pytest.approx(fit.predict({"age": [40, 80]}))


@pytest.mark.parametrize("term", ["arm", "C(arm)", "I(arm == 5)"])
def test_settings_take_a_code_or_a_label(tmp_path, term):
    labels = {"arm": {2: "control", 5: "treated"}}
    frame = DATA[["infection", "age"]].assign(arm=2 + 3 * DATA.diabetes)
    frame.to_stata(tmp_path / "trial.dta", write_index=False, value_labels=labels)
    fit = cl.logit(f"infection ~ {term} * age", cl.read(tmp_path / "trial.dta"))
    pd.testing.assert_frame_equal(*(fit.curve("age", [50], at={"arm": value}) for value in (5, "treated")))
    pairs = [(2, 5), ("control", 5), ("control", "treated")]
    assert len({repr(fit.contrast(*({"arm": value, "age": 60} for value in pair))) for pair in pairs}) == 1
    assert len({fit.standardized_risks("arm", pair).tidy(method="wald").to_csv() for pair in pairs}) == 1
    found = cl.table(fit, levels={"arm": {5: "New"}}, method="wald").tidy()
    assert found.query("subgroup == 'arm = New'")["n"].tolist() == [DATA.diabetes.sum()]


def test_every_format_has_the_warnings():
    data = {"y": [0, 1, 0, 1, 1, 1, 0], "g": [*"aaabbb", None], "x": [1, 2, 3, 4, 1, 2, 1]}
    result = cl.table(cl.firth("y ~ g + x", data), terms="g", labels={"x": "Dose"})
    texts = result.to_html(), result.to_markdown(), result.to_latex(), " ".join(result.to_frame().attrs["notes"])
    for words in "1 row left out", "separation", "Few events", "adjusts for Dose":
        assert all(text.count(words) == 1 for text in texts)
    assert "There are no events" in cl.table(cl.firth("y ~ g", data | {"y": [0] * 7})).to_markdown()
    sets = [data | {"g": [*"aaabbb", guess]} for guess in "ba"]
    assert "In imputation 2" in cl.table(cl.pool("y ~ g", sets)).to_markdown()


@pytest.mark.parametrize("command", ["firth", "logit", "separation", "table", "odds-ratio", "exact", "coverage"])
def test_csv_leaves_the_notes_to_standard_error(command, capsys, tmp_path):
    (tmp_path / "d.csv").write_text("y,x\n0,0\n1,0\n0,1\n1,1\n1,1\n1,\n")
    with pytest.raises(SystemExit):
        run([command, str(tmp_path / "d.csv"), "y ~ x", "--format", "csv"])
    out, err = capsys.readouterr()
    assert "1 row left out for missing values" in err
    assert out
    assert "left out" not in out


def test_csv_has_no_notes_where_there_is_nothing_to_warn_of(capsys):
    with pytest.raises(SystemExit):
        run(["firth", str(EXAMPLES / "cohort.csv"), "infection ~ surgery", "--format", "csv"])
    assert not capsys.readouterr().err


@pytest.mark.parametrize(
    "terms", ["cr(age, df=3)", "age + I(age**2)", "poly(age, 2) * diabetes", "C(surgery, contr.poly)"]
)
def test_the_forest_draws_a_curve_as_comparisons(terms):
    fit = cl.logit(f"infection ~ {terms} + bmi", DATA)
    rows = [text.get_text() for text in cl.plot_forest(fit).axes[0].texts]
    assert [name for name in rows[::2] if " against " not in name] == ["bmi"]
    expected = cl.table(fit, crude=False).tidy().query("role == 'comparison'")["odds_ratio"]
    assert sorted(float(text.split()[0]) for text in rows[1::2]) == pytest.approx(sorted(expected), rel=0.006)
    labelled = cl.plot_forest(cl.table(fit, labels={"bmi": "BMI"}, per={"bmi": 5}, alpha=0.1), "bmi").axes[0]
    assert (labelled.texts[0].get_text(), labelled.get_xlabel()) == ("BMI, per 5", "Odds ratio with 90% interval")


def test_exact_coefficients_of_a_polynomial_are_not_drawn():
    fit = cl.exact("y ~ x + I(x**2)", {"x": [0, 1, 2, 3], "y": [1, 2, 2, 4], "n": [5] * 4}, trials="n")
    with pytest.raises(cl.InputError, match="belong to a curve"):
        cl.plot_forest(fit)


@pytest.mark.parametrize("term", ["I(surgery > 'urgent')", "I(surgery == 'emergency')"])
def test_risks_keep_the_declared_order_of_a_factor_inside_an_expression(term):
    order = ["urgent", "emergency", "elective"]
    fit = cl.logit(f"infection ~ {term}", DATA.assign(surgery=pd.Categorical(DATA["surgery"], order)))
    found, expected = (fit.standardized_risks("surgery", values).tidy(method="wald") for values in (None, order))
    pd.testing.assert_frame_equal(found, expected)


def test_an_odds_ratio_that_the_formula_fixes_has_no_interval_or_test():
    made = table("diabetes / age")
    rows = {row[0].strip(): row[2:] for row in made.to_frame().to_numpy().tolist()}
    assert rows["diabetes = 0"] == ["1 (fixed by the model)", ""]
    assert "1 (fixed by the model)" in [text.get_text() for text in cl.plot_forest(made).axes[0].texts]
    fixed = made.model.contrast({"age": 70, "diabetes": 0}, {"age": 60, "diabetes": 0})
    assert "No coefficient is involved" in str(fixed.summary())


def test_a_row_says_that_it_holds_the_offset_fixed():
    fit = cl.logit("infection ~ log(age) + bmi", DATA, offset="log(age)")
    found = cl.table(fit, crude=False).tidy()
    assert found["label"].tolist() == ["age, per doubling, beyond the offset", "bmi, per unit"]
    assert 2 * found["odds_ratio"][0] == pytest.approx(fit.contrast({"age": 80}, {"age": 40}).odds_ratio)


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        ("scale(age) + log2(bmi)", [f"scale(age), per {DATA['age'].std():.4g} of age", "log2(bmi), per 2-fold bmi"]),
        ("diabetes * age", ["diabetes, at age = 0", "age, at diabetes = 0", "diabetes:age, a ratio of odds ratios"]),
        ("diabetes / age", ["diabetes, at age = 0", "diabetes:age"]),
        ("C(diabetes, contr.sum)", ["C(diabetes, contr.sum)[S.0], against the mean of the levels"]),
        ("0 + C(diabetes)", ["C(diabetes)[0], odds and no ratio", "C(diabetes)[1], odds and no ratio"]),
    ],
)
def test_the_forest_of_a_fit_says_what_each_coefficient_is(terms, expected):
    texts = cl.plot_forest(cl.logit(f"infection ~ {terms}", DATA)).axes[0].texts
    assert [" ".join(text.get_text().split()) for text in texts[::2]] == expected


def test_the_report_of_a_table_opens_with_its_rows(tmp_path):
    made = table("scale(age)", labels=AGE, per={"age": 10})
    page = cl.report(made, tmp_path / "table.html").read_text(encoding="utf-8")
    assert f"Age, per 10: odds ratio {made.tidy()['odds_ratio'][0]:.3g}" in page
    assert "scale(age): odds ratio" not in page
