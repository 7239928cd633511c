"""What recordings, exports and reports must not lose, mix up or leak."""

import asyncio
import itertools
import json
import os
import stat
import time
from pathlib import Path

import msgpack
import numpy as np
import pandas
import psutil
import pytest
import zmq

from benchmarks.synthetic_recording import write_recording
from tests.running import Recorder, assert_refused, eventually, gazed
from tests.test_stored_files import RECORDING, VERSION_1
from tracker import AsyncClient, Client, InputError, read_recording
from tracker.core.clock import SECOND
from tracker.exports.export import export
from tracker.recording.reader import RecordingFile
from tracker.recording.writer import RecordingWriter, create
from tracker.reports import quality
from tracker.stream.budget import QUEUED_BYTES


def rewritten(path, entries):
    writer = RecordingWriter(create(path))
    for topic, message, arrival_ns in entries:
        writer.write(topic, msgpack.packb(message), arrival_ns)
    writer.finish()
    return path


@pytest.fixture(scope="module")
def stored():
    """A real recording's messages, each with its second."""
    entries = [entry for entry in RecordingFile(RECORDING) if not entry.topic.startswith("video")]
    return [((entry.arrival_ns - entries[0].arrival_ns) / SECOND, entry) for entry in entries]


def finished(path):
    return eventually(lambda: path.exists() and (read := read_recording(path)).finished and read)


def tables(recording, folder, *options):
    assert gazed("export", recording, "--out", folder, *options).returncode == 0
    return {path.stem: pandas.read_csv(path) for path in folder.glob("*.csv")}


def test_a_short_trial_holds_its_own_saccade_and_not_the_last_trials(stored, tmp_path):
    whole = read_recording(RECORDING)
    large = [e for e in whole.movements if e.label == "saccade" and e.amplitude_deg > 10]
    assert len(large) > 8
    for index, saccade in enumerate(large):
        start_ns = saccade.start_s * SECOND
        near = [
            entry
            for _, entry in stored
            if -0.15 < (entry.arrival_ns + whole.clock_offset_ns - start_ns) / SECOND < 0.25
        ]
        trial = read_recording(rewritten(tmp_path / f"{index}.mcap", near))
        found = trial.data_frame("events").query("topic == 'saccades' and amplitude_deg > 8")
        assert found.start_ns.tolist() == pytest.approx([start_ns], abs=0.021 * SECOND, rel=0)
    exported = tables(trial.path, tmp_path / "out")["eye_movements"]
    assert exported.query("label == 'saccade'").time_s.iloc[0] == pytest.approx(0.15, abs=0.05)


@pytest.mark.parametrize("away_s", [(0, 8), (9, 17), (18, 99)], ids=["first", "midway", "last"])
def test_a_camera_that_is_away_is_data_loss(stored, tmp_path, away_s):
    entries, counted = [], itertools.count()
    for second, (topic, message, arrival_ns) in stored:
        if topic == "pupil.0.2d" and not away_s[0] <= second < away_s[1]:
            number = next(counted)  # a camera that is away counts no frames
            entries.append((topic, message | {"seq": number, "frame_id": number}, arrival_ns))
        elif topic in ("status", "pupil.1.2d"):
            entries.append((topic, message, arrival_ns))
    recording = read_recording(rewritten(tmp_path / "a.mcap", entries))
    right, left = quality.report([recording])[0]["eyes"]
    seen = recording.pupils["valid"][recording.pupils["eye"] == 0].sum()
    assert (right["absent_s"], left["absent_s"]) == pytest.approx((8, 0), abs=0.2)
    assert right["data_loss_percent"] == pytest.approx(100 - 100 * seen / left["samples"], abs=1)


