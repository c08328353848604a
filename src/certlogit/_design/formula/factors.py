"""What is learnt of each factor from the rows used, and the columns that it then gives for any rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from certlogit._base.arguments import suggestion
from certlogit._base.arrays import Ints
from certlogit._base.errors import InputError, LimitError
from certlogit._design.columns import Column, check_range
from certlogit._design.formula.evaluation import Declared
from certlogit._design.formula.expressions import evaluate, require_rowwise
from certlogit._design.formula.parsing import Expression
from certlogit._design.formula.vocabulary import Vocabulary
from certlogit._design.levels import (
    Codes,
    check_identifier,
    check_text,
    check_unambiguous,
    find_level,
    level_listing,
    level_position,
    merge_spellings,
    quoted,
    reordered,
    require_numbers,
)

MOST_COLUMNS = 1000
_SPLINES = ("bs(", "cc(", "cr(", "cs(")


@dataclass(frozen=True)
class Factor:
    expression: Expression
    levels: tuple[Any, ...] | None = None  # None for numbers
    contrasts: Any = None  # formulaic's; None compares each level with the first
    state: dict[str, Any] = field(default_factory=dict)
    size: int = 1  # the number of numeric columns
    codes: Codes = None
    spans_constant: bool = False  # its numeric columns add up to one, as a spline's may

    @property
    def pieces(self) -> int | None:
        """The number of its columns that add up to a constant: a factor's levels, or a spline's whole basis."""
        return len(self.levels) if self.levels is not None else self.size if self.spans_constant else None

    def width(self, reduced: bool) -> int:
        if self.levels is None:
            return self.size - reduced
        return len(self.code([Column("", np.zeros(0, np.intp))], reduced))

    def replay(self, variables: Mapping[str, Column], rows: Ints) -> list[Column]:
        require_rowwise(self.expression, self.state)
        columns = evaluate(self.expression, variables, rows, self.state).columns
        if self.levels is None and self.codes:
            columns = [Vocabulary("number", (), self.codes).conform(columns[0])]
        if self.levels is None:
            for column in columns:
                require_numbers(column, rows, "As in the data of the model, its values")
                check_range(column.name, column.floats(), rows)
            return columns
        column = columns[0].coded()
        places = [level_position(level, self.levels, self.expression.text, self.codes) for level in column.levels]
        return [column._replace(values=np.array(places)[column.values], levels=self.levels)]

    def code(self, columns: list[Column], reduced: bool) -> list[tuple[str, NDArray[Any]]]:
        """Named columns; a reduced factor leaves room for the term that it is compared with."""
        text, levels = self.expression.text, self.levels
        if levels is None:
            return [(column.name, column.values) for column in columns[: len(columns) - reduced]]
        codes = columns[0].values
        # As in R, a factor that has no term to be compared with gets a column for each level.
        given = getattr(self.contrasts, "contrasts", None)
        too_few = not reduced and given is not None and given.shape[1] < len(levels)
        if self.contrasts is None or len(levels) == 1 or too_few:
            mark = "T." * reduced
            return [(f"{text}[{mark}{levels[code]}]", codes == code) for code in range(reduced, len(levels))]
        try:
            coding = self.contrasts.get_coding_matrix(list(levels), reduced_rank=reduced)
        except (ValueError, TypeError) as error:
            raise InputError(
                f"The contrasts of {self.expression.typed} do not fit its {len(levels)} levels: {error}"
            ) from error
        form = self.contrasts.get_factor_format(levels, reduced_rank=reduced)
        return [(form.format(name=text, field=key), part.to_numpy(float)[codes]) for key, part in coding.items()]


@dataclass
class Learner:
    """Settles each factor's kind, levels and transforms."""

    given: Mapping[str, Column]
    variables: Mapping[str, Column]  # the same in the rows used
    rows: Ints
    reference: Mapping[str, Any]
    notes: list[str] = field(default_factory=list)
    _referenced: set[str] = field(default_factory=set)

    def learn(self, expression: Expression, observations: float) -> tuple[Factor, list[Column]]:
        state: dict[str, Any] = {}
        columns, declared, notes = evaluate(expression, self.variables, self.rows, state)
        self.notes += notes
        codes = columns[0].codes
        if len(columns) != 1 or (declared is None and columns[0].kind == "number"):
            for column in columns:
                require_numbers(column, self.rows, "A term with several columns")
                check_range(column.name, column.floats(), self.rows)
            spline = len(columns) > 1 and (expression.code or "").startswith(_SPLINES)
            spans = spline and np.allclose(sum(column.values for column in columns), 1, 0, 1e-9)
            return Factor(expression, None, None, state, len(columns), codes, spans), columns
        column = columns[0].coded()._replace(codes=codes)
        if declared is None:
            self._check_text(expression, column)
            check_identifier(column, self.rows, observations)
        column = merge_spellings(column, self.notes, insisted=declared is not None)
        check_width(len(column.levels) - 1, f"The factor {expression.text}")
        column, contrasts = _as_declared(column, declared, self.notes) if declared else (column, None)
        for key in {expression.text, *expression.variables[:1]} & set(self.reference):
            if contrasts is not None:
                raise InputError(f"{expression.typed} has its own contrasts, so reference= cannot set its baseline.")
            self._referenced.add(key)
            # The command line gives labels and codes alike as text, so quotes settle nothing here.
            level = self.reference[key]
            check_unambiguous(level, find_level(level, column.levels), column.levels, key, codes)
            column = _with_first(column, level)
        if len(column.levels) == 1:
            self.notes.append(f"{expression.text} has only the level {column.levels[0]!r} in the rows used.")
        return Factor(expression, column.levels, contrasts, state, codes=codes), [column]

    def _check_text(self, expression: Expression, column: Column) -> None:
        rows = self.rows
        if expression.code is None and column.kind == "text":
            # A stray cell makes text of its whole column, also from a row that is left out.
            whole = self.given[expression.text]
            rows = np.arange(len(whole.values)) if whole.missing is None else np.flatnonzero(~whole.missing)
            column = whole.take(rows).coded()
        check_text(column, rows)

    def check_references(self) -> None:
        for name in self.reference:
            if name in self._referenced:
                continue
            if name in self.variables and self.variables[name].kind != "number":
                raise InputError(
                    f"reference= names {name!r}, which the model has only inside an expression. Leave it out of "
                    f"reference=, or write {quoted(name)} alone for a factor."
                )
            if name in self.variables:
                raise InputError(f"reference= names {name!r}, which is numeric. Write C({quoted(name)}) for a factor.")
            hint = suggestion(name, list(self.variables)) if self.variables else ""
            raise InputError(f"reference= names {name!r}, which is not a factor of the model. {hint}".strip())


