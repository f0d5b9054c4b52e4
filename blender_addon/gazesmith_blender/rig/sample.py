"""Read what the animator made of a rig, frame by frame, on stand-ins in a scratch scene."""

import math
from collections.abc import Sequence
from dataclasses import replace

import bpy
import numpy as np
from bpy.types import DriverTarget, Object, Scene

from ..blend.curves import add_driver, animated_paths, curves_of, drivers_of, keyed_paths, value_of
from ..blend.objects import CHANNELS, object_named
from ..core.errors import AddonError
from ..core.steps import Steps, finish
from ..protocol.performance import Array
from . import geometry, names
from .geometry import length, transposed
from .model import Joint, Key, Rig, Samples
from .offsets import closure_of, keyed_turn
from .relays import sources_of
from .scene import ancestors, bone_in, key_block, key_drivers, resolve, upstream
from .stage import Stage, stage

_MOUTH = np.array([0.0, 0.3, -1.1])  # from between the eyes, in eye separations, as on a person
_STILL_DEG = 0.05
_AHEAD_DEG = 1.0
_WORTH_PRUNING = 64  # frames: pruning a Rigify rig takes about as long as it saves on so many


def sample(
    rig: Rig,
    scene: Scene,
    frames: Sequence[float] | Array,
    partner: Rig | None = None,
    target: Object | None = None,
    also: Sequence[Joint] = (),
) -> Steps[Samples]:
    """Yield the progress, from 0 to 1, after each frame, and return the samples.

    Close the generator to cancel. The user's frame and objects are never changed. The samples'
    `tracks` have both heads, and the joints in `also`.
    """
    frames = np.asarray(frames, float)
    if not len(frames) or not np.isfinite(frames).all():
        raise AddonError("There are no frames to sample. Check the frame range.")
    joints = [rig.head, *(eye.joint for eye in rig.eyes if eye.joint), *(e.joint for e in rig.lids)]
    joints += also
    joints += [partner.head] if partner else []
    joints += [Joint(target.name)] if target else []
    for joint in joints:
        resolve(joint)
    keys = [key for shape in rig.shapes for key in shape.keys]
    values = {key: np.full(len(frames), key_block(key).value) for key in keys}
    driven = _drives_eyes(rig)

    matrices = np.empty((len(frames), len(joints), 4, 4))
    with stage() as scratch:
        blocks = yield from _set_up(scratch, scene, joints, keys, len(frames))
        depsgraph = scratch.evaluate()
        for index, frame in enumerate(frames):
            scratch.scene.frame_set(math.floor(frame), subframe=frame - math.floor(frame))
            matrices[index] = [scratch.matrix(joint, depsgraph) for joint in joints]
            for key, owner in blocks.items():
                values[key][index] = owner.evaluated_get(depsgraph).key_blocks[key.name].value
            yield (index + 1) / len(frames)
    if not np.isfinite(matrices).all():
        raise AddonError(f'"{rig.character}" has a pose that is not a number. Check its keys.')
    tracks = dict(zip(joints, np.moveaxis(matrices, 1, 0), strict=True))
    target_world = matrices[:, -1, :3, 3] if target else None
    samples = _samples(rig, frames, tracks, values, driven, partner, target_world)
    return replace(samples, tracks=tracks)


def sample_all(
    rig: Rig,
    scene: Scene,
    frames: Sequence[float] | Array,
    partner: Rig | None = None,
    target: Object | None = None,
) -> Samples:
    """`sample`, run to its end."""
    return finish(sample(rig, scene, frames, partner, target))


def sample_joints(scene: Scene, joints: list[Joint], frames: Array) -> Steps[dict[Joint, Array]]:
    """Each joint's world matrix, (N, 4, 4), at whole frames."""
    matrices = np.empty((len(joints), len(frames), 4, 4))
    with stage() as scratch:
        yield from _set_up(scratch, scene, joints, [], len(frames))
        depsgraph = scratch.evaluate()
        for index, frame in enumerate(frames):
            scratch.scene.frame_set(int(frame))
            matrices[:, index] = [scratch.matrix(joint, depsgraph) for joint in joints]
            yield (index + 1) / len(frames)
    return dict(zip(joints, matrices, strict=True))


def face_points(rig: Rig) -> Array:
    """Its eyes and its mouth, (3, 3), on its head's joint."""
    features = np.array([*(eye.centre for eye in rig.eyes), _MOUTH])
    return features @ rig.head_matrix[:3, :3].T + rig.head_matrix[:3, 3]


def _set_up(
    scratch: Stage, scene: Scene, joints: list[Joint], keys: list[Key], frame_count: int
) -> Steps[dict[Key, bpy.types.Key]]:
    """Stage what the joints and keys depend on, which on Rigify is a fraction of the rig.

    Returns the copies that hold animated keys.
    """
    scratch.time_like(scene)
    blocks, copies, drivers = {}, {}, []
    for key in keys:
        owner, path = value_of(key_block(key))
        if path in animated_paths(owner):
            if owner not in copies:
                copies[owner] = scratch.copy_mesh(object_named(key.object)).shape_keys
                drivers += drivers_of(owner)
                # A driver that reads one value has them all evaluated, without their mesh.
                add_driver(scratch.add_empty(), "location", index=0, key=(copies[owner], path))
            blocks[key] = copies[owner]
    needed = upstream(joints, drivers)
    scratch.copy_objects(map(object_named, dict.fromkeys(joint.object for joint in needed)))
    for copy in scratch.objects.values():
        copy.modifiers.clear()
    scratch.relink()
    for name, copy in scratch.objects.items():
        if copy.pose and frame_count >= _WORTH_PRUNING:
            yield 0.0
            yield from _prune(copy, {joint.bone for joint in needed if joint.object == name})
    return blocks


