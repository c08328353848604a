"""A proof that the penalized likelihood lies below its tangent plane at a point, though some variances exceed 2.

The rows whose bound is concave must outweigh the others. docs/methods.md derives it, in the same symbols.
"""

from typing import NamedTuple

import numpy as np

from certlogit._base.arrays import Flags, Floats
from certlogit._families.binomial.objective import Binomial
from certlogit._families.link import Link
from certlogit._numerics.matrices import invert

SCALES = (1.4, 0.4)  # s: the first suits small data, the second large data with a few far rows
FEWEST_FOR_RADIUS = 100  # rows, below which the second is not worth trying
MARGIN = 1.02  # for rounding, and to leave the checker a margin
LEAST_SUPPORT = 1e-4  # a row that is alone in its direction gives exactly none, which the solver's error can hide


class Bound(NamedTuple):
    nonconcavity: Floats  # the ratio of the convex part to the support; below 1 the proof holds
    scale: Floats
    support: Floats  # lambda


class PointState(NamedTuple):
    """What the bounds need to know of B points."""

    link: Link
    information: Floats
    inverse: Floats
    log_det: Floats
    variance: Floats  # v, of each row's log odds

    @classmethod
    def at(cls, objective: Binomial, points: Floats) -> "PointState":
        link = Link(objective.linear_predictor(points))
        information = objective.blocks.gram(link.weight * objective.totals)
        with np.errstate(all="ignore"):
            inverse, log_det = invert(information)
        return cls(link, information, inverse, log_det, objective.blocks.quadratic(inverse))

    def take(self, members: Flags) -> "PointState":
        return PointState(Link(self.link.eta[members]), *(part[members] for part in self[1:]))


def _excess(variance: Floats, p: Floats) -> Floats:
    """psi(p) / p."""
    excess: Floats = 0.5 * variance * (1.0 - p) * (1.0 - 2.0 * p) - 1.0
    return excess


def _worst_probability(variance: Floats) -> Floats:
    """The p at which psi is largest."""
    probability: Floats = 0.5 - np.sqrt(1 / 12 + 1 / 3 / variance)
    return probability


@np.errstate(all="ignore")
def best_bound(objective: Binomial, local: PointState) -> Bound:
    """The most favourable of the bounds at each point."""
    (link, _, inverse, log_det, variance), totals, count = local, objective.totals, len(local.variance)
    pull = (variance * link.half_slope() * totals) @ objective.columns.T
    pull_length = np.sqrt(np.vecdot(pull, np.matvec(inverse, pull)))
    headroom = (objective.largest_log_det - log_det) / 2
    excess, spread = _excess(variance, link.tail()), np.sqrt(variance)
    firmness = totals * link.weight * np.maximum(-excess, 0)
    member, row = np.nonzero(excess > 0)
    v, root = variance[member, row], _root(inverse)
    best = Bound(np.full(count, np.inf), np.zeros(count), np.zeros(count))
    for scale in SCALES:
        gram = root.mT @ objective.blocks.gram(firmness * np.minimum(1, scale / spread)) @ root
        support = np.linalg.eigvalsh(np.where(np.isfinite(gram), gram, 0))[:, 0] / MARGIN
        slope = support / scale - pull_length
        radius = np.where(slope > 0, (headroom + support / scale**2) / slope, np.inf)
        nearest = 1 / (1 + np.exp(abs(link.eta[member, row]) - np.sqrt(v) * radius[member]))
        p = np.minimum(nearest, _worst_probability(v))
        convex_part = np.bincount(member, totals[0, row] * v * p * _excess(v, p), count)
        nonconcavity = np.where((support > LEAST_SUPPORT) & (log_det > -np.inf), convex_part * MARGIN / support, np.inf)
        better = (nonconcavity < best.nonconcavity) & (best.nonconcavity >= 1)
        best.nonconcavity[better], best.scale[better], best.support[better] = (
            nonconcavity[better],
            scale,
            support[better],
        )
        if best.nonconcavity.max() < 1 or variance.shape[1] < FEWEST_FOR_RADIUS:
            break
    return best


def _root(inverse: Floats) -> Floats:
    """R with R R' = V, also where V is nearly singular."""
    values, vectors = np.linalg.eigh(inverse)
    root: Floats = vectors * np.sqrt(np.maximum(values, 0))[:, None, :]
    return root
