"""A seeded forger that moves claims and witnesses together, and an audit of whatever the checker accepts."""

import copy
import math
from collections import Counter
from fractions import Fraction
from functools import cache, cached_property
from statistics import NormalDist

import numpy as np
import precise
from exact.definitions import conditional_counts, table_counts
from flint import arb
from precise import exact
from problems import honest
from scipy.optimize import brentq

import certlogit as cl
from certlogit import checker

GRADES, PROOFS = (
    ("unchecked", "recomputed", "local", "proved"),
    ("none", "concave", "saturated", "variances", "support"),
)
HUGE_AND_TINY = [0, 1e-300, 5e-324, 1e-12, 1e12, 1e300, -1e300, "1/" + "9" * 400, "9" * 400]
CLOSE = 1e-4  # ten times the loosest tolerance, and below what a printed table shows


def pick(rng, items):
    items = list(items)
    return items[rng.integers(len(items))]


def nudge(rng):
    return pick(rng, (-1, 1)) * 10.0 ** pick(rng, (-9, -7, -6, -5, -4, -3, -2, -1, -0.5, 0, 0.5, 1, 3, 12, 100))


def tail(statistic):
    return math.erfc(math.sqrt(statistic / 2))


def refit(kind, problem, claims):
    """The honest certificate of a problem, with the options that some claims show."""
    if kind == "odds_ratio":
        test = claims["p_value"]
        options = {"method": test["method"], "alternative": test["alternative"], "null": test["null"]}
        return cl.odds_ratio(problem["tables"], **options).certificate(claims["interval"]["alpha"])
    columns = {f"c{j}": [float(exact(v)) for v in column] for j, column in enumerate(problem["columns"])}
    totals, successes = np.array(problem["totals"], float), np.array(problem["successes"], float)
    options = {"offset": problem.get("offset"), "intercept": False}
    if kind == "exact":
        options |= {"y": successes, "trials": totals, "strata": problem.get("strata")}
        return cl.exact(
            X=columns, terms=[f"c{t['column']}" for t in claims["estimate"]["terms"]], **options
        ).certificate()
    options |= {"y": (successes > 0) * 1} if (totals == 1).all() else {"y": successes, "trials": totals}
    options |= {"strata": problem["strata"]} if "strata" in problem else {}
    if kind == "conditional":
        del options["intercept"]
        options["firth"] = claims["estimate"]["objective"] == "penalized"
    return getattr(cl, kind)(X=columns, **options).certificate()


