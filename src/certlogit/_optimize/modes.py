"""Local maxima, and which of them are the same."""

from typing import NamedTuple

import numpy as np

from certlogit._base.arrays import Flags, Floats, Ints

TIE = 1e-9


class Modes(NamedTuple):
    """Local maxima of a batch, sorted by the member that they belong to, and within it from the highest down."""

    owners: Ints
    points: Floats
    values: Floats

    def take(self, which: Ints | Flags) -> "Modes":
        return Modes(self.owners[which], self.points[which], self.values[which])


def coincide(points: Floats, values: Floats, others: Floats, other_values: Floats, closeness: float) -> Flags:
    distance = np.vecdot(points - others, points - others) / (4 + np.vecdot(others, others))
    same: Flags = (distance < closeness**2) & (abs(values - other_values) < closeness**2)
    return same


def distinct_modes(modes: Modes) -> Modes:
    """One copy of each maximum. Exact ties, which symmetric data have, are broken by position."""
    position = modes.points @ np.sqrt(np.arange(2, 2 + modes.points.shape[1]))
    owners, points, values = modes = modes.take(np.lexsort((position, modes.owners)))
    repeats = (owners[1:] == owners[:-1]) & coincide(points[1:], values[1:], points[:-1], values[:-1], 3e-3)
    owners, _, values = modes = modes.take(np.append(True, ~repeats))
    top = np.full(owners[-1] + 1, -np.inf)
    np.maximum.at(top, owners, values)
    return modes.take(np.lexsort((np.maximum(top[owners] - values, TIE), owners)))
