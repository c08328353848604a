"""A formula as terms, their factors and the columns that those read."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any, NamedTuple, TypeVar

from certlogit._base.errors import InputError
from certlogit._design.formula.advice import QUOTED, formula_hint, name_hint
from certlogit._design.formula.dot import check_dotted, numbers_rows
from certlogit._design.formula.syntax import AbsentTermError, read_code, replace_code
from certlogit._design.levels import quoted
from certlogit._design.table import Table

_ALIAS = re.compile(r"_term\d+_")


class Expression(NamedTuple):
    """A factor of a term: a column, or Python code in which `bindings` gives the column behind each name."""

    text: str  # its name in results
    code: str | None
    bindings: tuple[tuple[str, str], ...]
    typed: str  # as the user wrote it, for messages

    @classmethod
    def of_column(cls, name: str) -> "Expression":
        return cls(name, None, ((name, name),), name)

    @classmethod
    def of_code(cls, typed: str) -> "Expression":
        return cls(*read_code(typed), typed)

    @property
    def variables(self) -> list[str]:
        return list(dict.fromkeys(name for _, name in self.bindings))


Product = tuple[Expression, ...]  # empty for the intercept


class ParsedFormula(NamedTuple):
    outcome: Expression
    terms: tuple[Product, ...]
    dotted: tuple[str, ...] = ()  # the columns that only a dot brought in
    notes: tuple[str, ...] = ()

    @property
    def variables(self) -> list[str]:
        return variables_of([(self.outcome,), *self.terms])


Parsed = TypeVar("Parsed", ParsedFormula, Expression)


def variables_of(terms: Iterable[Product]) -> list[str]:
    return list(dict.fromkeys(name for term in terms for factor in term for name in factor.variables))


def mentioned_names(formula: str) -> list[str]:
    """All that may name a column, for finding a file's header before any name is known."""
    bare = re.sub(QUOTED, "+", formula)
    phrases = [phrase.strip() for phrase in re.split(r"[~+*:]", bare)]
    words = re.findall(r"(?<![\w.])[^\W\d][\w.]*+(?!\()", bare)
    return [name for name in dict.fromkeys([*re.findall(r"`([^`]*)`", formula), *phrases, *words]) if name]


def parse_formula(formula: str, table: Table, reserved: Iterable[str]) -> ParsedFormula:
    """`reserved` holds the columns and expressions that arguments name, which a dot leaves out."""
    taken = set()
    if _has_dot(formula):
        for given in reserved:
            with suppress(InputError):
                taken.update(parse_argument(given, table).variables)
    model = _parse_against(formula, table, taken)
    if numbering := [name for name in model.dotted if numbers_rows(table, name)]:
        notes = tuple(f"The dot leaves out {name!r}, which only numbers the rows." for name in numbering)
        model = _parse_against(formula, table, {*taken, *numbering})._replace(notes=notes)
    for name in model.dotted:
        check_dotted(table, name)
    return model


def parse_argument(given: str, table: Table) -> Expression:
    """The name of a column, or an expression in the columns."""
    if given not in table:
        try:
            expression = _either_way(Expression.of_code, given, table)
        except InputError:
            if re.search(r"[(*/+^]", given):
                raise
        else:
            if all(name in table for name in expression.variables) or re.search(r"[(*/+]", given):
                return expression
    return Expression.of_column(given)


def _has_dot(formula: str) -> bool:
    return "." in formula and bool(re.search(r"(?<![\w.)\]])\.(?![\w.])", re.sub(QUOTED, "_", formula)))


def _parse_against(formula: str, table: Table, taken: set[str]) -> ParsedFormula:
    dot = tuple(name for name in table.names if name not in taken) if _has_dot(formula) else ()
    try:
        model = _either_way(partial(_parse, typed=formula, dot=dot, left_out=frozenset(taken)), formula, table)
    except AbsentTermError as error:
        raise InputError(_absent_term(formula, error, table)) from None
    for name in model.variables:
        if name not in table and (hint := name_hint(name)):
            raise InputError(f"The data have no column {name!r}. {hint}")
    return model


def _either_way(parse: Callable[[str], Parsed], text: str, table: Table) -> Parsed:
    """Parse it as written or, where that names no columns of the data, with their names quoted."""
    # tumor.size is a column, not the size of the column tumor.
    dotted = [name for name in re.findall(r"(?<![\w.])[^\W\d]\w*\.[\w.]*+(?!\()", text) if name in table]
    with suppress(InputError):
        parsed = parse(_quote_names(text, dotted))
        if all(name in table for name in parsed.variables):
            return parsed
    return parse(_quote_names(text, table.names))


def _quote_names(formula: str, names: list[str]) -> str:
    awkward = [name for name in names if name in formula and quoted(name) != name and re.search(r"[^\W\d]", name)]
    if not awkward:
        return formula
    choices = "|".join(map(re.escape, sorted(awkward, key=len, reverse=True)))
    return re.sub(rf"(?<![\w.])({choices})(?![\w.])|{QUOTED}", lambda m: f"`{m[1]}`" if m[1] else m[0], formula)


