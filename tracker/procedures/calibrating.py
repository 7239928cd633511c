"""Calibrating, validating, and correcting drift."""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from calibration import targets as fitting
from calibration.stored import Calibration
from calibration.targets import WORST_VALIDATION_DEG, Check, Outcome, Reference
from firmware_config.screen import Screen
from tracker.core.errors import GazedError, InputError
from tracker.core.eyes import EYES
from tracker.core.targets import CALIBRATION, DRIFT, VALIDATION, Target
from tracker.procedures import layouts
from tracker.procedures.displays import Draw, Drawn
from tracker.procedures.session import CancelledError, Display, Session, Step
from tracker.recording import calibrations
from tracker.recording.tables import Recording
from tracker.stream.client import Client
from tracker.stream.messages import DEFAULT_PORT, Message, notification

MOST_REDONE = 1 / 3  # with more bad targets than this, showing them again is no cure
FURTHEST_DRIFT_DEG = 8.0
ALONE = {"no": (), "each": (0, 1), **{name: (eye,) for eye, name in enumerate(EYES)}}


@dataclass
class CalibrationResult:
    subject: str
    outcomes: dict[int, Outcome]
    checks: dict[int, list[Check]] = field(default_factory=dict)
    path: Path | None = None  # where it was saved

    @property
    def passed(self) -> bool:
        return any(outcome.model for outcome in self.outcomes.values())

    @property
    def reason(self) -> str:
        failed = ((eye, each.reason) for eye, each in self.outcomes.items() if each.reason)
        return "; ".join(f"{EYES[eye]} eye: {reason}" for eye, reason in failed)

    def summary(self) -> Message:
        eyes = [
            {
                "id": eye,
                "passed": bool(outcome.model),
                "reason": outcome.reason,
                "bad_targets": outcome.bad,
                **fitting.quality(self.checks.get(eye, [])),
                "checks": [
                    {"target": check.reference[1:3], "gaze": (check.x_deg, check.y_deg)}
                    for check in self.checks.get(eye, [])
                    if math.isfinite(check.x_deg)
                ],
            }
            for eye, outcome in self.outcomes.items()
        ]
        saved = self.path and str(self.path)
        return {"passed": self.passed, "subject": self.subject, "file": saved, "eyes": eyes}


def _references(recording: Recording, eye: int, purpose: str) -> list[Reference]:
    return [
        Reference(target.name, *target.seen_by(eye), start_s, end_s)
        for target, start_s, end_s in recording.targets()
        if target.purpose == purpose and target.covered != eye
    ]


class Calibrating:
    """One calibration, which `redo` can go on improving while the headset stays put."""

    def __init__(
        self,
        session: Session,
        points: int = 9,
        alone: tuple[int, ...] = (),
        reach_deg: tuple[float, float] = (-layouts.WIDEST_DEG, layouts.WIDEST_DEG),
    ) -> None:
        """Each eye in `alone` is calibrated in turn, with its fellow covered."""
        self._choose_eyes(session, points, alone)
        self._field = layouts.field_of(session.needs_screen(), reach_deg)
        self._grid = layouts.calibration_targets(self._field, points)
        self.names = [target.name for target in self._grid]

    def _choose_eyes(self, session: Session, points: int, alone: tuple[int, ...]) -> None:
        running = [eye["id"] for eye in session.status["eyes"]]
        if points not in (5, 9, 13):
            raise InputError(f"a calibration has 5, 9 or 13 points, not {points}")
        if missing := set(alone) - set(running):
            raise InputError(f"the daemon has no eye {missing.pop()}; choose from {running}")
        self._session, self._eyes, self._alone = session, list(alone) or running, alone

    def run(self, display: Display) -> CalibrationResult:
        return self._attempt(display, self._grid)

    def redo(self, display: Display, name: str) -> CalibrationResult:
        if not (again := [target for target in self._grid if target.name == name]):
            raise InputError(f"there is no target {name!r}; choose from {', '.join(self.names)}")
        with self._session.another_try():
            return self._attempt(display, again)

    def _attempt(self, display: Display, grid: list[Target]) -> CalibrationResult:
        result = CalibrationResult(self._session.status["subject"], {})
        for eyes in [[eye] for eye in self._alone] or [self._eyes]:
            self._turn(display, eyes, grid, result)
        if self._alone:
            display.ask("Take the cover away.")
        fitted = {eye: each.model for eye, each in result.outcomes.items() if each.model}
        models = {
            eye: replace(model, alone=bool(self._alone), vergent=True)
            for eye, model in fitted.items()
        }
        if models:
            quality = {eye: fitting.quality(result.checks[eye]) for eye in models}
            checks = {
                eye: [
                    (c.reference.x_deg, c.reference.y_deg, c.x_deg, c.y_deg)
                    for c in own
                    if math.isfinite(c.x_deg)
                ]
                for eye, own in result.checks.items()
            }
            made = Calibration(result.subject, models, quality, checks)
            result.path = _adopt(self._session.client, made)
        return result

    def _turn(
        self, display: Display, eyes: list[int], grid: list[Target], result: CalibrationResult
    ) -> None:
        covered = 1 - eyes[0] if self._alone else None

        def perform(shown: list[Target], *first: Step) -> Recording:
            script = [*first, *(target._replace(covered=covered) for target in shown)]
            return self._session.perform(display, script)

        recording = perform(grid, *([] if covered is None else [layouts.cover(covered)]))
        outcomes = {eye: _fit(recording, eye) for eye in eyes}
        few = (
            each.bad for each in outcomes.values() if len(each.bad) <= MOST_REDONE * len(self._grid)
        )
        if bad := {name for names in few for name in names}:
            recording = perform([target for target in self._grid if target.name in bad])
            outcomes = {eye: _fit(recording, eye) for eye in eyes}
        if any(outcome.model for outcome in outcomes.values()):
            recording = perform(layouts.validation_targets(self._field))
        for eye, outcome in outcomes.items():
            result.outcomes[eye], result.checks[eye] = _validated(recording, eye, outcome)


