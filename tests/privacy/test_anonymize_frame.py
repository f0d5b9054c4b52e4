"""No real iris gets through, even when the measurement is wrong."""

from copy import deepcopy
from dataclasses import replace
from itertools import chain, repeat

import cv2
import numpy as np
import pytest

from gazesmith.capture.detector import EyeDetector, load_detector
from gazesmith.capture.ellipses import ellipse_mask
from gazesmith.capture.measurement import BACKGROUND, IRIS, PUPIL, State
from gazesmith.core.errors import GazesmithError
from gazesmith.privacy.anonymize_frame import FrameAnonymizer
from gazesmith.privacy.report import BLURRED
from gazesmith.privacy.stranger import Movement
from support.eye_pictures import GLINT, eye_picture, outline

pytestmark = pytest.mark.slow  # drawing a stranger's first frame takes seconds

EYE = eye_picture()
LABELS = outline().labels
BOTH_MODES = pytest.mark.parametrize("mode", ["full", "iris"])


@pytest.fixture(scope="module")
def anonymizers():
    return {mode: FrameAnonymizer(mode, 1, "cpu") for mode in ("full", "iris")}


@pytest.fixture
def anonymizer(anonymizers, mode):
    return anonymizers[mode]


def still(anonymizer, picture):
    anonymizer.start([picture])
    return anonymizer.frame(picture)


def measure(picture):
    return load_detector("cpu").measure(picture)


def misjudge(monkeypatch, **wrong):
    """From now on every picture is measured as EYE is, but for these fields."""
    measured = replace(measure(EYE), **wrong)
    monkeypatch.setattr(EyeDetector, "measure", lambda *_: measured)


def marked(picture, where):
    """With a faint chequer, which stands for somebody's pattern."""
    return np.clip(picture + 8 * chequer(picture.shape) * where, 0, 255).astype(np.uint8)


def chequer(shape):
    rows, columns = np.indices(shape) // 2
    return 1 - 2 * ((rows + columns) % 2)


def share_of_mark(picture, where):
    detail = picture - cv2.blur(picture.astype(float), (4, 4))
    return abs((detail * chequer(picture.shape))[where].mean()) / 8


@BOTH_MODES
def test_the_pattern_goes_and_the_pupil_and_the_glint_stay(anonymizer, mode):
    before = marked(EYE, LABELS != 3)
    after, outcomes = still(anonymizer, before)
    assert outcomes == ["replaced"]
    assert share_of_mark(before, LABELS == IRIS) > 0.9
    assert share_of_mark(after, LABELS == IRIS) < 0.05
    skin = (LABELS == 0) & ellipse_mask(LABELS.shape, outline().iris, 2.8)  # far edges are blurred
    assert share_of_mark(after, skin) == pytest.approx(float(mode == "iris"), abs=0.1)
    assert measure(after).pupil[:2] == pytest.approx(outline().pupil[:2], abs=1)
    white = np.argwhere((after > 230) & (LABELS >= IRIS))  # as a tracker finds a glint
    assert white.mean(axis=0) == pytest.approx((GLINT.y, GLINT.x), abs=0.5)


@pytest.mark.parametrize("mode", ["iris"])
@pytest.mark.parametrize("closure", [0.3, 0.5, 0.7])
def test_no_iris_shows_between_half_closed_lids(anonymizer, closure):
    iris = outline(closure=closure).labels == IRIS
    picture = eye_picture(closure=closure)
    (plain, outcomes), (with_mark, _) = (
        still(anonymizer, each) for each in (picture, marked(picture, iris))
    )
    assert outcomes == ["replaced"] or closure > 0.3
    assert share_of_mark(with_mark - plain.astype(float), iris) < 0.05


