"""The checker, with the package's errors."""

import os
from typing import Any

from certlogit import checker
from certlogit._base.errors import CertificateError
from certlogit._base.progress import progress
from certlogit._base.text import printable
from certlogit._base.writing import PathLike


def verify(certificate: dict[str, Any] | PathLike) -> checker.Verdict:
    """Check a certificate, given as a dict or as the path of a JSON file.

    The verdict has `ok`, `complete`, `claims` (a finding for each), `unchecked`, `table` (the certified numbers),
    `settings` and `sha256`, and prints as a short account. A false claim gives `ok == False`, and a number left
    unchecked `complete == False`. A certificate that cannot be read raises `CertificateError`.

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
