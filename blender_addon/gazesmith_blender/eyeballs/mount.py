"""How an old eyeball is moved, and a new object that is moved in just the same way."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass

import bpy
import numpy as np
from bpy.types import Mesh, Object, ShapeKey

from ..blend.arrays import points_of, read_array, read_ints, write_array
from ..blend.curves import add_driver, animated_paths, value_of
from ..blend.objects import add_shape_key, key_blocks, object_named, set_parent
from ..blend.undo import change, temporary
from ..protocol.performance import Array
from ..rig import names
from ..rig.geometry import Indices, transform
from ..rig.model import Key
from ..rig.probe import Findings
from ..rig.probe.bench import Bench
from ..rig.scene import key_block

PUPIL_KEY = "pupil_dilate"

_COPIED_MODIFIERS = ("ARMATURE", "LATTICE", "SIMPLE_DEFORM", "CURVE", "WARP")
# These hold on to the old vertices by number.
_BOUND_MODIFIERS = ("HOOK", "MESH_DEFORM", "SURFACE_DEFORM", "LAPLACIANDEFORM", "MESH_CACHE")
_WEIGHED_VERTICES = 64
_LEAST_WEIGHT = 0.01  # less is a lid's paint that has spilled onto a few vertices


@dataclass(frozen=True, eq=False)
class Mount:
    """The object that holds an old eyeball. Matrices (4, 4) take points in the socket's frame."""

    name: str
    placement: Array  # to the object's own space, before its shape keys and modifiers
    weights: dict[str, float]  # the eyeball's mean weight in each vertex group
    keys: dict[str, Array]  # to the move that each shape key makes
    pupil_keys: dict[Key, float]  # how much each widens the pupil
    unfollowed: tuple[str, ...]  # modifiers that a new eyeball cannot share


def origins(bench: Bench, name: str, domain: str) -> Indices:
    """For each vertex or face that the modifiers leave, its number in the object's own mesh."""
    mesh, label = bench.copy_of(name).data, f"gazesmith_{domain}"
    if label not in mesh.attributes:
        numbers = mesh.attributes.new(label, "INT", domain).data
        write_array(numbers, "value", np.arange(len(numbers)))
        mesh.update()
    return read_ints(bench.mesh_of(name).attributes[label].data, "value")


