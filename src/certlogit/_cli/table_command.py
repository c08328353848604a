"""The command for the publication table."""

from collections.abc import Callable
from contextlib import redirect_stdout
from enum import StrEnum
from io import StringIO
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from certlogit._base.errors import InputError
from certlogit._cli import options as o
from certlogit._cli.inputs import load, model_options, pairs, weight_options
from certlogit._cli.output import Output, check_targets, emit


class Form(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"
    HTML = "html"
    MARKDOWN = "markdown"
    LATEX = "latex"


@o.reads_file
def table(
    file: o.File,
    formula: o.Formula,
    firth: Annotated[bool, Option("--firth/--no-firth", help="With Firth's penalty, or by maximum likelihood.")] = True,
    strata: o.Strata = None,
    imputation: Annotated[str | None, Option(metavar="COLUMN", help="Numbers the imputations to pool.")] = None,
    terms: Annotated[list[str] | None, Option(metavar="NAME", help="Show only this; can be repeated.")] = None,
    labels: Annotated[list[str] | None, Option("--label", metavar="NAME=TEXT", help="Renames a covariate.")] = None,
    levels: Annotated[list[str] | None, Option("--level", metavar="NAME:LEVEL=TEXT", help="Renames a level.")] = None,
    per: Annotated[list[str] | None, Option(metavar="NAME=STEP", help="The step of a linear effect.")] = None,
    at: Annotated[list[str] | None, Option(metavar="NAME=A,B,...", help="Where a spline or modifier is shown.")] = None,
    crude: Annotated[bool, Option(help="Crude odds ratios beside the adjusted ones.")] = True,
    decimals: Annotated[int, Option(metavar="N", help="The least number of decimals.")] = 2,
    trials: o.Trials = None,
    weights: o.Weights = None,
    weight_type: o.WeightType = None,
    set_weights: o.SetWeights = None,
    offset: o.Offset = None,
    event: o.Event = None,
    reference: o.Reference = None,
    alpha: o.Alpha = 0.05,
    method: o.Method = None,
    form: Annotated[Form, Option("--format", case_sensitive=False, help="What to print.")] = Form.TABLE,
    save: Annotated[Path | None, Option("--output", metavar="FILE", help="Also write .html, .md or .tex.")] = None,
    certificate: o.Certificate = None,
    report: o.Report = None,
    *,
    reading: o.Reading,
) -> None:
    """A table of crude and adjusted odds ratios for a paper."""
    from certlogit._models.conditional import conditional
    from certlogit._models.firth import firth as penalized
    from certlogit._models.logit import logit
    from certlogit._paper import publication
    from certlogit._paper.pooling import pool, split_imputations

    marked = form in (Form.HTML, Form.MARKDOWN, Form.LATEX)
    output = Output([file], o.Style.TABLE if marked else o.Style(form), alpha, method, certificate, report)
    check_targets([save, certificate, report], [file])
    if save:
        publication.check_suffix(save)
    wishes: dict[str, Any] = {
        "labels": pairs("--label", labels, "age=Age"),
        "levels": _levels(levels),
        "per": pairs("--per", per, "age=10"),
    }
    points = {name: text.split(",") for name, text in pairs("--at", at, "age=50,40,60").items()}
    options = model_options(reference, event=event, trials=trials, offset=offset, strata=strata)
    options |= weight_options(weights, weight_type, set_weights, strata)
    columns = trials, weights, set_weights, offset, strata, imputation
    data = load(file, formula, *columns, **reading)
    function: Callable[..., Any] = conditional if strata else penalized if firth else logit
    options |= {"firth": firth} if strata else {}
    sets = split_imputations(data, imputation).values() if imputation else [data]
    fits = [function(formula, each, **options) for each in sets]
    fit = pool(fits) if imputation else fits[0]
    result = publication.table(
        fit, terms=terms or None, at=points, crude=crude, alpha=alpha, method=method, decimals=decimals, **wishes
    )
    if save:
        result.save(save)
    if not marked:
        return output.show(result)
    with redirect_stdout(StringIO()):  # for the certificate and the report
        output.show(result)
    emit(getattr(result, f"to_{form}")())


def _levels(given: list[str] | None) -> dict[str, dict[str, str]]:
    levels: dict[str, dict[str, str]] = {}
    for key, text in pairs("--level", given, "sex:1=Female").items():
        name, colon, level = key.partition(":")
        if not colon:
            raise InputError(f"--level takes a covariate, a level and a text, as in --level sex:1=Female, not {key!r}.")
        levels.setdefault(name, {})[level] = text
    return levels
