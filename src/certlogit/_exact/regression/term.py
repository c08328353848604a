"""One column's sufficient statistic, given those of the other columns."""

import math
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from certlogit._base.arrays import Floats
from certlogit._base.errors import InputError
from certlogit._exact.lattice.tilted import Lattice, Rule, log_sum
from certlogit._exact.regression.conditioning import Conditioning, Counts
from certlogit._exact.regression.joint_tests import JOINT_METHODS, exact_test
from certlogit._exact.statistic import DIGITS, Bracket, Distribution, Outcomes, Statistic, json_rational

if TYPE_CHECKING:
    from certlogit._exact.lattice.proof import Encloser, Proof


class TermStatistic(Statistic):
    def __init__(self, conditioning: Conditioning, column: int) -> None:
        super().__init__()
        self.conditioning, self.column = conditioning, column
        self.counts = conditioning.count([column])
        self.step, self.steps = self.counts.steps[0], self.counts.counted.steps[:, 0].astype(float)
        self.observed = conditioning.grids[column].total(conditioning.design.successes)
        self._lattice = Lattice.around(self.steps, self.counts.logs, np.array([self.counts.observed]), len(self.steps))

    @property
    def support(self) -> list[Fraction]:
        return [self.observed + self.step * step for step in self.counts.counted.steps[:, 0].tolist()]

    @cached_property
    def values(self) -> Floats:
        scale = math.lcm(self.observed.denominator, self.step.denominator)  # so that 3 steps of 0.1 are 0.3
        values: Floats = float(self.observed * scale) + float(self.step * scale) * self.steps
        return values / float(scale)

    @cached_property
    def exact_counts(self) -> Counts:
        if self.conditioning.design.offset is not None:
            raise InputError(
                "With an offset the outcomes' weights are not whole numbers, so nothing exact can be given."
            )
        found = self.counts.counted.counts
        if found.dtype == object or found.sum() < 2**53:
            return self.counts
        return self.conditioning.count([self.column], exactly=True)

    def lattice(self, tail: float) -> Lattice:
        return self._lattice

    def log_pvalue(self, tilt: float, rule: Rule) -> float:
        if rule.method in JOINT_METHODS and rule.alternative == "two-sided":
            return exact_test(self.counts, (), np.array([tilt / self.step]), rule.method).log_pvalue
        return float(self._lattice.log_pvalue(tilt, rule)[0])

    def reported(self, tilts: Floats) -> Floats:
        return tilts / float(self.step) + 0.0

    def distribution(self, coefficient: float) -> Distribution:
        if math.isinf(coefficient):
            return Distribution(self.values[[-(coefficient > 0)]], np.ones(1), float(self.observed))
        logs = self.counts.logs + self.steps * (coefficient * self.step)
        return Distribution(self.values.copy(), np.exp(logs - log_sum(logs)), float(self.observed))

    def standard_error(self) -> float:
        """From the conditional variance at the estimate, where that is finite."""
        if not math.isfinite(tilt := self.roots()[0]):
            return math.nan
        return 1 / (self.step * math.sqrt(self.distribution(tilt / self.step).probabilities @ self.steps**2))

    def outcomes(self, values: Floats, alpha: float, rule: Rule) -> Outcomes:
        at = np.searchsorted((self.values[1:] + self.values[:-1]) / 2, values)
        if not (found := np.abs(self.values[at] - values) <= 1e-12 * np.abs(self.values).max()).all():
            raise InputError(f"The statistic cannot be {values[~found][0]:.15g}. distribution() lists its values.")
        return self._outcomes(self.steps, self.counts.logs, at, len(self.steps), alpha, rule)

    def witness(self, exactly: bool) -> dict[str, Any]:
        """The distribution as a certificate states it, with the plan by which to count it again."""
        counts = self.exact_counts if exactly else self.counts
        steps = counts.counted.steps[:, 0].tolist()
        return {
            "column": self.conditioning.kept.index(self.column),
            "observed": json_rational(self.observed),
            "step": json_rational(self.step),
            "steps": [step if abs(step) < 2**53 else json_rational(step) for step in steps],
            "counts": [json_rational(count) for count in counts.integers()],
            "order": counts.counted.order.tolist(),
            "split": counts.counted.split,
        }

    def _encloser(self, exactly: bool) -> "Encloser":
        from certlogit._exact.lattice.proof import enclose_counts

        counts = self.exact_counts if exactly else self.counts
        return enclose_counts(counts.counted.steps[:, 0].tolist(), counts.integers())

    def _digits(self, digits: int) -> int:
        return max(digits, DIGITS) + math.ceil(math.log10(max(np.ptp(self.steps), 1 / self.step, 1)))

    def _bracket(self, proof: "Proof", digits: int) -> Bracket:
        from certlogit._exact.lattice.proof import logarithms

        places = max(digits, self._digits(digits) + math.ceil(math.log10(self.step)) if digits >= DIGITS else 0) + 2
        low, high = (end / self.step * 10**places for end in logarithms(proof.low, proof.high, self._digits(digits)))
        return Fraction(math.floor(low), 10**places), Fraction(math.ceil(high), 10**places)
