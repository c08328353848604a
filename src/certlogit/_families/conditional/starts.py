"""Starting points from which other maxima of the penalized conditional likelihood may be reached.

The penalty acts like a few extra matched pairs, each with half a success and half a failure, and maxima differ in
which pairs those are. So draw d pairs of members, solve the concave problem with them added, and start from there.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from certlogit._base.arrays import Flags, Floats, Ints
from certlogit._families.conditional.objective import ConditionalObjective
from certlogit._families.thinning import THIN_SHARE, inclusion_probabilities, pull_rows
from certlogit._numerics.matrices import invert, step_metric
from certlogit._optimize.constraints import Fixed
from certlogit._optimize.newton import newton
from certlogit._optimize.objective import Evaluation
from certlogit._optimize.tolerances import START_TOLERANCE

# Rougher solutions often stay in the basin that they came from. Pairs that do not span the space may leave no maximum.
ROUNDS = 25
FAR_SHARE = 0.5
PARTNERS = 4  # draws of a pair's second member, of which the first that differs is taken
LEAST_PROBABILITY = 0.3  # of a stratum that is kept in a sample
MOST_LEFT_OUT = 0.05  # of the leverage


@dataclass
class _Anchored:
    """The log-likelihood plus pairs that are half won and half lost. Problem k has the k-th set of pairs."""

    objective: ConditionalObjective
    outcomes: Ints
    differences: Floats  # problems x pairs x d
    offsets: Floats
    dimension: int
    dilution: float = 1.0

    def evaluate(self, points: Floats, problems: Ints) -> Evaluation:
        usable = np.isfinite(points.sum(axis=1))
        points = np.where(usable[:, None], points, 0)
        value, gradient, information = self.objective.likelihood(points, self.outcomes[problems])
        differences = self.differences[problems]
        half = (np.matvec(differences, points) + self.offsets[problems]) / 2
        lean = np.tanh(half)
        value = np.where(usable, value - np.logaddexp(half, -half).sum(axis=1), -np.inf)
        information += (differences.mT * (1 - lean**2)[:, None] / 4) @ differences
        return Evaluation(
            value,
            gradient - np.vecmat(lean, differences) / 2,
            invert(information)[0],
            usable,
            np.full(len(points), np.nan),
        )


def extra_starts(
    objective: ConditionalObjective,
    points: Floats,
    problems: Ints,
    count: int,
    rng: np.random.Generator,
    constraint: Fixed | None,
) -> Floats:
    """B x count x d solutions, each with its own draw of pairs."""
    size = objective.dimension
    first, second = _draw_pairs(objective, points, rng.random((1 + PARTNERS, count * size)))
    differences = (objective.x[first] - objective.x[second]).reshape(-1, size, size)
    offsets = np.zeros(first.shape) if objective.offset is None else objective.offset[first] - objective.offset[second]
    owners = np.repeat(np.arange(len(points)), count)
    anchored = _Anchored(objective, problems[owners], differences, offsets.reshape(-1, size), size)
    held = constraint and constraint.take(owners)
    ends = newton(anchored, points[owners], np.arange(len(owners)), held, START_TOLERANCE, ROUNDS).points
    return ends.reshape(len(points), count, size)


@np.errstate(all="ignore")
def telling_rows(objective: ConditionalObjective, point: Floats) -> Flags | None:
    """Those of the few strata that hold nearly all of the information, and of the strata that are next in line.

    None unless the data are so nearly separated: the kernels cannot weight a stratum to stand for others.
    """
    x, strata = objective.x, objective.strata

    @cache
    def leverage(multiple: float) -> Floats:
        p = objective.merged_probabilities(multiple * point[None])[0]
        weights = objective.totals * np.fmax(p * (1 - p), 1e-300)
        means = np.array([np.bincount(strata, weights * column) for column in x.T]) / np.bincount(strata, weights)
        spread = (x - means.T[strata]) * np.sqrt(weights)[:, None]
        of_rows = np.vecdot(spread @ step_metric((spread.T @ spread)[None])[0], spread)
        return np.asarray(np.bincount(strata, of_rows), float)

    kept = inclusion_probabilities(leverage, x @ point) >= LEAST_PROBABILITY
    faithful = leverage(1.0)[~kept].sum() < MOST_LEFT_OUT * objective.dimension
    return kept[strata] if faithful and 0 < kept[strata].mean() <= THIN_SHARE else None


def pulled_pairs(objective: ConditionalObjective, point: Floats, count: int, constraint: Fixed | None) -> Floats:
    """Each start makes one row as likely as the least likely success of its stratum."""
    x, strata = objective.x, objective.strata
    eta = x @ point[0] if objective.offset is None else x @ point[0] + objective.offset
    order = np.lexsort((eta, objective.successes[0] == 0, strata))
    partner = order[np.searchsorted(strata[order], strata)]
    return pull_rows(x - x[partner], eta - eta[partner], point, objective.information(point), count, constraint)


def _draw_pairs(objective: ConditionalObjective, points: Floats, uniform: Floats) -> tuple[Ints, Ints]:
    """Pairs of rows from one stratum. Most rows are drawn by the sd of their outcome at the point, and some by their
    distance from the centre: a far row has no weight here, but may carry a maximum nearer to the origin.

    Every point uses the same random numbers, so that its starts do not depend on the batch that it is in.
    """
    order, keys = _canonical_order(objective)
    strata = objective.strata[order]
    bounds = np.flatnonzero(np.diff(strata, prepend=-1, append=-1))
    begin, end = np.repeat(bounds[:-1], np.diff(bounds)), np.repeat(bounds[1:], np.diff(bounds))
    totals = objective.totals[order]
    events = np.bincount(strata, objective.successes[0, order])
    live = ((events > 0) & (events < np.bincount(strata, totals)))[strata] & (keys[begin] != keys[end - 1])
    far = np.sqrt(totals) * np.vecdot(objective.x, objective.x)[order] * live
    pairs = np.empty((2, len(points), uniform.shape[1]), np.intp)
    for k, point in enumerate(points):
        p = objective.merged_probabilities(point[None])[0, order]
        near = (np.sqrt(totals * p * (1 - p)) + 1e-6) * live  # the floor keeps each stratum's share above rounding
        weights = near / near.sum() + FAR_SHARE * far / far.sum()
        edges = np.concatenate([[0], np.cumsum(weights)])
        first = _pick(edges, uniform[0] * edges[-1])
        low, gap = edges[begin[first]], weights[first]
        spot = low + uniform[1:] * (edges[end[first]] - low - gap)
        others = _pick(edges, spot + gap * (spot >= edges[first]))
        pairs[:, k] = first, others[(keys[others] != keys[first]).argmax(axis=0), np.arange(len(first))]
    return order[pairs[0]], order[pairs[1]]


def _pick(edges: Floats, spots: Floats) -> Ints:
    return np.minimum(np.searchsorted(edges, spots, side="right"), len(edges) - 1) - 1


def _canonical_order(objective: ConditionalObjective) -> tuple[Ints, Floats]:
    """The rows in an order, stratum by stratum, that depends on their values alone, and a key that tells them apart."""
    keys = objective.x @ np.cos(np.arange(objective.dimension))
    keys = np.round(keys if objective.offset is None else keys + np.pi * objective.offset, 9)
    marks = np.bincount(objective.strata, objective.totals * np.cos(1 + keys))
    marks = marks + math.e * np.bincount(objective.strata, objective.successes[0])
    order = np.lexsort((objective.totals, keys, objective.strata, np.round(marks, 7)[objective.strata]))
    return order, keys[order]
