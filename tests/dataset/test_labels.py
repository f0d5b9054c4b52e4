"""The labels, against the pictures' own pixels and against geometry worked out from the rows."""

import cv2
import numpy as np
import pytest
from pytest import approx
from scipy.ndimage import map_coordinates

from gazesmith.dataset.config import PRESETS
from gazesmith.dataset.items import plan_item
from support.datasets_made import SMALL, WIDE_OPEN, configure, items
from support.masks import mask_ellipse

OFF_CENTRE = "[camera]\ntarget_mm = [8, 4, -4]\n"
EFFECTS = {
    "distortion": f"{OFF_CENTRE}distortion = [-0.4, 0.15, 0.005, -0.004, -0.02]",
    "fisheye": f"{OFF_CENTRE}model = 'fisheye'\ndistortion = [-0.2, 0.05, 0, 0]\nskew_px = 4",
    "spectacles": "[wear]\nspectacles = 1\npower_d = -7\nreflectance = 0.01",
    "remote spectacles": "preset = 'remote'\n[wear]\nspectacles = 1\npower_d = 3",
    "contacts": "[wear]\ncontacts = 1\npower_d = -6\nmascara = 1\nliner = 1\nshadow = 1",
    "defocus": "[camera]\naperture_mm = 1\nfocus_mm = 30",
}


def rim_points(ellipse, outward_px):
    """(len(outward_px), 90) complex points round an ellipse."""
    turn, tilt = np.linspace(0, 2 * np.pi, 90, endpoint=False), np.radians(ellipse["deg"])
    a, b = (ellipse[name] + np.reshape(outward_px, (-1, 1)) for name in "ab")
    return (
        ellipse["x"]
        + 1j * ellipse["y"]
        + np.exp(1j * tilt) * (a * np.cos(turn) + 1j * b * np.sin(turn))
    )


def edge_offsets_px(picture, ellipse):
    """How far outside the ellipse the picture is halfway from dark to bright, all the way round."""
    outward_px = np.arange(-4, 4.01, 0.05)
    points = rim_points(ellipse, outward_px)
    grey = picture.astype(float).reshape(*picture.shape[:2], -1).mean(axis=2)
    profiles = map_coordinates(grey, [points.imag, points.real], order=1)
    return outward_px[(profiles > (profiles[0] + profiles[-1]) / 2).argmax(axis=0)]


@pytest.fixture(
    scope="module",
    params=[
        *(f"preset = '{name}'" for name in PRESETS),
        *(pytest.param(text, id=name, marks=pytest.mark.slow) for name, text in EFFECTS.items()),
        pytest.param("renderer = 'controleye'\neyes = 'left'", marks=pytest.mark.slow),
    ],
)
def made(request, tmp_path_factory):
    config = configure(tmp_path_factory.mktemp("config"), f"{request.param}\n{WIDE_OPEN}")
    return config, list(items(config, range(3)))


def test_the_pupils_edge_in_the_picture_lies_on_its_ellipse(made):
    for row, picture, _ in made[1]:
        offsets_px = edge_offsets_px(picture, row["pupil"])
        assert np.median(offsets_px) == approx(0, abs=0.35)
        # In colour, a brown iris is too dark for single rays to find its edge.
        if picture.ndim == 2:
            assert np.median(np.abs(offsets_px)) < 0.45


def test_the_masks_pupil_is_the_ellipse(made):
    for row, _, mask in made[1]:
        assert row["pupil_shown"] == approx(1, abs=0.01)
        wanted = [row["pupil"][name] for name in "xyab"]
        assert mask_ellipse(mask == 3)[:4] == approx(wanted, abs=0.15)


def test_the_masks_iris_ends_at_its_ellipse(made):
    for row, _, mask in made[1]:
        points = rim_points(row["iris"], [-1.5, 1.5])
        inside, outside = map_coordinates(mask, [points.imag, points.real], order=0)
        assert (inside == 2).mean() > 0.3 and set(inside) <= {0, 2} and set(outside) <= {0, 1}


def test_a_glint_that_is_seen_is_a_bright_spot_in_that_place(made):
    config, rows = made
    misses_px = []
    for row, picture, _ in rows:
        for glint in (glint for glint in row["glints"] if glint["seen"]):
            grey = picture if picture.ndim == 2 else picture.min(axis=2)
            bright = grey >= 0.92 * grey[round(glint["y"]), round(glint["x"])]
            _, spots, _, centres = cv2.connectedComponentsWithStats(bright.view(np.uint8))
            centre = centres[spots[round(glint["y"]), round(glint["x"])]]
            misses_px.append(np.hypot(*(centre - (glint["x"], glint["y"]))))
    assert len(misses_px) >= 3
    assert np.median(misses_px) < (0.5 if config.spectrum == "infrared" else 1.5)


