"""The table of odds ratios that goes into a paper."""

from collections.abc import Iterable, Iterator, Mapping
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from certlogit._base.arguments import check_alpha
from certlogit._base.errors import InputError
from certlogit._base.progress import progress
from certlogit._base.result import Statements, Summary
from certlogit._base.templating import render
from certlogit._base.text import count, listing, percent
from certlogit._base.writing import PathLike, write_text
from certlogit._inference.estimates import Estimates
from certlogit._inference.model import Derived, Model
from certlogit._inference.wording import LARGE_SAMPLE
from certlogit._models.fit import Fit
from certlogit._paper import digits, markup
from certlogit._paper.cautions import cautions
from certlogit._paper.characteristics import Characteristic, characteristics, modifiers
from certlogit._paper.choices import Choices, find, read_choices
from certlogit._paper.lines import Line, blocks_of, in_offset
from certlogit._paper.pooling import Pooled, pool
from certlogit._paper.rules import pooled_pvalue
from certlogit._postfit.nested import containing, groups_of, test_columns, without

NUMBERS = ["odds_ratio", "or_lower", "or_upper", "p_value"]
FIXED = "1 (fixed by the model)"


class Section(NamedTuple):
    """The lines about some covariates. The models and their estimates are the adjusted one, then any crude one."""

    variables: frozenset[str]
    lines: list[Line]
    models: list[Model]
    estimates: list[Estimates]


