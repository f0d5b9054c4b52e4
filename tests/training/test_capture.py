import pytest
import torch

from gazesmith.capture.pose_network import PoseNetwork
from gazesmith.capture.segmenter import Segmenter
from gazesmith.core.weights import load_weights
from gazesmith.media.pictures import write_picture
from gazesmith.training.capture import pose, segmenter
from gazesmith.training.loop import Run
from gazesmith.training.real_eyes import COLUMNS, list_frames
from support.eye_pictures import eye_picture, outline


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "recipe", "kind"), [("pose", pose, PoseNetwork), ("segmenter", segmenter, Segmenter)]
)
def test_a_recipe_writes_weights_that_load(tmp_path, name, recipe, kind):
    write_picture(tmp_path / "eye.png", eye_picture())
    write_picture(tmp_path / "mask.png", outline().labels)
    numbers = ",".join(map(str, [*outline().pupil, *outline().iris]))
    rows = [f"own,eye.png,a,ir,real,image,sclera,{s},mask.png,{numbers}" for s in ("train", "val")]
    (tmp_path / "index.csv").write_text("\n".join([",".join(COLUMNS), *rows]))
    recipe.train(Run(tmp_path, tmp_path, 2, 0, torch.device("cpu"), lambda _: None, lambda _: None))
    network = kind()
    load_weights(network, tmp_path / f"{name}.safetensors")
    assert all(weights.isfinite().all() for weights in network.parameters())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_an_index_of_pictures_is_read_as_a_spreadsheet_saves_it(tmp_path, encoding):
    text = f"{','.join(COLUMNS)}\nown,Zoë.png,a,ir,real,image,,train"
    (tmp_path / "index.csv").write_text(text, encoding=encoding)
    (frame,) = list_frames(tmp_path, "train")
    assert frame.path.name == "Zoë.png"
