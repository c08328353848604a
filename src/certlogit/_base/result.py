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
        return render("_base/templates/summary.html", text=self)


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
