"""The publication table: its numbers, digits, formats and command."""

import json
import pickle
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from oracles import EXAMPLES, example

import certlogit as cl
from certlogit._cli.app import run
from certlogit._paper import digits

COHORT, MATCHED = example("cohort"), example("matched")
RATIOS = ["odds_ratio", "or_lower", "or_upper", "p_value"]
CRUDE = [f"crude_{name}" for name in RATIOS]


def numbers(result, rows=slice(None)):
    return result.tidy()[RATIOS].to_numpy()[rows]


def test_adjusted_crude_and_counts_are_from_the_same_rows():
    fit = cl.logit("infection ~ surgery + bmi", COHORT, reference={"surgery": "urgent"})
    found, used = cl.table(fit).tidy(), COHORT.dropna()
    assert found["role"].tolist() == ["test", "reference", "comparison", "comparison", "comparison"]
    counts = used.groupby("surgery").infection.agg(["sum", "size"]).loc[found["level"][1:4]]
    np.testing.assert_array_equal(found[["events", "n"]][1:4], counts)
    np.testing.assert_allclose(found[RATIOS][2:], numbers(fit, slice(1, None)), rtol=1e-6)
    crude = cl.logit("infection ~ surgery", used, reference={"surgery": "urgent"})
    np.testing.assert_allclose(found[CRUDE][2:4], numbers(crude, slice(1, None)), rtol=1e-6)
    assert found.loc[0, ["p_value", "crude_p_value"]].tolist() == pytest.approx(
        [f.test("surgery").pvalue for f in (fit, crude)]
    )


def test_the_coding_of_the_model_does_not_show():
    expected = cl.table(cl.firth("infection ~ surgery + age + diabetes", COHORT)).to_frame()
    for fit in (
        cl.firth("infection ~ C(surgery, contr.sum) + age + C(diabetes)", COHORT),
        cl.firth("infection ~ 0 + surgery + age + diabetes", COHORT),
        cl.firth(X=COHORT[["surgery", "age", "diabetes"]].assign(one=1), y=COHORT.infection),
    ):
        pd.testing.assert_frame_equal(cl.table(fit).to_frame(), expected)


def test_grouped_rows_count_people():
    grouped = COHORT.groupby(["surgery", "diabetes"], as_index=False).infection.agg(["sum", "size"])
    found = cl.table(cl.firth("sum ~ surgery + diabetes", grouped, trials="size")).to_frame()
    pd.testing.assert_frame_equal(found, cl.table(cl.firth("infection ~ surgery + diabetes", COHORT)).to_frame())


def test_interactions_and_splines_are_shown_as_contrasts():
    fit = cl.conditional("case ~ solvent * smoker + cr(years, df=3) + sex", MATCHED, "set")
    result = cl.table(fit, at={"years": [5, 20]})
    found = result.tidy()
    smokers = found.query("subgroup == 'smoker = yes' and level == 'yes'").iloc[0]
    settings = {"solvent": "yes", "smoker": "yes"}, {"solvent": "no", "smoker": "yes"}
    crude = cl.conditional("case ~ solvent * smoker", MATCHED, "set").contrast(*settings)
    assert smokers[RATIOS + CRUDE].tolist() == pytest.approx([*numbers(fit.contrast(*settings), 0), *numbers(crude, 0)])
    assert smokers["n"] == ((MATCHED.solvent == "yes") & (MATCHED.smoker == "yes")).sum()
    expected = numbers(fit.contrast({"years": 20}, {"years": 5}))
    np.testing.assert_allclose(found.query("level == '20'")[RATIOS], expected, rtol=1e-6)
    assert result.tidy()["p_value"].iloc[-1] == pytest.approx(fit.anova().p_value["solvent:smoker"])
    assert "not estimable" in result.to_frame().set_index("Characteristic").loc["  male"].tolist()


def test_labels_steps_order_and_level():
    fit = cl.logit("infection ~ age + diabetes + log(bmi)", COHORT)
    wishes = {
        "labels": {"age": "Age", "bmi": "BMI"},
        "levels": {"diabetes": {"0": "No", 1: "Yes"}},
        "per": {"age": 10},
    }
    result = pickle.loads(
        pickle.dumps(cl.table(fit, terms=["bmi", "age", "diabetes"], crude=False, alpha=0.1, **wishes))
    )
    frame = result.to_frame()
    assert frame["Characteristic"].tolist() == ["BMI, per doubling", "Age, per 10", "diabetes", "  No", "  Yes"]
    assert frame.columns[2:].tolist() == ["Odds ratio (90% CI)", "p"]
    assert result.tidy()["or_upper"][:2].tolist() == pytest.approx(
        np.exp(fit.conf_int(0.1).upper.iloc[[3, 1]] * [np.log(2), 10])
    )
    assert "90% CI" in result.summary()


