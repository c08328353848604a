"""One reader for every kind of data file."""

import gzip
import io
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from copy import deepcopy
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from certlogit._base.errors import CertlogitError, InputError, LimitError
from certlogit._base.extras import require
from certlogit._base.text import listing
from certlogit._base.writing import PathLike
from certlogit._design.provenance import remember_labels
from certlogit._files.cells import convert
from certlogit._files.delimited import decode, read_delimited
from certlogit._files.labelled import READERS, Stored, read_labelled, with_labels
from certlogit._files.layout import Rows, as_grid, data_rows, find_header, spelled, total_rows
from certlogit._files.options import Options, check_size
from certlogit._files.r_data import read_r
from certlogit._files.workbooks import read_workbook

Codes = str | float | Iterable[str | float]


def read(
    path: PathLike | IO[Any],
    *,
    sheet: str | int | None = None,
    expect: Iterable[str] = (),
    header: int | None = None,
    names: Sequence[str] | None = None,
    rows: int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    missing: Codes | Mapping[str, Codes] = (),
    keep: Codes | Mapping[str, Codes] = (),
    text: Iterable[str] = (),
    labels: bool = True,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, Parquet, Stata, SAS, SPSS or R file.

    The sheet, header, separator, decimal mark and encoding are found from the file unless they are given. Formats
    other than text need the `files` extra.

    Parameters
    ----------
    path : path or file
        The file, or "-" for standard input.
    sheet : str or int, optional
        A sheet's name or its position from 0, or a data frame of an .RData file.
    expect : list of str, optional
        Columns that the header has, which settles its line and the sheet.
    header : int, optional
        The header's line, counted from 1.
    names : list of str, optional
        The columns' names, for a file without a header. With `header` they replace that line's.
    rows : int, optional
        How many rows of data to read.
    separator : str, optional
        One character, "tab" or "space".
    decimal : {".", ","}, optional
        The decimal mark.
    encoding : str, optional
        The name of a codec, such as "latin-1".
    missing : scalar, list or dict, optional
        Further missing codes such as 999, or value labels: for all columns, or in a dict by column, where the
        key "" is for all.
    keep : scalar, list or dict, optional
        Missing codes that are values, as in {"region": "NA"}, given in the same way.
    text : list of str, optional
        Columns that stay as they were typed.
    labels : bool, default True
        Whether labelled columns are read as their labels, or else as their codes.

    Returns
    -------
    DataFrame
        The table. A column that is not plainly numeric stays text, and a model that uses it names the cell at
        fault.

    Examples
    --------
    >>> import io
    >>> import certlogit as cl
    >>> cl.read(io.StringIO("Pilot study\\n\\ndose;died\\n0,5;no\\n1,25;yes\\n.;no\\n"))
       dose died
    0  0.50   no
    1  1.25  yes
    2   NaN   no
    """
    if not isinstance(path, str | os.PathLike) and not hasattr(path, "read"):
        raise InputError(f"read needs the path of a file, but it was given a {type(path).__name__}.")
    options = Options(sheet, expect, header, names, rows, separator, decimal, encoding, missing, keep, text, labels)
    frame = read_with(path, options)
    options.check_used()
    return frame


def read_with(path: Any, options: Options) -> pd.DataFrame:
    """The options may also name another file's columns, so it is the caller who checks that they were used."""
    name = "standard input" if path == "-" else path if isinstance(path, str | os.PathLike) else "the file"
    options.attrs = {}
    try:
        frame = _read(path, options)
    except (InputError, LimitError) as error:
        raise type(error)(f"Cannot read {name}: {_sentence(error)}") from None
    except (CertlogitError, MemoryError):
        raise
    except Exception as error:  # each format's library has its own errors
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"Cannot read {name}: {_sentence(error.strerror)}") from error
        if isinstance(error, UnicodeError) or any(word in str(error) for word in ("encoding", "character set")):
            advice = "Give its encoding with encoding= (--encoding), such as utf-8 or cp1252."
            raise InputError(f"Cannot read {name}, which cannot be decoded: {_sentence(error)} {advice}") from error
        raise InputError(f"Cannot read {name}, which may be damaged or cut short: {_sentence(error)}") from error
    for code in sorted(set(options.missing.get("", ())) - options.found):
        options.note("", f"The missing code {code!r} does not occur in the file.")
    options.columns += list(frame.columns)
    frame.attrs |= options.attrs
    return frame.copy(deep=False)  # pandas 2 has cached the columns without these


