"""The paper's baselines, at its strengths. Each changes only the iris and the pupil within it.

Beside them is a control, which has nothing of the person but the pupil and the camera's scale.
"""

import cv2
import numpy as np

from gazesmith.capture.ellipses import ellipse_mask
from gazesmith.capture.measurement import IRIS, PUPIL, SCLERA
from gazesmith.capture.unwrap import unwrap_iris
from gazesmith.capture.wrap import lay_iris
from gazesmith.privacy.glints import draw_glints, find_glints, inpaint_glints

from .material import Shot

BLUR_PX, NOISE_LEVELS, SHRINK = 11, 21, 8
_STRIP_SHAPE = 64, 512
PLAIN_LEVELS = np.array([150, 140, 100, 20], np.uint8)  # of the control: skin, sclera, iris, pupil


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


def plain_eye(shot: Shot) -> np.ndarray:
    """The control's labels: the real pupil, in an iris and an oval that are everyone's."""
    (x, y), radius, shape = shot.pupil[:2], shot.iris[2], shot.labels.shape
    opening = ellipse_mask(shape, np.array([x, y, 2 * radius, 0.8 * radius, 0]))
    iris = ellipse_mask(shape, np.array([x, y, radius, radius, 0]))
    labels = opening * np.where(iris, IRIS, SCLERA)
    return np.where(ellipse_mask(shape, shot.pupil), PUPIL, labels).astype(np.uint8)


def _within(region: np.ndarray, new: np.ndarray, picture: np.ndarray) -> np.ndarray:
    return np.where(region, np.rint(new).clip(0, 255).astype(np.uint8), picture)
