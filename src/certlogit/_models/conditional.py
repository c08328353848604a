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
        """Log odds less the stratum's intercept: only differences within a stratum have a meaning."""
        rows, offsets = new_rows(self._given, new, offset)
        # The intercepts absorb what is constant within strata, and in the rows used every aliased column.
        absorbed = [column for column, alias in self._basis.aliases.items() if new is None or not alias.relation]
        rows = rows * ~np.isin(np.arange(rows.shape[1]), absorbed)
        return self._inference.estimates(rows if new is None else self._inference.reduced(rows)) + offsets

    def predict(self, new: Any = None, offset: Any = None, *, strata: Any = None, events: int | None = None) -> Floats:
        """Each member's probability of the event, given its stratum's total; for a grouped row, that of one trial.

        New rows need the fit's strata columns or `strata=`, and its outcome column or `events=`, the total of every
        stratum. The result is NaN where a value is missing or the limit is undetermined.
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
    """Fit the exact conditional likelihood to matched sets or strata of any size.

    `strata` is a column, several columns or an array. `weights` repeat a row within its stratum, and `set_weights`
    repeat whole strata. A coefficient whose estimate does not exist is inf, -inf or NaN; `firth=True` adds the penalty
    that keeps it finite, and `starts` then asks for at least so many starts in the search for other maxima.

    >>> pairs = {"set": [1, 1, 2, 2, 3, 3], "case": [1, 0, 1, 0, 1, 0], "exposed": [1, 0, 1, 0, 0, 1]}
    >>> conditional("case ~ exposed", pairs, strata="set").tidy()["odds_ratio"].round(6).tolist()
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
