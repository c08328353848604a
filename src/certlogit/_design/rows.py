"""Which rows are used, and all that is known of them apart from their covariates."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from certlogit._base.arrays import Floats, Ints
from certlogit._base.errors import InputError, LimitError
from certlogit._base.text import count, listing
from certlogit._design.columns import LARGEST_EXACT_INTEGER, Column, check_range, row_name
from certlogit._design.formula.computed import argument_column
from certlogit._design.levels import case_matters, reordered, require_numbers
from certlogit._design.outcome import binary_outcome, check_proportions, zeros_and_ones
from certlogit._design.table import Table, is_table
from certlogit._design.weights import check_set_weights, repeat_sets

_NUMBERED = re.compile(r"(?!#.*!).*\d")  # but not a spreadsheet's #DIV/0!
_NUMBERED_PER_WORD = 5  # among fewer levels, a word such as "other" is likely a stratum


class Extras(NamedTuple):
    """The columns that arguments name or hold."""

    trials: Column | None = None
    weights: Column | None = None
    offset: Column | None = None
    set_weights: Column | None = None
    strata: tuple[Column, ...] = ()

    def columns(self) -> list[Column]:
        return [column for column in (*self[:4], *self.strata) if column is not None]


_NO_EXTRAS = Extras()


class Rows(NamedTuple):
    used: Ints
    missing: dict[str, int]
    empty: int
    fitted: Ints  # those used, and then the copies that set weights make
    strata: Ints | None = None  # of the rows fitted
    labels: tuple[str, ...] = ()  # by stratum


def gather_extras(table: Table, trials: Any, weights: Any, offset: Any, strata: Any, set_weights: Any = None) -> Extras:
    if trials is weights is offset is strata is None:
        return _NO_EXTRAS
    if isinstance(trials, int | np.integer):
        trials = np.full(table.length, trials)
    given = {"trials": trials, "weights": weights, "offset": offset, "set_weights": set_weights}
    columns = {
        name: table.argument(name, value) if name.endswith("weights") else argument_column(table, name, value)
        for name, value in given.items()
        if value is not None
    }
    columns |= {name: table.counts(column) for name, column in columns.items() if name != "offset"}
    if strata is None:
        return Extras(**columns, strata=())
    if is_table(strata):
        keys = Table(strata)
        table.align("strata", strata, keys.length)
        return Extras(**columns, strata=tuple(map(keys.identifier, keys.names)))
    names = isinstance(strata, list | tuple) and all(isinstance(item, str) for item in strata)
    if names and not strata:
        raise InputError("strata is an empty list. Name the columns that mark the sets.")
    if names and (len(strata) != table.length or all(item in table for item in strata)):
        return Extras(**columns, strata=tuple(map(table.identifier, strata)))
    return Extras(**columns, strata=(table.identifier(strata, "strata"),))


def select_rows(length: int, needed: Sequence[Column], extras: Extras) -> Rows:
    """The rows that have every value and a positive weight."""
    if not length:
        raise InputError("The data have no rows.")
    used, missing = np.arange(length), {}
    if gaps := {column.name: column.missing for column in (*needed, *extras.columns()) if column.missing is not None}:
        missing = {name: int(np.count_nonzero(flags)) for name, flags in gaps.items()}
        used = np.flatnonzero(~np.logical_or.reduce(list(gaps.values())))
    complete = len(used)
    if extras.set_weights is not None and len(used):
        used = used[_amounts(extras.set_weights, used, "Set weights") > 0]
        others = [column for column in (*needed, *extras.columns()) if column is not extras.set_weights]
        members = select_rows(length, others, _NO_EXTRAS).used
        check_set_weights(extras.set_weights, members, code_strata(extras.strata, members)[0])
    if extras.weights is not None and len(used):
        used = used[_amounts(extras.weights, used, "Weights", whole=False) > 0]
    if extras.trials is not None and len(used):
        used = used[_amounts(extras.trials, used, "Numbers of trials") > 0]
    if not len(used):
        reasons = [f"{name!r} is missing in {count(number, 'row')}" for name, number in missing.items()]
        reasons += [f"the weight or number of trials is zero in {count(complete, 'row')}"] * bool(complete)
        raise InputError(f"No rows are left of {length:,}: {listing(reasons)}. Check those columns.")
    for column in extras.strata:
        _check_sets(column, used)
    fitted, (strata, labels) = used, code_strata(extras.strata, used) if extras.strata else (None, ())
    if extras.set_weights is not None and strata is not None:
        places, strata, labels = repeat_sets(extras.set_weights.take(used).floats(), strata, labels)
        fitted = used[places]
    return Rows(used, missing, complete - len(used), fitted, strata, labels)


def count_successes(
    outcome: Column, rows: Ints, extras: Extras, event: Any, table: Table
) -> tuple[Floats, Floats, str]:
    """Successes and trials with the weights multiplied in, and the event. `outcome` holds the rows used."""
    if extras.trials is None:
        totals = np.ones(len(rows))
        if event is None and zeros_and_ones(outcome):
            successes, event = outcome.values.astype(np.float64), "True" if outcome.values.dtype == bool else "1"
        else:
            successes, event = binary_outcome(outcome, rows, event, outcome.codes or table.codes(outcome.name))
    else:
        if event is not None:
            raise InputError("With trials= the outcome counts successes, so event= has no meaning. Leave one out.")
        totals = extras.trials.take(rows).values.astype(np.float64)
        check_proportions(outcome, rows)
        successes, event = _checked(outcome, rows, "Numbers of successes", whole=True).copy(), "success"
        check_trials(outcome, rows, extras.trials)
    if extras.weights is not None:
        weights = extras.weights.take(rows).floats()
        successes, totals = successes * weights, totals * weights
    return successes, totals, event


def check_trials(outcome: Column, rows: Ints, trials: Column) -> None:
    totals = trials.take(rows).values
    if outcome.kind == "number" and (over := outcome.values > totals).any():
        at = np.argmax(over)
        raise InputError(
            f"{outcome.name!r} counts {outcome.values[at]:g} successes in {row_name(rows[at])}, more than the "
            f"{totals[at]:g} trials in {trials.name!r}. Trials are successes plus failures."
        )


def offsets(column: Column, rows: Ints) -> Floats:
    column = column.take(rows)
    require_numbers(column, rows, "An offset")
    values = column.values.astype(np.float64)
    check_range(column.name, values, rows)
    return values


def code_strata(columns: tuple[Column, ...], rows: Ints) -> tuple[Ints, tuple[str, ...]]:
    """A code for each combination of values, in sorted order, and its label."""
    first, *others = (_by_number(column.take(rows).coded()) for column in columns)
    codes, labels = first.values.astype(np.intp), list(map(str, first.levels))
    for column in others:
        width = len(column.levels)
        pairs, codes = np.unique(codes * width + column.values, return_inverse=True)
        labels = [f"{labels[pair // width]}, {column.levels[pair % width]}" for pair in pairs.tolist()]
    return codes, tuple(labels)


def _check_sets(column: Column, rows: Ints) -> None:
    """Refuse text that would pool the rows without a set, or split a set in two."""
    if column.kind != "text":
        return
    column = column.take(rows).coded()

    def where(code: int) -> str:
        return f"{column.levels[code]!r} in {row_name(rows[np.argmax(column.values == code)])}"

    insist = "or make the column a category, with .astype('category')"
    words = [code for code, level in enumerate(column.levels) if not _NUMBERED.match(level)]
    if words and len(column.levels) > _NUMBERED_PER_WORD * len(words):
        raise InputError(
            f"The sets in {column.name!r} are numbered, but it has {where(words[0])}. If those rows have no set, leave "
            f"the cells empty or read the file with missing={ {column.name: column.levels[words[0]]} } (--missing). "
            f"If they are one set, give it a number, {insist}."
        )
    first: dict[str, int] = {}
    for code, level in enumerate(column.levels):
        if (other := first.setdefault(key := level.casefold(), code)) != code and not case_matters(key):
            raise InputError(
                f"{column.name!r} has {where(other)} and {where(code)}, which differ only in case. Spell them alike "
                f"if they are one set. If they are two, rename one, {insist}."
            )


def _by_number(column: Column) -> Column:
    """Digits that were read as text keep the order of their numbers."""
    if column.kind != "text" or not all(map(str.isdecimal, column.levels)):
        return column
    return reordered(column, sorted(range(len(column.levels)), key=lambda code: float(column.levels[code])))


def _amounts(column: Column, rows: Ints, role: str, whole: bool = True) -> Floats:
    return _checked(column.take(rows), rows, role, whole)


def _checked(column: Column, rows: Ints, role: str, whole: bool) -> Floats:
    require_numbers(column, rows, role)
    values = column.floats()
    check_range(column.name, values, rows)
    for wrong, rule, error in (
        (values < 0, "cannot be negative", InputError),
        (whole and values != np.rint(values), "must be whole numbers", InputError),
        (column.values > LARGEST_EXACT_INTEGER, "cannot exceed 2**53", LimitError),
    ):
        if np.count_nonzero(wrong):
            at = np.argmax(wrong)
            raise error(f"{role} {rule}, but {column.name!r} is {values[at]:.15g} in {row_name(rows[at])}.")
    return values
