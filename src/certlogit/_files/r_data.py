"""R's data frames. Nothing in their files is run."""

import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from certlogit._base.errors import InputError
from certlogit._base.extras import require
from certlogit._files.labelled import Stored
from certlogit._files.layout import named_cells
from certlogit._files.options import Options


def read_r(raw: bytes, options: Options) -> list[tuple[str, Stored]]:
    """The data frame of an .rds file, or the one with the most expected names in an .RData file."""
    rdata = require("rdata", "files", "Reading an R file")
    frames: dict[str, _Frame] = {}
    classes, objects = {**rdata.conversion.DEFAULT_CLASS_MAP, **_CLASSES}, {}
    with warnings.catch_warnings(action="ignore"):  # of every class that is not converted, such as a tibble's
        node = (parsed := rdata.parser.parse_data(raw)).object
        while node.info.type.name == "LIST":
            objects[(node.tag.referenced_object or node.tag).value.value.decode(errors="replace")], node = node.value
        for name, value in (objects or {"": node}).items():
            converter = rdata.conversion.SimpleConverter(classes, default_encoding=options.encoding)
            with suppress(Exception):  # a workspace also holds models and functions, which rdata may not know
                found = converter.convert(replace(parsed, object=value))
                frames |= {name: found} if isinstance(found, _Frame) else {}
    if not frames:
        raise InputError("it holds no data frame of plain columns with distinct names. Save one that does")
    name = options.choose({name: named_cells(list(frame), options.expect) for name, frame in frames.items()})
    return [(key, one if isinstance(one, Stored) else Stored(_series(one))) for key, one in frames[name].items()]


class _Frame(dict[str, Any]):
    def __init__(self, columns: dict[str, Any], attributes: dict[str, Any]) -> None:
        rows = np.asarray(attributes["row.names"])
        super().__init__({"": rows} if rows.dtype.kind in "UO" else {})
        self.update(zip(map(str, attributes["names"]), columns.values(), strict=True))


def _haven(stored: Any, attributes: dict[str, Any]) -> Stored:
    values, codes = _series(stored), attributes.get("labels")
    absent = values.isin(attributes.get("na_values", ()))
    absent |= values.between(*attributes["na_range"]) if "na_range" in attributes else False
    labels = {} if codes is None else {code: str(label) for label, code in codes.to_series().items()}
    return Stored(values, labels, absent)


def _series(stored: Any) -> "pd.Series[Any]":
    if np.ma.isMaskedArray(stored):
        return pd.Series(stored.data.ravel()).convert_dtypes().mask(np.ma.getmaskarray(stored).ravel())
    if isinstance(stored, list | pd.Series | pd.api.extensions.ExtensionArray):
        return pd.Series(stored)
    rows = np.atleast_1d(stored)
    return pd.Series(rows.ravel() if rows.size == len(rows) else rows.tolist())


_CLASSES = {
    "data.frame": _Frame,
    "haven_labelled": _haven,
    "Date": lambda days, _: pd.to_datetime(_series(days), unit="D", errors="coerce"),
    "POSIXct": lambda seconds, _: pd.to_datetime(_series(seconds), unit="s", errors="coerce"),
    "integer64": lambda bits, _: pd.arrays.IntegerArray(whole := bits.astype(float).view(np.int64), whole == -(2**63)),
}
