"""The verdict on whether the maximum likelihood estimate exists."""

from collections.abc import Mapping
from typing import Any

from certlogit._design.validation import build_design
from certlogit._separation.claims import existence_claims, supremum_claim
from certlogit._separation.existence import Existence


class Separation(Existence):
    """Whether the maximum likelihood estimate exists, from `separation` or an estimate's `existence`.

    Examples
    --------
    >>> import certlogit as cl
    >>> found = cl.separation("y ~ t", {"y": [0, 0, 1, 1], "t": [-1, 0, 0, 1]})
    >>> found.exists, found.separated.tolist()
    (False, [True, False, False, True])
    """

    def _claims(self, alpha: float, method: str | None) -> dict[str, Any]:
        return existence_claims(self) | ({} if self.fragile else {"supremum": supremum_claim(self)})


def separation(
    formula: str | None = None,
    data: Any = None,
    *,
    X: Any = None,
    y: Any = None,
    intercept: bool = True,
    trials: Any = None,
    weights: Any = None,
    weight_type: str | None = None,
    set_weights: Any = None,
    offset: Any = None,
    strata: Any = None,
    event: Any = None,
    reference: Mapping[str, Any] | None = None,
) -> Separation:
    """Decide, in exact arithmetic, whether the maximum likelihood estimate exists.

    With `strata` the verdict is about the conditional estimate.

    Parameters
    ----------
    formula : str, optional
        The model, such as "y ~ x + age".
    data : DataFrame or dict, optional
        The columns that the formula names.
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
    set_weights : str or array_like, optional
        With `strata`, how many times each whole set occurred.
    offset : str or array_like, optional
        A term whose coefficient is fixed at 1.
    strata : str, list of str or array_like, optional
        What marks the sets. Each set's number of events is held fixed.
    event : scalar, optional
        The outcome value that counts as success. Codings such as 0/1 and yes/no need none.
    reference : dict, optional
        Baselines of factors, as {"race": "white"}.

    Returns
    -------
    Separation
        The verdict, the separated rows, and what each coefficient does.

    See Also
    --------
    logit : Estimate what can still be estimated.
    firth : Finite estimates under separation.

    Examples
    --------
    >>> import certlogit as cl
    >>> found = cl.separation("y ~ t", {"y": [0, 0, 1, 1], "t": [-1, 0, 0, 1]})
    >>> found.status, found.limits
    ('quasi-complete', {'Intercept': 'finite', 't': '+inf'})

    The first and last rows can be fitted perfectly, so the slope grows without bound.
    """
    options = {"trials": trials, "weights": weights, "offset": offset, "event": event, "reference": reference}
    options |= {"weight_type": weight_type, "set_weights": set_weights}
    return Separation(build_design(formula, data, X=X, y=y, intercept=intercept, strata=strata, **options))
