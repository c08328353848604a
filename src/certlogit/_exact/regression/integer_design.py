"""A design in whole numbers: each column as multiples of its own step, and each distinct row once."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from certlogit._base.arrays import Floats, Ints
from certlogit._base.errors import LimitError
from certlogit._design.design import Design
from certlogit._design.exact import exact_rows, fraction
from certlogit._numerics.distinct import distinct_rows

Whole = NDArray[Any]  # int64, or Python integers where sums could overflow
NOISE = 2.0**-49  # a few roundings, relative to a column's largest value
MAX_GRID = 100_000
MAX_STEPS = 10**60


class Grid(NamedTuple):
    """A column's values are origin + step * multiples[number]."""

    multiples: list[int]
    number: Ints
    origin: Fraction
    step: Fraction
    snapped: bool = False  # whether rounding noise was taken out
    blur: float = 0.0  # how much of it may remain in a value

    def values(self) -> list[Fraction]:
        return [self.origin + self.step * multiple for multiple in self.multiples]

    def total(self, successes: Floats) -> Fraction:
        sums = np.bincount(self.number, successes).tolist()
        return sum((value * int(count) for value, count in zip(self.values(), sums, strict=True)), Fraction(0))


def grid(design: Design, column: int) -> Grid:
    """The column as typed, unless it is equally spaced values blurred by rounding, as x / 3 and scale(x) are.

    Read literally, the blur would break ties between outcomes, and the answer would depend on the units.
    """
    keys = [np.unique(factor, return_inverse=True)[1].astype(float) for factor in design.exact_factors.get(column, ())]
    first, number = distinct_rows(keys or [design.matrix[:, column]])
    values = [fraction(entry) for entry in exact_rows(design, first, [column]).entries()]
    origin = min(values)
    multiples, step = _multiples([value - origin for value in values])
    noise = NOISE * float(max(map(abs, values)))
    if step > 4 * noise or step.denominator == 1 or step * max(multiples) < 1e6 * noise:
        return Grid(multiples, number, origin, step)
    if coarse := _coarse_grid(multiples, noise / step):
        return Grid(coarse, number, origin, Fraction(repr(float(step * max(multiples) / max(coarse)))), snapped=True)
    return Grid(multiples, number, origin, step, blur=noise / 8)


def _multiples(values: list[Fraction]) -> tuple[list[int], Fraction]:
    scale = math.lcm(*(value.denominator for value in values))
    whole = [value.numerator * (scale // value.denominator) for value in values]
    unit = math.gcd(*whole) or 1
    return [value // unit for value in whole], Fraction(unit, scale)


def _coarse_grid(multiples: list[int], noise: float) -> list[int] | None:
    span, points = max(multiples), 1
    # Some fraction with a denominator near sqrt(span / noise) would fit by chance.
    most = min(MAX_GRID, int(math.sqrt(span / noise) / 30))
    for multiple in multiples:
        nearest = Fraction(multiple, span).limit_denominator(max(most, 1))
        points = math.lcm(points, nearest.denominator)
        if points > most or abs(nearest * span - multiple) > noise:
            return None
    return [round(Fraction(multiple * points, span)) for multiple in multiples]


@dataclass(frozen=True)
class Groups:
    """The distinct rows that can vary, ready for counting."""

    nuisance: Whole  # groups x statistics held fixed; with strata, the first is the number of successes
    tested: Whole  # groups x statistics whose distribution is wanted
    steps: tuple[Fraction, ...]  # of the tested columns
    trials: Ints
    successes: Ints
    strata: Ints | None  # an intercept is one stratum
    offset: Floats | None
    rows: Ints  # a row of the design for each group
    names: tuple[str, ...]  # of the nuisance columns, then of the tested ones


def make_groups(design: Design, grids: dict[int, Grid], tested: list[int], given: list[int]) -> Groups:
    """`given` are the columns conditioned on, beside the strata."""
    strata = design.strata
    if design.intercept in given:
        strata, given = np.zeros(len(design.matrix), np.intp), [c for c in given if c != design.intercept]
    keys = [grids[column].number.astype(float) for column in given + tested]
    keys += [key.astype(float) for key in (strata, design.offset) if key is not None]
    rows, number = distinct_rows(keys)
    trials, successes = (np.bincount(number, part).astype(np.intp) for part in (design.totals, design.successes))
    if strata is not None:
        events, sizes = (np.bincount(strata, part) for part in (design.successes, design.totals))
        # A stratum of cases alone, or of controls alone, has one outcome.
        keep = ((events > 0) & (events < sizes))[strata[rows]]
        rows, trials, successes = rows[keep], trials[keep], successes[keep]
        strata = np.unique(strata[rows], return_inverse=True)[1]
    names = tuple(design.names[column] for column in given + tested)
    columns = [_whole_column(grids[c], rows, strata, name) for c, name in zip(given + tested, names, strict=True)]
    ones = [] if strata is None else [[1] * len(rows)]
    nuisance, statistics = (
        whole(np.array(part, dtype=object).reshape(len(part), len(rows)).T, trials)
        for part in (ones + [x for x, _ in columns[: len(given)]], [x for x, _ in columns[len(given) :]])
    )
    steps = tuple(step for _, step in columns[len(given) :])
    offset = None if design.offset is None else design.offset[rows]
    if offset is not None and strata is not None:
        offset = offset - (np.bincount(strata, offset * trials) / np.bincount(strata, trials))[strata]
    return Groups(nuisance, statistics, steps, trials, successes, strata, offset, rows, ("",) * len(ones) + names)


def _whole_column(column: Grid, rows: Ints, strata: Ints | None, name: str) -> tuple[Whole, Fraction]:
    if strata is None:
        multiples, step = _multiples(column.values())
        values = np.array(multiples, dtype=object)[column.number[rows]]
    else:
        values = np.array(column.multiples, dtype=object)[column.number[rows]]
        least = np.full(len(rows), max(column.multiples), dtype=object)
        np.minimum.at(least, strata, values)
        values -= least[strata]
        unit = math.gcd(*values) or 1
        values, step = values // unit, column.step * unit
    if np.abs(values).max(initial=0) > MAX_STEPS:
        raise LimitError(f"The values of {name!r} span more than 60 digits. Round them to what was measured.")
    return values, step


def whole(values: Whole, trials: Ints) -> Whole:
    """The smallest type that holds any sum of these rows, and any of them times any such sum."""
    largest = int(np.abs(values).max(initial=0))
    bound = 4 * (largest + 1) ** 2 * (int(trials.sum()) + 1)
    return values.astype(np.int32 if bound < 2**31 else np.int64 if bound < 2**63 else object)
