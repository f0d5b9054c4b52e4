"""The fox alone, with a few keyed looks: a scene to practise on."""

import math
from typing import Any

import bpy
from mathutils import Vector

from gazesmith.shots.scenes.demo.fox import add_fox
from gazesmith.shots.scenes.demo.paint import TO_LAMP, colour, tint, towards
from gazesmith.shots.scenes.demo.puppet import AHEAD_M, key_looks
from gazesmith.shots.scenes.studio import add_object, cleared

FPS = 24
LAST_FRAME = 144
CAMERA_M = AHEAD_M

# Where the look target is, in metres: at the camera, off to one side, up, and back.
LOOKS = {
    1: CAMERA_M,
    26: CAMERA_M,
    33: (-0.3, -0.9, -0.12),
    54: (-0.3, -0.9, -0.12),
    63: (0.42, -0.9, 0.22),
    100: (0.42, -0.9, 0.22),
    108: CAMERA_M,
}
# The head's nod, turn and tilt in degrees. It follows the eyes, and ends where it began.
HEAD_POSES_DEG = {
    1: (0, 0, -4),
    57: (0, 0, -4),
    73: (-6, 16, 3),
    103: (-6, 16, 3),
    121: (0, 0, -4),
}


def build_scene() -> Any:
    """Replace the open file with the demo's scene, and return the fox's armature."""
    bpy.ops.wm.read_homefile(use_empty=True)
    scene = bpy.context.scene
    scene.render.fps, scene.frame_start, scene.frame_end = FPS, 1, LAST_FRAME
    rig = add_fox()
    key_looks(rig, LOOKS)
    _key_head(rig.pose.bones["head"])
    _add_set(scene)
    scene.frame_set(1)
    return rig


def _key_head(head: Any) -> None:
    head.rotation_mode = "XYZ"
    for frame, pose_deg in HEAD_POSES_DEG.items():
        head.rotation_euler = [math.radians(angle) for angle in pose_deg]
        head.keyframe_insert("rotation_euler", frame=frame)


def _add_set(scene: Any) -> None:
    scene.camera = add_object("Camera", bpy.data.cameras.new("Camera"))
    scene.camera.location, scene.camera.rotation_euler = CAMERA_M, (math.radians(89.9), 0, 0)
    scene.camera.data.lens = 118
    lamp = add_object("Sun", bpy.data.lights.new("Sun", "SUN"))
    lamp.rotation_euler = Vector(TO_LAMP).to_track_quat("Z", "Y").to_euler()
    lamp.data.energy, lamp.data.angle, lamp.data.color = 2.0, math.radians(14), (1, 0.96, 0.88)

    scene.world = bpy.data.worlds.new("Dusk")
    scene.world.cycles.sampling_method = "NONE"
    scene.world.cycles_visibility.diffuse = False
    node = cleared(scene.world)
    halo = towards(node, node("TexCoord").outputs["Generated"], (0, 1, 0), 0.972, 1.0)
    dusk = tint(node, halo, colour("12293d"), colour("2c6478"))
    node("OutputWorld", {0: node("Background", {0: dusk})})

    scene.view_settings.view_transform = "Standard"
    scene.render.resolution_x = scene.render.resolution_y = 448
    scene.render.engine = "CYCLES"
    scene.render.use_persistent_data = True
    scene.eevee.use_raytracing = True  # for the corneas, should the file be looked at in EEVEE
    cycles = scene.cycles
    cycles.samples = 6
    cycles.use_denoising = cycles.use_adaptive_sampling = cycles.use_light_tree = False
    cycles.transparent_max_bounces = 16  # as Replace Eyes would set it
    cycles.diffuse_bounces = cycles.glossy_bounces = 0
    cycles.caustics_reflective = cycles.caustics_refractive = False
