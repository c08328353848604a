"""Probabilities in new strata, given each one's number of events."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from certlogit._base.arrays import Floats, Ints
from certlogit._base.errors import InputError, LimitError
from certlogit._base.text import count, listing
from certlogit._design.design import Design
from certlogit._design.formula.parsing import mentioned_names
from certlogit._design.rows import count_successes, gather_extras, select_rows
from certlogit._design.table import Table, is_table
from certlogit._families.conditional.objective import ConditionalObjective
from certlogit._inference.limiting import Limiting
from certlogit._inference.linear import Inference
from certlogit._inference.new_rows.settings import recipe_of

MOST_PAIRS = 1_000_000  # of distinct members, each of which is compared in the limit where estimates are infinite


class Sets(NamedTuple):
    rows: Ints  # the rows that have every value
    strata: Ints
    totals: Floats
    events: Floats  # by stratum


def read_strata(
    design: Design, options: Mapping[str, Any], new: Any, sums: Floats, strata: Any, events: int | None
) -> Sets:
    """The strata of new rows, or of the design's own. `sums` is NaN for a row that lacks a covariate."""
    if new is None:
        if strata is not None:
            raise InputError("strata= describes new rows, so give those too.")
        assert design.strata is not None
        observed = np.bincount(design.strata, design.successes).astype(float)
        sets = Sets(np.arange(len(sums)), design.strata, design.totals, observed)
    else:
        sets = _read_table(design, options, _as_table(new, len(sums)), sums, strata, events is None)
    if events is None:
        return sets
    smallest = np.bincount(sets.strata, sets.totals).min()
    if not isinstance(events, Integral) or not 0 <= events <= smallest:
        raise InputError(
            f"events must be a whole number, at most the {count(smallest, 'member')} of the smallest stratum, "
            f"but it is {events!r:.60}."
        )
    return sets._replace(events=np.full(sets.strata.max() + 1, float(events)))


def _as_table(new: Any, length: int) -> Table:
    if isinstance(new, Mapping):
        new = {name: [value] * length if np.ndim(value) == 0 else value for name, value in new.items()}
    return Table(new if is_table(new) else {"": np.empty(length)})


def _read_table(
    design: Design, options: Mapping[str, Any], table: Table, sums: Floats, strata: Any, observed: bool
) -> Sets:
    source = design.source
    if strata is None and not all(name in table for name in source.strata):
        raise InputError(
            "A conditional fit gives probabilities within strata, so new rows need "
            f"{listing(map(repr, source.strata))} or strata=. To compare two covariate settings, use contrast()."
        )
    if observed and source.outcome not in table:
        raise InputError(
            f"A conditional fit gives probabilities given each stratum's total, so new rows need {source.outcome!r} "
            "or events= (1 for one case in each set)."
        )
    trials, weights = (options.get(key) for key in ("trials", "weights"))
    trials, weights = (
        None if isinstance(given, str) and _lacks(table, given) else given for given in (trials, weights)
    )
    extras = gather_extras(table, trials, weights, None, list(source.strata) if strata is None else strata)
    outcome = table.column(source.outcome) if observed else table.argument("events", np.zeros(len(sums)))
    selected = select_rows(len(sums), [outcome, table.argument("covariates", sums)], extras)
    rows, codes = selected.used, selected.strata
    assert codes is not None
    outcome, labelled = outcome.take(rows), recipe_of(design).outcome
    outcome = labelled.conform(outcome) if observed and labelled else outcome
    successes, totals, _ = count_successes(outcome, rows, extras, options.get("event") if observed else None, table)
    return Sets(rows, codes, totals, np.bincount(codes, successes).astype(float))


def _lacks(table: Table, given: str) -> bool:
    """Whether new rows have none of the columns that an argument of the fit named."""
    return given not in table and not given.isdigit() and not any(name in table for name in mentioned_names(given))


def member_probabilities(inference: Inference, rows: Floats, offsets: Floats, sets: Sets) -> Floats:
    if isinstance(inference, Limiting):
        return _in_the_limit(inference, rows, offsets, sets)
    first = np.unique(sets.strata, return_index=True)[1]
    eta = _leads(inference, rows, rows[first][sets.strata]) + offsets
    uncertain = (sets.events > 0) & (sets.events < np.bincount(sets.strata, sets.totals))
    unknown = (uncertain & (np.bincount(sets.strata, np.isnan(eta)) > 0))[sets.strata]
    return np.where(unknown, np.nan, _given_totals(np.nan_to_num(eta), sets.totals, sets.strata, sets.events))


def _leads(inference: Inference, rows: Floats, others: Floats) -> Floats:
    """The log odds of each row less that of the other; NaN where they differ in what was not estimable."""
    leads: Floats = (rows - others) @ inference.coefficients
    for _, broken in inference.broken(rows - others, abs(rows) + abs(others)):
        leads[broken] = np.nan
    if isinstance(inference, Limiting):
        leads += inference.existence._tendencies.of_rows(rows, others)
    return leads


def _given_totals(eta: Floats, totals: Floats, strata: Ints, events: Floats) -> Floats:
    successes = np.zeros(len(eta))
    successes[np.unique(strata, return_index=True)[1]] = events[np.unique(strata)]  # only their sums matter
    objective = ConditionalObjective(np.empty((len(eta), 0)), successes[None], totals, strata, eta)
    probabilities: Floats = objective.probabilities(np.empty((1, 0)))[0]
    return np.where((events == np.bincount(strata, totals, len(events)))[strata], 1, probabilities)


def _in_the_limit(inference: Inference, rows: Floats, offsets: Floats, sets: Sets) -> Floats:
    """A member is certain if enough others fall infinitely far below or above it. Otherwise it competes with those
    at a finite distance for the events that are left, unless its distance from another is undetermined.
    """
    keys, number = np.unique(np.column_stack([sets.strata, rows]), axis=0, return_inverse=True)
    strata, x, totals = keys[:, 0].astype(np.intp), keys[:, 1:], np.bincount(number, sets.totals)
    widths = np.bincount(strata)[strata]
    if widths.sum() > MOST_PAIRS:
        raise LimitError(
            f"With infinite estimates, new members are compared in pairs: {widths.sum():,} here, and at most "
            f"{MOST_PAIRS:,}. Predict fewer strata at a time, or fit with firth=True."
        )
    starts = np.cumsum(widths) - widths
    own = np.repeat(np.arange(len(x)), widths)
    other = np.searchsorted(strata, strata)[own] + np.arange(len(own)) - starts[own]
    lead = _leads(inference, x[own], x[other])
    above, below, unknown = (
        np.bincount(own, totals[other] * at) for at in (lead == -np.inf, lead == np.inf, np.isnan(lead))
    )
    events, sizes = sets.events[strata], np.bincount(strata, totals)[strata]
    nearest = np.minimum.reduceat(np.where(np.isfinite(lead), np.arange(len(own)), len(own)), starts)
    left = np.clip(events - above, 0, np.bincount(own, totals[other] * np.isfinite(lead)))
    probabilities = _given_totals(lead[nearest][number] + offsets, sets.totals, other[nearest][number], left)
    settled = [(above >= events)[number], (below >= sizes - events)[number], (unknown > 0)[number]]
    return np.select(settled, [0, 1, np.nan], probabilities)
