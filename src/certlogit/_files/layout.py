"""Where the table lies among titles, remarks and totals. docs/files.md states these rules in full."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import islice, takewhile
from statistics import median_high
from typing import Any

import numpy as np
import pandas as pd

from certlogit._base.errors import InputError
from certlogit._base.text import listing
from certlogit._files.cells import is_missing_number, is_number
from certlogit._files.options import Options, key

HEAD_ROWS = 200  # the header is looked for in so many rows
_REMARK = re.compile(r"[#*`\u2020\u2021]|\w+( \w+)?:( |$)|\S+ \S+ \S")
_TOTAL = r"\b(?:(?:sub)?total[es]?|totaal|sum|summe|suma|somme|gesamt)\b|合计|总计|小计"
_OVERALL = (
    "all|overall",
    r"(?:all|both) .*|both|combined|pooled|persons|ensemble|insgesamt|zusammen|alle|tous|todos|ambos.*",
)
_STATISTICS = {"mean": "mean", "average": "mean", "median": "median", "sd": "std", "min": "min", "max": "max"}

Row = Sequence[Any]  # an empty cell is ""
Rows = dict[int, Row]  # those that are not empty, by the number of their line


def named_cells(row: Row, expect: Collection[str]) -> int:
    return len({key(name) for name in expect if not is_number(name)}.intersection(map(key, row))) if expect else 0


def _filled(row: Row) -> int:
    return len(row) - row.count("")


def _words(row: Row) -> set[int]:
    return {at for at, cell in enumerate(row) if not is_number(cell) and not is_missing_number(cell)}


def find_header(rows: Rows, options: Options) -> int:
    """The header's line, or 0 if there is none."""
    if not (head := dict(islice(rows.items(), HEAD_ROWS))):
        raise InputError("it is empty")
    if options.header:
        if options.header not in rows:
            raise InputError(f"header= names line {options.header}, which is empty. Lines are counted from 1")
        return options.header
    if options.names is not None:
        (line, first), *others = head.items()
        words = {at for at in _words(first) if all(first[at] not in codes for codes in options.missing.values())}
        numbers = set(range(len(first))).difference(*(_words(row) for _, row in others))
        heading = len(words) == _filled(first) and any(
            is_number(row[at]) for _, row in others for at in words & numbers if at < len(row)
        )
        if heading or 2 * named_cells(first, options.names) > len(options.names):
            raise InputError(f"line {line} has names already. To replace them, add header={line} (--header)")
        return 0
    lower = list(head.values())[len(head) // 2 :]
    usual = median_high(map(_filled, lower))
    full = {line: row for line, row in head.items() if 2 * _filled(row) > usual}
    line = max(head, key=lambda line: (named_cells(head[line], options.expect), line in full))
    known = line in full and named_cells(head[line], options.expect)
    return line if known else _header_by_content(head, full, lower[:20])


def _header_by_content(head: Rows, full: Rows, sample: list[Row]) -> int:
    """Of the rows above the values, the one that names the most columns of numbers, and then the fullest."""
    numbers = Counter(at for row in sample for at, cell in enumerate(row) if is_number(cell))
    numbers.subtract(at for row in sample for at in _words(row))
    numeric, top = set(+numbers), min(head)

    def holds_values(line: int) -> bool:
        found = {at for at, cell in enumerate(head[line]) if is_number(cell)}
        return line in full and len(numeric & found) > len(numeric & _words(head[line]))

    above = list(takewhile(lambda line: not holds_values(line), head))
    named = {line: len(numeric & _words(head[line])) for line in above if any(head[line][1:]) or line in full}
    start = max((line for line in named if line - 1 not in head), default=top)  # export details end at a gap
    line = max(named, key=lambda at: (named[at], _filled(head[at]), named[at] and at >= start), default=0)
    if len(head) == 3 and not line and set(map(str, head[top][-2:])) in ({"0", "1"}, {"1", "2"}):
        return top  # a 2 x 2 table under the codes of its columns
    if line and not named[line] and line - 1 in named:
        raise InputError(f"line {line - 1} or line {line} could be the header. Give header= (--header) one of them")
    levels = {cell for row in head.values() if not numeric and row != head.get(line) for cell in enumerate(row)}
    gaps = line and not named[line] and any(cell and is_missing_number(cell) for cell in head[line])
    if not line or gaps or (all if line == top else any)(cell in levels for cell in enumerate(head[line])):
        raise InputError(
            f"line {line or next(filter(holds_values, head))} holds values, not names. Give the names of the columns "
            "with names= (--names), or the header's line with header= (--header)"
        )
    return line


def data_rows(rows: Rows, header: int, options: Options) -> Rows:
    """The rows below the header, without the remarks at their end."""
    body = dict(islice(((line, row) for line, row in rows.items() if line > header), options.rows))
    if not body:
        raise InputError("it has a header but no rows")
    if again := header and next((line for line, row in body.items() if row == rows[header] and _words(row)), 0):
        raise InputError(
            f"line {again} repeats the header. Delete it and any title above it to join the tables, or give rows= "
            "(--rows) to read the first"
        )
    first = next(iter(body))
    width = _filled(rows[header or first])
    levels = {row[0] for row in islice(body.values(), min(HEAD_ROWS, len(body) - 1)) if _filled(row) == width}
    levels -= {""}

    def is_loose(line: int) -> bool:
        row = body[line]
        apart = line - 1 not in body and ":" in str(row[0])
        if line == first or len(_words(row)) < _filled(row) or row[0] in levels:
            return False
        return _filled(row) == 1 or len(row) < width or apart

    loose, below = sorted(takewhile(is_loose, reversed(body))) if width > 1 and not options.rows else [], False
    for line in loose:
        text = " ".join(str(cell) for cell in body[line] if cell != "")
        if below := below or line - 1 not in body or bool(_REMARK.match(str(next(filter(None, body[line]))))):
            options.note("", f"A remark below the file's table is left out: {text!r:.60}.")
            del body[line]
    return body


def total_rows(frame: pd.DataFrame, lines: list[int], options: Options) -> list[int]:
    """The lines of totals, which would count observations twice. But ALL is a leukaemia and total a kind of surgery."""
    numeric = np.array([dtype.kind in "iuf" for dtype in frame.dtypes])
    called, unnamed, last, *overall = np.zeros((3 + len(_OVERALL), len(frame)), bool)
    unnamed |= frame.iloc[:, 0].isna().to_numpy() & frame.loc[:, ~numeric].isna().all(axis="columns").to_numpy()
    last[3:][-1:] = not numeric[0] and frame.iloc[-1, 0] not in options.codes("keep", str(frame.columns[0]))
    for name, column in frame.loc[:, ~numeric].astype(str).items():
        free = ~column.isin(options.codes("keep", str(name))).to_numpy()
        called |= free & column.str.contains(_TOTAL, case=False, na=False).to_numpy()
        for rows, words in zip(overall, _OVERALL, strict=True):
            rows |= free & column.str.fullmatch(f"(?:{words}):?", case=False, na=False).to_numpy()
    doubtful, what = _statistic_rows(frame, numeric, lines), "a summary"
    for rows in (rows for rows in (called, *overall, unnamed, last) if rows.any() and (~rows).sum() > 1):
        values = frame.loc[:, numeric].to_numpy(float)
        values = values[:, np.isfinite(values[rows]).any(axis=0)]
        (near, _), (sums, exact) = (_adding_up(values, rows, tolerance) for tolerance in (0.05, 1e-4))
        found = [lines[at] for at in np.flatnonzero(rows)]
        certain = rows is called and exact.all() and (sums * len(found) > 1 or (sums and found == lines[3:][-1:]))
        if certain and not doubtful:
            return found
        if near if rows is called else sums > (rows is unnamed or rows is last) and exact.mean() > 0.5:
            doubtful, what = sorted({*doubtful, *found}), "the totals"
            break
    if doubtful:
        many = len(doubtful) > 1
        doubt = f"line{'s' * many} {listing(map(str, doubtful))} may hold {what} of other rows"
        if not options.rows:
            fix = f"Give rows={len(lines) - len(doubtful)} (--rows) to leave {'them' if many else 'it'} out"
            fix = fix if doubtful == lines[-len(doubtful) :] else "Delete any totals"
            raise InputError(f"{doubt}. {fix}, or give rows={len(lines)} (--rows) to read all rows as data")
        options.note("", f"The file's {doubt}, but rows= counts {'them' if many else 'it'} as data.")
    return []


def _statistic_rows(frame: pd.DataFrame, numeric: Any, lines: list[int]) -> list[int]:
    """The last lines, from one that is named for a statistic of the rows above. But Max is also a name."""
    for at in range(max(len(frame) - 8, 3), len(frame)):
        if statistic := _STATISTICS.get(key(frame.iloc[at, 0]).rstrip(":")):
            values = frame.loc[:, numeric].astype(float)
            equal = np.isclose(values.iloc[at], values[:at].agg(statistic), 0.02, 0.005)
            if 2 * equal.sum() > values.iloc[at].count():
                return lines[at:]
    return []


def _adding_up(values: Any, rows: Any, tolerance: float) -> tuple[int, Any]:
    """In how many columns `rows` are sums of smaller numbers, and which of their cells equal a sum of others."""
    others, own = np.where(rows[:, None] | ~np.isfinite(values), 0, values), values[rows]
    starts = np.r_[0, np.flatnonzero(rows)]
    blocks, largest = np.add.reduceat(others, starts), np.maximum.reduceat(others, starts)
    whole, most = others.sum(axis=0), others.max(axis=0)
    spans = (blocks[:-1], largest[:-1]), (blocks[1:], largest[1:]), (whole, most)  # above, below and all
    equal = np.array([np.isclose(own, total, rtol=tolerance) for total, _ in spans])
    telling = (equal & np.array([(own > part) & (total > part) for total, part in spans])).any(axis=0)
    # The margins of a cross table lie apart from the rows that they add up.
    margins = np.isclose(np.nansum(own, axis=0), whole) & (own > most).any(axis=0) & (2 * len(own) <= (~rows).sum())
    return int(((telling.mean(axis=0) >= 0.5) | margins).sum()), equal.any(axis=0) | np.isnan(own)


def as_grid(header: Row, body: Rows, separator: str | None) -> tuple[list[str], Any]:
    """The names and the cells. A row of another length is refused, since its values may be in the wrong columns."""
    names, first = list(map(str, header)), next(iter(body.values()))
    while len(names) > len(first) and not names[-1]:
        names.pop()
    if separator and all(len(row) == len(names) + 1 for row in body.values()) and any(row[-1] for row in body.values()):
        # R's write.table starts each row with a name, which has no heading.
        labels = [row[0] for row in body.values()]
        counted = labels == [str(at + 1) for at in range(len(body))]
        if len(set(labels)) == len(body) and (separator != "," or counted):
            names.insert(0, "")
    width = len(names)
    for line, row in body.items():
        if len(row) != width and (len(row) < width or _filled(row[width:])):
            advice = "Put quotes around a cell that holds the separator, such as a decimal comma"
            if len(row) < width:
                advice = "Give every row all its cells, empty where missing, and check that the file is not cut short"
            raise InputError(
                f"line {line} has {len(row)} cell{'s' * (len(row) > 1)}, but the header has {width}: "
                f"{(separator or ' ').join(map(str, row))!r:.80}. {advice}. If the table is another part of the file, "
                "give header=, rows= or separator= (--header, --rows, --separator)"
            )
    return names, np.array([row[:width] for row in body.values()], object)


def spelled(names: Sequence[str], expect: Collection[str]) -> list[str]:
    """The names as the user spells them."""
    names = [name if name in expect else " ".join(name.split()) for name in names]
    keys = Counter(map(key, names))
    spelling = {key(name): name for name in expect if name not in names and keys[key(name)] == 1}
    return [name if name in expect else spelling.get(key(name), name) for name in names]
