"""Firth and ordinary fits. Standard errors are computed by all but not compared: the peers define them differently."""

import subprocess
import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from firthmodels import FirthLogisticRegression
from harness import R, Workload
from simulated import regression

import certlogit as cl

ENDOMETRIAL = Path(__file__).parents[2] / "examples" / "endometrial.csv"
SEEDS = range(201, 206)  # none was used in tuning
TARGETS = [(100, 4, 0.8, 1.3), (1000, 5, 1.2, 4), (1000, 50, 1.5, 4), (200_000, 20, 2, 10)]
SEARCHED = [(60, 4, "skewed"), (60, 4, "separated"), (1000, 5, "skewed"), (1000, 5, "quasi-separated")]
SEARCHED += [(20_000, 10, shape) for shape in ("skewed", "rare indicator", "quasi-separated", "separated")]


def ours(everything, *arguments, **options):
    fit = cl.firth(*arguments, **options)
    estimates, _ = fit.params, fit.bse
    return (
        np.concatenate([estimates.to_numpy(), fit.pvalues.to_numpy(), *fit.conf_int().to_numpy().T])
        if everything
        else estimates
    )


def firthmodels(everything, X, y):
    with warnings.catch_warnings(action="ignore"):
        fit = FirthLogisticRegression(backend="numba").fit(X, y)
        estimates = np.append(fit.intercept_, fit.coef_)
        if not everything:
            return estimates
        order = np.arange(len(estimates)) - 1  # its intercept comes last
        return np.concatenate([estimates, fit.lrt().lrt_pvalues_[order], *fit.conf_int(method="pl")[order].T])


def fastglm(sets):
    """By its Cholesky method, with the matrices made beforehand."""
    frames = (pd.DataFrame(X).assign(y=y, set=at) for at, (X, y) in enumerate(sets))
    setup = """library(fastglm); logistic <- binomial()
        sets <- lapply(split(data, data$set), function(d) list(x = cbind(1, as.matrix(d[1:(ncol(d) - 2)])), y = d$y))"""
    fit = "fastglmPure(s$x, s$y, logistic, method = 2L, firth = TRUE)$coefficients"
    return R(f"lapply(sets, function(s) {fit})", setup, pd.concat(frames))


def against_firthmodels(rows, columns, shape, targets):
    """A small fit's time depends on the rounds that its data happen to need, so several sets are timed together."""
    seeds = SEEDS if 100 <= rows <= 1000 else SEEDS[:1]  # below, the peer would give a lower maximum in some set
    sets = [regression(rows, columns, shape, seed) for seed in seeds]
    name = f"{f'{len(sets)} sets of ' * (len(sets) > 1)}{rows:,} x {columns}{f' {shape}' * (shape != 'plain')}"
    for everything, target in zip((False, True), targets, strict=True):
        yield Workload(
            f"Firth, {name}, {'all limits and tests' if everything else 'estimate'}",
            lambda everything=everything: [ours(everything, X=X, y=y) for X, y in sets],
            {"firthmodels": lambda everything=everything: [firthmodels(everything, X, y) for X, y in sets]}
            | ({} if everything else {"fastglm": fastglm(sets)}),
            {"firthmodels": target},
            tolerance=2e-3,
        )


def command(*words):
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


def workloads():
    for rows, columns, *targets in TARGETS:
        yield from against_firthmodels(rows, columns, "plain", targets)
    for rows, columns, shape in SEARCHED:
        yield from against_firthmodels(rows, columns, shape, (1, 1))
    X, y = regression(2_000_000, 20)
    yield Workload("Firth, 2,000,000 x 20 (320 MB), all limits and tests", partial(ours, True, X=X, y=y))

    X, y = regression(1000, 5)
    frame, formula = pd.DataFrame(X, columns=list("abcde")).assign(y=y), "y ~ a + b + c + d + e"
    logistf = R(f"f <- logistf({formula}, data); c(coef(f), f$prob, f$ci.lower, f$ci.upper)", "library(logistf)", frame)
    yield Workload(
        "Firth by formula, 1,000 x 5, all", partial(ours, True, formula, frame), {"logistf": logistf}, tolerance=2e-3
    )

    formula = "HG ~ NV + PI + EH"
    script = f"cat(coef(logistf::logistf({formula}, read.csv('{ENDOMETRIAL}'))))"
    words = (sys.executable, "-m", "certlogit", "firth", ENDOMETRIAL, formula, "--format", "csv")
    yield Workload(
        "Firth command, endometrial, with start-up",
        lambda: [line.split(",")[1] for line in command(*words).splitlines()[1:]],
        {"Rscript with logistf": lambda: command("Rscript", "-e", script).split()},
        tolerance=1e-4,
        in_process=False,
    )
    for rows, columns in ((1000, 5), (200_000, 20)):
        X, y = regression(rows, columns)
        yield Workload(
            f"logit with existence proved, {rows:,} x {columns}",
            lambda X=X, y=y: [(fit := cl.logit(X=X, y=y)).params, fit.bse],
            {"statsmodels": lambda X=X, y=y: [(fit := sm.Logit(y, sm.add_constant(X)).fit(disp=0)).params, fit.bse]},
        )
