"""The examples in the docstrings of a fit's methods."""

import doctest

import pytest

from certlogit._models import fit
from certlogit._postfit import contrast_methods


@pytest.mark.parametrize("module", [contrast_methods, fit])
def test_docstring_examples(module):
    outcome = doctest.testmod(module)
    assert outcome.attempted > 0
    assert outcome.failed == 0
