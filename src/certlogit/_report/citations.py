"""The methods paragraph, and the works that it cites."""

import math
from typing import NamedTuple

import certlogit
from certlogit._base.result import Result, Topic
from certlogit._base.text import count, percent
from certlogit._coverage.result import Coverage
from certlogit._exact.lattice.tilted import Rule
from certlogit._exact.options import describe_test
from certlogit._exact.regression.result import ExactRegression
from certlogit._exact.tables.odds_ratio import OddsRatio
from certlogit._families.family import family_of
from certlogit._inference.model import Derived, check_method
from certlogit._models.calibrated import Calibrated
from certlogit._models.fit import Fit
from certlogit._paper.pooling import Pooled
from certlogit._separation.result import Separation

# A work is listed where its key appears in the paragraph.
WORKS = {
    "Albert and Anderson 1984": "Albert A, Anderson JA (1984). On the existence of maximum likelihood estimates in "
    "logistic regression models. Biometrika 71:1-10.",
    "Blaker 2000": "Blaker H (2000). Confidence curves and improved exact confidence intervals for discrete "
    "distributions. Canadian Journal of Statistics 28:783-798.",
    "Breslow and Day 1980": "Breslow NE, Day NE (1980). Statistical Methods in Cancer Research, Volume 1: The Analysis "
    "of Case-Control Studies. Lyon: IARC.",
    "Fay 2010": "Fay MP (2010). Two-sided exact tests and matching confidence intervals for discrete data. R Journal "
    "2(1):53-58.",
    "Firth 1993": "Firth D (1993). Bias reduction of maximum likelihood estimates. Biometrika 80:27-38.",
    "Fisher 1935": "Fisher RA (1935). The logic of inductive inference. Journal of the Royal Statistical Society "
    "98:39-54.",
    "Heinze and Puhr 2010": "Heinze G, Puhr R (2010). Bias-reduced and separation-proof conditional logistic "
    "regression with small or sparse data sets. Statistics in Medicine 29:770-777.",
    "Heinze and Schemper 2002": "Heinze G, Schemper M (2002). A solution to the problem of separation in logistic "
    "regression. Statistics in Medicine 21:2409-2419.",
    "Heinze et al. 2013": "Heinze G, Ploner M, Beyea J (2013). Confidence intervals after multiple imputation: "
    "combining profile likelihood information from logistic regressions. Statistics in Medicine 32:5062-5076.",
    "Lancaster 1961": "Lancaster HO (1961). Significance tests in discrete distributions. Journal of the American "
    "Statistical Association 56:223-234.",
    "Mehta and Patel 1995": "Mehta CR, Patel NR (1995). Exact logistic regression: theory and examples. Statistics in "
    "Medicine 14:2143-2160.",
    "Mehta, Patel and Gray 1985": "Mehta CR, Patel NR, Gray R (1985). Computing an exact confidence interval for the "
    "common odds ratio in several 2 x 2 contingency tables. Journal of the American Statistical Association "
    "80:969-973.",
    "Puhr et al. 2017": "Puhr R, Heinze G, Nold M, Lusa L, Geroldinger A (2017). Firth's logistic regression with rare "
    "events: accurate effect estimates and predictions? Statistics in Medicine 36:2302-2317.",
    "Venzon and Moolgavkar 1988": "Venzon DJ, Moolgavkar SH (1988). A method for computing profile-likelihood-based "
    "confidence intervals. Applied Statistics 37:87-94.",
}
EXACT_INTERVALS = {
    "mid-p": "mid-p test (Lancaster 1961)",
    "minlike": "exact test that orders outcomes by their probability (Fay 2010)",
    "blaker": "exact test of Blaker (Blaker 2000)",
}


class Methods(NamedTuple):
    paragraph: str
    references: list[str]


