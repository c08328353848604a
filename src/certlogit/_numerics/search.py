"""The global maximum: proved where a bound allows, and otherwise the best of a seeded search."""

import itertools
from enum import IntEnum
from typing import NamedTuple, cast

import numpy as np

from certlogit._base.arrays import Flags, Floats, Ints, every
from certlogit._base.errors import ConvergenceError
from certlogit._base.progress import progress
from certlogit._numerics.constraints import Fixed
from certlogit._numerics.newton import MOST_ROUNDS, Summit, climb, take
from certlogit._numerics.objective import SCREENED, Objective, Searchable
from certlogit._numerics.peaks import Peaks, coincide, distinct_peaks
from certlogit._numerics.tolerances import POINT_TOLERANCE, ROUGH_TOLERANCE, VALUE_TOLERANCE, Tolerance

SEED = 1993
RESCALINGS = np.array([2.0, 4.0, 8.0])
ROUGH_ROUNDS = 80
ROUGH_CLOSENESS = 0.03
GAIN = 1e-6  # by which a maximum must be higher to count as better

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

MOST_SCOUTINGS = 5
SAMPLE_RESCALINGS = np.array([0.2, 0.5, 1.5, 2.5, 4, 8, 16])
SCOUTING_PASSES = 4  # the starts on a sample may cost as much as this many on all rows
MOST_SCOUTED = 8  # ends on a sample that become starts
SAMPLING_ERROR = 2.0  # an end that is lower than the known maximum by more than this on a sample is dropped


class Optimality(IntEnum):
    """How a maximum is known to be global, the weakest first."""

    OPEN = 0  # it would need a search, which was not allowed
    SCREENED = 1  # there is no proof, but no sign of a rival either
    SEARCHED = 2
    PROVED = 3


class Effort(NamedTuple):
    """How hard to try for an estimate. Limits and tests take only `search` and `rounds` from it."""

    search: bool = True  # without it, nothing is tried twice, and what is left unsettled is OPEN
    least_starts: int = 0
    tolerance: Tolerance = POINT_TOLERANCE
    rounds: int = MOST_ROUNDS

    def for_values(self) -> "Effort":
        return Effort(self.search, 0, VALUE_TOLERANCE, self.rounds)


THOROUGH = Effort()


class Maxima(NamedTuple):
    """The highest maximum of each member of a batch, and how it is known."""

    points: Floats
    values: Floats
    optimality: Ints
    starts: Ints
    hits: Ints  # the starts that led to a maximum at least as high as any known at the time
    peaks: Peaks  # these and all the others found

    @property
    def proved(self) -> Flags:
        return np.asarray(self.optimality == Optimality.PROVED)


def maximise(
    objective: Objective,
    starts: Floats,
    problems: Ints,
    constraint: Fixed | None = None,
    effort: Effort = THOROUGH,
    stand_in: Objective | None = None,
) -> Maxima:
    """The global maximum of each member. With a search, raises if one has no maximum that the solver can reach."""
    summit = climb(stand_in or objective, starts, problems, constraint, effort.tolerance, effort.rounds)
    if effort.search and not every(summit.converged):
        _retry_from_origin(objective, summit, problems, constraint, effort.tolerance)
    return settle(objective, summit, problems, constraint, effort)


def settle(objective: Objective, summit: Summit, problems: Ints, constraint: Fixed | None, effort: Effort) -> Maxima:
    """Prove each of these local maxima global, or look for a higher one."""
    count = len(problems)
    once, peaks = np.ones(count, np.intp), Peaks(np.arange(count), summit.points, summit.values)
    found = Maxima(summit.points, summit.values, once * int(Optimality.PROVED), once, once, peaks)
    if every(proved := summit.proved & summit.converged):
        return found
    rugged, doubt = cast(Searchable, objective), np.where(summit.converged, 0, np.inf)
    if (unproved := summit.converged & ~proved).any():
        doubt[unproved] = rugged.doubt(found.points[unproved], problems[unproved])
    unsettled = (doubt > (SLIGHT_DOUBT if constraint else SCREENED)) | ((doubt >= 1) & (effort.least_starts > 0))
    found.optimality[doubt >= 1] = Optimality.SCREENED
    found.optimality[unsettled] = Optimality.SEARCHED if effort.search else Optimality.OPEN
    return _search(rugged, found, unsettled, doubt, problems, constraint, effort) if effort.search else found


def restart(objective: Objective, found: Maxima, problems: Ints, points: Floats, effort: Effort) -> Maxima:
    """Go on from points that are higher than the estimates of these problems, and search again from where they lead."""
    every_problem, before = np.arange(len(found.values)), found.values
    found = _explore(objective, found, problems, points[:, None], every_problem, None, effort.tolerance)
    if not (moved := found.values > before + GAIN)[problems].all():
        raise ConvergenceError("A constrained fit rose above the estimate, but led to no maximum.")
    found.optimality[moved] = Optimality.SEARCHED
    doubt = np.where(moved, np.inf, 0)
    return _search(cast(Searchable, objective), found, moved, doubt, every_problem, None, effort)


