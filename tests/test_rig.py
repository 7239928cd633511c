import pytest

from firmware_config.rig import Camera, Rig, RigError, Settings, View, rig_of_sources
from firmware_config.rig_file import PROFILES, load_rig, rig_text

GOOD = "version = 1\nfps = 60\n[[camera]]\neye = 'Left'\nsource = 'left.mp4'\n"
GOOD += "rotate = 90\nsize = [320, 240]\n"


@pytest.mark.parametrize("text", [GOOD, "\ufeff" + GOOD.replace("\n", "\r\n")])
def test_paths_are_relative_to_the_file(tmp_path, text):
    (tmp_path / "rig.toml").write_bytes(text.encode())
    assert load_rig(tmp_path / "rig.toml") == Rig(
        (Camera(1, str(tmp_path / "left.mp4"), View(rotate=90), Settings(60, (320, 240))),)
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (GOOD.replace("version = 1", "version = 2"), "`version` is 2"),
        (GOOD.replace("Left", "top"), '"right" or "left"'),
        (GOOD.replace("60", "nan"), "`fps`"),
        (GOOD.replace("fps", "rate"), "unknown key `rate`"),
        (GOOD + "[[camera]]\neye = 'left'\nsource = 'sim'", "same `eye`"),
        (GOOD.replace("left.mp4", "/dev/video0"), "numbers can swap"),
        (GOOD.replace("left.mp4", "http://me:secret@localhost/"), "password"),
        (GOOD.replace("90", "45"), "0 or 90 or 180 or 270"),
        (GOOD + "crop = [0, 0, 0, 9]", "left, top, width, height"),
        (GOOD + "mirror = 1", "true or false"),
        (GOOD + "[illuminator]\nport = 'COM3'", "not stated"),
        (GOOD + "ring = 3", "not stated"),
        (GOOD + "[[led]]\ncount = 1\nintensity_mw_sr = 5\ndistance_mm = 7", "10.2 mW/cm²"),
        (GOOD + "[[led]]\ncount = 1\ndistance_mm = 7", "`intensity_mw_sr` is missing"),
        ("version = 1", r"\[\[camera\]\]"),
        ("version = ", "rig.toml"),
        ("a = " + "[" * 9000, "nested"),
        ("#" * 100_000, "at most"),
    ],
    ids=lambda value: value[:20],
)
def test_a_wrong_file_is_refused_by_name(tmp_path, text, words):
    (tmp_path / "rig.toml").write_text(text)
    with pytest.raises(RigError, match=words) as error:
        load_rig(tmp_path / "rig.toml")
    assert "rig.toml" in str(error.value)


@pytest.mark.parametrize("name", sorted(set(PROFILES) - {"udev", "systemd"}))
def test_each_profile_loads(name):
    assert load_rig(PROFILES[name]).cameras[0].eye == 0


def test_a_written_rig_reads_back_the_same(tmp_path):
    lights = (
        "[illuminator]\nport = 'COM3'\n[[led]]\ncount = 1\nintensity_mw_sr = 5\ndistance_mm = 20"
    )
    (tmp_path / "a.toml").write_text(GOOD + "crop = [1, 2, 3, 4]\nroll_deg = -3\n" + lights)
    (tmp_path / "b.toml").write_text(rig_text(load_rig(tmp_path / "a.toml")))
    assert load_rig(tmp_path / "b.toml") == load_rig(tmp_path / "a.toml")


def test_a_lone_source_may_be_the_left_eye_or_both():
    assert rig_of_sources(["a"], eye=1).cameras == (Camera(1, "a"),)
    both = rig_of_sources(["a"], side_by_side=True).cameras
    assert both == (Camera(0, "a", View("left")), Camera(1, "a", View("right")))


def test_the_simulator_alone_is_both_eyes():
    assert rig_of_sources(["sim"]).cameras == (Camera(0, "sim"), Camera(1, "sim"))
