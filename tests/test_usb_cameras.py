import contextlib
import errno
import json
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from firmware_config.rig import Camera, Rig, Role, Settings
from tests.fake_v4l2 import PICTURE, FakeCamera, FakeKernel, fail
from tests.running import eventually
from tracker import InputError
from tracker.cli.cameras import cameras
from tracker.core.clock import now_ns
from tracker.daemon.opening import open_sources
from tracker.sources.cameras import opencv
from tracker.sources.cameras import videodev as v
from tracker.sources.cameras.device import Mode, UsbCamera, ranked_modes
from tracker.sources.cameras.usb import lasting_source

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="V4L2 is Linux's")


@pytest.fixture
def kernel(tmp_path, monkeypatch):
    fake = FakeKernel(tmp_path)
    for name, value in {"NODES": tmp_path, "SYSFS": tmp_path / "sys", "ioctl": fake.ioctl}.items():
        monkeypatch.setattr(f"tracker.sources.cameras.v4l2.{name}", value)
    return fake


@contextlib.contextmanager
def opened(source, **settings):
    with open_sources(
        Rig((Camera(0, source, settings=Settings(**settings)),)), lambda: None
    ) as eyes:
        yield eyes[0]


@pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc to read the kernel's header")
def test_the_structures_match_the_kernels_header(tmp_path):
    requests = "QUERYCAP ENUM_FMT S_FMT REQBUFS QUERYBUF QBUF DQBUF STREAMON S_PARM G_CTRL S_CTRL"
    facts = {f"VIDIOC_{name}": getattr(v, name) for name in requests.split()}
    facts |= {f"VIDIOC_{n}": getattr(v, n) for n in ("ENUM_FRAMESIZES", "ENUM_FRAMEINTERVALS")}
    constants = ("CID_", "BUF_FLAG_", "CAP_", "MEMORY_", "EXPOSURE_")
    facts |= {
        f"V4L2_{name}": value for name, value in vars(v).items() if name.startswith(constants)
    }
    fields = {
        "capability, device_caps": v.Capability.device_caps,
        "fmtdesc, pixelformat": v.FormatDescription.pixelformat,
        "frmsizeenum, discrete.height": v.FrameSize.height,
        "frmivalenum, discrete.denominator": v.FrameInterval.denominator,
        "format, fmt.pix.bytesperline": v.Format.bytesperline,
        "streamparm, parm.capture.timeperframe.numerator": v.StreamParameters.numerator,
        "buffer, timestamp.tv_usec": v.Buffer.microseconds,
        "buffer, sequence": v.Buffer.sequence,
        "buffer, m.offset": v.Buffer.offset,
        "buffer, length": v.Buffer.length,
    }
    facts |= {f"offsetof(struct v4l2_{name})": field.offset for name, field in fields.items()}
    checks = "".join(f'_Static_assert({c} == {ours}u, "{c}");\n' for c, ours in facts.items())
    program = f"#include <stddef.h>\n#include <linux/videodev2.h>\n{checks}"
    result = subprocess.run(
        ["gcc", "-fsyntax-only", "-xc", "-"], input=program, text=True, capture_output=True
    )
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("form", ["GREY", "Y16 ", "YUYV", "MJPG"])
def test_each_format_gives_the_picture_with_the_kernels_stamp(kernel, form):
    kernel.plug(0, FakeCamera(formats=(form,)))
    with opened("0") as source:
        frame = source.read()
        assert now_ns() - frame.capture_ns >= 4_000_000
        assert source.details()["mode"] == f"{form.strip()} 64x48 at 120 fps"
    assert cv2.absdiff(frame.image, PICTURE).max() <= (2 if form == "MJPG" else 0)
    assert bool(frame.jpeg) == (form == "MJPG")