def restarted(stored, rebooted_s=0):
    """With Pupil time set to 0 at 5 s, and a daemon that is down from 10 to 18 s."""
    firsts, zero_s = {}, None
    for second, (topic, message, arrival_ns) in stored:
        if 5 <= second < 10 and "timestamp" in message:
            zero_s = zero_s or message["timestamp"]
            message = message | {"timestamp": message["timestamp"] - zero_s}
        if second >= 18 and "seq" in message:
            number = message["seq"] - firsts.setdefault(topic, message["seq"])
            clock = {n: message[n] - rebooted_s * SECOND for n in ("capture_ns", "publish_ns")}
            counts = {"seq": number, "frame_id": number, "stream_id": message["stream_id"] + 1}
            message = message | clock | counts
        if not 10 <= second < 18:
            yield topic, message, arrival_ns


@pytest.mark.parametrize("rebooted_s", [0, 600])
def test_a_restart_is_data_loss_and_every_tables_clock_only_rises(stored, tmp_path, rebooted_s):
    path = rewritten(tmp_path / "a.mcap", restarted(stored, rebooted_s))
    for eye in quality.report([read_recording(path)])[0]["eyes"]:
        assert (eye["absent_s"], eye["dropped"]) == pytest.approx((8, 0), abs=0.2)
        assert eye["data_loss_percent"] > 100 * 8 / 26.2
    exported = tables(path, tmp_path / "out")
    assert len(exported) == 5
    for table in exported.values():
        assert len(table) and table.time_s.is_monotonic_increasing
    assert exported["pupil_positions"].time_s.max() == pytest.approx(26.05, abs=0.1)
    assert not exported["pupil_positions"].pupil_timestamp.is_monotonic_increasing


def test_bids_keeps_subjects_apart_and_each_ones_recordings_together(tmp_path):
    ids = ["P1-12", "P11-2", "P112", "p112", "王", "李", "unknown2", ""]
    for index, subject in enumerate(ids * 2):
        path = write_recording(tmp_path / f"{index}.mcap", 5, subject)
        export([read_recording(path)], "bids", tmp_path / "bids", path.stem)
    owners = [
        [json.loads(path.read_text())["SubjectId"] for path in folder.glob("beh/*.json")]
        for folder in (tmp_path / "bids").glob("sub-*")
    ]
    assert sorted(owners) == sorted([subject or "unknown"] * 4 for subject in ids)


@pytest.mark.parametrize("eyes", [[0, 1], [1]])
def test_applying_a_calibration_drops_nothing(tmp_path, eyes):
    saved = json.loads((VERSION_1 / "calibration.json").read_text())
    saved["eyes"] = [eye for eye in saved["eyes"] if eye["id"] in eyes]
    saved["eyes"][-1]["correction"][0][0] += 2
    (tmp_path / "a.json").write_text(json.dumps(saved))
    live = tables(RECORDING, tmp_path / "live")
    later = tables(RECORDING, tmp_path / "later", "--calibration", tmp_path / "a.json")
    for name in live:
        assert len(later[name]) == pytest.approx(len(live[name]), rel=0.1)
    before, after = (each["gaze_positions"].dropna(subset="right_x_deg") for each in (live, later))
    moved = (
        after.set_index("time_s").select_dtypes("number")
        - before.set_index("time_s").select_dtypes("number")
    ).median()
    assert moved[["right_x_deg", "left_x_deg", "x_deg"]].tolist() == pytest.approx(
        [0, 2, 1], abs=0.05
    )


def test_every_map_of_the_labs_own_is_recorded_once_and_no_image(daemon, tmp_path):
    running = Recorder(daemon.port, tmp_path / "a.mcap")
    own = ["stimulus", "frames_shown", "videos", "żółć", "gaze.mine", "surfaces.desk"]
    with Client(daemon.port) as client, zmq.Context() as context:
        with context.socket(zmq.XPUB) as out:
            out.connect(f"tcp://127.0.0.1:{client.command('PUB_PORT')}")
            while out.recv() != b"\x01":
                pass
            out.send_multipart([b"frame.world", msgpack.packb({}), bytes(10**5)])
            for topic in own:
                out.send_multipart([topic.encode(), msgpack.packb({"route": "port"})])
                client.publish({"topic": topic, "route": "remote"})
            eventually(lambda: len(heard(tmp_path / "a.mcap")) == 2 * len(own))
    running.stop()
    assert sorted(heard(tmp_path / "a.mcap")) == sorted(itertools.product(own, ("port", "remote")))
    assert not list(RecordingFile(tmp_path / "a.mcap", ("frame.", "recorder.", "listener.")))


