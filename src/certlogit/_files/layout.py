"""Where the table lies among titles, remarks and totals. A row that could be data is kept, or the reader asks."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import islice
from statistics import median_high
from typing import Any

import numpy as np

from certlogit._base.errors import InputError
from certlogit._files.cells import fitting_marks, is_missing_number, is_number, number
from certlogit._files.options import Options, key

HEAD_ROWS = 200  # the header is looked for in so many rows
_MARKED = re.compile(r"[#*`\u2020\u2021]|\w+( \w+)?:( |$)")
_TOTAL = re.compile(r"(?i)(grand |sub)?(totals?|totale|totaal|sum|summe|suma|somme|gesamt|合计|总计|(all|overall)):?")

Row = Sequence[Any]  # an empty cell is ""
Rows = dict[int, Row]  # those that are not empty, by the number of their line


def named_cells(row: Row, expect: Collection[str]) -> int:
    return len({key(name) for name in expect if not is_number(name)}.intersection(map(key, row))) if expect else 0


def _filled(row: Row) -> dict[int, Any]:
    return {at: cell for at, cell in enumerate(row) if cell != ""}


def _words(row: Row) -> dict[int, str]:
    texts = {at: cell for at, cell in enumerate(row) if isinstance(cell, str)}
    return {at: cell for at, cell in texts.items() if not is_missing_number(cell) and not is_number(cell)}


def _shape(rows: Rows) -> tuple[set[int], int]:
    """The columns of numbers and the usual count of filled cells, from the lower half of the first rows."""
    head = list(islice(rows.values(), HEAD_ROWS))
    sample = head[len(head) // 2 :][: max(20_000 // max(map(len, head)), 5)]
    numbers = Counter(at for row in sample for at, cell in enumerate(row) if is_number(cell))
    words = Counter(at for row in sample for at in _words(row))
    return {at for at in numbers if numbers[at] >= words[at]}, median_high(len(_filled(row)) for row in sample)


def find_header(rows: Rows, options: Options) -> int:
    """The header's line, or 0 if there is none."""
    if not (head := dict(islice(rows.items(), HEAD_ROWS))):
        raise InputError("it is empty")
    if options.header:
        if options.header not in rows:
            raise InputError(f"header= names line {options.header}, which is empty. Lines are counted from 1")
        return options.header
    if options.names is not None:
        if 2 * named_cells(head[line := min(head)], options.names) > len(options.names):
            raise InputError(f"line {line} has names already. To replace them, add header={line} (--header)")
        return 0
    numeric, typical = _shape(head)
    merit = {line: (named_cells(row, options.expect), 2 * len(_filled(row)) > typical) for line, row in head.items()}
    line = max(head, key=merit.__getitem__)
    return line if merit[line] >= (1, True) else _header_by_content(head, numeric, typical)


def _header_by_content(head: Rows, numeric: set[int], typical: float) -> int:
    """The fullest row above the first that reads as data."""
    sizes, top = {line: len(_filled(row)) for line, row in head.items()}, min(head)
    levels = Counter(cell for row in {*map(tuple, head.values())} if not numeric for cell in _words(row).items())

    def is_data(line: int) -> bool:
        row, words = head[line], _words(head[line])
        if 2 * sizes[line] <= typical or len(row) < typical:
            return False
        if numeric:
            return sum(is_number(row[at]) for at in numeric if at < len(row)) > len(numeric & words.keys())
        return (all if line == top else any)(levels[cell] > 1 for cell in words.items())

    first = next(filter(is_data, head), max(head) + 1)
    if not (above := [line for line in head if line < first and (sizes[line] > 1 or typical < 3)]):
        if len(head) == 3 and set(map(str, head[top][-2:])) in ({"0", "1"}, {"1", "2"}):
            return top  # a 2 x 2 table under the codes of its columns
        raise InputError(
            f"line {min(first, max(head))} holds values, not names. Give the names of the columns with names= "
            "(--names), or the header's line with header= (--header)"
        )
    start = max(line for line in above if line - 1 not in above)  # export details end at a gap
    line = max(above, key=lambda line: (sizes[line], line == start and numeric <= _words(head[line]).keys()))
    if line - 1 in above and sizes[line - 1] > 1 and not numeric & _words(head[line]).keys():
        raise InputError(f"line {line - 1} or line {line} could be the header. Give header= (--header) one of them")
    return line


