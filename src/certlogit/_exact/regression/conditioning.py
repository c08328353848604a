"""The conditional distributions of one design: for any of its columns, given the statistics of the others."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from certlogit._base.arrays import Floats
from certlogit._base.errors import LimitError
from certlogit._design.design import Design
from certlogit._design.exact import certificate_problem
from certlogit._exact.regression import wide
from certlogit._exact.regression.counting import Counted, count_outcomes
from certlogit._exact.regression.integer_design import Grid, grid, make_groups
from certlogit._exact.regression.partial_sums import summed
from certlogit._exact.statistic import json_rational

QUICK_BYTES = 1e8


@dataclass(frozen=True)
class Counts:
    """A conditional distribution at coefficients of zero."""

    counted: Counted
    steps: tuple[Fraction, ...]  # what one step of each tested column is worth
    blurred: bool  # whether values that differ by rounding noise alone were merged

    @cached_property
    def observed(self) -> int:
        """The position of the observed value."""
        return int(np.flatnonzero(~self.counted.steps.astype(bool).any(axis=1))[0])

    @cached_property
    def logs(self) -> Floats:
        """log c(u) / c(0)."""
        counts = self.counted.counts
        if counts.dtype == object:
            shifts = [max(count.bit_length() - 64, 0) for count in counts]
            scaled = np.array([float(count >> shift) for count, shift in zip(counts, shifts, strict=True)])
            mantissas, exponents = np.frexp(scaled)
            exponents = exponents + shifts
        else:
            mantissas, exponents = np.frexp(counts)
            exponents = exponents + self.counted.exponents
        at = self.observed
        return np.log(mantissas / mantissas[at]) + math.log(2) * (exponents - exponents[at])  # type: ignore[no-any-return]

    def integers(self) -> list[int]:
        """The counts. With an offset they are weights, in some unit."""
        ratios = [count.as_integer_ratio() for count in self.counted.counts.tolist()]
        scale, exponents = max(denominator for _, denominator in ratios), self.counted.exponents.tolist()
        return [top * (scale // bottom) << bits for (top, bottom), bits in zip(ratios, exponents, strict=True)]


class Conditioning:
    def __init__(self, design: Design, kept: list[int], budget: float) -> None:
        self.design, self.kept, self.budget = design, kept, budget
        self.grids: dict[int, Grid] = {column: grid(design, column) for column in kept}

    def count(self, tested: list[int], exactly: bool = False, quickly: bool = False) -> Counts:
        """`quickly` is for what nobody asked for, which must not take long."""
        given = [column for column in self.kept if column not in tested]
        return self._count(tested, given, min(self.budget, QUICK_BYTES) if quickly else self.budget, exactly)

    def _count(self, tested: list[int], given: list[int], budget: float, exactly: bool = False) -> Counts:
        groups = make_groups(self.design, self.grids, tested, given)
        counted = count_outcomes(groups, budget, exactly)
        changes = 2 * min(self.design.successes.sum(), (self.design.totals - self.design.successes).sum())
        widths = [self.grids[column].blur * changes / step for column, step in zip(tested, groups.steps, strict=True)]
        merged = _merge_near_ties(counted, widths) if any(widths) else counted
        return Counts(merged, groups.steps, len(merged.counts) < len(counted.counts))

    def culprits(self, column: int) -> list[int]:
        """For a column with a one-point distribution: other columns that pin it down, none of which can be spared."""
        others = [other for other in self.kept if other not in (column, self.design.intercept)]
        base = [other for other in self.kept if other == self.design.intercept != column]
        for other in sorted(others, key=lambda other: max(self.grids[other].multiples)):
            fewer = [remaining for remaining in others if remaining != other]
            try:
                if len(self._count([column], base + fewer, min(self.budget, QUICK_BYTES)).logs) == 1:
                    others = fewer
            except LimitError:
                continue
        return others

    def problem(self) -> dict[str, Any]:
        """The certificate's problem: the columns kept, as they were counted."""
        problem = certificate_problem(self.design)
        for column, found in self.grids.items():
            if found.snapped:
                problem["columns"][column] = np.array(list(map(json_rational, found.values())))[found.number].tolist()
        return problem | {field: [problem[field][column] for column in self.kept] for field in ("terms", "columns")}


def _merge_near_ties(counted: Counted, widths: list[float]) -> Counted:
    """log 2 + log 5 ties with log 10, whatever their last digits say."""
    steps, clusters = counted.steps.copy(), np.empty(counted.steps.shape, np.intp)
    for column, width in enumerate(widths):
        values, number = np.unique(steps[:, column], return_inverse=True)
        begins = np.r_[True, np.diff(values) > width]
        cluster, standing = np.cumsum(begins) - 1, values[begins]
        standing[cluster[values == 0]] = 0
        steps[:, column], clusters[:, column] = standing[cluster[number]], cluster[number]
    _, first, number = np.unique(clusters, axis=0, return_index=True, return_inverse=True)
    if counted.counts.dtype == object:
        counts, exponents = summed(number, counted.counts)[1], counted.exponents[first]
    else:
        counts, exponents = wide.split(wide.sum_by(number, wide.pack(counted.counts, counted.exponents)))
    return counted._replace(steps=steps[first], counts=counts, exponents=exponents)
