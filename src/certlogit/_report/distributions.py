"""The exact distribution under the null hypothesis, and the outcomes that its p-value counts."""

import math
from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from certlogit._base.arrays import Flags
from certlogit._base.errors import InputError
from certlogit._base.text import p_value
from certlogit._exact.regression.result import ExactRegression
from certlogit._exact.statistic import Distribution
from certlogit._exact.tables.odds_ratio import OddsRatio
from certlogit._report import canvas
from certlogit._report.choosing import chosen_terms, require

MOST_BARS = 150
VISIBLE = 1e-4  # of the highest bar


def plot_distribution(
    result: OddsRatio | ExactRegression,
    terms: str | Iterable[str] | None = None,
    *,
    method: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Plot the conditional null distribution of the statistic, with the tails that the test counts.

    Parameters
    ----------
    result : OddsRatio or ExactRegression
        A result of `odds_ratio` or `exact`.
    terms : str or list of str, optional
        The terms to draw. By default all that were estimated.
    method : str, optional
        The test, such as "mid-p". By default the result's own.
    ax : matplotlib.axes.Axes, optional
        Where to draw a single term. By default a new figure, with a panel for each.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, which `savefig` writes to a file.

    Examples
    --------
    >>> import certlogit as cl
    >>> cl.plot_distribution(cl.odds_ratio([[3, 1], [1, 3]])).axes[0].get_xlabel()
    'Successes in row 1'
    """
    require(result, (OddsRatio, ExactRegression), "plot_distribution takes a result of odds_ratio or exact")
    names = chosen_terms(result, terms, distributed_terms(result))
    if not names:
        raise InputError("Every term is aliased, so there is no distribution to plot.")
    axes = canvas.panels(ax, len(names), 2.7)
    for panel, name in zip(axes, names, strict=True):
        if isinstance(result, OddsRatio):
            null, log_p = result.distribution(result.null), result.log_pvalue(method)
            statistic = f"Successes {result._layout.wording.first}"
        else:
            null, log_p = result.distribution(name), result.log_pvalue(method)[name]
            statistic = f"Sum of {name} over the events"
        test = (method or result.method).lower()
        _draw(panel, null, counted(null, test, result.alternative, math.exp(log_p)), _tail_label(result, test, log_p))
        canvas.label(panel.xaxis, statistic)
    return canvas.figure_of(axes[0])


def distributed_terms(result: OddsRatio | ExactRegression) -> list[str]:
    if isinstance(result, OddsRatio):
        return [result._layout.wording.term]
    return [name for name in result.terms if name not in result.aliased]


def counted(null: Distribution, method: str, alternative: str, p: float) -> Flags:
    """The values that the test takes to be as extreme as the observed one; for a doubled tail, that tail."""
    values, chances, observed = null
    below, above = values <= observed, values >= observed
    if alternative != "two-sided":
        return below if alternative == "less" else above
    own = below if chances[below].sum() < chances[above].sum() else above
    if method in ("central", "mid-p"):
        return own
    if method == "blaker":
        rank = np.where(own, -np.inf, values if own is above else -values)
    else:
        rank = -abs(values - chances @ values) if method == "score" else chances
    order, flags = np.argsort(rank), np.empty(len(values), bool)
    flags[order] = np.cumsum(chances[order]) <= p * (1 + 1e-9)
    return flags


def _tail_label(result: OddsRatio | ExactRegression, method: str, log_p: float) -> str:
    doubled = result.alternative == "two-sided" and method in ("central", "mid-p")
    return f"{'Tail, doubled' if doubled else 'Counted'}: p = {p_value(math.exp(log_p), log_p)}"


def _draw(ax: Axes, null: Distribution, tails: Flags, caption: str) -> None:
    values, chances, observed = null
    seen = values[chances >= VISIBLE * chances.max()]
    low, high = min(seen[0], observed), max(seen[-1], observed)
    if len(values) <= MOST_BARS / 5:
        low, high = min(values[0], observed), max(values[-1], observed)
    inside = (values >= low) & (values <= high)
    values, parts = values[inside], np.array([chances * tails, chances * ~tails])[:, inside]
    step = np.diff(values).min() if len(values) > 1 else 1
    if binned := len(values) > MOST_BARS:
        step *= math.ceil((values[-1] - values[0]) / step / MOST_BARS)  # equally many lattice points in each
        number = ((values - values[0]) / step + 1e-9).astype(np.intp)
        parts = np.array([np.bincount(number, part) for part in parts])
        values = values[0] + step * (np.arange(parts.shape[1]) + 0.5)
    margin = max(step, 0.03 * (high - low))
    thickness = float(np.clip(230 * step / (high - low + 2 * margin), 0.8, 22))  # in points
    ax.vlines(values, parts[0], parts.sum(axis=0), canvas.PALE, linewidth=thickness, label="_others")
    ax.vlines(values, 0, parts[0], canvas.ORANGE, linewidth=thickness, label="_tails")
    ax.plot([], [], "s", color=canvas.ORANGE, label=caption)
    ax.axvline(observed, color=canvas.INK, linewidth=1, linestyle=":", label=f"Observed: {observed:.12g}")
    ax.set(xlim=(low - margin, high + margin), ylim=(0, None))
    whole = bool((null.values % 1 == 0).all())
    ax.xaxis.set_major_locator(MaxNLocator(4 if high > 1e4 else 8, integer=whole, min_n_ticks=1, steps=[1, 2, 5, 10]))
    canvas.label(ax.yaxis, "Null probability" + " in each bin" * binned)
    canvas.legend(ax)
