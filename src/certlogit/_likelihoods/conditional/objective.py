"""The conditional log-likelihood, b'T - log Z summed over strata, with or without the Jeffreys penalty."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from certlogit._base.arrays import Floats, Ints
from certlogit._likelihoods.conditional.blocks import CELLS, flat, make_blocks, merge_repeats
from certlogit._likelihoods.conditional.bound import block_doubt
from certlogit._likelihoods.conditional.fourier import Fourier
from certlogit._likelihoods.conditional.softmax import Softmax
from certlogit._likelihoods.conditional.starts import extra_starts, pulled_pairs, telling_rows
from certlogit._numerics.constraints import Fixed
from certlogit._numerics.matrices import invert
from certlogit._numerics.objective import Evaluation

Kernel = Softmax | Fourier

FARTHEST = 1e100  # a coefficient past this could overflow the linear predictor
LEAST_INFORMATION = 1e-280
# Conditions are those of the information scaled to a unit diagonal. Summed as it stands, it gives its log determinant
# to eps * condition; summed again in the coordinates that whiten it, to eps * sqrt(condition).
SOUND_CONDITION = 1e4
WORST_CONDITION = 1e22


class ConditionalObjective:
    """P outcomes of one design that share each stratum's total.

    `x` is n x d, centred within strata and whitened, and `successes` is P x n. Counts are whole numbers, and the
    log-likelihood is that of the rows expanded to one trial each.
    """

    dilution = 1.0

    def __init__(
        self, x: Floats, successes: Floats, totals: Floats, strata: Ints, offset: Floats | None, penalized: bool
    ) -> None:
        merged, self._given_rows = merge_repeats(x, successes, totals, strata, offset)
        self.x, self.successes, self.totals, self.strata, self.offset = merged
        self.penalized, self.dimension, self.cells = penalized, x.shape[1], max(self.x.size, 1)
        self.blocks = make_blocks(*merged)

    def evaluate(self, points: Floats, problems: Ints) -> Evaluation:
        return self._evaluate(points, problems, thorough=False)[0]

    def doubt(self, points: Floats, problems: Ints) -> Floats:
        """Below 1 where the objective is proved to lie under its tangent plane."""
        return self._evaluate(points, problems, thorough=True)[1]

    def extra_starts(
        self, points: Floats, problems: Ints, count: int, rng: np.random.Generator, constraint: Fixed | None = None
    ) -> Floats:
        return extra_starts(self, points, problems, count, rng, constraint)

    def thinned(self, point: Floats, problem: int) -> "ConditionalObjective | None":
        if (rows := telling_rows(self, point)) is None:
            return None
        strata = np.unique(self.strata[rows], return_inverse=True)[1]
        offset = None if self.offset is None else self.offset[rows]
        successes = self.successes[problem % len(self.successes), rows][None]
        return ConditionalObjective(self.x[rows], successes, self.totals[rows], strata, offset, self.penalized)

    def pulled_starts(self, point: Floats, count: int, constraint: Fixed | None) -> Floats:
        return pulled_pairs(self, point, count, constraint)

    def likelihood(self, points: Floats, problems: Ints) -> tuple[Floats, Floats, Floats]:
        """The log-likelihood, score and information, never penalized."""
        parts = [self._sums(self._kernels(points[part]), problems[part]) for part in self._parts(len(points))]
        value, score, information = map(np.concatenate, zip(*parts, strict=True))
        return value, score, information

    def loglik(self, points: Floats, problems: Ints) -> Floats:
        return self.likelihood(points, problems)[0]

    def information(self, points: Floats) -> Floats:
        return self.likelihood(points, np.zeros(len(points), np.intp))[2]

    def probabilities(self, points: Floats) -> Floats:
        """B x n: the probability that one member of each row is a success, given its stratum's total."""
        return self.merged_probabilities(points)[:, self._given_rows]

    def merged_probabilities(self, points: Floats) -> Floats:
        chances = np.tile(self.successes[0] / self.totals, (len(points), 1))
        for part in self._parts(len(points)):
            for kernel in self._kernels(points[part]):
                real = kernel.block.counts > 0
                chances[part, kernel.block.rows[real]] = kernel.probabilities()[:, real]
        return chances

    def _parts(self, count: int) -> list[slice]:
        size = max(1, CELLS // max((block.rows.size for block in self.blocks), default=1))
        return [slice(first, first + size) for first in range(0, max(count, 1), size)]

    def _kernels(self, points: Floats) -> Iterator[Kernel]:
        for block in self.blocks if len(points) else []:
            yield (Softmax if block.single else Fourier)(block, block.predictor(points))

    def _sums(self, kernels: Iterable[Kernel], problems: Ints) -> tuple[Floats, Floats, Floats]:
        count, size = len(problems), self.dimension
        value, score, information = np.zeros(count), np.zeros((count, size)), np.zeros((count, size, size))
        for kernel in kernels:
            y = kernel.block.outcomes(problems)
            value += kernel.loglik(y)
            score += np.matvec(flat(kernel.x), flat(kernel.residuals(y)))
            information += kernel.covariance(kernel.x)
        return value, score, (information + information.mT) / 2

    def _evaluate(self, points: Floats, problems: Ints, thorough: bool) -> tuple[Evaluation, Floats]:
        usable = np.abs(points).max(axis=1, initial=0) < FARTHEST
        points = np.where(usable[:, None], points, 0)
        with np.errstate(all="ignore"):
            if self.penalized and self.dimension:
                parts = [self._penalized(points[part], problems[part], thorough) for part in self._parts(len(points))]
                value, gradient, inverse, doubt = map(np.concatenate, zip(*parts, strict=True))
            else:
                value, gradient, information = self.likelihood(points, problems)
                inverse, doubt = invert(information)[0], np.zeros(len(points))
            usable &= np.isfinite(value + gradient.sum(axis=1) + inverse.sum(axis=(1, 2)))
        if not usable.all():
            lost = ~usable
            value[lost], gradient[lost], inverse[lost], doubt[lost] = -np.inf, 0, np.eye(self.dimension), np.inf
        variance = np.full(len(points), np.inf if self.penalized else np.nan)
        return Evaluation(value, gradient, inverse, doubt < 1, variance), doubt

    def _penalized(self, points: Floats, problems: Ints, thorough: bool) -> tuple[Floats, Floats, Floats, Floats]:
        kernels = list(self._kernels(points))
        value, gradient, information = self._sums(kernels, problems)
        root, log_det = _whiten(information, kernels)
        doubt = np.zeros(len(points))
        for kernel in kernels:
            white = _turned(kernel.x, root)
            squares = np.einsum("bdij,bdij->bij", white, white)
            gradient += np.matvec(flat(kernel.x), flat(kernel.trace_slopes(white, squares))) / 2
            doubt = np.maximum(doubt, block_doubt(kernel.block, white, squares, thorough))
        return value + log_det / 2, gradient, root @ root.mT, doubt


def _turned(x: Floats, root: Floats) -> Floats:
    return (root.mT @ flat(x)).reshape(x.shape)


def _whiten(information: Floats, kernels: Sequence[Kernel]) -> tuple[Floats, Floats]:
    """W with W'IW = 1, and log det I, which is -inf where rounding hides it."""
    diagonal = information.diagonal(0, 1, 2)
    sound = (diagonal.min(axis=1) > LEAST_INFORMATION) & (diagonal.max(axis=1) < np.inf)
    identity = np.eye(information.shape[1])
    scale = np.sqrt(np.where(sound[:, None], diagonal, 1))
    root, log_det = identity / scale[:, None], 2 * np.log(scale).sum(axis=1)
    current = information / scale[:, None] / scale[..., None]
    for last in (False, False, True):
        values, vectors = np.linalg.eigh(np.where(sound[:, None, None], current, identity))
        settled = values[:, 0] * SOUND_CONDITION > values[:, -1]
        values = np.maximum(values, 1e-14)
        root, log_det = root @ vectors / np.sqrt(values)[:, None], log_det + np.log(values).sum(axis=1)
        if last or settled.all():
            break
        current = np.sum([kernel.covariance(_turned(kernel.x, root)) for kernel in kernels], axis=0)
        sound &= np.isfinite(current).all(axis=(1, 2))
    sound &= settled & (((root * scale[..., None]) ** 2).sum(axis=(1, 2)) < WORST_CONDITION)
    return root, np.where(sound, log_det, -np.inf)
