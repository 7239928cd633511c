"""Set the event classifier's thresholds on Lund2013: python -m training.events FOLDER"""

import json
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.optimize import minimize

from tracker.core.arrays import Floats, Integers
from tracker.events import classifier
from tracker.events.classifier import Fitted
from tracker.events.saccades import BLINK, FIXATION, LABELS, PSO, PURSUIT, SACCADE, Thresholds

START = Thresholds(3, 20, 3, 8, 1.5, 0.04, 5, 0.03, 0.25, 0.015, 8, 2, 40, 40, 40)
ROUNDS = (1.5, 1.25)  # by how much each threshold is tried larger and smaller
LEAST_GAIN = 0.002
SHRINKAGE = 0.0005


class Labelled(NamedTuple):
    subject: str
    times_s: Floats
    degrees: Floats
    coders: Integers  # a row of labels for each

    def at(self, rate_hz: float) -> "Labelled":
        step = max(round(1 / rate_hz / np.median(np.diff(self.times_s))), 1)
        return Labelled(
            self.subject, self.times_s[::step], self.degrees[::step], self.coders[:, ::step]
        )


def load(folder: Path) -> list[Labelled]:
    def one(file: str, subject: str) -> Labelled:
        table = pl.read_csv(folder / file, infer_schema_length=None)
        codes = {label: code for code, label in enumerate(LABELS)}
        coders = table.select(pl.col("^label_.*$").replace_strict(codes, default=len(LABELS)))
        degrees = table["x_deg", "y_deg"].to_numpy()
        return Labelled(subject, table["t_s"].to_numpy(), degrees, coders.to_numpy().T)

    return [one(*row) for row in pl.read_csv(folder / "index.csv")["file", "subject"].rows()]


def kappa(found: list[Integers], traces: list[Labelled], label: int) -> float:
    """Cohen's kappa for one label against the rest, over all samples, as the mean over coders."""
    ours, theirs = np.concatenate(found) == label, np.hstack([t.coders for t in traces]) == label
    chance = ours.mean() * theirs.mean(axis=1) + (1 - ours.mean()) * (1 - theirs.mean(axis=1))
    return float((((ours == theirs).mean(axis=1) - chance) / (1 - chance)).mean())


def fit(traces: list[Labelled]) -> Fitted:
    rates = [traces, [trace.at(100) for trace in traces]]
    evens = [[_resampled(trace) for trace in group] for group in rates]

    def merit(limits: Thresholds) -> float:
        total = 0.0
        for group, even in zip(rates, evens, strict=True):
            found = [classifier.quick_movements(each, limits)[each.rows] for each in even]
            worth = {SACCADE: 1, PSO: 0.2, BLINK: 0.2}
            total += sum(weight * kappa(found, group, label) for label, weight in worth.items())
        return total

    limits = Thresholds(*map(float, START))
    best = merit(limits)
    for factor in ROUNDS:
        for name in Thresholds._fields:
            for change in (factor, 1 / factor):
                while True:
                    tried = limits._replace(**{name: round(getattr(limits, name) * change, 4)})
                    if (score := merit(tried)) < best + LEAST_GAIN:
                        break
                    limits, best = tried, score
    return Fitted(limits, _pursuit_weights([*rates[0], *rates[1]], limits))


def _resampled(trace: Labelled) -> classifier.EvenTrace:
    gaps = classifier.gap_labels(trace.times_s, np.isfinite(trace.degrees[:, 0]))
    return classifier.resample_evenly(trace.times_s, trace.degrees, gaps)


def _pursuit_weights(traces: list[Labelled], limits: Thresholds) -> Floats:
    """Logistic regression."""
    inputs, answers = [], []
    for trace in traces:
        even = _resampled(trace)
        labels = classifier.quick_movements(even, limits)
        features = classifier.pursuit_features(even, labels)
        rows = np.searchsorted(even.rows, np.arange(len(features)) * classifier.BLOCK)
        for coder in trace.coders[:, rows]:
            slow = np.isin(coder, (FIXATION, PURSUIT)) & (labels[:: classifier.BLOCK] == FIXATION)
            inputs.append(features[slow])
            answers.append(np.where(coder[slow] == PURSUIT, 1, -1))
    signed = np.vstack(inputs) * np.concatenate(answers)[:, None]

    def loss(weights: Floats) -> float:
        return np.logaddexp(0, -signed @ weights).mean() + SHRINKAGE * weights[1:] @ weights[1:]

    return minimize(loss, np.zeros(signed.shape[1])).x.round(3)


if __name__ == "__main__":
    thresholds, pursuit = fit(load(Path(sys.argv[1])))
    stored = {"thresholds": thresholds._asdict(), "pursuit_weights": pursuit.tolist()}
    classifier.SETTINGS_FILE.write_text(json.dumps(stored, indent=2) + "\n")
