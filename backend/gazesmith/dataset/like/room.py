"""Where a camera sees past the temple, which tells how near and how far aside it is."""

import cv2
import numpy as np

from gazesmith.capture.look import luma
from gazesmith.dataset.like.samples import Sample
from gazesmith.media.filters import Mask, dilate, resize
from gazesmith_eye.pose import Array

_IRIS_RADIUS_PX = 12  # coarse enough to lose the lashes
_DARK, _LIT = 0.35, 0.7  # of the face's median level
_EDGE_PX = 7  # a face's outline goes from one to the other within this, and a vignette does not
_LEAST_SHARP = 0.12  # of the dark part's outline
_LEAST_SHARE, _LEAST_ASIDE = 0.05, 0.3  # of the picture, and its middle from the picture's


def room_in(sample: Sample, seen: Mask) -> Mask:
    """Coarsely: a dark stretch down one side that ends sharply at the face, if there is one."""
    zoom = min(_IRIS_RADIUS_PX / sample.iris[2], 1)
    size_px = max(round(zoom * sample.size_px[0]), 2), max(round(zoom * sample.size_px[1]), 2)
    levels = cv2.medianBlur(resize(luma(sample.picture), size_px), 3)
    in_view = resize(seen.astype(np.float32), size_px) > 0.99
    outside = in_view & (resize(sample.eye.opening, size_px) < 0.01)
    face = np.median(levels[outside]) if outside.any() else 0
    _, parts = cv2.connectedComponents((outside & (levels < _DARK * face)).view(np.uint8))
    at_the_edge = dilate(np.pad(~in_view, 1, constant_values=True), 3)[1:-1, 1:-1]
    room = (parts > 0) & np.isin(parts, parts[at_the_edge])
    if room.mean() < _LEAST_SHARE:
        return np.zeros_like(room)
    aside = np.hypot(*off_centre(room))
    outline = room & dilate(outside & ~room, 3)
    sharp = outline & dilate(outside & (levels > _LIT * face), _EDGE_PX)
    return room & (aside > _LEAST_ASIDE and sharp.sum() > _LEAST_SHARP * outline.sum())


def off_centre(room: Mask) -> Array:
    """How far its middle is below and right of the picture's, as shares of the picture."""
    return np.asarray((np.argwhere(room).mean(axis=0) + 0.5) / room.shape - 0.5)
