"""The sentences and the table of a fit's summary."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from certlogit._base.arrays import Flags, Floats
from certlogit._base.tails import chi2_log_tail, chi2_tail
from certlogit._base.text import Caution, count, listing, number, p_value, percent, ratio
from certlogit._design.basis import Basis
from certlogit._design.design import Design
from certlogit._families.family import Penalty

FEW_EVENTS = 10  # for each coefficient
LARGE_SAMPLE = "Their coverage rests on a large-sample approximation."
APPROXIMATE = "Their coverage rests on a large-sample approximation; coverage() measures it for this design."


def wald_intervals(alpha: float) -> list[str]:
    return [f"{percent(alpha)} Wald intervals and tests, which are poor in small or separated data.", APPROXIMATE]


def profile_intervals(
    alpha: float, penalty: Penalty, proved: Flags, gaps: Mapping[str, list[tuple[float, float]]]
) -> list[str]:
    kind = f"{penalty.value}likelihood"
    sentences = [f"{percent(alpha)} profile {kind} intervals, and {kind} ratio tests."]
    if not proved.all():
        sentences.append(
            f"{(~proved).sum()} of the {proved.size} limits are not proved outermost, but screened or searched."
        )
    for name, stretches in gaps.items():
        rejected = listing(f"{number(low)} to {number(high)}" for low, high in stretches)
        sentences.append(
            Caution(f"The interval of {name} is the hull of a region with gaps: the test rejects {rejected}.")
        )
    return [*sentences, APPROXIMATE]


def event_notes(design: Design, basis: Basis) -> list[str]:
    events, others = float(design.successes.sum()), float((design.totals - design.successes).sum())
    slopes = sum(column != design.intercept for column in basis.kept)
    if not events or not others:
        what = "There are no events" if not events else "Every observation is an event"
        return [f"{what}, so the data say nothing about any odds ratio: a finite one comes from a penalty alone."]
    if min(events, others) < FEW_EVENTS * slopes:
        fewer = count(round(min(events, others), 2), "event" if events <= others else "non-event")
        return [f"Few events per coefficient ({fewer} for {slopes}): expect imprecise estimates."]
    return []


def tidy_columns(estimates: Floats, errors: Floats, limits: Floats, statistics: Floats) -> dict[str, Floats]:
    lower, upper = limits.T
    columns = {"estimate": estimates, "std_error": errors, "lower": lower, "upper": upper, "statistic": statistics}
    columns |= {"p_value": chi2_tail(statistics), "log_p": chi2_log_tail(statistics)}
    with np.errstate(over="ignore"):
        return columns | {"odds_ratio": np.exp(estimates), "or_lower": np.exp(lower), "or_upper": np.exp(upper)}


def coefficient_table(table: pd.DataFrame, alpha: float, aliased: Collection[str]) -> list[list[str]]:
    lower, upper = f"{percent(alpha)} low", "high"
    rows = [["Term", "Coef.", "Std. err.", lower, upper, "Odds ratio", lower, upper, "p"]]
    for row in table.to_dict("records"):
        if row["term"] in aliased:
            rows.append([row["term"], "aliased", *[""] * 7])
            continue
        logs = [number(row[name]) for name in ("estimate", "std_error", "lower", "upper")]
        ratios = [ratio(row[name]) for name in ("odds_ratio", "or_lower", "or_upper")]
        rows.append([row["term"], *logs, *ratios, p_value(row["p_value"], row["log_p"])])
    return rows
