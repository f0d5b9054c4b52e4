"""Are the exports valid glTF, and does another program play them as Blender does?

Each rig gets an Idle and a Walk, and is exported three ways. The Khronos validator reads each file,
and three.js plays it in a headless Chromium. Its vertices are compared with Blender's.
Needs `chromium`, `node`, and `npm install` in benchmarks/viewer.
The run fails on a validator error, or if a loop is over 0.5 mm off at the eyes.
"""

import json
import shutil
import subprocess
import tempfile
from base64 import b64decode
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from scipy.spatial import KDTree

import evidence
import gazesmith_blender
from export_agreement import MOST_MM, clouds_mm
from gazesmith.eyeballs.make import make_eye
from gazesmith_blender import api
from gazesmith_blender.blend.curves import new_action
from gazesmith_blender.connection import session
from gazesmith_blender.rig import geometry
from gazesmith_blender.rig.load import SUFFIXES, load_scene
from gazesmith_blender.rig.model import Rig
from gazesmith_blender.rig.neck import head_control
from gazesmith_blender.rig.probe import probe
from gazesmith_blender.rig.sample import sample_all
from gazesmith_blender.rig.scene import resolve

ACTIONS = {"Idle": 48, "Walk": 24}  # and their lengths, in frames
KINDS = {
    "One clip, the rig's own eyes": "own",
    "Loops, fitted eyes": "fitted",
    "Loops, light eyes": "light",
}
Y_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])  # from Blender's axes to glTF's

Json = dict[str, Any]
Viewer = Callable[[Path, list[tuple[str, float]], list[Json]], Json]


@dataclass
class Result:
    errors: list[str]
    warnings: list[str]
    eyes_mm: float = np.nan  # from Blender, within an eye spacing of either eye
    all_mm: float = np.nan
    gap_mm: float = np.nan  # between a loop's two ends
    kink_mm: float = np.nan  # between its last frame's step and its first, at the eyes


@contextmanager
def viewer(pictures: Path | None) -> Iterator[Viewer]:
    command = ["node", Path(__file__).with_name("viewer") / "view.js", shutil.which("chromium")]
    pipe = subprocess.PIPE
    with subprocess.Popen(list(map(str, command)), stdin=pipe, stdout=pipe, text=True) as node:

        def view(file: Path, moments: list[tuple[str, float]], views: list[Json]) -> Json:
            assert node.stdin
            assert node.stdout
            job: Json = {"file": str(file), "moments": moments, "views": []}
            if pictures:
                job |= {"views": views, "picture": str(pictures / f"{file.stem}.png")}
            print(json.dumps(job), file=node.stdin, flush=True)
            return dict(json.loads(node.stdout.readline()))

        yield view


