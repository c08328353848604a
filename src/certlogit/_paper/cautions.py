"""What a summary warns of, for the outputs that hold only numbers."""

import math
import re
from typing import Any

from certlogit._base.result import Result, Statements, Topic

# Whatever else is said of the data is passed on, so that a new note cannot be lost.
_ROUTINE = re.compile(r"Reference levels?:|Successes( over .*)?:|Rank \d")
_WARNING = re.compile(r"[Nn]o information|Without information \(.*\): [1-9]|start matters|with gaps|such a gap")


def cautions(result: Result, told: Statements) -> list[str]:
    """Of a result's statements: rows and columns left out, separation, rival maxima and the notes."""
    model: Any = getattr(result, "model", result)
    found = [sentence for sentence in told.get(Topic.DATA, [])[1:] if not _ROUTINE.match(sentence)]
    if result.kind == "coverage":
        found = cautions(model.result, model.result.statements())
    elif not _exists(model):
        found += told.get(Topic.EXISTENCE, [])
    for number, fit in enumerate(getattr(model, "fits", []), 1):
        if not fit.existence.exists:
            found.append(f"In imputation {number}: {fit.existence.verdict()[0]}")
            break
    others = (Topic.CONDITIONING, Topic.OBJECTIVE, Topic.ACCURACY, Topic.COVERAGE)
    found += [sentence for topic in others for sentence in told.get(topic, []) if _WARNING.search(sentence)]
    return list(dict.fromkeys([*found, *told.get(Topic.NOTES, [])]))


def _exists(model: Any) -> bool:
    if model.kind == "odds_ratio":
        return bool(0 < model.estimate < math.inf)
    verdicts = getattr(model, "existence", model)
    verdicts = verdicts if isinstance(verdicts, list) else [verdicts]
    return all(verdict.rank and verdict.exists and not verdict.fragile for verdict in verdicts)
