"""The binomial log likelihood with Firth's penalty, half the log determinant of the information."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from certlogit._base.arrays import Floats, Ints, every, some
from certlogit._families.binomial.indicators import Indicator, find_indicators, screen
from certlogit._families.binomial.objective import Binomial, RowBlock
from certlogit._families.binomial.sampling import sample_rows
from certlogit._families.binomial.tangent_bound import PointState, best_bound
from certlogit._families.thinning import THIN_SHARE, pull_rows
from certlogit._numerics.matrices import invert, step_metric
from certlogit._numerics.outliers import remoteness, typical_sizes
from certlogit._numerics.products import Block
from certlogit._optimize.constraints import Fixed
from certlogit._optimize.newton import newton
from certlogit._optimize.objective import SCREENED, Evaluation
from certlogit._optimize.tolerances import START_TOLERANCE

CONCAVE_VARIANCE = 1.99  # the bound is concave up to 2; the rest allows for the solver's last step
KEPT_CELLS = 1 << 22  # with more, the link is computed twice rather than stored
FEW_ROWS = 500
BOUND_CELLS = 1 << 17
SOUND_CONDITION = 1e9  # of the information; its log determinant is good to this times the rounding unit
DRAWN_CELLS = 1 << 21
START_ROUNDS = 60
# (focus, leverage, daring): rows are drawn with probability exp(-focus |x'b|) remoteness^daring, and get that leverage.
# A small leverage reaches maxima far out, which constrained fits often have. No one recipe finds them all.
RECIPES = np.array(
    [(0.5, 1, 0), (0.15, 0.2, -2), (0, 0.5, 2), (0, 0.3, 0), (0.15, 0.5, 0), (0.15, 0.07, 0), (0, 0.5, -1)]
)


def has_more_rows(columns: Floats, count: int) -> bool:
    """Whether the first few rows already hold more than `count` distinct ones."""
    return len(set(map(bytes, columns[:, : 2 * count].T.copy() + 0.0))) > count


def _gradient(slopes: Iterable[tuple[RowBlock, Floats, Floats]], packed: Floats) -> tuple[Floats, Floats]:
    """From each block's probabilities and half slopes, and the packed inverse. Also gives the largest variance."""
    found = None
    for part, probability, half_slope in slopes:
        variance = part.block.quadratic(packed)
        largest = np.maximum.reduce(variance, 1)
        variance *= half_slope
        variance -= probability
        gradient = part.score(variance)
        found = (gradient, largest) if found is None else (found[0] + gradient, np.maximum(found[1], largest))
    assert found is not None
    return found


