"""The methods that compare covariate settings, which a fit and pooled fits share."""

from typing import TYPE_CHECKING, Any

from certlogit._inference.model import Model

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike

    from certlogit._postfit.contrasts import Contrast


class ContrastMethods(Model):
    def contrast(self, a: Any, b: Any = None) -> "Contrast":
        """The log odds ratio of covariate setting `a` against `b`. Covariates that both leave out must cancel.

        Without `b`, `a` holds the weights of a linear combination: a dict by coefficient, or one number for each.

        >>> import certlogit as cl
        >>> fit = cl.firth("y ~ dose", {"y": [0, 0, 1, 0, 1, 1], "dose": [0, 10, 10, 20, 20, 30]})
        >>> step = fit.contrast({"dose": 20}, {"dose": 10})
        >>> bool(abs(step.estimate - 10 * fit.params["dose"]) < 1e-12)
        True
        """
        from certlogit._postfit.contrasts import contrast

        return contrast(self, a, b)

    def curve(
        self,
        variable: str,
        values: "ArrayLike | None" = None,
        *,
        reference: float | None = None,
        at: Any = None,
        alpha: float = 0.05,
        method: str | None = None,
    ) -> "pd.DataFrame":
        """The odds ratio at many values of a covariate against its `reference` (the median), with pointwise limits.

        The values run from the 1st to the 99th percentile unless given. `at` sets the covariates that modify it.

        >>> import certlogit as cl
        >>> fit = cl.firth("y ~ dose", {"y": [0, 0, 1, 0, 1, 1], "dose": [0, 10, 10, 20, 20, 30]})
        >>> fit.curve("dose", [0, 15, 30])["odds_ratio"].round(2).tolist()
        [0.29, 1.0, 3.43]
        """
        from certlogit._postfit.curves import curve

        return curve(self, variable, values, reference, at, alpha, self._method(method))
