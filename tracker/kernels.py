"""The one way to declare a compiled function."""

import functools
import hashlib
import inspect
import re
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import platformdirs

from tracker.core.errors import InputError
from tracker.core.outputs import refuse_unwritable

Function = TypeVar("Function", bound=Callable[..., Any])

# Enough freedom to vectorise sums, while NaN and infinity keep their meaning.
FAST_MATH = {"contract", "reassoc", "nsz", "arcp"}
_interpreting = threading.Event()
_ROOT = Path(__file__).parents[1]
_OWN_IMPORT = re.compile(rb"^from ((?:tracker|calibration)[\w.]*) import (\([^)]*\)|.*)", re.M)


@functools.cache
def _read(source: Path) -> tuple[bytes, frozenset[Path]]:
    """A source file's text, and the project's files that it imports."""
    text, candidates = source.read_bytes(), []
    for module, names in _OWN_IMPORT.findall(text):
        path = _ROOT.joinpath(*module.decode().split("."))
        candidates += [path, *(path / name for name in re.findall(r"\w+", names.decode()))]
    files = (candidate.with_suffix(".py") for candidate in candidates)
    return text, frozenset(file for file in files if file.is_file())


@functools.cache
def cache_folder(source: Path) -> Path | None:
    """Where a file's machine code is kept; None if the cache cannot be written.

    Numba notices edits only in a kernel's own file, so the name covers all that the file imports.
    """
    import numba

    files, unread = set(), {source}
    while unread:
        files.add(file := unread.pop())
        unread |= _read(file)[1] - files
    digest = hashlib.sha256(b"".join(_read(file)[0] for file in sorted(files)))
    root = Path(numba.config.CACHE_DIR or platformdirs.user_cache_path("gazed"))
    folder = root / f"{source.stem}-{digest.hexdigest()[:16]}"
    try:
        refuse_unwritable(folder)
    except InputError:
        return None
    return folder


def interpret_kernels() -> None:
    """Leave those declared from now on as plain Python, in a process that gives them little to do.

    That saves it Numba's hundred megabytes.
    """
    _interpreting.set()


def kernel(function: Function) -> Function:
    """Compile `function` on first use, cached on disk and free of the GIL."""
    if _interpreting.is_set():
        return function
    import numba

    folder = cache_folder(Path(inspect.getfile(function)))
    compiler = numba.njit(
        nogil=True,
        cache=bool(folder),
        fastmath=FAST_MATH,
        error_model="numpy",
        no_cfunc_wrapper=True,
    )
    # Numba reads the setting while decorating; other users of Numba get theirs back.
    shared_setting, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder or "")
    try:
        return cast(Function, compiler(function))
    finally:
        numba.config.CACHE_DIR = shared_setting
