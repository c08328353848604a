"""The levels of a factor: which text is one, which spellings are the same, and which comes first."""

import keyword
import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from certlogit._base.arguments import suggestion
from certlogit._base.arrays import Ints
from certlogit._base.errors import InputError
from certlogit._base.text import listing
from certlogit._design.columns import Column, plain, row_name

Codes = Mapping[Any, float] | None  # by label, where a file has value labels

FEW_LEVELS = 12
_NUMBER = re.compile(r"[-+\u2212]?[.,]?\d[\d.,' \u2019]*([eE][-+]?\d+)?")
_MEASURE = re.compile(rf"[$€£¥]? ?({_NUMBER.pattern}) ?[%$€£¥]?")
_TWO_WAYS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_CLASS = re.compile(r"\d+ ?(\+|[-\u2013] ?\d+|[a-dA-D]| or more)")  # 3+, 1-2, 4a: classes beside plain numbers
_GENOTYPE = re.compile(r"(?:([a-z])[/|]?\1 ?)+", re.IGNORECASE)


def folded(value: Any) -> str:
    """What is left of a label without letter case, stray spaces, a last full stop and the spelling of a number."""
    text = unicodedata.normalize("NFKC", " ".join(str(plain(value)).split())).casefold()
    return re.sub(r"^(-?\d+)\.0*$|(?<=[^\W\d])\.$", r"\1", text)


def find_level(value: Any, levels: Sequence[Any], name: str = "", codes: Codes = None) -> int | None:
    """The position of a level, also where it was typed as text, in another case, or as the code of its label."""
    found = _spelt(value, levels)
    if not codes or (isinstance(value, str) and value in levels):
        return found
    return check_unambiguous(value, found, levels, name, codes)


def check_unambiguous(value: Any, found: int | None, levels: Sequence[Any], name: str, codes: Codes) -> int | None:
    """The level that was found by its label, or else the one with that code. They must not be two levels."""
    if not codes:
        return found
    if not all(isinstance(level, str) for level in levels):  # only some values have labels, and the levels are codes
        label = _spelt(value, list(codes)) if found is None else None
        return found if label is None else _spelt(list(codes.values())[label], levels)
    coded = _spelt(value, [codes.get(level) for level in levels])
    if found is not None and coded is not None and found != coded:
        raise InputError(
            f"{value!r} is ambiguous in {name!r}: it is the label of the code {codes[levels[found]]!r}, and the code "
            f"of the label {levels[coded]!r}. Give the label that you mean in quotes, in the formula or in new data, "
            f"as in I({quoted(name)} == {levels[found]!r}) or C({quoted(name)}, contr.treatment({levels[found]!r}))."
        )
    return coded if found is None else found


def _spelt(value: Any, levels: Sequence[Any]) -> int | None:
    if value in levels:
        return levels.index(value)
    key = folded(value)
    matches = [code for code, level in enumerate(levels) if folded(level) == key]
    return matches[0] if len(matches) == 1 or (matches and not case_matters(key)) else None


def case_matters(key: str) -> bool:
    """Whether spellings of this folded label may be different levels: genotypes and single letters."""
    return bool(_GENOTYPE.fullmatch(key)) or (len(key) == 1 and key.isascii())


def level_position(value: Any, levels: Sequence[Any], name: str, codes: Codes = None) -> int:
    if (code := find_level(value, levels, name, codes)) is None:
        raise InputError(
            f"{name!r} has no level {value!r} in the rows used by the model. {choices(value, levels, codes)}"
        )
    return code


def choices(value: Any, levels: Sequence[Any], codes: Codes = None) -> str:
    """Sentences that list the levels, with their codes, and offer the closest."""
    close = suggestion(value, [str(level) for level in levels])
    offer = f"{close} " if isinstance(value, str) and close.endswith("?") else ""
    return f"{offer}Its levels are {level_listing(levels, codes)}."


def level_listing(levels: Sequence[Any], codes: Codes = None) -> str:
    shown = (f"{level!r} (code {codes[level]!r})" if codes and level in codes else repr(level) for level in levels)
    return listing(shown, FEW_LEVELS)


def reordered(column: Column, order: Sequence[int]) -> Column:
    levels = tuple(column.levels[code] for code in order)
    return column._replace(values=np.argsort(order)[column.values], levels=levels)


