"""Writing files so that a failure costs the user nothing."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from tracker.errors import InputError


def refuse_existing(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file")
    if path.exists() and (path.stat().st_size or not path.is_file()):
        raise InputError(f"{path} already exists; choose another name, or remove it first")


@contextlib.contextmanager
def whole_or_not_at_all(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the name `path` only if the block succeeds."""
    draft = path.with_name(f".{path.stem}.{os.getpid()}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.touch()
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
