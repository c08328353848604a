"""Coverage and bias as a result."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from certlogit._base.arrays import Flags, Floats
from certlogit._base.result import Result, Statements, Topic
from certlogit._base.text import count, listing, number, percent
from certlogit._coverage.tallies import Figures
from certlogit._coverage.truths import Truths

PROPER_NAMES = ("wald", "blaker")
ROWS_SHOWN = 11  # of a longer grid, in a summary


class Study(NamedTuple):
    figures: Figures  # each is G x d
    always_finite: Flags  # by term
    exact: bool
    outcomes: int


def _figure(name: str, meaning: str) -> Any:
    return property(lambda self: self._by_term(self._columns[name]), doc=meaning)


class Coverage(Result):
    """The real coverage and bias of an analysis, as `coverage` returns them.

    Each figure is a Series by term, or a DataFrame with a row for each point of a grid. For an odds ratio it is a
    number, or a Series.

    Attributes
    ----------
    result : Result
        The result whose design was studied.
    terms : list of str
        Its terms.
    interval : str
        The method of the intervals.
    alpha : float
        One minus their nominal level.
    exact : bool
        Whether the outcomes were enumerated, and not simulated.
    outcomes : int
        How many there were.
    seed : int
        The seed of a simulation.

    Examples
    --------
    >>> import certlogit as cl
    >>> found = cl.coverage(cl.odds_ratio([[3, 1], [1, 3]]), [1, 4], interval="mid-p")
    >>> found.exact, found.coverage.round(3).to_dict()
    (True, {1.0: 0.971, 4.0: 0.966})
    """

    kind = "coverage"
    coverage = _figure("coverage", "The probability that the interval holds the true value.")
    miss_below = _figure("miss_below", "The probability that the whole interval lies below the true value.")
    miss_above = _figure("miss_above", "The probability that the whole interval lies above the true value.")
    no_interval = _figure("no_interval", "The probability of no interval, as with Wald's for an infinite estimate.")
    bias = _figure("bias", "The mean error on the log scale; NaN where an infinite estimate is possible.")
    infinite = _figure("infinite", "The probability that the estimate is infinite or undetermined.")
    finite_bias = _figure("finite_bias", "The mean error on the log scale, given that the estimate is finite.")
    coverage_error = _figure("coverage_error", "The Monte Carlo standard error of `coverage`; 0 where it is exact.")
    bias_error = _figure("bias_error", "The Monte Carlo standard error of `bias` and `finite_bias`.")
    truth = _figure("truth", "The true values.")

    def __init__(
        self, result: Result, terms: list[str], truths: Truths, interval: str, alpha: float, study: Study, seed: int
    ) -> None:
        self.result, self.terms, self.interval, self.alpha, self.seed = result, terms, interval, alpha, seed
        self.exact, self.outcomes, self._grid = study.exact, study.outcomes, truths.grid
        self._along, self._interval_name = truths.along, interval.title() if interval in PROPER_NAMES else interval
        self._on_ratio_scale = result.kind == "odds_ratio"
        self._is_fit = result.kind not in ("odds_ratio", "exact")
        figures = study.figures._asdict()
        bias = np.where(study.always_finite, figures["finite_bias"], np.nan)
        columns = {"truth": truths.values} | dict(list(figures.items())[:4]) | {"bias": bias} | figures
        self._estimable = ~np.isin(terms, list(getattr(result, "aliased", ())))
        self._columns: dict[str, Floats] = {
            name: values if name.startswith("nonexistence") else np.where(self._estimable, values, np.nan)
            for name, values in columns.items()
        }

    @property
    def title(self) -> str:
        along = f", along {listing(self.varied)}" if self._is_fit and self.varied else ""
        return f"Coverage of {percent(self.alpha)} {self._interval_name} intervals{along}"

    @property
    def varied(self) -> list[str]:
        """The terms that the grid is for."""
        return list(self._along) or self._moving

    @property
    def _moving(self) -> list[str]:
        return [term for term, span in zip(self.terms, np.ptp(self._columns["truth"], axis=0), strict=True) if span > 0]

    @property
    def nonexistence(self) -> Any:
        """The probability that the ordinary estimate does not exist; for exact regression, that of each term."""
        return self._by_term(self._columns["nonexistence"], single=self._is_fit)

    def tidy(self, alpha: float = 0.05, method: str | None = None) -> pd.DataFrame:
        """All the figures, with a row for each true value and term.

        Parameters
        ----------
        alpha, method : optional
            Ignored: the level and the method are those that were measured.

        Returns
        -------
        DataFrame
            The columns `point`, `term` and `truth`, and one for each figure, under the name of its property.

        Examples
        --------
        >>> import certlogit as cl
        >>> found = cl.coverage(cl.odds_ratio([[3, 1], [1, 3]]), [1, 4], interval="mid-p")
        >>> found.tidy()[["truth", "coverage", "infinite"]].round(3)
           truth  coverage  infinite
        0    1.0     0.971     0.029
        1    4.0     0.966     0.134
        """
        points = len(self._columns["truth"])
        keys = {"point": np.repeat(np.arange(points), len(self.terms)), "term": self.terms * points}
        return pd.DataFrame(keys | {name: values.ravel() for name, values in self._columns.items()})

    def verdict(self) -> str:
        """The lowest coverage, in words.

        Returns
        -------
        str
            One sentence.

        Examples
        --------
        >>> import certlogit as cl
        >>> found = cl.coverage(cl.odds_ratio([[3, 1], [1, 3]]), [1, 4], interval="mid-p")
        >>> print(found.verdict())
        At the true values tried, the lowest coverage of the 95% mid-p interval is 96.62%,
        where the true odds ratio is 4.00.
        """
        table = self.tidy().dropna(subset="coverage")
        if table.empty:
            return "No coefficient can be estimated, so there is no interval to cover anything."
        table = table[table["term"].isin(self.varied)] if self.varied else table
        worst = table.iloc[table["coverage"].argmin()]
        error = "" if self.exact else f" (Monte Carlo error {_share(worst['coverage_error'])})"
        what = "odds ratio" if self._on_ratio_scale else f"coefficient of {worst['term']}"
        return (
            f"At the true values tried, the {'lowest ' * (len(table) > 1)}coverage of the {percent(self.alpha)} "
            f"{self._interval_name} interval is {_share(worst['coverage'])}{error}, where the true "
            f"{what} is {number(worst['truth'], 3)}."
        )

    def statements(self, alpha: float = 0.05, method: str | None = None) -> Statements:
        result: Any = self.result
        design = result._layout.design if self._on_ratio_scale else result.design
        weighting = design.source.weighting if design else ()
        return {
            Topic.DATA: [f"The design is that of this result: {self.result.title}.", *weighting, *self._sampling()],
            Topic.COVERAGE: [self.verdict()],
            Topic.NOTES: self._notes(),
        }

    def _sampling(self) -> list[str]:
        if not self._is_fit:
            fixed = "the margins" if self._on_ratio_scale else "the other sufficient statistics, as they were observed"
            return [f"The figures are exact: sums over the distribution of the statistic, given {fixed}."]
        if self.exact:
            sentences = [
                f"The figures are exact: all {self.outcomes:,} values of the sufficient statistic were fitted."
            ]
        else:
            shared = ", which the true values share" * self._grid
            sentences = [
                f"The figures are simulated, from {count(self.outcomes, 'outcome')}{shared} (seed {self.seed})."
            ]
        truth = zip(self.terms, self._columns["truth"][0], strict=True)
        held = [f"{term} = {number(value)}" for term, value in truth if term not in self._moving and np.isfinite(value)]
        if self._moving != self.varied:
            sentences.append("The intercept moves along, to keep the event rate about the same.")
        return sentences + [f"Held fixed: {listing(held, most=20)}."] * bool(held and self.varied)

    def _notes(self) -> list[str]:
        notes = [
            "'Below' and 'above' are intervals wholly on that side of the truth. 'Separated' is the probability that "
            "the ordinary estimate does not exist."
        ]
        if np.isnan(self._columns["bias"][:, self._estimable]).any():
            notes.append("Where an estimate can be infinite it has no bias; * marks the mean error of the finite ones.")
        if self._on_ratio_scale:
            notes.append("Errors are on the log scale.")
        if (worst := np.nan_to_num(self._columns["no_interval"]).max()) > 0:
            cause = "an estimate that is not finite, or " * (self.interval == "wald") + "a fit that would fail"
            notes.append(f"With probability up to {_share(worst)} there is no interval ({cause}). That is a miss.")
        if len(self._columns["truth"]) > ROWS_SHOWN:
            notes.append(f"The table shows {ROWS_SHOWN} of {len(self._columns['truth']):,} true values.")
        return notes

    def _table(self, alpha: float, method: str | None) -> list[list[str]]:
        table = self.tidy().dropna(subset="coverage")
        points = np.linspace(0, len(self._columns["truth"]) - 1, ROWS_SHOWN).round()
        table = table[table["point"].isin(points) & table["term"].isin(self.varied or self.terms)]
        errors = [] if self.exact else ["MC error"]
        rows = [["Term", "Truth", "Coverage", *errors, "Below", "Above", "Bias", *errors, "Separated"]]
        for row in table.sort_values("term", key=lambda terms: terms.map(self.terms.index), kind="stable").to_dict(
            "records"
        ):
            shares = ["coverage", *["coverage_error"] * len(errors), "miss_below", "miss_above"]
            bias = number(row["finite_bias"], 3) + "*" * bool(np.isnan(row["bias"]) and np.isfinite(row["finite_bias"]))
            cells = [*(_share(row[name]) for name in shares), bias, *[number(row["bias_error"], 2)] * len(errors)]
            rows.append([row["term"], number(row["truth"]), *cells, _share(row["nonexistence"])])
        return rows

    def _by_term(self, values: Floats, single: bool = False) -> Any:
        if single or self._on_ratio_scale:
            return pd.Series(values[:, 0], self._points) if self._grid else float(values[0, 0])
        return pd.DataFrame(values, self._points, self.terms) if self._grid else pd.Series(values[0], self.terms)

    @property
    def _points(self) -> "pd.Index[Any]":
        """A grid is indexed by its true values if one term varies, and is numbered otherwise."""
        if len(varied := self.varied or self.terms) > 1:
            return pd.RangeIndex(len(self._columns["truth"]), name="point")
        return pd.Index(self._columns["truth"][:, self.terms.index(varied[0])], name="truth")

    def certificate(self, alpha: float | None = None, method: str | None = None) -> dict[str, Any]:
        """The certificate of the result whose design was studied. It makes no claim about coverage.

        Parameters
        ----------
        alpha : float, optional
            One minus the confidence level. By default that of the study.
        method : str, optional
            The method of the limits and tests. By default the result's own.

        Returns
        -------
        dict
            JSON values, for `json.dump` and `verify`.

        Examples
        --------
        >>> import certlogit as cl
        >>> found = cl.coverage(cl.odds_ratio([[3, 1], [1, 3]]), [1, 4], interval="mid-p")
        >>> cl.verify(found.certificate()).kind
        'odds_ratio'
        """
        return self.result.certificate(self.alpha if alpha is None else alpha, method)

    def _problem(self) -> dict[str, Any]:
        return self.result._problem()

    def _claims(self, alpha: float, method: str | None) -> dict[str, Any]:
        return self.result._claims(alpha, method)


def _share(probability: float) -> str:
    """A percentage that is 0 or 100 only if it is so."""
    if probability in (0, 1):
        return f"{probability:.0%}"
    return "<0.01%" if probability < 5e-5 else ">99.99%" if probability > 1 - 5e-5 else f"{probability:.2%}"