def methods(result: Result, alpha: float, method: str | None, coverages: list[Coverage]) -> Methods:
    sentences, model = [], result.model if isinstance(result, Derived) else result
    if isinstance(model, Pooled):
        how = "Rubin's rules" if model._method(method) == "wald" else "combining the profiles (Heinze et al. 2013)"
        pooling = (
            f"The fits to {len(model.fits):,} imputed data sets were pooled, with {percent(alpha)} limits by {how}."
        )
        sentences = [_model(model.fits[0])[0], pooling]
    elif isinstance(model, Fit):
        sentences = [*_model(model), _existence(model.existence)]
        if model is result:
            sentences.append(_intervals(model, alpha, check_method(method)))
        else:
            said = result.statements(alpha, method)
            estimand, *details, _ = said[Topic.OBJECTIVE]
            sentences += [_we("report", estimand), *details, _we("give", said[Topic.COVERAGE][0])]
    elif isinstance(result, OddsRatio | ExactRegression):
        sentences = _exact(result, alpha, Rule((method or result.method).lower(), result.alternative))
    elif isinstance(result, Separation):
        sentences = [_existence(result)]
    sentences += dict.fromkeys(map(_coverage, coverages))
    paragraph = " ".join([*sentences, f"Computations used certlogit {certlogit.__version__}."])
    return Methods(paragraph, [work for key, work in WORKS.items() if key in paragraph])


def _we(verb: str, fragment: str) -> str:
    return f"We {verb} {fragment[0].lower()}{fragment[1:]}"


def _model(fit: Fit) -> list[str]:
    if fit._family.has_strata:
        sentence = "We fitted a logistic regression by the exact conditional likelihood, given each stratum's number "
        sentence += "of events (Breslow and Day 1980)"
        sentences = [sentence + ", with Firth's penalty (Firth 1993; Heinze and Puhr 2010)" * fit._penalized + "."]
    elif fit.kind == "firth":
        sentences = [
            "We fitted a logistic regression by Firth's penalized likelihood (Firth 1993; Heinze and Schemper 2002)."
        ]
    else:
        return ["We fitted a logistic regression by maximum likelihood."]
    optimum = (fit.firth if isinstance(fit, Calibrated) else fit).optimum
    if fit._penalized or isinstance(fit, Calibrated):
        found = "proved to be global" if optimum.proved else f"the highest found from {count(optimum.starts, 'start')}"
        sentences += [f"Its maximum was {found}."] * (optimum.proved or optimum.starts > 1)
    if isinstance(fit, Calibrated):
        how = "refitting the intercept" if fit.method == "flic" else "refitting with an added covariate"
        sentences.append(f"Predictions were calibrated by {how} ({fit.method.upper()}; Puhr et al. 2017).")
    return sentences


def _existence(existence: Separation) -> str:
    estimate = family_of(existence.design).adjective + "maximum likelihood estimate"
    check = "A check for separation (Albert and Anderson 1984) in exact arithmetic"
    if existence.exists:
        return f"{check} showed that the {estimate} exists."
    return f"{check} showed {existence.status} separation, so that the {estimate} does not exist."


def _intervals(fit: Fit, alpha: float, method: str) -> str:
    if method == "wald":
        return f"We report {percent(alpha)} Wald confidence intervals and two-sided Wald tests."
    kind = f"{fit._penalty.value}likelihood"
    exception = ", but Wald's for the intercept" * (isinstance(fit, Calibrated) and fit.method == "flic")
    return (
        f"We report {percent(alpha)} profile {kind} confidence intervals (Venzon and Moolgavkar 1988) and two-sided "
        f"{kind} ratio tests{exception}."
    )


def _exact(result: OddsRatio | ExactRegression, alpha: float, rule: Rule) -> list[str]:
    if isinstance(result, ExactRegression):
        strata = " and on each stratum's number of events" * (result.design.strata is not None)
        first = "We used exact logistic regression (Mehta and Patel 1995), estimating each coefficient by maximum "
        first += f"likelihood conditional on the sufficient statistics of the others{strata}."
        infinite = any(map(math.isinf, result.params))
    else:
        tables, infinite = len(result.tables), result.estimate in (0, math.inf)
        what = "odds ratio" if tables == 1 else f"common odds ratio of {tables:,} strata"
        source = "Fisher 1935" if tables == 1 else "Mehta, Patel and Gray 1985"
        first = f"We estimated the {what} by maximum likelihood conditional on all margins ({source})."
    test = EXACT_INTERVALS.get(rule.method, "equal-tailed exact test")
    if rule.alternative != "two-sided":
        test = f"one-sided {test if rule.share < 1 else 'exact test'}"
    median = ["Where that estimate is not finite, we also give the median-unbiased estimate."] * infinite
    return [first, *median, f"The {percent(alpha)} confidence limits invert the {test}.", describe_test(rule)]


def _coverage(found: Coverage) -> str:
    how = "computed exactly, by enumeration" if found.exact else f"estimated from {found.outcomes:,} simulated outcomes"
    return f"The coverage of the {found._interval_name} intervals in this design was {how}."
