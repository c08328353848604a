"""Manhattan and QQ plots of a scan."""

import math
import re
import warnings
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from certlogit._base.arguments import check_alpha, suggestion
from certlogit._base.arrays import Floats, Ints
from certlogit._base.errors import InputError
from certlogit._base.text import count, listing, printable
from certlogit._base.writing import replacing
from certlogit._report.canvas import BLUE, GREY, INK, ORANGE, PALE, TEXT, WIDTH, as_typed, axes_for, figure_of, label
from certlogit._scan.store import read_rows

NEEDED = ("predictor", "outcome", "term", "chromosome", "position", "neg_log10_p")
GRID = 1000  # points that fall in one cell of a grid this fine are drawn once
DPI = 200
SCORE = "\N{MINUS SIGN}log\N{SUBSCRIPT ONE}\N{SUBSCRIPT ZERO} p"
_LETTERED = {"X": 23, "Y": 24, "XY": 25, "MT": 26, "M": 26}


def plot_manhattan(
    result: Any, *, term: str | None = None, threshold: float | None = None, labels: int = 5, ax: Axes | None = None
) -> Figure:
    """Plot -log10 p for each row of a scan, by chromosome and position if it has those, or else in its order.

    Parameters
    ----------
    result : DataFrame, str or path
        A scan's frame, or the path of its output.
    term : str, optional
        The term to show, where the scan has several.
    threshold : float, optional
        The p-value at which the line is drawn. By default Bonferroni's for 5%.
    labels : int, default 5
        How many of the highest peaks above the line are named.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, which `savefig` writes to a file.

    Examples
    --------
    >>> import certlogit as cl
    >>> result = cl.scan("HG ~ 1", cl.read("examples/endometrial.csv"), predictors=["NV", "PI", "EH"])
    >>> [text.get_text() for text in cl.plot_manhattan(result).axes[0].texts]
    ['EH', 'NV']
    """
    rows, ax = _tested(result, term), axes_for(ax, 2 * WIDTH, 3.2)
    names, scores = rows.iloc[:, 0], rows["neg_log10_p"].to_numpy(float)
    places, groups = _lay_out(rows, ax)
    line = -math.log10(0.05 / len(rows) if threshold is None else _check_threshold(threshold))
    shown = _thinned(places, scores)
    colours = np.where(scores[shown] > line, ORANGE, np.where(groups[shown] % 2, GREY, BLUE))
    size = 7 if len(rows) > 300 else 20
    ax.scatter(places[shown], scores[shown], size, colours.tolist(), linewidths=0, rasterized=len(shown) > 3000)
    ax.axhline(line, color=INK, linewidth=0.7, linestyle="--")
    ax.set_ylim(0, 1.12 * max(line, scores.max()))
    label(ax.yaxis, SCORE)
    above = np.flatnonzero(scores > line)
    for _ in range(labels):
        if not len(above):
            break
        top = above[scores[above].argmax()]
        name, spot = printable(names.iloc[top])[:40], (places[top], scores[top])
        ax.annotate(name, spot, (0, 4), textcoords="offset points", ha="center", **as_typed(name))
        above = above[abs(places[above] - places[top]) > np.ptp(places) / 16]
    return figure_of(ax)


def plot_qq(result: Any, *, term: str | None = None, alpha: float = 0.05, ax: Axes | None = None) -> Figure:
    """Plot a scan's p-values against uniform ones, with a pointwise band for independent tests of true nulls.

    The inflation factor shown is the median ratio statistic over that of a chi-squared variable.

    Parameters
    ----------
    result : DataFrame, str or path
        A scan's frame, or the path of its output.
    term : str, optional
        The term to show, where the scan has several.
    alpha : float, default 0.05
        One minus the level of the band.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, which `savefig` writes to a file.

    Examples
    --------
    >>> import certlogit as cl
    >>> result = cl.scan("HG ~ 1", cl.read("examples/endometrial.csv"), predictors=["NV", "PI", "EH"])
    >>> len(cl.plot_qq(result).axes[0].collections[-1].get_offsets())
    3
    """
    from scipy.special import betaincinv, ndtri_exp

    observed, tail = np.sort(_tested(result, term)["neg_log10_p"].to_numpy(float))[::-1], check_alpha(alpha) / 2
    ax, tests = axes_for(ax, WIDTH, 4), len(observed)
    expected = -np.log10(np.arange(1, tests + 1) / (tests + 1))
    ranks = np.unique(np.geomspace(1, tests, 200).round())
    low, high = (-np.log10(betaincinv(ranks, tests + 1 - ranks, level)) for level in (1 - tail, tail))
    ax.fill_between(-np.log10(ranks / (tests + 1)), low, high, color=PALE, linewidth=0)
    ax.plot([0, expected[0]], [0, expected[0]], color=INK, linewidth=0.7)
    shown = _thinned(expected, observed)
    ax.scatter(expected[shown], observed[shown], 9, BLUE, linewidths=0, zorder=3)
    inflation = np.median(ndtri_exp(-observed * math.log(10) - math.log(2)) ** 2) / ndtri_exp(math.log(0.25)) ** 2
    ax.set_title(f"{count(tests, 'test')}, \N{GREEK SMALL LETTER LAMDA} = {inflation:.3f}", fontsize=TEXT, loc="left")
    ax.set(xlim=(0, None), ylim=(0, None))
    label(ax.xaxis, f"Expected {SCORE}")
    label(ax.yaxis, f"Observed {SCORE}")
    return figure_of(ax)


