"""The odds ratios of any result, as the report's sentences and its forest plot show them."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from certlogit._base.result import Result
from certlogit._base.text import ratio
from certlogit._exact.regression.result import ExactRegression
from certlogit._exact.tables.odds_ratio import OddsRatio
from certlogit._exact.tables.words import SMALLEST_STRATUM as SMALLEST_STRATUM
from certlogit._exact.tables.words import STRATA_SHOWN
from certlogit._inference.model import Model
from certlogit._inference.new_rows.shapes import curved_columns
from certlogit._paper.publication import FIXED, PublicationTable
from certlogit._report.meanings import meanings


class Effect(NamedTuple):
    """On the log scale, which does not overflow."""

    name: str
    estimate: float
    lower: float
    upper: float
    median: float = math.nan  # the median-unbiased estimate, where the method has one
    main: bool = True  # False for one stratum
    meaning: str = ""  # where the name alone would be taken for the odds ratio of one unit or level

    @property
    def label(self) -> str:
        return f"{self.name}, {self.meaning}" if self.meaning else self.name

    @property
    def numbers(self) -> str:
        if math.isnan(self.estimate):
            return "no estimate"
        if self.lower == self.upper == 0:
            return FIXED
        limits = "no interval" if math.isnan(self.lower) else f"{shown(self.lower)} to {shown(self.upper)}"
        return f"{shown(self.estimate)} ({limits})"


def shown(log_ratio: float) -> str:
    """An odds ratio from its logarithm."""
    if math.isinf(log_ratio):
        return "∞" if log_ratio > 0 else "0"
    return ratio(math.exp(log_ratio), 3) if abs(log_ratio) < 700 else f"exp({log_ratio:.4g})"


def effects(result: Result, alpha: float, method: str | None, intercept: bool = False) -> list[Effect]:
    """The intercept is odds and no ratio, so it is left out unless it is wanted or alone."""
    table = result.tidy(alpha, method)
    if isinstance(result, OddsRatio):
        ((estimate, lower, upper, median),) = _logs(table[["estimate", "lower", "upper", "median_unbiased"]])
        return [Effect(table["term"][0], estimate, lower, upper, median)]
    if not {"term", "estimate", "lower", "upper", "odds_ratio"} <= {*table}:
        return []
    columns = table.reindex(columns=["estimate", "lower", "upper", "median_unbiased"]).to_numpy().tolist()
    meant = meanings(result.design) if isinstance(result, Model | ExactRegression) else {}
    rows = zip(table["term"], columns, strict=True)
    found = [Effect(name, *row)._replace(meaning=meant.get(name, "")) for name, row in rows]
    return [effect for effect in found if intercept or effect.name != intercept_of(result)] or found


def readable_effects(result: Result, alpha: float, method: str | None) -> list[Effect]:
    """Without the columns of a spline or a polynomial, which mean nothing one by one."""
    hidden = unreadable(result)
    return [effect for effect in effects(result, alpha, method) if effect.name not in hidden]


def unreadable(result: Result) -> dict[str, list[str]]:
    return curved_columns(result.design) if isinstance(result, Model | ExactRegression) else {}


def table_effects(table: PublicationTable, alpha: float, method: str | None) -> dict[str, list[Effect]]:
    """The adjusted comparisons of a publication table, by covariate."""
    found: dict[str, list[Effect]] = {}
    for covariate, rows in table.tidy(alpha, method).groupby("covariate", sort=False):
        references, compared = rows["level"][rows["role"] == "reference"], rows[rows["role"] == "comparison"]
        numbers = _logs(compared[["odds_ratio", "or_lower", "or_upper"]])
        for level, subgroup, (estimate, lower, upper) in zip(
            compared["level"], compared["subgroup"], numbers, strict=True
        ):
            name = rows["label"].iloc[0] + (f": {level} against {references.iloc[0]}" if len(references) else "")
            effect = Effect(name + f", at {subgroup}" * bool(subgroup), estimate, lower, upper)
            found.setdefault(str(covariate), []).append(effect)
    return found


def intercept_of(result: Result) -> str | None:
    design = getattr(result, "design", None)
    return None if design is None or design.intercept is None else str(design.names[design.intercept])


def shows_strata(result: Result) -> bool:
    """Whether each stratum's own table is fit to be passed around."""
    if not isinstance(result, OddsRatio):
        return False
    sizes = result._layout.cells.sum(axis=1)
    return 1 < len(sizes) <= STRATA_SHOWN and bool(sizes.min() >= SMALLEST_STRATUM)


def stratum_effects(result: OddsRatio, alpha: float, method: str | None) -> list[Effect]:
    table = result.by_stratum(alpha, method)
    rows = zip(table.index, _logs(table[["estimate", "lower", "upper"]]), strict=True)
    return [Effect(f"Stratum {name}", estimate, lower, upper, main=False) for name, (estimate, lower, upper) in rows]


def _logs(ratios: ArrayLike) -> list[list[float]]:
    with np.errstate(divide="ignore"):
        logs: list[list[float]] = np.log(np.asarray(ratios, dtype=float)).tolist()
    return logs
