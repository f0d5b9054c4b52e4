"""ControlEye for frames, with the shipped weights, and its recipe."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
import torch

from gazesmith import GazesmithError
from gazesmith.controleye import frames
from gazesmith.media.pictures import write_picture
from gazesmith.training.controleye import frames as recipe
from gazesmith.training.loop import Run
from gazesmith.training.real_eyes import COLUMNS
from gazesmith_eye.anatomy import sample_anatomy
from gazesmith_eye.camera import Camera
from gazesmith_eye.face.render import render
from gazesmith_eye.face.surface import Face
from gazesmith_eye.face.visibility import Lighting, find_visible
from gazesmith_eye.pose import Pose
from gazesmith_eye.tracer import Light
from support.eye_pictures import eye_picture

CAMERA = Camera((320, 240), 560.0, position_mm=(0, -15, 60), target_mm=(0, 0, -4))
LIGHTING = Lighting((Light((0, -25, 55)),), 0.1, glints=False)


@cache
def drawn(azimuth_deg=0.0, camera=CAMERA):
    pose = Pose(azimuth_deg, lid_closure=0.0)
    visible = find_visible(Face.draw(5, "right"), sample_anatomy(5, "right"), pose, camera)
    light = render(visible, LIGHTING, colour=False)
    return visible, light, frames.photograph(light, visible, "cpu")


def fine(light):
    level = np.sqrt(light[..., 0])
    return level - cv2.GaussianBlur(level, (0, 0), 1.5)


def test_it_changes_the_picture_and_keeps_the_exposure():
    _, light, photographed = drawn()
    assert np.abs(np.sqrt(photographed) - np.sqrt(light)).mean() > 0.02
    assert np.sqrt(photographed).mean() == pytest.approx(np.sqrt(light).mean(), rel=0.15)


def test_the_pupils_edge_and_the_irises_pattern_stay_the_renders():
    visible, light, photographed = drawn()
    radial = np.full(visible.labels.shape, np.nan)
    radial[visible.window] = np.where(visible.on_ball, visible.ball.iris_radial, np.nan)
    for ring in (np.abs(radial) < 0.15, (radial > 0.3) & (radial < 0.6)):
        assert np.corrcoef(fine(light)[ring], fine(photographed)[ring])[0, 1] > 0.95


@pytest.mark.xfail(strict=True, reason="the shipped weights change it by 1.2 levels")
def test_a_glance_changes_no_far_skin_by_a_level():
    (visible, _, ahead), (_, _, aside) = drawn(), drawn(8.0)
    away_px = cv2.distanceTransform(np.uint8(visible.labels == 0), cv2.DIST_L2, 5)
    far = away_px > 6 * visible.px_per_mm
    assert 255 * np.abs(np.sqrt(ahead) - np.sqrt(aside))[far].mean() < 1


@pytest.mark.parametrize(("up", "turns"), [((1, 0, 0), 1), ((0, -1, 0), 2), ((-1, 0, 0), 3)])
def test_a_camera_on_its_side_sees_the_same_face(up, turns):
    level = Camera((192, 192), 400.0, position_mm=(0, 0, 60), principal_px=(95.5, 95.5))
    upright, turned = (np.sqrt(drawn(camera=each)[2]) for each in (level, replace(level, up=up)))
    assert np.abs(np.rot90(upright, turns) - turned).mean() < 0.005


@pytest.mark.parametrize("size_px", [(1, 1), (7, 300), (900, 5)])
def test_any_size_is_drawn(size_px):
    _, light, photographed = drawn(camera=replace(CAMERA, size_px=size_px))
    assert photographed.shape == light.shape and photographed.dtype == np.float32
    assert (photographed >= 0).all()


def test_the_brow_stays_as_rendered():
    _, light, photographed = drawn(camera=replace(CAMERA, focal_px=200.0))
    np.testing.assert_allclose(photographed[:30], light[:30], atol=1e-5)


def test_no_skin_is_drawn_in_the_room_past_the_temple():
    beside_the_nose = Camera((160, 160), 130.0, position_mm=(17, -6, 18), target_mm=(0, 0, -4))
    visible, light, photographed = drawn(camera=beside_the_nose)
    assert visible.room.mean() > 0.05
    np.testing.assert_allclose(photographed[visible.room], light[visible.room], atol=1e-5)


def trained(folder, stable_diffusion=None):
    write_picture(folder / "eye.png", eye_picture())
    (folder / "index.csv").write_text(f"{','.join(COLUMNS)}\nown,eye.png,a,ir,real,image,,train")
    recipe.train(Run(folder, folder, 2, 0, torch.device("cpu"), print, print, stable_diffusion))


@pytest.mark.slow
def test_the_recipe_needs_no_labels_and_its_weights_are_used(tmp_path, monkeypatch):
    shipped, (visible, light, _) = frames.made_by("cpu"), drawn()
    try:
        trained(tmp_path)
    except GazesmithError as error:
        if "Hugging Face" in str(error):
            pytest.skip("the pretrained network cannot be fetched")
        raise
    monkeypatch.setenv("GAZESMITH_MODELS", str(tmp_path))
    assert frames.made_by("cpu") != shipped
    # It starts as the identity, and two steps move it a little.
    assert 0 < np.abs(frames.photograph(light, visible, "cpu") - light).max() < 0.05


@pytest.mark.slow
def test_a_controlnet_on_stable_diffusion_can_take_its_place(
    stable_diffusion, tmp_path, monkeypatch
):
    visible, light, _ = drawn(camera=Camera((48, 32), 400.0, position_mm=(0, 0, 60)))
    monkeypatch.setattr("gazesmith.training.controleye.pairs.CROP_PX", (32, 32))
    trained(tmp_path, stable_diffusion)
    monkeypatch.setenv("GAZESMITH_MODELS", str(tmp_path))
    assert frames.made_by("cpu").endswith("on Stable Diffusion")
    photographed, pupil = frames.photograph(light, visible, "cpu"), visible.labels == 3
    np.testing.assert_allclose(photographed[pupil], light[pupil], atol=1e-3)