def test_the_best_mode_is_fast_enough_then_near_640x480_then_raw():
    modes = (
        Mode("YUYV", 640, 480, 30),
        Mode("H264", 640, 480, 100),
        Mode("MJPG", 1280, 720, 120),
        Mode("MJPG", 640, 480, 200),
        Mode("MJPG", 640, 480, 120),
        Mode("GREY", 320, 240, 100),
    )
    camera = UsbCamera("/dev/video0", "", "", None, modes)
    wishes = Settings(), Settings(fps=30), Settings(fps=150), Settings(size=(320, 240))
    assert [modes.index(ranked_modes(camera, wish)[0]) for wish in wishes] == [4, 0, 3, 5]
    with pytest.raises(InputError, match="gazed cameras"):
        ranked_modes(camera, Settings(fps=150, size=(320, 240)))


def test_a_webcam_is_asked_for_a_large_picture_and_not_a_fast_one():
    modes = Mode("MJPG", 640, 480, 120), Mode("YUYV", 1280, 720, 10), Mode("MJPG", 1280, 720, 30)
    assert ranked_modes(UsbCamera("", "", "", None, modes), Settings(role=Role.FACE))[0] == modes[2]


def test_a_full_bus_falls_back_on_jpeg(kernel):
    kernel.plug(
        0, FakeCamera(formats=("GREY", "MJPG"), errors={(v.STREAMON, "GREY"): errno.ENOSPC})
    )
    with opened("0") as source:
        assert source.details()["mode"].startswith("MJPG")


@pytest.mark.parametrize(
    ("number", "remedy"), [(errno.EBUSY, "another program"), (errno.ENOSPC, "bandwidth")]
)
def test_a_refusal_comes_with_its_remedy(kernel, number, remedy):
    kernel.plug(0, FakeCamera(errors={(v.STREAMON, "GREY"): number}))
    with pytest.raises(InputError, match=remedy), opened("port:usb-1"):
        pass


def test_a_forbidden_camera_comes_with_its_remedy(kernel, monkeypatch):
    kernel.plug(0, FakeCamera())
    with monkeypatch.context() as patch:
        patch.setattr("os.open", lambda *_: fail(errno.EACCES))
        assert "video group" in CliRunner().invoke(cameras).stdout
        with pytest.raises(InputError, match="video group"), opened("port:usb-1"):
            pass


def test_a_missing_or_ambiguous_camera_is_refused(kernel):
    for number in range(2):
        kernel.plug(number, FakeCamera(f"usb-{number}"), serial="SN0001")
    for source, words in (("serial:SN0001", "by its port"), ("serial:other", "no such camera")):
        with pytest.raises(InputError, match=words), opened(source):
            pass


def test_settings_are_read_back(kernel, caplog):
    kernel.plug(0, FakeCamera())
    with opened("0", exposure_ms=3, gain=500) as source:
        assert (source.details()["exposure_ms"], source.details()["gain"]) == (3, 100)
    assert "gain was set to 500, but it took 100" in caplog.text


def test_ids_and_times_only_rise_through_errors_wraps_and_resets(kernel):
    camera = kernel.plug(0, FakeCamera(sequence=2**32 - 20))
    with opened("0") as source:
        frames = [source.read() for _ in range(25)]
        faults = [{"flags": v.BUF_FLAG_ERROR}, {"bytesused": 9}, {"seconds": 0}, {"sequence": 0}]
        camera.script += [*faults, {"seconds": 2**40}, {"sequence": 5}] * 3
        frames += [source.read() for _ in range(25)]
        assert source.details()["damaged"] >= 3
    steps = np.diff([frame.frame_id for frame in frames])
    assert 1 <= steps.min() <= steps.max() < 60
    assert steps.sum() >= len(steps) + 6
    assert np.diff([frame.capture_ns for frame in frames]).min() > 0
    assert frames[-1].capture_ns < now_ns()


