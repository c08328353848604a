"""Numbers, names and tables as plain text."""

import math
from collections.abc import Iterable, Sequence


class Caution(str):
    """A sentence that tables and CSV output repeat, under whichever topic it is told."""


class Routine(str):
    """A sentence about the data that tables and CSV output leave out. They repeat all the others."""


def printable(text: object) -> str:
    """Users' text with control characters spelt out, so that it cannot drive a terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in str(text))


def number(value: float, digits: int = 4) -> str:
    """A number to so many significant digits."""
    if math.isnan(value):
        return "NaN"
    if 10**digits <= abs(value) < 1e7:
        return f"{value:.0f}"
    return f"{value + 0.0:#.{digits}g}".rstrip(".") if value else "0"


def ratio(value: float, digits: int = 4) -> str:
    """An odds ratio, with more digits near 1, so that an effect per dollar does not print as 1.000."""
    if 0 < abs(value - 1) < 0.01:
        digits = min(max(digits, 2 - math.floor(math.log10(abs(value - 1)))), 12)
    return number(value, digits)


def p_value(value: float, log_value: float | None = None) -> str:
    """A p-value, taken from its natural logarithm where it underflows."""
    if value < 1e-300 and log_value is not None and math.isfinite(log_value):
        exponent, rest = divmod(log_value / math.log(10), 1)
        return f"{10**rest:.2f}e{exponent:.0f}"
    return number(value, 3)


def percent(alpha: float) -> str:
    """The confidence level that goes with alpha."""
    return f"{100 * (1 - alpha):.10g}%"


def count(amount: float, noun: str, plural: str | None = None) -> str:
    """'1 row', '1,200 rows'."""
    return f"{amount:,.15g} {noun if amount == 1 else plural or noun + 's'}"


def listing(items: Iterable[object], most: int = 8) -> str:
    """'a, b and c', cut short when there are many."""
    words = [str(item) for item in items]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def grid(rows: Sequence[Sequence[str]]) -> str:
    """Aligned columns: labels on the left, numbers on the right."""
    from rich.cells import cell_len

    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        numbers = (gap + cell for gap, cell in zip(gaps[1:], row[1:], strict=True))
        lines.append("  ".join([row[0] + gaps[0], *numbers]).rstrip())
    return "\n".join(lines)
