"""Asking for a part of a frame all at once.

A new frame is in no cache, and waiting for its rows one by one takes longer than the work on them.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from tracker.core.arrays import Bytes
from tracker.kernels import kernel

CACHE_LINE = 64
READ, KEEP, DATA = 0, 3, 1  # the arguments of llvm.prefetch


@intrinsic
def _prefetch_line(_: Any, address: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, values: Any) -> None:
        pointer, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], signature)
        line = builder.inttoptr(values[0], pointer)
        builder.call(function, [line, word(READ), word(KEEP), word(DATA)])

    return types.void(types.intp), emit


@kernel
def prefetch(frame: Bytes, x: float, y: float, reach: float, skip: int) -> None:
    """The square within `reach` of (x, y): the row of y, and every `skip`th from it."""
    height, width = frame.shape
    left, right = max(int(x - reach), 0), min(int(x + reach), width)
    for row in range(max(int(y) - skip * int(reach / skip), 0), min(int(y + reach), height), skip):
        start = np.int64(frame.ctypes.data) + row * width
        for address in range((start + left) & -CACHE_LINE, start + right, CACHE_LINE):
            _prefetch_line(address)
