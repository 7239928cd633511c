"""What the CUDA kernels must do, on a GPU or in Numba's simulator."""

import numpy as np

from tests import hough_cases, naive
from tracker.detection import hough
from tracker.detection.cuda.search import CudaSearch


def check_against_oracle(memory, seed):
    image, patterns, query = hough_cases.case(seed)
    gpu, images = CudaSearch(memory), [image, image[::-1].copy()]
    # The second round reuses the buffers, with other patterns and the images swapped.
    for bank, batch in ((patterns, images), (255 - patterns, images[::-1])):
        found = gpu.search(batch, hough.bank_of(bank), query)
        space = gpu.workspace(2, image.shape, bank.shape[1], query.stride, query.peaks)
        for each, peaks, votes in zip(batch, found, memory.download(space.votes), strict=True):
            expected = naive.accumulator(each, bank, query)
            np.testing.assert_array_equal(votes[: len(expected), : expected.shape[1]], expected)
            assert peaks.tolist() == naive.peaks(expected, query)
