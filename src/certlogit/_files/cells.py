"""Cells of text as numbers, missing values or labels."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from itertools import product
from string import ascii_lowercase
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from certlogit._base.arguments import suggestion
from certlogit._base.errors import InputError
from certlogit._design.columns import LARGEST_EXACT_INTEGER, plain
from certlogit._design.decimals import widen
from certlogit._design.levels import folded
from certlogit._design.provenance import merges_identifiers, spellings
from certlogit._files.options import Options

# Unlike pandas' list this leaves out None, null and nan, which can be levels.
MISSING = frozenset({"", ".", "NA", "N/A", "n/a", "N/a", "n.a.", "N.A.", "NaN", "NULL", "#N/A", "<NA>"})
MISSING |= {"#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}  # as in the workbook that they came from
_AMONG_NUMBERS = ("na", "n/a", "nan", "-nan", "null", "#null!", *(f".{code}" for code in ascii_lowercase))
_GAPS = MISSING | {
    "".join(cased) for word in _AMONG_NUMBERS for cased in product(*zip(word, word.upper(), strict=True))
}
_TYPOGRAPHY = str.maketrans("\u2212\u2013\uff0d\uff0e\uff0c\u00a0\u202f\u2009\u2019", "---.,   '")
_SHAPE = str.maketrans("\x010123456789", "01111111111")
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


def fitting_marks(texts: Iterable[str]) -> set[str]:
    """The decimal marks under which every text is a number. Only a leading zero differs from other digits."""
    joined = "\0".join(["", *texts]).translate(_TYPOGRAPHY).replace("+", "-").replace("\1", "?")
    distinct = set(joined.replace("\x000", "\0\1").replace("-0", "-\1").translate(_SHAPE).split("\0")[1:])
    return {mark for mark, pattern in _NUMBER.items() if all(map(pattern.fullmatch, distinct))}


def shown_marks(cells: Iterable[Any]) -> set[str]:
    """The decimal marks that some cell can only be read with."""
    found = (fitting_marks([cell]) for cell in cells if isinstance(cell, str) and ("." in cell or "," in cell))
    return {mark for marks in found if len(marks) == 1 for mark in marks}


@lru_cache(maxsize=1 << 12, typed=True)
def is_number(cell: Any) -> bool:
    return bool(fitting_marks([cell])) if isinstance(cell, str) else isinstance(cell, int | float)


def _digits(texts: Iterable[str], mark: str) -> list[str]:
    """Numbers as Python writes them, with a point and without groups."""
    joined = "\0".join(["", *texts]).translate(_TYPOGRAPHY)
    return joined.translate(str.maketrans(mark, ".", f" '{_OTHER_MARK[mark]}")).split("\0")[1:]


def number(text: str, mark: str) -> int | float:
    (digits,) = _digits([text], mark)
    return int(digits) if digits.lstrip("+-").isdigit() else float(digits)


def is_missing_number(cell: Any) -> bool:
    return cell in _GAPS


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
    if column.dtype.kind == "f" and (size := getattr(column.dtype, "itemsize", 8)) < 8:  # 99.9 differs in float32
        cells = pd.Series(widen(column.to_numpy(f"f{size}", na_value=np.nan)), column.index)
    if name in options.missing or codes - options.found:
        values = {*cells.dropna().tolist(), *typed}
        options.found |= {code for code in codes if values.intersection(values_of([code], labels))}
        _check_codes(name, values, labels, options)
    return column.mask(cells.isin(values_of(codes, labels)))


def stripped(cell: Any) -> Any:
    return cell.strip() if isinstance(cell, str) else cell


def _check_codes(name: str, values: set[Any], labels: Mapping[Any, str], options: Options) -> None:
    """A code that is given for one column must not miss in silence."""
    for code in options.missing.get(name, ()):
        if (values | labels.keys()).intersection(values_of([code], labels)):
            continue
        alike = [value for value in values if isinstance(value, str) and folded(value) == folded(code)]
        if alike or (labels and (values <= labels.keys() or not fitting_marks([code]))):
            hint = suggestion(code, alike or [*labels.values(), *(str(plain(value)) for value in labels)])
            raise InputError(f"{name!r} has no {'code or label' if labels else 'value'} {code!r} for missing=. {hint}")
        options.note(name, f"The missing code {code!r} does not occur in {name}.")


def convert(names: list[str], grid: NDArray[Any], separator: str | None, options: Options) -> pd.DataFrame:
    """Numbers if every cell is one, or else text: a doubtful column is refused only by a model that uses it."""
    shown = shown_marks(set(grid[:_PROBE].ravel()))
    marks = min(shown) if len(shown) == 1 and separator not in shown else None, separator and ".,"[separator == ";"]
    factors = [pd.factorize(cells) for cells in grid.T]
    read = [_numeric(name, *factor, marks, options) for name, factor in zip(names, factors, strict=True)]
    gaps = {gap for _, found in read for gap in found}
    columns = [
        without_codes(name, _text(name, *factor, gaps, options) if column is None else column, {}, options, factor[1])
        for name, factor, (column, _) in zip(names, factors, read, strict=True)
    ]
    return pd.DataFrame(dict(enumerate(columns))).set_axis(names, axis="columns")


def _numeric(name: str, codes: Any, distinct: Any, marks: Any, options: Options) -> tuple[Any, set[str]]:
    """The column if it is numbers or booleans, and how it spells a missing one."""
    gaps = set(_GAPS.intersection(distinct)) - options.codes("keep", name)
    absent = gaps | options.codes("missing", name)
    fits = (is_number(cell) or cell in absent or cell in _TRUTH for cell in distinct[:_PROBE])
    if name in options.text or not all(fits) or not set(map(type, distinct)) <= {str, int, float}:
        return None, set()
    typed = np.array([type(cell) is str and cell not in absent for cell in distinct])
    texts = distinct[typed].tolist()
    if texts and len(texts) + len(gaps) == len(distinct) and all(text in _TRUTH for text in texts):
        return pd.Series(distinct[codes]).map(_TRUTH), gaps
    if (mark := _mark(name, texts, marks[0], marks[1], options)) is None:
        return None, set()
    cells = distinct.copy()
    cells[~typed] = [np.nan if cell in absent else cell for cell in distinct[~typed]]
    cells[typed] = _digits(texts, mark)
    values = _values(cells)
    if merges_identifiers(cells, values):
        options.note(name, f"{name} has one number in two spellings, so its column holds text.")
        options.note(name, "", "numerals")
        return pd.Series(np.where(pd.isna(values), None, cells.astype(str))[codes]), gaps
    if record := spellings(cells, values, codes):
        options.attrs.setdefault("certlogit_spellings", {})[name] = record
    return pd.Series(values[codes], dtype=values.dtype), gaps


def _values(cells: NDArray[Any]) -> NDArray[Any]:
    """Integers if all are typed so, and Python's own where a float would round them."""
    values = cells.astype(float)
    if (np.abs(values) >= LARGEST_EXACT_INTEGER).any():
        exact = [number(cell, ".") if type(cell) is str else cell for cell in cells]
        if any(type(value) is int and abs(value) > LARGEST_EXACT_INTEGER for value in exact):
            return np.array(exact, object)
    return values.astype(np.int64) if all(str(cell).lstrip("+-").isdigit() for cell in cells) else values


def _text(name: str, codes: Any, distinct: Any, among_numbers: set[str], options: Options) -> "pd.Series[Any]":
    """The word null is a genotype as well as a database's missing value."""
    kept = options.codes("keep", name)
    gaps, found = MISSING - kept, _GAPS.intersection(distinct) - kept - options.codes("missing", name)
    for word in sorted(found - (gaps - {"NULL"})):
        capitals = all(str(cell).isupper() for cell in distinct if cell not in MISSING)
        if (capitals and word not in among_numbers) if word == "NULL" else word in among_numbers:
            gaps -= {word}
            options.note(name, word, "doubts")
        else:
            taken, option = ("missing", "keep") if word == "NULL" else ("a level", "missing")
            options.note(name, f"In {name}, {word!r} is read as {taken}; {option}= (--{option}) changes that.")
    levels = pd.Series(distinct, dtype=object)
    return pd.Series(levels.mask(levels.isin(gaps)).infer_objects().array.take(codes))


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
        if not shown and any(text.isdigit() and text.strip("0") for text in texts):
            options.note(name, example, "two_ways")
    if surprising:
        options.note(name, f"In {name}, {example!r} is read as {number(example, mark)}.")
    return mark
