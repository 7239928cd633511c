"""Launching the kernels: images up, peaks down."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tracker.core.arrays import Bytes, Integers
from tracker.detection.cuda import kernels
from tracker.detection.gate import CELL, cells
from tracker.detection.hough import NO_PEAK, Bank, Query

BLOCK = (32, 4, 1)
RANK_BLOCK = (128, 1, 1)
WORKSPACES_KEPT = 8


class Workspace(NamedTuple):
    """Buffers for a batch of one shape."""

    words: Any
    passed: Any
    votes: Any
    best: Any
    found: Any
    unranked: Any
    peaks: Any


class CudaSearch:
    """For one thread at a time. `memory` is a `DeviceMemory`."""

    def __init__(self, memory: Any) -> None:
        self.memory = memory
        self.workspace = functools.lru_cache(WORKSPACES_KEPT)(self._workspace)
        self._pattern_buffers = functools.lru_cache(WORKSPACES_KEPT)(self._allocate_patterns)
        self._uploaded: Bytes = np.empty(0)

    def _workspace(
        self, count: int, shape: tuple[int, int], side: int, stride: int, most: int
    ) -> Workspace:
        allocate, span = self.memory.allocate, CELL // stride
        down, across = cells(shape[0], side), cells(shape[1], side)
        return Workspace(
            words=allocate((count, shape[0], shape[1] // 4 + 1), np.uint32),
            passed=allocate((count, down, across), np.int32),
            votes=allocate((count, down * span, across * span), np.int32),
            best=allocate((count, down, across), np.int64),
            found=allocate((count,), np.int32),
            # Peaks are never in neighbouring cells.
            unranked=allocate((count, (down + 1) // 2 * ((across + 1) // 2)), np.int64),
            peaks=allocate((count, most), np.int64),
        )

    def _allocate_patterns(self, count: int, side: int) -> list[Any]:
        words = kernels.grouped_words(np.zeros((count, side, side), np.uint8))
        numbers = [self.memory.allocate((count,), np.int64) for _ in range(2)]
        return [self.memory.allocate(words.shape, np.uint32), *numbers]

    def _patterns(self, bank: Bank) -> list[Any]:
        """The bank on the device. It is sent again only when it has changed."""
        buffers = self._pattern_buffers(*bank.pixels.shape[:2])
        if not np.array_equal(bank.pixels, self._uploaded):
            contents = kernels.grouped_words(bank.pixels), bank.histograms, bank.weights
            for buffer, content in zip(buffers, contents, strict=True):
                buffer.host[...] = content
                self.memory.upload(buffer)
            self._uploaded = bank.pixels.copy()
        return [buffer.argument for buffer in buffers]

    def _launch(self, kernel: Any, threads: tuple[int, ...], block: tuple[int, ...] = BLOCK) -> Any:
        grid = tuple(-(-count // size) for count, size in zip(threads, block, strict=True))
        return kernel[grid, block, self.memory.stream]

    def search(self, images: Sequence[Bytes], bank: Bank, query: Query) -> list[Integers]:
        count, (height, width), side = len(images), images[0].shape, bank.pixels.shape[1]
        space = self.workspace(count, (height, width), side, query.stride, query.peaks)
        for rows, image in zip(space.words.host.view(np.uint8), images, strict=True):
            rows[:, :width] = image
        self.memory.upload(space.words)
        patterns, histograms, weights = self._patterns(bank)
        words, passed, votes, best, found, unranked, peaks = (each.argument for each in space)
        each_cell = (passed.shape[2], passed.shape[1], count)
        each_row = (passed.shape[2], votes.shape[1], count * patterns.shape[0])
        each_peak = (max(unranked.shape[1], query.peaks), 1, count)
        down, across = height - side + 1, width - side + 1
        self._launch(kernels.gate, each_cell)(
            words, side, histograms, query.wanted, query.gate_percent, passed, votes, best, found
        )
        self._launch(kernels.accumulate, each_row)(
            words, patterns, weights, passed, down, across, query.stride, votes, best
        )
        self._launch(kernels.collect, each_cell)(best, found, unranked)
        self._launch(kernels.rank, each_peak, RANK_BLOCK)(found, unranked, peaks)
        return [row[row != NO_PEAK] for row in self.memory.download(space.peaks)]
