"""Terms as columns, under formulaic's names, for the data of a model and for new data."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, reduce
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from certlogit._base.arrays import Floats, Ints
from certlogit._base.errors import InputError
from certlogit._design.columns import LARGEST_EXACT_INTEGER, Column, as_array, check_range, is_pandas
from certlogit._design.design import Term
from certlogit._design.formula.computed import Computed
from certlogit._design.formula.factors import Factor, Learner, check_width
from certlogit._design.formula.parsing import Product, variables_of
from certlogit._design.formula.vocabulary import Vocabulary
from certlogit._design.table import Table, is_table
from certlogit._design.weights import check_repeated_cells

INTERCEPT = "Intercept"

Block = dict[int, bool]  # a product of factors: each one's position, and whether it is reduced
Parts = tuple[NDArray[Any], ...]  # the arrays that multiply to one column


@dataclass(frozen=True)
class Recipe:
    """The encoder: how rows of covariates become rows of the design."""

    factors: tuple[Factor, ...]
    blocks: tuple[Block, ...]
    variables: tuple[str, ...]
    positional: bool = False  # the model came from X=, so an array will do
    offset: Computed | None = None  # where it is an expression
    outcome: Vocabulary | None = None  # where it has value labels

    def encode(self, new: Any) -> Floats:
        table = Table(self.named(new))
        columns = [table.column(name) for name in self.variables]
        complete = np.ones(table.length, bool)
        for column in columns:
            if column.missing is not None:
                complete &= ~column.missing
        rows = np.flatnonzero(complete)
        if not len(rows):
            return np.full((table.length, self.width), np.nan)
        variables = {column.name: column.take(rows) for column in columns}
        values = [factor.replay(variables, rows) for factor in self.factors]
        matrix = _assemble([column for block in self.columns(values) for column in block], rows)
        if len(rows) == table.length:
            return matrix
        padded = np.full((table.length, self.width), np.nan)
        padded[rows] = matrix
        return padded

    def completed(self, table: Table, outcome: Column, offset: Any) -> "Recipe":
        """The recipe that can also read the outcome and the offset of new rows."""
        recipe = replace(self, outcome=Vocabulary.of(outcome)) if outcome.codes else self
        if isinstance(offset, str) and offset not in table:
            return replace(recipe, offset=Computed.learn(offset, table)[0])
        return recipe

    @property
    def width(self) -> int:
        return sum(math.prod(self.factors[at].width(reduced) for at, reduced in b.items()) for b in self.blocks)

    def columns(self, values: Sequence[list[Column]]) -> Iterator[list[tuple[str, Parts]]]:
        coded = cache(lambda at, reduced: self.factors[at].code(values[at], reduced))
        for block in self.blocks:
            # The first factor varies fastest.
            picks = [pick[::-1] for pick in product(*(coded(*item) for item in reversed(block.items())))]
            yield [(":".join(n for n, _ in pick) if pick else INTERCEPT, tuple(v for _, v in pick)) for pick in picks]

    def named(self, new: Any) -> Any:
        if is_pandas(new, "Series") and all(name in new.index for name in self.variables):
            new = new.to_dict()
        if isinstance(new, list) and new and all(isinstance(row, Mapping) for row in new):
            new = {name: [row.get(name) for row in new] for name in new[0]}
        if isinstance(new, Mapping):
            return _broadcast(new)
        if not self.positional or (is_table(new) and not self._unnamed(new)):
            return new
        array, width = as_array("X", new), len(self.variables)
        if array.ndim < 2:
            array = array.reshape((-1, 1) if width == 1 else (1, -1))
        if array.ndim == 2 and array.shape[1] == width + 1 and {} in self.blocks and (array[:, 0] == 1).all():
            array = array[:, 1:]
        if array.ndim != 2 or array.shape[1] != width:
            raise InputError(f"The new rows must have the {width} columns of X, but their shape is {array.shape}.")
        return dict(zip(self.variables, array.T, strict=True)) or {INTERCEPT: np.ones(len(array))}

    def _unnamed(self, frame: Any) -> bool:
        """Whether a frame has to be read by position, because the model's columns had no names."""
        defaults = self.variables == default_names(len(self.variables))
        return defaults and not set(self.variables) & set(Table(frame).names)


class Covariates(NamedTuple):
    matrix: Floats
    names: tuple[str, ...]
    terms: tuple[Term, ...]
    recipe: Recipe
    exact_factors: dict[int, Parts]
    variables: dict[str, NDArray[Any]]
    notes: tuple[str, ...] = ()


@cache
def default_names(width: int) -> tuple[str, ...]:
    return tuple(f"x{number}" for number in range(1, width + 1))


