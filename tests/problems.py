"""Seeded analyses of every kind that has a certificate, from the plain to the extreme."""

import numpy as np

import certlogit as cl

FITS = ("logit", "firth", "flic", "flac", "conditional", "penalized conditional")
KINDS = (*FITS, "separation", "exact", "odds_ratio")
TERMS = ("x", "g", "rare", "f", "x:g", "skewed", "poly(u, 2)", "bs(u, df=4)", "I(x > 0.5)")
EXTREMES = ("wild", "origin", "units", "collinear", "alias", "noise", "light", "heavy", "far offset")


def covariates(rng, rows):
    return {
        "x": rng.normal(size=rows).round(rng.integers(1, 4)),
        "u": rng.uniform(20, 80, rows).round(1),
        "g": (rng.random(rows) < 0.5) * 1,
        "rare": (np.arange(rows) < rng.integers(1, 4)) * 1,
        "f": rng.choice(list("abc"), rows, p=[0.5, 0.35, 0.15]),
        "skewed": np.exp(1.5 * rng.normal(size=rows)).round(2),
    }


def push_to_extreme(rng, extreme, data, terms, options, whole):
    rows = len(data["x"])
    if extreme == "wild":
        data["e"] = np.append(rng.normal(size=rows - 1).round(2), 10.0 ** rng.integers(2, 13))
    elif extreme == "origin":
        data["e"] = 10.0 ** rng.integers(3, 10) + rng.integers(0, 100, rows)
    elif extreme == "units":
        data["e"] = rng.normal(size=rows) * 10.0 ** rng.integers(-30, 30)
    elif extreme == "collinear":
        data["e"] = data["x"] + rng.normal(size=rows).round(2) * 10.0 ** -rng.integers(2, 7)
    elif extreme in ("alias", "noise"):
        data["e"] = 2 * data["x"] if extreme == "alias" else data["x"] / 3 + data["u"] / 7
        terms += ["u"] * (extreme == "noise")
    elif extreme == "light" and not whole:
        options["weights"] = rng.integers(1, 4, rows) * 10.0 ** -rng.integers(1, 10)
    elif extreme == "heavy":
        options["weights"] = np.where(rng.random(rows) < rng.choice([0.2, 1]), 10.0 ** rng.integers(3, 13), 1)
    elif extreme == "far offset":
        options["offset"] = rng.normal(size=rows) * rng.choice([0, 5, 20]) + rng.choice([0, 30, 200])
    terms += ["x", "e"] * ("e" in data)


def regression(rng, kind, most_rows, most_terms, extreme):
    rows, stratified = int(rng.integers(8, most_rows + 1)), "conditional" in kind
    stratified |= kind == "separation" and rng.random() < 0.3
    data, options = covariates(rng, rows), {}
    terms = [*rng.choice(TERMS, rng.integers(1, most_terms + 1), replace=False)]
    risk = 1 / (1 + np.exp(rng.normal() - rng.choice([0, 1, 4]) * data["x"] - 2 * data["rare"]))
    trials = rng.integers(1, 6, rows) if rng.random() < 0.2 else None
    data["y"] = rng.binomial(1 if trials is None else trials, risk)
    if trials is not None:
        options["trials"] = trials
    if rng.random() < 0.25:
        options["weights"] = rng.integers(1, 5, rows) if stratified else rng.integers(1, 30, rows) / 10
    if rng.random() < 0.25:
        options["offset"] = rng.normal(size=rows).round(2)
    if stratified:
        options["strata"] = rng.permutation(rows) // rng.choice([2, 3, 5, 8, 30])
    push_to_extreme(rng, extreme, data, terms, options, stratified)
    if "weights" in options:
        options["weight_type"] = "frequency"
    formula = "y ~ " + " + ".join(terms) + " + 0" * (rng.random() < 0.05 and not stratified)
    if kind in ("flic", "flac"):
        return getattr(cl.firth(formula, data, **options), kind)()
    if kind == "penalized conditional":
        return cl.conditional(formula, data, firth=True, **options)
    return getattr(cl, kind)(formula, data, **options)


def exact_regression(rng, extreme):
    rows = int(rng.integers(5, 13))
    data = {"y": rng.integers(0, 2, rows), "g": rng.integers(0, 2, rows), "x": rng.integers(0, 4, rows) / 2}
    if extreme:
        data["x"] = data["x"] * 10.0 ** rng.integers(-9, 10) + rng.choice([0, 1e6])
    options = {"strata": np.arange(rows) // 5} if rng.random() < 0.3 else {}
    return cl.exact(rng.choice(["y ~ x", "y ~ x + g"]), data, method=rng.choice(["central", "mid-p"]), **options)


def odds_ratio(rng, extreme):
    tables = rng.poisson(rng.choice([1, 4, 12]), (rng.integers(1, 4), 2, 2))
    if extreme:
        tables = tables * 10 ** rng.integers(0, 4, (2, 2))
    options = {"method": rng.choice(["central", "mid-p"]), "alternative": rng.choice(["two-sided", "less", "greater"])}
    return cl.odds_ratio(tables.tolist(), null=rng.choice([1, 0.7, 3]), **options)


def honest(seed, most_rows=60, most_terms=4, extreme_share=0.3):
    """A certificate, and what it is of. None where the package refuses the data."""
    rng, kind = np.random.default_rng(seed), KINDS[seed % len(KINDS)]
    extreme = rng.choice(EXTREMES) if rng.random() < extreme_share else None
    alpha, method = rng.choice([0.05, 0.05, 0.05, 0.2, 1e-4]), "wald" if kind in FITS and rng.random() < 0.15 else None
    try:
        if kind in ("exact", "odds_ratio"):
            result = (exact_regression if kind == "exact" else odds_ratio)(rng, extreme)
        else:
            result = regression(rng, kind, most_rows, most_terms, extreme)
        return result.certificate(float(alpha), method), (kind, extreme)
    except (cl.InputError, cl.ConvergenceError, cl.LimitError):
        return None, (kind, extreme)
