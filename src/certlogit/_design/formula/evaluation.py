"""Running an expression's code, so that it gives for any rows what it gave for the rows of the model."""

import ast
import operator
import warnings
from functools import cache, lru_cache, partial
from types import CodeType
from typing import Any, NamedTuple

import numpy as np

from certlogit._base.text import count
from certlogit._design.formula.labels import COMPARE
from certlogit._design.levels import choices

SUMMARIES, TRANSFORMS = "summaries", "transforms"  # the keys of what is learnt, in a factor's state
_ROW_FUNCTIONS = {"C", "I", "abs", "round", "np.where", "np.clip", "np.isin", "np.digitize", COMPARE}
_ROW_METHODS = {"astype", "between", "clip", "isin", "round"}
_LOGICAL = ("logical_", "bitwise_", "invert")


class Declared(NamedTuple):
    """What C(...) says of a factor."""

    data: Any
    contrasts: Any = None
    levels: Any = None


class Run:
    """One evaluation. Transforms and summaries learn into an empty `state` and replay a filled one."""

    def __init__(self, state: dict[str, Any], length: int, learning: bool) -> None:
        self.state, self.length, self.learning = state, length, learning
        self.rowwise = True  # nothing was called that could look at other rows

    def __call__(self, code: str, series: dict[str, Any]) -> Any:
        summaries, transforms = self.state.setdefault(SUMMARIES, {}), self.state.setdefault(TRANSFORMS, {})
        helpers = {"_summaries_": summaries, "_states_": transforms, "_remember_": self._remember}
        helpers |= {COMPARE: partial(_compare, self.learning), "_number_": _number, "_truth_": _truth}
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            return eval(_compiled(code), functions() | helpers | series)

    def _remember(self, call: int, result: Any) -> Any:
        """Keep a summary of the model's data, such as x.mean(), for when new rows are coded."""
        summary = np.isscalar(result) or (hasattr(result, "shape") and result.shape[:1] != (self.length,))
        if summary and self.learning:
            self.state[SUMMARIES][call] = result
        self.rowwise &= summary
        return result


@cache
def functions() -> dict[str, Any]:
    from formulaic.transforms import TRANSFORMS, stateful_transform

    ours = {"C": Declared, "poly": stateful_transform(_poly), "exp10": partial(np.power, 10.0)}
    return dict(TRANSFORMS) | ours | {"sqrt": np.sqrt, "log1p": np.log1p}


def _poly(x: Any, degree: int = 1, raw: bool = False, _state: Any = None) -> Any:
    from formulaic.transforms import poly

    # Beyond this the columns would be rounding errors, scaled up to unit length.
    if not raw and not _state and degree >= (distinct := len(np.unique(x))):
        raise ValueError(f"the degree must be less than the number of different values, which is {distinct}")
    return poly(x, degree, raw, _state=_state)


@lru_cache(maxsize=256)
def _compiled(code: str) -> CodeType:
    return compile(ast.unparse(_Careful().visit(ast.parse(code, mode="eval"))), "<formula>", "eval")


class _Careful(ast.NodeTransformer):
    """Mends the ways in which plain NumPy would give a wrong column without a word."""

    def __init__(self) -> None:
        self.calls = 0

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        """The sum of two booleans is a count, not their logical or; and 0 and 1 serve as false and true."""
        self.generic_visit(node)
        if not isinstance(node.op, ast.Mult):
            helper = "_truth_" if isinstance(node.op, ast.BitAnd | ast.BitOr) else "_number_"
            node.left, node.right = _filled(f"{helper}(%s)", node.left), _filled(f"{helper}(%s)", node.right)
        return node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        node.operand = _filled("_truth_(%s)" if isinstance(node.op, ast.Invert) else "_number_(%s)", node.operand)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = ast.unparse(node.func)
        function = getattr(np, name[3:], None) if name.startswith("np.") else functions().get(name)
        method = node.func.attr if isinstance(node.func, ast.Attribute) else ""
        node.args = list(map(self.visit, node.args))
        node.keywords = list(map(self.visit, node.keywords))
        if isinstance(node.func, ast.Attribute):
            node.func.value = self.visit(node.func.value)
        if getattr(function, "__is_stateful_transform__", False):
            node.keywords.append(ast.keyword("_state", _filled(f"_states_.setdefault({self._next()}, {{}})")))
        elif isinstance(function, np.ufunc):
            if len(node.args) > function.nin:  # NumPy would write the result into the next one
                raise ValueError(f"{name} takes {count(function.nin, 'argument')}")
            if not method.startswith(_LOGICAL):  # the exponential of a boolean has half precision
                node.args = [_filled("_number_(%s)", argument) for argument in node.args]
        elif name not in _ROW_FUNCTIONS and method not in _ROW_METHODS and not name.startswith("contr."):
            return self._remembered(node)
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        return self._remembered(self.generic_visit(node))

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        passing = node.attr in ("str", "dt", "iloc", "loc", "iat", "at") or ast.unparse(node.value) in ("np", "contr")
        return node if passing else self._remembered(node)

    def visit_Lambda(self, node: ast.AST) -> ast.AST:
        return node  # what it gives for one value is no summary

    def visit_ListComp(self, node: ast.AST) -> ast.AST:
        return self._remembered(node)

    visit_GeneratorExp = visit_Lambda

    def _remembered(self, node: ast.AST) -> ast.expr:
        call = self._next()
        return _filled(f"_summaries_[{call}] if {call} in _summaries_ else _remember_({call}, %s)", node)

    def _next(self) -> int:
        self.calls += 1
        return self.calls


def _filled(template: str, *nodes: ast.AST) -> ast.expr:
    """Code that is only ever printed, so a name can carry it."""
    return ast.Name(f"({template % tuple(map(ast.unparse, nodes))})")


def _number(value: Any) -> Any:
    return value.astype(float) if getattr(value, "dtype", None) == np.dtype(bool) else value


def _truth(value: Any) -> Any:
    if getattr(value, "dtype", None) == np.dtype(bool):
        return value
    if not np.isin(np.asarray(value), (0, 1)).all():
        raise ValueError("&, | and ~ take true and false, or 0 and 1. Write a comparison on each side, such as x > 0")
    return value == 1


def _compare(learning: bool, sign: str, left: Any, right: Any) -> Any:
    """Compare computed values, unless the answer would be the same in every row for a wrong type or spelling.

    For the sign "among", it checks the same and gives `left`.
    """
    sides = [np.asarray(list(side) if isinstance(side, set) else side).ravel() for side in (left, right)]
    texts = [side.size > 0 and isinstance(side[0], str) for side in sides]
    if texts[0] != texts[1] and all(side.size for side in sides):
        text, other = sides if texts[0] else sides[::-1]
        if other.dtype.kind in "biuf":
            raise ValueError(f"it compares text, such as {str(text[0])!r}, with a number, such as {other[0]:g}")
    if learning and all(texts) and sign in ("eq", "ne", "among") and np.ndim(left) + np.ndim(right):
        values, constants = sides[::-1] if isinstance(left, str) else sides
        if sign == "among" or isinstance(left, str) or isinstance(right, str):
            seen = sorted(set(map(str, values)))
            for constant in sorted(set(map(str, constants)).difference(seen)):
                raise ValueError(f"what is compared with {constant!r} never has that value. {choices(constant, seen)}")
    return left if sign == "among" else getattr(operator, sign)(left, right)
