"""From a call's arguments to a job and its columns. All that can be refused is refused here, before any work."""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from certlogit._base.errors import InputError, LimitError
from certlogit._base.tails import critical_z
from certlogit._design.basis import Basis, build_basis
from certlogit._design.columns import is_pandas
from certlogit._design.describe import describe_data
from certlogit._design.design import Design
from certlogit._design.formula.dot import numbers_rows
from certlogit._design.formula.parsing import mentioned_names
from certlogit._design.naming import columns_of
from certlogit._design.rows import gather_extras
from certlogit._design.subset import take_rows
from certlogit._design.table import Table, is_table
from certlogit._design.validation import build_design
from certlogit._files.options import Options
from certlogit._files.reading import read_with
from certlogit._scan.job import Job, OutcomeJob, PredictorJob
from certlogit._scan.matching import Match, match_rows
from certlogit._scan.parquet import Parquet
from certlogit._scan.plink import Bed
from certlogit._scan.sources import ColumnRange, ColumnSource, Frame, Matrix, given_options, in_memory
from certlogit._scan.starts import NullFit

BLOCK_CELLS = 1 << 21  # rows x columns: a fraction of a second's work, and all that an interruption loses
NARROWEST, WIDEST = 16, 2048
MOST_ROWS = 5_000_000
MOST_NOTES = 5
PLACEHOLDER = "scanned_outcome_"


