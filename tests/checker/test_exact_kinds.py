"""No altered certificate of an odds ratio or an exact regression makes a false claim pass."""

import copy
import math
from fractions import Fraction

import pytest
from tampering import altered

import certlogit as cl
from certlogit import checker

DATA = {
    "y": [0, 1, 1, 0, 1, 0, 1, 1, 0, 0],
    "x": [0.5, 1, 0, 0, 1.5, 1, 1.5, 1, 0, 0.5],
    "z": [0, 1, 0, 0, 1, 0, 1, 0, 0, 0],
    "s": [1, 1, 1, 1, 1, 2, 2, 2, 2, 2],
}
SAMPLES = {
    "tables": lambda: cl.odds_ratio([[[2, 1], [1, 2]], [[1, 1], [1, 2]], [[1, 2], [2, 1]]], null=0.7),
    "zero cell": lambda: cl.odds_ratio([[9, 0], [4, 2]]),
    "one-sided mid-p": lambda: cl.odds_ratio([[31, 52], [44, 17]], method="mid-p", alternative="less"),
    "regression": lambda: cl.exact("y ~ x + z", DATA),
    "strata": lambda: cl.exact("y ~ x + z", DATA, strata="s", terms="x"),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_only_harmless_changes_to_claims_pass(name):
    certificate = SAMPLES[name]().certificate()
    assert {finding.grade for finding in cl.verify(certificate).claims.values() if finding.ok} == {"proved"}
    for path, old, new, _, passed in altered(certificate, "claims"):
        widened = path[-1] in ("low", "high") and (Fraction(new) > Fraction(old)) == (path[-1] == "high")
        only_a_hint = path[-1] in ("places", "split") or "order" in path
        assert not passed or widened or only_a_hint, (path, old, new)


def answers(kind, problem):
    if kind == "odds_ratio":
        return cl.odds_ratio(problem["tables"]).tidy().iloc[0, 1:].tolist()
    columns = dict(zip(problem["terms"], problem["columns"], strict=True))
    fit = cl.exact(
        X=columns,
        y=problem["successes"],
        trials=problem["totals"],
        strata=problem.get("strata"),
        intercept=False,
        terms="x",
    )
    return fit.tidy().iloc[0, 1:].tolist()


@pytest.mark.parametrize("name", SAMPLES)
def test_a_changed_problem_passes_only_if_its_answers_are_the_same(name):
    certificate = SAMPLES[name]().certificate()
    truth, failures = answers(certificate["kind"], certificate["problem"]), 0
    for path, _, new, changed, passed in altered(certificate, "problem"):
        failures += not passed
        if passed:
            assert answers(changed["kind"], changed["problem"]) == pytest.approx(truth, rel=1e-9), (path, new)
    assert failures >= 8


def test_a_bracket_moved_together_with_its_value_is_false():
    certificate = cl.odds_ratio([[75, 285], [1, 1140]]).certificate()
    interval, factor = certificate["claims"]["interval"], 1 + Fraction(1, 10**11)
    interval["upper"] *= float(factor)
    proof = interval["witness"]["upper"]
    proof["low"], proof["high"] = (str(Fraction(proof[end]) * factor) for end in ("low", "high"))
    assert cl.verify(certificate).claims["interval"].detail == "the upper limit is not inside its bracket"


def test_a_wide_bracket_does_not_vouch_for_a_float():
    certificate = cl.odds_ratio([[3, 1], [1, 3]]).certificate()
    certificate["claims"]["estimate"] |= {"value": 9.0, "witness": {"low": 1, "high": 100, "places": 20}}
    assert not cl.verify(certificate).ok


def test_what_rests_on_a_given_distribution_is_not_proved():
    certificate = cl.exact("y ~ x", DATA, offset="z").certificate()
    verdict = cl.verify(certificate)
    assert verdict.ok
    assert verdict.unchecked == ["distribution"]
    assert (verdict.exit_code, verdict.table) == (3, [])
    assert "if the given distribution is right" in verdict.claims["interval"].detail
    for name in certificate["claims"]:
        promoted = copy.deepcopy(certificate)
        promoted["claims"][name]["grade"] = "proved"
        assert not cl.verify(promoted).ok


@pytest.mark.parametrize("places", [0, 1, 3, 12])
@pytest.mark.parametrize("theta", [Fraction(1), Fraction(7, 3), Fraction(1, 1000)])
def test_floors_never_exceed_the_probabilities(theta, places):
    tables = [[[5, 9], [7, 2]]] * 3 + [[[20, 30], [10, 40]], [[0, 3], [0, 1]]]
    result = cl.odds_ratio(tables)
    steps = [value - result.observed for value in result.support]
    weights = {u: count * theta**u for u, count in zip(steps, result.coefficients, strict=True)}
    given = {"steps": steps, "counts": result.coefficients, "step": Fraction(1)}
    total, work = sum(weights.values()), checker.Work()
    for statistic in (checker.tables_statistic({"tables": tables}, work), checker.counts_statistic(given, work)):
        floors = dict(zip(*statistic.floors(theta, places + 6), strict=True))
        assert all(floor <= weights[u] / total * 10 ** (places + 6) for u, floor in floors.items())
        assert math.isclose(sum(floors.values()), 10 ** (places + 6), rel_tol=10.0 ** -(places + 2))
