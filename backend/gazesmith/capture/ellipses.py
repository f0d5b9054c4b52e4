"""Ellipses in a form that is linear in their points, and fitting them to part of an outline.

The form is (x, y, r, c, s): the point at angle t is the centre plus [[r + c, s], [s, r - c]] times
(cos t, sin t). So r is the mean half length, and c and s are both 0 in a circle, whose long axis
has no direction. Functions take any leading shape, except for the fits.
"""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from gazesmith.capture.measurement import Ellipse
from gazesmith.media.filters import Mask, Plane, Window, window_round
from gazesmith_eye.pose import Array

# How much flatter than the pupil the iris looks, since the cornea rounds the pupil.
IRIS_PER_PUPIL_FLATNESS = 1.28
# The spread of c and s, as shares of r: about a circle, and about the pupil's shape.
PUPIL_SHAPE_SPREAD, IRIS_SHAPE_SPREAD = 0.1, 0.015
_FIT_STEPS = 6
_FLATTEST = 0.7  # of r; nearly six times as long as wide


class FittedEllipse(NamedTuple):
    """An ellipse, and how far each number of its form may be out."""

    form: Array  # (..., 5)
    spread_px: Array  # (..., 5) standard deviations


def to_form(ellipse: Array) -> Array:
    x, y, a, b, deg = np.moveaxis(ellipse, -1, 0)
    flat, twice = (a - b) / 2, np.radians(2 * deg)
    return np.stack([x, y, (a + b) / 2, flat * np.cos(twice), flat * np.sin(twice)], -1)


def to_ellipse(form: Array) -> Array:
    x, y, r, c, s = np.moveaxis(form, -1, 0)
    flat = np.hypot(c, s)
    return np.stack([x, y, r + flat, r - flat, np.degrees(np.arctan2(s, c)) / 2 % 180], -1)


def transform(form: Array, homography: Array) -> Array:
    """The ellipse after a projective map (..., 3, 3), by way of its dual conic."""
    x, y, r, c, s = np.moveaxis(form, -1, 0)
    xx, xy, yy = (r + c) ** 2 + s * s, 2 * r * s, (r - c) ** 2 + s * s
    cells = [x * x - xx, x * y - xy, x, x * y - xy, y * y - yy, y, x, y, np.ones_like(x)]
    dual = np.stack(cells, -1).reshape(*x.shape, 3, 3)
    dual = homography @ dual @ np.swapaxes(homography, -1, -2)
    dual = dual / dual[..., 2:, 2:]
    x, y = dual[..., 0, 2], dual[..., 1, 2]
    xx, xy, yy = x * x - dual[..., 0, 0], x * y - dual[..., 0, 1], y * y - dual[..., 1, 1]
    return from_squares(x, y, xx, xy, yy)


def from_squares(x: Array, y: Array, xx: Array, xy: Array, yy: Array) -> Array:
    """From the centre and the square of the form's matrix, which is 4 times a disc's covariance."""
    total = np.sqrt(xx + yy + 2 * np.sqrt(np.maximum(xx * yy - xy * xy, 0)))
    return np.stack([x, y, total / 2, (xx - yy) / (2 * total), xy / total], -1)


def rim(form: Array, angles: Array) -> tuple[Array, Array]:
    """Points (..., 2) on ellipses (5, ...), and their outward unit normals there."""
    x, y, r, c, s = form
    cos, sin = np.cos(angles), np.sin(angles)
    points = np.stack([x + (r + c) * cos + s * sin, y + s * cos + (r - c) * sin], -1)
    normals = np.stack([(r - c) * cos - s * sin, (r + c) * sin - s * cos], -1)
    return points, normals / np.sqrt(normals[..., :1] ** 2 + normals[..., 1:] ** 2)


def slopes(cos: Array, sin: Array, normal_x: Array, normal_y: Array) -> Array:
    """(..., 5): how far the rim moves outward, at each angle, with each number of the form."""
    across, down = normal_x * cos, normal_y * sin
    skew = normal_x * sin + normal_y * cos
    return np.array([normal_x, normal_y, across + down, across - down, skew]).transpose(
        *range(1, cos.ndim + 1), 0
    )


def outside_px(form: Array, x: NDArray[Any], y: NDArray[Any]) -> NDArray[Any]:
    """How far points are outside one ellipse: negative inside, and exact near its rim."""
    return _nearest_on_rim(form, x, y)[0]


