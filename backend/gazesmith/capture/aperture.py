"""What part of a frame the camera sees through: its black borders, and the rim of its lens.

Both are the device's, and have so few numbers that no outline of a face can hide in them.
"""

from itertools import product

import cv2
import numpy as np

from gazesmith.capture.ellipses import rim as points_on
from gazesmith.media.filters import Mask, Plane, blur, resize, sample_plane
from gazesmith.media.pictures import Picture
from gazesmith.media.sensor import Borders, Rim
from gazesmith_eye.pose import Array

_BLACK = 20  # video's black is 16
_SEARCH_PX = 96  # the shorter side of the copy in which a rim is looked for
_ANGLES = np.linspace(0, 2 * np.pi, 72, endpoint=False)
_ACROSS_PX = 2.0  # of that copy, each way from a rim
_FLATTEST = 1.45
_STEP = 0.25  # the logarithm of the least step in level that counts as an edge


def find_borders(grey: Picture) -> Borders:
    left, top, right, bottom = map(_border_px, (grey.T, grey, grey.T[::-1], grey[::-1]))
    return left, top, right, bottom


def find_rim(grey: Picture, borders_px: Borders) -> Rim | None:
    """An ellipse about the middle, with an edge nearly all along it and only darkness outside."""
    left, top, right, bottom = borders_px
    grey = grey[top : len(grey) - bottom, left : grey.shape[1] - right]
    zoom = _SEARCH_PX / min(grey.shape)
    if max(grey.shape) > 3 * min(grey.shape):
        return None
    size = round(zoom * grey.shape[1]), round(zoom * grey.shape[0])
    small = blur(resize(grey.astype(np.float32), size), 0.7)
    dark = 0.4 * np.percentile(small, 90)
    if (small[np.ix_((1, -2), (1, -2))] < dark).sum() < 3:
        return None
    logs = np.log(small + 2)
    ellipse = _best_ellipse(logs)
    steps, in_view = (part[0] for part in _steps(logs, ellipse[None]))
    x, y, across, down = ellipse.tolist()
    outside = small[Rim((x, y), (across, down), 1, 0).inside(size) < 0.02]
    if (
        outside.size < 0.04 * small.size
        or in_view.mean() < 0.25
        or np.percentile(outside, 98) > dark
        or np.mean(steps[in_view] > _STEP) < 0.75
    ):
        return None
    form = np.array([x, y, (across + down) / 2, (across - down) / 2, 0])
    return Rim(
        (round((x + 0.5) / zoom - 0.5) + left, round((y + 0.5) / zoom - 0.5) + top),
        (round(across / zoom), round(down / zoom)),
        round(max(edge_blur_px(small, form, -4 * _ACROSS_PX), 1.2) / zoom, 1),
        round(float(np.median(outside))),
    )


def seen_through(size_px: tuple[int, int], borders_px: Borders, rim: Rim | None) -> Mask:
    """The pixels that show the scene."""
    (width, height), (left, top, right, bottom) = size_px, borders_px
    seen = np.zeros((height, width), bool)
    seen[top : height - bottom, left : width - right] = True
    return seen if rim is None else seen & (rim.inside(size_px) > 0.9)


def edge_blur_px(grey: Plane, form: Array, reach_px: float) -> float:
    """The Gaussian that would blur a sharp step into an ellipse's edge, or 0 if it has none.

    The level rises outward, or inward if `reach_px` is negative. The sharper stretches tell, since
    lids, lashes and glints spoil the rest.
    """
    points, normals = points_on(form, np.linspace(0, 2 * np.pi, 48 * 5, endpoint=False))
    along_px = np.linspace(-reach_px, reach_px, 2 * int(min(abs(reach_px), 24)) + 1)
    places = points[:, None] + along_px[:, None] * normals[:, None]
    in_view = ((places >= 0) & (places <= np.subtract(grey.shape[::-1], 1))).all(axis=(1, 2))
    levels = sample_plane(grey, places[..., 0], places[..., 1]).reshape(48, 5, -1).mean(axis=1)
    rises = np.diff(levels[in_view.reshape(48, 5).all(axis=1)], axis=1)
    steps = rises.sum(axis=1)
    clean = steps > np.maximum(0.7 * np.abs(rises).sum(axis=1), 3)
    if clean.sum() < 4:
        return 0.0
    widths = steps[clean] / rises[clean].max(axis=1) * abs(along_px[1] - along_px[0])
    return float(np.percentile(widths, 35) / np.sqrt(2 * np.pi))


def _border_px(lines: Picture) -> int:
    """How many lines, from the first, are black from end to end and then stop at once."""
    lines = lines[: len(lines) * 2 // 5, :: 1 + lines.shape[1] // 64]
    if len(lines) < 8 or np.percentile(lines[0], 90) > _BLACK:
        return 0
    usual, bright = np.percentile(lines, (50, 90), axis=1)
    count = int(np.argmax(bright > _BLACK))
    beyond = usual[min(count + 3, len(usual) - 1)]
    if beyond < 3 * usual[count // 2] + _BLACK / 2:
        return 0
    return count + int((usual[count : count + 3] < beyond / 2).sum())


def _best_ellipse(logs: Plane) -> Array:
    """Its centre and its two radii: the best of a grid, and then of ever finer ones round that."""
    height, width = logs.shape
    shifts, radii = np.linspace(-0.15, 0.15, 7), np.linspace(0.42, 0.82, 11)
    tried = np.array(list(product(shifts, shifts, radii, radii)))
    tried = (tried + np.array([0.5, 0.5, 0, 0])) * (width, height, _SEARCH_PX, _SEARCH_PX)
    tried[:, 2:] *= np.sqrt(max(width, height) / _SEARCH_PX)
    nudges = np.array(list(product((-1, 0, 1), repeat=4)))
    for nudge_px in (2, 2, 1, 1, 0.5, 0.5, 0):
        tried = tried[tried[:, 2:].max(axis=1) <= _FLATTEST * tried[:, 2:].min(axis=1)]
        steps, in_view = _steps(logs, tried)
        best = tried[((np.tanh(steps / (4 * _STEP)) - _STEP) * in_view).sum(axis=1).argmax()]
        tried = best + nudge_px * nudges
    return np.asarray(best)


def _steps(logs: Plane, ellipses: Array) -> tuple[Plane, Mask]:
    """How much brighter it is inside than outside, at points round each ellipse."""
    x, y, across, down = ellipses.T[..., None].astype(np.float32)
    cos, sin = np.cos(_ANGLES, dtype=np.float32), np.sin(_ANGLES, dtype=np.float32)
    inner, outer = (
        cv2.remap(logs, x + (across + px) * cos, y + (down + px) * sin, cv2.INTER_LINEAR,
                  borderMode=cv2.BORDER_CONSTANT, borderValue=(np.nan,))
        for px in (-_ACROSS_PX, _ACROSS_PX)
    )  # fmt: skip
    steps = np.asarray(inner - outer, np.float32)
    return np.nan_to_num(steps), np.isfinite(steps)
