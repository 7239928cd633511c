"""Writing files so that a failure costs the user nothing."""

import contextlib
import itertools
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tracker.core.errors import InputError

LONGEST_NAME = 60
# What is known of a subject is its owner's alone. The umask can only take more away.
PRIVATE_FILE, PRIVATE_FOLDER, SHARED_FILE = 0o600, 0o700, 0o666


def refuse_existing(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file")
    if path.exists() and (path.stat().st_size or not path.is_file()):
        raise InputError(f"{path} already exists; choose another name, or remove it first")


def refuse_foreign(path: Path, header: str) -> None:
    """Let only a table that the same command wrote be replaced."""
    if path.is_file():
        with contextlib.suppress(OSError), path.open(errors="replace") as file:
            if file.readline(len(header) + 2).rstrip() == header:
                return
    refuse_existing(path)


def make_folder(folder: Path) -> None:
    """With any parents that are missing. Their names may be subjects', so they are private."""
    for each in (*reversed(folder.parents), folder):
        if not each.is_dir():
            each.mkdir(PRIVATE_FOLDER, exist_ok=True)


def refuse_unwritable(folder: Path) -> None:
    try:
        make_folder(folder)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"cannot write in {folder}: {error.strerror}; choose another") from None


def unused_name(folder: Path, stem: str, suffix: str, *siblings: str) -> Path:
    """A numbered name that is free with each of the suffixes."""
    names = (folder / f"{stem}-{number:03d}{suffix}" for number in itertools.count())
    return next(
        path
        for path in names
        if not any(os.path.lexists(path.with_suffix(end)) for end in (suffix, *siblings))
    )


def file_stem(text: str) -> str:
    """What is safe in a file's name, of text that anyone may have sent."""
    return re.sub(r"[^\w-]+", "_", text)[:LONGEST_NAME].strip("_-")


@contextlib.contextmanager
def atomic_write(path: Path, mode: int = PRIVATE_FILE) -> Iterator[Path]:
    """A path to write to, which takes the name `path` only if the block succeeds."""
    draft = path.with_name(f".{os.urandom(6).hex()}{path.suffix}")
    try:
        make_folder(path.parent)
        draft.touch(mode)
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}; choose another place") from None


def distinct_names(inputs: list[Path]) -> list[str]:
    """A name for each input's result."""
    paths = [Path(os.path.normpath(path.absolute())) for path in inputs]
    # Recordings are often all called eye0.mp4, so add as many parent folders as it takes.
    for last in ([path.stem for path in paths], [path.name for path in paths]):
        for depth in range(max(len(path.parts) for path in paths)):
            names = [
                "-".join([*path.parent.parts[1:][::-1][:depth][::-1], name])
                for path, name in zip(paths, last, strict=True)
            ]
            if len({name.lower() for name in names}) == len(names):
                return names
    raise InputError("the same input is given twice; give each once")


def as_text(value: Any) -> Any:
    """A cell that a spreadsheet will not run as a formula."""
    if value is None or isinstance(value, int | float):
        return value
    text = str(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
