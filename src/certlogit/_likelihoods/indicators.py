"""Points at which the bound fails only because an indicator's rows carry little information.

Such a column puts log(sum of its rows' weights) / 2 into the penalty. Along its coefficient the objective then has a
single peak, if those rows share one outcome or leave no wide gap between their log odds. This is a screen and not
a proof: it leaves out how the other coefficients move those rows apart.

A genotype with a few homozygotes is treated alike, but only if its rows share one outcome.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from certlogit._base.arrays import Flags, Floats, Ints
from certlogit._likelihoods.binomial import Binomial
from certlogit._likelihoods.link import Link
from certlogit._likelihoods.tangent_bound import Local

WEAK = 0.5  # the variance of the indicator's log odds from which it is set aside
WIDEST_GAP = 2.5  # two rows need one of 4.1 for a second peak
WIDEST_RATIO = 2 + 1e-9  # of a graded column's values; in simulations, second peaks appeared at 3 and never at 2
MOST_LEFT = 2.5  # of the variances then; in simulations, no rival appeared below 4


class Indicator(NamedTuple):
    rows: Ints
    values: Floats  # on those rows, the largest being 1
    graded: bool  # its values differ, as a genotype's 1 and 2 do
    columns: list[int]  # its information is these entries of the diagonal, times the shares
    shares: list[float]

    def information(self, whole: Floats) -> Floats:
        own: Floats = whole[:, self.columns, self.columns] @ self.shares
        return np.maximum(own, 1e-300)

    def is_weak(self, information: Floats) -> Flags:
        return WEAK * self.information(information) < 1


def find_indicators(columns: Floats) -> list[Indicator]:
    """Centring on a median leaves an indicator zero in all but its rarer rows. A factor's baseline is one too."""
    places = np.flatnonzero(~columns[:, :64].all(axis=1)).tolist()
    found = [indicator for place in places if (indicator := as_indicator(columns, place))]
    level = np.flatnonzero((columns[:, :64] == columns[:, :1]).all(axis=1) & (columns[:, 0] != 0)).tolist()
    constant = next((place for place in level if (columns[place] == columns[place, 0]).all()), None)
    return found if constant is None else [*found, *_baselines(found, constant, columns[constant])]


def as_indicator(columns: Floats, place: int) -> Indicator | None:
    values = columns[place, rows := np.flatnonzero(columns[place] != 0)]
    low, high = sorted((values.min(), values.max()), key=abs)
    return Indicator(rows, values / high, low != high, [place], [high**-2]) if 1 <= high / low <= WIDEST_RATIO else None


def _baselines(indicators: list[Indicator], constant: int, ones: Floats) -> Iterator[Indicator]:
    """The rows that each run of disjoint indicators leaves out."""
    runs: list[tuple[Flags, list[Indicator]]] = []
    for indicator in (indicator for indicator in indicators if not indicator.graded):
        if not runs or not runs[-1][0][indicator.rows].all():
            runs.append((np.ones(len(ones), bool), []))
        runs[-1][0][indicator.rows] = False
        runs[-1][1].append(indicator)
    for left, run in runs:
        if len(rows := np.flatnonzero(left)):
            columns, shares = [level.columns[0] for level in run], [-level.shares[0] for level in run]
            yield Indicator(rows, np.ones(len(rows)), False, [constant, *columns], [ones[0] ** -2, *shares])


def screen(objective: Binomial, indicators: list[Indicator], problems: Ints, local: Local) -> tuple[Flags, Flags]:
    """Which points pass, and at which no bound can hold, since a weak indicator's rows give it no support."""
    variance, taken = local.variance.copy(), np.zeros(local.variance.shape, bool)
    calm, hopeless = local.log_det > -np.inf, np.zeros(len(problems), bool)
    outcomes = problems if len(objective.successes) > 1 else np.zeros_like(problems)
    for indicator in indicators:
        rows, values, graded, *_ = indicator
        if not len(weak := np.flatnonzero(indicator.is_weak(local.information))):
            continue
        events = objective.successes[outcomes[weak, None], rows].sum(axis=1)
        pure = (events == 0) | (events == objective.totals[0, rows].sum())
        if graded:
            pure &= objective.totals[0, rows].min() >= 1  # a fraction of a row acts like a wider ratio
            weak, pure = weak[pure], pure[pure]
        cells = weak[:, None], rows
        gaps = np.diff(np.sort(local.link.eta[cells])).max(axis=1, initial=0)
        calm[weak] &= (pure | (gaps < WIDEST_GAP)) & ~taken[cells].any(axis=1)
        tail = Link(local.link.eta[cells]).tail()
        hopeless[weak] |= pure | (local.variance[cells] * (1 - tail) * (1 - 2 * tail) > 2).all(axis=1)
        variance[cells] -= values**2 / indicator.information(local.information)[weak, None]
        taken[cells] = True
    return calm & taken.any(axis=1) & (variance.max(axis=1) < MOST_LEFT), hopeless
