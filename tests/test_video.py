"""Videos as cameras and editors really write them."""

import csv
import itertools
import subprocess
import time

import av
import cv2
import numpy as np
import PIL.Image
import pytest

from tests.running import Recorder, assert_refused, gazed
from tracker import Client, read_recording
from tracker.sources.files import open_footage

FRAMES = 30


@pytest.fixture(scope="module")
def frames(film):
    return [
        cv2.resize(frame, (320, 240), interpolation=cv2.INTER_AREA) for frame, _ in film[:FRAMES]
    ]


def encoded(path, frames, codec, pixels="yuv420p", ticks=None, rate=120, **options):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate, options=options)
        context = stream.codec_context
        (context.height, context.width), context.pix_fmt = frames[0].shape, pixels
        for image, pts in zip(frames, ticks or itertools.count(), strict=False):
            frame = av.VideoFrame.from_ndarray(image, "gray" if image.itemsize == 1 else "gray16le")
            frame.pts = pts
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def times(path):
    return [picture.time_s for picture in open_footage(path)]


def differences(path, frames):
    pairs = zip(open_footage(path), frames, strict=True)
    return [np.abs(picture.image - frame.astype(float)).mean() for picture, frame in pairs]


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mp4", "h264"), ("a.avi", "h264"), ("a.h264", "h264"), ("b.avi", "mpeg4")],
)
def test_times_and_greys_are_the_same_in_every_container(frames, tmp_path, name, codec):
    path = encoded(tmp_path / name, frames, codec, bf="2", b="5M")
    assert times(path) == pytest.approx(np.arange(FRAMES) / 120, abs=1e-4)
    assert max(differences(path, frames)) < 3


def test_a_bare_stream_with_no_rate_is_given_no_times(frames, tmp_path):
    path = encoded(tmp_path / "a.mjpeg", frames, "mjpeg", "yuvj420p")
    assert times(path) == [None] * FRAMES
    assert "--fps" in gazed("track", path, "--out", tmp_path / "a.csv").stderr
    assert_refused(gazed("process", path, "--out", tmp_path / "a.mcap"), "--fps")


def test_a_timestamp_file_gives_the_times(frames, tmp_path):
    path, stamps = encoded(tmp_path / "eye0.mp4", frames, "h264"), np.arange(FRAMES) ** 1.1 / 100
    np.save(tmp_path / "eye0_timestamps.npy", 5000 + stamps)
    assert times(path) == pytest.approx(stamps)
    (tmp_path / "eye0_timestamps.npy").write_text("spoiled")
    assert_refused(gazed("track", path, "--out", tmp_path / "a.csv"), "eye0_timestamps.npy")


@pytest.mark.parametrize(
    ("name", "codec"), [("a.avi", "mjpeg"), ("a.mp4", "mjpeg"), ("b.mp4", "h264")]
)
def test_any_run_of_damaged_frames_keeps_its_place(frames, tmp_path, name, codec):
    path = encoded(tmp_path / name, frames * 5, codec, "yuvj420p", g="1")
    with av.open(str(path)) as container:
        packets = [(packet.pos, packet.size) for packet in container.demux() if packet.size]
    data = bytearray(path.read_bytes())
    for start, size in packets[20:130]:
        data[start : start + size] = bytes(size)
    path.write_bytes(data)
    pictures = list(open_footage(path, all_cores=True))
    assert [n for n, picture in enumerate(pictures) if picture.image is None] == [*range(20, 130)]
    assert [each.time_s for each in pictures] == pytest.approx(np.arange(150) / 120, abs=1e-4)
    assert_refused(gazed("track", path, "--out", tmp_path / "a.csv"), "110 damaged", "20, 21")


