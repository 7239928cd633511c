"""A scene camera, and the surfaces that it looks for: as a rig file and `status` have them."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

MARKER_IDS = 587  # of AprilTag's family 36h11
LOOKED_AT_ID = MARKER_IDS - 1  # the one printed marker of a calibration
SCREEN = "screen"
SCREEN_MARKER_SIDE, SCREEN_MARKER_MARGIN = 0.16, 0.03  # as shares of the screen's height
# Where each lies, from the bottom left; and their ids, which printed ones leave free.
SCREEN_MARKERS = dict(enumerate([(0, 1), (1, 1), (1, 0), (0, 0), (0, 0.5), (1, 0.5)], 580))
MOST_SURFACES = 20

_Number = Annotated[float, Meta(gt=-1e6, lt=1e6)]
_Length = Annotated[float, Meta(gt=0, lt=1e6)]
_Pixels = Annotated[int, Meta(gt=0, le=10_000)]
Place = tuple[_Number, _Number]
Corners = tuple[Place, Place, Place, Place]  # the black square's, from its top left, clockwise


class _Table(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Marker(_Table, frozen=True):
    id: Annotated[int, Meta(ge=0, lt=MARKER_IDS)]
    corners_mm: Corners  # from the surface's bottom left


class Surface(_Table, frozen=True):
    name: Annotated[str, Meta(pattern=r"\A\w([\w -]{0,58}\w)?\Z")]
    width_mm: _Length
    height_mm: _Length
    markers: Annotated[tuple[Marker, ...], Meta(min_length=1, max_length=100)]


class LensTable(_Table, frozen=True):
    size: tuple[_Pixels, _Pixels]
    focal_px: tuple[_Length, _Length]
    centre_px: Place
    distortion: tuple[_Number, ...] = ()
    fisheye: bool = False

    def __post_init__(self) -> None:
        if len(self.distortion) not in ((0, 4) if self.fisheye else (0, 4, 5, 8, 12, 14)):
            raise ValueError("`distortion` has as many terms as none of OpenCV's models")


class Scene(_Table, frozen=True):
    source: Annotated[str, Meta(pattern=r"\A[^\x00-\x1f]+\Z")]
    rotate: Literal[0, 180] = 0
    size: tuple[_Pixels, _Pixels] | None = None
    fps: Annotated[float, Meta(ge=1, le=1000)] | None = None
    exposure_ms: Annotated[float, Meta(ge=0.01, le=1000)] | None = None
    readout_ms: Annotated[float, Meta(ge=0, le=100)] | None = None  # from top row to bottom
    field_of_view_deg: Annotated[float, Meta(ge=10, le=170)] | None = None
    lens: LensTable | None = None
    surfaces: Annotated[tuple[Surface, ...], Meta(max_length=MOST_SURFACES)] = ()

    def __post_init__(self) -> None:
        if len({each.name for each in self.surfaces}) < len(self.surfaces):
            raise ValueError("two surfaces have one name")


def square(left_mm: float, bottom_mm: float, side_mm: float) -> Corners:
    right_mm, top_mm = left_mm + side_mm, bottom_mm + side_mm
    return (left_mm, top_mm), (right_mm, top_mm), (right_mm, bottom_mm), (left_mm, bottom_mm)


def screen_surface(width_mm: float, height_mm: float) -> Surface:
    """A screen that the target page has framed."""
    side, margin = SCREEN_MARKER_SIDE * height_mm, SCREEN_MARKER_MARGIN * height_mm
    room = width_mm - side - 2 * margin, height_mm - side - 2 * margin
    markers = (
        Marker(id_, square(margin + across * room[0], margin + up * room[1], side))
        for id_, (across, up) in SCREEN_MARKERS.items()
    )
    return Surface(SCREEN, width_mm, height_mm, tuple(markers))
