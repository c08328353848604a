"""Which cells are missing."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import pandas as pd

from certlogit._base.arguments import suggestion
from certlogit._base.errors import InputError
from certlogit._design.columns import plain
from certlogit._design.levels import folded
from certlogit._files.numbers import fitting_marks, number
from certlogit._files.options import Options

# Unlike pandas' list this leaves out None, null and nan, which can be levels.
MISSING = frozenset({"", ".", "NA", "N/A", "n/a", "N/a", "n.a.", "N.A.", "NaN", "NULL", "#N/A", "<NA>"})
_AMONG_NUMBERS = re.compile(r"\.[a-z]|na|n/a|-?nan|null|#null!", re.IGNORECASE)  # .a to .z are Stata's and SAS's


def is_missing_number(cell: Any) -> bool:
    return isinstance(cell, str) and (cell in MISSING or bool(_AMONG_NUMBERS.fullmatch(cell)))


def values_of(codes: Collection[str], labels: Mapping[Any, str]) -> list[Any]:
    """All that these codes can stand for: themselves, their numbers, and the values that have them as labels."""
    numbers = [number(code, ".") for code in codes if "," not in code and fitting_marks([code])]
    wanted = set(map(folded, codes))
    return [*codes, *numbers, *(value for value, label in labels.items() if folded(label) in wanted)]


def without_codes(
    name: str, column: "pd.Series[Any]", labels: Mapping[Any, str], options: Options, typed: Any = ()
) -> "pd.Series[Any]":
    """Mask the codes that `missing=` gives. `typed` has the cells of a text file, where some are masked already."""
    if not (codes := options.codes("missing", name)):
        return column
    cells = column if column.dtype.kind in "iuf" else column.astype(object).map(stripped)
    if name in options.missing:
        _check_codes(name, {*cells.dropna().tolist(), *typed}, labels, options)
    return column.mask(cells.isin(values_of(codes, labels)))


def stripped(cell: Any) -> Any:
    return cell.strip() if isinstance(cell, str) else cell


def _check_codes(name: str, values: set[Any], labels: Mapping[Any, str], options: Options) -> None:
    """A code that is given for one column must not miss in silence."""
    for code in options.missing[name]:
        if (values | labels.keys()).intersection(values_of([code], labels)):
            continue
        alike = [value for value in values if isinstance(value, str) and folded(value) == folded(code)]
        if alike or (labels and (values <= labels.keys() or not fitting_marks([code]))):
            hint = suggestion(code, alike or [*labels.values(), *(str(plain(value)) for value in labels)])
            raise InputError(f"{name!r} has no {'code or label' if labels else 'value'} {code!r} for missing=. {hint}")
        options.note(name, f"The missing code {code!r} does not occur in {name}.")
