"""Checks of the arguments that many functions share."""

from collections.abc import Collection
from difflib import get_close_matches
from numbers import Real

from certlogit._base.errors import InputError


def check_alpha(alpha: float) -> float:
    if not isinstance(alpha, (float, Real)) or not 0 < float(alpha) < 1:
        raise InputError(f"alpha must lie between 0 and 1 (0.05 gives a 95% interval), but it is {alpha!r}.")
    return float(alpha)


def check_choice(argument: str, value: str, choices: Collection[str]) -> str:
    """The choice that `value` names, in any letter case."""
    if not isinstance(value, str) or value.lower() not in choices:
        raise InputError(f"{argument} must be one of {', '.join(map(repr, choices))}, but it is {value!r}.")
    return value.lower()


def suggestion(name: object, known: Collection[str]) -> str:
    """A sentence that offers the closest known name, or else lists the first few."""
    folded = {option.casefold(): option for option in known}
    if close := get_close_matches(str(name).casefold(), folded, n=1):
        return f"Did you mean {folded[close[0]]!r}?"
    shown = ", ".join(map(repr, list(known)[:12]))
    return f"Choose from {shown}{', ...' if len(known) > 12 else ''}."