class PublicationTable(Derived):
    """The table of odds ratios for a paper, as `table` returns it.

    Attributes
    ----------
    model : Fit or Pooled
        The adjusted model.
    alpha : float
        One minus the confidence level that it was made with.
    method : str
        The kind of interval and test that it was made with.

    Examples
    --------
    >>> import certlogit as cl
    >>> table = cl.table(cl.firth("HG ~ EH", cl.read("examples/endometrial.csv")))
    >>> table.to_frame().iloc[0].tolist()
    ['EH, per unit', '30 / 79 (38.0%)', '0.032 (0.0055 to 0.13)', '<0.001']
    """

    kind = "table"

    def __init__(
        self, model: Model, sections: list[Section], alpha: float, method: str, decimals: int, hidden: list[str]
    ) -> None:
        super().__init__(model)
        self._hidden = hidden  # the labels of the covariates that have no rows
        self.alpha, self.method, self._sections, self._decimals = alpha, method, sections, decimals
        self._prefixes = ["", "crude_"][: len(sections[0].models)]
        self._tidied: dict[tuple[float, str], pd.DataFrame] = {}

    @property
    def title(self) -> str:
        return f"Odds ratios for {self.design.source.outcome}"

    def tidy(self, alpha: float | None = None, method: str | None = None) -> pd.DataFrame:
        """The numbers of every line, unrounded.

        Parameters
        ----------
        alpha : float, optional
            One minus the confidence level. By default the table's.
        method : {"profile", "wald"}, optional
            The kind of interval and test. By default the table's.

        Returns
        -------
        DataFrame
            A row for each line: `covariate`, `label`, `role`, `level`, `subgroup`, `events`, `n`, `odds_ratio`,
            `or_lower`, `or_upper` and `p_value`. The last four are repeated for any crude models, as
            `crude_odds_ratio` and so on.

        Examples
        --------
        >>> import certlogit as cl
        >>> table = cl.table(cl.firth("HG ~ EH", cl.read("examples/endometrial.csv")))
        >>> table.tidy()[["label", "odds_ratio"]].round(3)
                  label  odds_ratio
        0  EH, per unit       0.032
        """
        key = self._options(alpha, method)
        if key not in self._tidied:
            with progress("Making the table", len(self._sections)) as advance:
                rows: list[dict[str, Any]] = []
                for section in self._sections:
                    rows += self._rows(section, *key)
                    advance(1)
            self._tidied[key] = pd.DataFrame(rows)
        return self._tidied[key].copy()

    def to_frame(self) -> pd.DataFrame:
        """The cells as text, with levels indented by spaces.

        Returns
        -------
        DataFrame
            The table. Its footnotes are in `attrs["notes"]`.

        Examples
        --------
        >>> import certlogit as cl
        >>> table = cl.table(cl.firth("HG ~ EH", cl.read("examples/endometrial.csv")))
        >>> table.to_frame().columns.tolist()
        ['Characteristic', 'Events / N', 'Odds ratio (95% CI)', 'p']
        """
        headings, *rows = self._table(None, None)
        frame = pd.DataFrame(rows, columns=headings)
        frame.attrs["notes"] = self.notes
        return frame

    @property
    def notes(self) -> list[str]:
        """The footnotes, with every warning of the model's summary."""
        return self._sheet().notes

    def to_html(self, styled: bool = True) -> str:
        """The table as HTML, which keeps its look when pasted into Word.

        Parameters
        ----------
        styled : bool, default True
            Whether it has inline styles.

        Returns
        -------
        str
            A `<table>` element with its footnote.

        Examples
        --------
        >>> import certlogit as cl
        >>> table = cl.table(cl.firth("HG ~ EH", cl.read("examples/endometrial.csv")))
        >>> table.to_html(styled=False).splitlines()[0]
        '<table>'
        """
        return render("_paper/templates/table.html", sheet=self._sheet(), styled=styled)

    def to_markdown(self) -> str:
        """The table as Markdown.

        Returns
        -------
        str
            A pipe table and its footnote.

        Examples
        --------
        >>> import certlogit as cl
        >>> table = cl.table(cl.firth("HG ~ EH", cl.read("examples/endometrial.csv")))
        >>> table.to_markdown().splitlines()[0]
        '| Characteristic | Events / N | Odds ratio (95% CI) | p |'
        """
        return markup.as_markdown(self._sheet())

    def to_latex(self) -> str:
        """The table as LaTeX, which needs the packages booktabs and graphicx.

        Returns
        -------
        str
            A tabular that shrinks to the line if it must, and its footnote.

        Examples
        --------
        >>> import certlogit as cl
        >>> table = cl.table(cl.firth("HG ~ EH", cl.read("examples/endometrial.csv")))
        >>> "tabular" in table.to_latex()
        True
        """
        return markup.as_latex(self._sheet())

    def save(self, path: PathLike) -> None:
        """Write the table to a file.

        Parameters
        ----------
        path : str or path
            A name ending in .html (which Word opens), .md or .tex.

        Examples
        --------
        >>> import certlogit as cl
        >>> table = cl.table(cl.firth("HG ~ EH", cl.read("examples/endometrial.csv")))
        >>> table.save("table.html")
        """
        forms = {".md": self.to_markdown, ".tex": self.to_latex}
        write_text(path, forms.get(check_suffix(path), self._page)())

    def summary(self, alpha: float | None = None, method: str | None = None) -> Summary:
        """The table as plain text, with the statements of the fit.

        Parameters
        ----------
        alpha : float, optional
            One minus the confidence level. By default the table's.
        method : {"profile", "wald"}, optional
            The kind of interval and test. By default the table's.

        Returns
        -------
        Summary
            A string to print.

        Examples
        --------
        >>> import certlogit as cl
        >>> table = cl.table(cl.firth("HG ~ EH", cl.read("examples/endometrial.csv")))
        >>> table.summary().splitlines()[0]
        'Odds ratios for HG'
        """
        return super().summary(*self._options(alpha, method))

    def statements(self, alpha: float | None = None, method: str | None = None) -> Statements:
        """The sentences of the summary, by topic.

        Parameters
        ----------
        alpha : float, optional
            One minus the confidence level. By default the table's.
        method : {"profile", "wald"}, optional
            The kind of interval and test. By default the table's.

        Returns
        -------
        dict
            For each `Topic`, a list of sentences with the main one first.

        Examples
        --------
        >>> import certlogit as cl
        >>> table = cl.table(cl.firth("HG ~ EH", cl.read("examples/endometrial.csv")))
        >>> table.statements()["Intervals"][0]
        'Confidence intervals (CI) and p-values are by profile penalized likelihood.'
        """
        estimand, intervals, notes = self._notes(*self._options(alpha, method))
        return self._told(estimand, [*intervals, LARGE_SAMPLE], notes)

    def certificate(self, alpha: float | None = None, method: str | None = None) -> dict[str, Any]:
        """The fit's certificate. `verify` checks the fit, and lists the table as not checked.

        Parameters
        ----------
        alpha : float, optional
            One minus the confidence level. By default the table's.
        method : {"profile", "wald"}, optional
            The kind of interval and test. By default the table's.

        Returns
        -------
        dict
            Plain values, ready for `json.dump`.

        Examples
        --------
        >>> import certlogit as cl
        >>> table = cl.table(cl.firth("HG ~ EH", cl.read("examples/endometrial.csv")))
        >>> cl.verify(table.certificate()).ok
        True
        """
        return super().certificate(*self._options(alpha, method))

    def _page(self) -> str:
        return render("_paper/templates/page.html", sheet=self._sheet(), styled=True, title=self.title)

    def _repr_html_(self) -> str:
        return self.to_html()

    def _options(self, alpha: float | None, method: str | None) -> tuple[float, str]:
        return check_alpha(self.alpha if alpha is None else alpha), self.model._method(method or self.method)

    def _rows(self, section: Section, alpha: float, method: str) -> Iterator[dict[str, Any]]:
        columns = (estimates.columns(alpha, method) for estimates in section.estimates)
        frames = [np.column_stack([each[name] for name in NUMBERS]) for each in columns]
        compared = 0
        for line in section.lines:
            row: dict[str, Any] = {"covariate": line.term, "label": line.label, "role": line.role, "level": line.level}
            row |= {"subgroup": line.subgroup, "events": line.counts[0], "n": line.counts[1]}
            for at, (prefix, model) in enumerate(zip(self._prefixes, section.models, strict=True)):
                numbers = frames[at][compared] if line.role == "comparison" else np.full(4, np.nan)
                if numbers[1] == numbers[2] == 1:  # no coefficient is involved, so there is nothing to test
                    numbers[3] = np.nan
                if line.role == "reference":
                    numbers[0] = 1
                if line.role == "test":
                    numbers[3] = _term_pvalue(model, section.variables, method)
                row |= {prefix + name: value for name, value in zip(NUMBERS, numbers.tolist(), strict=True)}
            compared += line.role == "comparison"
            yield row

    def _sheet(self, alpha: float | None = None, method: str | None = None) -> markup.Sheet:
        alpha, method = self._options(alpha, method)
        interval, rows = f"({percent(alpha)} CI)", []
        for row in self.tidy(alpha, method).to_dict("records"):
            cells = [row["label"], digits.tally(row["events"], row["n"], self.design.strata is None)]
            for prefix in reversed(self._prefixes):
                *ratios, p = (row[prefix + name] for name in NUMBERS)
                cells += [self._ratio_cell(row["role"], *ratios), digits.p_value(p, alpha)]
            rows.append(cells)
        columns = [f"Odds ratio {interval}", "p"]
        if len(self._prefixes) > 1:
            columns = [f"Crude OR {interval}", "Crude p", f"Adjusted OR {interval}", "Adjusted p"]
        design = self.design
        size = (
            f"{count(round(design.totals.sum(), 1), 'observation')}, {count(round(design.successes.sum(), 1), 'event')}"
        )
        estimand, intervals, _ = self._notes(alpha, method)
        warned = cautions(self, self.statements(alpha, method))
        notes = [f"{self.model._model_name}; {size}.", *estimand, *intervals, *warned]
        depths = [line.depth for section in self._sections for line in section.lines]
        return markup.Sheet(["Characteristic", "Events / N", *columns], rows, depths, notes)

    def _ratio_cell(self, role: str, estimate: float, lower: float, upper: float) -> str:
        if role != "comparison":
            return "1 (reference)" if role == "reference" else ""
        if np.isnan(estimate):
            return "not estimable" if np.isnan(lower) else "undetermined"
        return FIXED if lower == upper == 1 else digits.interval(estimate, lower, upper, self._decimals)

    def _table(self, alpha: float | None, method: str | None) -> list[list[str]]:
        sheet = self._sheet(alpha, method)
        rows = zip(sheet.rows, sheet.depths, strict=True)
        return [sheet.headings, *(["  " * depth + cells[0], *cells[1:]] for cells, depth in rows)]

    def _notes(self, alpha: float, method: str) -> tuple[list[str], list[str], list[str]]:
        """What was estimated, how the intervals were made, and what else a reader must know."""
        source, pooled, frame = self.design.source, isinstance(self.model, Pooled), self.tidy(alpha, method)
        estimand = [
            f"The model is {source.label}" + f", within sets of {listing(source.strata)}" * bool(source.strata) + "."
        ]
        if self._hidden:
            estimand.append(f"It also adjusts for {listing(self._hidden, most=30)}.")
        if any(in_offset(self.design, section.variables) for section in self._sections):
            estimand.append(
                "An odds ratio 'beyond the offset' leaves out the effect that the offset gives its covariate."
            )
        if len(self._prefixes) > 1:
            estimand.append("A crude odds ratio (OR) is from the same rows, without the other covariates.")
        how = "Wald's" if method == "wald" else f"by profile {_fits(self.model)[0]._penalty.value}likelihood"
        if pooled:
            how = "by Rubin's rules" if method == "wald" else "by combining the imputations' profiles"
        intervals = [f"Confidence intervals (CI) and p-values are {how}."]
        if (frame["role"] == "test").any():
            also = ", with its interactions" * bool((frame["subgroup"] != "").any())
            intervals.append(f"The p-value on a heading tests that whole term{also}{', pooled by rule D2' * pooled}.")
        notes = ["Counts are means over the imputations."] * pooled
        if frame[[prefix + "odds_ratio" for prefix in self._prefixes]].isin([0, np.inf]).any(axis=None):
            notes.append("An odds ratio of 0 or ∞ means that the data are separated: it has only one limit.")
        hulls = [
            s.lines[0].label for s in self._sections if method != "wald" and any(e.gaps(alpha) for e in s.estimates)
        ]
        if hulls:
            notes.append(f"An interval for {listing(hulls)} spans gaps, in which the test rejects.")
        return estimand, intervals, notes


