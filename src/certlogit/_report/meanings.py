"""What the exponential of a coefficient is, where it is not the odds ratio for one unit or against the reference."""

import math

from certlogit._design.design import Design, Term
from certlogit._design.formula.factors import Factor
from certlogit._inference.new_rows.settings import recipe_of
from certlogit._inference.new_rows.shapes import straight

_CODINGS = {"SumContrasts": "against the mean of the levels", "DiffContrasts": "between neighbouring levels"}


def meanings(design: Design) -> dict[str, str]:
    """By coefficient, a few words to follow its name."""
    factors = {factor.expression.text: factor for factor in recipe_of(design).factors}
    present = {term.factors for term in design.source.terms}
    found: dict[str, str] = {}
    for term in design.source.terms:
        if not term.factors or not term.factors <= factors.keys():
            continue
        words = [_own(design, term, factors, present)]
        modifiers = [f for text, f in factors.items() if text not in term.factors and term.factors | {text} in present]
        if held := [f"{f.expression.text} = {f.levels[0] if f.levels else 0}" for f in modifiers if not f.contrasts]:
            words.append("at " + " and ".join(held))
        words += [f"averaged over {f.expression.text}" for f in modifiers if f.contrasts]
        found |= {design.names[at]: ", ".join(filter(None, words)) for at in term.columns}
    return found


def _own(design: Design, term: Term, factors: dict[str, Factor], present: set[frozenset[str]]) -> str:
    if len(term.factors) > 1:
        return "a ratio of odds ratios" * all(term.factors - {text} in present for text in term.factors)
    (factor,) = (factors[text] for text in term.factors)
    if factor.levels is not None:
        if len(term.columns) == len(factor.levels) > 1 and design.strata is None:
            return "odds and no ratio"
        return _CODINGS.get(type(factor.contrasts).__name__, "a contrast of levels") if factor.contrasts else ""
    if factor.expression.code is None or len(term.variables) != 1:
        return ""
    (name,) = term.variables
    if not (line := straight(design, name)) or len(line.slopes) != 1:
        return ""
    (step,) = (1 / slope for slope in line.slopes.values())
    if line.logarithmic:
        return f"per {math.exp(step):.3g}-fold {name}" if abs(step) < 700 else ""
    return "" if math.isclose(step, 1) else f"per {step:.4g} of {name}"
