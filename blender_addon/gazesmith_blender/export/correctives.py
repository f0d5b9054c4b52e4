"""Few morph targets that make up, frame by frame, for what an export cannot carry.

Exporters would freeze curves that change shape, as lashes do, so those become meshes with such
targets. `flatten` gives them to meshes, for what a game engine's `Skin` leaves undone.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import count

import bpy
import numpy as np
from bpy.types import Bone, Depsgraph, Mesh, Object, PoseBone, Scene
from mathutils import Matrix

from ..blend.arrays import points_of
from ..blend.curves import add_keys, curve_for, curve_times, new_action
from ..blend.objects import add_shape_key, evaluated
from ..blend.undo import change, temporary
from ..protocol.performance import Array
from ..rig.geometry import length
from ..rig.model import OWN_PREFIX

Target = tuple[str, Array, Array]  # a name, its moves (V, 3), and its weight on each frame

ASIDE = f"{OWN_PREFIX} aside"  # the name of an original while a stand-in has its own
_TOLERANCE_M = 2e-4
_MOST_NUMBERS = 10**8  # in one mesh's targets together. Frames after that get the nearest mix.
_LEAST_WEIGHT = 1e-4  # the glTF exporter drops the rest


class Correctives:
    """An orthonormal set of shapes. It grows by one whenever a frame needs more than it has."""

    def __init__(self, scene: Scene) -> None:
        self._least = _TOLERANCE_M / scene.unit_settings.scale_length
        self._shapes: list[Array] = []
        self._weights: dict[int, list[float]] = {}

    def add(self, frame: int, misses: Array, linear: Array, tolerance: float = 0.0) -> None:
        """`misses` (V, 3) are in the space into which `linear` (V, 3, 3) takes a morph target."""
        tolerance = max(tolerance, self._least)
        if length(misses).max(initial=0) < tolerance / 4:
            return
        moves = np.zeros(misses.shape, np.float32)
        sizes = np.abs(np.linalg.det(linear))
        # A bone that is scaled to nothing hides its vertices, and rounding is not worth storing.
        off = (sizes > 1e-6 * np.median(sizes)) & (length(misses) > tolerance / 20)
        moves[off] = np.linalg.solve(linear[off], misses[off, :, None])[..., 0]
        weights = self._weights[frame] = []
        for shape in self._shapes:
            weights.append(float(np.vdot(shape, moves)))
            moves -= weights[-1] * shape
        left = length(np.einsum("vij,vj->vi", linear, moves)).max()
        if left > tolerance and moves.size * len(self._shapes) < _MOST_NUMBERS:
            weights.append(float(np.linalg.norm(moves)))
            self._shapes.append(moves / weights[-1])

    def targets(self, frame_count: int) -> Iterator[Target]:
        """Their weights are from 0 to 1."""
        names = (f"deform {number}" for number in count(1))
        table = np.zeros((frame_count, len(self._shapes)))
        for frame, weights in self._weights.items():
            table[frame, : len(weights)] = weights
        lows = table.min(axis=0, initial=0)
        for shape, column, low in zip(self._shapes, table.T, lows.tolist(), strict=True):
            most = column.max() - low
            yield next(names), float(most) * shape, (column - low) / most
        if lows.any():  # one that is always on makes up for the weights that were below 0
            yield next(names), np.tensordot(lows, self._shapes, 1), np.ones(frame_count)


def frames_of(scene: Scene) -> range:
    return range(scene.frame_start, scene.frame_end + 1)


def add_targets(obj: Object, targets: list[Target], scene: Scene, undo: ExitStack) -> None:
    """Make these a stand-in mesh's only shape keys, and animate them."""
    rest, frames = points_of(obj.data), curve_times(scene, np.array(frames_of(scene), float))
    obj.shape_key_clear()
    owner = obj.shape_key_add(name="Basis").id_data
    temporary(new_action(owner, obj.data.name), undo)
    for name, moves, values in targets:
        block = add_shape_key(obj, name, rest + moves)
        block.value = values[0]
        if np.ptp(values) > 0:
            add_keys(curve_for(owner, block.path_from_id("value")), frames, values)


def with_strands(objects: list[Object], scene: Scene, undo: ExitStack) -> list[Object]:
    """The objects, with a mesh for each curve that changes shape. Changes the current frame."""
    parents, meshes = {obj.parent for obj in objects}, {}
    for obj in (each for each in objects if each.type == "CURVE" and each not in parents):
        if (obj.data.shape_keys or obj.modifiers) and not obj.library:
            meshes[obj] = temporary(bpy.data.meshes.new_from_object(evaluated(obj)), undo)
    shapes = {obj: Correctives(scene) for obj in meshes}
    frames = frames_of(scene)
    for index, frame in enumerate(frames if meshes else ()):
        scene.frame_set(frame)
        for obj, mesh in meshes.items():
            shown = evaluated(obj)
            points, world = points_of(shown.to_mesh()), np.array(shown.matrix_world)[:3, :3]
            if len(points) == len(mesh.vertices):
                linear = np.broadcast_to(world, (len(points), 3, 3))
                shapes[obj].add(index, (points - points_of(mesh)) @ world.T, linear)

    stand_ins = {}
    for obj, mesh in meshes.items():
        if targets := list(shapes[obj].targets(len(frames))):
            stand_ins[obj] = _stand_in(obj, mesh, scene, undo)
            add_targets(stand_ins[obj], targets, scene, undo)
    return [stand_ins.get(obj, obj) for obj in objects]


