"""The user's wishes for a table: labels, steps and points, each about a covariate in its own units."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from certlogit._base.arguments import suggestion
from certlogit._base.errors import InputError
from certlogit._design.columns import as_column
from certlogit._design.design import Design
from certlogit._design.levels import find_level, level_position
from certlogit._inference.new_rows.settings import codes_of, own_value, shown
from certlogit._paper.characteristics import Characteristic

_WORD = re.compile(r"""`([^`]*)`|"[^"]*"|\'[^\']*\'|(?<![\w.])([^\W\d]\w*+)(?![(=](?!=))""")


class Choices(NamedTuple):
    labels: Mapping[str, str]  # by covariate, or by the name of a derived characteristic
    levels: Mapping[str, Mapping[int, str]]  # this and the rest by characteristic
    per: Mapping[str, float]  # for a logarithm, the factor by which the covariate grows
    at: Mapping[str, list[float]]

    def label(self, subject: Characteristic) -> str:
        return self.labels.get(subject.name, self.spelt(subject.name) if subject.derived else subject.name)

    def spelt(self, text: str) -> str:
        """An expression with its covariates' labels, as 'Age > 65' for I(age > 65)."""
        if (inner := re.fullmatch(r"[IC]\((.*)\)", text)) and "," not in re.sub(r"\(.*\)", "", inner[1]):
            text = inner[1]
        return _WORD.sub(lambda word: self.labels.get(word[1] or word[2], word[1] or word[0]), text)

    def value(self, subject: Characteristic, value: Any) -> str:
        if subject.levels is None:
            return shown(value)
        level = subject.levels[value]
        return self.levels.get(subject.name, {}).get(
            value, ("No", "Yes")[level] if type(level) is bool else shown(level)
        )

    def values(self, design: Design, subject: Characteristic, shares: list[float]) -> list[Any]:
        if subject.levels is not None:
            return list(range(len(subject.levels)))
        return self.at.get(subject.name) or subject.points(design.totals, shares)

    def check_shown(self, subjects: Collection[Characteristic], modifying: Collection[Characteristic]) -> None:
        """Every wish must change the table. A label always can: the footnote names the covariates left out."""
        stepped, points = ({each.name for each in group} for group in (subjects, modifying))
        wishes = (
            ("levels", self.levels, stepped | points),
            ("at", self.at, stepped | points),
            ("per", self.per, stepped),
        )
        for argument, given, usable in wishes:
            if idle := [name for name in given if name not in usable]:
                raise InputError(
                    f"{argument}= names {idle[0]!r}, which has no rows in this table. Add it to terms=, or take it "
                    f"out of {argument}=."
                )
        if both := [name for name in self.per if name in self.at and name not in points]:
            raise InputError(f"{both[0]!r} is shown either per step or at chosen values. Give per= or at=, not both.")


def find(argument: str, name: Any, known: Sequence[Characteristic]) -> Characteristic:
    """By its name, by that of a covariate that it reads, or as the formula writes it."""
    matches = [each for each in known if name == each.name]
    matches += [each for each in known if name in (*each.variables, *each.texts, f"C({each.name})")]
    if not matches:
        hint = suggestion(name, [each.name for each in known])
        raise InputError(f"{argument} names {name!r}, which is not in the model. {hint}")
    return matches[0]


def read_choices(design: Design, known: Sequence[Characteristic], **given: Any) -> Choices:
    """From `labels`, `levels`, `per` and `at`."""
    choices: dict[str, dict[str, Any]] = {argument: {} for argument in Choices._fields}
    for argument, wishes in given.items():
        if not isinstance(wishes, Mapping | None):
            raise InputError(f"{argument} must be a dict by covariate, but it is {wishes!r:.60}.")
        for name, wish in (wishes or {}).items():
            subject = find(argument, name, known)
            _check_name(argument, name, subject)
            key = name if argument == "labels" and name in subject.variables else subject.name
            if key in choices[argument]:
                raise InputError(f"{argument}= names {key!r} twice, once as {name!r}. Keep one.")
            if argument == "levels":
                choices[argument][key] = _read_levels(design, subject, name, wish)
            elif argument == "at":
                choices[argument][key] = _read_points(design, subject, wish)
            else:
                choices[argument][key] = str(wish) if argument == "labels" else _read_step(subject, wish)
    return Choices(**choices)


def _check_name(argument: str, name: str, subject: Characteristic) -> None:
    """A wish about log(x) must not be taken for one about x, nor the other way round."""
    if not subject.derived and subject.levels is None and name != subject.name:
        raise InputError(
            f"{argument}= names {name!r}, but a table shows {subject.name!r} itself, in its own units. "
            f"Name {subject.name!r} there."
        )
    if subject.derived and name != subject.name and argument in ("per", "at"):
        advice = (
            f"Name {subject.name!r} to give its own values" if subject.levels is None else "Its levels are all shown"
        )
        raise InputError(f"{argument}= cannot act on {name!r}, which is in the model only as {subject.name}. {advice}.")


def _read_levels(design: Design, subject: Characteristic, name: str, names: Any) -> dict[int, str]:
    if subject.levels is None or not isinstance(names, Mapping):
        raise InputError(f"levels takes a dict of labels for a factor or an indicator, which {subject.name!r} must be.")
    codes = codes_of(design, name)
    if subject.derived and name != subject.name:
        own = as_column(name, design.source.variables[name]).coded().levels
        if any(not isinstance(level, bool) and find_level(level, own, name, codes) is not None for level in names):
            raise InputError(
                f"levels= has values of {name!r}, but the rows are the levels of {subject.name}. Name those, as in "
                f"{ {subject.name: {subject.levels[0]: 'a label'}}!r}."
            )
    codes = None if subject.derived else codes_of(design, subject.name)
    return {level_position(level, subject.levels, subject.name, codes): str(text) for level, text in names.items()}


def _read_step(subject: Characteristic, step: Any) -> float:
    name = subject.name
    if not subject.straight:
        advice = "Its levels are all shown" if subject.levels else "Choose the values to compare with at="
        raise InputError(f"per= is for a continuous covariate with a linear effect, which {name!r} is not. {advice}.")
    if subject.straight.logarithmic:
        fold = re.fullmatch(r"\s*(\d*\.?\d+)[- ]?fold\s*", str(step))
        if not fold or float(fold[1]) in (0, 1):
            raise InputError(
                f"{name!r} is in the model as {subject.texts[0]}, so no one odds ratio holds per {step!s:.60}. Give a "
                "factor such as '10-fold' in per=, or the values to compare in at=."
            )
        return float(fold[1])
    (value, *more) = _numbers("per", subject, step)
    if more or not value:
        raise InputError(f"per needs one number other than zero for {name!r}, but it has {step!r:.60}.")
    return value


def _read_points(design: Design, subject: Characteristic, points: Any) -> list[float]:
    if subject.levels is not None:
        raise InputError(f"at= is for continuous covariates, but {subject.name!r} has levels, which are all shown.")
    if isinstance(points, list | tuple | str):
        points = [own_value(design, subject.name, point) for point in ([points] if isinstance(points, str) else points)]
    return list(dict.fromkeys(_numbers("at", subject, points)))


def _numbers(argument: str, subject: Characteristic, given: Any) -> list[float]:
    try:
        numbers = np.atleast_1d(np.asarray(given, dtype=float))
    except (TypeError, ValueError):
        numbers = np.array([np.nan])
    if numbers.ndim != 1 or not len(numbers) or not np.isfinite(numbers).all():
        raise InputError(f"{argument} needs finite numbers for {subject.name!r}, but it has {given!r:.60}.")
    return [float(number) for number in numbers]
