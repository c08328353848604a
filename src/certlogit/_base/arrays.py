"""Names for the array types in use, and constants for inner loops."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Flags = NDArray[np.bool_]

# NumPy converts a Python number anew in every call, which takes as long as the arithmetic on a small array.
HALF, ONE, TWO = np.array(0.5), np.array(1.0), np.array(2.0)
