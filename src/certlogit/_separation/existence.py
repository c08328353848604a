"""Whether the estimate exists, and what each coefficient does if it does not."""

from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from flint import fmpq

from certlogit._base.arrays import Flags
from certlogit._base.result import Result, Statements, Topic
from certlogit._base.text import Routine, count, listing, number
from certlogit._design.basis import Basis, build_basis
from certlogit._design.describe import describe_data, describe_idle_strata
from certlogit._design.design import Design
from certlogit._design.exact import certificate_problem, fraction
from certlogit._design.subset import count_given, informative_rows, take_rows
from certlogit._families.family import Penalty
from certlogit._fit.profile_likelihood import ProfileLikelihood
from certlogit._separation.cone import Cone
from certlogit._separation.limits import Evidence, Limit, Tendencies
from certlogit._separation.noise import hangs_on_noise
from certlogit._separation.pairs import Inequalities
from certlogit._separation.remainder import remainder

if TYPE_CHECKING:
    import pandas as pd


class Status(StrEnum):
    """The kind of separation. Each member equals its string.

    Attributes
    ----------
    OVERLAP : "overlap"
        The estimate exists.
    QUASI_COMPLETE : "quasi-complete"
        Some rows can be fitted perfectly.
    COMPLETE : "complete"
        All rows can.

    Examples
    --------
    >>> import certlogit as cl
    >>> cl.separation("y ~ t", {"y": [0, 1], "t": [1, 2]}).status == cl.Status.COMPLETE == "complete"
    True
    """

    OVERLAP = "overlap"
    QUASI_COMPLETE = "quasi-complete"
    COMPLETE = "complete"

    def __repr__(self) -> str:
        return repr(self.value)


