"""What distortion, spectacles, defocus, movement, make-up and a rim do. test_labels.py holds the
labels to the pictures under each."""

import cv2
import numpy as np
import pytest
from pytest import approx
from scipy.ndimage import center_of_mass

from gazesmith.dataset.items import plan_item
from gazesmith_eye.camera import Camera
from gazesmith_eye.face.spectacles import Spectacles
from gazesmith_eye.face.visibility import project
from support.datasets_made import CLEAN, WIDE_OPEN, configure, items

pytestmark = pytest.mark.slow

HALF = "[camera]\nsize_px = [320, 240]\n"
NOWHERE = np.zeros(3)


def first(folder, text):
    row, picture, mask = next(items(configure(folder, text), range(1)))
    return row, picture.astype(float), mask


def sharpness(picture, where):
    return np.square(cv2.Laplacian(picture, -1))[where].mean()


@pytest.mark.parametrize("model", ["pinhole", "fisheye"])
def test_a_row_projects_in_opencv_as_the_card_says(tmp_path, model):
    lens = (
        f"{HALF}model = '{model}'\ndistortion = [-0.3, 0.1, 0.004, -0.003]\ntarget_mm = [9, 4, 0]"
    )
    row, _, _ = first(tmp_path, f"{lens}\n[wear]\nspectacles = 1\npower_d = -6")
    camera, opencv = row["camera"], cv2.fisheye if model == "fisheye" else cv2
    lens = np.array(camera["matrix"]), np.array(camera["distortion"])
    seen_mm = np.array(camera["refraction"]) @ [*row["eye_centre_mm"], 1]
    through, bare = (
        opencv.projectPoints(np.array([[point]]), NOWHERE, NOWHERE, *lens)[0].ravel()
        for point in (seen_mm, row["eye_centre_mm"])
    )
    assert row["eye_centre_px"] == approx(through, abs=0.01) and np.hypot(*through - bare) > 1
    assert (camera["model"], row["wear"]["power_d"]) == (model, -6)


@pytest.mark.parametrize("model", ["pinhole", "fisheye"])
def test_opencv_undistorts_a_picture_to_the_one_that_a_pinhole_takes(tmp_path, model):
    view = f"{CLEAN}{WIDE_OPEN}{HALF}focal_px = 300\ntarget_mm = [9, 6, 0]\n"
    row, bent, _ = first(
        tmp_path, f"{view}model = '{model}'\ndistortion = [-0.2, 0.05, 0.01, 0.01]"
    )
    plain_row, plain, _ = first(tmp_path, view)
    matrix, distortion = np.array(row["camera"]["matrix"]), np.array(row["camera"]["distortion"])
    opencv = cv2.fisheye if model == "fisheye" else cv2
    maps = opencv.initUndistortRectifyMap(matrix, distortion, np.eye(3), matrix, (320, 240), 5)
    undone = cv2.remap(bent, *maps, cv2.INTER_CUBIC)
    assert np.abs(undone - plain).mean() < 0.25 * np.abs(bent - plain).mean()
    glints, wanted = ([(g["x"], g["y"]) for g in each["glints"]] for each in (row, plain_row))
    undone_px = opencv.undistortPoints(np.array([glints]), matrix, distortion, P=matrix)
    assert undone_px.reshape(-1, 2) == approx(np.array(wanted), abs=0.02)


@pytest.mark.parametrize("power_d", [-8, 5])
def test_the_camera_behind_spectacles_sees_what_a_thin_lens_shows(power_d):
    worn, camera = (
        Spectacles.draw(3, "left", power_d, 0.05, (1, 2, 0)),
        Camera(position_mm=(5, -15, 40)),
    )
    pixels = np.array([[0.0, 0], [600, 100], [320, 470]])
    rays = camera.directions(pixels) @ worn.axes.T
    on_lens_mm = np.column_stack(worn.crossing_mm(camera.position_mm, camera.directions(pixels)))
    slopes = rays[:, :2] / -rays[:, 2:] - on_lens_mm * power_d / 1000
    for depth_mm in (8, 25):
        points_mm = np.column_stack([on_lens_mm + depth_mm * slopes, [-depth_mm] * 3]) @ worn.axes
        seen = project(worn.camera_behind(camera), worn.centre_mm + points_mm)
        assert seen[:, :2] == approx(pixels, abs=1e-6)


def test_short_sight_shrinks_the_eye_and_the_lens_mirrors_the_lamps(tmp_path):
    view = f"{CLEAN}{WIDE_OPEN}{HALF}[wear]\nspectacles = "
    (bare_row, bare, _), (row, worn, mask) = (
        first(tmp_path, f"{view}{n}\npower_d = -8") for n in "01"
    )
    assert 0.9 < row["iris"]["a"] / bare_row["iris"]["a"] < 0.95
    assert (worn[mask == 0] == 255).sum() > 50 + (bare[mask == 0] == 255).sum()


def test_a_frame_hides_the_eye_and_an_eye_past_it_is_labelled_as_it_is_seen(tmp_path):
    hidden = past = 0
    for height_mm in range(-48, -100, -12):
        view = f"{CLEAN}{WIDE_OPEN}{HALF}position_mm = [0, {height_mm}, 45]\nfocal_px = 700\n"
        view = view.replace("[-8, 3]", "-35") + "[wear]\npower_d = -8\nspectacles = "
        (bare_row, _, bare), (row, _, mask) = (first(tmp_path, view + n) for n in "01")
        hidden += (mask > 0).sum() < 0.8 * (bare > 0).sum()
        past += row["pupil"] == bare_row["pupil"] and ((mask == 3) == (bare == 3)).all()
    assert hidden and past