def _stand_in(curve: Object, mesh: Mesh, scene: Scene, undo: ExitStack) -> Object:
    name = curve.name
    change(curve, "name", ASIDE, undo)
    obj = temporary(bpy.data.objects.new(name, mesh), undo)
    scene.collection.objects.link(obj)
    obj.parent = curve.parent
    if curve.parent_type == "BONE":
        obj.parent_type, obj.parent_bone = "BONE", curve.parent_bone
    obj.constraints.new("COPY_TRANSFORMS").target = curve
    return obj


class Skin:
    """Skinning as a game engine does it: straight bones, blended linearly, with no shear."""

    def __init__(self, obj: Object, *, from_rest: bool) -> None:
        """Shear is lost in splitting a bone's matrix. glTF splits its change `from_rest`."""
        self._obj, self._from_rest = obj, from_rest
        modifiers = [each for each in obj.modifiers if each.type == "ARMATURE" and each.object]
        self._rig = modifiers[0].object if modifiers else None
        bones = self._rig.data.bones if self._rig else {}
        self._groups = {g.index: bones[g.name] for g in obj.vertex_groups if g.name in bones}
        self.is_plain = all(
            len(modifiers) == 1
            and each.show_render
            and each.use_vertex_groups
            and not (
                each.use_deform_preserve_volume or each.use_bone_envelopes or each.vertex_group
            )
            for each in modifiers
        ) and all(bone.use_deform and bone.bbone_segments == 1 for bone in self._groups.values())

    def pose(self, depsgraph: Depsgraph) -> tuple[Array, bool]:
        """Each vertex group's motion (G, 4, 4) in the mesh's space, and whether none lost shear."""
        motions = np.tile(np.eye(4), (len(self._obj.vertex_groups), 1, 1))
        if self._rig is None:
            return motions, True
        rig = self._rig.evaluated_get(depsgraph)
        exported: dict[str, Matrix] = {}

        def matrix(bone: PoseBone) -> Matrix:
            if bone.name not in exported:
                parent = bone.parent
                local = parent.matrix.inverted_safe() @ bone.matrix if parent else bone.matrix
                rest = _rest_in_parent(bone.bone) if self._from_rest else Matrix()
                local = rest @ Matrix.LocRotScale(*(rest.inverted_safe() @ local).decompose())
                exported[bone.name] = matrix(parent) @ local if parent else local
            return exported[bone.name]

        world = self._obj.evaluated_get(depsgraph).matrix_world
        into_rig = rig.matrix_world.inverted_safe() @ world
        for index, bone in self._groups.items():
            posed = rig.pose.bones[bone.name]
            motion = matrix(posed) @ bone.matrix_local.inverted_safe()
            motions[index] = into_rig.inverted_safe() @ motion @ into_rig
        pairs = [(exported[b.name], rig.pose.bones[b.name].matrix) for b in self._groups.values()]
        split, whole = np.reshape(pairs, (-1, 2, 4, 4)).swapaxes(0, 1)
        return motions, bool(np.allclose(split, whole, rtol=1e-5, atol=1e-5))

    def has_more_than(self, bones: int) -> bool:
        """Whether any vertex has more bones than this."""
        vertices = self._obj.data.vertices if len(self._groups) > bones else ()
        return any(sum(g.group in self._groups for g in each.groups) > bones for each in vertices)

    def weights(self, mesh: Mesh) -> tuple[Array, Array]:
        """The groups (V, K) of each vertex, and their shares. An unweighted vertex has none."""
        rows = [
            [(g.group, g.weight) for g in vertex.groups if g.group in self._groups]
            for vertex in mesh.vertices
        ]
        table = np.zeros((len(rows), max(map(len, rows), default=0), 2))
        for index, row in enumerate(rows):
            if row:
                table[index, : len(row)] = row
        table[table[..., 1] <= _LEAST_WEIGHT] = 0
        totals = table[..., 1].sum(axis=1, keepdims=True)
        return table[..., 0].astype(int), table[..., 1] / np.maximum(totals, _LEAST_WEIGHT)


def _rest_in_parent(bone: Bone) -> Matrix:
    parent = bone.parent.matrix_local if bone.parent else Matrix()
    return parent.inverted_safe() @ bone.matrix_local


def blended(motions: Array, groups: Array, shares: Array) -> Array:
    """Each vertex's matrix (V, 3, 4)."""
    matrices = np.tile(np.eye(4)[:3], (len(groups), 1, 1))
    for column, share in zip(groups.T, shares.T, strict=True):
        held = np.flatnonzero(share)
        matrices[held] += share[held, None, None] * (motions[column[held], :3] - np.eye(4)[:3])
    return matrices
