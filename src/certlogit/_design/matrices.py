"""Covariates given as an array of numbers, which need no coding and only one copy."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from certlogit._base.arrays import Ints, every
from certlogit._design.columns import in_range
from certlogit._design.decimals import widen
from certlogit._design.design import Term
from certlogit._design.formula.coding import INTERCEPT, Covariates, Recipe, as_term, default_names
from certlogit._design.formula.factors import Factor, check_width
from certlogit._design.formula.parsing import Expression

_CELLS_IN_CACHE = 1 << 16


def copy_matrix(array: NDArray[Any], rows: Ints, added: bool) -> Covariates | None:
    """The rows used, after an intercept if one is to be added. None unless every value is ordinary."""
    everything = len(rows) == len(array)
    width = array.shape[1]
    check_width(width + added)
    matrix = np.empty((len(rows), width + added), order="F")
    if added:
        matrix[:, 0] = 1
    step = _CELLS_IN_CACHE // (width + 1)
    for start in range(0, len(rows), step):
        block = widen(array[start : start + step] if everything else array[rows[start : start + step]])
        if not in_range(block):
            return None
        matrix[start : start + step, added:] = block
    names, terms, recipe = _layout(width, added)
    return Covariates(matrix, names, terms, recipe, {}, dict(zip(recipe.variables, matrix.T[added:], strict=True)))


def constant_column(matrix: NDArray[Any], rows: Ints | None = None, skip: Any = ()) -> int | None:
    """The first column that is constant and not zero."""
    rows = None if rows is None or len(rows) == len(matrix) else rows
    first, last = (matrix[0], matrix[-1]) if rows is None else (matrix[rows[0]], matrix[rows[-1]])
    for at, (top, bottom) in enumerate(zip(first.tolist(), last.tolist(), strict=True)):
        if top and top == bottom and at not in skip:
            column = matrix[:, at] if rows is None else matrix[rows, at]
            if every(column[:256] == top) and every(column[256:] == top):
                return at
    return None


@lru_cache(maxsize=64)
def _layout(width: int, added: bool) -> tuple[tuple[str, ...], tuple[Term, ...], Recipe]:
    variables = default_names(width)
    expressions = [Expression.of_column(name) for name in variables]
    products = [*[()] * added, *((expression,) for expression in expressions)]
    blocks = (*[{}] * added, *({at: False} for at in range(width)))
    return (
        (INTERCEPT,) * added + variables,
        tuple(as_term(product, [at]) for at, product in enumerate(products)),
        Recipe(tuple(map(Factor, expressions)), blocks, variables, positional=True),
    )
