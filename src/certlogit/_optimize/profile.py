"""Profiles of an objective: its highest value under a constraint, and the limits of the region above a level."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from certlogit._base.arrays import Flags, Floats, Ints, every
from certlogit._base.errors import ConvergenceError
from certlogit._optimize.constraints import Fixed, Level
from certlogit._optimize.modes import Modes
from certlogit._optimize.newton import NewtonResult, newton, take
from certlogit._optimize.objective import Objective
from certlogit._optimize.search import THOROUGH, Effort, Maxima, Optimality, maximise, settle
from certlogit._optimize.tolerances import VALUE_TOLERANCE

LEVEL_ROUNDS = 25
MOST_BRACKETS = 200
MOST_BRANCHES = 30
MOST_MODES = 8  # of one problem, from which a constrained fit is started
NEIGHBOURS = 3
ABOVE = 1e-6  # by how much a branch must be higher to count as another
GRID = 16
ZOOMS = 3


class Curvatures(NamedTuple):
    """The known local maxima of P problems, with the inverse curvature at each."""

    modes: Modes
    inverse: Floats

    def pair_with(self, problems: Ints, floors: Floats | None = None) -> tuple[Ints, Ints]:
        """Each member with each mode of its problem: those above the member's floor, or else the highest few."""
        if len(self.inverse) == self.modes.owners[-1] + 1:
            return np.arange(len(problems)), problems
        first, end = (np.searchsorted(self.modes.owners, problems, side) for side in ("left", "right"))
        counts = end - first if floors is not None else np.minimum(end - first, MOST_MODES)
        members, modes = _expand(first, counts)
        kept = slice(None) if floors is None else self.modes.values[modes] > floors[members]
        return members[kept], modes[kept]


class Limits(NamedTuple):
    points: Floats  # on the level, and as far along the normal as any that is known
    optimality: Ints  # PROVED where no point beyond is above the level
    highest: Modes  # the best point that each member met on its way

    @property
    def proved(self) -> Flags:
        return np.asarray(self.optimality == Optimality.PROVED)

    @classmethod
    def at(cls, ends: NewtonResult) -> "Limits":
        optimality = np.where(ends.proved, int(Optimality.PROVED), int(Optimality.SCREENED))
        return cls(ends.points, optimality, Modes(np.arange(len(ends.values)), ends.points.copy(), ends.values.copy()))

    def meet(self, members: Ints, points: Floats, values: Floats) -> None:
        higher = values > self.highest.values[members]
        self.highest.points[members[higher]], self.highest.values[members[higher]] = points[higher], values[higher]


def rises_above(constrained: Floats, free: Floats | float) -> Flags:
    """Whether a constrained maximum is higher than the free one, which then cannot be global."""
    higher: Flags = constrained > free + ABOVE * (10 + np.abs(free))
    return higher


def constrained_maxima(
    objective: Objective,
    curvatures: Curvatures,
    problems: Ints,
    constraint: Fixed,
    effort: Effort = THOROUGH,
    starts: NewtonResult | Floats | None = None,
) -> Maxima:
    """The global maximum of each member under its constraint. `starts` can be local ones, or guesses at them."""
    if isinstance(starts, NewtonResult):
        return settle(objective, _copy(starts), problems, constraint, effort.for_values())
    if starts is None:
        members, modes = curvatures.pair_with(problems)
        fixed = constraint.take(members)
        starts = fixed.project(curvatures.modes.points[modes], curvatures.inverse[modes])
        if len(members) > len(problems):
            ends = newton(objective, starts, problems[members], fixed, VALUE_TOLERANCE)
            starts = ends.points[_best_of_each(members, np.where(ends.converged, ends.values, -np.inf))]
    return maximise(objective, starts, problems, constraint, effort.for_values())


def outermost(
    objective: Objective,
    curvatures: Curvatures,
    problems: Ints,
    level: Level,
    effort: Effort = THOROUGH,
    enough: Floats | None = None,
    starts: NewtonResult | Floats | None = None,
) -> Limits:
    """For each member, the point of the region above its level that lies farthest along its normal.

    A limit that reaches `enough` is taken as proved, for callers who only ask whether it gets that far.
    Where each problem has one mode, `starts` can be the limits on its branch, or guesses at them.
    """
    ends = (
        _copy(starts)
        if isinstance(starts, NewtonResult)
        else _follow_modes(objective, curvatures, problems, level, starts)
    )
    if enough is not None:
        ends.proved[np.vecdot(ends.points, level.normals) >= enough] = True
    if every(ends.proved):
        return Limits.at(ends)
    limits = _leave_lower_branches(objective, ends, problems, level, np.full(len(problems), np.inf), effort)
    for _ in range(MOST_BRANCHES):
        if Optimality.SEARCHED not in limits.optimality or not _try_neighbours(objective, limits, problems, level):
            break
    return limits


