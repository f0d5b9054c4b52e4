"""Put a take's offsets on a character, and take them off again.

Hidden Empties, the carriers, hold the curves, and `ties` join the rig's controls to them. Drivers
that read those controls follow through `rig.relays`, and so do their `siblings`. A character whose
`meshes` are not its own to change borrows copies.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from typing import Any

import bpy
import numpy as np
from bpy.types import Object, Scene, ShapeKey
from numpy.typing import NDArray

from ...blend.curves import add_keys, curve_for, new_action
from ...blend.objects import object_named, require_editable, require_not_editing, unnumbered
from ...core.errors import AddonError
from ...protocol.performance import Array
from ...rig import relays
from ...rig.find import character_of, parts_of
from ...rig.model import Key, Offsets
from ...rig.scene import key_block, resolve
from .. import blur, markers, store, timeline
from ..store import ECHO, FORMAT_VERSION, Layer, layer_of
from . import meshes
from .siblings import siblings_of, travel
from .ties import (
    STRENGTH,
    JointTie,
    Tie,
    Twin,
    add_constraint,
    add_twin,
    ties_of,
    ties_on,
    twins_on,
)


@dataclass(frozen=True, eq=False)
class Channel:
    """One number on a carrier, and its values over a take."""

    carrier: Object
    data_path: str
    index: int
    values: Array


def attach(offsets: Offsets, character: Object, undo: ExitStack) -> tuple[list[Channel], list[str]]:
    """Make carriers for the offsets. Returns the channels to animate, and notes for the user.

    Each change registers its reversal on `undo`.
    """
    parts, keys = parts_of(character), _keys_to_twin(offsets)
    names = [joint.object for joint in offsets.turns] + [key.object for key in keys]
    owners = list(map(object_named, dict.fromkeys(names)))
    for owner in owners:
        require_editable(owner)
    parts += [owner for owner in owners if owner not in parts]
    undo.callback(_release_dead)
    _take_meshes(character, parts, [*map(resolve, offsets.turns), *map(key_block, keys)], undo)
    channels = _tie_joints(offsets, undo) + _tie_keys(offsets, keys, undo)
    carriers = {channel.carrier for channel in channels}
    notes = _relay([tie for tie in ties_on(owners) if tie.carrier in carriers], undo)
    notes += [
        f'"{part.name}" uses a local copy of its linked mesh while the layer is there.'
        for part in filter(meshes.is_borrowed, parts)
    ]
    return channels, notes


def _tie_joints(offsets: Offsets, undo: ExitStack) -> list[Channel]:
    channels = []
    for joint, turn in offsets.turns.items():
        carrier, shift = store.new_carrier(f"{joint} offset", undo), offsets.shifts.get(joint)
        add_constraint(joint, carrier, undo, shifts=shift is not None)
        # Blender normalises quaternions, so w can stay 1 and needs no curve.
        for axis in range(3):
            ratio = turn[:, 1 + axis] / turn[:, 0]
            channels.append(Channel(carrier, "rotation_quaternion", 1 + axis, ratio))
            if shift is not None:
                channels.append(Channel(carrier, "location", axis, shift[:, axis]))
    return channels


def _tie_keys(offsets: Offsets, keys: list[Key], undo: ExitStack) -> list[Channel]:
    if not keys:
        return []
    carrier, channels = store.new_carrier("Shapes", undo), []
    carrier[STRENGTH] = 1.0
    for number, key in enumerate(keys):
        name = f"shape{number}"
        carrier[name] = [0.0, 0.0]
        add_twin(key, carrier, name, undo)
        for index, part in enumerate((offsets.values, offsets.blinks)):
            if key in part:
                channels.append(Channel(carrier, f'["{name}"]', index, part[key]))
    return channels


def _keys_to_twin(offsets: Offsets) -> list[Key]:
    """The keys that have something to show, once for each mesh.

    A repeat that is driven from the key that it repeats is left to its driver.
    """
    added = defaultdict(list)
    keys: dict[ShapeKey, Key] = {}
    for key, values in (*offsets.blinks.items(), *offsets.values.items()):
        if np.any(values):
            block = key_block(key)
            if keys.setdefault(block, key) == key:
                added[block].append(values)
    return [
        key
        for block, key in keys.items()
        if not any(
            np.array_equal(added[source], added[block])
            for source in (relays.keys_behind(block) - {block}) & keys.keys()
        )
    ]


def _take_meshes(
    character: Object, parts: list[Object], controls: list[Any], undo: ExitStack
) -> None:
    """Borrow the meshes that need twins or relays, if they are a library's or are shared."""
    keyed = [part for part in parts if part.type == "MESH" and part.data.shape_keys]
    own = [part.data.shape_keys for part in keyed]
    needed = {control.id_data for control in controls} | {
        reader.owner
        for control, readers in relays.readers_in(own).items()
        for reader in readers
        if control in controls or control.id_data in set(own) - {reader.owner}
    }
    layer = layer_of(character)
    settled = layer and any(isinstance(tie, Twin) for tie in ties_of(layer))
    borrowers = [
        part
        for part in keyed
        if part.data.shape_keys in needed
        and not part.library
        and (meshes.is_linked(part.data) or (not settled and meshes.is_shared(part, parts)))
    ]
    meshes.borrow({part.data for part in borrowers}, parts, undo)
    for twin in [each for part in borrowers for each in twins_on(part) if each.carrier]:
        twin.detach()  # it is the other character's
    _release_dead()


