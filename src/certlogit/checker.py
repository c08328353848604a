#!/usr/bin/env python3
"""Check a certlogit certificate: python checker.py FILE.json

Exits 0 if every claim holds, 1 if one is false, 2 if the file cannot be read, and 3 if nothing is false but an
estimate, limit or p-value is left unchecked. This file needs only the standard library and shares no code with the
fitter, so it can be copied anywhere. docs/certificates.md is its specification. Its sections:

1. Reading            3. Ball arithmetic       5. Likelihoods    7. The claims of a fit
2. Exact inference    4. Rank and existence    6. Maxima         8. The verdict
"""

import hashlib
import json
import math
import operator
import re
import struct
import sys
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, ROUND_CEILING, ROUND_FLOOR, Context, Decimal, localcontext
from fractions import Fraction
from functools import cached_property, lru_cache, partial, reduce
from itertools import accumulate, chain, combinations, combinations_with_replacement, pairwise, repeat, takewhile
from operator import mul
from os import PathLike
from statistics import NormalDist, median_low
from textwrap import wrap
from typing import Any, NamedTuple, TypeVar

FORMATS = ("certlogit-certificate/1", "certlogit-certificate/2")
FORMAT = FORMATS[-1]
GRADES = ("unchecked", "recomputed", "local", "proved")  # weakest first
MAX_BYTES = 1 << 30
MAX_DEPTH = 16
MAX_DIGITS = 100_000
MAX_WORK = 300_000_000  # in operations on short numbers: a few minutes

T = TypeVar("T")
Exact = int | Fraction


class UnreadableError(ValueError):
    """The certificate is malformed, of an unknown sort, or past a limit."""


class TooLongError(UnreadableError):
    """The budget of work has run out."""


class FalseClaimError(Exception):
    """A witness does not establish its claim."""


class UncheckedError(Exception):
    """There is no way to check this claim."""


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise FalseClaimError(otherwise)


def expect(condition: object, otherwise: str) -> None:
    if not condition:
        raise UnreadableError(otherwise)


def distinct(keys: list[T]) -> list[T]:
    require(keys and len(set(keys)) == len(keys), "a list of entries is empty, or repeats one")
    return keys


def figure(value: float | Fraction, digits: int) -> str:
    number = value if isinstance(value, float) else float(Decimal(value.numerator) / value.denominator)
    return f"{number + 0.0:#.{digits}g}".removesuffix(".")


class Work:
    """A budget that is charged before the work is done, and where to report progress."""

    left: float = MAX_WORK

    def __init__(self, advance: Callable[[float], None] = lambda _: None) -> None:
        self.advance = advance

    def spend(self, operations: float) -> None:
        self.left -= operations
        if self.left < 0:
            raise TooLongError(f"checking it would take more than {MAX_WORK:,} operations")
        self.advance(0)


# 1. Reading. A shape is a function that reads one value, a tuple of allowed values, [shape] for a list, or a dict of
# shapes. There a name that ends in "?" may be left out and is then None; so may one in "+", new in format 2.


def read(value: Any, shape: Any, where: str, first: bool = False) -> Any:
    if isinstance(shape, dict):
        expect(isinstance(value, dict), f"{where} must be an object")
        names = {key.rstrip("?+"): key for key in shape}
        for name in value.keys() | {name for name, key in names.items() if name == key}:
            expect(name in names and not (first and "+" in names[name]), f"{where} has the unknown field {name!a:.60}")
            expect(name in value, f"{where} lacks {name!a}")
        return {n: read(value[n], shape[k], f"{where}.{n}", first) if n in value else None for n, k in names.items()}
    if isinstance(shape, list):
        expect(isinstance(value, list), f"{where} must be a list")
        return [read(item, shape[0], where + "[]", first) for item in value]
    if isinstance(shape, tuple):
        expect(any(type(value) is type(v) and value == v for v in shape), f"{where} must be one of {shape}")
        return value
    try:
        return shape(value)
    except (ValueError, ArithmeticError) as error:
        raise UnreadableError(f"{where}: {error}") from None


def rational(value: Any) -> Fraction:
    """A JSON number is the shortest decimal of its double; a string is an integer or a ratio of two."""
    if type(value) in (int, float):
        return Fraction(Decimal(repr(float(value))))
    expect(isinstance(value, str) and len(value) <= MAX_DIGITS, f"expected a number of at most {MAX_DIGITS:,} digits")
    expect(re.fullmatch(r"-?[0-9]+(/0*[1-9][0-9]*)?", value), 'expected a number, or a string such as "3/100"')
    return Fraction(*(int(Decimal(part)) for part in value.split("/")))  # int() alone stops at 4,300 digits


def integer(value: Any) -> int:
    number = rational(value)
    expect(number.denominator == 1, "expected a whole number")
    return number.numerator


def natural(value: Any) -> int:
    number = integer(value)
    expect(0 <= number <= 2**53, "expected a count from 0 to 2^53")
    return number


def real(value: Any) -> float:
    """A reported float: a JSON number, "inf", "-inf" or "nan"."""
    expect(
        value in ("inf", "-inf", "nan") or (type(value) in (int, float) and math.isfinite(value)), "expected a float"
    )
    return float(value)


def text(value: Any) -> str:
    expect(isinstance(value, str), "expected a string")
    return str(value)


def problem_digest(problem: Any) -> str:
    """SHA-256 of the problem's outline, a newline, and all its numbers as little-endian doubles."""
    packed: list[bytes] = []

    def outline(value: Any, depth: int) -> str:
        expect(depth <= MAX_DEPTH, f"the problem is nested more than {MAX_DEPTH} deep")
        if hasattr(value, "dtype") and value.dtype.kind in "fiu" and value.ndim and value.size:
            packed.append((value.astype("<f8", copy=False) + 0.0).astype("<f8", copy=False).tobytes())
            shown = f"#{value.shape[-1]}"
            for length in value.shape[-2::-1]:
                shown = "[" + ",".join([shown] * length) + "]"
            return shown
        value = value.tolist() if hasattr(value, "tolist") else value
        if isinstance(value, dict):
            return "{" + ",".join(f"{json.dumps(key)}:{outline(value[key], depth + 1)}" for key in sorted(value)) + "}"
        numbers = value if isinstance(value, list | tuple) else [value]
        if all(issubclass(sort, int | float) and sort is not bool for sort in set(map(type, numbers))):
            packed.append(struct.pack(f"<{len(numbers)}d", *[number + 0.0 for number in numbers]))
            return f"#{len(numbers)}" if numbers is value else "#"
        return (
            "[" + ",".join(outline(item, depth + 1) for item in value) + "]" if numbers is value else json.dumps(value)
        )

    digest = hashlib.sha256(outline(problem, 0).encode() + b"\n")
    for block in packed:
        digest.update(block)
    return digest.hexdigest()


Cells = dict[tuple[int, str], tuple[float, bool]]  # by column and field: a number, and whether its proof is global


class Shown(NamedTuple):
    """What a check established: in words, as a grade, and as numbers with the level, method and null behind them."""

    detail: str
    grade: str = "proved"
    cells: Mapping[tuple[int, str], tuple[float, bool]] = {}
    settings: Mapping[str, Any] = {}


class ClaimRule(NamedTuple):
    """How one claim is read and checked. `check(problem, claim)` raises, or returns what it established."""

    shape: dict[str, Any]  # the fields beside "grade"
    check: Callable[[Any, dict[str, Any]], Shown]


class Kind(NamedTuple):
    """One sort of problem. `build(fields, work)` makes what the rules receive, and refuses fields that do not fit."""

    shape: dict[str, Any]
    build: Callable[[dict[str, Any], Work], Any]
    rules: dict[str, ClaimRule]
    numbers: Callable[[Any], Iterable[tuple[int, str]]]  # the cells of a complete answer


KINDS: dict[str, Kind] = {}


# 2. Exact inference. A statistic lies u steps from its observed value with probability proportional to c(u) theta^u.
# Only lower bounds on these probabilities are computed. The true ones sum to 1, so the shortfall bounds every error.

Floors = tuple[Sequence[int], list[int]]  # steps u, and their probabilities rounded down, in units of 10^-places
EXACTLY = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN)
TOLERANCE = Fraction(1, 10**9)  # between a reported float and what is proved


@dataclass(frozen=True)
class Tilted:
    lowest: int
    highest: int
    floors: Callable[[Fraction, int], Floors]  # at theta, to so many places
    step: Fraction | None = None  # for a coefficient, log(theta) / step is reported; for an odds ratio, theta

    def expectation(self, theta: Fraction, places: int, weight: Callable[[int], int]) -> tuple[Fraction, Fraction]:
        """Bounds on the mean of a monotone function of u."""
        expect(places <= 2000, "a witness asks for more than 2,000 decimal places")
        places += 2 * len(str(self.highest - self.lowest)) + 6
        steps, floors = self.floors(theta, places)
        known, shortfall = sum(weight(u) * p for u, p in zip(steps, floors, strict=True)), 10**places - sum(floors)
        low, high = sorted(known + shortfall * weight(end) for end in (self.lowest, self.highest))
        return Fraction(low, 10**places), Fraction(high, 10**places)

    def tail(self, side: int, method: str, theta: Fraction, places: int) -> tuple[Fraction, Fraction]:
        """Bounds on the upper (side 1) or lower (side -1) tail."""
        observed = 1 if method == "mid-p" else 2
        low, high = self.expectation(theta, places, lambda u: 2 * (side * u > 0) if u else observed)
        return low / 2, high / 2

    def check_root(self, name: str, value: float, proof: Any, side: int, method: str, level: Fraction) -> None:
        """`value` is where this side's tail (or for side 0 the mean step) equals `level`."""
        require(proof and 0 < proof["low"] < proof["high"] and math.isfinite(value), f"the {name} has no bracket")
        for theta, sign in ((proof["low"], -(side or 1)), (proof["high"], side or 1)):
            places = proof["places"]
            bounds = self.tail(side, method, theta, places) if side else self.expectation(theta, places, int)
            require(all(sign * (bound - level) > 0 for bound in bounds), f"the {name} is not inside its bracket")
            found, floor = theta, Fraction(0)
            if self.step:
                digits = Context(prec=120)
                found = Fraction(digits.ln(digits.divide(theta.numerator, theta.denominator))) / self.step
                floor = 1 / (self.step * (self.highest - self.lowest))
            require(abs(Fraction(value) - found) <= TOLERANCE * max(abs(found), floor), f"the {name} is not {value}")

    def end(self, side: int) -> float:
        return side * math.inf if self.step or side > 0 else 0.0


def check_estimate(statistic: Tilted, claim: dict[str, Any]) -> Shown:
    value, down, up = claim["value"], statistic.lowest < 0, statistic.highest > 0
    if down and up:
        statistic.check_root("estimate", value, claim["witness"], 0, "", Fraction(0))
        detail = "the conditional mean passes the observed value inside the bracket"
    else:
        right = value == statistic.end(1 if down else -1) if down or up else math.isnan(value)
        require(right and not claim["witness"], f"at an end of the support the estimate is not {value}")
        detail = "the observed value is at an end of the support"
    return Shown(detail, "proved", {(0, "estimate"): (value, True)}, {"estimator": "conditional maximum likelihood"})


def check_median(statistic: Tilted, claim: dict[str, Any]) -> Shown:
    require((statistic.lowest < 0) != (statistic.highest > 0), "the observed value is not at one end of the support")
    side = 1 if statistic.lowest else -1
    statistic.check_root("median-unbiased estimate", claim["value"], claim["witness"], side, "", Fraction(1, 2))
    cells = {(0, "median_unbiased"): (claim["value"], True)}
    return Shown("the observed value has probability one half inside the bracket", "proved", cells)


def tested_sides(claim: dict[str, Any]) -> list[int]:
    if claim["method"] not in ("central", "mid-p") and claim["alternative"] == "two-sided":
        raise UncheckedError(f"there is no check of the method {claim['method']}")
    return {"two-sided": [1, -1], "greater": [1], "less": [-1]}[claim["alternative"]]


def check_interval(statistic: Tilted, claim: dict[str, Any]) -> Shown:
    sides = tested_sides(claim)
    require(0 < (level := claim["alpha"] / len(sides)) < 0.5, "a tail must lie between 0 and 1/2")
    for name, side, room in (("lower", 1, statistic.lowest), ("upper", -1, statistic.highest)):
        proof = (claim["witness"] or {}).get(name)
        if room and side in sides:
            statistic.check_root(f"{name} limit", claim[name], proof, side, claim["method"], level)
        else:
            require(claim[name] == statistic.end(-side) and not proof, f"the {name} limit is not {claim[name]}")
    cells = {(0, name): (claim[name], True) for name in ("lower", "upper")}
    settings = {"alpha": float(claim["alpha"]), "interval": claim["method"], "alternative": claim["alternative"]}
    return Shown(f"each finite {claim['method']} limit leaves {float(level):g} in its tail", "proved", cells, settings)


def check_p_value(statistic: Tilted, claim: dict[str, Any]) -> Shown:
    sides, value = tested_sides(claim), claim["value"]
    require(claim["null"] == 0 if statistic.step else claim["null"] > 0, "this null value cannot be checked")
    require(0 <= value <= 1, "a p-value lies between 0 and 1")
    places, theta = 10 - math.floor(math.log10(max(value, 1e-312))), claim["null"] or Fraction(1)
    bounds = [statistic.tail(side, claim["method"], theta, places) for side in sides]
    for tails in zip(*bounds, strict=True):
        found = min(len(sides) * min(tails), 1) if statistic.lowest < statistic.highest else 1
        require(abs(Fraction(value) - found) <= TOLERANCE * found + Fraction(1, 10**320), f"the p-value is not {value}")
    settings = {"test": claim["method"], "null": float(claim["null"]), "alternative": claim["alternative"]}
    detail = f"the {claim['method']} p-value is right to 9 digits"
    return Shown(detail, "proved", {(0, "p_value"): (value, True)}, settings)


