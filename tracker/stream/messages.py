"""Messages as frames on the wire."""

from typing import Any, TypeAlias

import msgspec

from tracker.core.errors import InputError
from tracker.stream.topics import NOTIFY

Message: TypeAlias = dict[str, Any]  # one whose fields are open, or that goes to a user as it is

LOOPBACK = "127.0.0.1"
DEFAULT_PORT = 50020
LARGEST_MAP_BYTES = 256 * 1024  # unpacking more would hold up the eyes


def plain(value: Any) -> Any:
    """NumPy's numbers and arrays, without loading NumPy."""
    if hasattr(value, "tolist"):
        return value.tolist()
    raise InputError(f"a message cannot hold a {type(value).__name__}; give numbers, text or lists")


pack = msgspec.msgpack.Encoder(enc_hook=plain).encode


def encode(message: Any) -> list[bytes]:
    """The frames of a map, or of a schema's message, that has a `topic`."""
    topic = message["topic"] if isinstance(message, dict) else message.topic
    return [topic.encode(), pack(message)]


def decode(payload: bytes | memoryview) -> Message | None:
    """The map in a payload, if it is one. Any program can publish, so it may not be."""
    try:
        message = msgspec.msgpack.decode(payload)
    except (msgspec.DecodeError, ValueError, TypeError, RecursionError, OverflowError):
        return None
    return message if isinstance(message, dict) else None


def notification(subject: str, **fields: Any) -> Message:
    return {"topic": NOTIFY + subject, "subject": subject, **fields}


def field_of(fields: Message, name: str, *kinds: type, default: Any = None) -> Any:
    """One field of a request, which must be of one of `kinds`."""
    value = fields.get(name)
    value = default if value is None else value
    if type(value) not in kinds:
        allowed = " or ".join(kind.__name__ for kind in kinds)
        raise InputError(f"`{name}` must be given, as {allowed}")
    return value
