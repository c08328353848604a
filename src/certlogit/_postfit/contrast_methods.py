"""The methods that compare covariate settings, which a fit and pooled fits share."""

from typing import TYPE_CHECKING, Any

from certlogit._inference.model import Model

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike

    from certlogit._postfit.contrasts import Contrast


class ContrastMethods(Model):
    def contrast(self, a: Any, b: Any = None) -> "Contrast":
        """The odds ratio between two covariate settings, or of any linear combination of the coefficients.

        Parameters
        ----------
        a : dict or array_like
            Values of covariates, in the data's own units. Without `b`, the weights of a linear combination: a dict
            by coefficient, or one number for each.
        b : dict, optional
            The setting to compare with. Covariates that both leave out must cancel.

        Returns
        -------
        Contrast
            The log odds ratio, with its limits and test.

        Examples
        --------
        >>> import certlogit as cl
        >>> fit = cl.firth("infection ~ surgery + age", cl.read("examples/cohort.csv"))
        >>> fit.contrast({"age": 70}, {"age": 60})
        <Contrast: age = 70 against age = 60: odds ratio 1.442>

        Ten more years multiply the odds by 1.44, whatever the surgery.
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
        """The odds ratio at many values of a covariate against a reference value, with pointwise limits.

        Parameters
        ----------
        variable : str
            A numeric covariate, however the formula transforms it.
        values : array_like, optional
            By default a grid from the 1st to the 99th percentile.
        reference : float, optional
            The value whose odds ratio is 1. By default the median.
        at : dict, optional
            Values of the covariates that modify its effect.
        alpha : float, default 0.05
            One minus the confidence level.
        method : {"profile", "wald"}, default "profile"
            The kind of interval and test. For pooled fits "wald", or "rubin", is Rubin's rules.

        Returns
        -------
        DataFrame
            A row for each `value`, with the columns of `tidy`.

        Examples
        --------
        >>> import certlogit as cl
        >>> fit = cl.firth("y ~ dose", {"y": [0, 0, 1, 0, 1, 1], "dose": [0, 10, 10, 20, 20, 30]})
        >>> fit.curve("dose", [0, 15, 30])["odds_ratio"].round(2).tolist()
        [0.29, 1.0, 3.43]

        The reference is the median dose, 15.
        """
        from certlogit._postfit.curves import curve

        return curve(self, variable, values, reference, at, alpha, self._method(method))
