"""Which row of the scanned columns belongs to each row of the data."""

import re
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from certlogit._base.arrays import Ints
from certlogit._base.errors import InputError
from certlogit._base.text import count, listing
from certlogit._design.columns import Column, as_column, cells_of, is_pandas, plain
from certlogit._design.formula.dot import numbers_rows
from certlogit._design.table import Table
from certlogit._scan.plink import Bed
from certlogit._scan.sources import ColumnSource

SAMPLE_IDS = ("iid", "id", "sample_id", "sample", "eid")  # in any letter case, and also after PLINK's #
FAMILY_IDS = ("fid",)
MOST_COMPARED = 50  # columns that both sides have, since each must be read


class Match(NamedTuple):
    positions: Ints | None  # in the source, or -1, for each row of the data; None if they go by position
    identifiers: tuple[str, ...] = ()  # the columns used, on either side
    notes: tuple[str, ...] = ()


def match_rows(data: Any, source: ColumnSource, argument: str, chosen: Any) -> Match:
    """By identifier where both sides have one, and otherwise by position."""
    if chosen is not None and not isinstance(chosen, str) and len(column := as_column("id", chosen).values) > 2:
        Table(data).align("id", chosen, len(column))
        data, chosen = {"id": cells_of(Table().identifier(chosen, "id"))}, "id"
    ours = _Identifiers(Table(data), data, "the data")
    theirs = _Identifiers(source.samples or Table(), source.indexed, f"the {argument}")
    names = [chosen] if isinstance(chosen, str) else [] if chosen is None else list(chosen)
    if isinstance(source, Bed):
        names = names or _plink_names(ours, source)
        others = ["FID", "IID"][-len(names) :]
    elif names:
        others = [name if name in theirs.names else theirs.identifier() or name for name in names]
    elif (other := theirs.usual(SAMPLE_IDS)) and (name := ours.usual([_bare(other), *SAMPLE_IDS])):
        names, others = [name], [other]
    else:
        _check_order(ours, theirs, bool(source.files))
        if other:
            return Match(None, (other,), (f"Rows are matched by position, as the data have no column {other}.",))
        return Match(None, (), (f"Rows are matched to the {argument} by position.",) * bool(source.files))
    pairs = [_comparable(ours.column(name), theirs.column(other)) for name, other in zip(names, others, strict=True)]
    mine, found = (list(zip(*side, strict=True)) for side in zip(*pairs, strict=True))
    positions = _positions(mine, found, listing(map(repr, names)), argument)
    matched = int(np.count_nonzero(positions >= 0))
    note = (
        f"Matched {count(matched, 'sample')} by {listing(names)}, of {len(mine):,} in the data and {len(found):,} in "
        f"the {argument}."
    )
    return Match(positions, (*names, *others), (note, *_near_misses(mine, found, argument)))


class _Identifiers:
    """A table's columns, and the named levels of its pandas index."""

    def __init__(self, table: Table, frame: Any, label: str) -> None:
        self.table, self.label = table, label
        self.index = frame.index if is_pandas(frame, "DataFrame") else None
        self.levels = [] if self.index is None else [name for name in self.index.names if isinstance(name, str)]
        self.names = [*table.names, *self.levels]

    def usual(self, wanted: Sequence[str]) -> str | None:
        spelt = {_bare(name): name for name in reversed(self.names)}
        return next((spelt[name] for name in wanted if name in spelt), None)

    def identifier(self) -> str | None:
        """The column with a usual name, or else the row names."""
        return self.usual(SAMPLE_IDS) or next(
            (name for name in self.table.nameless()[:1] if numbers_rows(self.table, name)), None
        )

    def keys(self, name: str) -> list[str | None]:
        """The values of a column that tells all rows apart, unless they are measurements."""
        try:
            column = self.column(name)
        except InputError:  # the scan says what is wrong with a column, if it uses it
            return []
        if column.missing is not None or len(np.unique(column.values)) < max(len(column.values), 3):
            return []
        return (
            []
            if column.values.dtype.kind == "f" and (column.values != np.rint(column.values)).any()
            else _comparable(column)[0]
        )

    def column(self, name: str) -> Column:
        if name in self.table:
            return self.table.identifier(name)
        if self.index is not None and name in self.levels:
            return as_column(name, self.index.get_level_values(name))
        raise InputError(f"There is no column {name!r} in {self.label} to match the samples by.")


