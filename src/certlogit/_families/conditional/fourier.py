"""Strata that choose m of n members, in time that grows with neither m nor the counts. Cells are laid out S x n.

Independent trials with probabilities p = expit(eta + shift) have the wanted distribution given that their sum S is m,
and P(S = m) is the mean of phi(z) = z^-m prod (q + p z) over the N-th roots of -1. So that distribution is a mixture,
with complex weights w ~ phi(z), of independent trials with "probabilities" r = p z / (q + p z).

As a stratum nears separation, with p or q of order e in every row, Cov T is of order e^2 while the terms r (1 - r) are
of order e, and their sum would be all rounding. Summation by parts, sum w r (1 - r) = -sum w r (sum r - m), turns each
such sum into one of products of two small factors. All formulas below are in that form.
"""

import numpy as np
from numpy.typing import NDArray

from certlogit._base.arrays import Floats, Ints
from certlogit._families.conditional.blocks import StrataBlock, flat, weighted_product

Complex = NDArray[np.complex128]

NEGLIGIBLE = 42.0  # |phi(z)| <= exp(-var(S) (1 - Re z)), and exp(-42) is below rounding
TINY = 1e-300
# The slope of the balance in `_tilt` lies between 1/2 and 2, so Newton steps with a slope of at least this contract.
LEAST_SLOPE = 1.05
MOST_TILTS = 400


class Fourier:
    """One block at B points. Arrays over the roots are K x B x S, with one root of each conjugate pair."""

    def __init__(self, block: StrataBlock, eta: Floats) -> None:
        self.block, counts = block, block.counts
        self.eta, pivot = _tilt(eta, counts, block.chosen)
        # Measured from a member on the edge of being chosen, rows that tie with it are exactly zero.
        self.x: Floats = block.x - np.take_along_axis(block.x[None], pivot[:, None], axis=3)
        self.odds = np.exp(-np.abs(self.eta))
        self.rare = self.odds / (1 + self.odds)  # the smaller of p and q
        self.likely = self.eta > 0
        self.sign = 1.0 - 2 * self.likely
        self.pq, self.lean = self.rare * (1 - self.rare), self.sign * (2 * self.rare - 1)  # p q and p - q
        surplus = _total(self.likely.astype(float), counts) - block.chosen
        angles, order = _roots(_total(self.pq, counts), block)
        phi = self._expand(angles, surplus)
        height = phi.real.sum(axis=0)
        self.w: Complex = phi / height
        self.log_chance = np.log(2 * height / order)  # of S = m
        excess = _total(self.rare * self.sign, counts) + surplus
        self.excess: Complex = _complex(_total(self.delta, counts)) + excess  # sum r - m
        self.diagonal = -self._mix(self.excess)  # the mixture's mean of r (1 - r)

    def _expand(self, angles: Floats, surplus: Floats) -> Complex:
        """Return phi, and set `delta` = r - p, with its real and imaginary parts on the first axis."""
        counts, sine, versine = self.block.counts, np.sin(angles)[..., None], 2 * np.sin(angles / 2)[..., None] ** 2
        self.delta = np.empty((2, len(angles), *self.eta.shape))
        first, second = self.delta  # scratch until the last lines: with many rows these are the largest arrays
        np.subtract(1, np.multiply(self.rare, versine, out=first), out=first)
        np.divide(np.multiply(self.rare, sine, out=second), first, out=second)
        phase = _total(np.arctan(second, out=second), counts * self.sign) + surplus * angles
        np.multiply(self.pq, -2 * versine, out=first)  # |q + p z|^2 - 1
        log_size = _total(np.log1p(first, out=second), counts) / 2
        np.divide(self.pq, np.add(first, 1, out=first), out=second)
        np.multiply(second, self.lean, out=first)
        first *= versine
        second *= sine
        phi: Complex = np.exp(log_size + 1j * phase)
        return phi

    def _mix(self, factor: Complex | float = 1.0) -> Floats:
        """The mixture's mean of r - p times a factor for each root."""
        weights = self.w * factor
        mixed: Floats = np.einsum("ckbsn,ckbs->bsn", self.delta, np.stack([weights.real, -weights.imag]))
        return mixed

    def _rare_chances(self) -> Floats:
        """Given the total, the probability of each member's less likely outcome, as the mean of f (1 - f) + f^2."""
        probabilities: Floats = self.diagonal + self.rare * (self.rare + 2 * self.sign * self._mix())
        (real, imag), w = self.delta, self.w
        for left, right, weights in ((real, real, w.real), (imag, imag, -w.real), (real, imag, -2 * w.imag)):
            probabilities += np.einsum("kbsn,kbsn,kbs->bsn", left, right, weights)
        return probabilities

    def _means(self, x: Floats) -> Complex:
        """E T at each root less its mean over the mixture, K x B x d x S."""
        _, roots, points, strata, width = self.delta.shape
        delta = self.delta.reshape(2 * roots, points, strata, width).transpose(1, 2, 0, 3)
        parts = weighted_product(delta, self.block.counts[:, None], x.transpose(0, 2, 1, 3))
        means = _complex(parts.transpose(2, 0, 3, 1).reshape(2, roots, *x.shape[:3]))
        centred: Complex = means - (means * self.w[:, :, None]).real.sum(axis=0)
        return centred

    def loglik(self, y: Floats) -> Floats:
        counts = self.block.counts
        trials = (y - counts * self.likely) * self.eta - counts * np.log1p(self.odds)
        value: Floats = trials.sum(axis=(1, 2)) - self.log_chance.sum(axis=1)
        return value

    def residuals(self, y: Floats) -> Floats:
        """Successes less their expectation: weights that turn `x` into the score."""
        return (y - self.block.counts * self.likely) - self.block.counts * self.sign * self._rare_chances()

    def covariance(self, x: Floats) -> Floats:
        """Cov T summed over the strata, for `self.x` in any coordinates."""
        within = weighted_product(flat(x), flat(self.diagonal * self.block.counts)[:, None], flat(x))
        means = self._means(x)
        between = ((means * self.w[:, :, None]) @ means.mT).real.sum(axis=0)
        total: Floats = within + between
        return total

    def trace_slopes(self, x: Floats, squares: Floats) -> Floats:
        """Weights that turn `self.x` into the gradient of the trace of `covariance(x)`.

        They are the derivatives in eta of that trace, sum w (|means|^2 - excess * spread), through dw = w (r - E r)
        and dr = r (1 - r).
        """
        means = self._means(x)
        spread = _complex(_total(self.delta, squares * self.block.counts))
        spread -= (self.w * spread).real.sum(axis=0)
        trace = (means * means).sum(axis=2) - self.excess * spread
        slopes = self._mix(trace - (self.w * trace).real.sum(axis=0))
        for w, mean, total, excess, real, imag in zip(self.w, means, spread, self.excess, *self.delta, strict=True):
            delta = real + 1j * imag
            along = np.einsum("bdsn,bds->bsn", x, mean.real) + 1j * np.einsum("bdsn,bds->bsn", x, mean.imag)
            pull = 2 * along - total[..., None] - excess[..., None] * squares
            slopes += (w[..., None] * (self.pq - delta * (self.lean + delta)) * pull).real
        return slopes * self.block.counts

    def probabilities(self) -> Floats:
        """The probability of success of one member of each cell."""
        return np.clip(self.likely + self.sign * self._rare_chances(), 0, 1)


