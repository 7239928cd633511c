"""The one way to declare a compiled function."""

import functools
import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs

Function = TypeVar("Function", bound=Callable[..., Any])

# Enough freedom to vectorise sums, while NaN and infinity keep their meaning.
FAST_MATH = {"contract", "reassoc", "nsz", "arcp"}


@functools.cache
def cache_folder(package: Path) -> Path:
    """Where a package's machine code is kept.

    Numba notices edits only in a kernel's own file, so the name covers all of its neighbours.
    """
    digest = hashlib.sha256()
    for source in [Path(__file__), *sorted(package.glob("*.py"))]:
        digest.update(source.read_bytes())
    root = Path(numba.config.CACHE_DIR or platformdirs.user_cache_path("gazed"))
    return root / f"{package.name}-{digest.hexdigest()[:16]}"


def kernel(function: Function) -> Function:
    """Compile `function` on first use, cached on disk and free of the GIL."""
    shared_setting = numba.config.CACHE_DIR
    # Numba reads the setting while decorating; other users of Numba get theirs back.
    numba.config.CACHE_DIR = str(cache_folder(Path(inspect.getfile(function)).parent))
    try:
        compiler = numba.njit(
            nogil=True, cache=True, fastmath=FAST_MATH, error_model="numpy", no_cfunc_wrapper=True
        )
        return cast(Function, compiler(function))
    finally:
        numba.config.CACHE_DIR = shared_setting
