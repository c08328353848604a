"""What a summary warns of, for the outputs that hold only numbers."""

import math
from typing import Any

from certlogit._base.result import Result, Statements, Topic
from certlogit._base.text import Caution, Routine


def cautions(result: Result, told: Statements) -> list[str]:
    """Of a result's statements: weights, rows and columns left out, separation, rival maxima and the notes."""
    model: Any = getattr(result, "model", result)
    found = [sentence for sentence in told.get(Topic.DATA, [])[1:] if not isinstance(sentence, Routine)]
    if result.kind == "coverage":
        found = cautions(model.result, model.result.statements())
    elif not _exists(model):
        found += told.get(Topic.EXISTENCE, [])
    for number, fit in enumerate(getattr(model, "fits", []), 1):
        if not fit.existence.exists:
            found.append(f"In imputation {number}: {fit.existence._verdict()[0]}")
            break
    found += [sentence for topic in Topic for sentence in told.get(topic, []) if isinstance(sentence, Caution)]
    return list(dict.fromkeys([*found, *told.get(Topic.NOTES, [])]))


def _exists(model: Any) -> bool:
    if model.kind == "odds_ratio":
        return bool(0 < model.estimate < math.inf)
    verdicts = getattr(model, "existence", model)
    verdicts = verdicts if isinstance(verdicts, list) else [verdicts]
    return all(verdict.rank and verdict.exists and not verdict.fragile for verdict in verdicts)
