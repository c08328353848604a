"""What is done with one block of columns, wherever it runs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from certlogit._base.arrays import Flags, Floats, Ints
from certlogit._base.errors import CertlogitError, ConvergenceError, InputError
from certlogit._base.progress import progress
from certlogit._base.text import listing
from certlogit._design.basis import Basis, build_basis
from certlogit._design.columns import Column, as_column, check_range
from certlogit._design.design import Design
from certlogit._design.levels import check_text, folded, level_position, merge_spellings, require_numbers, stray_cell
from certlogit._design.rows import Extras, count_successes
from certlogit._design.subset import take_rows
from certlogit._design.table import Table
from certlogit._families.binomial.bordered import Bordered
from certlogit._families.family import Penalty, family_of
from certlogit._fit.pipeline import Batch, Coefficients, isolating_failures
from certlogit._optimize.search import Optimality
from certlogit._scan.fits import Starts, screen
from certlogit._scan.starts import NullFit, predictor_starts

Loader = Callable[[], Iterable[tuple[str, Any]]]  # gives the name and the values of each column of a block
Answers = dict[str, NDArray[Any]]  # columns of the result

OPTIMUM = np.array(["" if known is Optimality.OPEN else known.name.lower() for known in Optimality])
CENTRE_SAMPLE = 32
HEAP_BYTES = 31 << 20
PREDICTOR = "the predictor"


class _Block(NamedTuple):
    """P columns in the rows of the design, and what has become of each."""

    values: Floats  # zero where missing
    missing: Flags
    status: NDArray[np.object_]
    note: NDArray[np.object_]
    coding: NDArray[np.object_]  # words for how levels became numbers

    def mark(self, columns: Any, status: str, note: str = "") -> None:
        self.status[columns], self.note[columns] = status, note


@dataclass(frozen=True)
class Job(ABC):
    """All that the blocks of a scan share. It is sent to every worker."""

    design: Design
    basis: Basis
    positions: Ints | None  # of the design's rows in a scanned column; None if they are the same
    drop: float | None  # of the objective at a limit; None for no limits

    def run(self, width: int, load: Loader) -> Answers:
        # Once glibc has seen so much freed, it keeps the temporaries' memory instead of faulting it in each round.
        np.empty(HEAP_BYTES, np.uint8)
        with progress("Scanning"):  # a task that never shows, so that a worker draws no bar for its parts
            block = self._read(width, load)
            counts, fits = self._fit(block)
        terms = fits.estimate.shape[1]
        status, note, coding = (np.repeat(text, terms).astype(str) for text in block[2:])
        answers = {name: np.repeat(values, terms) for name, values in counts.items()}
        answers |= {name: values.ravel() for name, values in fits._asdict().items()}
        answers["optimum"] = OPTIMUM[answers.pop("optimality")]
        status = np.where((status == "ok") & (answers["optimum"] == ""), "aliased", status)
        return answers | {"status": status, "note": np.where(status == "ok", coding, note)}

    @abstractmethod
    def _numbers(self, column: Column, present: Flags | slice) -> tuple[Floats, str]:
        """The values of a column in the design's `present` rows, and what they count. Raises if they are unusable."""

    @abstractmethod
    def _fit(self, block: _Block) -> tuple[Answers, Coefficients]:
        """Each column's counts, and its fits."""

    def _read(self, width: int, load: Loader) -> _Block:
        shape, rows = (width, len(self.design.totals)), slice(None) if self.positions is None else self.positions
        texts = (np.full(width, text, object) for text in ("ok", "", ""))
        block = _Block(np.zeros(shape), np.zeros(shape, bool), *texts)
        for at, (name, given) in enumerate(load()):
            try:
                column = as_column(name, given)
                present: Flags | slice = slice(None)
                if column.missing is not None:
                    block.missing[at] = column.missing[rows]
                    present = ~block.missing[at]
                if len(values := column.values[rows][present]):
                    column = column._replace(values=values, missing=None)
                    block.values[at, present], block.coding[at] = self._numbers(column, present)
                else:
                    block.mark(at, "missing")
            except CertlogitError as error:
                block.missing[at] = True
                block.mark(at, "invalid", str(error))
        return block

    def _counts(self, block: _Block) -> Answers:
        return {"n": block.missing.shape[1] - np.array([np.count_nonzero(flags) for flags in block.missing])}

    def _search(self, design: Design, basis: Basis, outcomes: Floats, columns: list[int]) -> Coefficients:
        batch = Batch.of(design, basis, Penalty.JEFFREYS, outcomes)
        return batch.coefficients(basis.transform[columns], drop=self.drop, tested=True)

    def _fit_alone(self, block: _Block, at: int, design: Design, columns: list[int], fits: Coefficients) -> None:
        """The ordinary single fit, which decides aliasing exactly and searches."""
        design = take_rows(design, ~block.missing[at])
        basis = build_basis(design)
        kept = [place for place, column in enumerate(columns) if column not in basis.aliases]
        lost = (basis.aliases[c].describe(c, design.names, False) for c in columns if c in basis.aliases)
        block.note[at] = "; ".join(lost)
        try:
            if kept:
                found = self._search(design, basis, design.successes[None], [columns[k] for k in kept])
                for whole, part in zip(fits, found, strict=True):
                    whole[at, kept] = part[0]
        except ConvergenceError as error:
            block.mark(at, "failed", str(error))


