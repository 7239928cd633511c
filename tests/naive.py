"""Slow, obvious versions of the kernels, written from the paper's equations."""

import numpy as np

BLANK, NO_VOTES = 4096, 2**31 - 1


def histogram(window):
    spacing = len(window) // 8
    return np.bincount(window[::spacing, ::spacing].ravel() // 32, minlength=8)


def passes_gate(image, pattern, x, y, limit_percent):
    """Eq. 11, on the window at the corner of the 4 x 4 cell that holds (x, y)."""
    left, top, side = x - x % 4, y - y % 4, len(pattern)
    distance = abs(
        histogram(image[top : top + side, left : left + side]) - histogram(pattern)
    ).sum()
    from_blank = abs(histogram(np.full_like(pattern, 255)) - histogram(pattern)).sum()
    return 100 * distance <= limit_percent * max(from_blank, 1)


def mismatch(window, pattern):
    """Eq. 5 and 6, as a share of the pattern's ink."""
    votes = (255 - abs(window.astype(int) - pattern)).sum()
    ink = max((255 - pattern.astype(int)).sum(), 255)
    return min((255 * pattern.size - votes) * (BLANK * 65536 // ink) // 65536, 2**22)


def accumulator(image, patterns, query):
    side = patterns.shape[1]
    ys, xs = (range(0, length - side + 1, query.stride) for length in image.shape)
    votes = np.full((len(ys), len(xs)), NO_VOTES)
    for row, y in enumerate(ys):
        for column, x in enumerate(xs):
            for index, pattern in enumerate(patterns):
                if query.wanted >> index & 1 and passes_gate(
                    image, pattern, x, y, query.gate_percent
                ):
                    vote = mismatch(image[y : y + side, x : x + side], pattern) * 256 + index
                    votes[row, column] = min(votes[row, column], vote)
    return votes


def peaks(votes, query):
    """Eq. 9, for each position that is the best in its own cell and the eight around."""
    places = [
        (int(vote), row * query.stride, column * query.stride)
        for (row, column), vote in np.ndenumerate(votes)
        if vote != NO_VOTES
    ]

    def near(a, b):
        return abs(a[1] // 4 - b[1] // 4) <= 1 and abs(a[2] // 4 - b[2] // 4) <= 1

    best = [a for a in sorted(places) if not any(b < a and near(a, b) for b in places)]
    return [vote << 32 | y << 16 | x for vote, y, x in best[: query.peaks]]


def network(kernels, biases, layers, patch):
    values = patch[None].astype(float)
    for index, (kernel, bias, layer) in enumerate(zip(kernels, biases, layers, strict=True)):
        padded = np.pad(values, [(0, 0), (layer.padding,) * 2, (layer.padding,) * 2])
        windows = np.lib.stride_tricks.sliding_window_view(padded, (layer.size,) * 2, (1, 2))
        windows = windows[:, :: layer.stride, :: layer.stride]
        values = np.einsum("cyxij,ocij->oyx", windows, kernel) + bias[:, None, None]
        if index < len(layers) - 1:
            values = np.maximum(values, 0)
    return values.ravel()
