"""The command that checks a certificate."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import certlogit
from certlogit._base.text import printable
from certlogit._cli import options as o
from certlogit._cli.formats import as_json
from certlogit._cli.output import emit, frame_text


def verify(
    file: Annotated[Path, typer.Argument(metavar="FILE.json", help="A certificate.")],
    style: o.Format = o.Style.TABLE,
) -> None:
    """Check a certificate.

    Exits with 0 if it holds, 1 if a claim is false, 2 if it cannot be read, and 3 if a number is left unchecked.
    """
    verdict = certlogit.verify(file)
    if style == o.Style.JSON:
        emit(as_json({"ok": verdict.ok, "complete": verdict.complete} | asdict(verdict)))
    elif style == o.Style.CSV:
        import pandas as pd

        emit(frame_text(pd.DataFrame({"claim": name} | asdict(one) for name, one in verdict.claims.items()), style))
    else:
        emit("".join(f"{printable(line)}\n" for line in str(verdict).split("\n")))
    raise typer.Exit(verdict.exit_code)
