"""Numbers as people write them."""

import re
from collections.abc import Iterable
from typing import Any

_TYPOGRAPHY = str.maketrans("\u2212\u2013\uff0d\uff0e\uff0c\u00a0\u202f\u2009\u2019", "---.,   '")
_OTHER_MARK = {".": ",", ",": "."}
_DIGITS = {mark: str.maketrans(mark, ".", f"{other} '") for mark, other in _OTHER_MARK.items()}
_NUMBER = {
    mark: re.compile(
        rf"(?!.{{400}})[-+]?(?:(?:\d+|(?!0)\d{{1,3}}([{other} '])(?:\d{{3}}\1)*\d{{3}})(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][-+]?\d{1,4})?"
    )
    for mark, other in _OTHER_MARK.items()
}


def fitting_marks(texts: list[str]) -> set[str]:
    """The decimal marks under which every text is a number."""
    texts = [text if text.isascii() else text.translate(_TYPOGRAPHY) for text in texts]
    return {mark for mark, pattern in _NUMBER.items() if all(map(pattern.fullmatch, texts))}


def shown_marks(cells: Iterable[Any]) -> set[str]:
    """The decimal marks that some cell can only be read with."""
    found = (fitting_marks([cell]) for cell in cells if isinstance(cell, str) and ("." in cell or "," in cell))
    return {mark for marks in found if len(marks) == 1 for mark in marks}


def is_number(cell: Any) -> bool:
    return bool(fitting_marks([cell])) if isinstance(cell, str) else isinstance(cell, int | float)


def number(text: str, mark: str) -> int | float:
    digits = (text if text.isascii() else text.translate(_TYPOGRAPHY)).translate(_DIGITS[mark])
    return int(digits) if digits.lstrip("+-").isdigit() else float(digits)
