"""The command that measures coverage."""

import re
from enum import StrEnum
from typing import Annotated, Any

from typer import Argument, Option

import certlogit
from certlogit._base.errors import InputError
from certlogit._cli import options as o
from certlogit._cli.counts import are_counts, counts_or_rows
from certlogit._cli.inputs import model_options, weight_options
from certlogit._cli.output import Output


class ModelName(StrEnum):
    FIRTH = "firth"
    LOGIT = "logit"
    CONDITIONAL = "conditional"
    ODDS_RATIO = "odds-ratio"
    EXACT = "exact"


Source = Annotated[
    list[str], Argument(metavar="FILE FORMULA | A B C D", help="Data and a model; or counts, as for odds-ratio.")
]
Kind = Annotated[
    ModelName | None,
    Option(help="By default firth; conditional with --strata; odds-ratio for counts.", show_default=False),
]
Truth = Annotated[
    list[str] | None,
    Option(
        metavar="[TERM=]VALUES",
        help="A true coefficient or odds ratio: 1.5, a list 0,1,2 or a grid FIRST:LAST:COUNT. Repeat it for several "
        "terms; the others are at their estimates.",
    ),
]
Interval = Annotated[
    str | None,
    Option("--interval", "--method", metavar="NAME", help="profile or wald; central, mid-p, minlike or blaker."),
]


@o.reads_file
def coverage(
    source: Source,
    model: Kind = None,
    truth: Truth = None,
    along: Annotated[str | None, Option(metavar="TERM", help="Use a grid around this term's interval.")] = None,
    interval: Interval = None,
    exact: Annotated[bool | None, Option("--exact/--simulate", help="Insist on one or the other.")] = None,
    simulations: Annotated[int | None, Option(metavar="COUNT", help="Simulate so many outcomes.")] = None,
    seed: Annotated[int, Option(metavar="NUMBER", help="For the simulation.")] = 0,
    firth: Annotated[bool, Option("--firth", help="Add Firth's penalty to a conditional fit.")] = False,
    terms: Annotated[list[str] | None, Option(metavar="TERM", help="A term of exact; can be repeated.")] = None,
    strata: o.Strata = None,
    trials: o.Trials = None,
    weights: o.Weights = None,
    weight_type: o.WeightType = None,
    set_weights: o.SetWeights = None,
    offset: o.Offset = None,
    event: o.Event = None,
    reference: o.Reference = None,
    alpha: o.Alpha = 0.05,
    style: o.Format = o.Style.TABLE,
    certificate: o.Certificate = None,
    report: o.Report = None,
    *,
    reading: o.Reading,
) -> None:
    """How often the intervals hold the truth, for this design."""
    typed = are_counts(source)
    output = Output([] if typed else source[:1], style, alpha, None, certificate, report)
    options = model_options(reference, event=event, trials=trials, offset=offset, strata=strata)
    options |= weight_options(weights, weight_type, set_weights, strata)
    plain_firth = model == ModelName.FIRTH or not (model or strata or typed)  # for which --firth says nothing new
    options |= model_options(firth=firth and not plain_firth, terms=terms)
    model = _chosen(model, typed or len(source) == 1, options)
    truths = _truths(truth or [], model == ModelName.ODDS_RATIO)
    arguments = counts_or_rows(source, options, reading)
    result = getattr(certlogit, model.name.lower())(*arguments, **options)
    plan: dict[str, Any] = {"exact": exact, "simulations": simulations, "seed": seed}
    grid = along or (model == ModelName.ODDS_RATIO and truths is None)
    output.show(certlogit.coverage(result, truths, interval, along=grid, alpha=alpha, **plan))


def _chosen(model: ModelName | None, counts: bool, options: dict[str, Any]) -> ModelName:
    """The model, once it is known to take these options."""
    model = model or (
        ModelName.ODDS_RATIO if counts else ModelName.CONDITIONAL if "strata" in options else ModelName.FIRTH
    )
    if counts and model != ModelName.ODDS_RATIO:
        raise InputError(f"--model {model} needs a file and a formula in quotes. Counts alone are for odds-ratio.")
    takers: dict[str, list[ModelName]] = {
        "firth": [ModelName.CONDITIONAL],
        "terms": [ModelName.EXACT],
        "strata": [ModelName.CONDITIONAL, ModelName.ODDS_RATIO, ModelName.EXACT],
        "offset": [other for other in ModelName if other != ModelName.ODDS_RATIO],
    }
    for option, models in takers.items():
        if option in options and model not in models:
            raise InputError(f"--{option} goes with --model {' or '.join(models)}, and not with {model}.")
    return model


def _truths(given: list[str], ratios: bool) -> Any:
    named: dict[str, Any] = {}
    for name, _, text in (item.rpartition("=") for item in given):  # a term's name may hold an equals sign
        if name.strip() in named or (len(given) > 1 and not name):
            raise InputError(
                "Give --truth once for each term, with its name, as in --truth age=0.5 --truth dose=0:2:21."
            )
        named[name.strip()] = _values(text, ratios)
    return named.get("", named or None)


def _values(text: str, ratios: bool) -> Any:
    """A grid of odds ratios is evenly spaced on the log scale."""
    import numpy as np

    from certlogit._coverage.truths import MOST_POINTS

    if re.fullmatch(r"\s*-?(0,\d+|\d+,0\d+)\s*", text):
        raise InputError(f"--truth {text} could be one number or two. Use a decimal point, or a space after the comma.")
    try:
        if ":" not in text:
            values = [float(part) for part in text.split(",")]
            return values if len(values) > 1 else values[0]
        first, last, points = text.split(":")
        ends = float(first), float(last)
        if 2 <= int(points) <= MOST_POINTS and all(-np.inf < end < np.inf and (end > 0 or not ratios) for end in ends):
            return (np.geomspace if ratios else np.linspace)(*ends, int(points))
    except ValueError:
        pass
    raise InputError(
        f"--truth takes a {'positive ' * ratios}number, a list such as 1,2,4 or a grid FIRST:LAST:COUNT of 2 to "
        f"{MOST_POINTS:,} values such as 1:3:21, but it is {text!r}."
    )
