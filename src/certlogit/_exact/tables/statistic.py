"""The sum of the first cells of one or more tables."""

import math
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from certlogit._base.arrays import Floats
from certlogit._base.errors import InputError
from certlogit._exact.lattice.tilted import Lattice, Rule
from certlogit._exact.lattice.windows import EXTREME_TILT, log_pvalue
from certlogit._exact.statistic import Distribution, Outcomes, Statistic
from certlogit._exact.tables.hypergeometric import Tables
from certlogit._exact.tables.strata import Strata

if TYPE_CHECKING:
    from certlogit._exact.lattice.proof import Encloser


class TableStatistic(Statistic):
    def __init__(self, cells: Floats) -> None:
        super().__init__()
        self.tables = Tables(cells)
        self._windows: dict[float, Lattice] = {}

    @cached_property
    def observed(self) -> int:
        return int(self.tables.cells[:, 0].sum())

    @cached_property
    def support(self) -> range:
        down, up = self.tables.room().sum(axis=0)
        return range(self.observed - int(down), self.observed + int(up) + 1)

    @cached_property
    def informative(self) -> Tables:
        """The tables whose margins allow more than one first cell."""
        return self.tables.select(self.tables.room().sum(axis=1) > 0)

    @cached_property
    def _strata(self) -> Strata:
        return Strata.of(self.informative.cells)

    @cached_property
    def _family(self) -> Tables | Strata:
        if len(self.tables.cells) == 1:
            return self.tables
        return self._strata if len(self.informative.cells) else Tables(np.zeros((1, 4)))

    def lattice(self, tail: float) -> Lattice:
        # One window serves all the usual levels, so that their answers do not depend on the order of asking.
        tail = min(tail, 0.025)
        if tail not in self._windows:
            self._windows[tail] = self._family.near(tail)
        return self._windows[tail]

    def log_pvalue(self, tilt: float, rule: Rule) -> float:
        return float(log_pvalue(self._family, self.lattice(0.025), tilt, rule)[0])

    def reported(self, tilts: Floats) -> Floats:
        return np.exp(tilts)

    def _encloser(self, exactly: bool) -> "Encloser":
        from certlogit._exact.tables.polynomials import enclose_strata

        return partial(enclose_strata, self._strata)

    def distribution(self, tilt: float) -> Distribution:
        if len(self.support) == 1 or math.isinf(tilt):
            return Distribution(np.array([float(self.support[-(tilt > 0)])]), np.ones(1), self.observed)
        patch = self._strata.at(min(max(tilt, -2 * EXTREME_TILT), 2 * EXTREME_TILT))
        kept = patch.probabilities > 1e-25
        return Distribution(patch.steps[kept] + self.observed, patch.probabilities[kept], self.observed)

    def outcomes(self, values: Floats, alpha: float, rule: Rule) -> Outcomes:
        first, last = self.support[0], self.support[-1]
        if (outside := (values != np.clip(np.rint(values), first, last))).any():
            raise InputError(f"The statistic is a whole number from {first} to {last}, not {values[outside][0]:.15g}.")
        wanted = values - self.observed
        if first == last or not len(values):
            return self._outcomes(np.zeros(1), np.zeros(1), wanted.astype(np.intp), 1, alpha, rule)
        low, high = int(wanted.min()), int(wanted.max())
        patch = self._strata.holding((low + high) // 2)
        reach = max(Strata.reach(patch, end, rule.tail(alpha)) for end in (low, high))
        steps, logs = self._strata.stretch(patch, low - reach, high + reach)
        return self._outcomes(steps, logs, np.searchsorted(steps, wanted), reach, alpha, rule)

    def checking_work(self, places: float) -> float:
        """About how many operations the checker needs for one distribution, to so many decimal places."""
        if not len(self.informative.cells):
            return 0.0
        places += 2 * math.log10(len(self.support)) + 6
        tables = self._strata.tables
        lengths = np.minimum(tables.room().sum(axis=1) + 1, 5 * np.sqrt(places * tables.variance()) + places / 2)
        if len(self.informative.cells) == 1:
            return float(lengths[0] * (3 + places / 50))
        levels = min(math.log2(len(self.informative.cells)) + 1, 4)
        return float(levels * places / 4 * (lengths * np.sqrt(self._strata.repeats)).sum())