def code_terms(
    terms: Sequence[Product], learner: Learner, keep_intercept: bool, positional: bool, observations: float
) -> Covariates:
    check_width(len(terms) - (not keep_intercept))
    position = {factor: at for at, factor in enumerate(dict.fromkeys(factor for term in terms for factor in term))}
    learnt = [learner.learn(expression, observations) for expression in position]
    learner.check_references()
    factors = tuple(factor for factor, _ in learnt)
    spanned: set[frozenset[int]] = set()
    owned = [(term, block) for term in terms for block in _blocks([position[f] for f in term], factors, spanned)]
    owned = [(term, block) for term, block in owned if term or keep_intercept]
    recipe = Recipe(factors, tuple(block for _, block in owned), tuple(variables_of(terms)), positional)
    check_width(width := recipe.width)
    check_repeated_cells(learner.rows, width)
    learner.notes += [
        f"The {f.size} columns of {f.expression.text} add up to a constant, so the model needs {f.size - 1} of them."
        for at, f in enumerate(factors)
        if f.spans_constant and any(block.get(at) for block in recipe.blocks)
    ]
    columns: list[tuple[str, Parts]] = []
    members: dict[Product, list[int]] = {}
    for (term, _), block in zip(owned, recipe.columns([values for _, values in learnt]), strict=True):
        members.setdefault(term, []).extend(range(len(columns), len(columns) + len(block)))
        columns += block
    names = tuple(name for name, _ in columns)
    if len(set(names)) < len(names):
        raise InputError(f"Two columns of the model are named {Counter(names).most_common(1)[0][0]!r}. Rename one.")
    return Covariates(
        _assemble(columns, learner.rows),
        names,
        tuple(as_term(term, at) for term, at in members.items() if at),
        recipe,
        {at: _own(parts) for at, (_, parts) in enumerate(columns) if _may_round(parts)},
        {name: learner.variables[name].labels() for name in recipe.variables},
        tuple(dict.fromkeys(learner.notes)),
    )


def as_term(term: Product, columns: Sequence[int]) -> Term:
    texts = [factor.text for factor in term]
    return Term(
        ":".join(texts) if term else INTERCEPT, tuple(columns), frozenset(texts), frozenset(variables_of([term]))
    )


def _blocks(term: list[int], factors: Sequence[Factor], spanned: set[frozenset[int]]) -> list[Block]:
    """Code a term so that it adds just what the earlier ones do not span.

    A term spans one piece for each subset of the factors that span a constant, all reduced. Two pieces that differ by
    one factor join into a block in which that factor is coded in full.
    """
    sizes = {at: size for at in term if (size := factors[at].pieces) is not None}
    check_width(max(math.prod(sizes.values()), 2 ** len(sizes)) - 1, "An interaction")
    options = [(at, None) if at in sizes else (at,) for at in term]
    pieces = [{at: at in sizes for at in pick if at is not None} for pick in product(*options)]
    pieces = [piece for piece in pieces if frozenset(piece) not in spanned]
    spanned.update(map(frozenset, pieces))
    blocks: list[Block] = []
    for piece in sorted(pieces, key=len):
        while joins := [
            (b, at) for b in blocks for at in piece if piece[at] and at not in b and piece == b | {at: True}
        ]:
            blocks.remove(joins[0][0])
            piece[joins[0][1]] = False
        blocks.append(piece)
    return blocks


def _assemble(columns: list[tuple[str, Parts]], rows: Ints) -> Floats:
    matrix = np.empty((len(rows), len(columns)), order="F")
    for column, (name, parts) in zip(matrix.T, columns, strict=True):
        if len(parts) < 2:
            column[:] = parts[0] if parts else 1
            continue
        with np.errstate(all="ignore"):
            column[:] = reduce(np.multiply, (part.astype(np.float64) for part in parts)) + 0.0
        check_range(name, column, rows)
    return matrix


def _may_round(parts: Parts) -> bool:
    """Whether the float product of the parts can differ from the product of their decimals."""
    if any(part.dtype.kind in "iuO" for part in parts):
        return True
    if len(parts) < 2:
        return False
    sizes = [np.abs(part) for part in parts if part.dtype != bool]
    sizes = [size for size in sizes if ((size != 0) & (size != 1)).any()]
    whole = all((size == np.rint(size)).all() for size in sizes)
    return len(sizes) > 1 and not (whole and math.prod(float(size.max()) for size in sizes) < LARGEST_EXACT_INTEGER)


def _own(parts: Parts) -> Parts:
    return tuple(part.astype(np.float64) if part.dtype == bool else part.copy() for part in parts)


def _broadcast(columns: Mapping[Any, Any]) -> dict[Any, Any]:
    single = {key for key, value in columns.items() if isinstance(value, str) or not np.iterable(value)}
    length = next((len(value) for key, value in columns.items() if key not in single), 1)
    return {key: [value] * length if key in single else value for key, value in columns.items()}
