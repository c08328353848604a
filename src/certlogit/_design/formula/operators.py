"""formulaic's parser with R's meaning for each operator, refusing what would drop or keep a term unnoticed."""

from collections.abc import Callable, Collection
from functools import partial, reduce
from operator import mul
from typing import Any

from formulaic import Formula
from formulaic.parser import DefaultFormulaParser, DefaultOperatorResolver
from formulaic.parser.types import Operator, OrderedSet

from certlogit._base.errors import InputError
from certlogit._design.formula.syntax import AbsentTermError
from certlogit._design.levels import quoted


def parse(formula: str, dot: tuple[str, ...], left_out: Collection[str]) -> Any:
    """`dot` holds the columns that . stands for, and `left_out` those that it does not, which may still be removed."""
    parser = DefaultFormulaParser(operator_resolver=_Operators(left_out))
    return Formula(formula, _parser=parser, _context={"__formulaic_variables_available__": dot})


class _Operators(DefaultOperatorResolver):  # type: ignore[misc]
    def __init__(self, left_out: Collection[str]) -> None:
        super().__init__()
        self.left_out = left_out

    @property
    def operators(self) -> list[Any]:
        usual = {(each.symbol, each.arity): each for each in super().operators}
        meanings: dict[tuple[str, int], Callable[..., Any]] = {("-", 2): self._remove, ("-", 1): _negate}
        meanings |= {(sign, 2): partial(_product, sign, usual[sign, 2]) for sign in "*/:"}
        meanings |= {(sign, 2): partial(_power, usual[sign, 2]) for sign in ("^", "**")}
        ours = [
            Operator(
                sign,
                arity=arity,
                precedence=usual[sign, arity].precedence,
                associativity=usual[sign, arity].associativity,
                fixity=usual[sign, arity].fixity,
                to_terms=meaning,
            )
            for (sign, arity), meaning in meanings.items()
        ]
        # As in R, %in% binds between * and :.
        ours.append(Operator("in", arity=2, precedence=250, associativity="left", to_terms=_within))
        replaced = {(each.symbol, each.arity) for each in ours}
        return [*ours, *(each for each in super().operators if (each.symbol, each.arity) not in replaced)]

    def _remove(self, left: Any, right: Any) -> Any:
        for term in right:
            if term not in left and str(term) != "1" and term.factors[0].expr not in self.left_out:
                raise AbsentTermError(_names(list(left)[-1]) if left else [], _names(term), _is_number(term))
        return left - right


def _negate(terms: Any) -> Any:
    if [str(term) for term in terms] != ["1"]:
        raise InputError(f"A minus sign removes a term. For a negative value, write I(-{_text(terms)}).")
    return OrderedSet()


def _product(sign: str, usual: Any, left: Any, right: Any) -> Any:
    if not left or not right:
        raise InputError(f"{sign} needs a term on each side.")
    if any(all(map(_is_number, side)) for side in (left, right)):
        advice = _arithmetic(left, " / " if sign == "/" else " * ", right)
        raise InputError(f"In a formula {sign} joins terms, not numbers. {advice}")
    if len(left) == 1 and list(left) == list(right):
        raise InputError(f"A term crossed with itself is the same term. Write I({_text(left)}**2) for a square.")
    return usual.to_terms(left, right)


def _power(usual: Any, base: Any, exponent: Any) -> Any:
    # The one column that a dot may stand for has no token.
    if any(map(_is_number, base)) or (len(base) == 1 and next(iter(base)).factors[0].token is not None):
        raise InputError(f"In a formula ^ and ** cross terms, as in (a + b)**2. {_arithmetic(base, '**', exponent)}")
    return usual.to_terms(base, exponent)


def _within(nested: Any, parents: Any) -> Any:
    return OrderedSet(reduce(mul, parents, term) for term in nested)


def _is_number(term: Any) -> bool:
    return all(factor.eval_method.value == "literal" for factor in term.factors)


def _names(term: Any) -> list[str]:
    return [factor.expr for factor in term.factors if factor.expr != "1"]


def _arithmetic(left: Any, sign: str, right: Any) -> str:
    if any(len(side) > 1 and any(len(term.factors) > 1 for term in side) for side in (left, right)):
        return "Put the arithmetic inside I()."  # a * b is three terms by now, and no longer what was typed
    return f"Write I({_text(left)}{sign}{_text(right)}) for the arithmetic."


def _text(terms: Any) -> str:
    """The terms as arithmetic."""
    products = [" * ".join(f.expr if _is_number(term) else quoted(f.expr) for f in term.factors) for term in terms]
    text = " + ".join(products)
    return text if len(products) == 1 and " * " not in text else f"({text})"