def find_mount(findings: Findings, side: int, vertices: Indices, points: Array) -> Mount:
    """`vertices` are an eyeball's on the bench, and `points` the same in the socket's frame."""
    bench, name = findings.bench, findings.bench.owner(vertices[0])
    own = vertices - bench.span(name).start
    weighed = vertices[:: 1 + len(vertices) // _WEIGHED_VERTICES]
    means = {group: total / len(weighed) for group, total in bench.group_weights(weighed).items()}
    weights = {group: mean for group, mean in means.items() if mean > _LEAST_WEIGHT}

    local = unposed(bench, name, own)
    placement = fit_affine(points, local)
    keys = {}
    for block, moves in key_moves(bench, name, own, local):
        moves *= weights.get(block.vertex_group, 0.0) if block.vertex_group else 1.0
        if np.abs(moves).max() > 2e-3 * np.ptp(local, axis=0).max():
            keys[block.name] = fit_affine(points, moves)
            placement[:3] -= block.value * keys[block.name][:3]

    pupils = [shape for shape in findings.rig.shapes if shape.pupil[side] and not shape.scales_iris]
    return Mount(
        name,
        placement,
        {group: weight for group, weight in weights.items() if not names.is_ours(group)},
        keys,
        {shape.keys[0]: float(shape.pupil[side]) for shape in pupils},
        unfollowed_by(name),
    )


def unposed(bench: Bench, name: str, own: Indices) -> Array:
    """Some vertices of an object on the bench, in its own space, before any bone moves them."""
    with ExitStack() as undo:
        for modifier in bench.copy_of(name).modifiers:
            if modifier.type in ("ARMATURE", "HOOK"):
                change(modifier, "show_viewport", False, undo)
        return points_of(bench.mesh_of(name))[own].astype(float)


def key_moves(
    bench: Bench, name: str, own: Indices, local: Array
) -> Iterator[tuple[ShapeKey, Array]]:
    """How each of the rig's shape keys, without its vertex group, moves those `unposed` points."""
    copy, numbers = bench.copy_of(name), origins(bench, name, "POINT")[own]
    # A Mirror modifier's half moves the other way.
    stored = points_of(copy.data)[numbers]
    flips = np.sign(((local - local.mean(0)) * (stored - stored.mean(0))).sum(0))
    for block in key_blocks(copy):
        if not (names.is_ours(block.name) or names.key_role(block.name) == "pupil" or block.mute):
            shape, basis = (read_array(each.data, "co", 3) for each in (block, block.relative_key))
            yield block, flips * (shape[numbers].astype(float) - basis[numbers])


def unfollowed_by(name: str) -> tuple[str, ...]:
    return tuple(m.name for m in object_named(name).modifiers if m.type in _BOUND_MODIFIERS)


def mounted(mount: Mount, name: str, mesh: Mesh, undo: ExitStack) -> Object:
    """An object for a mesh in the mount's space, with its parent, its weights and its skin."""
    old = object_named(mount.name)
    new = temporary(bpy.data.objects.new(name, mesh), undo)
    for collection in old.users_collection:
        if not (collection.library or collection.override_library):
            collection.objects.link(new)
    if not new.users_collection:
        bpy.context.scene.collection.objects.link(new)

    # Exporters want a skinned mesh directly under its armature.
    skinned = any(m.type == "ARMATURE" and m.object == old.parent for m in old.modifiers)
    if (skinned or old.parent_type == "ARMATURE") and old.parent and not old.constraints:
        set_parent(new, old.parent, old, old.matrix_parent_inverse @ old.matrix_basis)
    else:
        new.parent = old
    new.lock_location = new.lock_rotation = new.lock_scale = (True, True, True)
    _show_with(old, new)

    for group, weight in mount.weights.items():
        new.vertex_groups.new(name=group).add(range(len(mesh.vertices)), weight, "REPLACE")
    for modifier in old.modifiers:
        group = getattr(modifier, "vertex_group", "")
        if modifier.type in _COPIED_MODIFIERS:
            if group and group not in new.vertex_groups:  # or it would act on every vertex
                new.vertex_groups.new(name=group)
            copy = new.modifiers.new(modifier.name, modifier.type)
            for each in modifier.bl_rna.properties:
                if not each.is_readonly:
                    setattr(copy, each.identifier, getattr(modifier, each.identifier))
    return new


def add_shape_keys(mount: Mount, new: Object, points: Array, dilated: Array, growth: float) -> None:
    """The pupil's key, which widens it by `growth`, and one driven by each of the mount's.

    `points` and `dilated` are the new mesh's vertices in the socket's frame.
    """
    rest = transform(mount.placement, points)
    new.shape_key_add(name="Basis")
    pupil = add_shape_key(new, PUPIL_KEY, transform(mount.placement, dilated))
    pupil.slider_min = -0.5
    drive(pupil, {key: gain / growth for key, gain in mount.pupil_keys.items()})
    for name, moves in mount.keys.items():
        block = add_shape_key(new, name, rest + transform(moves, points))
        block.slider_min, block.slider_max = -10.0, 10.0
        drive(block, {Key(mount.name, name): 1.0})


def _show_with(old: Object, new: Object) -> None:
    """The same render passes, and the same entrances and exits."""
    new.pass_index, new.lightgroup = old.pass_index, old.lightgroup
    for switch in sorted(animated_paths(old) & {"hide_render", "hide_viewport"}):
        add_driver(new, switch, hidden=(old, switch))


def drive(block: ShapeKey, gains: dict[Key, float]) -> None:
    if gains:
        sources = {f"key{n}": value_of(key_block(key)) for n, key in enumerate(gains)}
        terms = (f"{gain:.4f} * key{n}" for n, gain in enumerate(gains.values()))
        add_driver(block, "value", " + ".join(terms), -1, **sources)


def fit_affine(points: Array, images: Array) -> Array:
    """The matrix (4, 4) that best takes points to their images."""
    rows = np.linalg.lstsq(np.c_[points, np.ones(len(points))], images, rcond=None)[0].T
    return np.vstack([rows, [0, 0, 0, 1]])