class Forger:
    """Each move takes a generator and a copy of one honest certificate, which it alters."""

    def __init__(self, certificate):
        self.honest, self.kind, self.problem = certificate, certificate["kind"], certificate["problem"]
        claims = certificate["claims"]
        self.moves = [self.neighbour, self.dropped, self.regraded, self.relabelled, self.wild_witness]
        if "rank" not in claims:
            self.moves += [self.moved_bracket] * 4
            return
        self.kept = [j for j in range(len(self.problem["terms"])) if j not in dropped_columns(claims["rank"])]
        self.moves += [self.excluded, self.other_verdict]
        self.penalized = claims.get("estimate", {}).get("objective") == "penalized"
        if "estimate" in claims:
            self.moves += [self.moved_estimate, self.moved_limit, self.moved_limit, self.moved_test, self.moved_number]
            self.moves += [self.other_stationary_point] * 2 * self.penalized

    def forge(self, rng):
        """One or two moves. None if they do not apply."""
        forged = copy.deepcopy(self.honest)
        moves = [pick(rng, self.moves) for _ in range(1 + (rng.random() < 0.3))]
        try:
            with np.errstate(all="ignore"):
                for move in moves:
                    move(rng, forged)
        except (LookupError, TypeError, ValueError, ArithmeticError, cl.ConvergenceError):
            return None, ""
        if forged == self.honest:
            return None, ""
        if rng.random() < 0.9:
            self.prune(rng, forged["claims"])
        return forged, moves[0].__name__

    def prune(self, rng, claims):
        """Most of the honest limits and tests go, since checking them again shows nothing and takes the time."""
        for name, field in (("intervals", "limits"), ("tests", "tests")):
            if name in claims and claims[name][field] and name in self.honest["claims"]:
                honest = self.honest["claims"][name][field]
                claims[name][field] = [e for e in claims[name][field] if e not in honest or rng.random() < 0.15]
                if not claims[name][field]:
                    del claims[name]

    @cached_property
    def model(self):
        return precise.Regression(self.problem, self.kept, self.penalized)

    def start(self, witness):
        return [exact(witness["point"][j]) for j in self.kept]

    def place(self, witness, point, rng):
        for j, value in zip(self.kept, point, strict=True):
            witness["point"][j] = str(Fraction(value))
        if self.penalized and rng.random() < 0.5:
            witness |= {"proof": pick(rng, PROOFS), "scale": 1.4, "support": pick(rng, (1e-3, 0.05, 0.4))}

    @precise.precise
    def height(self, point):
        return self.model.value([precise.number(v * s) for v, s in zip(point, self.model.scales, strict=True)])

    @cached_property
    def top(self):
        return self.height(self.start(self.honest["claims"]["estimate"]["witness"]))

    @cached_property
    def root(self):
        """Steps of one standard error along the axes of the information; under separation some are all but endless."""
        point = self.start(self.honest["claims"]["estimate"]["witness"])
        scaled = [precise.number(v * s) for v, s in zip(point, self.model.scales, strict=True)]
        values, vectors = np.linalg.eigh(np.array(self.model.moments(scaled)[2].tolist(), float))
        return vectors / np.sqrt(np.maximum(values, 1e-30)) / np.array(self.model.scales, float)[:, None]

    def direction(self, rng, held=None):
        """Often the flattest one."""
        step = self.root[:, 0].copy() if rng.random() < 0.4 else self.root @ rng.normal(size=len(self.kept))
        if held is not None:
            step[held] = 0
        return step

    def shifted(self, point, step):
        return [v + Fraction(s) for v, s in zip(point, step.tolist(), strict=True)]

    def claim_estimate(self, rng, claims, point):
        claim, gain = claims["estimate"], float(self.height(point) - self.top)
        self.place(claim["witness"], point, rng)
        for j, value, error in zip(self.kept, point, self.model.errors(point), strict=True):
            if not isinstance(claim["params"][j], str):
                claim["params"][j], claim["bse"][j] = float(value), error
        scaled = [precise.number(v * s) for v, s in zip(point, self.model.scales, strict=True)]
        claim["value"], claim["loglik"] = claim["value"] + gain, float(self.model.moments(scaled)[0])
        for name in ("intervals", "tests", "one_sided", "calibration") * (rng.random() < 0.7):
            claims.pop(name, None)

    def moved_estimate(self, rng, forged):
        point = self.start(forged["claims"]["estimate"]["witness"])
        self.claim_estimate(rng, forged["claims"], self.shifted(point, self.direction(rng) * nudge(rng)))

    @cache  # noqa: B019
    def stationary(self, start, held, number):
        """Newton's method from afar, which finds saddles and lower maxima too."""
        rng = np.random.default_rng(number)
        far = self.shifted(
            [v * Fraction(1 if j == held else 1 + number) for j, v in enumerate(start)], self.direction(rng, held)
        )
        return self.model.peak(far, held, 12)[0]

    def other_stationary_point(self, rng, forged):
        claims = forged["claims"]
        if rng.random() < 0.5:
            others = [[Fraction(row[j]) for j in self.kept] for row in claims.get("search", {}).get("other_maxima", ())]
            found = self.stationary(
                (*self.start(self.honest["claims"]["estimate"]["witness"]),), None, int(rng.integers(3))
            )
            self.claim_estimate(rng, claims, pick(rng, [found, *others, *others]))
        else:
            entry = claims["tests"]["tests"][0]
            self.claim_test(
                rng,
                entry,
                self.stationary(
                    (*self.start(entry["witness"]),), self.kept.index(entry["column"]), int(rng.integers(3))
                ),
            )

    def moved_limit(self, rng, forged):
        """To a point that is on the cut but is no maximum, or to a true maximum that is off the cut."""
        claim = forged["claims"]["intervals"]
        entry, centre = pick(rng, claim["limits"]), forged["claims"]["estimate"]["params"]
        held, point = self.kept.index(entry["column"]), self.start(entry["witness"])
        estimate = self.start(forged["claims"]["estimate"]["witness"])
        share = Fraction(nudge(rng))
        point = [v + share * (v - b) for v, b in zip(point, estimate, strict=True)]
        level = self.top - NormalDist().inv_cdf(claim["alpha"] / 2) ** 2 / 2
        if self.height(point) > level and len(centre) > 1 and rng.random() < 0.7:
            step = self.direction(rng, held)
            length = brentq(lambda t: float(self.height(self.shifted(point, t * step)) - level), 0, 50, xtol=1e-9)
            point = self.shifted(point, length * step)
        entry["limit"] = float(point[held])
        self.place(entry["witness"], point, rng)

    def claim_test(self, rng, entry, point):
        entry["statistic"] = max(2 * float(self.top - self.height(point)), 0)
        entry["p"] = tail(entry["statistic"])
        self.place(entry["witness"], point, rng)

    def moved_test(self, rng, forged):
        entry = pick(rng, forged["claims"]["tests"]["tests"])
        step = self.direction(rng, self.kept.index(entry["column"])) * nudge(rng)
        self.claim_test(rng, entry, self.shifted(self.start(entry["witness"]), step))

    def moved_number(self, rng, forged):
        """Wald's numbers, the corrected ones and the one-sided ones, with what follows from them."""
        claims, factor = forged["claims"], 1 + nudge(rng)
        name = pick(rng, sorted(claims.keys() & {"intervals", "tests", "one_sided", "calibration"}))
        claim = claims[name]
        if name == "intervals":
            pick(rng, claim["limits"])["limit"] *= factor
        elif name == "tests":
            entry = pick(rng, claim["tests"])
            entry["statistic"] *= abs(factor)
            entry["p"] = tail(entry["statistic"])
        elif name == "calibration":
            j = pick(rng, self.kept)
            claim[pick(rng, ("params", "bse"))][j] = float(claim["params"][j]) * factor
            claim["witness"][j] = str(exact(claim["witness"][j]) * Fraction(factor))
        else:
            witness = pick(rng, claim["witness"] or [{}])
            place = claim["columns"].index(witness["column"])
            if rng.random() < 0.5:
                claim["limits"][place] = [v if isinstance(v, str) else v * factor for v in claim["limits"][place]]
                witness["limit"] = [v * factor for v in witness["limit"]]
            else:
                witness["statistic"] *= abs(factor)
                claim["p"][place] = tail(witness["statistic"])

    def moved_bracket(self, rng, forged):
        name = pick(rng, sorted(forged["claims"].keys() - {"distribution"}))
        claim = pick(rng, forged["claims"][name].get("terms", [forged["claims"][name]]))
        field, factor = (
            pick(rng, ("lower", "upper")) if name == "interval" else "value",
            1 + nudge(rng) * pick(rng, (1, 1e-5)),
        )
        if name == "p_value":
            claim["value"] *= factor
            return
        bracket = claim["witness"][field] if name == "interval" else claim["witness"]
        if self.kind == "odds_ratio":
            claim[field] *= factor
        else:
            (term,) = (t for t in forged["claims"]["distribution"]["terms"] if t["column"] == claim["column"])
            claim[field] += math.log(factor) / float(exact(term["step"]))
        for end in pick(rng, (("low", "high"), ("low",), ("high",))):
            bracket[end] = str(exact(bracket[end]) * Fraction(factor))
        bracket["places"] = pick(rng, (bracket["places"], 0, 2, 300))

    @cache  # noqa: B019
    def claims_of_neighbour(self, number):
        rng, problem = np.random.default_rng(number), copy.deepcopy(self.problem)
        if self.kind == "odds_ratio":
            pick(rng, pick(rng, problem["tables"]))[rng.integers(2)] += 1
        elif (row := rng.integers(len(problem["totals"]))) % 2:
            problem["successes"][row] = problem["totals"][row] - problem["successes"][row]
        else:
            column = pick(rng, problem["columns"])
            column[row] = float(exact(column[row])) + nudge(rng)
        return refit(self.kind, problem, self.honest["claims"])["claims"]

    def neighbour(self, rng, forged):
        """True claims with true witnesses, but of slightly other data."""
        other = copy.deepcopy(self.claims_of_neighbour(int(rng.integers(4))))
        names = [name for name in other if rng.random() < 0.6] if rng.random() < 0.6 else other
        forged["claims"] |= {name: other[name] for name in names}

    @cache  # noqa: B019
    def claims_without(self, column):
        problem = copy.deepcopy(self.problem)
        problem["columns"][column] = [0] * len(problem["totals"])
        return refit(self.kind, problem, self.honest["claims"])["claims"]

    def excluded(self, rng, forged):
        """The fit without a column, passed off as that of the whole design."""
        forged["claims"] = copy.deepcopy(self.claims_without(column := pick(rng, self.kept)))
        rank = forged["claims"]["rank"]
        if rng.random() < 0.7:
            rank["aliased"] = [alias for alias in rank["aliased"] if alias["column"] != column]
            rank["excluded"].append(column)

    def other_verdict(self, rng, forged):
        claims = forged["claims"]
        claim, witness = claims["existence"], claims["existence"]["witness"]
        if rng.random() < 0.5:
            claim |= {"status": "overlap", "separated": []}
            witness |= {"direction": ["0"] * len(witness["direction"]), "span": witness["span"][: rng.integers(2)]}
            claims["limits"]["limits"] = ["finite"] * len(witness["direction"])
        else:
            claims["limits"]["limits"][pick(rng, self.kept)] = pick(rng, ("finite", "+inf", "-inf", "undetermined"))
            witness["weights"] = witness["weights"][: rng.integers(len(witness["weights"]) + 1)]

    def lists(self, claims):
        found = (
            claim.get(key) for claim in claims.values() for key in ("limits", "tests", "terms", "columns", "witness")
        )
        return [entries for entries in found if isinstance(entries, list) and entries]

    def dropped(self, rng, forged):
        claims = forged["claims"]
        if rng.random() < 0.4 or not self.lists(claims):
            del claims[pick(rng, claims)]
            return
        entries = pick(rng, self.lists(claims))
        entries[:] = pick(rng, ([], entries[:-1], [entries[0]] * len(entries), entries[::-1]))

    def regraded(self, rng, forged):
        grade = pick(rng, GRADES)
        for claim in forged["claims"].values():
            claim["grade"] = grade if rng.random() < 0.6 else claim["grade"]
        if rng.random() < 0.3:
            forged["format"] = checker.FORMATS[0]
            for claim in forged["claims"].values():
                if "alpha" in claim or "tests" in claim:
                    claim.pop("method" if self.kind != "odds_ratio" else "", None)

    def relabelled(self, rng, forged):
        """The same numbers under another level, method, side, null, objective or column."""
        choices = {
            "alpha": (0.01, 0.05, 0.1, 0.0500001),
            "method": ("wald", "profile", "central", "mid-p", "blaker", "flic", "flac"),
            "alternative": ("less", "greater", "two-sided"),
            "side": ("lower", "upper"),
            "null": (0, 1, 2),
            "objective": ("likelihood", "penalized"),
            "column": (0, 1, 2),
        }
        spots = [(holder, key) for holder, key in places(forged["claims"]) if key in choices]
        key = pick(rng, spots)[1]
        value, every = pick(rng, choices[key]), rng.random() < 0.5
        for holder, own in spots if every else [pick(rng, [spot for spot in spots if spot[1] == key])]:
            if own == key and not isinstance(holder[key], list):
                holder[key] = value

    def wild_witness(self, rng, forged):
        witnesses = [holder[key] for holder, key in places(forged["claims"]) if key == "witness" and holder[key]]
        holder, key = pick(rng, [(h, k) for h, k in places(witnesses) if isinstance(h[k], str | int | float)])
        holder[key] = pick(rng, HUGE_AND_TINY)
        if rng.random() < 0.7:
            pick(rng, self.moves[-4:])(rng, forged)


