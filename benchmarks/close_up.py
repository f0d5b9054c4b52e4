"""Does the lid trim keep to the lids, and what does a close-up cost?

Each rig with round eyeballs gets eyes, looks about and blinks. Its left eye is seen from the front
on every other frame. "Bare" is eyeball within 0.75 mm of a lid with no trim on it, and "through" is
shadow or caruncle over a lid, further than that from the opening. Each is the worst frame's area.

One rig is then timed: Replace Eyes with its defaults, and Cycles on one thread with one eye filling
the picture, against the same eye with neither trim nor scattering.
"""

import tempfile
from pathlib import Path

import bpy
import numpy as np
from mathutils import Vector
from scipy.ndimage import distance_transform_edt

import evidence
import gazesmith_blender
import timing
from gazesmith.shots.scenes.studio import add_object, cleared
from gazesmith_blender import api
from gazesmith_blender.blend.arrays import points_of, read_ints
from gazesmith_blender.blend.objects import evaluated
from gazesmith_blender.core.errors import AddonError
from gazesmith_blender.rig.geometry import front_depth, transform
from gazesmith_blender.rig.load import SUFFIXES, load_scene

FRAMES, BLINK = 20, 14
GAZE_DEG = np.repeat([(28, 0), (-28, 12), (10, -20), (0, 0), (0, 0)], FRAMES // 5, axis=0)
STEP_MM, EDGE_MM = 0.25, 0.75
CARDS = ("M_EyeLashes", "opacity")  # lashes, which hide the eye while their textures are missing


def triangles_mm(obj: bpy.types.Object, without: tuple[str, ...] = CARDS) -> np.ndarray:
    """(T, 3, 3), with +Y toward the viewer."""
    shown = evaluated(obj)
    points = 1000 * transform(np.array(shown.matrix_world), points_of(shown.data)) * (1, -1, 1)
    left_out = [i for i, s in enumerate(obj.material_slots) if any(w in s.name for w in without)]
    kept = ~np.isin(read_ints(shown.data.loop_triangles, "material_index"), left_out)
    return points[read_ints(shown.data.loop_triangles, "vertices", 3)[kept]]


def areas_mm2() -> np.ndarray:
    """Of the left eye on this frame: open, bare and through."""
    eyeball, trim = bpy.data.objects["Eyeball.L"], bpy.data.objects["Lid trim.L"]
    ball = triangles_mm(eyeball)
    low, high = ball.min((0, 1)), ball.max((0, 1))
    grid = [np.arange(low[axis], high[axis], STEP_MM) for axis in (0, 2)]

    def depth(triangles: np.ndarray) -> np.ndarray:
        near = ((triangles.max(1) > low) & (triangles.min(1) < high + 20)).all(1)
        return front_depth(triangles[near], *grid)

    rest = [obj for obj in bpy.context.scene.objects if obj not in (eyeball, trim)]
    meshes = [obj for obj in rest if obj.type == "MESH" and obj.visible_get()]
    skin, ball = depth(np.concatenate([triangles_mm(obj) for obj in meshes])), depth(ball)
    shows = ball > skin
    edge = shows & (distance_transform_edt(shows) * STEP_MM < EDGE_MM)
    bare = edge & (depth(triangles_mm(trim)) < ball)
    far = distance_transform_edt(~shows) * STEP_MM > EDGE_MM if shows.any() else ~shows
    through = far & (depth(triangles_mm(trim, ("Tear line",))) > skin)
    return np.sum([shows, bare, through], axis=(1, 2)) * STEP_MM**2


def follow(path: Path) -> list[str]:
    scene = load_scene(path)
    (character,) = api.characters()
    scene.frame_start, scene.frame_end = 1, FRAMES
    try:
        fitted = api.replace_eyes(character, size_px=64, procedural_iris=True)
    except AddonError as error:
        print(error)
        return ["Refused, with nothing changed"]
    api.add_event(character, "blink", BLINK)
    fps = scene.render.fps / scene.render.fps_base
    api.add_life(character, gaze=(np.arange(FRAMES) / fps, GAZE_DEG))
    areas = []
    for frame in range(2, FRAMES + 1, 2):
        scene.frame_set(frame)
        areas.append(areas_mm2())
    (least, _, _), (most, bare, through) = np.min(areas, 0), np.max(areas, 0)
    return [", ".join(fitted.trim), f"{least:.0f} to {most:.0f}", f"{bare:.1f}", f"{through:.1f}"]


def stage_close_up(scene: bpy.types.Scene, folder: str) -> None:
    ball = triangles_mm(bpy.data.objects["Eyeball.L"]) / (1000, -1000, 1000)
    centre = Vector((ball.min((0, 1)) + ball.max((0, 1))) / 2)
    scene.camera = add_object("Camera", bpy.data.cameras.new("Camera"))
    lamp = add_object("Lamp", bpy.data.lights.new("Lamp", "AREA"))
    for thing, offset in ((scene.camera, Vector((0, -0.5, 0))), (lamp, Vector((0.4, -0.8, 0.4)))):
        thing.location = centre + offset
        thing.rotation_euler = offset.to_track_quat("Z", "Y").to_euler()
    scene.camera.data.lens, lamp.data.energy = 400, 10  # it sees 44 mm
    scene.world = bpy.data.worlds.new("World")
    node = cleared(scene.world)
    node("OutputWorld", {"Surface": node("Background", {"Color": (0.3, 0.3, 0.3, 1)})})
    render = scene.render
    render.engine, render.threads_mode, render.threads = "CYCLES", "FIXED", 1
    render.resolution_x, render.resolution_y, render.resolution_percentage = 192, 108, 100
    render.filepath = f"{folder}/eye.png"
    scene.cycles.samples, scene.cycles.use_denoising = 32, False


def render_with(new_parts: bool) -> None:
    for side in "LR":
        bpy.data.objects[f"Lid trim.{side}"].hide_render = not new_parts
        white = bpy.data.materials[f"Sclera.{side}"].node_tree.nodes["Principled BSDF"]
        white.inputs["Subsurface Weight"].default_value = new_parts
    bpy.ops.render.render(write_still=True)


def costs(path: Path, runs: int) -> list[list[str]]:
    scene = load_scene(path)
    (character,) = api.characters()
    fit_s = timing.medians_s({"fit": lambda: api.replace_eyes(character)}, runs)["fit"]
    with tempfile.TemporaryDirectory() as folder:
        stage_close_up(scene, folder)
        works = {False: lambda: render_with(False), True: lambda: render_with(True)}
        plain_s, whole_s = timing.medians_s(works, runs).values()
    return [
        ["Replace Eyes, with the backend running", f"{fit_s:.1f}"],
        ["A render with neither trim nor scattering", f"{plain_s:.2f}"],
        ["A render with both", f"{whole_s:.2f} ({whole_s / plain_s - 1:+.0%})"],
    ]


def main() -> None:
    parser = timing.parser(__doc__, "rigs")
    parser.add_argument("--timed", default="valid", help="a part of the name of the rig to time")
    parser.add_argument("--only", choices=["fit", "time"], help="make one of the two tables")
    asked = parser.parse_args()
    gazesmith_blender.register()
    paths = [path for path in sorted(asked.rigs.iterdir()) if path.suffix in SUFFIXES]
    if asked.only != "time":
        heads = ["rig", "our parts", "open, mm²", "bare, mm²", "through, mm²"]
        evidence.table(asked, "lid-trim", heads, [[path.stem, *follow(path)] for path in paths])
    if asked.only != "fit":
        path = next(path for path in paths if asked.timed in path.name)
        evidence.table(asked, "close-up", [path.stem, "seconds"], costs(path, asked.runs))
    gazesmith_blender.unregister()


if __name__ == "__main__":
    main()
