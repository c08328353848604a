"""Maximum likelihood when some estimates are infinite."""

import numpy as np

from certlogit._base.arrays import Floats, Ints
from certlogit._base.errors import ConvergenceError
from certlogit._base.progress import progress
from certlogit._design.basis import build_basis
from certlogit._design.exact import rational_matrix
from certlogit._design.subset import take_rows
from certlogit._families.family import Penalty, family_of
from certlogit._fit.profile_likelihood import ONLY, ProfileLikelihood
from certlogit._inference.linear import Inference, Intervals, Ratios
from certlogit._numerics.rational import Vector
from certlogit._optimize.constraints import Level
from certlogit._optimize.newton import newton
from certlogit._optimize.profile import follow
from certlogit._separation.cone import Cone
from certlogit._separation.limits import Limit
from certlogit._separation.remainder import HANGS_ON_NOISE, Remainder, recombine, remainder
from certlogit._separation.result import Separation

TENDENCIES = {Limit.PLUS: np.inf, Limit.MINUS: -np.inf, Limit.UNDETERMINED: np.nan}


def maximum_likelihood(existence: Separation) -> Inference:
    if existence.fragile:
        raise ConvergenceError(HANGS_ON_NOISE)
    _ = existence._likelihood.inverse  # a likelihood that is flat to working precision must fail now, not on first use
    return Inference(existence._likelihood, existence._basis) if existence.exists else Limiting(existence)