def table(
    fit: Fit | Pooled,
    *,
    terms: str | Iterable[str] | None = None,
    labels: Mapping[str, str] | None = None,
    levels: Mapping[str, Mapping[Any, str]] | None = None,
    per: Mapping[str, float] | None = None,
    at: Mapping[str, Any] | None = None,
    crude: bool = True,
    alpha: float = 0.05,
    method: str | None = None,
    decimals: int = 2,
) -> PublicationTable:
    """Crude and adjusted odds ratios with limits, reference rows and events / N, for a paper.

    The options name columns of the data and use their units, however the formula transforms them.

    Parameters
    ----------
    fit : Fit or Pooled
        The adjusted model.
    terms : str or list of str, optional
        The covariates to show, in this order. The adjustment is still for all.
    labels : dict, optional
        Names of covariates, as {"age": "Age in years"}.
    levels : dict, optional
        Names of levels, as {"sex": {1: "Female"}}.
    per : dict, optional
        The step of a linear effect, as {"age": 10}. A logarithm is shown per doubling, or per a factor such as
        "10-fold".
    at : dict, optional
        The values at which a continuous covariate or modifier is shown, the reference first.
    crude : bool, default True
        Whether to add the odds ratios without the other covariates.
    alpha : float, default 0.05
        One minus the confidence level.
    method : {"profile", "wald"}, default "profile"
        The kind of interval and test. For pooled fits "wald", or "rubin", is Rubin's rules.
    decimals : int, default 2
        The least number of decimals. More are used where needed.

    Returns
    -------
    PublicationTable
        The table, which can be written as HTML, Markdown or LaTeX.

    Examples
    --------
    >>> import certlogit as cl
    >>> fit = cl.firth("y ~ g", {"y": [0, 0, 0, 1, 1], "g": list("aaabb")})
    >>> cl.table(fit, labels={"g": "Group"}).to_frame().iloc[2].tolist()
    ['  b', '2 / 2 (100.0%)', '35.000 (1.001 to 12528)', '0.0499']

    The lower limit and the p-value get the digits that show which side of 1 and of 0.05 they are on.
    """
    if not isinstance(fit, Fit | Pooled):
        raise InputError(
            f"table takes a logit, firth or conditional fit, or pooled ones, but got a {type(fit).__name__}."
        )
    if not isinstance(decimals, Integral) or not 1 <= decimals <= 10:
        raise InputError(f"decimals must be a whole number from 1 to 10, but it is {decimals!r}.")
    alpha, method, known = check_alpha(alpha), fit._method(method), characteristics(fit.design)
    if not known:
        raise InputError("The model has no covariates, so there is no odds ratio to show.")
    choices = read_choices(fit.design, known, labels=labels, levels=levels, per=per, at=at)
    names = [terms] if isinstance(terms, str) else terms
    chosen = known if names is None else list(dict.fromkeys(find("terms", name, known) for name in names))
    if not chosen:
        raise InputError("terms must name at least one covariate.")
    crude = crude and any(len(modifiers(fit.design, each, known)) < len(known) - 1 for each in chosen)
    sections = list(_sections(fit, known, chosen, choices, crude))
    hidden = [choices.label(each) for each in known if each not in chosen]
    return PublicationTable(fit, sections, alpha, method, int(decimals), hidden)


