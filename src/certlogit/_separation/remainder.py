"""The limiting model: what is left to estimate once the separated rows are fitted perfectly."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from certlogit._base.arrays import Floats
from certlogit._base.errors import ConvergenceError
from certlogit._design.basis import Basis, build_basis
from certlogit._design.design import Design
from certlogit._design.exact import to_floats
from certlogit._design.subset import take_rows
from certlogit._families.family import Penalty
from certlogit._fit.pipeline import Batch
from certlogit._fit.profile_likelihood import ProfileLikelihood
from certlogit._numerics.rational import Vector, kernel, stack
from certlogit._optimize.search import THOROUGH, Maxima
from certlogit._separation.cone import Cone

HANGS_ON_NOISE = (
    "Whether the estimate exists hangs on rounding noise in computed columns, so its value would mean nothing. "
    "Round those columns to the digits that were measured, or use Firth's penalized fit."
)


class Remainder(NamedTuple):
    """The rows that a cone leaves tied, and combinations of the columns that are independent on them."""

    design: Design
    basis: Basis
    embedding: Floats  # from its coefficients to the whole design's

    def fit(self) -> ProfileLikelihood:
        return ProfileLikelihood(self.design, self.basis, Penalty.NONE, embedding=self.embedding)

    def maximum(self) -> Maxima:
        """For the fit's value alone, which is settled even where its place is lost in a flat stretch."""
        return Batch.of(self.design, self.basis, Penalty.NONE, effort=THOROUGH.for_values()).maxima


def remainder(
    cone: Cone, fixed: Sequence[Vector] = (), base: Floats | None = None, extra: Floats | None = None
) -> Remainder:
    """The coefficients are `base` plus anything on which the rows `fixed` are zero, plus any multiple of `extra`.

    The cone must have been made with the same `fixed`.
    """
    whole, width = cone.inequalities.design, cone.width
    free = stack(kernel(stack(fixed, width))[1], width).transpose()
    embedding = np.zeros((len(whole.names), free.ncols()))
    embedding[cone.inequalities.columns] = to_floats(free)
    if cone.span:
        embedding = embedding[:, kernel(stack(cone.tied_rows, width) * free)[0]]
    if extra is not None:
        embedding = np.column_stack([embedding, extra])
    design = recombine(take_rows(whole, ~cone.separated), embedding, base)
    basis = build_basis(design)
    if basis.aliases:
        raise ConvergenceError(HANGS_ON_NOISE)
    return Remainder(design, basis, embedding)


def recombine(design: Design, embedding: Floats, base: Floats | None = None) -> Design:
    """The design whose coefficients c stand for `base + embedding @ c`."""
    offset, intercept = design.offset, None
    if base is not None:
        offset = design.matrix @ base + (0 if offset is None else offset)
    if design.intercept is not None and len(design.matrix):
        alone = (np.count_nonzero(embedding, axis=0) == 1) & (embedding[design.intercept] != 0)
        intercept = int(alone.argmax()) if alone.any() else None
    names = tuple(design.names[column] for column in abs(embedding).argmax(axis=0))
    matrix = design.matrix @ embedding
    return replace(design, matrix=matrix, names=names, intercept=intercept, offset=offset, exact_factors={})
