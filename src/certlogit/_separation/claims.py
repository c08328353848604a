"""A verdict's claims and witnesses, as docs/certificates.md specifies them."""

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from certlogit._design.design import Design
from certlogit._numerics.rational import Vector, primitive
from certlogit._separation.cone import GIVEN, Cancellation, Cone, Pair
from certlogit._separation.existence import Existence


def existence_claims(found: Existence) -> dict[str, Any]:
    aliases, cone = found._basis.aliases, found._cone
    relations = [
        {
            "column": column,
            "relation": [text(alias.relation.get(other, 0)) for other in range(len(found.design.names))],
        }
        for column, alias in aliases.items()
        if alias.exact
    ]
    excluded = [column for column, alias in aliases.items() if not alias.exact]
    witness = _cone_witness(found, cone)
    separated = np.flatnonzero(found._separated_in_design).tolist()
    return {
        "rank": {"grade": "proved", "rank": found.rank, "aliased": relations, "excluded": excluded},
        "existence": {"grade": "proved", "status": str(found.status), "separated": separated, "witness": witness},
        "limits": _limits_claim(found),
    }


def cone_witness(found: Existence, held: int) -> dict[str, Any]:
    """The witness of existence when one coefficient is held fixed."""
    unit = [fmpq(int(column == held)) for column in found._basis.kept]
    return _cone_witness(found, Cone(found._cone.inequalities, [unit], found._cone.working))


def _cone_witness(found: Existence, cone: Cone) -> dict[str, Any]:
    return {
        "direction": _widened(found, cone.direction),
        "span": [_widened(found, primitive(vector)) for vector in cone.span],
        "weights": _weights(found, cone.weights.items()),
    }


def supremum_claim(found: Existence) -> dict[str, Any]:
    witness = point_witness(
        found.design, found._likelihood.design, found._likelihood.exact_coefficients(found._likelihood.point)
    )
    return {"grade": "proved", "value": found.sup_loglik, "witness": witness}


def point_witness(whole: Design, part: Design, coefficients: list[Fraction]) -> list[str]:
    """The coefficients of some of a design's columns, with zeros for the others."""
    by_name = dict(zip(part.names, coefficients, strict=True))
    return [text(by_name.get(name, 0)) for name in whole.names]


def reals(values: NDArray[np.floating[Any]]) -> Any:
    """Floats as JSON holds them."""
    if values.ndim > 1:
        return [reals(row) for row in values]
    return [value if math.isfinite(value) else str(value) for value in values.tolist()]


def _limits_claim(found: Existence) -> dict[str, Any]:
    directions: list[Vector] = []
    witness = []
    for column, evidence in found._evidence.items():
        for sign, side in zip((1, -1), evidence or (), strict=False):
            if isinstance(side, Cancellation):
                scale = side.weights[-1]
                pairs, weights = side.pairs + found._cone.tied_pairs, side.weights + side.tied_weights
                combination = _weights(found, ((pair, w / scale) for pair, w in zip(pairs, weights, strict=True)))
                witness.append({"column": column, "sign": -sign, "weights": combination})
            elif evidence and evidence.limit == "undetermined" and side not in directions:
                directions.append(side)
    return {
        "grade": "proved",
        "limits": [str(limit) for limit in found.limits.values()],
        "witness": {"directions": [_widened(found, vector) for vector in directions], "combinations": witness},
    }


def _weights(found: Existence, weights: Iterable[tuple[Pair, fmpq]]) -> list[dict[str, Any]]:
    rows = np.flatnonzero(found._informative)
    listed = []
    for pair, weight in weights:
        if weight and pair != GIVEN:
            ends = {side: int(rows[row]) for side, row in zip(("success", "failure"), pair, strict=True) if row >= 0}
            listed.append(ends | {"weight": str(weight)})
    return listed


def _widened(found: Existence, vector: Vector) -> list[str]:
    entries = dict(zip(found._basis.kept.tolist(), vector, strict=True))
    return [str(entries.get(column, 0)) for column in range(len(found.design.names))]


def text(value: Fraction | int) -> str:
    return str(fmpq(*value.as_integer_ratio()))  # Python's own str stops at 4,300 digits
