"""Conditional logistic regression: the exact likelihood given each stratum's number of events."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, cast

import numpy as np

from certlogit._base.arrays import Floats
from certlogit._base.errors import InputError
from certlogit._base.result import Statements, Topic
from certlogit._base.text import Caution, count, listing, number
from certlogit._design.basis import build_basis
from certlogit._design.design import Design
from certlogit._design.subset import count_given, informative_rows, take_rows
from certlogit._design.validation import build_design
from certlogit._families.conditional.objective import ConditionalObjective
from certlogit._families.family import Penalty
from certlogit._fit.profile_likelihood import ProfileLikelihood
from certlogit._inference import wording
from certlogit._inference.limiting import maximum_likelihood
from certlogit._inference.linear import Inference
from certlogit._inference.new_rows.new_data import new_rows
from certlogit._models.firth import check_starts
from certlogit._models.fit import Fit
from certlogit._models.logit import likelihood_sentences
from certlogit._models.new_strata import member_probabilities, read_strata
from certlogit._separation.result import Separation


class ConditionalFit(Fit):
    """A fit to matched sets or strata, as `conditional` returns it. It has no intercept.

    Examples
    --------
    >>> import certlogit as cl
    >>> fit = cl.conditional("case ~ spontaneous + induced", cl.read("examples/infert.csv"), strata="stratum")
    >>> fit.tidy()["odds_ratio"].round(1).tolist()
    [7.3, 4.1]

    Within a set, each spontaneous abortion multiplies the odds of being the case by 7.3.
    """

    kind = "conditional"

    def __init__(
        self, design: Design, firth: bool = False, starts: int = 0, options: Mapping[str, Any] | None = None
    ) -> None:
        """`options` are the arguments that named the columns of strata and counts, which new data have too."""
        self._informative, self._options = informative_rows(design), dict(options or {})
        self._core = take_rows(design, self._informative)
        if not len(self._core.matrix):
            raise InputError(
                f"No stratum of {listing(design.source.strata)} has both an event and a non-event, so nothing can be "
                "compared. Check that strata= names the matched sets, and not the subjects or the outcome."
            )
        basis, starts = build_basis(self._core), check_starts(starts)
        if firth:
            inference = Inference(ProfileLikelihood(self._core, basis, Penalty.JEFFREYS, starts), basis)
        else:
            self.existence = Separation(design, basis)
            inference = maximum_likelihood(self.existence)
        super().__init__(design, basis, inference)

    @property
    def _model_name(self) -> str:
        return "Conditional logistic regression" + " with Firth's penalty" * self._penalized

    @property
    def nobs(self) -> int:
        """The data rows used, without the copies that set weights make."""
        return count_given(self.design)

    @property
    def penalized_llf(self) -> float:
        """The log likelihood plus half the log determinant of its information, for a fit with `firth=True`."""
        if not self._penalized:
            raise AttributeError("This fit has no penalty. Use llf, or fit with firth=True.")
        return self._inference.likelihood.value + self._inference.likelihood.shift

    @cached_property
    def strata_counts(self) -> dict[str, int]:
        """The strata that are informative, and those that are not for each of three reasons."""
        assert self.design.strata is not None
        assert self._core.strata is not None
        events, sizes = (np.bincount(self.design.strata, n) for n in (self.design.successes, self.design.totals))
        varied = np.bincount(self._core.strata, self._basis.columns.any(axis=0)) > 0
        flags = {"informative": varied, "no_events": events == 0, "only_events": events == sizes, "concordant": ~varied}
        return {name: int(np.count_nonzero(among)) for name, among in flags.items()}

    def linear_predictor(self, new: Any = None, offset: Any = None) -> Floats:
        """Log odds less the stratum's intercept, so that only differences within a stratum have a meaning.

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
        >>> fit = cl.conditional("case ~ spontaneous + induced", cl.read("examples/infert.csv"), strata="stratum")
        >>> fit.linear_predictor({"spontaneous": [1, 0], "induced": 0}).round(2).tolist()
        [1.99, 0.0]
        """
        rows, offsets = new_rows(self._given, new, offset)
        # The intercepts absorb what is constant within strata, and in the rows used every aliased column.
        absorbed = [column for column, alias in self._basis.aliases.items() if new is None or not alias.relation]
        rows = rows * ~np.isin(np.arange(rows.shape[1]), absorbed)
        return self._inference.estimates(rows if new is None else self._inference.reduced(rows)) + offsets

    def predict(self, new: Any = None, offset: Any = None, *, strata: Any = None, events: int | None = None) -> Floats:
        """Each member's probability of the event, given its stratum's number of events. It is not a risk.

        Parameters
        ----------
        new : DataFrame, dict or array_like, optional
            Covariate values. By default the rows used in the fit.
        offset : str or array_like, optional
            The offset of these rows, unless they have the columns that the fit's offset named.
        strata : str, list of str or array_like, optional
            The sets of new rows, unless they have the fit's strata columns.
        events : int, optional
            The number of events in every stratum. By default it is counted from the outcome column.

        Returns
        -------
        ndarray
            One for each row, and for a grouped row that of one trial; NaN where a value is missing or the limit is
            undetermined.

        Examples
        --------
        >>> import certlogit as cl
        >>> fit = cl.conditional("case ~ spontaneous + induced", cl.read("examples/infert.csv"), strata="stratum")
        >>> fit.predict({"spontaneous": [1, 0, 0], "induced": [0, 1, 0], "stratum": 1}, events=1).round(2).tolist()
        [0.59, 0.33, 0.08]

        If one of these three is a case, it is most likely the first.
        """
        if new is None and offset is None and strata is None and events is None:
            return self._fitted()[: self.nobs]
        rows, offsets = new_rows(self._given, new, offset)
        sets = read_strata(self._given, self._options, new, rows.sum(axis=1) + offsets, strata, events)
        probabilities = np.full(len(rows), np.nan)
        probabilities[sets.rows] = member_probabilities(self._inference, rows[sets.rows], offsets[sets.rows], sets)
        return probabilities

    @cached_property
    def _given(self) -> Design:
        return take_rows(self.design, np.arange(len(self.design.matrix)) < self.nobs)

    def _fitted(self) -> Floats:
        """Separated rows and strata with one outcome are certain; the others are those of the limiting fit."""
        likelihood = self._inference.likelihood
        free = self._informative if self._penalized else self._informative & ~self.existence._separated_in_design
        probabilities = self.design.successes / self.design.totals
        probabilities[free] = cast(ConditionalObjective, likelihood.objective).probabilities(likelihood.point[None])[0]
        return probabilities

    def _refit(self, design: Design) -> "ConditionalFit":
        return ConditionalFit(design, self._penalized)

    def _background(self) -> Statements:
        own = {Topic.CONDITIONING: self._conditioning(), Topic.NOTES: wording.event_notes(self._core, self._basis)}
        return super()._background() | own

    def _conditioning(self) -> list[str]:
        counts, source = self.strata_counts, self.design.source
        total = sum(counts.values())
        reasons = {"no_events": "no event", "only_events": "only events", "concordant": "equal covariates throughout"}
        idle = [f"{counts[name]:,} with {words}" for name, words in reasons.items() if counts[name]]
        return [
            f"The number of events is fixed in each stratum of {listing(source.strata)}. That removes "
            f"{count(total, 'intercept')} and the effect of anything constant within strata.",
            Caution(
                f"No information comes from {total - counts['informative']:,} of {count(total, 'stratum', 'strata')}: "
                f"{listing(idle)}."
            )
            if idle
            else "Every stratum carries information.",
            "That the odds ratios are common to all strata is an assumption.",
        ]

    def _objective_sentences(self) -> list[str]:
        if not self._penalized:
            return likelihood_sentences(self, "exact conditional log likelihood")
        return [
            "Maximised the exact conditional log likelihood plus half the log determinant of its information (Firth's "
            f"penalty): {number(self.penalized_llf, 6)}, of which the log likelihood is {number(self.llf, 6)}."
        ]


def conditional(
    formula: str | None = None,
    data: Any = None,
    strata: Any = None,
    *,
    X: Any = None,
    y: Any = None,
    firth: bool = False,
    trials: Any = None,
    weights: Any = None,
    weight_type: str | None = None,
    set_weights: Any = None,
    offset: Any = None,
    event: Any = None,
    reference: Mapping[str, Any] | None = None,
    starts: int = 0,
) -> ConditionalFit:
    """Conditional logistic regression for matched sets or strata of any size, by the exact likelihood.

    A coefficient whose estimate does not exist is inf, -inf or NaN.

    Parameters
    ----------
    formula : str, optional
        The model, such as "y ~ x + age".
    data : DataFrame or dict, optional
        The columns that the formula names.
    strata : str, list of str or array_like
        What marks the sets: a column, several columns or an array.
    X : array_like, optional
        The covariates, in place of a formula.
    y : array_like, optional
        The outcome, with `X`.
    firth : bool, default False
        Add Firth's penalty, which keeps the estimate finite.
    trials : str, int or array_like, optional
        Numbers of trials. The outcome then counts successes.
    weights : str or array_like, optional
        Whole numbers that repeat a row within its stratum.
    weight_type : {"frequency"}, optional
        Confirms that the weights are counts, where their values suggest otherwise.
    set_weights : str or array_like, optional
        Whole numbers that repeat whole strata.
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
    ConditionalFit
        The fit. Its `summary` tells the whole answer.

    Examples
    --------
    >>> import certlogit as cl
    >>> pairs = {"set": [1, 1, 2, 2, 3, 3], "case": [1, 0, 1, 0, 1, 0], "exposed": [1, 0, 1, 0, 0, 1]}
    >>> cl.conditional("case ~ exposed", pairs, strata="set").tidy()["odds_ratio"].round(6).tolist()
    [2.0]

    The case alone is exposed in two pairs, and the control alone in one.
    """
    if strata is None:
        raise InputError("conditional needs strata=: the column, columns or array that marks the matched sets.")
    if not isinstance(firth, bool | np.bool_):
        raise InputError(f"firth must be True or False, but it is {firth!r:.60}.")
    options = {"strata": strata, "trials": trials, "weights": weights, "event": event}
    weighting: dict[str, Any] = {"weight_type": weight_type, "set_weights": set_weights}
    design = build_design(formula, data, X=X, y=y, offset=offset, reference=reference, **options, **weighting)
    named = {key: value for key, value in options.items() if isinstance(value, str | int | float | np.generic)}
    return ConditionalFit(design, bool(firth), starts, named)
