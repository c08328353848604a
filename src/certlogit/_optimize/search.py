"""The global maximum: proved where a bound allows, and otherwise the best of a seeded search."""

import itertools
from enum import IntEnum
from typing import NamedTuple, cast

import numpy as np

from certlogit._base.arrays import Flags, Floats, Ints, every
from certlogit._base.errors import ConvergenceError
from certlogit._base.progress import progress
from certlogit._optimize.constraints import Fixed
from certlogit._optimize.modes import Modes, coincide, distinct_modes
from certlogit._optimize.newton import MOST_ROUNDS, NewtonResult, newton, take
from certlogit._optimize.objective import SCREENED, Objective, Searchable
from certlogit._optimize.tolerances import POINT_TOLERANCE, ROUGH_TOLERANCE, VALUE_TOLERANCE, Tolerance

SEED = 1993
RESCALINGS = np.array([2.0, 4.0, 8.0])
ROUGH_ROUNDS = 80
ROUGH_CLOSENESS = 0.03
GAIN = 1e-6  # by which a maximum must be higher to count as better

# A search goes on in waves while it has made fewer starts than it owes.
SMALLEST_WAVE = 3
LARGEST_WAVE = 4  # times the routine number
SLIGHT_NONCONCAVITY = 4  # a constrained fit is not searched below it; in simulations, no rival appeared below 7
SERIOUS_NONCONCAVITY = 10
GRAVE_NONCONCAVITY = 100
STARTS_PER_COLUMN = 6  # owed under serious nonconcavity
STARTS_PER_RIVAL = 40
MOST_STARTS = 1000
ROUTINE_CELLS = 3e5  # starts x rows x columns that nonconcavity alone can justify
MOST_CELLS = 1e8

MOST_SAMPLES = 5
SAMPLE_RESCALINGS = np.array([0.2, 0.5, 1.5, 2.5, 4, 8, 16])
SAMPLE_PASSES = 4  # the starts on a sample may cost as much as this many on all rows
MOST_SAMPLE_STARTS = 8  # ends on a sample that become starts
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
    modes: Modes  # these and all the others found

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
    result = newton(stand_in or objective, starts, problems, constraint, effort.tolerance, effort.rounds)
    if effort.search and not every(result.converged):
        _retry_from_origin(objective, result, problems, constraint, effort.tolerance)
    return settle(objective, result, problems, constraint, effort)


def settle(
    objective: Objective, result: NewtonResult, problems: Ints, constraint: Fixed | None, effort: Effort
) -> Maxima:
    """Prove each of these local maxima global, or look for a higher one."""
    count = len(problems)
    once, modes = np.ones(count, np.intp), Modes(np.arange(count), result.points, result.values)
    found = Maxima(result.points, result.values, once * int(Optimality.PROVED), once, once, modes)
    if every(proved := result.proved & result.converged):
        return found
    searchable, nonconcavity = cast(Searchable, objective), np.where(result.converged, 0, np.inf)
    if (unproved := result.converged & ~proved).any():
        nonconcavity[unproved] = searchable.nonconcavity(found.points[unproved], problems[unproved])
    unsettled = (nonconcavity > (SLIGHT_NONCONCAVITY if constraint else SCREENED)) | (
        (nonconcavity >= 1) & (effort.least_starts > 0)
    )
    found.optimality[nonconcavity >= 1] = Optimality.SCREENED
    found.optimality[unsettled] = Optimality.SEARCHED if effort.search else Optimality.OPEN
    return _search(searchable, found, unsettled, nonconcavity, problems, constraint, effort) if effort.search else found


def restart(objective: Objective, found: Maxima, problems: Ints, points: Floats, effort: Effort) -> Maxima:
    """Go on from points that are higher than the estimates of these problems, and search again from where they lead."""
    every_problem, before = np.arange(len(found.values)), found.values
    found = _explore(objective, found, problems, points[:, None], every_problem, None, effort.tolerance)
    if not (moved := found.values > before + GAIN)[problems].all():
        raise ConvergenceError("A constrained fit rose above the estimate, but led to no maximum.")
    found.optimality[moved] = Optimality.SEARCHED
    nonconcavity = np.where(moved, np.inf, 0)
    return _search(cast(Searchable, objective), found, moved, nonconcavity, every_problem, None, effort)


def _search(
    objective: Searchable,
    found: Maxima,
    unsettled: Flags,
    nonconcavity: Floats,
    problems: Ints,
    constraint: Fixed | None,
    effort: Effort,
) -> Maxima:
    with progress("Searching for other maxima") as advance:
        if not _affords_routine(objective):
            for member in np.flatnonzero(unsettled).tolist():
                found = _search_sample(objective, found, member, problems, constraint, effort.tolerance)
                advance(1)
            unsettled &= (found.starts == 1) | (effort.least_starts > 0)
        asked = found.starts - 1 + effort.least_starts  # those on a sample do not count
        for wave in itertools.count():
            if not unsettled.any():
                break
            owed = np.maximum(_starts_owed(objective, found, nonconcavity, bool(constraint)), asked) - found.starts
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


