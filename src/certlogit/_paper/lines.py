"""The lines of a publication table, with the crude and adjusted comparisons behind them."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from certlogit._base.errors import LimitError
from certlogit._base.text import listing
from certlogit._design.design import Design
from certlogit._inference.new_rows.settings import Differences, offset_variables, shown
from certlogit._paper.characteristics import CURVE, MODIFIER, Characteristic, coded, modifiers
from certlogit._paper.choices import Choices

MOST_LINES = 5000  # of one characteristic


class Line(NamedTuple):
    term: str
    label: str
    depth: int = 0
    role: str = "heading"  # or "reference", "comparison" or "test"
    level: str = ""
    subgroup: str = ""
    counts: tuple[float, float] = (math.nan, math.nan)  # events and observations
    sides: tuple[tuple[Any, ...], ...] = ()  # of a comparison: the two settings of the subject and its modifiers


class TableBlock(NamedTuple):
    """The lines about one characteristic."""

    members: list[Characteristic]  # the subject, then those that modify its effect
    stepped: bool  # whether it is shown per step, and not at chosen values
    lines: list[Line]

    def differences(self, design: Design) -> Differences:
        """Of the comparisons, in a model that has all the members."""
        sides = [line.sides for line in self.lines if line.role == "comparison"]
        settings = (dict(zip(self.members, zip(*side, strict=True), strict=True)) for side in zip(*sides, strict=True))
        plus, minus = (coded(design, setting, self.members[0] if self.stepped else None) for setting in settings)
        return Differences(plus, minus, np.zeros(len(sides)))


def blocks_of(
    design: Design, chosen: Sequence[Characteristic], known: Sequence[Characteristic], choices: Choices
) -> Iterator[TableBlock]:
    others = {subject: modifiers(design, subject, known) for subject in chosen}
    modifying = {each for some in others.values() for each in some}
    choices.check_shown(chosen, modifying)
    for subject in chosen:
        # The points of a modifier are for the rows of what it modifies.
        stepped = subject.straight is not None and (subject.name not in choices.at or subject in modifying)
        yield TableBlock(
            [subject, *others[subject]], stepped, _lines(design, subject, others[subject], choices, stepped)
        )


def in_offset(design: Design, variables: frozenset[str]) -> bool:
    return not variables.isdisjoint(offset_variables(design))


def _lines(
    design: Design, subject: Characteristic, others: list[Characteristic], choices: Choices, stepped: bool
) -> list[Line]:
    """The subject's effect within each combination of the characteristics that modify it."""
    name, (label, values) = subject.name, _step(subject, choices) if stepped else _points(design, subject, choices)
    label += ", beyond the offset" * in_offset(design, subject.variables)
    grids = [choices.values(design, other, MODIFIER) for other in others]
    if math.prod(map(len, [values, *grids])) > MOST_LINES:
        raise LimitError(
            f"{name} would need more than {MOST_LINES:,} lines. Choose others with terms=, or use contrast()."
        )
    lines = (
        [] if stepped and not others else [Line(name, label, role="test" if others or len(values) > 2 else "heading")]
    )
    if lines and subject.levels is None:
        lines[0] = lines[0]._replace(counts=_counts(design, []))
    for group in product(*grids):
        pairs = list(zip(others, group, strict=True))
        words = ", ".join(
            f"{choices.label(other)}{':' if other.derived else ' ='} {choices.value(other, value)}"
            for other, value in pairs
        )
        within = Line(name, words or label, int(bool(others)), subgroup=words)
        if stepped:
            sides = (values[1], *group), (0, *group)
            lines.append(within._replace(role="comparison", counts=_counts(design, pairs), sides=sides))
            continue
        lines += [within] * bool(others)
        for value in sorted(values):
            text, counts = choices.value(subject, value), _counts(design, [(subject, value), *pairs])
            role, sides = "reference" if value == values[0] else "comparison", ((value, *group), (values[0], *group))
            lines.append(Line(name, text, within.depth + 1, role, text, words, counts, sides))
    return lines


def _step(subject: Characteristic, choices: Choices) -> tuple[str, list[Any]]:
    """The label of a straight line, and two points on it."""
    if subject.straight and subject.straight.logarithmic:
        fold = choices.per.get(subject.name, 2)
        words = "doubling" if fold == 2 else f"{shown(fold)}-fold {'increase' if fold > 1 else 'change'}"
        return f"{choices.label(subject)}, per {words}", [0, math.log(fold)]
    step = choices.per.get(subject.name, 1)
    return f"{choices.label(subject)}, per {'unit' if step == 1 else shown(step)}", [0, step]


def _points(design: Design, subject: Characteristic, choices: Choices) -> tuple[str, list[Any]]:
    """The heading of some levels or of a curve, and their values with the reference first."""
    label, values = choices.label(subject), choices.values(design, subject, CURVE)
    if subject.levels is not None or subject.derived:
        return label, values
    if len(values) == 1:  # only the reference was chosen
        values = list(dict.fromkeys([*values, *subject.points(design.totals, CURVE)]))
    logarithm = any(re.search(r"\blog(2|10|1p)?\(", text) for text in subject.texts)
    shapes = ["a logarithm"] * logarithm + [choices.spelt(text) for text in subject.thresholds]
    return label + f" (modelled with {listing(shapes)})" * bool(shapes), values


def _counts(design: Design, pairs: list[tuple[Characteristic, Any]]) -> tuple[float, float]:
    if any(each.levels is None for each, _ in pairs):
        return math.nan, math.nan
    among = np.ones(len(design.totals), bool)
    for each, value in pairs:
        among &= each.values == value
    return round(float(design.successes[among].sum()), 6), round(float(design.totals[among].sum()), 6)