def _samples(
    rig: Rig,
    frames: Array,
    tracks: dict[Joint, Array],
    values: dict[Key, Array],
    driven: bool,
    partner: Rig | None,
    target_world: Array | None,
) -> Samples:
    head = tracks[rig.head] @ rig.head_matrix
    into_head = np.linalg.pinv(head)
    joints = np.tile(np.eye(3), (len(frames), 2, 1, 1))
    shown = keyed_turn(rig, values, len(frames))
    for side, eye in enumerate(rig.eyes):
        if eye.joint and eye.axes is not None:
            axes = geometry.orthonormal((into_head @ tracks[eye.joint])[:, :3, :3])
            joints[:, side] = axes @ eye.axes.T
            shown[:, side] = geometry.blended(joints[:, side], eye.weight) @ shown[:, side]
    eyes_deg = geometry.fick_angles(shown)
    lids = np.empty((len(frames), len(rig.lids), 4, 4))
    for index, lid in enumerate(rig.lids):
        lids[:, index] = into_head @ tracks[lid.joint]

    head_axes = geometry.orthonormal(head[:, :3, :3])
    eyes_world = _placed(head, np.array([eye.centre for eye in rig.eyes]))
    middle, partner_deg = eyes_world.mean(1), None
    if partner:
        face = _placed(tracks[partner.head], face_points(partner))
        partner_deg = geometry.direction_deg((face - middle[:, None]) @ head_axes)
        target_world = face[:, :2].mean(1) if target_world is None else target_world
    # A duplicate that has not been moved yet has its eyes in the very same place.
    distance = None if target_world is None else length(target_world - middle).clip(min=1e-6)
    gaze_deg = eyes_deg[..., :2]
    resting = (
        np.ptp(gaze_deg, axis=0).max() < _STILL_DEG
        and np.abs(gaze_deg[0].mean(0)).max() < _AHEAD_DEG
    )
    return Samples(
        frames=frames,
        eyes_deg=eyes_deg,
        joints=joints,
        lids=lids,
        head_wxyz=geometry.continuous(geometry.quaternion(head_axes)),
        eyes_world=eyes_world,
        closure=closure_of(rig, values, lids),
        values=values,
        idle=bool(resting and not driven),
        partner_deg=partner_deg,
        distance=distance,
    )


def _placed(frames: Array, points: Array) -> Array:
    """Points (P, 3) of a moving frame (N, 4, 4) in the world: (N, P, 3)."""
    return points @ transposed(frames[:, :3, :3]) + frames[:, None, :3, 3]


def _prune(copy: Object, bones: set[str]) -> Steps[None]:
    """Take from an armature's copy the work that some of its bones do not need."""
    for owner in (copy, copy.data):
        for curve in drivers_of(owner):
            if bone_in(curve.data_path) not in {*bones, ""}:
                owner.animation_data.drivers.remove(curve)
    for name in [each.name for each in copy.pose.bones if each.name not in bones]:
        yield 0.0
        bone = copy.pose.bones[name]
        if bone.bone.bbone_segments > 1:
            bone.bone.bbone_segments = 1
        for constraint in list(bone.constraints):
            bone.constraints.remove(constraint)


def _drives_eyes(rig: Rig) -> bool:
    """Whether the animator has keyed the eyes, or given them something to look at."""
    for key in (key for shape in rig.shapes if shape.turn_deg.any() for key in shape.keys):
        owner, path = value_of(key_block(key))
        if path in keyed_paths(owner):
            return True
        curve = key_drivers(object_named(key.object)).get(key)
        if curve and any(map(_is_keyed, sources_of(curve))):
            return True
    body = set(upstream([rig.head]))
    for joint in upstream([eye.joint for eye in rig.eyes if eye.joint]):
        owner = object_named(joint.object)
        if joint in body or (joint.bone and not (owner.pose and joint.bone in owner.pose.bones)):
            continue
        if Joint(rig.character) not in (joint, *ancestors(joint)):
            return True
        paths = {resolve(joint).path_from_id(channel) for channel in CHANNELS}
        is_eyes = not joint.bone or names.is_eye(joint.bone) or joint in [e.joint for e in rig.eyes]
        if is_eyes and paths & keyed_paths(owner):
            return True
    return False


def _is_keyed(source: DriverTarget) -> bool:
    """Whether the slider or the property that a driver reads has keys."""
    bone = f'pose.bones["{bpy.utils.escape_identifier(source.bone_target)}"].'
    paths = [source.data_path or bone * bool(source.bone_target) + each for each in CHANNELS]
    return any(path.startswith(c.data_path) for c in curves_of(source.id) for path in paths)
