"""Turn a layer into few, ordinary keys on the rig, in copies of the animator's actions."""

from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import bpy
import numpy as np
from bpy.types import ID, FCurve, Object, Scene
from numpy.typing import NDArray

from ...blend.curves import SLOTTED, add_keys, curve_for, curve_times, drivers_of, new_action
from ...blend.undo import change, playing, temporary
from ...core.errors import AddonError
from ...core.steps import Steps, within
from ...protocol.performance import Array
from ...rig.find import parts_of
from ...rig.relays import readers_in
from ...rig.scene import constraints_of
from .. import attach
from ..attach import meshes
from ..attach.siblings import siblings_of
from ..attach.ties import JointTie, Tie, set_strength, ties_of, update_strength
from ..store import Layer, layer_of, riggers_data
from .poses import DrivenRecorder, Group, JointRecorder, Poses, ShapeRecorder

_ROUNDING_DEG = 0.005  # of float32 matrices
_LARGE_EYE_M = 0.06  # a radius. Beyond it keys are closer, so that 0.25 degrees stays 0.3 mm.
_SHARE_UNDER_CONSTRAINTS = 0.65  # of the tolerance: errors in aim and in roll add up


@dataclass(frozen=True)
class Baked:
    """What a bake made."""

    keys: int  # in all curves together
    error_deg: float  # the furthest that an eye or a lid is from the layer, measured on every frame
    actions: tuple[str, ...]  # the names of the new actions
    notes: tuple[str, ...]  # the constraints and drivers that the keys replace

    @property
    def summary(self) -> str:
        return f"Baked {self.keys} keys, within {self.error_deg:.2f}°, to {', '.join(self.actions)}"


def bake_steps(character: Object, scene: Scene, tolerance_deg: float) -> Steps[Baked]:
    """Bake, yielding progress. Closing the generator puts everything back."""
    layer = _checked_layer(character, tolerance_deg)
    record = layer.read()
    attach.catch_up(layer)
    first, last = min(record.frames[0], scene.frame_start), max(record.frames[1], scene.frame_end)
    frames = np.arange(first, last + 1.0)

    radius_m = max(record.eye_radius * scene.unit_settings.scale_length, _LARGE_EYE_M)
    allowed_deg = tolerance_deg * max(_LARGE_EYE_M / radius_m, 0.1)

    baked = yield from _key(layer, scene, frames, allowed_deg, tolerance_deg)
    kept = meshes.keep(parts_of(character))
    notes = [f'"{owner.name}" keeps a local copy of its linked mesh.' for owner in kept]
    attach.remove_layer(character, scene)
    return replace(baked, notes=(*baked.notes, *notes))


def _checked_layer(character: Object, tolerance_deg: float) -> Layer:
    if not 0 < tolerance_deg <= 10:
        raise AddonError("The tolerance must be above 0 and at most 10 degrees.")
    layer = layer_of(character)
    if layer is None or not ties_of(layer):
        raise AddonError(f'"{character.name}" has no layer to bake. Add life first.')
    if not character.gazesmith.enabled:
        raise AddonError(
            f'The layer of "{character.name}" is switched off. Switch it on to bake it.'
        )
    attach.leftovers(character)  # refuses now what could not be removed at the end
    return layer


def _key(
    layer: Layer, scene: Scene, frames: Array, allowed_deg: float, tolerance_deg: float
) -> Steps[Baked]:
    """Key what the layer shows to within `allowed_deg`, and check the keys with the layer off.

    Constraints stay on, so that look targets still work, unless the check says that they cannot.
    """
    ties = ties_of(layer)
    driven = _driven_by(ties)
    recorded = yield from within(0.0, 0.4, _record(layer, [*driven], scene, frames))
    wanted, followers = recorded[: len(ties)], recorded[len(ties) :]
    replaced = [not poses.under_constraints for poses in wanted]
    for progress in ((0.4, 0.8), (0.8, 1.0)):
        with ExitStack() as undo:
            undo.callback(scene.frame_set, scene.frame_current)
            keyed = [
                poses
                for poses, joints in zip(followers, driven.values(), strict=True)
                if not joints or any(replaced[i] and wanted[i].under_constraints for i in joints)
            ]
            plan = [*zip(wanted, replaced, strict=True), *((each, True) for each in keyed)]
            baked = _write_all(plan, curve_times(scene, frames), allowed_deg, undo)
            undo.callback(update_strength, layer.character)
            set_strength(layer, 0.0)
            result = yield from within(*progress, _record(layer, [], scene, frames))
            errors_deg = np.array([a.error_deg(b) for a, b in zip(wanted, result, strict=True)])
            close = errors_deg <= tolerance_deg + _ROUNDING_DEG
            if close.all():
                undo.pop_all()
                return replace(baked, error_deg=float(errors_deg.max()))
        replaced = list(replaced | ~close)
    raise AddonError(
        f"Baked keys would be {errors_deg.max():.1f}° out, as something mixes with the action. "
        "In the NLA editor, set its blending to Replace and its influence to 1."
    )


def _driven_by(ties: list[Tie]) -> dict[FCurve, list[int]]:
    """The drivers that keys would mislead, and the ties whose constraints must go for that.

    One that shares a key's control misses its keys in any case. One that reads a joint's own
    channels would see in them what its constraints did.
    """
    readers = readers_in(data for data in riggers_data() if not meshes.is_linked(data))
    driven = defaultdict(list)
    for index, tie in enumerate(ties):
        for reader in readers.get(tie.joint, ()) if isinstance(tie, JointTie) else ():
            driven[reader.curve].append(index)
    following = (each for each in siblings_of(ties) if each.reader.follows(each.twin.struct))
    return driven | {each.reader.curve: [] for each in following}


