"""`gazesmith dataset`, with real workers and small pictures."""

import json
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from gazesmith.core.errors import GazesmithError
from gazesmith.dataset.config import load_config
from gazesmith.dataset.folder import Folder, Shard
from gazesmith.dataset.make import make_dataset
from gazesmith.farm import Farm
from support.datasets_made import SMALL, items
from support.namespaces import small_disk

pytestmark = pytest.mark.slow

COUNT = 60  # in shards of 20
CONFIG = f"version = 1\npeople = 2\neyes = 'right'\n[stills]\nper_session = 20\n{SMALL}"
STORED = Path(__file__).with_name("stored")


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    path = tmp_path_factory.mktemp("config") / "small.toml"
    path.write_text(CONFIG)
    return path


@pytest.fixture(scope="module")
def whole(config, tmp_path_factory):
    """Made in one go, by one worker."""
    folder = tmp_path_factory.mktemp("whole") / "yeux d'été"
    assert make_dataset(load_config(config), COUNT, folder, Farm(1)) == COUNT
    return folder


@pytest.fixture
def copy(whole, tmp_path):
    return Path(shutil.copytree(whole, tmp_path / "copy"))


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def command(config, folder, *flags):
    flags = "-n", str(COUNT), "-o", folder, "--config", config, *flags
    return [sys.executable, "-m", "gazesmith", "dataset", *flags]


def test_it_writes_a_row_a_picture_and_a_mask_for_each_item_and_a_card(whole):
    rows = [json.loads(line) for line in (whole / "metadata.jsonl").read_text().splitlines()]
    assert [row["index"] for row in rows] == list(range(COUNT))
    pictures = {row[key] for row in rows for key in ("file_name", "mask_file_name")}
    others = {"README.md", "axes.png", "contact_sheet.png", "dataset.json", "metadata.jsonl"}
    assert {name for name in contents(whole) if name[0] != "."} == pictures | others
    assert len({(whole / row["file_name"]).read_bytes() for row in rows}) == COUNT
    manifest = json.loads((whole / "dataset.json").read_text())
    assert (manifest["format"], manifest["version"], manifest["count"]) == (
        "gazesmith-dataset",
        1,
        COUNT,
    )
    card = (whole / "README.md").read_text("utf-8")
    assert all(f"`{column}`" in card for column in rows[0])
    assert all(version in card for version in manifest["made_by"].values())
    assert "| seed | 0 |" in card and "| people | 2 |" in card


def test_an_item_made_alone_is_the_same(whole, config):
    ((row, picture, _),) = items(load_config(config), range(47, 48))
    assert json.loads((whole / "metadata.jsonl").read_text().splitlines()[47]) == row
    assert (np.asarray(Image.open(whole / row["file_name"])) == picture).all()


DIES_AT_PICTURE_21 = """
import os, runpy, sys
def die(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith("0000021.png"):
        os._exit(9)
sys.addaudithook(die)
runpy.run_module("gazesmith", run_name="__main__")
"""


def test_killed_and_resumed_with_two_workers_it_is_the_same(whole, config, gazesmith, tmp_path):
    python, _, _, *arguments = command(config, tmp_path / "out", "--workers", "1")
    assert subprocess.run([python, "-c", DIES_AT_PICTURE_21, *arguments]).returncode == 9
    assert not (tmp_path / "out/metadata.jsonl").exists()
    (tmp_path / "out/images/0000/.0123456789ab.part.png").write_bytes(b"half")
    status, said, _ = gazesmith(
        "dataset", "-n", COUNT, "-o", "out", "--config", config, "--workers", 2
    )
    assert status == 0 and "of which 40 new" in said
    assert contents(tmp_path / "out") == contents(whole)


def test_a_larger_count_adds_to_a_dataset_and_mends_a_file_cut_short(
    whole, config, gazesmith, tmp_path
):
    flags = "dataset", "-o", "out", "--config", config, "--workers", 1
    assert "of which 47 new" in gazesmith(*flags, "-n", 47)[1]
    (tmp_path / "out/masks/0000/0000011.png").write_bytes(b"")
    for new in (40, 0):  # the damaged shard and the short one, and then nothing
        assert f"of which {new} new" in gazesmith(*flags, "-n", COUNT)[1]
    assert contents(tmp_path / "out") == contents(whole)


def test_an_edited_card_is_kept(whole, copy, config, gazesmith):
    (copy / "README.md").write_text("How to cite us")
    status, said, _ = gazesmith("dataset", "-n", COUNT, "-o", copy, "--config", config)
    assert status == 0 and "is now README.md.kept-1" in said
    assert contents(copy) == contents(whole) | {"README.md.kept-1": b"How to cite us"}


def test_a_stopped_run_cannot_be_finished_short_of_its_pictures(copy, config):
    manifest = json.loads((copy / "dataset.json").read_text())
    (copy / "dataset.json").write_text(json.dumps(manifest | {"count": 0}))
    with pytest.raises(GazesmithError, match=f"Give -n {COUNT} or more"):
        make_dataset(load_config(config), 30, copy, Farm(1))


