"""Covariate settings as rows of a design, when only some of the covariates are given."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np

from certlogit._base.arguments import suggestion
from certlogit._base.arrays import Floats
from certlogit._base.errors import InputError
from certlogit._base.text import listing
from certlogit._design.columns import Column, as_column, check_range, is_pandas, plain
from certlogit._design.design import Design, Term
from certlogit._design.formula.coding import Parts, Recipe
from certlogit._design.formula.vocabulary import Vocabulary
from certlogit._design.levels import Codes, find_level
from certlogit._design.table import Table

Values = dict[int, list[Column]]  # of some factors, by their position in the recipe


class Coded(NamedTuple):
    """Rows of a design, with the factors of each product so that it can also be had exactly."""

    matrix: Floats
    products: Mapping[int, Parts]


class Differences(NamedTuple):
    """Linear combinations, each kept as two rows so that they can be subtracted exactly, plus a known offset."""

    plus: Coded
    minus: Coded
    shifts: Floats

    @classmethod
    def of_rows(cls, rows: Floats, products: Mapping[int, Parts] | None = None) -> "Differences":
        return cls(Coded(rows, products or {}), Coded(np.zeros_like(rows), {}), np.zeros(len(rows)))


def recipe_of(design: Design) -> Recipe:
    return cast(Recipe, design.source.encoder)


def code(design: Design, values: Values, length: int) -> Coded:
    """The columns of every term whose factors are all given. The others are zero."""
    recipe, places = recipe_of(design), {name: place for place, name in enumerate(design.names)}
    known = replace(recipe, blocks=tuple(block for block in recipe.blocks if block.keys() <= values.keys()))
    matrix, products = np.zeros((length, len(places)), order="F"), {}
    for block in known.columns([values.get(at, []) for at in range(len(recipe.factors))]):
        for name, parts in block:
            parts = tuple(part.astype(float) for part in parts)
            with np.errstate(all="ignore"):
                matrix[:, places[name]] = math.prod(parts) + 0.0
            if len(parts) > 1:
                check_range(name, matrix[:, places[name]], np.arange(length))
                products[places[name]] = parts
    return Coded(matrix, products)


def code_terms(design: Design, terms: Iterable[Term], variables: Mapping[str, Column], length: int) -> Coded:
    """At least the columns of these terms, for these values of their variables."""
    wanted, rows = {text for term in terms for text in term.factors}, np.arange(length)
    factors = enumerate(recipe_of(design).factors)
    return code(design, {at: f.replay(variables, rows) for at, f in factors if f.expression.text in wanted}, length)


def terms_with(design: Design, variables: Collection[str]) -> list[Term]:
    return [term for term in design.source.terms if not term.variables.isdisjoint(variables)]


def variables_in(design: Design, terms: Iterable[Term]) -> list[str]:
    read = {name for term in terms for name in term.variables}
    return [name for name in design.source.variables if name in read]


def observed(design: Design, names: Iterable[str]) -> dict[str, Column]:
    return {name: as_column(name, design.source.variables[name]) for name in names}


def check_variable(design: Design, name: Any) -> str:
    known = list(design.source.variables)
    if not isinstance(name, str) or name not in known:
        hint = suggestion(name, known) if known else "It has only an intercept."
        raise InputError(f"The model has no covariate {name!r:.60}. {hint}")
    return name


def levels_of(design: Design, name: str) -> list[Any] | None:
    """A factor's levels with the reference first, or the two values of an indicator; None if it is continuous."""
    if name in design.source.levels:
        return list(design.source.levels[name])
    seen = as_column(name, design.source.variables[name]).coded().levels
    for factor in recipe_of(design).factors:
        if factor.expression.variables == [name] and factor.levels and set(factor.levels) == set(seen):
            return list(factor.levels)
    for known in _vocabularies(design, name):
        if known.kind == "category" and set(seen) <= set(known.levels) and (len(seen) <= 2 or isinstance(seen[0], str)):
            return [level for level in known.levels if level in seen]
    return list(seen) if len(seen) <= 2 or isinstance(seen[0], str) else None


def read_setting(design: Design, setting: Any) -> dict[str, Any]:
    """One value for each of some covariates, and perhaps the offset. A whole row of the data may hold more."""
    setting = setting.to_dict() if is_pandas(setting, "Series") else setting
    if not isinstance(setting, Mapping):
        raise InputError(f"A covariate setting must be a dict such as {{'age': 50}}, but it is {setting!r:.60}.")
    known = [*design.source.variables, design.source.offset, *offset_variables(design)]
    if design.source.variables.keys() <= setting.keys():
        setting = {name: value for name, value in setting.items() if name in known}
    for name, value in setting.items():
        if name not in known:
            check_variable(design, name)
        if np.ndim(value) or as_column(name, [value]).missing is not None:
            raise InputError(f"A covariate setting needs one value for {name!r}, but it has {value!r:.60}.")
    return {name: own_value(design, name, plain(value)) for name, value in setting.items()}