def stray_cell(column: Column, rows: Ints) -> str | None:
    """Words for the first cell that keeps a column of mostly numbers from being numeric."""
    if column.kind != "text":
        return None
    numeric = np.array([bool(_MEASURE.fullmatch(level)) for level in column.levels])
    cells = numeric[column.values]
    if cells.all() or (cells.mean() < 0.5 and numeric.sum() <= max(2, len(numeric) / 2)):
        return None
    at, others = np.argmin(cells), np.count_nonzero(~cells) - 1
    found = f"{column.name!r} holds numbers, but {row_name(rows[at])} has {column.levels[column.values[at]]!r}"
    return found + (f" (and {others:,} more cells are not numbers)" if others > 1 else "")


def require_numbers(column: Column, rows: Ints, role: str) -> None:
    if column.kind == "number":
        return
    column = column.coded()
    if column.kind == "text" and all(map(_MEASURE.fullmatch, column.levels)):
        raise InputError(f"{_numbers_as_text(column, rows)}.")
    first = f"{column.name!r} has {column.levels[column.values[0]]!r} in {row_name(rows[0])}"
    raise InputError(f"{stray_cell(column, rows) or first}. {role} must be numbers; leave a missing one empty.")


def _numbers_as_text(column: Column, rows: Ints) -> str:
    def where(code: int) -> str:
        return f"{column.levels[code]!r} in {row_name(rows[np.argmax(column.values == code)])}"

    marked = [code for code, level in enumerate(column.levels) if not re.fullmatch(r"[-+]?\d+", level)]
    two_ways = [code for code in marked if _TWO_WAYS.fullmatch(column.levels[code])]
    if two_ways and (two_ways == marked or {".", ","} <= set("".join(column.levels))):
        return (
            f"{column.name!r} has {where(two_ways[0])}, which can be read two ways, with a decimal mark or with "
            "thousands. Give the file's decimal mark (decimal= or --decimal)"
        )
    odd = next((code for code in marked if not re.fullmatch(r"[-+]?\d*\.\d+", column.levels[code])), 0)
    return (
        f"{column.name!r} holds numbers as text, such as {where(odd)}. Store them as plain numbers, with one "
        "decimal mark throughout and no unit"
    )


def check_text(column: Column, rows: Ints) -> None:
    """Refuse text that was meant as numbers. `column` has no unused levels."""
    name, levels, insist = column.name, column.levels, _insist(column)
    if column.kind == "date":
        raise InputError(f"{name!r} holds dates or times. Turn them into numbers, such as days since a start, {insist}")
    words = [level for level in levels if not _MEASURE.fullmatch(level)] if column.kind == "text" else None
    classes = len(levels) <= FEW_LEVELS and all(map(_CLASS.fullmatch, words or ()))
    if not classes and (found := stray_cell(column, rows)):
        raise InputError(f"{found}. Correct the cell or leave it empty, {insist}")
    if words == [] and (len(levels) > FEW_LEVELS or not all(map(str.isdigit, levels))):
        raise InputError(f"{_numbers_as_text(column, rows)}, {insist}")


def check_identifier(column: Column, rows: Ints, observations: float) -> None:
    name, levels, insist = column.name, column.levels, _insist(column)
    one_each = len(levels) == len(rows) and (len(levels) > 50 or observations == len(levels) > 5)
    if one_each or len(levels) >= max(20, observations / 2, len(rows) / 2):
        raise InputError(
            f"{name!r} looks like an identifier: it has {len(levels):,} different values in {len(rows):,} rows. "
            f"Leave it out, give it to conditional as strata= if it marks matched sets, {insist}"
        )


def _insist(column: Column) -> str:
    return f"or write C({quoted(column.name)}) if its {len(column.levels):,} values really are categories."


def merge_spellings(column: Column, notes: list[str], insisted: bool) -> Column:
    """Join levels that differ only in case, under the commonest spelling, except where case can carry meaning."""
    if column.kind != "text":
        return column
    groups = defaultdict(list)
    for code, level in enumerate(column.levels):
        groups[folded(level)].append(code)
    if len(groups) == len(column.levels):
        return column
    counts, target = np.bincount(column.values), np.arange(len(column.levels))
    for key, codes in groups.items():
        if len(codes) == 1:
            continue
        spellings = listing(repr(column.levels[code]) for code in codes)
        if case_matters(key) and (insisted or len(key) > 1):
            notes.append(f"In {column.name}, {spellings} differ only in case and are kept as different levels.")
        elif case_matters(key):
            raise InputError(
                f"{column.name!r} has the levels {spellings}, which differ only in case. Spell them alike if they "
                f"are one level, or write C({quoted(column.name)}) if they are two."
            )
        else:
            target[codes] = max(codes, key=lambda code: counts[code])
            notes.append(f"In {column.name}, {spellings} are read as one level.")
    return column._replace(values=target[column.values]).coded()


def quoted(name: str) -> str:
    return name if name.isidentifier() and not keyword.iskeyword(name) else f"`{name}`"
