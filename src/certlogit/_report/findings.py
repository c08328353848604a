"""What a result shows, in the plainest words that are true."""

import math

from certlogit._base.result import Result, Topic
from certlogit._base.text import count, listing, percent
from certlogit._coverage.result import Coverage
from certlogit._exact.regression.result import ExactRegression
from certlogit._exact.tables.odds_ratio import OddsRatio
from certlogit._inference.model import Derived, Model
from certlogit._inference.new_rows.shapes import bent_variables
from certlogit._models.calibrated import Calibrated
from certlogit._models.fit import Fit
from certlogit._paper.pooling import Pooled
from certlogit._paper.publication import PublicationTable
from certlogit._postfit.curves import curved_variables
from certlogit._report.effects import Effect, intercept_of, readable_effects, shown, table_effects
from certlogit._separation.result import Separation

MOST_EFFECTS = 8


def findings(
    result: Result, publication: PublicationTable | None, alpha: float, method: str | None, coverages: list[Coverage]
) -> list[tuple[str, list[str]]]:
    """Questions, each with its answers. Existence, accuracy and coverage are three different ones."""
    model = result.model if isinstance(result, Derived) else result
    if publication:  # in the user's own labels and steps
        rows = [effect for some in table_effects(publication, alpha, method).values() for effect in some]
        estimates = _estimates(result, rows, alpha)
    else:
        estimates = _estimates(result, readable_effects(result, alpha, method), alpha) + _cautions(result)
    answers = {
        "What was found?": estimates,
        "Does the ordinary estimate exist?": _existence(model),
        "Was the computation accurate?": _accuracy(model),
        "Can the intervals be trusted?": _trust(model, alpha, method) + [found.verdict() for found in coverages],
    }
    return [(question, answer) for question, answer in answers.items() if answer]


def what_is_random(result: Result) -> str:
    if isinstance(result, OddsRatio):
        return "The margins are taken as given. What is random is how the successes fall between the two groups."
    fixed = "The covariates and the number of observations are taken as given."
    if getattr(getattr(result, "design", None), "strata", None) is not None:
        return f"{fixed} What is random is which members of each stratum have its events; strata are independent."
    return f"{fixed} What is random is the outcomes: each is independent, with log odds that follow the model."


def _estimates(result: Result, found: list[Effect], alpha: float) -> list[str]:
    if not found and isinstance(result, Derived):
        return [f"{result.title}: see the table below."]
    if len(found) > MOST_EFFECTS:
        clear = [effect.label for effect in found if effect.lower > 0 or effect.upper < 0]
        clear = [f"“{label}”" if " " in label else label for label in clear]
        which = f"that of {listing(clear)} excludes" if clear else "none excludes"
        return [f"Of the {percent(alpha)} intervals of {len(found)} odds ratios, {which} 1. The table has them all."]
    return [_effect(effect, alpha, effect.name == intercept_of(result)) for effect in found]


def _cautions(result: Result) -> list[str]:
    """Where a coefficient is not simply the effect of its covariate."""
    if not isinstance(result, Model | ExactRegression):
        return []
    design, curved = result.design, curved_variables(result) if isinstance(result, Model) else []
    cautions = [
        f"{name} has no single odds ratio: its effect is a curve{', drawn below' * (name in curved)}. The coefficients "
        "of its columns mean nothing one by one."
        for name in bent_variables(design)
    ]
    if any(len(term.factors) > 1 for term in design.source.terms):
        cautions.append(
            "The figure for an interaction is a ratio of odds ratios. That for one of its covariates alone holds only "
            "where the others are 0 or at their reference."
        )
    if design.intercept is None and design.strata is None:
        cautions.append("The model has no intercept, so the figure for a level can be its odds and not a ratio.")
    return cautions


def _effect(effect: Effect, alpha: float, baseline: bool) -> str:
    noun = "odds" if baseline else "odds ratio"
    if effect.lower == effect.upper == 0:
        return f"{effect.label}: the model fixes the {noun} at 1."
    if math.isnan(effect.estimate):
        return f"{effect.label}: these data do not determine the {noun}."
    estimate = f"{noun} {shown(effect.estimate)}"
    if math.isinf(effect.estimate):
        estimate = f"the estimated {noun} {'are' if baseline else 'is'} {'infinite' if effect.estimate > 0 else 'zero'}"
        estimate += f" (median-unbiased: {shown(effect.median)})" if math.isfinite(effect.median) else ""
    if math.isnan(effect.lower):
        return f"{effect.label}: {estimate}, and this method gives no interval."
    reach = f"{shown(effect.lower)} to {shown(effect.upper)}"
    if effect.upper == math.inf:
        reach = "any value" if effect.lower == -math.inf else f"{shown(effect.lower)} or more"
    elif effect.lower == -math.inf:
        reach = f"{shown(effect.upper)} or less"
    none = ", which includes no association" * (effect.lower <= 0 <= effect.upper and not baseline)
    return f"{effect.label}: {estimate}. At {percent(alpha)} the data are compatible with {reach}{none}."


def _existence(result: Result) -> list[str]:
    if isinstance(result, OddsRatio):
        if math.isnan(result.estimate):
            return ["No. The margins allow only one outcome, so they say nothing about the odds ratio."]
        if result.estimate in (0, math.inf):
            return ["No. The outcome is the most extreme that the margins allow, so the data set only one limit."]
        return ["Yes. The margins allow outcomes on either side of the one observed."]
    if isinstance(result, Pooled):
        return result._background()[Topic.EXISTENCE]
    existence = result if isinstance(result, Separation) else getattr(result, "existence", None)
    if existence is None:
        return []
    if not existence.rank:
        return ["There is nothing to estimate: no covariate varies where it could matter."]
    noise = " This hangs on rounding in computed columns." * existence.fragile
    if existence.exists:
        return [f"Yes. No combination of the covariates separates the events from the non-events.{noise}"]
    rows = count(int(existence.separated.sum()), "row")
    answer = f"No. The model can predict the outcome of {rows} perfectly ({existence.status} separation), so ordinary "
    answer += "maximum likelihood has no finite answer for some coefficients."
    if isinstance(result, Fit) and (result._penalized or result.kind == "firth"):
        answer += " The penalty makes them finite, so their size owes something to the method and not only the data."
    return [answer + noise]


def _accuracy(result: Result) -> list[str]:
    if isinstance(result, OddsRatio | ExactRegression):
        return ["Yes. Every possible outcome was counted, and no large-sample approximation was used."]
    if not isinstance(result, Fit):
        return result._background()[Topic.ACCURACY] if isinstance(result, Pooled) else []
    optimum = (result.firth if isinstance(result, Calibrated) else result).optimum
    if optimum.proved:
        return ["Yes. The equations are solved to many digits, and it is proved that no other values fit better."]
    if optimum.starts == 1:
        return ["The equations are solved to many digits. A screen found no other peak, though that is not proved."]
    answer = f"The equations are solved to many digits, and this is the best fit from {count(optimum.starts, 'start')}"
    if optimum.sensitive_to_start:
        others = count(len(optimum.others), "other peak")
        return [f"{answer}. They also led to {others}, so another program may report different numbers."]
    return [f"{answer}. They found no other peak, though that is not proved."]


def _trust(result: Result, alpha: float, method: str | None) -> list[str]:
    if isinstance(result, OddsRatio | ExactRegression):
        return result.statements(alpha, method)[Topic.COVERAGE][1:]
    if not isinstance(result, Model):
        return []
    return [
        f"They are approximate: in small or sparse data they can hold the truth less often than {percent(alpha)} of "
        "the time. A finite estimate and an accurate computation do not change that."
    ]
