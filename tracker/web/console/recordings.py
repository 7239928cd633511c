"""Starting, marking, listing and exporting recordings."""

import io
import tempfile
import zipfile
from pathlib import Path
from typing import NamedTuple

from tracker.core.errors import InputError
from tracker.exports.export import export
from tracker.recording.layout import DEFAULT_FOLDER, SUFFIX
from tracker.recording.pieces import pieces_of
from tracker.stream.client import Connect
from tracker.stream.messages import Message, field_of, notification
from tracker.web.console.feed import Feed

LISTED_FILES = 200


class Download(NamedTuple):
    data: bytes
    name: str
    warning: str


def newest_in(folder: Path, suffix: str) -> list[Path]:
    files = (path for path in folder.glob(f"*{suffix}") if path.is_file())
    return sorted(files, key=lambda path: -path.stat().st_mtime)[:LISTED_FILES]


def named_in(folder: Path, suffix: str, name: str) -> Path:
    """Only a file that the folder lists, so that no name can lead out of it."""
    if not (found := [path for path in folder.glob(f"*{suffix}") if path.name == name]):
        raise InputError(f"there is no file called {name[:80]}")
    return found[0]


def flaws(finished: bool, damaged_chunks: int) -> list[str]:
    found = ["The recording is unfinished: it is still running, or was cut short."] * (not finished)
    return found + ["Parts of the recording are damaged, and are left out."] * bool(damaged_chunks)


class Recordings:
    def __init__(self, connect: Connect, feed: Feed) -> None:
        self._connect, self._feed = connect, feed

    @property
    def folder(self) -> Path:
        """The daemon's, or its last. A clinic with no rig runs none."""
        recent = list(self._feed.recent)
        return Path(recent[-1]["recordings"]) if recent else Path(DEFAULT_FOLDER).expanduser()

    def path(self, fields: Message) -> Path:
        return named_in(self.folder, SUFFIX, field_of(fields, "file", str))

    def start(self, fields: Message) -> None:
        with self._connect(timeout=12) as client:
            if (status := client.status())["recording"]:
                raise InputError("it is already recording; stop that first")
            name = field_of(fields, "title", str, default="") or status["subject"]
            if fields.get("video") or fields.get("scene_video"):
                wanted = {"record_eye": "video" in fields, "record_world": "scene_video" in fields}
                client.publish(notification("recording.should_start", session_name=name, **wanted))
            elif (reply := client.command(f"R {name}")) != "OK":
                raise InputError(reply)

    def stop(self, _: Message) -> None:
        with self._connect(timeout=2) as client:
            client.command("r")

    def listed(self, _: Message) -> list[Message]:
        stats = ((path.name, path.stat()) for path in newest_in(self.folder, SUFFIX))
        return [
            {"file": name, "bytes": stat.st_size, "time": stat.st_mtime} for name, stat in stats
        ]

    def export(self, fields: Message) -> Download:
        path, packed = self.path(fields), io.BytesIO()
        form = "bids" if fields.get("format") == "bids" else "csv"
        with tempfile.TemporaryDirectory() as folder:
            summary = export(pieces_of(path), form, Path(folder), path.stem)
            warning = " ".join(flaws(summary["finished"], summary["damaged_chunks"]))
            with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                for file in Path(folder).rglob("*.*"):
                    archive.write(file, file.relative_to(folder))
                if warning:
                    archive.writestr("INCOMPLETE.txt", warning)
        name = f"{path.stem}-{form}{'-incomplete' * bool(warning)}.zip"
        return Download(packed.getvalue(), name, warning)
