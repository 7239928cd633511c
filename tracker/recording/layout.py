"""What a recording holds. docs/recording.md describes the format."""

from tracker.stream.messages import EVENT_TOPICS

FORMAT_VERSION = 1
LIBRARY = "gazed"
ENCODING = "msgpack"
SUFFIX = ".mcap"
DEFAULT_FOLDER = "~/recordings"
GAP = "recording.gap"

# Everything but pictures, and `surfaces.`, which only repeats the gaze.
TOPICS = (
    "pupil.",
    "gaze.",
    *EVENT_TOPICS.values(),
    "annotation",
    "target",
    "notify.",
    "status",
)


def is_recording(source: object) -> bool:
    return str(source).lower().endswith(SUFFIX)