def test_colour_is_stored_red_first_and_infrared_as_grey(made):
    config, ((_, picture, mask), *_) = made
    assert mask.shape == picture.shape[:2] == (480, 640)
    if config.spectrum == "infrared":
        assert picture.ndim == 2
    else:
        blue, green, red = picture[mask == 0].mean(axis=0)
        assert red > green > blue


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    text = f"""eyes = 'both'
        [gaze]
        x_deg = 30
        y_deg = -20
        distance_mm = 400
        {SMALL}principal_px = [30, 20]
        roll_deg = 25
    """
    rows = [row for row, _, _ in items(configure(tmp_path_factory.mktemp("c"), text), range(8))]
    return list(zip(rows[::2], rows[1::2], strict=True))


def in_head(row, point_mm):
    """With the origin between the eyes."""
    camera, nasal = row["camera"], 1 if row["side"] == "right" else -1
    return np.array(point_mm) @ camera["rotation"] + camera["position_mm"] - (31.5 * nasal, 0, 0)


def test_both_visual_axes_pass_through_the_target(pairs):
    x, y = np.radians([30, -20])
    target_mm = 400 * np.array([-np.sin(x) * np.cos(y), np.sin(y), np.cos(x) * np.cos(y)])
    for left, right in pairs:
        assert (left["side"], right["side"], left["frame"]) == ("left", "right", right["frame"])
        for row in (left, right):
            axis = np.array(row["visual_axis"]) @ row["camera"]["rotation"]
            sight_mm = target_mm - in_head(row, row["pupil_centre_mm"])
            assert np.linalg.norm(np.cross(axis, sight_mm)) < 0.05
            looked = np.degrees([np.arctan2(-axis[0], axis[2]), np.arcsin(axis[1])])
            assert row["gaze_deg"] == approx(looked, abs=1e-3)
        assert left["gaze_deg"][0] > 30 > right["gaze_deg"][0]


def test_the_eyes_centre_lies_behind_the_pupil_and_projects_as_in_opencv(pairs):
    for row in (row for pair in pairs for row in pair):
        forward_mm = np.subtract(row["pupil_centre_mm"], row["eye_centre_mm"])
        assert forward_mm / np.linalg.norm(forward_mm) == approx(row["optical_axis"], abs=1e-4)
        assert 7.5 < np.linalg.norm(forward_mm) < 11
        matrix = np.array([[68, 0, 30], [0, 68, 20], [0, 0, 1.0]])
        pixel, _ = cv2.projectPoints(
            np.array([row["eye_centre_mm"]]), np.zeros(3), np.zeros(3), matrix, None
        )
        assert row["eye_centre_px"] == approx(pixel.ravel(), abs=1e-3)


def test_the_two_cameras_slip_as_one_rigid_device(pairs):
    places_mm = np.array([[in_head(row, (0, 0, 0)) for row in pair] for pair in pairs])
    assert np.linalg.norm(places_mm[:, 0] - places_mm[:, 1], axis=1) == approx(59, abs=1e-3)
    assert places_mm[:, 0].std(axis=0).min() > 0.02


def test_a_shut_eye_has_an_empty_mask_and_no_glints_but_keeps_its_ellipses(tmp_path):
    ((row, _, mask),) = items(configure(tmp_path, f"[gaze]\ndroop = 1\n{SMALL}"), range(1))
    assert not mask.any() and not any(glint["seen"] for glint in row["glints"])
    assert (row["lid_opening_mm"], row["pupil_shown"]) == (0, 0) and row["pupil"]["a"] > 0


def test_people_take_turns_and_another_seed_has_other_people(tmp_path):
    def people(text):
        config = configure(tmp_path, f"{text}\n[stills]\nper_session = 2")
        setups = [plan_item(config, index).setup for index in range(0, 16, 2)]
        return [(setup.person, setup.anatomy.side) for setup in setups]

    four = people("people = 4")
    assert len(set(four)) == 8 and len({person for person, _ in four}) == 4
    assert not set(four) & set(people("people = 4\nseed = 1"))
