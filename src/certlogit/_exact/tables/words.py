"""An odds ratio in sentences, and as the table of its summary."""

import math

from certlogit._base.result import Statements, Topic
from certlogit._base.text import Caution, Routine, count, listing, p_value, percent, ratio
from certlogit._design.describe import describe_data
from certlogit._exact.lattice.tilted import Rule
from certlogit._exact.options import describe_coverage, describe_test
from certlogit._exact.tables.analysis import TableAnalysis
from certlogit._exact.tables.hypergeometric import Tables
from certlogit._exact.tables.scan import analyse_each

STRATA_SHOWN = 20
SMALLEST_STRATUM = 5  # the table of a smaller one, such as a matched pair, is as good as its rows


def statements(result: TableAnalysis, alpha: float, rule: Rule) -> Statements:
    wording, support = result._layout.wording, result.support
    (lower, upper), several = result.conf_int(alpha, rule.method), len(result._layout.cells) > 1
    coverage = describe_coverage(alpha, rule)
    if rule.has_hull and lower < result.null < upper and result.pvalue(rule.method) <= alpha:
        coverage.append(
            Caution(f"The null value {result.null:g} lies in such a gap: it is rejected, though inside the limits.")
        )
    conditioning = [
        f"The group sizes and the number of successes{' in each table' * several} are fixed, which removes the "
        f"baseline odds{' of every stratum' * several}. Outcomes are taken to be independent."
    ]
    if several:
        conditioning.append("That all strata share one odds ratio is an assumption.")
    return {
        Topic.DATA: _data(result),
        Topic.EXISTENCE: [_existence(result)],
        Topic.CONDITIONING: conditioning,
        Topic.OBJECTIVE: [
            f"The odds of {wording.success} {wording.first}, divided by those {wording.second}"
            f"{' of the same stratum' * several}, by conditional maximum likelihood."
        ],
        Topic.EXACT: [
            f"The statistic is the number of successes {wording.first}: it is {result.observed:,}, and the margins "
            f"allow {support[0]:,} to {support[-1]:,}. The null odds ratio is {result.null:g}.",
            describe_test(rule),
        ],
        Topic.ACCURACY: [
            "The equations are solved in floating point, to about 12 digits. The certificate proves brackets around "
            f"the estimate{'' if rule.has_hull else ' and the limits'}; that says nothing about coverage."
        ],
        Topic.COVERAGE: coverage,
        Topic.NOTES: _stratified(result) if several else [],
    }


def _data(result: TableAnalysis) -> list[str]:
    cells, wording = result._layout.cells, result._layout.wording
    a, b, c, d = cells.sum(axis=0)
    sentences = describe_data(result._layout.design) if result._layout.design else []
    over = f" over {count(len(cells), 'table')}" if len(cells) > 1 else ""
    sentences.append(
        Routine(
            f"Successes{over}: {a:,.0f} of {a + b:,.0f} {wording.first}, {c:,.0f} of {c + d:,.0f} {wording.second}."
        )
    )
    if over and (empty := int((~Tables(cells).room().any(axis=1)).sum())):
        sentences.append(f"{count(empty, 'table has', 'tables have')} an empty row or column, and so no information.")
    return sentences + _axes(result) if result._layout.cube else sentences


def _axes(result: TableAnalysis) -> list[str]:
    """Statements go into a report, which lists no small stratum. The summary's table has those."""
    read = listing(table.tolist() for table in result.tables)
    shown = f", so the tables were read as {read}" * bool(result._layout.cells.sum(axis=1).min() >= SMALLEST_STRATUM)
    return [
        f"The first axis of the (2, 2, 2) counts is the strata{shown}.",
        "R and statsmodels put the strata last: for such an array use numpy.moveaxis(tables, 2, 0).",
    ]


def _existence(result: TableAnalysis) -> str:
    if math.isnan(result.estimate):
        return (
            "There is no estimate: a row or column is empty, so the margins allow one outcome and carry no information."
        )
    if 0 < result.estimate < math.inf:
        return "The estimate is finite, because the statistic lies inside the range that the margins allow."
    value, end = ("infinite", "largest") if result.estimate else ("0", "smallest")
    return (
        f"The estimate is {value}, because the statistic is the {end} that the margins allow. The median-unbiased "
        "estimate is the odds ratio at which that value has probability 1/2."
    )


def _stratified(result: TableAnalysis) -> list[str]:
    test = result.homogeneity()
    sentences = (
        [str(test)] if test.df else ["Equal odds ratios cannot be tested: that needs two strata with information."]
    )
    if not test.exact:
        sentences.append(
            "These tables are too many or too large for Zelen's exact test, and small counts can mislead this one."
        )
    sentences.append(
        "Mantel-Haenszel is another estimate of the common odds ratio. The crude ratio ignores the strata, so it "
        "estimates a different quantity. Both have approximate two-sided limits."
    )
    if len(result._layout.cells) > STRATA_SHOWN:
        sentences.append("by_stratum() lists each stratum's own odds ratio.")
    return sentences


def table(result: TableAnalysis, alpha: float, rule: Rule) -> list[list[str]]:
    cells, log_p = result._layout.cells, result.log_pvalue(rule.method)
    numbers = (result.estimate, *result.conf_int(alpha, rule.method))
    rows = [
        ["", "odds ratio", f"lower {percent(alpha)}", f"upper {percent(alpha)}", f"p ({rule.method})"],
        ["Conditional", *map(ratio, numbers), p_value(math.exp(log_p), log_p)],
        ["Median-unbiased", ratio(result.median_unbiased), "", "", ""],
    ]
    if len(cells) == 1:
        return [*rows, ["Sample (ad/bc)", ratio(result.crude.estimate), "", "", ""]]
    for name, other in (("Mantel-Haenszel", result.mantel_haenszel), ("Crude (strata ignored)", result.crude)):
        limits = ["" if math.isnan(limit) else ratio(limit) for limit in other.conf_int(alpha)]
        rows.append([name, ratio(other.estimate), *limits, ""])
    if len(cells) <= STRATA_SHOWN:
        labels = result._layout.labels or range(1, len(cells) + 1)
        answers = analyse_each(cells, alpha, rule, result.null).values()
        for label, (a, b, c, d), *own, p, log_p in zip(labels, cells, *answers, strict=True):
            name = f"Stratum {label}: {a:.0f}/{a + b:.0f} vs {c:.0f}/{c + d:.0f}"
            rows.append([name, *map(ratio, own), p_value(p, log_p)])
    return rows
