"""One pipeline serves single fits and batches, and a better point found anywhere becomes the estimate."""

import numpy as np
import pytest
from oracles import penalized, simulated, with_intercept

import certlogit as cl
from certlogit._design.basis import build_basis
from certlogit._design.validation import build_design
from certlogit._families.family import Penalty
from certlogit._fit import pipeline
from certlogit._fit.pipeline import Batch
from certlogit._optimize.search import Effort, Optimality, maximise

X, Y = np.array([0, 0, 3, 3, 5, 5, 5, 5, 6, 1000]), np.array([0] * 3 + [1] * 7)  # two maxima


@pytest.fixture
def best():
    return cl.firth(X=X, y=Y)


@pytest.fixture
def missed(best, monkeypatch):
    """The search for the estimate stops at the lower maximum."""
    lower = np.linalg.solve(best._inference.likelihood.transform, best.optimum.others.iloc[0, :2])

    def stop_short(objective, starts, problems, *_):
        found = maximise(objective, np.tile(lower, (len(starts), 1)), problems, None, Effort(search=False))
        found.optimality[:] = Optimality.SCREENED
        return found

    monkeypatch.setattr(pipeline, "maximise", stop_short)


@pytest.mark.usefixtures("missed")
def test_a_single_fit_moves_to_a_higher_maximum_that_a_limit_meets(best):
    fit = cl.firth(X=X, y=Y)
    assert fit.penalized_llf < best.penalized_llf - 0.01
    with pytest.warns(UserWarning, match="now the estimate"):
        fit.profile("x1", [best.params["x1"]])
    assert fit.tidy().iloc[:, 1:].to_numpy() == pytest.approx(best.tidy().iloc[:, 1:].to_numpy(), rel=1e-5)
    assert fit.optimum.objective == pytest.approx(penalized(fit.params.to_numpy(), with_intercept(X), Y))
    assert cl.verify(fit.certificate()).complete


@pytest.mark.usefixtures("missed")
def test_a_batch_moves_only_the_problems_that_were_beaten(best):
    batch = Batch.of(best.design, best._basis, Penalty.JEFFREYS, np.array([Y, Y], float))
    lower = batch.maxima.values.copy()
    plane = pipeline.Fixed(best._basis.transform[None, 1:], np.array([[best.params["x1"]]]))
    batch.constrained(np.array([1]), plane)
    assert batch.maxima.values == pytest.approx([lower[0], best._inference.likelihood.value])


@pytest.mark.parametrize("penalty", Penalty)
@pytest.mark.parametrize("stratified", [False, True])
def test_a_batch_gives_what_single_fits_give(penalty, stratified):
    x, y = simulated(1, rows=80, strength=0.5)
    rng, strata = np.random.default_rng(0), np.arange(80) // 8 if stratified else None
    outcomes = np.array([rng.permuted(y.reshape(-1, 8), axis=1).ravel() for _ in range(3)], float)
    design = build_design(None, None, X=x, y=y, strata=strata)
    basis = build_basis(design)
    found = Batch.of(design, basis, penalty, outcomes).coefficients(basis.transform, drop=1.920729410347, tested=True)
    for at, outcome in enumerate(outcomes):
        if stratified:
            fit = cl.conditional(X=x, y=outcome, strata=strata, firth=penalty is Penalty.JEFFREYS)
        else:
            fit = (cl.firth if penalty is Penalty.JEFFREYS else cl.logit)(X=x, y=outcome)
        for field in ("estimate", "std_error", "lower", "upper", "statistic"):
            assert getattr(found, field)[at] == pytest.approx(fit.tidy()[field].to_numpy(), abs=2e-6)


def test_without_a_search_an_unsettled_problem_is_left_open(best):
    batch = Batch.of(best.design, best._basis, Penalty.JEFFREYS, effort=Effort(search=False))
    assert not batch.coefficients(best._basis.transform, tested=True).answered.any()
