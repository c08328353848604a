"""What every result offers: statements in words, a table and a certificate."""

import textwrap
from abc import ABC, abstractmethod
from enum import StrEnum
from functools import cached_property
from itertools import starmap
from typing import TYPE_CHECKING, Any, ClassVar

from certlogit._base.templating import render
from certlogit._base.text import grid, printable
from certlogit.checker import FORMAT, problem_digest

if TYPE_CHECKING:
    import pandas as pd

SCREEN_WIDTH = 100


class Topic(StrEnum):
    """The topics of a result's `statements`, in the order in which a summary tells them.

    They are DATA, EXISTENCE, CONDITIONING, OBJECTIVE, EXACT, ACCURACY, COVERAGE and NOTES. Each is also a string:
    its heading in the summary.

    Examples
    --------
    >>> import certlogit as cl
    >>> fit = cl.firth("HG ~ NV + PI + EH", cl.read("examples/endometrial.csv"))
    >>> fit.statements()[cl.Topic.COVERAGE][0]
    '95% profile penalized likelihood intervals, and penalized likelihood ratio tests.'
    """

    DATA = "Data"
    EXISTENCE = "Existence"
    CONDITIONING = "Conditioning"
    OBJECTIVE = "Estimate"
    EXACT = "Exact test"
    ACCURACY = "Accuracy"
    COVERAGE = "Intervals"
    NOTES = "Notes"


Statements = dict[Topic, list[str]]
_ABOVE_TABLE = (Topic.DATA, Topic.EXISTENCE, Topic.CONDITIONING, Topic.OBJECTIVE)


class Summary(str):
    """A string that shows as itself, without quotes, at a prompt and in a notebook.

    Examples
    --------
    >>> import certlogit as cl
    >>> fit = cl.firth("HG ~ NV + PI + EH", cl.read("examples/endometrial.csv"))
    >>> fit.summary().splitlines()[0]
    'Firth logistic regression: HG ~ NV + PI + EH'
    """

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return render("_base/templates/summary.html", text=self)


