"""The public functions and classes, with the methods and properties that the package gives them."""

import inspect
from functools import cached_property

import certlogit
from certlogit.sklearn import FirthLogisticRegression

EXPORTS = {name: getattr(certlogit, name) for name in certlogit.__all__}
EXPORTS["FirthLogisticRegression"] = FirthLogisticRegression


def members(cls):
    """An override without a docstring has that of the member that it replaces."""
    owners = [base for base in cls.__mro__ if base.__module__.startswith("certlogit")]
    for name in sorted({name for base in owners for name in vars(base) if not name.startswith("_")}):
        versions = [getattr(base, name) for base in owners if name in vars(base)]
        item = getattr(versions[0], "__func__", versions[0])
        if isinstance(item, property | cached_property) or (
            inspect.isfunction(item) and item.__module__.startswith("certlogit")
        ):
            yield name, item, next((version.__doc__ for version in versions if version.__doc__), "")


def public():
    """By name, each object and its docstring. What several classes inherit is given once."""
    found = {}
    for name, export in EXPORTS.items():
        found[export] = name, export.__doc__ or ""
        for member, item, text in members(export) if inspect.isclass(export) else ():
            found.setdefault(item, (f"{name}.{member}", text))
    return {name: (item, inspect.cleandoc(text)) for item, (name, text) in found.items()}


PUBLIC = public()
