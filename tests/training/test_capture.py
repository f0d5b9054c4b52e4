import numpy as np
import pytest
import torch
from torch.nn.utils import parameters_to_vector

from gazesmith.capture.ellipses import ellipse_mask, to_ellipse
from gazesmith.capture.pose_network import PoseNetwork
from gazesmith.capture.rim_network import RimNetwork
from gazesmith.capture.segmenter import Segmenter
from gazesmith.core.assets import weights_path
from gazesmith.core.errors import GazesmithError
from gazesmith.core.weights import load_weights
from gazesmith.media.pictures import write_picture
from gazesmith.training.capture import cameras, pose, rims, segmenter
from gazesmith.training.capture.misfits import Misfits
from gazesmith.training.loop import Run
from gazesmith.training.real_eyes import COLUMNS, list_frames
from support.eye_pictures import eye_picture, outline


def run_in(folder, **options):
    write_picture(folder / "eye.png", eye_picture())
    write_picture(folder / "mask.png", outline().labels)
    numbers = ",".join(map(str, [*outline().pupil, *outline().iris]))
    rows = [f"own,eye.png,a,ir,real,image,sclera,{s},mask.png,{numbers}" for s in ("train", "val")]
    (folder / "index.csv").write_text("\n".join([",".join(COLUMNS), *rows]))
    return Run(folder, folder, 2, 0, torch.device("cpu"), lambda _: None, lambda _: None, **options)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "recipe", "kind"),
    [("pose", pose, PoseNetwork), ("rims", rims, RimNetwork), ("segmenter", segmenter, Segmenter)],
)
def test_a_recipe_goes_on_from_the_weights_that_it_is_given(tmp_path, name, recipe, kind):
    recipe.train(run_in(tmp_path, start_from=weights_path(name)))
    before, after = kind(), kind()
    load_weights(before, weights_path(name))
    load_weights(after, tmp_path / f"{name}.safetensors")
    old, new = (parameters_to_vector(network.parameters()) for network in (before, after))
    assert 0 < (new - old).abs().max() < 0.01


def test_another_models_weights_are_no_start(tmp_path):
    with pytest.raises(GazesmithError, match="does not hold this model's weights"):
        pose.train(run_in(tmp_path, start_from=weights_path("rims")))


@pytest.mark.slow
def test_a_device_drawn_at_random_gives_ellipses_that_lie_on_its_pictures():
    random = np.random.default_rng(1)
    darkness = []
    for eye in cameras.one_person(random, cameras.any_device(random)):
        shown = eye.opening > 0
        pupil, iris = (shown & ellipse_mask(shown.shape, each) for each in to_ellipse(eye.forms))
        if pupil.sum() > 20:
            darkness.append(np.median(eye.picture[pupil]) / np.median(eye.picture[iris & ~pupil]))
    assert len(darkness) >= 3 and max(darkness) < 0.8


def test_an_ellipse_is_given_the_misses_of_eyes_like_it():
    sizes = np.linspace(0.2, 0.6, 400)
    is_small = (sizes < 0.4)[:, None, None] * np.ones((2, 5))
    misfits = Misfits(sizes, np.where(is_small, 0.01, 0.001), np.where(is_small, 3, 1))
    irises = np.tile([0, 0, 100.0, 0, 0], (500, 1))
    for size, spread_px, miss_px in ((0.25, 1, 3), (0.55, 0.1, 0.1)):
        pupil, _ = misfits.laid_on(np.random.default_rng(0), size * irises, irises)
        assert np.median(pupil.spread_px) == pytest.approx(spread_px, rel=0.05)
        assert np.median(np.abs(pupil.form - size * irises)) == pytest.approx(miss_px, rel=0.05)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_an_index_of_pictures_is_read_as_a_spreadsheet_saves_it(tmp_path, encoding):
    text = f"{','.join(COLUMNS)}\nown,Zoë.png,a,ir,real,image,,train"
    (tmp_path / "index.csv").write_text(text, encoding=encoding)
    (frame,) = list_frames(tmp_path, "train")
    assert frame.path.name == "Zoë.png"
