"""The verdict on whether the maximum likelihood estimate exists."""

from collections.abc import Mapping
from typing import Any

from certlogit._design.validation import build_design
from certlogit._separation.claims import existence_claims, supremum_claim
from certlogit._separation.existence import Existence


class Separation(Existence):
    """Whether the estimate exists (the conditional one, with strata), proved in exact arithmetic."""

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
    """Decide whether the maximum likelihood estimate exists; with `strata`, the conditional one.

    >>> found = separation("y ~ t", {"y": [0, 0, 1, 1], "t": [-1, 0, 0, 1]})
    >>> found.status, found.limits
    ('quasi-complete', {'Intercept': 'finite', 't': '+inf'})

    The first and last rows can be fitted perfectly, so the slope grows without bound.
    """
    options = {"trials": trials, "weights": weights, "offset": offset, "event": event, "reference": reference}
    options |= {"weight_type": weight_type, "set_weights": set_weights}
    return Separation(build_design(formula, data, X=X, y=y, intercept=intercept, strata=strata, **options))
