"""The arguments that choose an exact test."""

import math
from collections.abc import Collection
from numbers import Real

from certlogit._base.arguments import check_alpha, check_choice
from certlogit._base.errors import InputError, LimitError
from certlogit._base.text import percent
from certlogit._exact.lattice.tilted import Rule

TABLE_METHODS = ("central", "mid-p", "minlike", "blaker")
ALTERNATIVES = ("two-sided", "less", "greater")
MIN_ALPHA = 1e-100

CONVENTIONS = {
    "central": "twice the smaller tail, the observed value included",
    "mid-p": "twice the smaller tail, with half of the observed value's probability",
    "minlike": "the probability of all values no more probable than the observed one",
    "probability": "the probability of all values no more probable than the observed one",
    "blaker": "the smaller tail plus the largest opposite tail that does not exceed it",
    "score": "the probability of all values at least as far from the mean as the observed one",
}


def choose_rule(method: str | None, alternative: str | None, default: Rule, methods: Collection[str]) -> Rule:
    if method is None and alternative is None:
        return default
    return Rule(
        check_choice("method", default.method if method is None else method, methods),
        check_choice("alternative", default.alternative if alternative is None else alternative, ALTERNATIVES),
    )


def check_level(alpha: float, rule: Rule) -> float:
    alpha = check_alpha(alpha)
    if rule.tail(alpha) >= 0.5:
        raise InputError(f"A one-sided alpha must be below 0.5 (0.05 gives a 95% limit), but it is {alpha}.")
    if alpha < MIN_ALPHA:
        raise LimitError(f"alpha must be at least {MIN_ALPHA:g}, but it is {alpha:g}.")
    return alpha


def check_odds_ratio(argument: str, value: float) -> float:
    if not isinstance(value, float | Real) or not 0 < float(value) < math.inf:
        raise InputError(
            f"{argument} is an odds ratio, not its logarithm, so it must be positive and finite (1 is no association), "
            f"but it is {value!r}."
        )
    return float(value)


def check_coefficient(argument: str, value: float) -> float:
    if not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{argument} must be a finite log odds ratio (0 is no association), but it is {value!r}.")
    return float(value)


def describe_test(rule: Rule) -> str:
    """How the p-value is defined."""
    if rule.alternative == "two-sided":
        return f"The two-sided {rule.method} p-value is {CONVENTIONS[rule.method]}."
    observed = "with half of the observed value's probability" if rule.share < 1 else "the observed value included"
    return f"The one-sided p-value is the {'lower' if rule.alternative == 'less' else 'upper'} tail, {observed}."


def describe_coverage(alpha: float, rule: Rule) -> list[str]:
    """What the interval is, and what it promises."""
    level = percent(alpha)
    if rule.has_hull:
        how = f"The interval is the hull of the values that the {rule.method} test accepts, which can have gaps."
    else:
        which = "Each" if rule.alternative == "two-sided" else "The"
        how = f"{which} limit leaves {rule.tail(alpha):g} in one tail of the same test."
    if rule.share < 1:
        return [how, f"Mid-p coverage is near {level} on average, and below it at some true values."]
    return [how, f"If the model holds, coverage is at least {level} at every true value, and usually more."]
