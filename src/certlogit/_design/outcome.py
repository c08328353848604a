"""The outcome as a number of successes in each row."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from certlogit._base.arrays import Floats, Ints, every
from certlogit._base.errors import InputError
from certlogit._base.text import listing
from certlogit._design.columns import Column, row_name
from certlogit._design.levels import Codes, check_unambiguous, find_level, folded, level_listing, quoted, stray_cell

_SUCCESS = {"1", "true", "t", "yes", "y", "case"}
_FAILURE = {"0", "false", "f", "no", "n", "control"}
_MEANING = dict.fromkeys(_SUCCESS, "1") | dict.fromkeys(_FAILURE, "0")
_TOO_SHORT_ALONE = {"t", "f"}  # F may as well be female, or fatal
_NO_EVENT = re.compile(r"un|no|neg|absent|never|alive|surviv|censor|health|well|control|benign")


def zeros_and_ones(column: Column) -> bool:
    values = column.values
    return column.kind == "number" and every(values == (values > 0))


def binary_outcome(column: Column, rows: Ints, event: Any, codes: Mapping[str, float]) -> tuple[Floats, str]:
    """One for each success and zero for each failure, and the value that counts as success."""
    if event is None:
        check_proportions(column, rows, " If it codes two outcomes, name the success with event= (--event).")
    declared, codes, column = column.levels, codes or column.codes or {}, column.coded()
    keys = [folded(level) for level in column.levels]
    if len(set(keys)) > 2 and set(keys) <= set(_MEANING):
        keys = [_MEANING[key] for key in keys]
    if len(set(keys)) > 2:
        raise InputError(_too_many_values(column, rows, event, codes))
    if event is None:
        hits, event = _understood(column, keys, codes)
    else:
        hits = _named(column, keys, event, codes, declared)
    shown = next((level for level, hit in zip(column.levels, hits, strict=True) if hit), event)
    return np.array(hits, dtype=np.float64)[column.values], str(shown)


def check_proportions(column: Column, rows: Ints, otherwise: str = "") -> None:
    """R takes proportions with their denominators as weights. Here they would be read as codes, or as counts."""
    if column.kind != "number" or column.codes:
        return
    values = column.floats()
    if (inside := (values > 0) & (values < 1)).any() and values.min() >= 0 and values.max() <= 1:
        at = inside.argmax()
        raise InputError(
            f"The outcome {column.name!r} looks like a proportion: it is {values[at]:.15g} in {row_name(rows[at])}. "
            "Give the successes as whole numbers, and the denominators as trials= (--trials), not as weights. With "
            f"the denominators in a column n, the outcome is I(np.round({quoted(column.name)} * n)).{otherwise}"
        )


def _understood(column: Column, keys: list[str], codes: Mapping[str, float]) -> tuple[list[bool], Any]:
    meanings = {_MEANING.get(key) for key in keys}
    alone = len(set(keys)) == 1 and keys[0] in _TOO_SHORT_ALONE
    if None not in meanings and len(meanings) == len(set(keys)) and not alone:
        opposite = {"no": "yes", "n": "y", "control": "case", "false": "True"}
        return [key in _SUCCESS for key in keys], opposite.get(keys[0], 1)
    if all(codes.get(level) in (0, 1) for level in column.levels):
        return [codes[level] == 1 for level in column.levels], 1
    raise InputError(
        f"The outcome {column.name!r} is coded {level_listing(column.levels, codes)}. Say which value counts as "
        f"success, for example event={_likely_event(column)!r}; only 0/1, true/false, yes/no and case/control "
        "need none."
    )


def _likely_event(column: Column) -> Any:
    """The larger number, or else the rarer of the labels that do not speak of an absence."""
    if not any(re.search(r"[^\W\d]", str(level)) for level in column.levels):
        return column.levels[-1]
    absent = [bool(_NO_EVENT.match(folded(level))) for level in column.levels]
    return column.levels[np.lexsort((np.bincount(column.values), np.array(absent)))[0]]


def _named(
    column: Column, keys: list[str], event: Any, codes: Mapping[str, float], declared: tuple[Any, ...]
) -> list[bool]:
    wanted = folded(event)
    if codes:
        # The file may declare a label that no row has.
        levels = list(codes) if isinstance(column.levels[0], str) else sorted({*column.levels, *codes.values()})
        at = check_unambiguous(event, find_level(event, levels), levels, column.name, codes)
        if at is not None and (folded(levels[at]) in keys or len(set(keys)) == 1):
            return [key == folded(levels[at]) for key in keys]
    if wanted in keys:
        return [key == wanted for key in keys]
    # Beside codes, a number is a code and no word for yes or no.
    meanings = [] if codes and wanted.isdigit() else [_MEANING.get(key, key) for key in keys]
    if (meaning := _MEANING.get(wanted, wanted)) in meanings:
        return [other == meaning for other in meanings]
    # With one value in the data the event may simply not have happened, unless it looks misspelt.
    alike = {wanted, keys[0]} <= set(_MEANING) or (wanted + keys[0]).replace("-", "").isdigit()
    if len(set(keys)) == 1 and ((alike and not codes) or wanted in map(folded, declared)):
        return [False] * len(keys)
    raise InputError(
        f"event={event!r} is not a value of the outcome {column.name!r}, which has "
        f"{level_listing(column.levels, codes)}."
    )


def _too_many_values(column: Column, rows: Ints, event: Any, codes: Codes) -> str:
    if found := stray_cell(column, rows):
        return f"The outcome {found}. Correct the cell, or leave it empty if it is missing."
    rarest = int(np.argmin(np.bincount(column.values)))
    level, at = column.levels[rarest], rows[np.argmax(column.values == rarest)]
    named = None if event is None else find_level(event, column.levels, column.name, codes)
    wanted = level if named is None else column.levels[named]
    return (
        f"The outcome {column.name!r} must have two values, but it has {len(column.levels):,}: "
        f"{listing(map(repr, column.levels))}. The rarest, {level!r}, is in {row_name(at)}. Recode it, give trials= "
        f"if it counts successes, or compare one value with the rest: I({quoted(column.name)} == {wanted!r}) ~ ..."
    ) + ", without event=." * (event is not None)
