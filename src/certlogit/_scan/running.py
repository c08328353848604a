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

    Parameters
    ----------
    formula : str, optional
        The model that all fits share: "y ~ age" with `predictors`, or "~ x + age" with `outcomes`.
    data : DataFrame or dict, optional
        The columns that the formula names.
    predictors : list of str, array_like, DataFrame, dict or path, optional
        Columns to add to the model one at a time: names of the data's columns, a dense or sparse matrix, a
        frame, or a PLINK .bed, Parquet or other file. A predictor is numbers, or has two levels; the row's note
        then says which is counted.
    outcomes : list of str, array_like, DataFrame, dict or path, optional
        Columns that take turns on the left of the formula, given in the same ways.
    names : list, optional
        Labels for the columns of a matrix.
    terms : str or list of str, optional
        With `outcomes`, the coefficients that get a row. By default all but the intercept.
    id : str or list of str, optional
        The column by which samples are matched. By default one named IID, id, sample_id, sample or eid that
        both sides have; without one, rows go by position.
    reading : dict, optional
        Options of `read` for a file of columns, such as {"missing": -9}.
    limits : bool, default False
        Whether to add profile limits, which takes about twice as long.
    alpha : float, default 0.05
        One minus the confidence level.
    output : path, optional
        A .csv or .tsv file in which rows are stored as they come. The same call resumes an interrupted scan.
    overwrite : bool, default False
        Whether to replace an existing `output`.
    n_jobs : int, optional
        How many processes share the work; -1 is one for each core.
    scheduler : str or dask.distributed.Client, optional
        A Dask cluster, or its address, to do the work.
    X, y : array_like, optional
        The covariates and the outcome, in place of a formula.
    intercept : bool, default True
        Whether to add an intercept to an `X` that has none.
    trials : str, int or array_like, optional
        Numbers of trials. The outcome then counts successes.
    weights : str or array_like, optional
        Frequencies: a weight of 2 is the row given twice. Survey weights are not supported.
    weight_type : {"frequency"}, optional
        Confirms that the weights are counts, where their values suggest otherwise.
    offset : str or array_like, optional
        A term whose coefficient is fixed at 1.
    event : scalar, optional
        The outcome value that counts as success. Codings such as 0/1 and yes/no need none.
    reference : dict, optional
        Baselines of factors, as {"race": "white"}.

    Returns
    -------
    DataFrame
        A row for each predictor, or each outcome and term, with `estimate`, `std_error`, `odds_ratio`,
        `p_value`, `fdr` and the other :doc:`columns of a scan </scan>`. A column that cannot be fitted has the
        reason in `status` and `note`.

    See Also
    --------
    plot_manhattan, plot_qq

    Examples
    --------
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
