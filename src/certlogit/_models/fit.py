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
    """A fitted model. Its attributes have statsmodels' names, and are indexed by term."""

    @abstractmethod
    def _refit(self, design: Design) -> "Fit": ...

    def test(self, terms: str | Iterable[str], null: ArrayLike = 0, method: str | None = None) -> JointTest:
        """Test jointly that these coefficients, or all those of these terms, equal `null`.

        The method is "profile" (the ratio test), "score" or "wald".
        """
        return joint_test(self, self._units, terms, null, method)

    def anova(self, method: str | None = None, interactions: str = "tested") -> pd.DataFrame:
        """One test for each term, which depends on no reference level or origin.

        A term is tested together with the interactions that contain it, or with `interactions="removed"` in the
        model without them (type II). A Firth fit keeps the larger model's penalty.

        >>> import certlogit as cl
        >>> cl.firth("y ~ g", {"y": [0, 0, 0, 1, 1, 1], "g": list("aabbcc")}).anova()["df"].to_dict()
        {'g': 2}
        """
        from certlogit._postfit.nested import anova

        return anova(self, method, interactions)

    def test_nonlinearity(self, variable: str, method: str | None = None) -> JointTest:
        """Test a covariate's spline or polynomial against a straight line, in its interactions too.

        >>> import certlogit as cl
        >>> cl.firth("y ~ x + I(x**2)", {"y": [1, 0, 0, 0, 1], "x": [1, 2, 3, 4, 5]}).test_nonlinearity("x").df
        1
        """
        from certlogit._postfit.nested import test_nonlinearity

        return test_nonlinearity(self, variable, method)

    def compare(self, other: "Fit", method: str | None = None) -> JointTest:
        """Test the smaller of two nested fits against the larger, under the larger one's penalty.

        >>> import certlogit as cl
        >>> data = {"y": [0, 0, 0, 1, 1, 1], "g": list("aabbcc")}
        >>> cl.firth("y ~ g", data).compare(cl.firth("y ~ 1", data)).df
        2
        """
        from certlogit._postfit.nested import compare

        return compare(self, other, method)

    def linear_predictor(self, new: Any = None, offset: Any = None) -> Floats:
        """Log odds for new rows, or for the rows used. NaN where a value is missing or the limit is undetermined."""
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
        """Probabilities for new rows, or for the rows used."""
        from scipy.special import expit

        return expit(self.linear_predictor(new, offset))

    def risks(self, new: Any = None, offset: Any = None, *, calibration: str | None = None) -> "Risks":
        """Risks with intervals, for new rows or for the rows used.

        Those of a Firth fit are calibrated by "flac", unless `calibration` is "flic" or "none".

        >>> import certlogit as cl
        >>> cl.logit("y ~ 1", {"y": [0, 0, 0, 1]}).risks().tidy().iloc[0].round(3).to_dict()
        {'risk': 0.25, 'lower': 0.016, 'upper': 0.722}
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
        """The mean risk with everyone's `exposure` set to each of its levels or `values`, compared with the first.

        `exposure` may also be a list of settings. The population is the rows used, unless one is given, perhaps
        with `weights`. Calibration is as for `risks`.

        >>> import certlogit as cl
        >>> fit = cl.logit("y ~ g", {"y": [0, 0, 0, 1, 0, 1], "g": [0, 0, 0, 0, 1, 1]})
        >>> fit.standardized_risks("g").tidy()["estimate"].round(6).tolist()
        [0.25, 0.5, 0.25, 2.0]
        """
        from certlogit._postfit.risks.standardized import StandardizedRisks

        return StandardizedRisks(self, exposure, values, population, weights, offset, calibration)

    def _combine(self, differences: Differences, reported: bool = False) -> Combinations:
        return combine(self, differences, reported)

    def _claims(self, alpha: float, method: str | None) -> dict[str, Any]:
        from certlogit._inference.claims import fit_claims

        self._coefficients.settle(alpha, method := check_method(method))
        return fit_claims(self, alpha, method)
