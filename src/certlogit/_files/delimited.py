"""CSV, TSV and the like."""

import csv
import io
from collections.abc import Iterable
from functools import lru_cache

from certlogit._base.errors import InputError
from certlogit._files.layout import HEAD_ROWS, Rows
from certlogit._files.options import Options

# A guess among more encodings than these goes wrong on files that are nearly all digits.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "gb18030")
_SAMPLE = 1 << 16


def decode(raw: bytes, options: Options) -> str:
    import chardet

    used = options.encoding or chardet.detect(raw, max_bytes=len(raw) + 1, include_encodings=_ENCODINGS)["encoding"]
    if used is None:
        raise InputError("it is not text, nor Excel, Parquet, or a Stata, SAS, SPSS or R file with its usual extension")
    if not options.encoding and not used.lower().startswith("utf") and not raw.isascii():
        options.note("", f"The file is read as {used}; give its encoding if a name looks wrong.")
    return raw.decode(used)


def read_delimited(text: str, options: Options) -> tuple[Rows, str]:
    """The lines that are not empty, and their separator."""
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n").replace("\0", "").strip("\ufeff\x1a")
    separator = options.separator or _separator(text, options)
    lines: Iterable[str] = io.TextIOWrapper(io.BytesIO(f"{text}\n\n".encode()), "utf-8")
    if separator == " ":
        lines = (f"{line.strip()}\n" for line in lines)
    rows: Rows = {}
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
    strip = lru_cache(1 << 12)(str.strip)  # cells that repeat share one string
    try:
        for row in reader:
            if reader.line_num > line and _swallows_rows(separator.join(row), separator):
                raise csv.Error
            if any(cells := tuple(map(strip, row))):
                rows[line] = cells
            line = reader.line_num + 1
        if row:  # the empty line that was added came out as part of a cell
            line = max(rows)
            raise csv.Error
    except csv.Error:
        raise InputError(f"a quote opens on line {line} and is not closed there. Close it or remove it") from None
    return rows, separator


def _separator(text: str, options: Options) -> str:
    from clevercsv import Detector

    lines = [line for line in text[: text.find("\n", _SAMPLE) + 1 or None].split("\n") if line.strip()][:HEAD_ROWS]
    # The spaces in a single column's labels separate nothing, nor do commas that occur only beside semicolons or tabs.
    spaced = len(options.expect) > 1 or all(" " in line for line in lines[len(lines) // 2 :][:1] + lines[:1])
    commas = not any(all(mark in line for line in lines if "," in line) for mark in "\t;")
    marks = list("\t;|" + "," * commas + " " * spaced)
    dialect = Detector().detect("\n".join(lines), delimiters=marks) if lines else None
    return str((dialect and dialect.delimiter) or ",")


def _swallows_rows(record: str, separator: str) -> bool:
    """Two ditto marks make one cell of the whole rows from the first to the second."""
    counts = [line.count(separator) for line in record.split("\n") if line]
    return separator != " " and len(counts) > 1 and min(counts) == max(counts) > 0
