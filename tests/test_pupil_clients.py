"""What Pupil's own clients ask for, and wait on."""

import itertools
import math
import re
import time

import numpy as np
import pytest

from tracker import Client
from tracker.core.targets import Target
from tracker.stream.messages import notification
from tracker.stream.schemas import TargetMessage


def answers(client, prefixes, subject, **fields):
    heard = client.messages("status", *prefixes)
    next(heard)
    client.publish(notification(subject, **fields))
    return (message for message in heard if message["topic"] != "status")


def test_properties_and_eye_processes_are_answered(daemon):
    with Client(daemon.port) as client:
        asked = {"eye_id": 1, "detector_plugin_class_name": "Pye3DPlugin"}
        told = next(
            answers(
                client,
                ["notify.pupil_detector.properties"],
                "pupil_detector.broadcast_properties",
                **asked,
            )
        )
        assert told["subject"] == "pupil_detector.properties.1.Pye3DPlugin"
        assert told["values"] == {"is_long_term_model_frozen": False}
        started = answers(
            client, ["notify.eye_process.started"], "eye_process.should_start.0", eye_id=0
        )
        assert next(started)["eye_id"] == 0


def test_what_is_not_supported_is_refused_aloud(daemon):
    with Client(daemon.port) as client:
        heard = answers(
            client, ["notify.unsupported", "logging."], "start_plugin", name="Head_Pose_Tracker"
        )
        refusal, logged = itertools.islice(heard, 2)
    assert (refusal["request"], logged["topic"]) == ("start_plugin", "logging.warning")
    assert "Head_Pose_Tracker" in logged["msg"]


def test_the_log_has_times_levels_subjects_and_recordings(start, video):
    daemon = start("--source", video, "--loop")
    with Client(daemon.port) as client:
        client.request("subject.set", id="P 7")
        heard = client.messages("status", "logging.info")
        next(heard)
        client.command("R logged")
        client.command("r")
        next(message for message in heard if "stopped" in message.get("msg", ""))
    daemon.stop()
    lines = [
        re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:]{8}[+-]\d{4} INFO (.*?): '(.*)'", each)
        for each in daemon.log
        if "compil" not in each
    ]
    assert [line[1] for line in lines] == [
        "subject changed",
        "recording started",
        "recording stopped",
    ]
    assert (lines[0][2], lines[1][2].endswith("logged-000.mcap")) == ("P 7", True)


def look_at(client, point_mm):
    right, up, ahead = point_mm
    degrees = np.degrees([math.atan2(right, ahead), math.atan2(up, math.hypot(right, ahead))])
    client.publish(TargetMessage.of(Target(*degrees.tolist(), ahead)))
    time.sleep(0.8)


def test_hmd_eyes_calibrates_with_targets_at_several_depths(start):
    points = [(0, 0, 600)]
    for depth, radius in ((600, 160), (2000, 400)):
        turns = np.arange(4) * np.pi / 2 + depth
        points += [(radius * math.cos(turn), radius * math.sin(turn), depth) for turn in turns]
    with Client(start("--source", "sim", "--eye", "right", "--fps", 60).port) as client:
        client.publish(notification("start_plugin", name="HMD3DChoreographyPlugin"))
        eyes = {"translation_eye0": [31.5, 0, 0], "translation_eye1": [-31.5, 0, 0]}
        outcomes = ["notify.calibration.successful", "notify.calibration.failed"]
        heard = answers(client, outcomes, "calibration.should_start", **eyes)
        client.publish(notification("calibration.should_stop"))
        assert next(heard)["reason"] == "no target was sent"
        client.publish(notification("calibration.should_start", **eyes))
        for point in points:
            look_at(client, point)
            time.sleep(0.7)
            now_s = float(client.command("t"))
            data = [{"mm_pos": point, "timestamp": now_s - ago / 40} for ago in range(28)]
            client.publish(notification("calibration.add_ref_data", ref_data=data))
        client.publish(notification("calibration.should_stop"))
        assert next(heard)["subject"] == "calibration.successful"
        look_at(client, (150, 100, 1000))
        gazes = itertools.islice(client.messages("gaze.3d.0."), 90)
        point = np.median([each["gaze_point_3d"] for each in gazes if each["valid"]], axis=0)
    assert point == pytest.approx((150, -100, 1000), abs=12)
