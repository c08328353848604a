"""One stratum's conditional distribution in exact fractions."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Context, Decimal
from fractions import Fraction
from functools import cached_property
from numbers import Rational
from typing import Any

import numpy as np
from numpy.typing import NDArray

from certlogit._base.errors import InputError, LimitError
from certlogit._base.progress import progress
from certlogit._base.result import Summary
from certlogit._base.text import count, grid
from certlogit._design.columns import as_column, row_name
from certlogit._design.outcome import binary_outcome

Vector = tuple[Fraction, ...]

MOST_WORK = 3e8  # steps of the recursion, weighted by the length of their integers: about a minute
MOST_SUMS = 1_500_000  # partial sums visited for the probability of the statistic, which fill up to 600 MB
LARGEST_EXPONENT = 400
SHOWN_BITS = 100


@dataclass(frozen=True, repr=False)
class StratumMoments:
    """The moments of T, the sum of the covariates over a stratum's m successes, given m. All are exact.

    Attributes
    ----------
    normalizer : Fraction
        The sum, over all subsets of m members, of the product of their odds.
    statistic : tuple of Fraction
        The observed T.
    mean : tuple of Fraction
        The mean of T.
    information : tuple of tuple of Fraction
        The covariance of T.
    score : tuple of Fraction
        T less its mean.
    step : tuple of Fraction, or None
        The Newton step; None if the information is singular.
    subset_probability : Fraction
        The probability that these very members are the successes.

    Examples
    --------
    >>> import certlogit as cl
    >>> moments = cl.stratum_moments([[0], [1], [2]], [0, 1, 0], odds=[1, 2, 4])
    >>> moments.statistic, moments.score
    ((Fraction(1, 1),), (Fraction(-3, 7),))
    """

    normalizer: Fraction
    statistic: Vector
    mean: Vector
    information: tuple[Vector, ...]
    score: Vector
    step: Vector | None
    subset_probability: Fraction
    _stratum: "_Stratum" = field(compare=False)

    @cached_property
    def statistic_probability(self) -> Fraction:
        """The probability of all subsets that share the observed T."""
        return self._stratum.weight_of_statistic() / self.normalizer

    def summary(self) -> Summary:
        """The moments as a table. A fraction too long to read is rounded, and marked with ~.

        Returns
        -------
        Summary
            A string to print.

        Examples
        --------
        >>> import certlogit as cl
        >>> moments = cl.stratum_moments([[0], [1], [2]], [0, 1, 0], odds=[1, 2, 4])
        >>> moments.summary().splitlines()[-1]
        'normalizer 7, subset probability 2/7'
        """
        members, chosen = len(self._stratum.odds), self._stratum.chosen
        head = [f"x{k + 1}" for k in range(len(self.mean))]
        vectors = {"statistic": self.statistic, "mean": self.mean, "score": self.score, "step": self.step}
        vectors |= {f"information, {name}": row for name, row in zip(head, self.information, strict=True)}
        rows = [[name, *(map(_shown, row) if row else ["none"] * len(head))] for name, row in vectors.items()]
        title = f"One stratum of {count(members, 'member')}, given its {count(chosen, 'success', 'successes')}"
        totals = f"normalizer {_shown(self.normalizer)}, subset probability {_shown(self.subset_probability)}"
        return Summary("\n\n".join([title, grid([["", *head], *rows]), totals]))

    def __repr__(self) -> str:
        return str(self.summary())


def stratum_moments(X: Any, y: Any, odds: Any, *, event: Any = None) -> StratumMoments:
    """The moments of one stratum's conditional likelihood, in exact fractions.

    Numbers may be integers, fractions, text such as "1/3", or floats, which mean their shortest decimal.

    Parameters
    ----------
    X : array_like
        The covariates, with a row for each member.
    y : array_like
        The outcome of each member.
    odds : array_like
        Each member's exp(x'b), up to a common factor.
    event : scalar, optional
        The outcome value that counts as success. Codings such as 0/1 and yes/no need none.

    Returns
    -------
    StratumMoments
        The mean, score, information and probabilities.

    Examples
    --------
    >>> import certlogit as cl
    >>> moments = cl.stratum_moments([[0], [1], [2]], [0, 1, 0], odds=[1, 2, 4])
    >>> moments.mean, moments.subset_probability
    ((Fraction(10, 7),), Fraction(2, 7))

    Given that exactly one of the three is a success, it is the second with probability 2/7.
    """
    stratum = _Stratum.of(_covariates(X), _successes(y, event), _fractions("odds", odds))
    sums, units = stratum.sums(), stratum.units
    mean = tuple(Fraction(total, sums[0, 0] * unit) for total, unit in zip(sums[0, 1:], units, strict=True))
    information = tuple(
        tuple(Fraction(sums[j + 1, k + 1], sums[0, 0] * units[j] * units[k]) - a * b for k, b in enumerate(mean))
        for j, a in enumerate(mean)
    )
    statistic = tuple(map(Fraction, stratum.x[stratum.y].sum(axis=0), units))
    score = tuple(t - e for t, e in zip(statistic, mean, strict=True))
    normalizer = Fraction(sums[0, 0], stratum.odds_unit**stratum.chosen)
    own = Fraction(math.prod(stratum.odds[stratum.y]), sums[0, 0])
    return StratumMoments(normalizer, statistic, mean, information, score, _solve(information, score), own, stratum)


@dataclass(frozen=True)
class _Stratum:
    """The input as Python integers, with the denominators that were cleared."""

    x: NDArray[np.object_]
    y: NDArray[np.bool_]
    odds: NDArray[np.object_]
    units: tuple[int, ...]
    odds_unit: int

    @classmethod
    def of(cls, columns: list[list[Fraction]], y: NDArray[np.bool_], odds: list[Fraction]) -> "_Stratum":
        for name, length in [("odds", len(odds)), *(("X", len(column)) for column in columns)]:
            if length != len(y):
                raise InputError(f"{name} has {count(length, 'row')}, but y has {len(y):,}. Give one for each member.")
        if (least := min(odds)) <= 0:
            raise InputError(f"odds must be positive, but it is {_shown(least)} in {row_name(odds.index(least))}.")
        *units, odds_unit = (math.lcm(*(value.denominator for value in column)) for column in [*columns, odds])
        x = [[int(value * unit) for value in column] for column, unit in zip(columns, units, strict=True)]
        whole_odds = np.array([int(value * odds_unit) for value in odds], dtype=object)
        return cls(np.array(x, dtype=object).T, y, whole_odds, tuple(units), odds_unit)

    @property
    def chosen(self) -> int:
        return int(self.y.sum())

    def sums(self) -> NDArray[np.object_]:
        """The sum over subsets of weight * (1, T)(1, T)', by recursion on the members read and the members chosen."""
        (n, d), m = self.x.shape, self.chosen
        self._check_size()
        sums = np.zeros((m + 1, d + 1, d + 1), dtype=object)
        sums[0, 0, 0] = 1
        with progress("Summing over subsets", n) as advance:
            for read, (x, odds) in enumerate(zip(self.x, self.odds, strict=True)):
                low, high = max(0, m - (n - read)), min(read + 1, m)  # fewer chosen could no longer reach m
                joined = sums[low:high] * odds
                joined[:, 1:] += x[:, None] * joined[:, :1]
                joined[:, :, 1:] += joined[:, :, :1] * x
                sums[low + 1 : high + 1] += joined
                advance(1)
        whole: NDArray[np.object_] = sums[m]
        return whole

    def _check_size(self) -> None:
        (n, d), m = self.x.shape, self.chosen
        odds_bits, x_bits = (int(abs(values).max()).bit_length() for values in (self.odds, self.x))
        words = (m * (odds_bits + math.log2(n * math.e / max(m, 1))) + 2 * x_bits) / 30
        steps = n * (1 + min(m, n - m)) * (1 + words * (1 + (odds_bits + 2 * x_bits) / 30) / 200)
        if (steps + words**2 * d / 200) * (d + 1) ** 2 > MOST_WORK:
            raise LimitError(
                f"Exact moments of {count(n, 'member')} with {count(m, 'success', 'successes')} and "
                f"{count(d, 'column')} would take more than about a minute. Round the numbers to fewer digits, or use "
                "conditional(), which takes strata of any size."
            )

    def weight_of_statistic(self) -> Fraction:
        """Each half of the members lists its partial sums of (1, x), and those that add up to the observed one meet."""
        keys = np.ones(len(self.x), dtype=object)
        for column in self.x.T:
            keys = keys + (column - column.min()) * (keys.sum() + 1)  # one integer for the vector, with no carries
        rarer = self.y if 2 * self.chosen <= len(keys) else ~self.y
        first, second = (self._partial_sums(keys[k::2], self.odds[k::2], rarer) for k in (0, 1))
        target = keys[rarer].sum()
        weight = sum(part * second.get(target - key, 0) for key, part in first.items())
        return Fraction(weight, self.odds_unit**self.chosen)

    def _partial_sums(self, keys: NDArray[np.object_], odds: NDArray[np.object_], rarer: Any) -> dict[int, int]:
        """The weight of each sum of keys over members with the rarer outcome."""
        sums, visited, most, base = {0: 1}, 0, int(rarer.sum()), len(self.x) + 1
        for key, own in zip(keys, odds, strict=True):
            if (visited := visited + len(sums)) > MOST_SUMS:
                raise LimitError(
                    f"statistic_probability needs more than {MOST_SUMS:,} partial sums of X. Round the covariates; "
                    "the other moments do not depend on this limit."
                )
            taken, left = (own, 1) if rarer is self.y else (1, own)
            grown = defaultdict(int, {total: weight * left for total, weight in sums.items()})
            for total, weight in sums.items():
                if total % base < most:
                    grown[total + key] += weight * taken
            sums = grown
        return sums