def _total(cells: Floats, counts: Floats) -> Floats:
    """The weighted sum over each stratum."""
    total: Floats = np.einsum("...n,...n->...", cells, counts)
    return total


def _complex(parts: Floats) -> Complex:
    joined = np.empty(parts.shape[1:], dtype=np.complex128)
    joined.real, joined.imag = parts
    return joined


def _tilt(eta: Floats, counts: Floats, chosen: Floats) -> tuple[Floats, Ints]:
    """The predictor, shifted until about m successes are expected, and the cell of the m-th highest member.

    The failures expected among the m highest members must balance the successes expected among the rest. On the log
    scale that equation is nearly linear, however steep the slope, and it is met in relative terms.
    """
    order = np.argsort(-eta, axis=2)
    ranked = counts[np.arange(len(counts))[:, None], order]
    reached, m = np.cumsum(ranked, axis=2), chosen[:, None]
    top = np.empty_like(eta)
    np.put_along_axis(top, order, np.clip(m - reached + ranked, 0, ranked), axis=2)
    rest = counts - top
    last_in = np.take_along_axis(order, (reached >= m).argmax(axis=2, keepdims=True), axis=2)
    first_out = np.take_along_axis(order, (reached > m).argmax(axis=2, keepdims=True), axis=2)
    eta = eta - np.take_along_axis(eta, last_in, axis=2)
    eta -= np.take_along_axis(eta, first_out, axis=2) / 2
    for _ in range(MOST_TILTS):
        odds = np.exp(np.clip(eta, -700, 700))
        q = 1 / (1 + odds)
        p = odds * q
        pq, lost, gained = p * q, _total(q, top) + TINY, _total(p, rest) + TINY
        balance = np.log(gained) - np.log(lost)
        unsettled = (np.abs(balance) * np.sqrt(1 + lost + gained) > 0.7) & (lost + gained > 1e-200)
        if not unsettled.any():
            break
        slope = np.maximum(_total(pq, top) / lost + _total(pq, rest) / gained, LEAST_SLOPE)
        eta -= (balance * unsettled / slope)[..., None]
    return eta, last_in


def _roots(variance: Floats, block: StrataBlock) -> tuple[Floats, Floats]:
    """The angles of the roots that matter, and their even order N.

    The sum over the roots also counts S = m + N and S = m - N, which must be impossible or negligible.
    """
    exact = np.maximum(block.chosen, block.counts.sum(axis=1) - block.chosen) + 1
    order = 2 * np.ceil(np.minimum(exact, 9 * np.sqrt(variance) + 24) / 2)
    widest = 2 * np.arcsin(np.sqrt(NEGLIGIBLE / np.maximum(2 * variance, NEGLIGIBLE)))
    count = int(np.rint(order * widest / (2 * np.pi)).max())
    order = np.maximum(order, 2 * count) if order.max() > 2 * count else np.full((1, 1), 2.0 * count)
    return np.pi * np.arange(1, 2 * count, 2)[:, None, None] / order, order
