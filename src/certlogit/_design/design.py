"""The validated design. Everything past validation may trust it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from numpy.typing import NDArray

from certlogit._base.arrays import Floats, Ints


@dataclass(frozen=True)
class Term:
    """One term of the model, such as a factor or a spline, with all its columns."""

    name: str
    columns: tuple[int, ...]
    factors: frozenset[str]  # the expressions that it multiplies; none for the intercept
    variables: frozenset[str]  # the data columns that those read


class Encoder(Protocol):
    """Turns new covariate values into rows of the design."""

    def encode(self, new: Any) -> Floats:
        """One row for each row of `new`; NaN throughout where a value is missing."""


@dataclass(frozen=True)
class Source:
    """Where the design came from, in the user's words."""

    label: str  # the formula, or a description of the arrays
    outcome: str
    event: str  # the outcome value that counts as success
    rows: Ints  # positions in the data of the rows used
    rows_given: int
    encoder: Encoder
    terms: tuple[Term, ...]
    missing: Mapping[str, int] = field(default_factory=dict)  # rows with a missing value, by variable
    empty_rows: int = 0  # rows left out for a weight, or a number of trials, of zero
    levels: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)  # by factor, the reference first
    variables: Mapping[str, NDArray[Any]] = field(default_factory=dict)  # the covariates' values in the rows used
    offset: str | None = None  # the column's name or the expression, where it has one
    strata: tuple[str, ...] = ()
    stratum_labels: tuple[str, ...] = ()  # by code
    copied_strata: int = 0  # those that set weights add; their rows follow the user's in the design
    weighting: tuple[str, ...] = ()  # how weights were counted, in sentences
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Design:
    """Rows of finite covariates with their successes and trials. It shares no memory with the user's data."""

    matrix: Floats  # n x d in the user's units, aliased columns included; quickest if stored by column
    names: tuple[str, ...]
    successes: Floats  # frequency weights are multiplied into these two
    totals: Floats  # all positive
    source: Source
    intercept: int | None = None  # the first constant, non-zero column; never with strata
    offset: Floats | None = None
    strata: Ints | None = None  # codes 0, 1, ... with none unused
    # A value is the shortest decimal of its entry in `matrix`, except in these columns. There it is the exact
    # product of the arrays given (float64 read as shortest decimals, or integers too large for a float).
    exact_factors: Mapping[int, tuple[NDArray[Any], ...]] = field(default_factory=dict)
