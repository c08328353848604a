"""Ordinary logistic regression, with honest infinities."""

from collections.abc import Mapping
from typing import Any

from certlogit._base.text import count, number
from certlogit._design.basis import build_basis
from certlogit._design.design import Design
from certlogit._design.validation import build_design
from certlogit._inference.limiting import maximum_likelihood
from certlogit._models.fit import Fit
from certlogit._separation.result import Separation


class LogitFit(Fit):
    kind = "logit"
    _model_name = "Logistic regression"

    def __init__(self, design: Design) -> None:
        self.existence = Separation(design, build_basis(design))
        super().__init__(design, self.existence._basis, maximum_likelihood(self.existence))

    def _refit(self, design: Design) -> "LogitFit":
        return LogitFit(design)

    def _objective_sentences(self) -> list[str]:
        return likelihood_sentences(self, "log likelihood")


def likelihood_sentences(fit: Fit, name: str) -> list[str]:
    """What an unpenalized fit maximised, or approached."""
    if fit.existence.exists:
        return [f"Maximised the {name}: {number(fit.llf, 6)}."]
    rest = int((fit.existence._informative[: fit.nobs] & ~fit.existence.separated).sum())
    sentences = [f"The {name} has no maximum; its supremum is {number(fit.llf, 6)}."]
    if rest:
        sentences.append(f"The finite coefficients are those of the limiting fit to the other {count(rest, 'row')}.")
    return [*sentences, "An undetermined coefficient is NaN. Firth's penalty gives finite estimates."]


def logit(
    formula: str | None = None,
    data: Any = None,
    *,
    X: Any = None,
    y: Any = None,
    intercept: bool = True,
    trials: Any = None,
    weights: Any = None,
    weight_type: str | None = None,
    offset: Any = None,
    event: Any = None,
    reference: Mapping[str, Any] | None = None,
) -> LogitFit:
    """Fit by maximum likelihood. A coefficient whose estimate does not exist is inf, -inf or NaN.

    >>> fit = logit("y ~ g", {"y": [0, 1, 1, 1, 1], "g": [0, 0, 0, 1, 1]})
    >>> fit.params.round(4).to_dict()
    {'Intercept': 0.6931, 'g': inf}

    The odds are 2 where g is 0. Where it is 1 there is no failure, so the odds ratio has only a lower limit.
    """
    options = {"trials": trials, "weights": weights, "offset": offset, "event": event, "reference": reference}
    return LogitFit(build_design(formula, data, X=X, y=y, intercept=intercept, weight_type=weight_type, **options))
