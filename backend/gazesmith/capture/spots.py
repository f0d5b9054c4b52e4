"""Bright spots on an eye: each an ellipse and a level, and a white one its own shape too.

A bright fibre of the iris must never pass for one, or its place would be copied with the glints.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from gazesmith.capture.ellipses import (
    from_mask,
    outside_in_window_px,
    to_ellipse,
)
from gazesmith.capture.measurement import IRIS, SCLERA
from gazesmith.media.filters import (
    Mask,
    Plane,
    Window,
    dilate,
    distance_px,
    resize,
    window_round,
)
from gazesmith.media.pictures import Picture
from gazesmith_eye.fields import ramp

BRIGHT = 225  # a level: some cameras' white is 235
_WHITE_RANGE = 20  # below the brightest level, once compression has roughened it
# Some sensors turn grey at the heart of a glint, and leave only flecks of it white. So a glint is
# cut out at the lowest of these depths below the brightest level that is clear of the iris.
_DEPTHS = 60, 40, _WHITE_RANGE
_CLEAR, _CLEAR_DEVIATIONS = 20, 2.5
_RIM_PX = 1.5
_MIN_CONTRAST = 30  # levels
_SPAN, _FAINT_RADIUS = 0.45, 0.06  # in iris radii: the widest glint, and the largest faint one
_BESIDE = 0.1  # how far outside the opening a white spot may be
# A glint rises this far from its surroundings toward white, or is this many times as bright.
_MIN_RISE, _MIN_RATIO = 0.55, 2.2
# It also stands out of the iris's own texture and noise by this many deviations, as no fibre does.
_WHITE_DEVIATIONS, _DEVIATIONS = 5.0, 6.0
_MOST_PATCHES, _MOST_FAINT = 200, 24  # which bound the time on speckled skin


@dataclass(frozen=True)
class Shine:
    """A lamp's reflection where it outshines the eye, down to half its height."""

    levels: Picture  # 0 elsewhere
    centre_px: tuple[float, float]  # of its glint, among those

    @classmethod
    def cut_from(cls, levels: Picture, x: float, y: float) -> "Shine":
        left, top, width, height = cv2.boundingRect(levels)
        return cls(levels[top : top + height, left : left + width], (x - left, y - top))


@dataclass(frozen=True)
class Glint:
    """The ellipse at half its height, and its level."""

    x: float
    y: float
    a: float
    b: float
    deg: float
    level: float
    flat: float = 0.7  # the share of that ellipse's width over which it is saturated
    shine: Shine | None = field(default=None, compare=False)  # not if faint, or in colour

    def outside_px(self, window: Window, stretch: float = 1.0) -> Plane:
        ellipse = np.array([self.x, self.y, stretch * self.a, self.b, self.deg])
        return outside_in_window_px(ellipse, window)