def check_width(columns: int, subject: str = "The model") -> None:
    if columns > MOST_COLUMNS:
        raise LimitError(
            f"{subject} needs at least {columns:,} columns, but the limit is {MOST_COLUMNS:,}. Use fewer terms or "
            "levels; matched sets go in strata=, and many predictors to be tested one by one in scan."
        )


def _with_first(column: Column, level: Any) -> Column:
    first = level_position(level, column.levels, column.name, column.codes)
    return reordered(column, [first, *(code for code in range(len(column.levels)) if code != first)])


def _in_given_order(column: Column, levels: Any, notes: list[str]) -> Column:
    found = [find_level(level, column.levels, column.name, column.codes) for level in levels]
    order = list(dict.fromkeys(code for code in found if code is not None))
    if extra := [level for code, level in enumerate(column.levels) if code not in order]:
        raise InputError(
            f"{column.name!r} has the value {extra[0]!r}, which is not among the levels given. "
            f"Its levels are {level_listing(column.levels, column.codes)}."
        )
    if absent := [level for level, code in zip(levels, found, strict=True) if code is None]:
        notes.append(f"Of the levels given for {column.name}, the rows used lack {level_listing(absent)}.")
    return reordered(column, order)


def _as_declared(column: Column, declared: Declared, notes: list[str]) -> tuple[Column, Any]:
    from formulaic.transforms.contrasts import Contrasts, CustomContrasts, SASContrasts, TreatmentContrasts

    if declared.levels is not None:
        if isinstance(declared.levels, str) or not np.iterable(declared.levels):
            raise InputError(f"The levels of {column.name} must be a list, but they are {declared.levels!r}.")
        column = _in_given_order(column, list(declared.levels), notes)
    contrasts = declared.contrasts() if isinstance(declared.contrasts, type) else declared.contrasts
    if isinstance(contrasts, TreatmentContrasts):
        usual = column.levels[-1 if isinstance(contrasts, SASContrasts) else 0]
        return _with_first(column, usual if contrasts.base is TreatmentContrasts().base else contrasts.base), None
    if contrasts is None or isinstance(contrasts, Contrasts):
        return column, contrasts
    try:
        if (custom := CustomContrasts(contrasts)).contrasts.ndim == 2:
            return column, custom
    except (ValueError, TypeError, IndexError):
        pass
    raise InputError(f"{contrasts!r} is not a contrast. Choose the baseline with reference=.")
