"""Printing an answer, and writing the files that go with it."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import certlogit
from certlogit._base.arguments import check_alpha
from certlogit._base.errors import InputError
from certlogit._base.text import printable
from certlogit._base.writing import PathLike, check_target, write_text
from certlogit._cli.formats import as_csv, as_grid, as_json, records
from certlogit._cli.options import Style

if TYPE_CHECKING:
    import pandas as pd

    from certlogit._base.result import Result


@dataclass(frozen=True)
class Output:
    """Where an answer goes. Make it before the work, since that is when its paths are checked."""

    inputs: Sequence[PathLike | None]
    style: Style = Style.TABLE
    alpha: float = 0.05
    method: str | None = None
    certificate: Path | None = None
    report: Path | None = None

    def __post_init__(self) -> None:
        check_alpha(self.alpha)
        check_targets([self.certificate, self.report], self.inputs)
        for path, option, suffixes in (
            (self.certificate, "--certificate", (".json",)),
            (self.report, "--report", (".html", ".htm")),
        ):
            # An option that lost its value takes the next word, which may well be a data file.
            if path and path.exists() and path.stat().st_size and path.suffix.lower() not in suffixes:
                raise InputError(f"Will not write over {path}: {option} only replaces a {suffixes[0]} file.")

    def show(self, result: "Result") -> None:
        """The files come first, so that a reader who closes the pipe early does not lose them."""
        text = self._text(result)
        if self.certificate:
            write_text(self.certificate, as_json(result.certificate(self.alpha, self.method), indent=None))
        if self.report:
            certlogit.report(result, self.report, alpha=self.alpha, method=self.method)
        if self.style == Style.CSV:
            self._warn(result)
        emit(text)

    def show_frame(self, frame: "pd.DataFrame") -> None:
        emit(frame_text(frame, self.style))

    def _warn(self, result: "Result") -> None:
        """CSV has no place for notes."""
        from certlogit._paper.cautions import cautions

        for sentence in cautions(result, result.statements(self.alpha, self.method)):
            print(f"Note: {printable(sentence)}", file=sys.stderr)

    def _text(self, result: "Result") -> str:
        if self.style == Style.TABLE:
            return f"{result.summary(self.alpha, self.method)}\n"
        table = result.tidy(self.alpha, self.method)
        if self.style == Style.CSV:
            return as_csv(table)
        statements = {topic.name.lower(): text for topic, text in result.statements(self.alpha, self.method).items()}
        about = {"kind": result.kind, "title": result.title, "alpha": self.alpha, "statements": statements}
        return as_json(about | {"table": records(table), "sha256": result.sha256})


def frame_text(frame: "pd.DataFrame", style: Style) -> str:
    if style == Style.JSON:
        return as_json(records(frame))
    return as_csv(frame) if style == Style.CSV else as_grid(frame)


def check_targets(targets: Sequence[PathLike | None], inputs: Sequence[PathLike | None]) -> None:
    """Refuse to write over an input, or to write two things to one file."""
    sources = ["/dev/stdin" if source == "-" else source for source in inputs if source]
    paths = [check_target(target, sources) for target in targets if target]
    for path in paths:
        if [str(other).casefold() for other in paths].count(str(path).casefold()) > 1:
            raise InputError(f"Two outputs would go to the one file {path}. Give each its own name.")
        if not os.access(path.parent, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
            raise InputError(f"Cannot write {path}: permission is denied.")


def emit(text: str) -> None:
    """Print; a reader that has seen enough, such as `head`, is no error."""
    try:
        print(text, end="", flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
