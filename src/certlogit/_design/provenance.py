"""What a file said of its values that a frame's columns cannot hold: the codes of labels, and how numbers were typed.

It is kept in `frame.attrs`, which pandas copies at every step and writes to Parquet as JSON, so the long parts are
strings. pandas also keeps it when a column is replaced, so each use first checks that it still describes the column.
"""

import json
import unicodedata
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from certlogit._base.errors import InputError
from certlogit._design.columns import Column, as_column, cells_of, plain

CHECKED_ROWS = 10_000
_UNLABELLED, _MISSING = "!", " "


def remember_labels(frame: Any, codes: dict[str, dict[str, Any]]) -> None:
    codes = {name: found for name, found in codes.items() if frame[name].ndim == 1}
    columns = {name: as_column(name, frame[name].iloc[:CHECKED_ROWS]) for name in codes}
    rows = {name: [column.kind, _marks(column, codes[name])] for name, column in columns.items()}
    frame.attrs |= {"certlogit_codes": codes, "certlogit_labelled_rows": rows} if codes else {}


def _marks(column: Column, codes: Mapping[str, Any]) -> str:
    """A character for each row, which says what label it has."""
    letters = [chr(0x30 + at % 0xD000) for at in range(len(codes))]
    marks = dict(zip(codes.values(), letters, strict=True)) | dict(zip(codes, letters, strict=True))
    return "".join(_MISSING if value is None else marks.get(value, _UNLABELLED) for value in cells_of(column))


def labels_hold(column: Column, index: Any, codes: Mapping[str, Any], record: Any) -> bool:
    """Whether the column is still the one that was read, apart from rows that were dropped, moved or masked."""
    kind, before = record or (column.kind, None)
    if kind == "category":
        order = [label for label in codes if label in column.levels]
        if column.kind == "number" or not set(cells_of(column)) <= {*codes, None}:
            return False
        in_order = sorted(order, key=lambda label: (isinstance(codes[label], str), codes[label]))
        if column.kind == "category" and [level for level in column.levels if level in codes] == in_order:
            return True
    elif (kind == "number") != (column.kind == "number"):
        return False
    if before is None:
        return True
    now = _marks(column, codes)
    if index.dtype.kind == "i":
        pairs = ((mark, before[row]) for row, mark in zip(index, now, strict=True) if 0 <= row < len(before))
        if all(mark in (earlier, _MISSING) for mark, earlier in pairs):
            return True
    # Rows that were numbered afresh, or indexed by a column, must be a selection of the old ones.
    renumbered = index.dtype.kind != "i" or index.name is not None or index[-1] == len(index) - 1
    remaining = iter(before)
    return renumbered and all(mark in remaining for mark in now.replace(_MISSING, ""))


def remember_spellings(frame: Any, cells: NDArray[Any]) -> None:
    """Keep the text of numbers that may be identifiers, and that do not show how they were typed, as with 007."""
    spellings = {}
    for at, (name, column) in enumerate(frame.items()):
        if column.dtype.kind not in "iuf" and (column.dtype != object or as_column(name, column).kind != "number"):
            continue
        present = np.flatnonzero(column.notna())
        values, texts = column.to_numpy()[present].tolist(), cells[present, at].tolist()
        pairs = dict(zip(texts, values, strict=True))
        merged = len(set(pairs.values())) < len(pairs)
        if not merged and len(pairs) < len(values) and column.dtype.kind == "f":
            continue  # they repeat, so they identify no samples, and as sets they are distinct as they are
        odd = {value for text, value in pairs.items() if str(text) != str(value) and text != str(plain(value))}
        if merged:
            odd = {value for value, times in Counter(pairs.values()).items() if times > 1} | odd
        if odd:
            rows = [row for row in zip(present.tolist(), values, map(str, texts), strict=True) if row[1] in odd]
            witness = _witness(frame, at, [row for row, _, _ in rows]) if merged else None
            spellings[name] = json.dumps([rows, witness])
    frame.attrs |= {"certlogit_spellings": spellings} if spellings else {}


def _witness(frame: Any, at: int, rows: list[int]) -> tuple[str, list[str]] | None:
    """Another column's cells in these rows, which show whether equal numbers have changed places."""
    others = [place for place in range(min(frame.shape[1], 20)) if place != at]
    place = max(others, key=lambda place: frame.iloc[rows[:1000], place].nunique(), default=None)
    return None if place is None else (frame.columns[place], _cells(frame.iloc[rows, place]))


def _cells(series: Any) -> list[str]:
    return [str(plain(cell)) for cell in series.tolist()]


def as_typed(column: Column, frame: Any, record: str) -> Column:
    """A column of numbers as the text that was typed, which tells the set 1.1 from the set 1.10."""
    stored, witness = json.loads(record)
    # A full-width digit is the same digit.
    rows = [(row, value, unicodedata.normalize("NFKC", text)) for row, value, text in stored]
    spellings: dict[Any, set[str | None]] = {}
    for _, value, text in rows:
        spellings.setdefault(value, set()).add(text)
    for whole in (text for found in spellings.values() for text in found if f"{text}.0" in found):
        raise InputError(
            f"{column.name!r} has both {whole} and {whole}.0 in its file. Spell them alike if they are one identifier, "
            f"or read the file with text={column.name!r} (--text) if they are two."
        )
    entries, values = {row: (value, text, at) for at, (row, value, text) in enumerate(rows)}, cells_of(column)
    seen = _cells(frame[witness[0]]) if witness and list(frame.columns).count(witness[0]) == 1 else None
    texts = []
    for place, (row, value) in enumerate(zip(frame.index, values, strict=True)):
        if len(found := spellings.get(value) or {None if value is None else str(plain(value))}) == 1:
            texts.append(next(iter(found)))
            continue
        earlier, text, at = entries.get(row, (None, "", 0))
        if earlier != value or (seen and seen[place] != witness[1][at]):
            first, second, *_ = sorted(map(str, found))
            raise InputError(
                f"{column.name!r} has both {first} and {second} in its file, which are one number but two identifiers, "
                f"and the frame has changed since. Read the file with text={column.name!r} to tell them apart."
            )
        texts.append(text)
    return as_column(column.name, np.array(texts, object))
