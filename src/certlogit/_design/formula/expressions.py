"""The values of a factor: a column as it is, or what formulaic's transforms make of some columns."""

import ast
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from certlogit._base.arrays import Ints
from certlogit._base.errors import CertlogitError, InputError
from certlogit._design.columns import Column, as_column, row_name
from certlogit._design.formula.advice import QUOTED, failure_hint
from certlogit._design.formula.evaluation import Declared, Run
from certlogit._design.formula.labels import CODES, LabelResolver
from certlogit._design.formula.parsing import Expression
from certlogit._design.formula.vocabulary import Vocabulary
from certlogit._design.levels import quoted, stray_cell
from certlogit._design.numerals import as_numbers
from certlogit._design.provenance import as_measurement

_PLAN = "plan"
_PROBES = 12
# These may agree with a few probes by chance, as an indicator of a rare value in a group does.
_ACROSS_ROWS = re.compile(r"(?<!contr)\.(rank|argsort|cum\w+|diff|shift|roll\w*|transform|duplicated|factorize)\(")


class Values(NamedTuple):
    columns: list[Column]  # several for a spline, each under its full name
    declared: Declared | None = None
    notes: tuple[str, ...] = ()


@dataclass(repr=False)
class _Plan:
    """How an expression reads its columns. It is no estimate, so two fits' states do not differ by it."""

    code: str  # with each label or code as the column has it
    vocabularies: dict[str, Vocabulary] = field(default_factory=dict)  # by name in the code
    whole: str | None = None  # the name of the column, if the value is just that
    rowwise: bool = True

    def __repr__(self) -> str:
        return "Plan"


def evaluate(expression: Expression, variables: Mapping[str, Column], rows: Ints, state: dict[str, Any]) -> Values:
    """Transforms learn into an empty `state` and replay a filled one."""
    if not re.search(r"\bC\(|['\"]", expression.code or ""):  # as a factor or beside a label, 1.1 is not 1.10
        variables = {name: as_measurement(variables[name]) for name in expression.variables}
    if expression.code is None:
        return Values([variables[expression.text]])
    inputs = {alias: variables[name] for alias, name in expression.bindings}
    learning = not state
    notes: list[str] = []
    if learning:
        state[_PLAN], notes = _plan(expression, inputs, rows)
    plan = state[_PLAN]
    inputs |= {alias: known.conform(inputs[alias]) for alias, known in plan.vocabularies.items()}
    run = Run(state, len(rows), learning)
    parts, declared = _compute(expression, inputs, rows, run)
    if learning and not run.rowwise:
        plan.rowwise = _probe(expression, inputs, rows, state, parts)
    _check_defined(expression, inputs, rows, parts, plan.rowwise)
    if plan.whole:
        parts = [parts[0]._replace(codes=inputs[plan.whole].codes)]
    if len(parts) == 1 and parts[0].kind == "text" and declared and len(inputs) == 1:
        parts = [parts[0]._replace(name=expression.variables[0])]
    return Values(parts, declared, tuple(notes))


def require_rowwise(expression: Expression, state: dict[str, Any]) -> None:
    if state and not state[_PLAN].rowwise:
        raise InputError(
            f"{expression.typed} depends on the other rows of the data, so it has no value for new rows. "
            "Compute it as a column, and fit again."
        )


def _plan(expression: Expression, inputs: dict[str, Column], rows: Ints) -> tuple[_Plan, list[str]]:
    assert expression.code is not None
    tree, resolver = ast.parse(expression.code, mode="eval").body, LabelResolver(expression.typed, inputs, rows)
    factor = tree.args[0] if isinstance(tree, ast.Call) and ast.unparse(tree.func) == "C" and tree.args else tree
    for node in ast.walk(factor):
        if isinstance(node, ast.Subscript) and (alias := resolver.alias(node.value)):
            if isinstance(node.slice, ast.Constant | ast.UnaryOp) and not re.search("~", ast.unparse(node.slice)):
                name = quoted(inputs[alias].name)
                raise InputError(
                    f"In {expression.typed}, a row is chosen by its number, which R counts from 1 and Python from 0. "
                    f"Write the value itself, or {name}.iloc[0] for the first row."
                )
        elif (
            isinstance(node, ast.Call)
            and ast.unparse(node.func) == "C"
            and ast.unparse(tree) != f"I({ast.unparse(node)})"
        ):
            raise InputError(f"In {expression.typed}, C() must be outermost. Inside an expression, leave it out.")
    whole, code = resolver.alias(factor), ast.unparse(resolver.as_labels(tree))
    # Where the labels are doses, a new dose of 2 must not be read as the code of another.
    uncoded = {a: resolver.vocabularies[a]._replace(codes=None) for a in resolver.measured if CODES + a not in code}
    return _Plan(code, resolver.vocabularies | uncoded, whole), resolver.notes


