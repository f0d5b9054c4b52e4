"""Corneal reflections: finding them, painting them out, and drawing them on another.

A glint is six numbers and no pixels, so drawing one carries over nothing of the iris behind it,
nor of the room that the cornea mirrors.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from gazesmith.capture.ellipses import ellipse_mask, outside_in_window_px
from gazesmith.capture.measurement import Measurement
from gazesmith.media.filters import (
    COARSE,
    Mask,
    Plane,
    Window,
    blur,
    dilate,
    masked_blur,
    window_round,
)
from gazesmith.media.pictures import Picture

MAX_GLINTS = 12  # a headset has up to ten lamps
_MAX_WIDTH = 0.45  # in iris radii
# A glint rises this far from its surroundings toward white. The fibres of an iris do not, which
# matters: their places would otherwise be copied as glints.
_MIN_RISE = 0.55
_MIN_CONTRAST = 40  # levels
_MIN_CONTRAST_TO_NOISE = 7
_OVEREXPOSED, _WHITE, _SATURATED = 190, 230, 245


@dataclass(frozen=True)
class Glint:
    """The ellipse at half its height, and its level."""

    x: float
    y: float
    a: float
    b: float
    deg: float
    level: float

    def outside_px(self, window: Window, stretch: float = 1.0) -> Plane:
        ellipse = np.array([self.x, self.y, stretch * self.a, self.b, self.deg])
        return outside_in_window_px(ellipse, window)


def glints_of(picture: Picture, eye: Measurement) -> list[Glint]:
    """Those on the cornea of an open eye."""
    assert eye.iris is not None
    cornea = ellipse_mask(picture.shape, eye.iris, 1.1) & (eye.opening > 0.5)
    return find_glints(picture, cornea, float(eye.iris[2]))


def find_glints(picture: Picture, opening: NDArray[Any], iris_radius_px: float) -> list[Glint]:
    """The glints whose centres are in `opening`, a mask or a label map. The strongest are first."""
    inside = opening > 0.5
    left, top, width, height = cv2.boundingRect(inside.view(np.uint8))
    if not width:
        return []
    span = max(5.0, _MAX_WIDTH * iris_radius_px)
    crop = tuple(
        slice(max(0, int(start - span)), int(start + length + span) + 2)
        for start, length in ((top, height), (left, width))
    )
    inside = inside[crop]
    # A lamp is white, and so bright in every channel. An amber fibre is not.
    grey = reduce(np.minimum, cv2.split(picture[crop]))
    smooth = np.asarray(cv2.GaussianBlur(grey, (3, 3), 0.5 if iris_radius_px < 60 else 0.8))
    ground = _background(smooth, span)
    sparse = np.s_[::3, ::3] if inside[::3, ::3].any() else np.s_[:]
    noise = 2.2 * float(np.median(cv2.absdiff(grey, smooth)[sparse][inside[sparse]]))
    # Beside a dark pupil the iris itself would be a rise, so nothing counts as darker than usual.
    usual = int(np.median(smooth[sparse][inside[sparse]]))
    floor = np.maximum(np.arange(256), min(usual, 160))
    least = max(_MIN_CONTRAST, _MIN_CONTRAST_TO_NOISE * noise)
    needed = np.maximum(floor + _MIN_RISE * (255 - floor), np.arange(256) + least)
    if usual > _OVEREXPOSED:  # white is then no sign of a glint, except on the pupil
        needed[_OVEREXPOSED // 2 :] = 255
    seeds = (smooth > cv2.LUT(ground, np.minimum(needed, 255).astype(np.uint8))) & inside

    rise = np.where(seeds, smooth - np.minimum(ground, smooth), 0).astype(np.uint8)
    found = []
    for _ in range(4 * MAX_GLINTS):
        row, column = divmod(int(rise.argmax()), rise.shape[1])
        if not rise[row, column]:
            break
        near = window_round(grey.shape, column, row, 2 * span)
        seed = (row - near[0].start, column - near[1].start)
        # Measured from a dark crypt, half its height would take in a bright fibre beside it.
        foot = float(floor[ground[row, column]])
        blob, compact = _blob(smooth[near], seed, foot, span)
        rise[near][dilate(blob, 5)] = 0
        if compact:
            x, y, a, b, deg, level = _fit_spot(grey[near], blob, foot)
            # What is long, and grey or at the edge, is a sliver of sclera or a contact lens's rim.
            sliver = a > 0.4 * span and (level < _WHITE or inside[near][blob].mean() < 0.75)
            if inside[near][round(y), round(x)] and not sliver:
                x, y = x + near[1].start + crop[1].start, y + near[0].start + crop[0].start
                found.append(Glint(x, y, a, b, deg, level))
    found.sort(key=lambda glint: -glint.a * glint.b * glint.level)
    return found[:MAX_GLINTS]


def inpaint_glints(
    picture: Picture, glints: Sequence[Glint], labels: NDArray[Any] | None = None
) -> Picture:
    """Paint over each glint and its halo. With `labels`, the pupil's edge stays sharp under one."""
    clean = picture.copy()
    patches = []
    hidden = np.zeros(picture.shape[:2], bool)
    for glint in glints:
        halo = 2.5 + 0.8 * glint.b
        window = window_round(hidden.shape, glint.x, glint.y, 1.2 * glint.a + 2 * halo)
        outside = glint.outside_px(window, 1.2)
        cover = np.clip((1.4 * halo - outside) / (0.4 * halo), 0, 1)
        hidden[window] |= cover > 0.5
        patches.append((window, cover, outside < 0.5 * halo, halo))
    for window, cover, heart, halo in patches:
        patch = np.atleast_3d(clean[window]).astype(np.float32)
        known = ~hidden[window]
        parts = np.zeros(known.shape) if labels is None else np.round(labels[window])
        fill = masked_blur(patch, known, 0.4 * halo, COARSE)
        for part in np.unique(parts[cover > 0]):
            same = parts == part
            if (same & known).any() and not same.all():
                share = blur(same.astype(np.float32), 1.0)[..., None]
                own = masked_blur(patch, known & same, 0.4 * halo, COARSE)
                fill += share * (own - fill)
        # A halo only adds light, but some sensors turn black at the heart of a glint.
        change = np.where(heart[..., None], fill - patch, np.minimum(fill - patch, 0))
        patch += cover[..., None] * change
        clean[window] = np.round(patch).reshape(clean[window].shape)
    return clean


