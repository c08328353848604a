"""New covariate values, as rows of a fit's design."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from certlogit._base.arrays import Floats
from certlogit._base.errors import InputError
from certlogit._base.text import listing
from certlogit._design.design import Design
from certlogit._design.formula.coding import Parts
from certlogit._design.formula.computed import argument_column
from certlogit._design.rows import offsets
from certlogit._design.table import Table, is_table
from certlogit._inference.new_rows.settings import code_terms, recipe_of


def new_rows(design: Design, new: Any, offset: Any) -> tuple[Floats, Floats]:
    """The rows and their offsets. With no `new`, those that were fitted."""
    rows = design.matrix if new is None else design.source.encoder.encode(new)
    return rows, new_offsets(design, new, offset, len(rows))


def new_products(design: Design, new: Any, rows: Floats) -> Mapping[int, Parts]:
    """The factors of those rows' interactions, from which their exact values follow."""
    recipe, complete = recipe_of(design), ~np.isnan(rows).any(axis=1)
    if new is None or all(len(block) < 2 for block in recipe.blocks) or not complete.any():
        return design.exact_factors if new is None else {}
    table, used = Table(recipe.named(new)), np.flatnonzero(complete)
    variables = {name: table.column(name).take(used) for name in recipe.variables}
    products = code_terms(design, design.source.terms, variables, len(used)).products
    return {at: tuple(part[np.cumsum(complete) - 1] for part in parts) for at, parts in products.items()}


def new_offsets(design: Design, new: Any, offset: Any, length: int) -> Floats:
    if offset is None and (design.offset is None or new is None):
        return np.zeros(length) if design.offset is None else design.offset
    if offset is None or isinstance(offset, str):
        offset = _from_columns(design, new, offset)
    try:
        return np.broadcast_to(np.asarray(offset, dtype=float), length)
    except (TypeError, ValueError):
        raise InputError(f"offset must be one number, or one for each of the {length:,} rows.") from None


def _from_columns(design: Design, new: Any, given: str | None) -> Floats:
    """The offsets that `given` names or computes, or else those that the model's own offset does."""
    recipe, own = recipe_of(design), design.source.offset
    table = Table(new if new is None or (is_table(new) and not isinstance(new, Mapping)) else recipe.named(new))
    if given is None:
        needed = recipe.offset.expression.variables if recipe.offset else [own] if own else []
        if own is None or not all(name in table for name in needed):
            where = f"a column {listing(map(repr, needed))} or " if needed else ""
            raise InputError(f"The model has an offset, so new rows need {where}offset= (0 for none).")
    if recipe.offset and given in (None, own):
        column = recipe.offset.column(table)
    else:
        column = argument_column(table, "offset", own if given is None else given)
    known = np.arange(table.length) if column.missing is None else np.flatnonzero(~column.missing)
    values = np.full(table.length, np.nan)
    values[known] = offsets(column, known)
    return values
