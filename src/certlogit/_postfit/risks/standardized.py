"""Standardised risks: what a population's risk would be with everyone's exposure set to each of some values."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from certlogit._base.arrays import Floats
from certlogit._base.errors import InputError, LimitError
from certlogit._base.result import Statements
from certlogit._base.tails import chi2_log_tail, chi2_tail, critical_z
from certlogit._base.text import count, listing, number, p_value, percent, ratio
from certlogit._design.columns import Column
from certlogit._design.design import Design
from certlogit._design.table import Table
from certlogit._inference.base_fit import BaseFit
from certlogit._inference.new_rows import settings as st
from certlogit._inference.new_rows.new_data import new_offsets
from certlogit._postfit.curves import quantiles
from certlogit._postfit.risks.averages import Average, less, measures_at
from certlogit._postfit.risks.extremes import Region, Smooth
from certlogit._postfit.risks.individual import MEASURED, SAMPLED, RiskResult

MOST_CELLS = 3 * 10**8  # settings times rows times columns, all of which are held


class Population(NamedTuple):
    variables: dict[str, Column] | None  # None for the rows of the fit
    offsets: Floats
    weights: Floats
    words: str


class StandardizedRisks(RiskResult):
    """A population's mean risk under each setting, and its difference from and ratio to that under the first.

    Attributes
    ----------
    settings : list of dict
        The covariate values that were set for everyone.
    fit : Fit
        What the risks come from: for a Firth fit, its calibrated refit.
    calibration : str
        "flac", "flic" or "none".

    Examples
    --------
    >>> import certlogit as cl
    >>> fit = cl.firth("infection ~ diabetes + age", cl.read("examples/cohort.csv"))
    >>> standard = fit.standardized_risks("diabetes")
    >>> standard.ratios["estimate"].round(2).tolist()
    [2.18]

    With the cohort's ages, the risk would be 2.18 times as high if all had diabetes as if none had.
    """

    kind = "standardized_risks"

    def __init__(
        self,
        fit: BaseFit,
        exposure: Any,
        values: Any,
        population: Any,
        weights: Any,
        offset: Any,
        calibration: str | None,
    ) -> None:
        super().__init__(fit, calibration)
        self.settings = _read_settings(self.design, exposure, values)
        self._people = people = _read_population(self.design, self.settings[0], population, weights, offset)
        if len(self.settings) * len(people.weights) * len(self.design.names) > MOST_CELLS:
            raise LimitError(f"Settings times rows times columns may be at most {MOST_CELLS:,}. Use fewer settings.")
        self._obstacles: dict[str, str] = {}
        self._averages, risks = [], []
        for setting in self.settings:
            rows, products = _rows(self.design, people, setting)
            own = st.offsets_at(self.design, [setting]) if offset is None else None
            offsets = people.offsets if own is None else np.repeat(own, len(rows))
            log_odds = self.fit._combine(st.Differences.of_rows(rows, products)._replace(shifts=offsets))
            self._obstacles |= {st.describe(setting): why for why in log_odds.obstacles.values()}
            rows = self.fit._inference.reduced(self.fit._widened(rows))
            self._averages.append(Average(rows, offsets, people.weights))
            risks.append(min(people.weights @ expit(log_odds.estimates), 1))
        self._risks = np.array(risks)
        self._limiting = self.fit._inference.separated or bool(np.isinf(self.fit.params).any())
        self._tidied: dict[tuple[float, str], pd.DataFrame] = {}

    @property
    def title(self) -> str:
        return f"Standardised risks by {listing(self.settings[0])}"

    def tidy(self, alpha: float = 0.05, method: str | None = None) -> pd.DataFrame:
        """The risks, their differences and their ratios, with limits and tests.

        Parameters
        ----------
        alpha : float, default 0.05
            One minus the confidence level.
        method : {"profile", "wald"}, optional
            The kind of interval: by profile unless given, but always Wald's after FLIC.

        Returns
        -------
        DataFrame
            A row for each `measure` ("risk", "difference" or "ratio") and `setting`. The `estimate`, `lower` and
            `upper` are on that measure's own scale. A comparison also has `statistic`, `p_value` and `log_p`.

        Examples
        --------
        >>> import certlogit as cl
        >>> fit = cl.firth("infection ~ diabetes + age", cl.read("examples/cohort.csv"))
        >>> standard = fit.standardized_risks("diabetes")
        >>> standard.tidy()[["measure", "setting", "estimate"]].round(3)
              measure       setting  estimate
        0        risk  diabetes = 0     0.050
        1        risk  diabetes = 1     0.109
        2  difference  diabetes = 1     0.059
        3       ratio  diabetes = 1     2.181
        """
        key = critical_z(alpha), self._method(method)
        if key not in self._tidied:
            names, risks = [st.describe(setting) for setting in self.settings], self._risks
            with np.errstate(all="ignore"):
                estimates = np.concatenate([risks, risks[1:] - risks[0], risks[1:] / risks[0]])
            limits, statistics = self._inferred(*key, np.isfinite(estimates))
            self._tidied[key] = pd.DataFrame(
                {"measure": self._measures, "setting": [*names, *names[1:] * 2], "estimate": estimates}
                | {"lower": limits[:, 0], "upper": limits[:, 1], "statistic": statistics}
                | {"p_value": chi2_tail(statistics), "log_p": chi2_log_tail(statistics)}
            )
        return self._tidied[key].copy()

    @property
    def risks(self) -> pd.DataFrame:
        """By setting: the estimate with its 95% limits."""
        return self._measure("risk")[["estimate", "lower", "upper"]]

    @property
    def differences(self) -> pd.DataFrame:
        """Each setting's risk less that of the first."""
        return self._measure("difference")

    @property
    def ratios(self) -> pd.DataFrame:
        """Each setting's risk over that of the first."""
        return self._measure("ratio")

    def statements(self, alpha: float = 0.05, method: str | None = None) -> Statements:
        estimand = [f"The mean risk of {self._people.words}, with {listing(self.settings[0])} set for everyone."]
        how = "profile intervals and ratio tests; each limit is the outermost that a search found, which is not a proof"
        if self._method(method) == "wald":
            how = "Wald intervals and tests, on the logit of a risk, the atanh of a difference and the log of a ratio"
        intervals = [f"{percent(alpha)} {how}.", "The population's covariates are taken as fixed.", MEASURED]
        notes = [f"The risk at {name} is not estimable: in the data {why}." for name, why in self._obstacles.items()]
        if self._limiting:
            remedy = "calibration='none'" if self.fit.kind == "firth" else "a Firth fit"
            notes.append(f"Some estimates are infinite, so the risks are limits and have no intervals. Use {remedy}.")
        return self._told([*estimand, *self._calibration_sentences()], intervals, [*notes, SAMPLED])

    def _table(self, alpha: float, method: str | None) -> list[list[str]]:
        rows, first = [["", "Estimate", f"{percent(alpha)} low", "high", "p"]], st.describe(self.settings[0])
        for row in self.tidy(alpha, method).to_dict("records"):
            shown, compared = ratio if row["measure"] == "ratio" else number, row["measure"] != "risk"
            name = f"{row['measure'].capitalize()}, {row['setting']}" + f" against {first}" * compared
            cells = [shown(row[key]) for key in ("estimate", "lower", "upper")]
            rows.append([name, *cells, p_value(row["p_value"], row["log_p"]) if compared else ""])
        return rows

    def _measure(self, measure: str) -> pd.DataFrame:
        frame = self.tidy()
        return frame[frame["measure"] == measure].set_index("setting")[["estimate", "lower", "upper", "p_value"]]

    @cached_property
    def _measures(self) -> Any:
        size = len(self.settings)
        return np.repeat(["risk", "difference", "ratio"], [size, size - 1, size - 1])

    def _inferred(self, z: float, method: str, usable: Any) -> tuple[Floats, Floats]:
        limits, statistics = np.full((len(usable), 2), np.nan), np.full(len(usable), np.nan)
        inference, (base, *others), measures = self.fit._inference, self._averages, self._measures
        if self._limiting or not usable.any():
            return limits, statistics
        functions: list[Smooth] = [each.log_odds for each in self._averages]
        functions += [less(each.risk, base.risk) for each in others]
        functions += [less(each.log_risk, base.log_risk) for each in others]
        functions = [function for function, flag in zip(functions, usable, strict=True) if flag]
        if method == "wald":
            limits[usable], statistics[usable] = self._wald(functions, measures[usable] == "difference", z)
        else:
            region = Region(inference)
            limits[usable] = region.limits(functions, lambda at: measures_at(self._averages, at)[usable], z**2 / 2)
            for at in np.flatnonzero(usable[measures == "difference"]):
                statistic = region.zero_statistic(less(others[at].log_odds, base.log_odds))
                statistics[len(self.settings) + at :: len(others)] = statistic
        statistics[measures == "risk"] = np.nan
        with np.errstate(over="ignore"):
            scales = [(measures == name)[:, None] for name in ("risk", "ratio")]
            return np.select(scales, [expit(limits), np.exp(limits)], limits), statistics

    def _wald(self, functions: list[Smooth], bounded: Any, z: float) -> tuple[Floats, Floats]:
        inference = self.fit._inference
        values, gradients = map(np.array, zip(*(each(inference.coefficients) for each in functions), strict=True))
        errors = inference.standard_errors(gradients)
        with np.errstate(all="ignore"):
            errors[bounded] /= 1 - values[bounded] ** 2
            values[bounded] = np.arctanh(values[bounded])
            limits = values[:, None] + errors[:, None] * np.array([-z, z])
            return np.where(bounded[:, None], np.tanh(limits), limits), np.where(values == 0, 0, (values / errors) ** 2)


