"""The shape of one covariate's effect."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from certlogit._base.arrays import Floats
from certlogit._base.errors import InputError
from certlogit._design.columns import plain
from certlogit._design.design import Design
from certlogit._inference.new_rows.settings import (
    between,
    check_variable,
    offset_variables,
    own_value,
    read_setting,
    terms_with,
    variables_in,
)
from certlogit._inference.new_rows.shapes import bent_variables, numbers_of

if TYPE_CHECKING:
    from certlogit._inference.model import Model

POINTS = 60
MOST_POINTS = 10_000


def curve(
    model: "Model", variable: str, values: Any, reference: Any, at: Any, alpha: float, method: str
) -> pd.DataFrame:
    design = model.design
    low, median, high = quantiles(design, variable, [0.01, 0.5, 0.99])
    at = {} if at is None else _read_modifiers(design, variable, at)
    base = read_setting(design, at | {variable: median if reference is None else reference})
    if isinstance(base[variable], str):
        raise InputError(f"reference must be a number, but it is {reference!r}.")
    if values is None:
        if low == high:
            low, high = quantiles(design, variable, [0, 1])
        grid = np.union1d(np.linspace(low, high, POINTS), [base[variable]] * (low <= base[variable] <= high))
    else:
        grid = _read_values(design, variable, values)
    firsts = [base | {variable: value} for value in grid.tolist()]
    estimates = model._combine(between(design, firsts, base, "with at="))
    frame = pd.DataFrame({"value": grid} | estimates.columns(alpha, method))
    frame.attrs = {"variable": variable, "reference": base[variable], "at": at, "alpha": alpha, "method": method}
    return frame


def _read_modifiers(design: Design, variable: str, given: Any) -> dict[str, Any]:
    """Each must bear on the curve, unless they are a whole row of the data."""
    at, acting = read_setting(design, given), variables_in(design, terms_with(design, [variable]))
    acting += offset_variables(design) if variable in offset_variables(design) else []
    acting = [name for name in acting if name != variable]
    idle = [name for name in at if name not in acting]
    if idle and not (len(at) > 1 and design.source.variables.keys() <= at.keys()):
        if variable in idle:
            raise InputError(
                f"at= sets the covariates that modify {variable!r}. Give its own in values= or reference=."
            )
        raise InputError(
            f"at= sets {idle[0]!r}, but in this model the curve of {variable!r} is the same whatever that is. Leave it "
            "out, or fit their interaction."
        )
    return {name: value for name, value in at.items() if name in acting}


def quantiles(design: Design, variable: str, shares: list[float]) -> list[float]:
    """Among the observations, so that a row counts as often as it was seen."""
    values = numeric(design, variable)
    return [plain(value) for value in weighted_quantiles(values, design.totals, shares).tolist()]


def weighted_quantiles(values: Floats, weights: Floats, shares: list[float]) -> Floats:
    """Midway between two values where a share falls exactly between them, as the usual median is."""
    order = np.argsort(values)
    below = np.cumsum(weights[order])
    ends = [np.searchsorted(below, np.array(shares) * below[-1], side) for side in ("left", "right")]
    middle: Floats = values[order[np.minimum(ends, len(values) - 1)]].mean(axis=0)
    return middle


def numeric(design: Design, variable: str) -> Floats:
    if (values := numbers_of(design, check_variable(design, variable))) is None:
        raise InputError(f"{variable!r} holds labels, not numbers. Compare its levels with contrast().")
    return values


def curved_variables(model: "Model") -> list[str]:
    """The covariates that have a spline or a polynomial, and whose curve no other covariate modifies."""
    design = model.design
    return [name for name in bent_variables(design) if variables_in(design, terms_with(design, [name])) == [name]]


def _read_values(design: Design, variable: str, values: Any) -> Floats:
    if isinstance(values, list | tuple):
        values = [own_value(design, variable, value) if isinstance(value, str) else value for value in values]
    try:
        grid = np.atleast_1d(np.asarray(values, dtype=float))
    except (TypeError, ValueError):
        grid = np.array([np.nan])
    if grid.ndim != 1 or not 0 < len(grid) <= MOST_POINTS or not np.isfinite(grid).all():
        raise InputError(f"values must be a list of 1 to {MOST_POINTS:,} finite numbers, but it is {values!r:.60}.")
    return grid
