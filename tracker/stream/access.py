"""Who may reach the daemon from another machine."""

import ipaddress
from dataclasses import dataclass
from pathlib import Path

import zmq
import zmq.auth

from tracker.core.errors import InputError

SERVER, CLIENT = "server", "client"


@dataclass(frozen=True)
class Access:
    """An address to listen on besides loopback. It needs `keys`, `allowed` or both."""

    address: str
    keys: Path | None = None
    allowed: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not self.keys and not self.allowed:
            raise InputError(
                "--listen needs --keys (see `gazed keys`) or --allow, to keep others out"
            )
        for address in (self.address, *self.allowed):
            try:
                if ipaddress.IPv4Address(address).is_unspecified:
                    raise ValueError
            except ValueError:
                raise InputError(
                    f"{address} is not one machine's IPv4 address; give such a one"
                ) from None


def make_keys(folder: Path) -> None:
    """A folder for the daemon's machine and one for its clients, readable only by their owner."""
    try:
        folder.mkdir(0o700, parents=True)
        for side, other in ((SERVER, CLIENT), (CLIENT, SERVER)):
            for each in (side, other):
                (folder / each).mkdir(0o700, exist_ok=True)
            public, secret = zmq.auth.create_certificates(folder / side, side)
            Path(secret).chmod(0o600)
            Path(public).rename(folder / other / Path(public).name)
    except OSError as error:
        raise InputError(f"cannot make {folder}: {error.strerror}; name a new folder") from None


def read_keys(folder: Path, side: str) -> tuple[bytes, bytes, bytes]:
    """Our public and secret keys, and the other side's public one."""
    other = CLIENT if side == SERVER else SERVER
    folder = folder / side if (folder / side).is_dir() else folder
    try:
        public, secret = zmq.auth.load_certificate(folder / f"{side}.key_secret")
        theirs, _ = zmq.auth.load_certificate(folder / f"{other}.key")
    except (OSError, ValueError):
        secret = None
    if not secret:
        raise InputError(f"{folder} does not hold the {side}'s keys; make them with `gazed keys`")
    return public, secret, theirs
