"""The console in a real browser, against a real daemon."""

import contextlib
import http.client
import json
import re
import subprocess
import sys
import time
import zipfile
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from benchmarks.console_tab import running_console
from tests.browsing import LONG, MARKUP, drag, show, visit
from tests.running import Daemon, eventually
from tracker import Client, read_recording
from tracker.stream.messages import notification


@pytest.fixture(scope="module")
def patient():
    daemon = Daemon("--source", "sim:palsy:left:0.5", "--fps", 50)
    yield daemon
    daemon.kill()


@pytest.fixture(scope="module")
def address(patient):
    with running_console(patient.port) as address:
        yield address


@pytest.fixture
def page(page, address):
    visit(page, address)
    return page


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
        expect(tiles.last).to_contain_text("uses")
        before = {each["id"] for each in client.request("patterns.get")["patterns"]}
        eye.locator(".patterns button:visible", has_text="Remove").first.dblclick()
        expect(eye.locator(".patterns li:empty")).to_have_count(1)
        assert len(before - {e["id"] for e in client.request("patterns.get")["patterns"]}) == 1
        expect(eye.locator(".patterns")).to_contain_text("Protected")

        def taught():
            return sum(e["name"] == "taught" for e in client.request("patterns.get")["patterns"])

        eye.locator(".picture").click()
        eye.locator(".picture").click(button="right")
        expect(eye.get_by_text("Teach this")).to_be_hidden()
        drag(page, eye.locator(".picture"), (0.5, 0.5), (0.6, 0.5))
        shown = eye.locator(".picture").get_attribute("data-frames")
        time.sleep(0.5)
        assert (eye.locator(".picture").get_attribute("data-frames"), taught()) == (shown, 0)
        eye.get_by_text("Teach this").click()
        eventually(lambda: taught() == 1)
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
    expect(page.locator("#tiles")).to_contain_text("Left eye: latency p99, last second")
    expect(page.locator("#traces .scatterlayer path").first).to_be_attached()


def test_nothing_acts_on_the_daemon_before_its_state_has_come(page):
    page.route_web_socket("**/live", lambda unanswered: None)
    page.reload()
    assert page.evaluate("[...document.querySelectorAll('.live')].every((part) => part.inert)")


def test_a_whole_examination(page, patient):
    page.fill("#subject input", MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator("#wearer")).to_have_text(MARKUP)
    show(page, "calibrate")
    for name, value in {"width_mm": "527.5", "height_mm": "300", "distance_mm": "570"}.items():
        page.fill(f"[name={name}]", value)
    page.keyboard.press("Enter")
    expect(page.locator("#notice")).to_have_text("The screen is set.")
    page.select_option("[name=points]", "5")
    with page.context.expect_page() as opened:
        page.click("#calibration .main")
    expect(opened.value.locator("#words")).to_contain_text("Space")
    expect(page.locator("#cue")).to_contain_text("press Space in it")
    opened.value.keyboard.press(" ")
    expect(opened.value.locator("#target")).to_be_visible()
    expect(page.locator("#verdicts")).to_contain_text("Right eye: accuracy 0.", **LONG)

    # A target is redone even after a stop, but not on another screen.
    page.click("#redo button")
    expect(opened.value.locator("#target")).to_be_visible()
    page.click("#cancel")
    expect(opened.value.locator("#target")).to_be_hidden()
    expect(page.locator("#progress")).to_be_hidden()
    with page.expect_response("**/do/redo", **LONG) as redone:
        page.click("#redo button")
    assert redone.value.ok
    expect(page.locator("#redo")).to_be_visible()
    page.fill("[name=distance_mm]", "571")
    page.keyboard.press("Enter")
    expect(page.locator("#redo")).to_be_hidden()

    show(page, "examine")
    page.fill("[name=title]", "visit")
    page.dblclick("#record .main")
    expect(page.locator("#recording-now")).to_be_visible()
    page.fill("[name=label]", MARKUP)
    page.click("#annotate button")
    page.fill("[name=repeats]", "2")
    page.click("#examination .main")
    expect(page.locator("#finding")).to_contain_text("The left eye shows", **LONG)
    page.click("#stop-recording")
    expect(page.locator("#recording-now")).to_be_hidden()
    assert len(list(Daemon.recordings.glob("visit-*"))) == 1
    with page.context.expect_page() as report:
        page.click("#report")
    expect(report.value.locator("body")).to_contain_text(f"Subject{MARKUP}")
    report.value.close()

    whole = page.input_value("#stretch [name=from]")
    drag(page, page.locator("#examined"), (0.4, 0.5), (0.8, 0.5))
    expect(page.locator("#stretch [name=from]")).not_to_have_value(whole)
    with page.expect_download() as exported:
        page.locator("#recordings tr", has_text="visit-000").get_by_text("CSV").click()
    assert "gaze_positions.csv" in zipfile.ZipFile(exported.value.path()).namelist()
    assert (
        read_recording(Daemon.recordings / "visit-000.mcap").annotations[0].message["label"]
        == MARKUP
    )

    # The same name again asks first. Another, from anywhere, clears all that was the last one's.
    page.fill("#subject input", MARKUP)
    page.keyboard.press("Enter")
    page.get_by_role("dialog").get_by_text("Cancel").click()
    expect(page.locator("#whose")).to_contain_text(MARKUP)
    with Client(patient.port) as client:
        assert client.status()["eyes"][0]["calibrated"]
        client.request("subject.set", id="NEXT")
        expect(page.locator("#wearer")).to_have_text("NEXT")
        expect(page.locator("#finding")).to_contain_text("Run an examination")
        show(page, "calibrate")
        expect(page.locator("#verdicts")).to_contain_text("Right eye: not calibrated")
        client.request("subject.set", id=MARKUP)
    page.click("#load-calibration")
    expect(page.locator("#verdicts")).to_contain_text("Right eye: accuracy 0.")
    expect(page.locator("#validation .scatterlayer path").first).to_be_attached()