def heard(path):
    entries = read_recording(path).messages
    return [(entry.topic, entry.message["route"]) for entry in entries if "route" in entry.message]


def test_a_new_subject_starts_a_new_file(start, video, tmp_path):
    port = start("--source", video, "--loop", "--recordings", tmp_path).port
    with Client(port) as client:
        client.request("subject.set", id="P1")
        running = Recorder(port, tmp_path / "p1.mcap")
        assert client.command("R trial") == "OK"
        for subject in ("P1", "P2"):
            list(itertools.islice(client.pupils(), 20))
            client.request("subject.set", id=subject)
        eventually(lambda: (client.status()["recording"] or "").endswith("trial-001.mcap"))
        list(itertools.islice(client.pupils(), 20))
        client.command("r")
    running.stop("the subject has changed")
    for names in (("p1", "P2-000"), ("trial-000", "trial-001")):
        first, second = (finished(tmp_path / f"{name}.mcap") for name in names)
        assert (first.subject, second.subject) == ("P1", "P2")
        assert first.pupils["seq"][-1] + 1 == second.pupils["seq"][0]


FORGERIES = [
    lambda pupil: pupil | {n: pupil[n] + 60 * SECOND for n in ("capture_ns", "publish_ns")},
    lambda pupil: pupil | {n: pupil[n] + SECOND // 2 for n in ("capture_ns", "publish_ns")},
    lambda pupil: pupil | {"capture_ns": pupil["capture_ns"] + 60 * SECOND},
    lambda pupil: pupil | {"stream_id": 5, "seq": 10**6},
    lambda pupil: {name: value for name, value in pupil.items() if name != "seq"},
]


@pytest.mark.parametrize("forge", FORGERIES)
@pytest.mark.parametrize("place", [0, 40])
def test_a_stored_forgery_hides_no_sample(tmp_path, forge, place):
    path = write_recording(tmp_path / "clean.mcap", 200)
    entries = list(RecordingFile(path))
    entries.insert(place + 1, entries[place]._replace(message=forge(entries[place].message)))
    forged = read_recording(rewritten(tmp_path / "a.mcap", entries))
    assert forged.pupils.tobytes() == read_recording(path).pupils.tobytes()


def test_a_live_forgery_reaches_no_program_as_a_sample(daemon):
    with Client(daemon.port) as client:
        stream, model = client.pupils(0), next(client.messages("pupil.0.2d"))
        samples = [next(stream)]
        for forge in FORGERIES:
            client.publish(forge(model))
        samples += itertools.islice(stream, 100)
    assert set(np.diff([sample.seq for sample in samples])) == {1}
    assert not any(sample.missed for sample in samples)


def test_another_programs_video_and_a_slow_reader_cannot_swell_the_daemon(start, video):
    daemon = start("--source", video, "--loop")
    process, image = psutil.Process(daemon.process.pid), bytes(1280 * 720 * 3)
    with Client(daemon.port) as client, zmq.Context() as context:
        context.linger, context.rcvhwm = 0, 1
        with context.socket(zmq.SUB) as slow, context.socket(zmq.XPUB) as out:
            slow.connect(f"tcp://127.0.0.1:{client.command('SUB_PORT')}")
            slow.subscribe("frame.world")
            out.connect(f"tcp://127.0.0.1:{client.command('PUB_PORT')}")
            while out.recv() != b"\x01frame.world":
                pass
            markers = client.messages("marker", "pupil.")
            next(markers)
            before, peak = process.memory_info().rss, 0
            for index in range(300):
                out.send_multipart([b"frame.world", msgpack.packb({}), image], copy=False)
                time.sleep(0.005)
                if index % 20 == 0:
                    slow.recv_multipart()
                peak = max(peak, process.memory_info().rss)
            client.publish({"topic": "marker", "text": "x" * 10**5})
            assert any(message["topic"] == "marker" for message in markers)
            assert client.status()["relay_dropped"] > 100
        markers.close()
    assert peak - before < 2 * QUEUED_BYTES


def test_what_is_known_of_a_subject_is_its_owners_alone(daemon, video, tmp_path):
    made = tmp_path / "made"
    for command in (
        ("record", "--port", daemon.port, "--seconds=0.3", "--video", "--out", made / "a.mcap"),
        ("report", made / "a.mcap"),
        ("export", made / "a.mcap", "--format=bids", "--out", made / "bids"),
        ("palsy", RECORDING, "--out", made / "reports"),
        ("track", video, "--out", made / "a.csv", "--overlay", made / "a.mp4"),
    ):
        assert gazed(*command, umask=0).returncode == 0
    assert {stat.S_IMODE(path.stat().st_mode) for path in made.rglob("*")} == {0o600, 0o700}


def test_a_name_that_is_too_long_is_refused_by_every_command(video, tmp_path):
    long = tmp_path / ("x" * 300)
    for command in (
        ("track", video, "--out", f"{long}.csv"),
        ("track", f"{long}.mp4", "--out", tmp_path / "a.csv"),
        ("palsy", f"{long}.csv"),
        ("report", RECORDING, "--out", f"{long}.html"),
        ("export", RECORDING, "--out", long),
        ("run", "--source", long, "--port=0"),
    ):
        assert_refused(gazed(*command), "too long")
    assert not gazed("report", RECORDING, "--out", tmp_path / f"{'x' * 250}.html").returncode


def test_a_home_that_cannot_be_written_only_costs_compiling(tmp_path):
    (home := tmp_path / "home").touch()  # not even root can write below a file
    env = {k: v for k, v in os.environ.items() if not k.startswith(("XDG", "NUMBA_CACHE"))}
    result = gazed("export", RECORDING, "--out", tmp_path / "out", env=env | {"HOME": str(home)})
    assert (result.returncode, result.stderr) == (0, "")


def test_numpys_values_can_be_sent_and_others_are_refused_by_name(daemon):
    with Client(daemon.port) as client:
        notes = client.messages("annotation", "pupil.0")
        next(notes)
        client.annotate("a", np.float32(1), v=np.int64(3), on=np.True_, xy=np.array([1.5, 2]))
        note = next(note for note in notes if "label" in note)
        assert (note["v"], note["on"], note["xy"]) == (3, True, [1.5, 2])
        with pytest.raises(InputError, match="PosixPath"):
            client.annotate("a", file=Path())


def test_subscribe_ends_well_when_the_file_does(start, video):
    result = gazed(
        "subscribe", "--port", start("--source", video, "--fps", 60).port, "--timeout=60"
    )
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.splitlines()[-1].startswith("eye 0  frame    299")


def test_the_asyncio_client_streams_and_asks_at_once(daemon):
    async def first_samples(client, eye):
        samples = []
        async for sample in client.pupils(eye):
            samples.append(sample)
            if len(samples) == 30:
                return samples
        raise AssertionError

    async def main():
        async with AsyncClient(daemon.port) as client:
            calls = first_samples(client, 0), first_samples(client, 1), client.annotate("a")
            return await asyncio.gather(*calls, client.status())

    right, left, marked, status = asyncio.run(main())
    assert ({s.eye for s in right}, {s.eye for s in left}) == ({0}, {1})
    assert (right[-1].seq - right[0].seq, status["pid"]) == (29, daemon.process.pid)
    assert right[0].timestamp < left[-1].timestamp and marked < status["timestamp"] + 5
