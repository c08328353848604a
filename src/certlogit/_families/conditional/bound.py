"""A proof that the penalized conditional likelihood lies below its tangent plane at a point.

With A the inverse information there, and as log det is concave, the objective is at most loglik + tr(A Cov T) / 2 plus
a constant, and touches that bound at the point. Let any two values of T in one stratum be within R of each other in
the metric A, and Z = T - E T. The second derivative of tr(A Cov T) along u is at most E[Z'AZ (u'Z)^2] <= R^2 Var u'T,
and that of loglik is -Var u'T. So the bound is concave if R^2 <= 2.

Two subsets of size m differ by at most min(m, n - m) swaps, so R is at most that many times the widest pair of rows.
That is far too cautious for a large stratum, which behaves like independent rows with an intercept of their own. One
whose widest pair passes, as those rows would need to, is screened: not proved, and not searched.
"""

import numpy as np

from certlogit._base.arrays import Floats
from certlogit._families.conditional.blocks import StrataBlock
from certlogit._optimize.objective import SCREENED

CONCAVE_REACH = 1.99  # of R^2; the rest allows for the solver's last step
ALL_PAIRS_UP_TO = 64  # members


def block_nonconcavity(block: StrataBlock, white: Floats, squares: Floats, thorough: bool) -> Floats:
    """R^2 as a share of what the proof allows, from the rows in the metric A and their squared lengths."""
    counts = block.counts
    if block.single:
        white, squares, counts = white.mT, squares.mT, counts.T
    if not thorough:
        widest = 4 * squares.max(axis=2)
    elif counts.shape[1] <= ALL_PAIRS_UP_TO:
        rows = white.transpose(0, 2, 3, 1)
        widest = (squares[..., None] + squares[:, :, None] - 2 * rows @ rows.mT).max(axis=(2, 3))
    else:
        widest = 4 * ((white - white.mean(axis=3, keepdims=True)) ** 2).sum(axis=1).max(axis=2)
    swaps = np.minimum(block.chosen, counts.sum(axis=1) - block.chosen)
    reach = swaps**2 * widest / CONCAVE_REACH
    nonconcavity: Floats = np.where(widest < CONCAVE_REACH, np.minimum(reach, SCREENED), reach).max(axis=1)
    return nonconcavity