@BOTH_MODES
@pytest.mark.parametrize("earlier", [0, 1], ids=["first", "after an open frame"])
def test_an_open_eye_that_is_taken_for_a_blink_is_not_shown(anonymizer, monkeypatch, earlier):
    blink = replace(measure(EYE), state=State.closed, pupil=None, iris=None, pose=None)
    before = marked(EYE, LABELS > 0)
    anonymizer.start([EYE])
    for _ in range(earlier):
        anonymizer.frame(before)
    twin = deepcopy(anonymizer)  # with the same noise to come
    monkeypatch.setattr(EyeDetector, "measure", lambda *_: blink)
    after, outcomes = anonymizer.frame(before)
    assert outcomes == ["blink"]
    other = twin.frame(marked(EYE, -1 * (LABELS > 0)))[0]  # the opposite pattern
    assert share_of_mark(after - other.astype(float), LABELS > 0) < 0.01
    # Iris mode builds on the earlier frame, whose real sclera the lids must cover.
    assert share_of_mark(after, LABELS > 0) < 0.05
    # Where the pupil was there is now skin, and not an open eye held over.
    pupil, skin = (np.median(EYE[part == LABELS]) for part in (PUPIL, BACKGROUND))
    assert np.median(after[LABELS == PUPIL]) > (pupil + skin) / 2


@BOTH_MODES
@pytest.mark.parametrize("confidence", [0.05, np.nan])
def test_an_unsure_measurement_gives_a_blank(anonymizer, monkeypatch, confidence):
    misjudge(monkeypatch, confidence=confidence)
    after, outcomes = still(anonymizer, EYE)
    assert outcomes == ["unsure"]
    assert not after.any()


@pytest.mark.parametrize("mode", ["iris"])
def test_a_picture_that_is_all_iris_gives_a_blank(anonymizer, monkeypatch):
    misjudge(
        monkeypatch, iris=outline().iris * [1, 1, 0, 0, 1] + [0, 0, *[EYE.shape[1] / 2] * 2, 0]
    )
    after, outcomes = still(anonymizer, EYE)
    assert outcomes == ["unsure"]
    assert not after.any()


@pytest.mark.parametrize("mode", ["iris"])
def test_two_eyes_that_are_taken_for_one_opening_give_a_blank(anonymizer, monkeypatch):
    eye, nothing = measure(EYE), measure(0 * EYE)
    small = eye.iris * [1, 1, 0.5, 0.5, 1]  # as if the opening went on round a second iris
    answers = chain([replace(eye, iris=small)], repeat(nothing))  # a second pass finds no other
    anonymizer.start([])
    monkeypatch.setattr(EyeDetector, "measure", lambda *_: next(answers))
    assert anonymizer.frame(EYE)[1] == ["second_eye"]


@BOTH_MODES
def test_a_fault_in_one_frame_blanks_that_frame_alone(anonymizer, monkeypatch):
    with monkeypatch.context() as patch:
        misjudge(patch, pupil=np.full(5, np.nan), iris=np.full(5, np.nan))
        after, outcomes = still(anonymizer, EYE)
    assert (outcomes, after.any()) == (["unsure"], False)
    assert any("fault" in note for note in anonymizer.notes)
    assert anonymizer.frame(EYE.copy())[1] == ["replaced"]


@BOTH_MODES
@pytest.mark.parametrize("join", [np.hstack, np.vstack])
def test_two_cameras_are_both_replaced_by_one_person(anonymizer, join, mode):
    flip = np.fliplr if mode == "full" else np.array  # a left face is a right one mirrored
    before, irises = join([flip(EYE), EYE]), join([flip(LABELS), LABELS]) == IRIS
    after, outcomes = still(anonymizer, marked(before, irises))
    assert outcomes == ["replaced", "replaced"]
    assert share_of_mark(after, irises) < 0.05
    first, second = np.split(after.astype(float), 2, int(join is np.hstack))
    unlike = np.abs(cv2.blur(flip(first) - second, (3, 3)))
    assert unlike[LABELS == IRIS].mean() > 2
    if mode == "iris":
        assert np.median(unlike[LABELS == 0]) < 2
    else:
        other = still(FrameAnonymizer(mode, 2, "cpu"), EYE)[0]
        assert np.median(unlike) < 0.5 * np.median(np.abs(cv2.blur(other - second, (3, 3))))


