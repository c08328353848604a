"""Starts for each predictor's two fits, so near their ends that one to three evaluations finish them.

All are reached from the shared fit without a predictor. With r the predictor less its weighted regression on the
covariates, the log odds move along t r. That is solved for t exactly in the few rows where r is large, such as the
carriers of a rare variant, and by a polynomial in the others. The covariates then take one Newton step.
"""

from typing import NamedTuple

import numpy as np

from certlogit._base.arrays import Flags, Floats, Ints
from certlogit._design.basis import Basis
from certlogit._design.design import Design
from certlogit._families.family import Penalty
from certlogit._families.link import Link
from certlogit._fit.profile_likelihood import ProfileLikelihood
from certlogit._numerics.products import Blocks
from certlogit._scan.fits import Starts

LARGE = 0.3  # the change in a row's log odds, for one standard error of t, from which the polynomial will not do
LINE_ROUNDS = 8
LONGEST_STEP = 2  # in the log odds of any row
CELLS = 1 << 17


class NullFit(NamedTuple):
    """The Firth fit on the covariates alone, and what each row has there for one trial."""

    point: Floats
    inverse: Floats
    eta: Floats
    probability: Floats
    weight: Floats
    half_slope: Floats
    bend: Floats  # the second derivative of the weight
    relief: Floats  # what the covariates' share of the penalty takes from the weight
    residual: Floats  # for all of the row's trials, and with its share of the penalty

    @classmethod
    def of(cls, design: Design, basis: Basis) -> "NullFit":
        likelihood = ProfileLikelihood(design, basis, Penalty.JEFFREYS)
        link = Link(likelihood.point @ basis.columns + (0 if design.offset is None else design.offset))
        variance = Blocks(basis.columns).quadratic(likelihood.inverse[None])[0]
        residual = design.successes - design.totals * (link.probability - variance * link.half_slope())
        bend = link.weight * (1 - 6 * link.weight)
        derivatives = link.weight, link.half_slope(), bend, variance * bend / 2
        return cls(likelihood.point, likelihood.inverse, link.eta, link.probability, *derivatives, residual)


class _Line(NamedTuple):
    """The objective along t: the rows that are followed exactly, and the polynomial of each member's other rows."""

    members: Ints
    r: Floats
    eta: Floats
    totals: Floats
    score: Floats  # at t = 0, with the expected counts of the exact rows added back
    information: Floats
    skew: Floats  # half the derivative of that information
    bend: Floats  # its second derivative
    relief: Floats

    def solve(self) -> Floats:
        t, reach = np.zeros(len(self.score)), np.ones(len(self.score))
        np.maximum.at(reach, self.members, abs(self.r))
        for _ in range(LINE_ROUNDS):
            gradient, information, link = self.at(t)
            # In one exact row, the penalty doubles the curvature.
            curvature = information + self.sum(link.weight**2, 4) / information
            t += np.clip(gradient / curvature, -LONGEST_STEP / reach, LONGEST_STEP / reach)
        return t

    def at(self, t: Floats) -> tuple[Floats, Floats, Link]:
        """The gradient, the information, and the link of the exact rows."""
        link = Link(self.eta + t[self.members] * self.r)
        trusted = np.fmin(self.information / abs(self.skew) / 3, np.sqrt(self.information / abs(self.bend)))
        trusted[np.isnan(trusted)] = 0
        near = np.clip(t, -trusted, trusted)  # further out, the polynomial would turn over
        information = self.information + near * (2 * self.skew + near * self.bend / 2) + self.sum(link.weight, 2)
        expected = t * (self.information + near * (self.skew + near * self.bend / 6)) + self.sum(link.probability, 1)
        penalty = (self.skew + near * self.bend / 2 + self.sum(link.half_slope(), 3)) / information + near * self.relief
        return self.score - expected + penalty, information, link

    def sum(self, values: Floats, power: int) -> Floats:
        """Of r**power times the values, over each member's exact rows and their trials."""
        values = values * self.totals
        for _ in range(power):
            values *= self.r
        return _by_member(self.members, values, len(self.score))


