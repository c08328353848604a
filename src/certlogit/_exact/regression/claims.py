"""The claims of an exact regression's certificate."""

import math
from typing import Any

from certlogit import checker
from certlogit._base.errors import LimitError
from certlogit._base.result import plain
from certlogit._exact.lattice.tilted import Rule
from certlogit._exact.regression.term import TermStatistic

RECOUNT_WORK = 30_000_000  # of the checker's operations: a few seconds
MAX_VALUES, MAX_DIGITS = 200_000, 10_000_000


def regression_claims(
    terms: list[TermStatistic], problem: dict[str, Any], alpha: float, rule: Rule, test: Rule
) -> dict[str, Any]:
    """Where the checker cannot count the outcomes again, nothing that rests on them is marked as proved."""
    values = sum(len(term.steps) for term in terms)
    digits = sum(float((term.counts.logs - term.counts.logs.min()).sum()) for term in terms) / math.log(10)
    if values > MAX_VALUES or digits > MAX_DIGITS:
        found = f"{values:,} counts" if values > MAX_VALUES else f"{digits:,.0f} digits"
        raise LimitError(
            f"A certificate lists up to {MAX_VALUES:,} counts with {MAX_DIGITS:,} digits in all, but this needs "
            f"{found}. Round the covariates, or choose fewer terms. brackets() proves the limits without a certificate."
        )
    recounted = _can_be_recounted(terms, problem)
    witnesses = [term.witness(recounted) for term in terms]
    claims = {"distribution": {"grade": "proved" if recounted else "unchecked", "terms": witnesses}}
    for term, witness in zip(terms, witnesses, strict=True):
        p_value = {"null": 0, **test._asdict(), "value": math.exp(term.log_pvalue(0.0, test))}
        for name, claim in (term.claims(alpha, rule, recounted) | {"p_value": p_value}).items():
            whole: dict[str, Any] = claims.setdefault(
                name, {"grade": "proved" if recounted else "recomputed", "terms": []}
            )
            whole["terms"].append({"column": witness["column"]} | claim)
    if test != rule and test.alternative == "two-sided":
        claims["p_value"]["grade"] = "unchecked"
    return claims


def _can_be_recounted(terms: list[TermStatistic], problem: dict[str, Any]) -> bool:
    """Found by letting the checker try, so that no certificate asks for more than it will do."""
    hopeless = sum(term.counts.counted.work for term in terms) > RECOUNT_WORK / 2
    if hopeless or "offset" in problem or any(term.counts.blurred for term in terms):
        return False
    work = checker.Work()
    work.left = RECOUNT_WORK
    try:
        fields = checker.read(plain(problem), checker.KINDS["exact"].shape, "problem")
        for term in terms:
            checker.recount(fields, term.witness(exactly=False), work)
            term.exact_counts  # noqa: B018
    except (checker.UnreadableError, LimitError):
        return False
    return True
