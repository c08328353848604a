"""Named columns of one length, from a pandas or polars frame or a dict."""

import os
import unicodedata
from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from certlogit._base.arguments import suggestion
from certlogit._base.errors import InputError
from certlogit._design.columns import Column, as_column, is_pandas
from certlogit._design.provenance import as_measurement, as_typed, labels_hold


class Table:
    """Converts columns when they are asked for, and holds every one to the same rows."""

    def __init__(self, data: Any = None) -> None:
        self._data = _eager(data)
        frame = not isinstance(self._data, (dict, Mapping))
        self._keys = list(self._data.columns if frame else self._data)
        self.names = list(map(str, self._keys))
        self._converted: dict[str, Column] = {}
        self._first: tuple[str, int] | None = None
        self._index: Any = None
        if frame:
            self.align("the data", self._data, len(self._data))

    @property
    def length(self) -> int:
        if self._first is None and self.names:
            self.column(self.names[0])
        return self._first[1] if self._first else 1

    @cached_property
    def _by_spelling(self) -> dict[str, Any]:
        # Python normalises the names in an expression, and an accent can be typed in two ways.
        normal = {_normal(name): key for name, key in zip(self.names, self._keys, strict=True)}
        return normal | dict(zip(self.names, self._keys, strict=True))

    @cached_property
    def _repeats(self) -> Counter[str]:
        return Counter(self.names)

    def __contains__(self, name: str) -> bool:
        return name in self._by_spelling or _normal(name) in self._by_spelling

    def column(self, name: str) -> Column:
        if name not in self._converted:
            if name not in self:
                hint = suggestion(name, self.names) if self.names else "Give the values themselves, or data=."
                raise InputError(" ".join([f"The data have no column {name!r}.", hint, *self.notes()]))
            if self._repeats[name] > 1:
                raise InputError(f"The data have {self._repeats[name]} columns named {name!r}. Rename all but one.")
            key = self._by_spelling[name if name in self._by_spelling else _normal(name)]
            self._converted[name] = self._as_read(self.adopt(name, self._data[key]), str(key))
        return self._converted[name]

    def _as_read(self, column: Column, key: str) -> Column:
        for word in self._from_reader("certlogit_doubts").get(key, ()):
            if word in column.levels:
                raise InputError(
                    f"{key!r} has the value {word!r}, which may be a level or mean missing. Read the file with "
                    f"keep={ {key: word} } (--keep) if it is a level, or else with missing={ {key: word} } (--missing)."
                )
        if key in self._from_reader("certlogit_numerals"):
            return column._replace(numerals=True)
        codes, record = (self._from_reader(f"certlogit_{part}").get(key) for part in ("codes", "labelled_rows"))
        held = codes and labels_hold(column, self._data.index, codes, record)
        return column._replace(codes=dict(codes)) if held else column

    def argument(self, argument: str, given: Any) -> Column:
        """The column that an argument names or holds."""
        return self.column(given) if isinstance(given, str) else self.adopt(argument, given)

    def identifier(self, given: Any, argument: str = "") -> Column:
        """The same, for values that only say which rows go together. Numbers from a file are as they were typed."""
        column = self.argument(argument, given)
        frame, name = (given.to_frame(), given.name) if is_pandas(given, "Series") else (self._data, given)
        if column.kind != "number" or not is_pandas(frame, "DataFrame") or not isinstance(name, str):
            return column
        record = frame.attrs.get("certlogit_spellings", {}).get(name)
        return as_typed(column, frame, record) if record else column

    def counts(self, column: Column) -> Column:
        """The column as counts, among which a mark is more likely to group thousands than to start decimals."""
        for cell in self._from_reader("certlogit_two_ways").get(column.name, ()):
            mark, other = ".," if "." in cell else ",."
            raise InputError(
                f"{column.name!r} holds counts, and its {cell!r} can be read two ways. Read the file with "
                f"decimal={other!r} (--decimal) if that is {cell.replace(mark, '')}, or else with decimal={mark!r}."
            )
        return as_measurement(column)

    def annotated(self) -> set[str]:
        """The columns of which the reader knows more than their values."""
        return {name for part in ("codes", "doubts", "numerals") for name in self._from_reader(f"certlogit_{part}")}

    def codes(self, name: str) -> Mapping[str, float]:
        """The numbers behind a column's value labels, where it came from a file that has them and is unchanged."""
        known = name in self._from_reader("certlogit_codes") and name in self
        return (self.column(name).codes or {}) if known else {}

    def nameless(self) -> list[str]:
        """The names that the reader made up for columns that had none."""
        return list(self._from_reader("certlogit_nameless"))

    def notes(self) -> list[str]:
        """What the reader had to say of the file, and of the columns used so far."""
        if not (notes := self._from_reader("certlogit_notes")):
            return []
        return list(dict.fromkeys(note for name in ("", *self._converted) for note in notes.get(name, ())))

    def _from_reader(self, key: str) -> Any:
        return {} if isinstance(self._data, dict) else getattr(self._data, "attrs", {}).get(key, {})

    def adopt(self, name: str, given: Any) -> Column:
        column = as_column(name, given)
        self.align(repr(name), given, len(column.values))
        return column

    def align(self, label: str, given: Any, length: int) -> None:
        first, expected = self._first = self._first or (label, length)
        if length != expected:
            raise InputError(f"There are {length:,} rows in {label} but {expected:,} in {first}. They must match.")
        if type(given) is not np.ndarray and is_pandas(given, "Series", "DataFrame"):
            other, index = self._index = self._index or (label, given.index)
            if not given.index.equals(index):
                raise InputError(
                    f"The index of {label} differs from that of {other}, so their rows may not match. "
                    "Align them with .reindex(), or pass .to_numpy() to match them by position."
                )


def is_table(data: Any) -> bool:
    names = getattr(getattr(data, "dtype", None), "names", None)
    return isinstance(data, Mapping) or is_pandas(data, "DataFrame") or hasattr(type(data), "columns") or bool(names)


def _eager(data: Any) -> Any:
    if data is None:
        return {}
    if isinstance(data, Mapping) or is_pandas(data, "DataFrame"):
        return data
    if isinstance(data, np.ndarray) and data.dtype.names:
        return {name: data[name] for name in data.dtype.names}
    if isinstance(data, str | os.PathLike):
        raise InputError(
            f"data must be a frame, but it is the text {str(data)!r:.60}. Read a file with certlogit.read."
        )
    import narwhals as nw

    frame = nw.from_native(data, pass_through=True)
    if not isinstance(frame, nw.DataFrame | nw.LazyFrame):
        raise InputError(
            f"data must be a pandas or polars frame or a dict of columns, but it is a {type(data).__name__}. "
            "Give arrays as X= and y=."
        )
    frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
    return {name: frame[name].to_native() for name in frame.columns}


def _normal(name: str) -> str:
    return unicodedata.normalize("NFKC", name)
