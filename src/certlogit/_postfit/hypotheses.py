"""Joint tests of several coefficients."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from certlogit._base.arguments import check_choice
from certlogit._base.arrays import Floats
from certlogit._base.errors import InputError
from certlogit._base.joint_test import JointTest, chi_squared_test
from certlogit._design.naming import columns_of
from certlogit._inference.base_fit import BaseFit

METHODS = {"profile": "profile", "ratio": "profile", "lr": "profile", "score": "score", "wald": "wald"}


def joint_test(
    fit: BaseFit, units: Floats, terms: str | Iterable[str], null: ArrayLike, method: str | None
) -> JointTest:
    method, columns = read_method(method), np.array(columns_of(fit.design, terms))
    nulls, kept = read_nulls(null, len(columns)), np.isin(columns, fit._basis.kept)
    names = tuple(fit.design.names[column] for column in columns)
    if not kept.any():
        raise InputError(f"There is nothing to test: {'; '.join(fit.aliased[name] for name in names)}.")
    tested = tuple(name for name, estimable in zip(names, kept, strict=True) if estimable)
    return test_rows(fit, units[columns[kept]], nulls[kept], tested, method)


def test_rows(fit: BaseFit, rows: Floats, nulls: Floats, names: tuple[str, ...], method: str) -> JointTest:
    """That independent combinations take these values."""
    inference = fit._inference
    compute = {"profile": inference.joint_ratio, "score": inference.joint_score, "wald": inference.joint_wald}[method]
    return chi_squared_test(test_name(fit, method), names, compute(rows, nulls), len(rows))


def test_name(fit: BaseFit, method: str) -> str:
    if method == "profile":
        return "Penalized ratio test" if fit._penalized else "Likelihood ratio test"
    return "Wald test" if method == "wald" else "Penalized score test" if fit._penalized else "Score test"


def read_method(method: str | None) -> str:
    return METHODS[check_choice("method", method or "profile", METHODS)]


def read_nulls(null: ArrayLike, size: int) -> Floats:
    try:
        nulls = np.broadcast_to(np.asarray(null, dtype=float), size)
    except (TypeError, ValueError):
        nulls = np.array([np.nan])
    if not np.isfinite(nulls).all():
        each = f", or one for each of the {size} coefficients" * (size > 1)
        raise InputError(f"null must be a finite number{each}.")
    return nulls
