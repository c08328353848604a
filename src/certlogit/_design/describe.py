"""The data of a model, in words."""

import numpy as np

from certlogit._base.text import Caution, Routine, count, listing
from certlogit._design.design import Design
from certlogit._design.subset import informative_rows


def describe_data(design: Design) -> list[str]:
    """The sentences of a summary's Data topic, with the notes of validation at the end."""
    source = design.source
    used = len(source.rows)
    rows = count(used, "row") if used == source.rows_given else f"{used:,} of {count(source.rows_given, 'row')}"
    if source.stratum_labels:
        given = len(source.stratum_labels) - source.copied_strata
        rows += f" in {count(given, 'stratum', 'strata')} ({listing(source.strata)})"
    events = count(float(design.successes.sum()), "event")
    meaning = f"counted by {source.outcome}" if source.event == "success" else f"{source.outcome} = {source.event}"
    plain = (design.totals == 1).all() and not source.copied_strata
    among = "" if plain else f" in {count(float(design.totals.sum()), 'observation')}"
    sentences = [f"{rows}, with {events} ({meaning}){among}.", *source.weighting]
    if source.missing:
        by_variable = listing((f"{name} in {number:,}" for name, number in source.missing.items()), most=30)
        dropped = count(source.rows_given - used - source.empty_rows, "row")
        sentences.append(f"{dropped} left out for missing values: {by_variable}.")
    if source.empty_rows:
        sentences.append(f"{count(source.empty_rows, 'row')} left out for a weight or number of trials of zero.")
    compared = [factor for factor in source.levels if any(f"{factor}[T." in name for name in design.names)]
    if compared:
        references = listing((f"{factor} = {source.levels[factor][0]}" for factor in compared), most=30)
        sentences.append(Routine(f"Reference level{'s' * (len(compared) > 1)}: {references}."))
    if design.offset is not None:
        sentences.append(f"Offset: {source.offset}." if source.offset else "An offset is included.")
    return [*sentences, *source.notes]


def describe_idle_strata(design: Design) -> str:
    assert design.strata is not None
    idle = len(np.unique(design.strata[~informative_rows(design)]))
    sentence = f"Without information (only events, or none): {count(idle, 'stratum', 'strata')}."
    return Caution(sentence) if idle else sentence