@pytest.mark.parametrize("source_name", ["0", "serial:A"])
def test_it_returns_as_the_same_eye_with_the_same_settings(kernel, source_name):
    kernel.plug(0, FakeCamera("usb-1"), serial="A")
    with opened(source_name) as source:
        assert source.adjust(exposure_ms=2.5, gain=7) == {"exposure_ms": 2.5, "gain": 7}
        kernel.unplug(0)
        eventually(lambda: source.problem)
        stranger = kernel.plug(0, FakeCamera("usb-2"), serial="B")
        ours = kernel.plug(2, FakeCamera("usb-1"), serial="A")
        eventually(lambda: not source.problem, seconds=2)
        assert source.read()
    assert (stranger.sequence, list(ours.controls.values())) == (0, [25, 7])


def test_cameras_lists_names_and_modes(kernel):
    kernel.plug(0, FakeCamera(), serial="A")
    assert CliRunner().invoke(cameras).stdout.splitlines()[1:] == [
        '  --source "serial:A"',
        '  --source "port:usb-1"',
        "  GREY 64x48: 120, 30 fps",
    ]
    assert json.loads(CliRunner().invoke(cameras, "--json").stdout)["modes"][0]["fps"] == 120


def test_a_shared_hub_falls_back_on_a_smaller_mode(kernel, caplog):
    kernel.plug(0, FakeCamera(formats=("MJPG",), sizes=((640, 480), (320, 240), (64, 48))))
    with opened("0") as source:
        assert source.details()["mode"] == "MJPG 64x48 at 120 fps"
    assert "no room for MJPG 640x480" in caplog.text


def test_two_sensors_on_one_port_stay_apart_when_their_nodes_swap(kernel):
    first, second = (kernel.plug(n, FakeCamera(), "A", interface=n) for n in (0, 1))
    assert [lasting_source(number) for number in "01"] == ["port:usb-1", "port:usb-1#2"]
    with opened("1") as source:
        for number in (0, 1):
            kernel.unplug(number)
        eventually(lambda: source.problem)
        kernel.plug(5, first, "A", interface=0)
        kernel.plug(4, second, "A", interface=1)
        eventually(lambda: not source.problem)
    assert first.sequence == 0 < second.sequence


def test_a_raspberry_pis_image_processor_is_no_camera(kernel):
    for number in (13, 14):
        kernel.plug(number, FakeCamera("platform:bcm2835-isp", sizes=()))
    assert CliRunner().invoke(cameras).stdout == ""


class Webcam(dict):
    """A VideoCapture that claims whatever it is told, and gives 30 fps."""

    def isOpened(self):
        return True

    def set(self, key, value):
        self[key] = value
        return opencv.BACKEND == cv2.CAP_DSHOW

    def get(self, key):
        return super().get(key, -1)

    def read(self):
        self.now_ns = getattr(self, "now_ns", 0) + 10**9 // 30
        return True, cv2.cvtColor(PICTURE, cv2.COLOR_GRAY2BGR)

    def release(self):
        self.released = True


@pytest.fixture
def webcam(monkeypatch):
    capture = Webcam()
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: capture)
    monkeypatch.setattr(opencv, "now_ns", lambda: capture.now_ns)
    return capture


def test_directshow_gets_the_format_last_and_its_rate_is_measured(webcam):
    device = opencv.open_camera(camera := UsbCamera("1", "", "", None), Settings())
    assert list(webcam).index(cv2.CAP_PROP_FOURCC) == 3
    assert device.mode == Mode("MJPG", 64, 48, 30)
    assert device.adjust(Settings(exposure_ms=8, gain=4)) == {"exposure_ms": 1000 / 128, "gain": 4}
    assert (device.grab().picture[..., 1] == PICTURE).all()
    with pytest.raises(InputError, match="30 fps, not 100"):
        opencv.open_camera(camera, Settings(fps=100))
    assert webcam.released


def test_avfoundation_gets_only_the_size_and_then_the_rate(webcam, monkeypatch):
    monkeypatch.setattr(opencv, "BACKEND", cv2.CAP_AVFOUNDATION)
    device = opencv.open_camera(UsbCamera("1", "", "", None), Settings())
    assert device.adjust(Settings(exposure_ms=8)) == {"exposure_ms": None, "gain": None}
    assert list(webcam) == [cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FPS]
    assert device.mode == Mode("BGR", 64, 48, 30)
