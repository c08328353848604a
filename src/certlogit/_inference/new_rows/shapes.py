"""How a model's factors depend on a numeric covariate, judged by their values and not by how they are written."""

from typing import NamedTuple

import numpy as np

from certlogit._base.arrays import Floats
from certlogit._base.errors import InputError
from certlogit._design.columns import as_column
from certlogit._design.design import Design
from certlogit._design.formula.factors import Factor
from certlogit._inference.new_rows.settings import observed, recipe_of, terms_with, variables_in


class Straight(NamedTuple):
    """The log odds are a straight line in the covariate, or in its logarithm."""

    logarithmic: bool
    slopes: dict[int, float]  # of each factor that reads it, by position in the recipe


def readers(design: Design, name: str) -> dict[int, Factor]:
    """The factors that read a covariate, by their position in the recipe."""
    return {at: f for at, f in enumerate(recipe_of(design).factors) if name in f.expression.variables}


def numbers_of(design: Design, name: str) -> Floats | None:
    """The covariate's values in the rows used, unless they are labels."""
    values = design.source.variables[name]
    try:
        return None if isinstance(values[0], str) or values.dtype.kind in "mM" else values.astype(float)
    except (TypeError, ValueError):
        return None


def straight(design: Design, name: str) -> Straight | None:
    """For x, scale(x) or I(x / 10), and for log(x) or log2(x / 5), also within interactions."""
    factors, values = readers(design, name), numbers_of(design, name)
    texts = {factor.expression.text for factor in factors.values()}
    if values is None or any(len(term.factors & texts) > 1 for term in terms_with(design, [name])):
        return None
    if any(f.levels is not None or f.size > 1 or len(set(f.expression.variables)) > 1 for f in factors.values()):
        return None
    if all(factor.expression.code is None for factor in factors.values()):
        return Straight(False, dict.fromkeys(factors, 1.0))
    values = np.unique(values)
    values = np.insert(values, 1, values[:2].mean())  # any function is straight between two points
    try:
        variables, rows = {name: as_column(name, values)}, np.arange(len(values))
        columns = {at: factor.replay(variables, rows)[0].floats() for at, factor in factors.items()}
    except InputError:
        return None
    for logarithmic in (False, True)[: 1 + int(values[0] > 0)]:
        scale = np.log(values) if logarithmic else values
        slopes = {at: slope for at, column in columns.items() if (slope := _slope(scale, column))}
        if len(slopes) == len(columns):
            return Straight(logarithmic, slopes)
    return None


def _slope(x: Floats, y: Floats) -> float:
    """Zero unless the points lie on a line, up to rounding."""
    slope = float((y[-1] - y[0]) / (x[-1] - x[0] or 1))
    rounding = 1e-9 * np.ptp(y) + 1e-15 * (abs(y).max() + abs(slope * x).max())
    return slope if abs(y - y[0] - slope * (x - x[0])).max() <= rounding else 0.0


def bent_variables(design: Design) -> list[str]:
    """The covariates with a spline, a polynomial or another curve, whose coefficients are no odds ratios."""
    found = []
    for name in design.source.variables:
        factors, values = list(readers(design, name).values()), numbers_of(design, name)
        own = [f for f in factors if f.levels is None and (f.size > 1 or set(f.expression.variables) == {name})]
        if values is None or all(f.expression.code is None for f in own) or straight(design, name):
            continue
        columns = [at for term in terms_with(design, [name]) if term.variables == {name} for at in term.columns]
        # A lone threshold compares two groups, and a lone column of two values likewise.
        two_groups = len(columns) == len(own) == 1 and len(np.unique(design.matrix[:, columns[0]])) <= 2
        if not two_groups and all(can_replay(factor, design) for factor in own):
            found.append(name)
    return found


def curved_columns(design: Design) -> dict[str, list[str]]:
    """The coefficients that are no log odds ratios, each with the covariates whose comparisons stand in for it.

    They are those of curves and polynomial contrasts, and those of their modifiers, which hold only
    where all the curve's columns are zero.
    """
    trends = [f for f in recipe_of(design).factors if type(f.contrasts).__name__ == "PolyContrasts"]
    curved = [*bent_variables(design), *(name for factor in trends for name in factor.expression.variables)]
    involved = variables_in(design, terms_with(design, curved))
    return {
        design.names[at]: [name for name in involved if name in term.variables]
        for term in terms_with(design, involved)
        for at in term.columns
    }


def can_replay(factor: Factor, design: Design) -> bool:
    """One that depends on the other rows, as a rank does, has no value at a chosen point."""
    try:
        factor.replay(observed(design, factor.expression.variables), np.arange(len(design.matrix)))
    except InputError:
        return False
    return True
