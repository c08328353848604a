"""No altered certificate of a verdict or a fit makes a false claim pass."""

import copy
import json

import numpy as np
import pytest
from oracles import loglik, with_intercept
from tampering import altered

import certlogit as cl
from certlogit import checker

QUASI = {"y": [0, 1, 0, 1, 1, 0, 1], "x": [0.1, 0.4, 0.7, 0.9, 0.2, 0.3, 0.5], "g": [0, 0, 0, 0, 0, 0, 1]}
SETS = {"y": [1, 0, 0, 1, 1, 0, 0, 1, 0], "x": [2, 1, 3, 0.5, 2, 1, 1, 4, 2], "s": [0, 0, 0, 1, 1, 1, 2, 2, 2]}
SAMPLES = {
    "complete": lambda: cl.separation("y ~ t + c", {"y": [0, 1, 0, 1], "t": [-1, -1, 1, 1], "c": [0, 1, 0, 1]}),
    "aliased": lambda: cl.separation("y ~ x + g + z", QUASI | {"z": [2] * 6 + [5]}),
    "strata": lambda: cl.separation("y ~ x + z", SETS | {"z": [1] + [0] * 8}, strata="s"),
    "logit": lambda: cl.logit("y ~ x + g", QUASI),
    "firth": lambda: cl.firth(
        "y ~ x", {"y": [1, 4, 9], "x": [0, 1, 2.5], "n": [9, 8, 9], "t": [0, 0.5, 0]}, trials="n", offset="t"
    ),
    "flac": lambda: cl.firth("y ~ g", QUASI).flac(),
    "flic": lambda: cl.firth("y ~ g", QUASI).flic(),
    "conditional": lambda: cl.conditional("y ~ x", SETS, strata="s"),
    "penalized conditional": lambda: cl.conditional("y ~ x", SETS, strata="s", firth=True),
}


def is_evidence(path):
    """A witness may be changed into another valid one, since it is not what is claimed."""
    return "witness" in path


@pytest.mark.parametrize("name", SAMPLES)
def test_no_changed_claim_passes(name):
    certificate = SAMPLES[name]().certificate()
    verdict, caught = cl.verify(certificate), 0
    assert verdict.ok
    for path, old, new, _, passed in altered(certificate, "claims", nudge=1e-3):
        unchanged = not isinstance(new, str) and not isinstance(old, str) and abs(new - old) < 2e-6
        assert not passed or is_evidence(path) or path[0] in verdict.unchecked or unchanged, (path, old, new)
        caught += is_evidence(path) and not passed
    assert caught >= 10


def claims_from_scratch(certificate):
    problem, claims = certificate["problem"], certificate["claims"]
    options = {"trials": problem["totals"], "offset": problem.get("offset"), "intercept": False}
    options |= {"strata": problem["strata"]} if "strata" in problem else {}
    if certificate["kind"] == "conditional":
        options = {name: value for name, value in options.items() if name != "intercept"}
        options["firth"] = claims["estimate"]["objective"] == "penalized"
    result = getattr(cl, certificate["kind"])(X=np.array(problem["columns"]).T, y=problem["successes"], **options)
    return result.certificate()["claims"]


def reported(claims):
    verdict = [claims["rank"]["rank"], claims["existence"]["status"], claims["existence"]["separated"]]
    numbers = (
        [claims["supremum"]["value"]]
        if "supremum" in claims
        else [*claims["estimate"]["params"], claims["estimate"]["value"]]
    )
    return [*verdict, claims["limits"]["limits"]], [float(number) for number in numbers]


@pytest.mark.parametrize("name", SAMPLES)
def test_a_changed_problem_passes_only_if_its_answers_are_the_same(name):
    certificate = SAMPLES[name]().certificate()
    (verdict, numbers), failures = reported(certificate["claims"]), 0
    for path, _, new, changed, passed in altered(certificate, "problem"):
        failures += not passed
        if passed:
            found = reported(claims_from_scratch(changed))
            assert found == (verdict, pytest.approx(numbers, abs=1e-6, nan_ok=True)), (path, new)
    assert failures >= 10


