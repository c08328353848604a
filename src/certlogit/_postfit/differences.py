"""Differences between rows of a design, as linear combinations of a fit's coefficients."""

from dataclasses import replace
from typing import TYPE_CHECKING, cast

import numpy as np

from certlogit._design.exact import exact_rows, to_floats
from certlogit._inference.base_fit import BaseFit
from certlogit._inference.combinations import Combinations
from certlogit._inference.new_rows.settings import Differences

if TYPE_CHECKING:
    from certlogit._inference.limiting import Limiting


def combine(fit: BaseFit, differences: Differences, reported: bool = False) -> Combinations:
    """`reported` takes the rows as weights for the coefficients as they are shown, aliased columns dropped."""
    (plus, minus, shifts), inference, obstacles = differences, fit._inference, dict[int, str]()
    rows, sizes = fit._widened(plus.matrix - minus.matrix), fit._widened(abs(plus.matrix) + abs(minus.matrix))
    for column, broken in () if reported else inference.broken(rows, sizes):
        relation = inference.basis.aliases[column].describe(column, fit.design.names, fit._family.has_strata)
        obstacles |= dict.fromkeys(np.flatnonzero(broken).tolist(), relation)
    rows[:, list(inference.basis.aliases)] = 0
    known = ~np.isnan(rows.sum(axis=1) + shifts)
    known[list(obstacles)] = False
    if inference.separated:
        # A rounded product or difference would fall off a face of the cone, and change an estimate's limit.
        rounded = minus.matrix.any(axis=1)
        for parts in plus.products.values():
            rounded |= np.sum([part != 1 for part in parts], axis=0) * np.all(parts, axis=0) > 1
        which, kept = np.flatnonzero(known & rounded), inference.basis.kept.tolist()
        first, second = (
            exact_rows(replace(fit.design, matrix=fit._widened(matrix), exact_factors=products), which, kept)
            for matrix, products in (plus, minus)
        )
        rows[np.ix_(which, kept)] = to_floats(first - second)
        inference = cast("Limiting", inference).reading(rows[which], (first - second).tolist())
    return Combinations(inference, rows, np.where(known, shifts, np.nan), obstacles)
