"""The size of eye video."""

from benchmarks import clips
from benchmarks.peers import Setup
from benchmarks.scoring import print_table
from tracker.recording.video import RAW, packed

HOUR_FRAMES = 360_000


def recording(setup: Setup) -> None:
    frames = clips.load(setup.data, "meyedemo-human").frames
    size = sum(len(packed({"format": RAW, "data": frame.tobytes()})["data"]) for frame in frames)
    rows = [["meyedemo-human", f"{size / len(frames) * HOUR_FRAMES / 1e9:.0f}"]]
    print_table("Lossless video of one 640x480 eye at 100 fps", ["", "GB an hour"], rows)
