"""A covariate's curve, with its band."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from certlogit._base.errors import InputError
from certlogit._base.text import listing, percent
from certlogit._postfit.contrast_methods import ContrastMethods
from certlogit._report import canvas
from certlogit._report.choosing import require


def plot_curve(
    fit: ContrastMethods | pd.DataFrame, variable: str | None = None, *, ax: Axes | None = None, **options: Any
) -> Figure:
    """Plot the odds ratio along a covariate, such as a spline, against its reference value, with pointwise limits.

    Parameters
    ----------
    fit : Fit, Pooled or DataFrame
        A model, or the table from its `curve`.
    variable : str, optional
        The covariate, unless a table is given.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure.
    **options
        Further arguments of `curve`, such as `reference` and `at`.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, which `savefig` writes to a file.

    Examples
    --------
    >>> import certlogit as cl
    >>> fit = cl.firth("y ~ dose", {"y": [0, 0, 1, 0, 1, 1], "dose": [0, 10, 10, 20, 20, 30]})
    >>> cl.plot_curve(fit, "dose", reference=0).axes[0].get_ylabel()
    'Odds ratio against 0'
    """
    require(fit, (ContrastMethods, pd.DataFrame), "plot_curve takes a fit, or the table from its curve()")
    if isinstance(fit, ContrastMethods) and variable is not None:
        fit = fit.curve(variable, **options)
    elif isinstance(fit, ContrastMethods) or "reference" not in fit.attrs or variable is not None or options:
        raise InputError("Give a fit and a covariate, as in plot_curve(fit, 'age'), or only the table from curve().")
    about, table = fit.attrs, fit.sort_values("value")
    logs = table[["estimate", "lower", "upper"]].to_numpy().T
    finite = np.append(logs[np.isfinite(logs)], 0)
    room = 0.05 * np.ptp(finite) or 1
    low, high = finite.min() - room, finite.max() + room
    ax = canvas.axes_for(ax, canvas.WIDTH, 3)
    canvas.ratio_axis(ax, "y", canvas.odds(low), canvas.odds(high))
    estimate = canvas.odds(np.where(np.isfinite(logs[0]), logs[0], np.nan))
    ax.plot(table["value"], estimate, color=canvas.BLUE, linewidth=1.6, label="Estimate")
    band = f"Pointwise {percent(about['alpha'])} limits"
    ax.fill_between(table["value"], *canvas.odds(logs[1:]), color=canvas.BLUE, alpha=0.18, linewidth=0, label=band)
    ax.axhline(1, color=canvas.PALE, linewidth=1, zorder=0)
    ax.margins(x=0)
    ax.locator_params(axis="x", nbins=6)
    setting = listing(f"{name} = {value}" for name, value in about["at"].items() if name != about["variable"])
    canvas.label(ax.xaxis, about["variable"] + f", at {setting}" * bool(setting))
    canvas.label(ax.yaxis, f"Odds ratio against {about['reference']:.6g}")
    canvas.legend(ax)
    return canvas.figure_of(ax)
