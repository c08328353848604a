"""Parts of a design."""

from dataclasses import replace

import numpy as np

from certlogit._base.arrays import Flags
from certlogit._design.design import Design


def take_rows(design: Design, rows: Flags) -> Design:
    """The flagged rows, with strata numbered afresh. The source still describes the whole."""
    if rows.all():
        return design
    strata = None
    if design.strata is not None:
        strata = (np.cumsum(np.bincount(design.strata[rows]) > 0) - 1)[design.strata[rows]]
    return replace(
        design,
        matrix=design.matrix[rows],
        successes=design.successes[rows],
        totals=design.totals[rows],
        offset=None if design.offset is None else design.offset[rows],
        strata=strata,
        exact_factors={column: tuple(part[rows] for part in parts) for column, parts in design.exact_factors.items()},
    )


def count_given(design: Design) -> int:
    """How many rows are the user's own. The copies that set weights make come after them."""
    return len(design.source.rows) if design.source.copied_strata else len(design.matrix)


def informative_rows(design: Design) -> Flags:
    """All rows but those of strata with only successes or only failures."""
    if design.strata is None:
        return np.ones(len(design.matrix), bool)
    successes, failures = (np.bincount(design.strata, n) for n in (design.successes, design.totals - design.successes))
    informative: Flags = ((successes > 0) & (failures > 0))[design.strata]
    return informative
