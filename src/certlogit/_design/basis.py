"""The coordinates that the solvers work in: aliased columns dropped, the others centred and scaled."""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from certlogit._base.arrays import Floats, Ints
from certlogit._design.aliasing import NOISE, Alias, baseline_rows, exact_aliases, noisy_relations
from certlogit._design.design import Design
from certlogit._numerics.matrices import identity, invert
from certlogit._numerics.outliers import remoteness, typical_sizes

MOST_INFLATION = 1e6  # of a variance by collinearity; below it the rank is full beyond any doubt from rounding
ORIGIN_COST = 1e12 * NOISE**2 * MOST_INFLATION
FARTHEST = 4.0
FEW_ROWS = 500  # up to here the centre is the exact median, so that a search takes one path in any order of the rows


class Basis(NamedTuple):
    """The linear predictor is `point @ columns`, and the user's coefficients are `transform @ point`."""

    columns: Floats  # k x n
    transform: Floats  # d x k; zero in the rows of aliased columns
    kept: Ints
    aliases: Mapping[int, Alias]
    gram_inverse: Floats
    noisy: tuple[int, ...] = ()  # columns that were kept, though aliased up to rounding noise

    @property
    def log_det(self) -> float:
        """Of the transform: what log det X'WX loses in the user's coordinates is twice this."""
        return float(np.linalg.slogdet(self.transform[self.kept])[1])

    def describe_aliases(self, design: Design) -> dict[str, str]:
        names, stratified = design.names, design.strata is not None
        return {names[column]: alias.describe(column, names, stratified) for column, alias in self.aliases.items()}

    def alias_sentences(self, design: Design) -> list[str]:
        relations = list(self.describe_aliases(design).items())
        shown = [
            text if len(text) < 200 else f"{name}, a combination of earlier columns" for name, text in relations[:6]
        ]
        rest = f"; and {len(relations) - 6} more" * (len(relations) > 6)
        return [f"Not estimable, and dropped: {'; '.join(shown)}{rest}."] if relations else []


def build_basis(design: Design, drop_noise: bool = True) -> Basis:
    """With strata, every row must be in an informative one. `drop_noise` also drops what is aliased up to rounding."""
    columns, centre = _centred(design)
    width, length = columns.shape
    reciprocal = _rescale(columns)
    gram = columns.dot(columns.T)
    transform, shift = identity(width) * reciprocal, centre * reciprocal
    if design.intercept is not None:
        transform[design.intercept] -= shift / design.matrix[0, design.intercept]
    inverse, inflation = _inverse_gram(gram)
    # A far origin leaves a column fewer digits, and brings it nearer to being noise.
    exposure = sum(inflation.tolist()) + inverse.diagonal().dot(shift * shift) * (length * ORIGIN_COST)
    basis = Basis(columns, transform, np.arange(width), {}, inverse)
    return basis if exposure < MOST_INFLATION else _untangle(design, basis, drop_noise)


def _rescale(columns: Floats) -> Floats:
    """Scale in place so that a unit step moves a typical row by about one and none by more than FARTHEST.

    The solver tells by the length of a step whether some row is still on the move.
    """
    extent = np.maximum(np.maximum.reduce(columns, 1, initial=0.0), -np.minimum.reduce(columns, 1, initial=0.0))
    scale = np.maximum(np.sqrt(np.vecdot(columns, columns) / float(columns.shape[1] or 1)), extent / FARTHEST)
    scale[scale == 0.0] = 1
    reciprocal: Floats = 1.0 / scale
    columns *= reciprocal[:, None]
    return reciprocal


