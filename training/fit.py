"""The verifier in PyTorch: its loss, its training loop, and its export."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits as surprise
from tqdm import trange

from tracker.core.arrays import Bytes, Floats
from tracker.detection import verifier as v
from training.examples import OUTLINED, PATCH_STEPS

BATCH = 256
LEARNING_RATE = 3e-3


def new_model() -> Any:
    torch.manual_seed(0)
    torch.set_num_threads(1)  # the layers are too small to share out, and a busy core stalls them
    modules, depth = [], 1
    for layer in v.LAYERS:
        modules.append(nn.Conv2d(depth, layer.channels, layer.size, layer.stride, layer.padding))
        modules += [nn.BatchNorm2d(layer.channels), nn.ReLU(inplace=True)]
        depth = layer.channels
    return nn.Sequential(*modules[:-2], nn.Flatten()).to(memory_format=torch.channels_last)


def _losses(outputs: Any, targets: Any) -> Any:
    kinds = targets[:, : v.OFFSET_X]
    kind = surprise(outputs[:, : v.OFFSET_X], kinds.nan_to_num(), ~kinds.isnan(), reduction="sum")
    outlined = targets[:, OUTLINED] > 0
    said, true = outputs[outlined, :OUTLINED], targets[outlined, :OUTLINED]
    error = said - true
    miss = (error[:, v.OFFSET_X : v.SIZE].square().sum(1) + 1e-5).sqrt()
    spread = said[:, v.SPREAD]
    # The spread learns to predict the miss, without excusing the centre from hard cases.
    doubt = (miss.detach() * (-spread).exp() + spread).sum()
    shape = error[:, v.SIZE : v.SPREAD].abs().sum()
    seen = surprise(said[:, v.VISIBLE :], true[:, v.VISIBLE :], reduction="sum")
    return torch.stack([kind, 8 * miss.sum(), 3 * shape, 0.2 * doubt, 0.15 * seen]) / len(outputs)


def fit(model: Any, patches: Bytes, targets: Floats, epochs: int) -> None:
    model.train()
    rng, steps = np.random.default_rng(0), len(patches) // BATCH
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.03, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser,
        LEARNING_RATE,
        total_steps=epochs * steps,
        pct_start=0.05,
        anneal_strategy="linear",
    )
    for epoch in range(epochs):
        order, total = rng.permutation(len(patches)), 0
        for step in trange(steps, desc=f"epoch {epoch + 1}", mininterval=10):
            chosen = order[step * BATCH : (step + 1) * BATCH]
            batch = torch.from_numpy(patches[chosen, None]) / PATCH_STEPS
            with torch.autocast("cpu", torch.bfloat16):
                outputs = model[:-2](batch)
            losses = _losses(model[-2:](outputs.float()), torch.from_numpy(targets[chosen]))
            optimiser.zero_grad()
            losses.sum().backward()
            nn.utils.clip_grad_norm_(model.parameters(), 3.0)
            optimiser.step()
            schedule.step()
            total += losses.detach()
        print("losses (kind, centre, shape, spread, visibility):", total / steps, flush=True)
    model.eval()


def export(model: Any, path: Path) -> None:
    """Save the weights, with each normalisation folded into its convolution."""
    arrays = {}
    for index in range(len(v.LAYERS)):
        layer = model[3 * index]
        if index < len(v.LAYERS) - 1:
            layer = nn.utils.fuse_conv_bn_eval(layer, model[3 * index + 1])
        arrays[f"kernel{index}"] = layer.weight.detach().numpy().astype(np.float16)
        arrays[f"bias{index}"] = layer.bias.detach().numpy()
    np.savez_compressed(path, **arrays)
