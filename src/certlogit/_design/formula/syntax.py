"""The code in a formula: where it stands, what it is called, and which columns it reads."""

import ast
import re
from collections.abc import Callable
from typing import NamedTuple

from certlogit._base.errors import InputError
from certlogit._design.formula.advice import QUOTED, check_functions, syntax_hint
from certlogit._design.levels import quoted

_MODULES = {"np", "contr"}
_TYPES = {"int", "float", "str", "bool", "object"}
_CONTRASTS = {"Treatment", "Sum", "Helmert", "Poly", "Diff"}


class Code(NamedTuple):
    text: str  # as formulaic would name it
    code: str
    bindings: tuple[tuple[str, str], ...]  # the column behind each name in the code


class AbsentTermError(InputError):
    """A minus sign stands before a term that the model does not have. Terms are lists of their factors."""

    def __init__(self, before: list[str], removed: list[str], number: bool) -> None:
        super().__init__("A minus sign removes a term that is not in the model.")
        self.before, self.removed, self.number = before, removed, number


def replace_code(formula: str, alias: Callable[[str], str]) -> str:
    """Put an alias for each call, subscript and {expression}. Brackets and signs in quoted text do not count."""
    pieces, done, start, depth = [], 0, None, 0
    for match in re.finditer(rf"{QUOTED}|[\w.]*[(\[]|{{|[}})\]](?:\.[^\W\d]\w*+(?![(\[]))*", formula):
        opens, closes = match[0][-1] in "([{", match[0][0] in ")]}"
        if start is None and opens and re.match(r"{|\.*[^\W\d]", match[0]):
            start = match.start()
        if start is not None:
            depth += opens - closes
            if closes and not depth and not re.match(r"(\.\w+)?[(\[]", formula[match.end() :]):
                pieces += [formula[done:start], f" {alias(formula[start : match.end()])} "]
                done, start = match.end(), None
    return "".join(pieces) + formula[done:]


def read_code(typed: str) -> Code:
    """Parse an expression, in which & and | bind less tightly than comparisons, as in R, Stata and SAS."""
    check_functions(typed)
    names: dict[str, str] = {}

    def translate(match: re.Match[str]) -> str:
        if match[0][0] == "`":
            return names.setdefault(match[0][1:-1], f"_quoted{len(names)}_")
        return {"&": " and ", "|": " or "}.get(match[0][0], match[0])

    source = typed[1:-1] if typed[0] == "{" and typed[-1] == "}" else typed
    source = re.sub(rf"{QUOTED}|&&?|\|\|?", translate, source)
    if "^" in re.sub(QUOTED, "", typed):
        mended = re.sub(rf"{QUOTED}|\^", lambda match: "**" if match[0] == "^" else match[0], typed)
        raise InputError(f"Cannot compute {typed}. Write ** for a power: {mended}.")
    try:
        tree = _Logic(typed).visit(ast.parse(f"({source})", mode="eval"))
    except (SyntaxError, RecursionError) as error:
        raise InputError(f"Cannot read the formula at {typed}. {syntax_hint(re.sub(QUOTED, '_', typed))}") from error
    restore = {alias: name for name, alias in names.items()}
    text = ast.unparse(_Brackets().visit(ast.parse(ast.unparse(tree), mode="eval")))
    text = re.sub(r"_quoted\d+_", lambda match: quoted(restore.get(match[0], match[0])), text)
    tree = _Lookups(restore).visit(tree)
    bindings = _bind(tree, restore)
    return Code(text, ast.unparse(tree), bindings)


def _bind(tree: ast.AST, restore: dict[str, str]) -> tuple[tuple[str, str], ...]:
    """Tell columns from functions by their place, and rename a column that has the name of one."""
    nodes = list(ast.walk(tree))
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    owners = [node.value for node in nodes if isinstance(node, ast.Attribute)]
    fixed = [call.func for call in calls] + [node for node in owners if getattr(node, "id", "") in _MODULES]
    for call in calls:
        if ast.unparse(call.func) == "C":
            options = [*call.args[1:], *(option.value for option in call.keywords)]
            fixed += [node for node in options if isinstance(node, ast.Name) and node.id in _CONTRASTS]
    names = [node for node in nodes if isinstance(node, ast.Name)]
    local = {node.id for node in names if isinstance(node.ctx, ast.Store)} | _TYPES
    local |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    taken = {node.id for node in names if node in fixed}
    bindings = {}
    for node in names:
        if node not in fixed and node.id not in local:
            name = restore.get(node.id, node.id)
            node.id = f"_column_{node.id}" if node.id in taken else node.id
            bindings[node.id] = name
    return tuple(bindings.items())


class _Logic(ast.NodeTransformer):
    """Python's words for logic, chained comparisons and `in`, as their forms for whole columns."""

    def __init__(self, typed: str) -> None:
        self.typed = typed

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        if any(isinstance(value, ast.Constant) for value in node.values):
            raise InputError(
                f"In {self.typed}, & or | stands beside a constant. Write each comparison in full, as in "
                "(x == 1) | (x == 2), or list the values, as in x.isin([1, 2])."
            )
        return _joined(list(map(self.visit, node.values)), ast.BitAnd() if type(node.op) is ast.And else ast.BitOr())

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        return ast.UnaryOp(ast.Invert() if type(node.op) is ast.Not else node.op, self.visit(node.operand))

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        rising, falling = (all(isinstance(op, way) for op in node.ops) for way in (ast.Lt | ast.LtE, ast.Gt | ast.GtE))
        if len(node.ops) > 1 and not (rising or falling):
            raise InputError(f"In {self.typed}, comparisons are chained. Put each in brackets, or join them with &.")
        operands = [self.visit(operand) for operand in (node.left, *node.comparators)]
        return _joined(list(map(self._pair, operands, node.ops, operands[1:])), ast.BitAnd())

    def _pair(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> ast.expr:
        if isinstance(op, ast.Is | ast.IsNot):
            raise InputError(f"In {self.typed}, write == or != to compare values.")
        if not isinstance(op, ast.In | ast.NotIn):
            return ast.Compare(left, [op], [right])
        among = ast.Call(ast.Attribute(left, "isin", ast.Load()), [right], [])
        return among if isinstance(op, ast.In) else ast.UnaryOp(ast.Invert(), among)

    def visit_Lambda(self, node: ast.expr) -> ast.expr:
        return node  # its values are single, and Python's logic suits them

    visit_ListComp = visit_GeneratorExp = visit_Lambda


def _joined(values: list[ast.expr], op: ast.operator) -> ast.expr:
    return values[0] if len(values) == 1 else ast.BinOp(_joined(values[:-1], op), op, values[-1])


class _Brackets(ast.NodeTransformer):
    """Keep the brackets of (a & b) == c in a term's name. Python has no need of them, but a formula has."""

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        node.left, *node.comparators = (
            ast.Name(f"({ast.unparse(side)})")
            if isinstance(side, ast.BinOp) and isinstance(side.op, ast.BitAnd | ast.BitOr)
            else side
            for side in (node.left, *node.comparators)
        )
        return node


class _Lookups(ast.NodeTransformer):
    """Q('name') is a column like any other."""

    def __init__(self, restore: dict[str, str]) -> None:
        self.restore = restore

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if ast.unparse(node.func) != "Q" or len(node.args) != 1 or not isinstance(node.args[0], ast.Constant):
            return self.generic_visit(node)
        name = str(node.args[0].value)
        alias = next((key for key, known in self.restore.items() if known == name), f"_quoted{len(self.restore)}_")
        self.restore[alias] = name
        return ast.Name(alias, ast.Load())
