"""Stata, SPSS and SAS files, whose numbers may stand for labels."""

import codecs
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from certlogit._base.extras import require
from certlogit._base.text import listing
from certlogit._design.columns import plain
from certlogit._design.decimals import widen
from certlogit._files.cells import values_of, without_codes
from certlogit._files.options import Options

READERS = {".dta": "dta", ".sav": "sav", ".zsav": "sav", ".por": "por", ".sas7bdat": "sas7bdat", ".xpt": "xport"}


class Stored(NamedTuple):
    """A column of a file that knows its types."""

    values: Any
    labels: dict[Any, str] = {}  # noqa: RUF012
    absent: Any = False  # flags of the cells with a code that the file declares missing


def read_labelled(path: Path, options: Options) -> list[tuple[str, Stored]]:
    readstat = require("pyreadstat", "files", "Reading a Stata, SPSS or SAS file")
    kind = READERS[path.suffix.lower()]
    given: dict[str, Any] = {"user_missing": True} if kind in ("dta", "sav", "sas7bdat") else {}
    if options.encoding:  # in iconv's spelling
        given["encoding"] = codecs.lookup(options.encoding).name.replace("iso8859", "iso-8859").replace("_", "-")
    try:
        frame, about = (reader := getattr(readstat, f"read_{kind}"))(path, **given)
    except (OverflowError, ValueError):
        frame, about = reader(path, disable_datetime_conversion=True, **given)
        _convert_dates(frame, list(frame), partial(reader, path, **given), options)
    labels = about.variable_value_labels
    catalogs = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")) if kind == "sas7bdat" else ()
    if catalog := next(filter(Path.is_file, catalogs), None):
        formats = readstat.read_sas7bcat(catalog)[1].value_labels
        # A column names its format with a width and a point, as in DOSE8., and the catalog does not.
        labels = {name: formats.get(form.rstrip(".0123456789"), {}) for name, form in about.variable_to_label.items()}
    columns = []
    for name, values in frame.items():
        if about.readstat_variable_types[name] == "float":
            single = values.map(type).isin([float]).to_numpy()
            values = values.mask(single, widen(values.where(single).to_numpy(np.float32)))
        absent = values.isin(about.missing_user_values.get(name, ()))
        for ends in about.missing_ranges.get(name, ()):
            absent |= values.isin([ends["lo"]]) if ends["lo"] == ends["hi"] else values.between(ends["lo"], ends["hi"])
        columns.append((name, Stored(values, labels.get(name, {}), absent)))
    return columns


def _convert_dates(frame: Any, names: list[str], read: Any, options: Options) -> None:
    """The library converts all the dates that it reads or none, so halving finds the columns that it cannot."""
    try:
        frame[names] = read(usecols=names)[0][names]
    except (OverflowError, ValueError):
        if len(names) == 1:
            options.note(names[0], f"A date in {names[0]} is out of range, so its dates stay numbers.")
        for half in (names[::2], names[1::2]) if len(names) > 1 else ():
            _convert_dates(frame, half, read, options)


def with_labels(name: str, stored: Stored, options: Options) -> tuple["pd.Series[Any]", dict[str, Any]]:
    """A factor, in the order of the codes, if there is a label for every value. Also gives each label's code."""
    column = stored.values
    labels = {code: " ".join(label.split()) for code, label in stored.labels.items() if label.strip()}
    if np.any(stored.absent):
        kept = values_of(options.codes("keep", name), labels)
        letters = [code.lstrip(".") for code in kept if isinstance(code, str)]  # the library has a for Stata's .a
        column = column.mask(stored.absent & ~column.isin([*kept, *letters]))
    column = without_codes(name, column, labels, options, stored.values[stored.absent] if np.any(stored.absent) else ())
    column = column.infer_objects() if column.dtype == object else column
    if not labels or not options.labels:
        return column, {}
    repeats = Counter(labels.values())
    labels = {code: f"{label} ({plain(code)})" if repeats[label] > 1 else label for code, label in labels.items()}
    values = sorted(set(column.dropna().tolist()) - {""}, key=lambda value: (isinstance(value, str), value))
    if values and labels.keys() >= set(values):
        places = pd.Index(values, dtype=object).get_indexer(pd.Index(column, dtype=object))
        column = pd.Series(pd.Categorical.from_codes(places, pd.Index([labels[value] for value in values])))
    elif found := listing(f"{plain(value)} = {labels[value]!r}" for value in values if value in labels):
        advice = "so all are used as they are; give any that mean missing as missing codes"
        options.note(name, f"Only some values of {name} have labels ({found}), {advice}.")
    return column, {label: plain(code) for code, label in labels.items()}