class Existence(Result):
    """A verdict without its certificate."""

    kind = "separation"

    def __init__(self, design: Design, basis: Basis | None = None) -> None:
        """`basis` is that of the informative rows, where a fit has already dropped what is aliased up to noise."""
        self.design, self._informative = design, informative_rows(design)
        self._core = take_rows(design, self._informative)
        self._basis = build_basis(self._core, drop_noise=False) if basis is None else basis
        self._cone = Cone(Inequalities(self._core, self._basis))
        self._tendencies = Tendencies(self._cone)

    @property
    def status(self) -> Status:
        """ "overlap" if the estimate exists, "quasi-complete" if some rows are separated, "complete" if all are."""
        if not self._cone.span:
            return Status.OVERLAP
        return Status.COMPLETE if self._cone.separated.all() else Status.QUASI_COMPLETE

    @property
    def exists(self) -> bool:
        """Whether the estimate is finite, once aliased columns are dropped."""
        return self.status == Status.OVERLAP

    @property
    def nobs(self) -> int:
        """The number of data rows used."""
        return count_given(self.design)

    @property
    def rank(self) -> int:
        """The number of linearly independent columns."""
        return len(self._basis.kept)

    @property
    def aliased(self) -> dict[str, str]:
        """The columns that were dropped, each with its relation to the others."""
        return self._basis.describe_aliases(self.design)

    @property
    def separated(self) -> Flags:
        """For each data row used, whether its probability can be driven to its outcome."""
        return self._separated_in_design[: self.nobs]

    @property
    def _separated_in_design(self) -> Flags:
        """The same, followed by the copies that set weights make."""
        flags = np.zeros(len(self.design.matrix), bool)
        flags[self._informative] = self._cone.separated
        return flags

    @property
    def direction(self) -> "pd.Series | None":
        """Exact fractions, by term, that separate all the `separated` rows at once; None under overlap."""
        import pandas as pd

        if self.exists:
            return None
        entries = dict(zip(self._basis.kept.tolist(), self._cone.direction, strict=True))
        values = [fraction(entries.get(column, fmpq())) for column in range(len(self.design.names))]
        return pd.Series(values, index=list(self.design.names), dtype=object)

    @cached_property
    def _evidence(self) -> dict[int, Evidence | None]:
        """What decides the limit of each column kept."""
        places = range(self.rank)
        units = ([fmpq(int(other == place)) for other in places] for place in places)
        return dict(zip(self._basis.kept.tolist(), map(self._tendencies.evidence, units), strict=True))

    @property
    def limits(self) -> dict[str, Limit]:
        """What each coefficient does as the likelihood nears its supremum. An aliased one is undetermined."""
        kept = {column: found.limit if found else Limit.FINITE for column, found in self._evidence.items()}
        return {name: kept.get(column, Limit.UNDETERMINED) for column, name in enumerate(self.design.names)}

    @cached_property
    def _likelihood(self) -> ProfileLikelihood:
        """The maximum likelihood fit to the rows that are not separated."""
        return ProfileLikelihood(self._core, self._basis, Penalty.NONE) if self.exists else remainder(self._cone).fit()

    @property
    def sup_loglik(self) -> float:
        """The supremum of the log likelihood; NaN where the verdict or the rank hangs on rounding noise."""
        return np.nan if self.fragile else self._likelihood.value + 0.0

    @cached_property
    def fragile(self) -> bool:
        """Whether the verdict or the rank would change if differences as small as rounding noise counted as none."""
        return bool(self._basis.noisy) or hangs_on_noise(self._cone)

    @property
    def title(self) -> str:
        return f"Separation in {self.design.source.label}"

    def _verdict(self) -> list[str]:
        """The sentences of the Existence topic, for any result."""
        estimate = f"The {'ordinary' if self.design.strata is None else 'conditional'} maximum likelihood estimate"
        if not self.rank:
            return [f"{estimate} has nothing to estimate: no column varies where it could matter."]
        if self.exists:
            sentences = [f"{estimate} exists: the outcomes overlap (proved)."]
        else:
            rows = count(int(self.separated.sum()), "row")
            sentences = [f"{estimate} does not exist: {self.status} separation{self._culprits()}, {rows} (proved)."]
            sentences.append(self._consequences())
        if self.fragile:
            what = f"The rank ({listing(self.design.names[column] for column in self._basis.noisy)})"
            sentences.append(
                f"{what if self._basis.noisy else 'This verdict'} hangs on rounding noise in computed columns: "
                "it holds for the numbers as stored, but not up to their last digits."
            )
        return sentences

    def statements(self, alpha: float = 0.05, method: str | None = None) -> Statements:
        supremum = [] if self.fragile else [f"The supremum of the log likelihood is {number(self.sup_loglik, 6)}."]
        data = [*describe_data(self.design), Routine(f"Rank {self.rank} of {count(len(self.design.names), 'column')}.")]
        conditioning = []
        if self.design.strata is not None:
            conditioning = [
                "Each stratum's number of events is held fixed, which removes its intercept.",
                describe_idle_strata(self.design),
            ]
        return {
            Topic.DATA: data + self._basis.alias_sentences(self.design),
            Topic.EXISTENCE: self._verdict() + supremum,
            Topic.CONDITIONING: conditioning,
        }

    def tidy(self, alpha: float = 0.05, method: str | None = None) -> "pd.DataFrame":
        """What each coefficient does, with a row for each term.

        Parameters
        ----------
        alpha, method : optional
            Ignored, since a verdict has no intervals.

        Returns
        -------
        DataFrame
            The columns `term`, `status`, `limit`, `direction` and `aliased`.

        Examples
        --------
        >>> import certlogit as cl
        >>> found = cl.separation("y ~ t", {"y": [0, 0, 1, 1], "t": [-1, 0, 0, 1]})
        >>> found.tidy()[["term", "limit"]]
                term   limit
        0  Intercept  finite
        1          t    +inf
        """
        import pandas as pd

        names, direction = self.design.names, self.direction
        columns = {
            "term": names,
            "status": str(self.status),
            "limit": [str(limit) for limit in self.limits.values()],
            "direction": [0] * len(names) if direction is None else [int(entry) for entry in direction],
            "aliased": [name in self.aliased for name in names],
        }
        return pd.DataFrame(columns)

    def _table(self, alpha: float, method: str | None) -> list[list[str]]:
        table = self.tidy()
        limits = table["limit"].where(~table["aliased"], "aliased")
        rows = zip(table["term"], limits, map(str, table["direction"]), strict=True)
        return [list(row[: 2 if self.exists else 3]) for row in [("Term", "Limit", "Direction"), *rows]]

    def _problem(self) -> dict[str, Any]:
        return certificate_problem(self.design)

    def _culprits(self) -> str:
        slopes = {
            column: found for column, found in self._evidence.items() if found and column != self.design.intercept
        }
        columns = [column for column, found in slopes.items() if found.limit != Limit.UNDETERMINED]
        if not self.design.successes.any() or (self.design.successes == self.design.totals).all():
            return " since every outcome is the same"
        moving = [column for column, entry in zip(self._evidence, self._cone.direction, strict=True) if entry]
        names = [self.design.names[column] for column in columns or moving if column in slopes]
        return f" by {listing(names)}" if names else ""

    def _consequences(self) -> str:
        parts = []
        for limit, words in (("+inf", "runs to +inf"), ("-inf", "runs to -inf"), ("undetermined", "is undetermined")):
            names = [name for name, found in self.limits.items() if found == limit and name not in self.aliased]
            if names:
                plural = words.replace("runs", "run").replace("is ", "are ")
                parts.append(f"{listing(names)} {words if len(names) == 1 else plural}")
        return f"In that fit {'; '.join(parts)}."
