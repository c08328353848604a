"""Checking a certificate, with every estimate, limit and test."""

from functools import partial

import numpy as np
from harness import Workload
from simulated import regression

import certlogit as cl


def check(certificate):
    verdict = cl.verify(certificate)
    assert verdict.complete
    return []


def matched(rows, columns, size, events, **options):
    X, _ = regression(rows, columns)
    noisy = (X.sum(axis=1) / np.sqrt(columns) + np.random.default_rng(1).logistic(size=rows)).reshape(-1, size)
    y = noisy >= np.sort(noisy)[:, [-events]]
    return cl.conditional(X=X, y=y.ravel(), strata=np.arange(rows) // size, **options)


def fits():
    for rows, columns in ((1500, 18), (10_000, 20)):
        size = f"{rows:,} x {columns}"
        for function, shape in ((cl.logit, "quasi-separated"), (cl.firth, "plain"), (cl.firth, "quasi-separated")):
            X, y = regression(rows, columns - 1, shape)
            yield f"{function.__name__}, {size}, {shape}", function(X=X, y=y)
    yield "conditional, 1,500 x 18, sets of 1:4", matched(1500, 18, 5, 1)
    yield "conditional Firth, 1,500 x 18, sets of 1:4", matched(1500, 18, 5, 1, firth=True)
    yield "conditional, 1,500 x 18, sets of 3:7", matched(1500, 18, 10, 3)
    yield "conditional, 1,500 x 18, sets of 150:350", matched(1500, 18, 500, 150)


def workloads():
    for name, fit in fits():
        yield Workload(f"verify {name}", partial(check, fit.certificate()), in_process=False)
