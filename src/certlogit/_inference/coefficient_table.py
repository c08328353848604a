"""The table of coefficients in every summary."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import pandas as pd

from certlogit._base.text import number, p_value, percent, ratio

LIMITS = ("lower", "upper")
RATIOS = ("odds_ratio", "or_lower", "or_upper")
RUBIN_RATIOS = ("rubin_or_lower", "rubin_or_upper")
FIT_COLUMNS = ("estimate", "std_error", *LIMITS, *RATIOS, "p_value")
FORMS: dict[str, tuple[str, Callable[[float], str]]] = {
    "estimate": ("Coef.", number),
    "std_error": ("Std. err.", number),
    "lower": ("{level} low", number),
    "upper": ("high", number),
    "odds_ratio": ("Odds ratio", ratio),
    "or_lower": ("{level} low", ratio),
    "or_upper": ("high", ratio),
    "p_value": ("p", p_value),
    "rubin_or_lower": ("Rubin low", ratio),
    "rubin_or_upper": ("high", ratio),
    "rubin_p_value": ("p", p_value),
    "missing_share": ("missing", "{:.0%}".format),
}


def coefficient_table(
    frame: pd.DataFrame,
    alpha: float,
    columns: Sequence[str] = FIT_COLUMNS,
    absent: Mapping[str, str] | None = None,
    curved: Collection[str] = (),
) -> list[list[str]]:
    """These columns of a tidy frame. `absent` says why a term has no numbers, and `curved` terms get no odds ratios."""
    rows = [["Term", *(FORMS[name][0].format(level=percent(alpha)) for name in columns)]]
    for row in frame.to_dict("records"):
        term = row["term"]
        hidden = (*RATIOS, *RUBIN_RATIOS) if term in curved else ()
        lines = {term: {"estimate": absent[term]} if absent and term in absent else _cells(row)}
        if math.isinf(row["estimate"]) and (median := row.get("median_unbiased")) is not None:
            odds = math.exp(median) if median < 709 else math.inf
            lines["  median-unbiased"] = _cells({"estimate": median, "odds_ratio": odds})
        for label, cells in lines.items():
            rows.append([label, *("" if name in hidden else cells.get(name, "") for name in columns)])
    return rows


def _cells(row: Mapping[Any, Any]) -> dict[str, str]:
    cells = {name: form(row[name]) for name, (_, form) in FORMS.items() if name in row}
    return cells | {"p_value": p_value(row["p_value"], row["log_p"])} if "log_p" in row else cells
