"""Each ball holds the true value. Few bits and wide radii make a slip in a bound show."""

from collections import Counter
from fractions import Fraction

import numpy as np
import precise
import pytest
from flint import arb, arb_mat, ctx
from precise import number

from certlogit import checker
from certlogit.checker import Balls

BITS = 56


@pytest.fixture(autouse=True)
def many_bits():
    with ctx.workprec(3000):
        yield


def sample(rng, size, low, high, radius=None):
    """Balls, and true values at their very edges."""
    radius = int(rng.choice([0, 1, 1000, 10**10])) if radius is None else radius
    mids = [int(Fraction(value) * 2**BITS) for value in rng.uniform(low, high, size)]
    return Balls(mids, radius, BITS), [arb(mid + radius * int(rng.choice([-1, 1]))) / 2**BITS for mid in mids]


def holds(balls, truths):
    return all(abs(truth * 2**balls.bits - mid) <= balls.radius for mid, truth in zip(balls.mids, truths, strict=True))


@pytest.mark.parametrize("seed", range(25))
def test_arithmetic(seed):
    rng = np.random.default_rng(seed)
    scale = 10.0 ** rng.integers(-3, 4)
    (a, x), (b, y), (c, z) = sample(rng, 30, -scale, scale), sample(rng, 30, 0.01, 50), sample(rng, 30, -scale, 0)
    pairs = list(zip(x, y, strict=True))
    assert holds(a + b - 3, [u + v - 3 for u, v in pairs])
    assert holds(1 - a * b * Fraction(1, 3), [1 - u * v / 3 for u, v in pairs])
    assert holds(a / b, [u / v for u, v in pairs])
    assert holds(a.dot(b), [sum(u * v for u, v in pairs)])
    assert holds(a.sums([slice(0, 20), slice(20, 30)]), [sum(x[:20]), sum(x[20:])])
    assert holds(a.at_least(Fraction(1, 7)), [u.max(arb(1) / 7) for u in x])
    assert holds(b.sqrt(), [v.sqrt() for v in y])
    assert holds(b.log(), [v.log() for v in y])
    assert holds(c.exp(), [w.exp() for w in z])
    assert number(a.length) ** 2 >= sum(u * u for u in x)


@pytest.mark.parametrize("seed", range(10))
def test_a_whitening_factor_holds_the_inverse_and_the_determinant(seed):
    rng = np.random.default_rng(seed)
    columns, truths = zip(*(sample(rng, 12, -1, 1, 10**6) for _ in range(4)), strict=True)
    weights, w = sample(rng, 12, 0.1, 2, 10**6)
    matrix = arb_mat([[sum(a * b * c for a, b, c in zip(u, v, w, strict=True)) for u in truths] for v in truths])
    factor = checker.whitening(checker.gram(list(columns), weights))
    assert holds(checker.half_log_det(factor), [matrix.det().log() / 2])
    assert all(holds(variance, [matrix.inv()[j, j]]) for j, variance in enumerate(checker.variances(factor)))


def test_a_matrix_is_positive_definite_only_by_proof():
    def matrix(corner, radius):
        return [Balls.of(row, BITS).widened(radius) for row in ([1, 1], [1, 1 + corner])]

    assert checker.positive_definite(matrix(Fraction(1, 10**6), 0))
    assert not any(checker.positive_definite(matrix(corner, 0)) for corner in (0, Fraction(-1, 10**12)))
    assert not checker.positive_definite(matrix(Fraction(1, 10**6), Fraction(1, 10**6)))


@pytest.mark.parametrize("share", [Fraction(0), Fraction(1, 3), Fraction(1, 2), Fraction(6, 7), Fraction(1, 10**7)])
def test_roots_of_unity(share):
    angle = 2 * arb.pi() * number(share)
    assert holds(Balls.join(checker.turn(share, BITS)), [angle.cos(), angle.sin()])


@pytest.mark.parametrize("statistic", [0, 1e-40, 1e-20, 1e-3, 1, 3.84, 31.9, 100, 1370, 1501])
def test_the_chi_squared_tail(statistic):
    low, high = checker.chi_squared_tail(Fraction(statistic))
    assert number(low) <= (arb(statistic) / 2).sqrt().erfc() <= number(high)
    assert high - low <= low / 10**12 + Fraction(1, 10**324)


def strata(rng, count, rows, most):
    def stratum():
        totals = rng.integers(1, most + 1, rows).tolist()
        successes = [int(rng.integers(1, totals[0] + 1)), 0, *(int(rng.integers(m + 1)) for m in totals[2:])]
        x, offsets = rng.integers(-3, 4, (rows, 2)).tolist(), rng.integers(-2, 3, rows).tolist()
        return tuple(
            checker.Row(tuple(own), *map(Fraction, rest))
            for own, *rest in zip(x, offsets, successes, totals, strict=True)
        )

    return [stratum() for _ in range(count)]


@pytest.mark.parametrize(
    ("family", "count", "rows", "most"),
    [
        ("Trials", 1, 6, 3),
        ("Subsets", 4, 3, 1),
        ("Subsets", 3, 3, 2),
        ("LargeStrata", 3, 4, 3),
        ("LargeStrata", 2, 2, 900),
    ],
)
def test_each_family_has_the_derivatives_of_the_definition(family, count, rows, most):
    groups, stratified = strata(np.random.default_rng(rows), count, rows, most), family != "Trials"
    groups += groups[:stratified]
    flat, point = [row for unit in groups for row in unit], [Fraction(1, 4), Fraction(-1, 2)]
    x, offsets, successes, totals = zip(*flat, strict=True)
    problem = {"columns": [*zip(*x, strict=True)], "offset": offsets, "successes": successes, "totals": totals}
    truth = precise.Regression(problem | ({"strata": np.arange(len(flat)) // rows} if stratified else {}), [0, 1], True)
    objective = checker.Criterion(groups, [1, 1], [0, 1], stratified, penalized=True)
    if family == "LargeStrata":
        objective.families = {(checker.LargeStrata, 0, 0): Counter(groups)}
        objective.peaks = objective.sizes = [3, 3]
    local = checker.Local(objective, point, None, 200)
    assert [type(part).__name__ for part in local.parts] == [family]

    b = [number(v * s) for v, s in zip(point, truth.scales, strict=True)]
    gradient, curvature = truth.derivatives(b, [0, 1])
    units = np.array(truth.scales, float) / np.array(objective.sizes, float)
    factor = np.array([[*row.centres, 0][:2] for row in local.factor], float) * units
    *bounds, last = (np.array([row.centres for row in bound], float) for bound in local.curvatures())
    assert holds(local.loglik, [truth.moments(b)[0]])
    assert local.loglik.error < 1e-40
    assert np.array(local.gradient.centres, float) == pytest.approx(factor @ np.array(gradient, float), abs=1e-12)
    assert last == pytest.approx(factor @ np.array(curvature.tolist(), float) @ factor.T, abs=1e-9)
    assert all(np.linalg.eigvalsh(last - bound).min() > -1e-12 for bound in bounds)
