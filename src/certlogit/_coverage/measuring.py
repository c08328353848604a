"""`coverage`: what it takes, and which study it makes."""

from numbers import Integral
from typing import Any

import numpy as np

from certlogit._base.arguments import check_alpha, check_choice, suggestion
from certlogit._base.arrays import Floats
from certlogit._base.errors import InputError, LimitError
from certlogit._base.result import Result
from certlogit._coverage.exact_tests import study_odds_ratio, study_regression
from certlogit._coverage.likelihood_fits import SamplingPlan, study_fit
from certlogit._coverage.result import Coverage
from certlogit._coverage.truths import Truths, grid_around, read_truth
from certlogit._design.subset import informative_rows, take_rows
from certlogit._exact.options import check_odds_ratio
from certlogit._exact.regression.result import ExactRegression
from certlogit._exact.tables.odds_ratio import OddsRatio
from certlogit._families.family import Penalty
from certlogit._families.link import Link
from certlogit._fit.profile_likelihood import ProfileLikelihood
from certlogit._inference.model import METHODS
from certlogit._models.fit import Fit

MOST_SIMULATIONS = 10_000_000
GRID_POINTS = 201

Measurable = Fit | OddsRatio | ExactRegression


def coverage(
    result: Result,
    truth: Any = None,
    interval: str | None = None,
    *,
    along: str | bool = False,
    alpha: float = 0.05,
    exact: bool | None = None,
    simulations: int | None = None,
    seed: int = 0,
) -> Coverage:
    """How often a result's intervals would hold the truth, and its bias, if its design had new outcomes.

    All outcomes are enumerated where that is cheap, and otherwise 10,000 are simulated.

    Parameters
    ----------
    result : Fit, OddsRatio or ExactRegression
        The analysis to study.
    truth : float, array_like, dict or DataFrame, optional
        True values on the scale of the estimates: coefficients, or for `odds_ratio` the ratio. Give one for
        each term, or a dict of values and grids. Terms left out are at their estimates.
    interval : str, optional
        A method of the result's `conf_int`. By default the result's own.
    along : str or bool, default False
        A term, for a grid of 201 true values around its interval. True is every term of an exact result.
    alpha : float, default 0.05
        One minus the confidence level.
    exact : bool, optional
        True insists on enumeration, and False on simulation.
    simulations : int, optional
        Simulate this many outcomes.
    seed : int, default 0
        The seed of the simulation.

    Returns
    -------
    Coverage
        Coverage, bias and the probability of separation, at each true value.

    See Also
    --------
    plot_coverage

    Examples
    --------
    >>> import certlogit as cl
    >>> found = cl.coverage(cl.firth("y ~ 1", {"y": [1]}), 6, interval="wald")
    >>> found.exact, found.coverage.to_dict()
    (True, {'Intercept': 0.0})

    With one observation the estimate and its standard error are always finite, yet no interval reaches 6.
    """
    if not isinstance(result, Measurable):
        what = repr(result) if isinstance(result, Result) else f"a {type(result).__name__}"
        raise InputError(f"coverage takes a result of logit, firth, conditional, odds_ratio or exact, not {what}.")
    alpha, plan, interval = check_alpha(alpha), _plan(exact, simulations, seed), _interval(result, interval)
    terms = _terms(result)
    given = read_truth(truth, terms, getattr(result, "aliased", ()))
    given = given._replace(along=tuple(_grid_terms(result, along, given)))
    truths = _completed(result, given, interval, alpha)
    if isinstance(result, Fit):
        study = study_fit(result, truths, interval, alpha, plan)
    elif isinstance(result, OddsRatio):
        for value in truths[:, 0].tolist():
            check_odds_ratio("truth", value)
        study = study_odds_ratio(result, truths, interval, alpha)
    else:
        study = study_regression(result, truths, interval, alpha)
    return Coverage(
        result, terms, Truths(truths, given.grid or bool(along), given.along), interval, alpha, study, plan.seed
    )


