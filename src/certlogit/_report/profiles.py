"""Profile curves, with their cut and the other maxima."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from certlogit._base.arrays import Floats
from certlogit._base.errors import InputError
from certlogit._base.progress import progress
from certlogit._base.tails import critical_z
from certlogit._base.text import percent
from certlogit._models.fit import Fit
from certlogit._report import canvas
from certlogit._report.choosing import chosen_terms, require
from certlogit._report.effects import intercept_of

POINTS = 49
FEW_POINTS = 7  # where fits are costly, and the root of the profile is nearly a straight line
MANY_CELLS = 20_000
HEADROOM = 2.2  # the height of the plot, in cuts


def plot_profile(
    fit: Fit, terms: str | Iterable[str] | None = None, *, alpha: float = 0.05, ax: Axes | None = None
) -> Figure:
    """Plot the ratio statistic along each coefficient.

    The interval holds every value under the cut. Other local maxima of a penalized likelihood are marked.

    Parameters
    ----------
    fit : Fit
        A result of `logit`, `firth` or `conditional`.
    terms : str or list of str, optional
        The terms to draw. By default all but the intercept.
    alpha : float, default 0.05
        One minus the confidence level.
    ax : matplotlib.axes.Axes, optional
        Where to draw a single term. By default a new figure, with a panel for each.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, which `savefig` writes to a file.

    Examples
    --------
    >>> import certlogit as cl
    >>> fit = cl.firth("y ~ g", {"y": [0, 0, 0, 1, 1], "g": [0, 0, 0, 1, 1]})
    >>> cl.plot_profile(fit, "g").axes[0].get_xlabel()
    'Coefficient of g'
    """
    require(fit, Fit, "plot_profile takes a fit by logit, firth or conditional")
    names = profiled_terms(fit) if terms is None else chosen_terms(fit, terms, fit.design.names)
    if not names or fit.params[names].isna().any():
        raise InputError("An aliased or undetermined coefficient has a flat profile. Choose one with an estimate.")
    axes = canvas.panels(ax, len(names), 2.7)
    with progress("Drawing profiles", len(names)) as advance:
        for panel, name in zip(axes, names, strict=True):
            _draw(panel, fit, name, alpha)
            advance(1)
    return canvas.figure_of(axes[0])


def profiled_terms(fit: Fit) -> list[str]:
    estimated = list(fit.params.dropna().index)
    return [name for name in estimated if name != intercept_of(fit)] or estimated


def _draw(ax: Axes, fit: Fit, name: str, alpha: float) -> None:
    cut, limits, others = critical_z(alpha) ** 2, fit.conf_int(alpha).loc[name].to_numpy(), fit.optimum.others
    falls = 2 * (fit.optimum.objective - others.iloc[:, -1].to_numpy())
    near = falls < 5 * cut
    rivals, falls = others.iloc[:, fit.design.names.index(name)].to_numpy()[near], falls[near]
    values, statistics = _curve(fit, name, limits, rivals)
    ax.plot(values, statistics, color=canvas.BLUE, linewidth=1.6, label="_profile")
    ax.axhline(cut, color=canvas.GREY, linewidth=1, linestyle="--", label=f"{percent(alpha)} cut")
    if np.isfinite(limits).any():
        ends = limits.clip(values[0], values[-1])
        ax.axvspan(*ends, color=canvas.BLUE, alpha=0.09, linewidth=0, label="Interval")
    if np.isfinite(estimate := fit.params[name]):
        ax.plot(estimate, 0, "o", color=canvas.BLUE, markersize=5.5, clip_on=False, zorder=3)
    else:
        ax.plot(values[-int(estimate > 0)], 0, "<>"[int(estimate > 0)], color=canvas.BLUE, clip_on=False, zorder=3)
    if len(rivals):
        ax.plot(rivals, falls, "D", color=canvas.ORANGE, markersize=4.5, clip_on=False, label="Other maxima")
    ax.set(xlim=values[[0, -1]], ylim=(0, max(HEADROOM * cut, 1.1 * falls.max(initial=0))))
    ax.locator_params(nbins=6)
    canvas.label(ax.xaxis, f"Coefficient of {name}")
    canvas.label(ax.yaxis, "Ratio statistic")
    canvas.legend(ax)


def _curve(fit: Fit, name: str, limits: Floats, rivals: Floats) -> tuple[Floats, Floats]:
    """Points of the profile, among them the estimate, the limits and the other maxima."""
    estimate = fit.params[name]
    marks = np.array([estimate, *limits, *rivals])
    marks = marks[np.isfinite(marks)]
    if np.isfinite(estimate):
        middle = np.median(marks)
        low, high = marks.min() - 0.25 * (middle - marks.min()), marks.max() + 0.25 * (marks.max() - middle)
    else:
        low, high = _one_sided_range(fit, name, marks[0] if len(marks) else 0.0, np.sign(estimate))
    if fit.design.matrix.size < MANY_CELLS or len(rivals):
        values = np.union1d(np.linspace(low, high, POINTS if np.isfinite(estimate) else POINTS // 2), marks)
        if len(rivals):  # the main peak can be far narrower than the interval
            values = np.union1d(values, np.clip(estimate + fit.bse[name] * np.linspace(-4, 4, 17), low, high))
        return values, np.array(fit.profile(name, values), dtype=float)
    from scipy.interpolate import PchipInterpolator

    values, fine = np.linspace(low, high, FEW_POINTS), np.union1d(np.linspace(low, high, POINTS), marks)
    roots = np.sign(values - estimate) * np.sqrt(fit.profile(name, values).to_numpy())
    return fine, np.square(PchipInterpolator(values, roots)(fine), dtype=float)


def _one_sided_range(fit: Fit, name: str, limit: float, sign: float) -> tuple[float, float]:
    """From outside the finite limit to where the profile has all but levelled off."""
    reach = 1 / abs(fit.design.matrix[:, fit.design.names.index(name)]).max()
    for _ in range(60):
        here, there = fit.profile(name, [limit, limit + sign * reach])
        if not there > 0.05 * here:
            break
        reach *= 2
    low, high = sorted([limit - sign * reach / 4, limit + sign * reach])
    return low, high
