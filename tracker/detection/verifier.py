"""A small convolutional network that judges the patch around a Hough peak.

It says whether the patch holds a pupil, roughly where the whole pupil's outline runs, and which
parts of that outline can be seen. `training/` makes its weights from rendered eyes.
"""

import functools
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tracker.core.arrays import Bytes, Floats, Integers
from tracker.detection.resample import resample
from tracker.detection.simd import LANES, add_product, load, store_at_least
from tracker.kernels import kernel

WEIGHTS = Path(__file__).with_suffix(".npz")
PATCH = 32
PATCH_PUPIL_PX = 10.0
OUTSIDE_FRAME = 1.5  # reads as a lid
SECTORS = 12

# Outputs. DARK, BRIGHT, VISIBLE and the sectors are logits. Offsets are in the candidate's
# diameters; SIZE and SPREAD (the centre's expected error) are logarithms of such a length.
DARK, BRIGHT, OFFSET_X, OFFSET_Y, SIZE, PLUS, CROSS, SPREAD, VISIBLE, FIRST_SECTOR = range(10)
OUTPUTS = 2 * LANES


class Layer(NamedTuple):
    size: int
    stride: int
    padding: int
    channels: int  # a multiple of LANES


LAYERS = (
    Layer(4, 2, 1, 16),
    Layer(3, 2, 1, 32),
    Layer(3, 1, 1, 32),
    Layer(3, 2, 1, 48),
    Layer(3, 2, 1, 64),
    Layer(2, 1, 0, 96),
    Layer(1, 1, 0, OUTPUTS),
)


class Network(NamedTuple):
    weights: Floats
    plan: Integers  # a row for each layer, as `_convolve` unpacks it
    activations: Floats  # every layer's, each with a border of zeros


def assemble(kernels: list[Floats], biases: list[Floats]) -> Network:
    """Lay out layers whose kernels are shaped (outputs, inputs, height, width)."""
    blocks: list[Floats] = []
    plan = []
    side, depth, source, first_weight = PATCH, 1, 0, 0
    for layer, weights, bias in zip(LAYERS, kernels, biases, strict=True):
        rows = np.vstack([bias, weights.transpose(2, 3, 1, 0).reshape(-1, layer.channels)])
        blocks += [block.ravel() for block in np.hsplit(rows, layer.channels // LANES)]
        out_side = (side + 2 * layer.padding - layer.size) // layer.stride + 1
        target = source + (side + 2) ** 2 * depth
        plan.append((*layer, side, depth, out_side, source, target, first_weight))
        side, depth, source, first_weight = (
            out_side,
            layer.channels,
            target,
            first_weight + rows.size,
        )
    activations = np.zeros(source + (side + 2) ** 2 * depth, np.float32)
    return Network(np.concatenate(blocks, dtype=np.float32), np.array(plan), activations)


def load_network(path: Path) -> Network:
    stored, layers = np.load(path), range(len(LAYERS))
    return assemble([stored[f"kernel{i}"] for i in layers], [stored[f"bias{i}"] for i in layers])


@functools.cache
def _trained() -> Network:
    return load_network(WEIGHTS)


def trained_network() -> Network:
    """The shipped network, with working space of its own."""
    return _trained()._replace(activations=np.zeros_like(_trained().activations))


@kernel
def cut_patch(frame: Bytes, x: float, y: float, diameter: float) -> Floats:
    """The network's input: scaled by the contrast of its middle, with extremes compressed."""
    step = diameter / PATCH_PUPIL_PX
    left, top = x - step * (PATCH - 1) / 2, y - step * (PATCH - 1) / 2
    patch = np.empty((PATCH, PATCH), np.float32)
    resample(frame, left, top, step, patch)
    low, high, mean, contrast = np.float32(0), np.float32(255), np.float32(0), np.float32(0)
    share = np.float32(4 / PATCH**2)
    for _ in range(2):  # the second time without glints
        mean = contrast = np.float32(0)
        for row in range(PATCH // 4, 3 * PATCH // 4):
            for column in range(PATCH // 4, 3 * PATCH // 4):
                mean += min(max(patch[row, column], low), high) * share
        for row in range(PATCH // 4, 3 * PATCH // 4):
            for column in range(PATCH // 4, 3 * PATCH // 4):
                contrast += abs(min(max(patch[row, column], low), high) - mean) * share
        low, high = mean - np.float32(3) * contrast, mean + np.float32(1.5) * contrast
    gain = np.float32(1) / (contrast + np.float32(0.5))
    first, last = math.ceil((-0.5 - left) / step), math.floor((frame.shape[1] - 0.5 - left) / step)
    for row in range(PATCH):
        inside = -0.5 <= top + row * step <= frame.shape[0] - 0.5
        for column in range(PATCH):
            value = (patch[row, column] - mean) * gain
            value /= np.float32(1) + abs(value) * np.float32(0.25)
            seen = inside & (first <= column) & (column <= last)
            patch[row, column] = value if seen else np.float32(OUTSIDE_FRAME)
    return patch


@kernel
def _convolve(weights: Floats, step: Integers, values: Floats, floor: float) -> None:
    size, stride, padding, channels, side = step[0], step[1], step[2], step[3], step[4]
    depth, out_side, source, target, block = step[5], step[6], step[7], step[8], step[9]
    pitch, out_pitch, run = (side + 2) * depth, (out_side + 2) * channels, size * depth
    source += (1 - padding) * (pitch + depth)
    # Two rows of two pixels at once keep the processor's multipliers busy.
    next_one = min(out_side - 1, 1)
    right, below = next_one * stride * depth, next_one * stride * pitch
    for channel in range(0, channels, LANES):
        for y in range(0, out_side, 2):
            for x in range(0, out_side, 2):
                a = b = c = d = load(weights, block)
                at = block + LANES
                for row in range(size):
                    start = source + (y * stride + row) * pitch + x * stride * depth
                    for index in range(start, start + run):
                        lanes = load(weights, at)
                        a = add_product(a, values, index, lanes)
                        b = add_product(b, values, index + right, lanes)
                        c = add_product(c, values, index + below, lanes)
                        d = add_product(d, values, index + below + right, lanes)
                        at += LANES
                out = target + (y + 1) * out_pitch + (x + 1) * channels + channel
                store_at_least(values, out, a, floor)
                store_at_least(values, out + next_one * channels, b, floor)
                store_at_least(values, out + next_one * out_pitch, c, floor)
                store_at_least(values, out + next_one * (out_pitch + channels), d, floor)
        block += (size * run + 1) * LANES


@kernel
def judge(network: Network, patch: Floats) -> Floats:
    """The network's outputs for one patch."""
    weights, plan, values = network
    for row in range(PATCH):
        for column in range(PATCH):
            values[(row + 1) * (PATCH + 2) + column + 1] = patch[row, column]
    for index in range(len(plan)):
        _convolve(weights, plan[index], values, 0.0 if index < len(plan) - 1 else -math.inf)
    outputs = np.empty(OUTPUTS)
    for index in range(OUTPUTS):
        outputs[index] = values[len(values) - 5 * OUTPUTS + index]  # the middle of 3 x 3
    return outputs