def _absent_term(formula: str, error: AbsentTermError, table: Table) -> str:
    removed, ends = ":".join(error.removed), [name.strip("`") for name in error.before + error.removed]
    found = f"In {formula!r}, the minus sign would remove {removed}, which is not a term of the model before it."
    if len(error.removed) == 1 and not error.number and re.fullmatch(r"[\w.]+|`.*`", removed) and ends[-1] not in table:
        table.column(ends[-1])  # says that there is no such column, and offers the closest
    if len(ends) != 2 or not error.before:
        return f"{found} Take it out of the formula, or write it as it is written there."
    advice = f"For the difference, write I({error.before[0]} - {removed})."
    if set(ends) <= set(table.names) and (run := table.names[table.names.index(ends[0]) : table.names.index(ends[1])]):
        advice += f" For a range of columns, name each: {' + '.join(map(quoted, [*run, ends[1]]))}."
    return f"{found} {advice}"


@lru_cache(maxsize=128)
def _parse(formula: str, typed: str, dot: tuple[str, ...], left_out: frozenset[str]) -> ParsedFormula:
    from formulaic import SimpleFormula

    codes: dict[str, Expression] = {}  # by alias
    bare = replace_code(formula, partial(_alias, codes))
    parsed = _parse_terms(bare, typed, dot, left_out, codes)
    sides = [getattr(parsed, side, None) for side in ("lhs", "rhs")]
    left, right = (side if isinstance(side, SimpleFormula) else None for side in sides)
    one_outcome = (
        left is not None and len(left) == 1 and [f.eval_method.value == "literal" for f in left[0].factors] == [False]
    )
    if left is None or right is None or not one_outcome or formula.rstrip().endswith("~"):
        raise InputError(
            f"The formula must have one outcome, a ~ and the terms, like 'y ~ x + g', but it is {typed!r}."
            + f" {formula_hint(bare)}" * ("|" in bare)
        )

    def expression(factor: Any) -> Expression:
        return codes.get(factor.expr) or Expression.of_column(factor.expr)

    outcome = expression(left[0].factors[0])
    terms = [tuple(expression(f) for f in term.factors if f.eval_method.value != "literal") for term in right]
    if read := set(outcome.variables) & set(dot):
        return _parse(formula, typed, tuple(name for name in dot if name not in read), left_out | read)
    if (outcome,) in terms:
        raise InputError(f"The outcome {outcome.typed!r} is on both sides of the formula. Take it off the right.")
    named = {name.strip("`") for name in re.findall(r"`[^`]*`|[\w.]+", bare)}
    used = {factor.text for term in terms for factor in term if factor.code is None}
    return ParsedFormula(outcome, tuple(dict.fromkeys(terms)), tuple(n for n in dot if n in used and n not in named))


def _alias(codes: dict[str, Expression], typed: str) -> str:
    """A plain name for some code, the same for each way of spacing it."""
    new = Expression.of_code(typed)
    if [quoted(name) for name in new.variables] == [new.text]:
        return new.text
    alias = next((alias for alias, known in codes.items() if known.text == new.text), f"_term{len(codes)}_")
    codes.setdefault(alias, new)
    return alias


def _parse_terms(
    bare: str, typed: str, dot: tuple[str, ...], left_out: frozenset[str], codes: dict[str, Expression]
) -> Any:
    from formulaic.errors import FormulaicError

    from certlogit._design.formula.operators import parse

    def restored(text: str) -> str:
        return _ALIAS.sub(lambda match: re.sub(r"^{(.*)}$", r"I(\1)", codes[match[0]].typed), text)

    signs = re.sub(QUOTED, "_", bare)
    _check_signs(signs, typed)
    try:
        return parse(bare, dot, left_out)
    except AbsentTermError as error:
        before = [restored(quoted(name)) for name in error.before]
        removed = error.removed if error.number else [restored(quoted(name)) for name in error.removed]
        raise AbsentTermError(before, removed, error.number) from None
    except InputError as error:
        raise InputError(f"Cannot use the formula {typed!r}. {restored(str(error))}") from None
    except (FormulaicError, SyntaxError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        reason = restored(re.split(r"\n| \(tip", str(error))[0].rstrip("."))
        raise InputError(f"Cannot read the formula {typed!r}: {reason}. {formula_hint(signs)}") from error


def _check_signs(signs: str, typed: str) -> None:
    """Refuse what formulaic's tokeniser would turn into something else before any operator sees it."""
    left, tilde, _ = signs.partition("~")
    if tilde and re.search(r"[-+*:/<>=&]", left):
        outcome = typed.partition("~")[0].strip()
        advice = f"To compute it, write I({outcome}) on the left."
        if re.fullmatch(r"[^/]*/[\w\s]*", left):
            successes, _, trials = (part.strip() for part in outcome.rpartition("/"))
            advice = f"For a proportion, write {successes} on the left and give trials={trials!r}."
        raise InputError(f"The formula must have one outcome, but {typed!r} has {outcome}. {advice}")
    if re.search(r"-\s*-", signs):
        raise InputError(f"Cannot read the two minus signs in {typed!r}. For a range of columns, name each, with +.")
    for match in re.finditer(r"(?<![\w.])0(?![\w.])|-\s*1(?![\w.])", signs):
        before = signs[: match.start()]
        if before.count("(") > before.count(")"):
            raise InputError(
                f"In {typed!r}, {match[0]} stands inside brackets. To leave out the intercept, write 0 + just after "
                "the ~. Put arithmetic inside I(), as in I(x - 1)."
            )