def _compute(
    expression: Expression, inputs: dict[str, Column], rows: Ints, run: Run
) -> tuple[list[Column], Declared | None]:
    try:
        result = _run(run.state[_PLAN].code, inputs, run)
        declared = result._replace(data=None) if isinstance(result, Declared) else None
        result = result.data if declared else result
        if np.isscalar(result) and inputs:
            raise ValueError("it gives one value for all the rows together, and a term needs one for each")
        parts = _parts(expression.text, result, len(rows))
    except CertlogitError:
        raise
    except Exception as error:  # a formula is the user's code, and may fail in any way
        raise InputError(f"Cannot compute {expression.typed}: {_reason(error, inputs, rows)}") from error
    for part in parts:
        if len(part.values) != len(rows):
            raise InputError(f"{expression.typed} gives {len(part.values):,} values for {len(rows):,} rows.")
    return parts, declared


def _reason(error: Exception, inputs: dict[str, Column], rows: Ints) -> str:
    if not isinstance(error, NameError) and (
        stray := next(filter(None, (stray_cell(c, rows) for c in inputs.values())), None)
    ):
        return f"{stray}."
    labels = [c for c in inputs.values() if c.levels and c.kind != "date" and not c.codes]
    if labels and isinstance(error, TypeError) and "keyword argument" not in str(error):
        return f"{labels[0].name!r} holds labels, not numbers ({str(error).rstrip('.')}). {as_numbers(labels[0])}."
    return failure_hint(error)


def _check_defined(
    expression: Expression, inputs: dict[str, Column], rows: Ints, parts: list[Column], rowwise: bool
) -> None:
    for part in parts:
        if part.missing is not None:
            at = np.argmax(part.missing)
            given = "".join(f", where {c.name} is {c.labels()[at]}" for c in list(inputs.values())[:1])
            advice = "Change the term, or leave the row out" if rowwise else "Compute it as a column"
            raise InputError(f"{expression.typed} is undefined in {row_name(rows[at])}{given}. {advice}.")


def _probe(
    expression: Expression, inputs: dict[str, Column], rows: Ints, state: dict[str, Any], parts: list[Column]
) -> bool:
    """Whether rows have the same values alone, or in another order, as among all the others."""

    def agrees(state: dict[str, Any], learning: bool) -> Callable[[Ints], bool]:
        def on(chosen: Ints) -> bool:
            some = {alias: column._replace(values=column.values[chosen]) for alias, column in inputs.items()}
            try:
                again = _compute(expression, some, rows[chosen], Run(state, len(chosen), learning))[0]
            except CertlogitError:
                return False
            return len(again) == len(parts) and all(map(_same, parts, again, [chosen] * len(parts)))

        return on

    shuffled = np.random.default_rng(0).permutation(len(rows))
    gaps = rows[-1] + 1 != len(rows)
    if gaps and not all(agrees({_PLAN: state[_PLAN]}, True)(order) for order in (shuffled, np.arange(len(rows))[::-1])):
        raise InputError(
            f"{expression.typed} depends on the order of the rows, and some rows are left out of the model. "
            "Compute it as a column."
        )
    spread = np.argsort(parts[0].values, kind="stable")[np.linspace(0, len(rows) - 1, _PROBES).astype(int)]
    subsets = [shuffled, shuffled[::2], *np.unique(spread)[:, None]]
    named = _ACROSS_ROWS.search(re.sub(QUOTED, "", expression.code or ""))
    return not named and all(map(agrees(state, False), subsets))


def _same(part: Column, again: Column, chosen: Ints) -> bool:
    if part.kind != "number" or again.kind != "number":
        return bool(np.array_equal(part.labels()[chosen], again.labels()))
    values = part.floats()
    scale = np.abs(values[np.isfinite(values)]).max(initial=0)
    return bool(np.allclose(values[chosen], again.floats(), 1e-9, 1e-9 * scale, equal_nan=True))


def _run(code: str, inputs: dict[str, Column], run: Run) -> Any:
    series = {alias: _series(column) for alias, column in inputs.items()}
    for alias, column in inputs.items():
        if column.codes and CODES + alias in code:
            codes = as_column(column.name, [column.codes[level] for level in column.levels])
            series[CODES + alias] = _series(codes._replace(values=codes.values[column.values]))
    try:
        return run(code, series)
    except TypeError:
        # Large integers are tried as Python's, which neither round nor wrap around, but have no logarithm.
        large = {alias: series[alias].astype(float) for alias in inputs if _is_large(inputs[alias])}
        if not large:
            raise
        return run(code, series | large)


def _is_large(column: Column) -> bool:
    return column.kind == "number" and column.values.dtype.kind in "iuO"


def _series(column: Column) -> Any:
    import pandas as pd

    if column.kind == "category":
        return pd.Series(pd.Categorical.from_codes(column.values, pd.Index(column.levels), ordered=True))
    return pd.Series(column.labels(), dtype=object if _is_large(column) else None)


def _parts(text: str, result: Any, length: int) -> list[Column]:
    metadata = getattr(result, "__formulaic_metadata__", None)
    result = getattr(result, "__wrapped__", result)
    if np.isscalar(result):
        result = np.full(length, result)
    if isinstance(result, np.ndarray) and result.ndim == 2:
        result = dict(zip(getattr(metadata, "column_names", None) or range(result.shape[1]), result.T, strict=True))
    if isinstance(result, dict) or hasattr(result, "columns"):
        return [as_column(f"{text}[{key}]", part) for key, part in result.items() if not str(key).startswith("__")]
    return [as_column(text, result)]