def _read(path: Any, options: Options) -> pd.DataFrame:
    suffix = Path(path).suffix.lower() if isinstance(path, str | os.PathLike) else ""
    if suffix in READERS:
        check_size((file := Path(path).expanduser()).stat().st_size)
        return _from_columns(read_labelled(file, options), options)
    if path == "-" and (sys.stdin is None or sys.stdin.isatty()):
        raise InputError("nothing is piped to it")
    given: Any = sys.stdin.buffer if path == "-" else path
    with nullcontext(given) if hasattr(given, "read") else Path(given).expanduser().open("rb") as stream:
        content = stream.read() if isinstance(stream, io.TextIOBase) else _drain(stream)
    if isinstance(content, bytes):
        if content.startswith(b"\x1f\x8b"):
            content = _drain(gzip.GzipFile(fileobj=io.BytesIO(content)))
        if suffix in (".rds", ".rdata", ".rda"):
            return _from_columns(read_r(content, options), options)
        if content.startswith(b"PAR1") and b"\0" in content:
            require("pyarrow", "files", "Reading a Parquet file")
            frame = pd.read_parquet(io.BytesIO(content), dtype_backend="numpy_nullable")
            frame = frame.reset_index(drop=not any(frame.index.names))
            return _from_columns([(str(name), Stored(values)) for name, values in frame.items()], options)
        if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            return _from_rows(*read_workbook(content, options), None, options)
    rows, separator = read_delimited(decode(content, options) if isinstance(content, bytes) else content, options)
    return _from_rows(rows, find_header(rows, options), separator, options)


def _drain(stream: Any) -> bytes:
    content = io.BytesIO()
    while content.write(stream.read(1 << 20)):
        check_size(content.tell())
    return content.getvalue()


def _from_rows(rows: Rows, header: int, separator: str | None, options: Options) -> pd.DataFrame:
    body = data_rows(rows, header, options)
    found, grid = as_grid(rows[header] if header else next(iter(body.values())), body, separator)
    kept = {at: name for at, name in enumerate(found) if name or (grid[:, at] != "").any()}
    names, grid = _names(kept, options), grid[:, list(kept)] if len(kept) < len(found) else grid
    before = deepcopy(options.attrs)
    frame = convert(names, grid, separator, options)
    if totals := total_rows(frame, list(body), options):
        options.attrs = before
        lines = listing(map(str, totals))
        which = "last row holds totals and is" if totals == [max(body)] else f"totals (line {lines}) are"
        options.note("", f"The file's {which} left out.")
        frame = convert(names, grid[~np.isin(list(body), totals)], separator, options)
    return frame


def _from_columns(columns: list[tuple[str, Stored]], options: Options) -> pd.DataFrame:
    """A file that knows its types keeps them."""
    names = _names({at: name for at, (name, _) in enumerate(columns)}, options)
    values, codes = zip(*(with_labels(names[at], one, options) for at, (_, one) in enumerate(columns)), strict=True)
    frame: pd.DataFrame = pd.concat(values, axis="columns").set_axis(names, axis="columns")[: options.rows].copy()
    remember_labels(frame, {name: found for name, found in zip(names, codes, strict=True) if found})
    return frame


def _names(found: dict[int, str], options: Options) -> list[str]:
    if options.names is not None and len(options.names) != len(found):
        raise InputError(f"it has {len(found)} columns, but names= gives {len(options.names)}")
    if not options.names and (nameless := [f"column{at + 1}" for at, name in found.items() if not name]):
        options.attrs["certlogit_nameless"] = nameless
    return spelled(options.names or [name or f"column{at + 1}" for at, name in found.items()], options.expect)


def _sentence(reason: object) -> str:
    text = str(reason).strip()
    return text if text.endswith((".", "?")) else f"{text}."