class SpotSearch:
    """Bright spots in and beside an opening: first the saturated ones, and then the fainter."""

    def __init__(self, picture: Picture, labels: Picture, radius_px: float) -> None:
        # A lamp is white, and so bright in every channel. An amber fibre is not.
        self._grey = reduce(np.minimum, cv2.split(picture))
        self._labels, self._radius_px, self._is_colour = labels, radius_px, picture.ndim == 3
        self._span_px = max(5.0, _SPAN * radius_px)
        self._smooth = cv2.GaussianBlur(self._grey, (3, 3), 0.5 if radius_px < 60 else 0.8)
        self._taken = np.zeros(labels.shape, np.uint8)  # by a glint or its skirt
        self._carried = np.zeros(labels.shape, bool)  # in a shine

    def glints(self) -> Iterator[Glint]:
        if self._labels.any():
            self._measure_iris()
            yield from self._white()
            yield from self._faint()

    def _measure_iris(self) -> None:
        """Its usual level, and how far its texture and noise rise above that, on a sparse grid."""
        step = max(int(self._radius_px / 30), 1)
        sparse, labels = (
            np.ascontiguousarray(self._smooth[::step, ::step]),
            self._labels[::step, ::step],
        )
        iris = next((part for part in (labels == IRIS, labels > 0) if part.any()), labels == 0)
        self._ground = cv2.medianBlur(sparse, min(int(0.7 * self._span_px / step), 99) | 3)
        self._usual = float(np.median(sparse[iris]))
        rises = sparse[iris].astype(np.float32) - self._ground[iris]
        self._deviation = float(np.ptp(np.percentile(rises, (16, 84)))) / 2 + 0.5
        self._is_overexposed = np.mean(sparse[iris] >= 250) > 0.1

    def _white(self) -> Iterator[Glint]:
        top = int(self._grey.max())
        if top < BRIGHT:
            return
        white = top - _WHITE_RANGE
        for floor in (top - depth for depth in _DEPTHS):
            if floor < min(white, self._usual + _CLEAR_DEVIATIONS * self._deviation):
                continue
            above = self._grey >= floor
            if self._radius_px > 60:
                above = ~dilate(~dilate(above, 3), 3)  # compression parts a patch by a pixel or two
            for near, core in self._patches(above):
                if glint := self._white_glint(near, core, floor, white):
                    yield glint

    def _patches(self, mask: Mask) -> Iterator[tuple[Window, Mask]]:
        """Those small enough, by the opening, with their holes filled. The largest come first."""
        outlines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        for outline in sorted(outlines, key=cv2.contourArea, reverse=True)[:_MOST_PATCHES]:
            left, top, width, height = cv2.boundingRect(outline)
            is_hole = cv2.contourArea(outline, oriented=True) > 0
            if is_hole or max(width, height) > 2 * self._span_px:
                continue
            x, y = left + width / 2, top + height / 2
            if self._labels[window_round(mask.shape, x, y, _BESIDE * self._radius_px)].any():
                reach_px = max(width, height) / 2 + 0.25 * self._span_px + 3
                near = window_round(mask.shape, x, y, reach_px)
                patch, corner = np.zeros_like(self._taken[near]), (-near[1].start, -near[0].start)
                yield near, cv2.drawContours(patch, [outline], 0, (1,), -1, offset=corner) > 0

    def _white_glint(self, near: Window, core: Mask, floor: int, white: int) -> Glint | None:
        grey, area = self._grey[near], int(core.sum())
        level = float(grey[core].max())
        if area > 1.2 * self._span_px**2 or self._carried[near][core].any():
            return None
        if level < min(white, BRIGHT):
            return None
        distance = distance_px(core)
        skirt_px = max(0.1 * self._span_px, 1.5)
        ring = (distance > skirt_px) & (distance <= 2 * skirt_px + 1)
        if not ring.any():
            return None
        around = np.sort(grey[ring], kind="stable")
        ground = float(around[len(around) // 2])
        if floor < white and (
            ground > floor - _CLEAR or np.mean(self._labels[near][core] == SCLERA) > 0.5
        ):
            return None  # it may yet be cut out higher up
        on_pupil = around[len(around) * 7 // 10] < self._usual / 2
        least = max(_MIN_CONTRAST, _WHITE_DEVIATIONS * self._deviation)
        foot = ground if on_pupil else max(ground, self._usual)
        smooth = self._smooth[near]
        if smooth[core].max() - foot < least or (self._is_overexposed and not on_pupil):
            return None
        skirt = distance <= min(2 * skirt_px, np.sqrt(area) + 1)
        half = (grey >= (level + ground) / 2) & skirt & (self._taken[near] == 0) | core
        self._taken[near] |= distance <= skirt_px
        # Trackers take the middle of what is white, which a small glint has too few pixels of.
        weight = ramp(grey, (level + ground) / 2, level) * (distance <= 1.5) if area < 12 else core
        x, y, a, b, deg = _ellipse_of(weight, area)
        grow_px = max(np.sqrt(half.sum() / np.pi) - np.sqrt(area / np.pi), 0.4)
        # It is drawn so as to be white over as much as it was.
        flat_px = max(b - 0.55 * grow_px, 0)
        self._carried[near] |= core
        # Only what is white keeps its grain. A dimmer hole, as in a ring of light, may be iris.
        lit = (smooth >= min((level + foot) / 2, floor)) & ((distance <= _RIM_PX) | _hull(core))
        levels = np.where(core & (grey >= white), grey, smooth.clip(max=white - 1) * lit)
        # In colour the cornea mirrors a room, whose windows would tell where it is.
        shine = None if self._is_colour else Shine.cut_from(levels, x, y)
        x, y, a, b = x + near[1].start, y + near[0].start, a + grow_px, b + grow_px
        return Glint(x, y, a, b, deg, level, flat_px / b, shine)

    def _faint(self) -> Iterator[Glint]:
        ground = resize(self._ground, self._grey.shape[::-1], cv2.INTER_LINEAR)
        levels = np.arange(256)
        floor = np.maximum(levels, self._usual)  # beside a dark pupil the iris itself is a rise
        needed = np.minimum(floor + _MIN_RISE * (255 - floor), _MIN_RATIO * floor)
        needed = np.maximum(needed, floor + max(_MIN_CONTRAST, _DEVIATIONS * self._deviation))
        seeds = cv2.subtract(self._smooth, cv2.LUT(ground, needed.clip(0, 255).astype(np.uint8)))
        seeds = np.where((self._labels > 0) & (self._taken == 0), seeds, np.uint8(0))
        for _ in range(_MOST_FAINT):
            _, rise, _, (column, row) = cv2.minMaxLoc(seeds)
            if not rise:
                return
            near = window_round(seeds.shape, column, row, self._span_px)
            grey, seed = self._grey[near], (row - near[0].start, column - near[1].start)
            foot, peak = float(floor[ground[row, column]]), float(grey[seed])
            blob = _patch_at(self._smooth[near] >= (foot + self._smooth[row, column]) / 2, seed)
            rim = dilate(blob, 5)
            seeds[near][rim] = 0
            # The shoulder of a brighter spot, a sliver of sclera, or a contact lens's rim.
            if self._taken[near][blob].any() or blob[[0, -1]].any() or blob[:, [0, -1]].any():
                continue
            self._taken[near] |= blob
            level = float(np.percentile(grey[blob], 97, method="higher"))
            height = (grey - np.float32(foot)) / max(level - foot, 1)
            x, y, a, b, deg = _ellipse_of(
                (height - 0.3).clip(0, 0.5) * rim + 1e-3 * blob, blob.sum()
            )
            is_strong = peak >= foot + _MIN_RISE * (255 - foot)
            longest_px = 0.7 * self._span_px if is_strong else _FAINT_RADIUS * self._radius_px + 1.5
            if a <= longest_px and a <= 3.5 * b:
                yield Glint(x + near[1].start, y + near[0].start, a, b, deg, level, 0.3)


def _hull(mask: Mask) -> Mask:
    corners = cv2.convexHull(cv2.findNonZero(mask.view(np.uint8)))
    return cv2.fillConvexPoly(np.zeros(mask.shape, np.uint8), corners, (1,)) > 0


def _patch_at(mask: Mask, seed: tuple[int, int]) -> Mask:
    parts = cv2.connectedComponents(mask.view(np.uint8))[1]
    return np.asarray(parts == parts[seed])


def _ellipse_of(weight: NDArray[Any], area: float) -> tuple[float, ...]:
    """With the centre and the shape of the weights, and this area."""
    x, y, a, b, deg = to_ellipse(from_mask(weight)).tolist()
    scale = float(np.sqrt(area / (np.pi * a * b)))
    return x, y, scale * a, scale * b, deg
