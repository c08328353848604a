"""2 x 2 tables as they are typed on the command line or saved in a file."""

import operator
import os
import re
from typing import TYPE_CHECKING, Any

from certlogit._base.errors import InputError
from certlogit._base.text import count, listing
from certlogit._cli.inputs import load, load_counts

if TYPE_CHECKING:
    import pandas as pd

_TYPED = re.compile(r"[\s\[\](),;]*[-+]?\.?\d[-+\d\s\[\](),;.eE%]*|[\s\[\](),;]+")


def are_counts(source: list[str]) -> bool:
    return len(source) > 2 or bool(_TYPED.fullmatch(source[0]) and not os.path.exists(source[0]))


def counts_or_rows(source: list[str], options: dict[str, Any], reading: dict[str, Any]) -> list[Any]:
    """The positional arguments of a model: typed tables, a file of tables, or a formula and its data."""
    if are_counts(source):
        return [_numbered(_typed_tables(source))]
    if len(source) == 1:
        return [_file_tables(load_counts(source[0], **reading), options.pop("strata", []))]
    columns = (options.get(name) for name in ("trials", "weights", "set_weights", "offset", "strata"))
    return [source[1], load(*source, *columns, **reading)]


def _numbered(tables: Any) -> Any:
    """Several tables by number, since an array would leave open which axis is the strata."""
    return dict(enumerate(tables, 1)) if len(tables) > 1 else tables


def _typed_tables(words: list[str]) -> list[list[list[float]]]:
    """Commas may separate the counts of a whole table; anywhere else they could be part of a number."""
    counts = []
    for word in words:
        parts = re.findall(r"[^\s\[\](),;]+", word)
        glued = re.search(r"\d,\d", word) and "[" not in word and (len(parts) != 4 or re.search(r",0\d", word))
        if glued or re.fullmatch(r"[1-9]\d{0,2}\.000", word):
            raise InputError(f"{word!r} could be one number or several. Type plain digits, with spaces between counts.")
        for part in parts:
            if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", part):
                raise InputError(f"{part!r} is not a count. Give four counts, or a file and a formula in quotes.")
            counts.append(float(part))
    if len(counts) % 4 or not counts:
        raise InputError(f"Each table needs four counts, as in 3 1 1 3, but there are {len(counts)}.")
    return [[counts[at : at + 2], counts[at + 2 : at + 4]] for at in range(0, len(counts), 4)]


def _file_tables(data: "pd.DataFrame", strata: list[str]) -> Any:
    """A dict of tables by label, or one labelled table."""
    from certlogit._design.columns import cells_of, plain
    from certlogit._design.table import Table
    from certlogit._exact.tables.scan import cell_columns, four_columns

    named = {str(name).strip().lower() for name in data}
    if len(data) == 2 and data.shape[1] in (2, 3) and not strata:
        first, *rest = data.select_dtypes("number").to_numpy().T.tolist() or [[]]
        if len(rest) == 2 and (set(first) != {0, 1} or [*map(operator.add, first, rest[0])] == rest[1]):
            raise InputError("A 2 x 2 table has two columns of counts, but this has three. Leave out the totals.")
        return data.set_index(data.columns[0]) if data.shape[1] == 3 else data.set_axis(["row 1", "row 2"])
    if not named & set("abcd"):
        raise InputError(
            f"The file has {count(len(data), 'row')} and the columns {listing(map(repr, data))}. For rows of data add "
            "a formula, such as 'y ~ exposed'. For counts name the columns a, b, c and d, with a row for each table."
        )
    tables, others = four_columns(data).reshape(-1, 2, 2), data.drop(columns=cell_columns(list(data)))
    columns = [cells_of(Table(data).identifier(name)) for name in strata or list(others)[:1]]
    labels = [", ".join(str(plain(cell)) for cell in row) for row in zip(*columns, strict=True)]
    if columns and len(set(labels)) == len(tables):
        return dict(zip(labels, tables, strict=True))
    if strata:
        raise InputError(f"Each row of counts is one stratum, but {listing(strata)} repeats. Add such rows together.")
    return _numbered(tables)