@pytest.mark.parametrize("bits", [10, 12, 16])
def test_deep_pixels_are_scaled_whatever_is_stamped_on_them(frames, tmp_path, bits):
    deep = [frame.astype(np.uint16) << (bits - 8) for frame in frames]
    for image in deep:
        image[0, :8] = 65535
    assert max(differences(encoded(tmp_path / "a.mkv", deep, "ffv1", "gray16le"), frames)) < 0.1
    first, *rest = map(PIL.Image.fromarray, deep)
    first.save(tmp_path / "stack.tif", save_all=True, append_images=rest)
    assert max(differences(tmp_path / "stack.tif", frames)) < 0.1


def test_pixels_are_made_square(frames, tmp_path):
    plain, squeezed = encoded(tmp_path / "a.mp4", frames, "h264"), tmp_path / "b.mp4"
    subprocess.run(
        ["ffmpeg", "-v", "error", "-i", plain, "-vf", "scale=240:240,setsar=4/3", squeezed],
        check=True,
    )
    assert max(differences(squeezed, frames)) < 4


@pytest.mark.parametrize(
    "names", [["12.0", "12.04", "12.08", "12.12", "12.2"], ["t1.1", "t1.2", "t1.10", "t2.1"]]
)
def test_images_named_by_times_or_by_counts_are_in_order(frames, tmp_path, names):
    for name, frame in zip(names, frames, strict=False):
        cv2.imwrite(str(tmp_path / f"{name}.png"), frame)
    assert max(differences(tmp_path, frames[: len(names)])) == 0


def test_two_eyes_in_one_picture_are_never_mixed(frames, tmp_path):
    path = encoded(tmp_path / "a.mkv", [np.hstack([f, f[:, ::-1]]) for f in frames], "ffv1", "gray")
    assert "--side-by-side" in gazed("track", path, "--out", tmp_path / "one.csv").stderr
    both = gazed(
        "track",
        path,
        "--side-by-side",
        "--out",
        tmp_path / "two.csv",
        "--overlay",
        tmp_path / "o.mp4",
    )
    assert (both.returncode, both.stderr) == (0, "")
    one, two = (
        list(csv.DictReader((tmp_path / n).read_text().splitlines()))
        for n in ("one.csv", "two.csv")
    )
    assert [row["eye"] for row in two] == ["right", "left"] * FRAMES
    assert [row["x"] for row in one] == [row["x"] for row in two[::2]]
    assert float(two[0]["x"]) + float(two[1]["x"]) == pytest.approx(319, abs=0.3)


@pytest.mark.parametrize("speed", [1, 0.5])
def test_a_replay_keeps_the_videos_own_times_at_any_speed(start, frames, tmp_path, speed):
    ticks = [*range(15), *range(15, 75, 4)]
    path = encoded(tmp_path / "a.mp4", frames, "h264", ticks=ticks, rate=50)
    with Client(start("--source", path, "--loop", "--speed", speed).port) as client:
        recorder = Recorder(client.port, tmp_path / "a.mcap")
        samples = list(itertools.islice(client.pupils(), FRAMES + 5))
        time.sleep(0.1)
        recorder.stop()
    pairs = [(a, b) for a, b in itertools.pairwise(samples) if b.frame_id == a.frame_id + 1]
    for first, last, step_s in ((0, 15, 0.02), (15, 29, 0.08)):
        own = [(a, b) for a, b in pairs if first <= a.frame_id % FRAMES < last]
        assert np.median([b.timestamp - a.timestamp for a, b in own]) == pytest.approx(step_s)
        assert np.median([b.capture_ns - a.capture_ns for a, b in own]) == pytest.approx(
            1e9 * step_s / speed
        )
    pupils = read_recording(tmp_path / "a.mcap").pupils
    assert np.diff(pupils["capture_ns"]) / 1e9 == pytest.approx(
        np.diff(pupils["timestamp"]), abs=1e-6
    )


def test_the_simulator_has_no_other_speed():
    assert_refused(gazed("run", "--source", "sim", "--speed", 2, "--port", 0), "--fps")
