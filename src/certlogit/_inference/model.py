"""Results that are computed from a fit, or from fits that were pooled."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any

from certlogit._base.arguments import check_choice
from certlogit._base.result import Result, Statements, Topic
from certlogit._design.design import Design

if TYPE_CHECKING:
    from certlogit._inference.estimates import Estimates
    from certlogit._inference.new_rows.settings import Differences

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
