"""Coverage for exact intervals: a sum over the conditional distribution of one statistic."""

from collections.abc import Callable
from functools import partial

import numpy as np

from certlogit._base.arrays import Floats, Ints
from certlogit._base.progress import progress
from certlogit._coverage.result import Study
from certlogit._coverage.tallies import Answers, Figures, stacked, tally
from certlogit._exact.regression.result import ExactRegression
from certlogit._exact.statistic import Distribution, Outcomes
from certlogit._exact.tables.odds_ratio import OddsRatio

ALL_SOLVED = 600  # values; among more, only knots and the neighbourhood of each crossing are solved
KNOTS = 48
SPLITS = 4


class _Solver:
    """Estimates and limits on the log scale. Each value of the statistic is solved once, for all true values."""

    def __init__(self, solve: Callable[[Floats], Outcomes], ratios: bool = False) -> None:
        self.solve, self.ratios = solve, ratios
        self.known: dict[float, Floats] = {}

    def __call__(self, values: Floats) -> Floats:
        if new := [value for value in values.tolist() if value not in self.known]:
            solved = np.column_stack(self.solve(np.array(new)))
            with np.errstate(divide="ignore"):
                self.known.update(zip(new, np.log(solved) if self.ratios else solved, strict=True))
        return np.array([self.known[value] for value in values.tolist()])


def study_odds_ratio(result: OddsRatio, truths: Floats, interval: str, alpha: float) -> Study:
    solver = _Solver(partial(result.outcomes, alpha=alpha, method=interval), ratios=True)
    figures = _along(solver, result.distribution, truths[:, 0], np.log(truths[:, 0]))
    return Study(figures, np.zeros(1, bool), True, len(result.support))


def study_regression(fit: ExactRegression, truths: Floats, interval: str, alpha: float) -> Study:
    figures = np.full((len(Figures._fields), *truths.shape), np.nan)
    for place, term in enumerate(fit.terms):
        if term not in fit.aliased:
            solver = _Solver(partial(fit.outcomes, term, alpha=alpha, method=interval))
            values, number = np.unique(truths[:, place], return_inverse=True)
            figures[..., place] = np.array(_along(solver, partial(fit.distribution, term), values, values))[
                :, number, 0
            ]
    outcomes = sum(len(term.values) for term in fit._statistics.values())
    return Study(Figures(*figures), np.zeros(len(fit.terms), bool), True, outcomes)


def _along(solver: _Solver, distribution: Callable[[float], Distribution], truths: Floats, logs: Floats) -> Figures:
    figures = []
    with progress("Summing over the outcomes", len(truths)) as advance:
        for truth, log in zip(truths.tolist(), logs.tolist(), strict=True):
            values, probabilities, _ = distribution(truth)
            solved = solver(values) if len(values) <= ALL_SOLVED else _from_knots(solver, values, probabilities, log)
            answers = Answers(*solved.T[..., None])
            figures.append(
                tally(
                    answers, 1.0 - np.isfinite(answers.estimate), np.array([log]), probabilities / probabilities.sum()
                )
            )
            advance(1)
    return stacked(figures)


def _from_knots(solver: _Solver, values: Floats, probabilities: Floats, truth: float) -> Floats:
    """Limits rise with the statistic, so those of the knot before say exactly whether a value's interval covers.

    That is so once each crossing lies between neighbouring knots. Estimates are smooth, and are interpolated.
    """
    from scipy.interpolate import CubicSpline

    last, likely = len(values) - 1, np.flatnonzero(probabilities > 1e-14)
    ends = 2 ** np.arange(int(np.log2(last)))
    ends = np.intersect1d(np.concatenate([ends, last - ends]), likely)  # estimates bend sharply near an end
    knots: Ints = np.unique([0, 1, last - 1, last, *ends, *np.linspace(likely[0], likely[-1], KNOTS).astype(np.intp)])
    solved = solver(values[knots])
    finite = np.isfinite(solved[:, 0])
    estimates = CubicSpline(values[knots[finite]], solved[finite, 0])(values)
    while True:
        sides = (solved[:, 1] > truth).astype(int) - (solved[:, 2] < truth)
        wide = np.flatnonzero((np.diff(sides) != 0) & (np.diff(knots) > 1))
        if not len(wide):
            break
        knots = np.union1d(knots, np.linspace(knots[wide], knots[wide + 1], SPLITS + 1).astype(np.intp))
        solved = solver(values[knots])
    filled: Floats = solved[np.searchsorted(knots, np.arange(len(values)), "right") - 1]
    filled[:, 0] = estimates
    filled[knots, 0] = solved[:, 0]
    return filled