def _search(
    objective: Searchable,
    found: Maxima,
    unsettled: Flags,
    doubt: Floats,
    problems: Ints,
    constraint: Fixed | None,
    effort: Effort,
) -> Maxima:
    with progress("Searching for other maxima") as advance:
        if not _affords_routine(objective):
            for member in np.flatnonzero(unsettled).tolist():
                found = _scout(objective, found, member, problems, constraint, effort.tolerance)
                advance(1)
            unsettled &= (found.starts == 1) | (effort.least_starts > 0)
        asked = found.starts - 1 + effort.least_starts  # those on a sample do not count
        for wave in itertools.count():
            if not unsettled.any():
                break
            owed = np.maximum(_starts_owed(objective, found, doubt, bool(constraint)), asked) - found.starts
            unsettled &= (owed > 0) | (wave == 0)
            # Members are grouped by the size of their wave, which must not depend on the batch, or an answer would.
            sizes = _wave_sizes(objective, owed)
            for size in np.unique(sizes[unsettled]).tolist():
                active = np.flatnonzero(unsettled & (sizes == size))
                fixed, points, own = constraint and constraint.take(active), found.points[active], problems[active]
                starts = _onto(fixed, _draw_starts(objective, points, own, fixed, size, wave), objective, points, own)
                found = _explore(objective, found, active, starts, problems, constraint, effort.tolerance)
                advance(1)
    return found


def _affords_routine(objective: Searchable) -> bool:
    return STARTS_PER_COLUMN * objective.dimension * objective.cells < ROUTINE_CELLS


def _scout(
    objective: Searchable, found: Maxima, member: int, problems: Ints, constraint: Fixed | None, tolerance: Tolerance
) -> Maxima:
    """Search a sample of long data, and climb on all of the data from the best ends, until that finds nothing new."""
    active = np.array([member])
    for wave in range(MOST_SCOUTINGS):
        before, point = found, found.points[active]
        if (thin := objective.thinned(point[0], problems[member])) is None:
            break
        affordable = max(ROUTINE_CELLS, SCOUTING_PASSES * objective.cells) / thin.cells
        count = int(min(2 * STARTS_PER_COLUMN * thin.dimension, affordable)) * (1 if constraint else 2)
        best, made, returned = _sample_peaks(thin, point, constraint and constraint.take(active), count, wave)
        found = _explore(objective, before, active, best[None], problems, constraint, tolerance)
        found.starts[member] = before.starts[member] + made
        if found.values[member] <= before.values[member] + GAIN:
            found.hits[member] = before.hits[member] + returned
        if len(found.peaks.values) == len(before.peaks.values):
            break
    return found


@np.errstate(invalid="ignore")
def _sample_peaks(
    thin: Searchable, point: Floats, constraint: Fixed | None, count: int, wave: int
) -> tuple[Floats, int, int]:
    """The best maxima of a sample, how many starts were made, and how many of them came back to `point`."""
    only, pulled = np.zeros(1, np.intp), thin.pulled_starts(point, count // 2, constraint)
    drawn = np.hstack([_draw_starts(thin, point, only, constraint, count - len(pulled), wave), pulled[None]])
    starts = np.vstack([point, _onto(constraint, drawn, thin, point, only)[0]])
    if constraint:  # projecting by the curvature undoes a rescaling, along which separated data are flat
        across = constraint.project(point * SAMPLE_RESCALINGS[:, None], np.eye(thin.dimension)[None])
        starts = np.vstack([starts, across])
    each = np.zeros(len(starts), np.intp)
    points, values, *_ = climb(thin, starts, each, constraint and constraint.take(each), VALUE_TOLERANCE, ROUGH_ROUNDS)
    peaks = distinct_peaks(Peaks(each, points, values).take(values >= values[0] - SAMPLING_ERROR))
    home = coincide(points[1:], values[1:], points[:1], values[:1], ROUGH_CLOSENESS)
    return peaks.points[:MOST_SCOUTED], len(home), int(home.sum())


def _wave_sizes(objective: Searchable, owed: Ints) -> Ints:
    """Whole multiples of the routine number, so that a batch has few different sizes."""
    routine = STARTS_PER_COLUMN * objective.dimension
    sizes = np.minimum(np.minimum(np.ceil(owed / routine), LARGEST_WAVE) * routine, MOST_CELLS / 20 / objective.cells)
    return np.asarray(np.maximum(sizes, SMALLEST_WAVE), np.intp)


def _starts_owed(objective: Searchable, found: Maxima, doubt: Floats, constrained: bool) -> Floats:
    """More where the proof is far off, and more again where starts end in different places."""
    routine = STARTS_PER_COLUMN * objective.dimension
    owed = np.where((doubt > SERIOUS_DOUBT) & _affords_routine(objective), routine, 0)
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
    return starts


def _onto(constraint: Fixed | None, starts: Floats, objective: Objective, points: Floats, problems: Ints) -> Floats:
    """Each member's starts, moved onto its constraint by the curvature at its point."""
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
    home = coincide(ends.points, ends.values, found.points[owners], found.values[owners], ROUGH_CLOSENESS)
    higher = ends.values > found.values[owners] + GAIN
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
    peaks = distinct_peaks(Peaks(np.append(known.owners, owners), points, values))
    best = np.searchsorted(peaks.owners, np.arange(len(problems)))
    reached = np.bincount(owners[ends.values > peaks.values[best][owners] - GAIN], minlength=len(problems))
    hits = np.where(peaks.values[best] > found.values + GAIN, reached, hits)
    return Maxima(peaks.points[best], peaks.values[best], found.optimality, found.starts, hits, peaks)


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
