"""Points at which the bound fails only because an indicator's rows carry little information.

Such a column puts log(sum of its rows' weights) / 2 into the penalty. Along its coefficient the objective then has a
single mode, if those rows share one outcome or leave no wide gap between their log odds. This is a screen and not
a proof: it leaves out how the other coefficients move those rows apart.

A genotype with a few homozygotes is treated alike, but only if its rows share one outcome.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from certlogit._base.arrays import Flags, Floats, Ints, every
from certlogit._families.binomial.objective import Binomial
from certlogit._families.binomial.tangent_bound import PointState
from certlogit._families.link import Link
from certlogit._numerics.matrices import identity

WEAK = 0.5  # the variance of the indicator's log odds from which it is set aside
WIDEST_GAP = 2.5  # two rows need one of 4.1 for a second mode
WIDEST_RATIO = 2 + 1e-9  # of a graded column's values; in simulations, second modes appeared at 3 and never at 2
MOST_LEFT = 2.5  # of the variances then; in simulations, no rival appeared below 4


class Indicator(NamedTuple):
    rows: Ints
    values: Floats  # on those rows, the largest being 1
    graded: bool  # its values differ, as a genotype's 1 and 2 do
    shares: Floats  # of the information's diagonal entries, which add up to its own

    def information(self, whole: Floats) -> Floats:
        own: Floats = whole.diagonal(0, 1, 2).dot(self.shares)
        return own

    def is_weak(self, information: Floats) -> Flags:
        return self.information(information) < 1 / WEAK


def find_indicators(columns: Floats) -> list[Indicator]:
    """Centring on a median leaves an indicator zero in all but its rarer rows. A factor's baseline is one too."""
    found: list[Indicator] = []
    constant = None
    for place, (column, first) in enumerate(zip(columns, columns[:, :64].tolist(), strict=True)):
        if 0 in first:
            found += filter(None, [as_indicator(columns, place)])
        elif constant is None and first[0] == first[-1] and every(column == first[0]):
            constant = as_indicator(columns, place)
    return found if constant is None else [*found, *_baselines(found, constant)]


def as_indicator(columns: Floats, place: int) -> Indicator | None:
    values = columns[place].take(rows := (columns[place] != 0).nonzero()[0])
    low, high = sorted((values.item(values.argmin()), values.item(values.argmax())), key=abs)
    if not 1 <= high / low <= WIDEST_RATIO:
        return None
    return Indicator(rows, values / high, low != high, identity(len(columns))[place] / high / high)


def _baselines(indicators: list[Indicator], constant: Indicator) -> Iterator[Indicator]:
    """The rows that each run of disjoint indicators leaves out."""
    runs: list[tuple[Flags, Floats]] = []
    for indicator in indicators:
        if indicator.graded:
            continue
        if not runs or not every(runs[-1][0].take(indicator.rows)):
            runs.append((constant.values > 0, constant.shares.copy()))
        left, shares = runs[-1]
        left[indicator.rows] = False
        shares -= indicator.shares
    for left, shares in runs:
        if len(rows := left.nonzero()[0]):
            yield Indicator(rows, constant.values[: len(rows)], False, shares)


def screen(objective: Binomial, indicators: list[Indicator], problems: Ints, local: PointState) -> tuple[Flags, Flags]:
    """Which points pass, and at which no bound can hold, since a weak indicator's rows give it no support."""
    variance, taken = local.variance.copy(), np.zeros(local.variance.shape, bool)
    calm, hopeless = local.log_det > -np.inf, np.zeros(len(problems), bool)
    outcomes = problems if len(objective.successes) > 1 else 0 * problems
    for indicator in indicators:
        if not len(weak := indicator.is_weak(local.information).nonzero()[0]):
            continue
        rows, values, graded, _ = indicator
        events = objective.successes[outcomes[weak, None], rows].sum(axis=1)
        pure = (events == 0) | (events == objective.totals[0, rows].sum())
        if graded:
            pure &= objective.totals[0, rows].min() >= 1  # a fraction of a row acts like a wider ratio
            weak, pure = weak[pure], pure[pure]
        cells = weak[:, None], rows
        link = Link(local.link.eta[cells])
        ordered = np.sort(link.eta)
        gaps = (ordered[:, 1:] - ordered[:, :-1]).max(axis=1, initial=0)
        calm[weak] &= (pure | (gaps < WIDEST_GAP)) & ~taken[cells].any(axis=1)
        tail = link.tail()
        hopeless[weak] |= pure | (local.variance[cells] * (1 - tail) * (1 - 2 * tail) > 2).all(axis=1)
        variance[cells] -= values**2 / np.maximum(indicator.information(local.information)[weak, None], 1e-300)
        taken[cells] = True
    return calm & taken.any(axis=1) & (variance.max(axis=1) < MOST_LEFT), hopeless
