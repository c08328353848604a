"""BFGS updates of a stand-in for the curvature, for the members of a batch that converge slowly."""

from typing import NamedTuple

import numpy as np

from certlogit._base.arrays import Flags, Floats, every, some


class Secant(NamedTuple):
    """A move and the fall in the gradient along it, scaled so that their product is 1; zero where not to be used."""

    move: Floats
    fall: Floats

    @classmethod
    def damped(cls, move: Floats, fall: Floats, expected_fall: Floats, wanted: Flags) -> "Secant":
        """Powell's damping keeps the curvature positive, and lengthens the steps where the objective is convex."""
        found, expected = np.vecdot(move, fall), np.vecdot(move, expected_fall)
        if some(weak := found < 0.2 * expected):
            share = np.where(weak, 0.8 * expected / (expected - found), 1.0)[:, None]
            fall = share * fall + (1.0 - share) * expected_fall
            found = np.vecdot(move, fall)
        scale = (1.0 / np.sqrt(found))[:, None]
        secant = cls(move * scale, fall * scale)
        if not every(usable := wanted & (found > 1e-24)):
            secant.forget(~usable)
        return secant

    def update(self, inverse: Floats) -> Floats:
        move, image = self.move, np.matvec(inverse, self.fall)
        half = move[:, :, None] * (move * ((1.0 + np.vecdot(self.fall, image)) * 0.5)[:, None] - image)[:, None, :]
        updated: Floats = inverse + half + half.mT
        return updated

    def forget(self, members: Flags) -> None:
        self.move[members] = self.fall[members] = 0