def test_a_contact_lens_has_an_edge_on_the_white_and_flattens_the_cornea(tmp_path):
    view = f"{CLEAN}{WIDE_OPEN}[wear]\ncontacts = "
    (bare_row, bare, mask), (_, plano, _) = (
        first(tmp_path, f"{view}{n}\npower_d = 0") for n in "01"
    )
    darker = plano < 0.9 * bare
    assert darker.sum() > 100 and (mask[darker] == 1).all()
    rows = bare_row, first(tmp_path, f"{view}1\npower_d = -5")[0]
    usual, flatter = (np.ptp([glint["x"] for glint in row["glints"]]) for row in rows)
    assert flatter > 1.04 * usual


@pytest.mark.parametrize("kind", ["mascara", "liner", "shadow"])
def test_make_up_darkens_the_lids_and_changes_no_label(tmp_path, kind):
    view = f"{CLEAN}{HALF}[wear]\npower_d = 0\n{kind} = "
    (bare_row, bare, bare_mask), (row, worn, mask) = (first(tmp_path, view + n) for n in "01")
    assert (worn < bare - 4).sum() > 300 + (worn > bare + 4).sum()
    assert (mask == bare_mask).all() and row["wear"][kind] > 0 == bare_row["wear"][kind]
    assert row | {"wear": 0} == bare_row | {"wear": 0}


def test_a_saccade_smears_the_eye_about_its_labels_and_leaves_the_cheek_sharp(tmp_path):
    view = WIDE_OPEN.replace("[gaze]", "moving = 1\n[gaze]") + CLEAN
    view = f"[lights]\npositions_mm = [[10, -15, 35]]\n{view}gamma = 1\nshutter_ms = "
    sharp, slow = (configure(tmp_path, view + ms) for ms in ("0", "10"))
    quickest = [max(range(12), key=lambda index: len(plan_item(slow, index).passing))]
    ((row, still, mask),), ((moved_row, moved, moved_mask),) = (
        items(config, quickest) for config in (sharp, slow)
    )
    assert (mask == moved_mask).all() and moved_row == row | {"shutter_ms": 10}
    assert sharpness(moved / 1, mask == 2) < 0.6 * sharpness(still / 1, mask == 2)
    assert np.abs(moved / 1 - still)[-30:].mean() < 0.3

    (glint,), pupil = row["glints"], row["pupil"]
    _, spots = cv2.connectedComponents((moved == 255).view(np.uint8))
    spot = spots == spots[round(glint["y"]), round(glint["x"])]
    assert center_of_mass(spot) == approx((glint["y"], glint["x"]), abs=0.5)
    halfway = (np.median(still[mask == 3]) + np.median(still[mask == 2])) / 2
    _, parts = cv2.connectedComponents((moved < halfway).view(np.uint8))
    dark = cv2.convexHull(cv2.findNonZero((parts == np.median(parts[mask == 3])).view(np.uint8)))
    assert cv2.fitEllipse(dark)[0] == approx((pupil["x"], pupil["y"]), abs=0.5)


def test_a_sequence_blurs_only_while_it_moves(tmp_path):
    config = configure(tmp_path, "[sequences]\nseconds = 1.5\nfps = 60\n[sensor]\nshutter_ms = 6")
    planned = [plan_item(config, index) for index in range(90)]
    events = {item.moment.event for item in planned if item.passing}
    assert "saccade" in events and "fixation" not in events
    for item in (item for item in planned if item.passing):
        assert np.mean([pose.azimuth_deg for pose in item.passing]) == approx(
            item.setup.pose.azimuth_deg, abs=0.15
        )


def test_only_what_lies_at_the_focus_is_sharp(tmp_path):
    view = f"{CLEAN}{WIDE_OPEN}{HALF}position_mm = [0, -30, 25]\naperture_mm = 2\nfocus_mm = "
    near, far = (first(tmp_path, view + mm)[1] for mm in ("26", "55"))
    top, bottom = np.s_[:60], np.s_[-60:]
    assert sharpness(far, top) > 2 * sharpness(near, top)
    assert sharpness(near, bottom) > 1.3 * sharpness(far, bottom)


def test_nothing_is_seen_or_labelled_beyond_the_rim_and_auto_exposure_meters_within_it(tmp_path):
    rim = "[rim]\ncentre_px = [60, 110]\nradii_px = 100\nblur_px = 1\nlevel = 20"
    row, picture, mask = first(
        tmp_path, f"{CLEAN}level = 70\nborders_px = [3, 0, 0, 0]\n{HALF}{rim}"
    )
    away_px = np.hypot(np.arange(320) - 60, np.arange(240)[:, None] - 110)
    assert mask[away_px < 100].any() and not mask[away_px > 100].any()
    assert (picture[:, 3:][away_px[:, 3:] > 106] == 20).all() and not picture[:, :3].any()
    assert np.median(picture[away_px < 100]) == approx(70, abs=3)
    outside = [g for g in row["glints"] if np.hypot(g["x"] - 60, g["y"] - 110) > 101]
    assert outside and not any(glint["seen"] for glint in outside)
