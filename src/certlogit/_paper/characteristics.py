"""What the rows of a publication table are about, and the comparisons that each row stands for."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from certlogit._base.arrays import Floats
from certlogit._design.columns import Column, as_column, plain
from certlogit._design.design import Design
from certlogit._design.formula.expressions import evaluate
from certlogit._design.formula.factors import Factor
from certlogit._inference.new_rows import settings as st
from certlogit._inference.new_rows.shapes import Straight, can_replay, numbers_of, readers, straight
from certlogit._postfit.curves import weighted_quantiles
from certlogit._postfit.nested import groups_of

CURVE = [0.5, 0.1, 0.25, 0.75, 0.9]  # the quantiles at which an effect is shown, the reference first
MODIFIER = [0.25, 0.5, 0.75]


@dataclass(frozen=True, eq=False)
class Characteristic:
    """A covariate in its own units, or else a factor that stands for something else, such as I(age > 65)."""

    name: str
    variables: frozenset[str]
    factor: int | None  # its position in the recipe, if it is set by itself and not through the covariate
    values: Any  # in the rows used: numbers, or positions among the levels
    levels: tuple[Any, ...] | None = None
    straight: Straight | None = None  # if one odds ratio holds for every step
    texts: tuple[str, ...] = ()  # of its factors, as the formula has them
    thresholds: tuple[str, ...] = ()  # those of them that make a curve jump
    pieces: tuple[tuple[float, float, float], ...] = ()  # between the jumps: the least, middle and greatest value

    @property
    def derived(self) -> bool:
        return self.variables != {self.name}

    def points(self, weights: Floats, shares: list[float]) -> list[float]:
        """Quantiles, rounded to what a reader would choose, and a value between any two jumps that they miss."""
        points, low, high = weighted_quantiles(self.values, weights, shares), self.values.min(), self.values.max()
        if np.ptp(points) == 0:
            points = np.array([points[0], low, high])
        digits = 1 - math.floor(math.log10(np.ptp(points) or 1))
        digits = min(digits, 0) if (self.values == np.rint(self.values)).all() else digits
        rounded = [min(max(round(point, digits), low), high) for point in points.tolist()]
        missed = [middle for least, middle, most in self.pieces if not any(least <= at <= most for at in rounded)]
        return list(dict.fromkeys(map(plain, [*rounded, *missed])))


def characteristics(design: Design) -> list[Characteristic]:
    read = {name for group in groups_of(design) for name in group.variables}
    factors = {at: f for at, f in enumerate(st.recipe_of(design).factors) if read.intersection(f.expression.variables)}
    found: dict[str, Characteristic] = {}
    for at, factor in factors.items():
        variables = factor.expression.variables
        alone = factor.size == 1 and all(len(readers(design, name)) == 1 for name in variables)
        if alone and (each := _of_factor(design, at, factor)):
            found[each.name] = each
        else:
            found |= {name: _of_variable(design, name) for name in variables if name not in found}
    return list(found.values())


def modifiers(design: Design, subject: Characteristic, among: Sequence[Characteristic]) -> list[Characteristic]:
    shared = set(st.variables_in(design, st.terms_with(design, subject.variables)))
    return [other for other in among if other is not subject and other.variables & shared]


def coded(design: Design, settings: Mapping[Characteristic, Sequence[Any]], stepped: Characteristic | None) -> st.Coded:
    """Rows in which these characteristics have these values: numbers, or positions among the levels.

    The values of `stepped` are distances along its straight line, from an origin that cancels in a comparison.
    """
    factors, length = st.recipe_of(design).factors, len(next(iter(settings.values())))
    values: st.Values = {}
    variables: dict[str, Column] = {}
    for each, given in settings.items():
        if each is stepped and each.straight:
            for at, slope in each.straight.slopes.items():
                values[at] = [Column(_column_name(design, factors[at]), slope * np.array(given, float))]
        elif each.factor is None:
            variables[each.name] = as_column(each.name, [each.levels[at] for at in given] if each.levels else given)
        else:
            factor = factors[each.factor]
            values[each.factor] = [
                Column(_column_name(design, factor), np.array(given, int if factor.levels else float))
            ]
    for at, factor in enumerate(factors):
        if factor.expression.variables and variables.keys() >= set(factor.expression.variables):
            values[at] = factor.replay(variables, np.arange(length))
    return st.code(design, values, length)


def _column_name(design: Design, factor: Factor) -> str:
    """A transform that returns a matrix of one column has that column's key in its name."""
    return factor.expression.text if factor.levels or not factor.expression.code else _numbers(design, factor).name


def _numbers(design: Design, factor: Factor) -> Column:
    variables = st.observed(design, factor.expression.variables)
    return evaluate(factor.expression, variables, np.arange(len(design.matrix)), factor.state).columns[0]


def _of_factor(design: Design, at: int, factor: Factor) -> Characteristic | None:
    """For the only factor of its covariates. None if it is best told through the values of its covariate."""
    text, variables = factor.expression.text, frozenset(factor.expression.variables)
    name, levels = factor.expression.variables[0], factor.levels
    if levels is not None:
        values = factor.replay(st.observed(design, variables), np.arange(len(design.matrix)))[0].values
    elif np.array_equal(np.unique(values := _numbers(design, factor).values), [0, 1]):
        values, levels = values.astype(int), (False, True) if values.dtype == bool else (0, 1)
    if len(variables) == 1:
        raw = design.source.variables[name]
        seen = len(as_column(name, raw).coded().levels)
        line = straight(design, name)
        if levels is not None and seen == len(levels) and not (line and set(raw.tolist()) != {0, 1}):
            # The factor only renames the covariate's own values.
            own = tuple(plain(raw[np.argmax(values == code)]) for code in range(seen))
            return Characteristic(name, variables, at, values, own, texts=(text,))
        numeric = levels is None and numbers_of(design, name) is not None
        if line or ((numeric or (levels is None and seen == 2)) and can_replay(factor, design)):
            return None
    if levels is not None:
        return Characteristic(text, variables, at, values, levels, texts=(text,))
    return Characteristic(text, variables, at, values.astype(float), None, Straight(False, {at: 1.0}), (text,))


def _of_variable(design: Design, name: str) -> Characteristic:
    values, levels, factors = design.source.variables[name], st.levels_of(design, name), readers(design, name).values()
    texts, line = tuple(factor.expression.text for factor in factors), straight(design, name)
    if levels is not None and (not line or set(levels) == {0, 1}):
        codes = np.argmax([values == level for level in levels], axis=0)
        return Characteristic(name, frozenset([name]), None, codes, tuple(levels), texts=texts)
    values, jumps = values.astype(float), {} if line else _jumps(design, factors)
    number = np.unique([*jumps.values()], axis=1, return_inverse=True)[1].ravel() if jumps else np.zeros(0, int)
    pieces = tuple(tuple(np.quantile(values[number == at], [0, 0.5, 1], method="lower")) for at in np.unique(number))
    return Characteristic(name, frozenset([name]), None, values, None, line, texts, tuple(jumps), pieces)


def _jumps(design: Design, factors: Iterable[Factor]) -> dict[str, Any]:
    """For each factor that sorts the rows into groups, the number of each row's group."""
    found = {}
    for factor in (factor for factor in factors if factor.size == 1):
        groups = _numbers(design, factor).coded()
        if factor.levels is not None or len(groups.levels) == 2:
            found[factor.expression.text] = groups.values
    return found
