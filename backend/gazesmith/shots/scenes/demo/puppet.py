"""A puppet's rig: a body, a head, lids, and eyes that follow a look target."""

from collections.abc import Mapping, Sequence
from typing import Any

import bpy
import numpy as np
from mathutils import Vector

from gazesmith.shots.scenes.demo.eyes import Eyes
from gazesmith.shots.scenes.demo.paint import METRES_PER_UNIT
from gazesmith.shots.scenes.studio import add_object

NECK = np.array([0.0, 0.5, -7.0])  # in centimetres
AHEAD_M = (0.0, -1.0, 0.03)  # where the look target rests


def add_puppet(name: str, eyes: Eyes, parts: dict[str, list[Any]]) -> Any:
    """Rig meshes, which are listed by the bone that moves them. Returns the armature."""
    rig = _add_rig(name, eyes)
    for bone, meshes in parts.items():
        for mesh in meshes:
            attach(mesh, rig, bone)
    return rig


def key_looks(rig: Any, places_m: Mapping[int, Sequence[float]]) -> None:
    """Key the look target on these frames, at these places in the world."""
    look = rig.pose.bones["look"]
    for frame, place_m in places_m.items():
        look.location = rig.matrix_basis.inverted() @ Vector(place_m) - Vector(AHEAD_M)
        look.keyframe_insert("location", frame=frame)


def _add_rig(name: str, eyes: Eyes) -> Any:
    rig = add_object(name, bpy.data.armatures.new(name))
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")

    def add_bone(name: str, head_cm: Any, reach_cm: Any, parent: str = "") -> None:
        bone = rig.data.edit_bones.new(name)
        bone.head = Vector(head_cm) * METRES_PER_UNIT
        bone.tail = bone.head + Vector(reach_cm) * METRES_PER_UNIT
        bone.parent = rig.data.edit_bones.get(parent)

    add_bone("body", NECK - (0, 0, 14), (0, 0, 14))
    add_bone("head", NECK, (0, 0, 16), "body")
    add_bone("look", Vector(AHEAD_M) / METRES_PER_UNIT, (0, 5, 0))
    for side, centre in eyes.centres.items():
        add_bone(f"eye.{side}", centre, (0, -4, 0), "head")
        add_bone(f"lid_upper.{side}", centre, (0, -3, 2), "head")
        add_bone(f"lid_lower.{side}", centre, (0, -3, -2), "head")
    bpy.ops.object.mode_set(mode="OBJECT")

    for side in eyes.centres:
        track = rig.pose.bones[f"eye.{side}"].constraints.new("DAMPED_TRACK")
        track.target, track.subtarget = rig, "look"
    return rig


def attach(mesh: Any, rig: Any, bone: str) -> None:
    mesh.parent = rig
    if bone in ("body", "head"):
        # Cycles need not rebuild a rigid child for each frame, as it must a skinned mesh.
        mesh.parent_type, mesh.parent_bone = "BONE", bone
        bpy.context.view_layer.update()
        mesh.matrix_parent_inverse = mesh.matrix_world.inverted()
    else:
        mesh.vertex_groups.new(name=bone).add(range(len(mesh.data.vertices)), 1.0, "REPLACE")
        mesh.modifiers.new("Armature", "ARMATURE").object = rig
