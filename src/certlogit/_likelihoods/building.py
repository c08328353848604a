"""The objective that a design calls for, and where to start on it."""

from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from certlogit._base.arrays import HALF, ONE, Floats, every
from certlogit._base.errors import InputError
from certlogit._design.basis import Basis
from certlogit._design.design import Design
from certlogit._likelihoods.binomial import Binomial
from certlogit._likelihoods.jeffreys import Jeffreys
from certlogit._numerics.distinct import share_distinct

if TYPE_CHECKING:
    from certlogit._likelihoods.conditional.objective import ConditionalObjective

Likelihood: TypeAlias = "Binomial | ConditionalObjective"

MERGE_FROM = 3000  # rows
PROBE = 1000
BOLDEST_START = 8  # in log odds, for any row


def build_objective(design: Design, basis: Basis, penalized: bool, outcomes: Floats | None = None) -> Likelihood:
    """One problem for each row of `outcomes`, which are the design's own successes unless given."""
    successes = design.successes[None] if outcomes is None else outcomes
    if design.strata is not None:
        from certlogit._likelihoods.conditional.objective import ConditionalObjective

        if (design.totals % 1).any() or (successes % 1).any():
            raise InputError("With strata, a weight repeats a row within its stratum, so it must be a whole number.")
        return ConditionalObjective(basis.columns.T, successes, design.totals, design.strata, design.offset, penalized)
    objective = (Jeffreys if penalized else Binomial)(basis.columns, successes, design.totals[None], design.offset)
    length = len(design.totals)
    if length >= MERGE_FROM and len(basis.columns) and share_distinct(basis.columns[:, :: length // PROBE]) < 0.8:
        return objective.merged
    return objective


def first_guess(design: Design, basis: Basis, outcomes: Floats | None = None) -> Floats:
    """A start for each problem."""
    successes = design.successes[None] if outcomes is None else outcomes
    columns, totals = basis.columns, design.totals
    if design.strata is not None or not len(columns):
        return np.zeros((len(successes), len(columns)))
    if design.offset is None and design.intercept is not None and every(totals == ONE):
        # With the problems on the last axis, a single one is worked in plain numbers, which is quicker.
        guess = _discriminant(basis, totals, design.successes if outcomes is None else outcomes.T)
        return guess.T.reshape(-1, len(columns))
    rate = (successes.sum(axis=1, keepdims=True) + 0.5) / (totals.sum() + 1)
    level = np.log(rate / (1 - rate)) - (0 if design.offset is None else design.offset)
    return np.asarray(np.broadcast_to(level, successes.shape) @ columns.T @ basis.gram_inverse)


def _discriminant(basis: Basis, ones: Floats, successes: Floats) -> Floats:
    """Fisher's discriminant, then one scoring step with equal weights. Together they save about two rounds."""
    columns, inverse, (width, size) = basis.columns, basis.gram_inverse, basis.columns.shape
    lean = successes - HALF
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
    fitted += ONE
    np.subtract(HALF, np.reciprocal(fitted, fitted), fitted)  # p - 1/2
    # The step cannot overshoot by much, as long as the weight is taken to be over half the largest there can be.
    lean -= fitted
    lean /= np.maximum(0.25 - np.vecdot(fitted.T, fitted.T) / size, 0.13)
    eta += lean
    guess: Floats = inverse.dot(columns.dot(eta))
    return guess
