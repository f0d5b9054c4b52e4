"""Every command that writes, given odd names, a full disk and a read-only one.

`batch` and `dataset` resume their work, and are tested beside it.
"""

import importlib.util
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from curves import looks, run_cli
from eye_pictures import eye_picture
from gazesmith.gaze.table import write_table
from namespaces import small_disk
from videos import save_video

ODD = "Zoé's 目 #1; 100% $HOME"
COMMANDS = {
    "convert": "convert {i}/é.csv -o {o}/é.csv",
    "enrich": "enrich {i}/é.csv -o {o}/é.csv --plot {o}/é.png",
    "profile": "profile steady brisk --blend 1:1 -o {o}/é.json --report {o}/é.png",
    "eye trace": "eye trace -o {o} --size 160 120 --focal-px 200",
    "eye make": "eye make -o {o} --size 64 --procedural-iris",
    "eye measure": "eye measure {i}/é.png -o {o}",
    "anonymize": "anonymize {i}/é.png -o {o}/é.png --seed 1",
    "anonymize video": "anonymize {i}/é.mp4 -o {o}/é.mp4 --seed 1",
    "addon": "addon -o {o}/é.zip",
    "animate": "animate {i}/é.blend -o {o}/é.blend",
}
TOO_LONG_TO_RUN = {
    "demo": "demo -o {o}",
    "train": "train blink --data {i} -o {o}",
    "serve": "serve --connection-file {o}/é.json",
}
BUILD_SCENE = """
import os, runpy, sys, bpy
bpy.ops.wm.read_homefile(use_empty=True)
bpy.context.scene.frame_end = 12
runpy.run_path(sys.argv[1])["build_character"]()
bpy.ops.wm.save_as_mainfile(filepath=sys.argv[2])
os._exit(0)
"""


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs") / ODD
    write_table(looks(1.0), folder / "é.csv")
    Image.fromarray(eye_picture()).save(folder / "é.png")
    save_video(folder / "é.mp4", [np.dstack([eye_picture()] * 3)])
    return folder


@pytest.fixture
def disk(tmp_path):
    with small_disk(tmp_path / "disk") as disk:
        yield disk


@pytest.fixture
def run(monkeypatch, capsys, inputs):
    def run(template, output):
        arguments = [word.format(i=inputs, o=output) for word in shlex.split(template)]
        return run_cli(monkeypatch, capsys, *arguments)

    return run


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_refused(outcome, cause):
    status, printed = outcome
    assert status == 1
    assert printed.splitlines()[-1].startswith("Error: ")
    assert cause in printed.splitlines()[-1].lower()


@pytest.mark.parametrize("name", COMMANDS)
def test_earlier_results_outlive_a_full_disk_and_a_locked_one(request, run, inputs, disk, name):
    if name == "animate":
        if importlib.util.find_spec("bpy") is None:
            pytest.skip("needs the blender extra")
        request.getfixturevalue("server")
        characters = Path(__file__).with_name("characters.py")
        build = [sys.executable, "-c", BUILD_SCENE, characters, inputs / "é.blend"]
        subprocess.run(build, check=True, capture_output=True)
    output = disk.path / ODD
    status, printed = run(COMMANDS[name], output)
    assert status == 0, printed
    earlier = contents(output)
    assert earlier

    ballast = disk.fill(leaving_bytes=max(map(len, earlier.values())) // 2)
    assert_refused(run(COMMANDS[name], output), "no space left")
    assert contents(output) == earlier
    ballast.unlink()

    for path in earlier:
        path.chmod(0o444)
    assert_refused(run(COMMANDS[name], output), "is read-only")
    disk.lock()
    assert_refused(run(COMMANDS[name], disk.path / "new"), "is read-only")


@pytest.mark.parametrize("name", TOO_LONG_TO_RUN)
def test_a_read_only_disk_is_refused_before_any_work(run, disk, name):
    disk.lock()
    assert_refused(run(TOO_LONG_TO_RUN[name], disk.path / ODD), "is read-only")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_under_the_standard_output_is_an_error_in_words(inputs, tmp_path):
    command = [sys.executable, "-m", "gazesmith", "convert", inputs / "é.csv", "-o", "a.csv"]
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(command, cwd=tmp_path, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode != 0
    assert "No space left" in done.stderr
    assert "Traceback" not in done.stderr