def places(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(item, dict | list):
            yield from places(item)


def dropped_columns(rank):
    return {*rank["excluded"], *(alias["column"] for alias in rank["aliased"])}


class Audit:
    """Holds an accepted verdict against the definitions. It sees a witness only as a place to start from."""

    def __init__(self, certificate):
        self.honest, self.kind, self.problem = certificate, certificate["kind"], certificate["problem"]

    def check(self, forged, verdict):
        if self.kind in ("odds_ratio", "exact"):
            for row in verdict.table:
                self.check_lattice(row, verdict.settings)
            return
        claims = forged["claims"]
        if len(dropped_columns(claims["rank"])) != len(dropped_columns(self.honest["claims"]["rank"])):
            columns = np.array([[float(exact(value)) for value in column] for column in self.problem["columns"]])
            scaled = columns / np.maximum(abs(columns).max(axis=1, keepdims=True), 1e-300)
            assert np.linalg.matrix_rank(scaled, tol=1e-11) <= claims["rank"]["rank"]
        kept = (*(j for j in range(len(self.problem["terms"])) if j not in dropped_columns(claims["rank"])),)
        model = self.model(kept, claims.get("estimate", {}).get("objective") == "penalized")
        assert (claims["existence"]["status"] == "overlap") == (not model.rays)
        if "limits" in claims:
            assert [claims["limits"]["limits"][j] for j in kept] == [*map(model.tendency, range(len(kept)))]
        if "supremum" in claims:
            assert math.isclose(
                claims["supremum"]["value"], self.peak(model, (0,) * len(kept))[1], abs_tol=CLOSE, rel_tol=1e-11
            )
        if verdict.table and "calibration" in claims:
            self.check_corrected(verdict)
        elif verdict.table:
            self.check_fit(model, claims, verdict)

    @cache  # noqa: B019
    def model(self, kept, penalized):
        return precise.Regression(self.problem, kept, penalized)

    @cache  # noqa: B019
    def peak(self, model, start, held=None, everywhere=False):
        point, value, is_maximum = model.peak(start, held)
        assert is_maximum
        if everywhere and model.penalized:
            assert model.rival(point, held, self.errors(model, (*point,))) < value + 1e-6 + 1e-14 * abs(value)
        return (*point,), value

    @cache  # noqa: B019
    def errors(self, model, point):
        return model.errors(point)

    def start(self, model, witness):
        """A concave objective needs none."""
        return (
            *(
                Fraction(f"{float(min(exact(witness['point'][j]), 1e300) * model.penalized):.12g}")
                for j in model.columns
            ),
        )

    def check_fit(self, model, claims, verdict):
        rows = {self.problem["terms"].index(row["term"]): row for row in verdict.table}
        start = self.start(model, claims["estimate"]["witness"] if "estimate" in claims else {"point": [0] * 99})
        point, top = self.peak(
            model, start, None, "estimate" in claims and verdict.claims["estimate"].grade == "proved"
        )
        z = -NormalDist().inv_cdf(verdict.settings.get("alpha", 0.05) / 2)
        for place, (j, b, error) in enumerate(zip(model.columns, point, self.errors(model, point), strict=True)):
            row, tendency = rows.get(j, {"local": []}), "finite" if model.penalized else model.tendency(place)

            def fall(value, claim, field, side=None, j=j, place=place, row=row):
                entries = [
                    e for e in claims.get(claim, {}).get(field, ()) if e["column"] == j and e.get("side") == side
                ]
                near = self.start(model, entries[0]["witness"]) if model.penalized else start
                near = (*near[:place], Fraction(value), *near[place + 1 :])
                return 2 * float(top - self.peak(model, near, place, (side or "p_value") not in row["local"])[1])

            if "estimate" in row and tendency == "finite":
                assert abs(row["estimate"] - b) <= CLOSE * error + 1e-12 * abs(b)
                assert math.isclose(row["std_error"], error, rel_tol=CLOSE)
            elif "estimate" in row:
                assert f"{row['estimate']:+}" == tendency.replace("undetermined", "+nan")
            for side, sign in (("lower", -1), ("upper", 1)):
                if side not in row:
                    continue
                if verdict.settings["interval"] == "Wald":
                    assert (
                        abs(row[side] - b - sign * z * error) <= CLOSE * z * error
                        if tendency == "finite"
                        else math.isnan(row[side])
                    )
                elif math.isinf(row[side]):
                    assert row[side] == sign * math.inf
                    assert tendency in ("undetermined", f"{row[side]:+}")
                elif abs(fall(row[side], "intervals", "limits", side) - z**2) > 10 * CLOSE:  # the profile may be steep
                    inner, outer = (row[side] + way * sign * CLOSE * abs(row[side]) for way in (-1, 1))
                    assert fall(inner, "intervals", "limits", side) < z**2 < fall(outer, "intervals", "limits", side)
                assert math.isnan(row[side]) or tendency != "finite" or sign * (row[side] - b) > 0
            if "p_value" in row and (tendency == "finite" or verdict.settings["test"] != "Wald"):
                statistic = (
                    (b / error) ** 2 if verdict.settings["test"] == "Wald" else max(fall(0, "tests", "tests"), 0)
                )
                noise = 1e-13 * abs(float(top))
                low, high = (max(statistic * (1 + way * CLOSE) + way * noise, 0) for way in (1, -1))
                assert tail(low) * (1 - CLOSE) - 1e-300 <= row["p_value"] <= tail(high) * (1 + CLOSE) + 1e-300

    @cached_property
    def honest_verdict(self):
        return cl.verify(self.honest)

    def check_corrected(self, verdict):
        """The fit's own tests hold FLIC and FLAC to their definitions, so here the fitter is the second opinion."""
        if (
            verdict.claims["estimate"].grade == "proved"
            and verdict.settings.items() <= self.honest_verdict.settings.items()
        ):
            for row, truth in zip(verdict.table, self.honest_verdict.table, strict=False):
                for field in row.keys() - {"term", "local", *row["local"]}:
                    spread = 0 if field == "p_value" else CLOSE * np.nan_to_num(truth["std_error"])
                    assert np.isclose(row[field], truth[field], rtol=CLOSE * 10, atol=spread, equal_nan=True)

    @cache  # noqa: B019
    def counts(self, term):
        if self.kind == "odds_ratio":
            return table_counts(self.problem["tables"]), sum(table[0][0] for table in self.problem["tables"])
        others = [[*map(exact, column)] for column in self.problem["columns"]]
        tested, strata = others.pop(self.problem["terms"].index(term)), self.problem.get("strata", ())
        others += [[int(own == stratum) for own in strata] for stratum in set(strata)]
        counts, observed = conditional_counts(
            *([*map(int, self.problem[n])] for n in ("successes", "totals")), [tested], others
        )
        return {key[0]: count for key, count in counts.items()}, observed[0]

    @precise.precise
    def check_lattice(self, row, settings):
        counts, observed = self.counts(row["term"])
        ratio, sides = (
            self.kind == "odds_ratio",
            {"less": [-1], "greater": [1]}.get(settings.get("alternative"), [1, -1]),
        )
        width = float(max(counts) - min(counts)) or 1

        def mean(value, weight, shift=0):
            log = arb(value).log() if ratio else arb(value)
            return precise.lattice_mean(
                counts, observed, log + shift * 1e-7 * (1 if ratio else abs(value) + 1 / width), weight
            )

        def tail_of(side, method):
            return lambda u: Fraction(1, 1 + (method == "mid-p")) if u == 0 else int(side * u > 0)

        def is_root(value, weight, level):
            return (mean(value, weight, -1) - level) * (mean(value, weight, 1) - level) < 0

        def end(side):
            return 0 if ratio and side < 0 else side * math.inf

        low, high = min(counts) < observed, max(counts) > observed
        if "estimate" in row and low and high:
            assert is_root(row["estimate"], Fraction, 0)
        elif "estimate" in row:
            assert row["estimate"] == end(1 if low else -1) if low or high else math.isnan(row["estimate"])
        if "median_unbiased" in row:
            assert is_root(row["median_unbiased"], tail_of(1 if low else -1, ""), 0.5)
        for name, side, room in (("lower", 1, low), ("upper", -1, high)):
            if name in row and room and side in sides:
                assert is_root(row[name], tail_of(side, settings["interval"]), settings["alpha"] / len(sides))
            elif name in row:
                assert row[name] == end(-side)
        if "p_value" in row:
            tails = [float(mean(settings["null"], tail_of(side, settings["test"]))) for side in sides]
            assert math.isclose(
                row["p_value"], min(len(sides) * min(tails), 1) if low or high else 1, rel_tol=1e-7, abs_tol=1e-300
            )


def is_small(certificate):
    """Small enough for the audit to enumerate."""
    problem = certificate["problem"]
    if "tables" in problem:
        return np.sum(problem["tables"]) < 400
    sizes = np.bincount(problem.get("strata", [0]), np.log1p(problem["totals"]) if "strata" in problem else None)
    return 0 < len(problem["terms"]) <= 4 and sizes.max() < 6 and certificate["claims"].get("rank", {}).get("rank", 1)


def attack(seed, forgeries):
    """Forge one honest certificate so many times. Gives how the forgeries of each move ended."""
    certificate, _ = honest(seed, most_rows=12, most_terms=2, extreme_share=0.4)
    ends, rng = Counter(), np.random.default_rng(seed)
    if certificate is None or not is_small(certificate):
        return ends
    forger, audit = Forger(certificate), Audit(certificate)
    audit.check(certificate, cl.verify(certificate))
    while ends.total() < forgeries:
        forged, move = forger.forge(rng)
        if forged is None:
            continue
        try:
            verdict = cl.verify(forged)
        except cl.CertificateError:
            ends[move, "unreadable"] += 1
            continue
        if verdict.ok:
            audit.check(forged, verdict)
        ends[move, {0: "true", 1: "false", 3: "partly checked"}[verdict.exit_code]] += 1
    return ends