@dataclass(frozen=True)
class PredictorJob(Job):
    null: NullFit
    reference: Mapping[str, Any]  # baselines of scanned columns

    def _numbers(self, column: Column, present: Flags | slice) -> tuple[Floats, str]:
        rows = self.design.source.rows[present]
        if column.kind != "number":
            return self._indicator(column.coded(), rows)
        if column.name in self.reference:
            raise InputError(f"reference= names {column.name!r}, which is numeric. Leave it out.")
        check_range(column.name, values := column.floats(), rows)
        return values, ""

    def _indicator(self, column: Column, rows: Ints) -> tuple[Floats, str]:
        """Two levels, coded as a single fit codes them."""
        if column.kind == "date" or stray_cell(column, rows):
            require_numbers(column, rows, "A scanned predictor")
        merged: list[str] = []
        column = merge_spellings(column, merged, insisted=False)
        if len(levels := column.levels) > 2:
            advice = "Read the file with labels=False (--no-labels) to scan its codes" if column.codes else "Recode it"
            raise InputError(
                f"A scanned predictor must be numbers or have two levels, but {column.name!r} has {len(levels):,}: "
                f"{listing(map(repr, levels))}. {advice}, or fit it with firth."
            )
        check_text(column, rows)
        first = 0
        if column.name in self.reference and len(levels) == 2:
            wanted = self.reference[column.name]
            coded = [label for label, code in (column.codes or {}).items() if folded(code) == folded(wanted)]
            first = level_position(wanted if wanted in levels or not coded else coded[0], levels, column.name)
        counted = f"Counts {levels[-1 - first]!r} against {levels[first]!r}."
        return (column.values != first).astype(np.float64), " ".join([counted, *merged])

    def _fit(self, block: _Block) -> tuple[Answers, Coefficients]:
        design, fits = self.design, Coefficients.blank(len(block.values), 1)
        border, scale = self._standardised(block)
        block.mark((scale == 0) & (block.status == "ok"), "constant")
        if (live := block.status == "ok").any():
            kept = slice(None) if live.all() else live  # a slice copies nothing
            fits.put(live, self._fit_together(border[kept], block.missing[kept]))
        for numbers in fits[:4]:
            numbers[live] /= scale[live, None]
        for at in np.flatnonzero(live & ~fits.answered).tolist():
            matrix = np.column_stack([design.matrix, block.values[at]])
            widened = replace(design, matrix=matrix, names=(*design.names, PREDICTOR))
            self._fit_alone(block, at, widened, [len(design.names)], fits)
        return self._counts(block), fits

    def _standardised(self, block: _Block) -> tuple[Floats, Floats]:
        """Centred on a median, which leaves a rare variant zero in most rows whichever allele is counted."""
        border, scale = np.empty_like(block.values), np.empty(len(block.values))
        step = border.shape[1] // CENTRE_SAMPLE + 1
        for at, (values, missing, centred) in enumerate(zip(block.values, block.missing, border, strict=True)):
            centre = 0.0
            if self.design.intercept is not None:
                sample = values[::step][~missing[::step]]
                sample = np.sort(sample if len(sample) else values[~missing])
                centre = sample[len(sample) // 2] if len(sample) else 0.0
            np.subtract(values, centre, out=centred)
            if centre:
                centred[missing] = 0
            scale[at] = np.sqrt(centred @ centred / len(centred))
            centred *= 1 / (scale[at] or 1)
        return border, scale

    def _fit_together(self, border: Floats, missing: Flags) -> Coefficients:
        design, columns, gaps = self.design, self.basis.columns, missing.any()
        successes, totals = (
            counts * ~missing if gaps else counts[None] for counts in (design.successes, design.totals)
        )
        starts = predictor_starts(self.null, columns, design.totals, border, missing if gaps else None)
        objective = Bordered(columns, border, successes, totals, design.offset)
        return screen(objective, starts, np.eye(objective.dimension)[-1:], self.drop)

    def _counts(self, block: _Block) -> Answers:
        counts = np.array([self.design.successes, self.design.totals])
        sums = np.empty((len(block.values), 5))
        for row, values, missing in zip(sums, block.values, block.missing, strict=True):
            row[:2], row[2:4], row[4] = counts @ ~missing, counts @ (values != 0), counts[1] @ values
        events, observations, carrier_events, carriers, total = sums.T
        mean = np.divide(total, observations, out=np.full(len(total), np.nan), where=observations > 0)
        tallies = {"events": events, "carriers": carriers, "carrier_events": carrier_events, "mean": mean}
        return super()._counts(block) | tallies


@dataclass(frozen=True)
class OutcomeJob(Job):
    columns: list[int]  # of the design: the coefficients to report
    extras: Extras
    event: Any

    def _numbers(self, column: Column, present: Flags | slice) -> tuple[Floats, str]:
        successes, _, event = count_successes(
            column, self.design.source.rows[present], self.extras, self.event, Table()
        )
        return successes, "" if column.kind == "number" else f"Counts {event!r} as the event."

    def _fit(self, block: _Block) -> tuple[Answers, Coefficients]:
        design, fits = self.design, Coefficients.blank(len(block.values), len(self.columns))
        totals = design.totals * ~block.missing
        constant = ~block.values.any(axis=1) | (block.values == totals).all(axis=1)
        block.mark(constant & (block.status == "ok"), "constant")
        live, gaps = block.status == "ok", block.missing.any(axis=1)

        def together(places: Ints) -> None:
            fits.put(places, self._search(design, self.basis, block.values[places], self.columns))

        isolating_failures(together, np.flatnonzero(live & ~gaps))
        if (partial := live & gaps).any():
            fits.put(partial, self._fit_with_gaps(block.values[partial], totals[partial]))
        for at in np.flatnonzero(live & ~fits.answered).tolist():
            self._fit_alone(block, at, replace(design, successes=block.values[at]), self.columns, fits)
        return self._counts(block) | {"events": block.values.sum(axis=1)}, fits

    def _fit_with_gaps(self, successes: Floats, totals: Floats) -> Coefficients:
        rate = successes.sum(axis=1, keepdims=True) / totals.sum(axis=1, keepdims=True)
        starts = family_of(self.design).first_guess(
            self.design, self.basis, successes + rate * (self.design.totals - totals)
        )
        objective = Bordered(self.basis.columns, None, successes, totals, self.design.offset)
        return screen(objective, Starts(starts), self.basis.transform[self.columns], self.drop)
