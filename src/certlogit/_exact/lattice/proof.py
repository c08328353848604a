"""Rational brackets around the roots of `Lattice.solve`, proved in ball arithmetic.

Each root is where a sum of weight(u) c(u) theta^u changes sign, from negative to positive, once. A float proposes
two rationals, and the sign is proved at both.
"""

import math
from collections.abc import Callable, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from typing import Any, NamedTuple

from flint import arb, arb_poly, ctx, fmpq

from certlogit._base.errors import ConvergenceError


class Enclosure(NamedTuple):
    """Balls around the terms c(u) theta^u that matter, scaled alike."""

    steps: Sequence[int]  # ascending
    terms: Sequence[arb]
    lost: arb  # at least the sum of all that the terms leave out
    span: int  # at least every |u| of the support


Encloser = Callable[[fmpq, int], Enclosure]  # from theta and a number of digits that `lost` should be below the sum
Weights = tuple[Fraction, Fraction, Fraction] | None  # below, at and above the observed point; None for u itself


class Proof(NamedTuple):
    low: Fraction
    high: Fraction
    places: int  # the signs show when probabilities are known to so many decimal places


def tail_weights(limit: str, tail: Fraction, share: Fraction) -> Weights:
    """The weights that vanish on average where the tail that defines this limit has probability `tail`."""
    return (-tail, share - tail, 1 - tail) if limit == "lower" else (tail - 1, tail - share, tail)


def prove(enclose: Encloser, weights: Weights, tilt: float, digits: int) -> Proof:
    """A bracket around the root near exp(tilt), with a relative width below 10^-digits."""
    depth = digits + 25 - (math.floor(math.log10(min(-weights[0], weights[2]))) if weights else 0)
    with ctx.workprec(64 + max(-math.frexp(tilt)[1], 0)):
        centre = _fraction(arb(tilt).exp())
    for _ in range(5):
        with ctx.workprec(int(3.33 * (depth + digits)) + 64):
            if proof := _narrow(enclose(_fmpq(centre), depth), weights, centre, digits):
                return proof
        depth *= 2
    raise ConvergenceError("A bracket could not be proved. Please report this, with the data.")


def _narrow(enclosure: Enclosure, weights: Weights, origin: Fraction, digits: int) -> Proof | None:
    """Secant steps on the terms at hand. There is no proof if what they leave out hides a sign."""
    signed, centre = _signed_sum(enclosure, weights), origin
    heaviest, margin = 1 if weights else enclosure.span, Fraction(1, 10 ** (digits + 2))
    for _ in range(8 + digits.bit_length()):
        low, high = round_outwards(centre * (1 - margin), centre * (1 + margin), digits + 2)
        ratios = [arb(_fmpq(end / origin)) for end in (low, high)]
        below, above = map(signed, ratios)
        if below.mid() < 0 < above.mid():
            doubt = enclosure.lost * heaviest * max(ratios[1].upper(), (1 / ratios[0]).upper()) ** enclosure.span
            if not (below + doubt < 0 and above - doubt > 0):
                break
            clearance = min(-below.mid(), above.mid()) / sum(enclosure.terms) / heaviest
            return Proof(low, high, 2 - math.floor(float(clearance.log()) / math.log(10)))
        if not above - below > 0:
            break
        centre = low + (high - low) * _fraction(below / (below - above))
        if not origin / 2 < centre < origin * 2:
            break
    return None


def _signed_sum(enclosure: Enclosure, weights: Weights) -> Callable[[arb], arb]:
    steps = enclosure.steps
    if weights:
        below, at, above = (arb(_fmpq(weight)) for weight in weights)
        terms = [c * (above if u > 0 else below if u else at) for u, c in zip(steps, enclosure.terms, strict=True)]
    else:
        terms = [c * u for u, c in zip(steps, enclosure.terms, strict=True)]
    if steps[-1] - steps[0] == len(steps) - 1:
        polynomial = arb_poly(terms)
        return lambda ratio: polynomial(ratio) * ratio ** steps[0]
    return lambda ratio: sum((c * ratio**u for u, c in zip(steps, terms, strict=True)), arb(0))


def enclose_counts(steps: Sequence[int], counts: Sequence[int]) -> Encloser:
    """For a distribution whose counts are all known."""

    def enclose(theta: fmpq, _: int) -> Enclosure:
        ball = arb(theta)
        return Enclosure(steps, [c * ball**u for u, c in zip(steps, counts, strict=True)], arb(0), steps[-1] - steps[0])

    return enclose


def round_outwards(low: Fraction, high: Fraction, digits: int) -> tuple[Fraction, Fraction]:
    """The nearest decimals of so many significant digits that enclose two numbers."""
    down, up = (Context(prec=digits, rounding=way) for way in (ROUND_FLOOR, ROUND_CEILING))
    return (
        Fraction(down.divide(Decimal(low.numerator), low.denominator)),
        Fraction(up.divide(Decimal(high.numerator), high.denominator)),
    )


def logarithms(low: Fraction, high: Fraction, digits: int) -> tuple[Fraction, Fraction]:
    """Rationals around log(low) and log(high)."""
    with ctx.workprec(4 * digits + 128):
        return _fraction(arb(_fmpq(low)).log().lower()), _fraction(arb(_fmpq(high)).log().upper())


def _fmpq(value: Fraction) -> fmpq:
    return fmpq(value.numerator, value.denominator)


def _fraction(ball: Any) -> Fraction:
    mantissa, exponent = ball.mid().man_exp()
    return int(mantissa) * Fraction(2) ** int(exponent)
