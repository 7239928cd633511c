"""What a recording holds. docs/recording.md describes the format."""

FORMAT_VERSION = 1
LIBRARY = "gazed"
ENCODING = "msgpack"
SUFFIX = ".mcap"
DEFAULT_FOLDER = "~/recordings"
GAP = "recording.gap"
OTHER = "other"  # the channel that topics share once there are too many


def is_recording(source: object) -> bool:
    return str(source).lower().endswith(SUFFIX)
