"""Names for the array types that cross module boundaries."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

# The element types are in the names only: NumPy's and OpenCV's stubs lose them too often to check.
Bytes: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[Any]
Integers: TypeAlias = NDArray[Any]