def _solve(matrix: Sequence[Vector], vector: Vector) -> Vector | None:
    from flint import fmpq, fmpq_mat

    left, right = (fmpq_mat([[fmpq(*v.as_integer_ratio()) for v in row] for row in m]) for m in (matrix, [vector]))
    try:
        return tuple(Fraction(int(value.p), int(value.q)) for value in left.solve(right.transpose()).entries())
    except ZeroDivisionError:
        return None


def _successes(y: Any, event: Any) -> NDArray[np.bool_]:
    column = as_column("y", y)
    if not len(column.values):
        raise InputError("y is empty. A stratum needs at least one member.")
    if column.missing is not None:
        raise InputError(f"y is missing in {row_name(column.missing.argmax())}. Leave that member out.")
    return binary_outcome(column, np.arange(len(column.values)), event, {})[0].astype(bool)


def _covariates(X: Any) -> list[list[Fraction]]:
    """The columns of X. A frame is read column by column, so that each keeps its own type."""
    if isinstance(X, Mapping) or hasattr(X, "columns"):
        columns = [X[name] for name in getattr(X, "columns", X)]
    else:
        array = np.asarray(X, dtype=getattr(X, "dtype", None) if isinstance(X, np.ndarray) else object)
        columns = list(array.T) if array.ndim == 2 else [X]
    if not columns:
        raise InputError("X has no columns. Give at least one covariate.")
    return [_fractions("X", column) for column in columns]


def _fractions(name: str, values: Any) -> list[Fraction]:
    array = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    if array.ndim != 1:
        raise InputError(f"{name} must have one row for each member, but its shape is {array.shape}.")
    return [_fraction(name, value, row) for row, value in enumerate(array)]


def _fraction(name: str, value: Any, row: int) -> Fraction:
    if isinstance(value, Rational):
        return Fraction(int(value.numerator), int(value.denominator))
    if isinstance(value, np.bool_):
        return Fraction(bool(value))
    try:
        if "/" in (text := str(value)):
            return Fraction(text)
        if abs((number := Decimal(text)).adjusted()) <= LARGEST_EXPONENT:
            return Fraction(number)
    except (ValueError, ArithmeticError):
        pass
    raise InputError(
        f"{name} is {str(value)!r:.60} in {row_name(row)}, but it must be a finite number with an exponent of at most "
        f"{LARGEST_EXPONENT}, or a fraction such as '1/3'."
    )


def _shown(value: Fraction) -> str:
    if max(abs(value.numerator), value.denominator).bit_length() <= SHOWN_BITS:
        return str(value)
    return f"~{Context(prec=12).divide(value.numerator, value.denominator):g}"
