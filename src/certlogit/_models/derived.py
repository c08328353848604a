"""Results that are computed from a fit, or from fits that were pooled."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any

from certlogit._base.arguments import check_choice
from certlogit._base.result import Result, Statements, Topic
from certlogit._design.design import Design

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike

    from certlogit._models.combinations import Estimates
    from certlogit._models.contrasts import Contrast
    from certlogit._models.settings import Differences

METHODS = ("profile", "wald")


def check_method(method: str | None) -> str:
    return "profile" if method is None else check_choice("method", method, METHODS)


class Model(Result):
    """Coefficients on a design, of which any linear combination can be estimated."""

    design: Design

    @property
    @abstractmethod
    def aliased(self) -> dict[str, str]:
        """The columns that were dropped, each with its relation to the others."""

    @property
    @abstractmethod
    def model_name(self) -> str:
        """Such as 'Firth logistic regression'."""

    @property
    def title(self) -> str:
        return f"{self.model_name}: {self.design.source.label}"

    @abstractmethod
    def _combine(self, differences: "Differences", reported: bool = False) -> "Estimates":
        """The estimates of these combinations."""

    @abstractmethod
    def _background(self) -> Statements:
        """The statements that hold for whatever is computed from it."""

    def _method(self, method: str | None) -> str:
        return check_method(method)

    def contrast(self, a: Any, b: Any = None) -> "Contrast":
        """The log odds ratio of covariate setting `a` against `b`. Covariates that both leave out must cancel.

        Without `b`, `a` holds the weights of a linear combination: a dict by coefficient, or one number for each.

        >>> import certlogit as cl
        >>> fit = cl.firth("y ~ dose", {"y": [0, 0, 1, 0, 1, 1], "dose": [0, 10, 10, 20, 20, 30]})
        >>> step = fit.contrast({"dose": 20}, {"dose": 10})
        >>> bool(abs(step.estimate - 10 * fit.params["dose"]) < 1e-12)
        True
        """
        from certlogit._models.contrasts import contrast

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
        from certlogit._models.curves import curve

        return curve(self, variable, values, reference, at, alpha, self._method(method))


class Derived(Result):
    """Its certificate is the model's, which lists the derived numbers as not checked."""

    def __init__(self, model: Model) -> None:
        self.model, self.design = model, model.design

    @property
    def existence(self) -> Any:
        """Whether the model's unpenalized estimate exists."""
        return self.model.existence  # type: ignore[attr-defined]

    @property
    def sha256(self) -> str:
        return self.model.sha256

    def certificate(self, alpha: float = 0.05, method: str | None = None) -> dict[str, Any]:
        """The fit's certificate. The checker verifies the fit, and lists what was derived from it as not checked."""
        certificate = self.model.certificate(alpha, method)
        return certificate | {"claims": certificate["claims"] | self._claims(alpha, method)}

    def _told(self, estimand: list[str], intervals: list[str], notes: list[str]) -> Statements:
        told = self.model._background()
        unchecked = "A certificate covers the fit, and not the numbers derived from it here."
        return told | {
            Topic.OBJECTIVE: [*estimand, f"From {self.model.title}."],
            Topic.ACCURACY: [*told[Topic.ACCURACY], unchecked],
            Topic.COVERAGE: intervals,
            Topic.NOTES: [*notes, *told[Topic.NOTES]],
        }

    def _problem(self) -> dict[str, Any]:
        return self.model._problem()

    def _claims(self, alpha: float, method: str | None) -> dict[str, Any]:
        return {"derived": {"grade": "unchecked", "what": self.kind.replace("_", " ")}}
