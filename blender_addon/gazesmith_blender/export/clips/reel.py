"""Clips laid end to end on the timeline for a while, with everything else held still."""

import re
from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np
from bpy.types import ID, FCurve, Scene

from ...blend.curves import add_keys, curve_for, new_action
from ...blend.objects import key_blocks
from ...blend.undo import change, temporary
from ...core.errors import AddonError
from ...layer.store import is_own
from ...protocol.performance import Array
from .actions import Clip, has_path

Channel = tuple[ID, str, int]  # a data-block, the path of a property, and the index of one number
Poses = dict[Channel, Array]  # on each frame

_PLAYING = ("use_nla", "last_slot_identifier", "action", "action_slot")  # slots from Blender 4.4
_PROPERTY = re.compile(r'(.*?)(?:\.?(\w+)|\["((?:[^"\\]|\\.)*)"\])')


def poses_of(clip: Clip, scene: Scene) -> Poses:
    frames = clip.frames(scene)
    return {
        channel: np.array([curve.evaluate(frame) for frame in frames])
        for channel, curve in _curves_of(clip).items()
    }


def rest_of(clips: list[Clip]) -> dict[Channel, float]:
    """What each channel is in the clips that do not key it, so that none leaks into another."""
    rest: dict[Channel, float] = {}
    for clip in clips:
        for channel, curve in _curves_of(clip).items():
            rest.setdefault(channel, _rest(channel[0], curve))
    return rest


def _curves_of(clip: Clip) -> dict[Channel, FCurve]:
    return {
        (owner, curve.data_path, curve.array_index): curve
        for owner, part in clip.parts.items()
        for curve in part.curves
        if has_path(owner, curve.data_path) and not owner.library
    }


def _rest(owner: ID, curve: FCurve) -> float:
    """A bone's rest pose, or a shape key's 0. An object, or a switch, has only where it starts."""
    struct, name, is_custom = _property(owner, curve.data_path)
    start, end = map(curve.evaluate, curve.range())
    is_posed = isinstance(struct, bpy.types.PoseBone | bpy.types.ShapeKey) and not is_custom
    if not is_posed or (name == "scale" and start == end):  # importers leave units in a scale
        return float(start)
    about = struct.bl_rna.properties[name]
    if about.type != "FLOAT":
        return float(start)
    return float(about.default_array[curve.array_index]) if about.is_array else 0.0


def _property(owner: ID, path: str) -> tuple[Any, str, bool]:
    """What holds a property, its name, and whether it is a custom one."""
    match = _PROPERTY.fullmatch(path)
    assert match
    struct = owner.path_resolve(match[1]) if match[1] else owner
    return struct, match[2] or bpy.utils.unescape_identifier(match[3]), not match[2]


def hold_still(scene: Scene, rest: dict[Channel, float], undo: ExitStack) -> None:
    """Stop every action, and put what the clips key at rest."""
    undo.callback(scene.frame_set, scene.frame_current, subframe=scene.frame_subframe)
    objects = [obj for obj in scene.objects if not is_own(obj)]
    for owner in dict.fromkeys([*objects, *(o.data.shape_keys for o in objects if key_blocks(o))]):
        animation = owner.animation_data
        if animation is None or owner.library:
            continue
        if animation.use_tweak_mode:
            raise AddonError(
                f'A strip of "{owner.name}" is being tweaked. Finish that, then export.'
            )
        names = [n for n in _PLAYING[: None if animation.action else 2] if hasattr(animation, n)]
        undo.callback(_resume, owner, {name: getattr(animation, name) for name in names})
        animation.action, animation.use_nla = None, False
    for channel, value in rest.items():
        _put(channel, value, undo)
    change(scene.render, "frame_map_new", scene.render.frame_map_old, undo)


def _resume(owner: ID, settings: dict[str, Any]) -> None:
    """Through the owner, whose animation data goes if it is empty when our last driver does."""
    for name, value in settings.items():
        setattr(owner.animation_data_create(), name, value)


def _put(channel: Channel, value: float, undo: ExitStack) -> None:
    owner, path, index = channel
    before = owner.path_resolve(path)
    is_array = hasattr(before, "__len__") and not isinstance(before, str)
    before = before[index] if is_array else before

    def write(new: Any) -> None:
        struct, name, is_custom = _property(owner, path)
        if is_array:
            owner.path_resolve(path)[index] = new
        elif is_custom:
            struct[name] = new
        else:
            setattr(struct, name, new)
        owner.update_tag()

    undo.callback(write, before)
    if isinstance(before, int | float):
        write(type(before)(value))


def play(poses: Poses, frames: range, scene: Scene, undo: ExitStack) -> None:
    """Make these frames the scene's, and key the poses on them. The scene must be held still."""
    undo.callback(_set_range, scene, scene.frame_start, scene.frame_end)
    _set_range(scene, frames[0], frames[-1])
    for channel, values in poses.items():
        _put(channel, values[0], undo)  # for its undo: playing leaves its last value behind
    for owner in dict.fromkeys(owner for owner, _, _ in poses):
        if owner.animation_data is None:
            undo.callback(owner.animation_data_clear)
        temporary(new_action(owner, "Reel"), undo)
        undo.callback(setattr, owner.animation_data, "action", None)
    for (owner, path, index), values in poses.items():
        count = len(frames) if np.ptp(values) else 1
        add_keys(curve_for(owner, path, index), np.array(frames[:count], float), values[:count])


def _set_range(scene: Scene, first: int, last: int) -> None:
    scene.frame_start, scene.frame_end = first, last


def end_to_end(clips: list[tuple[Poses, range]], rest: dict[Channel, float]) -> Poses:
    return {
        channel: np.concatenate([poses.get(channel, [value] * len(on)) for poses, on in clips])
        for channel, value in rest.items()
    }
