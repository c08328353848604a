"""Whatever the checker accepts is true, and whatever the package writes is accepted."""

import json
import os
from collections import Counter
from fractions import Fraction
from pathlib import Path

import pytest
from forgery import attack
from problems import honest

import certlogit as cl
from certlogit import checker

FORGED = Path(__file__).parent.parent / "data" / "forged"
STRESS = int(os.environ.get("STRESS", 0))


@pytest.mark.parametrize(
    ("name", "claim", "words"),
    [
        ("excluded-column-hides-separation", "existence", "no combination of the others"),
        ("flat-point-called-maximum", "estimate", "not near a maximum"),
        ("logit-far-witness", "tests", "not near a maximum"),
        ("logit-overflowing-witness", "intervals", "not near a maximum"),
        ("nothing-is-checked", "estimate", "separates other rows"),
        ("one-limit-eight-times", "intervals", "repeats"),
    ],
)
def test_a_known_forgery_is_false(name, claim, words):
    verdict = cl.verify(FORGED / f"{name}.json")
    assert (verdict.exit_code, verdict.table) == (1, [])
    assert words in verdict.claims[claim].detail


@pytest.mark.parametrize("first", range(0, STRESS or 18, 9))
def test_what_is_accepted_agrees_with_the_definitions(first):
    ends = sum((attack(seed, 100 if STRESS else 20) for seed in range(first, first + 9)), Counter())
    assert sum(count for (_, end), count in ends.items() if end == "false") >= ends.total() / 3


@pytest.mark.parametrize(("constant", "seed"), [("ACCURACY", 9), ("ACCURACY", 10), ("TOLERANCE", 17)])
def test_the_audit_catches_a_lax_checker(monkeypatch, constant, seed):
    monkeypatch.setattr(checker, constant, Fraction(1, 5))
    with pytest.raises(AssertionError):
        attack(seed, 400)


@pytest.mark.parametrize("seed", range(STRESS or 45))
def test_an_honest_certificate_holds_in_full(seed):
    certificate, what = honest(seed, most_rows=60 if STRESS else 30)
    if certificate is None:
        pytest.skip(f"the data of {what} are refused")
    verdict = cl.verify(json.loads(json.dumps(certificate, allow_nan=False)))
    assert verdict.complete, verdict