def ellipse_mask(shape: tuple[int, ...], ellipse: Ellipse, scale: float = 1.0) -> Mask:
    """The pixels whose centres are inside an ellipse, at `scale` times its size."""
    if not np.isfinite(ellipse).all():  # an empty mask would pass for "no iris here"
        raise ValueError("The ellipse is not finite.")
    x, y, r, c, s = to_form(ellipse * (1, 1, scale, scale, 1)).tolist()
    # Each row crosses it in one chord.
    down, yy = np.arange(shape[0]) - y, (r - c) ** 2 + s * s + 1e-12
    middle = x + down * 2 * r * s / yy
    half = np.sqrt(np.maximum(yy - down * down, 0)) * abs(r * r - c * c - s * s) / yy
    first, last = (end.astype(np.float32)[:, None] for end in (middle - half, middle + half))
    columns = np.arange(shape[1], dtype=np.float32)
    return (columns >= first) & (columns <= last) & (half > 0)[:, None]


def ellipse_cover(shape: tuple[int, ...], ellipse: Ellipse, edge_px: float = 1.0) -> Plane:
    """A filled ellipse, whose edge fades from 1 to 0 over `edge_px` about its true place."""
    window = window_round(shape, ellipse[0], ellipse[1], ellipse[2] + edge_px)
    cover = np.zeros(shape[:2], np.float32)
    cover[window] = (0.5 - outside_in_window_px(ellipse, window) / edge_px).clip(0, 1)
    return cover


def outside_in_window_px(ellipse: Ellipse, window: Window) -> Plane:
    """`outside_px` at each pixel of part of a picture."""
    rows, columns = (np.arange(span.start, span.stop, dtype=np.float32) for span in window)
    return outside_px(to_form(ellipse), columns, rows[:, None])


def from_mask(mask: NDArray[Any]) -> Array:
    """The ellipse with the centre and the spread of a mask that is not empty."""
    moments = cv2.moments(mask.astype(np.float32))
    keys = "m10", "m01", "mu20", "mu11", "mu02"
    x, y, xx, xy, yy = np.array([moments[key] for key in keys]) / moments["m00"]
    return from_squares(x, y, 4 * xx + 1 / 3, 4 * xy, 4 * yy + 1 / 3)  # a pixel is a square


def fit_outline(
    points: Array, weights: Array, guess: FittedEllipse, finest_px: float
) -> FittedEllipse:
    """Fit points (N, 2) from part of a rim, but no outliers. `guess` settles what they leave open.

    A weight of 1 is a sixteenth of the rim: closer points share their errors. No point is believed
    to better than `finest_px`.
    """
    form, pull = guess.form, guess.spread_px**-2.0
    noise_px, trust = None, weights
    for _ in range(_FIT_STEPS):
        miss_px, *nearest = _nearest_on_rim(form, *points.T)
        slope = slopes(*nearest)
        if noise_px is not None:
            trust = weights / (1 + np.square(miss_px / (3 * noise_px))) ** 2
        # Five numbers can hide the misses of a few points, so few points are doubted.
        typical_px = (trust @ np.abs(miss_px)) / (trust.sum() + 1e-9)
        noise_px = np.hypot(1.4 * typical_px * (1 + 1 / (trust.sum() + 0.5)), finest_px)
        weighted = slope.T * (trust / noise_px**2)
        covariance = np.linalg.inv(weighted @ slope + np.diag(pull))
        form = within_limits(form + covariance @ (weighted @ miss_px + pull * (guess.form - form)))
    return FittedEllipse(form, np.sqrt(covariance.diagonal()))


def within_limits(form: Array) -> Array:
    """No smaller than a pixel, and not flattened to a line."""
    r = np.maximum(form[..., 2:3], 0.5)
    flat = np.hypot(form[..., 3:4], form[..., 4:]) + 1e-9
    shape = form[..., 3:] * np.minimum(1, _FLATTEST * r / flat)
    return np.concatenate([form[..., :2], r, shape], -1)


def _nearest_on_rim(form: Array, x: NDArray[Any], y: NDArray[Any]) -> tuple[NDArray[Any], ...]:
    """Each point's distance outside the rim, then the arguments of `slopes` there."""
    centre_x, centre_y, r, c, s = form.tolist()
    x, y = x - centre_x, y - centre_y
    cos, sin = (r - c) * x - s * y, (r + c) * y - s * x
    length = np.sqrt(cos * cos + sin * sin) + 1e-9
    cos, sin = (cos + 1e-9) / length, sin / length
    normal_x, normal_y = (r - c) * cos - s * sin, (r + c) * sin - s * cos
    steepness = np.sqrt(normal_x * normal_x + normal_y * normal_y)
    distance_px = (length - (r * r - c * c - s * s)) / steepness
    return distance_px, cos, sin, normal_x / steepness, normal_y / steepness
