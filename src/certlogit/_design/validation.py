"""Input is checked here, once."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from certlogit._base.errors import InputError
from certlogit._design.columns import Column, as_array, has_large_integers, is_pandas
from certlogit._design.design import Design, Source
from certlogit._design.formula.coding import Covariates, code_terms, default_names
from certlogit._design.formula.expressions import evaluate
from certlogit._design.formula.factors import Learner, check_width
from certlogit._design.formula.parsing import Expression, Product, parse_formula, variables_of
from certlogit._design.matrices import constant_column, copy_matrix
from certlogit._design.rows import (
    Extras,
    Rows,
    check_trials,
    count_successes,
    gather_extras,
    offsets,
    select_rows,
)
from certlogit._design.table import Table, is_table
from certlogit._design.weights import check_undeclared, check_weight_options, describe_set_weights, describe_weights


class _Prepared(NamedTuple):
    label: str
    rows: Rows
    outcome: Column  # in the rows used
    covariates: Callable[[float], Covariates]  # coded once the outcome is valid and the observations are counted


def build_design(
    formula: str | None = None,
    data: Any = None,
    *,
    X: Any = None,
    y: Any = None,
    intercept: bool | Literal["always"] = True,
    trials: Any = None,
    weights: Any = None,
    weight_type: str | None = None,
    set_weights: Any = None,
    offset: Any = None,
    strata: Any = None,
    event: Any = None,
    reference: Mapping[str, Any] | None = None,
    whole: bool = False,
) -> Design:
    """The validated design of a formula and its data, or of `X` and `y`.

    `intercept="always"` adds one also where `X` has a constant column, which is then aliased. `whole` tells that
    the method takes no fractional weights, so that no message offers them.
    """
    _check_call(formula, data, X, y, reference)
    check_weight_options(weights is not None, weight_type, set_weights is not None, strata is not None)
    table = Table(data)
    if formula is None:
        X, outcome = _as_covariates(X, table), table.argument("y", y)
    extras = gather_extras(table, trials, weights, offset, strata, set_weights)
    if formula is None:
        prepared = _from_arrays(X, outcome, extras, intercept, reference or {})
    else:
        prepared = _from_formula(formula, table, extras, bool(intercept), reference or {})
    rows, codes, labels = prepared.rows.fitted, prepared.rows.strata, prepared.rows.labels
    successes, totals, event = count_successes(prepared.outcome, rows, extras, event, table)
    if extras.weights is not None and weight_type is None:
        check_undeclared(extras.weights, rows, codes, whole)
    covariates = prepared.covariates(len(rows) if trials is None and weights is None else float(totals.sum()))
    if not covariates.names:
        why = "With strata there is no intercept. " * bool(extras.strata)
        raise InputError(" ".join(["The model has no columns.", *covariates.notes, f"{why}Add a term that varies."]))
    source = Source(
        label=prepared.label,
        outcome=prepared.outcome.name,
        event=event,
        rows=prepared.rows.used,
        rows_given=table.length,
        encoder=covariates.recipe.completed(table, prepared.outcome, offset),
        terms=covariates.terms,
        missing=prepared.rows.missing,
        empty_rows=prepared.rows.empty,
        levels={f.expression.text: f.levels for f in covariates.recipe.factors if f.levels is not None},
        variables=covariates.variables,
        offset=offset if isinstance(offset, str) else None,
        strata=tuple(column.name for column in extras.strata),
        stratum_labels=labels,
        copied_strata=0 if codes is None else len(labels) - 1 - int(codes[: len(prepared.rows.used)].max()),
        weighting=_weighting(weights, weight_type, set_weights, len(labels)),
        notes=(*table.notes(), *covariates.notes),
    )
    return Design(
        matrix=covariates.matrix,
        names=covariates.names,
        successes=successes,
        totals=totals,
        source=source,
        intercept=None if extras.strata else _intercept(covariates),
        offset=None if extras.offset is None else offsets(extras.offset, rows),
        strata=codes,
        exact_factors=covariates.exact_factors,
    )


def _weighting(weights: Any, weight_type: str | None, set_weights: Any, sets: int) -> tuple[str, ...]:
    def name(given: Any) -> str | None:
        found = getattr(given, "name", given)
        return found if isinstance(found, str) and found else None

    of_rows = () if weights is None else (describe_weights(name(weights), weight_type is not None),)
    return of_rows if set_weights is None else (*of_rows, describe_set_weights(name(set_weights), sets))


def _check_call(formula: Any, data: Any, X: Any, y: Any, reference: Any) -> None:
    if formula is None and (X is None or y is None):
        raise InputError("Give a formula and data, as in ('y ~ x + g', data), or both X= and y=.")
    if formula is not None and not isinstance(formula, str):
        raise InputError(
            f"The formula must be text such as 'y ~ x + g', but it is a {type(formula).__name__}. "
            "Give arrays by name, as X= and y=."
        )
    if formula is not None and (X is not None or y is not None):
        raise InputError("Give either a formula and data, or X= and y=, not both.")
    if formula is not None and data is None:
        raise InputError(f"The formula {formula!r} needs data: a pandas or polars frame, or a dict of columns.")
    if reference is not None and not isinstance(reference, Mapping):
        raise InputError(f"reference must be a dict such as {{'race': 'white'}}, but it is {reference!r}.")


def _from_formula(
    formula: str, table: Table, extras: Extras, intercept: bool, reference: Mapping[str, Any]
) -> _Prepared:
    model = parse_formula(formula, table, {column.name for column in extras.columns()})
    columns = [table.column(name) for name in variables_of([(model.outcome,), *model.terms])]
    rows = select_rows(table.length, columns, extras)
    learner = _learner(columns, rows, reference)
    learner.notes += model.notes
    outcomes = evaluate(model.outcome, learner.variables, rows.fitted, {}).columns
    if len(outcomes) != 1:
        raise InputError(f"The outcome {model.outcome.text} must be one column, but it has {len(outcomes)}.")
    if model.outcome.code is None:
        _check_empty_rows(columns[0], rows, extras)
    terms = [term for term in model.terms if term]
    if extras.strata or (intercept and () in model.terms):
        terms.insert(0, ())
    code = partial(code_terms, terms, learner, not extras.strata, False)
    return _Prepared(" ".join(formula.split()), rows, outcomes[0], code)


def _as_covariates(X: Any, table: Table) -> NDArray[Any] | Table:
    """An array where it holds only numbers that a float keeps, and otherwise a table."""
    if type(X) is not np.ndarray or X.dtype.names:
        X = X.to_frame() if hasattr(X, "to_frame") and getattr(X, "name", None) else X
        if is_pandas(X, "DataFrame") and list(X.columns) == list(range(X.shape[1])):
            X = X.set_axis(default_names(X.shape[1]), axis="columns")
        if is_table(X):
            columns = Table(X)
            table.align("X", X, columns.length)
            return columns
    array = as_array("X", X)
    if array.ndim not in (1, 2):
        raise InputError(f"X must have one row for each observation, but its shape is {array.shape}.")
    table.align("X", X, len(array))
    array = array[:, None] if array.ndim == 1 else array
    return array if array.dtype.kind in "fiub" and not has_large_integers(array) else _by_column(array)


def _by_column(array: NDArray[Any]) -> Table:
    check_width(array.shape[1])
    return Table(dict(zip(default_names(array.shape[1]), array.T, strict=True)))


def _from_arrays(
    X: Any, outcome: Column, extras: Extras, intercept: bool | str, reference: Mapping[str, Any]
) -> _Prepared:
    length, stratified = len(outcome.values), bool(extras.strata)
    label = f"{outcome.name} ~ X"
    if not isinstance(X, Table):
        rows = select_rows(length, [outcome], extras)
        added = bool(intercept) and not stratified and (intercept == "always" or constant_column(X, rows.used) is None)
        # Missing and unusable values take the longer way, which counts or names them column by column.
        plain = not rows.missing and not reference and extras.set_weights is None
        if plain and (copied := copy_matrix(X, rows.used, added)):
            _check_empty_rows(outcome, rows, extras)
            return _Prepared(label, rows, outcome.take(rows.used), lambda _: copied)
        X = _by_column(X)
    check_width(len(X.names))
    columns = [X.column(name) for name in X.names]
    rows = select_rows(length, [outcome, *columns], extras)
    _check_empty_rows(outcome, rows, extras)
    learner = _learner(columns, rows, reference)
    numbers = (column.values[:, None] for column in learner.variables.values() if column.kind == "number")
    constant = intercept != "always" and any(constant_column(values) is not None for values in numbers)
    # Factors are coded against an intercept also where X or the strata supply it.
    terms: list[Product] = [*[()] * bool(intercept or stratified), *((Expression.of_column(name),) for name in X.names)]
    code = partial(code_terms, terms, learner, not (stratified or constant), True)
    return _Prepared(label, rows, outcome.take(rows.fitted), code)


def _learner(columns: list[Column], rows: Rows, reference: Mapping[str, Any]) -> Learner:
    given = {column.name: column for column in columns}
    return Learner(given, {name: column.take(rows.fitted) for name, column in given.items()}, rows.fitted, reference)


def _check_empty_rows(outcome: Column, rows: Rows, extras: Extras) -> None:
    """A row without trials is left out, which must not hide successes in it."""
    if rows.empty and (trials := extras.trials) is not None:
        suspect = trials.values == 0
        for missing in (trials.missing, outcome.missing):
            suspect &= True if missing is None else ~missing
        check_trials(outcome.take(np.flatnonzero(suspect)), np.flatnonzero(suspect), trials)


def _intercept(covariates: Covariates) -> int | None:
    varying = [at for at, parts in covariates.exact_factors.items() if any((part != part[0]).any() for part in parts)]
    return 0 if covariates.recipe.blocks[0] == {} else constant_column(covariates.matrix, skip=varying)
