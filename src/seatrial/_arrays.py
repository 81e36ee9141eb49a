"""Names for the types of array that signatures mention most."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]
# Of any width: narrow codes and distances are faster to work on.
Integers = NDArray[np.integer[Any]]
