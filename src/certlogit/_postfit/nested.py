"""Tests of a fit against smaller models: by term, of non-linearity, and against another fit."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from certlogit._base.arguments import check_choice
from certlogit._base.arrays import Floats
from certlogit._base.errors import InputError
from certlogit._base.joint_test import JointTest, chi_squared_test
from certlogit._base.progress import progress
from certlogit._design.basis import build_basis
from certlogit._design.design import Design, Term
from certlogit._design.formula.coding import INTERCEPT
from certlogit._design.formula.factors import Factor
from certlogit._design.formula.parsing import Expression
from certlogit._design.subset import informative_rows, take_rows
from certlogit._inference.base_fit import BaseFit
from certlogit._inference.new_rows.settings import recipe_of, terms_with
from certlogit._postfit.curves import numeric
from certlogit._postfit.hypotheses import read_method, test_name, test_rows

NESTED = 1e-6  # the root mean square that a smaller model's scaled column may have outside the larger one


class Group(NamedTuple):
    """The terms that read the same covariates, such as x and I(x**2)."""

    name: str
    variables: frozenset[str]
    columns: list[int]


def groups_of(design: Design) -> list[Group]:
    members: dict[frozenset[str], list[Term]] = {}
    for term in design.source.terms:
        if term.variables and term.columns != (design.intercept,):
            members.setdefault(term.variables, []).append(term)
    return [
        Group(" + ".join(term.name for term in terms), variables, [at for term in terms for at in term.columns])
        for variables, terms in members.items()
    ]


def containing(design: Design, variables: Collection[str]) -> list[int]:
    """The columns of every term that reads all of these covariates."""
    return [at for group in groups_of(design) if group.variables.issuperset(variables) for at in group.columns]


def anova(fit: BaseFit, method: str | None, interactions: str) -> pd.DataFrame:
    interactions = check_choice("interactions", interactions, ("tested", "removed"))
    groups, tests = groups_of(fit.design), []
    with progress("Testing terms", len(groups)) as advance:
        for group, test in zip(groups, _term_tests(fit, groups, read_method(method), interactions), strict=True):
            higher = ", ".join(other.name for other in groups if other.variables > group.variables)
            tests.append((test.statistic, test.df, test.pvalue, test.log_pvalue, higher))
            advance(1)
    columns = ["statistic", "df", "p_value", "log_p", "tested_with" if interactions == "tested" else "removed"]
    return pd.DataFrame(tests, pd.Index([group.name for group in groups], name="term"), columns)


def _term_tests(fit: BaseFit, groups: list[Group], method: str, interactions: str) -> Iterator[JointTest]:
    for group in groups:
        larger, columns = fit, containing(fit.design, group.variables)
        if interactions == "removed" and (higher := set(columns) - set(group.columns)):
            larger = fit._refit(without(fit.design, higher))
            columns = [larger.design.names.index(fit.design.names[at]) for at in group.columns]
        yield test_columns(larger, columns, group.name, method)


def test_columns(fit: BaseFit, columns: list[int], name: str, method: str) -> JointTest:
    """Against the model that the other columns make. That keeps a constant, and whatever they have in common."""
    return _test(fit, column_constraints(fit, columns), name, method)


def column_constraints(fit: BaseFit, columns: list[int]) -> Floats | Design:
    """The coefficients to set to zero or, where that is not the whole story, the smaller model."""
    design, aliases = fit.design, fit._basis.aliases
    shared = any(not alias.relation.keys().isdisjoint(columns) for at, alias in aliases.items() if at not in columns)
    if shared or (design.intercept is None and design.strata is None):
        return without(design, columns)
    return np.eye(len(design.names))[[at for at in columns if at not in aliases]]


def test_nonlinearity(fit: BaseFit, variable: str, method: str | None) -> JointTest:
    design, recipe = fit.design, recipe_of(fit.design)
    values, line = numeric(design, variable), Factor(Expression.of_column(variable))
    terms = terms_with(design, [variable])
    texts = {text for term in terms for text in term.factors}
    places = {at: f for at, f in enumerate(recipe.factors) if f.expression.text in texts}
    curved = {at for at, factor in places.items() if factor.expression.variables == [variable]}
    blocks = [block for block in recipe.blocks if curved & block.keys()]
    # Each product keeps its other factors, and has the covariate itself once in place of its functions.
    number = {at: place for place, at in enumerate((at for at in places if at not in curved), 1)}
    others = [{number[at]: block[at] for at in block if at in number} for block in blocks]
    # A spline with all its columns also holds a constant, which the line then needs beside it.
    whole = [any(places[at].spans_constant and not block[at] for at in curved & block.keys()) for block in blocks]
    straight = replace(
        recipe,
        factors=(line, *(places[at] for at in number)),
        blocks=(*({0: False} | block for block in others), *compress(others, whole)),
    )
    bent = {places[at].expression.text for at in curved}
    rest = without(design, [at for term in terms if term.factors & bent for at in term.columns])
    lines = straight.encode(dict(design.source.variables) | {variable: values})
    names = (*rest.names, *(f"line {at}" for at in range(lines.shape[1])))
    smaller = replace(rest, matrix=np.column_stack([rest.matrix, lines]), names=names)
    advice = f"A straight line in {variable!r} is no special case of this model. Give it a spline, such as "
    advice += f"cr({variable}, df=3, constraints='center'); for another scale, compute that as a column first."
    test = _test(fit, smaller, f"non-linearity in {variable}", read_method(method), advice)
    if not test.df:
        raise InputError(f"The model is linear in {variable!r}, so there is nothing to test. Give it a spline first.")
    return test


def compare(fit: BaseFit, other: BaseFit, method: str | None) -> JointTest:
    if not isinstance(other, BaseFit):
        raise InputError(f"compare takes another fit, but got a {type(other).__name__}.")
    if fit._model_name != other._model_name:
        raise InputError(f"Both fits must be of one kind, but they are: {fit._model_name}; {other._model_name}.")
    smaller, larger = sorted([other, fit], key=lambda each: len(each._basis.kept))
    if not np.array_equal(fit.design.source.rows, other.design.source.rows):
        raise InputError(
            f"The fits use different rows ({fit.nobs:,} and {other.nobs:,}), perhaps for missing values. "
            "Fit both to the rows that the larger model can use."
        )
    for part, words in {"successes": "outcome", "totals": "weights", "offset": "offset", "strata": "strata"}.items():
        if not np.array_equal(getattr(fit.design, part), getattr(other.design, part)):
            raise InputError(f"The fits differ in their {words}, so they are not nested.")
    name = f"{larger.design.source.label} against {smaller.design.source.label}"
    advice = f"{smaller.design.source.label} is no special case of {larger.design.source.label}: they are not nested."
    test = _test(larger, smaller.design, name, read_method(method), advice)
    if not test.df:
        raise InputError("The two fits are the same model, so there is nothing to test.")
    return test


def without(design: Design, dropped: Collection[int]) -> Design:
    """The other columns on the same rows, after an intercept if the dropped ones stood in for it."""
    kept = [at for at in range(len(design.names)) if at not in dropped]
    terms = [term for term in design.source.terms if term.columns[0] not in dropped]
    added = int(design.strata is None and design.intercept is None and _has_constant(design))
    place = {at: number + added for number, at in enumerate(kept)}
    terms = [replace(term, columns=tuple(place[at] for at in term.columns)) for term in terms]
    matrix = design.matrix[:, kept]
    return replace(
        design,
        matrix=np.column_stack([np.ones(len(matrix)), matrix]) if added else matrix,
        names=(INTERCEPT,) * added + tuple(design.names[at] for at in kept),
        source=replace(design.source, terms=tuple(terms)),
        intercept=0 if added else place.get(-1 if design.intercept is None else design.intercept),
        exact_factors={place[at]: parts for at, parts in design.exact_factors.items() if at in place},
    )


def constraints(fit: BaseFit, smaller: Design, advice: str = "") -> Floats:
    """Independent combinations of the coefficients that are all zero just in the smaller model."""
    basis, design = fit._basis, fit.design
    inner = build_basis(take_rows(smaller, informative_rows(smaller))).columns
    coordinates = inner @ basis.columns.T @ basis.gram_inverse
    if (np.sqrt(((coordinates @ basis.columns - inner) ** 2).mean(axis=1)) > NESTED).any():
        raise InputError(advice or "The columns are too nearly collinear to tell the smaller model from the larger.")
    normals = np.linalg.qr(coordinates.T, mode="complete").Q[:, len(inner) :]
    rows = np.zeros((normals.shape[1], len(design.names)))
    rows[:, basis.kept] = np.linalg.solve(basis.transform[basis.kept].T, normals).T
    return rows


def _test(fit: BaseFit, null: Floats | Design, name: str, method: str, advice: str = "") -> JointTest:
    fit = fit._for_tests()
    rows = constraints(fit, null, advice) if isinstance(null, Design) else null
    if not len(rows):
        return chi_squared_test(test_name(fit, method), (name,), np.nan, 0)
    if isinstance(null, Design) and fit._inference.separated and fit.kind != "firth":
        # Rounded constraints would fall off the faces of the cone, but without a penalty a refit is the same thing.
        if method != "profile":
            raise InputError(f"Some estimates are infinite, so {name} has only the ratio test (method='profile').")
        fall = fit._inference.likelihood.value - fit._refit(null)._inference.likelihood.value
        return chi_squared_test(test_name(fit, method), (name,), 2 * max(fall, 0), len(rows))
    return test_rows(fit, fit._widened(rows), np.zeros(len(rows)), (name,), method)


def _has_constant(design: Design) -> bool:
    sums = (design.matrix[:, list(term.columns)].sum(axis=1) for term in design.source.terms)
    return any((abs(total - 1) < 1e-12).all() for total in sums)