def test_stills_of_an_earlier_release_are_added_to(whole, copy, config):
    manifest = json.loads((copy / "dataset.json").read_text())
    manifest["made_by"]["gazesmith"] = "0.2.0"
    (copy / "dataset.json").write_text(json.dumps(manifest))
    assert make_dataset(load_config(config), COUNT, copy, Farm(1)) == 0
    assert contents(copy) == contents(whole)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--seed", 1), "was made with seed = 0, not 1"),
        (("--preset", "remote"), 'preset = "headset", not "remote"'),
        (("-n", 10), "already holds 60 items"),
        (("-n", 10**8), "from 1 to 10,000,000"),
        (("--renderer", "povray"), "--renderer is 'povray'"),
        (("--map-size", 64), "--map-size is for a pack"),
        (("--eyeballs",), "--config is for pictures"),
    ],
)
def test_a_run_that_does_not_fit_changes_nothing(flags, message, whole, copy, config, gazesmith):
    status, _, error = gazesmith("dataset", "-n", COUNT, "-o", copy, "--config", config, *flags)
    assert status == 1 and message in error
    assert contents(copy) == contents(whole)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("README.md", "mine", "is not a Gazesmith dataset"),
        ("dataset.json", "[]", "is damaged"),
        ("dataset.json", '{"format": "gazesmith-dataset", "version": 2}', "newer Gazesmith"),
    ],
)
def test_other_files_are_left_alone(name, text, message, gazesmith, tmp_path):
    (tmp_path / name).write_text(text)
    status, _, error = gazesmith("dataset", "-n", 1, "-o", ".")
    assert status == 1 and message in error
    assert contents(tmp_path) == {name: text.encode()}


def test_overwrite_replaces_a_dataset_whole_and_spares_other_files(whole, copy, config, gazesmith):
    manifest = json.loads((copy / "dataset.json").read_text())
    manifest["config"]["seed"] = 1
    (copy / "dataset.json").write_text(json.dumps(manifest))
    for name in ("images/0000/0000099.png", ".shards/000000080.json", "images/0000/notes.txt"):
        (copy / name).write_text("mine")
    flags = "-n", COUNT, "-o", copy, "--config", config, "--workers", 1, "--overwrite"
    assert f"of which {COUNT} new" in gazesmith("dataset", *flags)[1]
    assert contents(copy) == contents(whole) | {"images/0000/notes.txt": b"mine"}


def test_a_run_that_made_nothing_does_not_bind_its_folder(tmp_path):
    for seed in (1, 2):
        Folder(tmp_path, load_config(seed=seed), {}).open(COUNT)
    assert json.loads((tmp_path / "dataset.json").read_text())["config"]["seed"] == 2


def test_a_worker_with_other_models_is_refused(config, tmp_path):
    folder = Folder(tmp_path, load_config(config), {"renderer": "ours"})
    with pytest.raises(GazesmithError, match="a worker disagree"):
        folder.add(range(1), Shard({"a.png": b""}, [""], [""], {"renderer": "theirs"}))
    assert not contents(tmp_path)


def test_a_full_disk_is_explained_and_the_run_goes_on_when_there_is_room(
    whole, config, gazesmith, tmp_path
):
    with small_disk(tmp_path / "disk") as disk:
        flags = "dataset", "-n", COUNT, "-o", disk.path / "out", "--config", config, "--workers", 1
        ballast = disk.fill(leaving_bytes=80 * 4096)
        status, _, error = gazesmith(*flags)
        assert status == 1 and "No space left on device" in error and "has room" in error
        ballast.unlink()
        assert "of which 40 new" in gazesmith(*flags)[1]
        disk.lock()
        status, _, error = gazesmith(*flags)
        assert status == 1 and "read-only" in error.lower()
        assert contents(disk.path / "out") == contents(whole)


def test_the_manifest_of_format_1_still_describes_its_config(tmp_path):
    shutil.copy(STORED / "dataset.json", tmp_path)
    (tmp_path / "images").mkdir()
    made_by = json.loads((STORED / "dataset.json").read_text())["made_by"]
    Folder(tmp_path, load_config(STORED / "config.toml"), made_by).open(COUNT)
    with pytest.raises(GazesmithError, match="was made with renderer"):
        Folder(tmp_path, load_config(STORED / "config.toml"), {"renderer": "new"}).open(COUNT)


LOAD = """
import sys, datasets, numpy
for eyes in (
    datasets.load_dataset("imagefolder", data_dir=sys.argv[1]), datasets.load_dataset(sys.argv[1])
):
    item = eyes["train"][47]
    print(list(eyes), len(eyes["train"]), item["index"], item["image"].size, item["pupil"]["a"] > 0,
          numpy.array(item["mask"]).max())
"""


def test_hugging_faces_loader_reads_it_offline(whole, tmp_path):
    if not find_spec("datasets"):
        pytest.skip("needs the datasets package")
    offline = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "HF_HOME": str(tmp_path)}
    run = subprocess.run(
        [sys.executable, "-c", LOAD, whole],
        env=os.environ | offline | {"USE_TORCH": "0"},
        capture_output=True,
        text=True,
    )
    assert run.stdout.splitlines() == [f"['train'] {COUNT} 47 (64, 48) True 3"] * 2, run.stderr
