"""Many outcomes of one design, fitted as batches of the solver that fits a user's data."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from certlogit._base.arrays import Flags, Floats, Ints
from certlogit._base.errors import ConvergenceError
from certlogit._coverage.existence import decide, exists, proved_to_exist
from certlogit._coverage.tallies import Answers
from certlogit._design.basis import Basis
from certlogit._design.design import Design
from certlogit._families.family import Penalty, family_of
from certlogit._fit.pipeline import Batch, isolating_failures
from certlogit._inference.limiting import Limiting
from certlogit._models.firth import FirthFit
from certlogit._optimize.search import Effort, Maxima
from certlogit._separation.remainder import remainder
from certlogit._separation.result import Separation


@dataclass(frozen=True)
class Refitter:
    design: Design
    basis: Basis
    penalty: Penalty
    wald: bool
    z: float
    truths: Floats  # 2 x d: the least and the greatest true value of each coefficient
    starts: int = 0
    calibration: str | None = None

    def __call__(self, outcomes: Floats) -> tuple[Answers, Flags]:
        """The answers, and whether the ordinary estimate exists. Where a user would get an error, they are NaN."""
        if self.penalty is Penalty.NONE and not self.calibration:
            return self._ordinary(outcomes)
        answers = Answers.blank(len(outcomes), len(self.design.names))
        points = family_of(self.design).first_guess(self.design, self.basis, outcomes)

        def fit(places: Ints) -> None:
            part, maxima = self._regular(self.design, self.basis, self.basis.transform, outcomes[places])
            answers.put(places, part)
            points[places] = maxima.points

        if self.calibration:
            for place, outcome in enumerate(outcomes):
                with suppress(ConvergenceError):
                    answers.put(place, self._calibrated(self.calibration, outcome))
        else:
            isolating_failures(fit, np.arange(len(outcomes)))
        return answers, exists(self.design, self.basis, outcomes, points)

    def _ordinary(self, outcomes: Floats) -> tuple[Answers, Flags]:
        design, basis = self.design, self.basis
        answers = Answers.blank(len(outcomes), len(design.names))
        found, points = proved_to_exist(design, basis, outcomes, family_of(design).first_guess(design, basis, outcomes))
        pending, regular = ~found, found.copy()
        for leader, verdict, alike in decide(design, basis, outcomes, pending):
            found[leader], regular[leader] = verdict.exists, verdict.exists and not verdict.fragile
            if not verdict.exists and not verdict.fragile:
                with suppress(ConvergenceError):
                    pending[self._limiting(verdict, outcomes, leader, alike, answers)] = False

        def fit(places: Ints) -> None:
            answers.put(places, self._regular(design, basis, basis.transform, outcomes[places], points[places])[0])

        isolating_failures(fit, np.flatnonzero(regular))
        return answers, found

    def _regular(
        self, design: Design, basis: Basis, normals: Floats, outcomes: Floats, starts: Floats | None = None
    ) -> tuple[Answers, Maxima]:
        """Where the objective has a maximum. A row of `normals` is a coefficient, and zero if that is not wanted."""
        batch = Batch.of(design, basis, self.penalty, outcomes, starts, Effort(least_starts=self.starts))
        answers, wanted = Answers.blank(len(outcomes), len(normals)), normals.any(axis=1)
        if wanted.any():
            # The search only moves a limit outwards, so one that is past every true value can do without it.
            drop = None if self.wald else self.z**2 / 2
            estimate, error, lower, upper, *_ = batch.coefficients(
                normals[wanted], drop=drop, enough=self.truths[:, wanted]
            )
            if self.wald:
                lower, upper = estimate - self.z * error, estimate + self.z * error
            answers.put((slice(None), wanted), Answers(estimate, lower, upper))
        return answers, batch.maxima

    def _limiting(self, verdict: Separation, outcomes: Floats, leader: int, alike: Ints, answers: Answers) -> Ints:
        """Fit at once all the outcomes that have this verdict's cone: those whose other rows overlap."""
        limiting, rest, tied = Limiting(verdict), remainder(verdict._cone), ~verdict._separated_in_design
        units, others = np.eye(len(self.design.names)), outcomes[alike][:, tied]
        if len(alike) > 1:
            starts = family_of(rest.design).first_guess(rest.design, rest.basis, others)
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

    def _calibrated(self, calibration: str, outcome: Floats) -> Answers:
        fit = FirthFit(replace(self.design, successes=outcome), self.starts)._calibrated(calibration)
        units = fit._units
        bounds = (
            fit._inference.wald_limits(units, self.z)
            if self.wald
            else fit._inference.intervals(units, self.z**2 / 2)[0]
        )
        return Answers(fit._inference.estimates(units), *bounds.T)
