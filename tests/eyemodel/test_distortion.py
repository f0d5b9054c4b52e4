"""The lens, against OpenCV."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from gazesmith_eye.camera import Camera
from gazesmith_eye.distortion import COUNTS, Distortion
from gazesmith_eye.face.visibility import project

LARGEST = 0.25, 0.05, 0.01, 0.01, 0.01, 0.1, 0.02, 0.01, 0.01, 0.005, 0.01, 0.005, 0.05, 0.05
NOWHERE = np.zeros(3)


def camera_with(distortion, skew_px=0.0):
    lens = {"principal_px": (300.5, 250), "skew_px": skew_px, "distortion": distortion}
    return Camera((640, 480), (500, 520), (3, -12, 30), up=(0.3, 1, 0), **lens)


def assert_projects_and_sees(camera, points_mm, wanted_px):
    directions = points_mm @ camera.axes
    assert project(camera, camera.position_mm + directions)[:, :2] == approx(wanted_px, abs=1e-6)
    assert camera.directions(wanted_px) == approx(directions / points_mm[:, 2:], rel=1e-4, abs=1e-4)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.sampled_from(COUNTS), st.integers(0, 2**32))
def test_a_pinhole_with_any_count_of_coefficients_is_opencvs(count, seed):
    random = np.random.default_rng(seed)
    coefficients = (random.uniform(-1, 1, 14) * LARGEST)[:count]
    camera = camera_with(Distortion(tuple(coefficients)))
    points_mm = random.uniform((-16, -12, 30), (16, 12, 50), (40, 3))
    wanted_px = cv2.projectPoints(points_mm, NOWHERE, NOWHERE, camera.matrix, coefficients)[0]
    assert_projects_and_sees(camera, points_mm, wanted_px[:, 0])


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.integers(0, 2**32))
def test_a_fisheye_is_opencvs_out_to_seventy_degrees(seed):
    random = np.random.default_rng(seed)
    coefficients = random.uniform(-1, 1, 4) * (0.06, 0.01, 0.003, 0.001)
    camera = camera_with(Distortion(tuple(coefficients), fisheye=True), skew_px=5)
    points_mm = random.uniform((-20, -20, 10), (20, 20, 30), (40, 3))
    wanted_px = cv2.fisheye.projectPoints(
        points_mm[None], NOWHERE, NOWHERE, camera.matrix, coefficients, alpha=5 / 500
    )[0]
    assert_projects_and_sees(camera, points_mm, wanted_px[0])


@pytest.mark.parametrize("coefficients", [(-0.6, 0, 0.002, 0), (0.1, 0, 0, 0, -3, 0, 0, -3.4)])
def test_past_a_fold_or_a_pole_each_pixel_still_has_one_ray(coefficients):
    distortion = Distortion(coefficients)
    assert distortion.reach < 1.6
    seen = np.linspace(0, 1.2 * distortion.reach, 200) * (0.8 + 0.6j)
    ideal = distortion.undo(seen)
    assert (np.diff(np.abs(ideal)) > 0).all()
    assert distortion.apply(ideal) == approx(seen, abs=1e-3)
