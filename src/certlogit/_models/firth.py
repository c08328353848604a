"""Firth's logistic regression: the global maximum of the Jeffreys-penalized likelihood."""

from collections.abc import Mapping
from numbers import Integral
from typing import TYPE_CHECKING, Any

from certlogit._base.arrays import Floats
from certlogit._base.errors import InputError
from certlogit._base.text import number
from certlogit._design.basis import build_basis
from certlogit._design.design import Design
from certlogit._design.validation import build_design
from certlogit._families.family import Penalty
from certlogit._families.link import Link
from certlogit._fit.profile_likelihood import ProfileLikelihood
from certlogit._inference.linear import Inference
from certlogit._models.fit import Fit
from certlogit._numerics.products import Blocks

if TYPE_CHECKING:
    from certlogit._models.calibrated import Flac, Flic

MOST_STARTS = 100_000


class FirthFit(Fit):
    """A fit by Firth's penalized likelihood, as `firth` returns it.

    Examples
    --------
    >>> import certlogit as cl
    >>> fit = cl.firth("HG ~ NV + PI + EH", cl.read("examples/endometrial.csv"))
    >>> fit.existence.exists, fit.params.round(2).to_dict()
    (False, {'Intercept': 3.77, 'NV': 2.93, 'PI': -0.03, 'EH': -2.6})

    The ordinary estimate does not exist for these data, but Firth's is finite.
    """

    kind = "firth"
    _model_name = "Firth logistic regression"

    def __init__(self, design: Design, starts: int = 0) -> None:
        basis = build_basis(design)
        super().__init__(
            design, basis, Inference(ProfileLikelihood(design, basis, Penalty.JEFFREYS, check_starts(starts)), basis)
        )

    @property
    def penalized_llf(self) -> float:
        """The log likelihood plus half the log determinant of X'WX."""
        return self._inference.likelihood.value + self._inference.likelihood.shift

    @property
    def leverage(self) -> Floats:
        """The diagonal of the hat matrix, for each data row used."""
        likelihood, design = self._inference.likelihood, self.design
        eta = likelihood.point @ self._basis.columns + (0 if design.offset is None else design.offset)
        variances = Blocks(self._basis.columns).quadratic(likelihood.inverse[None])[0]
        leverage: Floats = design.totals * Link(eta).weight * variances
        return leverage

    def flic(self) -> "Flic":
        """The same slopes with the intercept refitted, so that the predictions average to the observed rate.

        Returns
        -------
        Flic
            The calibrated fit.

        Examples
        --------
        >>> import certlogit as cl
        >>> fit = cl.firth("HG ~ NV + PI + EH", cl.read("examples/endometrial.csv"))
        >>> round(float(fit.flic().predict().mean()), 4), round(30 / 79, 4)
        (0.3797, 0.3797)

        30 of the 79 patients have the outcome.
        """
        from certlogit._models.calibrated import Flic

        return Flic(self)

    def flac(self) -> "Flac":
        """Refit all coefficients so that the predictions average to the observed rate.

        It is maximum likelihood on the data and Firth's pseudo-observations, with an indicator that tells them
        apart.

        Returns
        -------
        Flac
            The calibrated fit.

        Examples
        --------
        >>> import certlogit as cl
        >>> fit = cl.firth("HG ~ NV + PI + EH", cl.read("examples/endometrial.csv"))
        >>> round(float(fit.flac().predict().mean()), 4), round(30 / 79, 4)
        (0.3797, 0.3797)

        30 of the 79 patients have the outcome.
        """
        from certlogit._models.calibrated import Flac

        return Flac(self, self.leverage)

    def _refit(self, design: Design) -> "FirthFit":
        return FirthFit(design)

    def _calibrated(self, calibration: str | None) -> Fit:
        """FLAC, unless told otherwise."""
        try:
            return self if calibration == "none" else self.flic() if calibration == "flic" else self.flac()
        except InputError as error:
            raise InputError(f"{error} For Firth's own risks, give calibration='none'.") from None

    def _objective_sentences(self) -> list[str]:
        return [
            "Maximised the log likelihood plus half the log determinant of the information (Firth's penalty): "
            f"{number(self.penalized_llf, 6)}, of which the log likelihood is {number(self.llf, 6)}."
        ]


def check_starts(starts: int) -> int:
    if starts != 0 and not (isinstance(starts, Integral) and 0 < int(starts) <= MOST_STARTS):
        raise InputError(f"starts must be a whole number from 0 to {MOST_STARTS:,}, but it is {starts!r}.")
    return int(starts)


def firth(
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
    starts: int = 0,
) -> FirthFit:
    """Logistic regression by Firth's penalized likelihood, whose estimate is always finite.

    Intervals and tests come from the profile (Firth 1993; Heinze and Schemper 2002). Where the maximum cannot be
    proved global it is screened or searched for, and `optimum` says which.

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
    starts : int, default 0
        The least number of starts in the search for other maxima of the penalized likelihood.

    Returns
    -------
    FirthFit
        The fit. Its `summary` tells the whole answer.

    Examples
    --------
    >>> import certlogit as cl
    >>> fit = cl.firth("y ~ g", {"y": [0, 0, 0, 1, 1], "g": [0, 0, 0, 1, 1]})
    >>> fit.existence.status, fit.predict({"g": [0, 1]}).round(4).tolist()
    ('complete', [0.125, 0.8333])

    The groups are separated, so the ordinary estimate does not exist. The penalty adds half an event and half a
    non-event to each.
    """
    options = {"trials": trials, "weights": weights, "offset": offset, "event": event, "reference": reference}
    return FirthFit(
        build_design(formula, data, X=X, y=y, intercept=intercept, weight_type=weight_type, **options), starts
    )