def _readers_behind(ties: list[Tie]) -> Iterator[tuple[Tie, relays.Reader]]:
    """The driver variables that read what these ties add to, and have no relay for them."""
    readers = relays.readers_in(store.riggers_data())
    for tie in ties:
        if isinstance(tie, JointTie):
            found = list(relays.moved_by(tie.struct, readers.get(tie.joint, ())))
        else:
            found = readers.get(tie.source, [])
        yield from ((tie, reader) for reader in found if not reader.follows(tie.struct))


def _relay(ties: list[Tie], undo: ExitStack) -> list[str]:
    """Have drivers follow the ties. Returns a note for each data-block on which they cannot."""
    notes = []
    behind = [(tie, reader, 1.0) for tie, reader in _readers_behind(ties)]
    found = [each for each in siblings_of(ties) if not each.reader.follows(each.twin.struct)]
    gains = {links: travel(links) for links in {each.links for each in found}}
    behind += [(each.twin, each.reader, gains[each.links]) for each in found if gains[each.links]]
    for tie, reader, gain in behind:
        if meshes.is_linked(reader.owner):
            notes.append(
                f'A driver of "{reader.owner.name}" cannot follow "{reader.control.name}" under '
                "the layer, as it is in a library. Make that local, then refresh."
            )
        elif isinstance(tie, Twin):
            relays.relay_key(reader, tie.struct, gain)
        elif tie.carrier:
            if not tie.carrier.get(ECHO):
                tie.carrier[ECHO] = store.new_carrier(f"{tie.joint.name} echo", undo)
                relays.make_echo(tie.carrier[ECHO], tie.joint, tie.struct)
            relays.relay_joint(reader, tie.struct, tie.carrier[ECHO])
    return list(dict.fromkeys(notes))


def _release_dead() -> None:
    relays.release((d for d in relays.driven_data() if not meshes.is_linked(d)), relays.is_dead)


def has_new_readers(layer: Layer) -> bool:
    """Whether a driver that was made after the layer reads one of its controls."""
    return any(not meshes.is_linked(each.owner) for _, each in _readers_behind(ties_of(layer)))


def catch_up(layer: Layer) -> None:
    """Have the drivers follow that do not yet, as none do under a layer of version 1."""
    _relay(ties_of(layer), ExitStack())
    for carrier in layer.carriers:
        if not carrier.users_collection:
            layer.collection.objects.link(carrier)


def migrate() -> None:
    """Bring the file's layers up to date. `status` reports those that cannot be read."""
    for layer in store.all_layers():
        with suppress(AddonError):
            record = layer.read()
            catch_up(layer)
            if record.version < FORMAT_VERSION:
                layer.write(replace(record, version=FORMAT_VERSION), layer.objects)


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


def leftovers(character: Object) -> list[Tie]:
    """What goes when a character's layer does. None of it may be in Edit Mode.

    That is its own ties, also on duplicates of it, and ties that it has as a duplicate of another.
    """
    layer = layer_of(character)
    carriers = layer.carriers if layer else []
    parts = parts_of(character)
    ties = [
        tie
        for tie in ties_on(bpy.data.objects)
        if tie.carrier in carriers or (tie.owner in parts and not _is_shared(tie))
    ]
    for tie in ties:
        require_not_editing(tie.owner)
    return ties


def _is_shared(tie: Tie) -> bool:
    """Whether a twin belongs to another character, with which this one shares a mesh."""
    return isinstance(tie, Twin) and tie.carrier is not None and tie.owner.data.users > 1


def detach(ties: list[Tie]) -> None:
    for tie in ties:
        tie.detach()
    _release_dead()
    for character in {character_of(owner) or owner for owner in {tie.owner for tie in ties}}:
        parts = parts_of(character)
        if not any(ties_on(parts)):
            meshes.give_back(parts)


def tidy_names(layer: Layer) -> None:
    """Drop the numbers that Blender added while the earlier layer still held the names."""
    carriers = layer.carriers
    actions = [carrier.animation_data.action for carrier in carriers if carrier.animation_data]
    named = [tie.struct for tie in ties_of(layer)]
    for item in filter(None, (*carriers, *actions, *named)):
        item.name = unnumbered(item.name)


def remove_layer(character: Object, scene: Scene) -> None:
    """Take everything of ours off a character, but for its settings."""
    layer = layer_of(character)
    uid = layer.read().uid if layer else ""
    detach(leftovers(character))
    timeline.hide_notes(character, scene)
    if layer:
        blurred = list(blur.changes_of(layer))
        for each in {scene, *layer.scenes}:
            markers.clear(each, uid)
        layer.delete()
        blur.restore(scene, blurred)
    bpy.context.view_layer.update()
