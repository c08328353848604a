"""The outcomes of a design: all of them, by sufficient statistic, or a random sample."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, gammaln

from certlogit._base.arrays import Floats, Ints
from certlogit._design.basis import Basis
from certlogit._design.design import Design
from certlogit._design.exact import exact_rows
from certlogit._exact.ranges import expand
from certlogit._numerics.distinct import distinct_rows

PRIME = 2**61 - 1
SPARE = 4  # partial sums within a stratum can outnumber the whole ones
WORK_PER_OUTCOME = 1000  # partial sums visited
MOST_WORK = 100_000_000
WIDEST_STEP = 30_000_000


def condensed(design: Design, basis: Basis) -> tuple[Design, Basis]:
    """The same likelihood with its rows in a standard order, stratum by stratum, and merged if many repeat."""
    factors = [np.unique(part, return_inverse=True)[1] for parts in design.exact_factors.values() for part in parts]
    keys = [*design.matrix.T, *(part for part in (design.offset, design.strata) if part is not None), *factors]
    first, number = distinct_rows([np.asarray(key, float) for key in keys])
    successes, totals = design.successes, design.totals
    if merge := len(first) < 0.8 * len(number):
        successes, totals = (np.bincount(number, counts).astype(float)[number] for counts in (successes, totals))
    rows = first if merge else np.lexsort((totals, number))
    if design.strata is not None:
        rows = rows[np.argsort(design.strata[rows], kind="stable")]
    design = replace(
        design,
        matrix=design.matrix[rows],
        successes=successes[rows],
        totals=totals[rows],
        offset=None if design.offset is None else design.offset[rows],
        strata=None if design.strata is None else design.strata[rows],
        exact_factors={column: tuple(part[rows] for part in parts) for column, parts in design.exact_factors.items()},
    )
    columns = np.ascontiguousarray(basis.columns[:, rows])
    inverse = np.linalg.pinv(columns @ columns.T, hermitian=True) if merge and len(columns) else basis.gram_inverse
    return design, basis._replace(columns=columns, gram_inverse=inverse.astype(float))


class Space(NamedTuple):
    """One outcome for each value of the sufficient statistic."""

    logs: Floats  # of the number of outcomes that share it, each weighted by its offsets
    steps: list[tuple[Ints, Ints]]  # for each row and partial sum: a partial sum that it extends, and by how many

    def outcomes(self, places: Ints) -> Floats:
        outcomes = np.empty((len(self.steps), len(places)))
        for row, (parents, successes) in zip(outcomes[::-1], self.steps[::-1], strict=True):
            row[:], places = successes[places], parents[places]
        return np.ascontiguousarray(outcomes.T)


def enumerate_space(design: Design, basis: Basis, most: int) -> Space | None:
    """Add the rows one at a time, merging equal partial sums. None as soon as there are too many."""
    keys, logs, events = np.zeros(1, np.intp), np.zeros(1), np.zeros(1, np.intp)
    steps, work = [], 0
    least, greatest = _event_limits(design)
    for row, key in enumerate(row_keys(design, basis)):
        total = int(design.totals[row])
        low = np.maximum(int(least[row]) - events, 0)
        choices = np.minimum(int(greatest[row]) - events, total) - low + 1
        work += (width := int(choices.sum())) + 1000
        if work > min(WORK_PER_OUTCOME * most, MOST_WORK) or width > WIDEST_STEP or choices.max() > SPARE * most:
            return None
        parents, successes = expand(low, choices)
        tried = np.arange(low.min(), successes.max() + 1)
        ways = gammaln(total + 1) - gammaln(tried + 1) - gammaln(total - tried + 1)
        ways += 0 if design.offset is None else tried * design.offset[row]
        added = (tried.astype(object) * key % PRIME).astype(np.intp)
        keys = (keys[parents] + added[successes - tried[0]]) % PRIME
        order = np.argsort(keys)
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        if len(starts) > most * (1 if design.strata is None else SPARE):
            return None
        logs = np.logaddexp.reduceat((logs[parents] + ways[successes - tried[0]])[order], starts)
        kept = order[starts]
        keys, events = keys[kept], events[parents[kept]] + successes[kept]
        steps.append((parents[kept], successes[kept]))
    return Space(logs, steps) if len(keys) <= most else None


def _event_limits(design: Design) -> tuple[Floats, Floats]:
    """The fewest and the most events that the rows up to each one can have."""
    reached = np.cumsum(design.totals)
    if design.strata is None:
        return np.zeros(len(reached)), reached
    events, sizes = (np.cumsum(np.bincount(design.strata, n), dtype=float) for n in (design.successes, design.totals))
    return (events - sizes)[design.strata] + reached, events[design.strata]


def row_keys(design: Design, basis: Basis) -> Iterator[int]:
    """A random linear function of each exact row, modulo a prime. With strata it also counts the events.

    Equal statistics have equal sums of keys, and two that differ have not, but for a chance of 2^-61.
    """
    width = len(basis.kept)
    *multipliers, for_event = np.random.default_rng(0).integers(1, PRIME, width + 1).tolist()
    for rows in np.array_split(np.arange(len(design.totals)), len(design.totals) // 256 + 1):
        for row in exact_rows(design, rows, basis.kept.tolist()).tolist():
            key = sum(m * int(x.p) * pow(int(x.q), -1, PRIME) for m, x in zip(multipliers, row, strict=True))
            yield (key + for_event * (design.strata is not None)) % PRIME


def outcome_keys(outcomes: Floats, keys: Ints) -> list[int]:
    """The sums of the rows' keys, taken eight bits at a time so that floats hold them exactly."""
    shifts = np.arange(0, 64, 8)
    sums = (outcomes @ ((keys[:, None] >> shifts) & 255).astype(float)).astype(np.intp).astype(object)
    found: list[int] = ((sums << shifts.astype(object)).sum(axis=1) % PRIME).tolist()
    return found


