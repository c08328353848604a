"""The log likelihood of independent binomial rows, without the binomial coefficients."""

from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from typing import NamedTuple, Self, TypeVar

import numpy as np

from certlogit._base.arrays import HALF, ONE, Floats, Ints
from certlogit._numerics.distinct import distinct_rows
from certlogit._numerics.matrices import step_metric
from certlogit._numerics.objective import Evaluation
from certlogit._numerics.products import Block, Blocks

_Parts = TypeVar("_Parts", bound=tuple[np.ndarray, ...])

NOTHING = np.zeros(())
LARGEST_LOG_ODDS = 700.0  # whose odds do not overflow


class Link(NamedTuple):
    """The logistic function at B x k linear predictors, to full relative accuracy."""

    eta: Floats
    odds: Floats
    chance: Floats
    weight: Floats  # p (1 - p)

    @classmethod
    def at(cls, eta: Floats) -> "Link":
        beyond = np.count_nonzero(eta > LARGEST_LOG_ODDS)
        odds = np.exp(np.minimum(eta, LARGEST_LOG_ODDS) if beyond else eta)
        total = odds + ONE
        chance = odds / total
        weight = np.divide(chance, total, total)
        if beyond:
            weight[eta > LARGEST_LOG_ODDS] = 0
        return cls(eta, odds, chance, weight)

    @property
    def tail(self) -> Floats:
        """The probability of the less likely outcome."""
        tail: Floats = self.weight / np.maximum(self.chance, ONE - self.chance)
        return tail

    @property
    def half_slope(self) -> Floats:
        """Half the derivative of the weight, p (1 - p) (1/2 - p)."""
        slope: Floats = HALF - self.chance
        slope *= self.weight
        return slope


class Binomial:
    """P outcomes on one design. `columns` is d x n; `successes` and `totals` are P x n, or 1 x n where shared.

    Each row is worked out in the log odds of its rarer outcome, so that nothing large cancels.
    """

    def __init__(self, columns: Floats, successes: Floats, totals: Floats, offset: Floats | None = None) -> None:
        self.columns, self.successes, self.totals, self.offset = columns, successes, totals, offset
        self.dimension, self.cells = len(columns), columns.size
        self.blocks = Blocks(columns)
        failures = totals - successes
        rarer = np.minimum(successes, failures)
        self._rarer = rarer if np.count_nonzero(rarer > 0) else None
        self._signs = np.copysign(ONE, np.subtract(failures, successes, failures), failures)
        self._grouped = bool(np.count_nonzero(totals != ONE))

    def evaluate(self, points: Floats, problems: Ints) -> Evaluation:
        if len(points) <= self.blocks.batch:
            return self._evaluate(points, problems)
        return Evaluation(*self.in_batches(self._evaluate, points, problems))

    def in_batches(
        self, function: Callable[[Floats, Ints], _Parts], points: Floats, problems: Ints
    ) -> list[np.ndarray]:
        parts = [function(points[batch], problems[batch]) for batch in self.blocks.batches(len(points))]
        return [np.concatenate(part) for part in zip(*parts, strict=True)]

    def linear_predictor(self, points: Floats, block: Block | None = None) -> Floats:
        eta = block.combine(points) if block else points @ self.columns
        if self.offset is not None:
            eta += self.offset[block.rows] if block else self.offset
        return eta

    def information(self, points: Floats, problems: Ints | None = None) -> Floats:
        """X'WX at each point; of the first problem unless `problems` is given."""
        problems = np.zeros(len(points), np.intp) if problems is None else problems
        blocks = self._split(problems)
        grams = (self._gram(Link.at(self.linear_predictor(points, block)), problems, block) for block in blocks)
        return blocks[0].unpack(reduce(np.add, grams))

    def loglik(self, points: Floats, problems: Ints) -> Floats:
        def of_batch(at: Floats, of: Ints) -> tuple[Floats]:
            return (reduce(np.add, (self._value(self._link(at, of, block), of, block) for block in self._split(of))),)

        return self.in_batches(of_batch, points, problems)[0]

    @cached_property
    def largest_log_det(self) -> float:
        """Of the information anywhere, which it has where every probability is 1/2."""
        return float(np.linalg.slogdet(self.blocks.gram(self.totals / 4))[1][0])

    @cached_property
    def merged(self) -> Self:
        """The same objective on its distinct rows, in an order that does not depend on the data's."""
        first, number = distinct_rows(self.columns if self.offset is None else [*self.columns, self.offset])
        order = np.argsort(number)
        starts = np.searchsorted(number[order], np.arange(len(first)))
        successes, totals = (np.add.reduceat(counts[:, order], starts, 1) for counts in (self.successes, self.totals))
        return type(self)(
            self.columns[:, first], successes, totals, None if self.offset is None else self.offset[first]
        )

    def _evaluate(self, points: Floats, problems: Ints) -> Evaluation:
        blocks = self._split(problems)
        value = gram = score = NOTHING
        for block in blocks:
            link = self._link(points, problems, block)
            value, gram = add(value, self._value(link, problems, block)), add(gram, self._gram(link, problems, block))
            score = add(score, self._score(-link.chance, problems, block))
        inverse = step_metric(blocks[0].unpack(gram))
        return Evaluation(value, score, inverse, np.ones(len(points), bool), np.full(len(points), np.nan))

    def _split(self, problems: Ints) -> Sequence[Block]:
        return self.blocks.split(len(problems))

    def _link(self, points: Floats, problems: Ints, block: Block) -> Link:
        """Of each row's rarer outcome."""
        eta = self.linear_predictor(points, block)
        eta *= _of(self._signs, problems, block)
        return Link.at(eta)

    def _value(self, link: Link, problems: Ints, block: Block) -> Floats:
        cost = np.log1p(link.odds)
        np.maximum(cost, link.eta, out=cost)  # where the odds were capped
        value: Floats = -np.vecdot(cost, _of(self.totals, problems, block))
        if self._rarer is not None:
            value += np.vecdot(link.eta, _of(self._rarer, problems, block))
        return value

    def _gram(self, link: Link, problems: Ints, block: Block) -> Floats:
        return block.gram(link.weight * _of(self.totals, problems, block) if self._grouped else link.weight)

    def _score(self, residuals: Floats, problems: Ints, block: Block) -> Floats:
        """The gradient, from each row's residual for a trial with its commoner outcome. It overwrites them."""
        if self._grouped:
            residuals *= _of(self.totals, problems, block)
        if self._rarer is not None:
            residuals += _of(self._rarer, problems, block)
        residuals *= _of(self._signs, problems, block)
        return block.sums(residuals)


def add(total: Floats, part: Floats) -> Floats:
    """For sums over blocks that start from NOTHING, and so cost no call where there is one block."""
    return part if total is NOTHING else total + part


def _of(counts: Floats, problems: Ints, block: Block) -> Floats:
    return counts[:, block.rows] if len(counts) == 1 else counts[problems, block.rows]
