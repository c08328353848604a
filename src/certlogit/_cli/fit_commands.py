"""The commands for existence and for likelihood fits."""

from typing import Annotated

from typer import Option

import certlogit
from certlogit._base.errors import InputError
from certlogit._cli import options as o
from certlogit._cli.inputs import load, model_options, weight_options
from certlogit._cli.output import Output


@o.reads_file
def separation(
    file: o.File,
    formula: o.Formula,
    strata: o.Strata = None,
    trials: o.Trials = None,
    weights: o.Weights = None,
    weight_type: o.WeightType = None,
    set_weights: o.SetWeights = None,
    offset: o.Offset = None,
    event: o.Event = None,
    reference: o.Reference = None,
    style: o.Format = o.Style.TABLE,
    certificate: o.Certificate = None,
    report: o.Report = None,
    *,
    reading: o.Reading,
) -> None:
    """Does the maximum likelihood estimate exist?"""
    output = Output([file], style, certificate=certificate, report=report)
    options = model_options(reference, event=event, trials=trials, offset=offset, strata=strata)
    options |= weight_options(weights, weight_type, set_weights, strata)
    data = load(file, formula, trials, weights, set_weights, offset, strata, **reading)
    output.show(certlogit.separation(formula, data, **options))


@o.reads_file
def logit(
    file: o.File,
    formula: o.Formula,
    trials: o.Trials = None,
    weights: o.Weights = None,
    weight_type: o.WeightType = None,
    offset: o.Offset = None,
    event: o.Event = None,
    reference: o.Reference = None,
    alpha: o.Alpha = 0.05,
    method: o.Method = None,
    style: o.Format = o.Style.TABLE,
    certificate: o.Certificate = None,
    report: o.Report = None,
    *,
    reading: o.Reading,
) -> None:
    """Maximum likelihood, with infinite estimates shown as such."""
    output = Output([file], style, alpha, method, certificate, report)
    options = model_options(reference, event=event, trials=trials, offset=offset)
    options |= weight_options(weights, weight_type)
    data = load(file, formula, trials, weights, offset, **reading)
    output.show(certlogit.logit(formula, data, **options))


@o.reads_file
def firth(
    file: o.File,
    formula: o.Formula,
    flic: Annotated[bool, Option("--flic", help="Refit the intercept, for unbiased average predictions.")] = False,
    flac: Annotated[bool, Option("--flac", help="Refit with an added covariate, for the same purpose.")] = False,
    trials: o.Trials = None,
    weights: o.Weights = None,
    weight_type: o.WeightType = None,
    offset: o.Offset = None,
    event: o.Event = None,
    reference: o.Reference = None,
    alpha: o.Alpha = 0.05,
    method: o.Method = None,
    style: o.Format = o.Style.TABLE,
    certificate: o.Certificate = None,
    report: o.Report = None,
    *,
    reading: o.Reading,
) -> None:
    """Firth's penalized likelihood, finite also under separation."""
    if flic and flac:
        raise InputError("--flic and --flac are two different corrections. Choose one.")
    output = Output([file], style, alpha, method, certificate, report)
    options = model_options(reference, event=event, trials=trials, offset=offset)
    options |= weight_options(weights, weight_type)
    data = load(file, formula, trials, weights, offset, **reading)
    fit = certlogit.firth(formula, data, **options)
    output.show(fit.flic() if flic else fit.flac() if flac else fit)


@o.reads_file
def conditional(
    file: o.File,
    formula: o.Formula,
    strata: o.Strata,
    firth: Annotated[bool, Option("--firth", help="Add Firth's penalty.")] = False,
    trials: o.Trials = None,
    weights: o.Weights = None,
    weight_type: o.WeightType = None,
    set_weights: o.SetWeights = None,
    offset: o.Offset = None,
    event: o.Event = None,
    reference: o.Reference = None,
    alpha: o.Alpha = 0.05,
    method: o.Method = None,
    style: o.Format = o.Style.TABLE,
    certificate: o.Certificate = None,
    report: o.Report = None,
    *,
    reading: o.Reading,
) -> None:
    """Conditional logistic regression for matched sets."""
    output = Output([file], style, alpha, method, certificate, report)
    options = model_options(reference, event=event, trials=trials, offset=offset, strata=strata)
    options |= weight_options(weights, weight_type, set_weights, strata)
    data = load(file, formula, trials, weights, set_weights, offset, strata, **reading)
    output.show(certlogit.conditional(formula, data, firth=firth, **options))