def data_rows(rows: Rows, header: int, options: Options) -> Rows:
    """The rows below the header, without the remarks and totals at their end."""
    body = dict(islice(((line, row) for line, row in rows.items() if line > header), options.rows))
    if not body:
        raise InputError("it has a header but no rows")
    if options.rows is None:
        numeric, width = _shape(body)[0], len(_filled(rows.get(header) or body[min(body)]))
        while width > 1 and len(body) > 1 and _is_remark(body, numeric, width):
            remark = " ".join(_words(body.popitem()[1]).values())
            options.note("", f"A remark below the file's table is left out: {remark!r:.60}.")
        _drop_totals(body, numeric, options)
    return body


def _is_remark(body: Rows, numeric: set[int], width: int) -> bool:
    """Whether the last row is words that are no level of their columns, set off by a gap, a mark or their length."""
    (line, row), *above = islice(reversed(body.items()), HEAD_ROWS)
    if (words := _words(row)) != _filled(row):
        return False
    table = {at: other for at, other in above if len(_filled(other)) > min(len(_words(other)), width - 1)}
    levels = [other[at] for at in words for other in table.values() if at < len(other)]
    if not table or set(words.values()) & set(levels):
        return False
    apart = any(other not in body for other in range(max(table), line))
    text = " ".join(words.values())
    longest = max((len(str(level).split()) for level in levels), default=0)
    marked = bool(_MARKED.match(text)) and not any(_MARKED.match(str(level)) for level in levels)
    if len(words) > 1 and len(row) >= width:
        return (marked or apart) and bool(numeric & words.keys() or (marked and apart))
    return apart or marked or len(text.split()) > longest + 1


def _drop_totals(body: Rows, numeric: set[int], options: Options) -> None:
    """A row of totals would count every observation twice, but ALL is a leukaemia and total a kind of surgery."""
    line, last = next(reversed(body.items()))
    labels = {at: found for at, word in _words(last).items() if (found := _TOTAL.fullmatch(word))}
    if len(body) < 3 or not (labels or (last[0] == "" and not _words(last))):
        return
    above, exact, near = list(body.values())[:-1], [], 0
    for at in (at for at, cell in enumerate(last) if is_number(cell)):
        cells = [str(row[at]) for row in (*above, last) if at < len(row) and is_number(row[at])]
        marks = fitting_marks(cells)
        *values, total = (float(number(cell, max(marks or fitting_marks([cell]), default="."))) for cell in cells)
        exact.append(bool(np.isclose(sum(values), total, rtol=1e-4)))
        near += bool(np.count_nonzero(values) > 1 and total > max(values) and np.isclose(sum(values), total, rtol=0.05))
    called = any(not found[3] for found in labels.values())
    if not near or (not called and not (all(exact) and (labels or near > 1))):
        return
    if not called or not (numeric & labels.keys() or (all(exact) and near * (len(above) - 1) > 2)):
        raise InputError(
            f"line {line} may hold the totals of the rows above it. Give rows={len(above)} (--rows) to leave it out, "
            f"or rows={len(body)} to read it as data"
        )
    del body[line]
    options.note("", "The file's last row holds totals and is left out.")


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
    width, grid = len(names), np.empty((len(body), len(names)), object)
    for at, (line, row) in enumerate(body.items()):
        if len(row) != width and (len(row) < width or _filled(row[width:])):
            advice = "Put quotes around a cell that holds the separator, such as a decimal comma"
            if len(row) < width:
                advice = "Give every row all its cells, empty where missing, and check that the file is not cut short"
            raise InputError(
                f"line {line} has {len(row)} cell{'s' * (len(row) > 1)}, but the header has {width}: "
                f"{(separator or ' ').join(map(str, row))!r:.80}. {advice}. If the table is another part of the file, "
                "give header=, rows= or separator= (--header, --rows, --separator)"
            )
        grid[at] = row[:width]
    return names, grid


def spelled(names: Sequence[str], expect: Collection[str]) -> list[str]:
    """The names as the user spells them."""
    names = [name if name in expect else " ".join(name.split()) for name in names]
    keys = Counter(map(key, names))
    spelling = {key(name): name for name in expect if name not in names and keys[key(name)] == 1}
    return [name if name in expect else spelling.get(key(name), name) for name in names]