@pytest.mark.parametrize(
    ("values", "text"),
    [
        ((1.5234, 0.8, 2.9), "1.52 (0.80 to 2.90)"),
        ((1.000012, 1.0000051, 1.000019), "1.000012 (1.000005 to 1.000019)"),
        ((1.000002, 0.99998, 1.000024), "1.000002 (0.999980 to 1.000024)"),
        ((2.0, 1.004, 4.0), "2.000 (1.004 to 4.000)"),
        ((0.031, 0.0004, 0.25), "0.031 (0.00040 to 0.25)"),
        ((0.4, 0.09996, 1.5), "0.40 (0.10 to 1.50)"),
        ((35.0, 1.17, 10434.2), "35.00 (1.17 to 10434)"),
        ((np.inf, 3.6, np.inf), "∞ (3.60 to ∞)"),
        ((0.0, 0.0, 2e9), "0 (0 to 2.0e+09)"),
    ],
)
def test_digits(values, text):
    assert digits.interval(*values, 2) == text


def test_printed_limits_keep_their_order_and_their_side_of_one():
    rng = np.random.default_rng(0)
    for width, shift in zip(10 ** rng.uniform(-10, 1, 500), rng.normal(size=500) * 3, strict=True):
        values = np.exp(width * (shift + np.array([0, -1, 1])))
        estimate, lower, upper = map(float, re.split(r" \(| to ", digits.interval(*values, 2)[:-1]))
        assert 0 < lower < estimate < upper
        assert (lower > 1, upper < 1) == (values[1] > 1, values[2] < 1)
    assert [digits.p_value(p, 0.05) for p in (0.0004, 0.04996, 0.051, 0.5)] == ["<0.001", "0.04996", "0.051", "0.50"]


def test_users_text_stays_text_in_every_format(tmp_path):
    nasty = "[<script>a|b & 5% $x_1$ \\input{f} *c*\n"
    result = cl.table(cl.logit("infection ~ diabetes + age", COHORT), labels={"diabetes": nasty})
    for styled in True, False:
        page = ElementTree.fromstring(result.to_html(styled))
        assert page.find("tbody/tr/td").text == nasty.replace("\n", "\\n")
        assert {len(row) for row in page.findall("tbody/tr")} == {6}
    lines = [re.sub(r"\\.", "", line) for line in result.to_markdown().splitlines() if line.startswith("|")]
    assert {line.count("|") for line in lines} == {7}
    assert not re.search(r"<script|[*\[$]", lines[2])
    assert (
        r"{[}\textless{}script\textgreater{}a\textbar{}b \& 5\% \$x\_1\$ \textbackslash{}input\{f\}"
        in result.to_latex()
    )
    for name, text in ("t.html", result.to_html()), ("t.md", result.to_markdown()), ("t.tex", result.to_latex()):
        result.save(tmp_path / name)
        assert text in (tmp_path / name).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": {"aeg": "Age"}}, "Did you mean 'age'"),
        ({"per": {"surgery": 2}}, "linear effect"),
        ({"per": {"age": 0}}, "other than zero"),
        ({"levels": {"surgery": {"planned": "x"}}}, "no level 'planned'"),
        ({"at": {"age": "old"}}, "finite numbers"),
        ({"terms": []}, "at least one"),
        ({"decimals": 0}, "decimals must"),
    ],
)
def test_bad_wishes_are_explained(options, message):
    with pytest.raises(cl.InputError, match=message):
        cl.table(cl.logit("infection ~ age + surgery", COHORT), **options)


def test_greek_letters_reach_pdflatex_as_commands():
    labels = {"age": "IL-1\u03b2 \u03c9"}
    assert r"IL-1$\beta$ $\omega$" in cl.table(cl.logit("infection ~ age", COHORT), labels=labels).to_latex()


def command(capsys, *words):
    with pytest.raises(SystemExit) as ended:
        run(["table", *map(str, words)])
    return ended.value.code, "".join(capsys.readouterr())


def test_the_command_gives_the_same_table(capsys, tmp_path):
    words = EXAMPLES / "matched.csv", "case ~ years + smoker", "--strata", "set", "--no-firth", "--per", "years=5"
    words += "--label", "years=Years worked", "--level", "smoker:yes=Smoker"
    fit = cl.conditional("case ~ years + smoker", MATCHED, "set")
    expected = cl.table(fit, per={"years": 5}, labels={"years": "Years worked"}, levels={"smoker": {"yes": "Smoker"}})
    assert command(capsys, *words, "--format", "markdown", "--output", tmp_path / "t.tex") == (
        0,
        expected.to_markdown(),
    )
    assert (tmp_path / "t.tex").read_text(encoding="utf-8") == expected.to_latex()
    code, text = command(
        capsys, EXAMPLES / "imputed.csv", "relapse ~ marker", "--imputation", "imputation", "--format", "json"
    )
    assert (code, json.loads(text)["table"][0]["n"]) == (0, 70)
    code, text = command(capsys, *words, "--output", tmp_path / "data.csv")
    assert (code, "must end in" in text) == (2, True)
