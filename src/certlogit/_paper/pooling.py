"""One answer from the fits to multiply imputed data sets."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from certlogit._base.arguments import check_choice
from certlogit._base.errors import CertlogitError, InputError
from certlogit._base.progress import progress
from certlogit._base.result import Statements, Topic, plain
from certlogit._base.text import count, listing
from certlogit._design.design import Design
from certlogit._design.table import Table, is_table
from certlogit._inference.coefficient_table import RATIOS, RUBIN_RATIOS
from certlogit._inference.combinations import Combinations
from certlogit._inference.new_rows.settings import Differences, recipe_of
from certlogit._models.calibrated import Calibrated
from certlogit._models.firth import firth
from certlogit._models.fit import Fit
from certlogit._paper.rules import PooledEstimates
from certlogit._postfit.contrast_methods import ContrastMethods

METHODS = {"profile": "profile", "clip": "profile", "wald": "wald", "rubin": "wald"}


class Pooled(ContrastMethods):
    """Fits that are pooled over imputations, as `pool` returns them. Its attributes are named as a fit's.

    Attributes
    ----------
    fits : list of Fit
        The fit to each imputation.

    Examples
    --------
    >>> import certlogit as cl
    >>> pooled = cl.pool("relapse ~ treated + marker", cl.read("examples/imputed.csv"), imputation="imputation")
    >>> pooled.params.round(2).to_dict()
    {'Intercept': -5.43, 'treated': -3.56, 'marker': 1.0}
    """

    kind = "pooled"
    _columns = ("estimate", *RATIOS, "p_value", *RUBIN_RATIOS, "rubin_p_value", "missing_share")

    def __init__(self, fits: list[Fit]) -> None:
        self.fits, self.design = fits, _stacked([fit.design for fit in fits])

    @property
    def _model_name(self) -> str:
        return f"{self.fits[0]._model_name}, pooled over {count(len(self.fits), 'imputation')}"

    @property
    def aliased(self) -> dict[str, str]:
        return self.fits[0].aliased

    @property
    def nobs(self) -> int:
        """The number of data rows used in the first imputation."""
        return self.fits[0].nobs

    @property
    def existence(self) -> list[Any]:
        """The separation result of each imputation."""
        return [fit.existence for fit in self.fits]

    def tidy(self, alpha: float = 0.05, method: str | None = None) -> pd.DataFrame:
        """The pooled coefficients with their limits, tests and odds ratios.

        Parameters
        ----------
        alpha : float, default 0.05
            One minus the confidence level.
        method : {"profile", "rubin"}, default "profile"
            Combined profiles, or Rubin's rules.

        Returns
        -------
        DataFrame
            The columns of a fit's `tidy`. Beside them are Rubin's `rubin_lower`, `rubin_upper`, `rubin_p_value`,
            `rubin_df`, `rubin_or_lower` and `rubin_or_upper`, and the `missing_share` of the variance.

        Examples
        --------
        >>> import certlogit as cl
        >>> pooled = cl.pool("relapse ~ treated + marker", cl.read("examples/imputed.csv"), imputation="imputation")
        >>> pooled.tidy()[["term", "odds_ratio", "missing_share"]].round(2)
                term  odds_ratio  missing_share
        0  Intercept        0.00           0.28
        1    treated        0.03           0.03
        2     marker        2.72           0.29

        Missing values account for 29% of the variance for the marker.
        """
        own, rubin = super().tidy(alpha, method), self._coefficients.columns(alpha, "wald")
        return own.assign(
            **{f"rubin_{name}": rubin[name] for name in ("lower", "upper", "p_value")},
            rubin_df=self._coefficients.df,
            missing_share=self._coefficients.missing_share,
            rubin_or_lower=rubin["or_lower"],
            rubin_or_upper=rubin["or_upper"],
        )

    def statements(self, alpha: float = 0.05, method: str | None = None) -> Statements:
        beside = "Rubin's rules are beside them; 'missing' is the share of the variance due to missing values."
        intervals = self._coefficients.sentences(alpha, self._method(method), list(self.design.names))
        estimate = [f"The mean of the estimates from {count(len(self.fits), 'imputation')}."]
        return self._told(estimate, [intervals[0], beside, *intervals[1:]])

    def certificate(self, alpha: float = 0.05, method: str | None = None) -> dict[str, Any]:
        """Refuse, since a certificate is about one data set. Use `certificates`.

        Parameters
        ----------
        alpha : float, default 0.05
            Not used.
        method : str, optional
            Not used.

        Returns
        -------
        dict
            Never: it always raises `InputError`.

        Examples
        --------
        >>> import certlogit as cl
        >>> pooled = cl.pool("relapse ~ treated + marker", cl.read("examples/imputed.csv"), imputation="imputation")
        >>> cl.verify(pooled.fits[0].certificate()).ok
        True

        One imputation's fit does have a certificate.
        """
        raise InputError("Pooled numbers have no certificate. certificates() gives one for each imputation's fit.")

    def certificates(self, alpha: float = 0.05, method: str | None = None) -> list[dict[str, Any]]:
        """The certificate of each imputation's fit. The pooling itself is not checked.

        Parameters
        ----------
        alpha : float, default 0.05
            One minus the confidence level.
        method : {"profile", "wald"}, default "profile"
            The kind of interval and test.

        Returns
        -------
        list of dict
            One for each imputation, ready for `verify`.

        Examples
        --------
        >>> import certlogit as cl
        >>> sets = [{"y": [0, 0, 0, 1, 1, 1], "g": [0, 0, guess, 1, 1, 1]} for guess in (0, 1)]
        >>> [cl.verify(each).ok for each in cl.pool("y ~ g", sets).certificates()]
        [True, True]
        """
        return [fit.certificate(alpha, self._method(method)) for fit in self.fits]

    def _background(self) -> Statements:
        told, size = self.fits[0]._background(), len(self.fits)
        exists, proved = sum(fit.existence.exists for fit in self.fits), sum(fit.optimum.proved for fit in self.fits)
        return told | {
            Topic.DATA: [f"{count(size, 'imputation')}. The first has {told[Topic.DATA][0]}", *told[Topic.DATA][1:]],
            Topic.EXISTENCE: [f"The unpenalized estimate exists in {exists} of the {size} imputations (proved)."],
            Topic.ACCURACY: [
                f"The maximum is proved global in {proved} of them"
                + ", and searched for in the rest" * (proved < size)
                + ".",
                "Each has its own certificate; the pooling is not checked.",
            ],
        }

    def _problem(self) -> dict[str, Any]:
        return {"imputations": [fit.sha256 for fit in self.fits]}

    def _claims(self, alpha: float, method: str | None = None) -> dict[str, Any]:
        return {}

    def _method(self, method: str | None) -> str:
        return METHODS[check_choice("method", method or "profile", METHODS)]

    def _combine(self, differences: Differences, reported: bool = False) -> PooledEstimates:
        return self._pooled([fit._combine(differences, reported) for fit in self.fits])

    @cached_property
    def _coefficients(self) -> PooledEstimates:
        return self._pooled([fit._coefficients for fit in self.fits])

    def _pooled(self, parts: list[Combinations]) -> PooledEstimates:
        design = self.fits[0].design
        df = design.totals.sum() - len(self.fits[0]._basis.kept) - len(design.source.stratum_labels)
        return PooledEstimates(parts, max(float(df), 1))


def pool(fits: str | Iterable[Fit], data: Any = None, *, imputation: str | None = None, **options: Any) -> Pooled:
    """Pool fits over multiply imputed data sets by combining their profiles (Heinze, Ploner and Beyea 2013).

    Parameters
    ----------
    fits : list of Fit, or str
        The fit to each imputation, or a formula for Firth fits to `data`.
    data : list of DataFrame, or DataFrame, optional
        With a formula: the imputed data sets, or one long frame of them all.
    imputation : str, optional
        The column that numbers the imputations in a long frame.
    **options
        With a formula: further arguments of `firth`.

    Returns
    -------
    Pooled
        The pooled estimates, with Rubin's rules beside them.

    Examples
    --------
    >>> import certlogit as cl
    >>> sets = [{"y": [0, 0, 0, 1, 1, 1], "g": [0, 0, guess, 1, 1, 1]} for guess in (0, 0, 1)]
    >>> pooled = cl.pool("y ~ g", sets)
    >>> pooled.conf_int().loc["g"].round(2).tolist(), pooled.conf_int(method="rubin").loc["g"].round(2).tolist()
    ([-0.13, 9.27], [-6.03, 12.85])

    The profiles keep the skew of the likelihood, which Rubin's symmetric limits cannot.
    """
    if isinstance(fits, str):
        fits = _fit_each(fits, split_imputations(data, imputation), options)
    elif data is not None or imputation is not None or options:
        raise InputError("Give either a list of fits, or a formula with data and options, not both.")
    listed = list(fits) if isinstance(fits, Iterable) else [fits]
    if len(listed) < 2 or not all(isinstance(fit, Fit) for fit in listed):
        raise InputError("pool needs the fits to at least two imputations, as a list, or a formula and the data sets.")
    for place, fit in enumerate(listed, 1):
        _check_poolable(listed[0], fit, f"Imputation {place}")
    return Pooled(listed)


def split_imputations(data: Any, imputation: str | None) -> dict[Any, Any]:
    if imputation is None:
        if is_table(data) or isinstance(data, str) or not isinstance(data, Iterable):
            raise InputError(
                "Give a list of imputed data sets, or one frame and imputation=, the column numbering them."
            )
        return dict(enumerate(data, 1))
    table = Table(data)
    if (column := table.column(imputation)).missing is not None:
        raise InputError(f"{imputation!r} has missing values, so some rows belong to no imputation.")
    column = column.coded()
    frame = pd.DataFrame(data) if isinstance(data, dict) else data
    flags = {level: column.values == code for code, level in enumerate(column.levels)}
    return {level: frame[at] if isinstance(frame, pd.DataFrame) else frame.filter(at) for level, at in flags.items()}


def _stacked(designs: list[Design]) -> Design:
    """All imputations together, each row with its share of a weight, so that counts are means."""
    variables = {
        name: np.concatenate([d.source.variables[name] for d in designs]) for name in designs[0].source.variables
    }
    return replace(
        designs[0],
        matrix=np.concatenate([design.matrix for design in designs]),
        successes=np.concatenate([design.successes for design in designs]) / len(designs),
        totals=np.concatenate([design.totals for design in designs]) / len(designs),
        source=replace(designs[0].source, variables=variables),
        offset=None if designs[0].offset is None else np.concatenate([d.offset for d in designs]),
        strata=None if designs[0].strata is None else np.concatenate([d.strata for d in designs]),
        exact_factors={},
    )


def _fit_each(formula: str, sets: dict[Any, Any], options: dict[str, Any]) -> list[Fit]:
    fits: list[Fit] = []
    with progress("Fitting the imputations", len(sets)) as advance:
        for name, data in sets.items():
            try:
                fits.append(firth(formula, data, **options))
            except CertlogitError as error:
                raise type(error)(f"Imputation {name}: {error}") from error
            advance(1)
    return fits


def _check_poolable(first: Fit, fit: Fit, name: str) -> None:
    ours, theirs = first.design, fit.design
    if fit._model_name != first._model_name:
        raise InputError(f"{name} is a fit of another kind ({fit._model_name}) than the first ({first._model_name}).")
    if isinstance(fit, Calibrated) and fit.method == "flic":
        raise InputError("FLIC's intercept has no profile to combine. Pool the Firth fits: their slopes are the same.")
    if fit._inference.separated:
        raise InputError(f"{name} has infinite estimates, which cannot be pooled. Fit each with Firth's penalty.")
    if not np.isclose(theirs.totals.sum(), ours.totals.sum(), rtol=1e-9):
        raise InputError(
            f"{name} has {count(theirs.totals.sum(), 'usable observation')}, the first {ours.totals.sum():,.15g}. "
            "Leave out the original data, with its missing values, if it is among them (often numbered 0)."
        )
    if theirs.names != ours.names or theirs.source.levels != ours.source.levels:
        different = set(theirs.names) ^ set(ours.names) or ["their order or reference levels"]
        raise InputError(
            f"{name} has other coefficients than the first: they differ in {listing(sorted(different))}. Use one "
            "formula, and merge any level that some imputations lack."
        )
    if theirs.source.event != ours.source.event:
        raise InputError(f"{name} has the event {theirs.source.event!r} and the first {ours.source.event!r}.")
    if fit.aliased.keys() != first.aliased.keys():
        raise InputError(f"{listing(fit.aliased.keys() ^ first.aliased.keys())} is estimable in only some imputations.")
    for factor, other in zip(recipe_of(ours).factors, recipe_of(theirs).factors, strict=True):
        if repr(plain(factor.state)) != repr(plain(other.state)):
            raise InputError(
                f"{factor.expression.text} learns its knots, centre or scale from the data, so its coefficients mean "
                "something else in each imputation. Write those as numbers, as in I(x - 50) or "
                "cr(x, knots=[40, 50], lower_bound=20, upper_bound=80)."
            )
