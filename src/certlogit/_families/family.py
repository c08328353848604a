"""A fit is a family and a penalty. Together they give the objective, where to start on it, and its name."""

from abc import ABC, abstractmethod
from enum import Enum
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from certlogit._base.arrays import Floats, every
from certlogit._base.errors import InputError
from certlogit._design.basis import Basis
from certlogit._design.design import Design
from certlogit._families.binomial.jeffreys import Jeffreys
from certlogit._families.binomial.objective import Binomial
from certlogit._numerics.distinct import share_distinct

if TYPE_CHECKING:
    from certlogit._families.conditional.objective import ConditionalObjective

Likelihood: TypeAlias = "Binomial | ConditionalObjective"

MERGE_FROM = 3000  # rows
PROBE = 1000
BOLDEST_START = 8  # in log odds, for any row


class Penalty(Enum):
    """Its value goes before the word "likelihood"."""

    NONE = ""
    JEFFREYS = "penalized "

    def in_users_units(self, basis: Basis) -> float:
        """What a value of the objective gains in the user's coefficients: a determinant depends on the units."""
        return -basis.log_det if self is Penalty.JEFFREYS else 0.0


class Family(ABC):
    """How outcomes are distributed. There is one problem for each row of `outcomes`, or else the design's own."""

    adjective: str  # goes before the word "likelihood"
    has_strata: bool  # which absorb the intercept, so that the model gives no risks

    @abstractmethod
    def objective(
        self, design: Design, basis: Basis, penalty: Penalty, outcomes: Floats | None = None
    ) -> Likelihood: ...

    def first_guess(self, design: Design, basis: Basis, outcomes: Floats | None = None) -> Floats:
        return np.zeros((1 if outcomes is None else len(outcomes), len(basis.columns)))


class BinomialFamily(Family):
    adjective, has_strata = "", False

    def objective(self, design: Design, basis: Basis, penalty: Penalty, outcomes: Floats | None = None) -> Binomial:
        successes, length = design.successes[None] if outcomes is None else outcomes, len(design.totals)
        kind = Jeffreys if penalty is Penalty.JEFFREYS else Binomial
        objective = kind(basis.columns, successes, design.totals[None], design.offset)
        if length >= MERGE_FROM and len(basis.columns) and share_distinct(basis.columns[:, :: length // PROBE]) < 0.8:
            return objective.merged
        return objective

    def first_guess(self, design: Design, basis: Basis, outcomes: Floats | None = None) -> Floats:
        successes, columns, totals = (
            design.successes[None] if outcomes is None else outcomes,
            basis.columns,
            design.totals,
        )
        if not len(columns):
            return super().first_guess(design, basis, outcomes)
        if design.offset is None and design.intercept is not None and every(totals == 1.0):
            # With the problems on the last axis, a single one is worked in plain numbers, which is quicker.
            guess = _discriminant(basis, totals, design.successes if outcomes is None else outcomes.T)
            return guess.T.reshape(-1, len(columns))
        rate = (successes.sum(axis=1, keepdims=True) + 0.5) / (totals.sum() + 1)
        level = np.log(rate / (1 - rate)) - (0 if design.offset is None else design.offset)
        return np.asarray(np.broadcast_to(level, successes.shape) @ columns.T @ basis.gram_inverse)


class ConditionalFamily(Family):
    adjective, has_strata = "conditional ", True

    def objective(self, design: Design, basis: Basis, penalty: Penalty, outcomes: Floats | None = None) -> Likelihood:
        from certlogit._families.conditional.jeffreys import ConditionalJeffreys
        from certlogit._families.conditional.objective import ConditionalObjective

        assert design.strata is not None
        successes = design.successes[None] if outcomes is None else outcomes
        if (design.totals % 1).any() or (successes % 1).any():
            raise InputError("With strata, a weight repeats a row within its stratum, so it must be a whole number.")
        kind = ConditionalJeffreys if penalty is Penalty.JEFFREYS else ConditionalObjective
        return kind(basis.columns.T, successes, design.totals, design.strata, design.offset)


BINOMIAL, CONDITIONAL = BinomialFamily(), ConditionalFamily()


def family_of(design: Design) -> Family:
    return BINOMIAL if design.strata is None else CONDITIONAL


def _discriminant(basis: Basis, ones: Floats, successes: Floats) -> Floats:
    """Fisher's discriminant, then one scoring step with equal weights. Together they save about two rounds."""
    columns, inverse, (width, size) = basis.columns, basis.gram_inverse, basis.columns.shape
    lean = successes - 0.5
    lean *= size / (size + width)  # as if every row had the same leverage
    rate = ones.dot(lean) / size + 0.5
    variance, moments = rate * (1 - rate), columns.dot(lean - (rate - 0.5))
    slopes = inverse.dot(moments)
    explained = np.minimum(np.vecdot(slopes.T, moments.T) / (size * variance), 0.5)
    eta = slopes.T.dot(columns).T  # laid out as the successes are
    factor = 1 / np.maximum((1 - explained) * variance, np.maximum.reduce(abs(eta)) / BOLDEST_START)
    eta *= factor
    eta += np.log(rate / (1 - rate)) - explained * factor * (0.5 - rate)
    fitted = np.exp(eta)
    fitted += 1.0
    np.subtract(0.5, np.reciprocal(fitted, fitted), fitted)  # p - 1/2
    # The step cannot overshoot by much, as long as the weight is taken to be over half the largest there can be.
    lean -= fitted
    lean /= np.maximum(0.25 - np.vecdot(fitted.T, fitted.T) / size, 0.13)
    eta += lean
    guess: Floats = inverse.dot(columns.dot(eta))
    return guess
