"""The solver and its kernels, apart from any model."""

import numpy as np
import pytest
from oracles import penalized, simulated, with_intercept
from scipy.special import expit

from certlogit._families.binomial.jeffreys import Jeffreys
from certlogit._families.binomial.objective import Binomial
from certlogit._families.link import Link
from certlogit._numerics.distinct import distinct_rows
from certlogit._numerics.matrices import invert
from certlogit._numerics.products import Blocks
from certlogit._optimize.constraints import Fixed, Level
from certlogit._optimize.newton import newton
from certlogit._optimize.objective import Evaluation


@pytest.mark.parametrize(("count", "size"), [(4, 4), (60, 4), (4, 20)])
def test_a_singular_matrix_spoils_only_itself(count, size):
    roots = np.random.default_rng(0).normal(size=(count, size, 2 * size))
    roots[1, 1], roots[2] = 3 * roots[1, 0], 0
    matrices = roots @ roots.mT
    matrices[3, :2, :2] *= -1  # not positive definite, though its determinant may be positive
    with np.errstate(all="ignore"):
        inverse, log_det = invert(matrices)
    assert inverse[0] @ matrices[0] == pytest.approx(np.eye(size), abs=1e-9)
    assert log_det[:4].tolist() == pytest.approx([np.linalg.slogdet(matrices[0])[1], *[-np.inf] * 3])


@pytest.mark.parametrize(("rows", "members"), [(30, 1), (30, 700), (9000, 40), (70_000, 1)])
def test_value_and_gradient_do_not_depend_on_the_blocking(rows, members):
    X, y = simulated(0, rows=rows, columns=3)
    X, points = with_intercept(X), np.random.default_rng(1).normal(size=(members, 4))
    found = Jeffreys(X.T.copy(), y[None] * 1.0, np.ones((1, rows))).evaluate(points, np.zeros(members, int))
    slopes = [
        (penalized(points[-1] + step, X, y) - penalized(points[-1] - step, X, y)) / 2e-5 for step in 1e-5 * np.eye(4)
    ]
    assert found.value[-1] == pytest.approx(penalized(points[-1], X, y), rel=1e-12)
    assert found.gradient[-1] == pytest.approx(slopes, rel=1e-6)


@pytest.mark.parametrize("size", [1, 5, 11, 13, 51, 140])
@pytest.mark.parametrize(("rows", "members"), [(20, 1), (3000, 1), (3000, 3), (300, 40)])
def test_products_are_the_plain_sums_in_every_layout(size, rows, members):
    rng = np.random.default_rng(size)
    columns, weights = rng.normal(size=(size, rows)), rng.random((members, rows))
    gram = (columns * weights[:, None]) @ columns.T
    np.testing.assert_allclose(Blocks(columns).gram(weights), gram, atol=1e-9)
    np.testing.assert_allclose(Blocks(columns).quadratic(gram), (gram @ columns * columns).sum(axis=1), rtol=1e-9)


def test_the_link_keeps_its_digits_in_both_tails():
    eta = np.array([-1e300, -800, -600, -40, -1e-9, 0, 3, 40, 600, 800, 1e300])
    link, cost = Link(eta), np.logaddexp(0, eta)
    np.testing.assert_allclose(link.cost(np.eye(len(eta)), grouped=True), cost, rtol=1e-14)
    np.testing.assert_allclose(link.probability, expit(eta), rtol=1e-14)
    np.testing.assert_allclose(link.weight, expit(eta) * expit(-eta), rtol=1e-14)
    np.testing.assert_allclose(link.tail(), expit(-abs(eta)), rtol=1e-14)


@pytest.mark.parametrize("shape", [(1, 7), (1, 1025), (40, 31), (3, 6400)])
@pytest.mark.parametrize("highest", [-8, 2, 21.8, 22.5, 800])
def test_the_cost_of_many_rows_is_the_sum_of_theirs(shape, highest):
    eta = highest - np.random.default_rng(0).exponential(0.1, shape)
    found = Link(eta).cost(np.ones((1, shape[1])), grouped=False)
    np.testing.assert_allclose(found, np.logaddexp(0, eta).sum(axis=1), rtol=1e-14, atol=2e-16 * shape[1])


@pytest.mark.parametrize("eta", [-900.0, -35.0, 0.3, 35.0, 900.0])
@pytest.mark.parametrize("successes", [0, 1, 5e11, 1e12 - 1, 1e12])
def test_nothing_cancels_in_a_row_of_many_trials(eta, successes):
    row, failures = Binomial(np.ones((1, 1)), np.full((1, 1), successes), np.full((1, 1), 1e12)), 1e12 - successes
    with np.errstate(all="ignore"):
        found = row.evaluate(np.array([[eta]]), np.zeros(1, int))
    value = -successes * np.logaddexp(0, -eta) - failures * np.logaddexp(0, eta)
    assert found.value[0] == pytest.approx(value, rel=1e-13, abs=0)
    assert found.gradient[0, 0] == pytest.approx(successes * expit(-eta) - failures * expit(eta), rel=1e-12, abs=0)


class Bowls:
    """Problem k is minus half the squared distance from (k, k), with a curvature that is wrong by a factor."""

    dimension, dilution = 2, 1.0

    def evaluate(self, points, problems):
        away, count = points - problems[:, None], len(points)
        inverse = np.tile(np.diag([0.3, 2.5]), (count, 1, 1))
        return Evaluation(-(away**2).sum(axis=1) / 2, -away, inverse, np.ones(count, bool), np.full(count, np.inf))


def test_members_reach_their_own_maxima_and_constraints():
    problems, starts = np.arange(3), np.full((3, 2), 40.0)
    assert newton(Bowls(), starts, problems).points == pytest.approx(np.tile(problems[:, None], 2), abs=1e-7)
    plane = Fixed(np.tile([[1.0, -1.0]], (3, 1, 1)), np.full((3, 1), 2.0))
    assert newton(Bowls(), starts, problems, plane).points == pytest.approx(np.add.outer(problems, [1, -1]), abs=1e-7)
    level = Level(np.tile([3.0, 4.0], (3, 1)), np.full(3, -12.5))
    assert newton(Bowls(), starts, problems, level).points == pytest.approx(np.add.outer(problems, [3, 4]), abs=1e-6)


def test_limits_and_held_members_share_a_batch():
    normals, stops = np.tile([3.0, 4.0], (3, 1)), np.array([np.inf, -50.0, 10.0])
    level = Level(normals, np.array([-12.5, -np.inf, -12.5]), stops)
    ends = newton(Bowls(), np.full((3, 2), 40.0), np.zeros(3, int), level)
    assert ends.points == pytest.approx(np.array([[3, 4], [-6, -8], [1.2, 1.6]]), abs=1e-6)


def test_a_member_that_runs_out_of_rounds_says_so():
    assert not newton(Bowls(), np.full((1, 2), 40.0), np.zeros(1, int), rounds=2).converged[0]


def test_distinct_rows_are_numbered_by_their_values():
    first, number = distinct_rows(np.array([[2.0, 0.0, 2.0, -0.0, 2.0], [1.0, 1.0, 1.0, 1.0, 0.0]]))
    assert (first.tolist(), number.tolist()) == ([4, 1, 0], [2, 1, 2, 1, 0])
