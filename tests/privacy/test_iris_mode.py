"""What iris mode paints over when the measurement is a little wrong, and what it keeps."""

import cv2
import numpy as np
import pytest

from gazesmith.capture.ellipses import ellipse_mask
from gazesmith.capture.measurement import IRIS, Measurement, State
from gazesmith.privacy.glints import glints_of
from gazesmith.privacy.iris_mode import Levels, replace_iris
from gazesmith.privacy.screening import blur_edges

SHAPE, RADIUS_PX = (200, 300), 50
STRIP = np.full((16, 64, 1), 0.4, np.float32)


def eye_of(radius_px=RADIUS_PX, gap_px=36, x=150, confidence=1.0):
    sizes = (115, gap_px), (radius_px, radius_px), (18, 18)
    opening, iris, pupil = (np.array([x, 100.0, a, b, 0]) for a, b in sizes)
    inside = ellipse_mask(SHAPE, opening)
    labels = (inside * (1 + ellipse_mask(SHAPE, iris) + ellipse_mask(SHAPE, pupil))).astype("u1")
    return Measurement(State.open, labels, inside.astype("f4"), pupil, iris, None, confidence)


def picture_of(eye):
    return np.uint8([140, 170, 100, 20])[eye.labels]


@pytest.mark.parametrize("seed", range(6))
def test_nothing_of_an_iris_is_left_though_it_was_measured_too_small(seed):
    random = np.random.default_rng(seed)
    x, confidence = (150, 20, 290)[seed % 3], (1.0, 0.3)[seed % 2]
    real = eye_of(x=x)
    small = random.uniform(0.8, 0.9) if confidence == 1 else random.uniform(0.68, 0.8)
    measured = eye_of(small * RADIUS_PX, 36 - random.uniform(2, 4), x, confidence)
    plain = picture_of(real)
    pattern = random.integers(-30, 30, SHAPE) * (real.labels == IRIS)
    levels = Levels.of(plain, measured)
    one, other = (
        replace_iris(each.astype("u1"), measured, STRIP, levels, np.random.default_rng(0))
        for each in (plain + pattern, plain - pattern)
    )
    change = one - other.astype(float)
    # A pixel that came through would differ by up to 60. The sclera's level may, by a few.
    assert np.abs(change - cv2.blur(change, (5, 5))).max() <= 4
    assert np.array_equal(one[:40], plain[:40])  # the skin stays


def test_nothing_of_an_iris_is_left_where_its_lashes_were_taken_for_the_lid():
    real, measured = eye_of(gap_px=42), eye_of(gap_px=28)
    plain = picture_of(real)
    pattern = np.random.default_rng(0).integers(-30, 30, SHAPE) * (real.labels == IRIS)
    levels = Levels.of(plain, measured)
    one, other = (
        replace_iris(each.astype("u1"), measured, STRIP, levels, np.random.default_rng(0))
        for each in (plain + pattern, plain - pattern)
    )
    change = one - other.astype(float)
    assert np.abs(change - cv2.blur(change, (5, 5))).max() <= 4


def test_whatever_the_frames_edge_could_be_cutting_is_blurred_but_not_its_black_border():
    eye = eye_of(30, x=120)
    picture = picture_of(eye) + np.random.default_rng(0).integers(0, 40, SHAPE, np.uint8)
    picture[:, 290:] = 0
    blurred = blur_edges(picture, eye, eye.iris)
    assert blurred[:, 265:290].std() < 2 < picture[:, 265:290].std()
    assert np.array_equal(blurred[60:140, 50:230], picture[60:140, 50:230])
    assert not blurred[:, 290:].any()


def shining(eye, *spots):
    picture = picture_of(eye)
    for x, y, radius_px in spots:
        cv2.circle(picture, (x, y), radius_px, 255, -1)
    return cv2.GaussianBlur(picture, (0, 0), 0.6)


def places(glints):
    return sorted((round(glint.x), round(glint.y)) for glint in glints)


def test_a_glint_that_the_segmenter_gave_to_the_lid_is_kept():
    eye = eye_of(gap_px=24)
    assert places(glints_of(shining(eye, (150, 126, 4)), eye)) == [(150, 126)]


def test_the_shine_along_a_lid_and_a_bright_sclera_are_no_glints():
    eye = eye_of()
    along = [(x, round(100 - 35 * np.sqrt(1 - ((x - 150) / 115) ** 2)), 2) for x in (100, 125, 180)]
    picture = shining(eye, (155, 110, 5), (84, 100, 12), (215, 100, 2), *along)
    assert places(glints_of(picture, eye)) == [(155, 110), (215, 100)]


def test_a_streak_along_a_lid_keeps_its_place_but_not_its_shape():
    eye = eye_of()
    for y, is_shaped in ((133, False), (122, True)):
        (glint,) = glints_of(cv2.line(picture_of(eye), (138, y), (162, y), 255, 2), eye)
        assert (glint.x, glint.y) == pytest.approx((150, y), abs=0.1)
        assert (glint.shine is not None) == is_shaped


def test_a_faint_glint_in_a_dark_frame_keeps_its_level():
    eye = eye_of()
    picture = picture_of(eye) // 5
    cv2.circle(picture, (180, 95), 2, 90, -1)
    (glint,) = glints_of(picture, eye)
    assert (glint.x, glint.y, glint.level) == pytest.approx((180, 95, 90), abs=0.3)
