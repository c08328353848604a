"""A fit's claims and witnesses, as docs/certificates.md specifies them."""

from fractions import Fraction
from typing import Any

import numpy as np

from certlogit._base.arrays import Floats, Ints
from certlogit._base.progress import progress
from certlogit._base.tails import chi2_tail, critical_z
from certlogit._families.binomial.jeffreys import Jeffreys
from certlogit._families.binomial.tangent_bound import PointState, best_bound
from certlogit._inference.base_fit import BaseFit
from certlogit._inference.limiting import Limiting
from certlogit._optimize.constraints import Constraint, Fixed, Level
from certlogit._optimize.polish import polish
from certlogit._separation.claims import cone_witness, existence_claims, point_witness, reals, text

BEYOND = 1e-8  # a limit's witness lies so far below the cut, which spares the checker a step across it


def fit_claims(fit: BaseFit, alpha: float, method: str) -> dict[str, Any]:
    claims = _estimate_claims(fit)
    claims |= _inference_claims(fit, alpha, method, claims["estimate"]["grade"] == "proved")
    if isinstance(fit._inference, Limiting):
        claims["one_sided"] = _one_sided_claim(fit, fit._inference, alpha, method)
    return claims


def calibrated_claims(fit: BaseFit, firth: BaseFit, correction: str, alpha: float, method: str) -> dict[str, Any]:
    """Firth's estimate is the basis. The limits and tests are those of the corrected fit."""
    likelihood, claims = fit._inference.likelihood, _estimate_claims(firth)
    proved = claims["estimate"]["grade"] == "proved"
    calibration = {"method": correction, "params": reals(fit.params.to_numpy()), "bse": reals(fit.bse.to_numpy())}
    if not 0 < fit.design.successes.sum() < fit.design.totals.sum():
        return claims | {"calibration": {"grade": "unchecked", **calibration, "witness": []}}
    point = likelihood.exact_coefficients(likelihood.point)
    if correction == "flic":
        shift = fit._inference.coefficients - firth._inference.coefficients
        point = [value + Fraction(step) for value, step in zip(point, shift.tolist(), strict=True)]
    calibration = {"grade": _grade(proved), **calibration, "witness": [*map(text, point)]}
    return claims | {"calibration": calibration} | _inference_claims(fit, alpha, method, proved)


def _grade(proved: object) -> str:
    return "proved" if proved else "local"


def _estimate_claims(fit: BaseFit) -> dict[str, Any]:
    claims, optimum = existence_claims(fit.existence), fit.optimum
    witness = _witness(fit, fit._inference.likelihood.point, None, optimum.proved)
    claims["estimate"] = {
        "grade": _grade(witness["proof"] != "none"),
        "objective": "penalized" if fit._penalized else "likelihood",
        "params": reals(fit.params.to_numpy()),
        "bse": reals(fit.bse.to_numpy()),
        "loglik": fit.llf,
        "value": optimum.objective,
        "witness": witness,
    }
    if not optimum.proved:
        others = reals(optimum.others.to_numpy())
        claims["search"] = {"grade": "unchecked", "starts": optimum.starts, "other_maxima": others}
    return claims


def _inference_claims(fit: BaseFit, alpha: float, method: str, proved: bool) -> dict[str, Any]:
    """The limits and tests of the finite coefficients. Wald's need no witness."""
    finite = np.flatnonzero(np.isfinite(fit.params.to_numpy()))
    bounds, statistics = fit.conf_int(alpha, method).to_numpy(), fit._coefficients.statistics(method)
    pvalues = chi2_tail(statistics)
    limits: list[dict[str, Any]] = [
        {"column": column, "side": side, "limit": float(bounds[column, end])}
        for column in finite.tolist()
        for end, side in enumerate(("lower", "upper"))
    ]
    tests: list[dict[str, Any]] = [
        {"column": column, "statistic": float(statistics[column]), "p": float(pvalues[column])}
        for column in finite.tolist()
    ]
    if method == "profile":
        _add_witnesses(fit, alpha, finite, limits, tests)

    def claim(entries: list[dict[str, Any]]) -> dict[str, Any]:
        everywhere = all(entry["witness"]["proof"] != "none" for entry in entries if "witness" in entry)
        return {"grade": _grade(proved and everywhere), "method": method}

    both = {"intervals": claim(limits) | {"alpha": alpha, "limits": limits}, "tests": claim(tests) | {"tests": tests}}
    return both if len(finite) else {}


