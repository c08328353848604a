"""What a stratified analysis shows beside the common odds ratio: Mantel-Haenszel's ratio and tests of homogeneity."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from certlogit._base.arguments import check_alpha
from certlogit._base.arrays import Floats
from certlogit._base.errors import InputError, LimitError
from certlogit._base.text import p_value
from certlogit._exact.lattice.tilted import log_sum
from certlogit._exact.ranges import expand
from certlogit._exact.tables.hypergeometric import Tables

MAX_PARTIAL_TABLES = 3_000_000
MAX_STRATA = 2_000
MAX_TOTALS = 50_000  # of the first cells of half of the strata
_MERGED, _TIE = 1e-12, 1e-9  # differences between log probabilities


@dataclass(frozen=True)
class LargeSample:
    """A Mantel-Haenszel or crude odds ratio, from `OddsRatio.mantel_haenszel` or `OddsRatio.crude`.

    Attributes
    ----------
    estimate : float
        The odds ratio.
    log_se : float
        The standard error of its logarithm, by Robins, Breslow and Greenland. NaN if the ratio is 0 or
        infinite.

    Examples
    --------
    >>> import certlogit as cl
    >>> result = cl.odds_ratio({"north": [[8, 2], [3, 7]], "south": [[4, 6], [2, 8]]})
    >>> round(result.mantel_haenszel.estimate, 2), round(result.crude.estimate, 2)
    (4.89, 4.5)
    """

    estimate: float
    log_se: float

    def conf_int(self, alpha: float = 0.05) -> tuple[float, float]:
        """The interval from the normal approximation on the log scale. It is not exact.

        Parameters
        ----------
        alpha : float, default 0.05
            One minus the confidence level.

        Returns
        -------
        tuple of float
            The lower and the upper limit of the odds ratio.

        Examples
        --------
        >>> import certlogit as cl
        >>> result = cl.odds_ratio({"north": [[8, 2], [3, 7]], "south": [[4, 6], [2, 8]]})
        >>> [round(limit, 2) for limit in result.mantel_haenszel.conf_int()]
        [1.2, 20.0]
        """
        width = math.exp(-NormalDist().inv_cdf(check_alpha(alpha) / 2) * self.log_se)
        return self.estimate / width, self.estimate * width


@dataclass(frozen=True)
class Homogeneity:
    """A test that all strata have the same odds ratio, as `OddsRatio.homogeneity` returns it.

    Attributes
    ----------
    method : {"zelen", "breslow-day"}
        The test that was made.
    pvalue : float
        Its p-value.
    df : int
        The number of strata with information, less one.
    statistic : float
        The Breslow-Day statistic; NaN for Zelen's test.

    Examples
    --------
    >>> import certlogit as cl
    >>> result = cl.odds_ratio({"north": [[8, 2], [3, 7]], "south": [[4, 6], [2, 8]]})
    >>> test = result.homogeneity("breslow-day")
    >>> test.exact, test.df, round(test.pvalue, 2)
    (False, 1, 0.39)
    """

    method: str
    pvalue: float
    df: int
    statistic: float = math.nan

    @property
    def exact(self) -> bool:
        """Whether the test is Zelen's exact one."""
        return self.method == "zelen"

    def __str__(self) -> str:
        name = "Zelen's exact test" if self.exact else "The Breslow-Day test (approximate, with Tarone's correction)"
        return f"{name} of equal odds ratios gives p = {p_value(self.pvalue)}."


def mantel_haenszel(cells: Floats) -> LargeSample:
    """With the variance of Robins, Breslow and Greenland. For one table it is ad / bc with Woolf's variance."""
    a, b, c, d = cells.T
    n = np.maximum(a + b + c + d, 1)
    r, s, p, q = a * d / n, b * c / n, (a + d) / n, (b + c) / n
    top, bottom = float(r.sum()), float(s.sum())
    if not top or not bottom:
        return LargeSample(math.inf if top else 0.0 if bottom else math.nan, math.nan)
    variance = p @ r / top**2 + (p @ s + q @ r) / (top * bottom) + q @ s / bottom**2
    return LargeSample(top / bottom, math.sqrt(variance / 2))


