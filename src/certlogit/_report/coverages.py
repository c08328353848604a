"""Coverage along a grid of true values."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from certlogit._base.text import percent
from certlogit._coverage.result import Coverage
from certlogit._report import canvas
from certlogit._report.choosing import chosen_terms, require


def plot_coverage(found: Coverage, terms: str | Iterable[str] | None = None, *, ax: Axes | None = None) -> Figure:
    """Plot coverage against the true value.

    A band is two Monte Carlo errors wide on each side.

    Parameters
    ----------
    found : Coverage
        A result of `coverage`.
    terms : str or list of str, optional
        The terms to draw. By default those whose true value varies.
    ax : matplotlib.axes.Axes, optional
        Where to draw a single term. By default a new figure, with a panel for each.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, which `savefig` writes to a file.

    Examples
    --------
    >>> import certlogit as cl
    >>> found = cl.coverage(cl.odds_ratio([[3, 1], [1, 3]]), [0.5, 1, 2, 4, 8])
    >>> cl.plot_coverage(found).axes[0].get_xlabel()
    'True odds ratio'
    """
    require(found, Coverage, "plot_coverage takes a result of coverage")
    names = (found.varied or found.terms) if terms is None else chosen_terms(found.result, terms, found.terms)
    axes = canvas.panels(ax, len(names), 2.7)
    for panel, name in zip(axes, names, strict=True):
        _draw(panel, found, name)
    return canvas.figure_of(axes[0])


def _draw(ax: Axes, found: Coverage, name: str) -> None:
    along = name if name in found.varied or not found.varied else found.varied[0]
    table = found.tidy()
    truth = table["truth"][table["term"] == along].to_numpy()
    order = np.argsort(truth)
    truth, own = truth[order], table[table["term"] == name].iloc[order]
    coverage, error, level = own["coverage"].to_numpy(), own["coverage_error"].to_numpy(), 1 - found.alpha
    marker = "o" if len(truth) < 15 else None
    ax.plot(truth, coverage, marker=marker, color=canvas.BLUE, markersize=4, clip_on=False, label="Coverage", zorder=3)
    if not found.exact:
        band = np.clip([coverage - 2 * error, coverage + 2 * error], 0, 1)
        ax.fill_between(truth, *band, color=canvas.BLUE, alpha=0.18, linewidth=0, label="±2 Monte Carlo errors")
    ax.axhline(level, color=canvas.GREY, linewidth=1, linestyle="--", label=f"Nominal {percent(found.alpha)}")
    lowest = min(np.fmin.reduce(coverage - 2 * error, initial=1), level - found.alpha / 2)
    ax.set_ylim(max(lowest - 0.08 * (1 - lowest), 0), 1)
    ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.10g}%")
    ax.locator_params(axis="x", nbins=6)
    if found._on_ratio_scale:
        room = (truth[-1] / truth[0]) ** 0.02 if truth[-1] > truth[0] else 2
        canvas.ratio_axis(ax, "x", truth[0] / room, truth[-1] * room)
    canvas.label(ax.xaxis, "True odds ratio" if found._on_ratio_scale else f"True coefficient of {along}")
    canvas.label(ax.yaxis, "Coverage" if along == name else f"Coverage of {name}", 30)
    canvas.legend(ax)
