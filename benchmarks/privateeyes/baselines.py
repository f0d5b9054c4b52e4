"""The paper's baselines, at its strengths. Each changes only the iris and the pupil within it."""

import cv2
import numpy as np

from gazesmith.capture.measurement import IRIS
from gazesmith.capture.unwrap import unwrap_iris
from gazesmith.capture.wrap import lay_iris
from gazesmith.privacy.glints import draw_glints, find_glints, inpaint_glints

from .material import Shot

BLUR_PX, NOISE_LEVELS, SHRINK = 11, 21, 8
_STRIP_SHAPE = 64, 512


def degrade(shot: Shot, ways: tuple[str, ...], random: np.random.Generator) -> np.ndarray:
    """`ways` has any of "blur", "downsample" and "noise", which are applied in that order."""
    height, width = shot.picture.shape
    spoilt = shot.picture
    if "blur" in ways:
        spoilt = cv2.GaussianBlur(spoilt, (0, 0), BLUR_PX)
    if "downsample" in ways:
        small = cv2.resize(spoilt, None, fx=1 / SHRINK, fy=1 / SHRINK, interpolation=cv2.INTER_AREA)
        spoilt = cv2.resize(small, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    if "noise" in ways:
        spoilt = spoilt + NOISE_LEVELS * random.standard_normal(spoilt.shape, np.float32)
    return _within(shot.labels >= IRIS, spoilt, shot.picture)


def donor_strips(shots: list[Shot]) -> list[np.ndarray]:
    """Each person's least hidden iris, unwrapped and without glints. The fullest come first."""
    best: dict[str, tuple[float, np.ndarray]] = {}
    for shot in shots:
        glints = find_glints(shot.picture, shot.labels, shot.iris[2])
        plain = inpaint_glints(shot.picture, glints, shot.labels)
        strip, visible = unwrap_iris(plain, shot.labels, shot.pupil, shot.iris, _STRIP_SHAPE)
        if visible.mean() > best.get(shot.person, (0,))[0]:
            best[shot.person] = visible.mean(), _completed(strip, visible)
    return [strip for _, strip in sorted(best.values(), key=lambda each: -each[0])]


def _completed(strip: np.ndarray, visible: np.ndarray) -> np.ndarray:
    """What the lids hid is taken from further round the same ring."""
    strip, visible = strip.copy(), visible.copy()
    for turn in (2, 4, -4):
        other, seen = (np.roll(part, strip.shape[1] // turn, axis=1) for part in (strip, visible))
        strip[~visible] = other[~visible]
        visible |= seen
    return np.where(visible, strip, np.median(strip[visible]))


def rubber_sheet(shot: Shot, strip: np.ndarray) -> np.ndarray:
    """Chaudhary and Pelz: a donor's iris stretched into place, as bright, with the glints kept."""
    ring = shot.labels == IRIS
    if np.isnan(shot.iris).any() or not ring.any():
        return shot.picture
    laid = lay_iris(strip[..., None], shot.pupil, shot.iris, shot.picture.shape[::-1])[..., 0]
    laid *= np.median(shot.picture[ring]) / np.median(laid[ring])
    glints = find_glints(shot.picture, shot.labels >= IRIS, shot.iris[2])
    return _within(ring, draw_glints(_within(ring, laid, shot.picture), glints), shot.picture)


def _within(region: np.ndarray, new: np.ndarray, picture: np.ndarray) -> np.ndarray:
    return np.where(region, np.rint(new).clip(0, 255).astype(np.uint8), picture)