@np.errstate(all="ignore")
def predictor_starts(null: NullFit, columns: Floats, totals: Floats, border: Floats, missing: Flags | None) -> Starts:
    """They are NaN, or useless, for a border that is aliased."""
    regression = border @ (columns * (totals * null.weight)).T @ null.inverse
    line, (relief, skew, bend), rows = _expand(null, columns, totals, border, missing, regression)
    gradient, information, link = line.at(t := line.solve())
    nudge = 1e-4 / np.sqrt(information)
    stiffness = np.clip(np.nan_to_num((gradient - line.at(t + nudge)[0]) / nudge / information, nan=1), 0.7, 2)
    members, r, x = line.members, line.r, columns[:, rows] * line.totals

    def of_exact_rows(values: Floats) -> Floats:
        return np.column_stack([_by_member(members, column * values, len(t)) for column in x])

    base = null.point - (0 if missing is None else missing @ (columns * null.residual).T @ null.inverse)
    at_zero = line.information + line.sum(null.weight[rows], 2)
    fixed = base + (skew + of_exact_rows(r**2 * null.half_slope[rows])) @ null.inverse / at_zero[:, None]
    # What the covariates' gradient has gained along the line, from the penalty and from the curve of the likelihood.
    curve = link.probability - null.probability[rows] - null.weight[rows] * r * t[members]
    along, variance = t[:, None], 1 / information[:, None]
    gain = along * relief + (variance - along**2) * skew + (along * variance / 2 - along**3 / 6) * bend
    step = (gain + of_exact_rows(r**2 * link.half_slope() / information[members] - curve)) @ null.inverse
    # The weights have changed too, so that this step moves t.
    coupling = 2 * along * skew + along**2 / 2 * bend + of_exact_rows(r * (link.weight - null.weight[rows]))
    t = t - np.vecdot(coupling, step) / information
    free = np.column_stack([base - t[:, None] * regression + step, t])
    return Starts(free, np.column_stack([fixed, np.zeros(len(t))]), stiffness)


def _expand(
    null: NullFit, columns: Floats, totals: Floats, border: Floats, missing: Flags | None, regression: Floats
) -> tuple[_Line, Floats, Ints]:
    """The lines, the terms in t of the covariates' gradient apart from the exact rows, and those rows."""
    (count, length), size = border.shape, max(2, CELLS // border.shape[1])
    weights = totals * np.array([null.weight, null.relief])
    factors = [(columns * (totals * factor)).T for factor in (null.relief, null.half_slope, null.bend)]
    slopes, bends = totals * null.half_slope, totals * null.bend
    sums, vectors, cells, values = np.empty((5, count)), np.empty((3, *regression.shape)), [], []
    for first in range(0, count, size):
        part = slice(first, first + size)
        r = regression[part] @ columns
        np.subtract(border[part], r, out=r)
        if missing is not None:
            r[missing[part]] = 0
        power = r * r
        sums[0, part], sums[1:3, part], vectors[0, part] = r @ null.residual, weights @ power.T, r @ factors[0]
        large = np.flatnonzero(power > LARGE**2 * sums[1, part, None])
        cells.append(large + first * length)
        values.append(r.take(large))
        power.put(large, 0)
        for order, factor in ((1, slopes), (2, bends)):
            vectors[order, part] = power @ factors[order]
            power *= r
            sums[order + 2, part] = power @ factor
    (members, rows), exact = np.divmod(np.concatenate(cells), length), np.concatenate(values)
    score, information, relief, skew, bend = sums
    score += _by_member(members, exact * (totals * null.probability)[rows], count)
    relief -= 4 * np.vecdot(vectors[1], vectors[1] @ null.inverse) / information  # r ceases to be orthogonal
    rest = np.maximum(information - _by_member(members, exact**2 * weights[0, rows], count), 0)
    return _Line(members, exact, null.eta[rows], totals[rows], score, rest, skew, bend, relief), vectors, rows


def _by_member(members: Ints, values: Floats, count: int) -> Floats:
    return np.bincount(members, values, count).astype(np.float64, copy=False)