def _record(layer: Layer, driven: list[FCurve], scene: Scene, frames: Array) -> Steps[list[Poses]]:
    """What the layer's joints and shape keys show on each frame."""
    eye_radius = layer.read().eye_radius
    ties = ties_of(layer)
    recorders: list[JointRecorder | ShapeRecorder | DrivenRecorder] = [
        JointRecorder(tie, eye_radius) if isinstance(tie, JointTie) else ShapeRecorder(tie)
        for tie in ties
    ]
    recorders += map(DrivenRecorder, driven)
    with playing(scene, (tie.owner for tie in ties)):
        for frame, done in zip(frames, np.linspace(0, 1, len(frames)), strict=True):
            scene.frame_set(int(frame))
            depsgraph = bpy.context.evaluated_depsgraph_get()
            for recorder in recorders:
                recorder.read(depsgraph)
            yield float(done)
    return [recorder.poses() for recorder in recorders]


def _write_all(
    plan: list[tuple[Poses, bool]], frames: Array, tolerance_deg: float, undo: ExitStack
) -> Baked:
    """Key each control: in place of its constraints where it says so, else under them."""
    keys, actions, silenced = 0, {}, []
    for poses, replaces in plan:
        allowed_deg = tolerance_deg * poses.care * (1.0 if replaces else _SHARE_UNDER_CONSTRAINTS)
        for group in poses.shown if replaces else poses.under_constraints:
            if group.differs:
                if group.owner not in actions:
                    actions[group.owner] = _copy_action(group.owner, undo)
                silenced += _silence_drivers(group, undo)
                keys += _write(group, frames, allowed_deg, undo)
        if replaces and poses.under_constraints:
            joint = poses.shown[0].struct
            for constraint in constraints_of(joint):
                change(constraint, "enabled", False, undo)
                silenced.append(f"the {constraint.name} constraint of {joint.name}")
    notes = [f"The keys replace {', '.join(silenced)}, now switched off."] if silenced else []
    return Baked(keys, 0.0, tuple(actions.values()), tuple(notes))


def _write(group: Group, frames: Array, tolerance_deg: float, undo: ExitStack) -> int:
    """Key a property over these frames, keeping its keys outside them. Returns how many it made."""
    keep = fewest_keys(frames, group.values * group.deg_per_unit, tolerance_deg)
    struct, name = group.struct, group.name
    if isinstance(struct, bpy.types.ShapeKey):
        change(struct, "value", struct.value, undo)
        change(struct, "slider_min", min(struct.slider_min, group.values.min()), undo)
        change(struct, "slider_max", max(struct.slider_max, group.values.max()), undo)
    elif group.index is None:
        undo.callback(setattr, struct, name, getattr(struct, name)[:])
    for index, values in enumerate(group.values.T, start=group.index or 0):
        curve = curve_for(group.owner, group.data_path, index)
        curve.mute = False
        for modifier in list(curve.modifiers):
            curve.modifiers.remove(modifier)
        for point in reversed(curve.keyframe_points):
            if frames[0] - 0.01 <= point.co.x <= frames[-1] + 0.01:
                curve.keyframe_points.remove(point, fast=True)
        add_keys(curve, frames[keep], values[keep])
    return int(keep.sum()) * group.values.shape[1]


def _use_action(owner: ID, action: Any, slot_identifier: str) -> None:
    animation = owner.animation_data
    animation.action = action
    if action and slot_identifier:
        animation.action_slot = action.slots[slot_identifier]


def _copy_action(owner: ID, undo: ExitStack) -> str:
    """Give `owner` a copy of its action, or a new one. Returns the name."""
    if owner.animation_data is None:
        owner.animation_data_create()
        undo.callback(owner.animation_data_clear)
    animation = owner.animation_data
    if animation.use_tweak_mode:
        raise AddonError(f'A strip of "{owner.name}" is being tweaked. Finish that, then bake.')
    original = animation.action
    slot = animation.action_slot.identifier if SLOTTED and animation.action_slot else ""
    if original is None:
        copy = new_action(owner, f"{owner.name} baked")
    else:
        copy = original.copy()
        copy.name, copy.use_fake_user = f"{original.name} baked", False
        if not original.library:
            change(original, "use_fake_user", True, undo)  # or Blender drops it on saving
        _use_action(owner, copy, slot)
    temporary(copy, undo)
    undo.callback(_use_action, owner, original, slot)
    return copy.name


def _silence_drivers(group: Group, undo: ExitStack) -> list[str]:
    drivers = [
        curve
        for curve in drivers_of(group.owner)
        if curve.data_path == group.data_path
        and group.index in (None, curve.array_index)
        and not curve.mute
    ]
    for curve in drivers:
        change(curve, "mute", True, undo)
    return [f"the {group.name} driver of {group.struct.name}"] if drivers else []


def fewest_keys(frames: Array, values: Array, tolerance: float) -> NDArray[np.bool_]:
    """Which of (N, C) values to key, so that straight lines pass within `tolerance` of them all.

    This is Douglas and Peucker's method. It keeps corners, so saccades stay sharp.
    """
    keep = np.zeros(len(frames), bool)
    keep[[0, -1]] = True
    spans = [(0, len(frames) - 1)]
    while spans:
        first, last = spans.pop()
        if last - first < 2:
            continue
        along = (frames[first:last] - frames[first]) / (frames[last] - frames[first])
        line = values[first] + along[:, None] * (values[last] - values[first])
        misses = np.linalg.norm(values[first:last] - line, axis=1)
        worst = int(misses.argmax())
        if misses[worst] > tolerance:
            keep[first + worst] = True
            spans += [(first, first + worst), (first + worst, last)]
    return keep
