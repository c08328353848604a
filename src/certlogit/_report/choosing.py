"""Checks of what a plot is asked to show."""

from collections.abc import Collection, Iterable
from typing import TypeVar

from certlogit._base.arguments import suggestion
from certlogit._base.errors import InputError
from certlogit._base.result import Result

_Given = TypeVar("_Given")


def require(given: _Given, kinds: type | tuple[type, ...], rule: str) -> _Given:
    if not isinstance(given, kinds):
        raise InputError(f"{rule}, but it was given {_described(given)}.")
    return given


def chosen_terms(result: object, terms: str | Iterable[str] | None, known: Collection[str]) -> list[str]:
    """The coefficients that were named, directly or by their term, or else all that are known."""
    if terms is None:
        return list(known)
    groups = {name: [name] for name in known}
    if design := getattr(result, "design", None):
        whole = {term.name: [design.names[column] for column in term.columns] for term in design.source.terms}
        groups |= {name: columns for name, columns in whole.items() if {*columns} <= {*known}}
    if not (names := listed(terms)):
        raise InputError("Name at least one term.")
    for name in names:
        if name not in groups:
            raise InputError(f"There is no term {name!r} to plot. {suggestion(name, groups)}")
    return list(dict.fromkeys(column for name in names for column in groups[name]))


def listed(terms: str | Iterable[str]) -> list[str]:
    return list(terms) if isinstance(terms, Iterable) and not isinstance(terms, str) else [terms]


def _described(given: object) -> str:
    return repr(given) if isinstance(given, Result) else f"a {type(given).__name__}"
