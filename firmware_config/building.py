"""Compiling the illuminator's firmware and the OptiTrack bridge."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import platformdirs

from firmware_config.rig import RigError

NATIVE = Path(__file__).with_name("native")
BRIDGE_VARIABLE = "GAZED_OPTITRACK_BRIDGE"


def bridge_path() -> Path:
    name = "optitrack-bridge.exe" if sys.platform == "win32" else "optitrack-bridge"
    return Path(os.environ.get(BRIDGE_VARIABLE) or platformdirs.user_data_path("gazed") / name)


def _run(command: list[str | Path], remedy: str, folder: str) -> None:
    if not shutil.which(str(command[0])):
        raise RigError(f"{command[0]} was not found; {remedy}")
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if result.returncode:
        raise RigError(f"{command[0]} failed:\n{result.stdout}{result.stderr}")


def build_firmware(out: Path) -> None:
    """Write the Intel HEX file that avrdude takes."""
    remedy = "install gcc-avr and avr-libc"
    options = ["-mmcu=atmega328p", "-std=gnu99", "-Os", "-Wall", "-Werror"]
    with tempfile.TemporaryDirectory() as folder:
        _run(["avr-gcc", *options, NATIVE / "illuminator.c", "-o", "it.elf"], remedy, folder)
        _run(["avr-objcopy", "-O", "ihex", "it.elf", out.absolute()], remedy, folder)


def build_bridge(sdk: Path) -> Path:
    sdk, out, source = sdk.absolute(), bridge_path().absolute(), NATIVE / "optitrack_bridge.cpp"
    include = sdk / "include"
    if not (include / "cameralibrary.h").is_file():
        raise RigError(f"{sdk} has no include/cameralibrary.h; give the Camera SDK's own folder")
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        if sys.platform != "win32":  # only a stand-in for the SDK works here
            options = ["-std=c++17", "-O2", "-Wall", "-pthread", f"-I{include}"]
            _run(["g++", *options, source, "-o", out], "install g++", folder)
            return out
        libraries = [*sdk.glob("lib/CameraLibrary.lib"), *sdk.glob("lib/CameraLibrary*x64S.lib")]
        if not libraries:
            raise RigError(f"{sdk} has no 64-bit CameraLibrary .lib in lib; install the x64 SDK")
        options = ["/std:c++17", "/O2", "/EHsc", "/MD", f"/I{include}"]
        options += ["/DWIN32", "/DCAMERALIBRARY_IMPORTS"]
        remedy = "install Visual Studio's C++ build tools, and use their x64 command prompt"
        _run(["cl", *options, source, libraries[0], f"/Fe:{out}"], remedy, folder)
    for library in sdk.glob(f"*/{libraries[0].stem}.dll"):
        shutil.copy(library, out.parent)
    return out
