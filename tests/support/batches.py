"""A small project on disk, and ways to run, watch and compare its batches."""

import json
import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

from support.cluster import wait_for

HOLDING = Path(__file__).with_name("holding")
FRAME_COUNT = 16
DEFAULTS = """
version = 1
output = "sortie finale"

[defaults]
scene = "scènes/Zoë's shot.blend"
"""
TAKES = """
[[shot]]
name = "prise"
style = "nervous"
seed = [1, 2]
outputs = ["blend", "glb"]
"""
FILM = """
[[shot]]
name = "film à voir"
outputs = ["frames", "mp4"]
camera = "Close"
engine = "cycles"
size = [32, 18]
samples = 1
"""


def build_scene(path):
    """Ada, with a texture beside her file. The scene cuts to a camera that cannot see her."""
    import bpy

    from support.characters import build_character

    bpy.ops.wm.read_homefile(use_empty=True)
    scene = bpy.context.scene
    build_character()
    scene.frame_end, scene.cycles.use_denoising = FRAME_COUNT, False
    for name, heading in (("Close", 0), ("Away", math.pi)):
        bpy.ops.object.camera_add(location=(0, -0.3, 1.65), rotation=(math.pi / 2, 0, heading))
        scene.camera = bpy.context.object
        scene.camera.name = name
    scene.timeline_markers.new("Cut", frame=1).camera = scene.camera
    path.parent.mkdir(parents=True)
    Image.new("RGB", (2, 2)).save(path.with_name("skin.png"))
    bpy.data.images.load(str(path.with_name("skin.png"))).use_fake_user = True
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    bpy.ops.file.make_paths_relative()
    bpy.ops.wm.save_mainfile()


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.job = folder / "épisode 1.toml"
        self.scene = folder / "scènes" / "Zoë's shot.blend"
        self.output = folder / "sortie finale"

    def write(self, *shots):
        self.job.write_text(DEFAULTS + "".join(shots), "utf-8")
        return self.job

    def start(self, *options, **how):
        command = [sys.executable, "-m", "gazesmith", "batch", self.job, *options]
        return psutil.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **how
        )

    def summary(self):
        return json.loads((self.output / "summary.json").read_text())

    def entries(self):
        return {entry["name"]: entry for entry in self.summary()["tasks"]}

    def unfinished_frames(self):
        return sorted(self.output.glob("*.partial/frames/film*.png"))

    def hold(self):
        """The next Blender to have two frames of the film waits there until it is let go."""
        (self.folder / "hold").touch()

    @contextmanager
    def held(self):
        wait_for((self.folder / "held").exists, timeout_s=120)
        try:
            yield
        finally:
            (self.folder / "held").unlink()

    def film(self):
        """Every file's name, the frames' pixels and the clip's bytes."""
        folder = self.output / "film à voir"
        names = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*"))
        pixels = [np.asarray(Image.open(path)).tobytes() for path in sorted(folder.rglob("*.png"))]
        return names, pixels, (folder / "film à voir.mp4").read_bytes()


@contextmanager
def meanwhile(mischief):
    with ThreadPoolExecutor() as thread:
        done = thread.submit(mischief)
        yield
        done.result()


def running(process, word):
    """The descendants of a process that have `word` in their command line."""
    found = []
    for child in psutil.Process(process.pid).children(recursive=True):
        with suppress(psutil.Error):
            found += [child] * (word in " ".join(child.cmdline()))
    return found


def wait_until_gone(processes):
    def is_gone(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() == psutil.STATUS_ZOMBIE
        return True

    try:
        wait_for(lambda: all(map(is_gone, processes)), timeout_s=60)
    finally:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def times_of(folder):
    return {path: path.stat().st_mtime_ns for path in Path(folder).rglob("*")}
