"""Where a wide picture may have eyes: dark spots with paler sides, put to the segmenter."""

from collections.abc import Iterator
from heapq import nlargest
from typing import NamedTuple

import cv2
import numpy as np

from gazesmith.capture.localize import IRIS_PLANE, segment_whole
from gazesmith.capture.measurement import State
from gazesmith.capture.segmenter import Segmenter
from gazesmith.media.filters import Plane, resize
from gazesmith.media.pictures import Picture

_SPOT_PX = 3  # an iris's radius, in the size of the picture at which it is found
_LONGEST_PX, _SHORTEST_PX = 1000, 16  # the sides of the first size and the last
_WHITES, _CHEEK = ((-5, 1), (5, 1)), ((-6, 8), (0, 8), (6, 8))  # x and y from a spot
_MARGIN_PX = 8
_MIN_CONTRAST, _SKIN_REDNESS = 0.1, 0.1  # logarithms: of pale over dark, and of red over green
_MAX_SPOTS = 160  # each costs a pass of the segmenter
_VIEW_RADII = 3.6
_LIKELY_IRIS = 4.0  # a logit


class Place(NamedTuple):
    score: float
    centre_px: complex
    radius_px: float  # of the iris

    def crop(self, picture: Picture) -> tuple[Picture, complex]:
        """The eye with its lids, and that view's top left corner."""
        x, y, reach = self.centre_px.real, self.centre_px.imag, _VIEW_RADII * self.radius_px
        left, top = max(round(x - reach), 0), max(round(y - reach), 0)
        return picture[top : round(y + reach), left : round(x + reach)], complex(left, top)


def likely_eyes(segmenter: Segmenter, picture: Picture) -> list[Place]:
    """The likeliest first. An eye is usually there more than once, at different sizes."""
    spots = nlargest(_MAX_SPOTS, _dark_spots(picture), key=lambda spot: spot.score)
    irises = (iris for spot in spots if (iris := _iris_at(segmenter, picture, spot)))
    return sorted(irises, key=lambda iris: -iris.score)


def _dark_spots(picture: Picture) -> Iterator[Place]:
    height, width = picture.shape[:2]
    scale = min(_LONGEST_PX / max(height, width), 1)
    while scale * min(height, width) >= _SHORTEST_PX:
        picture = resize(picture, (round(scale * width), round(scale * height)))
        contrast, radius_px = _contrast(picture), _SPOT_PX / scale
        peaks = contrast == cv2.dilate(contrast, np.ones((3 * _SPOT_PX,) * 2, np.uint8))
        for y, x in np.argwhere(peaks & (contrast > _MIN_CONTRAST)).tolist():
            # Small spots are many, and would crowd out the large.
            score = float(contrast[y, x]) * radius_px**0.5
            yield Place(score, complex(x + 0.5, y + 0.5) / scale, radius_px)
        scale /= 2**0.5


def _contrast(picture: Picture) -> Plane:
    """How much darker each pixel is than both sides and the cheek, in red, where skin is pale."""
    height, width = picture.shape[:2]
    light = np.log(cv2.GaussianBlur(picture.astype(np.float32), (0, 0), _SPOT_PX / 2) + 20)
    red, green = (np.pad(light[..., channel], _MARGIN_PX, "edge") for channel in (0, 1))

    def least(plane: Plane, offsets: tuple[tuple[int, int], ...]) -> Plane:
        moved = [plane[_MARGIN_PX + y :, _MARGIN_PX + x :][:height, :width] for x, y in offsets]
        return np.asarray(np.min(moved, axis=0))

    # The whites are small and lie in shade, so they count double.
    sides, below = 2 * (least(red, _WHITES) - light[..., 0]), least(red, _CHEEK) - light[..., 0]
    skin = (least(red - green, _CHEEK) / _SKIN_REDNESS).clip(0, 1)
    return np.asarray(np.minimum(sides, below) * (0.4 + 0.6 * skin), np.float32)


def _iris_at(segmenter: Segmenter, picture: Picture, spot: Place) -> Place | None:
    view, corner = spot.crop(picture)
    seen = segment_whole(segmenter, view)
    logit = float(seen.logits[: IRIS_PLANE + 1].min(axis=0).max())
    if seen.state != State.open or not seen.shows_pupil or logit < _LIKELY_IRIS:
        return None
    x, y, radius_px = seen.disc(IRIS_PLANE)[:3].tolist()
    return Place(logit, corner + complex(x, y), radius_px)
