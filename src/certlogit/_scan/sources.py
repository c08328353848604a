"""The columns to scan, a block at a time, from whatever holds them."""

import hashlib
import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from certlogit._base.errors import InputError
from certlogit._design.columns import as_array, as_column, is_pandas
from certlogit._design.provenance import as_measurement
from certlogit._design.table import Table
from certlogit._files.options import Options

if TYPE_CHECKING:
    from certlogit._scan.job import Loader

NO_CALL = -127  # bed-reader's missing genotype, in arrays of int8


class ColumnRange(NamedTuple):
    """A block of columns. `load` is small where it refers to a file, and is called by the worker."""

    labels: dict[str, Sequence[Any]]  # "name" first
    load: "Loader"

    @property
    def width(self) -> int:
        return len(self.labels["name"])


class ColumnSource(ABC):
    rows: int
    count: int  # of the columns to scan
    files: tuple[Path, ...] = ()
    samples: Table | None = None  # columns that may identify the rows
    indexed: Any = None  # a pandas object, whose index must be the data's
    reading: Mapping[str, Any] = {}  # the options with which its file is read
    notes: tuple[str, ...] = ()

    @abstractmethod
    def pieces(self, first: int, width: int) -> Iterator[ColumnRange]:
        """Blocks of `width` columns, from the column `first` on."""

    def leave_out(self, names: Sequence[str]) -> None:  # noqa: B027
        """Do not scan these columns, which identify the rows."""

    def close(self) -> None:  # noqa: B027
        """Let go of what was kept open."""

    def digest(self) -> str:
        """A hash of the names and the values."""
        digest = hashlib.sha256()
        for path in self.files:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        for piece in () if self.files else self.pieces(0, 64):
            for name, values in piece.load():
                digest.update(_as_bytes(name, values))
        return digest.hexdigest()


class Matrix(ColumnSource):
    """A dense or sparse array."""

    def __init__(self, given: Any, argument: str, names: Sequence[Any] | None, prefix: str) -> None:
        sparse = sys.modules.get("scipy.sparse")
        if sparse and sparse.issparse(given):
            self.array = (given.reshape(-1, 1) if given.ndim == 1 else given).tocsc()
        else:
            self.array = given if isinstance(given, np.ndarray) else as_array(argument, given)
            self.array = self.array[:, None] if self.array.ndim == 1 else self.array
        if self.array.ndim != 2:
            raise InputError(
                f"{argument} must be a matrix with a row for each observation, a frame, a list of column names or "
                f"the path of a file, but it is {given!r:.60}."
            )
        self.rows, self.count = self.array.shape
        self.names, self.prefix = None if names is None else [str(name) for name in names], prefix
        if self.names is not None and (isinstance(names, str) or len(self.names) != self.count):
            raise InputError(f"names must list a name for each of the {self.count:,} columns of {argument}.")

    def pieces(self, first: int, width: int) -> Iterator[ColumnRange]:
        for start in range(first, self.count, width):
            numbers = range(start, min(start + width, self.count))
            names = [self.names[number] if self.names else f"{self.prefix}{number + 1}" for number in numbers]
            yield ColumnRange({"name": names}, partial(matrix_columns, names, self.array[:, start : numbers.stop]))


def matrix_columns(names: Sequence[str], block: Any) -> Iterator[tuple[str, Any]]:
    columns = block.T.toarray() if hasattr(block, "toarray") else np.ascontiguousarray(as_array("the matrix", block).T)
    for name, values in zip(names, columns, strict=True):
        if values.dtype == np.int8 and values.min(initial=0) == NO_CALL:
            called = values != NO_CALL
            if np.count_nonzero(values.view(np.uint8) <= 2) == np.count_nonzero(called):
                values = np.where(called, values, np.nan)
        yield name, values


class Frame(ColumnSource):
    """Some columns of a frame or a dict. Two may have one name, as variants often do."""

    def __init__(self, given: Any, chosen: Sequence[str] | None = None) -> None:
        self.samples, self.frame = Table(given := in_memory(given)), given
        self.rows, self.indexed = self.samples.length, given if is_pandas(given, "DataFrame") else None
        self.keys, names = list(given.keys()), self.samples.names
        self.places = list(range(len(names)))
        if chosen is not None:
            known = {name: place for place, name in enumerate(names)}
            self.places = [known[name] if name in known else self._find(self.samples, name) for name in chosen]
        if not is_pandas(given, "DataFrame"):
            for key in map(self.keys.__getitem__, self.places):
                self.samples.align(repr(key), given[key], len(given[key]) if np.ndim(given[key]) else 0)
        self.count = len(self.places)
        scanned = self.samples.annotated().intersection(names[place] for place in self.places)
        self.annotated = {name: as_measurement(self.samples.column(name)) for name in sorted(scanned)}
        if is_pandas(given, "DataFrame"):
            self.frame = type(given)(given)  # without attrs, which pandas would copy for every column

    @staticmethod
    def _find(table: Table, name: str) -> int:
        """A name that is spelt differently; the table refuses one that it does not have."""
        table.column(name)
        return next(place for place, other in enumerate(table.names) if name in Table({other: None}))

    def leave_out(self, names: Sequence[str]) -> None:
        self.places = [place for place in self.places if str(self.keys[place]) not in names]
        self.count = len(self.places)

    def pieces(self, first: int, width: int) -> Iterator[ColumnRange]:
        for start in range(first, self.count, width):
            places = self.places[start : start + width]
            names = [str(self.keys[place]) for place in places]
            if isinstance(self.frame, Mapping):
                columns = [self.frame[self.keys[place]] for place in places]
            else:
                columns = [series.array if series.dtype.kind == "O" else _bare(series) for series in self._of(places)]
            columns = [self.annotated.get(name, column) for name, column in zip(names, columns, strict=True)]
            yield ColumnRange({"name": names}, partial(zip, names, columns))

    def _of(self, places: list[int]) -> Iterator[Any]:
        return (series for _, series in self.frame.iloc[:, places].items())


def _bare(series: Any) -> Any:
    """Without the index, which would otherwise travel to the workers."""
    return series.to_numpy() if isinstance(series.dtype, np.dtype) else series.array


def in_memory(data: Any) -> Any:
    """A pandas frame as it is, and any other table as a dict of its columns."""
    if isinstance(data, Mapping) or is_pandas(data, "DataFrame"):
        return data
    names = Table(data).names
    data = data.collect() if hasattr(data, "collect") else data
    return {name: data[name] for name in names}


def _as_bytes(name: str, values: Any) -> bytes:
    try:
        column = as_column(name, values)
    except InputError as error:
        return str(error).encode(errors="backslashreplace")
    missing = b"" if column.missing is None else column.missing.tobytes()
    return ascii((name, column.levels)).encode() + column.floats().tobytes() + missing


def given_options(options: Options) -> dict[str, Any]:
    """Those that differ from their defaults and can change a file's values."""
    blank, idle = vars(Options()), ("expect", "attrs", "columns", "sheets", "found")
    return {name: value for name, value in vars(options).items() if value != blank[name] and name not in idle}


def stamp(path: Path) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns


def check_readable(path: Path, size: int) -> None:
    """On a worker, which may be on another machine."""
    if not path.is_file():
        raise InputError(f"A worker cannot find {path}. Every worker needs the file at this same path.")
    if (found := path.stat().st_size) != size:
        raise InputError(f"A worker finds {found:,} bytes in {path}, where the scan began with {size:,}.")
