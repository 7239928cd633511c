"""Device memory, pinned buffers and a stream, from CuPy."""

from typing import Any, NamedTuple

import cupy
import cupyx
from numba import cuda


class Buffer(NamedTuple):
    host: Any  # pinned, so that copies do not wait
    device: Any
    argument: Any  # `device` as kernels take it; wrapping it at each launch would be slow


class DeviceMemory:
    def __init__(self) -> None:
        self._stream = cupy.cuda.Stream(non_blocking=True)
        self.stream = cuda.external_stream(self._stream.ptr)
        self.device_name = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()

    def allocate(self, shape: tuple[int, ...], dtype: Any) -> Buffer:
        with self._stream:
            device = cupy.empty(shape, dtype)
        return Buffer(cupyx.zeros_pinned(shape, dtype), device, cuda.as_cuda_array(device, False))

    def upload(self, buffer: Buffer) -> None:
        buffer.device.set(buffer.host, stream=self._stream)

    def download(self, buffer: Buffer) -> Any:
        """Waits for everything that was launched before."""
        buffer.device.get(stream=self._stream, out=buffer.host)
        self._stream.synchronize()
        return buffer.host