def _fit(recording: Recording, eye: int) -> Outcome:
    seen, references = recording.observations(eye), _references(recording, eye, CALIBRATION)
    during = np.zeros(len(seen.times_s), bool)
    for reference in references:
        during |= (seen.times_s >= reference.start_s) & (seen.times_s < reference.end_s)
    return fitting.calibrate(
        seen.take(during), references, recording.intrinsics(eye), recording.scale(eye)
    )


def _validated(recording: Recording, eye: int, outcome: Outcome) -> tuple[Outcome, list[Check]]:
    if not outcome.model:
        return outcome, []
    seen, references = recording.observations(eye), _references(recording, eye, VALIDATION)
    degrees = outcome.model.degrees(seen.ellipses)
    checks = [fitting.check(seen.times_s, degrees, s) for s in references[-len(layouts.CHECKS) :]]
    return judged(outcome, checks), checks


def judged(outcome: Outcome, checks: list[Check]) -> Outcome:
    if not outcome.model:
        return outcome
    if (error := fitting.quality(checks)["accuracy_deg"]) is None:
        return Outcome(None, "the eye did not hold the validation targets", outcome.bad)
    if error > WORST_VALIDATION_DEG:
        reason = f"it is {error:.1f}° out, over {WORST_VALIDATION_DEG}°; check the headset"
        return Outcome(None, reason, outcome.bad)
    return outcome


def _adopt(client: Client, calibration: Calibration) -> Path:
    """The file holds both eyes, if the other was calibrated earlier."""
    client.request("calibration.set", calibration=calibration.to_dict(), placed=True)
    return calibrations.save(Calibration.from_dict(client.request("calibration.get")))


@contextlib.contextmanager
def announced(client: Client) -> Iterator[list[CalibrationResult]]:
    """Pupil's notifications around a calibration. Put its result in the list."""
    results: list[CalibrationResult] = []

    def tell(subject: str, **fields: object) -> None:
        timestamp = float(client.command("t"))
        client.publish(notification(f"calibration.{subject}", timestamp=timestamp, **fields))

    tell("started")
    try:
        yield results
        if results[-1].passed:
            tell(
                "successful", gazer_class_name="Gazer3D", record=True, result=results[-1].summary()
            )
        else:
            tell("failed", reason=results[-1].reason, record=True, result=results[-1].summary())
    except CancelledError:
        raise
    except GazedError as error:
        tell("failed", reason=str(error), record=True)
        raise
    finally:
        tell("stopped")  # last, since PsychoPy takes the first word for the outcome


def correct_drift(session: Session, display: Display) -> Message:
    """Shift each calibrated eye's gaze on to one target in the middle.

    An eye that was calibrated alone looks at it alone too, or a squint would be taken for drift.
    """
    eyes = Calibration.from_dict(session.client.request("calibration.get")).eyes
    if not eyes:
        raise InputError("no eye is calibrated; run `gazed calibrate` first")
    if any(model.centre_mm for model in eyes.values()):
        raise InputError("with a scene camera there is no correction of drift; calibrate again")
    target = layouts.drift_target(layouts.field_of(session.needs_screen()))
    script: list[Step] = [target] * (not all(model.alone for model in eyes.values()))
    if alone := [eye for eye, model in eyes.items() if model.alone]:
        for eye in alone:
            script += [layouts.cover(1 - eye), target._replace(covered=1 - eye)]
        script.append("Take the cover away.")
    recording, moved, drifts = session.perform(display, script), {}, {}
    # It is asked for again, since the headset may have slipped meanwhile.
    calibration = Calibration.from_dict(session.client.request("calibration.get"))
    for eye, model in calibration.eyes.items():
        seen, references = recording.observations(eye), _references(recording, eye, DRIFT)
        reference = references[-1 if model.alone else 0]
        if not model.vergent:
            reference = reference._replace(x_deg=target.x_deg, y_deg=target.y_deg)
        check = fitting.check(seen.times_s, model.degrees(seen.ellipses), reference)
        if check.error_deg <= FURTHEST_DRIFT_DEG:
            drifts[eye] = np.array([check.x_deg - reference.x_deg, check.y_deg - reference.y_deg])
            moved[eye] = replace(model, correction=model.correction - np.eye(6, 1) * drifts[eye])
    if not drifts:
        raise GazedError(
            f"no eye held the target to within {FURTHEST_DRIFT_DEG:g}°; try again, or calibrate"
        )
    corrected = replace(calibration, eyes=moved)
    session.client.request("calibration.set", calibration=corrected.to_dict(), placed=True)
    return {"drift_deg": {EYES[eye]: drift.tolist() for eye, drift in drifts.items()}}


def calibrate(
    draw: Draw,
    points: int = 9,
    screen: tuple[float, float, float] | None = None,
    port: int = DEFAULT_PORT,
    alone: tuple[int, ...] = (),
) -> CalibrationResult:
    """Calibrate on an experiment's own display. docs/gaze.md says what `draw` must do."""
    with Session(lambda **options: Client(port, **options), screen and Screen(*screen)) as session:
        with announced(session.client) as results:
            results.append(Calibrating(session, points, alone).run(Drawn(session, draw)))
    return results[0]


def load_saved(client: Client, path: Path | None = None) -> Path:
    """Put a saved calibration in force: that of a file or a recording, or the subject's newest."""
    path = path or calibrations.newest(client.status()["subject"])
    client.request("calibration.set", calibration=calibrations.load(path).to_dict())
    return path
