"""One eye's newest frame for the page: the picture, the Hough votes, and hints."""

import base64
import collections
import itertools
import weakref

import cv2
import numpy as np

from tracker.core.arrays import Bytes
from tracker.core.clock import SECOND, now_ns
from tracker.core.errors import InputError
from tracker.core.pupil import NO_PUPIL, Pupil
from tracker.detection import gate, hough, pyramid
from tracker.detection.patterns import PatternSet
from tracker.detection.scan import scan_of
from tracker.detection.simd import TILE
from tracker.detection.tracker import pattern_at
from tracker.stream.client import Client, Connect
from tracker.stream.messages import Message, field_of
from tracker.tools.checkup.picture import measures

WIDEST_PX, HEAT_WIDTH_PX, JPEG_QUALITY = 640, 240, 80
SLOW_NS = SECOND // 6  # the votes and the hints are worked out this often
HINT_FRAMES = 6  # a hint must hold in most of these, so that a blink gives none
NO_PUPIL_HINT = "no pupil; aim the camera at an open eye"
FRAMES_KEPT = 8  # of each tab's, which asks for no more while one is being taught from
_tokens, _on_show = itertools.count(), weakref.WeakValueDictionary[int, Bytes]()


def teach(connect: Connect, fields: Message) -> None:
    """From the very frame that the page showed."""
    if (image := _on_show.get(field_of(fields, "token", int))) is None:
        raise InputError("that picture has gone; mark the pupil again")
    x, y, diameter = (field_of(fields, name, float, int) for name in ("x", "y", "diameter"))
    pixels = pattern_at(image.copy(), x, y, diameter, bright := fields.get("bright") is True)
    with connect(timeout=2) as client:
        client.request(
            "patterns.add", eye=field_of(fields, "eye", int), pixels=pixels.tolist(), bright=bright
        )


def _jpeg(image: Bytes) -> str:
    encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
    return base64.b64encode(encoded.data).decode()


def votes(image: Bytes, patterns: PatternSet, pupil: Pupil) -> Bytes:
    """The best score at each place, of any size of pupil. What the gate shuts out is black."""
    diameter = (pupil.major * pupil.minor) ** 0.5 if pupil.valid else None
    scan = scan_of(image, pyramid.whole_frame(image.shape, diameter), patterns, pupil.bright)
    pixels, histograms, weights = patterns.bank
    passed = gate.gate(scan.canvas, TILE, histograms, scan.query.wanted, scan.query.gate_percent)
    mismatch = hough.accumulate(scan.canvas, pixels, weights, passed, 1) >> 8
    scores = (255 * (1 - mismatch / hough.BLANK)).clip(0, 255).astype(np.uint8)
    shrink = image.shape[1] / HEAT_WIDTH_PX
    size, middle = (HEAT_WIDTH_PX, round(image.shape[0] / shrink)), (TILE - 1) / 2
    layers = []
    for x, y, step, _, _, top in scan.layout.levels:
        to_scores = np.array(
            [[shrink / step, 0, -x / step - middle], [0, shrink / step, top - y / step - middle]]
        )
        layers.append(
            cv2.warpAffine(scores, to_scores, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        )
    return cv2.applyColorMap(np.max(layers, axis=0), cv2.COLORMAP_INFERNO)


class Pictures:
    """One tab's view of one eye."""

    def __init__(self, eye: int) -> None:
        self._eye, self._due_ns = eye, 0
        self._shown = collections.deque[Bytes](maxlen=FRAMES_KEPT)
        self._hints = collections.deque[list[str]](maxlen=HINT_FRAMES)

    def newest(self, client: Client) -> Message:
        frame = client.request("frame.get", eye=self._eye)
        image = np.frombuffer(frame.pop("data"), np.uint8).reshape(frame["height"], frame["width"])
        shrink = min(WIDEST_PX / frame["width"], 1)
        shown = cv2.resize(image, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        frame |= {"eye": self._eye, "jpeg": _jpeg(shown), "token": next(_tokens)}
        self._shown.append(image)
        _on_show[frame["token"]] = image
        if now_ns() >= self._due_ns:
            self._due_ns, pupil = (
                now_ns() + SLOW_NS,
                Pupil(**frame["pupil"]) if frame["pupil"] else NO_PUPIL,
            )
            stored = client.request("patterns.get", eye=self._eye)
            hints = [each.remedy for each in measures(image, pupil) if each.problem]
            self._hints.append(hints + [NO_PUPIL_HINT] * (not pupil.valid))
            counts = collections.Counter(hint for each in self._hints for hint in each)
            frame["hints"] = [hint for hint, count in counts.items() if count > HINT_FRAMES / 2]
            frame["votes"] = _jpeg(votes(image.copy(), PatternSet.from_dict(stored), pupil))
            frame["patterns"] = stored["patterns"]
        return frame
