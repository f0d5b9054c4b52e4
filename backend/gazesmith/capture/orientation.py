"""Which way up an eye is. Head-mounted cameras are often on their side, or upside down."""

import cv2
import numpy as np

from gazesmith.capture.measurement import Measurement
from gazesmith.capture.segmenter import to_grey
from gazesmith.media.filters import Mask, Plane, blur, distance_px, resize
from gazesmith.media.pictures import Picture
from gazesmith_eye.pose import Array

_IRIS_RADIUS_PX = 32  # the scale at which it looks
# Of each cue, by logistic regression on the training people and the colour photographs.
_WEIGHTS = np.array([1.26, 2.04, 0.55, 7.8])


def upright_odds(picture: Picture, eye: Measurement, up_rad: float) -> float:
    """The log odds that the forehead is this way (anticlockwise from the right), not opposite."""
    return float(_WEIGHTS @ _cues(picture, eye, up_rad))


def _cues(picture: Picture, eye: Measurement, up_rad: float) -> Array:
    """The upper lid has more lashes and folds, lies in more shade, and is more arched."""
    assert eye.iris is not None
    zoom = min(_IRIS_RADIUS_PX / float(eye.iris[2]), 2)
    size_px = max(round(zoom * picture.shape[1]), 2), max(round(zoom * picture.shape[0]), 2)
    levels = blur(np.log(resize(to_grey(picture), size_px) + np.float32(10)), 0.7)
    opening = resize(eye.opening, size_px) > 0.5
    if opening.sum() < _IRIS_RADIUS_PX or opening.all():
        return np.zeros(len(_WEIGHTS))
    cos, sin = np.cos(up_rad), np.sin(up_rad)
    away_px = distance_px(opening)
    down, right = np.gradient(blur(away_px, 3))
    upness = right * cos - down * sin
    lines = np.asarray(cv2.morphologyEx(levels, cv2.MORPH_BLACKHAT, np.ones((7, 7))), np.float32)

    def more_above(plane: Plane, near_px: int, far_px: int, most: float) -> float:
        band = (away_px > near_px) & (away_px < far_px)
        above, below = (plane[band & (side * upness > 0.6)] for side in (1, -1))
        if min(above.size, below.size) < _IRIS_RADIUS_PX:
            return 0.0
        return float(np.log((above.mean() + 1e-4) / (below.mean() + 1e-4)).clip(-most, most))

    shade = np.exp(-levels)
    return np.array(
        [
            more_above(lines, 2, 32, 1.5),
            more_above(shade, 0, 8, 0.6),
            more_above(shade, 8, 32, 0.4),
            _arch(opening, cos, sin),
        ]
    )


def _arch(opening: Mask, cos: float, sin: float) -> float:
    """How far the opening's middle stands above its ends, as a correlation."""
    rows, columns = np.nonzero(opening)
    across, up = columns * sin + rows * cos, columns * cos - rows * sin
    ends, up = np.square(across - across.mean()), up - up.mean()
    return float(-(ends @ up) / (len(up) * ends.std() * up.std() + 1e-9))
