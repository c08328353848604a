"""Firth problems that share their covariates, and differ in the rows present and in one last column, the border."""

from collections.abc import Iterable

import numpy as np

from certlogit._base.arrays import Flags, Floats, Ints
from certlogit._families.binomial.indicators import MOST_LEFT, as_indicator, screen
from certlogit._families.binomial.jeffreys import Jeffreys, has_more_rows
from certlogit._families.binomial.objective import RowBlock
from certlogit._families.binomial.tangent_bound import PointState
from certlogit._families.link import Link
from certlogit._numerics.matrices import invert
from certlogit._numerics.products import Block
from certlogit._optimize.objective import SCREENED


class BorderedBlock(Block):
    """A block of the shared columns with one more for each member. Packed, the border's d + 1 entries come last."""

    def __init__(self, inner: Block, border: Floats) -> None:
        self.inner, self.border, self.rows, self.edge = inner, border, inner.rows, len(inner.columns) + 1

    def combine(self, points: Floats) -> Floats:
        eta = self.inner.combine(points[:, :-1])
        eta += points[:, -1:] * self.border
        return eta

    def sums(self, values: Floats) -> Floats:
        return np.concatenate([self.inner.sums(values), np.vecdot(values, self.border)[:, None]], axis=1)

    def gram(self, weights: Floats) -> Floats:
        shared = self.inner.gram(weights).reshape(len(weights), -1)
        return np.concatenate([shared, self.sums(weights * self.border)], axis=1)

    def quadratic(self, packed: Floats) -> Floats:
        forms = self.combine(packed[:, -self.edge :])
        forms *= self.border
        forms += self.inner.quadratic(self._shared(packed))
        return forms

    def pack(self, matrices: Floats) -> Floats:
        shared = self.inner.pack(matrices[:, :-1, :-1]).reshape(len(matrices), -1)
        return np.concatenate([shared, 2 * matrices[:, -1, :-1], matrices[:, -1, -1:]], axis=1)

    def unpack(self, gram: Floats) -> Floats:
        matrices = np.empty((len(gram), self.edge, self.edge))
        matrices[:, :-1, :-1] = self.inner.unpack(self._shared(gram))
        matrices[:, -1] = matrices[:, :, -1] = gram[:, -self.edge :]
        return matrices

    def _shared(self, packed: Floats) -> Floats:
        shared = packed[:, : -self.edge]
        return shared if self.inner.paired else shared.reshape(len(packed), self.edge - 1, self.edge - 1)


class Bordered(Jeffreys):
    """`border` is P x n, or None. `totals` may be P x n too: a problem lacks the rows where it has no trials.

    It can be maximised and its points bounded, but not searched.
    """

    def __init__(
        self, columns: Floats, border: Floats | None, successes: Floats, totals: Floats, offset: Floats | None
    ) -> None:
        super().__init__(columns, successes, totals, offset)
        self.border = border
        self.dimension += border is not None

    def nonconcavity(self, points: Floats, problems: Ints) -> Floats:
        nonconcavity = np.where(self.in_batches(self._screen_borders, points, problems)[0], SCREENED, np.inf)
        for problem in np.unique(problems[nonconcavity > SCREENED]).tolist():
            members = np.flatnonzero((problems == problem) & (nonconcavity > SCREENED))
            nonconcavity[members] = self.alone(problem).nonconcavity(points[members], np.zeros_like(members))
        return nonconcavity

    def alone(self, problem: int, rows: Flags | bool = True) -> Jeffreys:
        """One problem as an ordinary objective in the same coordinates, on those of these rows that it has."""
        successes, totals = (counts[problem % len(counts)] for counts in (self.successes, self.totals))
        kept = np.flatnonzero((totals > 0) & rows)
        columns = self.columns.take(kept, axis=1)
        if self.border is not None:
            columns = np.vstack([columns, self.border[problem, kept]])
        offset = None if self.offset is None else self.offset[kept]
        return Jeffreys(columns, successes[None, kept], totals[None, kept], offset)

    def _screen_borders(self, points: Floats, problems: Ints) -> tuple[Flags]:
        """Which points pass the screen for a rare border, and can have no proof. That needs few of their rows."""
        passed = np.zeros(len(points), bool)
        if self.border is None or not has_more_rows(self.columns, self.dimension):  # it could be saturated
            return (passed,)
        information, blocks = self.information(points, problems), list(self._bordered(problems, self.border))
        inverse, log_det = invert(information)
        packed = blocks[0].pack(inverse)
        variances = np.concatenate([block.quadratic(packed) for block in blocks], axis=1)
        for at, problem in enumerate(problems.tolist()):
            rows = (self.border[problem] != 0) | (variances[at] >= MOST_LEFT)
            rows &= self.totals[problem % len(self.totals)] > 0
            few, one = self.alone(problem, rows), slice(at, at + 1)
            link = Link(few.linear_predictor(points[one]))
            local = PointState(link, information[one], inverse[one], log_det[one], variances[one, rows])
            if indicator := as_indicator(few.columns, -1):
                passed[at] = np.all(screen(few, [indicator], np.zeros(1, np.intp), local))
        for indicator in self._indicators:  # the rare covariates need all rows
            passed &= ~indicator.is_weak(information[:, :-1, :-1])
        return (passed,)

    def _by_qr(self, points: Floats, problems: Ints) -> tuple[Floats, Floats]:
        """So steep a problem is left to a single fit."""
        return np.full(len(points), -np.inf), np.zeros(points.shape)

    def _trials(self, problems: Ints) -> Iterable[RowBlock]:
        if self.border is None:
            return super()._trials(problems)
        return (RowBlock(block, self, problems) for block in self._bordered(problems, self.border))

    def _bordered(self, problems: Ints, border: Floats) -> Iterable[Block]:
        return (BorderedBlock(block, border[problems, block.rows]) for block in self.blocks.split(len(problems)))