def table_floors(n1: int, n2: int, s: int, theta: Fraction, places: int, work: Work) -> tuple[int, list[int]]:
    """The first cell of one table: its first value that matters, and the floors from there on."""
    values, (top, bottom) = range(max(0, s - n2), min(n1, s) + 1), theta.as_integer_ratio()

    def rise(a: int) -> tuple[int, int]:
        return (n1 - a) * (s - a) * top, (a + 1) * (n2 - s + a + 1) * bottom

    mode = values[bisect_left(values, True, key=lambda a: operator.lt(*rise(a)))]
    variance = 1 / sum(1 / (cell + 1) for cell in (mode, n1 - mode, s - mode, n2 - s + mode))
    length = min(len(values), 4 * places + 5 * math.sqrt(places * variance))
    work.spend((length + 10) * (3 + places / 50) * (1 + (top * bottom).bit_length() / 500))
    up, down = [10**places], [10**places]
    while up[-1]:
        gain, loss = rise(mode + len(up) - 1)
        up.append(up[-1] * gain // loss)
    while down[-1]:
        loss, gain = rise(mode - len(down))
        down.append(down[-1] * gain // loss)
    weights = down[-2:0:-1] + up[:-1]
    # No ratio exceeds 1 going outwards, so no weight, listed or not, is short by more than the steps taken.
    total = sum(weights) + len(values) * len(weights)
    return mode - len(down) + 2, [weight * up[0] // total for weight in weights]


def tables_statistic(fields: dict[str, Any], work: Work) -> Tilted:
    tables = fields["tables"]
    expect(tables and all([*map(len, table)] == [2, 2] for table in tables), "tables must be 2 x 2")
    margins, observed = Counter((a + b, c + d, a + c) for (a, b), (c, d) in tables), sum(t[0][0] for t in tables)

    @lru_cache(maxsize=1)
    def floors(theta: Fraction, places: int) -> Floors:
        def add(one: tuple[int, list[int]], other: tuple[int, list[int]]) -> tuple[int, list[int]]:
            """Convolve by multiplying two long numbers that have a slot for each probability."""
            slot, length = 2 * places + 1, len(one[1]) + len(other[1]) - 1
            work.spend(20 + length * (1 + slot / 8))
            x, y = (Decimal("".join([str(p).zfill(slot) for p in part])) for _, part in (one, other))
            digits = str(EXACTLY.multiply(x, y)).zfill(slot * length)
            sums = [int(digits[at : at + places + 1]) for at in range(0, len(digits), slot)]
            kept = [at for at, p in enumerate(sums) if p] or [0]
            return one[0] + other[0] + kept[0], sums[kept[0] : kept[-1] + 1]

        parts: list[tuple[int, list[int]]] = []
        singles = [(table_floors(*key, theta, places, work), repeats) for key, repeats in margins.items()]
        for bit in reversed(range(len(tables).bit_length())):
            squares = [add(part, part) for part in parts]
            parts = [part for part, repeats in singles if repeats >> bit & 1]
            while len(parts) > 1:
                parts = [add(*pair) for pair in zip(parts[::2], parts[1::2], strict=False)] + parts[len(parts) & ~1 :]
            parts = [add(*squares, *parts)] if squares and parts else squares + parts
        return range(parts[0][0] - observed, parts[0][0] - observed + len(parts[0][1])), parts[0][1]

    return Tilted(-sum(min(a, d) for (a, _), (_, d) in tables), sum(min(b, c) for (_, b), (c, _) in tables), floors)


def counts_statistic(term: dict[str, Any], work: Work) -> Tilted:
    steps, counts = term["steps"], term["counts"]
    expect(len(steps) == len(counts) and steps == sorted(set(steps)) and 0 in steps, "steps must ascend through 0")
    expect(min(counts) > 0 and term["step"] > 0 and steps[-1] - steps[0] < 10**80, "counts or steps are out of range")

    @lru_cache(maxsize=1)
    def floors(theta: Fraction, places: int) -> Floors:
        gaps = [b - a for a, b in pairwise([steps[0], *steps])]
        work.spend((5 * len(steps) + 64 * len(set(gaps))) * (1 + (places / 200) ** 2) + theta.numerator.bit_length())
        work.spend(sum((count.bit_length() / 300) ** 2 for count in counts))

        def weights() -> list[Decimal]:
            """Each rounded the same way, which a power function would not promise."""
            base = Decimal(theta.numerator) / theta.denominator
            squares = list(accumulate(range(max(gaps).bit_length()), lambda x, _: x * x, initial=base))
            power = {gap: math.prod(x for bit, x in enumerate(squares) if gap >> bit & 1) for gap in set(gaps)}
            powers = accumulate((power[gap] for gap in gaps), operator.mul)
            return [Decimal(count) * x for count, x in zip(counts, powers, strict=True)]

        with localcontext(EXACTLY, prec=places + 20, rounding=ROUND_CEILING) as context:
            total = sum(weights())
            context.rounding = ROUND_FLOOR
            return steps, [int((weight / total).scaleb(places)) for weight in weights()]

    return Tilted(steps[0], steps[-1], floors, term["step"])


def whole_steps(column: list[Fraction], shifted: bool, work: Work) -> tuple[list[int], Fraction]:
    """A column as multiples of a step; from its least value, where the number of successes is fixed."""
    origin, scale = min(column) * shifted, 1
    for denominator in {x.denominator for x in column}:
        work.spend(len(column) * (scale := math.lcm(scale, denominator)).bit_length() / 20)
    values = [int((x - origin) * scale) for x in column]
    unit = math.gcd(*values) or 1
    return [value // unit for value in values], Fraction(unit, scale)


def recount(problem: dict[str, Any], term: dict[str, Any], work: Work) -> dict[Fraction, int]:
    """The number of outcomes at each distance from the observed statistic that share the other statistics.

    A state is what some linear forms of those statistics still need, packed in one integer with a guard bit for
    each. It is dropped when the remaining rows cannot supply that. Its counts are packed in another integer.
    """
    others, y, n = list(problem["columns"]), problem["successes"], problem["totals"]
    own = others.pop(term["column"])
    fixed = bool(problem["strata"]) or any(min(x) == max(x) != 0 for x in others)
    (t, step), *scaled = (whole_steps(column, fixed, work) for column in [own, *others])
    forms = [x for x, _ in scaled if any(x)]
    work.spend(len(y) * (len(forms) + 1) ** 2)
    pairs = list(combinations(forms, 2))
    forms += [[max(x) - a for a in x] for x in forms for _ in range(fixed)]
    forms += [[*map(operator.sub, *pair)] for pair in pairs]
    forms += [[1 - a - b for a, b in zip(*pair, strict=True)] for pair in pairs if fixed]
    strata, slot = problem["strata"] or [0] * len(y), sum(n) + 1
    field, fields = (4 * slot * max([1, *map(abs, chain(*forms))])).bit_length(), len(forms) + max(strata) + 1
    poly_bits = slot * (1 + sum(abs(step) * trials for step, trials in zip(t, n, strict=True)))
    work.spend(len(y) * fields * field * (len(forms) + 3) / 100 + poly_bits)
    guard = ((1 << field * fields) - 1) // ((1 << field) - 1) << field - 1
    rows = []  # what a success adds: its positive part, its negative part, and its steps
    for i, stratum in enumerate(strata):
        plus, minus = (sum(max(sign * x[i], 0) << field * f for f, x in enumerate(forms)) for sign in (1, -1))
        rows.append((plus + (fixed << field * (len(forms) + stratum)), minus, t[i]))
    groups = dict.fromkeys([*(rows[i] for i in term["order"] if i < len(rows)), *rows], 0)
    for row, trials in zip(rows, n, strict=True):
        groups[row] += trials
    target = sum((plus - minus) * k for (plus, minus, _), k in zip(rows, y, strict=True))

    def half(taken: list[tuple[tuple[int, int, int], int]]) -> dict[int, int]:
        states = {target: 1}
        most, least = (sum(row[part] * trials for row, trials in groups.items()) for part in (0, 1))
        for (plus, minus, steps), trials in taken:
            most, least, after = most - plus * trials, least - minus * trials, defaultdict[int, int](int)
            size = max(map(int.bit_length, states.values())) + slot * abs(steps) * trials
            work.spend((trials + 1) * (len(states) + trials / 100) * (1 + fields * field / 2000))
            for k in range(trials + 1):
                move = k * (plus - minus)
                above, below = guard + least - move, guard + most + move
                fitting = [need for need in states if (need + above) & (below - need) & guard == guard]
                work.spend(len(fitting) * (4 + fields * field / 200 + size / 1000) * (1 + trials / 300))
                ways, shift = math.comb(trials, k) if fitting else 0, slot * (k * steps - min(steps, 0) * trials)
                for need in fitting:
                    after[need - move] += states[need] * ways << shift
            states = after
        return states

    order = list(groups.items())
    front, back = half(order[: term["split"]]), half(order[term["split"] :][::-1])
    meeting = [(ways, back[target - need]) for need, ways in front.items() if target - need in back]
    work.spend(sum(max(pair).bit_length() ** 1.6 for pair in meeting) / 40_000)
    bits = f"{sum(a * b for a, b in meeting):b}"
    origin = sum(k * steps - min(steps, 0) * trials for steps, k, trials in zip(t, y, n, strict=True))
    counts = (int(bits[max(end - slot, 0) : end], 2) for end in range(len(bits), 0, -slot))
    return {(at - origin) * step: count for at, count in enumerate(counts) if count}


def exact_problem(fields: dict[str, Any], work: Work) -> dict[str, Any]:
    y, n, terms = fields["successes"], fields["totals"], fields["claims"].get("distribution", {}).get("terms", [])
    columns = [*fields["columns"], n, *(fields[name] for name in ("strata", "offset") if fields[name] is not None)]
    expect(y and {*map(len, columns)} == {len(y)} and all(map(operator.le, y, n)), "the columns do not fit together")
    expect(terms and all(term["column"] < len(fields["columns"]) for term in terms), "it needs each distribution")
    expect(len({term["column"] for term in terms}) == len(terms), "a distribution occurs twice")
    expect(len(fields["terms"]) == len(fields["columns"]), "there must be one column for each term")
    return fields | {"work": work, "terms": {term["column"]: (term, counts_statistic(term, work)) for term in terms}}


def check_distribution(problem: dict[str, Any], claim: dict[str, Any]) -> Shown:
    if claim["grade"] == "unchecked":  # its counts may then be rounded weights
        raise UncheckedError("taken as given, so nothing that rests on it is proved")
    require(problem["offset"] is None, "with an offset the weights are not counts")
    for term in claim["terms"]:
        check_observed(problem, term)
        given = {u * term["step"]: count for u, count in zip(term["steps"], term["counts"], strict=True)}
        require(recount(problem, term, problem["work"]) == given, f"the counts of column {term['column']} are wrong")
    return Shown("the outcomes were counted again from the data")


def check_observed(problem: dict[str, Any], term: dict[str, Any]) -> None:
    values, step = whole_steps(problem["columns"][term["column"]], False, problem["work"])
    observed = step * sum(map(operator.mul, values, problem["successes"]))
    require(observed == term["observed"], f"the statistic of column {term['column']} is not that of the data")


def for_each_term(rule: ClaimRule) -> ClaimRule:
    def check(problem: dict[str, Any], claim: dict[str, Any]) -> Shown:
        columns = distinct([part["column"] for part in claim["terms"]])
        require(set(columns) <= problem["terms"].keys(), "no such term")
        found, cells = [], Cells()
        for column, part in zip(columns, claim["terms"], strict=True):
            term, statistic = problem["terms"][column]
            check_observed(problem, term)
            found.append(shown := rule.check(statistic, part))
            require(shown.settings == found[0].settings, "its terms differ in level or method")
            cells |= {(column, field): cell for (_, field), cell in shown.cells.items()}
        detail = ", or ".join(sorted({shown.detail for shown in found}))
        if problem["claims"]["distribution"]["grade"] == "unchecked":
            return Shown(detail + ", if the given distribution is right", "recomputed")
        return Shown(detail, "proved", cells, found[0].settings)

    return ClaimRule({"terms": [{"column": natural} | rule.shape]}, check)


def numbers_of(columns: Iterable[int]) -> list[tuple[int, str]]:
    return [(column, field) for column in columns for field in ("estimate", "lower", "upper", "p_value")]


BRACKET = {"low": rational, "high": rational, "places": natural}
TEST = {
    "method": ("central", "mid-p", "minlike", "blaker", "probability", "score"),
    "alternative": ("two-sided", "less", "greater"),
}
LIMITS = {"alpha": rational, "lower": real, "upper": real, "witness?": {"lower?": BRACKET, "upper?": BRACKET}}
LATTICE_RULES = {
    "estimate": ClaimRule({"value": real, "witness?": BRACKET}, check_estimate),
    "median_unbiased": ClaimRule({"value": real, "witness": BRACKET}, check_median),
    "interval": ClaimRule({**TEST, **LIMITS}, check_interval),
    "p_value": ClaimRule({**TEST, "null": rational, "value": real}, check_p_value),
}
COUNTS = {"column": natural, "observed": rational, "step": rational, "steps": [integer], "counts": [integer]}
DESIGN = {"terms": [text], "columns": [[rational]], "successes": [natural], "totals": [natural]}
KINDS["odds_ratio"] = Kind({"tables": [[[natural]]]}, tables_statistic, LATTICE_RULES, lambda _: numbers_of([0]))
KINDS["exact"] = Kind(
    {**DESIGN, "offset?": [rational], "strata?": [natural]},
    exact_problem,
    {"distribution": ClaimRule({"terms": [{**COUNTS, "order": [natural], "split": natural}]}, check_distribution)}
    | {name: for_each_term(rule) for name, rule in LATTICE_RULES.items()},
    lambda problem: numbers_of(problem["terms"]),
)


# 3. Ball arithmetic. Everything is an integer in units of 2^-bits, and each rounding is added to a radius.

FIRST_BITS, MOST_BITS = 88, 6000
NEGLIGIBLE = Fraction(1, 10**9)


class ImpreciseError(Exception):
    """The balls are too wide to decide. More bits may do."""


def precisely(attempt: Callable[[int], T | None], otherwise: str, bits: int = FIRST_BITS) -> T:
    """The first answer, as the bits are doubled."""
    while bits <= MOST_BITS:
        with suppress(ImpreciseError):
            if (answer := attempt(bits)) is not None:
                return answer
        bits *= 2
    raise FalseClaimError(otherwise)


class Balls:
    """A vector whose true entries each lie within `radius` of their `mids`. One of length 1 serves as a scalar."""

    __slots__ = ("_size", "bits", "mids", "radius")

    def __init__(self, mids: list[int], radius: int, bits: int) -> None:
        self.mids, self.radius, self.bits = mids, radius, bits
        self._size: int | None = None

    @classmethod
    def of(cls, values: Iterable[Exact], bits: int) -> "Balls":
        return cls([(value.numerator << bits) // value.denominator for value in values], 1, bits)

    @classmethod
    def join(cls, parts: Sequence["Balls"]) -> "Balls":
        return cls([mid for part in parts for mid in part.mids], max(part.radius for part in parts), parts[0].bits)

    def _like(self, mids: list[int], radius: int) -> "Balls":
        return Balls(mids, radius, self.bits)

    def _operand(self, other: "Balls | Exact") -> "Balls":
        return other if isinstance(other, Balls) else Balls.of([other], self.bits)

    def _pairs(self, other: "Balls") -> tuple[Iterable[int], Iterable[int]]:
        if len(self.mids) == len(other.mids):
            return self.mids, other.mids
        (scalar,) = self.mids if len(self.mids) == 1 else other.mids
        return (repeat(scalar), other.mids) if len(self.mids) == 1 else (self.mids, repeat(scalar))

    @property
    def size(self) -> int:
        """No true entry, and no mid, is larger in absolute value."""
        if self._size is None:
            self._size = self.radius + (max(max(self.mids), -min(self.mids)) if self.mids else 0)
        return self._size

    @property
    def low(self) -> Fraction:
        return Fraction(min(self.mids) - self.radius, 1 << self.bits)

    @property
    def high(self) -> Fraction:
        return Fraction(max(self.mids) + self.radius, 1 << self.bits)

    @property
    def error(self) -> Fraction:
        return Fraction(self.radius, 1 << self.bits)

    @property
    def centres(self) -> list[Fraction]:
        return [Fraction(mid, 1 << self.bits) for mid in self.mids]

    @property
    def length(self) -> Fraction:
        """An upper bound on the Euclidean norm."""
        return Fraction(ceiling_root(sum((abs(mid) + self.radius) ** 2 for mid in self.mids)), 1 << self.bits)

    def __getitem__(self, place: int | slice) -> "Balls":
        return self._like(self.mids[place] if isinstance(place, slice) else [self.mids[place]], self.radius)

    def take(self, places: Iterable[int]) -> "Balls":
        return self._like([*map(self.mids.__getitem__, places)], self.radius)

    def widened(self, error: Exact) -> "Balls":
        return self._like(self.mids, self.radius + math.ceil(error * (1 << self.bits)))

    def __neg__(self) -> "Balls":
        return self._like([-mid for mid in self.mids], self.radius)

    def __add__(self, other: "Balls | Exact") -> "Balls":
        other = self._operand(other)
        return self._like([*map(operator.add, *self._pairs(other))], self.radius + other.radius)

    def __sub__(self, other: "Balls | Exact") -> "Balls":
        other = self._operand(other)
        return self._like([*map(operator.sub, *self._pairs(other))], self.radius + other.radius)

    def __rsub__(self, other: Exact) -> "Balls":
        return self._operand(other) - self

    def __mul__(self, other: "Balls | Exact") -> "Balls":
        other, bits = self._operand(other), self.bits
        return self._like([exact >> bits for exact in map(mul, *self._pairs(other))], product_radius(self, other, 1))

    def __truediv__(self, other: "Balls | Exact") -> "Balls":
        if not isinstance(other, Balls):
            return self * (1 / Fraction(other))
        least, square = other._least(), 1 << 2 * self.bits
        return self * self._like([square // mid for mid in other.mids], square * other.radius // least**2 + 2)

    def _least(self) -> int:
        """A positive lower bound on all entries."""
        if (least := min(self.mids, default=self.radius + 1) - self.radius) <= 0:
            raise ImpreciseError
        return least

    def dot(self, other: "Balls") -> "Balls":
        return self.dots(other, [slice(None)])

    def sum(self) -> "Balls":
        return self._like([sum(self.mids)], self.radius * len(self.mids))

    def sums(self, runs: Sequence[slice]) -> "Balls":
        parts = [self.mids[run] for run in runs]
        return self._like([*map(sum, parts)], self.radius * max(map(len, parts)))

    def dots(self, other: "Balls", runs: Sequence[slice]) -> "Balls":
        mids = [sum(map(mul, self.mids[run], other.mids[run])) >> self.bits for run in runs]
        return self._like(mids, product_radius(self, other, len(self.mids)))

    def at_least(self, floor: Exact) -> "Balls":
        (least,) = self._operand(floor).mids
        return self._like([max(mid, least) for mid in self.mids], self.radius + 1)

    def sqrt(self) -> "Balls":
        radius = (self.radius << self.bits) // math.isqrt(self._least() << self.bits) + 2
        return self._like([math.isqrt(mid << self.bits) for mid in self.mids], radius)

    def exp(self) -> "Balls":
        """For mids that are at most 0: Taylor's series at x / 2^k, squared k times.

        With |x| / 2^k < 2^-8, Horner's rule errs by under 5 fine units. Each squaring doubles that and adds 2.
        """
        if self.radius >> self.bits - 1:  # otherwise the slope is below 2 throughout each ball
            raise ImpreciseError
        lowest = -self.bits << self.bits  # from here down the result is below one unit
        halvings = 8 + (min(self.size, -lowest) >> self.bits).bit_length()
        fine = self.bits + halvings + 4
        series = exponential_series(fine)
        shrunk, values = [max(mid, lowest) << 4 for mid in self.mids], [0] * len(self.mids)
        for term in reversed(series):
            values = [term + (exact >> fine) for exact in map(mul, values, shrunk)]
        for _ in range(halvings):
            values = [value * value >> fine for value in values]
        return self._like([value >> halvings + 4 for value in values], 2 * self.radius + 3)

    def log(self) -> "Balls":
        """Of 2^k u, with u between 1 and 2."""
        self._least()
        shifts = [mid.bit_length() - 1 for mid in self.mids]
        scaled = [(mid << self.bits) >> shift for mid, shift in zip(self.mids, shifts, strict=True)]
        radius = ((self.radius << self.bits) >> min(shifts, default=0)) + 2
        logs = self._like([*scaled, 2 << self.bits], radius)._log_near_one()
        return logs[:-1] + logs[-1] * Balls.of([shift - self.bits for shift in shifts], self.bits)

    def _log_near_one(self) -> "Balls":
        """For any guess g, log u = g + log(1 + r) with r = u exp(-g) - 1. A float's guess leaves a short series."""
        one = 1 << self.bits
        guess = self._like([int(math.log(mid / one) * 2**53) << self.bits - 53 for mid in self.mids], 0)
        rest = self * (-guess).exp() - 1
        if 2 * rest.size > one:
            raise ImpreciseError
        series, power = guess + rest, rest
        for order in range(2, self.bits // 48 + 2):
            power = -power * rest
            series += power / order
        return series.widened(Fraction((power * rest).size, one))


Matrix = list[Balls]  # its rows; a design is kept as its columns


def ceiling_root(value: int) -> int:
    return math.isqrt(value - 1) + 1 if value else 0


def root_above(value: Fraction) -> Fraction:
    return Fraction(ceiling_root(value.numerator * value.denominator << 20), value.denominator << 10)


@lru_cache(maxsize=64)
def exponential_series(bits: int) -> list[int]:
    """1/k!, until the terms left out add up to less than one unit for |x| < 2^-8."""
    terms = [1 << bits]
    while terms[-1] >> 8 * (len(terms) - 1):
        terms.append(terms[-1] // len(terms))
    return terms


def product_radius(left: Balls, right: Balls, terms: int) -> int:
    """Of a sum of so many products, rounded once."""
    return (terms * (left.size * right.radius + right.size * left.radius) >> left.bits) + 2


def products(left: Matrix, right: Matrix, symmetric: bool = False) -> Matrix:
    """The inner product of each left vector with each right one."""
    if not left or not right:
        return [vector[:0] for vector in left]
    bits, envelope = left[0].bits, widest(right)
    rows = [
        [sum(map(mul, one.mids, other.mids)) >> bits for other in (right[: j + 1] if symmetric else right)]
        for j, one in enumerate(left)
    ]
    radii = [product_radius(one, envelope, len(one.mids)) for one in left]
    if symmetric:
        rows = [row + [later[j] for later in rows[j + 1 :]] for j, row in enumerate(rows)]
        radii = [max(radii)] * len(rows)
    return [Balls(row, radius, bits) for row, radius in zip(rows, radii, strict=True)]


def widest(vectors: Matrix) -> Balls:
    """A ball that is as large and as wide as any of these."""
    return Balls([max(vector.size for vector in vectors)], max(vector.radius for vector in vectors), vectors[0].bits)


def gram(columns: Matrix, weights: Balls) -> Matrix:
    return products([column * weights for column in columns], columns, symmetric=True)


def combine(coefficients: Matrix, columns: Matrix) -> Matrix:
    """For each vector of coefficients, that combination of the columns. Coefficients left off the end are zero."""
    bits, envelope, rows = columns[0].bits, widest(columns), [*zip(*(column.mids for column in columns), strict=True)]
    return [
        Balls([sum(map(mul, one.mids, row)) >> bits for row in rows], product_radius(one, envelope, len(columns)), bits)
        for one in coefficients
    ]


def total(vectors: Iterable[Balls]) -> Balls:
    return reduce(operator.add, vectors)


def matrix_sum(matrices: Iterable[Matrix]) -> Matrix:
    return [total(rows) for rows in zip(*matrices, strict=True)]


def diagonal(value: Exact, size: int, bits: int) -> Matrix:
    return [Balls.of([value * (j == k) for k in range(size)], bits) for j in range(size)]


def congruent(factor: Matrix, matrix: Matrix) -> Matrix:
    """A M A', for the rows of a lower triangular A."""
    return products(combine(factor, matrix), factor, symmetric=True) if factor else []


def guess_factor(matrix: Matrix) -> tuple[Matrix, bool]:
    """A lower triangular A with A M A' near the identity, and whether no pivot had to be raised. It proves nothing."""
    factor: Matrix = []
    whole = True
    for j, row in enumerate(matrix):
        bits = row.bits
        along = [sum(map(mul, earlier.mids, row.mids)) >> bits for earlier in factor]
        pivot, floor = row.mids[j] - (sum(map(mul, along, along)) >> bits), 16 * len(matrix) * row.radius
        whole &= pivot > floor
        root = math.isqrt(max(abs(pivot), floor, 1) << bits)
        entries = [-sum(along[k] * factor[k].mids[i] for k in range(i, j)) // root for i in range(j)]
        factor.append(Balls([*entries, (1 << 2 * bits) // root or 1], 0, bits))
    return factor, whole


def exact_factor(matrix: Matrix, guess: Matrix) -> Matrix:
    """Balls around the lower triangular A with A M A' = 1. That it exists proves M positive definite.

    If the guess G leaves G M G' = 1 + F with |F| <= 1/4 in Frobenius' norm, then 1 + F = L L' with |1/L - 1| <= 2 |F|,
    and A = G / L. A guess for the leading rows gives the factor of the leading block.
    """
    if not guess:
        return []
    size, bits = len(guess), guess[0].bits
    residual = matrix_sum([congruent(guess, [row[:size] for row in matrix[:size]]), diagonal(-1, size, bits)])
    if 4 * (defect := Balls.join(residual).length) > 1:
        raise ImpreciseError
    error = 2 * defect * Balls.join(guess).length
    return [row.widened(error) for row in guess]


def backwards(factor: Matrix, vector: Balls) -> Balls:
    """A'v for a lower triangular A, without a bound on its error."""
    mids = [
        sum(row.mids[j] * v for row, v in zip(factor[j:], vector.mids[j:], strict=False)) for j in range(len(factor))
    ]
    return Balls([mid >> vector.bits for mid in mids], 0, vector.bits)


def whitening(matrix: Matrix) -> Matrix:
    return exact_factor(matrix, guess_factor(matrix)[0])


def positive_definite(matrix: Matrix) -> bool:
    """True only by proof."""
    guess, whole = guess_factor(matrix)
    if whole:
        exact_factor(matrix, guess)
    elif any(1000 * row.error > 1 for row in matrix):
        raise ImpreciseError
    return whole


def half_log_det(factor: Matrix) -> Balls:
    """Of the matrix that this whitens."""
    return -Balls.join([row[-1] for row in factor]).log().sum()


def variances(factor: Matrix) -> Matrix:
    """The diagonal of the inverse of the matrix that this whitens."""
    columns = [Balls.join([row[j] for row in factor[j:]]) for j in range(len(factor))]
    return [column.dot(column) for column in columns]


@lru_cache(maxsize=64)
def pi(bits: int) -> Balls:
    """2 (1 + 1/3 + 1 2 / (3 5) + ...). Each term is short by under 2 units, and the last is below one."""
    terms = accumulate(range(1, bits + 3), lambda term, k: term * k // (2 * k + 1), initial=2 << bits)
    return Balls([sum(terms)], 2 * bits + 8, bits)


@lru_cache(maxsize=4096)
def turn(share: Fraction, bits: int) -> tuple[Balls, Balls]:
    """The cosine and sine of this share of a full turn. After 8 terms, the series' tail is below the last."""
    angle = pi(bits) * (2 * (share - round(share)))
    terms = [Balls.of([1], bits)]
    while len(terms) < 8 or abs(terms[-1].mids[0]) > 1:
        terms.append(terms[-1] * angle / len(terms))
    signed, tail = [-term if k & 2 else term for k, term in enumerate(terms)], Fraction(terms[-1].size, 1 << bits)
    return total(signed[::2]).widened(tail), total(signed[1::2]).widened(tail)


def chi_squared_tail(statistic: Fraction) -> tuple[Fraction, Fraction]:
    """Bounds on P(Z^2 > s) = 1 - sqrt(2 s / pi) exp(-s / 2) (1 + s / 3 + s^2 / (3 5) + ...)."""
    if statistic > 1500:
        return Fraction(0), Fraction(1, 10**325)
    if statistic < Fraction(1, 10**30):
        return 1 - Fraction(1, 10**15), Fraction(1)
    bits, terms = 192 + 64 * math.ceil(statistic / 32), 0
    s = Balls.of([statistic], bits)
    term = series = Balls.of([1], bits)
    while terms < statistic or term.mids[0] >> bits - 64 > series.mids[0] >> bits + math.ceil(statistic):
        terms += 1
        series += (term := term * s / (2 * terms + 1))
    # The later terms fall by more than half each, so together they are below the last.
    tail = 1 - (s * 2 / pi(bits)).sqrt() * (-s / 2).exp() * series.widened(term.high)
    return tail.low, tail.high


@lru_cache(maxsize=16)
def critical_values(alpha: float) -> tuple[Fraction, Fraction]:
    """Bounds on the z with P(|Z| > z) = alpha."""
    require(1e-300 < alpha < 1 - 1e-9, "alpha is out of range")
    z = Fraction(-NormalDist().inv_cdf(alpha / 2))
    low, high = z - (1 + z) / 10**13, z + (1 + z) / 10**13
    require(chi_squared_tail(high**2)[1] < alpha < chi_squared_tail(low**2)[0], "its critical value is not enclosed")
    return low, high


# 4. Rank and existence, in integers.

PRIME = 2**61 - 1  # a rank modulo a prime is never above the true one
NOISE = Fraction(1, 10**12)  # of the size of its terms, a relation may be off and still count as rounding


def independent(rows: Iterable[Sequence[int]], most: int, work: Work) -> list[int]:
    """Columns on which these rows have full rank, up to `most` of them."""
    reduced: dict[int, list[int]] = {}
    for row in rows:
        if len(reduced) == most:
            break
        work.spend(len(row) * (1 + len(reduced)))
        rest = [entry % PRIME for entry in row]
        for pivot, other in reduced.items():
            if factor := rest[pivot]:
                rest = [(a - factor * b) % PRIME for a, b in zip(rest, other, strict=True)]
        if any(rest):
            pivot = next(j for j, entry in enumerate(rest) if entry)
            inverse = pow(rest[pivot], -1, PRIME)
            reduced[pivot] = [entry * inverse % PRIME for entry in rest]
    return sorted(reduced)


def cleared(values: Sequence[Fraction], work: Work) -> tuple[list[int], int]:
    """Integers, and their common denominator."""
    common = 1
    for denominator in {value.denominator for value in values}:
        work.spend(1 + common.bit_length() * denominator.bit_length() / 1e4)
        common = math.lcm(common, denominator)
    work.spend(len(values) * (1 + common.bit_length() / 64))
    return [value.numerator * (common // value.denominator) for value in values], common


class Regression:
    """Rows of covariates, each column multiplied by its `scale` to make it whole. Only informative strata count."""

    def __init__(self, fields: dict[str, Any], work: Work) -> None:
        self.work, self.claims, self.first, self.width = work, fields["claims"], fields["first"], len(fields["terms"])
        self.y, self.m, self.strata, self.names = (fields[name] for name in ("successes", "totals", "strata", "terms"))
        self.offset = fields["offset"] or [Fraction()] * len(self.y)
        parts = [*fields["columns"], self.m, self.offset, self.y if self.strata is None else self.strata]
        expect(len(fields["columns"]) == self.width > 0, "there must be one column for each term")
        expect(self.y and all(len(part) == len(self.y) for part in parts), "its lists must have one entry for each row")
        expect(all(0 <= y <= m > 0 for y, m in zip(self.y, self.m, strict=True)), "successes must lie within totals")
        expect({"rank", "existence"} <= self.claims.keys(), "the claims rank and existence are needed")
        work.left += 10 * (self.width + 10) * self.width * len(self.y)  # a large problem may take longer
        columns, self.scale = zip(*(cleared(column, work) for column in fields["columns"]), strict=True)
        self.x, self.bits = list(zip(*columns, strict=True)), max(max(map(abs, c)) for c in columns).bit_length()
        self.success, self.failure = [y > 0 for y in self.y], [y < m for y, m in zip(self.y, self.m, strict=True)]
        groups: dict[int, list[int]] = {}
        for row in range(len(self.y)):
            groups.setdefault(self.strata[row] if self.strata else 0, []).append(row)
        mixed = [g for g in groups.values() if any(self.success[i] for i in g) and any(self.failure[i] for i in g)]
        self.groups = mixed if self.strata else list(groups.values())

    def scores(self, vector: list[Fraction]) -> list[int]:
        """A positive multiple of x'v for each row."""
        require(len(vector) == self.width, "a vector has the wrong length")
        whole = cleared([entry / scale for entry, scale in zip(vector, self.scale, strict=True)], self.work)[0]
        self.work.spend(len(self.x) * self.width * (0.5 + self.bits * max(map(abs, whole)).bit_length() / 5e4))
        return [sum(map(mul, row, whole)) for row in self.x]

    def differences(self, groups: list[list[int]]) -> Iterator[list[int]]:
        """The rows on the columns kept; with strata, less the first of their stratum."""
        return (self.difference(row, group[0] if self.strata else None) for group in groups for row in group)

    def difference(self, plus: int | None, minus: int | None) -> list[int]:
        ends = [(0,) * self.width if row is None else self.x[row] for row in (plus, minus)]
        return [ends[0][j] - ends[1][j] for j in self.kept]

    def require_null(self, vector: list[Fraction], groups: list[list[int]], otherwise: str) -> None:
        s = self.scores(vector)
        require(all(s[row] == (s[group[0]] if self.strata else 0) for group in groups for row in group), otherwise)

    def separated_by(self, direction: list[Fraction]) -> set[int]:
        """The rows that a direction separates. It must misplace none."""
        s, found = self.scores(direction), set()
        require(not any(direction[j] for j in range(self.width) if j not in self.kept), "it uses a dropped column")
        for group in self.groups:
            zero = [] if self.strata else [0]
            low = min([s[row] for row in group if self.success[row]] + zero)
            high = max([s[row] for row in group if self.failure[row]] + zero)
            require(low >= high, "a direction puts a failure above a success")
            found |= {row for row in group if s[row] > high or s[row] < low}
        return found

    def combine(self, weights: list[dict[str, Any]]) -> tuple[list[list[int]], list[Fraction]]:
        """The differences of pairs of a success and a failure, and their weighted sum."""
        for pair in weights:
            ends = [(pair[side], flags) for side, flags in (("success", self.success), ("failure", self.failure))]
            require(all(row is None or (row < len(flags) and flags[row]) for row, flags in ends), "a row is misnamed")
            strata = [self.strata[row] if self.strata else 0 for row, _ in ends if row is not None]
            require(
                len(strata) == 2 and strata[0] == strata[1] if self.strata else len(strata) == 1, "a pair is invalid"
            )
        rows = [self.difference(pair["success"], pair["failure"]) for pair in weights]
        whole, common = cleared([pair["weight"] for pair in weights], self.work)
        self.work.spend(self.width * sum(1 + self.bits * weight.bit_length() / 5e4 for weight in whole))
        sums = (sum(row[k] * weight for row, weight in zip(rows, whole, strict=True)) for k in range(len(self.kept)))
        return rows, [Fraction(total, common * self.scale[j]) for total, j in zip(sums, self.kept, strict=True)]

    @cached_property
    def kept(self) -> list[int]:
        """The columns that are not dropped. Every other claim is about these."""
        claim = self.claims["rank"]
        dropped = [*claim["excluded"], *(alias["column"] for alias in claim["aliased"])]
        require(len(set(dropped)) == len(dropped) and all(j < self.width for j in dropped), "a column is misnamed")
        return sorted(set(range(self.width)) - set(dropped))

    @cached_property
    def rank(self) -> int:
        usable = {*self.kept, *self.claims["rank"]["excluded"]}
        for alias in self.claims["rank"]["aliased"]:
            require(all(j in usable for j, w in enumerate(alias["relation"]) if w), "a relation is circular")
            null = [weight - (j == alias["column"]) for j, weight in enumerate(alias["relation"])]
            self.require_null(null, self.groups, "a relation between columns fails")
        rank = len(independent(self.differences(self.groups), len(self.kept), self.work))
        require(rank == len(self.kept) == self.claims["rank"]["rank"], "the rank is not as claimed")
        for column in self.claims["rank"]["excluded"]:
            explained = precisely(partial(self.is_noise, column), f"column {column} is excluded without a reason")
            require(explained, f"column {column} is excluded, but it is no combination of the others")
        return rank

    def is_noise(self, column: int, bits: int) -> bool | None:
        """Whether least squares on the kept columns leaves only rounding. No row may outweigh the others."""
        used, rows = [*self.kept, column], [(row, group[0]) for group in self.groups for row in group]
        typical = {j: median_low([abs(self.x[row][j]) for row, _ in rows if self.x[row][j]] or [1]) for j in used}
        far = [
            max(1, *(abs(self.x[i][j]) // typical[j] for j in used for i in pair[: 1 + bool(self.strata)]))
            for pair in rows
        ]

        def balanced(j: int, value: Callable[[int, int], int]) -> Balls:
            pairs = zip(rows, far, strict=True)
            values = (value(self.x[row][j], self.x[first][j] * bool(self.strata)) for row, first in rows)
            return Balls([(v << bits) // (typical[j] * by) for v, (_, by) in zip(values, pairs, strict=True)], 1, bits)

        *others, own = columns = [balanced(j, operator.sub) for j in used]
        stored = [balanced(j, lambda a, b: abs(a) + abs(b)) for j in used]
        factor = guess_factor(matrix := products(others, others, symmetric=True))[0]
        exact_factor(matrix, factor)
        fit = backwards(factor, products(products([own], others), factor)[0]).mids if others else []
        (residual,) = combine([Balls([*fit, -1 << bits], 0, bits)], columns)
        (terms,) = combine([Balls([*map(abs, fit), 1 << bits], 0, bits)], stored)
        allowed = min(terms.dot(terms).low * NOISE**2, stored[-1].dot(stored[-1]).low / 100)
        return True if residual.length**2 <= allowed else False if bits > MOST_BITS // 4 else None

    @cached_property
    def rest(self) -> list[list[int]]:
        """The rows that no direction separates, by stratum."""
        claim = self.claims["existence"]
        separated, rest = self.tied(claim["witness"])
        require(separated == claim["separated"], "the direction separates other rows")
        status = "overlap" if not separated else "quasi-complete" if rest else "complete"
        require(claim["status"] == status, f"the witness shows {status}")
        return rest

    def holding(self, column: int) -> "Regression":
        """The problem in which one coefficient cannot move."""
        smaller = copy(self)
        smaller.kept, smaller.rank = [j for j in self.kept if j != column], self.rank - 1
        return smaller

    def tied(self, witness: dict[str, Any]) -> tuple[list[int], list[list[int]]]:
        """The rows that a witness separates, and by stratum the others, which it shows that nothing can."""
        separated, span, weights = self.separated_by(witness["direction"]), witness["span"], witness["weights"]
        rest = [left for group in self.groups if (left := [row for row in group if row not in separated])]
        rows, sums = self.combine(weights)
        require(all(pair["weight"] > 0 for pair in weights) and not any(sums), "the weighted rows do not cancel")
        for vector in span:
            self.require_null(vector, rest, "a vector of the span moves a row that is not separated")
            require(not any(vector[j] for j in range(self.width) if j not in self.kept), "it uses a dropped column")
        ranks = [
            len(independent(part, self.rank, self.work)) for part in (rows, [cleared(v, self.work)[0] for v in span])
        ]
        require(ranks == [self.rank - len(span), len(span)], "the weighted rows do not span those not separated")
        return sorted(separated), rest

    @cached_property
    def limits(self) -> list[str]:
        tied, claim = {row for group in self.rest for row in group} | {None}, self.claims.get("limits")
        span = self.claims["existence"]["witness"]["span"]
        limits = ["undetermined"] * self.width
        moving = {j for j in self.kept if any(vector[j] for vector in span)}
        directions, sums = (claim["witness"]["directions"], claim["witness"]["combinations"]) if claim else ([], [])
        for direction in directions:
            self.separated_by(direction)
        for found in sums:
            unit = [found["sign"] * (j == found["column"]) for j in self.kept]
            signed = all(w["weight"] > 0 or {w["success"], w["failure"]} <= tied for w in found["weights"])
            require(found["column"] in moving and signed and self.combine(found["weights"])[1] == unit, "a sum fails")
            limits[found["column"]] = "+inf" if found["sign"] > 0 else "-inf"
        for j in self.kept:
            both = {direction[j] > 0 for direction in directions if direction[j]} == {True, False}
            require(j not in moving or both or limits[j] != "undetermined", f"column {j} has no witness")
        return ["finite" if j in self.kept and j not in moving else limit for j, limit in enumerate(limits)]


def check_rank(problem: Regression, claim: dict[str, Any]) -> Shown:
    excluded = f"; columns {claim['excluded']} are combinations of the others to 12 digits, and are left out"
    return Shown(f"rank {problem.rank} of {problem.width} columns{excluded * bool(claim['excluded'])}")


def check_existence(problem: Regression, claim: dict[str, Any]) -> Shown:
    rest, excluded = sum(map(len, problem.rest)), problem.claims["rank"]["excluded"]
    if claim["separated"]:
        found = f"{claim['status']} separation of {len(claim['separated'])} rows, and of none of the other {rest}"
    else:
        found = "overlap" if excluded else "overlap: the maximum likelihood estimate exists"
    return Shown(f"without columns {excluded}, {found}; NOTHING is claimed of the full design" if excluded else found)


def check_cone_limits(problem: Regression, claim: dict[str, Any]) -> Shown:
    require(claim["limits"] == problem.limits, "the witnesses show other limits")
    named = {
        limit: [name for name, own in zip(problem.names, problem.limits, strict=True) if own == limit]
        for limit in problem.limits
    }
    parts = (
        f"{len(names)} {limit}" + f" ({ascii(names)[1:-1]:.200})" * (limit != "finite")
        for limit, names in named.items()
    )
    return Shown("without a penalty, " + ", ".join(parts))


# 5. Likelihoods. Each is a sum over independent units (a trial, or a stratum) with a statistic T, whose log likelihood
# has the derivatives of T's cumulants. Columns are scaled to lie within [-1, 1]. Given a factor A that whitens the
# whole information, z = A x are the coordinates in which it is the identity.


class Row(NamedTuple):
    x: tuple[int, ...]
    offset: Fraction
    successes: Fraction
    total: Fraction


Unit = tuple[Row, ...]


class Data:
    """Units of one family, with how often each occurs, as balls."""

    def __init__(self, units: Counter[Unit], peaks: Sequence[int], bits: int, blur: tuple[Exact, Exact]) -> None:
        """`blur` says how far the true offsets, and the true counts, may be from those given."""
        self.units, self.repeats = list(units), Balls.of(units.values(), bits)
        x, offsets, successes, totals = zip(*chain(*units), strict=True)
        pairs = zip(zip(*x, strict=True), peaks, strict=True)
        self.columns = [Balls([(entry << bits) // peak for entry in column], 1, bits) for column, peak in pairs]
        self.offsets = Balls.of(offsets, bits).widened(blur[0])
        self.successes, self.totals = (Balls.of(counts, bits).widened(blur[1]) for counts in (successes, totals))
        self.runs = [slice(*ends) for ends in pairwise(accumulate(map(len, units), initial=0))]
        self.owners = [place for place, unit in enumerate(units) for _ in unit]


class Likelihood(ABC):
    """The share of some units at one point. Derivatives are in the columns `order`."""

    loglik: Balls
    span = 1  # no two values of a unit's T differ by more in any column
    z: Matrix

    def __init__(self, data: Data, point: Balls, order: Sequence[int]) -> None:
        self.data, self.point, self.order, self.bits = data, point, order, point.bits
        self.x, self.eta = [data.columns[j] for j in order], combine([point], data.columns)[0] + data.offsets

    @abstractmethod
    def score(self) -> Balls: ...

    @abstractmethod
    def information(self) -> Matrix: ...

    @abstractmethod
    def whiten(self, factor: Matrix) -> Fraction:
        """Prepare the methods below, which work in z. Gives a bound R on the distance between two values of any T."""

    @abstractmethod
    def pull(self) -> Balls:
        """The gradient of tr I / 2."""

    @abstractmethod
    def bend(self) -> Matrix:
        """The Hessian of tr I, plus twice the `relief` of every axis."""

    @abstractmethod
    def change(self, axis: int) -> Matrix:
        """The derivative of I along an axis."""

    def relief(self, axis: int) -> list[Matrix]:
        """Positive semidefinite matrices that `bend` has not yet taken off."""
        return []

    def swaps(self) -> Iterable[int]:
        """For each unit, by how many differences of two of its rows any two values of T can differ."""
        return repeat(1)

    def narrower(self, square: Fraction) -> bool:
        """Whether R^2 is at most this, by the pairs of rows of each unit."""
        rows, slack = [*zip(*(z.mids for z in self.z), strict=True)], 2 * len(self.z) * widest(self.z).radius
        for run, swaps in zip(self.data.runs, self.swaps(), strict=False):
            allowed = math.isqrt(math.floor(square * 4**self.bits)) // swaps - slack
            unit = sorted(((ceiling_root(sum(map(mul, row, row))), row) for row in rows[run]), reverse=True)
            for place, (length, row) in enumerate(unit):
                for _, other in takewhile(lambda pair: length + pair[0] > allowed, unit[place + 1 :]):  # noqa: B023
                    if ceiling_root(sum((a - b) ** 2 for a, b in zip(row, other, strict=True))) > allowed:
                        return False
        return True


class Logistic:
    """Rows at their log odds. Each is turned so that its smaller probability, the `tail`, is what is computed."""

    def __init__(self, eta: Balls, data: Data) -> None:
        self.eta, self.data = eta, data
        self.sign = Balls([(1 if mid > 0 else -1) << eta.bits for mid in eta.mids], 0, eta.bits)
        self.distance = Balls([*map(abs, eta.mids)], eta.radius, eta.bits)
        self.odds = (-self.distance).exp()

    @cached_property
    def tail(self) -> Balls:
        return self.odds / (self.odds + 1)

    @cached_property
    def p(self) -> Balls:
        return (self.sign + 1) / 2 - self.sign * self.tail

    def logliks(self) -> Balls:
        surprise = self.data.successes - self.data.totals * ((self.sign + 1) / 2)
        return surprise * self.eta - self.data.totals * (self.odds + 1).log()


class Trials(Likelihood):
    """Independent rows. T is x for a success and 0 for a failure."""

    def __init__(self, data: Data, point: Balls, order: Sequence[int]) -> None:
        super().__init__(data, point, order)
        self.link = Logistic(self.eta, data)
        self.loglik = self.link.logliks().sum()

    @cached_property
    def w(self) -> Balls:
        return self.link.tail * (1 - self.link.tail)

    @cached_property
    def weights(self) -> Balls:
        return self.data.totals * self.w

    @cached_property
    def skew(self) -> Balls:
        return self.weights * (1 - self.link.p * 2)

    def score(self) -> Balls:
        return products([self.data.successes - self.data.totals * self.link.p], self.x)[0]

    def information(self) -> Matrix:
        return gram(self.x, self.weights)

    def whiten(self, factor: Matrix) -> Fraction:
        self.z = combine(factor, self.x)
        self.v = total(z * z for z in self.z)
        return root_above(self.v.high)

    def pull(self) -> Balls:
        return products([self.skew * self.v], self.z)[0] / 2

    def bend(self) -> Matrix:
        return gram(self.z, self.weights * self.v * (1 - self.w * 6))

    def change(self, axis: int) -> Matrix:
        return gram(self.z, self.skew * self.z[axis])

    def narrower(self, square: Fraction) -> bool:
        return self.v.high <= square

    def supported(self, s: Fraction, support: Fraction, margin: Fraction, pull: Fraction, headroom: Fraction) -> bool:
        """Whether the rows whose tangent bound is concave outweigh the others by `margin`: "A tighter bound"."""

        def excess(v: Balls, p: Balls) -> Balls:
            return v / 2 * (1 - p) * (1 - p * 2) - 1

        here = excess(self.v, self.link.tail)
        firmness = (-here).at_least(0) * s / self.v.at_least(s * s).sqrt()
        firm = matrix_sum([gram(self.z, self.weights * firmness), diagonal(-support, len(self.z), self.bits)])
        if support <= margin or not positive_definite(firm):
            return False
        support -= margin
        rows = [row for row, mid in enumerate(here.mids) if mid + here.radius > 0]
        v = self.v.take(rows).at_least(2)
        p = (1 - ((v + 4) / (v * 3)).sqrt()) / 2  # where p times its excess is largest
        if (slope := support / s - pull) > 0:  # then no rival lies beyond a radius, and a far row stays far
            odds = (
                -(self.link.distance.take(rows) - v.sqrt() * ((headroom + support / s**2) / slope)).at_least(0)
            ).exp()
            p -= (p - odds / (odds + 1)).at_least(0)
        convex_part = (self.data.totals.take(rows) * v).dot((p * excess(v, p)).at_least(0))
        if convex_part.low <= support < convex_part.high:
            raise ImpreciseError
        return convex_part.high <= support


class Subsets(Likelihood):
    """Strata with few possible outcomes. A row is an outcome: its T less the observed one, and its number of ways."""

    span = 2

    def __init__(self, data: Data, point: Balls, order: Sequence[int]) -> None:
        super().__init__(data, point, order)
        top = Balls([max(self.eta.mids[run]) for run in data.runs], 0, self.bits)
        odds = data.totals * (self.eta - top.take(data.owners)).exp()
        sums = odds.sums(data.runs)
        self.loglik, self.p = -data.repeats.dot(top + sums.log()), odds / sums.take(data.owners)
        self.weights = self.p * data.repeats.take(data.owners)

    @cached_property
    def centred(self) -> Matrix:
        return [x - self.means(x).take(self.data.owners) for x in self.x]

    def means(self, values: Balls) -> Balls:
        return (self.p * values).sums(self.data.runs)

    def score(self) -> Balls:
        return -products([self.weights], self.x)[0]

    def information(self) -> Matrix:
        return gram(self.centred, self.weights)

    def whiten(self, factor: Matrix) -> Fraction:
        self.z = combine(factor, self.centred)
        self.v = total(z * z for z in self.z)
        return 2 * root_above(self.v.high)

    def pull(self) -> Balls:
        return products([self.weights * self.v], self.z)[0] / 2

    def bend(self) -> Matrix:
        return gram(self.z, self.weights * (self.v - self.means(self.v).take(self.data.owners)))

    def change(self, axis: int) -> Matrix:
        return gram(self.z, self.weights * self.z[axis])

    def relief(self, axis: int) -> list[Matrix]:
        return [gram([self.means(z * self.z[axis]) for z in self.z], self.data.repeats)]


Complex = tuple[Balls, Balls]


def times(one: Complex, other: Complex) -> Complex:
    return one[0] * other[0] - one[1] * other[1], one[0] * other[1] + one[1] * other[0]


def powers_multiplied(factors: Complex, units: Sequence[Unit]) -> Complex:
    """For each unit, the product of its rows' factors, each to the power of its total. All have modulus at most 1.

    So a product of n factors has at most twice the sum of their errors and roundings, if that is below 1.
    """
    bits, each, parts = factors[0].bits, zip(factors[0].mids, factors[1].mids, strict=True), []
    for unit in units:
        re, im = 1 << bits, 0
        for row, (a, b) in zip(unit, each, strict=False):
            power = row.total.numerator
            while power:
                if power & 1:
                    re, im = re * a - im * b >> bits, re * b + im * a >> bits
                if power := power >> 1:
                    a, b = a * a - b * b >> bits, 2 * a * b >> bits
        parts.append((re, im))
    members = max(sum(row.total.numerator for row in unit) for unit in units)
    if (radius := 2 * members * (factors[0].radius + factors[1].radius + 4)) >> bits:
        raise ImpreciseError
    return Balls([re for re, _ in parts], radius, bits), Balls([im for _, im in parts], radius, bits)


class LargeStrata(Likelihood):
    """Independent rows given their number of successes S, by Fourier's sum over the N-th roots of unity.

    That sum picks out the outcomes with S = M modulo N. Each stratum's log odds are first shifted so that the mean of
    S is within 1 of M. Then Bernstein's inequality bounds the other outcomes, and the node at an angle t has a modulus
    below exp(-Var S (1 - cos t)), or with 1/2 off that variance if two members are left out, as for second moments.
    """

    def __init__(self, data: Data, point: Balls, order: Sequence[int]) -> None:
        super().__init__(data, point, order)
        self.chosen = [sum(row.successes.numerator for row in unit) for unit in data.units]
        self.members = [sum(row.total.numerator for row in unit) for unit in data.units]
        self.span = 2 * max(self.swaps())
        shifts = Balls([*map(self.balance, data.runs, data.units, self.chosen)], 0, self.bits)
        link = Logistic(self.eta + shifts.take(data.owners), data)
        self.p = link.p
        if ((data.totals * self.p - data.successes).sums(data.runs)).size >> self.bits:
            raise ImpreciseError
        self.nodes = list(self.find_nodes())
        self.mass = total(weight[0] for _, weight in self.nodes).widened(Fraction(1, 1 << self.bits))
        self.loglik = data.repeats.dot(link.logliks().sums(data.runs) - self.mass.log())

    def swaps(self) -> list[int]:
        return [min(chosen, members - chosen) for chosen, members in zip(self.chosen, self.members, strict=True)]

    def balance(self, run: slice, unit: Unit, chosen: int) -> int:
        """A shift that gives S about its observed mean. It nearly cancels the log odds of the last one chosen."""
        rows, one = sorted(zip(self.eta.mids[run], (row.total.numerator for row in unit), strict=True)), 1 << self.bits
        after = accumulate(count for _, count in reversed(rows))
        pivot = next(eta for (eta, _), count in zip(reversed(rows), after, strict=True) if count >= chosen)
        near = [(max(-200 * one, min(eta - pivot, 200 * one)) / one, count) for eta, count in rows]
        low, high = -64.0, 64.0
        for _ in range(12 + sum(count for _, count in rows).bit_length()):
            middle = (low + high) / 2
            mean = math.fsum(count / (1 + math.exp(-eta - middle)) for eta, count in near)
            low, high = (middle, high) if mean < chosen else (low, middle)
        return (round(low * 2**60) << self.bits - 60) - pivot

    def find_nodes(self) -> Iterator[tuple[Complex, Complex]]:
        """Each root of unity that matters, and its weight. What is left out is below one unit, in any moment of T."""
        spread = (self.data.totals * self.p * (1 - self.p)).sums(self.data.runs)
        exponent = math.ceil(Fraction(7, 10) * (self.bits + 2 * max(self.members).bit_length() + 5))
        deviation = ceiling_root(math.ceil(2 * exponent * spread.high)) + 2 * exponent // 3 + 2
        count = min(deviation, max(self.members) + 1) | 1  # odd, so that no factor vanishes
        for k in range(count // 2 + 1):
            cos, sin = root = turn(Fraction(k, count), self.bits)
            if (spread.low - Fraction(1, 2)) * (1 - cos.high) > exponent:
                return
            backs = zip(*(turn(Fraction(-k * chosen % count, count), self.bits) for chosen in self.chosen), strict=True)
            back, share = [*map(Balls.join, backs)], Fraction(2 if k else 1, count)  # with its conjugate
            factors = self.p * (cos - 1) + 1, self.p * sin
            yield root, times(powers_multiplied(factors, self.data.units), (back[0] * share, back[1] * share))

    @cached_property
    def moments(self) -> tuple[Matrix, Matrix]:
        """The mean of T less the observed one in each stratum, and the information.

        At a node the rows are independent, with complex probabilities q. The moments are the weighted means of theirs.
        """
        data, unit = self.data, Fraction(1, 1 << self.bits) / self.mass.low
        weights = [(raw[0] / self.mass, raw[1] / self.mass) for _, raw in self.nodes]
        variance, gaps = [], []
        for ((cos, sin), _), weight in zip(self.nodes, weights, strict=True):
            ahead = self.p * cos, self.p * sin
            below = ahead[0] + 1 - self.p, -ahead[1]
            square = below[0] * below[0] + below[1] * below[1]
            q = times(ahead, (below[0] / square, below[1] / square))
            spread = times(q, (1 - q[0], -q[1]))
            variance.append(spread[0] * weight[0].take(data.owners) - spread[1] * weight[1].take(data.owners))
            for surplus in (data.totals * q[0] - data.successes, data.totals * q[1]):
                gaps.append([surplus.dots(x, data.runs) for x in self.x])
        # From here on, a vector has an entry for each node and stratum.
        weight, strata = (Balls.join([w[0] for w in weights]), Balls.join([w[1] for w in weights])), len(data.runs)
        real, imaginary = ([*map(Balls.join, zip(*gaps[part::2], strict=True))] for part in (0, 1))
        weighted = [times(weight, gap) for gap in zip(real, imaginary, strict=True)]
        mean = [gap[0].sums([slice(s, None, strata) for s in range(strata)]).widened(unit) for gap in weighted]
        repeats = Balls.join([data.repeats] * len(weights))
        information = matrix_sum(
            [
                gram(self.x, total(variance) * data.totals * data.repeats.take(data.owners)),
                products(
                    [Balls.join([gap[0] * repeats, -gap[1] * repeats]) for gap in weighted],
                    [*map(Balls.join, zip(real, imaginary, strict=True))],
                    symmetric=True,
                ),
                gram(mean, -data.repeats),
            ]
        )
        return mean, [row.widened(unit * data.repeats.sum().high) for row in information]

    def score(self) -> Balls:
        return -products([self.data.repeats], self.moments[0])[0]

    def information(self) -> Matrix:
        return self.moments[1]

    def whiten(self, factor: Matrix) -> Fraction:
        """Derivatives by central differences. Within a step h, the third derivative of I is at most 12 R^3."""
        self.z, size = combine(factor, self.x), len(factor)
        reach = self.span * root_above(total(z * z for z in self.z).high)
        h = Fraction(1, 1 << self.bits // 5 + math.ceil(reach).bit_length())
        here, self.firsts, self.seconds = congruent(factor, self.information()), [], []
        for row in factor:
            places = dict(zip(self.order, (row * h).mids, strict=False))
            step = Balls([places.get(j, 0) for j in range(len(self.point.mids))], (row * h).radius, self.bits)
            up, down = (
                congruent(factor, LargeStrata(self.data, point, self.order).information())
                for point in (self.point + step, self.point - step)
            )
            self.firsts.append([((up[j] - down[j]) / (2 * h)).widened(2 * reach**3 * h**2) for j in range(size)])
            self.seconds.append(
                [((up[j] + down[j] - here[j] * 2) / h**2).widened(4 * reach**3 * h) for j in range(size)]
            )
        return reach

    def pull(self) -> Balls:
        return total(first[axis] for axis, first in enumerate(self.firsts)) / 2  # cumulants are symmetric

    def bend(self) -> Matrix:
        return matrix_sum(self.seconds)

    def change(self, axis: int) -> Matrix:
        return self.firsts[axis]


def arrange(strata: Iterable[Unit], penalized: bool) -> dict[tuple[type[Likelihood], int, int], Counter[Unit]]:
    """Strata by their family. Large ones go together if they need about the same nodes."""
    families: dict[tuple[type[Likelihood], int, int], Counter[Unit]] = defaultdict(Counter)
    for place, (rows, repeats) in enumerate(Counter(strata).items()):
        require(all(row.successes % 1 == row.total % 1 == 0 for row in rows), "counts in strata must be whole")
        rows = tuple(row._replace(x=(*map(operator.sub, row.x, rows[0].x),)) for row in rows)
        if 2 * sum(row.successes for row in rows) > sum(row.total for row in rows):  # the failures are fewer to choose
            rows = tuple(Row((*map(operator.neg, x),), -offset, m - y, m) for x, offset, y, m in rows)
        chosen = int(sum(row.successes for row in rows))
        affordable = len(rows) * (6 * len(rows[0].x) + 6 if penalized else 4)  # differences take 2d + 1 evaluations
        few = chosen <= 8 and math.comb(len(rows) + chosen - 1, chosen) <= 4 * affordable
        if few and len(outcomes := tuple(subsets(rows, chosen))) <= affordable:
            families[Subsets, 0, 0][outcomes] += repeats
        else:
            families[LargeStrata, (chosen // 8).bit_length(), place * (chosen >= 256)][rows] += repeats
    return families


def subsets(rows: Unit, chosen: int) -> Iterator[Row]:
    values: list[tuple[Exact, ...]] = [(*row.x, row.offset) for row in rows]
    observed = [
        [int(row.successes) * entry for entry in value]
        for row, value in zip(rows, values, strict=True)
        if row.successes
    ]
    base = [-sum(column) for column in zip(*observed, strict=True)]
    for subset in combinations_with_replacement(range(len(rows)), chosen):
        if ways := math.prod(math.comb(int(rows[row].total), count) for row, count in Counter(subset).items()):
            *x, offset = map(sum, zip(base, *(values[row] for row in subset), strict=True))
            yield Row(tuple(map(int, x)), Fraction(offset), Fraction(0), Fraction(ways))


# 6. Maxima. Lengths r are in the metric of the information at a point c, where the gradient has length lambda. Each
# proof finds a margin mu <= 1 and a scale s with f(c + step) <= f(c) + gradient'step - mu r^2 / (3 + s r), everywhere
# or within a ball. If lambda s <= mu / 4, nothing there beyond r = 4 lambda / mu reaches f(c), and nothing is more than
# lambda r higher. docs/methods.md derives each proof.

STEPS = 6  # of Newton's, before the bits are doubled
FARTHEST = Fraction(1, 100)  # by which a witness may lie below the maximum that it points to

Point = list[Fraction]
Tie = tuple[list[int], Fraction, Fraction, Fraction]  # a success less a failure: its x, offset, weight and least count


class Criterion:
    """A log likelihood, penalized or not, in the columns `free`. A point's other coefficients stay as they are."""

    def __init__(
        self,
        groups: list[Unit],
        scales: Sequence[int],
        free: list[int],
        stratified: bool = False,
        penalized: bool = False,
        ties: Sequence[Tie] = (),
        blur: tuple[Exact, Exact] = (0, 0),
    ) -> None:
        self.groups, self.free, self.stratified, self.penalized = groups, free, stratified, penalized
        self.ties, self.blur = ties, blur
        self.needed = FIRST_BITS, FIRST_BITS  # by the last two maxima; the next starts from the fewer
        self.families = (
            arrange(groups, penalized) if stratified else {(Trials, 0, 0): Counter(groups)} if groups else {}
        )
        rows = [row.x for units in self.families.values() for unit in units for row in unit]
        self.peaks = [max((abs(row[j]) for row in rows), default=0) or 1 for j in range(len(scales))]
        self.sizes = [*map(Fraction, self.peaks, scales)]  # a coefficient times this is that of the scaled column
        self._data: dict[int, list[tuple[type[Likelihood], Data]]] = {}

    def data(self, bits: int) -> list[tuple[type[Likelihood], Data]]:
        if bits not in self._data:
            self._data[bits] = [
                (key[0], Data(units, self.peaks, bits, self.blur)) for key, units in self.families.items()
            ]
        return self._data[bits]

    def exceeds(self, point: Point, level: Fraction) -> bool:
        def decide(bits: int) -> bool | None:
            value = Local(self, point, None, bits).value
            return True if value.low > level else False if value.high < level else None

        return precisely(decide, "a point is too near the cut to tell")

    def require_unrivalled(self, found: "Maximum", *starts: Point) -> None:
        """In a small problem, iterate from the obvious starts too. That can refute a local maximum, never prove it."""
        rows = sum(len(unit) for units in self.families.values() for unit in units)
        if (
            found.everywhere
            or rows * len(self.free) ** 3 > 50_000
            or any(key[0] is LargeStrata for key in self.families)
        ):
            return
        for point in starts:
            with suppress(ImpreciseError):
                for _ in range(2 * STEPS):
                    local = Local(self, point, found.local.held, found.local.bits)
                    require(local.value.low < found.high + FARTHEST, "there is a higher maximum than its witness")
                    if not local.size or 100 * local.gradient[: local.size].length < 1:
                        break
                    point = local.newton_step()

    def maximum(
        self, witness: dict[str, Any], held: int | None, gap: Fraction, distance: Fraction | None = None
    ) -> "Maximum":
        """Enclose the maximum near a witness, with one coefficient held or none. Newton's steps get nearer if need be.

        Its value is enclosed to within `gap`. With a `distance`, so is its place: r max(R, 1) is at most that.
        """
        point, start = witness["point"], None

        def attempt(bits: int) -> Maximum | None:
            nonlocal point, start
            for _ in range(STEPS if self.penalized else 4 * STEPS):  # tiny weights make kinks, passed one at a time
                local = Local(self, point, held, bits)
                if local.value.error > gap / 4:
                    raise ImpreciseError
                start = local.value.high if start is None else start
                require(local.value.low < start + FARTHEST, "a witness is not near a maximum")
                if found := local.enclosure(witness, gap, distance):
                    return found
                point = local.newton_step()
            return None

        found = precisely(attempt, "no maximum could be enclosed near a witness", min(self.needed))
        self.needed = self.needed[1], found.local.bits
        require(found.everywhere or not witness["binding"], f"the proof by {witness['proof']!r} fails")
        return found

    @cached_property
    def most_penalty(self) -> Fraction:
        """No row's weight exceeds a quarter of its total."""

        def attempt(bits: int) -> Fraction:
            ((_, data),) = self.data(bits)
            penalty = half_log_det(whitening(gram([data.columns[j] for j in self.free], data.totals / 4)))
            if penalty.error > NEGLIGIBLE:
                raise ImpreciseError
            return penalty.high

        return precisely(attempt, "the columns are too nearly dependent")


class Maximum(NamedTuple):
    """The maximum lies within `radius` of a point, and its value between `low` and `high`."""

    local: "Local"
    radius: Fraction
    low: Fraction
    high: Fraction
    everywhere: bool  # or only among its neighbours


class Local:
    """The objective at a point, in scaled columns. A held column comes last, so that it alone moves the last z."""

    def __init__(self, objective: Criterion, point: Point, held: int | None, bits: int) -> None:
        self.objective, self.point, self.held, self.bits = objective, point, held, bits
        self.order = sorted(objective.free, key=lambda j: j == held)
        self.size = len(self.order) - (held is not None)
        self.scaled = Balls.of(map(mul, point, objective.sizes), bits)
        self.parts = [family(data, self.scaled, self.order) for family, data in objective.data(bits)]
        self.loglik = total([Balls.of([0], bits), *(part.loglik for part in self.parts)])

    @cached_property
    def information(self) -> Matrix:
        return matrix_sum(part.information() for part in self.parts)

    @cached_property
    def score(self) -> Balls:
        return total(part.score() for part in self.parts)

    @cached_property
    def guess(self) -> Matrix:
        return guess_factor(self.information)[0]

    @cached_property
    def factor(self) -> Matrix:
        """Without a penalty the held column is left out, since the likelihood may be all but straight that way."""
        return exact_factor(self.information, self.guess if self.objective.penalized else self.guess[: self.size])

    @cached_property
    def penalty(self) -> Balls:
        return half_log_det(self.factor) if self.objective.penalized and self.order else Balls.of([0], self.bits)

    @cached_property
    def value(self) -> Balls:
        return self.loglik + self.penalty

    @cached_property
    def reach(self) -> Fraction:
        """R. Without a penalty, a crude bound that looks at no row will do."""
        if self.objective.penalized:
            return max(part.whiten(self.factor) for part in self.parts)
        return max(part.span for part in self.parts) * root_above(Fraction(self.size)) * Balls.join(self.factor).length

    @cached_property
    def pull(self) -> Balls:
        _ = self.reach
        return total(part.pull() for part in self.parts)

    @cached_property
    def gradient(self) -> Balls:
        """In z."""
        plain = products([self.score], self.factor)[0]
        return plain + self.pull if self.objective.penalized else plain

    def enclosure(self, witness: dict[str, Any], gap: Fraction, distance: Fraction | None) -> Maximum | None:
        """The least margin that is accurate enough is worked out first. Then a proof of that margin is sought."""
        low, high = self.value.low, self.value.high
        if self.objective.penalized and self.order and self.gradient.error > NEGLIGIBLE:
            raise ImpreciseError  # a limit needs the sign of the slope, even where nothing is left to maximise
        if not self.size:
            return Maximum(self, Fraction(0), low, high, self.held is None or self.below_tangent(witness, NEGLIGIBLE))
        if distance and widest(self.factor).error > distance * min(row[-1].low for row in self.factor):
            raise ImpreciseError  # the standard errors are to be as accurate as the place
        blurred = False
        try:
            length, reach = self.gradient[: self.size].length, self.reach
        except ImpreciseError:
            if self.objective.penalized or distance:
                raise
        else:
            margin = max(8 * length**2 / gap, 4 * length * max(reach, Fraction(2)) / (distance or 1))
            if margin <= 1 and self.below_tangent(witness, margin):
                return Maximum(self, 4 * length / margin, low, high + 4 * length**2 / margin, True)
            # The third derivative is at most 2 R + 16 R^3 within r = 1 / (10 R), and may use up a fifth of the margin.
            margin = max(margin, root_above(20 * length * (2 * reach + 16 * reach**3)))
            given_up = witness["proof"] == "none" or margin < Fraction(1, 10**6)
            if self.objective.penalized and margin <= 1 and given_up and self.curved(margin):
                return Maximum(self, 4 * length / margin, low, high + 4 * length**2 / margin, False)
            blurred = 4 * self.size * self.gradient.error > length
        if self.objective.ties and not distance and (rise := self.plateau()) <= gap / 2:
            return Maximum(self, Fraction(0), low, high + rise, True)
        if blurred:
            raise ImpreciseError
        return None

    def below_tangent(self, witness: dict[str, Any], margin: Fraction) -> bool:
        """Whether this margin holds everywhere, with s at most max(R, 2)."""
        objective, proof = self.objective, witness["proof"]
        if not objective.penalized or (not objective.stratified and len(objective.groups[0]) == len(self.order)):
            return True  # there is no penalty, or a concave one
        square = 2 * (1 - margin)
        if self.reach**2 <= square or (proof == "variances" and all(part.narrower(square) for part in self.parts)):
            return True
        scale, support, trials = witness["scale"] or Fraction(), witness["support"], self.parts[0]
        if proof != "support" or not isinstance(trials, Trials) or not support or scale <= 0 or scale**2 > 2:
            return False
        return trials.supported(scale, support, margin, self.pull.length, objective.most_penalty - self.penalty.low)

    def curved(self, margin: Fraction) -> bool:
        """Whether minus the Hessian exceeds this margin, with the held coefficient left out."""
        lowered = diagonal(-margin, self.size, self.bits)
        return any(positive_definite(matrix_sum([bound, lowered])) for bound in self.curvatures())

    def curvatures(self) -> Iterator[Matrix]:
        """Rising lower bounds on minus the Hessian of a penalized objective. Each adds an axis; the last is exact."""
        size, left, _ = self.size, set(range(len(self.order))), self.reach
        bend = matrix_sum(part.bend() for part in self.parts)
        bound = matrix_sum([diagonal(1, len(bend), self.bits), [row / -2 for row in bend]])
        while True:
            yield [row[:size] for row in bound[:size]]
            if not left:
                return
            left.remove(axis := min(left, key=lambda j: bound[j].mids[j]))
            change = matrix_sum(part.change(axis) for part in self.parts)
            reliefs = [relief for part in self.parts for relief in part.relief(axis)]
            bound = matrix_sum([bound, products([row / 2 for row in change], change, True), *reliefs])

    def plateau(self) -> Fraction:
        """How much higher a concave objective can be, however flat it is. The witness of existence confines the step.

        At a higher point no tie a has log odds below loglik / count, so a'step >= -N. The ties cancel with weights w,
        so the sum of w |a'step| is at most twice that of w N.
        """
        objective, order, heaviest = self.objective, self.order[: self.size], max(tie[2] for tie in self.objective.ties)
        x, offsets, weights, counts = zip(*objective.ties, strict=True)
        columns = [Balls.of([Fraction(row[j], peak) for row in x], self.bits) for j, peak in enumerate(objective.peaks)]
        shares = Balls.of([weight / heaviest for weight in weights], self.bits)
        odds = combine([self.scaled], columns)[0] + Balls.of(offsets, self.bits)
        room = 2 * shares.dot(odds - Balls.of([self.loglik.low / count for count in counts], self.bits)).high
        factor = whitening(gram([columns[j] for j in order], shares * shares))
        return products([self.score], factor)[0].length * room

    def newton_step(self) -> Point:
        """Newton's step, halved or doubled where that is seen to be better. Nothing that is proved rests on it."""
        gradient = products([self.score], self.guess)[0]
        if self.objective.penalized:
            *_, curvature = self.curvatures()
            if 1000 * widest(curvature).error > 1:
                raise ImpreciseError
            inner = guess_factor(curvature)[0]
            gradient = backwards(inner, products([self.gradient], inner)[0])
        step = backwards(self.guess[: self.size], gradient)

        def tried(share: Fraction) -> tuple[Fraction, Fraction]:
            with suppress(ImpreciseError):
                value = Local(self.objective, self.moved(step, share), self.held, self.bits).value
                return value.low, value.high
            return self.value.low - 1, self.value.low - 1

        if 100 * step.length * max(part.span for part in self.parts) < 1:  # no log odds move much
            return self.moved(step, Fraction(1))
        longest = Fraction(1, 1 << int(step.length / (4 + 4 * self.scaled.length)).bit_length())
        for share in (longest / 2 ** (k * k) for k in range(8)):
            if (high := tried(share)[1]) >= self.value.low:
                break
        while longest <= share < 2**40 * longest and (further := tried(2 * share))[0] > high:
            share, high = 2 * share, further[1]
        change = share
        for _ in range(min(int(share * step.length / 8).bit_length(), 50)):  # a long step must end at the very kink
            change /= 2
            high, share = max((high, share), *((tried(other)[1], other) for other in (share - change, share + change)))
        return self.moved(step, share)

    def moved(self, step: Balls, share: Fraction) -> Point:
        moves = dict(zip(self.order, step.centres, strict=False))
        return [b + share * moves.get(j, 0) / self.objective.sizes[j] for j, b in enumerate(self.point)]

    def rises_within(self, level: Fraction, slope: Fraction, room: Fraction) -> bool:
        """Whether the objective, with this slope along the last z, passes a level within `room` of here.

        This often saves an evaluation. Within r = 1 / (10 R), minus the Hessian is at most 2 + 3 R^2.
        """
        r = 2 * (level - self.value.low) / slope
        near = r * self.factor[-1][-1].high <= room * self.objective.sizes[self.order[-1]]
        return near and 10 * r * self.reach <= 1 and (2 + 3 * self.reach**2) * r < slope

    def at_value(self, value: Fraction) -> Point:
        """The held coefficient moved to this value, and the others with it so that the log odds change least."""
        column, path = self.order[-1], self.guess[-1]
        return self.moved(path, (value - self.point[column]) * self.objective.sizes[column] / path.centres[-1])


# 7. The claims of a fit. A reported number must lie within its tolerance of both ends of an enclosure. Tolerances
# come from the problem and from enclosures, never from a witness.

ACCURACY = Fraction(2, 10**6)
GAP = Fraction(1, 10**10)  # to which a maximum's value is enclosed
Interval = tuple[Fraction, Fraction]


def require_near(reported: float, truth: Interval, tolerance: Fraction, what: str) -> None:
    near = math.isfinite(reported) and truth[1] - tolerance <= Fraction(reported) <= truth[0] + tolerance
    require(near, f"{what} is {figure(truth[0], 8)}, not {reported:.8g}")


def magnitude(interval: Interval) -> Interval:
    return max(interval[0], -interval[1], Fraction(0)), max(-interval[0], interval[1])


def natural_sizes(objective: Criterion) -> dict[int, Fraction]:
    """For each coefficient, a change that moves the log odds by about 1, whatever the others do."""

    def attempt(bits: int) -> dict[int, Fraction]:
        parts = [data for _, data in objective.data(bits)]
        columns = [Balls.join([data.columns[j] for data in parts]) for j in objective.free]
        spreads = variances(whitening(products(columns, columns, symmetric=True)))
        typical = (median_low(abs(mid) for mid in column.mids if mid) for column in columns)
        return {
            j: max((spread * len(columns[0].mids)).sqrt().low, Fraction(1 << bits, size)) / objective.sizes[j]
            for j, spread, size in zip(objective.free, spreads, typical, strict=True)
        }

    return precisely(attempt, "the columns are too nearly dependent") if objective.free else {}


class Enclosures:
    """The maximum of an objective, and what is measured from it."""

    def __init__(self, objective: Criterion, witness: dict[str, Any], distance: Fraction = NEGLIGIBLE) -> None:
        self.objective, self.top = objective, objective.maximum(witness, None, GAP / 10**6, distance)
        self.natural, self.everywhere = natural_sizes(objective), self.top.everywhere
        local = self.top.local
        objective.require_unrivalled(self.top, [Fraction(0)] * len(local.point))
        # Doubles cannot hold a large log likelihood to its last decimals, nor so what depends on its differences.
        self.noise = min((100 - local.loglik.high) / 2**46, Fraction(1, 20))
        self.errors: dict[int, Interval] = {}
        self.values: dict[int, Interval] = {}
        self.by_wald: set[int] = set()  # the coefficients that have no likelihood of their own
        for j, variance in zip(local.order, variances(local.factor) if local.order else [], strict=True):
            self.errors[j] = self.error(j, variance)
            radius = self.top.radius * self.errors[j][1]
            self.values[j] = local.point[j] - radius, local.point[j] + radius

    def error(self, column: int, variance: Balls) -> Interval:
        """Between the point and the maximum, the information changes by at most the factor exp(R r)."""
        size = self.objective.sizes[column]
        low, high = 1 / root_above(1 / max(variance.low, variance.error)), root_above(variance.high)
        require(variance.low > variance.error, "a standard error could not be enclosed")
        return low * (1 - 4 * NEGLIGIBLE) / size, high * (1 + 4 * NEGLIGIBLE) / size

    def tolerance(self, column: int, value: Fraction, spread: Fraction) -> Fraction:
        """Small beside the spread, and also beside the value itself, unless that is nothing in natural terms."""
        return (ACCURACY + self.noise / 50) * min(spread, 10 * max(abs(value), self.natural[column])) + abs(
            value
        ) / 2**48

    def check_coefficient(self, column: int, estimate: float, error: float | None) -> None:
        (low, _), value = self.errors[column], self.values[column]
        require_near(estimate, value, self.tolerance(column, magnitude(value)[0], low), f"coefficient {column}")
        if error is not None:
            require_near(
                error,
                self.errors[column],
                (5 * ACCURACY + self.noise / 50) * low,
                f"the standard error of column {column}",
            )

    def check_limit(self, entry: dict[str, Any], alpha: float, wald: bool) -> bool:
        column, sign = entry["column"], 1 if entry["side"] == "upper" else -1
        if wald or column in self.by_wald:
            z, error, value = critical_values(alpha), self.errors[column], self.values[column]
            ends = [b + sign * z[end] * error[end] for b in value for end in (0, 1)]
            tolerance = (
                self.tolerance(column, magnitude(value)[0], error[0])
                + (5 * ACCURACY + self.noise / 50) * z[0] * error[0]
            )
            require_near(entry["limit"], (min(ends), max(ends)), tolerance, f"a Wald limit of column {column}")
            return True
        require(math.isfinite(entry["limit"]) and entry["witness"], "a profile limit needs a witness")
        limit = Fraction(entry["limit"])
        require((distance := sign * (limit - self.values[column][sign < 0])) > 0, "a limit is on the wrong side")
        tolerance = self.tolerance(column, limit, max(distance, self.errors[column][0])) + self.noise * distance
        return self.bracket(self.objective, entry["witness"], column, limit, sign * tolerance, alpha)

    def bracket(
        self, objective: Criterion, witness: dict[str, Any], column: int, limit: Fraction, out: Fraction, alpha: float
    ) -> bool:
        """A point is inside the cut by limit - out, and the maximum is below it on a plane no further than limit + out.

        Gives whether nothing beyond is inside. That follows from concavity, or from a falling tangent plane.
        """
        z = critical_values(alpha)
        out *= min(max(Fraction(1), 1 / z[1]), Fraction(100))  # near the top the profile is flat
        lowest, highest = self.top.low - z[1] ** 2 / 2, self.top.high - z[0] ** 2 / 2
        found = objective.maximum(witness, column, GAP)
        if (
            objective is self.objective
            and not objective.penalized
            and self.chord_brackets(found, limit, out, lowest, highest)
        ):
            return True
        # Against the wall that a far row makes, the profile falls within a much shorter distance.
        short = 100 * (ACCURACY + self.noise) * found.local.guess[-1][-1].high / objective.sizes[column]
        out *= min(Fraction(1), (short + abs(limit) / 2**48) / abs(out))
        if found.high >= lowest or not -1 < (found.local.point[column] - limit) / out <= 1:
            found = objective.maximum(witness | {"point": found.local.at_value(limit + out)}, column, GAP)
        require(found.high < lowest, f"the interval of column {column} reaches beyond {figure(limit, 8)}")
        local, inside = found.local, False
        if objective.penalized:
            require(
                (slope := (local.gradient[-1] * (-1 if out > 0 else 1)).low) > 0, "the profile rises beyond a limit"
            )
            inside = local.rises_within(highest, slope, abs(limit - out - local.point[column]))
        inside = inside or objective.exceeds(local.at_value(limit - out), highest)
        require(inside, f"the interval of column {column} is not shown to reach {figure(limit, 8)}")
        return found.everywhere

    def chord_brackets(
        self, found: Maximum, limit: Fraction, out: Fraction, lowest: Fraction, highest: Fraction
    ) -> bool:
        """A concave profile lies above its chord from the estimate, and below that chord's continuation."""
        column, sign = found.local.order[-1], 1 if out > 0 else -1
        distances = [sign * (found.local.point[column] - estimate) for estimate in self.values[column]]
        inwards, outwards = (abs(out) + way * sign * (found.local.point[column] - limit) for way in (1, -1))
        if not (0 < inwards < min(distances) and outwards > 0):
            return False
        slope = (self.top.low - found.high) / max(distances)
        return slope > 0 and found.low + slope * inwards > highest and found.high - slope * outwards < lowest

    def check_test(self, entry: dict[str, Any], wald: bool, objective: Criterion | None = None) -> bool:
        column, statistic, everywhere = entry["column"], entry["statistic"], True
        require(0 <= statistic < math.inf, "a statistic must be finite and not negative")
        if wald or column in self.by_wald:
            (least, most), error = magnitude(self.values[column]), self.errors[column]
            low, high, share = (least / error[1]) ** 2, (most / error[0]) ** 2, 12 * ACCURACY
        else:
            require(entry["witness"], "a ratio test needs a witness")
            point = [b * (j != column) for j, b in enumerate(entry["witness"]["point"])]
            gap = min(GAP, (ACCURACY * Fraction(math.sqrt(statistic)) + self.noise) / 16)
            null = (objective or self.objective).maximum(entry["witness"] | {"point": point}, column, gap)
            low, high, share = 2 * (self.top.low - null.high), 2 * (self.top.high - null.low), ACCURACY
            everywhere, origin = null.everywhere, [Fraction(0)] * len(point)
            if not everywhere:
                projected = Local(self.objective, self.top.local.point, column, self.top.local.bits).at_value(
                    Fraction(0)
                )
                self.objective.require_unrivalled(null, origin, projected)
        size = max(low, Fraction(0))
        tolerance = share * (size + min(250 * root_above(size), Fraction(1))) + self.noise * (
            1 + (size if wald else root_above(size))
        )
        require_near(statistic, (low, high), tolerance, f"the statistic of column {column}")
        tail = chi_squared_tail(Fraction(statistic))
        require(0 <= entry["p"] <= 1, "a p-value lies between 0 and 1")
        require_near(entry["p"], tail, TOLERANCE * tail[0] + Fraction(1, 10**300), f"the p-value of column {column}")
        return everywhere


class Fitted(Regression):
    """A penalized fit is to all rows. An unpenalized one is to those not separated, on columns independent there."""

    @cached_property
    def penalized(self) -> bool:
        return bool("estimate" in self.claims and self.claims["estimate"]["objective"] == "penalized")

    def units(self, groups: list[list[int]]) -> list[Unit]:
        """Each group's distinct rows, with zeros for the dropped columns."""
        units, kept = [], [j in self.kept for j in range(self.width)]
        for group in groups:
            counts: dict[tuple[tuple[int, ...], Fraction], tuple[Fraction, Fraction]] = {}
            for row in group:
                key, y, m = ((*map(mul, self.x[row], kept),), self.offset[row]), self.y[row], self.m[row]
                counts[key] = (counts[key][0] + y, counts[key][1] + m) if key in counts else (y, m)
            units.append(tuple(sorted(Row(*key, *count) for key, count in counts.items())))
        return units

    def limiting(self, cone: Regression, witness: dict[str, Any], *held: int) -> Criterion:
        """The likelihood of the rows that a cone leaves tied. Its maximum is the supremum of the whole one."""
        rest, size = cone.tied(witness)[1], cone.rank - len(witness["span"])
        places = independent(cone.differences(rest), size, self.work)
        require(len(places) == size, "the rows that are not separated have too low a rank")
        ties = []
        for pair in witness["weights"]:
            ends = [(sign, row) for sign, row in ((1, pair["success"]), (-1, pair["failure"])) if row is not None]
            x = [sum(sign * self.x[row][j] for sign, row in ends) * (j in self.kept) for j in range(self.width)]
            count = min(self.y[row] if sign > 0 else self.m[row] - self.y[row] for sign, row in ends)
            offset = sum((sign * self.offset[row] for sign, row in ends), Fraction())
            ties.append((x, offset, pair["weight"], Fraction(1) if self.strata else count))
        free = [*(cone.kept[place] for place in places), *held]
        return Criterion(self.units(rest), self.scale, free, bool(self.strata), ties=ties)

    @cached_property
    def objective(self) -> Criterion:
        _ = self.rest
        if self.penalized:
            return Criterion(self.units(self.groups), self.scale, self.kept, bool(self.strata), penalized=True)
        return self.limiting(self, self.claims["existence"]["witness"])

    @cached_property
    def tendencies(self) -> list[str]:
        if self.penalized:
            return ["finite" if j in self.kept else "undetermined" for j in range(self.width)]
        return self.limits

    def witness(self, given: dict[str, Any] | Point | None, extra: int = 0) -> Any:
        """With the fields that a bare point lacks. Each one is a step of the progress."""
        if given is None:
            return None
        bare: dict[str, Any] = {"point": given, "proof": "none", "scale": None, "support": None}
        full = given if isinstance(given, dict) else bare
        require(len(full["point"]) == self.width + extra, "a point has the wrong length")
        require(not any(full["point"][j] for j in range(self.width) if j not in self.kept), "it uses a dropped column")
        self.work.advance(1 / (3 * len(self.kept) + 2))
        # The first format's bounds were tried at rough points, so where one fails the point is merely local.
        rough = self.first and full["proof"] in ("variances", "support")
        return full | {"binding": full["proof"] != "none" and not rough}

    @cached_property
    def _outcomes(self) -> dict[str, Enclosures | Exception]:
        return {}

    def once(self, name: str, build: Callable[[], Enclosures]) -> Enclosures:
        """Several claims rest on one maximum, and a failure is not worth finding twice."""
        if name not in self._outcomes:
            try:
                self._outcomes[name] = build()
            except FalseClaimError as error:
                self._outcomes[name] = error
        if isinstance(found := self._outcomes[name], Exception):
            raise found
        return found

    @property
    def fit(self) -> Enclosures:
        require("estimate" in self.claims, "there is no estimate to refer to")
        return self.once("fit", lambda: Enclosures(self.objective, self.witness(self.claims["estimate"]["witness"])))

    @property
    def calibration(self) -> str | None:
        """The correction that the limits and tests are about. In the first format they never are."""
        claim = self.claims.get("calibration")
        return str(claim["method"]) if claim and claim["bse"] is not None else None

    @property
    def reported(self) -> Enclosures:
        return self.calibrated if self.calibration else self.fit

    @property
    def calibrated(self) -> Enclosures:
        claim = self.claims["calibration"]
        require(self.kept, "there is no coefficient to correct")
        if not (any(self.success) and any(self.failure)):
            raise UncheckedError("all outcomes are the same, so the corrected intercept is infinite")
        return self.once("calibrated", lambda: (flic if claim["method"] == "flic" else flac)(self, claim["witness"]))

    def sharp_firth(self) -> tuple[Local, Fraction]:
        """A point so near the maximum that what rests on it can be enclosed, and how far its log odds may be off."""
        local = self.fit.top.local
        distance = Fraction(1, 10**32) / (1 + sum(self.m)) / (1 + local.reach + Balls.join(local.factor).length) ** 4
        witness = self.witness(self.claims["estimate"]["witness"]) | {"point": local.point}
        return self.objective.maximum(witness, None, GAP, distance).local, distance

    def constant(self) -> dict[int, Fraction]:
        """The coefficients that add 1 to all log odds: an intercept's, or those of a run of indicators."""
        for start in range(len(self.kept)):
            covered, found = [0] * len(self.x), {}
            for j in self.kept[start:]:
                covered = [count + bool(row[j]) for count, row in zip(covered, self.x, strict=True)]
                if len(values := {row[j] for row in self.x} - {0}) > 1 or max(covered) > 1:
                    break
                found[j] = Fraction(self.scale[j], values.pop())
                if min(covered):
                    return found
        raise FalseClaimError("there is no intercept to correct")


def flac(problem: Fitted, point: Point) -> Enclosures:
    """Maximum likelihood with each row added again, with half its leverage as successes and a last column of ones."""
    (local, blur), (rows,) = problem.sharp_firth(), problem.objective.groups
    (trials,) = local.parts
    assert isinstance(trials, Trials)
    leverages = trials.weights * trials.v  # at most 1, and each factor changes by at most exp(blur)
    added = [Row((*row.x, 1), row.offset, h / 2, h) for row, h in zip(rows, leverages.centres, strict=True)]
    both = (*(row._replace(x=(*row.x, 0)) for row in rows), *added)
    free, blurred = [*problem.kept, problem.width], (0, 3 * blur + leverages.error)
    objective = Criterion([both], [*problem.scale, 1], free, ties=flac_ties(both, blurred[1]), blur=blurred)
    found = Enclosures(objective, problem.witness(point, extra=1))
    found.everywhere = problem.fit.everywhere
    return found


def flac_ties(both: Unit, blur: Fraction) -> list[Tie]:
    """An added row cancels itself. So do a success less a failure of the data, and the same two added rows reversed."""

    def tie(sign: int, row: Row) -> Tie:
        count = (row.successes if sign > 0 else row.total - row.successes) - 2 * blur
        return [sign * entry for entry in row.x], sign * row.offset, Fraction(1), count

    half = len(both) // 2
    heavy = [i for i in range(half) if both[half + i].successes > NEGLIGIBLE]
    ties = [tie(sign, both[half + i]) for i in heavy for sign in (1, -1)]
    for sign in (1, -1):
        if (i := next((i for i in heavy if tie(sign, both[i])[3] > 0), None)) is None:
            return []
        ties += [tie(sign, both[i]), tie(-sign, both[half + i])]
    return ties if blur < NEGLIGIBLE / 4 else []


def flic(problem: Fitted, point: Point) -> Enclosures:
    """All log odds are shifted by maximum likelihood. At the weighted mean of x they are independent of the slopes."""
    (local, blur), (rows,), constant = problem.sharp_firth(), problem.objective.groups, problem.constant()
    eta, first = local.parts[0].eta, min(constant)
    shifted = tuple(Row((1,), offset, row.successes, row.total) for row, offset in zip(rows, eta.centres, strict=True))
    start = problem.witness(point) | {"point": [(point[first] - local.point[first]) / constant[first]]}
    shift = Enclosures(Criterion([shifted], [1], [0], blur=(blur + eta.error, 0)), start, root_above(blur + eta.error))
    least, most = shift.values[0]
    moved = Balls.of([least], local.bits).widened(most - least + blur)
    link = Logistic(eta + moved, local.parts[0].data)
    weights = link.data.totals * link.tail * (1 - link.tail)
    mean = products([weights], local.parts[0].x)[0] / weights.sum()
    found = copy(problem.fit)
    found.values, found.errors, found.by_wald = dict(found.values), dict(found.errors), set(constant)
    for j, share in constant.items():
        radius = blur * found.errors[j][1]
        low, high = sorted((share * least, share * most))
        found.values[j] = local.point[j] + low - radius, local.point[j] + high + radius
        share *= problem.objective.sizes[j]
        (normal,) = products([Balls.of([k == j for k in local.order], local.bits) - mean * share], local.factor)
        found.errors[j] = found.error(j, normal.dot(normal) + Balls.of([share**2], local.bits) / weights.sum())
    return found


def entries(problem: Fitted, listed: list[dict[str, Any]], *keys: str) -> list[dict[str, Any]]:
    """Limits or tests, each of a finite coefficient and given once."""
    distinct([tuple(entry[key] for key in keys) for entry in listed])
    finite = {j for j, tendency in enumerate(problem.tendencies) if tendency == "finite"}
    require(all(entry["column"] in finite for entry in listed), "a column is misnamed")
    return listed


def check_supremum(problem: Fitted, claim: dict[str, Any]) -> Shown:
    top = problem.objective.maximum(problem.witness(claim["witness"]), None, GAP)
    require_near(claim["value"], (top.low, top.high), ACCURACY + abs(top.high) / 2**40, "the supremum")
    return Shown(f"the log likelihood rises to {claim['value']:.8g}")


def coefficient_cells(problem: Fitted, fit: Enclosures, claim: dict[str, Any]) -> Cells:
    errors, cells = [None] * problem.width if claim["bse"] is None else claim["bse"], Cells()
    require(len(claim["params"]) == len(errors) == problem.width, "there must be one value for each term")
    for j, (estimate, error, tendency) in enumerate(zip(claim["params"], errors, problem.tendencies, strict=True)):
        if tendency == "finite":
            fit.check_coefficient(j, estimate, error)
        else:
            right = f"{estimate:+}" == tendency.replace("undetermined", "+nan") and (error is None or math.isnan(error))
            require(right, f"column {j} is {tendency}")
        for field, value in (("estimate", estimate), ("std_error", error)):
            if value is not None:
                cells[j, field] = value, fit.everywhere or tendency != "finite"
    return cells


def check_fit(problem: Fitted, claim: dict[str, Any]) -> Shown:
    fit, objective = problem.fit, problem.objective
    top, local = fit.top, fit.top.local
    cells, tolerance = coefficient_cells(problem, fit, claim), ACCURACY + abs(local.loglik.high) / 2**40
    units, loglik = Balls.of([0], local.bits), (top.low, top.high)
    if problem.penalized and local.order:  # the penalty depends on the units, and the log likelihood is not at its top
        sizes = [objective.sizes[j] for j in objective.free]
        units = total(
            Balls.of([size.numerator], local.bits).log() - Balls.of([size.denominator], local.bits).log()
            for size in sizes
        )
        around = local.loglik.widened(top.radius * (products([local.score], local.factor)[0].length + top.radius))
        loglik = around.low, around.high
    require_near(claim["value"], (top.low + units.low, top.high + units.high), tolerance, "the objective")
    require_near(claim["loglik"], loglik, tolerance, "the log likelihood")
    name = "penalized " * problem.penalized + "conditional " * bool(problem.strata) + "likelihood"
    if not fit.everywhere:
        detail = f"a strict local maximum of the {name}, NOT shown to be global, with its standard errors"
    elif problem.penalized or not problem.claims["existence"]["separated"]:
        detail = f"the global maximum of the {name}, with its standard errors"
    else:
        detail = f"the supremum of the {name}, and the finite coefficients there with their standard errors"
    if fit.noise > 10 * ACCURACY:
        detail += (
            f"; counts so large that statistics, and limits in standard errors, may be off by {float(fit.noise):.1g}"
        )
    if "calibration" in problem.claims:
        return Shown(detail, grade_of(fit.everywhere))
    return Shown(detail, grade_of(fit.everywhere), cells, {"estimator": f"maximum {name}"})


def check_calibration(problem: Fitted, claim: dict[str, Any]) -> Shown:
    fit, name = problem.calibrated, claim["method"].upper()
    settings = {"estimator": f"{name}, from the maximum penalized likelihood"}
    cells = coefficient_cells(problem, fit, claim)
    detail = f"the coefficients of {name}" + ("" if problem.calibration else "; the other claims are about Firth's fit")
    return Shown(detail + beneath(fit), grade_of(fit.everywhere), cells, settings)


def beneath(fit: Enclosures) -> str:
    return "" if fit.everywhere else "; all are measured from an estimate that is NOT shown to be global"


def grade_of(everywhere: bool) -> str:
    return "proved" if everywhere else "local"


def method_name(fit: Enclosures, claim: dict[str, Any], usual: str) -> str:
    return "Wald" if claim["method"] == "wald" else usual + " (Wald for the intercept)" * bool(fit.by_wald)


def tally(
    fit: Enclosures, claim: dict[str, Any], proofs: Mapping[tuple[int, str], bool], *words: str
) -> tuple[str, str]:
    """The detail and the grade of some limits or tests. The words name them, and say what a proof and its lack mean."""
    noun, profile, proved, otherwise = words
    own = [proof for (j, _), proof in proofs.items() if claim["method"] != "wald" and j not in fit.by_wald]
    parts = [f"{len(own)} {profile} {noun}, {sum(own)} {proved}"] * bool(own) + [otherwise] * (not all(own))
    parts += [f"{len(proofs) - len(own)} Wald {noun}"] * (len(own) < len(proofs))
    return "; ".join(parts) + beneath(fit), grade_of(fit.everywhere and all(own))


def check_intervals(problem: Fitted, claim: dict[str, Any]) -> Shown:
    fit, cells, proofs = problem.reported, Cells(), {}
    for entry in entries(problem, claim["limits"], "column", "side"):
        witness, cell = (
            problem.witness(entry["witness"], problem.calibration == "flac"),
            (entry["column"], entry["side"]),
        )
        proofs[cell] = fit.check_limit(entry | {"witness": witness}, claim["alpha"], claim["method"] == "wald")
        cells[cell] = entry["limit"], proofs[cell] and fit.everywhere
    otherwise = "at the others a local maximum crosses the cut, and one further out is NOT ruled out"
    detail, grade = tally(fit, claim, proofs, "limits", "profile", "shown to be outermost", otherwise)
    if "calibration" in problem.claims and not problem.calibration:
        return Shown(detail, grade)
    settings = {"alpha": claim["alpha"], "interval": method_name(fit, claim, "profile"), "alternative": "two-sided"}
    return Shown(detail, grade, cells, settings)


def check_tests(problem: Fitted, claim: dict[str, Any]) -> Shown:
    fit, cells, proofs = problem.reported, Cells(), {}
    for entry in entries(problem, claim["tests"], "column"):
        witness, cell = problem.witness(entry["witness"], problem.calibration == "flac"), (entry["column"], "p_value")
        proofs[cell] = fit.check_test(entry | {"witness": witness}, claim["method"] == "wald")
        cells[cell] = entry["p"], proofs[cell] and fit.everywhere
    otherwise = "the others from a local one, and a higher one (so a larger p) is NOT ruled out"
    detail, grade = tally(fit, claim, proofs, "tests", "ratio", "from the null's global maximum", otherwise)
    if "calibration" in problem.claims and not problem.calibration:
        return Shown(detail, grade)
    return Shown(detail, grade, cells, {"test": method_name(fit, claim, "likelihood ratio"), "null": 0.0})


def check_one_sided(problem: Fitted, claim: dict[str, Any]) -> Shown:
    """An undetermined coefficient has a flat profile. An infinite one, held fixed, leaves a smaller cone."""
    columns, witnesses, cells = distinct(claim["columns"]), claim["witness"] or [], Cells()
    require(len(columns) == len(claim["limits"]) == len(claim["p"]), "it needs limits and a p-value for each column")
    require(all(j in problem.kept and problem.tendencies[j] != "finite" for j in columns), "a column is misnamed")
    critical_values(claim["alpha"])
    if claim["method"] == "wald":
        require(all(map(math.isnan, chain(claim["p"], *claim["limits"]))), "Wald's method gives no such numbers")
        cells = {cell: (math.nan, True) for cell in numbers_of(columns) if cell[1] != "estimate"}
        settings = {"alpha": claim["alpha"], "interval": "Wald", "test": "Wald", "null": 0.0}
        return Shown("a coefficient that is not finite has no Wald limits or test", "proved", cells, settings)
    infinite = [j for j in columns if problem.tendencies[j] != "undetermined"]
    if infinite and not witnesses:
        raise UncheckedError("the limits and tests of infinite coefficients have no witness")
    require([witness["column"] for witness in witnesses] == infinite, "each infinite coefficient needs one witness")
    for j, limits, p in zip(columns, claim["limits"], claim["p"], strict=True):
        require(len(limits) == 2, "a column has two limits")
        if j not in infinite:
            require([*limits, p] == [-math.inf, math.inf, 1], f"the profile of column {j} is flat")
        else:
            sign, witness, fit = -1 if problem.tendencies[j] == "+inf" else 1, witnesses[infinite.index(j)], problem.fit
            require(limits[sign < 0] == -sign * math.inf and math.isfinite(limits[sign > 0]), "one limit is finite")
            objective, limit = problem.limiting(problem.holding(j), witness["cone"], j), Fraction(limits[sign > 0])
            out = sign * (ACCURACY + fit.noise) * max(abs(limit), natural_sizes(objective)[j])
            fit.bracket(objective, problem.witness(witness["limit"]), j, limit, out, claim["alpha"])
            fit.check_test(witness | {"p": p, "witness": problem.witness(witness["null"])}, False, objective)
        cells |= {(j, "lower"): (limits[0], True), (j, "upper"): (limits[1], True), (j, "p_value"): (p, True)}
    settings = {"alpha": claim["alpha"], "interval": "profile", "test": "likelihood ratio", "null": 0.0}
    return Shown("profile limits and ratio tests of the coefficients that are not finite", "proved", cells, settings)


def regression_kind(strata: str, objectives: tuple[str, ...], *claims: str) -> Kind:
    weights = [{"success?": natural, "failure?": natural, "weight": rational}]
    proofs = ("none", "concave", "saturated", "variances", "support")
    point = {"point": [rational], "proof": proofs, "scale?": rational, "support?": rational}
    limits = {"directions": [[rational]], "combinations": [{"column": natural, "sign": (1, -1), "weights": weights}]}
    limit = {"column": natural, "side": ("lower", "upper"), "limit": real, "witness?": point}
    test = {"column": natural, "statistic": real, "p": real, "witness?": point}
    rank = {"rank": natural, "aliased": [{"column": natural, "relation": [rational]}], "excluded": [natural]}
    existence = {"status": ("overlap", "quasi-complete", "complete"), "separated": [natural]}
    cone = {"direction": [rational], "span": [[rational]], "weights": weights}
    estimate = {"objective": objectives, "params": [real], "bse": [real], "loglik": real, "value": real}
    calibration = {"method": ("flic", "flac"), "params": [real], "bse+": [real], "witness": [rational]}
    held = {"column": natural, "cone": cone, "limit": [rational], "null": [rational], "statistic": real}
    one_sided = {"alpha": real, "columns": [natural], "limits": [[real]], "p": [real], "witness+": [held]}
    method = {"method+": ("profile", "wald")}
    rules = {
        "rank": ClaimRule(rank, check_rank),
        "existence": ClaimRule(existence | {"witness": cone}, check_existence),
        "limits": ClaimRule({"limits": [text], "witness": limits}, check_cone_limits),
        "supremum": ClaimRule({"value": real, "witness": [rational]}, check_supremum),
        "estimate": ClaimRule(estimate | {"witness": point}, check_fit),
        "calibration": ClaimRule(calibration, check_calibration),
        "intervals": ClaimRule(method | {"alpha": real, "limits": [limit]}, check_intervals),
        "tests": ClaimRule(method | {"tests": [test]}, check_tests),
        "one_sided": ClaimRule(method | one_sided, check_one_sided),
        "derived": ClaimRule({"what": text}, check_derived),
        "search": ClaimRule({"starts": natural, "other_maxima": [[real]]}, check_search),
    }
    shape = {
        "terms": [text],
        "columns": [[rational]],
        "successes": [rational],
        "totals": [rational],
        "offset?": [rational],
    }
    return Kind(
        shape | ({strata: [natural]} if strata else {}),
        lambda fields, work: Fitted({"strata": None} | fields, work),
        {name: rules[name] for name in ("rank", "existence", "limits", *claims)},
        lambda problem: numbers_of(problem.kept if objectives else ()),
    )


def check_derived(_: Fitted, claim: dict[str, Any]) -> Shown:
    raise UncheckedError(f"the numbers of a {claim['what']!a:.40} that was computed from this fit")


def check_search(problem: Fitted, claim: dict[str, Any]) -> Shown:
    """That a search was made cannot be checked, but what it lists may refute the estimate."""
    for *point, _ in filter(None, claim["other_maxima"][:100] if problem.penalized else []):
        require(len(point) == problem.width and all(map(math.isfinite, point)), "a maximum is not a point")
        level = problem.fit.top.high + ACCURACY + problem.fit.noise
        require(not problem.objective.exceeds([*map(Fraction, point)], level), "it lists a point above the estimate")
    raise UncheckedError(f"that {claim['starts']} starts found no higher maximum")


KINDS["separation"] = regression_kind("strata?", (), "supremum")
KINDS["logit"] = regression_kind("", ("likelihood",), "estimate", "intervals", "tests", "one_sided", "derived")
KINDS["firth"] = regression_kind(
    "", ("penalized",), "estimate", "calibration", "intervals", "tests", "derived", "search"
)
KINDS["conditional"] = regression_kind(
    "strata", ("likelihood", "penalized"), "estimate", "intervals", "tests", "one_sided", "derived", "search"
)


# 8. The verdict.

FIELDS = ("estimate", "median_unbiased", "std_error", "lower", "upper", "p_value")


@dataclass(frozen=True)
class Finding:
    """What became of one claim.

    Attributes
    ----------
    grade : str
        What the checker established: "proved", "local", "recomputed" or "unchecked".
    ok : bool
        False if the claim is false. An unchecked claim is not false.
    detail : str
        What was shown, or why the claim failed.

    Examples
    --------
    >>> import certlogit as cl
    >>> cl.verify(cl.odds_ratio([[2, 1], [1, 2]]).certificate()).claims["p_value"].grade
    'proved'
    """

    grade: str
    ok: bool
    detail: str


@dataclass(frozen=True, repr=False)
class Verdict:
    """The findings on one certificate. It prints as a short account, with the certified table.

    Attributes
    ----------
    kind : str
        The sort of problem, such as "firth".
    sha256 : str
        The hash of the problem, as computed by the checker.
    claims : dict of str to Finding
        What became of each claim.
    table : list of dict
        For each term, its certified numbers, and under "local" the names of those not shown to be global.
    settings : dict
        The estimator, alpha, interval, test, null and alternative behind those numbers.
    problem : str
        Its size, in words.

    Examples
    --------
    >>> import certlogit as cl
    >>> verdict = cl.verify(cl.odds_ratio([[2, 1], [1, 2]]).certificate())
    >>> verdict.complete, verdict.table[0]["p_value"]
    (True, 1.0)
    """

    kind: str
    sha256: str
    claims: dict[str, Finding]
    table: list[dict[str, Any]]
    settings: dict[str, Any]
    problem: str

    @property
    def ok(self) -> bool:
        """Whether no claim is false."""
        return all(finding.ok for finding in self.claims.values())

    @property
    def unchecked(self) -> list[str]:
        """The names of the claims that were not checked."""
        return [name for name, finding in self.claims.items() if finding.grade == "unchecked"]

    @property
    def complete(self) -> bool:
        """Whether the claims hold, and leave no estimate, limit or p-value unchecked."""
        return self.ok and set(self.unchecked) <= {"search"}

    @property
    def exit_code(self) -> int:
        """That of `certlogit verify`: 0 if complete, 1 if a claim is false, and otherwise 3."""
        return 0 if self.complete else 3 if self.ok else 1

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        local = self.ok and any(finding.grade == "local" for finding in self.claims.values())
        lines = [self._headline(), *["Numbers marked * are proved locally, not globally."] * local]
        for name, finding in self.claims.items():
            start = f"  {name:<{max(map(len, self.claims))}}  {finding.grade if finding.ok else 'FALSE':<10}  "
            lines += wrap(finding.detail, 100, initial_indent=start, subsequent_indent=" " * len(start))
        if self.table:
            lines += ["", *wrap(self._legend(), 100), *self._grid(), ""]
        return "\n".join([*lines, f"The problem: {self.problem}.", f"SHA-256 of the problem: {self.sha256}"])

    def _headline(self) -> str:
        if not self.ok:
            return f"The {self.kind} certificate does NOT hold."
        if not self.complete:
            left = ", ".join(name for name in self.unchecked if name != "search")
            return f"The {self.kind} certificate is only partly checked. NOT checked: {left}."
        return f"The {self.kind} certificate holds."

    def _legend(self) -> str:
        given, parts = self.settings, []
        if "estimator" in given:
            parts.append(f"Estimates: {given['estimator']}.")
        if "interval" in given:
            parts.append(
                f"Limits: {100 - 100 * given['alpha']:.10g}% (alpha = {given['alpha']:.10g}), {given['interval']}."
            )
        if "test" in given:
            subject = "the odds ratio" if self.kind == "odds_ratio" else "a coefficient"
            parts.append(f"Tests that {subject} is {given['null']:.10g}: {given['test']}.")
        if "alternative" in given:
            parts.append(f"Alternative: {given['alternative']}.")
        return " ".join([*parts, "No other number is certified, and coverage is not."])

    def _grid(self) -> list[str]:
        logs = self.kind != "odds_ratio"
        names = ("Coef." if logs else "Estimate", "Median-unb.", "Std. err.", "low", "high", "p")
        columns = [(name, field, False) for name, field in zip(names, FIELDS, strict=True)]
        columns[-1:-1] = [("Odds ratio", "estimate", True), ("low", "lower", True), ("high", "upper", True)] * logs
        columns = [column for column in columns if any(column[1] in row for row in self.table)]

        def cell(row: dict[str, Any], field: str, ratio: bool) -> str:
            if field not in row:
                return "- "
            value = (math.inf if row[field] > 709 else math.exp(row[field])) if ratio else row[field]
            return figure(value, 3 if field == "p_value" else 4) + ("*" if field in row["local"] else " ")

        rows = [["Term", *(name + " " for name, _, _ in columns)]]
        for row in self.table:
            name = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in row["term"][:200])
            rows.append([name, *(cell(row, field, ratio) for _, field, ratio in columns)])
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        return [
            " ".join([row[0].ljust(first), *map(str.rjust, row[1:], [w + 1 for w in widths])]).rstrip() for row in rows
        ]


def judge(rule: ClaimRule, problem: Any, claim: dict[str, Any]) -> tuple[bool, Shown]:
    """Every claim is checked as far as it can be. Its own grade can only make it false, by promising more."""
    try:
        try:
            shown = rule.check(problem, claim)
        except (UncheckedError, TooLongError) as error:
            if isinstance(error, TooLongError) and claim["grade"] != "unchecked":
                raise
            shown = Shown(str(error), "unchecked")
        stated = claim["grade"]
        require(
            GRADES.index(stated) <= GRADES.index(shown.grade),
            f"marked {stated}, but only {shown.grade}: {shown.detail}",
        )
    except FalseClaimError as error:
        return False, Shown(str(error), claim["grade"])
    except (ArithmeticError, ImpreciseError):
        return False, Shown("its numbers are out of range", claim["grade"])
    return True, shown


def describe(problem: dict[str, Any]) -> str:
    """What a reader can hold against the paper: an offset, say, would change every number."""
    if tables := problem.get("tables"):
        return (
            f"the tables {tables}"
            if len(tables) <= 3
            else f"{len(tables):,} tables of {sum(chain(*chain(*tables))):,} in all"
        )
    events, total = (
        f"{Decimal(sum(map(math.floor, (10**12 * n for n in problem[name])))) / 10**12:,.12g}"
        for name in ("successes", "totals")
    )
    strata = f" in {len(set(problem['strata'])):,} strata" if problem.get("strata") else ""
    offset = "WITH an offset" if any(problem["offset"] or ()) else "no offset"
    return (
        f"{len(problem['totals']):,} rows{strata}, {events} events of {total}, {len(problem['terms'])} terms, {offset}"
    )


def check(certificate: Any, progress: Callable[[float], None] = lambda _: None) -> Verdict:
    """Read the whole certificate, then check each claim. `progress` is given each share of the work as it is begun."""
    expect(isinstance(certificate, dict), "a certificate is a JSON object")
    expect(certificate.get("format") in FORMATS, f"its format is not one that this checker knows: {', '.join(FORMATS)}")
    name = read(certificate.get("kind"), tuple(KINDS), "kind")
    kind = KINDS[name]
    claim_shapes = {f"{claim}?": {"grade": GRADES} | rule.shape for claim, rule in kind.rules.items()}
    shape = {"format": text, "kind": text, "sha256": text, "problem": kind.shape, "claims": claim_shapes}
    fields = read(certificate, shape, "certificate", first := certificate["format"] == FORMATS[0])
    claims = {claim: value for claim, value in fields["claims"].items() if value is not None}
    expect(claims, "it has no claim to check")
    problem = kind.build(fields["problem"] | {"claims": claims, "first": first}, Work(progress))
    findings, cells, settings = {}, Cells(), dict[str, Any]()
    for claim, value in claims.items():
        ok, shown = judge(kind.rules[claim], problem, value)
        if any(settings.get(key, setting) != setting for key, setting in shown.settings.items()):
            ok, shown = False, Shown("its level or method is not that of the other claims", shown.grade)
        findings[claim] = Finding(shown.grade, ok, shown.detail)
        if shown.grade in ("local", "proved"):
            cells, settings = {**cells, **shown.cells}, {**settings, **shown.settings}
    digest, terms = problem_digest(certificate["problem"]), fields["problem"].get("terms", ["odds ratio"])
    if digest != fields["sha256"]:
        findings["sha256"] = Finding("proved", False, "the stated hash is not that of this problem")
    if not (verdict := Verdict(name, digest, findings, [], {}, size := describe(fields["problem"]))).ok:
        return verdict
    if verdict.complete and (omitted := [cell for cell in kind.numbers(problem) if cell not in cells]):
        some = ", ".join(f"the {field} of column {j}" for j, field in omitted[:3]) + ", ..." * (len(omitted) > 3)
        findings["omitted"] = Finding("unchecked", True, f"no claim gives {some}")
    table = [
        {"term": terms[j]}
        | {field: cells[j, field][0] for field in FIELDS if (j, field) in cells}
        | {"local": [field for field in FIELDS if not cells.get((j, field), (0, True))[1]]}
        for j in sorted({j for j, _ in cells})
    ]
    return Verdict(name, digest, findings, table, settings, size)


def load(path: str | PathLike[str]) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        expect(len(fields := dict(pairs)) == len(pairs), "a field occurs twice")
        return fields

    try:
        with open(path, "rb") as file:
            content = b"".join(file.read(1 << 20) for _ in range((MAX_BYTES >> 20) + 1))
        expect(len(content) <= MAX_BYTES, f"it is larger than {MAX_BYTES:,} bytes")
        return json.loads(content, object_pairs_hook=unique)
    except OSError as error:
        raise UnreadableError(error.strerror) from None
    except (ValueError, RecursionError) as error:
        raise UnreadableError(f"it is not usable JSON ({error})") from None


def main(arguments: list[str]) -> int:
    done, terminal = 0.0, sys.stderr.isatty()

    def progress(share: float) -> None:
        nonlocal done
        if terminal and share:
            print(f"Checking: {min(done, 1):.0%}", end="\r", file=sys.stderr, flush=True)
        done += share

    try:
        expect(len(arguments) == 1, "give one file: python checker.py FILE.json")
        verdict = check(load(arguments[0]), progress)
    except UnreadableError as error:
        print(f"Cannot read the certificate: {error}.", file=sys.stderr)
        return 2
    print(verdict)
    return verdict.exit_code


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
