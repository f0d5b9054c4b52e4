"""The stranger's scenes, from label maps of a rendered person whose every pose is known."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from gazesmith.capture.detector import load_detector
from gazesmith.capture.measurement import PUPIL, State
from gazesmith.privacy.acting import Mimic, Performer
from gazesmith.privacy.glints import Glint
from gazesmith.privacy.picture_linkage import lid_shape
from gazesmith.privacy.report import Outcome
from gazesmith.privacy.screening import Verdict
from gazesmith.privacy.setting import Setting
from gazesmith.privacy.stranger import Movement, Stranger
from gazesmith_eye.anatomy import sample_anatomy
from gazesmith_eye.camera import Camera
from gazesmith_eye.face.visibility import NOTHING, find_visible, project
from gazesmith_eye.pose import Pose
from gazesmith_eye.solver import solve
from support.portraits import truth_of

pytestmark = pytest.mark.slow

CAMERA = Camera((240, 180), 975.0, (0, -45, 130), (0, 0, -4))
LEVELS = np.array([150, 140, 90, 15], np.uint8)
GAZES_DEG = (0, 0), (18, 3), (-16, -6), (5, 12), (-8, 6), (10, -10)


@cache
def seen(gaze_deg=(0, 0), closure=0.0, camera=CAMERA, person=1):
    pose, anatomy = Pose(*gaze_deg, 0, 1.8, closure).with_listing_torsion(), sample_anatomy(person)
    labels = truth_of(anatomy, pose, camera, person).labels
    eye = load_detector("cpu").measure_labels(labels)
    if eye.state != State.open:
        return Verdict(Outcome.blink, LEVELS[labels], eye)
    ((x, y),) = solve(anatomy, pose, camera, [(10, -40, 90)]).glints
    return Verdict(Outcome.replaced, LEVELS[labels], eye, glints=(Glint(x, y, 2, 2, 0, 255),))


def setting(seed=0, samples=None):
    return Setting.of(Stranger(seed, device="cpu"), samples or [seen(each) for each in GAZES_DEG])


def visible_in(shot):
    scene, stranger = shot.scene, shot.stranger
    return find_visible(
        stranger.face, stranger.anatomy, scene.pose, scene.camera, scene.lifts_mm, scene.pupil
    )


def pupil_px(shot):
    return np.argwhere(visible_in(shot).labels == PUPIL).mean(axis=0)[::-1]


def head_px(shot):
    return project(shot.scene.camera, np.zeros(3))[:2]


@pytest.mark.parametrize("seed", range(12))
def test_any_stranger_fills_any_frame_and_shows_the_same_pupil(seed):
    random = np.random.default_rng(seed)
    position = tuple(random.uniform((-50, -60, 110), (50, 20, 140)).tolist())
    camera = Camera((240, 180), random.uniform(450, 1500), position, (0, 0, -4))
    verdict = seen(tuple(random.uniform(-12, 12, 2).tolist()), camera=camera)
    shot = Mimic(Setting.of(Stranger(seed), [verdict], is_still=True)).follow(verdict)
    visible, real = visible_in(shot), verdict.eye.labels == PUPIL
    traced = solve(visible.anatomy, replace(visible.pose, lid_closure=None), visible.camera).pupil
    assert traced[:2] == pytest.approx(verdict.eye.pupil[:2], abs=0.05)
    assert (visible.labels[real] == PUPIL).mean() > 0.95
    assert (visible.labels == PUPIL).sum() < 1.2 * real.sum()
    assert ((visible.triangles != NOTHING) | (visible.labels > 0)).all()


def test_the_lids_have_the_seeds_shape_and_not_the_persons():
    verdicts = [seen(person=person) for person in (1, 2, 3, 4)]
    shapes = np.array(
        [
            [lid_shape(visible_in(Mimic(setting(seed, [v])).follow(v)).labels) for v in verdicts]
            for seed in range(6)
        ]
    )
    assert shapes.var(axis=0).mean() > 3 * shapes.var(axis=1).mean()


def test_the_head_holds_still_while_the_eye_moves_and_blinks():
    mimic = Mimic(setting())
    verdicts = [*map(seen, GAZES_DEG), seen(closure=0.55), seen(closure=1.0), seen()]
    shots = [mimic.follow(verdict) for verdict in verdicts]
    assert len({shot.scene.camera for shot in shots}) == 1
    ours = [(visible_in(shot).labels == PUPIL).sum() for shot in shots[-3:]]
    theirs = [(verdict.eye.labels == PUPIL).sum() for verdict in verdicts[-3:]]
    assert theirs[0] < 0.9 * theirs[2]
    assert ours == pytest.approx(theirs, abs=0.12 * theirs[2])
    assert not visible_in(shots[-2]).labels.any()


@pytest.mark.parametrize(("shift_px", "zoom"), [(25, 1), (-30, 0.6)], ids=["slip", "cut"])
def test_the_head_follows_the_camera(shift_px, zoom):
    moved = replace(CAMERA, principal_px=(120, 90 + shift_px), focal_px=zoom * CAMERA.focal_px)
    mimic = Mimic(setting())
    before, *_, after = (mimic.follow(each) for each in [seen(), *[seen(camera=moved)] * 6])
    assert head_px(after) - head_px(before) == pytest.approx([0, shift_px], abs=10)
    zoomed = visible_in(after).px_per_mm / visible_in(before).px_per_mm
    assert zoomed == pytest.approx(zoom, rel=0.1)


def test_a_performed_eye_looks_and_blinks_as_it_is_told_and_its_glint_lags_the_pupil():
    performer = Performer(setting())
    ahead, left, up = (performer.perform(Movement(gaze)) for gaze in ((0, 0), (15, 0), (0, 15)))
    turn_px = visible_in(ahead).px_per_mm * 10 * np.sin(np.radians(15))
    assert pupil_px(left) - pupil_px(ahead) == pytest.approx([-turn_px, 0], abs=0.25 * turn_px)
    assert pupil_px(up) - pupil_px(ahead) == pytest.approx([0, -turn_px], abs=0.25 * turn_px)
    assert 0.4 < (ahead.scene.glints[0].x - left.scene.glints[0].x) / turn_px < 0.9
    wide = performer.perform(Movement((0, 0), pupil_scale=1.3))
    areas = [(visible_in(shot).labels == PUPIL).sum() for shot in (wide, ahead)]
    assert areas[0] / areas[1] == pytest.approx(1.3**2, rel=0.1)
    shut = performer.perform(Movement((0, 0), openness=0))
    assert not visible_in(shut).labels.any()
    assert shut.light()[1] == ()


def test_a_performed_eye_is_not_where_the_real_one_was():
    cameras = CAMERA, replace(CAMERA, principal_px=(150, 70))
    first, second = (
        Performer(setting(samples=[seen(camera=each)])).perform(Movement((0, 0)))
        for each in cameras
    )
    assert head_px(first) == pytest.approx(head_px(second), abs=2)


@pytest.mark.parametrize("shape", [(180, 240), (1, 1), (9, 400)])
def test_an_eye_that_was_never_seen_open_is_drawn_shut_at_any_size(shape):
    nothing = np.zeros(shape, np.uint8)
    eye = replace(seen(closure=1.0).eye, labels=nothing, opening=nothing.astype(np.float32))
    verdict = Verdict(Outcome.blink, nothing + 120, eye)
    shot = Mimic(setting(samples=[verdict])).follow(verdict)
    picture = shot.record(*shot.light())
    assert picture.shape == shape
    assert picture.mean() > 60
