"""What weights stand for. Only counts are taken, and what may be something else has to be declared."""

import numpy as np

from certlogit._base.arguments import check_choice
from certlogit._base.arrays import Floats, Ints
from certlogit._base.errors import InputError, LimitError
from certlogit._base.text import count, listing
from certlogit._design.columns import Column, row_name

MOST_REPEATED_ROWS, MOST_REPEATED_CELLS = 2_000_000, 100_000_000

_FREQUENCY = 'weight_type="frequency" (--weight-type frequency)'
_SET_WEIGHTS = "set_weights= (--set-weights)"
_NO_SAMPLING = (
    "Sampling weights (survey, inverse-probability or propensity weights) need sandwich standard errors, which "
    "certlogit does not have. Use survey software for them, such as R's survey package."
)


def check_weight_options(weights: bool, weight_type: str | None, set_weights: bool, strata: bool) -> None:
    """The flags tell which arguments were given."""
    if weight_type is not None:
        if check_choice("weight_type", weight_type, ("frequency", "sampling")) == "sampling":
            raise InputError(f"{_NO_SAMPLING} Taken for counts, they would give wrong intervals and p-values.")
        if not (weights or set_weights):
            raise InputError("weight_type= (--weight-type) describes weights= (--weights). Give both, or neither.")
    if set_weights and not strata:
        raise InputError(
            f"{_SET_WEIGHTS} repeats whole sets, so it needs strata= (--strata) to mark them. "
            "To repeat single rows, use weights= (--weights)."
        )


def check_undeclared(weights: Column, rows: Ints, strata: Ints | None, whole: bool) -> None:
    """Refuse weights that may not count their own rows. `whole` is for a method that takes no fractions at all."""
    values = weights.take(rows).floats()
    if (broken := values != np.rint(values)).any():
        at = broken.argmax()
        found = f"{weights.name!r} is {float(values[at])!r} in {row_name(rows[at])}"
        if whole or strata is not None:
            raise InputError(
                f"This method counts outcomes, so weights must be whole numbers, but {found}. {_NO_SAMPLING}"
            )
        raise InputError(
            f"Weights count observations, but {found}, which is not a whole number. If each row does stand for that "
            f"many observations, add {_FREQUENCY}. {_NO_SAMPLING}"
        )
    if strata is not None and values.max() > 1 and (values == _of_first_member(values, strata)).all():
        raise InputError(
            f"The weights in {weights.name!r} are the same throughout each set. Do they count sets, or members? If "
            f"{values.max():.0f} means that many such sets, as in a table of matched pairs, give them as "
            f"{_SET_WEIGHTS} in place of weights=. If it means that many such members of one set, add {_FREQUENCY}."
        )


def check_set_weights(column: Column, rows: Ints, strata: Ints) -> None:
    """The members of a set have one count, or all have none."""
    values = column.floats()[rows]
    if column.missing is not None:
        values = np.where(column.missing[rows], -1, values)
    if (differs := values != _of_first_member(values, strata)).any():
        pair = (strata == strata[differs.argmax()]).argmax(), differs.argmax()
        found = (f"{'missing' if values[at] < 0 else int(values[at])} in {row_name(rows[at])}" for at in pair)
        raise InputError(
            f"{_SET_WEIGHTS} counts whole sets, but within one set {column.name!r} is {listing(found)}. Give every "
            "member its set's count; to repeat a row within its set, use weights= (--weights)."
        )


def repeat_sets(counts: Floats, strata: Ints, labels: tuple[str, ...]) -> tuple[Ints, Ints, tuple[str, ...]]:
    """For the rows followed by their copies: the place of each one's original, its stratum, and all strata's labels."""
    if counts.sum() > MOST_REPEATED_ROWS:
        raise LimitError(
            f"With {_SET_WEIGHTS} the repeated sets may have {MOST_REPEATED_ROWS:,} rows, but they would have "
            f"{counts.sum():,.0f}. Check that the column counts the sets that were observed."
        )
    by_row, by_set = counts.astype(np.intp) - 1, np.zeros(len(labels), np.intp)
    by_set[strata] = by_row
    places = np.repeat(np.arange(len(counts)), by_row)
    copy = np.arange(len(places)) - (np.cumsum(by_row) - by_row)[places]
    codes = len(labels) + (np.cumsum(by_set) - by_set)[strata[places]] + copy
    order = np.argsort(codes, kind="stable")
    copied = (
        f"{label}, copy {k + 2}" for label, more in zip(labels, by_set.tolist(), strict=True) for k in range(more)
    )
    return np.append(np.arange(len(counts)), places[order]), np.append(strata, codes[order]), (*labels, *copied)


def check_repeated_cells(rows: Ints, columns: int) -> None:
    if len(rows) * columns > MOST_REPEATED_CELLS and np.bincount(rows).max() > 1:
        raise LimitError(
            f"With {_SET_WEIGHTS} rows times columns may be {MOST_REPEATED_CELLS:,}, but the repeated sets have "
            f"{len(rows):,} rows and the model {columns:,} columns. Use fewer terms."
        )


def describe_weights(name: str | None, declared: bool) -> str:
    doubt = "" if declared else " If they are sampling weights, the intervals and p-values are wrong."
    return f"The weights{_within(name)} are frequencies: each row is counted as that many observations.{doubt}"


def describe_set_weights(name: str | None, sets: int) -> str:
    return f"The set weights{_within(name)} repeat whole sets, which makes {count(sets, 'stratum', 'strata')}."


def _within(name: str | None) -> str:
    return "" if name is None else f" ({name})"


def _of_first_member(values: Floats, strata: Ints) -> Floats:
    return values[np.unique(strata, return_index=True)[1]][strata]
