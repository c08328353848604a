"""The conditional likelihood and its separation from their definitions, for small data."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.optimize import linprog
from scipy.special import logsumexp


def covariates(data):
    return data.filter(regex=r"^x\d").to_numpy(float)


def formula(data):
    return "y ~ " + " + ".join(data.filter(regex=r"^x\d"))


class Enumerated:
    """Every subset of every stratum of one-trial rows, with columns y, set, x1, x2, ... and perhaps o."""

    def __init__(self, data):
        self.size, self.parts = len(data), []
        x, offset = covariates(data), np.asarray(data.get("o", np.zeros(len(data))))
        for rows in data.groupby("set").indices.values():
            y = data["y"].to_numpy()[rows]
            subsets = np.array([np.isin(rows, chosen) for chosen in combinations(rows, y.sum())], float)
            self.parts.append((rows, subsets, (subsets - y) @ x[rows], (subsets - y) @ offset[rows]))

    def at(self, b):
        """The log-likelihood, score, information and each row's probability."""
        loglik, score, information, probabilities = 0, 0, 0, np.zeros(self.size)
        for rows, subsets, t, offset in self.parts:
            log_z = logsumexp(t @ b + offset)
            p = np.exp(t @ b + offset - log_z)
            mean, probabilities[rows] = p @ t, p @ subsets
            loglik, score, information = loglik - log_z, score - mean, information + (t - mean).T * p @ (t - mean)
        return loglik, score, information, probabilities

    def objective(self, b, firth=False):
        loglik, _, information, _ = self.at(np.asarray(b, float))
        return loglik + np.linalg.slogdet(information)[1] / 2 if firth else loglik


def separation_by_pairs(data):
    """The separated rows and each coefficient's limit, from linear programmes on all case-control differences."""
    x, y, strata = covariates(data), data["y"].to_numpy(), data["set"].to_numpy()
    case, control = np.nonzero((strata[:, None] == strata) & (y[:, None] > y))
    a = x[case] - x[control]
    pairs, d = a.shape
    margins = np.hstack([-a, np.eye(pairs)])
    bounds = [(None, None)] * d + [(0, 1)] * pairs
    strict = linprog(np.r_[np.zeros(d), -np.ones(pairs)], margins, np.zeros(pairs), bounds=bounds).x[d:] > 0.5
    separated = np.isin(np.arange(len(y)), [case, control]) & ~np.isin(
        np.arange(len(y)), [case[~strict], control[~strict]]
    )
    names = {(False, False): "finite", (True, False): "+inf", (False, True): "-inf", (True, True): "undetermined"}
    reach = [
        tuple(bool(linprog(-sign * unit, -a, np.zeros(pairs), bounds=(-1, 1)).fun < -1e-7) for sign in (1, -1))
        for unit in np.eye(d)
    ]
    return separated, [names[signs] for signs in reach], np.linalg.matrix_rank(a)


def random_sets(seed, count=8, columns=2, largest=6, kind="normal", slope=0.7):
    """Strata of mixed sizes, some without information, in shuffled rows."""
    rng = np.random.default_rng(seed)
    strata = rng.permutation(np.repeat(np.arange(count), rng.integers(2, largest + 1, count)))
    x = rng.standard_normal((len(strata), columns))
    x = {"normal": x, "skewed": np.exp(1.5 * x), "discrete": np.rint(0.7 * x)}[kind]
    y = (x - np.median(x, axis=0)) @ rng.normal(0, slope, columns) + rng.logistic(size=len(x)) > 0
    return pd.DataFrame(x, columns=[f"x{k + 1}" for k in range(columns)]).assign(y=y.astype(int), set=strata)
