"""What the ordinary, Firth and conditional fits have in common."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from certlogit._base.arrays import Floats
from certlogit._base.joint_test import JointTest
from certlogit._design.design import Design
from certlogit._inference.base_fit import BaseFit
from certlogit._inference.combinations import Combinations
from certlogit._inference.model import check_method
from certlogit._inference.new_rows.new_data import new_products, new_rows
from certlogit._inference.new_rows.settings import Differences
from certlogit._postfit.contrast_methods import ContrastMethods
from certlogit._postfit.differences import combine
from certlogit._postfit.hypotheses import joint_test

if TYPE_CHECKING:
    from certlogit._postfit.risks.individual import Risks
    from certlogit._postfit.risks.standardized import StandardizedRisks


class Fit(BaseFit, ContrastMethods):
    """What the results of `logit`, `firth` and `conditional` have in common.

    Its attributes have statsmodels' names. Series are indexed by term, and coefficients are on the log odds scale.

    Examples
    --------
    >>> import certlogit as cl
    >>> fit = cl.firth("HG ~ NV + PI + EH", cl.read("examples/endometrial.csv"))
    >>> fit.params.round(2).to_dict()
    {'Intercept': 3.77, 'NV': 2.93, 'PI': -0.03, 'EH': -2.6}
    """

    @abstractmethod
    def _refit(self, design: Design) -> "Fit": ...

    def test(self, terms: str | Iterable[str], null: ArrayLike = 0, method: str | None = None) -> JointTest:
        """Test jointly that some coefficients have given values.

        Parameters
        ----------
        terms : str or list of str
            Coefficients, or terms such as a factor, which stand for all their coefficients.
        null : float or array_like, default 0
            The values under the null hypothesis, on the log odds scale: one for all, or one for each.
        method : {"profile", "score", "wald"}, default "profile"
            The kind of test. "profile" is the ratio test.

        Returns
        -------
        JointTest
            The chi-squared statistic, its degrees of freedom and the p-value.

        Examples
        --------
        >>> import certlogit as cl
        >>> fit = cl.firth("HG ~ NV + PI + EH", cl.read("examples/endometrial.csv"))
        >>> fit.test(["PI", "EH"])
        Penalized ratio test of PI and EH: chi-squared 17.87 on 2 df, p = 0.000132
        """
        return joint_test(self, self._units, terms, null, method)

    def anova(self, method: str | None = None, interactions: str = "tested") -> pd.DataFrame:
        """One test for each term, which depends on no reference level or origin.

        A Firth fit keeps the larger model's penalty.

        Parameters
        ----------
        method : {"profile", "score", "wald"}, default "profile"
            The kind of test. "profile" is the ratio test.
        interactions : {"tested", "removed"}, default "tested"
            Test a term together with the interactions that contain it, or in the model without them (type II).

        Returns
        -------
        DataFrame
            By term: `statistic`, `df`, `p_value`, `log_p`, and its interactions under `tested_with` or `removed`.

        Examples
        --------
        >>> import certlogit as cl
        >>> fit = cl.firth("infection ~ surgery + age", cl.read("examples/cohort.csv"))
        >>> fit.anova()[["df", "p_value"]].round(3)
                 df  p_value
        term
        surgery   2    0.412
        age       1    0.002

        The three kinds of surgery are tested together, on 2 degrees of freedom.
        """
        from certlogit._postfit.nested import anova

        return anova(self, method, interactions)

    def test_nonlinearity(self, variable: str, method: str | None = None) -> JointTest:
        """Test a covariate's spline or polynomial against a straight line, in its interactions too.

        Parameters
        ----------
        variable : str
            The covariate, by its name in the data.
        method : {"profile", "score", "wald"}, default "profile"
            The kind of test. "profile" is the ratio test.

        Returns
        -------
        JointTest
            The chi-squared statistic, its degrees of freedom and the p-value.

        Examples
        --------
        >>> import certlogit as cl
        >>> fit = cl.firth("infection ~ bmi + I(bmi**2)", cl.read("examples/cohort.csv"))
        >>> fit.test_nonlinearity("bmi").pvalue < 0.001
        True

        A straight line in BMI fits much worse than the parabola.
        """
        from certlogit._postfit.nested import test_nonlinearity

        return test_nonlinearity(self, variable, method)

    def compare(self, other: "Fit", method: str | None = None) -> JointTest:
        """Test the smaller of two nested fits against the larger, under the larger one's penalty.

        Parameters
        ----------
        other : Fit
            A smaller or larger fit of the same kind, to the same rows.
        method : {"profile", "score", "wald"}, default "profile"
            The kind of test. "profile" is the ratio test.

        Returns
        -------
        JointTest
            The chi-squared statistic, its degrees of freedom and the p-value.

        Examples
        --------
        >>> import certlogit as cl
        >>> data = cl.read("examples/endometrial.csv")
        >>> round(cl.firth("HG ~ NV + PI + EH", data).compare(cl.firth("HG ~ NV", data)).pvalue, 5)
        0.00013

        PI and EH together add to what NV predicts.
        """
        from certlogit._postfit.nested import compare

        return compare(self, other, method)

    def linear_predictor(self, new: Any = None, offset: Any = None) -> Floats:
        """The log odds of new rows, or of the rows used.

        Parameters
        ----------
        new : DataFrame, dict or array_like, optional
            Covariate values. By default the rows used in the fit.
        offset : str or array_like, optional
            The offset of these rows, unless they have the columns that the fit's offset named.

        Returns
        -------
        ndarray
            One for each row; NaN where a value is missing, or the log odds are not estimable or are undetermined.

        Examples
        --------
        >>> import certlogit as cl
        >>> fit = cl.firth("HG ~ NV + PI + EH", cl.read("examples/endometrial.csv"))
        >>> fit.linear_predictor({"NV": [0, 1], "PI": 15, "EH": 1.5}).round(2).tolist()
        [-0.65, 2.28]
        """
        rows, offsets = new_rows(self.design, new, offset)
        inference = self._inference
        if inference.separated and new is None and self.kind == "logit":
            ends = np.where(self.design.successes > 0, np.inf, -np.inf)
            return np.where(self.existence.separated, ends, rows @ inference.coefficients + offsets)
        if inference.separated:
            differences = Differences.of_rows(rows, new_products(self.design, new, rows))
            return self._combine(differences._replace(shifts=offsets)).estimates
        return inference.estimates(inference.reduced(self._widened(rows))) + offsets

    def predict(self, new: Any = None, offset: Any = None) -> Floats:
        """The fit's own probabilities for new rows, or for the rows used.

        Those of a Firth fit are pulled towards one half. `risks` calibrates them, and gives intervals.

        Parameters
        ----------
        new : DataFrame, dict or array_like, optional
            Covariate values. By default the rows used in the fit.
        offset : str or array_like, optional
            The offset of these rows, unless they have the columns that the fit's offset named.

        Returns
        -------
        ndarray
            One for each row; NaN where `linear_predictor` is.

        Examples
        --------
        >>> import certlogit as cl
        >>> fit = cl.firth("HG ~ NV + PI + EH", cl.read("examples/endometrial.csv"))
        >>> fit.predict({"NV": [0, 1], "PI": 15, "EH": 1.5}).round(2).tolist()
        [0.34, 0.91]
        """
        from scipy.special import expit

        return expit(self.linear_predictor(new, offset))

    def risks(self, new: Any = None, offset: Any = None, *, calibration: str | None = None) -> "Risks":
        """Risks with intervals, for new rows or for the rows used.

        They need a cohort or a trial, so a conditional fit has none.

        Parameters
        ----------
        new : DataFrame, dict or array_like, optional
            Covariate values. By default the rows used in the fit.
        offset : str or array_like, optional
            The offset of these rows, unless they have the columns that the fit's offset named.
        calibration : {"flac", "flic", "none"}, optional
            For a Firth fit, the refit that the risks come from: FLAC unless given.

        Returns
        -------
        Risks
            A risk for each row.

        Examples
        --------
        >>> import certlogit as cl
        >>> cl.logit("y ~ 1", {"y": [0, 0, 0, 1]}).risks().tidy().iloc[0].round(3).to_dict()
        {'risk': 0.25, 'lower': 0.016, 'upper': 0.722}

        One event in four gives a risk of 25%, with limits of 1.6% and 72%.
        """
        from certlogit._postfit.risks.individual import Risks

        return Risks(self, new, offset, calibration)

    def standardized_risks(
        self,
        exposure: Any,
        values: Any = None,
        *,
        population: Any = None,
        weights: Any = None,
        offset: Any = None,
        calibration: str | None = None,
    ) -> "StandardizedRisks":
        """The mean risk of a population with everyone's exposure set to each of some values, compared with the first.

        Parameters
        ----------
        exposure : str or list of dict
            A covariate, or a list of settings of several.
        values : list, optional
            The values of the covariate. By default its levels; a continuous one needs them.
        population : DataFrame or dict, optional
            The other covariates of the people to average over. By default the rows used.
        weights : str or array_like, optional
            Weights of the rows of `population`.
        offset : str or array_like, optional
            The population's offset, unless it has the columns that the fit's offset named.
        calibration : {"flac", "flic", "none"}, optional
            For a Firth fit, the refit that the risks come from: FLAC unless given.

        Returns
        -------
        StandardizedRisks
            The risks, their differences and their ratios.

        Examples
        --------
        >>> import certlogit as cl
        >>> fit = cl.logit("y ~ g", {"y": [0, 0, 0, 1, 0, 1], "g": [0, 0, 0, 0, 1, 1]})
        >>> fit.standardized_risks("g").tidy()["estimate"].round(6).tolist()
        [0.25, 0.5, 0.25, 2.0]

        The risks are 0.25 and 0.5, so their difference is 0.25 and their ratio 2.
        """
        from certlogit._postfit.risks.standardized import StandardizedRisks

        return StandardizedRisks(self, exposure, values, population, weights, offset, calibration)

    def _combine(self, differences: Differences, reported: bool = False) -> Combinations:
        return combine(self, differences, reported)

    def _claims(self, alpha: float, method: str | None) -> dict[str, Any]:
        from certlogit._inference.claims import fit_claims

        self._coefficients.settle(alpha, method := check_method(method))
        return fit_claims(self, alpha, method)