@pytest.mark.parametrize("mode", ["iris"])
def test_a_second_eye_in_one_cameras_picture_gives_a_blank(anonymizer):
    anonymizer.start([EYE])
    after, outcomes = anonymizer.frame(np.vstack([EYE[15:-15], EYE[15:-15]]))
    assert outcomes == ["second_eye"]
    assert not after.any()


@pytest.mark.parametrize("mode", ["iris"])
def test_a_faces_other_eye_is_blurred_away_even_if_it_is_not_seen(anonymizer, monkeypatch):
    def widened(plane, mode="constant"):
        return np.pad(plane, ((0, 0), (0, round(10 * outline().iris[2]))), mode)

    face, other = widened(EYE, "edge"), widened(LABELS)[:, ::-1] == IRIS
    face[:, -EYE.shape[1] :] = EYE[:, ::-1]
    measured = measure(EYE)
    misjudge(monkeypatch, labels=widened(measured.labels), opening=widened(measured.opening))
    anonymizer.start([])
    after, outcomes = anonymizer.frame(marked(face, other))
    assert outcomes == ["replaced"]
    assert BLURRED in anonymizer.notes
    assert np.abs(cv2.Laplacian(after.astype(float), -1)[other]).max() <= 4


@pytest.mark.parametrize("mode", ["iris"])
def test_an_unsure_pupil_under_the_lid_is_a_blink_and_not_a_blank(anonymizer, monkeypatch):
    misjudge(monkeypatch, confidence=0.05, opening=outline(closure=0.7).opening)
    assert still(anonymizer, EYE)[1] == ["blink"]


@pytest.mark.parametrize("mode", ["iris"])
def test_an_eye_that_the_first_look_missed_is_found_by_the_second(anonymizer, monkeypatch):
    real = EyeDetector.measure
    monkeypatch.setattr(
        EyeDetector, "measure", lambda *given: replace(real(*given), more_eyes=False)
    )
    anonymizer.start([EYE])
    assert anonymizer.frame(np.vstack([EYE[15:-15], EYE[15:-15]]))[1] == ["second_eye"]


@pytest.mark.parametrize("mode", ["full"])
@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_turned_camera_gets_the_face_turned_with_it(anonymizer, quarters):
    def upright(turns):
        after = still(anonymizer, np.ascontiguousarray(np.rot90(EYE, turns)))[0]
        return measure(np.ascontiguousarray(np.rot90(after, -turns))).labels > 0

    level, turned = upright(0), upright(quarters)
    assert (level & turned).sum() > 0.85 * (level | turned).sum()


@pytest.mark.parametrize("mode", ["full"])
def test_a_still_owes_nothing_to_those_before_it(anonymizer):
    first, _, again = (still(anonymizer, each)[0] for each in (EYE, eye_picture(15.0), EYE))
    assert np.array_equal(first, again)


@pytest.mark.parametrize("mode", ["full"])
def test_with_other_movement_nothing_of_a_frame_shows(anonymizer):
    def performed(picture):
        anonymizer.start([EYE, eye_picture(15.0)])
        return anonymizer.frame(picture, Movement((5, -3)))

    (first, outcomes), (second, _) = performed(EYE), performed(eye_picture(closure=1.0) // 2)
    assert outcomes == ["replaced"]
    assert np.array_equal(first, second)


@pytest.mark.parametrize("mode", ["iris"])
def test_iris_mode_cannot_replace_movement(anonymizer):
    with pytest.raises(GazesmithError, match="full mode"):
        anonymizer.frame(EYE, Movement((0, 0)))


@pytest.mark.slow
@pytest.mark.parametrize(("closure", "openness"), [(0.0, 1), (1.0, 0)])
def test_a_still_that_is_reframed_is_as_open_as_it_was(closure, openness):
    eyes = FrameAnonymizer("full", 1, "cpu")
    eyes.start([eye_picture(closure=closure)])
    assert eyes.openness == openness
