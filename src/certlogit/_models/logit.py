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
    """A fit by maximum likelihood, as `logit` returns it.

    Examples
    --------
    >>> import certlogit as cl
    >>> fit = cl.logit("HG ~ NV + PI + EH", cl.read("examples/endometrial.csv"))
    >>> fit.conf_int().loc["NV"].round(2).tolist()
    [1.28, inf]

    Everyone with NV has the outcome, so its coefficient has only a lower limit.
    """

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
    """Logistic regression by maximum likelihood, with profile intervals.

    A coefficient whose estimate does not exist is inf, -inf or NaN, and not a large number.

    Parameters
    ----------
    formula : str, optional
        The model, such as "y ~ x + age".
    data : DataFrame or dict, optional
        The columns that the formula names.
    X : array_like, optional
        The covariates, in place of a formula.
    y : array_like, optional
        The outcome, with `X`.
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
    LogitFit
        The fit. Its `summary` tells the whole answer.

    Examples
    --------
    >>> import certlogit as cl
    >>> fit = cl.logit("y ~ g", {"y": [0, 1, 1, 1, 1], "g": [0, 0, 0, 1, 1]})
    >>> fit.params.round(4).to_dict()
    {'Intercept': 0.6931, 'g': inf}

    The odds are 2 where g is 0. Where it is 1 there is no failure, so the odds ratio has only a lower limit.
    """
    options = {"trials": trials, "weights": weights, "offset": offset, "event": event, "reference": reference}
    return LogitFit(build_design(formula, data, X=X, y=y, intercept=intercept, weight_type=weight_type, **options))
