"""FLIC and FLAC (Puhr, Heinze, Nold, Lusa and Geroldinger 2017): Firth fits whose predictions are right on average."""

from dataclasses import replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from certlogit._base.arrays import Floats
from certlogit._base.errors import InputError
from certlogit._base.result import Statements, Topic
from certlogit._design.basis import build_basis
from certlogit._design.design import Design
from certlogit._families.binomial.objective import Binomial
from certlogit._families.link import Link
from certlogit._fit.profile_likelihood import ONLY
from certlogit._inference.base_fit import BaseFit
from certlogit._inference.claims import calibrated_claims
from certlogit._inference.limiting import maximum_likelihood
from certlogit._inference.linear import Inference, Intervals, Ratios
from certlogit._inference.model import check_method
from certlogit._models.fit import Fit
from certlogit._optimize.search import maximise
from certlogit._separation.result import Separation


class Calibrated(Fit):
    """A fit that is derived from a Firth fit, whose certificate it extends."""

    kind = "firth"
    method: str

    def __init__(self, firth: Fit, inference: Inference) -> None:
        super().__init__(firth.design, firth._basis, inference)
        self.firth = firth

    @property
    def _model_name(self) -> str:
        return f"Firth logistic regression with {self.method.upper()}"

    @cached_property
    def existence(self) -> Separation:
        """Whether the unpenalized estimate exists, as `separation` gives it."""
        return self.firth.existence

    @property
    def llf(self) -> float:
        """The log likelihood of the data at these coefficients."""
        eta, design = self.linear_predictor(), self.design
        counts = np.stack([design.successes, design.totals - design.successes])
        return -float(counts[counts > 0] @ np.logaddexp(0, np.stack([-eta, eta])[counts > 0])) + 0.0

    def _refit(self, design: Design) -> Fit:
        return cast(Fit, self.firth._refit(design)._calibrated(self.method))

    def _calibrated(self, calibration: str | None) -> BaseFit:
        return self if calibration in (None, self.method) else self.firth._calibrated(calibration)

    def _background(self) -> Statements:
        return super()._background() | {Topic.ACCURACY: self.firth.optimum._sentences()}

    def _claims(self, alpha: float, method: str | None) -> dict[str, Any]:
        return calibrated_claims(self, self.firth, self.method, alpha, check_method(method))


class Flic(Calibrated):
    """A Firth fit with its intercept refitted, as `flic` returns it.

    The slopes keep Firth's intervals, and the intercept has Wald's.

    Attributes
    ----------
    firth : FirthFit
        The fit that was calibrated.

    Examples
    --------
    >>> import certlogit as cl
    >>> fit = cl.firth("HG ~ NV + PI + EH", cl.read("examples/endometrial.csv"))
    >>> fit.flic().params.round(2).to_dict()
    {'Intercept': 3.79, 'NV': 2.93, 'PI': -0.03, 'EH': -2.6}
    """

    method = "flic"

    def __init__(self, firth: Fit) -> None:
        super().__init__(firth, shifted := _Shifted(firth))
        self._constant = shifted.constant

    def _for_tests(self) -> Fit:
        return self.firth

    def _by_wald(self, column: int) -> bool:
        return bool(self._constant[column])

    def _objective_sentences(self) -> list[str]:
        return [
            "The slopes are Firth's. The intercept is refitted by maximum likelihood, so that the predictions average "
            "to the observed rate; its interval and test are Wald's."
        ]


class Flac(Calibrated):
    """A Firth fit that is refitted with an added covariate, as `flac` returns it.

    Its intervals are profile intervals on the data together with Firth's pseudo-observations.

    Attributes
    ----------
    firth : FirthFit
        The fit that was calibrated.

    Examples
    --------
    >>> import certlogit as cl
    >>> fit = cl.firth("HG ~ NV + PI + EH", cl.read("examples/endometrial.csv"))
    >>> fit.flac().params.round(2).to_dict()
    {'Intercept': 3.8, 'NV': 2.94, 'PI': -0.03, 'EH': -2.61}
    """

    method = "flac"

    def __init__(self, firth: Fit, leverage: Floats) -> None:
        design, added = firth.design, leverage > 0
        leverage, rows = leverage[added], np.concatenate([np.arange(firth.nobs), np.flatnonzero(added)])
        augmented = replace(
            design,
            matrix=np.column_stack([design.matrix[rows], np.arange(len(rows)) >= firth.nobs]),
            names=(*design.names, "\0added"),
            successes=np.concatenate([design.successes, leverage / 2]),
            totals=np.concatenate([design.totals, leverage]),
            offset=None if design.offset is None else design.offset[rows],
            exact_factors={at: tuple(part[rows] for part in parts) for at, parts in design.exact_factors.items()},
        )
        _require_constant(firth, "FLAC")
        super().__init__(firth, maximum_likelihood(Separation(augmented, build_basis(augmented))))

    def _widened(self, rows: Floats) -> Floats:
        return np.column_stack([rows, np.zeros(len(rows))])

    def _objective_sentences(self) -> list[str]:
        return [
            "Maximised the likelihood of the data together with Firth's pseudo-observations, which have an indicator "
            "of their own, so that the predictions average to the observed rate. Intervals and tests treat the "
            "pseudo-observations as given."
        ]