def draw_glints(picture: Picture, glints: Sequence[Glint]) -> Picture:
    """Add each glint as a white ellipse with a soft edge and a faint halo."""
    lit = picture.copy()
    for glint in glints:
        softness, halo = 0.3 + 0.07 * glint.b, 0.8 + 0.4 * glint.b
        window = window_round(lit.shape, glint.x, glint.y, glint.a + 4 * halo)
        outside = glint.outside_px(window)
        # Even the smallest reaches its level, since trackers look for what is white.
        top = 1 + float(np.tanh(glint.b / (4 * softness)))
        core = np.minimum((1 - np.tanh(outside / (2 * softness))) / top, 1)
        glow = 0.15 * np.exp(-np.maximum(outside, 0) / halo)
        patch = np.atleast_3d(lit[window]).astype(np.float32)
        patch += (core + glow * (1 - core))[..., None] * np.maximum(glint.level - patch, 0)
        lit[window] = np.round(patch).reshape(lit[window].shape)
    return lit


def _background(grey: NDArray[Any], span: float) -> NDArray[Any]:
    """The picture without anything bright that is narrower than `span`."""
    shrink = min(max(1, int(span / 12)), *grey.shape)
    small = cv2.resize(grey, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
    side = int(span / shrink) | 1
    opened = cv2.morphologyEx(small, cv2.MORPH_OPEN, np.ones((side, side), np.uint8))
    return cv2.resize(opened, grey.shape[::-1])


def _blob(
    grey: NDArray[Any], seed: tuple[int, int], ground: float, span: float
) -> tuple[Mask, bool]:
    """The bright patch around a seed, and whether it is a spot or the edge of something larger."""
    peak = float(grey[seed])
    ragged = None
    for share in (0.5, 0.7, 0.88):  # higher, for a glint that touches the sclera or another glint
        bright = (grey >= ground + share * (peak - ground)).view(np.uint8)
        _, parts, sizes, _ = cv2.connectedComponentsWithStats(bright)
        _, _, width, height, area = sizes[parts[seed]]
        blob = parts == parts[seed]
        if max(width, height) <= 2 * span and area <= 1.2 * span**2:
            ring = grey[dilate(blob, int(span / 5) | 5) & ~blob]
            if ring.size and _outshines(peak, ring):
                hull = cv2.convexHull(cv2.findNonZero(blob.view(np.uint8)))
                if area >= 0.85 * cv2.contourArea(hull):
                    return blob, True
                ragged = blob
    return (blob, False) if ragged is None else (ragged, True)


def _outshines(peak: float, ring: NDArray[Any]) -> bool:
    """A bright patch of an overexposed iris is neither white on grey nor twice its surroundings."""
    usual, bright = np.percentile(ring, [50, 75])
    if peak >= _SATURATED:
        return bool(usual <= peak - 1.5 * _MIN_CONTRAST and bright <= peak - _MIN_CONTRAST / 2)
    return bool(peak >= max(2 * usual, usual + _MIN_CONTRAST))


def _fit_spot(grey: NDArray[Any], blob: Mask, ground: float) -> tuple[float, ...]:
    level = float(np.percentile(grey[blob], 95))
    # Edge pixels count in part, which places the centre to a fraction of a pixel.
    rim = dilate(blob, 3)
    edge = max(float(grey[blob].min()), (ground + level) / 2)
    weight = np.clip(0.5 + (grey - np.float32(edge)) / max(1.5 * (level - edge), 1), 0, 1)
    moments = cv2.moments(np.maximum(weight * rim, blob * np.float32(0.05)).astype(np.float32))
    area = moments["m00"]
    scatter = np.array([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]])
    variances, axes = np.linalg.eigh(scatter / area + np.eye(2) / 12)
    stretch = float(variances[1] / variances[0]) ** 0.25
    radius = max(0.7, float(np.sqrt(area / np.pi)))
    deg = float(np.degrees(np.arctan2(axes[1, 1], axes[0, 1]))) % 180
    x, y = moments["m10"] / area, moments["m01"] / area
    return x, y, radius * stretch, radius / stretch, deg, level