def _plan(exact: bool | None, simulations: int | None, seed: int) -> SamplingPlan:
    if exact not in (None, True, False) or (exact and simulations is not None):
        raise InputError("exact is True to enumerate, and then takes no simulations, or False to simulate.")
    for name, value, least in (("simulations", 2 if simulations is None else simulations, 2), ("seed", seed, 0)):
        if not isinstance(value, Integral) or int(value) < least:
            raise InputError(f"{name} must be a whole number, at least {least}, but it is {value!r}.")
    if simulations and simulations > MOST_SIMULATIONS:
        raise LimitError(f"simulations can be up to {MOST_SIMULATIONS:,}, but it is {simulations:,}.")
    return SamplingPlan(exact, simulations, int(seed))


def _interval(result: Measurable, interval: str | None) -> str:
    methods = METHODS if isinstance(result, Fit) else result._interval_methods
    if interval is not None:
        return check_choice("interval", interval, methods)
    return result.method if not isinstance(result, Fit) and result.method in methods else methods[0]


def _terms(result: Measurable) -> list[str]:
    if isinstance(result, OddsRatio):
        return [result._layout.wording.term]
    return list(result.design.names) if isinstance(result, Fit) else result.terms


def _grid_terms(result: Measurable, along: str | bool, given: Truths) -> list[str]:
    terms = [term for term in _terms(result) if term not in getattr(result, "aliased", ())]
    if along is False or along is None:
        return []
    if given.grid:
        raise InputError("truth already has a grid, and along makes another. Give one of them.")
    if along is True and (len(terms) == 1 or not isinstance(result, Fit)):
        return terms
    if along not in terms:
        raise InputError(f"along must name one coefficient, but it is {along!r}. {suggestion(along, terms)}")
    return [str(along)]


def _completed(result: Measurable, given: Truths, interval: str, alpha: float) -> Floats:
    """With estimates for what was left out, and the grids that were asked for."""
    estimates = _finite_estimates(result)
    truths = np.where(np.isnan(given.values), estimates, given.values)
    if not given.along:
        return truths
    base, truths = truths[0], np.repeat(truths, GRID_POINTS, axis=0)
    if isinstance(result, OddsRatio):
        with np.errstate(divide="ignore"):
            lower, upper, centre = np.log([*result.conf_int(alpha, interval), estimates[0]])
        return np.exp(grid_around(lower, upper, centre, 1, GRID_POINTS))[:, None]
    limits = result.conf_int(alpha, interval)
    for term in given.along:
        place, column = _terms(result).index(term), result.design.matrix[:, result.design.names.index(term)]
        unit = 1 / (np.ptp(column) or abs(column[0]))
        lower, upper = limits.loc[term].to_numpy()
        truths[:, place] = grid_around(lower, upper, estimates[place], unit, GRID_POINTS)
    intercept = result.design.intercept
    if isinstance(result, Fit) and intercept not in (None, place) and np.isnan(given.values[0, intercept]):
        truths[:, intercept] -= (truths[:, place] - base[place]) * _pivot(result, np.nan_to_num(base), place)
    return truths


def _pivot(fit: Fit, coefficients: Floats, column: int) -> float:
    """Where the model turns as a slope changes, so that the event rate stays near what it was, whatever the origin."""
    design = fit.design
    eta = design.matrix @ coefficients + (0 if design.offset is None else design.offset)
    weights = design.totals * Link(eta).weight + 1e-300
    return float(np.average(design.matrix[:, column], weights=weights) / design.matrix[0, design.intercept])


def _finite_estimates(result: Measurable) -> Floats:
    """Where some are not finite: Firth's for a fit, and else the median-unbiased one, or no effect at all."""
    if isinstance(result, OddsRatio):
        return np.array([next(v for v in (result.estimate, result.median_unbiased, 1.0) if 0 < v < np.inf)])
    estimates: Floats = np.array(result.params, dtype=float)
    lost = ~np.isfinite(estimates) & ~result.params.index.isin(result.aliased)
    if isinstance(result, ExactRegression):
        estimates[lost] = result.median_unbiased.fillna(0).to_numpy()[lost]
    elif lost.any():
        firth = ProfileLikelihood(
            take_rows(result.design, informative_rows(result.design)), result._basis, Penalty.JEFFREYS
        )
        estimates[result._basis.kept] = (firth.transform @ firth.point)[result._basis.kept]
    return estimates
