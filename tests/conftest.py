import itertools
import os
import shutil
from pathlib import Path

import cv2
import pytest
from playwright.sync_api import sync_playwright

from tests.running import Daemon
from tracker.detection.warmup import warm_up
from tracker.faces import models
from tracker.simulation.movements import poses
from tracker.simulation.subject import eye_renderer

DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip(f"needs the real recordings in {DATA}")
    return DATA


@pytest.fixture(scope="session")
def eye():
    return eye_renderer(0)


@pytest.fixture(scope="session")
def film(eye):
    """Three seconds of the simulated right eye at 100 fps, with a blink: frames and truths."""
    warm_up()
    return [(eye.render(pose), eye.truth(pose)) for pose in itertools.islice(poses(0, 100), 300)]


@pytest.fixture(scope="session")
def video(film, tmp_path_factory):
    path = tmp_path_factory.mktemp("footage") / "eye.avi"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 100, (640, 480), False)
    for frame, _ in film:
        writer.write(frame)
    writer.release()
    return path


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """Keeps `R` out of the real ~/recordings, and calibrations out of the user's own."""
    os.environ["XDG_DATA_HOME"] = str(tmp_path_factory.mktemp("data"))
    Daemon.recordings = tmp_path_factory.mktemp("recordings")


@pytest.fixture
def start():
    """Starts daemons, and stops them after the test."""
    daemons = []

    def start(*arguments, port=0):
        daemons.append(Daemon(*arguments, port=port))
        return daemons[-1]

    yield start
    for daemon in daemons:
        daemon.kill()


@pytest.fixture(scope="module")
def daemon(video):
    """Two eyes at 100 fps, shared by a file's tests."""
    running = Daemon("--source", video, "--source", video, "--loop")
    yield running
    running.kill()


@pytest.fixture(scope="session")
def face_models():
    if not models.installed():
        pytest.skip("needs `gazed models install`")


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """Fails the test on any script error, dialog, or request to another host."""
    context, faults = browser.new_context(viewport={"width": 1366, "height": 768}), []
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("dialog", faults.append)
    context.on(
        "request",
        lambda r: r.url.startswith(("http://127.0.0.1:", "data:", "blob:")) or faults.append(r.url),
    )
    yield context.new_page()
    context.close()
    assert not faults
