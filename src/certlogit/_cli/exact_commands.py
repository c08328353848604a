"""The commands for exact inference."""

import re
from typing import Annotated

from typer import Argument, Option

import certlogit
from certlogit._base.errors import InputError
from certlogit._cli import options as o
from certlogit._cli.counts import are_counts, counts_or_rows
from certlogit._cli.inputs import load, load_counts, model_options, weight_options
from certlogit._cli.output import Output

Source = Annotated[
    list[str],
    Argument(
        metavar="A B C D | FILE [FORMULA]",
        help="Four counts for each table; or a file of counts; or a file of rows and a formula such as 'y ~ exposed'.",
    ),
]
TableMethod = Annotated[str, Option(metavar="NAME", help="The test and its interval: central, mid-p, minlike, blaker.")]
Alternative = Annotated[str, Option(metavar="SIDE", help="two-sided, less or greater.")]
Null = Annotated[float, Option(metavar="RATIO", help="The odds ratio to test.")]


@o.reads_file
def odds_ratio(
    source: Source,
    strata: o.Strata = None,
    trials: o.Trials = None,
    weights: o.Weights = None,
    weight_type: o.WeightType = None,
    set_weights: o.SetWeights = None,
    event: o.Event = None,
    reference: o.Reference = None,
    alpha: o.Alpha = 0.05,
    method: TableMethod = "central",
    alternative: Alternative = "two-sided",
    null: Null = 1.0,
    style: o.Format = o.Style.TABLE,
    certificate: o.Certificate = None,
    report: o.Report = None,
    *,
    reading: o.Reading,
) -> None:
    """The exact odds ratio of one table, or the common one of several.

    A and B are the first group's successes and failures, C and D the second's. A file of counts has the columns a, b,
    c and d, with a row for each table, or is one 2 x 2 table under a header.
    """
    if unknown := [word for word in source if re.match(r"--?[a-zA-Z]", word)]:
        raise InputError(f"There is no option {unknown[0]}. See certlogit odds-ratio --help.")
    output = Output([] if are_counts(source) else source[:1], style, alpha, method, certificate, report)
    options = model_options(reference, event=event, trials=trials, strata=strata)
    options |= weight_options(weights, weight_type, set_weights, strata)
    arguments = counts_or_rows(source, options, reading)
    output.show(certlogit.odds_ratio(*arguments, method=method, alternative=alternative, null=null, **options))


@o.reads_file
def scan_tables(
    file: o.File,
    alpha: o.Alpha = 0.05,
    method: TableMethod = "central",
    alternative: Alternative = "two-sided",
    null: Null = 1.0,
    style: o.Format = o.Style.TABLE,
    *,
    reading: o.Reading,
) -> None:
    """An exact odds ratio for each row of a file with the counts a, b, c and d. Other columns are kept."""
    from certlogit._exact.tables.scan import cell_columns

    output = Output([file], style, alpha)
    data = load_counts(file, *"abcd", **reading)
    data = data.set_axis(range(1, len(data) + 1))
    answers = certlogit.scan_tables(data, alpha=alpha, method=method, alternative=alternative, null=null)
    others = data.drop(columns=cell_columns(list(data)))
    output.show_frame(others.rename(columns={name: f"{name} (given)" for name in answers}).join(answers))


@o.reads_file
def exact(
    file: o.File,
    formula: o.Formula,
    terms: Annotated[list[str] | None, Option(metavar="TERM", help="A term to estimate; can be repeated.")] = None,
    joint: Annotated[bool, Option("--joint", help="Also test those terms together.")] = False,
    strata: o.Strata = None,
    trials: o.Trials = None,
    weights: o.Weights = None,
    weight_type: o.WeightType = None,
    set_weights: o.SetWeights = None,
    offset: o.Offset = None,
    event: o.Event = None,
    reference: o.Reference = None,
    alpha: o.Alpha = 0.05,
    method: Annotated[str, Option(metavar="NAME", help="The test: central, mid-p, probability or score.")] = "central",
    alternative: Alternative = "two-sided",
    memory: Annotated[float, Option(metavar="GB", help="Refuse a count that needs more memory.")] = 4.0,
    style: o.Format = o.Style.TABLE,
    certificate: o.Certificate = None,
    report: o.Report = None,
    *,
    reading: o.Reading,
) -> None:
    """Exact logistic regression, for small data with few distinct covariate values."""
    output = Output([file], style, alpha, method, certificate, report)
    options = model_options(reference, event=event, trials=trials, offset=offset, strata=strata)
    options |= weight_options(weights, weight_type, set_weights, strata)
    data = load(file, formula, trials, weights, set_weights, offset, strata, **reading)
    options |= {"joint": joint, "method": method, "alternative": alternative, "memory": memory}
    output.show(certlogit.exact(formula, data, terms=terms or None, **options))