def save_plot(kind: str, result: Any, path: Path) -> None:
    figure = (plot_qq if kind == "qq" else plot_manhattan)(result)
    with replacing(path) as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=DPI)


def _tested(result: Any, term: str | None) -> pd.DataFrame:
    """The rows of one term that have a p-value, with their names in the first column."""
    if isinstance(result, str | PathLike):
        result = read_rows(Path(result).expanduser(), usecols=NEEDED.__contains__)
    if not isinstance(result, pd.DataFrame) or "neg_log10_p" not in result or not set(NEEDED[:2]) & set(result):
        raise InputError("This plot needs the result of a scan, or the path of its output.")
    terms = list(result["term"].unique()) if "term" in result else []
    if term is not None and term not in terms:
        raise InputError(f"The scan has no term {term!r}. {suggestion(term, terms) if terms else 'Leave it out.'}")
    if term is None and len(terms) > 1:
        raise InputError(f"A plot shows one term, but the scan has {listing(terms)}. Choose one with term=.")
    kept = result["neg_log10_p"].notna() & (result["term"] == term if term else True)
    if not kept.any():
        raise InputError("No row of the scan has a p-value to plot. See its status column.")
    return result.loc[kept, [name for name in NEEDED if name in result]]


def _check_threshold(threshold: float) -> float:
    if not isinstance(threshold, float) or not 0 < threshold < 1:
        raise InputError(f"threshold must be a p-value such as 5e-8, but it is {threshold!r}.")
    return threshold


def _lay_out(rows: pd.DataFrame, ax: Axes) -> tuple[Floats, Ints]:
    """Each row's place along the axis, and the number of its chromosome."""
    if not {"chromosome", "position"} <= set(rows) or not rows["position"].any():
        label(ax.xaxis, f"{rows.columns[0].capitalize()}s, in the order of the scan")
        ax.locator_params("x", integer=True)
        return np.arange(1.0, len(rows) + 1), np.zeros(len(rows), np.intp)
    texts = rows["chromosome"].astype(str)
    chromosomes = sorted(texts.unique(), key=_genome_order)
    groups = pd.Categorical(texts, chromosomes).codes.astype(np.intp)
    positions = rows["position"].to_numpy(float)
    first, last = pd.Series(positions).groupby(groups).agg(["min", "max"]).to_numpy().T
    spans = last - first + max((last - first).sum() / 150, 1)
    starts = np.cumsum(spans) - spans
    ticks: dict[float, str] = {}
    for middle, name in zip(starts + (last - first) / 2, chromosomes, strict=True):
        if middle - max(ticks, default=-np.inf) > spans.sum() / 45:  # the short chromosomes leave no room for all
            ticks[middle] = printable(name).removeprefix("chr")
    ax.set_xticks(list(ticks), list(ticks.values()), **as_typed("".join(ticks.values())))
    ax.margins(x=0.01)
    label(ax.xaxis, "Chromosome")
    return positions + (starts - first)[groups], groups


def _genome_order(name: str) -> tuple[float, str]:
    bare = re.sub("^CHR", "", name.upper())
    return int(bare) if bare.isdecimal() else _LETTERED.get(bare, math.inf), name


def _thinned(x: Floats, y: Floats) -> Ints:
    """One of the points in each cell of a fine grid: millions would only hide each other."""
    across, up = (np.rint((values - values.min()) * (GRID / (np.ptp(values) or 1))) for values in (x, y))
    return np.flatnonzero(~pd.Series(across * (GRID + 1) + up).duplicated())
