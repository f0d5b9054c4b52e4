"""Deciding what may be done with a picture of one eye. It needs no other, so it can run ahead.

Iris mode passes the rest of the picture on, so it must also be sure that no second iris is there.
Lengths are in iris radii.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from gazesmith.capture.aperture import find_borders
from gazesmith.capture.detector import FAULTS, EyeDetector, is_half_shut
from gazesmith.capture.ellipses import ellipse_mask
from gazesmith.capture.localize import IRIS_PLANE, segment_whole
from gazesmith.capture.measurement import Ellipse, Measurement, State
from gazesmith.capture.segmenter import to_grey
from gazesmith.media.filters import (
    COARSE,
    Mask,
    Plane,
    blend,
    blur,
    distance_px,
    masked_blur,
    resize,
)
from gazesmith.media.pictures import Picture, to_bytes
from gazesmith.privacy.glints import Glint, glints_of
from gazesmith.privacy.report import BLURRED, FAULT, ONE_EYE, Outcome

# Below 0.1 the pupil is often elsewhere. Iris mode paints over more, the less sure it is.
_MIN_CONFIDENCE = {"full": 0.1, "iris": 0.15}
_SURE = 0.5  # which iris mode must be of an iris that is cut, or small in its picture
_WHOLE = 0.85  # an iris with less of it in the picture is cut
_NEAR, _FAR = 6.0, 7.0  # a face's other iris is about 10 away, and a child's 8
_WIDEST_OPENING = 5.8  # one eye's is under 5
_TIGHTEST_CROP = 2.5
_GRID_RADIUS_PX = 25  # enough for a smooth mask
_SECOND_PASS_RADIUS_PX = 50  # as much as the segmenter uses
_CLOSER = 1.5  # the second pass must see smaller eyes than the first
_PLAINLY_IRIS = 5.0  # a logit. Lashes and creases reach 4
_OWN_EYE = 2.8  # a fainter sign of an iris is blurred away, unless it is this near
_PAST_SUSPECT = 0.5
# The segmenter needs about half of an iris, so less of one can hide this near the picture's edge.
_EDGE, _FADE = 1.1, 0.3
_EDGE_BLUR = 0.25  # which leaves nothing of a fibre or a crypt

SMUDGED = "A patch that might be part of another eye is blurred."


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    picture: Picture  # in iris mode, with whatever might be another eye blurred away
    eye: Measurement | None = None  # None if the frame is to be black
    notes: tuple[str, ...] = ()  # for the report
    glints: tuple[Glint, ...] = ()

    @classmethod
    def of_fault(cls, picture: Picture, error: Exception, notes: tuple[str, ...] = ()) -> "Verdict":
        return cls(Outcome.unsure, picture, notes=(*notes, FAULT.format(type(error).__name__)))


def screen(detector: EyeDetector, picture: Picture, mode: str) -> Verdict:
    try:
        eye = detector.measure(picture)
        if eye.state == State.closed:
            return Verdict(Outcome.blink, picture, eye)
        if eye.iris is None:
            return Verdict(Outcome.no_eye, picture)
        if not eye.confidence >= _MIN_CONFIDENCE[mode]:
            if is_half_shut(eye):
                return Verdict(Outcome.blink, picture, eye)
            return Verdict(Outcome.unsure, picture)
        if mode == "full":
            notes = (ONE_EYE,) if eye.more_eyes else ()
            return Verdict(Outcome.replaced, picture, eye, notes, tuple(glints_of(picture, eye)))
        return _screen_for_iris_mode(detector, picture, eye, eye.iris)
    except FAULTS as error:
        return Verdict.of_fault(picture, error)


def _screen_for_iris_mode(
    detector: EyeDetector, picture: Picture, eye: Measurement, iris: Ellipse
) -> Verdict:
    x, y, radius = iris[:3].tolist()
    height, width = picture.shape[:2]
    reaches_far = not np.hypot(max(x, width - x), max(y, height - y)) < _NEAR * radius
    is_cut = ellipse_mask(picture.shape, iris).sum() < _WHOLE * np.pi * iris[2] * iris[3]
    # With no sclera round it, the segmenter takes the iris for smaller than it is.
    is_tight = max(width, height) < _TIGHTEST_CROP * radius
    if is_tight or (eye.confidence < _SURE and (is_cut or reaches_far)):
        return Verdict(Outcome.unsure, picture)
    notes: tuple[str, ...] = ()
    if reaches_far:
        share = (_radii_from(picture.shape, x, y, radius) - _NEAR) / (_FAR - _NEAR)
        picture, notes = _smudge(picture, share, radius), (BLURRED,)
    # Eyes that nearly touch, as in a montage, can be taken for one opening.
    opening_px = max(cv2.boundingRect((eye.opening > 0.5).view(np.uint8))[2:])
    if (eye.more_eyes and not reaches_far) or opening_px > _WIDEST_OPENING * radius:
        return Verdict(Outcome.second_eye, picture)
    other = _other_irises(detector, picture, eye, iris)
    if other.max() > _PLAINLY_IRIS:
        return Verdict(Outcome.second_eye, picture)
    if other.max() > 0:
        suspect = resize(other, (width, height), cv2.INTER_LINEAR) > 0
        suspect &= _radii_from(picture.shape, x, y, radius) > _OWN_EYE
        if suspect.any():
            share = 2 - distance_px(suspect) / (_PAST_SUSPECT * radius)
            picture, notes = _smudge(picture, share, radius), (*notes, SMUDGED)
    picture = blur_edges(picture, eye, iris)
    return Verdict(Outcome.replaced, picture, eye, notes, tuple(glints_of(picture, eye)))


def blur_edges(picture: Picture, eye: Measurement, iris: Ellipse) -> Picture:
    """Wherever the picture's edge could be cutting another iris, whether or not one is seen."""
    left, top, right, bottom = find_borders(to_grey(picture))
    seen = np.s_[top : picture.shape[0] - bottom, left : picture.shape[1] - right]
    step = max(int(iris[2] / _GRID_RADIUS_PX), 1)
    x, y, radius = ((iris[:3] - (left, top, 0)) / step).tolist()
    opening = eye.opening[seen][::step, ::step] > 0.5
    edge = np.ones_like(opening)
    edge[1:-1, 1:-1] = False
    depth = _radii_from(opening.shape, x, y, radius) - _OWN_EYE
    depth = np.minimum(depth, _EDGE + _FADE - distance_px(edge) / radius)
    if not opening[edge].any():  # the eye's own corners are in view, and stay sharp
        depth = np.minimum(depth, distance_px(opening) / radius)
    blurred = picture.copy()
    if depth.max() > 0:
        share = resize(depth / _FADE, picture[seen].shape[1::-1], cv2.INTER_LINEAR)
        blurred[seen] = _smudge(picture[seen], share, _EDGE_BLUR * float(iris[2]))
    return blurred


