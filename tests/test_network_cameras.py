import contextlib
import itertools
import math
import re
import time

import cv2
import numpy as np
import pytest

from benchmarks.mjpeg_camera import MjpegCamera
from tests.running import assert_refused, eventually, gazed
from tracker import Client, GazedError, InputError
from tracker.core.clock import SECOND, now_ns
from tracker.sources.cameras.jpeg import decode_jpeg
from tracker.sources.cameras.mjpeg import MjpegDevice


def jpeg_of(image):
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()


@pytest.fixture(scope="module")
def jpeg(film):
    return jpeg_of(film[0][0])


@pytest.mark.parametrize("chunked", [True, False])
@pytest.mark.parametrize("lengths", [True, False])
def test_frames_arrive_byte_for_byte(film, chunked, lengths):
    jpegs = [jpeg_of(frame) for frame, _ in film[:5]]
    with MjpegCamera(jpegs, 500, chunked, lengths) as camera:
        device = MjpegDevice(camera.url)
        assert [device.grab().picture for _ in jpegs] == jpegs
        device.close()


@pytest.mark.parametrize("lengths", [True, False])
def test_an_oversized_frame_is_refused(lengths):
    with MjpegCamera([b"x\n" * 8 + bytes(9 * 2**20)], lengths=lengths) as camera:
        device = MjpegDevice(camera.url)
        with pytest.raises(OSError, match="frames of over"):
            device.grab()
        device.close()


def awkward(jpeg):
    """A whole picture, in each way that real cameras write one."""
    tables, version = jpeg.index(b"\xff\xdb"), jpeg.index(b"JFIF") + 5
    return {
        "padded after its end": jpeg + bytes(50),
        "padded before its end": jpeg[:-2] + bytes(40) + jpeg[-2:],
        "padded before restarts": re.sub(rb"(?=\xff[\xd0-\xd7])", bytes(9), jpeg),
        "a stray byte": jpeg[:tables] + b"\0" + jpeg[tables:],
        "an unknown version": jpeg[:version] + b"\2" + jpeg[version + 1 :],
        "no end": jpeg[:-2],
    }


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize("restart_interval", [0, 40])
def test_torn_jpegs_are_told_from_awkward_ones(film, colour, restart_interval):
    image, rng = film[0][0].copy(), np.random.default_rng(0)
    image[-64:] = 128  # the grey of a torn one
    image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if colour else image
    jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_RST_INTERVAL, restart_interval])[
        1
    ].tobytes()
    assert decode_jpeg(b"") is None
    for name, whole in awkward(jpeg).items():
        assert np.array_equal(decode_jpeg(whole, colour), decode_jpeg(jpeg, colour)), name
        for at in rng.integers(700, len(jpeg) - 8000, 5):
            for torn in (whole[:at], whole[:at] + jpeg[-2:], whole[:at] + whole[at + 3000 :]):
                assert decode_jpeg(torn, colour) is None, name


def test_a_camera_whose_frames_are_all_torn_is_a_problem(start, jpeg):
    with MjpegCamera([jpeg[:5000] + jpeg[-2:]]) as camera:
        with Client(start("--source", camera.url).port) as client:
            assert "damaged" in eventually(lambda: client.status()["eyes"][0]["problem"])
        assert "frames are damaged" in gazed("doctor", "--source", camera.url).stdout


def test_torn_frames_are_dropped_and_counted(start, jpeg, film):
    with MjpegCamera([jpeg] * 4 + [jpeg[:9000]]) as camera:
        with Client(start("--source", camera.url, "--eye", "left").port) as client:
            samples = list(itertools.islice(client.pupils(), 100))
            (eye,) = client.status()["eyes"]
            assert next(client.messages("frame."))["data"] == jpeg
            with pytest.raises(InputError, match="no control for gain"):
                client.request("camera.set", gain=3)
    truth = film[0][1]
    assert all(s.eye == 1 and math.hypot(s.x - truth.x, s.y - truth.y) < 0.6 for s in samples)
    assert 10 <= eye["damaged"] <= eye["dropped"] + 1


@pytest.mark.parametrize("fault", ["unplugged", "hung"])
def test_a_lost_camera_is_announced_and_returns_while_the_other_streams(start, jpeg, fault):
    with MjpegCamera([jpeg]) as right, MjpegCamera([jpeg]) as left:
        daemon = start("--source", right.url, "--source", left.url)
        with Client(daemon.port) as client:
            stream, heard = client.messages("pupil.0.2d", "pupil.1.2d", "notify.source."), []

            def seconds_until(topic):
                began_ns = now_ns()
                for message in stream:
                    heard.append(message)
                    if message["topic"] == topic and message.get("eye_id", 0) == 0:
                        return (now_ns() - began_ns) / SECOND
                raise AssertionError

            seconds_until("pupil.0.2d")
            right.state = fault
            assert seconds_until("notify.source.lost") < 1
            assert client.status()["eyes"][0]["problem"]
            with pytest.raises(GazedError, match="sent nothing"):
                next(client.pupils(eye=0, silence_s=1.2))
            right.state = "streaming"
            assert seconds_until("notify.source.back") < 2
            seconds_until("pupil.0.2d")
    for eye, longest_gap_s in ((0, math.inf), (1, 0.5)):
        gaps = np.diff([m["capture_ns"] for m in heard if m.get("id") == eye]) / SECOND
        assert 0 < gaps.min() <= gaps.max() < longest_gap_s


def test_two_eyes_share_one_picture(start, film):
    (first, right), (second, left) = film[0], film[100]
    with MjpegCamera([jpeg_of(np.hstack([first, second]))], fps=50) as camera:
        with Client(start("--source", camera.url, "--side-by-side").port) as client:
            samples = {sample.eye: sample for sample in itertools.islice(client.pupils(), 20)}
    for sample, truth in ((samples[0], right), (samples[1], left)):
        assert (sample.x, sample.y) == pytest.approx((truth.x, truth.y), abs=0.6)


def test_a_wrong_address_is_named(jpeg):
    with MjpegCamera([jpeg]) as camera:
        page = camera.url.replace("stream", "page")
        assert_refused(gazed("run", "--source", page, "--port", 0), page, "answers 404")
    assert_refused(
        gazed("run", "--source", camera.url, "--port", 0, "--no-wait"), camera.url, "refused"
    )


def test_frames_that_waited_in_the_socket_keep_the_cameras_rhythm():
    jpeg = b"\xff\xd8" + bytes(20_000) + b"\xff\xd9"
    with (
        MjpegCamera([jpeg], fps=20) as camera,
        contextlib.closing(MjpegDevice(camera.url)) as device,
    ):
        for _ in range(20):
            last_ns = device.grab().capture_ns
        time.sleep(0.3)
        assert device.grab().capture_ns - last_ns < 150_000_000
