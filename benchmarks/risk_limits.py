"""Standardised risks' profile limits against a separately written multistart optimiser, on small hard data.

python benchmarks/risk_limits.py FIRST LAST   # the seeds
"""

import sys
import time

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

import certlogit as cl

CUT, STARTS, MISS = 1.920729410347062, 12, 1e-3  # a miss is on the scale of a risk's logit or a ratio's logarithm


def hard_data(seed):
    """15 to 60 rows, rare events and a skewed covariate; every other set has an interaction."""
    rng = np.random.default_rng(seed)
    n = int(rng.choice([15, 20, 30, 40, 60]))
    t, x, c = np.arange(n) % 5 < 2, rng.normal(size=n).round(2), rng.lognormal(size=n).round(2)
    y = rng.random(n) < expit(rng.uniform(-2.5, 0) + rng.normal() * t + 1.5 * rng.normal() * x + 0.3 * rng.normal() * c)
    return {"t": t * 1, "x": x, "c": c, "y": y * 1}, seed % 2


def searched(data, interaction, fit, seed):
    def rows(t):
        return np.column_stack([np.ones(len(y)), t + 0 * y, data["x"], data["c"], t * data["x"]][: 4 + interaction])

    def objective(b):
        eta = X @ b
        p, w = expit(eta), expit(eta) * expit(-eta)
        information = X.T * w @ X
        sign, log_det = np.linalg.slogdet(information)
        if sign <= 0:
            return -1e6, -b
        hat = w * np.sum(X * np.linalg.solve(information, X.T).T, axis=1)
        return y @ eta - np.logaddexp(0, eta).sum() + log_det / 2, (y - p + hat * (0.5 - p)) @ X

    def measure(b, which, sign):
        risks = expit(both @ b)
        means, slopes = risks.mean(axis=1) + 1e-300, np.einsum("sn,snk->sk", risks * (1 - risks), both) / len(y)
        if which < 2:
            return sign * logit(means[which]), sign * slopes[which] / means[which] / (1 - means[which])
        if which == 2:
            return sign * (means[1] - means[0]), sign * (slopes[1] - slopes[0])
        return sign * np.log(means[1] / means[0]), sign * (slopes[1] / means[1] - slopes[0] / means[0])

    y, rng = data["y"], np.random.default_rng(seed)
    X, both, top = rows(data["t"]), np.array([rows(0), rows(1)]), fit.params.to_numpy()
    level, found = objective(top)[0] - CUT, np.full((4, 2), np.inf)
    inside = {"type": "ineq", "fun": lambda b: objective(b)[0] - level, "jac": lambda b: objective(b)[1]}
    for which, side, start in np.ndindex(4, 2, STARTS):
        first = top + rng.normal(size=len(top)) * fit.bse.to_numpy() * (1 + start % 3)
        end = minimize(measure, first, (which, 1 - 2 * side), "SLSQP", True, constraints=inside, tol=1e-9)
        if objective(end.x)[0] > level - 1e-6:
            found[which, side] = np.fmin(found[which, side], end.fun)
    return found * [1, -1]


def main(first, last):
    missed = farther = raised = seconds = 0
    for seed in range(first, last):
        data, interaction = hard_data(seed)
        fit = cl.firth("y ~ t + x + c" + " + t:x" * interaction, data)
        found, began = searched(data, interaction, fit, seed), time.process_time()
        try:
            limits = fit.standardized_risks("t", calibration="none").tidy()[["lower", "upper"]].to_numpy()
        except cl.ConvergenceError as error:
            raised += 1
            print(seed, error, flush=True)
            continue
        seconds += time.process_time() - began
        short = (np.vstack([logit(limits[:2]), limits[2], np.log(limits[3])]) - found) * [1, -1]
        missed, farther = missed + (short > MISS).sum(), farther + (short < -MISS).sum()
        if (short > MISS).any():
            print(seed, short.round(3).tolist(), flush=True)
    sets = last - first
    print(
        f"{sets} sets, {raised} raised. Of {8 * (sets - raised)} limits, {missed} fall short and {farther} go farther."
    )
    print(f"{seconds / sets:.2f} CPU seconds a set.")


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        main(*map(int, sys.argv[1:]))