def give_actions(rig: Rig) -> None:
    """In place of its own, as cycles in which the head turns and comes back."""
    bpy.data.batch_remove(list(bpy.data.actions))
    head = resolve(head_control(rig) or rig.head)
    head.rotation_mode = "XYZ"
    for name, frames in ACTIONS.items():
        new_action(head.id_data, name).use_fake_user = True
        for frame, turn in ((1, 0.0), (1 + frames // 2, 0.15), (1 + frames, -0.15)):
            head.rotation_euler.y += turn
            head.keyframe_insert("rotation_euler", frame=frame)


def measure(path: Path, kind: str, folder: Path, view: Viewer) -> Result:
    scene = load_scene(path)
    (character,) = api.characters()
    if kind != "own":
        api.replace_eyes(character, size_px=512, procedural_iris=True, light=kind == "light")
    rig, fps = probe(character), scene.render.fps / scene.render.fps_base
    give_actions(rig)
    api.dials(character).head = 1.0
    scene.frame_start, scene.frame_end = 1, 1 + ACTIONS["Walk"]
    samples = sample_all(rig, scene, [1])
    file, wanted = folder / f"{path.stem}-{kind}.glb", list[np.ndarray]()

    if kind == "own":
        api.add_event(character, "blink", 12)
        api.add_life(character)
        api.export(file)
        moments, wanted = [(scene.name, f / fps) for f in (1, 12, 20)], clouds_mm([1, 12, 20])
    else:
        # The clips lie in a row on the timeline just before they are written.
        starts = dict(
            zip(ACTIONS, np.cumsum([0, *(n + 1 for n in ACTIONS.values())]), strict=False)
        )
        frames = [(a, f) for a, n in ACTIONS.items() for f in (0, 1, n // 3, n // 2, n - 1, n)]

        def watch(_: float) -> None:
            if (scene.frame_start, scene.frame_end) == (0, sum(ACTIONS.values()) + 1):
                wanted[:] = clouds_mm([int(starts[name] + frame) for name, frame in frames])

        api.export(file, clips=True, loop=True, progress=watch)
        moments = [(name, frame / fps) for name, frame in frames]

    eyes, spacing = samples.eyes_world[0], samples.eye_separation
    forward = geometry.rotation(geometry.rotation_vector(samples.head_wxyz))[0, :, 1]
    at, place = Y_UP @ eyes.mean(axis=0), Y_UP @ (eyes.mean(axis=0) + 6 * spacing * forward)
    shown = moments if kind == "own" else [moments[0], moments[3], moments[8]]
    views = [{"moment": each, "at": at.tolist(), "from": place.tolist()} for each in shown]
    seen = view(file, moments, views)
    if kind != "own" and list(seen["clips"]) != list(ACTIONS):
        raise SystemExit(f"{file.name} has the clips {seen['clips']}.")
    return compare(seen, wanted, 1000 * eyes, 1000 * spacing, loops=kind != "own")


def compare(
    seen: Json, wanted: list[np.ndarray], eyes_mm: np.ndarray, spacing_mm: float, *, loops: bool
) -> Result:
    floats = [np.frombuffer(b64decode(cloud), np.float32) for cloud in seen["clouds"]]
    found = 1000 * np.reshape(floats, (len(wanted), -1, 3)) @ Y_UP
    near = KDTree(eyes_mm).query(found[0])[0] < spacing_mm
    off_mm = np.array([KDTree(a).query(b)[0] for a, b in zip(wanted, found, strict=True)])
    result = Result(seen["errors"], seen["warnings"], off_mm[:, near].max(), off_mm.max())
    if loops:
        first, second, _, _, before, last = found.reshape(len(ACTIONS), 6, -1, 3).swapaxes(0, 1)
        result.gap_mm = geometry.length(last - first).max()
        result.kink_mm = geometry.length((second - first) - (last - before))[:, near].max()
    return result


def measure_eye(folder: Path, view: Viewer, *, light: bool) -> Result:
    name = "eye-light" if light else "eye"
    make_eye(folder / name, size=512, procedural_iris=True, light=light)
    file = (folder / name / "eye.glb").rename(folder / f"{name}.glb")
    views = [{"moment": ("", 0), "at": (0, 0, 0), "from": (x, 0, 0.13)} for x in (0, 0.07)]
    seen = view(file, [], views)
    return Result(seen["errors"], seen["warnings"])


def row(title: str, results: list[Result]) -> list[object]:
    worst = np.max([[r.eyes_mm, r.all_mm, r.gap_mm, r.kink_mm] for r in results], axis=0)
    errors = sum(len(each.errors) for each in results)
    return [title, len(results), errors, *("" if np.isnan(mm) else f"{mm:.2f}" for mm in worst)]


def main() -> None:
    parser = evidence.parser(__doc__, "rigs")
    parser.add_argument("--pictures", type=Path, help="a folder to draw the eyes in, which is slow")
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the rigs' names")
    asked = parser.parse_args()
    if asked.pictures:
        asked.pictures.mkdir(parents=True, exist_ok=True)
    paths = [path for path in sorted(asked.rigs.iterdir()) if path.suffix in SUFFIXES]
    paths = [path for path in paths if any(part in path.name for part in asked.only)]
    gazesmith_blender.register()
    session.start_early()
    with tempfile.TemporaryDirectory() as folder, viewer(asked.pictures) as view:
        eyes = [measure_eye(Path(folder), view, light=light) for light in (False, True)]
        results = {title: list[Result]() for title in KINDS} | {"`eye make`, full and light": eyes}
        for path in paths:
            for title, kind in KINDS.items():
                results[title].append(result := measure(path, kind, Path(folder), view))
                print(
                    *row(f"{path.stem}-{kind}", [result]),
                    {*result.errors, *result.warnings},
                    flush=True,
                )
    gazesmith_blender.unregister()
    heads = ["Export", "Files", "Validator errors", "From Blender at the eyes, mm", "Anywhere, mm"]
    heads += ["Gap at the loop, mm", "Change of step at the loop, mm"]
    evidence.table(asked, "engines", heads, [row(*each) for each in results.items()])
    every = [result for each in results.values() for result in each]
    if any(each.errors or (each.gap_mm >= 0 and each.eyes_mm > MOST_MM) for each in every):
        raise SystemExit(
            f"A file is not valid, or a loop is more than {MOST_MM} mm off at the eyes."
        )


if __name__ == "__main__":
    main()
