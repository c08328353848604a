"""The batched Newton solver, on which every fit, limit and test runs.

With gradient g, inverse curvature V and a constraint's tilt t, the step is V (g + t). It must raise
f(b) + t'b, or it is shortened. Members advance together, one evaluation each per round, and leave as they finish.
The length of a step in standard errors, sqrt((g + t)'V(g + t)), measures the error that is left.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np

from certlogit._base.arrays import HALF, ONE, TWO, Flags, Floats, Ints, every, some
from certlogit._base.progress import progress
from certlogit._numerics.constraints import Constraint
from certlogit._numerics.objective import Evaluation, Objective

MOST_ROUNDS = 600  # a row far out moves by one unit of log odds a round, until its weight is negligible
PATIENT_ROUNDS = 50  # later, rounding noise may be all that is left, and no further gain is asked for
SLOW = 0.12  # an error that shrinks by less than this calls for better curvature
SECANTS = 2
LONGEST_STRIDE = 2.0  # of a step, relative to the point; vanishing curvature asks for absurd ones
FLAT = 1e-10  # with so small an error, a long step changes no value
LEAST_TRUST = 1e-12
STACK_CELLS = 1 << 17  # larger stacks of matrices are handed back to the system, and paged in again, every round


class Tolerance(NamedTuple):
    """When to take one more step and stop. Errors are in standard errors, and strides relative to the point."""

    error: float
    stride: float  # a small error is not enough: a single far row with a vanishing weight can fake one
    left: float  # what may remain after the last step, judged by the rate of convergence
    squared: bool = True  # limits and statistics err by the square of the point's error


POINT_TOLERANCE = Tolerance(1e-5, 3e-5, 6e-8, squared=False)
VALUE_TOLERANCE = Tolerance(2e-2, 6e-3, 3e-7)
ROUGH_TOLERANCE = Tolerance(5e-2, 1e-2, 1e-4)  # enough to tell which maximum a start leads to
START_TOLERANCE = Tolerance(1, 1.5e-2, 1)


class Summit(NamedTuple):
    """Where each member of a batch ended."""

    points: Floats
    values: Floats
    converged: Flags
    proved: Flags


class _State(NamedTuple):
    """The members that are still climbing. None stands for the usual value in all of them, which saves the sums."""

    members: Ints
    problems: Ints
    points: Floats
    trust: Floats | None = None  # the share of the step to try, usually 1
    last_error: Floats | None = None
    slow: Flags | None = None  # whether the stand-in for the curvature has proved poor, usually not


class _Step(NamedTuple):
    vector: Floats
    force: Floats  # the tilted gradient
    error: Floats


class _Secant(NamedTuple):
    """A move and the fall in the gradient along it, scaled so that their product is 1; zero where not to be used."""

    move: Floats
    fall: Floats


_Stack = TypeVar("_Stack", _State, _Step, _Secant, Evaluation, Summit)


def take(stack: _Stack, members: Ints | Flags) -> _Stack:
    """Some members of a batch."""
    places = members.nonzero()[0] if members.dtype.kind == "b" else members
    parts: list[Any] = [None if part is None else part.take(places, 0) for part in stack]
    return type(stack)(*parts)


@np.errstate(all="ignore")
def climb(
    objective: Objective,
    starts: Floats,
    problems: Ints,
    constraint: Constraint | None = None,
    tolerance: Tolerance = POINT_TOLERANCE,
    rounds: int = MOST_ROUNDS,
) -> Summit:
    """Climb from each start to a local maximum of its problem, under its constraint."""
    count, dimension = starts.shape
    if objective.dilution > 1:  # the solver measures by the curvature, but a certificate by the information
        tolerance = tolerance._replace(left=tolerance.left / objective.dilution)
    summit, size = None, max(1, STACK_CELLS // max(dimension**2, 64))
    with progress("Fitting", count) as advance:
        for first in range(0, count, size):
            part = slice(first, first + size)
            state = _State(np.arange(first, min(first + size, count)), problems[part], starts[part])
            held = constraint.take(part) if constraint and count > size else constraint
            for members, ends in _rounds(objective, state, held, tolerance, rounds, advance):
                summit = _record(summit, members, ends, count)
    return summit or _blank(0, dimension)


def _record(summit: Summit | None, members: Ints, ends: Summit, count: int) -> Summit:
    if len(members) == count:
        return ends
    summit = summit or _blank(count, ends.points.shape[1])
    for whole, part in zip(summit, ends, strict=True):
        whole[members] = part
    return summit


def _blank(count: int, dimension: int) -> Summit:
    return Summit(np.empty((count, dimension)), np.empty(count), np.empty(count, bool), np.empty(count, bool))


def _rounds(
    objective: Objective,
    state: _State,
    constraint: Constraint | None,
    tolerance: Tolerance,
    rounds: int,
    advance: Callable[[float], None],
) -> Iterator[tuple[Ints, Summit]]:
    """Whenever some members finish, yield where all stand. Those that go on are yielded again."""
    here = objective.evaluate(state.points, state.problems)
    if some(lost := here.value == -np.inf):
        state = state._replace(trust=1.0 - lost)
    secants: list[_Secant] = []
    for number in range(rounds + 1):
        step = _newton_step(state, here, constraint, secants)
        count, finished = len(step.error), 0
        tried = step.error if state.trust is None else step.error * state.trust
        if number == rounds or not every(tried >= tolerance.error):
            stride = _stride(step.vector, state.points)
            converged = _has_converged(step, stride, state, here, tolerance, number)
            if number == rounds or every(converged):
                yield state.members, _last_step(state, here, step, stride, converged)
                advance(count)
                return
            going = ~converged & (step.error < np.inf)
            stay = (going if state.trust is None else going & (state.trust > LEAST_TRUST)).nonzero()[0]
            if finished := count - len(stay):
                yield state.members, _last_step(state, here, step, stride, converged)
                state, here, step = take(state, stay), take(here, stay), take(step, stay)
                constraint, secants = constraint and constraint.take(stay), [take(pair, stay) for pair in secants]
        advance(finished)
        if finished == count:
            return
        state, here, secant = _try_step(objective, state, here, step)
        secants = [*secants, secant][-SECANTS:] if secant else []


def _newton_step(state: _State, here: Evaluation, constraint: Constraint | None, secants: list[_Secant]) -> _Step:
    inverse, force = here.inverse, here.gradient
    for move, fall in secants:  # BFGS updates of the stand-in for the curvature
        image = np.matvec(inverse, fall)
        half = move[:, :, None] * (move * ((ONE + np.vecdot(fall, image)) * HALF)[:, None] - image)[:, None, :]
        inverse = inverse + half + half.mT
    if constraint:
        vector, force = constraint.step(state.points, here.value, force, inverse)
    else:
        vector = np.matvec(inverse, force)
    squared = abs(np.vecdot(vector, force))
    # The true curvature is never many times the stand-in's: such a secant dates from before a far row let go.
    if secants:
        stale = np.vecdot(force, np.matvec(here.inverse, force)) > 30 * squared
        if some(stale) and any(move[stale].any() for move, _ in secants):
            for move, fall in secants:
                move[stale] = fall[stale] = 0
            return _newton_step(state, here, constraint, secants)
    return _Step(vector, force, np.sqrt(squared))


def _stride(vector: Floats, points: Floats) -> Floats:
    relative = vector / (abs(points) + TWO)
    stride: Floats = np.sqrt(np.vecdot(relative, relative))
    return stride


def _has_converged(
    step: _Step, stride: Floats, state: _State, here: Evaluation, tolerance: Tolerance, number: int
) -> Flags:
    error, settled = step.error, stride < tolerance.stride
    if tolerance.squared:
        settled |= error < FLAT
    short: Flags = (error < tolerance.error) & settled
    if state.trust is not None:
        short &= state.trust > 0
    if number >= PATIENT_ROUNDS:
        return short & (error < 1e-3)
    if not some(short):
        return short
    rate = np.fmin(here.variance + np.sqrt(here.variance) * error, ONE)
    if state.last_error is not None:
        # The last rate says little about a secant step, and while the error falls quadratically it flatters the next.
        erratic, share = (0.3, 0.1) if tolerance.squared else (1, 0.05)
        seen = error / state.last_error
        rate = np.fmin(
            rate, np.fmax(seen if state.slow is None else seen + erratic * state.slow, share * here.variance)
        )
    # Where standard errors are large, as in small data, a coefficient is also held to its own size.
    left = np.maximum(error, 10.0 * stride) * rate
    enough: Flags = (left * error if tolerance.squared else left) < tolerance.left
    return short & enough


def _last_step(state: _State, here: Evaluation, step: _Step, stride: Floats, converged: Flags) -> Summit:
    """Those that converged take it on the quadratic model."""
    last, safe = step.vector, converged & (stride < 0.1)
    if not every(safe):
        last = np.where(safe[:, None], last, 0.0)
    gain = np.vecdot(last, here.gradient - HALF * step.force)
    return Summit(state.points + last, here.value + gain, converged, here.proved)


def _try_step(
    objective: Objective, state: _State, here: Evaluation, step: _Step
) -> tuple[_State, Evaluation, _Secant | None]:
    """One trial of an Armijo search. A member that fails it stays where it is, with less trust."""
    move, push, promised, length = step.vector, step.force, step.error * step.error, state.trust
    if not np.vdot(move, move) < (2 * LONGEST_STRIDE) ** 2:  # no stride is above half its step
        cap = np.minimum(ONE, LONGEST_STRIDE / _stride(move, state.points))
        length = cap if length is None else length * cap
    if length is not None:
        move, push, promised = move * length[:, None], push * length[:, None], promised * length
    points = state.points + move
    there = objective.evaluate(points, state.problems)
    gain = there.value - here.value
    if step.force is not here.gradient:
        gain += promised - np.vecdot(here.gradient, move)
    accepted = gain > 1e-4 * promised
    trust = None if state.trust is None else np.minimum(4.0 * state.trust, ONE)
    if not every(accepted):
        # The allowance is for rounding, which an ill-conditioned determinant magnifies.
        accepted = gain > 1e-4 * promised - (1e-8 + 1e-12 * abs(here.value))
    if not every(accepted):
        shrink = np.fmin(np.fmax(promised / (promised - gain) * HALF, 0.1), HALF)
        trust = np.where(
            accepted, ONE if trust is None else trust, shrink if state.trust is None else state.trust * shrink
        )
        failed = (~accepted).nonzero()[0]
        for new, old in zip((points, *there), (state.points, *here), strict=True):
            new[failed] = old.take(failed, 0)
    elif trust is not None and not some(trust < ONE):
        trust = None
    secant = slow = None
    if state.last_error is not None:
        lagging = step.error > SLOW * state.last_error
        if some(lagging := (lagging if state.slow is None else lagging | state.slow) & (step.error < ONE)):
            slow, secant = lagging, _secant(move, here.gradient - there.gradient, push, lagging & accepted)
    return _State(state.members, state.problems, points, trust, step.error, slow), there, secant


def _secant(move: Floats, fall: Floats, expected_fall: Floats, wanted: Flags) -> _Secant:
    """Powell's damping keeps the curvature positive, and lengthens the steps where the objective is convex."""
    found, expected = np.vecdot(move, fall), np.vecdot(move, expected_fall)
    if some(damped := found < 0.2 * expected):
        share = np.where(damped, 0.8 * expected / (expected - found), ONE)[:, None]
        fall = share * fall + (ONE - share) * expected_fall
        found = np.vecdot(move, fall)
    scale = (ONE / np.sqrt(found))[:, None]
    secant = _Secant(move * scale, fall * scale)
    if not every(usable := wanted & (found > 1e-24)):
        secant.move[~usable] = secant.fall[~usable] = 0
    return secant
