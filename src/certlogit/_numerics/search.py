"""The global maximum: proved where a bound allows, and otherwise the best of a seeded search."""

import itertools
from typing import NamedTuple, cast

import numpy as np

from certlogit._base.arrays import Flags, Floats, Ints, every
from certlogit._base.errors import ConvergenceError
from certlogit._base.progress import progress
from certlogit._numerics.constraints import Fixed
from certlogit._numerics.newton import Summit, climb, take
from certlogit._numerics.objective import SCREENED, Objective, Searchable
from certlogit._numerics.tolerances import POINT_TOLERANCE, ROUGH_TOLERANCE, Tolerance

SEED = 1993
RESCALINGS = np.array([2.0, 4.0, 8.0])
ROUGH_ROUNDS = 80
TIE = 1e-9

# A search goes on in waves while it has made fewer starts than it owes.
SMALLEST_WAVE = 3
LARGEST_WAVE = 4  # times the routine number
SLIGHT_DOUBT = 4  # a constrained fit is not searched below it; in simulations, no rival appeared below 7
SERIOUS_DOUBT = 10
GRAVE_DOUBT = 100
STARTS_PER_COLUMN = 6  # owed under serious doubt
STARTS_PER_RIVAL = 40
MOST_STARTS = 1000
ROUTINE_CELLS = 3e5  # starts x rows x columns that doubt alone can justify
MOST_CELLS = 1e8


class Peaks(NamedTuple):
    """Local maxima of a batch, sorted by the member that they belong to, and within it from the highest down."""

    owners: Ints
    points: Floats
    values: Floats

    def take(self, which: Ints | Flags) -> "Peaks":
        return Peaks(self.owners[which], self.points[which], self.values[which])


class Maxima(NamedTuple):
    """The highest maximum of each member of a batch, and how it is known."""

    points: Floats
    values: Floats
    proved: Flags
    starts: Ints
    hits: Ints  # the starts that led to a maximum at least as high as any known at the time
    peaks: Peaks  # these and all the others found


def maximise(
    objective: Objective,
    starts: Floats,
    problems: Ints,
    constraint: Fixed | None = None,
    tolerance: Tolerance = POINT_TOLERANCE,
    least_starts: int = 0,
) -> Maxima:
    """The global maximum of each member. Raises if one has no maximum that the solver can reach."""
    summit = climb(objective, starts, problems, constraint, tolerance)
    if not every(summit.converged):
        _retry_from_origin(objective, summit, problems, constraint, tolerance)
    return search(objective, summit, problems, constraint, tolerance, least_starts)


def search(
    objective: Objective,
    summit: Summit,
    problems: Ints,
    constraint: Fixed | None,
    tolerance: Tolerance,
    least_starts: int = 0,
) -> Maxima:
    """Prove each of these local maxima global, or look for a higher one."""
    count = len(problems)
    once, peaks = np.ones(count, np.intp), Peaks(np.arange(count), summit.points, summit.values)
    found = Maxima(summit.points, summit.values, summit.proved, once, once, peaks)
    if every(summit.proved):
        return found
    rugged, doubt = cast(Searchable, objective), np.zeros(count)
    doubt[~found.proved] = rugged.doubt(found.points[~found.proved], problems[~found.proved])
    found = found._replace(proved=doubt < 1)
    unsettled = (doubt > (SLIGHT_DOUBT if constraint else SCREENED)) | (~found.proved & (least_starts > 0))
    with progress("Searching for other maxima") as advance:
        for wave in itertools.count():
            if not unsettled.any():
                break
            owed = np.maximum(_starts_owed(rugged, found, doubt, bool(constraint)), least_starts) - found.starts
            unsettled &= (owed > 0) | (wave == 0)
            # Members are grouped by the size of their wave, which must not depend on the batch, or an answer would.
            sizes = _wave_sizes(rugged, owed)
            for size in np.unique(sizes[unsettled]).tolist():
                active = np.flatnonzero(unsettled & (sizes == size))
                fixed = constraint and constraint.take(active)
                starts = _draw_starts(rugged, found.points[active], problems[active], fixed, size, wave)
                found = _explore(rugged, found, active, starts, problems, constraint, tolerance)
                advance(1)
    return found


def _wave_sizes(objective: Searchable, owed: Ints) -> Ints:
    """Whole multiples of the routine number, so that a batch has few different sizes."""
    routine = STARTS_PER_COLUMN * objective.dimension
    sizes = np.minimum(np.minimum(np.ceil(owed / routine), LARGEST_WAVE) * routine, MOST_CELLS / 20 / objective.cells)
    return np.asarray(np.maximum(sizes, SMALLEST_WAVE), np.intp)


