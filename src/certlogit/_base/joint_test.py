"""The result of one test, whether referred to chi-squared or exact."""

from dataclasses import dataclass

from certlogit._base.tails import chi2_log_tail, chi2_tail
from certlogit._base.text import count, listing, number, p_value, printable


@dataclass(frozen=True, repr=False)
class JointTest:
    """A test of one or several coefficients, as `test`, `compare` and `test_nonlinearity` return it.

    Attributes
    ----------
    name : str
        The kind of test.
    terms : tuple of str
        What was tested.
    statistic : float
        A chi-squared statistic; for an exact test, the observed outcome's probability or its score.
    pvalue : float
        The p-value.
    log_pvalue : float
        Its natural logarithm, which does not underflow.
    df : int or None
        The degrees of freedom. An exact test has none.
    points : int or None
        For an exact test, the number of values that the sufficient statistics can take.

    Examples
    --------
    >>> import certlogit as cl
    >>> fit = cl.firth("HG ~ NV + PI + EH", cl.read("examples/endometrial.csv"))
    >>> fit.test(["PI", "EH"])
    Penalized ratio test of PI and EH: chi-squared 17.87 on 2 df, p = 0.000132
    """

    name: str
    terms: tuple[str, ...]
    statistic: float
    pvalue: float
    log_pvalue: float
    df: int | None = None
    points: int | None = None

    def __repr__(self) -> str:
        result = f"p = {p_value(self.pvalue, self.log_pvalue)}"
        if self.points is None:
            result = f"chi-squared {number(self.statistic)} on {self.df} df, {result}"
        else:
            result += f" ({count(self.points, 'possible value')}{', so no information' * (self.points == 1)})"
        return printable(f"{self.name} of {listing(self.terms)}: {result}")


def chi_squared_test(name: str, terms: tuple[str, ...], statistic: float, df: int) -> JointTest:
    return JointTest(name, terms, statistic, float(chi2_tail(statistic, df)), float(chi2_log_tail(statistic, df)), df)
