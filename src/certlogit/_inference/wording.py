"""The sentences of a fit's summary."""

from collections.abc import Mapping

from certlogit._base.arrays import Flags
from certlogit._base.text import Caution, count, listing, number, percent
from certlogit._design.basis import Basis
from certlogit._design.design import Design
from certlogit._families.family import Penalty

FEW_EVENTS = 10  # for each coefficient
LARGE_SAMPLE = "Their coverage rests on a large-sample approximation."
APPROXIMATE = "Their coverage rests on a large-sample approximation; coverage() measures it for this design."


def wald_intervals(alpha: float) -> list[str]:
    return [f"{percent(alpha)} Wald intervals and tests, which are poor in small or separated data.", LARGE_SAMPLE]


def profile_intervals(
    alpha: float, penalty: Penalty, proved: Flags, gaps: Mapping[str, list[tuple[float, float]]]
) -> list[str]:
    kind = f"{penalty.value}likelihood"
    sentences = [f"{percent(alpha)} profile {kind} intervals, and {kind} ratio tests."]
    if not proved.all():
        sentences.append(
            f"{(~proved).sum()} of the {proved.size} limits are not proved outermost, but screened or searched."
        )
    for name, stretches in gaps.items():
        rejected = listing(f"{number(low)} to {number(high)}" for low, high in stretches)
        sentences.append(
            Caution(f"The interval of {name} is the hull of a region with gaps: the test rejects {rejected}.")
        )
    return [*sentences, LARGE_SAMPLE]


def event_notes(design: Design, basis: Basis) -> list[str]:
    events, others = float(design.successes.sum()), float((design.totals - design.successes).sum())
    slopes = sum(column != design.intercept for column in basis.kept)
    if not events or not others:
        what = "There are no events" if not events else "Every observation is an event"
        return [f"{what}, so the data say nothing about any odds ratio: a finite one comes from a penalty alone."]
    if min(events, others) < FEW_EVENTS * slopes:
        fewer = count(round(min(events, others), 2), "event" if events <= others else "non-event")
        return [f"Few events per coefficient ({fewer} for {slopes}): expect imprecise estimates."]
    return []
