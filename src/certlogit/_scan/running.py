"""A scan, from the first block to the last."""

import inspect
import os
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from typing import Any

import pandas as pd

from certlogit._base.arguments import suggestion
from certlogit._base.errors import InputError
from certlogit._base.progress import progress
from certlogit._base.writing import PathLike
from certlogit._files.options import Options
from certlogit._files.reading import read
from certlogit._scan.plan import ScanPlan, make_plan
from certlogit._scan.rows import false_discovery_rates, label_columns, result_rows
from certlogit._scan.sources import stamp
from certlogit._scan.store import Store, read_rows
from certlogit._scan.workers import choose_runner


def scan(
    formula: str | None = None,
    data: Any = None,
    *,
    predictors: Any = None,
    outcomes: Any = None,
    names: Sequence[Any] | None = None,
    terms: str | Sequence[str] | None = None,
    id: Any = None,
    reading: Mapping[str, Any] | None = None,
    limits: bool = False,
    alpha: float = 0.05,
    output: PathLike | None = None,
    overwrite: bool = False,
    n_jobs: int | None = None,
    scheduler: Any = None,
    X: Any = None,
    y: Any = None,
    intercept: bool = True,
    trials: Any = None,
    weights: Any = None,
    weight_type: str | None = None,
    offset: Any = None,
    event: Any = None,
    reference: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """A Firth fit and a penalized ratio test for each of many predictors, or each of many outcomes.

    `predictors` are added to the model one at a time. `outcomes` take turns on the left of a formula such as
    "~ x + age", with a row for each of `terms`. Either is a dense or sparse matrix (with its `names`), a frame, a list
    of the data's columns, or the path of a PLINK .bed, Parquet or other file. Samples are matched by the column `id`,
    or by one named IID or id that both sides have, and otherwise by position. `limits=True` adds profile limits.
    `reading` holds options of `read` for a file of columns, such as {"missing": -9}. A predictor may also have two
    levels, and the row's note then says which is counted.

    With `output`, a .csv or .tsv file, rows are stored as they come, and the same call resumes an interrupted scan.
    `n_jobs` processes share the work, or the workers of the Dask `scheduler` (an address or a client).

    >>> import certlogit as cl
    >>> data = {"y": [0, 0, 0, 0, 1, 0, 1, 1], "age": [31, 45, 52, 38, 61, 58, 49, 40]}
    >>> variants = {"rs1": [0, 0, 0, 0, 1, 0, 1, 1], "rs2": [0, 1, None, 2, 0, 1, 0, 1], "rs3": [0] * 8}
    >>> cl.scan("y ~ age", data, predictors=variants)[["predictor", "n", "estimate", "p_value", "status"]].round(3)
      predictor  n  estimate  p_value    status
    0       rs1  8     3.671    0.016        ok
    1       rs2  7    -0.964    0.350        ok
    2       rs3  8       NaN      NaN  constant

    The first variant separates the outcomes, yet its estimate is finite. The second is fitted without its missing row.
    """
    model = {"X": X, "y": y, "intercept": intercept, "trials": trials, "weights": weights, "offset": offset}
    model |= {"weight_type": weight_type, "event": event, "reference": reference}
    columns = {"predictors": predictors, "outcomes": outcomes, "names": names, "terms": terms, "id": id}
    if reading is not None and not isinstance(outcomes if predictors is None else predictors, str | os.PathLike):
        raise InputError("reading= is for predictors or outcomes in a file. Give its path, or leave reading= out.")
    plan = make_plan(formula, data, model, reading=_reading(reading or {}), alpha=alpha if limits else None, **columns)
    if output is None:
        return scan_in_memory(plan, n_jobs, scheduler)
    scan_to_file(plan, store := Store(output, plan.source.files), overwrite, n_jobs, scheduler)
    # The file's names were made safe for a spreadsheet, and these are as they were given.
    labels = pd.concat([pd.DataFrame(label_columns(plan, piece.labels)) for piece in plan.pieces()], ignore_index=True)
    return _with_notes(read_rows(store.path).assign(**labels), plan)


def _reading(given: Mapping[str, Any]) -> Options:
    known = list(inspect.signature(read).parameters)[1:]
    if not isinstance(given, Mapping):
        raise InputError(f"reading must be a dict such as {{'missing': -9}}, but it is {given!r:.60}.")
    for name in given.keys() - set(known):
        raise InputError(f"reading= takes the options of read, and {name!r} is not one. {suggestion(name, known)}")
    return Options(**given)


def scan_in_memory(plan: ScanPlan, n_jobs: int | None, scheduler: Any) -> pd.DataFrame:
    frame = pd.concat([rows for rows, _ in _blocks(plan, 0, n_jobs, scheduler)], ignore_index=True)
    frame["fdr"] = false_discovery_rates(frame["p_value"].to_numpy(), len(plan.terms))
    return _with_notes(frame, plan)


def scan_to_file(plan: ScanPlan, store: Store, overwrite: bool, n_jobs: int | None, scheduler: Any) -> int:
    """Returns how many columns had been done before."""
    with store.opened(plan.fingerprint(), overwrite):
        done: int = store.record["columns_done"]
        if not store.record["complete"]:
            with closing(_blocks(plan, done, n_jobs, scheduler)) as blocks:
                for rows, width in blocks:
                    store.append(rows, width)
            store.finish(false_discovery_rates(store.p_values(), len(plan.terms)))
    return done


def _blocks(
    plan: ScanPlan, first: int, n_jobs: int | None, scheduler: Any
) -> Generator[tuple[pd.DataFrame, int], None, None]:
    source, stamps = plan.source, list(map(stamp, plan.source.files))
    runner = choose_runner(n_jobs, scheduler, max(-((first - source.count) // plan.width), 1))
    with (
        closing(source),
        progress(f"Scanning {source.count:,} {plan.kind}s", source.count - first) as advance,
        closing(runner(plan.job, plan.pieces(first))) as results,
    ):
        for piece, answers in results:
            for path, before in zip(source.files, stamps, strict=True):
                if stamp(path) != before:
                    raise InputError(f"{path} changed while it was being scanned. Scan it again once it is complete.")
            if not first and "invalid" in answers["status"] and "ok" not in answers["status"]:
                raise InputError(str(answers["note"][answers["status"] == "invalid"][0]))
            first += piece.width
            yield result_rows(plan, piece.labels, answers), piece.width
            advance(piece.width)


def _with_notes(frame: pd.DataFrame, plan: ScanPlan) -> pd.DataFrame:
    frame.attrs["notes"] = list(plan.notes)
    return frame
