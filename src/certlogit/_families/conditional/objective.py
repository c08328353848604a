"""The conditional log-likelihood, b'T - log Z summed over strata."""

from collections.abc import Iterable, Iterator

import numpy as np

from certlogit._base.arrays import Floats, Ints
from certlogit._families.conditional.blocks import CELLS, flat, make_blocks, merge_repeats
from certlogit._families.conditional.fourier import Fourier
from certlogit._families.conditional.softmax import Softmax
from certlogit._numerics.matrices import invert
from certlogit._optimize.objective import Evaluation

Kernel = Softmax | Fourier

FARTHEST = 1e100  # a coefficient past this could overflow the linear predictor


class ConditionalObjective:
    """P outcomes of one design that share each stratum's total.

    `x` is n x d, centred within strata and whitened, and `successes` is P x n. Counts are whole numbers, and the
    log-likelihood is that of the rows expanded to one trial each.
    """

    dilution = 1.0
    variance = np.nan  # as an Evaluation has it: the curvature is exact

    def __init__(self, x: Floats, successes: Floats, totals: Floats, strata: Ints, offset: Floats | None) -> None:
        merged, self._given_rows = merge_repeats(x, successes, totals, strata, offset)
        self.x, self.successes, self.totals, self.strata, self.offset = merged
        self.dimension, self.cells = x.shape[1], max(self.x.size, 1)
        self.blocks = make_blocks(*merged)

    def evaluate(self, points: Floats, problems: Ints) -> Evaluation:
        return self._evaluate(points, problems, thorough=False)[0]

    def likelihood(self, points: Floats, problems: Ints) -> tuple[Floats, Floats, Floats]:
        """The log-likelihood, score and information, never penalized."""
        parts = [self._sums(self._kernels(points[part]), problems[part]) for part in self._parts(len(points))]
        value, score, information = map(np.concatenate, zip(*parts, strict=True))
        return value, score, information

    def loglik(self, points: Floats, problems: Ints) -> Floats:
        return self.likelihood(points, problems)[0]

    def information(self, points: Floats, problems: Ints | None = None) -> Floats:
        """It is the same for every problem."""
        return self.likelihood(points, np.zeros(len(points), np.intp))[2]

    def probabilities(self, points: Floats) -> Floats:
        """B x n: the probability that one member of each row is a success, given its stratum's total."""
        return self.merged_probabilities(points)[:, self._given_rows]

    def merged_probabilities(self, points: Floats) -> Floats:
        probabilities = np.tile(self.successes[0] / self.totals, (len(points), 1))
        for part in self._parts(len(points)):
            for kernel in self._kernels(points[part]):
                real = kernel.block.counts > 0
                probabilities[part, kernel.block.rows[real]] = kernel.probabilities()[:, real]
        return probabilities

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
            value, gradient, inverse, nonconcavity = self._derivatives(points, problems, thorough)
            usable &= np.isfinite(value + gradient.sum(axis=1) + inverse.sum(axis=(1, 2)))
        if not usable.all():
            lost = ~usable
            value[lost], gradient[lost], inverse[lost], nonconcavity[lost] = -np.inf, 0, np.eye(self.dimension), np.inf
        variance = np.full(len(points), self.variance)
        return Evaluation(value, gradient, inverse, nonconcavity < 1, variance), nonconcavity

    def _derivatives(self, points: Floats, problems: Ints, thorough: bool) -> tuple[Floats, Floats, Floats, Floats]:
        """The value, the gradient, the inverse information and the nonconcavity."""
        value, gradient, information = self.likelihood(points, problems)
        return value, gradient, invert(information)[0], np.zeros(len(points))
