import itertools
import time

import numpy as np
import pytest

from tracker import InputError
from tracker.core.clock import now_ns
from tracker.sources.paced import PacedSource, Timeline

IMAGE = np.zeros((4, 4), np.uint8)


def source_of(images, fps):
    source = PacedSource("test", ((image, 1 / fps) for image in images), fps, Timeline())
    source.wait_until_ready()
    return source


def test_no_frame_comes_before_it_is_due():
    source = source_of([IMAGE] * 20, 200)
    frames = [(frame, now_ns()) for frame in iter(source.read, None)]
    assert all(frame.capture_ns <= read_ns for frame, read_ns in frames)
    (first, _), (last, _) = frames[0], frames[-1]
    assert last.frame_id == 19
    assert last.capture_ns - first.capture_ns == (19 - first.frame_id) * 5_000_000


def test_a_slow_decoder_slips_instead_of_falling_ever_further_behind():
    source = source_of((time.sleep(0.005) or IMAGE for _ in range(200)), 2000)
    ages_ms = [(now_ns() - frame.capture_ns) / 1e6 for frame in iter(source.read, None)]
    assert np.median(ages_ms[-50:]) < 100  # it would be 700 with no slipping


def test_a_decoders_error_comes_after_its_good_frames():
    def images():
        yield IMAGE
        raise InputError("broken")

    source = source_of(images(), 100)
    assert source.read().frame_id == 0
    with pytest.raises(InputError, match="broken"):
        source.read()


def test_a_closed_source_ends():
    source = source_of(itertools.repeat(IMAGE), 0.1)
    source.read()
    source.close()
    assert source.read() is None
