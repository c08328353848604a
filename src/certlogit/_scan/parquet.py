"""A Parquet file with a row for each sample, read a few columns at a time."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path
from threading import Lock
from typing import Any

from certlogit._base.errors import InputError
from certlogit._base.extras import require
from certlogit._design.table import Table
from certlogit._files.cells import without_codes
from certlogit._files.options import Options
from certlogit._scan.sources import ColumnRange, ColumnSource, check_readable, given_options, stamp

_reading = Lock()  # a worker's threads share one open file


class Parquet(ColumnSource):
    def __init__(self, path: Path, options: Options) -> None:
        self.files, self.path, self.size = (path,), path, path.stat().st_size
        file = _opened(path, stamp(path))
        schema = file.schema_arrow
        if repeated := [name for name, times in Counter(schema.names).items() if times > 1]:
            raise InputError(f"{path} has several columns named {repeated[0]!r}. Rename all but one.")
        self.rows, self.names = file.metadata.num_rows, schema.names
        options.columns += schema.names
        options.found.update(*options.missing.values())  # not known before the columns are read
        self.options = Options(missing=options.missing, keep=options.keep)
        self.reading = given_options(self.options)
        self.samples = Table(_Columns(path, self.size, schema.names))
        self.leave_out([name for name in (schema.pandas_metadata or {}).get("index_columns", []) if type(name) is str])

    def leave_out(self, names: Sequence[str]) -> None:
        self.names = [name for name in self.names if name not in names]
        self.count = len(self.names)

    def pieces(self, first: int, width: int) -> Iterator[ColumnRange]:
        for start in range(first, self.count, width):
            names = self.names[start : start + width]
            yield ColumnRange({"name": names}, partial(_read, self.path, self.size, names, self.options))

    def close(self) -> None:
        _opened.cache_clear()


class _Columns(Mapping[str, Any]):
    def __init__(self, path: Path, size: int, names: list[str]) -> None:
        self.path, self.size, self.names = path, size, names

    def __getitem__(self, name: str) -> Any:
        return _read(self.path, self.size, [name])[0][1]

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)


def _read(path: Path, size: int, names: list[str], options: Options | None = None) -> list[tuple[str, Any]]:
    check_readable(path, size)
    with _reading:
        file = _opened(path, stamp(path))
        try:
            table = file.read(names, use_threads=False)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot read {path}, which may be damaged: {error}") from error
    if options and options.missing:
        return [(name, without_codes(name, table[name].to_pandas(), {}, options)) for name in names]
    return [(name, _values(table[name])) for name in names]


def _values(column: Any) -> Any:
    """Integers with gaps become floats with NaN, which is exact for all but the 64-bit ones."""
    kind = str(column.type)
    plain = kind in ("float", "double") or (kind.startswith(("int", "uint")) and not kind.endswith("64"))
    return column.to_numpy() if plain or (kind in ("int64", "bool") and not column.null_count) else column


@lru_cache(maxsize=1)
def _opened(path: Path, version: tuple[int, int]) -> Any:
    """Kept, since the footer describes every column, and parsing it for each block would take quadratic time."""
    parquet = require("pyarrow.parquet", "files", "Reading a Parquet file")
    try:
        return parquet.ParquetFile(path)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}, which may be damaged or cut short: {error}") from error
