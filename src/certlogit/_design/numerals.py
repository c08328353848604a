"""Labels that read as numbers, such as doses, which an expression must not confuse with codes or with text."""

import re
from typing import Any

import numpy as np

from certlogit._base.errors import InputError
from certlogit._base.text import listing
from certlogit._design.columns import Column
from certlogit._design.levels import FEW_LEVELS, quoted

_NUMERAL = re.compile(r"(-?\d*\.?\d+)(\D*)")  # 10, 2.5 mg or 3+, but not the range 18-29


def _numerals(column: Column) -> dict[Any, float]:
    """The number in each label, if most labels have one."""
    labels = list(column.codes or column.levels)
    found = {label: float(match[1]) for label in labels if (match := _NUMERAL.fullmatch(str(label)))}
    return found if len(found) >= max(2, len(labels) / 2) else {}


def _plain_numbers(column: Column) -> bool:
    return all((match := _NUMERAL.fullmatch(str(label))) and not match[2] for label in column.codes or column.levels)


def other_numbers(column: Column, bound: float | None = None) -> bool:
    """Whether the labels are other numbers than the codes; given a bound, whether that matters in a comparison."""
    pairs = [(number, column.codes[label]) for label, number in _numerals(column).items()] if column.codes else []
    if bound is None:
        return any(number != code for number, code in pairs)
    return any(np.sign(number - bound) != np.sign(code - bound) for number, code in pairs)


def as_numbers(column: Column) -> str:
    """Advice on how to compute with the labels."""
    name, labels, numerals = quoted(column.name), list(column.codes or column.levels), _numerals(column)
    if _plain_numbers(column):
        return f"Write {name}.astype(str).astype(float) for the numbers in its labels"
    if not numerals or len(labels) > FEW_LEVELS:
        return f"Give each label a number, as in {name}.map({{{labels[0]!r}: 0, ...}})"
    table = ", ".join(f"{label!r}: {number:.15g}" for label, number in numerals.items())
    rest = listing(repr(label) for label in labels if label not in numerals)
    return f"Write {name}.map({{{table}}}) for the numbers in its labels" + f", adding one for {rest}" * bool(rest)


def check_one_scale(typed: str, column: Column, bound: float | None = None) -> None:
    if other_numbers(column, bound):
        raise InputError(
            f"In {typed}, {column.name!r} is ambiguous, since its labels are other numbers than its codes. "
            f"{as_numbers(column)}, or I(1 * {quoted(column.name)}) for the codes."
        )


def check_text_order(typed: str, column: Column, bound: str) -> None:
    """The alphabet puts '5' after '10'. Diagnosis codes, which are many or start with zeros, do follow it."""
    levels = column.levels
    if len(levels) > FEW_LEVELS or any(re.match(r"0\d", level) for level in levels):
        return
    if limit := _NUMERAL.fullmatch(bound):
        for label, number in _numerals(column).items():
            if number != float(limit[1]) and (label > bound) != (number > float(limit[1])):
                raise InputError(
                    f"In {typed}, {column.name!r} holds text, in which {max(label, bound)!r} comes after "
                    f"{min(label, bound)!r}. {as_numbers(column)}, and compare that with a number."
                )