def codes_of(design: Design, name: str) -> Codes:
    """By label, if the covariate came from a file with value labels."""
    for factor in recipe_of(design).factors:
        if factor.codes and factor.expression.variables == [name]:
            return factor.codes
    return next((known.codes for known in _vocabularies(design, name) if known.codes), None)


def _vocabularies(design: Design, name: str) -> Iterator[Vocabulary]:
    """How the expressions that read a covariate know its labels."""
    for factor in recipe_of(design).factors:
        for part in factor.state.values():
            for alias, known in getattr(part, "vocabularies", {}).items():
                if (alias, name) in factor.expression.bindings:
                    yield known


def own_value(design: Design, name: str, value: Any) -> Any:
    """As the model's data have it, where it is another spelling of a level, or its code or label."""
    if name not in design.source.variables:
        return value
    values, codes = design.source.variables[name], codes_of(design, name)
    if isinstance(values[0], str):
        levels = design.source.levels.get(name) or as_column(name, values).coded().levels
        return value if (at := find_level(value, levels, name, codes)) is None else levels[at]
    if codes and isinstance(value, str):
        return plain(Vocabulary("number", (), codes).conform(as_column(name, [value])).labels()[0])
    return value


def offset_variables(design: Design) -> list[str]:
    computed, name = recipe_of(design).offset, design.source.offset
    return computed.expression.variables if computed else [name] if name else []


def offsets_at(design: Design, settings: list[dict[str, Any]]) -> Floats | None:
    """The offset of each setting, or None if they leave it as it is."""
    computed, name, needed = recipe_of(design).offset, design.source.offset, offset_variables(design)
    if name in settings[0]:
        column = as_column(name, [setting[name] for setting in settings])
    elif computed is None or settings[0].keys().isdisjoint(needed):
        return None
    elif lacking := [each for each in needed if each not in settings[0]]:
        raise InputError(f"This changes the offset {name}, which also needs a value for {listing(map(repr, lacking))}.")
    else:
        column = computed.column(Table({each: [setting[each] for setting in settings] for each in needed}))
    if column.kind != "number" or not np.isfinite(column.floats()).all():
        raise InputError(f"The offset {name!r} must be set to numbers.")
    return column.floats()


def repeated(setting: Mapping[str, Any], length: int) -> dict[str, Column]:
    single = {name: as_column(name, [value]) for name, value in setting.items()}
    return {name: column._replace(values=np.repeat(column.values, length)) for name, column in single.items()}


def describe(setting: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {shown(value)}" for name, value in setting.items())


def shown(value: Any) -> str:
    return f"{value:.10g}" if isinstance(value := plain(value), float) else str(value)


def between(design: Design, firsts: list[dict[str, Any]], second: dict[str, Any], where: str) -> Differences:
    """Each of some settings less another. Whatever they leave out must cancel; `where` tells how to set it."""
    if lonely := [name for name in [*firsts[0], *second] if (name in second) != (name in firsts[0])]:
        raise InputError(f"Only one of the two settings gives {listing(map(repr, lonely))}. Give both, or neither.")
    _check_values(design, second)
    terms = terms_with(design, [name for name in second if any(first[name] != second[name] for first in firsts)])
    left_out = [name for name in variables_in(design, terms) if name not in second]
    if left_out:
        for first in firsts:
            _require_cancelling(design, terms, first, second, left_out, where)
    filler, length = {name: design.source.variables[name][0] for name in left_out}, len(firsts)
    varied = {name: as_column(name, [first[name] for first in firsts]) for name in second}
    plus = code_terms(design, terms, repeated(filler, length) | varied, length)
    minus = code_terms(design, terms, repeated(filler | second, length), length)
    moved = any(
        first.get(n) != second.get(n)
        for n in [design.source.offset or "", *offset_variables(design)]
        for first in firsts
    )
    offsets = offsets_at(design, [*firsts, second]) if moved else None
    return Differences(plus, minus, np.zeros(length) if offsets is None else offsets[:-1] - offsets[-1])


def _check_values(design: Design, setting: dict[str, Any]) -> None:
    """A value that cancels is still named in the result, so it must be one that the covariate can have."""
    for factor in recipe_of(design).factors:
        if factor.expression.code is None and factor.expression.text in setting:
            factor.replay(repeated(setting, 1), np.arange(1))


def _require_cancelling(
    design: Design, terms: list[Term], first: dict[str, Any], second: dict[str, Any], left_out: list[str], where: str
) -> None:
    """The difference must be the same whichever row of the data fills in the rest."""
    length, others = len(design.matrix), observed(design, left_out)
    plus, minus = (code_terms(design, terms, others | repeated(s, length), length).matrix for s in (first, second))
    varies = np.ptp(plus - minus, axis=0) > 1e-14 * (abs(plus) + abs(minus)).max(axis=0)
    if culprits := [term for term in terms if varies[list(term.columns)].any()]:
        needed = [name for name in variables_in(design, culprits) if name in left_out]
        example = {name: plain(design.source.variables[name][0]) for name in needed}
        raise InputError(
            f"This odds ratio depends on {listing(map(repr, needed))}, through {listing(t.name for t in culprits)}. "
            f"Set {'it' if len(needed) == 1 else 'them'} {where}, such as {example!r}."
        )
