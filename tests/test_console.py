"""The console in a real browser, against a real daemon."""

import contextlib
import http.client
import json
import re
import shutil
import time
import zipfile
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from benchmarks.console_tab import running_console
from tests.running import Daemon, eventually
from tracker import Client, read_recording

MARKUP = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=20_000)
LONG = {"timeout": 120_000}


@pytest.fixture(scope="module")
def patient():
    daemon = Daemon("--source", "sim:palsy:left:0.5", "--fps", 50)
    yield daemon
    daemon.kill()


@pytest.fixture(scope="module")
def address(patient):
    with running_console(patient.port) as address:
        yield address


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, address):
    """Fails the test on any script error, dialog, or request to another host."""
    context, faults = browser.new_context(viewport={"width": 1366, "height": 768}), []
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("dialog", faults.append)
    context.on(
        "request",
        lambda r: r.url.startswith(("http://127.0.0.1:", "data:", "blob:")) or faults.append(r.url),
    )
    page = context.new_page()
    page.goto(address)
    yield page
    context.close()
    assert not faults


def show(page, view):
    page.click(f"[role=tab][data-view={view}]")


def drag(page, locator, start, end):
    box = locator.bounding_box()
    page.mouse.move(box["x"] + start[0] * box["width"], box["y"] + start[1] * box["height"])
    page.mouse.down()
    page.mouse.move(box["x"] + end[0] * box["width"], box["y"] + end[1] * box["height"], steps=4)
    page.mouse.up()


def test_setting_up_teaching_and_health(page, patient):
    eye = page.locator("[data-eye='0']")
    expect(eye.locator(".votes")).to_have_attribute("src", re.compile("^data:"), **LONG)
    with Client(patient.port) as client:
        drag(page, eye.locator(".picture"), (0.1, 0.1), (0.9, 0.9))
        region = eventually(lambda: client.request("frame.get")["region"])
        assert region == pytest.approx([64, 48, 512, 384], abs=3)
        eye.get_by_text("Whole picture").click()
        eventually(lambda: not client.request("frame.get")["region"])
        page.keyboard.press("2")
        tiles = eye.locator(".patterns li")
        tiles.last.get_by_text("Remove").click()
        with page.expect_download() as saved:
            eye.get_by_text("Save the set").click()
        stored = json.loads(saved.value.path().read_text())
        stored["patterns"] = [stored["patterns"][0] | {"name": MARKUP}, *stored["patterns"][1:]]
        eye.locator("[type=file]").set_input_files(
            {
                "name": "a.json",
                "mimeType": "application/json",
                "buffer": json.dumps(stored).encode(),
            }
        )
        expect(eye.locator(".patterns")).to_contain_text(MARKUP[:10])
    page.keyboard.press("3")
    expect(page.locator("#tiles")).to_contain_text("p99, of 20 ms")
    expect(page.locator("#traces .scatterlayer path").first).to_be_attached()


def test_a_whole_examination(page, patient):
    page.fill("#subject input", MARKUP)
    page.keyboard.press("Enter")
    show(page, "calibrate")
    for name, value in {"width_mm": "530", "height_mm": "300", "distance_mm": "570"}.items():
        page.fill(f"[name={name}]", value)
    page.keyboard.press("Enter")
    expect(page.locator("#notice")).to_have_text("The screen is set.")
    page.select_option("[name=points]", "5")
    with page.context.expect_page() as opened:
        page.click("#calibration .main")
    expect(opened.value.locator("#words")).to_contain_text("Space")
    opened.value.keyboard.press(" ")
    expect(opened.value.locator("#target")).to_be_visible()
    expect(page.locator("#verdicts")).to_contain_text("Right eye: accuracy 0.", **LONG)

    show(page, "examine")
    page.fill("[name=title]", "visit")
    page.click("#record button")
    expect(page.locator("#recording-now")).to_be_visible()
    page.fill("[name=label]", MARKUP)
    page.click("#annotate button")
    page.fill("[name=repeats]", "2")
    page.click("#examination .main")
    expect(page.locator("#finding")).to_contain_text("The left eye shows", **LONG)
    page.click("#record button")
    expect(page.locator("#recording-now")).to_be_hidden()
    with page.context.expect_page() as report:
        page.click("#report")
    expect(report.value.locator("body")).to_contain_text(f"subject {MARKUP}")
    report.value.close()

    whole = page.input_value("#stretch [name=from]")
    drag(page, page.locator("#examined"), (0.4, 0.5), (0.8, 0.5))
    expect(page.locator("#stretch [name=from]")).not_to_have_value(whole)
    with page.expect_download() as exported:
        page.locator("tr", has_text="visit-000").get_by_text("CSV").click()
    assert "gaze_positions.csv" in zipfile.ZipFile(exported.value.path()).namelist()
    assert (
        read_recording(Daemon.recordings / "visit-000.mcap").annotations[0].message["label"]
        == MARKUP
    )


def test_a_dropped_photo_is_examined(page, data, face_models):
    show(page, "examine")
    page.select_option("[name=kind]", "strabismus")
    page.set_input_files("#drop input", data / "faces/london/images/001_03.jpg")
    expect(page.locator("#finding")).to_have_text("No manifest deviation was found.")
    expect(page.locator("#photo")).to_be_visible()


def test_the_page_recovers_from_a_lost_daemon_and_a_lost_console(page, start, video):
    first = start("--source", video, "--loop")
    with running_console(first.port) as address:
        page.goto(address)
        expect(page.locator("#pulse")).to_contain_text("fps")
        first.kill()
        expect(page.locator("#alarm")).to_contain_text("daemon is not answering")
        start("--source", video, "--loop", port=first.port)
        expect(page.locator("#alarm")).to_be_hidden()
    expect(page.locator("#alarm")).to_contain_text("console has stopped")
    with running_console(first.port, urlsplit(address).port):
        expect(page.locator("#alarm")).to_be_hidden()


def status_of(address, path, headers):
    connection = http.client.HTTPConnection(urlsplit(address).netloc, timeout=10)
    with contextlib.closing(connection):
        connection.request("POST", path, b"{}", headers)
        return connection.getresponse().status


def test_a_foreign_host_or_origin_is_refused(address):
    assert status_of(address, "/do/cancel", {"Origin": address}) == 200
    for headers in (
        {"Host": "example.test"},
        {"Origin": "http://example.test"},
        {"Origin": "null"},
    ):
        assert status_of(address, "/do/cancel", headers) == 403
    for path in ("/live", "/target/socket"):
        with pytest.raises(InvalidStatus):
            connect(address.replace("http", "ws") + path, origin="http://example.test", proxy=None)


def test_an_oversized_upload_is_refused_before_it_is_sent(address):
    assert status_of(address, "/upload?kind=palsy", {"Content-Length": str(10**9)}) == 400


def test_a_slow_tab_gets_the_newest_frame_and_no_backlog(address):
    with connect(address.replace("http", "ws") + "/live", max_size=None, proxy=None) as socket:

        def pictures():
            socket.send(json.dumps({"pictures": True}))
            return json.loads(socket.recv())["pictures"]

        eventually(lambda: len(pictures()) == 2, 30)  # once the console has heard a status
        time.sleep(1)
        with pytest.raises(TimeoutError):
            socket.recv(0.2)
