"""Measuring one picture, with the shipped weights."""

from dataclasses import astuple
from pathlib import Path

import cv2
import numpy as np
import pytest

from gazesmith.capture.detector import load_detector
from gazesmith.capture.measurement import State
from gazesmith.core.errors import GazesmithError
from gazesmith.media.pictures import read_picture
from gazesmith.training.real_eyes import list_frames
from gazesmith_eye.anatomy import sample_anatomy
from gazesmith_eye.camera import Camera
from gazesmith_eye.pose import Pose, eye_to_head
from gazesmith_eye.tracer import trace_labels
from support.portraits import portrait, truth_of

EYES = Path(__file__).resolve().parents[3] / "shared" / "data" / "eyes"
ANATOMY = sample_anatomy(1)
CAMERA = Camera((400, 300), 700.0, (0.0, 0.0, 55.0))
ASIDE = Pose(24, 8, 0, 2.0).with_listing_torsion()


def assert_same_pupil(found, truth, within_px):
    """An iris is dark at its inner rim, and up to a pixel of that looks like more pupil."""
    np.testing.assert_allclose(found[:2], truth[:2], atol=within_px)
    np.testing.assert_allclose(found[2:4], truth[2:4] + 0.5, atol=0.5 + within_px)


@pytest.fixture(scope="module")
def detector():
    return load_detector("cpu")


@pytest.fixture(scope="module")
def picture():
    return portrait(ANATOMY, ASIDE, CAMERA)


@pytest.mark.parametrize(("look", "colour"), [((24, 8), False), ((-22, -12), True)])
def test_regions_ellipses_and_pose_are_the_models(detector, look, colour):
    pose = Pose(*look, 0, 2.0).with_listing_torsion()
    eye = detector.measure(portrait(ANATOMY, pose, CAMERA, colour=colour), focal_px=700)
    truth = truth_of(ANATOMY, pose, CAMERA)
    assert eye.state == State.open and eye.confidence > 0.8 and not eye.more_eyes
    assert_same_pupil(eye.pupil, truth.pupil, 0.3)
    np.testing.assert_allclose(eye.iris[:4], truth.iris[:4], atol=3.5)  # the limbus fades
    for label in range(4):
        ours, theirs = eye.labels == label, truth.labels == label
        assert (ours & theirs).sum() > 0.85 * (ours | theirs).sum()
    np.testing.assert_array_equal(eye.opening > 0.5, eye.labels > 0)
    np.testing.assert_allclose(astuple(eye.pose)[:3], astuple(pose)[:3], atol=3)
    x_mm, y_mm, z_mm = eye_to_head(ANATOMY, pose)[1]
    np.testing.assert_allclose(astuple(eye.pose)[3:6], (x_mm, y_mm, 55 - z_mm), rtol=0.12)
    assert eye.pose.pupil_radius_mm == pytest.approx(2, rel=0.12)


def test_a_lid_over_the_pupil_does_not_drag_its_ellipse(detector):
    pose = Pose(5, 0, 0, 2.6, lid_closure=0.34)
    truth = truth_of(ANATOMY, pose, CAMERA)
    eye = detector.measure(portrait(ANATOMY, pose, CAMERA))
    assert np.argwhere(truth.labels == 3)[:, 0].mean() > truth.pupil[1] + 5
    assert_same_pupil(eye.pupil, truth.pupil, 0.7)


def test_the_border_through_the_pupil_does_not_drag_it(detector, picture):
    truth = truth_of(ANATOMY, ASIDE, CAMERA).pupil
    eye = detector.measure(picture[:, : int(truth[0] + 0.5 * truth[3])])
    assert_same_pupil(eye.pupil, truth, 0.7)


@pytest.mark.parametrize("zoom", [0.3, 6])
def test_any_size_gives_the_same_pupil(detector, picture, zoom):
    kind = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    eye = detector.measure(cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=kind))
    truth = truth_of(ANATOMY, ASIDE, CAMERA).pupil
    np.testing.assert_allclose((eye.pupil[:2] + 0.5) / zoom - 0.5, truth[:2], atol=0.6)


def test_noise_does_not_shake_a_still_eye(detector, picture):
    noise = np.random.default_rng(0).normal(0, 4, (6, *picture.shape))
    pupils = [detector.measure(p).pupil[:4] for p in (picture + noise).clip(0, 255).astype("u1")]
    assert np.std(pupils, axis=0).max() < 0.1


def test_a_shut_eye_is_closed(detector):
    eye = detector.measure(portrait(ANATOMY, Pose(lid_closure=1.0), CAMERA))
    assert (eye.state, eye.pupil, eye.iris, eye.pose) == (State.closed, None, None, None)
    assert eye.labels.max() == 0


def test_blanks_noise_and_a_dark_disc_are_no_eye(detector):
    grey = np.full((240, 320), 170, np.uint8)
    noise = np.random.default_rng(0).integers(0, 256, (240, 320, 3), np.uint8)
    disc = cv2.circle(grey.copy(), (150, 120), 30, 10, -1)
    for picture in (0 * grey, grey, noise, disc, grey[:1, :1], np.tile(grey[:16], 20)):
        eye = detector.measure(picture)
        assert eye.state == State.no_eye and eye.pupil is None
        assert eye.labels.shape == picture.shape[:2] and not eye.labels.any()


def test_of_two_eyes_one_is_measured_and_the_other_told(detector, picture):
    eye = detector.measure(np.hstack([picture, picture[:, ::-1]]))
    assert eye.more_eyes
    assert eye.labels[:, :400].any() != eye.labels[:, 400:].any()


@pytest.mark.parametrize("lids", [None, 0.0])
def test_traced_labels_give_the_pose_in_every_direction(detector, lids):
    camera = Camera()
    for azimuth, elevation in ((25, 0), (-25, 0), (0, 20), (0, -20), (20, -15), (-20, 15)):
        labels = trace_labels(ANATOMY, Pose(azimuth, elevation, 0, 2.0, lids), camera)
        pose = detector.measure_labels(labels).pose
        assert np.hypot(pose.azimuth_deg - azimuth, pose.elevation_deg - elevation) < 1.5


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"picture": np.zeros((9, 9))}, "uint8"),
        ({"picture": np.zeros((9, 9, 4), np.uint8)}, r"\(H, W, 3\)"),
        ({"focal_px": float("nan")}, "focal length"),
        ({"focal_px": 8}, "in pixels"),
    ],
)
def test_bad_arguments_are_refused(detector, picture, options, told):
    with pytest.raises(GazesmithError, match=told):
        detector.measure(**{"picture": picture} | options)


@pytest.mark.slow
@pytest.mark.skipif(not EYES.is_dir(), reason="needs the pictures in ../shared/data/eyes")
def test_real_pupils_are_found(detector):
    frames = list_frames(EYES, "val")[::3]
    errors = [np.hypot(*(detector.measure(f.picture()).pupil - f.pupil)[:2]) for f in frames]
    assert np.median(errors) < 1.5 and np.mean(np.less(errors, 5)) >= 0.9


@pytest.mark.skipif(not EYES.is_dir(), reason="needs the pictures in ../shared/data/eyes")
def test_an_eye_with_two_pupils_is_doubted(detector):
    assert detector.measure(read_picture(EYES / "commons/cc08_two_pupils.png")).confidence < 0.5
