"""Add to a shape key without touching it, through a driven copy: its twin.

The NLA mixes shape keys differently in each version of Blender, and a driver on the key itself
would shut the animator out. A twin's driver is a simple expression, so it runs with scripts off.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass

import bpy
import numpy as np
from bpy.types import ID, Driver, Mesh, Object, ShapeKey

from ..rig.model import OWN_PREFIX
from ..rig.scene import SLOTTED

STRENGTH = "strength"  # the carrier's property that scales every twin
_LIBRARY_MESH = "gazesmith_library_mesh"

_PLAIN = "strength * add"
# A blink takes a share of what is left open, and nothing takes the lid past shut.
_BLINKING = "strength * min(add + blink * max(1 - own, 0), max(1 - own, 0))"


@dataclass(frozen=True)
class Twin:
    """One of our shape keys, as found on a mesh object."""

    owner: Object
    name: str
    carrier: Object | None  # None once the carrier has been deleted
    source: ShapeKey | None  # the key that it adds to, unless that has been deleted

    def detach(self) -> None:
        _remove_key(self.owner, self.name)


def add_twin(
    owner: Object, source: ShapeKey, carrier: Object, channel: str, *, blinks: bool, undo: ExitStack
) -> None:
    """Copy `source`, and drive the copy by the carrier's two-valued property `channel`."""
    active = owner.active_shape_key_index
    twin = owner.shape_key_add(name=f"{OWN_PREFIX} {source.name}", from_mix=False)
    undo.callback(_remove_key, owner, twin.name)
    owner.active_shape_key_index = active
    points = np.empty(3 * len(source.data), np.float32)
    source.data.foreach_get("co", points)
    twin.data.foreach_set("co", points)
    twin.relative_key, twin.vertex_group = source.relative_key, source.vertex_group
    twin.slider_min, twin.slider_max, twin.value = -10.0, 10.0, 0.0

    curve = twin.driver_add("value")
    curve.keyframe_points.clear()  # Blender's default ramp would round small values off
    driver = curve.driver
    add_variable(driver, "strength", carrier, f'["{STRENGTH}"]')
    add_variable(driver, "add", carrier, f'["{channel}"][0]')
    add_variable(driver, "blink", carrier, f'["{channel}"][1]')
    add_variable(driver, "own", source.id_data, source.path_from_id("value"))
    driver.expression = _BLINKING if blinks else _PLAIN


def add_variable(driver: Driver, name: str, owner: ID, data_path: str) -> None:
    variable = driver.variables.new()
    variable.name = name
    target = variable.targets[0]
    target.id_type, target.id, target.data_path = owner.id_type, owner, data_path


def twins_on(owner: Object) -> Iterator[Twin]:
    keys = owner.data.shape_keys if owner.type == "MESH" else None
    if keys is None or keys.animation_data is None or is_linked(owner.data):
        return
    by_path = {block.path_from_id("value"): block for block in keys.key_blocks}
    for block in keys.key_blocks:
        if block.name.startswith(OWN_PREFIX):
            curve = keys.animation_data.drivers.find(block.path_from_id("value"))
            variables = curve.driver.variables if curve else {}
            if "strength" in variables and "own" in variables:
                carrier, source = (variables[name].targets[0] for name in ("strength", "own"))
                yield Twin(owner, block.name, carrier.id, by_path.get(source.data_path))


def _remove_key(owner: Object, name: str) -> None:
    keys = owner.data.shape_keys
    block = keys.key_blocks.get(name)
    if block is None:  # another object with this mesh has been cleared already
        return
    active = owner.active_shape_key_index
    block.driver_remove("value")
    owner.shape_key_remove(block)
    owner.active_shape_key_index = min(active, len(keys.key_blocks) - 1)
    animation = keys.animation_data
    if animation and not (animation.action or animation.drivers or animation.nla_tracks):
        keys.animation_data_clear()


def is_linked(data: ID) -> bool:
    return bool(data.library or data.override_library)


def borrow_mesh(owner: Object, undo: ExitStack) -> None:
    """Give an overridden object a local copy of its mesh, which remembers the library's.

    A library override saves neither a new shape key nor a new driver.
    """
    original = owner.data
    copy = original.copy()
    copy.make_local()
    copy[_LIBRARY_MESH] = original
    owner.data = copy
    undo.callback(return_mesh, owner)


def is_borrowed(owner: Object) -> bool:
    return owner.type == "MESH" and not is_linked(owner.data) and _LIBRARY_MESH in owner.data


def keep_mesh(owner: Object) -> None:
    """Make a borrowed mesh the object's own for good."""
    if is_borrowed(owner):
        del owner.data[_LIBRARY_MESH]


def return_mesh(owner: Object) -> None:
    """Put the library's mesh back, with any shape-key animation made on the copy meanwhile."""
    copy = owner.data
    original = copy[_LIBRARY_MESH]
    if original is None:
        return
    owner.data = original
    if _shape_animation(copy) != _shape_animation(original):
        if original.library:
            owner.data = original.override_create()
        copy_shape_animation(copy.shape_keys, owner.data.shape_keys)
    if copy.users == 0:
        bpy.data.meshes.remove(copy)


def _shape_animation(mesh: Mesh) -> object:
    keys = mesh.shape_keys
    animation = keys.animation_data
    if animation and animation.action:
        return animation.action
    driven = {curve.data_path for curve in animation.drivers} if animation else set()
    return [block.value for block in keys.key_blocks if block.path_from_id("value") not in driven]


def copy_shape_animation(source: ID, target: ID) -> None:
    for block in target.key_blocks:
        if block.name in source.key_blocks:
            block.value = source.key_blocks[block.name].value
    if source.animation_data and source.animation_data.action:
        target.animation_data_create().action = source.animation_data.action
        if SLOTTED:
            target.animation_data.action_slot = source.animation_data.action_slot
