"""Stacks of small symmetric matrices."""

from functools import cache, lru_cache

import numpy as np
import scipy

from certlogit._base.arrays import Floats, every, some

LARGEST_SWEPT = 15  # in size; for many small matrices, elimination along the whole stack beats a LAPACK call for each
SWEPT_PER_COLUMN = 8
NUDGE = 1e-12
WORST_CONDITION = 1e14  # after scaling to a unit diagonal; past it an inverse has no correct digit to speak of


@lru_cache(maxsize=8)
def identity(size: int) -> Floats:
    """One shared copy, which cannot be written to."""
    matrix = np.eye(size)
    matrix.flags.writeable = False
    return matrix


def invert(matrices: Floats, worst: float = WORST_CONDITION) -> tuple[Floats, Floats]:
    """Inverses and log determinants of positive definite matrices; the identity and -inf where one is singular."""
    count, size, _ = matrices.shape
    swept = size <= LARGEST_SWEPT and count >= SWEPT_PER_COLUMN * size
    inverse, log_det = _by_sweeps(matrices) if swept else _by_cholesky(matrices)
    sound = np.vecdot(inverse.diagonal(0, 1, 2), matrices.diagonal(0, 1, 2)) <= worst
    if not every(sound):
        inverse[~sound], log_det[~sound] = identity(size), -np.inf
    return inverse, log_det


def step_metric(information: Floats) -> Floats:
    """The inverse, to steer by. Far out a likelihood is flat to working precision, and needs a nudge to have one."""
    inverse, log_det = invert(information, 1 / NUDGE)
    if some(flat := log_det == -np.inf):
        diagonal = identity(information.shape[-1])
        inverse[flat] = invert(information[flat] * (1 + NUDGE * diagonal) + 1e-100 * diagonal)[0]
    return inverse


def _by_sweeps(matrices: Floats) -> tuple[Floats, Floats]:
    work = matrices.transpose(1, 2, 0).copy()
    pivots = np.empty(work.shape[1:])
    for k in range(len(work)):
        pivots[k] = work[k, k]
        work[k, k] = -1  # so that the row carries the new diagonal entry
        row = work[k] / pivots[k]
        work -= work[k, :, None] * row
        work[k] = work[:, k] = row
    inverse, log_det = np.negative(work.transpose(2, 0, 1), order="C"), np.add.reduce(np.log(pivots))
    if not every(positive := log_det > -np.inf):
        inverse[~positive] = np.nan
    return inverse, log_det


def _by_cholesky(matrices: Floats) -> tuple[Floats, Floats]:
    lapack, roots = scipy.linalg.lapack, matrices.copy()
    for root in roots.mT:  # in Fortran's order, so that both calls work in place; keywords would double their cost
        if lapack.dpotrf(root, 1, 1, 1)[1] or lapack.dtrtri(root, 1, 0, 1)[1]:
            root[:] = np.nan
    return roots @ roots.mT, np.log(roots.diagonal(0, 1, 2)).dot(_minus_twos(matrices.shape[-1]))


@cache
def _minus_twos(size: int) -> Floats:
    return np.full(size, -2.0)
