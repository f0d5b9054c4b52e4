"""Reflections of lamps: finding them, painting them out, and drawing them on another eye.

A glint is seven numbers and no pixels, so drawing one carries over nothing of the iris behind it,
nor of the room that the cornea mirrors.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gazesmith.capture.ellipses import (
    outside_px,
    to_form,
)
from gazesmith.capture.measurement import Measurement
from gazesmith.capture.spots import BRIGHT, SpotSearch
from gazesmith.capture.spots import Glint as Glint
from gazesmith.media.filters import (
    COARSE,
    blur,
    masked_blur,
    window_round,
)
from gazesmith.media.pictures import Picture

MAX_GLINTS = 12  # a headset has up to ten lamps
# In iris radii.
_MIDDLE, _LIMBUS, _CORNEA, _FURTHEST = 0.75, 0.95, 1.1, 1.6  # from the iris's centre
_LID_ERROR = 0.1
_ON_SCLERA, _SOFTEST = 0.1, 0.02  # the largest half length there, and the widest fading edge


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

    def is_a_lamps(glint: Glint) -> bool:
        radii = 1 + float(outside_px(iris, np.array(glint.x), np.array(glint.y))) / radius_px
        near = opening[window_round(labels.shape, glint.x, glint.y, _LID_ERROR * radius_px)]
        is_white, is_large = glint.level >= BRIGHT, glint.a * glint.b > largest / 3
        is_soft = (1 - glint.flat) * glint.b > _SOFTEST * radius_px + 1
        if radii > _LIMBUS and (is_soft or glint.a > _ON_SCLERA * radius_px + 2):
            return False  # a patch of overexposed sclera
        if near.all():
            return radii <= (_FURTHEST if is_white else _CORNEA)
        # The wet edge of a lid shines too, and would trace its outline.
        if opening[round(glint.y), round(glint.x)]:
            return radii <= _MIDDLE or (is_large and radii <= _CORNEA)
        # The segmenter often takes a glint that touches a lid for part of that lid.
        return bool(near.any()) and is_white and is_large and radii <= _MIDDLE

    found = _strongest(filter(is_a_lamps, found))
    return [replace(each, x=each.x + crop[1].start, y=each.y + crop[0].start) for each in found]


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


def draw_glints(picture: Picture, glints: Sequence[Glint]) -> Picture:
    """Add each glint as a white ellipse that fades into a faint halo."""
    lit = picture.copy()
    for glint in glints:
        fade_px, halo_px = max((1 - glint.flat) * glint.b, 0.5), 0.8 + 0.4 * glint.b
        window = window_round(lit.shape, glint.x, glint.y, glint.a + 2 * fade_px + 3 * halo_px)
        outside = glint.outside_px(window)
        core = np.exp2(-np.square(np.clip(1 + outside / fade_px, 0, 5)))
        glow = 0.12 * np.exp(-np.maximum(outside, 0) / halo_px)
        # Even the smallest reaches its level, since trackers look for what is white.
        share = (core + glow * (1 - core)) / max(float(core.max(initial=0)), 0.6)
        patch = np.atleast_3d(lit[window]).astype(np.float32)
        patch += share.clip(max=1)[..., None] * np.maximum(glint.level - patch, 0)
        lit[window] = np.round(patch).reshape(lit[window].shape)
    return lit


def _strongest(glints: Iterable[Glint]) -> list[Glint]:
    return sorted(glints, key=lambda glint: -glint.a * glint.b * glint.level**3)[:MAX_GLINTS]
