"""Count the outcomes that share the observed values of some statistics, by the value of others.

Groups of equal rows are taken one at a time, from both ends of the plan, and the two halves are joined. Once no group
that is left can change some combination of the fixed statistics, each value of it is a problem of its own, and large
tables are finished in such slices, one after another.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from certlogit._base.arrays import Ints
from certlogit._base.errors import LimitError
from certlogit._base.progress import progress
from certlogit._base.text import listing
from certlogit._exact.regression import wide
from certlogit._exact.regression.elimination import linear_forms, plan, remaining
from certlogit._exact.regression.integer_design import Groups, Whole, whole
from certlogit._exact.regression.partial_sums import Bounds, Half, find_lines, grown, joined, summed

FRONT, BACK = 0, 1
SLICE_BYTES = 2e6
_MAX_JOINED = 4e6  # pairs of columns
_FORESEEN = 2e7  # bytes of a table from which its growth is forecast
_MAX_OFFSET_BITS = 14_000  # by which an offset can change the weight of an outcome
_MAX_SLICED = 10.0  # how many budgets the slices of one table may add up to


class Counted(NamedTuple):
    steps: Whole  # values x tested columns, from the observed value; ascending for one column
    counts: NDArray[Any]
    exponents: Ints  # each count is to be multiplied by 2 to this power, which is 0 unless a float cannot hold it
    order: Ints  # rows of the design
    split: int  # how many of those the first half took
    work: float  # states times the numbers of successes tried, added up


def count_outcomes(groups: Groups, budget: float, exactly: bool = False) -> Counted:
    """`budget` is in bytes. The counts are floats, unless they are wanted `exactly`."""
    if not len(groups.trials):
        steps = np.zeros((1, groups.tested.shape[1]), np.int64)
        return Counted(steps, np.ones(1), np.zeros(1, np.intp), groups.rows, 0, 0)
    return _Count(groups, budget, exactly).run()


class _Count:
    def __init__(self, groups: Groups, budget: float, exactly: bool) -> None:
        self.groups, self.budget, self.forms = groups, budget, linear_forms(groups)
        self.exactly, self.itemsize = exactly, _count_bytes(groups, exactly)
        self.target = groups.successes.astype(groups.nuisance.dtype) @ groups.nuisance
        order, self.log_sizes = plan(groups)
        self.orders = (order, order[::-1])
        self.remaining = [remaining(groups, self.forms, order) for order in self.orders]
        self.slopes = groups.nuisance.astype(float) @ self.forms.T
        # Bounds are taken in floats and widened by this much. They only prune: the join compares whole numbers.
        self.slack = 1e-12 * np.abs(self.forms) @ (groups.trials @ np.abs(groups.nuisance.astype(float)) + 1)
        # Several tested statistics are the digits of one.
        self.radices = groups.trials @ np.abs(groups.tested.astype(object)) + 1
        self.places = np.cumprod(np.r_[1, self.radices[:-1]].astype(object))
        self.statistic = whole(groups.tested.astype(object) @ self.places, groups.trials)
        self.widest = math.exp(min(sum(map(math.log, self.radices)), np.log1p(groups.trials).sum(), 99))
        self.names = listing(map(repr, groups.names[len(self.target) :]))
        self.work, self.split = 0.0, 0

    def run(self) -> Counted:
        groups, tested = self.groups, self.groups.tested.astype(object)
        sums = np.zeros((len(self.target), 1), self.target.dtype)
        start = Half(sums, np.zeros(1, self.statistic.dtype), np.ones((1, 1), object if self.exactly else float), 0)
        with progress(f"Counting outcomes for {self.names}", np.exp(self.log_sizes).sum()) as advance:
            parts = list(self._finish([start, start], 1.0, 0.0, advance))
        values, counts = summed(*map(np.concatenate, zip(*parts, strict=True)))
        lowest = groups.trials @ np.minimum(tested, 0)
        digits = (values.astype(object)[:, None] - lowest @ self.places) // self.places % self.radices
        steps = digits + lowest - groups.successes @ tested
        counts, exponents = (counts, np.zeros(len(counts), np.intp)) if self.exactly else wide.split(counts)
        return Counted(steps, counts, exponents, groups.rows[self.orders[FRONT]], self.split, self.work)

    def _finish(
        self, halves: list[Half], share: float, waiting: float, advance: Callable[[float], None]
    ) -> Iterator[tuple[Whole, NDArray[Any]]]:
        """Values and counts from a slice that is this `share` of the whole, while others hold `waiting` bytes."""
        total = len(self.log_sizes)
        while halves[FRONT].taken + halves[BACK].taken < total:
            held = sum(self._bytes(*half.counts.shape) for half in halves)
            if held > 2 * SLICE_BYTES and (slices := self._slices(halves, held)):
                for part, flags in slices:
                    sliced = [half.select(chosen) for half, chosen in zip(halves, flags(), strict=True)]
                    yield from self._finish(sliced, share * part, waiting + held, advance)
                return
            side = self._cheaper_side(*halves)
            columns = len(halves[side].values)
            halves[side] = self._take(halves[side], side, waiting + held)
            if not halves[side].counts.size:
                return
            position = halves[FRONT].taken - 1 if side == FRONT else max(total - 1 - halves[BACK].taken, 0)
            self._foresee(halves, self._bytes(*halves[side].counts.shape), share, position)
            if side == FRONT:
                self._foresee_values(halves, columns)
            advance(share * math.exp(self.log_sizes[position]))
        self.split = halves[FRONT].taken
        yield joined(halves[FRONT], halves[BACK], self.target)

    def _cheaper_side(self, front: Half, back: Half) -> int:
        group = self.orders[BACK][back.taken]
        growth = self.groups.trials[group] + 1 if self.statistic[group] else 1
        joinable = min(len(back.values) * growth, self.widest) * self.widest <= _MAX_JOINED
        return BACK if joinable and back.counts.size < front.counts.size else FRONT

    def _slices(self, halves: list[Half], held: float) -> list[tuple[float, Callable[[], list[Any]]]]:
        """Each slice's share, and which states of each half it has; the largest first, so that a refusal is early."""
        front, back = halves
        left = self.orders[FRONT][front.taken : len(self.slopes) - back.taken]
        settled = self.forms[~self.slopes[left].any(axis=0) & (self.forms == np.rint(self.forms)).all(axis=1)]
        if not len(settled) or self.target.dtype != np.int32:
            return []
        form = settled[np.ptp(settled @ front.sums[:, ::31], axis=1).argmax()]
        sides = (form @ front.sums, form @ (self.target[:, None] - back.sums))
        values = np.intersect1d(*sides)
        if len(values) < 2:
            return []
        sizes = sum(np.diff(np.searchsorted(np.sort(side), [values, values + 1]), axis=0)[0] for side in sides)
        shares = sizes / np.sum(sizes)
        batch = ((np.cumsum(shares) - shares / 2) * max(held / SLICE_BYTES, 2)).astype(int)
        parts = [(float(shares[batch == number].sum()), values[batch == number]) for number in np.unique(batch)]
        parts.sort(key=lambda part: -part[0])
        return [(part, lambda chosen=chosen: [np.isin(side, chosen) for side in sides]) for part, chosen in parts]  # type: ignore[misc]

    def _take(self, half: Half, side: int, held: float) -> Half:
        group = self.orders[side][half.taken]
        row, shift, trials = self.groups.nuisance[group], self.statistic[group], int(self.groups.trials[group])
        lines = find_lines(half.sums, row, trials, self._bounds(side, half.taken, group))
        successes, states = lines.successes(), int(lines.number.sum())
        self.work += len(half.counts) * (trials + 1)
        moves = np.array(successes if shift else [0], dtype=half.values.dtype)[:, None] * shift
        self._afford(held + len(half.values) * len(moves) * (100 if half.values.dtype == object else 24))
        values = np.unique(half.values + moves)
        self._afford(held + self._bytes(states, len(values)) + self.itemsize * len(successes))
        return grown(half, lines, row, shift, values, self._ways(group, successes))

    def _bounds(self, side: int, taken: int, group: int) -> Bounds:
        """What the forms must be after this group, if the remaining ones are to supply the rest."""
        slopes, (low, high) = self.slopes[group], (bound[taken] for bound in self.remaining[side])
        moving = np.abs(slopes) > self.slack
        needed = self.forms @ self.target.astype(float) - [high + self.slack, low - self.slack]
        return Bounds(self.forms[moving] / slopes[moving, None], *np.sort(needed[:, moving] / slopes[moving], axis=0))

    def _ways(self, group: int, successes: range) -> dict[int, Any]:
        trials, offset = int(self.groups.trials[group]), 0 if self.groups.offset is None else self.groups.offset[group]
        ways: dict[int, Any] = {}
        number = math.comb(trials, successes.start)
        for k in successes:
            ways[k], number = number if self.exactly else wide.of_integer(number), number * (trials - k) // (k + 1)
            if offset:  # the weights are relative to the least, so that none can underflow
                bits, rest = divmod((k - trials * (offset < 0)) * offset / math.log(2), 1)
                ways[k] = complex(ways[k].real * 2**rest, ways[k].imag + bits)
        return ways

    def _bytes(self, states: int, values: int) -> float:
        """Of a table, with what a step needs beside it."""
        digits = 8 if self.target.dtype == object else 1
        return float(states * (values * self.itemsize + 3 * digits * self.target.nbytes + 60) + 150 * values)

    def _afford(self, needed: float) -> None:
        if needed > self.budget:
            raise self._too_large(needed)

    def _foresee(self, halves: list[Half], held: float, share: float, position: int) -> None:
        ahead = self.log_sizes[max(halves[FRONT].taken - 1, 0) : len(self.log_sizes) - halves[BACK].taken]
        peak = held / share * math.exp(min(ahead.max(initial=0) - self.log_sizes[position], 99))
        if held > _FORESEEN and peak > _MAX_SLICED * self.budget:
            raise self._too_large(peak)

    def _foresee_values(self, halves: list[Half], before: int) -> None:
        """A finely measured tested column gives nearly every choice of rows a sum of its own, and will go on so."""
        taken, values = halves[FRONT].taken, len(halves[FRONT].values)
        choices = np.log1p(self.groups.trials[self.orders[FRONT][taken - 1 :]])
        if values > 50_000 and values > 0.85 * before * math.exp(choices[0]):
            self._afford(
                self._bytes(1, min(int(values * math.exp(min(0.8 * choices[1:].sum(), 99))), int(self.widest)))
            )

    def _too_large(self, needed: float) -> LimitError:
        groups = self.groups
        sizes = np.abs(np.hstack([groups.nuisance, groups.tested])).max(axis=0)
        widest, names = int(np.argmax(sizes)), [repr(name) for name in groups.names if name]
        if sizes[widest] > 4:
            cause = f"The main cause is {groups.names[widest]!r}, whose values span {sizes[widest]:,.6g} steps."
            advice = f"Round {groups.names[widest]!r} or group it into a few levels"
        else:
            cause = f"The cause is {groups.trials.sum():,} observations with this number of columns: {listing(names)}."
            advice = (
                "Leave a covariate out or merge its levels" if len(names) > 1 else "For two groups use odds_ratio()"
            )
        return LimitError(
            f"Counting the outcomes for {self.names} would need some {needed / 1e9:,.3g} GB or more, and the budget is "
            f"{self.budget / 1e9:g} GB. {cause} {advice}; or use firth(); or raise the budget with memory=."
        )


def _count_bytes(groups: Groups, exactly: bool) -> float:
    """The most that one count can take."""
    bits = float(groups.trials.sum())
    if groups.strata is not None:
        events, sizes = (np.bincount(groups.strata, part) for part in (groups.successes, groups.trials))
        rarer = np.minimum(events, sizes - events)
        bits = np.minimum(sizes, rarer * np.log2(math.e * sizes / rarer)).sum()
    offset_bits = 0 if groups.offset is None else float(groups.trials @ np.abs(groups.offset)) / math.log(2)
    if offset_bits > _MAX_OFFSET_BITS:
        raise LimitError(
            "With this offset the outcomes' weights overflow. Check that it is a log odds, or use firth()."
        )
    return 40 + bits / 8 if exactly else 8 if bits + offset_bits < wide.FLOAT_BITS else 16
