"""Linear combinations of a fit's coefficients, such as the coefficients themselves, and all that is said of each."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

from certlogit._base.arrays import Floats, Ints
from certlogit._base.progress import progress
from certlogit._base.tails import critical_z
from certlogit._inference import wording
from certlogit._inference.estimates import Estimates
from certlogit._inference.linear import Inference, Intervals, Ratios

CELLS = 1 << 18  # combinations times data rows that are profiled at once
T = TypeVar("T")
Profiled = TypeVar("Profiled", Intervals, Ratios)


class Combinations(Estimates):
    """Each is its row times the coefficients, plus its shift, which is NaN where it is not estimable.

    Only the `live` ones involve a coefficient. The others are known without error, or are NaN.
    """

    def __init__(
        self, inference: Inference, rows: Floats, shifts: Floats, obstacles: dict[int, str] | None = None
    ) -> None:
        self.inference, self.shifts, self.obstacles = inference, shifts, obstacles or {}
        self.live = ~np.isnan(shifts) & rows.any(axis=1)
        self.rows = rows if self.live.all() else rows[self.live]
        self._remembered: dict[Hashable, Any] = {}

    @property
    def estimates(self) -> Floats:
        return self.shifts + self._spread(self.inference.estimates(self.rows))

    @property
    def errors(self) -> Floats:
        return 0 * self.shifts + self._spread(self.inference.standard_errors(self.rows))

    @property
    def revision(self) -> int:
        return self.inference.likelihood.batch.revision

    def intervals(self, alpha: float) -> Intervals:
        """Of the live rows, without their shifts."""
        drop, rows = critical_z(alpha) ** 2 / 2, self.rows
        return self._remember(
            ("intervals", drop),
            lambda: self._in_parts("Profiling", lambda some: self.inference.intervals(some, drop), rows),
        )

    def ratios(self, null: float = 0.0) -> Ratios:
        """Of the live rows."""

        def compute() -> Ratios:
            return self._in_parts("Testing", self.inference.ratios, self.rows, null - self.shifts[self.live])

        return compute() if null else self._remember("ratios", compute)

    def limits(self, alpha: float, method: str) -> Floats:
        if method == "wald":
            return self.shifts[:, None] + self._spread(self.inference.wald_limits(self.rows, critical_z(alpha)))
        return self.shifts[:, None] + self._spread(self.intervals(alpha).bounds)

    def statistics(self, method: str, null: float = 0.0) -> Floats:
        statistics: Floats = np.where(self.shifts == null, 0, np.inf + self.shifts)
        if method == "wald":
            statistics[self.live] = ((self.estimates - null)[self.live] / self.errors[self.live]) ** 2
        else:
            statistics[self.live] = self.ratios(null).statistics
        return statistics

    def profile(self, which: Ints, values: Floats, nearby: bool = False) -> Floats:
        """The ratio statistics of some live combinations, which may be repeated, at these values."""
        rows, test = self.rows[(np.cumsum(self.live) - 1)[which]], self.inference.nearby_ratios
        return self._in_parts(
            "Testing", test if nearby else self.inference.ratios, rows, values - self.shifts[which]
        ).statistics

    def sentences(self, alpha: float, method: str, names: list[str]) -> list[str]:
        if method == "wald":
            return wording.wald_intervals(alpha)
        gaps = {names[at]: stretches for at, stretches in self.gaps(alpha).items()}
        return wording.profile_intervals(alpha, self.inference.likelihood.penalty, self.intervals(alpha).proved, gaps)

    def gaps(self, alpha: float) -> dict[int, list[tuple[float, float]]]:
        drop = critical_z(alpha) ** 2 / 2
        if len(self.inference.likelihood.maxima.modes.values) < 2:
            return {}
        return self._remember(("gaps", drop), lambda: self._find_gaps(drop))

    def _spread(self, values: Floats) -> Floats:
        """Values of the live rows, with zeros for the others."""
        if len(values) == len(self.live):
            return values
        spread = np.zeros((len(self.live), *values.shape[1:]))
        spread[self.live] = values
        return spread

    def _find_gaps(self, drop: float) -> dict[int, list[tuple[float, float]]]:
        gaps = {}
        with progress("Looking for gaps", len(self.rows)) as advance:
            for at, row in zip(np.flatnonzero(self.live).tolist(), self.rows, strict=True):
                if stretches := self.inference.gaps(row, drop):
                    shift = float(self.shifts[at])
                    gaps[at] = [(low + shift, high + shift) for low, high in stretches]
                advance(1)
        return gaps

    def _remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        return self.inference.likelihood.remember(key, compute, self._remembered)

    def _in_parts(self, description: str, compute: Callable[..., Profiled], rows: Floats, *nulls: Floats) -> Profiled:
        step = max(CELLS // max(len(self.inference.likelihood.design.matrix), 1), 16, rows.shape[1])
        if len(rows) <= step:
            return compute(rows, *nulls)
        parts = []
        with progress(description, len(rows)) as advance:
            for start in range(0, len(rows), step):
                parts.append(compute(*(array[start : start + step] for array in (rows, *nulls))))
                advance(step)
        return type(parts[0])(*map(np.concatenate, zip(*parts, strict=True)))
