"""An exact regression in sentences, and as the table of its summary."""

import math

from certlogit._base.errors import LimitError
from certlogit._base.result import Statements, Topic
from certlogit._base.text import Caution, count, listing, p_value
from certlogit._design.describe import describe_data, describe_idle_strata
from certlogit._exact.lattice.tilted import Rule
from certlogit._exact.options import describe_coverage, describe_test
from certlogit._exact.regression.analysis import RegressionAnalysis
from certlogit._exact.regression.joint_tests import JOINT_METHODS
from certlogit._inference.coefficient_table import LIMITS, RATIOS, coefficient_table
from certlogit._inference.new_rows.shapes import curved_columns


def statements(fit: RegressionAnalysis, alpha: float, rule: Rule) -> Statements:
    design, ranked = fit.design, rule.method in JOINT_METHODS and rule.alternative == "two-sided"
    coverage = describe_coverage(alpha, rule)
    if ranked:
        coverage[0] = f"The limits are equal-tailed, so they can disagree with the {rule.method} test."
    supports = (
        f"{design.names[column]} {float(term.observed):.12g} ({term.values[0]:.12g} to {term.values[-1]:.12g}, "
        f"{count(len(term.values), 'value')})"
        for column, term in fit._statistics.items()
    )
    observed = [f"The observed statistics, with their supports: {listing(supports, most=20)}."] * bool(fit._statistics)
    return {
        Topic.DATA: describe_data(design) + fit._basis.alias_sentences(design) + _grids(fit),
        Topic.EXISTENCE: fit.existence._verdict(),
        Topic.CONDITIONING: _conditioning(fit),
        Topic.OBJECTIVE: _estimates(fit),
        Topic.EXACT: [*observed, describe_test(rule), *_joint_tests(fit, rule)],
        Topic.ACCURACY: [
            "Every outcome is counted; none is sampled. The equations are solved in floating point, to about 12 "
            "digits. The certificate brackets each estimate and limit, and says whether the checker counts again."
        ],
        Topic.COVERAGE: coverage,
    }


def _grids(fit: RegressionAnalysis) -> list[str]:
    snapped = [fit.design.names[column] for column, found in fit._conditioning.grids.items() if found.snapped]
    return [f"Equally spaced up to rounding, and counted as exactly so: {listing(snapped)}."] if snapped else []


def _conditioning(fit: RegressionAnalysis) -> list[str]:
    design = fit.design
    sentences = [
        "Outcomes are taken to be independent. For each term, the sufficient statistics of all other columns (their "
        "sums over the events) are fixed, which removes their coefficients."
    ]
    if design.strata is not None:
        sentences += [
            "So is each stratum's number of events, which removes its intercept; that the strata share their "
            "coefficients is an assumption.",
            describe_idle_strata(design),
        ]
    for name, causes in fit.degenerate.items():
        if causes:
            why = f"fixing {listing(causes)} leaves its statistic one possible value. Round or group"
            why += f" {'that covariate' if len(causes) == 1 else 'those covariates'}, or use firth()"
        else:
            why = "the number of events alone leaves its statistic one possible value"
        sentences.append(Caution(f"There is no information on {name}: {why}."))
    return sentences


def _estimates(fit: RegressionAnalysis) -> list[str]:
    sentences = ["Each coefficient is a log odds ratio that maximises its own conditional likelihood."]
    if infinite := [name for name, value in fit.params.items() if math.isinf(value)]:
        sentences.append(
            f"For {listing(infinite)} the statistic is at an end of its support, so that estimate is infinite; the "
            "median-unbiased one gives the observed value probability 1/2."
        )
    return sentences


def _joint_tests(fit: RegressionAnalysis, rule: Rule) -> list[str]:
    """One for each term that has several columns, and one of all the chosen terms if it was asked for."""
    terms, sentences = fit.design.source.terms, []
    sets = [
        [term.name]
        for term in terms
        if len(term.columns) > 1 and {*term.columns} <= {*fit._columns} and {*term.columns} & {*fit._statistics}
    ]
    method = rule.method if rule.method in JOINT_METHODS else "probability"
    for names in sets + [fit.terms] * (fit._joint and bool(fit._statistics)):
        try:
            test = fit._test(names, 0, method, quickly=names in sets)
            shown = p_value(test.pvalue, test.log_pvalue)
            sentences.append(f"The joint {method} test of {listing(names)} gives p = {shown}.")
        except LimitError:
            why = "too long a count for a summary; test() tries it" if names in sets else "past the memory budget"
            sentences.append(f"The joint test of {listing(names)} is {why}.")
    return sentences


def table(fit: RegressionAnalysis, alpha: float, method: str | None) -> list[list[str]]:
    frame = fit.tidy(alpha, method)
    blank = frame["term"][frame["estimate"].isna()]
    absent = {term: "aliased" if term in fit.aliased else "no information" for term in blank}
    columns = ("estimate", *LIMITS, *RATIOS, "p_value")
    return coefficient_table(frame, alpha, columns, absent, curved_columns(fit.design))