def _centred(design: Design) -> tuple[Floats, Floats]:
    """The columns less a central value, and the size of what was taken off."""
    matrix = design.matrix
    if design.strata is not None:
        columns, baseline, sizes = matrix.T.copy(), baseline_rows(design), np.bincount(design.strata)
        for column in columns:
            column -= column[baseline]  # leaves exact zeros where a covariate is constant within a stratum
            column -= (np.bincount(design.strata, column) / sizes)[design.strata]
        return columns, abs(matrix[:: len(matrix) // 64 + 1]).max(axis=0, initial=0)
    if design.intercept is None:
        return matrix.T.copy(), np.zeros(matrix.shape[1])
    # A median, since one wild value would drag the mean away and cost all the others their digits.
    sample = matrix.T.copy() if len(matrix) <= FEW_ROWS else matrix.T[:, _spots(len(matrix))]
    sample.sort()
    centre = sample[:, sample.shape[1] // 2]
    centre[design.intercept] = 0
    return np.subtract(matrix.T, centre[:, None], order="C"), centre


@lru_cache(maxsize=16)
def _spots(length: int) -> Ints:
    """Some rows, at no even stride, which could fall in step with the data."""
    return (np.arange(1, 64) * 0.6180339887 % 1 * length).astype(np.intp)


def _untangle(design: Design, basis: Basis, drop_noise: bool) -> Basis:
    """Drop aliased columns, and make the rest orthogonal if they are nearly collinear."""
    aliases = exact_aliases(design, basis.columns)
    if design.intercept in aliases:  # it comes after a full set of indicators, and centring needs it
        return build_basis(replace(design, intercept=None), drop_noise)
    kept = np.array([column for column in basis.kept if column not in aliases], np.intp)
    typical = typical_sizes(basis.columns)
    relations = noisy_relations(*_balanced_triangle(design, basis, kept, typical))
    if any(kept[place] == design.intercept for place in relations):
        return build_basis(replace(design, intercept=None), drop_noise)
    if drop_noise and relations:
        for place, vector in relations.items():
            aliases[int(kept[place])] = _noisy_alias(design, basis.transform[:, kept] @ vector, kept[place])
        kept, relations = np.delete(kept, list(relations)), {}
    columns, transform = basis.columns[kept], basis.transform[:, kept]
    inverse, inflation = _inverse_gram(columns @ columns.T)
    if not relations and inflation.sum() > MOST_INFLATION:
        columns, transform = _orthogonal(columns / typical[kept, None], transform / typical[kept])
        reciprocal = _rescale(columns)
        transform, inverse = transform * reciprocal, np.diag(reciprocal**-2 / columns.shape[1])
    noisy = tuple(kept[list(relations)].tolist())
    return Basis(columns, transform, kept, dict(sorted(aliases.items())), inverse, noisy)


@np.errstate(all="ignore")
def _inverse_gram(gram: Floats) -> tuple[Floats, Floats]:
    """The inverse, and the factors by which collinearity inflates the variances."""
    inverses, log_dets = invert(gram[None])
    inverse = inverses[0]
    return inverse, inverse.diagonal() * gram.diagonal() if log_dets[0] > -np.inf else np.full(len(gram), np.inf)


def _orthogonal(columns: Floats, transform: Floats) -> tuple[Floats, Floats]:
    """Pivoting takes the columns with wild values first, so that those values are not spread over the other rows."""
    from scipy.linalg import qr, solve_triangular

    triangle, order = qr(columns.T, mode="raw", pivoting=True)[1:]
    mixing = solve_triangular(triangle, np.eye(len(order)) * np.sqrt(columns.shape[1]))[np.argsort(order)]
    return mixing.T @ columns, transform @ mixing


def _balanced_triangle(design: Design, basis: Basis, kept: Ints, typical: Floats) -> tuple[Floats, Floats]:
    """QR with every row given the same say, so that a far one hides nothing, and each column's size as stored."""
    columns = basis.columns[kept]
    weight = 1 / remoteness(columns, typical[kept])
    columns *= weight
    sizes = np.linalg.norm(columns, axis=1)
    for place, column in enumerate(kept):
        values = design.matrix[:, column]
        if ((values != np.rint(values)) | (abs(values) > 2**53)).any():  # whole numbers carry no noise
            sizes[place] += np.linalg.norm(values * weight * basis.transform[column, column])
    return np.asarray(np.linalg.qr(columns.T, mode="r")), sizes


def _noisy_alias(design: Design, null_vector: Floats, column: int) -> Alias:
    weights = -null_vector / null_vector[column]
    sizes = abs(weights) * abs(design.matrix).max(axis=0)
    others = [int(other) for other in np.flatnonzero(sizes > 1e-9 * sizes.max()) if other != column]
    return Alias({other: Fraction(weights[other]) for other in others}, exact=False)