def _search_sample(
    objective: Searchable, found: Maxima, member: int, problems: Ints, constraint: Fixed | None, tolerance: Tolerance
) -> Maxima:
    """Search a sample of long data, and iterate on all of the data from the best ends, until that finds nothing new."""
    active = np.array([member])
    for wave in range(MOST_SAMPLES):
        before, point = found, found.points[active]
        if (thin := objective.thinned(point[0], problems[member])) is None:
            break
        affordable = max(ROUTINE_CELLS, SAMPLE_PASSES * objective.cells) / thin.cells
        count = int(min(2 * STARTS_PER_COLUMN * thin.dimension, affordable)) * (1 if constraint else 2)
        best, made, returned = _sample_modes(thin, point, constraint and constraint.take(active), count, wave)
        found = _explore(objective, before, active, best[None], problems, constraint, tolerance)
        found.starts[member] = before.starts[member] + made
        if found.values[member] <= before.values[member] + GAIN:
            found.hits[member] = before.hits[member] + returned
        if len(found.modes.values) == len(before.modes.values):
            break
    return found


@np.errstate(invalid="ignore")
def _sample_modes(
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
    points, values, *_ = newton(thin, starts, each, constraint and constraint.take(each), VALUE_TOLERANCE, ROUGH_ROUNDS)
    modes = distinct_modes(Modes(each, points, values).take(values >= values[0] - SAMPLING_ERROR))
    home = coincide(points[1:], values[1:], points[:1], values[:1], ROUGH_CLOSENESS)
    return modes.points[:MOST_SAMPLE_STARTS], len(home), int(home.sum())


def _wave_sizes(objective: Searchable, owed: Ints) -> Ints:
    """Whole multiples of the routine number, so that a batch has few different sizes."""
    routine = STARTS_PER_COLUMN * objective.dimension
    sizes = np.minimum(np.minimum(np.ceil(owed / routine), LARGEST_WAVE) * routine, MOST_CELLS / 20 / objective.cells)
    return np.asarray(np.maximum(sizes, SMALLEST_WAVE), np.intp)


def _starts_owed(objective: Searchable, found: Maxima, nonconcavity: Floats, constrained: bool) -> Floats:
    """More where the proof is far off, and more again where starts end in different places."""
    routine = STARTS_PER_COLUMN * objective.dimension
    owed = np.where((nonconcavity > SERIOUS_NONCONCAVITY) & _affords_routine(objective), routine, 0)
    if constrained:  # its lower maxima are not listed, so not counted either
        owed = owed + routine * (found.hits < found.starts) + routine * (found.hits < found.starts / 4)
    else:
        owed = owed * np.where(nonconcavity > GRAVE_NONCONCAVITY, 3, 1) + STARTS_PER_RIVAL * (
            np.bincount(found.modes.owners) - 1
        )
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
    """Maximise roughly from every start, and finish only the runs that end somewhere new."""
    owners = np.repeat(active, starts.shape[1])
    fixed = constraint and constraint.take(owners)
    ends = newton(objective, starts.reshape(len(owners), -1), problems[owners], fixed, ROUGH_TOLERANCE, ROUGH_ROUNDS)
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
    ends = newton(objective, nudged, problems[owners], fixed, tolerance)
    owners, ends = owners[ends.converged], take(ends, ends.converged)
    known = found.modes
    points, values = np.vstack([known.points, ends.points]), np.append(known.values, ends.values)
    modes = distinct_modes(Modes(np.append(known.owners, owners), points, values))
    best = np.searchsorted(modes.owners, np.arange(len(problems)))
    reached = np.bincount(owners[ends.values > modes.values[best][owners] - GAIN], minlength=len(problems))
    hits = np.where(modes.values[best] > found.values + GAIN, reached, hits)
    return Maxima(modes.points[best], modes.values[best], found.optimality, found.starts, hits, modes)


def _retry_from_origin(
    objective: Objective, result: NewtonResult, problems: Ints, constraint: Fixed | None, tolerance: Tolerance
) -> None:
    """A start far out on a quadratic model can lie where every weight underflows."""
    failed = ~result.converged
    fixed = constraint and constraint.take(failed)
    starts = np.zeros_like(result.points[failed])
    if fixed:
        with np.errstate(all="ignore"):
            starts = fixed.project(starts, objective.evaluate(starts, problems[failed]).inverse)
    for whole, part in zip(result, newton(objective, starts, problems[failed], fixed, tolerance), strict=True):
        whole[failed] = part
    if not result.converged.all():
        raise ConvergenceError(
            "The solver reached no maximum: the information matrix is singular to working precision there. "
            "Look for covariates that are nearly collinear, or for values many orders of magnitude from the rest."
        )