def _add_witnesses(
    fit: BaseFit, alpha: float, finite: Ints, limits: list[dict[str, Any]], tests: list[dict[str, Any]]
) -> None:
    likelihood, coefficients = fit._inference.likelihood, fit._coefficients
    intervals, ratios, live = coefficients.intervals(alpha), coefficients.ratios(), np.cumsum(coefficients.live) - 1
    level = np.array([likelihood.value - critical_z(alpha) ** 2 / 2 - BEYOND])
    with progress("Writing the certificate", len(finite)) as advance:
        for place, column in enumerate(finite):
            normal, row = fit._units[column, None] @ likelihood.transform, live[column]
            for end, sign in enumerate((-1, 1)):
                point, proved = intervals.points[row, end], intervals.proved[row, end]
                limits[2 * place + end]["witness"] = _witness(fit, point, Level(sign * normal, level), proved)
            null = Fixed(normal[None], np.zeros((1, 1)))
            tests[place]["witness"] = _witness(fit, ratios.points[row], null, ratios.proved[row])
            advance(1)
    for entry in (*limits, *tests):
        if fit._by_wald(entry["column"]):
            del entry["witness"]


def _one_sided_claim(fit: BaseFit, inference: Limiting, alpha: float, method: str) -> dict[str, Any]:
    params, statistics = fit.params.to_numpy(), fit._coefficients.statistics(method)
    columns = [column for column in fit._basis.kept.tolist() if not np.isfinite(params[column])]
    witnesses = []
    for column in np.flatnonzero(np.isinf(params) & (method == "profile")).tolist():
        row = np.sign(params[column]) * fit._units[column]
        limit, null = inference.profile_points(row, critical_z(alpha) ** 2 / 2)
        witnesses.append(
            {"column": column, "cone": cone_witness(fit.existence, column), "statistic": float(statistics[column])}
            | {"limit": limit.tolist(), "null": null.tolist()}
        )
    return {
        "grade": "proved",
        "method": method,
        "alpha": alpha,
        "columns": columns,
        "limits": reals(fit.conf_int(alpha, method).to_numpy()[columns]),
        "p": reals(chi2_tail(statistics[columns])),
        "witness": witnesses,
    }


def _witness(fit: BaseFit, point: Floats, constraint: Constraint | None, proved: bool) -> dict[str, Any]:
    """A point, and how the checker can see that the objective lies below its tangent plane there."""
    likelihood = fit._inference.likelihood
    objective, proof, point = likelihood.objective, "none", polish(likelihood.objective, point, constraint)
    whole = fit.design if len(likelihood.design.names) <= len(fit.design.names) else likelihood.design
    witness: dict[str, Any] = {"point": point_witness(whole, likelihood.design, likelihood.exact_coefficients(point))}
    if not fit._penalized:
        proof = "concave"
    elif proved and isinstance(objective, Jeffreys) and objective.saturated:
        proof = "saturated"
    elif proved and (not isinstance(objective, Jeffreys) or likelihood.evaluate(point[None]).proved[0]):
        proof = "variances"
    elif (
        proved
        and isinstance(objective, Jeffreys)
        and (bound := best_bound(objective, PointState.at(objective, point[None]))).nonconcavity[0] < 1.01
    ):
        proof = "support"
        witness |= {"scale": float(bound.scale[0]), "support": float(bound.support[0])}
    return witness | {"proof": proof}
