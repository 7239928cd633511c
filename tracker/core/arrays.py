"""Names for the array types that cross module boundaries."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Bytes: TypeAlias = NDArray[Any]  # uint8, which OpenCV's stubs cannot promise
Floats: TypeAlias = NDArray[np.floating[Any]]
Complexes: TypeAlias = NDArray[np.complex128]  # points of a plane
Matrix: TypeAlias = NDArray[Any]  # from OpenCV, whose stubs lose the element type
Integers: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Records: TypeAlias = NDArray[np.void]  # with named columns
