"""Cells of text as numbers, missing values or labels."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from certlogit._base.arguments import suggestion
from certlogit._base.errors import InputError
from certlogit._design.columns import LARGEST_EXACT_INTEGER, plain
from certlogit._design.levels import folded
from certlogit._files.options import Options

# Unlike pandas' list this leaves out None, null and nan, which can be levels.
MISSING = frozenset({"", ".", "NA", "N/A", "n/a", "N/a", "n.a.", "N.A.", "NaN", "NULL", "#N/A", "<NA>"})
_AMONG_NUMBERS = re.compile(r"\.[a-z]|na|n/a|-?nan|null|#null!", re.IGNORECASE)  # .a to .z are Stata's and SAS's
_TYPOGRAPHY = str.maketrans("\u2212\u2013\uff0d\uff0e\uff0c\u00a0\u202f\u2009\u2019", "---.,   '")
_TRUTH = {case(str(truth)): truth for truth in (True, False) for case in (str, str.upper, str.lower)}
_PROBE = 200  # rows in which a file's decimal mark is looked for
_OTHER_MARK = {".": ",", ",": "."}
_NUMBER = {
    mark: re.compile(
        rf"(?!.{{400}})[-+]?(?:(?:\d+|(?!0)\d{{1,3}}([{other} '])(?:\d{{3}}\1)*\d{{3}})(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][-+]?\d{1,4})?|[-+]?(?i:inf|infinity)"
    )
    for mark, other in _OTHER_MARK.items()
}


def fitting_marks(texts: list[str]) -> set[str]:
    """The decimal marks under which every text is a number."""
    texts = [text if text.isascii() else text.translate(_TYPOGRAPHY) for text in texts]
    return {mark for mark, pattern in _NUMBER.items() if all(map(pattern.fullmatch, texts))}


def shown_marks(cells: Iterable[Any]) -> set[str]:
    """The decimal marks that some cell can only be read with."""
    found = (fitting_marks([cell]) for cell in cells if isinstance(cell, str) and ("." in cell or "," in cell))
    return {mark for marks in found if len(marks) == 1 for mark in marks}


@lru_cache(maxsize=1 << 12, typed=True)
def is_number(cell: Any) -> bool:
    return bool(fitting_marks([cell])) if isinstance(cell, str) else isinstance(cell, int | float)


def number(text: str, mark: str) -> int | float:
    digits = (text if text.isascii() else text.translate(_TYPOGRAPHY)).replace(_OTHER_MARK[mark], "")
    digits = digits.replace(" ", "").replace("'", "").replace(",", ".")
    return int(digits) if digits.lstrip("+-").isdigit() else float(digits)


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


def convert(names: list[str], grid: NDArray[Any], separator: str | None, options: Options) -> list[Any]:
    """Numbers if every cell is one, or else text: a doubtful column is refused only by a model that uses it."""
    shown = shown_marks(set(grid[:_PROBE].ravel()))
    marks = min(shown) if len(shown) == 1 and separator not in shown else None, separator and ".,"[separator == ";"]
    read = [_numeric(name, cells, marks, options) for name, cells in zip(names, grid.T, strict=True)]
    gaps = {gap for _, found in read for gap in found}
    return [
        without_codes(name, _text(name, cells, gaps, options) if column is None else column, {}, options, cells)
        for name, cells, (column, _) in zip(names, grid.T, read, strict=True)
    ]


def _numeric(name: str, cells: NDArray[Any], marks: Any, options: Options) -> tuple[Any, set[str]]:
    """The column if it is numbers or booleans, and how it spells a missing one."""
    codes, distinct = pd.factorize(cells)
    gaps, given = set(filter(is_missing_number, distinct)) - options.codes("keep", name), options.codes("missing", name)
    texts = [cell for cell in distinct if isinstance(cell, str) and cell not in gaps and cell not in given]
    simple = name not in options.text and set(map(type, distinct)) <= {str, int, float}
    if simple and texts and len(texts) + len(gaps) == len(distinct) and _TRUTH.keys() >= set(texts):
        return pd.Series(cells).map(_TRUTH), gaps
    if not simple or (mark := _mark(name, texts, marks[0], marks[1], options)) is None:
        return None, set()
    numbers = {text: number(text, mark) for text in texts}
    values = [numbers.get(cell, np.nan) if isinstance(cell, str) else cell for cell in distinct]
    long = any(type(value) is int and abs(value) > LARGEST_EXACT_INTEGER for value in values)
    return pd.Series((array := np.array(values, object if long else None))[codes], dtype=array.dtype), gaps


def _text(name: str, cells: NDArray[Any], among_numbers: set[str], options: Options) -> "pd.Series[Any]":
    """The word null is a genotype as well as a database's missing value."""
    distinct, kept = set(cells), options.codes("keep", name)
    gaps, capitals = MISSING - kept, all(str(cell).isupper() for cell in distinct - MISSING)
    for word in sorted(filter(is_missing_number, distinct - kept - options.codes("missing", name) - (gaps - {"NULL"}))):
        if (capitals and word not in among_numbers) if word == "NULL" else word in among_numbers:
            gaps -= {word}
            options.note(name, word, "doubts")
        else:
            taken, option = ("missing", "keep") if word == "NULL" else ("a level", "missing")
            options.note(name, f"In {name}, {word!r} is read as {taken}; {option}= (--{option}) changes that.")
    return (column := pd.Series(cells, dtype=object)).mask(column.isin(gaps)).infer_objects()


def _mark(name: str, texts: list[str], shown: str | None, usual: str | None, options: Options) -> str | None:
    """The decimal mark of a column: one that fits its cells, and that they, the file or its separator single out."""
    stated = options.decimal
    fitting = fitting_marks(texts) & {*(stated or ".,")}
    example = next((text for text in texts if "." in text or "," in text), None)
    if example is None or not fitting:
        return max(fitting, default=None)
    if len(fitting) == 1:
        (mark,) = fitting
        grouped = [text for text in texts if ",."[mark == ","] in text]
        if grouped and not stated and not shown_marks(grouped):
            return None  # 1.234 beside 2,5 is as likely a slip of the hand as a thousand
        surprising = mark == "," and usual == "." and not stated
    elif (chosen := shown or (usual if usual and usual in example else None)) is None:
        return None
    else:
        mark, surprising = chosen, not chosen == usual == "."
    if surprising:
        options.note(name, f"In {name}, {example!r} is read as {number(example, mark)}.")
    return mark
