"""What a linear combination of the coefficients does as the likelihood nears its supremum."""

from dataclasses import replace
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from certlogit._base.arrays import Floats, Ints
from certlogit._base.progress import progress
from certlogit._design.exact import compare, rational_matrix
from certlogit._numerics.distinct import distinct_rows
from certlogit._numerics.rational import Vector, dot, stack
from certlogit._separation.cone import Cancellation, Cone


class Limit(StrEnum):
    """What a coefficient does as the likelihood nears its supremum. Each member equals its string.

    Attributes
    ----------
    FINITE : "finite"
        It settles at a finite value.
    PLUS : "+inf"
        It grows without bound.
    MINUS : "-inf"
        It falls without bound.
    UNDETERMINED : "undetermined"
        It can go either way, or its column is aliased.

    Examples
    --------
    >>> import certlogit as cl
    >>> cl.separation("y ~ t", {"y": [0, 1], "t": [1, 2]}).limits["t"] == cl.Limit.PLUS == "+inf"
    True
    """

    FINITE = "finite"
    PLUS = "+inf"
    MINUS = "-inf"
    UNDETERMINED = "undetermined"

    def __repr__(self) -> str:
        return repr(self.value)


class Evidence(NamedTuple):
    """For each sign, a direction of the cone that gives the combination that sign, or the proof that none does."""

    positive: Vector | Cancellation
    negative: Vector | Cancellation

    @property
    def limit(self) -> Limit:
        if isinstance(self.negative, Cancellation):
            return Limit.PLUS
        return Limit.MINUS if isinstance(self.positive, Cancellation) else Limit.UNDETERMINED


class Tendencies:
    """Questions about the whole of one cone. Directions found for one question are tried on the next."""

    def __init__(self, cone: Cone) -> None:
        self.cone, self.directions = cone, [cone.direction]

    def evidence(self, combination: Vector) -> Evidence | None:
        """None where the combination is zero throughout the cone, and so has a finite estimate."""
        if not any(dot(combination, vector) for vector in self.cone.span):
            return None
        return Evidence(self._seek(combination), self._seek([-entry for entry in combination]))

    def of_rows(self, rows: Floats, others: Floats | None = None) -> Floats:
        """For each row of the design's width: 0 where its limit is finite, and otherwise inf, -inf or NaN.

        `others` are subtracted from the rows exactly: a rounded difference would fall off a face of the cone.
        """
        if not self.cone.span or not len(rows):
            return np.zeros(len(rows))
        rows = np.stack([rows, np.zeros_like(rows) if others is None else others])
        first, number = distinct_rows([*rows[0].T, *rows[1].T])
        rows = rows[:, first]
        pending, limits = np.arange(len(first)), np.zeros(len(first))
        pending = pending[np.any([self._signs(rows, pending, vector) for vector in self.cone.span], axis=0)]
        side = self._signs(rows, np.arange(len(first)), self.cone.direction)
        limits[pending], tried = np.nan, 0
        with progress("Finding the limits", len(pending)) as advance:
            while len(pending):
                before = len(pending)
                if tried < len(self.directions):  # a row that changes sign in the cone is undetermined
                    pending = pending[self._signs(rows, pending, self.directions[tried]) * side[pending] > 0]
                    tried += 1
                else:
                    certain = self._certain(rows * side[:, None], pending)
                    limits[certain], pending = np.inf * side[certain], np.setdiff1d(pending, certain)
                advance(before - len(pending))
        return limits[number]

    def _certain(self, rows: Floats, pending: Ints) -> Ints:
        """Rows that are never negative on the cone, by the proof for the first; none if that finds a new direction."""
        cone = self.cone
        plus, minus = (rational_matrix(part[pending[:1]][:, cone.inequalities.columns]) for part in rows)
        found = self._seek((minus - plus).entries())
        if not isinstance(found, Cancellation):
            return pending[:0]
        if len(found.rows) <= len(cone.span):
            return pending[:1]
        span = stack(cone.span, cone.width)
        for face in ((span * stack(found.rows[:-1], cone.width).transpose()).inv() * span).tolist():
            pending = pending[self._signs(rows, pending, face) >= 0]
        return pending

    def _seek(self, goal: Vector) -> Vector | Cancellation:
        if known := next((direction for direction in self.directions if dot(goal, direction) > 0), None):
            return known
        found = self.cone.strict_direction(goal)
        if not isinstance(found, Cancellation):
            self.directions.append(found)
        return found

    def _signs(self, rows: Floats, which: Ints, vector: Vector) -> Ints:
        inequalities = self.cone.inequalities
        design = replace(inequalities.design, matrix=rows.reshape(-1, rows.shape[2]), exact_factors={})
        return compare(design, which, which + rows.shape[1], inequalities.columns, vector)
