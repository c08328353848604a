"""For which of many outcomes the ordinary estimate exists."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from certlogit._base.arrays import Flags, Floats, Ints
from certlogit._design.basis import Basis
from certlogit._design.design import Design
from certlogit._families.family import Penalty, family_of
from certlogit._numerics.matrices import invert
from certlogit._optimize.newton import newton
from certlogit._separation.result import Separation

STAGES = (0, 2, 3, 8)  # Newton rounds before each attempt at a proof
SUM_ERROR, ENTRY_ERROR = 1e-10, 1e-14  # generous bounds on relative rounding: of a score, and of a row of the basis


def proved_to_exist(design: Design, basis: Basis, outcomes: Floats, starts: Floats) -> tuple[Flags, Floats]:
    """The outcomes whose estimate exists beyond any doubt from rounding, and points near their estimates.

    Let P be the model at any point and s its Newton step. Then P(t) (1 + s'(t - E T)) has the observed statistic as
    its mean. If that factor is positive for every value t of every row or stratum, the statistic is inside the hull
    of its possible values, which is to say that the estimate exists.
    """
    points, proved = starts.copy(), np.full(len(outcomes), not len(basis.kept))
    if proved.all():
        return proved, points
    objective, pending = family_of(design).objective(design, basis, Penalty.NONE, outcomes), np.arange(len(outcomes))
    lengths, spread = np.linalg.norm(basis.columns, axis=0), _spread(design)
    stored = np.linalg.norm(abs(design.matrix) @ abs(basis.transform), axis=1)
    noise = spread * lengths.max() * (design.totals @ (SUM_ERROR * lengths + ENTRY_ERROR * stored))
    for rounds in STAGES:
        if rounds:
            points[pending] = newton(objective, points[pending], pending, rounds=rounds).points
        with np.errstate(all="ignore"):
            here = objective.evaluate(points[pending], pending)
            inverse, log_det = invert(objective.information(points[pending]))
            reach = spread * abs(np.matvec(inverse, here.gradient) @ basis.columns).max(axis=1)
            nonconcavity = reach + (1 + reach) * noise * abs(inverse).sum(axis=(1, 2))
        proved[pending] = (nonconcavity < 0.9) & (log_det > -np.inf) & (here.value > -np.inf)
        if not len(pending := pending[~proved[pending]]):
            break
    return proved, points


def _spread(design: Design) -> float:
    """How many rows' worth a row's or a stratum's statistic can differ from its mean."""
    if design.strata is None:
        return 1.0
    events, sizes = (np.bincount(design.strata, n) for n in (design.successes, design.totals))
    return 2 * float(np.minimum(events, sizes - events).max())


def decide(design: Design, basis: Basis, outcomes: Floats, pending: Flags) -> Iterator[tuple[int, Separation, Ints]]:
    """Exact verdicts for the pending outcomes, each with those that agree with it on the rows that it separates.

    Its direction separates those too. The caller strikes from `pending` whatever the verdict settles.
    """
    for leader in np.flatnonzero(pending).tolist():
        if pending[leader]:
            verdict, alike = Separation(replace(design, successes=outcomes[leader]), basis), np.array([leader])
            if not verdict.exists:
                alike = np.flatnonzero(pending)
                for row in np.flatnonzero(verdict._separated_in_design):
                    if len(alike := alike[outcomes[alike, row] == outcomes[leader, row]]) == 1:
                        break
            pending[leader] = False
            yield leader, verdict, alike


def exists(design: Design, basis: Basis, outcomes: Floats, starts: Floats) -> Flags:
    found = proved_to_exist(design, basis, outcomes, starts)[0]
    pending = ~found
    for _, verdict, alike in decide(design, basis, outcomes, pending):
        found[alike], pending[alike] = verdict.exists, False
    return found
