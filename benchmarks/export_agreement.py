"""Do a layer, its bake and its exports show the same thing?

Each rig turns its head, looks aside and down, and blinks, with default settings. A cell is the
furthest, in millimetres, that any rendered vertex is from where the layer has it on any frame.
Exports are imported again. The run fails above 0.5 mm.
"""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import bpy
import numpy as np
from scipy.spatial import KDTree

import evidence
import gazesmith_blender
from gazesmith_blender import api
from gazesmith_blender.blend.arrays import read_array
from gazesmith_blender.rig.load import SUFFIXES, load_scene
from gazesmith_blender.rig.neck import head_control
from gazesmith_blender.rig.probe import probe
from gazesmith_blender.rig.scene import resolve

FRAMES, BLINK = 20, 12
MOST_MM = 0.5


def clouds_mm(frames: Iterable[int] = range(1, FRAMES + 1)) -> list[np.ndarray]:
    """On each frame, the vertices of every rendered face."""
    scene, clouds = bpy.context.scene, []
    widgets = {bone.custom_shape for obj in scene.objects if obj.pose for bone in obj.pose.bones}
    meshes = [
        obj
        for obj in scene.objects
        if obj.type == "MESH" and obj not in widgets and not obj.hide_render
        if not all(collection.hide_render for collection in obj.users_collection)
    ]
    for frame in frames:
        scene.frame_set(frame)
        depsgraph, points = bpy.context.evaluated_depsgraph_get(), []
        for obj in (each.evaluated_get(depsgraph) for each in meshes):
            used = np.unique(read_array(obj.data.loops, "vertex_index", 1, np.int32))
            matrix = np.array(obj.matrix_world)
            points.append(
                read_array(obj.data.vertices, "co", 3)[used] @ matrix[:3, :3].T + matrix[:3, 3]
            )
        clouds.append(1000 * np.concatenate(points))
    return clouds


def furthest_mm(wanted: list[np.ndarray], found: list[np.ndarray]) -> float:
    """Exporters split and reorder vertices, so each is matched with the nearest, both ways."""
    pairs = [*zip(wanted, found, strict=True), *zip(found, wanted, strict=True)]
    return max(KDTree(a, balanced_tree=False).query(b)[0].max() for a, b in pairs)


def perform(scene: bpy.types.Scene, *, fitted: bool, amount: float) -> bpy.types.Object:
    (character,) = api.characters()
    scene.frame_start, scene.frame_end = 1, FRAMES
    if fitted:
        api.replace_eyes(character, size_px=256, procedural_iris=True)
    if joint := head_control(probe(character)):
        head = resolve(joint)
        head.rotation_mode = "XYZ"
        for frame in (1, FRAMES):
            head.keyframe_insert("rotation_euler", frame=frame)
            head.rotation_euler.y += 0.3
    api.add_event(character, "blink", BLINK)
    fps = scene.render.fps / scene.render.fps_base
    gaze_deg = np.repeat([(0, 0), (18, 8), (-12, -15), (0, 0)], FRAMES // 4, axis=0)
    if amount:
        api.dials(character).head, gaze_deg = amount, gaze_deg * (3, 1)
    api.add_life(character, gaze=(np.arange(FRAMES) / fps, gaze_deg))
    return character


def measure(path: Path, folder: Path, *, fitted: bool, amount: float) -> list[float]:
    scene = load_scene(path)
    character = perform(scene, fitted=fitted, amount=amount)
    fps, layered = scene.render.fps, clouds_mm()
    glb, fbx = (folder / f"{path.stem}{suffix}" for suffix in (".glb", ".fbx"))
    api.export(glb)
    api.export(fbx)
    api.bake(character)
    errors_mm = [furthest_mm(layered, clouds_mm())]
    for read in (
        lambda: bpy.ops.import_scene.gltf(filepath=str(glb), loglevel=30),
        lambda: bpy.ops.import_scene.fbx(filepath=str(fbx), anim_offset=0),
    ):
        bpy.ops.wm.read_homefile(use_empty=True)
        bpy.context.scene.render.fps = fps
        read()
        errors_mm.append(furthest_mm(layered, clouds_mm()))
    return errors_mm


def main() -> None:
    parser = evidence.parser(__doc__, "rigs")
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the rigs' names")
    parser.add_argument("--fitted", action="store_true", help="give each rig generated eyes first")
    parser.add_argument("--head", type=float, default=0.0, help="the Head amount, with wider looks")
    asked = parser.parse_args()
    gazesmith_blender.register()
    paths = [path for path in sorted(asked.rigs.iterdir()) if path.suffix in SUFFIXES]
    with tempfile.TemporaryDirectory() as folder:
        rows = {
            path.stem: measure(path, Path(folder), fitted=asked.fitted, amount=asked.head)
            for path in paths
            if any(part in path.name for part in asked.only)
        }
    gazesmith_blender.unregister()
    heads = ["mm from the layer", "bake", ".glb", ".fbx"]
    evidence.show(heads, ([name, *(f"{mm:.2f}" for mm in row)] for name, row in rows.items()))
    worst = (f"{mm:.2f}" for mm in np.max([*rows.values()], axis=0))
    evidence.table(asked, "exports", heads, [[f"Worst of {len(rows)} rigs", *worst]])
    if max(map(max, rows.values())) > MOST_MM:
        raise SystemExit(f"A rig is more than {MOST_MM} mm off.")


if __name__ == "__main__":
    main()
