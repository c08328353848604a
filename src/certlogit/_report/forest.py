"""The forest plot."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from certlogit._base.errors import InputError
from certlogit._base.result import Result
from certlogit._base.text import listing, percent
from certlogit._exact.tables.odds_ratio import OddsRatio
from certlogit._models.fit import Fit
from certlogit._paper.characteristics import characteristics
from certlogit._paper.choices import find
from certlogit._paper.pooling import Pooled
from certlogit._paper.publication import PublicationTable, table
from certlogit._report import canvas
from certlogit._report.choosing import chosen_terms, listed, require
from certlogit._report.effects import (
    Effect,
    effects,
    intercept_of,
    shows_strata,
    stratum_effects,
    table_effects,
    unreadable,
)

LINE = 0.165  # inches for a line of text, which is the unit of the vertical axis
LINE_WIDTH = 58  # characters


def plot_forest(
    result: Result,
    terms: str | Iterable[str] | None = None,
    *,
    alpha: float | None = None,
    method: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Plot odds ratios with their intervals.

    An arrow is an infinite limit. A spline or a polynomial is drawn as the comparisons of `table`.

    Parameters
    ----------
    result : Result
        A fit, a contrast, or a result of `odds_ratio` or `exact`. Give a `table` for your own labels and steps.
    terms : str or list of str, optional
        The terms to draw. By default all but the intercept.
    alpha : float, optional
        One minus the confidence level: 0.05, or that of a table.
    method : str, optional
        The kind of interval and test, such as "wald" for a fit or "mid-p" for an exact result. By default the
        result's own.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, which `savefig` writes to a file.

    Examples
    --------
    >>> import certlogit as cl
    >>> fit = cl.firth("y ~ g", {"y": [0, 0, 0, 1, 1], "g": [0, 0, 0, 1, 1]})
    >>> cl.plot_forest(fit).axes[0].get_xlabel()
    'Odds ratio with 95% interval'
    """
    require(result, Result, "plot_forest takes a fit, a table or an odds ratio")
    if isinstance(result, PublicationTable):
        alpha = result.alpha if alpha is None else alpha
        rows = _table_rows(result, terms, alpha, method)
    else:
        alpha = 0.05 if alpha is None else alpha
        rows = _rows(result, terms, alpha, method)
    if isinstance(result, OddsRatio) and shows_strata(result):
        rows = [*stratum_effects(result, alpha, method), rows[0]._replace(name=f"Common: {rows[0].name}")]
    names = [canvas.wrapped(row.label, max(LINE_WIDTH - len(row.numbers) - 3, 20)) for row in rows]
    places = np.cumsum([name.count("\n") + 2.55 for name in names])
    ax = canvas.axes_for(ax, canvas.WIDTH, 0.6 + LINE * places[-1])
    low, high = _extent(rows)
    canvas.ratio_axis(ax, "x", canvas.odds(low), canvas.odds(high))
    ax.set(ylim=(places[-1] + 0.8, 0.8), yticks=[])
    ax.spines["left"].set_visible(False)
    ax.axvline(1, color=canvas.PALE, linewidth=1, zorder=0)
    for row, name, place in zip(rows, names, places, strict=True):
        _write(ax, row, name, place)
        _draw(ax, row, place, low, high)
    what = "Odds" if [row.name for row in rows] == [intercept_of(result)] else "Odds ratio"
    canvas.label(ax.xaxis, f"{what} with {percent(alpha)} interval")
    return canvas.figure_of(ax)


def _rows(result: Result, terms: str | Iterable[str] | None, alpha: float, method: str | None) -> list[Effect]:
    named = {row.name: row for row in effects(result, alpha, method, bool(terms))}
    if not named:
        raise InputError(f"There are no odds ratios to plot in this result ({result.title}). Fit a model first.")
    hidden = unreadable(result)
    if terms is not None and hidden:  # a curve may be named by its covariate
        own = {name: column for column, names in hidden.items() if len(names) == 1 for name in names}
        terms = [own.get(name, name) for name in listed(terms)]
    columns = chosen_terms(result, terms, named)
    curved = list(dict.fromkeys(name for column in columns for name in hidden.get(column, [])))
    if curved and isinstance(result, Fit | Pooled):
        known = characteristics(result.design)
        compared = table_effects(table(result, terms=curved, crude=False), alpha, method)
        rows = []
        for column in columns:
            subjects = [find("terms", name, known).name for name in hidden.get(column, [])]
            rows += [row for name in subjects for row in compared.pop(name, [])] if subjects else [named[column]]
        return rows
    rows = [named[column] for column in columns if column not in hidden]
    if curved and (terms is not None or not rows):
        raise InputError(
            f"The coefficients of {listing(curved)} belong to a curve, and are no odds ratios. Fit with firth() to "
            "plot comparisons along it."
        )
    return rows


def _table_rows(
    result: PublicationTable, terms: str | Iterable[str] | None, alpha: float, method: str | None
) -> list[Effect]:
    compared, known = table_effects(result, alpha, method), characteristics(result.design)
    names = list(compared) if terms is None else [find("terms", name, known).name for name in listed(terms)]
    if not names or not compared.keys() >= set(names):
        raise InputError(f"Choose terms that have odds ratios in this table: {listing(compared) or 'there are none'}.")
    return [row for name in dict.fromkeys(names) for row in compared[name]]


def _extent(rows: list[Effect]) -> tuple[float, float]:
    """Every finite number and 1, with room for the arrows."""
    values = np.array([[row.estimate, row.lower, row.upper, row.median] for row in rows])
    finite = np.append(values[np.isfinite(values)], 0).clip(-0.6 * canvas.FARTHEST, 0.6 * canvas.FARTHEST)
    span = max(np.ptp(finite), 1e-9) if finite.any() else 4
    before, after = (0.25 if (values == end).any() else 0.05 for end in (-np.inf, np.inf))
    return finite.min() - before * span, finite.max() + after * span


def _write(ax: Axes, row: Effect, name: str, place: float) -> None:
    """Above the interval and not beside it, so that long names leave it the full width."""
    backing = {"facecolor": ax.get_facecolor(), "edgecolor": "none", "pad": 0.5}
    for x, side, text in ((0, "left", name), (1, "right", row.numbers)):
        style: dict[str, Any] = canvas.as_typed(text) | {
            "ha": side,
            "va": "bottom",
            "bbox": backing,
            "in_layout": False,
        }
        ax.text(x, place - 0.4, text, transform=ax.get_yaxis_transform(), **style)


def _draw(ax: Axes, row: Effect, place: float, low: float, high: float) -> None:
    colour = canvas.BLUE if row.main else canvas.GREY
    if not math.isnan(row.lower):
        ends = canvas.odds(np.clip([row.lower, row.upper], low, high))
        ax.plot(ends, [place] * 2, color=colour, linewidth=1.6, solid_capstyle="butt", label="_interval")
        for limit, end, arrow in zip((row.lower, row.upper), ends, "<>", strict=True):
            if math.isinf(limit):
                ax.plot(end, place, arrow, color=colour, markersize=6, clip_on=False, label="_infinite")
    if math.isfinite(row.estimate):
        ax.plot(canvas.odds(row.estimate), place, "o" if row.main else "s", color=colour, markersize=5.5)
    elif math.isfinite(row.median):
        ax.plot(canvas.odds(row.median), place, "o", color=colour, markerfacecolor="white", markersize=5.5)
