"""What every result offers: statements in words, a table and a certificate."""

import html
import textwrap
from abc import ABC, abstractmethod
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from certlogit._base.text import grid, printable
from certlogit.checker import FORMAT, problem_digest

if TYPE_CHECKING:
    import pandas as pd

SCREEN_WIDTH = 100
_NO_MATH = "tex2jax_ignore mathjax_ignore"


class Topic(StrEnum):
    """The things that a complete account keeps apart, in the order in which they are told."""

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
    """Text that shows as itself at a prompt and in a notebook."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return f'<pre class="{_NO_MATH}">{html.escape(self)}</pre>'


class Result(ABC):
    """An answer. Costly parts are computed on first use."""

    kind: ClassVar[str]

    @property
    @abstractmethod
    def title(self) -> str:
        """What was done, in a line."""

    @abstractmethod
    def statements(self, alpha: float = 0.05, method: str | None = None) -> Statements:
        """Plain sentences by topic, the main one first. They name no row of the data."""

    @abstractmethod
    def tidy(self, alpha: float = 0.05, method: str | None = None) -> "pd.DataFrame":
        """The numbers, one row for each term."""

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
        """The problem and the numbers of `tidy(alpha, method)`, with witnesses, ready for `json.dump` and `verify`."""
        problem = plain(self._problem())
        return {"format": FORMAT, "kind": self.kind, "sha256": self.sha256, "problem": problem} | {
            "claims": self._claims(alpha, method)
        }

    def summary(self, alpha: float = 0.05, method: str | None = None) -> Summary:
        """The whole answer on one screen."""
        statements = self.statements(alpha, method)
        paragraphs = {topic: _paragraph(topic, statements[topic]) for topic in Topic if statements.get(topic)}
        above = [text for topic, text in paragraphs.items() if topic in _ABOVE_TABLE]
        below = [text for topic, text in paragraphs.items() if topic not in _ABOVE_TABLE]
        table = grid(self._table(alpha, method))
        digest = _paragraph("SHA-256", [self.sha256])
        return Summary("\n".join([printable(self.title), "", *above, "", table, "", *below, digest]))

    def __repr__(self) -> str:
        return f"<{printable(self.title)}>"

    def _repr_html_(self) -> str:
        """The summary, for a notebook. The classes keep MathJax from reading names with dollar signs."""
        statements, (head, *rows) = self.statements(), self._table(0.05, None)
        lines = {topic: _line(topic, statements[topic]) for topic in Topic if statements.get(topic)}
        above = "".join(line for topic, line in lines.items() if topic in _ABOVE_TABLE)
        below = "".join(line for topic, line in lines.items() if topic not in _ABOVE_TABLE)
        body = "".join(_row("td", row) for row in rows)
        return (
            f'<div class="{_NO_MATH}" style="max-width:60em"><p><b>{_escaped(self.title)}</b></p>{above}'
            f'<table style="margin:1em 0"><thead>{_row("th", head)}</thead><tbody>{body}</tbody></table>'
            f"{below}{_line('SHA-256', [self.sha256])}</div>"
        )


def _escaped(text: str) -> str:
    return html.escape(printable(text))


def _line(label: str, sentences: list[str]) -> str:
    return f'<p style="margin:.3em 0;overflow-wrap:anywhere"><b>{label}.</b> {_escaped(" ".join(sentences))}</p>'


def _row(tag: str, cells: list[str]) -> str:
    sides = ["left;white-space:pre-wrap", *["right"] * (len(cells) - 1)]
    pairs = zip(sides, map(_escaped, cells), strict=True)
    return "<tr>" + "".join(f'<{tag} style="text-align:{side}">{cell}</{tag}>' for side, cell in pairs) + "</tr>"


def _paragraph(label: str, sentences: list[str]) -> str:
    return textwrap.fill(
        printable(" ".join(sentences)),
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
