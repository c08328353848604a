"""One conditional distribution with its observed value: what an odds ratio and a term of a regression share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from certlogit._base.arrays import Floats, Ints
from certlogit._base.errors import InputError
from certlogit._base.progress import progress
from certlogit._exact.lattice.intervals import estimate_and_limits
from certlogit._exact.lattice.tilted import BATCH_POINTS, Lattice, Rule

if TYPE_CHECKING:
    from certlogit._exact.lattice.proof import Encloser, Proof

ROOTS = ("estimate", "lower", "upper")
DIGITS, MAX_DIGITS = 12, 100_000
Bracket = tuple[Fraction | float, Fraction | float]


class Distribution(NamedTuple):
    """The conditional distribution of a sufficient statistic, from `distribution` of an exact result.

    Attributes
    ----------
    values : ndarray
        Its possible values, in order. Those too improbable to matter may be left out.
    probabilities : ndarray
        The probability of each.
    observed : float
        The value in the data.

    Examples
    --------
    >>> import certlogit as cl
    >>> found = cl.odds_ratio([[3, 1], [1, 3]]).distribution()
    >>> print(found.probabilities[found.values >= found.observed].sum().round(3))
    0.243
    """

    values: Floats
    probabilities: Floats
    observed: float


class Outcomes(NamedTuple):
    """What other values of the statistic would have given, from `outcomes` of an exact result.

    Attributes
    ----------
    estimate, lower, upper : ndarray
        The estimate and the limits for each value: odds ratios for tables, and coefficients for a regression.

    Examples
    --------
    >>> import certlogit as cl
    >>> result = cl.odds_ratio([[3, 1], [1, 3]])
    >>> (result.outcomes(result.support).lower > 1).tolist()
    [False, False, False, False, True]

    With these margins, only the most extreme table would show an odds ratio above 1.
    """

    estimate: Floats
    lower: Floats
    upper: Floats


class Brackets(tuple[Bracket, Bracket]):
    """Proved bounds, from `brackets` of an exact result. It unpacks as `lower, upper`.

    Attributes
    ----------
    estimate : tuple of Fraction
        Two fractions that enclose the estimate.

    Examples
    --------
    >>> import certlogit as cl
    >>> below, above = cl.odds_ratio([[3, 1], [1, 3]]).brackets(digits=30).upper
    >>> 0 < above - below < 1e-27
    True
    """

    estimate: Bracket
    lower = property(lambda self: self[0], doc="Two fractions that enclose the lower limit.")
    upper = property(lambda self: self[1], doc="Two fractions that enclose the upper limit.")

    @classmethod
    def _of(cls, estimate: Bracket, lower: Bracket, upper: Bracket) -> "Brackets":
        brackets = cls((lower, upper))
        brackets.estimate = estimate
        return brackets


class Statistic(ABC):
    """Works in tilts, and leaves the scale of the answers to `reported` and `_bracket`."""

    def __init__(self) -> None:
        self._roots: dict[tuple[float, Rule], Floats] = {}

    @abstractmethod
    def lattice(self, tail: float) -> Lattice:
        """A batch of one, wide enough for limits that leave `tail`."""

    @abstractmethod
    def log_pvalue(self, tilt: float, rule: Rule) -> float: ...

    @abstractmethod
    def reported(self, tilts: Floats) -> Floats:
        """Odds ratios, or coefficients."""

    @abstractmethod
    def _encloser(self, exactly: bool) -> "Encloser":
        """For the true counts, or else for those that the certificate gives."""

    def _bracket(self, proof: "Proof", digits: int) -> Bracket:
        from certlogit._exact.lattice.proof import round_outwards

        return round_outwards(proof.low, proof.high, digits + 2)

    def _digits(self, digits: int) -> int:
        """Digits of theta that give so many of what is reported."""
        return max(digits, DIGITS)

    def roots(self, alpha: float = 0.05, rule: Rule = Rule()) -> Floats:  # noqa: B008
        """The tilts of the estimate and the two limits."""
        if (alpha, rule) not in self._roots:
            self._roots[alpha, rule] = estimate_and_limits(self.lattice(rule.tail(alpha)), alpha, rule)[:, 0]
        return self._roots[alpha, rule]

    @cached_property
    def median(self) -> Floats:
        return self.lattice(0.025).median_unbiased()

    def _outcomes(self, steps: Floats, logs: Floats, at: Ints, reach: int, alpha: float, rule: Rule) -> Outcomes:
        roots, size = np.empty((3, len(at))), max(BATCH_POINTS // (2 * min(reach, len(steps))), 1)
        with progress("Solving for each outcome", len(at)) as advance:
            for start in range(0, len(at), size):
                lattice = Lattice.around(steps, logs, at[start : start + size], reach)
                roots[:, start : start + size] = estimate_and_limits(lattice, alpha, rule)
                advance(size)
        return Outcomes(*self.reported(roots))

    def brackets(self, alpha: float, rule: Rule, digits: int) -> Brackets:
        if not isinstance(digits, Integral) or not 1 <= digits <= MAX_DIGITS:
            raise InputError(f"digits must be a whole number from 1 to {MAX_DIGITS:,}, but it is {digits!r}.")
        if rule.has_hull:
            raise InputError(f"Brackets are proved for central and mid-p limits, not for {rule.method}. Choose one.")
        proofs = dict(self._proofs(alpha, rule, int(digits), exactly=True))
        ends = [Fraction(0) if value == 0 else value for value in self.reported(self.roots(alpha, rule)).tolist()]
        pairs = zip(ROOTS, ends, strict=True)
        return Brackets._of(*(self._bracket(proofs[n], int(digits)) if n in proofs else (end, end) for n, end in pairs))

    def _proofs(self, alpha: float, rule: Rule, digits: int, exactly: bool) -> Iterator[tuple[str, "Proof"]]:
        from certlogit._exact.lattice.proof import prove, tail_weights

        tail = Fraction(repr(alpha)) / (2 if rule.alternative == "two-sided" else 1)
        with progress("Proving brackets", len(ROOTS)) as advance:
            for name, tilt in zip(ROOTS, self.roots(alpha, rule).tolist(), strict=True):
                if math.isfinite(tilt) and (name == "estimate" or not rule.has_hull):
                    weights = None if name == "estimate" else tail_weights(name, tail, Fraction(rule.share))
                    yield name, prove(self._encloser(exactly), weights, tilt, self._digits(digits))
                advance(1)

    def claims(self, alpha: float, rule: Rule, exactly: bool = True) -> dict[str, dict[str, Any]]:
        """The estimate and the interval with their witnesses, and the median-unbiased estimate where it is shown."""
        from certlogit._exact.lattice.proof import prove, tail_weights

        proofs = {name: _witness(proof) for name, proof in self._proofs(alpha, rule, DIGITS, exactly)}
        estimate, lower, upper = map(json_float, self.reported(self.roots(alpha, rule)))
        witness = {"witness": proofs.pop("estimate")} if "estimate" in proofs else {}
        claims: dict[str, dict[str, Any]] = {
            "estimate": {"value": estimate} | witness,
            "interval": {"alpha": alpha, **rule._asdict(), "lower": lower, "upper": upper, "witness": proofs},
        }
        if math.isinf(tilt := self.roots()[0]):
            weights = tail_weights("lower" if tilt > 0 else "upper", Fraction(1, 2), Fraction(1))
            proof = prove(self._encloser(exactly), weights, self.median[0], self._digits(DIGITS))
            claims["median_unbiased"] = {"value": json_float(self.reported(self.median)[0]), "witness": _witness(proof)}
        return claims


def json_float(value: float) -> float | str:
    return float(value) if math.isfinite(value) else str(float(value))


def json_rational(value: Fraction | int) -> str:
    from flint import fmpq  # str() of a Python integer stops at 4,300 digits

    return str(fmpq(value.numerator, value.denominator))


def _witness(proof: "Proof") -> dict[str, Any]:
    return {"low": json_rational(proof.low), "high": json_rational(proof.high), "places": proof.places}