class Limiting(Inference):
    """Finite combinations are those of the limiting model.

    Holding any other one fixed leaves a smaller cone, whose own limiting model gives the profile. For an undetermined
    one that cone separates the same rows, so its profile is flat.
    """

    separated = True

    def __init__(self, existence: Separation) -> None:
        super().__init__(existence._likelihood, existence._basis)
        self.existence = existence
        self._known: dict[bytes, Floats] = {}
        self._cones: dict[bytes, Cone] = {}
        self._exact: dict[bytes, Vector] = {}

    def reading(self, rows: Floats, vectors: list[Vector]) -> "Limiting":
        """The same inference, for which these rows are roundings of these exact vectors over the columns kept."""
        reading, typed = Limiting(self.existence), rational_matrix(rows[:, self.basis.kept]).tolist()
        for row, vector, as_typed in zip(rows, vectors, typed, strict=True):
            if vector != as_typed:
                reading._exact |= {_key(row): vector, _key(-row): [-entry for entry in vector]}
        return reading

    def tendencies(self, rows: Floats) -> Floats:
        if (key := rows.tobytes()) not in self._known:
            tendencies = super().tendencies(rows) + 0 * rows.sum(axis=1)
            usable = tendencies == 0
            for index in np.flatnonzero(usable) if self._exact else ():
                if vector := self._exact.get(_key(rows[index])):
                    evidence = self.existence._tendencies.evidence(vector)
                    tendencies[index], usable[index] = TENDENCIES[evidence.limit] if evidence else 0, False
            tendencies[usable] = self.existence._tendencies.of_rows(rows[usable])
            self._known = {key: tendencies}
        return self._known[key]

    def intervals(self, rows: Floats, drop: float) -> Intervals:
        found, tendencies = super().intervals(rows, drop), self.tendencies(rows)
        found.bounds[self._unbounded(rows)] = -np.inf, np.inf
        observed = self.existence._core.successes[None], np.array([self.likelihood.value])
        with progress("Profiling the infinite estimates", np.isinf(tendencies).sum()) as advance:
            for index in np.flatnonzero(np.isinf(tendencies)):
                sign = int(np.sign(tendencies[index]))
                found.bounds[index, int(sign < 0)] = sign * self.lowest(sign * rows[index], drop, *observed)[0]
                advance(1)
        return found

    def ratios(self, rows: Floats, nulls: Floats) -> Ratios:
        found = super().ratios(rows, nulls)
        found.statistics[self._unbounded(rows)] = 0
        for index in np.flatnonzero(np.isinf(self.tendencies(rows))):
            found.statistics[index] = self.joint_ratio(rows[index, None], nulls[index, None])
        return found

    def joint_ratio(self, rows: Floats, nulls: Floats) -> float:
        return 2 * max(self.likelihood.value - float(self._restricted(rows, nulls).maximum().values[0]), 0)

    def joint_score(self, rows: Floats, nulls: Floats) -> float:
        null_fit: ProfileLikelihood = self._restricted(rows, nulls).fit()
        design = take_rows(self.existence._core, ~self._cone(rows).separated)
        base = _solution(rows, nulls) + null_fit.transform @ null_fit.point
        design = recombine(design, np.eye(len(base))[:, self.basis.kept], base)
        basis = build_basis(design)
        with np.errstate(all="ignore"):
            there = (
                family_of(design).objective(design, basis, Penalty.NONE).evaluate(np.zeros((1, len(basis.kept))), ONLY)
            )
        return float(there.gradient[0] @ there.inverse[0] @ there.gradient[0])

    def _unbounded(self, rows: Floats) -> Ints:
        return np.flatnonzero((self.tendencies(rows) != 0) & (super().tendencies(rows) == 0) & ~np.isnan(rows).any(1))

    def _cone(self, rows: Floats) -> Cone:
        rows = rows * np.sign(rows.flat[abs(rows).argmax()]) + 0.0  # the same cone serves either sign
        if (key := rows.tobytes()) not in self._cones:
            typed = rational_matrix(rows[:, self.basis.kept]).tolist()
            fixed = [self._exact.get(_key(row), vector) for row, vector in zip(rows, typed, strict=True)]
            self._cones[key] = self.existence._cone.restricted(fixed)
        return self._cones[key]

    def _restricted(self, rows: Floats, nulls: Floats, release: bool = False) -> Remainder:
        """The limiting model under `rows @ coefficients == nulls`; `release` adds a last column that moves off it."""
        cone = self._cone(rows)
        base = _solution(rows, nulls) if nulls.any() else None
        return remainder(cone, cone.tied_rows[: len(rows)], base, _solution(rows, np.ones(1)) if release else None)

    def lowest(self, row: Floats, drop: float, outcomes: Floats, suprema: Floats) -> Floats:
        """The finite limit of a combination whose estimate is +inf, for each outcome that has this cone."""
        limits: Floats = self._at_limit(row, drop, outcomes, suprema) @ row
        return limits

    def profile_points(self, row: Floats, drop: float) -> tuple[Floats, Floats]:
        """Coefficients of the limiting model with such a combination held at its limit, and at zero."""
        limit = self._at_limit(row, drop, self.existence._core.successes[None], np.array([self.likelihood.value]))[0]
        null = self._restricted(row[None], np.zeros(1))
        return limit, null.embedding @ null.basis.transform @ null.maximum().points[0]

    def _at_limit(self, row: Floats, drop: float, outcomes: Floats, suprema: Floats) -> Floats:
        part = self._restricted(row[None], np.zeros(1), release=True)
        objective = family_of(part.design).objective(
            part.design, part.basis, Penalty.NONE, outcomes[:, ~self._cone(row[None]).separated]
        )
        problems, normal = np.arange(len(outcomes)), part.basis.transform[-1]
        inside, low = np.zeros((len(outcomes), len(normal))), problems
        for rounds in range(1, 50):  # there is no maximum, so stop as soon as a point is well inside the region
            inside[low], values, *_ = newton(objective, inside[low], low, rounds=rounds)
            if not len(low := low[values <= suprema[low] - drop / 2]):
                break
        level, beyond = Level(np.tile(-normal, (len(outcomes), 1)), suprema - drop), np.full(len(outcomes), np.inf)
        points = follow(objective, inside, inside, problems, level, beyond).points
        coefficients: Floats = points @ part.basis.transform.T @ part.embedding.T
        return coefficients


def _key(row: Floats) -> bytes:
    return (row + 0.0).tobytes()


def _solution(rows: Floats, nulls: Floats) -> Floats:
    """Coefficients at which the rows take these values, zero for the columns that they do not involve."""
    return rows.T @ np.linalg.solve(rows @ rows.T, nulls)
