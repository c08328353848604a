"""Coverage for logit, Firth and conditional fits: every outcome is fitted once, and weighted for each true value."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from certlogit._base.arrays import Floats
from certlogit._base.errors import InputError, LimitError
from certlogit._base.progress import progress
from certlogit._base.tails import critical_z
from certlogit._coverage.refitting import Refitter
from certlogit._coverage.result import Study
from certlogit._coverage.spaces import Space, condensed, draw, enumerate_space, outcome_keys, row_keys
from certlogit._coverage.tallies import Answers, stacked, tally
from certlogit._design.subset import informative_rows, take_rows
from certlogit._families.family import Penalty, family_of
from certlogit._models.calibrated import Calibrated
from certlogit._models.fit import Fit

ENUMERATED, MOST_ENUMERATED = 30_000, 1_000_000  # values of the statistic: by default, and when it is insisted on
SIMULATIONS = 10_000
MOST_OBSERVATIONS = 10**12
BATCH_CELLS, LARGEST_BATCH = 1 << 21, 2500
FARTHEST = 1e6  # true log odds


class SamplingPlan(NamedTuple):
    exact: bool | None
    simulations: int | None
    seed: int


class _Fitted(NamedTuple):
    answers: Answers
    missing: Floats  # P x 1: whether the ordinary estimate fails to exist
    statistics: Floats  # P x k, less the observed one


def study_fit(fit: Fit, truths: Floats, interval: str, alpha: float, plan: SamplingPlan) -> Study:
    if (fit.design.totals % 1).any():
        raise InputError("Coverage draws a new outcome for each observation, so weights must be whole numbers.")
    if fit.design.totals.sum() > MOST_OBSERVATIONS:
        raise LimitError(f"coverage takes up to {MOST_OBSERVATIONS:,} observations.")
    design, basis = condensed(take_rows(fit.design, informative_rows(fit.design)), fit._basis)
    calibration = fit.method if isinstance(fit, Calibrated) else None
    starts = (fit.firth if isinstance(fit, Calibrated) else fit)._inference.likelihood.batch.effort.least_starts
    extremes = np.array([truths.min(axis=0), truths.max(axis=0)])
    refit = Refitter(design, basis, fit._penalty, interval == "wald", critical_z(alpha), extremes, starts, calibration)
    points = np.linalg.solve(basis.transform[basis.kept], truths[:, basis.kept].T).T.astype(float)
    if not abs(points).max(initial=0) < FARTHEST:
        raise InputError(f"truth gives log odds beyond {FARTHEST:,.0f}. It is on the scale of params: log odds ratios.")
    size = int(np.clip(BATCH_CELLS // (len(design.totals) + 2 * len(basis.kept) ** 2), 1, LARGEST_BATCH))
    if space := _space(refit, plan):
        count, logs = len(space.logs), space.logs
        batches = (space.outcomes(np.arange(first, min(first + size, count))) for first in range(0, count, size))
        fitted = _fit_all(refit, batches, count)
    else:
        count = plan.simulations or SIMULATIONS
        if count < len(points):
            raise InputError(f"simulations is shared by the {len(points)} true values, so {count} is too few.")
        fitted = _fit_all(refit, _samples(refit, points, count, size, plan.seed), count)
        logs = -_log_mixture(refit, points, fitted.statistics)
    figures = [
        tally(fitted.answers, fitted.missing, truth, softmax(logs + fitted.statistics @ point), not space)
        for truth, point in zip(truths, points, strict=True)
    ]
    # Any coefficient has an outcome that its own column separates, whether or not that outcome was drawn.
    always_finite = np.full(len(design.names), fit._penalized or calibration is not None)
    if calibration and design.intercept is not None:
        always_finite[design.intercept] = False
    return Study(stacked(figures), always_finite & np.isfinite(fitted.answers.estimate).all(axis=0), bool(space), count)


def _space(refit: Refitter, plan: SamplingPlan) -> Space | None:
    if plan.exact is None:
        return None if plan.simulations else enumerate_space(refit.design, refit.basis, ENUMERATED)
    space = enumerate_space(refit.design, refit.basis, MOST_ENUMERATED) if plan.exact else None
    if plan.exact and not space:
        raise LimitError(
            f"This design is too large to enumerate: the limit is {MOST_ENUMERATED:,} values of the sufficient "
            "statistic. Simulate instead, or round the covariates that have many values."
        )
    return space


def _samples(refit: Refitter, points: Floats, count: int, size: int, seed: int) -> Iterator[Floats]:
    """Batches of outcomes, of which each true value gives an equal share."""
    design, rng = refit.design, np.random.default_rng(seed)
    sources = np.repeat(np.arange(len(points)), _shares(count, len(points)))
    for first in range(0, count, size):
        which, amounts = np.unique(sources[first : first + size], return_counts=True)
        log_odds = points[which] @ refit.basis.columns + (0 if design.offset is None else design.offset)
        yield np.concatenate([draw(design, row, amount, rng) for row, amount in zip(log_odds, amounts, strict=True)])


def _shares(count: int, parts: int) -> np.typing.NDArray[np.intp]:
    return np.diff(np.arange(parts + 1) * count // parts)


def _log_mixture(refit: Refitter, points: Floats, statistics: Floats) -> Floats:
    """Each outcome's probability under the mixture that was sampled, up to a factor that no true value affects."""
    observed = (
        family_of(refit.design)
        .objective(refit.design, refit.basis, Penalty.NONE)
        .loglik(points, np.zeros(len(points), np.intp))
    )
    base = observed + np.log(_shares(len(statistics), len(points)))
    parts = np.array_split(statistics, len(statistics) * len(points) // BATCH_CELLS + 1)
    return np.concatenate([logsumexp(part @ points.T + base, axis=1) for part in parts])


def _fit_all(refit: Refitter, batches: Iterable[Floats], count: int) -> _Fitted:
    """Outcomes that share a sufficient statistic share a fit."""
    keys = np.array(list(row_keys(refit.design, refit.basis)))
    parts, numbers, seen = [], [], dict[int, int]()
    with progress("Fitting the outcomes", count) as advance:
        for outcomes in batches:
            known = len(seen)
            numbers.append([seen.setdefault(key, len(seen)) for key in outcome_keys(outcomes, keys)])
            distinct, first = np.unique(numbers[-1], return_index=True)
            if len(new := outcomes[first[distinct >= known]]):
                answers, exists = refit(new)
                parts.append([*answers, 1.0 - exists[:, None], (new - refit.design.successes) @ refit.basis.columns.T])
            advance(len(outcomes))
    number = np.concatenate(numbers)
    estimate, lower, upper, missing, statistics = (np.concatenate(part)[number] for part in zip(*parts, strict=True))
    return _Fitted(Answers(estimate, lower, upper), missing, statistics)