class Jeffreys(Binomial):
    """Its curvature is the information's, which is right to within the leverages. All problems share `totals`."""

    def __init__(self, columns: Floats, successes: Floats, totals: Floats, offset: Floats | None = None) -> None:
        super().__init__(columns, successes, totals, offset)
        # The penalty acts like d more observations, which outweigh data whose weights are small fractions.
        if self.grouped and (observations := float(totals.sum(axis=1).max())) < self.dimension:
            self.dilution = 1 + self.dimension / observations

    def _evaluate(self, points: Floats, problems: Ints) -> Evaluation:
        keep, kept = len(points) * self.columns.shape[1] <= KEPT_CELLS, []
        sums: tuple[Floats, ...] = ()
        for part in self._trials(problems):
            link = part.link(points)
            loss, gram = part.loss(link), part.gram(link)
            sums = (sums[0] + loss, sums[1] + gram) if sums else (loss, gram)
            if keep:
                kept.append((part, link.probability, link.half_slope()))
        information = part.block.unpack(sums[1])
        inverse, log_det = invert(information, SOUND_CONDITION)
        gradient, largest = _gradient(kept or self._slopes(points, problems), part.block.pack(inverse))
        if some(steep := log_det == -np.inf):
            log_det[steep], gradient[steep] = self._by_qr(points[steep], problems[steep])
            inverse[steep], largest[steep] = step_metric(information[steep]), np.inf
        if self.dilution > 1:
            inverse = inverse / self.dilution
        return Evaluation(0.5 * log_det - sums[0], gradient, inverse, largest < CONCAVE_VARIANCE, largest)

    def _slopes(self, points: Floats, problems: Ints) -> Iterator[tuple[RowBlock, Floats, Floats]]:
        for part in self._trials(problems):
            link = part.link(points)
            yield part, link.probability, link.half_slope()

    def _by_qr(self, points: Floats, problems: Ints) -> tuple[Floats, Floats]:
        """log det I and the gradient, where weights differ so widely that forming I loses the small ones."""
        log_det, gradient = np.empty(len(points)), np.empty(points.shape)
        size = max(1, DRAWN_CELLS // self.cells)
        for part in (slice(first, first + size) for first in range(0, len(points), size)):
            trials = RowBlock(Block(self.columns, slice(None)), self, problems[part])
            link = trials.link(points[part])
            roots = np.sqrt(np.nan_to_num(link.weight) * self.totals)
            order = np.argsort(-roots, axis=1)  # heavy rows first, or their rounding would swamp the light ones
            order = order[:, : max(self.dimension, np.count_nonzero(roots, axis=1).max())]
            q, r = np.linalg.qr(np.take_along_axis(roots, order, 1)[..., None] * self.columns.T[order])
            pivots, leverage = abs(r.diagonal(0, 1, 2)), np.zeros(roots.shape)
            np.put_along_axis(leverage, order, np.vecdot(q, q), 1)
            sound = (pivots > 1e-13 * np.linalg.norm(r, axis=1) + 1e-140).all(axis=1)
            log_det[part] = np.where(sound, 2 * np.log(pivots).sum(axis=1), -np.inf)
            residuals = np.nan_to_num(leverage * (0.5 - link.probability) / self.totals) - link.probability
            gradient[part] = trials.score(residuals)
        return log_det, gradient

    @cached_property
    def saturated(self) -> bool:
        """With as many distinct rows as columns, the objective is a sum of strictly concave terms."""
        if not self.dimension:
            return False
        return not has_more_rows(self.columns, self.dimension) and self.merged.columns.shape[1] == self.dimension

    def nonconcavity(self, points: Floats, problems: Ints) -> Floats:
        if self.saturated:
            return np.zeros(len(points))
        size = max(1, BOUND_CELLS // self.columns.shape[1])
        parts = (slice(first, first + size) for first in range(0, len(points), size))
        return np.concatenate([self._nonconcavity(points[part], problems[part]) for part in parts])

    def _nonconcavity(self, points: Floats, problems: Ints) -> Floats:
        local, nonconcavity = PointState.at(self, points), np.zeros(len(points))
        calm, hopeless = screen(self, self._indicators, problems, local)
        nonconcavity[hopeless] = np.inf
        # A limit can pull even a pure indicator's rows in far enough for a proof, and on few rows trying is cheap.
        if some(rest := ~hopeless | (self.columns.shape[1] <= FEW_ROWS)):
            ratio = best_bound(self, local if every(rest) else local.take(rest)).nonconcavity
            nonconcavity[rest] = np.where(hopeless[rest] & (ratio >= 1), np.inf, ratio)
        return np.where(calm, np.minimum(nonconcavity, SCREENED), nonconcavity)

    @cached_property
    def _indicators(self) -> list[Indicator]:
        return find_indicators(self.columns)

    def extra_starts(
        self, points: Floats, problems: Ints, count: int, rng: np.random.Generator, constraint: Fixed | None
    ) -> Floats:
        """Ordinary fits in which d rows, drawn at random, carry all the leverage.

        A stationary point is an ordinary fit with h/2 successes and failures added to each row, so maxima differ in
        which rows have the leverage h.
        """
        merged, seed = self.merged, int(rng.integers(1 << 62))
        length = merged.columns.shape[1]
        starts = np.empty((len(points), count, self.dimension))
        draws = min(count, max(1, DRAWN_CELLS // length))
        size = max(1, DRAWN_CELLS // (draws * length))
        for draw in range(0, count, draws):
            # Every member sees the same random numbers, so that its answer does not depend on its batch.
            noise = np.random.default_rng([seed, draw]).gumbel(size=(min(draws, count - draw), length))
            for first in range(0, len(points), size):
                part = slice(first, first + size)
                fixed = constraint and constraint.take(part)
                starts[part, draw : draw + draws] = merged._levered_fits(points[part], problems[part], noise, fixed)
        return starts

    def thinned(self, point: Floats, problem: int) -> "Jeffreys | None":
        merged = self.merged
        rows, weights = sample_rows(merged, point)
        if len(rows) > THIN_SHARE * self.columns.shape[1]:
            return None
        successes, totals = (counts[problem % len(counts), rows] for counts in (merged.successes, merged.totals))
        offset = None if merged.offset is None else merged.offset[rows]
        return Jeffreys(merged.columns[:, rows], (successes * weights)[None], (totals * weights)[None], offset)

    def pulled_starts(self, point: Floats, count: int, constraint: Fixed | None) -> Floats:
        eta = self.linear_predictor(point)[0]
        return pull_rows(self.columns.T, eta, point, self.information(point), count, constraint)

    @cached_property
    def _remoteness(self) -> Floats:
        return remoteness(self.columns, typical_sizes(self.columns))

    def _levered_fits(self, points: Floats, problems: Ints, noise: Floats, constraint: Fixed | None) -> Floats:
        count, length = noise.shape
        focus, share, daring = RECIPES[np.arange(count) % len(RECIPES)].T
        keys = (
            noise
            + daring[:, None] * np.log(self._remoteness)
            - focus[:, None] * abs(self.linear_predictor(points))[:, None]
        )
        chosen = np.argpartition(-keys.reshape(-1, length), self.dimension - 1, axis=1)[:, : self.dimension]
        # The other rows get a little, since the chosen ones alone may not span the columns.
        leverage = np.tile(0.01 / length / self._remoteness**2, (len(chosen), 1))
        np.put_along_axis(leverage, chosen, np.tile(share, len(points))[:, None], axis=1)
        owner = np.repeat(np.arange(len(points)), count)
        successes = self.successes[problems[owner]] if len(self.successes) > 1 else self.successes
        augmented = Binomial(self.columns, successes + leverage / 2, self.totals + leverage, self.offset)
        fixed = constraint and constraint.take(owner)
        fits = newton(augmented, points[owner], np.arange(len(owner)), fixed, START_TOLERANCE, START_ROUNDS)
        return fits.points.reshape(len(points), count, -1)
