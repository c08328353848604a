"""A fit's claims and witnesses, as docs/certificates.md specifies them."""

from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from certlogit._base.arrays import Floats
from certlogit._likelihoods.jeffreys import Jeffreys
from certlogit._likelihoods.tangent_bound import Local, best_bound
from certlogit._models.inference import Intervals, Ratios
from certlogit._separation.claims import existence_claims, grade, point_witness, reals

if TYPE_CHECKING:
    from certlogit._models.calibrated import Calibrated
    from certlogit._models.fit import Fit


def fit_claims(fit: "Fit", alpha: float, intervals: Intervals, ratios: Ratios) -> dict[str, Any]:
    surface = fit.inference.surface
    on_surface = np.isfinite(fit.params.to_numpy())
    finite, infinite = np.flatnonzero(on_surface), np.setdiff1d(np.flatnonzero(~on_surface), list(fit.basis.aliases))
    claims = existence_claims(fit.existence)
    founded = fit.penalized or claims["limits"]["grade"] == "proved"
    claims["estimate"] = estimate = {
        "grade": grade(surface.design, 1, fit.penalized) if founded else "unchecked",
        "objective": "penalized" if fit.penalized else "likelihood",
        "params": reals(fit.params.to_numpy()),
        "bse": reals(fit.bse.to_numpy()),
        "loglik": fit.llf,
        "value": fit.optimum.objective,
        "witness": _point(fit, surface.point, fit.optimum.proved),
    }
    limits = [
        {"column": int(column), "side": side, "limit": float(intervals.bounds[column, end])}
        | {"witness": _point(fit, intervals.points[column, end], intervals.proved[column, end])}
        for column in finite
        for end, side in enumerate(("lower", "upper"))
    ]
    pvalues = fit.pvalues.to_numpy()
    tests = [
        {"column": int(column), "statistic": float(ratios.statistics[column]), "p": float(pvalues[column])}
        | {"witness": _point(fit, ratios.points[column], ratios.proved[column])}
        for column in finite
    ]
    profiles = (
        grade(surface.design, 3 * len(finite), fit.penalized) if estimate["grade"] != "unchecked" else "unchecked"
    )
    if len(finite):
        claims["intervals"] = {"grade": profiles, "alpha": alpha, "limits": limits}
        claims["tests"] = {"grade": profiles, "tests": tests}
    if len(infinite):
        bounds, p = reals(intervals.bounds[infinite]), reals(pvalues[infinite])
        claims["one_sided"] = {
            "grade": "unchecked",
            "alpha": alpha,
            "columns": infinite.tolist(),
            "limits": bounds,
            "p": p,
        }
    if fit.penalized and not fit.optimum.proved:
        others = fit.optimum.others.to_numpy()
        claims["search"] = {"grade": "unchecked", "starts": fit.optimum.starts, "other_maxima": reals(others)}
    return claims


def calibration_claim(fit: "Calibrated") -> dict[str, Any]:
    params, surface = fit.params.to_numpy(), fit.inference.surface
    exact = surface.exact_coefficients(surface.point)
    checkable = np.isfinite(params[fit.basis.kept]).all() and fit.design.intercept in fit.basis.kept
    if fit.method == "flic":
        shift = fit.inference.coefficients - fit.firth.inference.coefficients
        exact = [value + Fraction(step) for value, step in zip(exact, shift.tolist(), strict=True)]
    return {
        "grade": grade(fit.design, 3, True) if checkable else "unchecked",
        "method": fit.method,
        "params": reals(params),
        "witness": point_witness(surface.design, surface.design, exact),
    }


def _point(fit: "Fit", point: Floats, proved: bool) -> dict[str, Any]:
    """A point, and how the checker can see that the objective lies below its tangent plane there."""
    surface = fit.inference.surface
    witness: dict[str, Any] = {"point": point_witness(fit.design, surface.design, surface.exact_coefficients(point))}
    objective, proof = surface.objective, "none"
    if not fit.penalized:
        proof = "concave"
    elif proved and isinstance(objective, Jeffreys) and objective.saturated:
        proof = "saturated"
    elif proved and (not isinstance(objective, Jeffreys) or surface.evaluate(point[None]).proved[0]):
        proof = "variances"
    elif (
        proved
        and isinstance(objective, Jeffreys)
        and (bound := best_bound(objective, Local.at(objective, point[None]))).doubt[0] < 1.01
    ):
        proof = "support"
        witness |= {"scale": float(bound.scale[0]), "support": float(bound.support[0])}
    return witness | {"proof": proof}
