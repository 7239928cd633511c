"""What a recording holds. docs/recording.md describes the format."""

FORMAT_VERSION = 1
LIBRARY = "gazed"
ENCODING = "msgpack"
SUFFIX = ".mcap"
GAP = "recording.gap"

# Everything but pictures.
TOPICS = (
    "pupil.",
    "gaze.",
    "blinks",
    "fixations",
    "surfaces.",
    "annotation",
    "target",
    "notify.",
    "status",
)


def is_recording(source: object) -> bool:
    return str(source).lower().endswith(SUFFIX)
