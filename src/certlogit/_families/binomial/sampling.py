"""The weighted sample of long data on which a search runs."""

import numpy as np

from certlogit._base.arrays import Floats, Ints
from certlogit._families.binomial.objective import Binomial
from certlogit._families.link import Link
from certlogit._families.thinning import inclusion_probabilities
from certlogit._numerics.matrices import step_metric


def sample_rows(objective: Binomial, point: Floats) -> tuple[Ints, Floats]:
    """The rows, and how many of its like each stands for."""
    eta = objective.linear_predictor(point[None])
    probability = inclusion_probabilities(lambda multiple: _leverage(objective, multiple * eta), eta)
    rows = np.flatnonzero(np.diff(np.floor(np.cumsum(probability) + 0.5), prepend=0))
    return rows, 1 / probability[rows]


@np.errstate(all="ignore")
def _leverage(objective: Binomial, eta: Floats) -> Floats:
    weights = Link(eta).weight * objective.totals
    variance = objective.blocks.quadratic(step_metric(objective.blocks.gram(weights)))
    leverage: Floats = np.fmin(np.fmax(weights * variance, 0), 1)[0]
    return leverage
