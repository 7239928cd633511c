"""The child process that fits the eye models, follows slips and finds events."""

import contextlib
from multiprocessing.connection import Connection
from typing import NamedTuple

import numpy as np

from calibration.model import EyeModel
from calibration.modeller import Modeller
from calibration.observations import NOTHING, Intrinsics, Observations, observations_of
from tracker.core.children import use_only_spare_time, yield_priority
from tracker.core.events import Event
from tracker.core.pupil import Pupil

KEPT_S = 1.0


class EyeBatch(NamedTuple):
    intrinsics: Intrinsics
    samples: list[tuple[float, Pupil]]  # with their capture times
    restart: bool  # forget all, and begin from `given`
    given: EyeModel | None


class EyeState(NamedTuple):
    changed: bool
    model: EyeModel | None  # if it has changed
    problem: str | None
    slip_mm: float


Reply = tuple[dict[int, EyeState], list[Event]]


class Modelling:
    def __init__(self) -> None:
        from tracker.events.live import LiveEvents

        self._modellers: dict[int, Modeller] = {}
        self._recent: dict[int, Observations] = {}
        self._events, self._until_s = LiveEvents(), -np.inf

    def work(self, batch: dict[int, EyeBatch]) -> Reply:
        states = {}
        for eye, part in batch.items():
            if part.restart:
                self._modellers[eye] = Modeller(part.intrinsics, part.given)
            times_s = np.array([time_s for time_s, _ in part.samples])
            pupils = [pupil for _, pupil in part.samples]
            seen = observations_of(times_s, [p[1:7] for p in pupils], [p.glints for p in pupils])
            modeller, recent = self._modellers[eye], self._recent.get(eye, NOTHING).joined(seen)
            self._recent[eye] = recent.take(recent.times_s > self._until_s - KEPT_S)
            before = modeller.model
            modeller.add(seen)
            changed = modeller.model is not before
            model = modeller.model if changed else None
            states[eye] = EyeState(changed, model, modeller.problem, modeller.slip_mm)
        return states, self._new_events()

    def _new_events(self) -> list[Event]:
        """With no model there are no degrees, so only blinks are told."""
        from tracker.events.both_eyes import EyeSamples, cyclopean

        running = {e: s for e, s in self._recent.items() if (s.times_s > self._until_s).any()}
        if not running:
            return []
        models = {e: m.model for e in running if (m := self._modellers[e]).model and not m.problem}
        models = {e: m for e, m in models.items() if m.calibrated} or models
        eyes = []
        for eye in models or running:
            seen = running[eye]
            degrees = models[eye].degrees(seen.ellipses) if models else 0 * seen.ellipses[:, :2]
            eyes.append(EyeSamples(seen.times_s, degrees, seen.occluded()))
        end_s, times_s = min(seen.times_s[-1] for seen in running.values()), eyes[0].times_s
        fresh_s, self._until_s = times_s[(times_s > self._until_s) & (times_s <= end_s)], end_s
        found = self._events.add(*cyclopean(eyes, fresh_s))
        calibrated = any(model.calibrated for model in models.values())
        return [e._replace(calibrated=calibrated) for e in found if models or e.label == "blink"]


def warm_up() -> None:
    from scipy import optimize  # noqa: F401

    from tracker.events.classifier import classify

    classify(np.arange(100) / 100, np.zeros((100, 2)))


def serve(pipe: Connection, in_spare_time: bool) -> None:
    yield_priority(10)
    modelling = Modelling()
    warm_up()
    if in_spare_time:
        use_only_spare_time()
    with contextlib.suppress(EOFError, OSError):
        pipe.send(({}, []))
        while True:
            pipe.send(modelling.work(pipe.recv()))
