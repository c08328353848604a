"""PLINK 1 genotypes: a .bed file, with its variants in a .bim file and its samples in a .fam file."""

from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from certlogit._base.errors import InputError
from certlogit._base.extras import require
from certlogit._design.table import Table
from certlogit._scan.sources import ColumnRange, ColumnSource, check_readable, matrix_columns

MAGIC = b"\x6c\x1b\x01"  # the last byte says that the genotypes are stored variant by variant
FIELDS = 6
_BIM = {"name": 1, "chromosome": 0, "position": 3, "counted_allele": 4, "other_allele": 5}


class Bed(ColumnSource):
    """A value is the number of copies of the .bim file's first allele."""

    def __init__(self, path: Path) -> None:
        _reader()
        self.files = self.bed, self.bim, fam = path, path.with_suffix(".bim"), path.with_suffix(".fam")
        for companion in self.files:
            if not companion.is_file():
                raise InputError(f"There is no file {companion}. A .bed, its .bim and its .fam go together.")
        people = [fields[:2] for fields in _records(fam)]
        self.samples = Table({"FID": [fid for fid, _ in people], "IID": [iid for _, iid in people]})
        self.rows, self.count = len(people), sum(1 for _ in _records(self.bim, whole=_BIM["position"]))
        with path.open("rb") as file:
            if file.read(len(MAGIC)) != MAGIC:
                raise InputError(f"{path} is not a variant-major PLINK 1 file. Write one with plink2 --make-bed.")
        self.size = path.stat().st_size
        if self.size != (expected := len(MAGIC) + (self.rows + 3) // 4 * self.count):
            raise InputError(
                f"{path} has {self.size:,} bytes, but {self.rows:,} samples and {self.count:,} variants need "
                f"{expected:,}. It is cut short, or does not belong with this .bim and .fam."
            )

    def pieces(self, first: int, width: int) -> Iterator[ColumnRange]:
        records = islice(_records(self.bim), first, None)
        for start in range(first, self.count, width):
            variants = list(islice(records, width))
            labels: dict[str, Any] = {label: [fields[at] for fields in variants] for label, at in _BIM.items()}
            labels["position"] = list(map(int, labels["position"]))
            shape = self.rows, self.count
            yield ColumnRange(labels, partial(_genotypes, self.bed, self.size, shape, start, labels["name"]))

    def close(self) -> None:
        _opened.cache_clear()


def _records(path: Path, whole: int | None = None) -> Iterator[list[str]]:
    """bed-reader would hold every line in memory, and take a # in a name for a comment."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            if not (fields := line.split()):
                continue
            if len(fields) != FIELDS:
                raise InputError(f"Line {number:,} of {path} has {len(fields)} fields, but it needs {FIELDS}.")
            if whole is not None and not fields[whole].removeprefix("-").isdecimal():
                raise InputError(f"Line {number:,} of {path} has the position {fields[whole]!r}, not a whole number.")
            yield fields


def _genotypes(path: Path, size: int, shape: tuple[int, int], start: int, names: list[str]) -> Any:
    check_readable(path, size)
    calls = _opened(path, shape).read(np.s_[:, start : start + len(names)], dtype="int8", order="F", num_threads=1)
    return matrix_columns(names, calls)


@lru_cache(maxsize=1)
def _opened(path: Path, shape: tuple[int, int]) -> Any:
    return _reader().open_bed(path, *shape)


def _reader() -> Any:
    return require("bed_reader", "genetics", "Reading a PLINK file")
