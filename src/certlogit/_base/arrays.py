"""Names for the array types in use, and what inner loops need to be quick on small ones."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Flags = NDArray[np.bool_]


def some(flags: Flags) -> bool:
    """`flags.any()`, in a quarter of the time where there are few."""
    return 1 in flags.tobytes()


def every(flags: Flags) -> bool:
    return 0 not in flags.tobytes()
