"""Tie a character to the Empties that carry its offsets, find those ties again, and cut them.

A joint gets a constraint that comes after the animator's own, and a shape key gets a twin.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass

import bpy
import numpy as np
from bpy.types import Constraint, Object, Scene
from numpy.typing import NDArray

from ..errors import AddonError
from ..protocol import Array
from ..rig.find import parts_of
from ..rig.model import OWN_PREFIX, Key, Offsets
from ..rig.scene import key_block, object_named, resolve
from . import blur, markers, twins
from .curves import add_keys, curve_for, new_action
from .store import Layer, delete_empty, is_carrier, layer_of, new_carrier
from .twins import STRENGTH, Twin


@dataclass(frozen=True)
class Hook:
    """One of our constraints, as found on an object or on one of its bones."""

    owner: Object
    bone: str
    constraint: Constraint
    carrier: Object | None  # None once the carrier has been deleted

    def detach(self) -> None:
        joint = self.owner.pose.bones[self.bone] if self.bone else self.owner
        joint.constraints.remove(self.constraint)


@dataclass(frozen=True, eq=False)
class Channel:
    """One number on a carrier, and its values over a take."""

    carrier: Object
    data_path: str
    index: int
    values: Array


def attach(
    offsets: Offsets, character: Object, scene: Scene, undo: ExitStack
) -> tuple[list[Channel], list[str]]:
    """Make carriers for the offsets. Returns the channels to animate, and notes for the user.

    Each change registers its reversal on `undo`.
    """
    channels = []
    for joint, turn in offsets.turns.items():
        shift = offsets.shifts.get(joint)
        carrier = _carrier(f"{joint} offset", undo)
        require_editable(object_named(joint.object))
        constraints = resolve(joint).constraints
        constraint = constraints.new("COPY_ROTATION" if shift is None else "COPY_TRANSFORMS")
        undo.callback(constraints.remove, constraint)
        constraint.name = OWN_PREFIX
        constraint.target = carrier
        constraint.mix_mode = "AFTER" if shift is None else "AFTER_FULL"
        # Blender normalises quaternions, so w can stay 1 and needs no curve.
        for axis in range(3):
            ratio = turn[:, 1 + axis] / turn[:, 0]
            channels.append(Channel(carrier, "rotation_quaternion", 1 + axis, ratio))
            if shift is not None:
                channels.append(Channel(carrier, "location", axis, shift[:, axis]))

    keys, notes = keys_to_twin(offsets, character, scene)
    if keys:
        carrier = _carrier("Shapes", undo)
        carrier[STRENGTH] = 1.0
    for number, key in enumerate(keys):
        owner = object_named(key.object)
        require_editable(owner)
        if twins.is_linked(owner.data):
            twins.borrow_mesh(owner, undo)
        name = f"shape{number}"
        carrier[name] = [0.0, 0.0]
        twins.add_twin(
            owner, key_block(key), carrier, name, blinks=key in offsets.blinks, undo=undo
        )
        for index, part in enumerate((offsets.values, offsets.blinks)):
            if key in part:
                channels.append(Channel(carrier, f'["{name}"]', index, part[key]))
    notes += [
        f'"{name}" uses a local copy of its linked mesh while the layer is there.'
        for name in dict.fromkeys(key.object for key in keys)
        if twins.is_borrowed(object_named(name))
    ]
    return channels, notes


def animate(channels: list[Channel], frames: Array, held: NDArray[np.bool_]) -> bool:
    """Animate the carriers. Returns whether there was anything to animate."""
    moving = [channel for channel in channels if not (np.abs(channel.values) < 1e-7).all()]
    for channel in moving:
        carrier, values = channel.carrier, channel.values
        if not np.isfinite(values).all():
            raise AddonError(
                f"The rig cannot be posed on frame {frames[~np.isfinite(values)][0]:g}. "
                "Look there for a scale of 0, or for a key or a driver that is not a number."
            )
        if carrier.animation_data is None:
            new_action(carrier, carrier.name)
        changes = np.diff(values) != 0
        needed = np.r_[True, changes] | np.r_[changes, True]  # a rest needs only its two ends
        curve = curve_for(carrier, channel.data_path, channel.index)
        add_keys(curve, frames[needed], values[needed], held[needed])
    return bool(moving)


def _carrier(label: str, undo: ExitStack) -> Object:
    carrier = new_carrier(label)
    undo.callback(delete_empty, carrier)
    return carrier


def require_editable(obj: Object) -> None:
    if obj.library:
        raise AddonError(
            f'"{obj.name}" is linked from a library. Make a library override of it '
            "(Object > Library Override > Make), then try again."
        )
    require_not_editing(obj)


def require_not_editing(obj: Object) -> None:
    if obj.mode == "EDIT":
        raise AddonError(f'"{obj.name}" is in Edit Mode. Leave it, then try again.')


def keys_to_twin(offsets: Offsets, character: Object, scene: Scene) -> tuple[list[Key], list[str]]:
    """The keys that have something to show, once for each mesh, less those of shared meshes."""
    keys: dict[tuple[object, str], Key] = {}
    notes = []
    parts = parts_of(character)
    for key, values in (*offsets.blinks.items(), *offsets.values.items()):
        if not np.any(values):
            continue
        owner = object_named(key.object)
        mesh = owner.data
        others = [] if twins.is_linked(mesh) else [o for o in scene.objects if o.data == mesh]
        stranger = next((o for o in others if o != owner and o not in parts), None)
        if stranger:
            notes.append(
                f'The shape keys of "{owner.name}" were left alone, as "{stranger.name}" has the '
                "same mesh. Use Object > Relations > Make Single User > Object & Data."
            )
        else:
            keys.setdefault((mesh, key.name), key)
    return list(keys.values()), list(dict.fromkeys(notes))


def ties_on(objects: Iterable[Object]) -> Iterator[Hook | Twin]:
    """Every constraint and shape key of ours on these objects that this file can change."""
    for obj in objects:
        if obj.library:
            continue
        joints = [("", obj), *(obj.pose.bones.items() if obj.pose else ())]
        for bone, joint in joints:
            for constraint in joint.constraints:
                if constraint.type not in ("COPY_ROTATION", "COPY_TRANSFORMS"):
                    continue
                target = constraint.target
                ours = is_carrier(target) if target else constraint.name.startswith(OWN_PREFIX)
                if ours and not (target and twins.is_linked(target)):
                    yield Hook(obj, bone, constraint, target)
        yield from twins.twins_on(obj)


def ties_of(layer: Layer) -> list[Hook | Twin]:
    """The ties that a layer made, and that are still there."""
    carriers = layer.carriers
    return [tie for tie in ties_on(filter(None, layer.objects)) if tie.carrier in carriers]


def leftovers(character: Object) -> list[Hook | Twin]:
    """What goes when a character's layer does.

    That is its own ties, also on duplicates of it, and ties that it has as a duplicate of another.
    """
    layer = layer_of(character)
    carriers = layer.carriers if layer else []
    parts = parts_of(character)
    return [
        tie
        for tie in ties_on(bpy.data.objects)
        if tie.carrier in carriers or (tie.owner in parts and not _is_shared(tie))
    ]


def _is_shared(tie: Hook | Twin) -> bool:
    """Whether a twin belongs to another character, with which this one shares a mesh."""
    return isinstance(tie, Twin) and tie.carrier is not None and tie.owner.data.users > 1


def detach(ties: list[Hook | Twin]) -> None:
    for tie in ties:
        tie.detach()
    for owner in {tie.owner for tie in ties}:
        if twins.is_borrowed(owner) and not any(twins.twins_on(owner)):
            twins.return_mesh(owner)


def set_strength(layer: Layer, strength: float) -> None:
    for tie in ties_of(layer):
        if isinstance(tie, Hook):
            tie.constraint.influence = strength
        elif tie.carrier is not None:
            tie.carrier[STRENGTH] = strength
            tie.carrier.update_tag()


def update_strength(character: Object) -> None:
    """Make the character's layer follow its on/off switch and its amount."""
    if layer := layer_of(character):
        settings = character.gazesmith
        set_strength(layer, settings.amount if settings.enabled else 0.0)


def tidy_names(layer: Layer) -> None:
    """Drop the numbers that Blender added while the earlier layer still held the names."""
    carriers = layer.carriers
    actions = [carrier.animation_data.action for carrier in carriers if carrier.animation_data]
    named = [
        tie.constraint if isinstance(tie, Hook) else tie.owner.data.shape_keys.key_blocks[tie.name]
        for tie in ties_of(layer)
    ]
    for item in (*carriers, *actions, *named):
        item.name = re.sub(r"\.\d{3}$", "", item.name)


def remove_layer(character: Object, scene: Scene) -> None:
    """Take everything of ours off a character, but for its settings."""
    layer = layer_of(character)
    uid = layer.read().uid if layer else ""
    ties = leftovers(character)
    for tie in ties:
        require_not_editing(tie.owner)
    detach(ties)
    if layer:
        blurred = list(blur.changes_of(layer))
        for each in {scene, *layer.scenes}:
            markers.clear(each, uid)
        layer.delete()
        blur.restore(scene, blurred)
    bpy.context.view_layer.update()
