"""The task pages' own commands and examples, and the reference's completeness."""

import gzip
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.running import gazed
from tracker.cli import main
from tracker.exports import bids, pupil_csv, surface_tables
from tracker.traces.trials import MEASURES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/**/*.md")]


def commands_under(page, heading):
    """The first block of commands after a heading."""
    text = (ROOT / "docs" / "tasks" / page).read_text().partition(f"# {heading}\n")[2]
    block = re.search(r"```sh\n(.*?)```", text, re.S)[1].replace("\\\n", "")
    return [shlex.split(line, comments=True)[1:] for line in block.splitlines()]


def run_all(commands, folder, *more):
    for arguments in commands:
        result = gazed(*arguments, *more, cwd=folder)
        assert result.returncode == 0, (arguments, result.stderr)


def test_first_run(start, tmp_path):
    port = start("--source=sim", "--eye=right", "--fps=60").port
    *live, report = commands_under("first-run.md", "4. Calibrate and record")
    for arguments in live:
        more = ["--display=terminal", "--points=5"] * (arguments[0] == "calibrate")
        run_all([arguments], tmp_path, f"--port={port}", *more)
    run_all([report], tmp_path)
    assert "P01" in (tmp_path / "p01.html").read_text()


def test_old_videos_and_other_trackers(video, data, tmp_path):
    shutil.copy(video, tmp_path / "eye.avi")
    run_all(commands_under("old-files.md", "An eye video"), tmp_path)
    (tmp_path / "s01.asc").write_bytes(
        gzip.decompress((data / "others/eyelink/mono500.asc.gz").read_bytes())
    )
    run_all(commands_under("old-files.md", "Another tracker's file"), tmp_path)
    assert (tmp_path / "eye" / "gaze_positions.csv").stat().st_size > 10_000
    assert len((tmp_path / "trials.csv").read_text().splitlines()) > 1


def test_a_pupil_capture_recording(data, tmp_path):
    shutil.copytree(data / "others" / "pupil-core-reading", tmp_path / "000")
    run_all(commands_under("pupil-capture.md", "Your recordings"), tmp_path)
    assert (tmp_path / "export" / "pupil_positions.csv").stat().st_size > 10_000


def test_confirming_latency(daemon, tmp_path):
    (arguments,) = commands_under("latency.md", "Measure it")
    told = gazed(*arguments, f"--port={daemon.port}", "--seconds=1", cwd=tmp_path)
    assert "frame to subscriber" in told.stdout  # whether it passes is the machine's affair
    assert (tmp_path / "latency.html").exists()


def test_asyncio(daemon):
    example = [sys.executable, ROOT / "examples" / "with_asyncio.py", str(daemon.port)]
    assert subprocess.check_output(example, text=True).count("°,") == 100


def test_another_language(daemon):
    if not ((modules := Path(sys.prefix, "node_modules")) / "zeromq").exists():
        pytest.skip("needs `npm install --prefix .venv zeromq @msgpack/msgpack`")
    example = ["node", ROOT / "examples" / "subscribe.cjs", str(daemon.port)]
    printed = subprocess.check_output(
        example, text=True, env=os.environ | {"NODE_PATH": str(modules)}
    )
    assert printed.count("°,") == 100


def test_every_exported_column_is_defined():
    text = "".join((ROOT / "docs" / page).read_text() for page in ("columns.md", "trials.md"))
    defined = [re.escape(name).replace("\\*", ".*") for name in re.findall(r"`([\w*]+)`", text)]
    surfaces = (value for name, value in vars(surface_tables).items() if name.endswith("_HEADER"))
    headers = [*pupil_csv.HEADERS.values(), *surfaces, MEASURES, bids.COLUMNS, bids.GAZE_COLUMNS]
    columns = {name for header in headers for name in header}
    assert {name for name in columns if not re.fullmatch("|".join(defined), name)} == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_commands_exist(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text := page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}
    for name, rest in re.findall(
        r"^gazed (\w+)([^#\n&]*)", "".join(re.findall(r"```sh(.*?)```", text, re.S)), re.M
    ):
        command = main.get_command(None, name)
        command = getattr(command, "commands", {}).get([*rest.split(), ""][0], command)
        known = {option for each in command.params for option in each.opts + each.secondary_opts}
        assert set(re.findall(r"--[\w-]+", rest)) <= known, name
