"""Estimating a camera from its frames, and recording other light as it would."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from pytest import approx

from gazesmith.capture.ellipses import ellipse_mask
from gazesmith.capture.imitation import Imitation
from gazesmith.capture.look import brightness_of, estimate_look
from gazesmith.capture.measurement import Measurement, State
from gazesmith.media.sensor import Rim, Sensor, record

SHAPE = 150, 200
PLAIN = Sensor(exposure=1.2, gamma=1.4, blur_px=1, black_level=10, read_noise=1)


def scene(x=100, y=70, skin=0.4):
    """The light and the measurement of a flat eye."""
    opening, iris, pupil = (np.array([x, y, a, b, 0.0]) for a, b in ((70, 30), (30, 30), (14, 14)))
    inside = ellipse_mask(SHAPE, opening)
    labels = (inside * (1 + ellipse_mask(SHAPE, iris) + ellipse_mask(SHAPE, pupil))).astype("u1")
    light = np.float32([skin, 0.5, 0.2, 0.004])[labels][..., None]
    return light, Measurement(State.open, labels, inside.astype("f4"), pupil, iris, None, 1.0)


def look_of(sensor):
    light, eye = scene()
    picture = record(sensor, light, np.random.default_rng(0))
    return estimate_look([(picture, eye)]), picture


@pytest.mark.parametrize("seed", range(6))
def test_another_face_comes_out_as_bright_as_soft_and_as_grainy(seed):
    random = np.random.default_rng(seed)
    exposure, blur_px, noise, black = random.uniform((0.3, 0.5, 1, 0), (1.8, 1.6, 4, 30))
    real = Sensor(exposure, 1.4, 0.5, blur_px, black, noise, grain_px=(0, 0.65)[seed % 2])
    look, picture = look_of(real)
    light, eye = scene(90, 80, skin=0.3)
    made = Imitation(look, random).record(7 * light, brightness_of(picture))
    again = estimate_look([(made, eye)])
    assert look.noise == approx(noise, rel=0.3)
    assert again.noise == approx(look.noise, rel=0.3)
    assert look.blur_px == approx(blur_px, abs=0.5)
    assert again.tones[1] == approx(look.tones[1], rel=0.06)
    assert again.pupil_level == approx(look.pupil_level, abs=5)


@pytest.mark.parametrize("seed", range(4))
def test_a_rim_is_found_where_it_is(seed):
    x, y, across, down = np.random.default_rng(seed).uniform((92, 68, 85, 80), (108, 82, 100, 95))
    look, _ = look_of(replace(PLAIN, rim=Rim((x, y), (across, down), 2, 6)))
    assert (*look.rim.centre_px, *look.rim.radii_px) == approx((x, y, across, down), abs=4)
    assert look.rim.level == approx(6, abs=2)
    assert look.borders_px == (0, 0, 0, 0)


def test_borders_are_found_and_dark_corners_are_no_rim():
    look, _ = look_of(replace(PLAIN, gamma=1, vignette=0.9, borders_px=(12, 0, 3, 16)))
    assert (look.borders_px, look.rim) == ((12, 0, 3, 16), None)


def test_the_look_does_not_say_which_side_of_a_face_is_bright():
    light, eye = scene(99.5)
    light = light * np.linspace(0.4, 1.4, SHAPE[1], dtype=np.float32)[:, None]
    picture = record(PLAIN, light, np.random.default_rng(0))
    one, other = (estimate_look([(each, eye)]) for each in (picture, cv2.flip(picture, 1)))
    assert one == other


def test_a_video_follows_a_change_of_exposure_but_no_jitter():
    (look, picture), random = look_of(PLAIN), np.random.default_rng(1)
    camera, light, usual = Imitation(look, random), scene()[0], brightness_of(picture)
    means = [camera.record(light, usual * (1 + 0.02 * (-1) ** n)).mean() for n in range(10)]
    assert np.abs(np.diff(means)).max() < 0.003 * usual
    assert camera.record(light, usual / 2).mean() == approx(usual / 2, rel=0.05)


@pytest.mark.parametrize("level", [0, 255])
@pytest.mark.parametrize("shape", [(16, 16), (16, 300), (40, 50, 3)])
def test_a_blank_frame_has_a_look_too(shape, level):
    picture, nothing = np.full(shape, level, np.uint8), np.zeros(shape[:2], np.uint8)
    eye = Measurement(State.no_eye, nothing, nothing.astype("f4"), None, None, None, 1.0)
    camera = Imitation(estimate_look([(picture, eye)]), np.random.default_rng(0))
    made = camera.record(np.atleast_3d(np.full(shape, 0.5, np.float32)), brightness_of(picture))
    assert made.shape == shape
    assert made.mean() == approx(level, abs=25)
