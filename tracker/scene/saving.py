"""Keeping a lens or surfaces in a rig file."""

from pathlib import Path

from firmware_config.rig import RigError
from firmware_config.rig_file import load_rig, with_scene_fields
from firmware_config.scene import Scene
from tracker.core.errors import InputError
from tracker.core.outputs import SHARED_FILE, atomic_write


def save_in_rig(path: Path, scene: Scene, *keys: str) -> None:
    try:
        text = with_scene_fields(path, scene, *keys)
    except RigError as error:
        raise InputError(str(error)) from None
    with atomic_write(path.resolve(), path.stat().st_mode & SHARED_FILE) as draft:
        draft.write_text(text, "utf-8")
        try:
            load_rig(draft)
        except RigError as error:
            raise InputError(str(error).replace(str(draft), f"{path} is unchanged")) from None
