"""The command for scans."""

import sys
from collections import Counter
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from certlogit._base.errors import InputError
from certlogit._base.text import count, listing, printable
from certlogit._cli import options as o
from certlogit._cli.inputs import model_options, reading_options, weight_options
from certlogit._cli.output import check_targets, emit, frame_text

if TYPE_CHECKING:
    import pandas as pd

    from certlogit._scan.plan import ScanPlan
    from certlogit._scan.store import Store

SHOWN = ("predictor", "outcome", "term", "counted_allele", "n", "events", "carriers", "estimate", "std_error")
SHOWN_LAST = ("lower", "upper", "p_value", "fdr", "status")
STRONGEST = 10
PICTURES = (".png", ".svg", ".pdf")

_COLUMNS = "a .bed, Parquet or other file; or a column of FILE, or a pattern such as 'rs*', which can be repeated."
Predictors = Annotated[list[str] | None, Option(metavar="SOURCE", help=f"Test each for the outcome: {_COLUMNS}")]
Outcomes = Annotated[list[str] | None, Option(metavar="SOURCE", help="Fit the model to each; given like --predictors.")]
Picture = Annotated[Path | None, Option(metavar="FILE.png", help="Draw this plot, as PNG, SVG or PDF.")]


@o.reads_file
def scan(
    file: o.File,
    formula: Annotated[str, Argument(metavar="FORMULA", help='"died ~ age + sex", or for outcomes "~ snp + age".')],
    predictors: Predictors = None,
    outcomes: Outcomes = None,
    terms: Annotated[list[str] | None, Option(metavar="TERM", help="What to report for each outcome.")] = None,
    id: Annotated[list[str] | None, Option(metavar="COLUMN", help="Matches the samples; IID or id by default.")] = None,
    limits: Annotated[bool, Option("--limits", help="Add profile limits.")] = False,
    alpha: o.Alpha = 0.05,
    output: Annotated[Path | None, Option(metavar="FILE.csv", help="Store rows as they come, and resume.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Start afresh, replacing the output.")] = False,
    n_jobs: Annotated[int, Option(metavar="N", help="Processes to use; -1 for one on each core.")] = 1,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    manhattan: Picture = None,
    qq: Picture = None,
    trials: o.Trials = None,
    weights: o.Weights = None,
    weight_type: o.WeightType = None,
    offset: o.Offset = None,
    event: o.Event = None,
    reference: o.Reference = None,
    style: o.Format = o.Style.TABLE,
    *,
    reading: o.Reading,
) -> None:
    """A Firth test for each of many predictors or outcomes."""
    from certlogit._files.reading import read_with
    from certlogit._scan.plan import make_plan
    from certlogit._scan.running import scan_in_memory, scan_to_file
    from certlogit._scan.store import Store

    if bool(predictors) == bool(outcomes):
        raise InputError("Give either --predictors, to test each for one outcome, or --outcomes, to fit each.")
    pictures = _pictures(manhattan=manhattan, qq=qq)
    model = model_options(reference, event=event, trials=trials, offset=offset)
    model |= weight_options(weights, weight_type)
    options = reading_options(formula, trials, weights, offset, id, **reading)
    options.expect += [part.strip() for word in predictors or outcomes or () for part in word.split(",")]
    data = read_with(file, options)
    columns: dict[str, Any] = {"predictors": _source(predictors, data), "outcomes": _source(outcomes, data)}
    columns["reading"] = replace(options, names=None, expect=id or ())  # names are those of one file's columns
    plan = make_plan(formula, data, model, terms=terms or None, id=id, alpha=alpha if limits else None, **columns)
    inputs = [Path("/dev/stdin" if file == "-" else file), *plan.source.files]
    check_targets([output, *pictures.values()], inputs)
    store = None if output is None else Store(output, inputs)
    if pictures and len(plan.terms) > 1:
        raise InputError(f"A plot shows one term, but the scan has {listing(plan.terms)}. Choose one with --terms.")
    _tell(*plan.notes)
    if store is None:
        frame = scan_in_memory(plan, n_jobs, scheduler)
        _tell(f"{_tally(Counter(frame['status']))}.")
    else:
        frame = _strongest(plan, store, scan_to_file(plan, store, overwrite, n_jobs, scheduler))
    for name, path in pictures.items():
        from certlogit._report.scan_plots import save_plot

        save_plot(name, frame if store is None else store.path, path)
    emit(frame_text(_narrow(frame) if style == o.Style.TABLE else frame, style))


def _pictures(**paths: Path | None) -> dict[str, Path]:
    for option, path in paths.items():
        if path and path.suffix.lower() not in PICTURES:
            raise InputError(f"--{option} writes a picture, so the name {path} must end in {' or '.join(PICTURES)}.")
    return {option: path for option, path in paths.items() if path}


def _source(given: list[str] | None, data: "pd.DataFrame") -> str | list[str] | None:
    """Columns of the data, or else one file."""
    if not given:
        return None
    names, known = [], set(data.columns)
    for word in given:
        found = [word] if word in known else [name for name in data.columns if fnmatchcase(name, word)]
        found = found or [name for name in data.columns if fnmatchcase(name.casefold(), word.casefold())]
        if not found and len(given) == 1 and not all(part.strip() in known for part in word.split(",")):
            return word
        names += found or [part.strip() for part in word.split(",")]
    return list(dict.fromkeys(names))


def _strongest(plan: "ScanPlan", store: "Store", resumed: int) -> "pd.DataFrame":
    """Say what was written, and find the smallest p-values without holding all rows."""
    import pandas as pd

    from certlogit._scan.store import CHUNK_ROWS, read_rows

    statuses, best = Counter[str](), None
    with read_rows(store.path, chunksize=CHUNK_ROWS) as chunks:
        for chunk in chunks:
            statuses.update(chunk["status"])
            best = pd.concat([best, chunk]).nlargest(STRONGEST, "statistic")
    earlier = f" An earlier run had done {count(resumed, plan.kind)}." if resumed else ""
    _tell(f"Wrote {store.path.name}: {_tally(statuses)}.{earlier} The smallest p-values:")
    return pd.DataFrame(best).dropna(subset="statistic")


def _tally(statuses: Counter[str]) -> str:
    kinds = listing(f"{number:,} {status}" for status, number in statuses.most_common())
    return f"{count(statuses.total(), 'row')} ({kinds})"


def _narrow(frame: "pd.DataFrame") -> "pd.DataFrame":
    """What fits on a screen, with p-values that do not underflow."""
    import math

    from certlogit._base.text import p_value

    shown = [p_value(p, -score * math.log(10)) for p, score in zip(frame["p_value"], frame["neg_log10_p"], strict=True)]
    notes = ["note"] * bool(frame["note"].any())
    return frame.assign(p_value=shown)[[name for name in (*SHOWN, *SHOWN_LAST, *notes) if name in frame]]


def _tell(*sentences: str) -> None:
    print(printable(" ".join(sentences)), file=sys.stderr)
