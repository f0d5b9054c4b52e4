"""Reflections of lamps: finding them, painting them out, and drawing them on another eye.

Trackers threshold the cornea and take centroids, so a white glint keeps its shape and its levels.
That is only where the lamp outshines the eye: its halo is drawn afresh, since the iris shows in it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from gazesmith.capture.ellipses import (
    outside_in_window_px,
    outside_px,
    to_form,
)
from gazesmith.capture.measurement import Measurement
from gazesmith.capture.spots import BRIGHT, Shine, SpotSearch
from gazesmith.capture.spots import Glint as Glint
from gazesmith.media.filters import (
    COARSE,
    Mask,
    Plane,
    Window,
    blur,
    distance_px,
    masked_blur,
    sample_plane,
    window_round,
)
from gazesmith.media.pictures import Picture
from gazesmith_eye.fields import ramp

MAX_GLINTS = 12  # a headset has up to ten lamps
# In iris radii.
_MIDDLE, _LIMBUS, _CORNEA, _FURTHEST = 0.75, 0.95, 1.1, 1.6  # from the iris's centre
_LID_ERROR = 0.1
_ON_SCLERA, _SOFTEST = 0.1, 0.02  # the largest half length there, and the widest fading edge
_STREAK = 2.5  # a length over a width. By a lid it may trace the edge, so it is only an ellipse
_KNEE = 185  # the level above which highlights are dimmed
_GLOW = 0.12  # of the way to a glint's level, at its edge


def glints_of(picture: Picture, eye: Measurement) -> list[Glint]:
    """Those on an open eye's cornea, and the white ones on the sclera beside it."""
    assert eye.iris is not None
    x, y, radius_px = eye.iris[:3].tolist()
    crop = window_round(picture.shape, x, y, _FURTHEST * radius_px)
    labels = eye.labels[crop]
    if not labels.size:
        return []
    iris, opening = to_form(eye.iris - (crop[1].start, crop[0].start, 0, 0, 0)), labels > 0

    found = list(SpotSearch(picture[crop], labels, radius_px).glints())
    largest = max((each.a * each.b for each in found), default=0)

    def opening_near(glint: Glint) -> Mask:
        return opening[window_round(labels.shape, glint.x, glint.y, _LID_ERROR * radius_px)]

    def is_a_lamps(glint: Glint) -> bool:
        radii = 1 + float(outside_px(iris, np.array(glint.x), np.array(glint.y))) / radius_px
        near = opening_near(glint)
        is_white, size = glint.level >= BRIGHT, glint.a * glint.b / largest
        is_soft = (1 - glint.flat) * glint.b > _SOFTEST * radius_px + 1
        if radii > _LIMBUS and (is_soft or glint.a > _ON_SCLERA * radius_px + 2):
            return False  # a patch of overexposed sclera
        if near.all():
            return radii <= (_FURTHEST if is_white else _CORNEA)
        # The wet edge of a lid shines too, and would trace its outline.
        if opening[round(glint.y), round(glint.x)]:
            return radii <= _MIDDLE or (size > 1 / 3 and radii <= _CORNEA)
        # The segmenter often takes a glint that touches a lid for part of that lid.
        return bool(near.any()) and is_white and size > 1 / 6 and radii <= _MIDDLE

    def as_kept(glint: Glint) -> Glint:
        is_streak = glint.a > max(_STREAK * glint.b, _LID_ERROR * radius_px)
        shine = None if is_streak and not opening_near(glint).all() else glint.shine
        return replace(glint, x=glint.x + crop[1].start, y=glint.y + crop[0].start, shine=shine)

    return [as_kept(each) for each in _strongest(filter(is_a_lamps, found))]


def find_glints(picture: Picture, labels: NDArray[Any], iris_radius_px: float) -> list[Glint]:
    """The glints whose centres are in a mask, or in a label map's opening."""
    found = SpotSearch(picture, labels.astype(np.uint8), iris_radius_px).glints()
    return _strongest(each for each in found if labels[round(each.y), round(each.x)])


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