class Result(ABC):
    """What every analysis returns: an answer in words, a table of numbers and a certificate.

    Costly parts are computed on first use.

    Examples
    --------
    >>> import certlogit as cl
    >>> fit = cl.firth("HG ~ NV + PI + EH", cl.read("examples/endometrial.csv"))
    >>> isinstance(fit, cl.Result), fit.title
    (True, 'Firth logistic regression: HG ~ NV + PI + EH')
    """

    kind: ClassVar[str]

    @property
    @abstractmethod
    def title(self) -> str:
        """What was done, in a line."""

    @abstractmethod
    def statements(self, alpha: float = 0.05, method: str | None = None) -> Statements:
        """The sentences of the summary, by topic. They name no row of the data.

        Parameters
        ----------
        alpha : float, default 0.05
            One minus the confidence level.
        method : str, optional
            The kind of interval and test, such as "wald" for a fit or "mid-p" for an exact result. By default the
            result's own.

        Returns
        -------
        dict
            For each `Topic`, a list of sentences with the main one first.

        Examples
        --------
        >>> import certlogit as cl
        >>> fit = cl.firth("HG ~ NV + PI + EH", cl.read("examples/endometrial.csv"))
        >>> fit.statements()["Intervals"][0]
        '95% profile penalized likelihood intervals, and penalized likelihood ratio tests.'
        """

    @abstractmethod
    def tidy(self, alpha: float = 0.05, method: str | None = None) -> "pd.DataFrame":
        """The numbers as a data frame.

        Parameters
        ----------
        alpha : float, default 0.05
            One minus the confidence level.
        method : str, optional
            The kind of interval and test, such as "wald" for a fit or "mid-p" for an exact result. By default the
            result's own.

        Returns
        -------
        DataFrame
            One row for each term. Where there is an odds ratio, it has `odds_ratio`, `or_lower` and `or_upper`.

        Examples
        --------
        >>> import certlogit as cl
        >>> fit = cl.firth("HG ~ NV + PI + EH", cl.read("examples/endometrial.csv"))
        >>> fit.tidy()["odds_ratio"].round(2).tolist()
        [43.58, 18.71, 0.97, 0.07]
        """

    @abstractmethod
    def _table(self, alpha: float, method: str | None) -> list[list[str]]:
        """The numbers as they are shown, under a row of headings."""

    @abstractmethod
    def _problem(self) -> dict[str, Any]:
        """The certificate's problem. Long lists of numbers may be NumPy arrays."""

    @abstractmethod
    def _claims(self, alpha: float, method: str | None) -> dict[str, Any]:
        """The certificate's claims, as JSON values."""

    @cached_property
    def sha256(self) -> str:
        """The hash that ties a summary, a report and a certificate to one problem."""
        return problem_digest(self._problem())

    def certificate(self, alpha: float = 0.05, method: str | None = None) -> dict[str, Any]:
        """The problem and the numbers of `tidy`, with what `verify` needs to check them.

        It holds the data of the problem, so share it only as you would share those.

        Parameters
        ----------
        alpha : float, default 0.05
            One minus the confidence level.
        method : str, optional
            The kind of interval and test, such as "wald" for a fit or "mid-p" for an exact result. By default the
            result's own.

        Returns
        -------
        dict
            Plain values, ready for `json.dump`.

        Examples
        --------
        >>> import certlogit as cl
        >>> fit = cl.firth("HG ~ NV + PI + EH", cl.read("examples/endometrial.csv"))
        >>> cl.verify(fit.certificate()).ok
        True
        """
        problem = plain(self._problem())
        return {"format": FORMAT, "kind": self.kind, "sha256": self.sha256, "problem": problem} | {
            "claims": self._claims(alpha, method)
        }

    def summary(self, alpha: float = 0.05, method: str | None = None) -> Summary:
        """The whole answer on one screen: the data, the method, the table and what is known of its accuracy.

        Parameters
        ----------
        alpha : float, default 0.05
            One minus the confidence level.
        method : str, optional
            The kind of interval and test, such as "wald" for a fit or "mid-p" for an exact result. By default the
            result's own.

        Returns
        -------
        Summary
            A string to print.

        Examples
        --------
        >>> import certlogit as cl
        >>> fit = cl.firth("HG ~ NV + PI + EH", cl.read("examples/endometrial.csv"))
        >>> fit.summary().splitlines()[0]
        'Firth logistic regression: HG ~ NV + PI + EH'
        """
        above, below = ("\n".join(starmap(_paragraph, part.items())) for part in self._paragraphs(alpha, method))
        return Summary("\n\n".join([printable(self.title), above, grid(self._table(alpha, method)), below]))

    def _paragraphs(self, alpha: float, method: str | None) -> tuple[dict[str, str], dict[str, str]]:
        """By label, those above the table and those below it."""
        statements = self.statements(alpha, method)
        told = {topic: " ".join(statements[topic]) for topic in Topic if statements.get(topic)}
        above = {topic.value: told.pop(topic) for topic in _ABOVE_TABLE if topic in told}
        return above, {topic.value: text for topic, text in told.items()} | {"SHA-256": self.sha256}

    def __repr__(self) -> str:
        return f"<{printable(self.title)}>"

    def _repr_html_(self) -> str:
        above, below = self._paragraphs(0.05, None)
        rows = self._table(0.05, None)
        return render("_base/templates/result.html", title=self.title, above=above, rows=rows, below=below)


def _paragraph(label: str, text: str) -> str:
    return textwrap.fill(
        printable(text),
        SCREEN_WIDTH,
        initial_indent=f"{label:<14}",
        subsequent_indent=" " * 14,
        break_on_hyphens=False,
    )


def plain(value: Any) -> Any:
    """With lists in place of arrays, as JSON needs."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value
