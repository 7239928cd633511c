"""The console in a real browser, on other rigs, and when a rig or a subject fails."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path
from urllib.parse import urlsplit

import cv2
import psutil
import pytest
from playwright.sync_api import expect

from benchmarks.console_tab import running_console
from benchmarks.mjpeg_camera import MjpegCamera
from tests.browsing import LONG, MARKUP, show, visit
from tests.running import GAZED, Daemon, eventually
from tracker import Client, GazedError, read_recording
from tracker.core.targets import Target
from tracker.procedures.displays import cue_for


def test_a_pen_is_cued_by_place_and_a_subject_who_ignores_it_is_refused(page, start):
    daemon = start("--source=sim+ignores=targets", "--eye=right", "--fps=30")
    with running_console(daemon.port) as address, Client(daemon.port) as client:
        client.request("screen.set", width_mm=530, height_mm=300, distance_mm=570)
        visit(page, address + "/#calibrate")
        page.check("#cued")
        page.select_option("[name=points]", "5")
        page.click("#calibration .main")
        expect(page.locator("#cue")).to_have_text("top left")
        expect(page.locator("#verdicts .bad")).to_contain_text("failed", **LONG)
        expect(page.locator("#verdicts")).to_contain_text("Right eye: not calibrated")
        expect(page.locator("#progress")).to_be_hidden()

        show(page, "examine")
        page.select_option("[name=kind]", "strabismus")
        targets = client.messages("status", "target")
        next(targets)
        page.click("#examination .main")
        assert next(each for each in targets if each.get("name"))["name"] == "pen centre"
        page.click("#cancel")
    assert cue_for(Target(-11.2, 7.8, 570, name="check 2")) == "check 2: 11° left, 8° up"


def takes_signals(thread_id):
    """ZeroMQ's threads block them all."""
    return f"SigBlk:\t{0:016}" in Path(f"/proc/{thread_id}/status").read_text()


def test_the_console_stops_whichever_thread_gets_the_signal(start, video):
    daemon = start("--source", video, "--loop", "--fps=30")
    command = [*GAZED, "console", "--no-browser", "--http-port=0"]
    with psutil.Popen([*command, f"--port={daemon.port}"], stdout=subprocess.PIPE) as console:
        try:
            console.stdout.readline()
            time.sleep(1)
            os.kill(max(filter(takes_signals, (t.id for t in console.threads()))), signal.SIGTERM)
            assert console.wait(20) == 0
        finally:
            with contextlib.suppress(psutil.NoSuchProcess):
                console.kill()


def test_a_camera_that_tears_frames_and_is_then_lost(page, start, film):
    jpegs = [cv2.imencode(".jpg", frame)[1].tobytes() for frame, _ in film[:30]]
    jpegs[5] = jpegs[5][:3000]
    with MjpegCamera(jpegs, fps=30) as camera:
        daemon = start("--source", camera.url)
        with running_console(daemon.port) as address, Client(daemon.port) as client:
            client.request("screen.set", width_mm=530, height_mm=300, distance_mm=570)
            visit(page, address + "/#calibrate")
            expect(page.locator("#alarm")).to_contain_text("torn frames")
            page.fill("[name=width_mm]", "900")
            expect(page.locator("#screen-note")).to_contain_text("Press Set")
            page.check("#cued")
            page.click("#calibration .main")
            expect(page.locator("#cue")).to_have_text("top left")
            camera.state = "unplugged"
            expect(page.locator("#verdicts .bad")).to_contain_text("right camera was lost")
            show(page, "health")
            expect(page.locator("#tiles")).to_contain_text("no frames")
            expect(page.locator("#tiles .good")).to_have_count(0)
            assert page.evaluate("Math.max(...traces.data[2].x.filter((x) => x !== null))") < -0.2
            page.set_viewport_size({"width": 700, "height": 400})
            page.mouse.wheel(0, 2000)
            expect(page.locator("#alarm")).to_be_in_viewport()