def test_a_direction_that_separates_too_few_rows_is_false():
    certificate = cl.separation("y ~ t", {"y": [0, 0, 1, 1], "t": [-1, 0, 1, 2]}).certificate()
    certificate["claims"] = {name: certificate["claims"][name] for name in ("rank", "existence")}
    for span, weights in (([[0, 1]], []), ([[0, 1]], [{"failure": 1, "weight": 1}]), ([[0, 1], [1, 0]], [])):
        witness = {"direction": [0, 1], "span": span, "weights": weights}
        certificate["claims"]["existence"] |= {"status": "quasi-complete", "separated": [0, 2, 3], "witness": witness}
        assert not cl.verify(certificate).ok


@pytest.mark.parametrize("proof", ["concave", "saturated", "variances", "support"])
def test_a_lower_maximum_cannot_be_proved_global(proof, monkeypatch):
    x, y = np.array([0, 0, 3, 3, 5, 5, 5, 5, 6, 1000]), np.array([0] * 3 + [1] * 7)
    fit = cl.firth(X=x, y=y)
    *beta, value = fit.optimum.others.iloc[0]
    weights = 1 / (2 + 2 * np.cosh(np.minimum(with_intercept(x) @ beta, 700)))
    information = with_intercept(x).T * weights @ with_intercept(x)
    certificate = fit.certificate()
    certificate["claims"] = {name: certificate["claims"][name] for name in ("rank", "existence", "estimate")}
    certificate["claims"]["estimate"] |= {
        "params": beta,
        "bse": np.sqrt(np.diag(np.linalg.inv(information))).tolist(),
        "value": value,
        "loglik": float(loglik(np.array(beta), with_intercept(x), y)),
        "witness": {"point": beta, "proof": "none"},
    }
    assert "higher maximum" in cl.verify(certificate).claims["estimate"].detail
    monkeypatch.setattr(checker.Criterion, "require_unrivalled", lambda *_: None)
    assert "NOT shown to be global" in cl.verify(certificate).claims["estimate"].detail
    for support in (1e-9, 0.01, 0.5, 50):
        certificate["claims"]["estimate"]["witness"] |= {"proof": proof, "scale": 1.4, "support": support}
        assert not cl.verify(certificate).ok


def test_a_fit_cannot_rest_on_an_unchecked_false_verdict():
    certificate = SAMPLES["logit"]().certificate()
    certificate["claims"]["existence"] |= {"grade": "unchecked", "separated": [0, 6]}
    assert not cl.verify(certificate).claims["estimate"].ok


def test_a_certificate_holds_no_other_column_and_no_label():
    data = SETS | {"s": ["Ann", "Ann", "Ann", "Bo", "Bo", "Bo", "Cy", "Cy", "Cy"], "secret": [777.25] * 9}
    text = json.dumps(cl.conditional("y ~ x", data, strata="s").certificate())
    assert not any(word in text for word in ("Ann", "secret", "777.25"))


def places(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(item, dict | list):
            yield from places(item)


@pytest.mark.parametrize("name", SAMPLES)
def test_mangled_certificates_never_crash_the_checker(name):
    certificate, rng = SAMPLES[name]().certificate(), np.random.default_rng(0)
    rubbish = [None, [], {}, [[]], 0, -1, 3, 2**53, 1e308, 5e-324, "1/" + "9" * 3000, "9" * 3000, "nan", "", True, 0.5]
    outcomes = set()
    for _ in range(120):
        changed = copy.deepcopy(certificate)
        spots = [*places(changed["problem"]), *places(changed["claims"])]
        holder, key = spots[rng.integers(len(spots))]
        if rng.random() < 0.3:
            del holder[key]
        else:
            holder[key] = rubbish[rng.integers(len(rubbish))]
        try:
            changed["sha256"] = checker.problem_digest(changed["problem"])
            outcomes.add(cl.verify(changed).ok)
        except cl.CertificateError:
            outcomes.add("unreadable")
    assert {False, "unreadable"} <= outcomes
