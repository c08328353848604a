"""A certificate's problem solved from the definitions at 400 bits. It shares nothing with the fitter or the checker."""

import itertools
import math
from fractions import Fraction
from functools import cache, cached_property

import numpy as np
from flint import arb, arb_mat, ctx, fmpq
from oracles import extreme_rays, limit_over
from scipy.optimize import minimize

RIDGE, STEP = fmpq(1, 10**44), fmpq(1, 10**36)  # the ridge gives separated data a maximum, next to their supremum


def exact(value):
    return Fraction(value if isinstance(value, str) else repr(float(value)))


def number(value):
    return arb(fmpq(*Fraction(value).as_integer_ratio())).mid()


def precise(function):
    def at_400_bits(*arguments):
        with ctx.workprec(400):
            return function(*arguments)

    return at_400_bits


class Regression:
    """Each unit lists its outcomes as (statistic less the observed one, offset, ways), and has a weight."""

    def __init__(self, problem, columns, penalized):
        x = [[exact(value) for value in row] for row in zip(*(problem["columns"][j] for j in columns), strict=True)]
        y, m = ([*map(exact, problem[name])] for name in ("successes", "totals"))
        offset = [*map(exact, problem.get("offset", [0] * len(y)))]
        self.columns, self.penalized, self.units = columns, penalized, []
        self.scales = [max(map(abs, column)) for column in zip(*x, strict=True)]
        rows = [[*row, o] for row, o in zip(x, offset, strict=True)]
        if "strata" not in problem:
            for row, successes, total in zip(rows, y, m, strict=True):
                for weight, sign in ((successes, -1), (total - successes, 1)):
                    self.units += [(weight, [([0] * len(row), 1), ([sign * v for v in row], 1)])] * bool(weight)
        for stratum in set(problem.get("strata", ())):
            members = [i for i, own in enumerate(problem["strata"]) if own == stratum]
            outcomes = []
            for counts in itertools.product(*(range(int(m[i]) + 1) for i in members)):
                if sum(counts) == sum(y[i] for i in members):
                    changes = [(k - y[i], rows[i]) for k, i in zip(counts, members, strict=True)]
                    change = [sum(k * row[j] for k, row in changes) for j in range(len(rows[0]))]
                    outcomes.append((change, math.prod(map(math.comb, (int(m[i]) for i in members), counts))))
            self.units.append((1, outcomes))

    @cached_property
    def rays(self):
        return extreme_rays({(*(-v for v in t[:-1]),) for _, unit in self.units for t, _ in unit if any(t[:-1])})

    def tendency(self, place):
        return limit_over(self.rays, [int(j == place) for j in range(len(self.columns))])

    @cache  # noqa: B019
    def _numbers(self):
        scales = [*self.scales, 1]
        return [
            (number(weight), arb_mat([[number(v / s) for v, s in zip(t, scales, strict=True)] for t, _ in unit]), unit)
            for weight, unit in self.units
        ]

    def moments(self, b):
        """In scaled columns: the log likelihood, the score and the information."""
        size = len(b)
        value, score, information = arb(), arb_mat(1, size + 1), arb_mat(size + 1, size + 1)
        for weight, t, unit in self._numbers():
            eta = [entry.mid() for entry in (t * arb_mat(size + 1, 1, [*b, 1])).entries()]
            odds = [ways * (e - max(eta)).exp() for e, (_, ways) in zip(eta, unit, strict=True)]
            value -= weight * (max(eta) + sum(odds).log())
            p = [entry / sum(odds) for entry in odds]
            mean = arb_mat([p]) * t
            centred = t - arb_mat([[1]] * len(p)) * mean
            weighted = arb_mat([[share * v for v in row] for share, row in zip(p, centred.tolist(), strict=True)])
            score, information = score - mean * weight, information + weighted.transpose() * centred * weight
        return (
            value.mid(),
            score.mid().entries()[:size],
            arb_mat([row[:size] for row in information.tolist()[:size]]).mid(),
        )

    def value(self, b):
        loglik, _, information = self.moments(b)
        if not self.penalized:
            return (loglik - RIDGE * sum(v * v for v in b) / 2).mid()
        determinant = information.det().mid()
        return (loglik + determinant.log() / 2).mid() if determinant > 0 else arb(-(10**300))

    def derivatives(self, b, free):
        """The gradient and minus the Hessian."""
        if not self.penalized:
            _, score, information = self.moments(b)
            curvature = [[information[j, k] + RIDGE * (j == k) for k in free] for j in free]
            return [score[j] - RIDGE * b[j] for j in free], arb_mat(curvature)

        @cache
        def at(*moves):
            return self.value([v + STEP * sum(sign for j, sign in moves if j == k) for k, v in enumerate(b)])

        def second(j, k):
            return (at((j, 1)) + at((k, 1)) - at() - at(*sorted([(j, 1), (k, 1)]))) / STEP**2

        gradient = [(at((j, 1)) - at((j, -1))) / 2 / STEP for j in free]
        return gradient, arb_mat([[second(j, k) for k in free] for j in free])

    @precise
    def peak(self, start, held=None, rounds=400):
        """The coefficients and value of the stationary point near a start, and whether it is a maximum."""
        b, free = [number(Fraction(v) * s) for v, s in zip(start, self.scales, strict=True)], range(len(start))
        free, curvature = [j for j in free if j != held], arb_mat(0, 0)
        for _ in range(rounds * bool(free)):
            gradient, curvature = self.derivatives(b, free)
            solved = curvature.mid().solve(arb_mat(len(free), 1, gradient).mid(), algorithm="approx").entries()
            if abs(sum(g * s for g, s in zip(gradient, solved, strict=True))).mid() < 1e-36:
                break
            step = dict(zip(free, solved, strict=True))

            def moved(share, b=b, step=step):
                return [(v + share * step.get(j, 0)).mid() for j, v in enumerate(b)]

            share, here = arb(1), self.value(b)
            while not self.penalized and self.value(moved(share)) < here:
                share /= 4
            while not self.penalized and self.value(moved(2 * share)) > self.value(moved(share)):
                share *= 2
            b = moved(share)
        minors = (arb_mat([row[:k] for row in curvature.mid().tolist()[:k]]).det() for k in range(1, len(free) + 1))
        point = [Fraction(*map(int, ((q := v.mid().fmpq()).p, q.q))) / s for v, s in zip(b, self.scales, strict=True)]
        return point, self.value(b), not self.penalized or all(minor.mid() > 0 for minor in minors)

    @precise
    def errors(self, point):
        information = self.moments([number(v * s) for v, s in zip(point, self.scales, strict=True)])[2]
        ridge = arb_mat([[RIDGE * (j == k) for k in range(len(point))] for j in range(len(point))])
        inverse = (information + ridge).mid().inv()
        return [float(inverse[j, j].mid().sqrt()) / float(scale) for j, scale in enumerate(self.scales)]

    @precise
    def rival(self, point, held, spreads):
        """The highest value that a plain optimiser finds from scattered starts."""
        rng, best = np.random.default_rng(0), -math.inf
        centre = np.array([float(v * s) for v, s in zip(point, self.scales, strict=True)])
        width = np.array(
            [e * float(s) * (j != held) for j, (e, s) in enumerate(zip(spreads, self.scales, strict=True))]
        )
        for size in (1, 3, 10):
            start = size * rng.normal(size=len(point))
            found = minimize(
                lambda u: -float(self.value([*map(arb, (centre + u * width).tolist())])),
                start,
                method="Nelder-Mead",
                options={"maxfev": 60},
            )
            best = max(best, -found.fun)
        return best


def lattice_mean(counts, observed, log_theta, weight):
    """Of a function of the distance from the observed value, under the tilted counts."""
    tilted = {t - observed: count * (number(t - observed) * log_theta).exp() for t, count in counts.items()}
    return sum(number(weight(u)) * p for u, p in tilted.items()) / sum(tilted.values())