def _check_order(ours: _Identifiers, theirs: _Identifiers, file: bool) -> None:
    """Rows must not go by position where the two sides show that their orders differ."""
    shared = [name for name in ours.names if name in theirs.table or name in theirs.levels][:MOST_COMPARED]
    likely = ([*filter(None, [side.identifier()]), *side.names[:1]] for side in (ours, theirs))
    conflict = None
    for name, other in dict.fromkeys([*zip(shared, shared, strict=True), *product(*likely)]):
        if not (found := theirs.keys(other)) or not (mine := ours.keys(name)):
            continue
        if mine == found and mine != [str(row + (mine[0] == "1")) for row in range(len(mine))]:
            return
        common = len(set(mine).intersection(found))
        if mine != found and (2 * common > len(mine) if name == other else common == len(mine) == len(found)):
            conflict = conflict or (name, other)
    if conflict:
        name, other = conflict
        rename = "" if other in (name, theirs.identifier()) else f"rename {other!r} to {name!r} and "
        raise InputError(
            f"{name!r} in the data and {other!r} in {theirs.label} seem to list the same samples, but not row for row. "
            f"To match them, {rename}give id={name!r} (--id). To go by position, drop one of the two columns."
        )
    index = ours.index
    if file and index is not None and index.dtype.kind == "i" and not index.name and not index.is_monotonic_increasing:
        raise InputError(
            f"The index of the data shows that their rows were reordered, so they may not match {theirs.label} by "
            "position. Match them with id=, or use .sort_index(); use .reset_index(drop=True) if the order is right."
        )


def _plink_names(ours: _Identifiers, source: Bed) -> list[str]:
    if not (sample := ours.usual(SAMPLE_IDS)):
        raise InputError(
            "Samples are matched to a PLINK file by ID, but the data have no column named IID or id. "
            "Name the one that holds the IDs with id= or --id."
        )
    repeated = source.samples is not None and len(source.samples.column("IID").levels) < source.rows
    return [family, sample] if repeated and (family := ours.usual(FAMILY_IDS)) else [sample]


def _bare(name: str) -> str:
    return name.strip().removeprefix("#").lower()


def _comparable(*columns: Column) -> list[list[str | None]]:
    """The identifiers as text. Plain numbers on one side match those that the other pads to one width with zeros."""
    sides = [[None if cell is None else str(plain(cell)) for cell in cells_of(column)] for column in columns]
    if any(column.kind == "number" for column in columns):
        for side in sides:
            if len({len(text) for text in side if text and text.isdecimal()}) == 1:
                side[:] = [text.lstrip("0") or "0" if text and text.isdecimal() else text for text in side]
    return sides


def _near_misses(mine: list[tuple[Any, ...]], found: list[tuple[Any, ...]], argument: str) -> list[str]:
    """A spreadsheet may have taken the zeros off one side's identifiers."""
    ours, theirs = (
        {_without_zeros(key): " ".join(key) for key in these if None not in key and key not in others}
        for these, others in ((mine, set(found)), (found, set(mine)))
    )
    alike = [key for key in ours if key in theirs]
    return [
        f"Identifiers compare as typed, so {ours[key]!r} in the data is not matched to {theirs[key]!r} in the "
        f"{argument} ({count(len(alike), 'such pair')})."
        for key in alike[:1]
    ]


def _without_zeros(key: tuple[str, ...]) -> tuple[Any, ...]:
    return tuple(Decimal(part) if re.fullmatch(r"\d+(\.\d+)?", part) else part for part in key)


def _positions(mine: list[tuple[Any, ...]], found: list[tuple[Any, ...]], by: str, argument: str) -> Ints:
    if mine == found:
        return np.arange(len(mine))
    place = {key: row for row, key in enumerate(found) if None not in key}
    positions = np.array([place.get(key, -1) for key in mine], np.intp)
    if not (shared := place.keys() & mine):
        firsts = [listing((repr(" ".join(map(str, key))) for key in keys[:3]), most=3) for keys in (mine, found)]
        raise InputError(
            f"No sample matches by {by}: the data begin with {firsts[0]}, and the {argument} with {firsts[1]}. "
            "Name the right column with id= or --id."
        )
    for keys, side in ((mine, "data"), (found, argument)):
        key, times = Counter(key for key in keys if key in shared).most_common(1)[0]
        if times > 1:
            raise InputError(
                f"The sample {' '.join(key)!r} occurs {times} times in the {side}, so it cannot be matched by {by}. "
                "Keep one row for each sample, or name the columns that tell them apart with id= or --id."
            )
    return positions