def dim_highlights(picture: Picture, x: float, y: float, iris_radius_px: float) -> Picture:
    """Keep a cornea short of white. A tracker would take a fleck of its lid for a glint."""
    window = window_round(picture.shape, x, y, _FURTHEST * iris_radius_px)
    dimmed, patch = picture.copy(), picture[window]
    if patch.max(initial=0) > _KNEE:
        disc = np.array([x, y, iris_radius_px, iris_radius_px, 0])
        share = ramp(outside_in_window_px(disc, window) / iris_radius_px, _FURTHEST - 1, 0)
        excess = np.atleast_3d(patch.clip(_KNEE) - _KNEE) * ((255 - BRIGHT) / (255 - _KNEE))
        dimmed[window] -= np.round(share[..., None] * excess).astype(np.uint8).reshape(patch.shape)
    return dimmed


def draw_glints(picture: Picture, glints: Sequence[Glint]) -> Picture:
    """Add each glint, with a faint halo."""
    lit = picture.copy()
    drawings = [
        _shaped(lit.shape, glint, glint.shine) if glint.shine else _elliptic(lit.shape, glint)
        for glint in glints
    ]
    for window, share, levels in drawings:
        # Each is laid on the bare picture, or the halos of a cluster would add up to white.
        patch = np.atleast_3d(picture[window]).astype(np.float32)
        patch += share[..., None] * (np.atleast_3d(levels) - patch)
        lit[window] = np.maximum(lit[window], np.round(patch).reshape(lit[window].shape))
    return lit


def _elliptic(shape: tuple[int, ...], glint: Glint) -> tuple[Window, Plane, Plane | float]:
    """Where a glint is drawn, how far it covers the picture, and with what levels."""
    fade_px, halo_px = max((1 - glint.flat) * glint.b, 0.5), _halo_px(glint)
    window = window_round(shape, glint.x, glint.y, glint.a + 2 * fade_px + 3 * halo_px)
    outside = glint.outside_px(window)
    core = np.exp2(-np.square(np.clip(1 + outside / fade_px, 0, 5)))
    glow = _GLOW * np.exp(-np.maximum(outside, 0) / halo_px)
    # Even the smallest reaches its level.
    share = (core + glow * (1 - core)) / max(float(core.max(initial=0)), 0.6)
    return window, share.clip(max=1), glint.level


def _shaped(shape: tuple[int, ...], glint: Glint, shine: Shine) -> tuple[Window, Plane, Plane]:
    """The same for one with a shine, which goes wherever the glint has been moved to."""
    halo_px = _halo_px(glint)
    margin_px = round(3 * halo_px) + 2
    levels = np.pad(shine.levels, margin_px)
    outside = distance_px(levels > 0)
    edge = np.exp2(-1.7 * outside**2)
    share = edge + (1 - edge) * _GLOW * np.exp(-outside / halo_px)
    light = share * np.where(levels, levels, np.float32(glint.level))

    window = window_round(shape, glint.x, glint.y, max(shine.levels.shape) + margin_px)
    rows, columns = np.mgrid[window]
    if not rows.size:
        nothing = np.zeros(rows.shape, np.float32)
        return window, nothing, nothing
    x, y = np.add(shine.centre_px, margin_px) - (glint.x, glint.y)
    share, light = (
        sample_plane(plane, columns + x, rows + y, cv2.INTER_CUBIC) for plane in (share, light)
    )
    # Between pixels a small one would lose its peak, and trackers look for what is white.
    gain = np.clip(glint.level / max(light.max(), 1), 1, 1.6)
    levels = (light / share.clip(1e-4)).clip(0, glint.level)
    return (
        window,
        (gain * share).clip(0, 1),
        np.maximum(levels, (gain * light).clip(0, glint.level)),
    )


def _halo_px(glint: Glint) -> float:
    return 0.8 + 0.4 * glint.b


def _strongest(glints: Iterable[Glint]) -> list[Glint]:
    return sorted(glints, key=lambda glint: -glint.a * glint.b * glint.level**3)[:MAX_GLINTS]
