"""A scan's files: rows that are appended as they come, and the record from which an interrupted scan resumes.

The rows reach the disk before the record that counts them, and whatever lies past that count is cut off on resuming.
So an interruption at any moment loses and repeats nothing. docs/scan.md specifies the files.
"""

import json
import os
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

import certlogit
from certlogit._base.arrays import Floats
from certlogit._base.errors import InputError
from certlogit._base.text import listing
from certlogit._base.writing import PathLike, check_target, replacing, sync, write_text
from certlogit._files.csv_text import csv_text

FORMAT = "certlogit-scan/1"
SEPARATORS = {".csv": ",", ".tsv": "\t"}
TEXT = ("predictor", "outcome", "term", "chromosome", "counted_allele", "other_allele", "status", "optimum", "note")
CHUNK_ROWS = 1 << 16
_PARTS = {"model": "the outcome, covariates or samples", "columns": "the scanned columns", "options": "the options"}
_FIELDS = {"inputs": dict, "columns_done": int, "bytes": int, "crc32": int, "complete": bool}
_AFRESH = "Choose another output, or start afresh with overwrite=True (--overwrite)."


class Store:
    def __init__(self, output: PathLike, inputs: Iterable[PathLike]) -> None:
        inputs = list(inputs)
        self.path = check_target(Path(output).expanduser(), inputs)
        if (suffix := Path(output).suffix.lower()) not in SEPARATORS:
            raise InputError(f"A scan is written as text, so the name {output} must end in .csv or .tsv.")
        self.separator = SEPARATORS[suffix]
        self.partial, self.record_path = (
            check_target(f"{self.path}.{end}", inputs) for end in ("partial", "resume.json")
        )
        self.record: dict[str, Any] = {}

    @contextmanager
    def opened(self, inputs: dict[str, str], overwrite: bool) -> Iterator[None]:
        """Take up where the record says, or begin."""
        try:
            self._file = self.partial.open("a+b")
        except OSError as error:
            raise InputError(f"Cannot write {self.partial}: {error.strerror}.") from error
        with self._file:
            _lock(self._file, self.path)
            try:
                self._begin(inputs, overwrite)
                yield
            finally:
                spent = self.record.get("complete") or not os.fstat(self._file.fileno()).st_size
                if sys.platform == "win32":
                    self._file.close()
                if spent:
                    self.partial.unlink(missing_ok=True)

    def append(self, rows: pd.DataFrame, columns: int) -> None:
        text = csv_text(rows, not self.record["bytes"], self.separator).encode()
        self._file.write(text)
        sync(self._file)
        done, size = self.record["columns_done"] + columns, self.record["bytes"] + len(text)
        self._save(columns_done=done, bytes=size, crc32=zlib.crc32(text, self.record["crc32"]))

    def p_values(self) -> Floats:
        with read_rows(self.partial, usecols=["p_value"], chunksize=CHUNK_ROWS) as chunks:
            return np.concatenate([chunk["p_value"].to_numpy(float) for chunk in chunks])

    def finish(self, fdr: Floats) -> None:
        """Write the output, which is the partial file with one more column."""
        separator = self.separator.encode()
        cells = (b"" if value != value else repr(float(value)).encode() for value in fdr)
        with self.partial.open("rb") as lines, replacing(self.path) as file:
            file.write(next(lines)[:-1] + separator + b"fdr\n")
            file.writelines(line[:-1] + separator + cell + b"\n" for line, cell in zip(lines, cells, strict=True))
        size, crc = _checksum(self.path, self.path.stat().st_size)
        self._save(complete=True, bytes=size, crc32=crc)

    def _begin(self, inputs: dict[str, str], overwrite: bool) -> None:
        record = None if overwrite else self._previous()
        if record and (record["complete"] or not record["columns_done"]) and not self.path.exists():
            record, overwrite = None, True  # there is nothing to lose
        if record is None:
            for path in () if overwrite else (self.path, self.partial):
                if path.exists() and path.stat().st_size:
                    raise InputError(f"{path} exists, with no record of a scan to resume. {_AFRESH}")
            self._save(format=FORMAT, inputs=inputs, columns_done=0, bytes=0, crc32=0, complete=False)
            self._file.truncate(0)
            return
        if changed := [words for part, words in _PARTS.items() if record["inputs"].get(part) != inputs[part]]:
            raise InputError(f"Cannot resume {self.path}: {listing(changed)} have changed since it began. {_AFRESH}")
        rows = self.path if record["complete"] else self.partial
        length = rows.stat().st_size if record["complete"] else record["bytes"]
        if _checksum(rows, length) != (record["bytes"], record["crc32"]):
            raise InputError(f"Cannot resume: {rows} was changed or removed after the scan wrote it. {_AFRESH}")
        self.record = record
        self._file.truncate(0 if record["complete"] else length)

    def _previous(self) -> dict[str, Any] | None:
        if not self.record_path.exists():
            return None
        try:
            record = json.loads(self.record_path.read_bytes())
        except ValueError:
            record = None
        if isinstance(record, dict) and record.get("format", FORMAT) != FORMAT:
            raise InputError(
                f"{self.record_path} has the format {record['format']!r:.60}, but this release reads {FORMAT!r}. "
                f"Resume with the release that began the scan. {_AFRESH}"
            )
        if not isinstance(record, dict) or any(type(record.get(key)) is not kind for key, kind in _FIELDS.items()):
            raise InputError(f"Cannot resume: {self.record_path} is damaged. {_AFRESH}")
        return record

    def _save(self, **changes: Any) -> None:
        record = self.record | changes | {"written_by": f"certlogit {certlogit.__version__}"}
        write_text(self.record_path, json.dumps(record, indent=2) + "\n")
        self.record = record


def read_rows(path: Path, **options: Any) -> Any:
    """A name such as NA or 007 stays text."""
    try:
        with path.open(encoding="utf-8", errors="replace") as file:
            line = file.readline(1 << 12).strip()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if "neg_log10_p" not in (header := line.split(separator := "\t" if "\t" in line else ",")):
        raise InputError(f"{path} is not the output of a scan.")
    numbers = {name: [""] for name in header if name not in TEXT}
    types: Any = dict.fromkeys(TEXT, str)
    if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1):  # whose default can be off in the last digit
        options["float_precision"] = "round_trip"
    return pd.read_csv(path, sep=separator, dtype=types, keep_default_na=False, na_values=numbers, **options)


def _checksum(path: Path, length: int) -> tuple[int, int]:
    """The size and CRC-32 of the file's first bytes."""
    size = crc = 0
    with path.open("rb") as file:
        while chunk := file.read(max(min(length - size, 1 << 20), 0)):
            size, crc = size + len(chunk), zlib.crc32(chunk, crc)
    return size, crc


def _lock(file: IO[bytes], output: Path) -> None:
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"Another scan is writing {output}. Wait for it, or choose another output.") from None
        except OSError:  # some network file systems have no locks
            pass
