"""The array type, apart from the kernels so that it loads no Numba."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Floats: TypeAlias = NDArray[Any]