class _Shifted(Inference):
    """Firth's inference for what does not involve the intercept, and Wald's for what does."""

    def __init__(self, firth: Fit) -> None:
        super().__init__(firth._inference.likelihood, firth._basis)
        design, columns = firth.design, firth._basis.columns
        self.constant = _require_constant(firth, "FLIC")
        eta = self.likelihood.point @ columns + (0 if design.offset is None else design.offset)
        self.shift = -np.inf if not design.successes.any() else np.inf
        self._adjustment = np.full(len(columns), np.nan), np.nan
        if design.successes.any() and (design.successes < design.totals).any():
            level = Binomial(np.ones((1, firth.nobs)), design.successes[None], design.totals[None], eta)
            self.shift = float(maximise(level, np.zeros((1, 1)), ONLY).points[0, 0])
            weights = design.totals * Link(eta + self.shift).weight
            self._adjustment = columns @ weights / weights.sum(), 1 / float(weights.sum())

    @property
    def coefficients(self) -> Floats:
        shift = self.shift if np.isfinite(self.shift) else 0
        return self.likelihood.transform @ self.likelihood.point + shift * self.constant

    def tendencies(self, rows: Floats) -> Floats:
        tendencies, share = super().tendencies(rows), rows @ self.constant
        if np.isinf(self.shift):
            tendencies[share != 0] += self.shift * share[share != 0]
        return tendencies

    def factors(self, rows: Floats) -> tuple[Floats, Floats]:
        # The log odds at the weighted mean of the covariates are estimated apart from the slopes.
        (mean, variance), share = self._adjustment, (rows @ self.constant)[:, None]
        share = np.where(super().tendencies(rows)[:, None] == 0, share, np.nan)
        normals = rows @ self.likelihood.transform - np.where(share == 0, 0, share * mean)
        level = np.where(share == 0, 0, share * np.sqrt(variance))
        return np.hstack([normals, level]), np.hstack([normals @ self.likelihood.inverse, level])

    def intervals(self, rows: Floats, drop: float) -> Intervals:
        moved = rows @ self.constant != 0
        found = super().intervals(rows, drop)
        found.bounds[moved], found.proved[moved] = self.wald_limits(rows[moved], np.sqrt(2 * drop)), True
        return found

    def gaps(self, row: Floats, drop: float) -> list[tuple[float, float]]:
        return [] if row @ self.constant else super().gaps(row, drop)

    def ratios(self, rows: Floats, nulls: Floats) -> Ratios:
        moved, found = rows @ self.constant != 0, super().ratios(rows, nulls)
        found.statistics[moved] = ((self.estimates(rows) - nulls) / self.standard_errors(rows))[moved] ** 2
        return found

    def joint_ratio(self, rows: Floats, nulls: Floats) -> float:
        return super().joint_ratio(self._slopes_only(rows), nulls)

    def joint_score(self, rows: Floats, nulls: Floats) -> float:
        return super().joint_score(self._slopes_only(rows), nulls)

    def _slopes_only(self, rows: Floats) -> Floats:
        if (rows @ self.constant).any():
            raise InputError("FLIC's intercept has no likelihood of its own. Test it with method='wald'.")
        return rows


def _require_constant(firth: Fit, method: str) -> Floats:
    """The coefficients that add one to the log odds of every row."""
    design, basis = firth.design, firth._basis
    if design.intercept is not None and design.intercept not in basis.aliases:
        constant: Floats = np.eye(len(design.names))[design.intercept] / design.matrix[0, design.intercept]
        return constant
    for term in design.source.terms:
        columns = [column for column in term.columns if column not in basis.aliases]
        if (design.matrix[:, columns].sum(axis=1) == 1).all():
            return np.isin(np.arange(len(design.names)), columns).astype(float)
    raise InputError(f"{method} corrects the intercept, and this model has none. Fit it with an intercept.")
