"""Cells of text as numbers, missing values or labels."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from certlogit._design.columns import LARGEST_EXACT_INTEGER
from certlogit._files.missing import MISSING, is_missing_number, without_codes
from certlogit._files.numbers import fitting_marks, number, shown_marks
from certlogit._files.options import Options


@dataclass
class Cells:
    """One file's way of writing values."""

    options: Options
    usual: str | None  # the decimal mark that goes with the separator
    shown: str | None  # the one that the file's first rows show
    gaps: set[str] = field(default_factory=set)  # how its columns of numbers spell a missing value
    doubts: dict[str, list[str]] = field(default_factory=dict)  # by column, the words that may be levels or missing

    def convert(self, names: list[str], grid: NDArray[Any]) -> list["pd.Series[Any]"]:
        """Numbers if every cell is one, or else text: a doubtful column is refused only by a model that uses it."""
        numeric = [self._numeric(name, cells) for name, cells in zip(names, grid.T, strict=True)]
        return [
            without_codes(name, self._text(name, cells) if column is None else column, {}, self.options, cells)
            for name, cells, column in zip(names, grid.T, numeric, strict=True)
        ]

    def _numeric(self, name: str, cells: NDArray[Any]) -> "pd.Series[Any] | None":
        codes, distinct = pd.factorize(cells)
        given, kept = self.options.codes("missing", name), self.options.codes("keep", name)
        gaps = set(filter(is_missing_number, distinct)) - kept
        texts = [cell for cell in distinct if isinstance(cell, str) and cell not in gaps and cell not in given]
        plain = name not in self.options.text and set(map(type, distinct)) <= {str, int, float}
        if not plain or (mark := self._mark(name, texts)) is None:
            return None
        self.gaps |= gaps
        numbers = {text: number(text, mark) for text in texts}
        values = [numbers.get(cell) if isinstance(cell, str) else cell for cell in distinct]
        if any(type(value) is int and abs(value) > LARGEST_EXACT_INTEGER for value in values):
            whole = all(value is None or (type(value) is int and abs(value) < 2**63) for value in values)
            return pd.Series(pd.array(values, dtype="Int64" if whole else object)[codes])
        return pd.Series(np.array([np.nan if value is None else value for value in values])[codes])

    def _text(self, name: str, cells: NDArray[Any]) -> "pd.Series[Any]":
        """The word null is a genotype as well as a database's missing value."""
        distinct, settled = set(cells), self.options.codes("missing", name) | self.options.codes("keep", name)
        gaps = MISSING - self.options.codes("keep", name)
        capitals = all(str(cell).isupper() for cell in distinct - MISSING)
        for word in sorted(filter(is_missing_number, distinct - settled - (MISSING - {"NULL"}))):
            if capitals and word not in self.gaps if word == "NULL" else word in self.gaps:
                gaps -= {word}
                self.doubts.setdefault(name, []).append(word)
            else:
                taken, option = ("missing", "keep") if word == "NULL" else ("a level", "missing")
                self.options.note(name, f"In {name}, {word!r} is read as {taken}; {option}= (--{option}) changes that.")
        column = pd.Series(cells, dtype=object)
        return column.mask(column.isin(gaps)).infer_objects()

    def _mark(self, name: str, texts: list[str]) -> str | None:
        """The decimal mark of a column: one that fits all its cells, and that they or the file single out."""
        stated = self.options.decimal
        fitting = fitting_marks(texts) & {*(stated or ".,")}
        example = next((text for text in texts if "." in text or "," in text), None)
        if example is None or not fitting:
            return max(fitting, default=None)
        if len(fitting) == 1:
            (mark,) = fitting
            grouped = [text for text in texts if ",."[mark == ","] in text]
            if grouped and not stated and not shown_marks(grouped):
                return None  # 1.234 beside 2,5 is as likely a slip of the hand as a thousand
            surprising = mark == "," and self.usual == "." and not stated
        elif (chosen := self.shown or (self.usual if self.usual and self.usual in example else None)) is None:
            return None
        else:
            mark, surprising = chosen, not chosen == self.usual == "."
        if surprising:
            self.options.note(name, f"In {name}, {example!r} is read as {number(example, mark)}.")
        return mark
