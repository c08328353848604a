"""Strata that choose one member: the probabilities are a softmax. Cells are laid out n x S."""

import numpy as np

from certlogit._base.arrays import Floats
from certlogit._families.conditional.blocks import StrataBlock, flat, weighted_product

# Past this spread of the linear predictor, rounding in a stratum's mean would show in its tiny variance.
LOPSIDED = 12.0


class Softmax:
    """One block at B points."""

    def __init__(self, block: StrataBlock, eta: Floats) -> None:
        self.block = block
        self.eta = eta - eta.max(axis=1, keepdims=True)
        self.mass = np.exp(self.eta) * block.counts
        self.total = self.mass.sum(axis=1, keepdims=True)
        self.mass /= self.total
        x = block.x[None]
        if self.eta.min() < -LOPSIDED:
            x = x - np.take_along_axis(x, self.eta.argmax(axis=1)[:, None, None], axis=2)
        self.x: Floats = x - np.einsum("bdns,bns->bds", x, self.mass)[:, :, None]

    def loglik(self, y: Floats) -> Floats:
        value: Floats = np.vecdot(flat(y), flat(self.eta)) - np.log(self.total).sum(axis=(1, 2))
        return value

    def residuals(self, y: Floats) -> Floats:
        """Weights that turn `x` into the score. The expected counts drop out, as `x` is centred on them."""
        return y

    def covariance(self, x: Floats) -> Floats:
        """Cov T summed over the strata, for `self.x` in any coordinates."""
        return weighted_product(flat(x), flat(self.mass)[:, None], flat(x))

    def trace_slopes(self, x: Floats, squares: Floats) -> Floats:
        """Weights that turn `self.x` into the gradient of the trace of `covariance(x)`."""
        slopes: Floats = self.mass * squares
        return slopes

    def probabilities(self) -> Floats:
        """The probability of success of one member of each cell."""
        own = np.exp(self.eta) / self.total
        # The complement of a probability near 1 is the sum of the others.
        others = np.where(own > 0.75, 0, self.mass).sum(axis=1, keepdims=True)
        probabilities: Floats = np.where(self.block.mirrored, np.where(own > 0.75, others, 1 - own), own)
        return probabilities
