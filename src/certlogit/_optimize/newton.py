"""The batched Newton solver, on which every fit, limit and test runs.

With gradient g, inverse curvature V and a constraint's tilt t, the step is V (g + t). It must raise
f(b) + t'b, or it is shortened. Members advance together, one evaluation each per round, and leave as they finish.
The length of a step in standard errors, sqrt((g + t)'V(g + t)), measures the error that is left.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from certlogit._base.arrays import Flags, Floats, Ints, every, some
from certlogit._base.progress import progress
from certlogit._optimize.constraints import Constraint
from certlogit._optimize.objective import Evaluation, Objective
from certlogit._optimize.secants import Secant
from certlogit._optimize.tolerances import POINT_TOLERANCE, Tolerance

MOST_ROUNDS = 600  # a row far out moves by one unit of log odds a round, until its weight is negligible
PATIENT_ROUNDS = 50  # later, rounding noise may be all that is left, and no further gain is asked for
SLOW = 0.12  # an error that shrinks by less than this calls for better curvature
SECANTS = 2
LONGEST_STRIDE = 2.0  # of a step, relative to the point; vanishing curvature asks for absurd ones
LEAST_TRUST = 1e-12
STACK_CELLS = 1 << 17  # larger stacks of matrices are handed back to the system, and paged in again, every round


class NewtonResult(NamedTuple):
    """Where each member of a batch ended."""

    points: Floats
    values: Floats
    converged: Flags
    proved: Flags


_Stack = TypeVar("_Stack", Secant, Evaluation, NewtonResult)


def take(stack: _Stack, members: Ints | Flags) -> _Stack:
    """Some members of a batch."""
    places = members.nonzero()[0] if members.dtype.kind == "b" else members
    parts: list[Any] = [part.take(places, 0) for part in stack]
    return type(stack)(*parts)


@np.errstate(all="ignore")
def newton(
    objective: Objective,
    starts: Floats,
    problems: Ints,
    constraint: Constraint | None = None,
    tolerance: Tolerance = POINT_TOLERANCE,
    rounds: int = MOST_ROUNDS,
) -> NewtonResult:
    """Iterate from each start to a local maximum of its problem, under its constraint."""
    count, dimension = starts.shape
    if objective.dilution > 1:  # the solver measures by the curvature, but a certificate by the information
        tolerance = tolerance._replace(left=tolerance.left / objective.dilution)
    size = STACK_CELLS // max(dimension**2, 64) or 1
    with progress("Fitting", count) as advance:
        if 0 < count <= size:
            return _Iteration(objective, starts, problems, constraint).run(tolerance, rounds, advance)
        result = NewtonResult(
            np.empty((count, dimension)), np.empty(count), np.empty(count, bool), np.empty(count, bool)
        )
        for first in range(0, count, size):
            part = slice(first, first + size)
            iteration = _Iteration(objective, starts[part], problems[part], constraint and constraint.take(part))
            _record(result, part, iteration.run(tolerance, rounds, advance))
    return result


def _record(result: NewtonResult, members: Ints | slice, ends: NewtonResult) -> None:
    for whole, part in zip(result, ends, strict=True):
        whole[members] = part


class _Iteration:
    """The members that are still iterating, where they stand, and the step that each would take next."""

    step: Floats
    tilted_gradient: Floats  # the tilted gradient
    error: Floats

    def __init__(self, objective: Objective, points: Floats, problems: Ints, constraint: Constraint | None) -> None:
        self.objective, self.points, self.problems, self.constraint = objective, points, problems, constraint
        self.here = objective.evaluate(points, problems)
        # None stands for the usual value in every member, which spares most rounds the arithmetic.
        self.trust: Floats | None = None  # the share of the step to try, usually 1
        self.slow: Flags | None = None  # whether the stand-in for the curvature has proved poor, usually not
        self.last_error: Floats | None = None
        self.secants: list[Secant] = []
        if some(lost := self.here.value == -np.inf):
            self.trust = 1.0 - lost

    def run(self, tolerance: Tolerance, rounds: int, advance: Callable[[float], None]) -> NewtonResult:
        """Whenever some members finish, all are recorded. Those that go on are recorded again."""
        result, members = None, np.arange(len(self.points))
        for number in range(rounds + 1):
            self._aim()
            tried, stay = self.error if self.trust is None else self.error * self.trust, members
            if number == rounds or not every(tried >= tolerance.error):
                stride = self._stride()
                converged = self._has_converged(stride, tolerance, patient=number < PATIENT_ROUNDS)
                stay = members[:0] if number == rounds or every(converged) else self._can_go_on(converged)
            advance(finished := len(members) - len(stay))
            if finished:
                ends = self._last_step(stride, converged)
                result = result or ends
                if result is not ends:
                    _record(result, members, ends)
                if not len(stay):
                    break
                members = members.take(stay)
                self._keep(stay)
            self._try_step()
        assert result is not None
        return result

    def _aim(self) -> None:
        here = self.here
        inverse, tilted_gradient = here.inverse, here.gradient
        for secant in self.secants:
            inverse = secant.update(inverse)
        if self.constraint:
            step, tilted_gradient = self.constraint.step(self.points, here.value, tilted_gradient, inverse)
        else:
            step = np.matvec(inverse, tilted_gradient)
        squared = abs(np.vecdot(step, tilted_gradient))
        self.step, self.tilted_gradient, self.error = step, tilted_gradient, np.sqrt(squared)
        if self.secants:
            # The true curvature is never many times the stand-in's: such a secant dates from before a far row let go.
            stale = np.vecdot(tilted_gradient, np.matvec(here.inverse, tilted_gradient)) > 30.0 * squared
            if some(stale) and any(secant.move[stale].any() for secant in self.secants):
                for secant in self.secants:
                    secant.forget(stale)
                self._aim()

    def _stride(self) -> Floats:
        relative = self.step / (abs(self.points) + 2.0)
        stride: Floats = np.sqrt(np.vecdot(relative, relative))
        return stride

    def _has_converged(self, stride: Floats, tolerance: Tolerance, patient: bool) -> Flags:
        short = tolerance.is_short(self.error, stride)
        if self.trust is not None:
            short &= self.trust > 0
        if not patient:
            return short & (self.error < 1e-3)
        if not some(short):
            return short
        return short & tolerance.leaves_little(self.error, stride, self.here.variance, self.last_error, self.slow)

    def _can_go_on(self, converged: Flags) -> Ints:
        going = ~converged & (self.error < np.inf)
        return (going if self.trust is None else going & (self.trust > LEAST_TRUST)).nonzero()[0]

    def _last_step(self, stride: Floats, converged: Flags) -> NewtonResult:
        """Those that converged take it on the quadratic model."""
        here, last, safe = self.here, self.step, converged & (stride < 0.1)
        if not every(safe):
            last = np.where(safe[:, None], last, 0.0)
        gain = np.vecdot(last, here.gradient - 0.5 * self.tilted_gradient)
        return NewtonResult(self.points + last, here.value + gain, converged, here.proved)

    def _keep(self, stay: Ints) -> None:
        for name in ("points", "problems", "step", "tilted_gradient", "error", "trust", "slow", "last_error"):
            if (values := getattr(self, name)) is not None:
                setattr(self, name, values.take(stay, 0))
        self.here, self.secants = take(self.here, stay), [take(secant, stay) for secant in self.secants]
        self.constraint = self.constraint and self.constraint.take(stay)

    def _try_step(self) -> None:
        """One trial of an Armijo search. A member that fails it stays where it is, with less trust."""
        here, move, tilted_move, promised, length = (
            self.here,
            self.step,
            self.tilted_gradient,
            self.error * self.error,
            self.trust,
        )
        if not np.vdot(move, move) < (2 * LONGEST_STRIDE) ** 2:  # no stride is above half its step
            cap = np.minimum(1.0, LONGEST_STRIDE / self._stride())
            length = cap if length is None else length * cap
        if length is not None:
            move, tilted_move, promised = move * length[:, None], tilted_move * length[:, None], promised * length
        points = self.points + move
        there = self.objective.evaluate(points, self.problems)
        gain = there.value - here.value
        if self.constraint:
            gain += promised - np.vecdot(here.gradient, move)
        if not every(accepted := gain > 1e-4 * promised):
            # The allowance is for rounding, which an ill-conditioned determinant magnifies.
            accepted = gain > 1e-4 * promised - (1e-8 + 1e-12 * abs(here.value))
        if not every(accepted):
            failed = (~accepted).nonzero()[0]
            for new, old in zip((points, *there), (self.points, *here), strict=True):
                new[failed] = old.take(failed, 0)
            shrink = np.fmin(np.fmax(promised / (promised - gain) * 0.5, 0.1), 0.5)
            self._scale_trust(np.where(accepted, 4.0, shrink))
        elif self.trust is not None:
            self._scale_trust(4.0)
        if self.last_error is not None:
            lagging = self.error > SLOW * self.last_error
            if self.slow is not None or some(lagging):
                self._learn(lagging, accepted, move, here.gradient - there.gradient, tilted_move)
        self.points, self.here, self.last_error = points, there, self.error

    def _scale_trust(self, factor: Floats | float) -> None:
        trust = np.minimum(factor if self.trust is None else factor * self.trust, 1.0)
        self.trust = trust if some(trust < 1.0) else None

    def _learn(self, lagging: Flags, accepted: Flags, move: Floats, fall: Floats, expected_fall: Floats) -> None:
        """A member that has once lagged near its maximum learns the curvature from each step."""
        slow = (lagging if self.slow is None else lagging | self.slow) & (self.error < 1.0)
        if some(slow):
            secant = Secant.damped(move, fall, expected_fall, slow & accepted)
            self.slow, self.secants = slow, [*self.secants, secant][-SECANTS:]
        else:
            self.slow, self.secants = None, []