def draw(design: Design, log_odds: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Random outcomes at these log odds; with strata, given each one's number of events."""
    totals = design.totals.astype(np.intp)
    if design.strata is None:
        return _binomial(totals, np.broadcast_to(expit(log_odds), (count, len(totals))), rng).astype(float)
    sizes, events = np.bincount(design.strata), np.bincount(design.strata, design.successes).astype(float)
    firsts, probabilities = np.cumsum(sizes) - sizes, _tilted(design, log_odds, events)
    outcomes = np.empty((count, len(totals)))
    outcome, stratum = np.divmod(np.arange(count * len(sizes)), len(sizes))
    while len(outcome):  # each stratum is drawn again until it has its total
        source, rows = expand(firsts[stratum], sizes[stratum])
        outcomes[outcome[source], rows] = drawn = _binomial(totals[rows], probabilities[rows], rng)
        wrong = np.bincount(source, drawn) != events[stratum]
        outcome, stratum = outcome[wrong], stratum[wrong]
    return outcomes


def _binomial(totals: Ints, probabilities: Floats, rng: np.random.Generator) -> Ints:
    if totals.max() == 1:
        return (rng.random(probabilities.shape) < probabilities).astype(np.intp)
    return rng.binomial(totals, probabilities)


def _tilted(design: Design, log_odds: Floats, events: Floats) -> Floats:
    """Intercepts leave the conditional distribution alone. These make each total the likeliest one."""
    assert design.strata is not None
    shift, step = np.zeros(len(events)), abs(log_odds).max() + 40
    while (step := step / 2) > 1e-3 / np.sqrt(design.totals.sum()):
        expected = np.bincount(design.strata, design.totals * expit(log_odds + shift[design.strata]))
        shift += np.where(expected < events, step, -step)
    probabilities: Floats = expit(log_odds + shift[design.strata])
    return probabilities
