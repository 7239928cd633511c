"""Finding the one face in a picture, or its eyes alone in a close-up, and following it."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tracker.arrays import Bytes, Floats
from tracker.errors import InputError
from tracker.faces.eyes import Eye, Face, between, is_pair, refined
from tracker.faces.networks import Mesh, Networks, Outline
from tracker.faces.patches import Patch, downwards

LEAST_LOGIT, SURE_LOGIT = 3.0, 14.0
BYSTANDER = 0.4  # a face smaller than this share of the largest is in the background
LOOK_FOR_OTHERS, SEARCH_HARD = 30, 30  # once in this many frames
CLOSE_UP_ROUNDS, CLOSE_UP_SUPPORT = 4, 0.45
STRIP = 1.9  # a picture this much wider than high is likelier to show only the eyes
NO_FACE = "no face was found; show both eyes, from the front and in good light"
SEVERAL = "there are several faces; crop the picture to one"


class FaceError(InputError):
    """There is not exactly one face."""


class Placed(NamedTuple):
    """Where the eyes are, roughly."""

    outlines: list[Outline]
    corners: Floats
    patch: Patch | None  # the face's, unless the picture shows too little of it


def _whole(image: Bytes) -> Patch:
    height, width = image.shape[:2]
    return Patch(np.array([width - 1, height - 1]) / 2, np.array([max(width, height), 0.0]))


def _other_views(image: Bytes) -> Iterator[list[Patch]]:
    """For a face that is too large for the detector, too small, or on its side."""
    whole, size = _whole(image), np.array(image.shape[1::-1])
    yield [whole.scaled(1.8)]
    for parts in (2, 4):
        side = whole.side / parts
        stops = (
            np.linspace(side / 2, end - side / 2, math.ceil(1.6 * end / side - 0.6))
            for end in size.clip(side)
        )
        yield [Patch(np.array(at), whole.across / parts) for at in itertools.product(*stops)]
    turned = downwards(whole.across)
    yield [whole._replace(across=across) for across in (turned, -turned, -whole.across)]


def _pairs_of_eyes(image: Bytes) -> Iterator[Floats]:
    """Places that the corners might have if the eyes fill the picture's width."""
    height, width = image.shape[:2]
    for apart, down in itertools.product((0.55, 0.42, 0.68), (0.5, 0.33, 0.67)):
        x = width * (0.5 + apart * np.array([[-0.73, -0.27], [0.73, 0.27]]))
        yield np.stack([x, np.full((2, 2), down * height)], axis=-1)


def _is_plainly_an_eye(eye: Eye) -> bool:
    agreed = math.dist(eye.limbus.centre, eye.outline.iris) < eye.outline.radius / 3
    return agreed and eye.visible and eye.limbus.support > CLOSE_UP_SUPPORT


class Finder:
    """For one run of frames."""

    def __init__(self) -> None:
        self._networks = Networks()
        self.forget()

    def forget(self) -> None:
        self._last: Placed | None = None
        self._frame = -1

    def find(self, image: Bytes) -> Face:
        outlines, corners, _ = self.place(image)
        return refined(image, outlines, corners)

    def place(self, image: Bytes) -> Placed:
        self._frame += 1
        last, self._last = self._last, None
        found = last and self._followed(image, last)
        if not found or self._frame % LOOK_FOR_OTHERS == 0:
            detected = self._detected(image, [_whole(image)])
            found = found or detected
        if not found and (last or self._frame % SEARCH_HARD == 0):
            found = self._searched(image)
        if not found:
            raise FaceError(NO_FACE)
        self._last = found
        return found

    def _followed(self, image: Bytes, last: Placed) -> Placed | None:
        if last.patch:
            return self._meshed(image, self._networks.mesh(image, last.patch))
        return self._settled(image, last.corners, rounds=1, sure=False)

    def _fitted(self, image: Bytes, patch: Patch) -> Mesh:
        return self._networks.mesh(image, self._networks.mesh(image, patch).patch)

    def _meshed(self, image: Bytes, mesh: Mesh) -> Placed | None:
        if mesh.logit < LEAST_LOGIT:
            return None
        # The mesh guesses at what is out of the picture, and that puts its eyes out too.
        reach = mesh.patch.side / 4
        if (
            (mesh.patch.centre < reach)
            | (mesh.patch.centre > np.subtract(image.shape[1::-1], reach))
        ).any():
            return self._settled(image, mesh.corners)
        if not is_pair(mesh.corners, image.shape):
            return None
        return Placed(self._networks.outlines(image, mesh.corners), mesh.corners, mesh.patch)

    def _detected(self, image: Bytes, views: list[Patch]) -> Placed | None:
        faces: list[Placed] = []
        for patch in (patch for view in views for patch in self._networks.faces(image, view)):
            if any(
                math.dist(f.corners.mean(axis=(0, 1)), patch.centre) < patch.side / 3 for f in faces
            ):
                continue
            mesh = self._fitted(image, patch)
            if LEAST_LOGIT < mesh.logit < SURE_LOGIT:  # upside down, it would swap the eyes
                turned = self._fitted(image, patch.scaled(-1))
                mesh = turned if turned.logit > SURE_LOGIT else mesh
            if placed := self._meshed(image, mesh):
                faces.append(placed)
        sizes = [math.hypot(*between(face.corners)) for face in faces]
        if sum(size > BYSTANDER * max(sizes) for size in sizes) > 1:
            raise FaceError(SEVERAL)
        return faces[int(np.argmax(sizes))] if faces else None

    def _searched(self, image: Bytes) -> Placed | None:
        faces = (self._detected(image, views) for views in _other_views(image))
        eyes = (self._settled(image, corners) for corners in _pairs_of_eyes(image))
        ordered = (eyes, faces) if image.shape[1] > STRIP * image.shape[0] else (faces, eyes)
        return next(filter(None, itertools.chain(*ordered)), None)

    def _settled(
        self, image: Bytes, corners: Floats, rounds: int = CLOSE_UP_ROUNDS, sure: bool = True
    ) -> Placed | None:
        """With no face to go by, each eye's outline leads to the next look at it.

        The network outlines whatever it is shown, so to be `sure` takes two clear irises.
        """
        for _ in range(rounds):
            outlines = self._networks.outlines(image, corners)
            corners = np.array([outline.corners for outline in outlines])
        if not is_pair(corners, image.shape):
            return None
        if sure and not all(map(_is_plainly_an_eye, refined(image, outlines, corners).eyes)):
            return None
        return Placed(outlines, corners, None)
