"""The plan of a count: in which order rows are taken, and what the rows not yet taken can still add."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from certlogit._base.arrays import Floats, Ints
from certlogit._exact.regression.integer_design import Groups

_WORTH_A_SEARCH = 3e5  # expected numbers to update
_MAX_PAIRED = 14  # columns whose pairs give bounds
_WIDTH = 40.0  # the squared ratio of the reachable range of a statistic to its standard deviation, roughly


class EliminationPlan(NamedTuple):
    order: Ints
    log_sizes: Floats  # a rough guess at the logarithm of the table's size after each group


def plan(groups: Groups) -> EliminationPlan:
    """Sort the rows by one column after another, so that each statistic is settled early and stops multiplying states.

    Rare columns come first. Where the count looks long, each place in turn goes to the column that shortens it most.
    """
    columns = np.hstack([groups.nuisance, groups.tested]).astype(float)
    keys = [
        x if groups.trials @ (x == x.max()) > groups.trials @ (x == x.min()) else -x for x in columns.T if np.ptp(x)
    ]
    keys.sort(key=lambda x: (len(np.unique(x)), groups.trials @ (x != x.max())))
    sizes = _SizeModel(groups)

    def attempt(keys: list[Floats]) -> tuple[float, EliminationPlan, list[Floats]]:
        order = np.lexsort([*keys[::-1], np.zeros(len(columns)) if groups.strata is None else groups.strata])
        log_sizes = sizes.along(order)
        return (
            float(np.logaddexp.reduce(log_sizes + np.log1p(groups.trials[order]))),
            EliminationPlan(order, log_sizes),
            keys,
        )

    best = attempt(keys)
    if best[0] > np.log(_WORTH_A_SEARCH) and len(columns) * len(keys) ** 4 < 2e7:
        for place in range(min(len(keys) - 1, 6)):
            fixed, rest = best[2][:place], best[2][place:]
            choices = (
                [*fixed, sign * rest[i], *rest[:i], *rest[i + 1 :]] for i in range(len(rest)) for sign in (1, -1)
            )
            best = min(map(attempt, choices), key=lambda found: found[0])
    order, log_sizes = best[1]
    if np.any(groups.tested[order[0]]) and not np.any(groups.tested[order[-1]]):
        # The front goes first, and stays one column wide while its groups add nothing to the tested statistic.
        return EliminationPlan(order[::-1], sizes.along(order[::-1]))
    return EliminationPlan(order, log_sizes)


class _SizeModel:
    """The partial sums, given the totals, fill about the volume of a normal distribution with their covariance."""

    def __init__(self, groups: Groups) -> None:
        x, tested = groups.nuisance.astype(float), groups.tested.astype(float)
        share = (groups.successes.sum() + 0.5) / (groups.trials.sum() + 1)
        weights = groups.trials * share * (1 - share)
        self.squares = weights[:, None, None] * x[:, :, None] * x[:, None, :]
        self.inverse = np.linalg.pinv(self.squares.sum(axis=0), hermitian=True)
        self.spreads, self.choices = weights[:, None] * tested**2, np.log1p(groups.trials)

    def along(self, order: Ints) -> Floats:
        taken = np.cumsum(self.squares[order], axis=0)
        covariance = taken - taken @ self.inverse @ taken
        states = np.linalg.slogdet(np.eye(len(self.inverse)) + _WIDTH * covariance)[1] / 2
        spread, choices = (np.cumsum(part[order], axis=0) for part in (self.spreads, self.choices))
        values = np.log1p(_WIDTH * np.minimum(spread, spread[-1] - spread)).sum(axis=1) / 2
        return np.clip(states + values, 0, np.minimum(choices, choices[-1] - choices))  # type: ignore[no-any-return]


def linear_forms(groups: Groups) -> Floats:
    """Combinations of the fixed statistics, one in each row, whose ranges cut off most hopeless states."""
    x = groups.nuisance.astype(float)
    units = np.eye(x.shape[1])
    covariates = range(groups.strata is not None, x.shape[1])
    scaled = units / np.maximum(np.abs(x).max(axis=0), 1)
    pairs = list(combinations(scaled[covariates][:_MAX_PAIRED], 2))
    forms = [*units, *(one - other for one, other in pairs)]
    if groups.strata is not None:
        forms += [one + other - units[0] for one, other in pairs]
        for column in covariates:
            values = np.unique(x[:, column])[:0:-1]
            forms += [units[column] - value * units[0] for value in values[:: len(values) // 8 + 1]]
    return np.array(forms).reshape(len(forms), x.shape[1])


def remaining(groups: Groups, forms: Floats, order: Ints) -> tuple[Floats, Floats]:
    """The least and the most that the groups after each one can add to each form."""
    values, trials = groups.nuisance[order].astype(float) @ forms.T, groups.trials[order]

    def after(parts: Floats) -> Floats:
        return np.vstack([np.cumsum(parts[:0:-1], axis=0)[::-1], np.zeros((1, len(forms)))])

    def most(values: Floats) -> Floats:
        free = after(np.maximum(values, 0) * trials[:, None])
        if groups.strata is None:
            return free
        # A stratum that has not begun adds at most its number of successes times its best rows.
        stratum = np.cumsum(np.r_[0, np.diff(groups.strata[order]) != 0])
        last = np.searchsorted(stratum, stratum, side="right") - 1
        ranked = np.lexsort((-values, np.broadcast_to(stratum[:, None], values.shape)), axis=0)
        sizes, successes = np.bincount(stratum, trials), np.bincount(stratum, groups.successes[order])
        before = np.cumsum(trials[ranked], axis=0) - trials[ranked] - (np.cumsum(sizes) - sizes)[stratum, None]
        chosen = np.clip(successes[stratum, None] - before, 0, trials[ranked])
        return free - free[last] + after(chosen * np.take_along_axis(values, ranked, axis=0))[last]

    return -most(-values), most(values)
