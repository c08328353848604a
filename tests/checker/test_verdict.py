"""The verdict shows the printed numbers, and says what it left unchecked."""

import json

import numpy as np
import pytest
from oracles import example, simulated
from problems import honest

import certlogit as cl
from certlogit import checker

FORMULA = "HG ~ NV + PI + EH"
RESULTS = {
    "logit": lambda data: cl.logit(FORMULA, data),
    "firth": lambda data: cl.firth(FORMULA, data),
    "flic": lambda data: cl.firth(FORMULA, data).flic(),
    "flac": lambda data: cl.firth(FORMULA, data).flac(),
}


@pytest.fixture
def data():
    return example("endometrial")


@pytest.mark.parametrize("method", ["profile", "wald"])
@pytest.mark.parametrize("name", RESULTS)
def test_the_certified_table_is_the_printed_one(data, name, method):
    fit = RESULTS[name](data)
    verdict, printed = cl.verify(fit.certificate(0.1, method)), fit.tidy(0.1, method)
    assert verdict.complete
    assert (verdict.settings["alpha"], verdict.settings["null"]) == (0.1, 0)
    assert verdict.settings["interval"].lower().startswith(method)
    assert [row["term"] for row in verdict.table] == printed["term"].tolist()
    for field in ("estimate", "std_error", "lower", "upper", "p_value"):
        np.testing.assert_array_equal([row[field] for row in verdict.table], printed[field])


def test_an_exact_certificate_holds_the_method_that_was_asked_for():
    result = cl.odds_ratio([[7, 2], [3, 9]], null=2)
    verdict = cl.verify(result.certificate(method="mid-p"))
    assert (verdict.table[0]["lower"], verdict.table[0]["upper"]) == result.conf_int(method="mid-p")
    assert "Tests that the odds ratio is 2: mid-p." in " ".join(str(verdict).split())


def test_a_local_maximum_is_marked_and_cannot_be_promoted():
    x, y = np.array([0, 0, 3, 3, 5, 5, 5, 5, 6, 1000]), np.array([0] * 3 + [1] * 7)
    certificate = cl.firth(X=x, y=y).certificate()
    verdict = cl.verify(certificate)
    assert (verdict.exit_code, verdict.claims["estimate"].grade) == (0, "local")
    assert verdict.table[1]["local"] == ["estimate", "std_error", "lower", "upper", "p_value"]
    assert "proved locally, not globally" in str(verdict)
    certificate["claims"]["estimate"]["grade"] = "proved"
    assert not cl.verify(certificate).ok


@pytest.mark.parametrize("dropped", ["intervals", "tests", "one_sided", "one limit"])
def test_what_is_left_out_is_not_passed_over(data, dropped):
    certificate = cl.logit(FORMULA, data).certificate()
    certificate["claims"].pop(dropped, None) or certificate["claims"]["intervals"]["limits"].pop()
    verdict = cl.verify(certificate)
    assert (verdict.exit_code, verdict.unchecked) == (3, ["omitted"])
    assert "holds" not in str(verdict).splitlines()[0]


def test_a_claim_marked_unchecked_is_checked_all_the_same(data):
    certificate = cl.logit(FORMULA, data).certificate()
    for claim in certificate["claims"].values():
        claim["grade"] = "unchecked"
    assert cl.verify(certificate).complete
    certificate["claims"]["tests"]["tests"][1] |= {"statistic": 4.0, "p": 0.04550026389635842}
    assert cl.verify(certificate).exit_code == 1


def test_derived_numbers_leave_the_check_incomplete(data):
    verdict = cl.verify(cl.firth(FORMULA, data).contrast({"EH": 2}, {"EH": 1}).certificate())
    assert verdict.exit_code == 3
    assert "NOT checked: derived." in str(verdict)


def test_existence_is_not_claimed_for_a_design_with_an_excluded_column(data):
    verdict = cl.verify(cl.logit("HG ~ PI + EH + I(PI / 3 + EH / 7)", data).certificate())
    assert verdict.complete
    assert "NOTHING is claimed of the full design" in verdict.claims["existence"].detail
    assert "estimate exists" not in verdict.claims["existence"].detail


def test_the_first_format_has_no_new_field(data):
    with pytest.raises(cl.CertificateError, match="unknown field 'method'"):
        cl.verify(cl.logit(FORMULA, data).certificate() | {"format": "certlogit-certificate/1"})


def test_a_term_stays_text():
    certificate = cl.logit(X={"a\x1b[2J\nb": [0, 1, 0, 1, 1]}, y=[0, 1, 1, 0, 1]).certificate()
    assert "a\\x1b[2J\\nb" in str(cl.verify(json.loads(json.dumps(certificate))))


def test_progress_adds_up_to_about_one():
    shares, (X, y) = [], simulated(0, rows=300, columns=5)
    assert checker.check(cl.firth(X=X, y=y).certificate(), shares.append).complete
    assert 0.9 < sum(shares) <= 1


@pytest.mark.parametrize("weight", [10**4, 10**12])
def test_a_stratum_with_huge_counts_verifies(weight):
    data = {"y": [1, 0, 1, 0], "x": [1, 1, 0, 0], "s": [0] * 4, "w": [3 * weight, weight, weight, 2 * weight]}
    assert cl.verify(cl.conditional("y ~ x", data, strata="s", weights="w").certificate()).complete


def test_the_verdict_gives_the_size_of_the_problem_and_its_offset(data):
    verdict = cl.verify(cl.logit("HG ~ EH", data, offset="PI / 100").certificate())
    assert verdict.problem == "79 rows, 30 events of 79, 2 terms, WITH an offset"


def test_a_listed_point_above_the_estimate_refutes_it():
    fit = cl.firth(X=[0, 0, 3, 3, 5, 5, 5, 5, 6, 1000], y=[0] * 3 + [1] * 7)
    *lower, value = fit.optimum.others.iloc[0]
    certificate = fit.certificate()
    certificate["claims"]["estimate"]["witness"]["point"] = lower
    certificate["claims"]["search"]["other_maxima"] = [[*fit.params, value]]
    assert not cl.verify(certificate).claims["search"].ok


def test_walds_limits_are_not_counted_as_outermost(data):
    detail = cl.verify(cl.firth("HG ~ EH", data).flic().certificate()).claims["intervals"].detail
    assert detail.startswith("2 profile limits, ")
    assert detail.endswith("; 2 Wald limits")


@pytest.mark.parametrize("alpha", [1e-100, 0.999])
@pytest.mark.parametrize("name", ["logit", "firth"])
def test_any_level_verifies(data, name, alpha):
    assert cl.verify(RESULTS[name](data).certificate(alpha)).complete


def test_a_column_may_be_an_exact_multiple_of_an_excluded_one(data):
    data["noisy"] = (data["PI"] / 3 + data["EH"] / 7).round(14)
    assert cl.verify(cl.logit("HG ~ PI + EH + noisy + I(-noisy)", data).certificate()).complete


@pytest.mark.parametrize("seed", [100832, 104216, 104232], ids=["lone slope", "zero statistic", "flat FLAC"])
def test_certificates_at_the_edges_of_the_proofs_verify(seed):
    assert cl.verify(honest(seed, most_rows=50, extreme_share=0.2)[0]).complete
