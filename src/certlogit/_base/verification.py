"""The checker, with the package's errors."""

import os
from typing import Any

from certlogit import checker
from certlogit._base.errors import CertificateError
from certlogit._base.progress import progress
from certlogit._base.text import printable
from certlogit._base.writing import PathLike


def verify(certificate: dict[str, Any] | PathLike) -> checker.Verdict:
    """Check a certificate with the separate checker.

    A certificate that cannot be read raises `CertificateError`.

    Parameters
    ----------
    certificate : dict or path
        What a result's `certificate` returned, or a JSON file of it.

    Returns
    -------
    Verdict
        A finding for each claim. A false claim gives `ok == False`, and a number left unchecked `complete ==
        False`.

    Examples
    --------
    >>> import certlogit as cl
    >>> verdict = cl.verify(cl.odds_ratio([[2, 1], [1, 2]]).certificate())
    >>> verdict.ok, verdict.claims["interval"].grade
    (True, 'proved')
    """
    name = ""
    try:
        if isinstance(certificate, str | os.PathLike):
            name = f" {printable(os.fspath(certificate)[:200])}"
            certificate = checker.load(certificate)
        with progress("Checking the certificate", 1) as advance:
            return checker.check(certificate, advance)
    except checker.UnreadableError as error:
        raise CertificateError(f"Cannot read the certificate{name}: {error}.") from None
