"""The chi-squared distribution, with logarithms for p-values that underflow."""

from statistics import NormalDist

import numpy as np

from certlogit._base.arguments import check_alpha
from certlogit._base.arrays import Floats

_NORMAL = NormalDist()


def critical_z(alpha: float) -> float:
    return -_NORMAL.inv_cdf(check_alpha(alpha) / 2)


def chi2_tail(statistic: Floats | float, df: int = 1) -> Floats:
    from scipy.special import chdtrc, erfc

    return np.asarray(erfc(np.sqrt(statistic / 2)) if df == 1 else chdtrc(df, statistic), dtype=float)


def chi2_log_tail(statistic: Floats | float, df: int = 1) -> Floats:
    from scipy.special import gammaln, hyperu

    tail = np.atleast_1d(chi2_tail(statistic, df))
    with np.errstate(divide="ignore"):
        log_tail = np.log(tail)
    if (tiny := (tail < 1e-290) & np.isfinite(statistic)).any():
        half, shape = np.atleast_1d(statistic)[tiny] / 2, df / 2
        log_tail[tiny] = shape * np.log(half) - half + np.log(hyperu(1, 1 + shape, half)) - gammaln(shape)
    return log_tail.reshape(np.shape(statistic))
