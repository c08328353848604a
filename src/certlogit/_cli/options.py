"""Arguments and options that several commands share."""

import inspect
from collections.abc import Callable
from enum import StrEnum
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


class Style(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


File = Annotated[
    str, Argument(metavar="FILE", help="CSV, TSV, Excel, Parquet, Stata, SAS, SPSS or R; - for standard input.")
]
Formula = Annotated[str, Argument(metavar="FORMULA", help='The model, in quotes: "died ~ age + arm".')]

Trials = Annotated[
    str | None, Option(metavar="COLUMN", help="Numbers of trials, or an expression; the outcome counts successes.")
]
Weights = Annotated[str | None, Option(metavar="COLUMN", help="How many times each row occurred.")]
WeightType = Annotated[
    str | None,
    Option(metavar="KIND", help="frequency: weights count rows, even if fractional or equal within sets."),
]
SetWeights = Annotated[str | None, Option(metavar="COLUMN", help="How many times each whole set occurred.")]
Offset = Annotated[str | None, Option(metavar="COLUMN", help="A column or expression whose coefficient is fixed at 1.")]
Strata = Annotated[list[str] | None, Option(metavar="COLUMN", help="Marks the sets; repeat it for several columns.")]
Event = Annotated[str | None, Option(metavar="VALUE", help="The outcome value that counts as success.")]
Reference = Annotated[list[str] | None, Option(metavar="FACTOR=LEVEL", help="A factor's baseline; can be repeated.")]


Alpha = Annotated[float, Option(metavar="LEVEL", help="One minus the confidence level.")]
Method = Annotated[str | None, Option(metavar="NAME", help="Intervals and tests: profile (the default) or wald.")]
Format = Annotated[Style, Option("--format", case_sensitive=False, help="What to print.")]
Certificate = Annotated[Path | None, Option(metavar="FILE.json", help="Write the certificate here.")]
Report = Annotated[Path | None, Option(metavar="FILE.html", help="Write a report here.")]

Reading = dict[str, Any]
_CODE = "[COLUMN=]CODE"
_READING: dict[str, Any] = {
    "sheet": Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook, or a data frame of R.")],
    "header": Annotated[int | None, Option(metavar="LINE", help="The header's line, counted from 1.")],
    "names": Annotated[str | None, Option(metavar="A,B,...", help="The columns of a file without a header.")],
    "rows": Annotated[int | None, Option(metavar="COUNT", help="Read so many rows of data, and no more.")],
    "separator": Annotated[str | None, Option(metavar="MARK", help="What separates the cells, such as ; or tab.")],
    "decimal": Annotated[
        str | None, Option(metavar="MARK", help="The file's decimal mark, . or , where it is unclear.")
    ],
    "encoding": Annotated[str | None, Option(metavar="NAME", help="The file's encoding, where it is guessed wrongly.")],
    "missing": Annotated[list[str] | None, Option(metavar=_CODE, help="A further missing code or label: age=999.")],
    "keep": Annotated[list[str] | None, Option(metavar=_CODE, help="A missing code that is a value: region=NA.")],
    "text": Annotated[list[str] | None, Option(metavar="COLUMN", help="Keep this column as it was typed.")],
    "no_labels": Annotated[bool | None, Option("--no-labels", help="Read labelled columns as their codes.")],
}


def reads_file(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command every option for reading a file. It receives them as its last parameter, `reading`."""

    @wraps(command)
    def with_options(**given: Any) -> None:
        reading = {name: given.pop(name) for name in _READING}
        command(**given, reading=reading)

    *own, last = inspect.signature(command).parameters.values()
    own += [last.replace(name=name, default=None, annotation=kind) for name, kind in _READING.items()]
    with_options.__dict__["__signature__"] = inspect.Signature(own)
    with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in own}
    return with_options
