"""Finding the one face in a picture, or its eyes alone in a close-up, and following it."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tracker.core.arrays import Bytes, Floats
from tracker.core.errors import InputError
from tracker.faces.anchors import Anchor, strays
from tracker.faces.eyes import Eye, between, is_pair, refined
from tracker.faces.networks import Mesh, Networks, Outline
from tracker.faces.patches import Patch, downwards

LEAST_LOGIT, SURE_LOGIT = 3.0, 14.0
WIDE_OPEN, SHRUNKEN = 0.24, 0.6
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
        self._anchors, self._frame, self._lost = [Anchor(0), Anchor(1)], -1, False

    def place(self, image: Bytes) -> Placed:
        self._frame += 1
        last, was_lost, self._lost = self._last, self._lost, True
        carried = self._carried(image, last) if last and not last.patch else None
        found = (
            self._meshed(image, self._networks.mesh(image, last.patch))
            if last and last.patch
            else None
        )
        if was_lost or not (found or carried) or self._frame % LOOK_FOR_OTHERS == 0:
            detected = self._detected(image, [_whole(image)], LEAST_LOGIT)
            found = found or detected
        if not (found or carried) and (not was_lost or self._frame % SEARCH_HARD == 0):
            found = self._searched(image)
        if not (placed := carried or (found and self._steadied(image, found))):
            raise FaceError(NO_FACE)
        self._last, self._lost = placed, False
        return placed

    def _steadied(self, image: Bytes, found: Placed) -> Placed:
        each = zip(self._anchors, found.corners, found.outlines, strict=True)
        corners = [
            anchor.steady(image, rough, outline.opening > WIDE_OPEN)
            for anchor, rough, outline in each
        ]
        return found._replace(corners=np.array(corners))

    def _carried(self, image: Bytes, last: Placed) -> Placed | None:
        """Led by its own corners, the iris network would run off after an eye that looks aside."""
        each = zip(self._anchors, last.corners, last.outlines, strict=True)
        held = [
            anchor.carry(image, before, outline.opening > WIDE_OPEN)
            for anchor, before, outline in each
        ]
        if any(eye is None for eye in held) or not is_pair(corners := np.array(held), image.shape):
            return None
        outlines = self._networks.outlines(image, corners)
        adrift = all(strays(outlines[eye].corners, corners[eye]) for eye in (0, 1))
        return None if adrift else Placed(outlines, corners, None)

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
            if settled := self._settled(image, mesh.corners):
                return settled
            if mesh.logit < SURE_LOGIT:
                return None
        if not is_pair(mesh.corners, image.shape):
            return None
        return Placed(self._networks.outlines(image, mesh.corners), mesh.corners, mesh.patch)

    def _detected(self, image: Bytes, views: list[Patch], least_logit: float) -> Placed | None:
        faces: list[Placed] = []
        for patch in (patch for view in views for patch in self._networks.faces(image, view)):
            if any(
                math.dist(f.corners.mean(axis=(0, 1)), patch.centre) < patch.side / 2 for f in faces
            ):
                continue
            mesh = self._fitted(image, patch)
            if mesh.logit < SURE_LOGIT:  # perhaps it is upside down, which would swap the eyes
                turned = self._fitted(image, patch.scaled(-1))
                mesh = turned if turned.logit > SURE_LOGIT else mesh
            same_face = mesh.patch.side > SHRUNKEN * patch.side
            if same_face and mesh.logit > least_logit and (placed := self._meshed(image, mesh)):
                faces.append(placed)
        sizes = [math.hypot(*between(face.corners)) for face in faces]
        if sum(size > BYSTANDER * max(sizes) for size in sizes) > 1:
            raise FaceError(SEVERAL)
        return faces[int(np.argmax(sizes))] if faces else None

    def _searched(self, image: Bytes) -> Placed | None:
        faces = (self._detected(image, views, SURE_LOGIT) for views in _other_views(image))
        eyes = (self._settled(image, corners) for corners in _pairs_of_eyes(image))
        ordered = (eyes, faces) if image.shape[1] > STRIP * image.shape[0] else (faces, eyes)
        return next(filter(None, itertools.chain(*ordered)), None)

    def _settled(self, image: Bytes, corners: Floats) -> Placed | None:
        """With no face to go by, each eye's outline leads to the next look at it.

        The network outlines whatever it is shown, so it takes two clear irises to be sure.
        """
        for _ in range(CLOSE_UP_ROUNDS):
            outlines = self._networks.outlines(image, corners)
            corners = np.array([outline.corners for outline in outlines])
        if not is_pair(corners, image.shape):
            return None
        sure = all(map(_is_plainly_an_eye, refined(image, outlines, corners).eyes))
        return Placed(outlines, corners, None) if sure else None
