"""From what was typed to the arguments of a function."""

import csv
import sys
from typing import TYPE_CHECKING, Any

from certlogit._base.errors import InputError
from certlogit._base.text import printable

if TYPE_CHECKING:
    import pandas as pd

    from certlogit._files.options import Options


def load(file: str, formula: str = "", *columns: str | list[str] | None, **reading: Any) -> "pd.DataFrame":
    from certlogit._files.reading import read_with

    data = read_with(file, options := reading_options(formula, *columns, **reading))
    options.check_used()
    return data


def load_counts(file: str, *columns: str, **reading: Any) -> "pd.DataFrame":
    """No model will repeat what the reader has to say of a file of counts, so it is said here."""
    data = load(file, "", list(columns), **reading)
    for notes in data.attrs.get("certlogit_notes", {}).values():
        print(printable(" ".join(notes)), file=sys.stderr)
    return data


def reading_options(formula: str, *columns: str | list[str] | None, **reading: Any) -> "Options":
    """The header is the row with the names that the formula and the options use."""
    from certlogit._design.formula.parsing import mentioned_names
    from certlogit._files.options import Options

    named = [name for given in columns if given for name in ([given] if isinstance(given, str) else given)]
    for option in ("missing", "keep"):
        given, reading[option] = reading.get(option), {}
        for name, _, code in (item.rpartition("=") for item in given or ()):
            reading[option].setdefault(name.strip(), []).append(code)
    names = None if reading.get("names") is None else next(csv.reader([reading["names"]]), [])
    labels = not reading.pop("no_labels", False)
    reading |= {
        "expect": [*named, *(name for text in (formula, *named) for name in mentioned_names(text))],
        "names": names,
        "labels": labels,
    }
    return Options(**reading)


def model_options(reference: list[str] | None = None, **options: Any) -> dict[str, Any]:
    """The options that were given, as keyword arguments."""
    options["reference"] = pairs("--reference", reference, "race=white")
    return {name: value for name, value in options.items() if value}


def weight_options(
    weights: str | None, weight_type: str | None, set_weights: str | None = None, strata: list[str] | None = None
) -> dict[str, Any]:
    """Checked before a file is read, and before the strata choose a function that may take no set weights."""
    from certlogit._design.weights import check_weight_options

    check_weight_options(bool(weights), weight_type, bool(set_weights), bool(strata))
    return model_options(weights=weights, weight_type=weight_type, set_weights=set_weights)


def pairs(option: str, given: list[str] | None, example: str) -> dict[str, str]:
    """NAME=VALUE arguments as a dict."""
    found: dict[str, str] = {}
    for item in given or ():
        name, sign, value = (part.strip() for part in item.partition("="))
        if not (name and sign and value):
            raise InputError(f"{option} takes a name and a value, as in {option} {example}, but it is {item!r}.")
        if found.setdefault(name, value) != value:
            raise InputError(f"{option} gives {name!r} two values, {found[name]!r} and {value!r}. Keep one.")
    return found