def _starts_owed(objective: Searchable, found: Maxima, doubt: Floats, constrained: bool) -> Floats:
    """More where the proof is far off, and more again where starts end in different places."""
    routine = STARTS_PER_COLUMN * objective.dimension
    owed = np.where((doubt > SERIOUS_DOUBT) & (routine * objective.cells < ROUTINE_CELLS), routine, 0)
    if constrained:  # its lower maxima are not listed, so not counted either
        owed = owed + routine * (found.hits < found.starts) + routine * (found.hits < found.starts / 4)
    else:
        owed = owed * np.where(doubt > GRAVE_DOUBT, 3, 1) + STARTS_PER_RIVAL * (np.bincount(found.peaks.owners) - 1)
    capped: Floats = np.minimum(owed, min(MOST_STARTS, MOST_CELLS / objective.cells / (10 if constrained else 1)))
    return capped


def _draw_starts(
    objective: Searchable, points: Floats, problems: Ints, constraint: Fixed | None, count: int, wave: int
) -> Floats:
    starts = objective.extra_starts(points, problems, count, np.random.default_rng([SEED, wave]), constraint)
    if wave == 0:
        starts = np.concatenate([points[:, None] * RESCALINGS[:, None], starts], axis=1)
    if constraint:
        with np.errstate(all="ignore"):
            inverse = objective.evaluate(points, problems).inverse
        starts = constraint.project(starts.swapaxes(0, 1), inverse).swapaxes(0, 1)
    return starts


def _explore(
    objective: Objective,
    found: Maxima,
    active: Ints,
    starts: Floats,
    problems: Ints,
    constraint: Fixed | None,
    tolerance: Tolerance,
) -> Maxima:
    """Climb roughly from every start, and finish only the climbs that end somewhere new."""
    owners = np.repeat(active, starts.shape[1])
    fixed = constraint and constraint.take(owners)
    ends = climb(objective, starts.reshape(len(owners), -1), problems[owners], fixed, ROUGH_TOLERANCE, ROUGH_ROUNDS)
    home = _coincide(ends.points, ends.values, found.points[owners], found.values[owners], 0.03)
    higher = ends.values > found.values[owners] + 1e-6
    new = higher if constraint else higher | (ends.converged & ~home)
    hits = found.hits + np.bincount(owners[home], minlength=len(problems))
    found = found._replace(starts=found.starts + np.bincount(owners, minlength=len(problems)), hits=hits)
    if not new.any():
        return found
    owners, fixed = owners[new], fixed and fixed.take(new)
    # The nudge tips a start off a saddle, where symmetric data can leave it.
    nudged = ends.points[new] + 1e-3 * np.random.default_rng(SEED).standard_normal(objective.dimension)
    ends = climb(objective, nudged, problems[owners], fixed, tolerance)
    owners, ends = owners[ends.converged], take(ends, ends.converged)
    known = found.peaks
    points, values = np.vstack([known.points, ends.points]), np.append(known.values, ends.values)
    peaks = _distinct(Peaks(np.append(known.owners, owners), points, values))
    best = np.searchsorted(peaks.owners, np.arange(len(problems)))
    reached = np.bincount(owners[ends.values > peaks.values[best][owners] - 1e-6], minlength=len(problems))
    hits = np.where(peaks.values[best] > found.values + 1e-6, reached, hits)
    return Maxima(peaks.points[best], peaks.values[best], found.proved, found.starts, hits, peaks)


def _coincide(points: Floats, values: Floats, others: Floats, other_values: Floats, closeness: float) -> Flags:
    distance = np.vecdot(points - others, points - others) / (4 + np.vecdot(others, others))
    same: Flags = (distance < closeness**2) & (abs(values - other_values) < closeness**2)
    return same


def _distinct(peaks: Peaks) -> Peaks:
    """One copy of each maximum. Exact ties, which symmetric data have, are broken by position."""
    position = peaks.points @ np.sqrt(np.arange(2, 2 + peaks.points.shape[1]))
    owners, points, values = peaks = peaks.take(np.lexsort((position, peaks.owners)))
    repeats = (owners[1:] == owners[:-1]) & _coincide(points[1:], values[1:], points[:-1], values[:-1], 3e-3)
    owners, _, values = peaks = peaks.take(np.append(True, ~repeats))
    top = np.full(owners[-1] + 1, -np.inf)
    np.maximum.at(top, owners, values)
    return peaks.take(np.lexsort((np.maximum(top[owners] - values, TIE), owners)))


def _retry_from_origin(
    objective: Objective, summit: Summit, problems: Ints, constraint: Fixed | None, tolerance: Tolerance
) -> None:
    """A start far out on a quadratic model can lie where every weight underflows."""
    failed = ~summit.converged
    fixed = constraint and constraint.take(failed)
    starts = np.zeros_like(summit.points[failed])
    if fixed:
        with np.errstate(all="ignore"):
            starts = fixed.project(starts, objective.evaluate(starts, problems[failed]).inverse)
    for whole, part in zip(summit, climb(objective, starts, problems[failed], fixed, tolerance), strict=True):
        whole[failed] = part
    if not summit.converged.all():
        raise ConvergenceError(
            "The solver reached no maximum: the information matrix is singular to working precision there. "
            "Look for covariates that are nearly collinear, or for values many orders of magnitude from the rest."
        )