def homogeneity(tables: Tables, method: str | None) -> Homogeneity:
    """For tables that all carry information."""
    df = max(len(tables.cells) - 1, 0)
    # At an end of the support the total fixes every table, and for matched pairs all that share it are equally likely.
    settled = not df or not tables.room().sum(axis=0).all() or tables.cells.sum(axis=1).max() == 2
    if method != "breslow-day":
        pvalue = 1.0 if settled else _zelen(tables)
        if pvalue is not None:
            return Homogeneity("zelen", pvalue, df)
        if method == "zelen":
            raise LimitError(
                f"Zelen's test is limited to {MAX_STRATA:,} strata, {MAX_PARTIAL_TABLES:,} partial tables and "
                f"{MAX_TOTALS:,} partial totals, and these tables need more. Use method='breslow-day'."
            )
    return _breslow_day(tables)


def _breslow_day(tables: Tables) -> Homogeneity:
    from scipy.special import chdtrc

    common, df = mantel_haenszel(tables.cells).estimate, len(tables.cells) - 1
    if df < 1 or not 0 < common < math.inf:
        raise InputError(
            "The Breslow-Day test needs two strata with information and a Mantel-Haenszel ratio that is neither 0 nor "
            "infinite. Use method='zelen'."
        )
    gaps = tables.balancing_step(math.log(common))
    variances = 1 / (1 / np.maximum(tables.moved(gaps).cells, 1e-100)).sum(axis=1)
    statistic = max(float((gaps**2 / variances).sum() - gaps.sum() ** 2 / variances.sum()), 0.0)
    return Homogeneity("breslow-day", float(chdtrc(df, statistic)), df, statistic)


class _Partial(NamedTuple):
    """Choices of some strata's tables, sorted, with equal ones merged. Logarithms are relative to the observed."""

    steps: Floats
    logs: Floats  # of one choice's weight
    masses: Floats  # log of the weight of all choices merged here


def _zelen(tables: Tables) -> float | None:
    """Given the total, the probability of the sets of tables that are no more probable than the observed one.

    Two halves of the strata are enumerated, and joined by sorting.
    """
    room = tables.room()
    if len(room) > MAX_STRATA:
        return None
    # Widest first, so that the halves stay even; like tables together, so that their choices merge.
    order = np.lexsort((*tables.moved(-room[:, 0]).cells.T, -room.sum(axis=1)))
    halves, spent = [_Partial(*np.zeros((3, 1)))] * 2, 0.0
    left = [room.sum(axis=0)] * 2
    for table in order:
        side = int(len(halves[1].steps) < len(halves[0].steps))
        half, left[side] = halves[side], left[side] - room[table]
        first = np.maximum(-room[table, 0], -left[side][1] - half.steps)
        number = np.minimum(room[table, 1], left[side][0] - half.steps) - first + 1
        if (spent := spent + number.sum()) > MAX_PARTIAL_TABLES:
            return None
        steps = np.arange(first.min(), (first + number).max())
        logs = Tables(tables.cells[table : table + 1]).log_count(steps)
        source, at = expand((first - steps[0]).astype(np.intp), number.astype(np.intp))
        halves[side] = _merged(
            half.steps[source] + steps[at], half.logs[source] + logs[at], half.masses[source] + logs[at]
        )
    totals = np.intersect1d(halves[0].steps, -halves[1].steps)
    return None if len(totals) > MAX_TOTALS else _joined(halves[0], halves[1], totals)


def _merged(steps: Floats, logs: Floats, masses: Floats) -> _Partial:
    order = np.lexsort((logs, steps))
    steps, logs = steps[order], logs[order]
    starts = np.flatnonzero(np.r_[True, (np.diff(steps) > 0) | (np.diff(logs) > _MERGED)])
    return _Partial(steps[starts], logs[starts], np.logaddexp.reduceat(masses[order], starts))


def _joined(one: _Partial, other: _Partial, totals: Floats) -> float:
    bounds = [
        np.searchsorted(half.steps, sign * totals, end)
        for half, sign in ((one, 1), (other, -1))
        for end in ("left", "right")
    ]
    extreme, every = np.empty((2, len(totals)))
    for at, (start, stop, begin, end) in enumerate(zip(*bounds, strict=True)):
        running = np.logaddexp.accumulate(np.append(-np.inf, other.masses[begin:end]))
        partners = np.searchsorted(other.logs[begin:end], _TIE - one.logs[start:stop], side="right")
        extreme[at] = np.logaddexp.reduce(one.masses[start:stop] + running[partners])
        every[at] = np.logaddexp.reduce(one.masses[start:stop] + running[-1])
    return min(math.exp(log_sum(extreme) - log_sum(every)), 1.0)
