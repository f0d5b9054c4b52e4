"""Deciding what may be done with a picture of one eye. It needs no other, so it can run ahead.

Iris mode passes the rest of the picture on, so it must also be sure that no second iris is there.
Lengths are in iris radii.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from gazesmith.capture.detector import FAULTS, EyeDetector, is_half_shut
from gazesmith.capture.ellipses import ellipse_mask
from gazesmith.capture.measurement import IRIS, Ellipse, Measurement, State
from gazesmith.media.filters import COARSE, Mask, blend, blur, distance_px, masked_blur, resize
from gazesmith.media.pictures import Picture, to_bytes
from gazesmith.privacy.glints import Glint, glints_of
from gazesmith.privacy.report import BLURRED, FAULT, ONE_EYE, Outcome

# A poor measurement costs full mode a wrong gaze, but it costs iris mode the secret.
_MIN_CONFIDENCE = {"full": 0.3, "iris": 0.5}
_NEAR, _FAR = 6.0, 7.0  # a face's other iris is about 10 away, and a child's 8
_WIDEST_OPENING = 5.8  # one eye's is under 5
_TIGHTEST_CROP = 2.5
_SECOND_PASS_RADIUS_PX = 40  # more than the segmenter uses
_SLIVER = 0.03  # of an iris's area: less of a second one is the segmenter's noise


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
    # With no sclera round it, the segmenter takes the iris for smaller than it is.
    if max(width, height) < _TIGHTEST_CROP * radius:
        return Verdict(Outcome.unsure, picture)
    reaches_far = not np.hypot(max(x, width - x), max(y, height - y)) < _NEAR * radius
    if reaches_far:
        picture = _blur_far(picture, x, y, radius)
    # Eyes that nearly touch, as in a montage, can be taken for one opening.
    opening_px = max(cv2.boundingRect((eye.opening > 0.5).view(np.uint8))[2:])
    if (
        (eye.more_eyes and not reaches_far)
        or opening_px > _WIDEST_OPENING * radius
        or _sees_another(detector, picture, eye, iris)
    ):
        return Verdict(Outcome.second_eye, picture)
    notes = (BLURRED,) if reaches_far else ()
    return Verdict(Outcome.replaced, picture, eye, notes, tuple(glints_of(picture, eye)))


def _blur_far(picture: Picture, x: float, y: float, radius: float) -> Picture:
    """Whatever is far enough off to be another eye, until a whole iris is one smudge."""
    height, width = picture.shape[:2]
    small = blur(resize(picture, (round(width / radius), round(height / radius))), 1.0)
    rows, columns = np.ogrid[:height, :width]
    distance = np.hypot((columns - x).astype(np.float32), (rows - y).astype(np.float32)) / radius
    share = np.clip((distance - _NEAR) / (_FAR - _NEAR), 0, 1)
    return blend(picture, resize(small, (width, height), cv2.INTER_CUBIC), share)


def _sees_another(detector: EyeDetector, picture: Picture, eye: Measurement, iris: Ellipse) -> bool:
    """Also true if what was measured is no eye at all, and the real one is elsewhere."""
    rest, painted = _paint_out(picture, eye, iris)
    again = detector.measure(rest)
    found = again.labels >= IRIS
    if (found & painted).sum() > 0.25 * found.sum():  # the smooth patch, taken for an iris
        return again.more_eyes
    return bool(found.mean() * eye.labels.size > _SLIVER * np.pi * iris[2] ** 2)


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
