"""The levels and codes that a column had in a model's data, by which new values are read."""

from collections import defaultdict
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from certlogit._base.arrays import Ints
from certlogit._base.text import listing
from certlogit._design.columns import Column
from certlogit._design.levels import Codes, case_matters, find_level, folded, level_position


class Vocabulary(NamedTuple):
    kind: Any
    levels: tuple[Any, ...]
    codes: Codes

    @classmethod
    def of(cls, column: Column) -> "Vocabulary":
        return cls(column.kind, column.levels, column.codes)

    def has(self, value: Any) -> bool:
        return find_level(value, self.levels, "", self.codes) is not None

    def place(self, value: Any, name: str) -> int:
        """The position of a level, or of the first spelling of it."""
        return int(self._first_spellings()[level_position(value, self.levels, name, self.codes)])

    def merged(self, name: str) -> list[str]:
        """A note for each level that has several spellings."""
        groups = defaultdict(list)
        for level, first in zip(self.levels, self._first_spellings(), strict=True):
            groups[first].append(repr(level))
        return [f"In {name}, {listing(group)} are read as one level." for group in groups.values() if len(group) > 1]

    def conform(self, column: Column) -> Column:
        """New labels or codes as the model knows them, so that `grade > 'low'` does not compare spellings."""
        if self.kind == "number":
            return column if column.kind == "number" else self._as_numbers(column.coded())
        if column.levels == self.levels:
            places = column.values
        else:
            column, known = column.coded(), {level: at for at, level in enumerate(self.levels)}
            found = [
                known[level] if level in known else level_position(level, self.levels, column.name, self.codes)
                for level in column.levels
            ]
            places = np.array(found, np.intp)[column.values]
        return Column(column.name, self._first_spellings()[places], None, self.kind, self.levels, self.codes)

    def _first_spellings(self) -> Ints:
        return _first_spellings(self.levels) if self.kind == "text" else np.arange(len(self.levels))

    def _as_numbers(self, column: Column) -> Column:
        """Numbers of which only some have labels. Other text stays, to be refused where numbers are needed."""
        codes = {folded(label): code for label, code in (self.codes or {}).items()}
        try:
            numbers = [float(codes.get(folded(level), level)) for level in column.levels]
        except (TypeError, ValueError):
            return column
        return Column(column.name, np.array(numbers)[column.values])


@lru_cache(maxsize=4)  # a long list of diagnoses asks once for each
def _first_spellings(levels: tuple[str, ...]) -> Ints:
    keys = [level if case_matters(key := folded(level)) else key for level in levels]
    first: dict[str, int] = {}
    return np.array([first.setdefault(key, at) for at, key in enumerate(keys)], np.intp)