def test_each_dropped_file_is_examined_and_its_report_outlives_the_console(
    page, patient, data, face_models
):
    show(page, "examine")
    expect(page.locator("[name=kind]")).to_have_value("palsy")
    page.set_input_files(
        "#drop input", [data / "gaze/costa2020.csv", data / "faces/london/images/001_03.jpg"]
    )
    expect(page.locator("#finding")).to_have_text("No manifest deviation was found.")
    expect(page.locator("#photo")).to_be_visible()
    expect(page.locator("#dropped .bad")).to_contain_text("costa2020.csv")
    with running_console(patient.port) as another:
        page.goto(another + "/#examine")
        with page.context.expect_page() as report:
            page.locator("#reports a", has_text="001_03").click()
        expect(report.value.locator("h1")).to_have_text("Eye alignment")


def test_a_typed_name_is_not_the_subject(page, patient):
    with Client(patient.port) as client:
        client.request("subject.set", id="A very long name, shown in full")
    page.fill("#subject input", "B")
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    expect(page.locator("#subject input")).to_have_value("")
    expect(page.locator("#wearer")).to_have_text("A very long name, shown in full")


def test_a_refused_value_does_not_stay(page):
    crop = page.locator("[data-eye='0'] [name=region]")
    expect(page.locator("[data-eye='0'] .votes")).to_have_attribute("src", re.compile("^data:"))
    crop.fill("0 0 9000 9000")
    crop.press("Enter")
    expect(page.locator("#notice")).to_contain_text("within the 640x480")
    expect(crop).to_have_value("")


def test_the_target_page_never_flashes_more_than_three_times_a_second(page, address, patient):
    page.goto(address + "/target/")
    page.evaluate("""() => {
        window.flashes = [];
        const root = document.documentElement;
        const lit = () => root.style.background.includes("255") && flashes.push(performance.now());
        new MutationObserver(lit).observe(root, {attributeFilter: ["style"]});
    }""")
    with Client(patient.port) as client:
        heard = client.messages("status", "notify.display.state")
        while "page" not in (state := next(heard)):
            client.publish(notification("display.wanted"))
        for step in range(40):
            client.publish(
                notification("display.show", page=state["page"], text="", brightness=step % 2)
            )
            time.sleep(0.04)
        stripes = {"period": 0.2, "hz": 50}
        client.publish(notification("display.show", page=state["page"], text="", stripes=stripes))
    expect(page.locator("#stripes")).to_be_visible()
    assert page.evaluate("document.getAnimations()[0].effect.getTiming().duration") > 333
    flashes_ms = page.evaluate("flashes")
    assert len(flashes_ms) > 1
    assert np.diff(flashes_ms).min() > 300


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


def test_the_web_page_example_shows_gaze(page, patient):
    example = [
        sys.executable,
        Path(__file__).parents[1] / "examples/web_page.py",
        str(patient.port),
    ]
    with subprocess.Popen(example, stdout=subprocess.PIPE, text=True) as served:
        try:
            page.goto(served.stdout.readline().split()[-1])
            expect(page.locator("h1")).to_contain_text("°,")
        finally:
            served.terminate()
