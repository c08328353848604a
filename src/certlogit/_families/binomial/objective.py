"""The log likelihood of independent binomial rows, without the binomial coefficients."""

from collections.abc import Callable, Iterable
from functools import cached_property, reduce
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from certlogit._base.arrays import Floats, Ints, some
from certlogit._families.link import Link
from certlogit._numerics.distinct import ordered_rows
from certlogit._numerics.matrices import step_metric
from certlogit._numerics.products import Block, Blocks
from certlogit._optimize.objective import Evaluation

_PLUS, _TWICE = np.array(1, np.int8), np.array(2, np.int8)
_Parts = TypeVar("_Parts", bound=tuple[np.ndarray, ...])


class RowBlock:
    """A block of rows with the counts of a batch's members, each B x k or 1 x k.

    A row is worked in the log odds of its rarer outcome, so that nothing large cancels.
    """

    __slots__ = ("block", "grouped", "offset", "rarer", "signs", "totals")

    def __init__(self, block: Block, whole: "Binomial", problems: Ints) -> None:
        rows, self.block, self.grouped = block.rows, block, whole.grouped
        self.signs, self.totals = _of(whole.signs, problems, rows).astype(float), _of(whole.totals, problems, rows)
        self.rarer = None if whole.rarer is None else _of(whole.rarer, problems, rows)
        self.offset = None if whole.offset is None else whole.offset[rows]

    def link(self, points: Floats) -> Link:
        eta = self.block.combine(points)
        if self.offset is not None:
            eta += self.offset
        eta *= self.signs
        return Link(eta)

    def loss(self, link: Link) -> Floats:
        """Minus the log likelihood."""
        loss = link.cost(self.totals, self.grouped)
        return loss if self.rarer is None else loss - np.vecdot(link.eta, self.rarer)

    def gram(self, link: Link) -> Floats:
        return self.block.gram(link.weight * self.totals if self.grouped else link.weight)

    def score(self, residuals: Floats) -> Floats:
        """The gradient, from each row's residual for one trial with its commoner outcome. It overwrites them."""
        if self.grouped:
            residuals *= self.totals
        if self.rarer is not None:
            residuals += self.rarer
        residuals *= self.signs
        return self.block.sums(residuals)


def _of(counts: NDArray[Any], problems: Ints, rows: slice) -> NDArray[Any]:
    return counts[:, rows] if len(counts) == 1 else counts[problems, rows]


class Binomial:
    """P outcomes on one design. `columns` is d x n; `successes` and `totals` are P x n, or 1 x n where shared."""

    dilution = 1.0

    def __init__(self, columns: Floats, successes: Floats, totals: Floats, offset: Floats | None = None) -> None:
        self.columns, self.successes, self.totals, self.offset = columns, successes, totals, offset
        self.dimension, self.cells = len(columns), columns.size
        self.blocks, self.grouped = Blocks(columns), some(totals != 1.0)
        flipped, self.rarer = successes > 0.0, None
        if some(flipped & (successes < totals)):
            failures = totals - successes
            flipped, self.rarer = successes > failures, np.minimum(successes, failures)
        self.signs = _PLUS - _TWICE * flipped.view(np.int8)  # in bytes, since there can be many problems

    def evaluate(self, points: Floats, problems: Ints) -> Evaluation:
        return Evaluation(*self.in_batches(self._evaluate, points, problems))

    def in_batches(
        self, function: Callable[[Floats, Ints], _Parts], points: Floats, problems: Ints
    ) -> list[np.ndarray]:
        if len(points) <= self.blocks.batch:
            return [*function(points, problems)]
        parts = [function(points[batch], problems[batch]) for batch in self.blocks.batches(len(points))]
        return [np.concatenate(part) for part in zip(*parts, strict=True)]

    def linear_predictor(self, points: Floats) -> Floats:
        eta = points @ self.columns
        if self.offset is not None:
            eta += self.offset
        return eta

    def information(self, points: Floats, problems: Ints | None = None) -> Floats:
        """X'WX at each point; of the first problem unless `problems` is given."""

        def of_batch(at: Floats, of: Ints) -> tuple[Floats]:
            gram = None
            for part in self._trials(of):
                more = part.gram(part.link(at))
                gram = more if gram is None else gram + more
            assert gram is not None
            return (part.block.unpack(gram),)

        return self.in_batches(of_batch, points, np.zeros(len(points), np.intp) if problems is None else problems)[0]

    def loglik(self, points: Floats, problems: Ints) -> Floats:
        def of_batch(at: Floats, of: Ints) -> tuple[Floats]:
            return (-reduce(np.add, (part.loss(part.link(at)) for part in self._trials(of))),)

        return self.in_batches(of_batch, points, problems)[0]

    @cached_property
    def largest_log_det(self) -> float:
        """Of the information anywhere, which it has where every probability is 1/2."""
        return float(np.linalg.slogdet(self.blocks.gram(self.totals / 4))[1][0])

    @cached_property
    def merged(self) -> Self:
        """The same objective on its distinct rows, in an order that does not depend on the data's."""
        first, number = ordered_rows(self.columns if self.offset is None else np.vstack([self.columns, self.offset]))
        order = np.argsort(number)
        starts = np.searchsorted(number[order], np.arange(len(first)))
        successes, totals = (np.add.reduceat(counts[:, order], starts, 1) for counts in (self.successes, self.totals))
        return type(self)(
            self.columns[:, first], successes, totals, None if self.offset is None else self.offset[first]
        )

    def _evaluate(self, points: Floats, problems: Ints) -> Evaluation:
        sums: tuple[Floats, ...] = ()
        for part in self._trials(problems):
            link = part.link(points)
            more = part.loss(link), part.gram(link), part.score(-link.probability)
            sums = tuple(map(np.add, sums, more)) if sums else more
        loss, gram, score = sums
        inverse = step_metric(part.block.unpack(gram))
        return Evaluation(-loss, score, inverse, np.ones(len(points), bool), np.full(len(points), np.nan))

    def _trials(self, problems: Ints) -> Iterable[RowBlock]:
        return (RowBlock(block, self, problems) for block in self.blocks.split(len(problems)))
