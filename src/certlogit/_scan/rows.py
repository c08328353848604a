"""The rows of a scan's result."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from certlogit._base.arrays import Floats
from certlogit._base.tails import chi2_log_tail, chi2_tail
from certlogit._scan.job import Answers
from certlogit._scan.plan import ScanPlan

COUNTS = ("n", "events", "carriers", "carrier_events")


def label_columns(plan: ScanPlan, labels: Mapping[str, Sequence[Any]]) -> dict[str, Any]:
    """The first columns, which say what each row is about."""
    times = max(len(plan.terms), 1)
    columns = {
        plan.kind if key == "name" else key: [x for x in each for _ in range(times)] for key, each in labels.items()
    }
    return columns | ({"term": list(plan.terms) * len(labels["name"])} if plan.terms else {})


def result_rows(plan: ScanPlan, labels: Mapping[str, Sequence[Any]], answers: Answers) -> pd.DataFrame:
    """All columns but the last, `fdr`, which needs every row."""
    design, columns = plan.job.design, label_columns(plan, labels)
    whole = not ((design.totals % 1).any() or (design.successes % 1).any())
    columns |= {name: answers[name].astype(np.int64) if whole else answers[name] for name in COUNTS if name in answers}
    if "mean" in answers:
        columns |= {"frequency": answers["mean"] / 2} if "counted_allele" in labels else {"mean": answers["mean"]}
    limits = () if plan.job.drop is None else ("lower", "upper")
    columns |= {name: answers[name] for name in ("estimate", "std_error", *limits)}
    with np.errstate(over="ignore"):
        columns |= {"odds_ratio": np.exp(answers["estimate"])} | {f"or_{end}": np.exp(answers[end]) for end in limits}
    statistic = answers["statistic"]
    columns |= {"statistic": statistic, "p_value": chi2_tail(statistic)}
    columns |= {"neg_log10_p": 0.0 - chi2_log_tail(statistic) / np.log(10)}
    return pd.DataFrame(columns | {name: answers[name] for name in ("status", "optimum", "note")})


def false_discovery_rates(p_values: Floats, terms: int) -> Floats:
    """Benjamini and Hochberg's adjustment, for each term by itself, among the rows that have a p-value."""
    # SciPy's false_discovery_control gives the same, but importing scipy.stats adds half a second to every scan.
    adjusted = np.full(len(p_values), np.nan)
    for term in range(max(terms, 1)):
        family, out = p_values[term :: max(terms, 1)], adjusted[term :: max(terms, 1)]
        tested = len(family) - np.count_nonzero(np.isnan(family))
        order = np.argsort(family)[:tested][::-1]
        out[order] = np.minimum.accumulate(family[order] * (tested / np.arange(tested, 0, -1)))
    return adjusted
