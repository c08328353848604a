"""Many outcomes of one design, fitted as batches of the solver that fits a user's data."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from certlogit._base.arrays import Flags, Floats, Ints
from certlogit._base.errors import ConvergenceError
from certlogit._coverage.existence import decide, exists, proved_to_exist
from certlogit._coverage.tallies import Answers
from certlogit._design.basis import Basis
from certlogit._design.design import Design
from certlogit._likelihoods.building import build_objective, first_guess
from certlogit._likelihoods.surface import anchors_of
from certlogit._models.calibrated import Calibrated
from certlogit._models.firth import FirthFit
from certlogit._models.limiting import Limiting
from certlogit._numerics.constraints import Level
from certlogit._numerics.profile import outermost
from certlogit._numerics.search import Maxima, maximise
from certlogit._separation.remainder import remainder
from certlogit._separation.result import Separation


@dataclass(frozen=True)
class Refitter:
    design: Design
    basis: Basis
    penalized: bool
    wald: bool
    z: float
    truths: Floats  # 2 x d: the least and the greatest true value of each coefficient
    starts: int = 0
    calibration: Callable[[FirthFit], Calibrated] | None = None

    def __call__(self, outcomes: Floats) -> tuple[Answers, Flags]:
        """The answers, and whether the ordinary estimate exists. Where a user would get an error, they are NaN."""
        if not self.penalized and not self.calibration:
            return self._ordinary(outcomes)
        answers = Answers.blank(len(outcomes), len(self.design.names))
        points = first_guess(self.design, self.basis, outcomes)

        def fit(places: Ints) -> None:
            part, maxima = self._regular(self.design, self.basis, self.basis.transform, outcomes[places])
            answers.put(places, part)
            points[places] = maxima.points

        if self.calibration:
            for place, outcome in enumerate(outcomes):
                with suppress(ConvergenceError):
                    answers.put(place, self._calibrated(self.calibration, outcome))
        else:
            _around_failures(fit, np.arange(len(outcomes)))
        return answers, exists(self.design, self.basis, outcomes, points)

    def _ordinary(self, outcomes: Floats) -> tuple[Answers, Flags]:
        design, basis = self.design, self.basis
        answers = Answers.blank(len(outcomes), len(design.names))
        found, points = proved_to_exist(design, basis, outcomes, first_guess(design, basis, outcomes))
        pending, regular = ~found, found.copy()
        for leader, verdict, alike in decide(design, basis, outcomes, pending):
            found[leader], regular[leader] = verdict.exists, verdict.exists and not verdict.fragile
            if not verdict.exists and not verdict.fragile:
                with suppress(ConvergenceError):
                    pending[self._limiting(verdict, outcomes, leader, alike, answers)] = False

        def fit(places: Ints) -> None:
            answers.put(places, self._regular(design, basis, basis.transform, outcomes[places], points[places])[0])

        _around_failures(fit, np.flatnonzero(regular))
        return answers, found

    def _regular(
        self, design: Design, basis: Basis, normals: Floats, outcomes: Floats, starts: Floats | None = None
    ) -> tuple[Answers, Maxima]:
        """Where the objective has a maximum. A row of `normals` is a coefficient, and zero if that is not wanted."""
        objective, problems = build_objective(design, basis, self.penalized, outcomes), np.arange(len(outcomes))
        starts = first_guess(design, basis, outcomes) if starts is None else starts
        maxima = maximise(objective, starts, problems, least_starts=self.starts)
        answers, wanted = Answers.blank(len(outcomes), len(normals)), normals.any(axis=1)
        if not wanted.any():
            return answers, maxima
        anchors, best = anchors_of(objective, maxima), np.searchsorted(maxima.peaks.owners, problems)
        normals = normals[wanted]
        estimates = maxima.points @ normals.T
        if self.wald:
            reach = self.z * np.sqrt(np.vecdot(normals @ anchors.inverse[best], normals))
            lower, upper = estimates - reach, estimates + reach
        else:
            both = np.tile(np.concatenate([-normals, normals]), (len(outcomes), 1))
            members = np.repeat(problems, 2 * len(normals))
            level = Level(both, maxima.values[members] - self.z**2 / 2)
            farthest = np.tile((self.truths[:, wanted] * [[-1], [1]]).ravel(), len(outcomes))
            # The search only moves a limit outwards, so one that is past every true value can do without it.
            ends = np.vecdot(outermost(objective, anchors, members, level, enough=farthest).points, both)
            lower, upper = ends.reshape(len(outcomes), 2, -1).swapaxes(0, 1) * np.array([-1, 1])[:, None, None]
        answers.put((slice(None), wanted), Answers(estimates, lower, upper))
        return answers, maxima

    def _limiting(self, verdict: Separation, outcomes: Floats, leader: int, alike: Ints, answers: Answers) -> Ints:
        """Fit at once all the outcomes that have this verdict's cone: those whose other rows overlap."""
        limiting, rest, tied = Limiting(verdict), remainder(verdict.cone), ~verdict.separated_in_design
        units, others = np.eye(len(self.design.names)), outcomes[alike][:, tied]
        if len(alike) > 1:
            starts = first_guess(rest.design, rest.basis, others)
            same = proved_to_exist(rest.design, rest.basis, others, starts)[0] | (alike == leader)
            alike, others = alike[same], others[same]
        tendencies = limiting.tendencies(units)
        normals = (tendencies == 0)[:, None] * (rest.embedding @ rest.basis.transform)
        part, maxima = self._regular(rest.design, rest.basis, normals, others)
        for column in self.basis.kept[tendencies[self.basis.kept] != 0]:
            part.estimate[:, column] = tendency = tendencies[column]
            if not self.wald:
                part.lower[:, column], part.upper[:, column] = -np.inf, np.inf
                if np.isinf(tendency):
                    sign = np.sign(tendency)
                    limit = limiting.lowest(sign * units[column], self.z**2 / 2, outcomes[alike], maxima.values)
                    (part.lower if sign > 0 else part.upper)[:, column] = sign * limit
        answers.put(alike, part)
        return alike

    def _calibrated(self, calibration: Callable[[FirthFit], Calibrated], outcome: Floats) -> Answers:
        fit = calibration(FirthFit(replace(self.design, successes=outcome), self.starts))
        units = fit._units
        bounds = (
            fit.inference.wald_limits(units, self.z) if self.wald else fit.inference.intervals(units, self.z**2 / 2)[0]
        )
        return Answers(fit.inference.estimates(units), *bounds.T)


def _around_failures(fit: Callable[[Ints], None], places: Ints) -> None:
    """One outcome that defeats the solver must not cost the others their answers."""
    try:
        if len(places):
            fit(places)
    except ConvergenceError:
        for half in np.array_split(places, 2) if len(places) > 1 else ():
            _around_failures(fit, half)
