"""gazed subscribe"""

import contextlib
import itertools
from typing import Any

import click

from tracker.cli import options
from tracker.stream.samples import PupilSample


def describe(sample: PupilSample) -> str:
    found = (
        f"x {sample.x:7.2f}  y {sample.y:7.2f}  size {sample.major:6.2f}  "
        f"confidence {sample.confidence:.2f}"
    )
    missed = f"  ({sample.missed} missed)" if sample.missed else ""
    return (
        f"eye {sample.eye}  frame {sample.frame_id:6d}  {found if sample.valid else 'no pupil':<50}"
        f"  {sample.latency_ms:5.2f} ms{missed}"
    )


@click.command()
@click.argument("topics", nargs=-1)
@options.eye
@click.option("--count", type=click.IntRange(1), help="Stop after this many.")
@click.option("--latest", is_flag=True, help="Skip to the newest when output falls behind.")
@click.option(
    "--timeout", type=options.Number(0), default=5.0, help="Seconds to wait for a daemon."
)
@options.remote
@options.as_json
def subscribe(
    topics: tuple[str, ...],
    eye: int | None,
    count: int | None,
    latest: bool,
    timeout: float,
    as_json: bool,
    **where: Any,
) -> None:
    """Print the pupils as they come.

    With TOPICS, such as status or notify, print those messages as JSON instead.
    """
    from tracker.stream.client import Client

    with (
        Client(**where, timeout=timeout, stop_at_end=True) as client,
        contextlib.suppress(KeyboardInterrupt),
    ):
        if topics or as_json:
            topics = topics or tuple(client.pupil_topics(eye))
            for message in itertools.islice(client.messages(*topics, latest=latest), count):
                options.print_json(message)
        else:
            for sample in itertools.islice(client.pupils(eye, latest=latest), count):
                click.echo(describe(sample))