def check_suffix(path: PathLike) -> str:
    if (suffix := Path(path).suffix.lower()) not in (".html", ".htm", ".md", ".tex"):
        raise InputError(f"Cannot write a table to {path}: the name must end in .html (for Word), .md or .tex.")
    return suffix


def _sections(
    model: Model, known: list[Characteristic], chosen: list[Characteristic], choices: Choices, crude: bool
) -> Iterator[Section]:
    design, fitted = model.design, dict[frozenset[str], Model]()

    def models(members: list[Characteristic]) -> list[Model]:
        variables = frozenset(name for member in members for name in member.variables)
        if crude and variables not in fitted:
            fitted[variables] = _alone(model, variables)
        return [model, fitted[variables]] if crude else [model]

    with progress("Fitting the crude models", len(chosen)) as advance:
        for block in blocks_of(design, chosen, known, choices):
            compared = any(line.role == "comparison" for line in block.lines)
            estimates = [each._combine(block.differences(each.design)) for each in models(block.members) if compared]
            yield Section(block.members[0].variables, block.lines, models(block.members), estimates)
            advance(1)
    for group in groups_of(design):
        members = [each for each in known if each.variables & group.variables]
        if len(members) > 1 and any(member in chosen for member in members):
            label = "Interaction: " + " \N{MULTIPLICATION SIGN} ".join(map(choices.label, members))
            yield Section(group.variables, [Line(group.name, label, role="test")], models(members), [])


def _fits(model: Model) -> list[Fit]:
    return model.fits if isinstance(model, Pooled) else [model]  # type: ignore[list-item]


def _alone(model: Model, variables: frozenset[str]) -> Model:
    """The same kind of fit to the same rows, with just the terms of these covariates."""
    others = {at for group in groups_of(model.design) if not group.variables <= variables for at in group.columns}
    fits = [fit._refit(without(fit.design, others)) if others else fit for fit in _fits(model)]
    return pool(fits) if isinstance(model, Pooled) else fits[0]


def _term_pvalue(model: Model, variables: frozenset[str], method: str) -> float:
    fits = _fits(model)
    if method == "wald" and fits[0]._inference.separated:
        return np.nan
    tests = [test_columns(fit, containing(fit.design, variables), "", method) for fit in fits]
    return pooled_pvalue(tests) if len(tests) > 1 else tests[0].pvalue
