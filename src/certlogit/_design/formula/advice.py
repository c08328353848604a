"""What to write in place of the functions and signs of other programs' formulas."""

import re
from functools import reduce

import numpy as np

from certlogit._base.errors import InputError

QUOTED = r"""`[^`]*`|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""

_FACTOR = "Write C({0}{order}) for a factor."
_SPLINE = "For a natural cubic spline, write cr({0}, {knots}, constraints='center')."
_AS_COLUMN = "Compute it as a column, and name that in the formula."
_MISSING = "A row with a missing value is left out before any term is computed. " + _AS_COLUMN
# By function. {0} and {1} are its first two arguments.
_INSTEAD = {
    "offset": "Leave it out, and give offset={all!r} (--offset).",
    "strata": "Leave it out, and fit with conditional and strata={names!r} (--strata).",
    "cbind": "Write {0} on the left of ~ and give trials={sum!r} (--trials).",
    "relevel": "Write C({0}, contr.treatment({1})), or choose the baseline with reference=.",
    "ifelse": "Write np.where({all}).",
    "cond": "Write np.where({all}).",
    "cut": "For classes, write C(np.digitize({0}, [{cuts}], right=True)), with the cut points in the list.",
    "c": "Write a list as [{all}].",
    "ln": "Write log({all}).",
    "pmin": "Write {nested}.",
    "pmax": "Write {nested}.",
    "mean": "Write np.mean({all}).",
    "median": "Write np.median({all}).",
    "sd": "Write np.std({all}, ddof=1).",
    "interaction": "Write an interaction as {crossed}.",
    "inlist": "Write {0}.isin([{rest}]).",
    "inrange": "Write {0}.between({rest}).",
    "cluster": "Standard errors for clusters are not available. For matched sets, fit with conditional and strata=.",
    "Surv": "Write the 0/1 outcome alone on the left of ~. For matched sets, fit with conditional and strata=.",
    "lag": "Its value depends on the order of the rows. " + _AS_COLUMN,
    **dict.fromkeys(["as.numeric", "as.integer"], "Write I(1 * ({0})) for the numbers."),
    **dict.fromkeys(["factor", "as.factor", "ordered", "hashed"], _FACTOR),
    **dict.fromkeys(["ns", "rcs", "s", "pspline"], _SPLINE),
    **dict.fromkeys(["is.na", "missing", "isna", "isnull", "notna", "notnull", "fillna"], _MISSING),
    **dict.fromkeys(["np.isnan", "np.nan_to_num"], _MISSING),
}
_METHODS = {"isna", "isnull", "notna", "notnull", "fillna"}
# Python's and NumPy's own take a second argument in another sense.
_WITH_SEVERAL = {
    "sum": "For a sum in each row, write I({sum}).",
    "min": "For the smallest in each row, write {nested}.",
    "max": "For the largest in each row, write {nested}.",
    **dict.fromkeys(["log", "np.log"], "For another base, write I(log({0}) / log({1}))."),
}
_CODE_SIGNS = {
    r"%in%": "Write x.isin([1, 2]) for a list of values.",
    r"%%": "Write % for a remainder.",
    r"%/%": "Write // for a whole quotient.",
    r"!(?!=)": "Write ~(...) for 'not'.",
    r"<>|~=": "Write != for 'not equal'.",
    r"\$": "Name a column alone, without the name of its frame.",
    r"(?<![=!<>])=(?!=)": "Write == to compare values.",
}
_FORMULA_SIGNS = {
    r"\(\s*1\s*\|": "Random effects are not available. For matched sets, fit with conditional and strata=.",
    r"[=!<>]=|[<>&]": "Put a comparison inside I(), as in I(age > 65) or I(arm == 'new').",
    r"#|\|": "Write a * b for two terms with their interaction, and a:b for the interaction alone.",
    r"\$": _CODE_SIGNS[r"\$"],
    r"[\w`]\s*(\s|,)\s*[\w`]": "Put + between terms, and `backticks` around a name that has spaces or signs.",
}


def check_functions(typed: str) -> None:
    """Refuse a function that would fail or mean something else, and say what to write with the same arguments."""
    blank = re.sub(QUOTED, lambda match: "_" * len(match[0]), typed)
    if among := re.search(r"([\w.]+)\s*%in%\s*c\(([^()]*)\)", blank):
        column, listed = (typed[slice(*among.span(group))] for group in (1, 2))
        raise InputError(f"A formula cannot hold {typed}. Write {column}.isin([{listed}]) for a list of values.")
    for match in re.finditer(r"([\w.]+)\(", blank):
        arguments, end = _arguments(typed, blank, match.end())
        name = match[1].rpartition(".")[2] if match[1].rpartition(".")[2] in _METHODS else match[1]
        if advice := _INSTEAD.get(name) or (_WITH_SEVERAL.get(name) if len(arguments) > 1 else None):
            call = typed if name in _METHODS else typed[match.start() : end]
            raise InputError(f"A formula cannot hold {call}. {_with_arguments(advice, name, arguments)}")


def _with_arguments(advice: str, function: str, arguments: list[str]) -> str:
    values = [re.sub(r"^[\w.]+\s*=(?!=)\s*", "", argument) for argument in arguments]
    names, second = [value.strip("`") for value in values], [*values, "..."][1]
    if function == "ns" and re.fullmatch(r"(df\s*=\s*)?1?", "".join(arguments[1:])):
        return f"With one degree of freedom it is a straight line, so write {values[0]}."
    listed = re.fullmatch(r"c\((.*)\)", second)
    return advice.format(
        re.sub(r"^(?:as\.)?factor\((.*)\)$", r"\1", values[0]),
        second,
        all=", ".join(arguments),
        rest=", ".join(arguments[1:]),
        sum=" + ".join(values),
        nested=reduce(lambda inner, value: f"np.{function[-3:]}imum({inner}, {value})", values),
        crossed=":".join(values),
        names=names[0] if len(names) == 1 else names,
        order=f", levels=[{listed[1]}]" if listed and "labels" not in arguments[1] else "",
        cuts=re.sub(r"-?Inf\s*,\s*|,\s*Inf", "", listed[1]) if listed else "...",
        knots=_knots(function, values[0], arguments[1:]) if advice == _SPLINE else "",
    )


def _knots(function: str, x: str, arguments: list[str]) -> str:
    """Those of ns or rcs. With df=, cr would place them among the distinct values, and give another curve."""
    given = {key.strip(): value.strip() for key, _, value in (each.rpartition("=") for each in reversed(arguments))}
    size = next((given[key] for key in ("", "df", "parms", "nk", "knots") if key in given), "")
    if function not in ("ns", "rcs"):
        return f"df={size if size.isdigit() else 3}"
    inner, outer = _listed(given.get("knots", size)), _listed(given.get("Boundary.knots", ""))
    if function == "rcs":
        if len(inner) < 3:  # Harrell's quantiles
            count = min(max(int(size), 3), 99) if size.isdigit() else 5
            tail = 0.1 if count == 3 else 0.05 if count < 7 else 0.025
            inner = [f"np.quantile({x}, {share:.4g})" for share in np.linspace(tail, 1 - tail, count)]
        inner, outer = inner[1:-1], [inner[0], inner[-1]]
    if not inner and "knots" in given:
        inner = [given["knots"] if re.fullmatch(r"[-\d.]+", given["knots"]) else "..."]
    knots = f"knots=[{', '.join(inner)}]"
    if not inner:
        parts = int(size) if size.isdigit() else 3
        among = f"{x}[{x}.between({outer[0]}, {outer[-1]})]" if outer else x
        knots = f"knots=np.quantile({among}, np.arange(1, {parts}) / {parts})"
    return knots + (f", lower_bound={outer[0]}, upper_bound={outer[-1]}" if outer else "")


def _listed(text: str) -> list[str]:
    """The entries of c(1, 2) or [1, 2]."""
    found = re.fullmatch(r"(?:c\(|\[)(.*)[)\]]", text)
    return [entry.strip() for entry in found[1].split(",")] if found else []


def _arguments(text: str, blank: str, start: int) -> tuple[list[str], int]:
    """The arguments of a call from its opening bracket on, and its end. In `blank` quoted parts are masked."""
    arguments, depth = [], 0
    for at, sign in enumerate(blank[start:], start):
        depth += (sign in "([{") - (sign in ")]}")
        if depth < 0 or (sign == "," and not depth):
            arguments.append(text[start:at].strip())
            start = at + 1
        if depth < 0:
            break
    return arguments or [""], start


def syntax_hint(code: str) -> str:
    return _first(_CODE_SIGNS, code) or "Inside brackets, write an expression such as I(x**2) or I(age > 65)."


def formula_hint(formula: str) -> str:
    usual = "Write it like 'y ~ x + g', with `backticks` around a name that has spaces or signs."
    return _first(_FORMULA_SIGNS, formula) or usual


def _first(hints: dict[str, str], text: str) -> str | None:
    return next((hint for signs, hint in hints.items() if re.search(signs, text)), None)


def name_hint(name: str) -> str | None:
    """For a name that is no column, but has a meaning in R or Stata."""
    if name in ("TRUE", "FALSE", "T", "F"):
        return f"Write {name[0] == 'T'} for {name}."
    if stata := re.fullmatch(r"(c|i|i?b(\d+))\.(\w+)", name):
        base = f", contr.treatment({stata[2]})" if stata[2] else ""
        return f"Write {stata[3] if stata[1] == 'c' else f'C({stata[3]}{base})'} for {name}."
    return None


def failure_hint(error: Exception) -> str:
    """Why an expression could not be computed, as the end of a sentence."""
    if isinstance(error, NameError) and error.name:
        instead = f" Write np.{error.name}." if hasattr(np, error.name) else ""
        return f"there is no function {error.name}.{instead}"
    if "truth value" in str(error):
        return "it asks for one answer from a whole column. Write np.where(condition, a, b) to choose in each row."
    if "identity()" in str(error):
        return "I() takes one expression. Write == to compare values."
    if "Declared" in str(error):
        return "C() takes a column, its contrasts and levels=. Choose the baseline with reference=."
    if "beyond upper and/or lower bounds" in str(error):
        return "a value lies outside the range of the spline. Fit it with extrapolation='extend' to go beyond."
    return f"{str(error).rstrip('.')}."
