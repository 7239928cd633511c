"""The real command, in real processes."""

import json
import os
import signal
import subprocess
import sys
import time

import psutil

GAZED = [sys.executable, "-m", "tracker"]


def gazed(*arguments, **options):
    return subprocess.run([*GAZED, *map(str, arguments)], capture_output=True, text=True, **options)


def assert_refused(result, *words):
    assert result.returncode != 0
    assert "Traceback" not in result.stderr
    for word in words:
        assert str(word) in result.stderr


def eventually(condition, seconds=10):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


class Recorder:
    """`gazed record`, once it has begun."""

    def __init__(self, port, path, *arguments, **options):
        command = [*GAZED, "record", f"--port={port}", f"--out={path}", *arguments]
        self.process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
        )
        assert "recording to" in self.process.stderr.readline()

    def stop(self, said=""):
        self.process.send_signal(signal.SIGINT)
        _, errors = self.process.communicate(timeout=20)
        assert (self.process.returncode, errors.partition(";")[0]) == (0, said)


class Daemon:
    recordings = None

    def __init__(self, *arguments, port=0):
        command = [*GAZED, "run", "--json", "--backend=cpu", f"--port={port}", *map(str, arguments)]
        command.insert(len(GAZED) + 1, f"--recordings={self.recordings}")
        self.process = subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        ready = self.process.stdout.readline()
        assert ready, self.process.stderr.read()
        self.port = json.loads(ready)["port"]

    def event_finder(self, client):
        """Its process, once that has started."""
        next(client.messages("fixations", "saccades", silence_s=60))
        children = psutil.Process(self.process.pid).children()
        return next(child for child in children if child.nice() == os.nice(0) + 10)

    def finish(self):
        """Its last status, once it has ended cleanly."""
        out, errors = self.process.communicate(timeout=30)
        self.log = errors.splitlines()
        assert (self.process.returncode, [each for each in self.log if " INFO " not in each]) == (
            0,
            [],
        )
        return json.loads(out)

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        return self.finish()

    def kill(self):
        self.process.kill()
        self.process.communicate()
