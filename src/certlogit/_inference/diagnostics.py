"""What is known about a fit's maximum, which says nothing about the coverage of its intervals."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from certlogit._base.text import Caution, count, listing, number
from certlogit._design.design import Design
from certlogit._families.binomial.jeffreys import Jeffreys
from certlogit._families.family import Penalty
from certlogit._fit.profile_likelihood import ProfileLikelihood

PROOFS = {
    "concave": "the log likelihood is concave",
    "saturated": "the model is saturated, so the objective is concave",
    "bound": "a bound on the objective touches it there",
}


@dataclass(frozen=True, repr=False)
class Optimum:
    """What is known about a fit's maximum. It says nothing about the coverage of the intervals.

    Attributes
    ----------
    objective : float
        The maximised log likelihood, with its penalty if it has one.
    gradient_norm : float
        The distance to the stationary point, in standard errors.
    condition : float
        The condition number of the information, with the covariates centred and scaled.
    proof : str or None
        Why the maximum is global: "concave", "saturated", "bound" or, under separation, "limiting". None where it
        was screened or searched for.
    starts : int
        The number of starts made.
    hits : int
        How many of them led to the estimate.
    others : DataFrame
        The other local maxima found, highest first: their coefficients and `penalized_llf`.

    Examples
    --------
    >>> import certlogit as cl
    >>> fit = cl.firth(X=[0, 0, 3, 3, 5, 5, 5, 5, 6, 1000], y=[0, 0, 0, 1, 1, 1, 1, 1, 1, 1])
    >>> fit.optimum.proved, len(fit.optimum.others)
    (False, 1)

    A search found one other local maximum, and the estimate is the higher of the two.
    """

    objective: float
    gradient_norm: float
    condition: float
    proof: str | None
    starts: int
    hits: int
    others: pd.DataFrame

    @property
    def proved(self) -> bool:
        """Whether the maximum is proved to be the only global one."""
        return self.proof is not None

    @property
    def sensitive_to_start(self) -> bool:
        """Whether another local maximum was found."""
        return len(self.others) > 0

    def _sentences(self) -> list[str]:
        if self.proof == "limiting":
            sentences = ["The limiting fit's maximum is unique, and the supremum is proved to be its value."]
        elif self.proof:
            sentences = [f"The maximum is proved global and unique: {PROOFS[self.proof]}."]
        elif self.starts == 1:
            sentences = [
                "The maximum is not proved global. A screen found no row influential enough to make another, "
                "so there was no search; starts= asks for one."
            ]
        else:
            sentences = [f"The maximum is the best of {count(self.starts, 'start')}, not proved global."]
            sentences.append(self._rivals() if len(self.others) else "They found no other.")
        gradient = f"{self.gradient_norm:.0e}" if self.gradient_norm else "0"
        return [*sentences, f"Gradient {gradient} standard errors; condition number {number(self.condition, 3)}."]

    def _rivals(self) -> str:
        falls = self.objective - self.others.iloc[:, -1]
        found = count(len(falls), "other local maximum", "other local maxima")
        tie = " One ties with it, so the estimate is not unique." if falls.min() < 1e-7 else ""
        lower = listing((number(fall, 3) if fall > 1e-7 else "0" for fall in falls), most=5)
        return Caution(f"The start matters: they found {found}, lower by {lower} (see optimum.others).{tie}")

    def __repr__(self) -> str:
        return " ".join(self._sentences())


def find_optimum(likelihood: ProfileLikelihood, design: Design, separated: bool) -> Optimum:
    maxima, there = likelihood.maxima, likelihood.evaluate(likelihood.point[None])
    gradient, proof = there.gradient[0], None
    if likelihood.penalty is Penalty.NONE:
        proof = "limiting" if separated else "concave"
    elif maxima.proved[0]:
        proof = (
            "saturated" if isinstance(likelihood.objective, Jeffreys) and likelihood.objective.saturated else "bound"
        )
    coefficients = (maxima.modes.points[1:] @ likelihood.transform.T)[:, : len(design.names)]
    table = np.column_stack([coefficients, maxima.modes.values[1:] + likelihood.shift])
    return Optimum(
        objective=likelihood.value + likelihood.shift,
        gradient_norm=float(np.sqrt(abs(gradient @ there.inverse[0] @ gradient) * likelihood.objective.dilution)),
        condition=_condition(likelihood),
        proof=proof,
        starts=int(maxima.starts[0]),
        hits=int(maxima.hits[0]),
        others=pd.DataFrame(table, columns=[*design.names, "penalized_llf"]),
    )


def _condition(likelihood: ProfileLikelihood) -> float:
    """Leaving out the intercept's row of the covariance centres the rest, so neither origin nor units matter."""
    slopes = likelihood.basis.transform[
        [column for column in likelihood.basis.kept if column != likelihood.design.intercept]
    ]
    if len(slopes) < 2:
        return 1.0
    slopes = slopes / np.linalg.norm(slopes, axis=1, keepdims=True)
    root = np.linalg.pinv(slopes @ np.linalg.cholesky(likelihood.inverse), rtol=0)
    return float(np.linalg.cond(root / np.linalg.norm(root, axis=0)) ** 2)
