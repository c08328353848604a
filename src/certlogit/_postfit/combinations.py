"""Linear combinations of a fit's coefficients, with everything that can be said of each."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, cast

import numpy as np

from certlogit._base.arrays import Flags, Floats, Ints
from certlogit._base.progress import progress
from certlogit._base.tails import critical_z
from certlogit._design.exact import exact_rows, to_floats
from certlogit._inference import wording
from certlogit._inference.base_fit import BaseFit
from certlogit._inference.estimates import Estimates
from certlogit._inference.new_rows.settings import Differences

if TYPE_CHECKING:
    from certlogit._inference.limiting import Limiting

CELLS = 1 << 18  # combinations times data rows that are profiled at once


class Combinations(Estimates):
    """One that involves no coefficient is known without error. One that is not estimable is NaN."""

    def __init__(self, fit: BaseFit, differences: Differences, reported: bool = False) -> None:
        """`reported` takes the rows as weights for the coefficients as they are shown, aliased columns dropped."""
        plus, minus, self.shifts = differences
        self.fit, self.inference, design = fit, fit.inference, fit.design
        rows, sizes = fit._widened(plus.matrix - minus.matrix), fit._widened(abs(plus.matrix) + abs(minus.matrix))
        self.obstacles = {}
        for column, broken in () if reported else self.inference.broken(rows, sizes):
            relation = self.inference.basis.aliases[column].describe(column, design.names, fit.family.has_strata)
            self.obstacles |= dict.fromkeys(np.flatnonzero(broken).tolist(), relation)
        rows[:, list(self.inference.basis.aliases)] = 0
        known = ~np.isnan(rows.sum(axis=1) + self.shifts)
        known[list(self.obstacles)] = False
        if (limiting := self.inference).separated:
            rounded = minus.matrix.any(axis=1)
            for parts in plus.products.values():
                rounded |= np.sum([part != 1 for part in parts], axis=0) * np.all(parts, axis=0) > 1
            self._subtract_exactly(cast("Limiting", limiting), differences, rows, np.flatnonzero(known & rounded))
        self.live: Flags = known & rows.any(axis=1)
        self.rows, self._fixed = rows[self.live], np.where(known, self.shifts, np.nan)
        self._limits_at: dict[float, tuple[Floats, Flags]] = {}
        self._gaps_at: dict[float, dict[int, list[tuple[float, float]]]] = {}
        self.estimates = self._fixed + self._spread(self.inference.estimates(self.rows))

    def _subtract_exactly(self, limiting: "Limiting", differences: Differences, rows: Floats, which: Ints) -> None:
        """A rounded product or difference would fall off a face of the cone, and change an estimate's limit."""
        kept = self.inference.basis.kept.tolist()
        plus, minus = (
            exact_rows(replace(self.fit.design, matrix=self.fit._widened(matrix), exact_factors=products), which, kept)
            for matrix, products in differences[:2]
        )
        rows[np.ix_(which, kept)] = to_floats(plus - minus)
        self.inference = limiting.reading(rows[which], (plus - minus).tolist())

    @cached_property
    def errors(self) -> Floats:  # type: ignore[override]
        errors: Floats = 0 * self._fixed + self._spread(self.inference.standard_errors(self.rows))
        return errors

    def limits(self, alpha: float, method: str) -> Floats:
        if method == "wald":
            half = critical_z(alpha) * self.errors
            return np.column_stack([self.estimates - half, self.estimates + half])
        limits: Floats = self._fixed[:, None] + self._spread(self._profile_limits(alpha)[0])
        return limits

    def statistics(self, nulls: Floats, method: str) -> Floats:
        statistics: Floats = np.where(self.estimates == nulls, 0, np.inf + self._fixed)
        if method == "wald":
            statistics[self.live] = ((self.estimates - nulls)[self.live] / self.errors[self.live]) ** 2
        else:
            statistics[self.live] = self.profile(np.flatnonzero(self.live), nulls[self.live])
        return statistics

    def profile(self, which: Ints, values: Floats, nearby: bool = False) -> Floats:
        """The ratio statistics of some live combinations, which may be repeated, at these values."""
        rows, nulls = self.rows[(np.cumsum(self.live) - 1)[which]], values - self.shifts[which]
        statistics = np.empty(len(which))
        for part in self._slices(len(which), "Testing"):
            some = rows[part], nulls[part]
            statistics[part] = (
                self.inference.nearby_ratios(*some) if nearby else self.inference.ratios(*some).statistics
            )
        return statistics

    def sentences(self, alpha: float, method: str, names: list[str]) -> list[str]:
        if method == "wald":
            return [*wording.wald_intervals(alpha)[:-1], wording.LARGE_SAMPLE]
        gaps = {names[at]: stretches for at, stretches in self.gaps(alpha).items()}
        told = wording.profile_intervals(alpha, self.fit.penalty, self._profile_limits(alpha)[1], gaps)
        return [*told[:-1], wording.LARGE_SAMPLE]

    def gaps(self, alpha: float) -> dict[int, list[tuple[float, float]]]:
        drop = critical_z(alpha) ** 2 / 2
        if drop not in self._gaps_at and len(self.inference.likelihood.maxima.modes.values) > 1:
            gaps = {}
            with progress("Looking for gaps", len(self.rows)) as advance:
                for at, row in zip(np.flatnonzero(self.live).tolist(), self.rows, strict=True):
                    if stretches := self.inference.gaps(row, drop):
                        gaps[at] = [(low + self.shifts[at], high + self.shifts[at]) for low, high in stretches]
                    advance(1)
            self._gaps_at[drop] = gaps
        return self._gaps_at.get(drop, {})

    def _profile_limits(self, alpha: float) -> tuple[Floats, Flags]:
        drop = critical_z(alpha) ** 2 / 2
        if drop not in self._limits_at:
            bounds, proved = np.empty((len(self.rows), 2)), np.empty((len(self.rows), 2), bool)
            for part in self._slices(len(self.rows), "Profiling"):
                bounds[part], _, proved[part] = self.inference.intervals(self.rows[part], drop)
            self._limits_at[drop] = bounds, proved
        return self._limits_at[drop]

    def _slices(self, length: int, description: str) -> Iterator[slice]:
        step = max(CELLS // len(self.fit.design.matrix), 16)
        with progress(description, length) as advance:
            for start in range(0, length, step):
                yield slice(start, start + step)
                advance(step)

    def _spread(self, values: Floats) -> Floats:
        spread = np.zeros((len(self.live), *values.shape[1:]))
        spread[self.live] = values
        return spread
