"""Labels and their codes in an expression: each constant is matched with a level, once, when the model is fitted."""

import ast
import re
from collections.abc import Mapping
from typing import Any

from certlogit._base.arrays import Ints
from certlogit._base.errors import InputError
from certlogit._design.columns import Column
from certlogit._design.formula.vocabulary import Vocabulary
from certlogit._design.levels import choices, find_level, folded, level_listing, quoted, stray_cell
from certlogit._design.numerals import as_numbers, check_one_scale, check_text_order, other_numbers

CODES = "_codes_of_"  # before the name of a labelled column, where it stands for its codes
COMPARE = "_compare_"
_SIGNS = {"eq": ast.Eq, "ne": ast.NotEq, "lt": ast.Lt, "le": ast.LtE, "gt": ast.Gt, "ge": ast.GtE}
_NUMPY = {"equal": "eq", "not_equal": "ne", "less": "lt", "less_equal": "le", "greater": "gt", "greater_equal": "ge"}
_VARIES = object()


class LabelResolver(ast.NodeTransformer):
    """A labelled column becomes its codes, except where it is a factor or is used as text.

    A comparison that is not between a column and constants is left to `COMPARE`, which sees the values.
    """

    def __init__(self, typed: str, inputs: Mapping[str, Column], rows: Ints) -> None:
        self.typed, self.inputs, self.rows = typed, inputs, rows
        self.vocabularies = {a: Vocabulary.of(c) for a, c in inputs.items() if c.kind == "category" or c.codes}
        self.notes: list[str] = []
        self.measured: set[str] = set()  # the columns whose labels are turned into numbers

    def as_labels(self, node: ast.expr) -> ast.expr:
        """The node, in a place where a column keeps its labels."""
        return node if self.alias(node) else self.visit(node)

    def alias(self, node: ast.expr) -> str | None:
        """The column that a node is, if it is one."""
        while isinstance(node, ast.Call) and ast.unparse(node.func) == "I" and len(node.args) == 1:
            node = node.args[0]
        return node.id if isinstance(node, ast.Name) and node.id in self.inputs else None

    def _labelled(self, node: ast.expr) -> Column | None:
        column = self.inputs.get(self.alias(node) or "")
        return column if column is not None and column.codes and column.kind != "number" else None

    def _codes(self, node: ast.expr) -> ast.expr:
        return ast.Name(f"{CODES}{self.alias(node)}", ast.Load()) if self._labelled(node) else node

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if column := self._labelled(node):
            check_one_scale(self.typed, column)
        return self._noted_codes(node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        """`1 * x` asks for the codes of x. Text that is multiplied would be repeated."""
        if isinstance(node.op, ast.Mult):
            for column in filter(None, (self.inputs.get(self.alias(side) or "") for side in (node.left, node.right))):
                if column.kind == "text" and not column.codes:
                    reason = stray_cell(column, self.rows) or f"{column.name!r} holds text. {as_numbers(column)}"
                    raise InputError(f"Cannot compute {self.typed}: {reason}.")
            if _constant(node.left) == 1 and self._labelled(node.right):
                return ast.BinOp(node.left, node.op, self._noted_codes(node.right))
        return self.generic_visit(node)

    def _noted_codes(self, node: ast.expr) -> ast.expr:
        if column := self._labelled(node):
            self.notes.append(
                f"In {self.typed}, {column.name} stands for its codes: {level_listing(column.levels, column.codes)}."
            )
        return self._codes(node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        node.value = self.as_labels(node.value) if node.attr in ("str", "cat") else self.visit(node.value)
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        sign = next((name for name, op in _SIGNS.items() if type(node.ops[0]) is op), None)
        if sign is None or len(node.ops) > 1:  # inside a lambda
            self.generic_visit(node)
            return node
        left, right = node.left, node.comparators[0]
        ordered = sign not in ("eq", "ne")
        if (alias := self.alias(left)) and (value := _constant(right)) is not _VARIES:
            return ast.Compare(self._codes(left), node.ops, [ast.Constant(self._match(alias, value, ordered))])
        if (alias := self.alias(right)) and (value := _constant(left)) is not _VARIES:
            return ast.Compare(ast.Constant(self._match(alias, value, ordered)), node.ops, [self._codes(right)])
        return _call(COMPARE, ast.Constant(sign), *self._pair(left, right))

    def _pair(self, left: ast.expr, right: ast.expr) -> list[ast.expr]:
        """Two sides, of which neither is a column beside a constant."""
        one, other = (self.inputs.get(self.alias(side) or "") for side in (left, right))
        if one is None or other is None or "number" in (one.kind, other.kind):
            return [self.visit(left), self.visit(right)]
        if not (one.codes and other.codes):
            plain = "text" in (one.kind, other.kind)
            return [_as_objects(side) if plain else side for side in (left, right)]
        theirs = {folded(label): code for label, code in other.codes.items()}
        if any(theirs.get(folded(label), code) != code for label, code in one.codes.items()):
            raise InputError(
                f"In {self.typed}, {one.name!r} and {other.name!r} have different codes for the same label. Write "
                f"{quoted(one.name)}.astype(str) == {quoted(other.name)}.astype(str) to compare their labels."
            )
        return [self._codes(left), self._codes(right)]

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name, arguments = ast.unparse(node.func), node.args
        if name == "C" and arguments:
            node.args = [self.as_labels(arguments[0]), *arguments[1:]]
            return node
        if name == "np.where" and any(map(_has_text, arguments[1:])):
            node.args = [self.visit(arguments[0]), *map(self.as_labels, arguments[1:])]
            return node
        if not isinstance(node.func, ast.Attribute):
            return self.generic_visit(node)
        method, operands = node.func.attr, arguments if name.startswith("np.") else [node.func.value, *arguments]
        if (sign := _NUMPY.get(method, method)) in _SIGNS and len(operands) == 2:
            return self.visit_Compare(ast.Compare(operands[0], [_SIGNS[sign]()], operands[1:]))
        if len(operands) < 2 or not (handle := getattr(self, f"_call_{method}", None)):
            return self.generic_visit(node)
        operands = handle(*operands)
        if name.startswith("np."):
            node.args = operands
        else:
            node.func.value, *node.args = operands
        return node

    def _call_isin(self, subject: ast.expr, among: ast.expr, *rest: ast.expr) -> list[ast.expr]:
        if (alias := self.alias(subject)) and isinstance(values := _constant(among), list | tuple | set):
            matched = [self._match(alias, value, False) for value in values]
            return [self._codes(subject), _literal(matched), *rest]
        among = self.visit(among)
        return [_call(COMPARE, ast.Constant("among"), self.visit(subject), among), among, *rest]

    def _call_between(self, subject: ast.expr, *ends: ast.expr) -> list[ast.expr]:
        if (alias := self.alias(subject)) and _VARIES not in (values := list(map(_constant, ends[:2]))):
            return [self._codes(subject), *(_literal(self._match(alias, v, True)) for v in values), *ends[2:]]
        return list(map(self.visit, (subject, *ends)))

    def _call_astype(self, subject: ast.expr, kind: ast.expr) -> list[ast.expr]:
        if ast.unparse(kind).strip("'") in ("str", "string", "object", "category"):
            return [self.as_labels(subject), kind]
        as_text = isinstance(subject, ast.Call) and isinstance(subject.func, ast.Attribute) and subject.func
        if as_text and as_text.attr == "astype" and (column := self._labelled(as_text.value)) and other_numbers(column):
            self.measured.add(ast.unparse(as_text.value))
        return [self.visit(subject), kind]

    def _call_map(self, subject: ast.expr, table: ast.expr, *rest: ast.expr) -> list[ast.expr]:
        alias, mapping = self.alias(subject), _constant(table)
        if not alias or not isinstance(mapping, dict):
            return self._call_apply(subject, table, *rest)
        # A key that is no level does no harm, since a level without a key is then undefined.
        known = Vocabulary.of(self.inputs[alias])
        return self._recoded(alias, {k: v for k, v in mapping.items() if known.kind == "number" or known.has(k)})

    def _call_replace(self, subject: ast.expr, *arguments: ast.expr) -> list[ast.expr]:
        alias, (old, *new) = self.alias(subject), map(_constant, arguments)
        if not alias or _VARIES in (old, *new) or not (new or isinstance(old, dict)):
            return list(map(self.visit, (subject, *arguments)))
        if new:
            old = old if isinstance(old, list) else [old]
            old = dict(zip(old, new[0] if isinstance(new[0], list) else new * len(old), strict=True))
        subject, table = self._recoded(alias, old)
        return [_as_objects(subject) if self.inputs[alias].kind == "category" else subject, table]

    def _recoded(self, alias: str, mapping: dict[Any, Any]) -> list[ast.expr]:
        subject, column = ast.Name(alias, ast.Load()), self.inputs[alias]
        table = {self._match(alias, key, False): value for key, value in mapping.items()}
        if not any(isinstance(value, str) for value in table.values()):
            unlabelled = column.kind == "category" and not column.codes  # mapped categories would stay a factor
            return [_as_objects(subject) if unlabelled else self._codes(subject), _literal(table)]
        if self._labelled(subject) and column.codes:
            table = {label: table[code] for label, code in column.codes.items() if code in table}
        return [subject, _literal(table)]

    def _call_apply(self, subject: ast.expr, *arguments: ast.expr) -> list[ast.expr]:
        if not (alias := self.alias(subject)) or not any(map(_has_text, arguments)):
            return list(map(self.visit, (subject, *arguments)))
        for node in ast.walk(arguments[0]):
            if isinstance(node, ast.Compare) and isinstance(node.left, ast.Name) and _has_text(node.comparators[0]):
                value = _constant(node.comparators[0])
                for each in [value] if isinstance(value, str) else () if value is _VARIES else value:
                    if each not in self.inputs[alias].levels:
                        raise self._no_level(self.inputs[alias], each)
        return [subject, *arguments]

    def _call_where(self, *operands: ast.expr) -> list[ast.expr]:
        if len(operands) == 3 and isinstance(_constant(operands[2]), str):
            return [_as_objects(self.as_labels(operands[0])), self.visit(operands[1]), operands[2]]
        return list(map(self.visit, operands))

    _call_mask = _call_where

    def _match(self, alias: str, value: Any, ordered: bool) -> Any:
        """What to compare the column with: a code if it has codes, and otherwise a level as it is spelt there."""
        column = self.inputs[alias]
        if not isinstance(value, str | int | float):
            raise InputError(f"In {self.typed}, {column.name!r} can be compared with a number or a label, not {value}.")
        if column.kind == "date" or (column.kind == "number" and not isinstance(value, str)):
            return value
        if column.kind == "number" and not column.codes:
            example = "True" if column.values.dtype == bool else f"{column.values[0]:g}"
            raise InputError(
                f"In {self.typed}, {column.name!r} holds numbers, which cannot be compared with the text {value!r}. "
                f"Write a value without quotes, such as {example}."
            )
        if column.codes:
            return self._match_code(column, column.codes, value, ordered)
        if ordered and column.kind == "text" and not isinstance(value, str):
            found = stray_cell(column, self.rows) or f"{column.name!r} holds text: {level_listing(column.levels)}"
            raise InputError(f"In {self.typed}, text cannot be ordered by the number {value}. {found}.")
        if ordered and column.kind == "text":
            check_text_order(self.typed, column, str(value))
        if (
            ordered
            and column.kind == "text"
            and re.search(r"\d", str(value))
            and _shape(str(value)) in map(_shape, column.levels)
        ):
            return value  # a date or a diagnosis code may serve as a bound without occurring
        if alias not in self.vocabularies:
            self.vocabularies[alias] = Vocabulary.of(column)
            self.notes += self.vocabularies[alias].merged(column.name)
        known = self.vocabularies[alias]
        if not known.has(value):
            raise self._no_level(column, value)
        return known.levels[known.place(value, column.name)]

    def _match_code(self, column: Column, codes: Mapping[Any, float], value: Any, ordered: bool) -> float:
        at, numbers = find_level(value, list(codes), column.name, codes), list(codes.values())
        if ordered and not isinstance(value, str):
            check_one_scale(self.typed, column, value)
            if at is None and min(numbers) < value < max(numbers):
                return float(value)  # a threshold between two codes
        if at is None:
            raise self._no_level(column, value, "label or code")
        return numbers[at]

    def _no_level(self, column: Column, value: Any, what: str = "level") -> InputError:
        levels = list(column.codes or column.levels)
        return InputError(
            f"In {self.typed}, {column.name!r} has no {what} {value!r}. {choices(value, levels, column.codes)}"
        )


def _constant(node: ast.expr) -> Any:
    try:
        return None if ast.unparse(node) == "np.nan" else ast.literal_eval(node)
    except (ValueError, TypeError):
        return _VARIES


def _has_text(node: ast.AST) -> bool:
    return any(isinstance(each, ast.Constant) and isinstance(each.value, str) for each in ast.walk(node))


def _shape(text: str) -> str:
    return re.sub(r"[^\W\d]", "a", re.sub(r"\d", "0", text))


def _literal(value: Any) -> ast.expr:
    return ast.parse(repr(value), mode="eval").body


def _call(function: str, *arguments: Any) -> ast.expr:
    return ast.Call(ast.Name(function, ast.Load()), list(arguments), [])


def _as_objects(node: ast.expr) -> ast.expr:
    return ast.Call(ast.Attribute(node, "astype", ast.Load()), [ast.Constant("object")], [])
