"""A photographed iris, unwrapped by Daugman's rubber sheet."""

import cv2
import numpy as np
from numpy.typing import NDArray

from gazesmith.capture.measurement import IRIS, Ellipse, Labels
from gazesmith.media.filters import resize
from gazesmith.media.pictures import Picture
from gazesmith_eye.fields import Field, centres


def unwrap_iris(
    picture: Picture, labels: Labels, pupil: Ellipse, iris: Ellipse, shape: tuple[int, int]
) -> tuple[Field, NDArray[np.bool_]]:
    """The strip, from 0 to 1 as the picture encodes it, and where the labels call it iris."""
    # Twice as fine and then averaged, so that a large iris does not alias.
    radial, angle = centres(2 * shape[0])[:, None], 2 * np.pi * centres(2 * shape[1])
    inner, outer = _outline(pupil, angle), _outline(iris, angle)
    x, y = (inner[:, None] + radial * (outer - inner)[:, None]).astype(np.float32)

    def sampled(image: Field) -> Field:
        return resize(cv2.remap(image, x, y, cv2.INTER_CUBIC), shape[::-1])

    strip = sampled(picture.astype(np.float32) / 255).clip(0, 1)
    return strip, sampled((labels == IRIS).astype(np.float32)) > 0.9


def _outline(ellipse: Ellipse, angle: Field) -> NDArray[np.float64]:
    """(2, angles): where rays from the centre meet the ellipse, from +x toward the top."""
    x, y, a, b, deg = ellipse
    off_axis = -angle - np.radians(deg)
    radius = a * b / np.hypot(b * np.cos(off_axis), a * np.sin(off_axis))
    return np.array([x + radius * np.cos(angle), y - radius * np.sin(angle)])