def _follow_modes(
    objective: Objective, curvatures: Curvatures, problems: Ints, level: Level, guess: Floats | None
) -> NewtonResult:
    members, modes = curvatures.pair_with(problems, level.levels)
    inside, values, each = curvatures.modes.points[modes], curvatures.modes.values[modes], level.take(members)
    if guess is None:
        guess = each.guess(inside, values, curvatures.inverse[modes])
    ends = follow(objective, inside, guess, problems[members], each, np.full(len(members), np.inf))
    if len(members) > len(problems):
        return take(ends, _best_of_each(members, np.vecdot(ends.points, each.normals)))
    return ends


def _copy(ends: NewtonResult) -> NewtonResult:
    return NewtonResult(ends.points.copy(), ends.values.copy(), ends.converged.copy(), ends.proved.copy())


def follow(
    objective: Objective, inside: Floats, guess: Floats, problems: Ints, level: Level, beyond: Floats
) -> NewtonResult:
    """Follow a branch from a point inside the region to the level, short of the position `beyond`.

    Newton's method on the limit and the other coefficients together nearly always gets there. Where the profile is
    not concave it may not, and the limit is bracketed by constrained fits until it does.
    """
    near = np.vecdot(inside, level.normals)
    ends = newton(objective, guess, problems, level, VALUE_TOLERANCE, LEVEL_ROUNDS)
    pending = np.flatnonzero(~has_arrived(ends, level, near, beyond))
    if not len(pending):
        return ends
    inside, far = inside.copy(), beyond.copy()
    unit = np.sqrt(np.vecdot(level.normals, level.normals))
    jump = np.minimum(abs(np.vecdot(guess, level.normals) - near) / 2 + 1e-3 * unit, abs(near) + unit)
    for _ in range(MOST_BRACKETS):
        each, low, high = level.take(pending), near[pending], far[pending]
        target = np.where(np.isinf(high), low + jump[pending], (low + high) / 2)
        plane = Fixed(each.normals[:, None], target[:, None])
        fits = _fit_nearby(objective, inside[pending], problems[pending], plane)
        within = fits.values > each.levels
        inside[pending[within]], near[pending[within]] = fits.points[within], target[within]
        far[pending[~within]], jump[pending] = target[~within], 2 * jump[pending]
        tries = newton(objective, inside[pending], problems[pending], each, VALUE_TOLERANCE, LEVEL_ROUNDS // 2)
        for whole, part in zip(ends, tries, strict=True):
            whole[pending] = part
        # A fit that fell to another branch makes a false bracket, so only the caller's bound is binding.
        pending = pending[~has_arrived(tries, each, near[pending], beyond[pending])]
        if not len(pending):
            return ends
        closed = pending[far[pending] - near[pending] < 1e-10 * abs(near[pending]) + 1e-14 * unit[pending]]
        far[closed], jump[closed] = beyond[closed], 1e-3 * (abs(near[closed]) + unit[closed])
    raise ConvergenceError("A profile limit was not reached: the profile is flat to working precision there.")


def gaps(objective: Objective, curvatures: Curvatures, normal: Floats, floor: float) -> list[tuple[float, float]]:
    """The stretches of `normal @ point` between two maxima of problem 0 where its profile dips below the floor."""
    found = []
    high_enough = curvatures.modes.values > floor
    positions, heights = curvatures.modes.points[high_enough] @ normal, curvatures.modes.values[high_enough] - floor
    # A third of the way to its limit on the quadratic model, a mode is surely still above the floor.
    reach = np.sqrt(2 * heights * (curvatures.inverse[high_enough] @ normal @ normal)) / 3
    for low, high in pairwise(np.unique(positions)):
        if (positions + reach)[positions <= low].max() >= (positions - reach)[positions >= high].min():
            continue
        for _ in range(ZOOMS):
            grid, problems = np.linspace(low, high, GRID), np.zeros(GRID, np.intp)
            planes = Fixed(np.broadcast_to(normal, (GRID, 1, len(normal))), grid[:, None])
            fits = constrained_maxima(objective, curvatures, problems, planes)
            if len(below := np.flatnonzero(fits.values[1:-1] < floor) + 1):
                runs = np.split(below, np.flatnonzero(np.diff(below) > 1) + 1)
                found += [_edges(objective, fits.points, grid, run, normal, floor) for run in runs]
                break
            lowest = int(fits.values.argmin())
            low, high = grid[max(lowest - 1, 0)], grid[min(lowest + 1, GRID - 1)]
    return found


def _edges(
    objective: Objective, points: Floats, grid: Floats, run: Ints, normal: Floats, floor: float
) -> tuple[float, float]:
    inside, problems = points[[run[0] - 1, run[-1] + 1]], np.zeros(2, np.intp)
    level, beyond = Level(np.array([normal, -normal]), np.full(2, floor)), np.array([grid[run[0]], -grid[run[-1]]])
    ends = follow(objective, inside, inside, problems, level, beyond)
    low, high = _leave_lower_branches(objective, ends, problems, level, beyond).points @ normal
    return float(low), float(high)


def _leave_lower_branches(
    objective: Objective, ends: NewtonResult, problems: Ints, level: Level, beyond: Floats, effort: Effort = THOROUGH
) -> Limits:
    """Where another branch is still above the level at a limit, follow that one further out."""
    limits, active = Limits.at(ends), np.arange(len(problems))
    for searched in np.arange(MOST_BRANCHES) > 0:  # only a search leads to another round
        if ends.proved.all():
            return limits
        each = level.take(active)
        plane = Fixed(each.normals[:, None], np.vecdot(ends.points, each.normals)[:, None])
        best = settle(objective, ends, problems[active], plane, effort.for_values())
        higher = best.values > each.levels + ABOVE
        limits.optimality[active] = np.maximum(best.optimality, limits.optimality[active] * searched)
        limits.meet(active, best.points, best.values)
        if not higher.any():
            return limits
        active, inside = active[higher], best.points[higher]
        ends = follow(objective, inside, inside, problems[active], each.take(higher), beyond[active])
        limits.points[active] = ends.points
        limits.optimality[active[ends.proved]] = Optimality.PROVED
    raise ConvergenceError("A profile limit was not reached: each branch of the profile led to a higher one.")


def _try_neighbours(objective: Objective, limits: Limits, problems: Ints, level: Level) -> bool:
    """Start each searched limit again from the problem's other limits, which may lie on branches that it missed."""
    order, doubtful = np.argsort(problems, kind="stable"), np.flatnonzero(limits.optimality == Optimality.SEARCHED)
    first, end = (np.searchsorted(problems[order], problems[doubtful], side) for side in ("left", "right"))
    owners, places = _expand(first, end - first)
    members, others = doubtful[owners], order[places]
    positions = np.where(members == others, -np.inf, np.vecdot(limits.points[others], level.normals[members]))
    ranked = np.lexsort((-positions, members))
    nearest = ranked[(np.arange(len(ranked)) - np.searchsorted(members, members) < NEIGHBOURS)]
    members, starts, each = members[nearest], limits.points[others[nearest]], level.take(members[nearest])
    ends = newton(objective, starts, problems[members], each, VALUE_TOLERANCE, LEVEL_ROUNDS)
    points = np.where(
        has_arrived(ends, each, positions[nearest], np.full(len(members), np.inf))[:, None], ends.points, starts
    )
    points = points[_best_of_each(members, np.vecdot(points, each.normals))]
    old, new = (np.vecdot(part, level.normals[doubtful]) for part in (limits.points[doubtful], points))
    further = new > old + 1e-5 * (abs(old) + np.linalg.norm(level.normals[doubtful], axis=1))
    if not further.any():
        return False
    moved, points, beyond = doubtful[further], points[further], np.full(np.count_nonzero(further), np.inf)
    ends = follow(objective, points, points, problems[moved], level.take(moved), beyond)
    further_out = _leave_lower_branches(objective, ends, problems[moved], level.take(moved), beyond)
    limits.points[moved] = further_out.points
    limits.meet(moved, further_out.highest.points, further_out.highest.values)
    return True


def _expand(first: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """For ranges with these beginnings and lengths: the number of each entry's range, and the entries."""
    owners = np.repeat(np.arange(len(first)), counts)
    return owners, np.arange(len(owners)) + (first - np.cumsum(counts) + counts)[owners]


def _fit_nearby(objective: Objective, points: Floats, problems: Ints, plane: Fixed) -> NewtonResult:
    """Start along the profile's tangent, or straight across where a flat direction would carry that far away."""
    with np.errstate(all="ignore"):
        inverse = objective.evaluate(points, problems).inverse
        along, across = (plane.project(points, metric) for metric in (inverse, np.eye(points.shape[1])))
        better = objective.evaluate(along, problems).value > objective.evaluate(across, problems).value
    return newton(objective, np.where(better[:, None], along, across), problems, plane, VALUE_TOLERANCE)


def has_arrived(ends: NewtonResult, level: Level, near: Floats, far: Floats) -> Flags:
    position = np.vecdot(ends.points, level.normals)
    on_level = abs(ends.values - level.levels) < 1e-7 - 1e-13 * level.levels
    arrived: Flags = ends.converged & on_level & (position >= near - 1e-6 * abs(near)) & (position <= far)
    return arrived


def _best_of_each(members: Ints, scores: Floats) -> Ints:
    order = np.lexsort((-scores, members))
    best: Ints = order[np.unique(members[order], return_index=True)[1]]
    return best