@dataclass(frozen=True)
class ScanPlan:
    job: Job
    source: ColumnSource
    kind: str  # "predictor" or "outcome"
    terms: tuple[str, ...]  # reported for each outcome
    notes: tuple[str, ...]

    def pieces(self, first: int = 0) -> Iterator[ColumnRange]:
        return self.source.pieces(first, self.width)

    @property
    def width(self) -> int:
        """It depends on the data alone, so that the same columns are fitted together on any number of workers."""
        cells = max(self.source.rows, self.job.basis.columns.shape[0] ** 2) * max(len(self.terms) // 4, 1)
        return min(max(BLOCK_CELLS // cells // NARROWEST, 1) * NARROWEST, WIDEST)

    def fingerprint(self) -> dict[str, str]:
        """Hashes of all that the rows depend on."""
        job, design = self.job, self.job.design
        model = hashlib.sha256(ascii(design.names).encode())
        for part in (design.matrix, design.successes, design.totals, design.offset, job.positions):
            model.update(b"none" if part is None else np.ascontiguousarray(part, "<f8").data)
        event = None
        if isinstance(job, OutcomeJob):
            event = str(job.event)
            model.update(b"" if job.extras.weights is None else job.extras.weights.floats().tobytes())
        options = ascii((self.kind, self.source.count, self.terms, event, job.drop and f"{job.drop:.12g}"))
        if isinstance(job, PredictorJob) and job.reference:
            options += ascii(sorted((name, str(level)) for name, level in job.reference.items()))
        options += ascii(self.source.reading) if self.source.reading else ""
        hashes = {"model": model, "options": hashlib.sha256(options.encode())}
        return {part: digest.hexdigest() for part, digest in hashes.items()} | {"columns": self.source.digest()}


def make_plan(
    formula: str | None,
    data: Any,
    model: dict[str, Any],
    *,
    predictors: Any = None,
    outcomes: Any = None,
    names: Sequence[Any] | None = None,
    terms: str | Sequence[str] | None = None,
    id: Any = None,
    alpha: float | None = None,
    reading: Options | None = None,
) -> ScanPlan:
    """`model` holds the other arguments of `build_design`. With an `alpha`, the rows get limits."""
    if (predictors is None) == (outcomes is None):
        raise InputError(
            "Give either predictors=, to test each for one outcome, or outcomes=, to fit one model to each."
        )
    if terms is not None and outcomes is None:
        raise InputError("terms= chooses the coefficients to report for outcomes=. A scan of predictors reports each.")
    kind, given = ("predictor", predictors) if outcomes is None else ("outcome", outcomes)
    drop, data = None if alpha is None else critical_z(alpha) ** 2 / 2, None if data is None else in_memory(data)
    chosen = _column_names(given, data)
    source = _open(given, data, chosen, f"{kind}s", names, reading := reading or Options())
    reading.check_used()
    match = match_rows(data, source, f"{kind}s", id) if chosen is None else Match(None)
    source.leave_out(match.identifiers)
    reference: dict[str, Any] = {}
    if kind == "predictor":
        model, reference = _split_references(model, formula, chosen or source.samples or ())
    if not source.count:
        raise InputError(f"There are no {kind}s to scan.")
    if data is not None and "." in (formula or ""):
        texts = (text for text in (formula, model.get("offset"), model.get("trials")) if isinstance(text, str))
        used = {name for text in texts for name in mentioned_names(text)}
        data = _without(data, {*(chosen or ()), *match.identifiers} - used)
    design = _design(formula, data, model) if kind == "predictor" else _shared_design(formula, data, model, source)
    design, positions = _aligned(design, source, match, f"{kind}s", data if data is not None else model.get("X"))
    basis = build_basis(design)
    notes = (*source.notes, *match.notes, *_describe(design, kind), *basis.alias_sentences(design))
    # Workers code no new rows, and without the encoder they need not import the formula's libraries.
    bare = replace(design, source=replace(design.source, variables={}, levels={}, encoder=cast(Any, None)))
    if kind == "predictor":
        null = NullFit.of(design, basis)
        return ScanPlan(PredictorJob(bare, basis, positions, drop, null, reference), source, kind, (), notes)
    columns = _reported(design, basis, terms)
    extras = gather_extras(Table(data), _spread(model.get("trials"), design), model.get("weights"), None, None)
    job = OutcomeJob(bare, basis, positions, drop, columns, extras, model.get("event"))
    return ScanPlan(job, source, kind, tuple(design.names[column] for column in columns), notes)


def _split_references(model: dict[str, Any], formula: Any, scanned: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """The model with the baselines of its own factors, and those of the scanned columns."""
    if not isinstance(given := model.get("reference"), Mapping):
        return model, {}
    own = mentioned_names(formula) if isinstance(formula, str) else ()
    theirs = {name: level for name, level in given.items() if name in scanned and name not in own}
    return model | {"reference": {name: level for name, level in given.items() if name not in theirs}}, theirs


def _column_names(given: Any, data: Any) -> list[str] | None:
    """The data's own columns, where those are what is named."""
    if isinstance(given, str):
        return [given] if given in Table(data) else None
    listed = isinstance(given, list | tuple) or is_pandas(given, "Index")
    return list(given) if listed and all(isinstance(name, str) for name in given) else None


def _open(
    given: Any, data: Any, chosen: list[str] | None, argument: str, names: Sequence[Any] | None, reading: Options
) -> ColumnSource:
    source: ColumnSource
    if chosen is not None:
        source = Frame({} if data is None else data, chosen)
    elif isinstance(given, str | os.PathLike):
        source = _open_file(Path(given).expanduser(), reading)
    elif hasattr(given, "to_frame") and getattr(given, "name", None):
        source = Frame(given.to_frame())
    elif is_table(given):
        source = Frame(given)
    else:
        source, names = Matrix(given, argument, names, "y" if argument == "outcomes" else "x"), None
        source.indexed = given if is_pandas(given, "Series") else None
    if names is not None:
        raise InputError(f"names= is for a matrix, but these {argument} have names of their own.")
    if source.rows > MOST_ROWS:
        raise LimitError(f"A scan takes up to {MOST_ROWS:,} rows, but the {argument} have {source.rows:,}.")
    return source


def _open_file(path: Path, reading: Options) -> ColumnSource:
    suffix = path.suffix.lower()
    if suffix in (".bed", ".bim", ".fam"):
        return Bed(path.absolute() if suffix == ".bed" else path.absolute().with_suffix(".bed"))
    if not path.exists() and (bed := Path(f"{path}.bed")).exists():
        return Bed(bed.absolute())
    if suffix in (".pgen", ".bgen", ".vcf", ".bcf") or path.name.lower().endswith(".vcf.gz"):
        raise InputError(f"Cannot scan {path}. Convert it to a PLINK 1 file with plink2 --make-bed.")
    if not path.exists():
        raise InputError(f"There is no file {path}, and the data have no column of that name.")
    if suffix in (".parquet", ".pq"):
        return Parquet(path.absolute(), reading)
    source = Frame(frame := read_with(path, reading))
    source.files, source.indexed, source.reading = (path.absolute(),) * path.is_file(), None, given_options(reading)
    source.leave_out([name for name in frame.columns[:1] if numbers_rows(Table(frame), name)])
    notes = [note for name in ("", *frame.columns) for note in frame.attrs.get("certlogit_notes", {}).get(name, ())]
    source.notes = tuple(f"{path.name}: {note}" for note in notes[:MOST_NOTES])
    source.notes += (f"{path.name} has {len(notes) - MOST_NOTES:,} more such notes.",) * (len(notes) > MOST_NOTES)
    return source


def _without(data: Any, names: set[str]) -> Any:
    """A dot in a formula stands for the other columns, which are not the scanned ones or the identifiers."""
    if isinstance(data, Mapping):
        return {key: values for key, values in data.items() if str(key) not in names}
    return data.drop(columns=[key for key in data.columns if str(key) in names])


def _design(formula: str | None, data: Any, model: dict[str, Any]) -> Design:
    if formula is None and model.get("X") is None and model.get("y") is not None:
        model = model | {"X": np.empty((Table(data).argument("y", model["y"]).values.size, 0))}
    return build_design(formula, data, **model)


def _shared_design(formula: str | None, data: Any, model: dict[str, Any], source: ColumnSource) -> Design:
    """With an outcome of zeros, in whose place each scanned one is put."""
    model = model | {"event": None}
    if model.get("y") is not None or (isinstance(formula, str) and re.match(r"\s*[^\s~][^~]*~", formula)):
        raise InputError("With outcomes=, the model has no outcome of its own. Write '~ x + age', or give only X=.")
    if not isinstance(formula, str) or data is None:
        rows = model["X"].shape[0] if hasattr(model.get("X"), "shape") else source.rows
        if formula is None and model.get("X") is None:
            raise InputError("Give a formula and data, as in ('~ x + age', data), or X=.")
        return build_design(formula, data, **(model | {"y": np.zeros(rows, bool)} if formula is None else model))
    zeros = {PLACEHOLDER: np.zeros(Table(data).length, bool)}
    data = {**data, **zeros} if isinstance(data, Mapping) else data.assign(**zeros)
    try:
        return build_design(f"{PLACEHOLDER} ~{formula.strip().removeprefix('~')}", data, **model)
    except InputError as error:
        raise InputError(str(error).replace(f"{PLACEHOLDER} ~", "~")) from None


def _spread(trials: Any, design: Design) -> Any:
    return np.full(design.source.rows_given, trials) if isinstance(trials, int | np.integer) else trials


def _aligned(design: Design, source: ColumnSource, match: Match, argument: str, frame: Any) -> tuple[Design, Any]:
    """The design in the rows that the source has, and where they are in it."""
    rows = design.source.rows
    if match.positions is None:
        table = Table()
        table.align("the data", frame, design.source.rows_given)
        table.align(f"the {argument}", source.indexed, source.rows)
        positions = rows
    else:
        if len(match.positions) != design.source.rows_given:
            raise InputError("The identifiers in the data must have one row for each observation.")
        if not (found := match.positions[rows] >= 0).any():
            raise InputError(f"Every sample that is in the {argument} has a missing value in the model's columns.")
        unmatched = len(rows) - int(found.sum())
        design, positions = take_rows(design, found), match.positions[rows[found]]
        kept = replace(design.source, rows=rows[found], rows_given=design.source.rows_given - unmatched)
        design = replace(design, source=kept)
    return design, None if np.array_equal(positions, np.arange(source.rows)) else positions


def _describe(design: Design, kind: str) -> list[str]:
    first, *others = describe_data(design)
    return [first if kind == "predictor" else f"{first.partition(', with')[0]}.", *others]


def _reported(design: Design, basis: Basis, terms: str | Sequence[str] | None) -> list[int]:
    if terms is None:
        return [column for column in basis.kept.tolist() if column != design.intercept] or basis.kept.tolist()
    columns = columns_of(design, terms)
    for column in set(columns) & set(basis.aliases):
        relation = basis.aliases[column].describe(column, design.names, False)
        raise InputError(f"{design.names[column]} cannot be estimated for any outcome: {relation}. Leave it out.")
    return columns