def test_a_recording_that_fails_is_an_alarm_and_is_flagged_in_review_and_export(page, start, video):
    daemon = start("--source", video, "--loop", "--fps=30")
    with running_console(daemon.port) as address, Client(daemon.port) as client:
        visit(page, address + "/#examine")
        page.fill("[name=title]", "cut")
        page.check("[name=video]")
        page.click("#record .main")
        page.fill("[name=label]", MARKUP)
        page.click("#annotate button")
        path = Daemon.recordings / "cut-000.mcap"
        eventually(lambda: len((r := read_recording(path)).pupils) > 90 and r.annotations, 20)
        for child in psutil.Process(daemon.process.pid).children():
            if "tracker.recording.recorder" in child.cmdline():
                child.kill()
        expect(page.locator("#alarm")).to_contain_text("recording failed: the recorder has died")
        expect(page.locator("#recording-now")).to_be_hidden()
        with pytest.raises(GazedError, match="nothing is being recorded"):
            client.request("recording.mark", label="late")

        entry = page.locator("#recordings tr", has_text="cut-000")
        with page.expect_download() as exported:
            entry.get_by_text("CSV").click()
        assert exported.value.suggested_filename == "cut-000-csv-incomplete.zip"
        entry.get_by_text("Review").click()
        expect(page.locator("#review-flaws")).to_contain_text("unfinished")
        expect(page.locator("#trials")).to_contain_text(MARKUP)
        pictures = set()
        for time_s in ("1.5", "2.5"):
            page.fill("#scrubber input", time_s)
            expect(page.locator("#scrubber output")).to_have_text(f"{time_s}0 s")
            pictures.add(page.locator("#review-frames img").get_attribute("src"))
        assert len(pictures) == 2
        expect(page.locator("#review-traces")).to_contain_text(MARKUP)
        expect(page.locator("#alarm")).to_contain_text("recording failed")


def test_a_surface_is_drawn_on_the_scene(page, start):
    daemon = start("--source=sim", "--scene=sim", "--eye=right", "--fps=20")
    with running_console(daemon.port) as address, Client(daemon.port) as client:
        visit(page, address + "/#scene")
        expect(page.locator("#world")).to_have_attribute("width", "1280")
        box = page.locator("#world").bounding_box()
        for x, y in ((0.3, 0.7), (0.7, 0.7), (0.7, 0.3), (0.3, 0.3)):
            page.mouse.click(box["x"] + x * box["width"], box["y"] + y * box["height"])
        page.fill("#surface [name=title]", "poster")
        page.click("#surface .main")
        expect(page.locator("#surfaces")).to_contain_text("poster")
        assert next(client.messages("surfaces.poster"))["name"] == "poster"


def test_the_page_recovers_from_a_lost_daemon_and_a_lost_console(page, start, video):
    first = start("--source", video, "--loop")
    with running_console(first.port) as address:
        visit(page, address)
        expect(page.locator("#pulse")).to_contain_text("fps")
        show(page, "examine")
        page.click("#record .main")
        expect(page.locator("#recording-now")).to_be_visible()
        (console,) = (
            each for each in psutil.Process().children() if f"--port={first.port}" in each.cmdline()
        )
        console.suspend()
        try:
            expect(page.locator("#alarm")).to_contain_text("nothing here is live")
        finally:
            console.resume()
        expect(page.locator("#alarm")).to_be_hidden()
        first.kill()
        expect(page.locator("#recording-now")).to_be_hidden()
        expect(page.locator("#alarm")).to_contain_text("daemon is not answering")
        start("--source", video, "--loop", port=first.port)
        expect(page.locator("#alarm")).to_be_hidden()
    expect(page.locator("#alarm")).to_contain_text("console has stopped")
    with running_console(first.port, urlsplit(address).port):
        expect(page.locator("#alarm")).to_be_hidden()
