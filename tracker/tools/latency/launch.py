"""A daemon in a process of its own, for the length of a measurement."""

import contextlib
import json
import subprocess
import sys
from collections.abc import Iterator

from tracker.core.errors import GazedError


@contextlib.contextmanager
def private_daemon(arguments: list[str], port: int = 0) -> Iterator[int]:
    """Run `gazed run` with `arguments`, and give its port once it is streaming."""
    # -P keeps the current folder off the import path, where a user's tracker.py may lie.
    command = [sys.executable, "-P", "-m", "tracker", "run", "--json", f"--port={port}"]
    command += ["--no-wait", "--quiet", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as daemon:
        try:
            ready = daemon.stdout and daemon.stdout.readline()
            if not ready:
                raise GazedError("the daemon did not start, for the reason above")
            yield json.loads(ready)["port"]
        finally:
            daemon.terminate()
            daemon.communicate()
