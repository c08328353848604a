"""Every public name has the docstring that its page of the reference needs."""

import dataclasses
import inspect
import re
from pathlib import Path

import pytest
from numpydoc.docscrape import NumpyDocString
from public_names import EXPORTS, PUBLIC

import certlogit

SOURCE = "\n".join(path.read_text(encoding="utf-8") for path in Path(certlogit.__file__).parent.rglob("*.py"))
OWN_CLASSES = set(re.findall(r"^class (\w+)", SOURCE, re.MULTILINE))


def described(doc, *sections):
    """The names that have a description. One entry can be for several, as in "X, y : array_like"."""
    entries = [entry for section in sections for entry in doc[section] if entry.desc]
    return {name.strip(" *\\") for entry in entries for name in entry.name.split(",")}


def parameters(item):
    """Results are made by the functions, so only the estimator's constructor is for users."""
    if inspect.isfunction(item) or hasattr(item, "get_params"):
        return set(inspect.signature(item).parameters) - {"self", "cls"}
    return set()


def fields(item):
    names = (
        [field.name for field in dataclasses.fields(item)]
        if dataclasses.is_dataclass(item)
        else getattr(item, "_fields", ())
    )
    return {name for name in names if not name.startswith("_")}


def returned(item):
    """The annotation of what a function or a property gives, as text."""
    function = getattr(item, "fget", getattr(item, "func", item))
    return str(inspect.signature(function).return_annotation) if inspect.isfunction(function) else ""


@pytest.mark.parametrize("name", PUBLIC)
def test_docstring_is_complete(name):
    item, text = PUBLIC[name]
    doc = NumpyDocString(text)
    assert doc["Summary"]
    assert described(doc, "Parameters", "Other Parameters") == parameters(item)
    if inspect.isfunction(item):
        assert returned(item) == "None" or any(entry.desc for entry in doc["Returns"])
    if inspect.isclass(item):
        assert fields(item) <= described(doc, "Attributes")
    if callable(item):
        assert any(line.startswith(">>>") for line in doc["Examples"])


def test_every_class_that_is_returned_is_exported():
    named = {word for item, _ in PUBLIC.values() for word in re.findall(r"\w+", returned(item))}
    assert named & OWN_CLASSES <= set(EXPORTS)


def test_every_export_has_a_page():
    page = (Path(__file__).parent.parent / "docs" / "reference.md").read_text(encoding="utf-8")
    assert sorted(re.findall(r"^   (\w+)$", page, re.MULTILINE)) == sorted(EXPORTS)