def _radii_from(shape: tuple[int, ...], x: float, y: float, radius: float) -> Plane:
    rows, columns = (np.arange(size, dtype=np.float32) for size in shape[:2])
    return np.sqrt(np.square((columns - x) / radius) + np.square((rows[:, None] - y) / radius))


def _smudge(picture: Picture, share: Plane, sigma_px: float) -> Picture:
    """Blur where `share` is 1 or more. At an iris's radius, a whole one becomes one patch."""
    height, width = picture.shape[:2]
    small = blur(resize(picture, (round(width / sigma_px), round(height / sigma_px))), 1.0)
    return blend(picture, resize(small, (width, height), cv2.INTER_CUBIC), share.clip(0, 1))


def _other_irises(
    detector: EyeDetector, picture: Picture, eye: Measurement, iris: Ellipse
) -> Plane:
    """The segmenter's logits for an iris in view, once the measured eye is painted out.

    They also show the real eye, if what was measured is none.
    """
    rest, painted = _paint_out(picture, eye, iris)
    logits = segment_whole(detector.segmenter, rest, _CLOSER).logits[: IRIS_PLANE + 1].min(axis=0)
    # The smooth patch is sometimes taken for an iris.
    return np.where(resize(painted.astype(np.float32), logits.shape[::-1]) > 0, -1, logits)


def _paint_out(picture: Picture, eye: Measurement, iris: Ellipse) -> tuple[Picture, Mask]:
    """A smaller picture with skin in place of the measured eye, and where that is."""
    zoom = min(1.0, _SECOND_PASS_RADIUS_PX / float(iris[2]))
    size = round(zoom * picture.shape[1]), round(zoom * picture.shape[0])
    small, opening = resize(picture, size), resize(eye.opening, size) > 0.5
    iris = iris * [zoom, zoom, zoom, zoom, 1]
    radius = float(iris[2])
    painted = ellipse_mask(small.shape, iris, 1.6) | (distance_px(opening) <= radius / 4)
    skin = to_bytes(masked_blur(small, ~painted, radius / 5, COARSE), 255)
    share = cv2.blur(painted.astype(np.float32), (int(radius / 3) | 1,) * 2)
    return blend(small, skin, share), painted
