"""ControlEye's irises, on the shipped weights."""

import io
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from gazesmith import GazesmithError
from gazesmith.capture.unwrap import unwrap_iris
from gazesmith.controleye import irises
from gazesmith.controleye.irises import ANATOMY_SHAPE, SHAPE, procedural_strip
from gazesmith.core.assets import SHIPPED, weights_path
from gazesmith.motion.assets import models_folder
from gazesmith.server.work import make_eyes, make_thumbnails
from gazesmith_blender.protocol.wire import EyesRequest, ThumbnailsRequest
from gazesmith_eye.errors import EyeError
from gazesmith_eye.textures.drape import drape, spin_fibres
from gazesmith_eye.textures.iris import grow_iris
from gazesmith_eye.textures.pigment import colour_iris, parse_colour, to_srgb

EYES = Path(__file__).resolve().parents[3] / "shared" / "data" / "eyes"
needs_eyes = pytest.mark.skipif(not EYES.is_dir(), reason="needs ../shared/data/eyes")


def alike(first, second):
    """The correlation of two strips' patterns, without the rings that all irises have."""
    small = [cv2.resize(each, (192, 24), interpolation=cv2.INTER_AREA) for each in (first, second)]
    return np.corrcoef([(each - each.mean(1, keepdims=True)).ravel() for each in small])[0, 1]


@pytest.fixture(scope="module")
def strip():
    return irises.infrared_strip(3, "right", ANATOMY_SHAPE, "cpu")


@pytest.mark.slow
def test_a_seed_is_one_seamless_iris_at_any_size(strip):
    assert (strip.shape, strip.dtype) == (ANATOMY_SHAPE, np.float32)
    assert strip.mean() == pytest.approx(1, abs=1e-4)
    steps = np.abs(strip - np.roll(strip, 1, axis=1)).mean(axis=0)
    assert steps[0] < np.quantile(steps[1:], 0.99)
    for shape in (32, 256), (200, 1500):
        assert alike(strip, irises.infrared_strip(3, "right", shape, "cpu")) > 0.95
    assert abs(alike(strip, irises.infrared_strip(3, "left", ANATOMY_SHAPE, "cpu"))) < 0.3


def test_it_follows_the_anatomy_with_a_real_iris_s_low_contrast(strip):
    procedural = procedural_strip(grow_iris(3, "right", ANATOMY_SHAPE))
    drawn = cv2.resize(strip, SHAPE[::-1], interpolation=cv2.INTER_AREA)
    assert 0.3 < alike(drawn, procedural) < 0.9
    detail, harsh = (np.abs(np.diff(np.log(each))).mean() for each in (drawn, procedural))
    assert 0.05 * harsh < detail < 0.5 * harsh


@pytest.mark.slow
def test_the_server_s_thumbnail_is_the_iris_of_its_eyes_with_either_maker():
    pictures = {}
    for procedural in (False, True):
        eyes = make_eyes(EyesRequest(3, "blue", 128, procedural), lambda done: None)
        (small,) = make_thumbnails(ThumbnailsRequest((3,), "blue", procedural), lambda done: None)
        assert eyes.made_by["iris"].startswith("procedural" if procedural else "controleye-iris-")
        pictures[procedural] = np.array(Image.open(io.BytesIO(eyes.right.pngs["iris"])), float)
        assert np.array_equal(
            np.array(Image.open(io.BytesIO(small)))[..., :3], pictures[procedural]
        )
    assert np.abs(pictures[False] - pictures[True]).mean() > 6
    assert np.abs((pictures[False] - pictures[True]).mean((0, 1))).max() < 15  # both are blue


def test_zones_take_their_own_hex_colours():
    iris = grow_iris(3, "right", (50, 300))
    srgb = 255 * to_srgb(colour_iris(iris, parse_colour("zones:306080,a06020", "right"), 3))
    assert srgb[30:40].mean((0, 1)) == pytest.approx((0x30, 0x60, 0x80), abs=10)
    assert srgb[4:11].mean((0, 1)) == pytest.approx((0xA0, 0x60, 0x20), abs=10)
    with pytest.raises(EyeError, match="two hex colours"):
        parse_colour("zones:blue,a06020", "right")


def test_unwrapping_turns_from_the_right_toward_the_top_and_marks_the_lid():
    picture, labels = np.zeros((100, 120), np.uint8), np.full((100, 120), 2, np.uint8)
    picture[20:30, 55:66], labels[75:] = 255, 0
    pupil, iris = np.array([60, 50, 10, 10, 0.0]), np.array([60, 50, 50, 40, 0.0])
    strip, visible = unwrap_iris(picture, labels, pupil, iris, (20, 80))
    assert strip[10, 20] > 0.9
    assert strip[:, 30:].max() == 0
    assert (visible[-1, 20], visible[-1, 60], visible[0, 60]) == (True, False, True)


@pytest.mark.slow
def test_the_rig_s_iris_has_the_drawing_s_form_at_any_size_and_finer_fibres():
    drawing = irises.draw_iris(3, "right", "cpu")
    small, large = (
        drape(spin_fibres(3, "right", s), drawing) for s in (ANATOMY_SHAPE, (200, 1500))
    )
    assert alike(procedural_strip(small), procedural_strip(large)) > 0.95
    assert alike(procedural_strip(large), drawing) > 0.7
    assert alike(large.height_mm, drawing) > 0.4
    other = drape(spin_fibres(3, "right", ANATOMY_SHAPE), irises.draw_iris(4, "right", "cpu"))
    assert abs(alike(procedural_strip(small), procedural_strip(other))) < 0.3
    plain = grow_iris(3, "right", (200, 1500))
    fine, before = (np.abs(np.diff(iris.stroma)).mean() for iris in (large, plain))
    assert fine > before
    steps = np.abs(large.stroma - np.roll(large.stroma, 1, axis=1)).mean(axis=0)
    assert steps[0] < steps[1:].max()


@needs_eyes
@pytest.mark.slow
def test_the_recipe_trains_on_real_irises(tmp_path):
    import torch

    from gazesmith.training.controleye.irises import train
    from gazesmith.training.loop import Run

    log = []
    train(Run(EYES, tmp_path, 1, 0, torch.device("cpu"), lambda done: None, log.append))
    assert 0 < float(log[-1].split("held-out loss")[1]) < np.inf
    assert (tmp_path / "controleye-iris.safetensors").stat().st_size < 3e6


def test_a_folder_of_own_imaging_weights_leaves_the_other_models_shipped(tmp_path, monkeypatch):
    motion = models_folder()
    (tmp_path / "controleye-iris.safetensors").write_text("cut short")
    monkeypatch.setenv("GAZESMITH_MODELS", str(tmp_path))
    assert (models_folder(), weights_path("pose").parent) == (motion, SHIPPED)
    with pytest.raises(GazesmithError, match=r"damaged.*gazesmith train controleye-iris"):
        irises.made_by("cpu")
    monkeypatch.setenv("GAZESMITH_MODELS", str(tmp_path / "mistyped"))
    with pytest.raises(GazesmithError, match="not a folder"):
        irises.made_by("cpu")
