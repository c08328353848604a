"""The report: one HTML file, with no script and no rows of data."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib.style
from markupsafe import Markup
from matplotlib.figure import Figure

import certlogit
from certlogit._base.arguments import check_alpha
from certlogit._base.errors import CertlogitError, InputError
from certlogit._base.progress import progress
from certlogit._base.result import Result, Statements, Topic
from certlogit._base.templating import render
from certlogit._base.text import number, printable
from certlogit._base.writing import PathLike, check_target, write_text
from certlogit._coverage.measuring import coverage as measure_coverage
from certlogit._coverage.result import Coverage
from certlogit._exact.regression.joint_tests import JOINT_METHODS
from certlogit._exact.regression.result import ExactRegression
from certlogit._exact.tables.odds_ratio import OddsRatio
from certlogit._inference.model import Derived
from certlogit._models.fit import Fit
from certlogit._paper.markup import Sheet
from certlogit._paper.pooling import Pooled
from certlogit._paper.publication import PublicationTable, table
from certlogit._postfit.contrast_methods import ContrastMethods
from certlogit._postfit.curves import curved_variables
from certlogit._postfit.risks.individual import Risks
from certlogit._report import canvas
from certlogit._report.choosing import require
from certlogit._report.citations import methods
from certlogit._report.coverages import plot_coverage
from certlogit._report.curves import plot_curve
from certlogit._report.distributions import distributed_terms, plot_distribution
from certlogit._report.effects import SMALLEST_STRATUM, effects, readable_effects, shows_strata, table_effects
from certlogit._report.findings import findings, what_is_random
from certlogit._report.forest import plot_forest
from certlogit._report.profiles import plot_profile, profiled_terms

MOST_PANELS = 12
MOST_FOREST_ROWS = 100
MOST_CURVES = 4  # of coverage, each of which refits thousands of outcomes
MOST_RIVALS = 8


class Gallery(NamedTuple):
    pictures: list[Markup]
    left_out: list[str]  # the terms past the limit


def report(
    result: Result,
    path: PathLike,
    *,
    alpha: float | None = None,
    method: str | None = None,
    coverage: bool | Coverage | Iterable[Coverage] = False,
) -> Path:
    """Write an account of any result as one self-contained HTML file.

    It holds no rows of data, and cites the certificate's hash.

    Parameters
    ----------
    result : Result
        Any result. Give `table(fit, labels=...)` in place of a fit for your own labels.
    path : str or path
        The file to write. Only an HTML file is replaced.
    alpha : float, optional
        One minus the confidence level: 0.05, or that of a table or a coverage.
    method : str, optional
        The kind of interval and test, such as "wald" for a fit or "mid-p" for an exact result. By default the
        result's own.
    coverage : bool, Coverage or list of Coverage, default False
        True adds coverage curves. Give results of `coverage` to choose the true values yourself.

    Returns
    -------
    pathlib.Path
        The file written.

    Examples
    --------
    >>> import certlogit as cl
    >>> result = cl.odds_ratio([[3, 1], [1, 3]])
    >>> result.sha256 in cl.report(result, "tea.html", coverage=True).read_text(encoding="utf-8")
    True
    """
    require(result, Result, "report takes a result that has a certificate, such as a fit")
    target = _safe_target(path)
    if isinstance(result, Coverage):
        coverage = [result, *_given(coverage or [], result.result)]
        alpha, method, result = result.alpha if alpha is None else alpha, method or result.interval, result.result
    publication = None
    if isinstance(result, PublicationTable):
        alpha, method = result.alpha if alpha is None else alpha, method or result.method
        publication, result = result, result.model
    alpha = check_alpha(0.05 if alpha is None else alpha)
    statements = result.statements(alpha, method)
    coverages = _curves(result, alpha, method) if coverage is True else _given(coverage or [], result)
    model = result.model if isinstance(result, Derived) else result
    content = {
        "title": result.title,
        "sha256": result.sha256,
        "version": certlogit.__version__,
        "findings": findings(result, publication, alpha, method, coverages),
        "table": _table(result, alpha, method),
        "publication": _publication(publication or result, alpha, method),
        "pooled": [fit.sha256 for fit in model.fits] if isinstance(model, Pooled) else [],
        "statements": _six_statements(result, statements),
        "notes": statements.get(Topic.NOTES, []) + _withheld(result),
        "rivals": _rivals(result),
        "methods": methods(result, alpha, method, coverages),
    }
    with matplotlib.style.context("default"):
        content |= _figures(result, publication, alpha, method, coverages)
    write_text(target, render("_report/templates/report.html", **content))
    return target


def _safe_target(path: PathLike) -> Path:
    """A result does not know which file its data came from, so nothing but a web page is replaced."""
    target = check_target(path)
    if target.exists() and target.stat().st_size and target.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"Will not write over {path}: a report only replaces a .html file.")
    return target


def _given(coverage: Any, result: Result) -> list[Coverage]:
    given = list(coverage) if isinstance(coverage, Iterable) else [coverage]
    for found in given:
        require(found, Coverage, "coverage= takes True, or results of coverage()")
        if found.result is not result and (found.sha256, found.result.title) != (result.sha256, result.title):
            raise InputError(f"This coverage is of another analysis ({found.result.title}). Measure it for this one.")
    return given


def _curves(result: Result, alpha: float, method: str | None) -> list[Coverage]:
    if method is not None and method.lower() in JOINT_METHODS:  # these tests go with the equal-tailed interval
        method = "central"
    if not isinstance(result, Fit):
        return [measure_coverage(result, interval=method, alpha=alpha, along=True)]
    names = [effect.name for effect in effects(result, alpha, method) if effect.name not in result.aliased]
    return [measure_coverage(result, interval=method, alpha=alpha, along=name) for name in names[:MOST_CURVES]]


def _table(result: Result, alpha: float, method: str | None) -> list[list[str]]:
    if isinstance(result, Risks):
        spread = result.estimate.quantile([0, 0.25, 0.5, 0.75, 1])
        return [["", "Lowest", "25%", "Median", "75%", "Highest"], ["Risk", *map(number, spread)]]
    rows = result._table(alpha, method)
    return [row for row in rows if not row[0].startswith("Stratum ")] if _withheld(result) else rows


def _publication(result: Result, alpha: float, method: str | None) -> Sheet | str:
    """The table for a paper, or why there is none."""
    try:
        if isinstance(result, Fit | Pooled) and len(result.design.names) > (result.design.intercept is not None):
            result = table(result, alpha=alpha, method=method)
        return result._sheet(alpha, method) if isinstance(result, PublicationTable) else ""
    except CertlogitError as error:
        return f"It was not made. {error}"


def _withheld(result: Result) -> list[str]:
    if isinstance(result, Risks):
        return ["The risks of single rows are left out of a report. The result's tidy() has them, with their limits."]
    if isinstance(result, OddsRatio) and len(result.tables) > 1 and not shows_strata(result):
        return [f"Strata are listed only if they are few and each has at least {SMALLEST_STRATUM} observations."]
    return []


def _six_statements(result: Result, said: Statements) -> list[tuple[str, list[tuple[str, list[str]]]]]:
    """Each has a heading and paragraphs, some of them labelled. One that does not apply says so."""
    certificate = f"The certificate that proves it has the hash {result.sha256[:12]}…, given in full below."
    if isinstance(result, ExactRegression):
        certificate = "That verdict has a certificate of its own, apart from that of the exact estimates."
    elif isinstance(getattr(result, "model", result), Pooled):
        certificate = "The hashes of the certificates are given below."
    objective = said.get(Topic.OBJECTIVE) or ["No estimate is reported: the question is whether one exists."]
    accuracy = said.get(Topic.ACCURACY, [])
    if isinstance(result, Fit):
        objective, accuracy = objective + accuracy, [_residual(result)]
    elif isinstance(result, Derived) and isinstance(result.model, Fit):
        objective = objective + result.model._objective_sentences()
    elif isinstance(result, OddsRatio | ExactRegression):
        objective = [*objective, "There is no penalty. Each likelihood is concave, so no starting point matters."]
    sections = {
        "The design, and what is random": [("", said.get(Topic.DATA, [])), ("", [what_is_random(result)])],
        "Whether the ordinary estimate exists": [("", [*said.get(Topic.EXISTENCE, []), certificate])],
        "What was maximised": [("", objective)],
        "What was conditioned on": [("", said.get(Topic.CONDITIONING) or ["No totals are held fixed."])],
        "Exact inference": [("", said.get(Topic.EXACT) or ["No exact test or exact interval is used."])],
        "Accuracy and coverage, apart": [
            ("Accuracy.", accuracy or ["The verdict holds in exact arithmetic."]),
            ("Coverage.", said.get(Topic.COVERAGE) or ["No interval is reported."]),
        ],
    }
    return list(sections.items())


def _residual(fit: Fit) -> str:
    distance = getattr(fit, "firth", fit).optimum.gradient_norm
    return (
        f"The gradient puts the reported values within about {max(distance, 1e-15):.0e} standard errors of the point "
        "that solves the equations. That is a fact about the computation, and promises nothing about coverage."
    )


def _rivals(result: Result) -> list[list[str]]:
    """The estimate beside the highest of the other local maxima."""
    if not isinstance(result, Fit) or not result.optimum.sensitive_to_start:
        return []
    others = result.optimum.others.to_numpy()[:MOST_RIVALS].T
    names, best = [*result.design.names, "Objective"], [*result.params, result.optimum.objective]
    rows = [[name, *(number(v, 5) for v in (own, *row))] for name, own, row in zip(names, best, others, strict=True)]
    return [["Term", "Estimate", *(f"Other {k + 1}" for k in range(others.shape[1]))], *rows]


def _figures(
    result: Result, publication: PublicationTable | None, alpha: float, method: str | None, coverages: list[Coverage]
) -> dict[str, Any]:
    names = [effect.name for effect in readable_effects(result, alpha, method)]
    compared = sum(map(len, table_effects(publication, alpha, method).values())) if publication else 0
    forest = []
    if publication and 0 < compared <= MOST_FOREST_ROWS:
        forest, names = [_inline(plot_forest(publication, alpha=alpha, method=method), "Forest plot")], []
    elif names:
        forest = [_inline(plot_forest(result, names[:MOST_FOREST_ROWS], alpha=alpha, method=method), "Forest plot")]
    figures: dict[str, Any] = dict.fromkeys(["profiles", "curves", "nulls"])
    figures["forest"] = Gallery(forest, names[MOST_FOREST_ROWS:])
    if isinstance(result, Fit):
        figures["profiles"] = _gallery(partial(plot_profile, result, alpha=alpha), profiled_terms(result), "Profile")
    if isinstance(result, ContrastMethods):
        draw_curve = partial(plot_curve, result, alpha=alpha, method=method)
        figures["curves"] = _gallery(draw_curve, curved_variables(result), "Curve")
    if isinstance(result, OddsRatio | ExactRegression):
        draw = partial(plot_distribution, result, method=method)
        figures["nulls"] = _gallery(draw, distributed_terms(result), "Null distribution")
    figures["coverages"] = [
        {
            "title": found.title,
            "sentences": [*found.statements()[Topic.DATA][1:], found.verdict()],
            "notes": found.statements()[Topic.NOTES],
            "gallery": _gallery(partial(plot_coverage, found), found.varied, "Coverage"),
            "table": found._table(found.alpha, None),
        }
        for found in coverages
    ]
    return figures


def _gallery(draw: Callable[[str], Figure], names: list[str], what: str) -> Gallery:
    def pictures() -> Iterator[Markup]:
        with progress("Drawing the report", len(names[:MOST_PANELS])) as advance:
            for name in names[:MOST_PANELS]:
                try:
                    yield _inline(draw(name), f"{what} of {name}")
                except CertlogitError as error:
                    yield Markup("<p>{} of {} is not drawn. {}</p>").format(what, printable(name), error)
                advance(1)

    return Gallery(list(pictures()), names[MOST_PANELS:])


def _inline(figure: Figure, description: str) -> Markup:
    """Matplotlib has escaped the text. Its prologue, its fixed size and its ids, which repeat, are dropped."""
    found = re.search(r'<svg [^>]*(viewBox="[^"]*")[^>]*>(.*)', canvas.svg(figure), re.DOTALL)
    assert found
    body = re.sub(r'<g id="[^"]*"', "<g", re.sub(r"<style.*?</style>", "", found[2], count=1, flags=re.DOTALL))
    return Markup(f'<svg {found[1]} role="img" aria-label="{{}}">').format(printable(description)) + Markup(body)