def _read_settings(design: Design, exposure: Any, values: Any) -> list[dict[str, Any]]:
    if isinstance(exposure, str):
        st.check_variable(design, exposure)
        if values is not None and (isinstance(values, str) or not np.iterable(values)):
            values = [values]
        if values is None and (values := st.levels_of(design, exposure)) is None:
            low, high = map(st.shown, quantiles(design, exposure, [0.25, 0.75]))
            raise InputError(f"{exposure!r} is continuous, so give the values to compare, such as [{low}, {high}].")
        exposure = [{exposure: value} for value in values]
    elif values is not None or isinstance(exposure, Mapping) or not np.iterable(exposure):
        raise InputError("Name the exposure, with its values if it is continuous, or give a list of settings as dicts.")
    settings = [st.read_setting(design, setting) for setting in exposure]
    if not settings or not settings[0] or any(setting.keys() != settings[0].keys() for setting in settings):
        raise InputError("Give at least one setting, and the same covariates in each.")
    for name in settings[0]:
        st.check_variable(design, name)
    return settings


def _read_population(design: Design, setting: dict[str, Any], given: Any, weights: Any, offset: Any) -> Population:
    if given is None:
        if weights is not None:
            raise InputError("weights= belongs to population=. The rows of the fit count as often as they were seen.")
        words = f"the {count(float(design.totals.sum()), 'observation')} of the fit"
        offsets = new_offsets(design, None, offset, len(design.matrix))
        return Population(None, offsets, design.totals / design.totals.sum(), words)
    table = Table(given)
    columns = [table.column(name) for name in design.source.variables if name not in setting]
    counts = table.argument("weights", np.ones(table.length) if weights is None else weights)
    if gaps := [column.name for column in [*columns, counts] if column.missing is not None]:
        raise InputError(f"The population has missing values in {listing(gaps)}. Leave those rows out, or impute them.")
    if counts.kind != "number" or (counts.values < 0).any() or not 0 < counts.floats().sum() < np.inf:
        raise InputError("The population needs rows, with finite weights that are not negative and not all zero.")
    used, shares = np.flatnonzero(counts.values), counts.floats() / counts.floats().sum()
    offsets = new_offsets(design, given, offset, table.length)[used]
    words = f"the given population of {count(table.length, 'row')}"
    return Population({column.name: column.take(used) for column in columns}, offsets, shares[used], words)


def _rows(design: Design, people: Population, setting: dict[str, Any]) -> st.Coded:
    length = len(people.weights)
    if people.variables is not None:
        return st.code_terms(design, design.source.terms, people.variables | st.repeated(setting, length), length)
    terms = st.terms_with(design, setting)
    others = st.observed(design, [name for name in st.variables_in(design, terms) if name not in setting])
    changed = st.code_terms(design, terms, others | st.repeated(setting, length), length)
    rows, columns = design.matrix.copy(), [at for term in terms for at in term.columns]
    rows[:, columns] = changed.matrix[:, columns]
    products = {at: parts for at, parts in design.exact_factors.items() if at not in columns}
    return st.Coded(rows, products | dict(changed.products))
