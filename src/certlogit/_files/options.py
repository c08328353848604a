"""How to read a file, or the several files of one command."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

from certlogit._base.arguments import check_choice, suggestion
from certlogit._base.errors import InputError, LimitError
from certlogit._design.columns import plain

MOST_BYTES = 2 << 30
_SEVERAL = re.compile(r"[<>].*\d|-?[\d.]+(([-,;:/ ]|to|thru)+[\d.]+)+")


@dataclass
class Options:
    """The arguments of `read`, and what has come of them."""

    sheet: str | int | None = None
    expect: Any = ()
    header: int | None = None
    names: Any = None
    rows: int | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    missing: Any = ()  # this and `keep` become sets of text by column, with "" for all
    keep: Any = ()
    text: Any = ()
    labels: bool = True
    attrs: dict[str, Any] = field(default_factory=dict)  # what the frame of the file being read is to carry
    columns: list[str] = field(default_factory=list)  # of all files so far
    sheets: list[str] = field(default_factory=list)  # those that `sheet` picked
    found: set[str] = field(default_factory=set)  # the missing codes that have occurred

    def __post_init__(self) -> None:
        for name, meaning in (("header", "the header's line, counted from 1"), ("rows", "a number of rows")):
            if (given := getattr(self, name)) is not None and (not isinstance(given, Integral) or int(given) < 1):
                advice = " For a file without a header, give names= (--names)." * (name == "header")
                raise InputError(f"{name} must be {meaning}, but it is {given!r}.{advice}")
        self.separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(str(self.separator), self.separator)
        if self.separator is not None and (len(str(self.separator)) != 1 or self.separator in '"\r\n'):
            raise InputError(f"separator must be one character, 'tab' or 'space', but it is {self.separator!r}.")
        self.decimal = None if self.decimal is None else check_choice("decimal", self.decimal, (".", ","))
        self.missing, self.keep, self.text = _by_column(self.missing), _by_column(self.keep), _texts(self.text)
        self.names = None if self.names is None else _texts(self.names)
        self.expect = [*_texts(self.expect), *filter(None, (*self.missing, *self.keep)), *self.text]

    def codes(self, option: str, column: str) -> set[str]:
        """What `missing` or `keep` lists for a column. The column's own list outranks the other's list for all."""
        given, other = (self.missing, self.keep) if option == "missing" else (self.keep, self.missing)
        return {*given.get("", ())} - {*other.get(column, ())} | {*given.get(column, ())}

    def note(self, column: str, text: str, kind: str = "notes") -> None:
        """Tell the models that use this column, or with "" all."""
        self.attrs.setdefault(f"certlogit_{kind}", {}).setdefault(column, []).append(text)

    def choose(self, tables: Mapping[str, int | None]) -> str:
        """The sheet that is named, or else the first with the most expected names; None marks an empty one."""
        wanted = key(self.sheet) if isinstance(self.sheet, str) else self.sheet
        named = [name for at, name in enumerate(tables) if wanted in (at, key(name))]
        if self.sheet is not None and not named and len(tables) > 1:
            raise InputError(f"it has no sheet {self.sheet!r}. {suggestion(self.sheet, tables)}")
        self.sheets += named  # with none, the name may be meant for another file of the command
        filled = {name: merit for name, merit in tables.items() if merit is not None}
        name = named[0] if named else max(filled, key=filled.__getitem__, default=next(iter(tables)))
        if not named and len(filled) > 1:
            self.note("", f"The sheet {name!r} is read, of {len(filled)}; name another to read it.")
        return name

    def check_used(self) -> None:
        """Refuse an option that no file had a use for."""
        if self.sheet is not None and not self.sheets:
            raise InputError(f"The file is not a workbook with a sheet {self.sheet!r}.")
        for option in ("missing", "keep", "text"):
            for name in sorted(set(getattr(self, option)) - {"", *self.columns}):
                raise InputError(f"There is no column {name!r} for {option}=. {suggestion(name, self.columns)}")
        for code in filter(_SEVERAL.fullmatch, sorted(set().union(*self.missing.values()) - self.found)):
            raise InputError(
                f"The missing code {code!r} does not occur. If it is a list or a range, give each code by itself, as "
                "in missing=[9, 99] (--missing 9 --missing 99); if not, leave it out."
            )


def key(name: Any) -> str:
    return unicodedata.normalize("NFKC", " ".join(str(name).split())).casefold()


def check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise LimitError(f"it is larger than the limit of {MOST_BYTES >> 30} GiB. Save only the columns that you need")


def _texts(given: Any) -> list[str]:
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return [str(plain(item)).strip() for item in (given if several else [] if given is None else [given])]


def _by_column(given: Any) -> dict[str, list[str]]:
    items = given.items() if isinstance(given, Mapping) else [("", given)]
    return {str(name): texts for name, codes in items if (texts := _texts(codes))}
