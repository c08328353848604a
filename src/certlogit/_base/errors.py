"""The one family of errors that users can cause."""


class CertlogitError(ValueError):
    """The base of every error that certlogit raises on purpose. It is a `ValueError`.

    Examples
    --------
    >>> import certlogit as cl
    >>> try:
    ...     cl.read("absent.csv")
    ... except cl.CertlogitError as error:
    ...     print(error)
    Cannot read absent.csv...
    """


class InputError(CertlogitError):
    """A column, argument or file cannot be used as it is.

    Examples
    --------
    >>> import certlogit as cl
    >>> cl.odds_ratio([[3, 1], [1, 3]], null=0)
    Traceback (most recent call last):
    certlogit._base.errors.InputError: null is an odds ratio, not its logarithm, ...
    """


class LimitError(CertlogitError):
    """The problem is past a limit of size. Each method's page of the manual lists its limits.

    Examples
    --------
    >>> import certlogit as cl
    >>> cl.odds_ratio([[3, 1], [1, 3]]).conf_int(alpha=1e-200)
    Traceback (most recent call last):
    certlogit._base.errors.LimitError: alpha must be at least 1e-100, but it is 1e-200.
    """


class ConvergenceError(CertlogitError):
    """A solver did not reach the accuracy that an answer needs.

    Examples
    --------
    >>> import certlogit as cl
    >>> cl.logit("y ~ x", {"x": [0, 0.3, 0.1 + 0.2, 1], "y": [0, 1, 0, 1]})
    Traceback (most recent call last):
    certlogit._base.errors.ConvergenceError: ...

    The outcomes overlap only by the rounding error in 0.1 + 0.2.
    """


class CertificateError(CertlogitError):
    """A certificate cannot be read. One with a false claim gives `ok == False` instead.

    Examples
    --------
    >>> import certlogit as cl
    >>> cl.verify({})
    Traceback (most recent call last):
    certlogit._base.errors.CertificateError: Cannot read the certificate: ...
    """


class MissingDependencyError(CertlogitError, ImportError):
    """A feature needs an extra that is not installed, which the message names. It is also an `ImportError`.

    Examples
    --------
    >>> try:
    ...     from certlogit.sklearn import FirthLogisticRegression
    ... except cl.MissingDependencyError as error:
    ...     print(error)
    """
