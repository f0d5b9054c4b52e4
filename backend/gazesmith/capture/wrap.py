"""The inverse of `unwrap`: an iris's strip laid between two ellipses, to turn with them."""

import cv2
import numpy as np

from gazesmith.capture.measurement import Ellipse
from gazesmith.media.filters import resize, window_round
from gazesmith_eye.fields import Field
from gazesmith_eye.pose import Array

_SLACK = 0.15  # of a radius: the picture runs on past the iris's rim, under its soft edge


def lay_iris(strip: Field, pupil: Ellipse, iris: Ellipse, size_px: tuple[int, int]) -> Field:
    """A strip (rows, columns, channels) stretched between the ellipses, and its rim's mean outside.

    Undoing only the foreshortening leaves no twist, which is Listing's law.
    """
    picture = np.empty((*size_px[::-1], strip.shape[2]), np.float32)
    picture[:] = strip[-1].mean(axis=0)
    rows, columns = window_round(picture.shape, iris[0], iris[1], (1 + _SLACK) * iris[2])
    if not picture[rows, columns].size:
        return picture
    x = np.arange(columns.start, columns.stop, dtype=np.float32) - np.float32(pupil[0])
    y = np.arange(rows.start, rows.stop, dtype=np.float32)[:, None] - np.float32(pupil[1])
    # Along the ray from the pupil's centre, each pixel is at 1. Where are the two rims?
    across, down = _stretched(pupil, x, y)
    inner = 1 / (np.sqrt(across * across + down * down) + 1e-6)
    across, down = _stretched(iris, x, y)
    offset = _to_unit_circle(iris) @ (pupil[:2] - iris[:2])
    offset_x, offset_y = (offset * min(0.9 / max(np.hypot(*offset), 1e-9), 1)).tolist()
    square, toward = across**2 + down**2 + 1e-9, across * offset_x + down * offset_y
    outer = (np.sqrt(toward**2 + square * (1 - offset_x**2 - offset_y**2)) - toward) / square
    radial = (1 - inner) / np.maximum(outer - inner, 1e-3)
    turn = np.arctan2(-down, across) / np.float32(2 * np.pi)

    strip = _no_finer_than(strip, iris[2])
    row = (radial * len(strip) - 0.5).clip(0, len(strip) - 1)
    laid = cv2.remap(
        strip, turn * strip.shape[1] - 0.5, row, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP
    )
    picture[rows, columns] = laid.reshape(*row.shape, -1)
    return picture


def _to_unit_circle(ellipse: Ellipse) -> Array:
    """The stretch, with no turn in it, that makes the ellipse a unit circle."""
    angle = np.radians(ellipse[4])
    axes = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    return axes.T @ (axes / np.maximum(ellipse[2:4, None], 0.25))


def _stretched(ellipse: Ellipse, x: Field, y: Field) -> tuple[Field, Field]:
    (xx, xy), (_, yy) = _to_unit_circle(ellipse).tolist()
    return xx * x + xy * y, xy * x + yy * y


def _no_finer_than(strip: Field, radius_px: float) -> Field:
    """Halved until its fibres cannot shimmer. Whole halvings keep a video's frames alike."""
    while strip.shape[1] > max(9 * radius_px, 32):
        strip = np.atleast_3d(resize(strip, (strip.shape[1] // 2, len(strip) // 2)))
    return strip
