"""Stand-in meshes for an export, which carries only shape keys and plain skinning.

Twins would arrive as extra morph targets, so they are folded into the keys that they add to. A
character is wrong without its Mask and Mirror modifiers, so those are applied, key by key. What
bendy bones and deforming modifiers do is measured on each frame, and becomes corrective targets.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property

import bpy
import numpy as np
from bpy.types import Depsgraph, Mesh, Modifier, Object, Scene

from ..blend.arrays import points_of
from ..blend.objects import evaluated, key_blocks
from ..blend.undo import change, temporary
from ..core.errors import AddonError
from ..eyeballs.store import IRIS_UV
from ..layer.attach.meshes import is_linked
from ..layer.attach.ties import twins_on
from ..protocol.performance import Array
from ..rig.geometry import length, transform
from ..rig.scene import key_drivers
from ..rig.stage import stage
from .correctives import ASIDE, Correctives, Skin, Target, add_targets, blended, frames_of
from .irises import paint_irises

_ENGINE_BONES = 4
_APPLIED = ("MASK", "MIRROR")
_BOUND = ("SURFACE_DEFORM", "MESH_DEFORM", "LAPLACIANDEFORM")  # to the vertices that reach them
_DEFORMING = (
    *_BOUND, "ARMATURE", "CAST", "CORRECTIVE_SMOOTH", "CURVE", "DISPLACE", "HOOK", "LATTICE",
    "LAPLACIANSMOOTH", "SHRINKWRAP", "SIMPLE_DEFORM", "SMOOTH", "WARP", "WAVE",
)  # fmt: skip


def flatten(
    objects: list[Object], scene: Scene, eyes: Sequence[Array], undo: ExitStack, *, gltf: bool
) -> None:
    """Swap the meshes that need it, until `undo` unwinds. Changes the current frame.

    `eyes` are pairs (2, 3) on the first frame. Round them a vertex keeps only the four bones that
    most engines read, and targets make up for the rest, so that the lids still meet there.
    """
    meshes = [obj for obj in objects if obj.type == "MESH" and not obj.library]
    with ExitStack() as measured:
        stand_ins = [
            _StandIn(obj, Skin(obj, from_rest=gltf), scene, eyes, measured, undo)
            for obj in meshes
            if _must_swap(obj) or _followed(obj)
        ]
        for frame in frames_of(scene) if stand_ins else ():
            scene.frame_set(frame)
            for stand_in in stand_ins:
                stand_in.read(bpy.context.evaluated_depsgraph_get())
    ready = [(each, each.keys()) for each in stand_ins]
    for stand_in, keys in ready:  # not before, as one mesh may be shaped by another
        if keys is not None:
            stand_in.swap(keys, scene)


def _must_swap(obj: Object) -> bool:
    applies = any(not _deforms(each) for each in _followed(obj))
    painted = IRIS_UV in obj.data.uv_layers
    return bool(applies or painted or key_drivers(obj) or any(twins_on(obj)))


def _deforms(modifier: Modifier) -> bool:
    """Whether it only moves vertices. Geometry Nodes do if the object keeps as many as it has."""
    if modifier.type != "NODES":
        return modifier.type in _DEFORMING
    obj = modifier.id_data
    return bool(modifier.show_viewport) and len(evaluated(obj).data.vertices) == len(
        obj.data.vertices
    )


def _followed(obj: Object) -> list[Modifier]:
    """The modifiers that show in an export. One that is bound needs all that come before it."""
    rendered = [each for each in obj.modifiers if each.show_render]
    last = max((index for index, each in enumerate(rendered) if each.type in _BOUND), default=0)
    return [m for i, m in enumerate(rendered) if i < last or m.type in _APPLIED or _deforms(m)]


class _StandIn:
    """One mesh object, as it is watched through the shot and then replaced."""

    def __init__(
        self,
        obj: Object,
        skin: Skin,
        scene: Scene,
        eyes: Sequence[Array],
        measured: ExitStack,
        undo: ExitStack,
    ) -> None:
        self._obj, self._name, self._undo = obj, obj.data.name, undo
        self._skin, self._correctives = skin, Correctives(scene)
        self._eyes = eyes
        self._dropped = np.empty((0, 2), int)  # a vertex, and a group that it leaves
        self._values: list[dict[str, float]] = []
        self._twins = [(t.name, t.source and t.source.name) for t in twins_on(obj)]
        followed = {each.name: each for each in _followed(obj)}
        self._applied = [name for name, each in followed.items() if not _deforms(each)]
        deformers = {each.type for each in followed.values() if _deforms(each)}
        self._is_plain = skin.is_plain and deformers <= {"ARMATURE"}
        self._shown = obj
        if any(each.show_viewport != (each.name in followed) for each in obj.modifiers):
            # The object stays as it is for whatever is bound to it.
            self._shown = temporary(obj.copy(), measured)
            scene.collection.objects.link(self._shown)
            for modifier in self._shown.modifiers:
                modifier.show_viewport = modifier.name in followed

    def read(self, depsgraph: Depsgraph) -> None:
        """Note the frame's shape keys, and what they and the skin leave undone."""
        keys = self._obj.data.shape_keys
        blocks = keys.evaluated_get(depsgraph).key_blocks[1:] if keys else []
        values = {block.name: 0.0 if block.mute else block.value for block in blocks}
        for twin, source in self._twins:
            added = values.pop(twin)
            if source:
                values[source] += added
        self._values.append(values)

        if len(self._values) == 1 and self._eyes and self._skin.has_more_than(_ENGINE_BONES):
            self._drop_bones(self._shown.evaluated_get(depsgraph))
        motions, whole = self._skin.pose(depsgraph)
        if self._is_plain and whole:
            return
        shown = self._shown.evaluated_get(depsgraph)
        wanted, world = points_of(shown.data), np.array(shown.matrix_world)[:3, :3]
        _, rest, moves = self._model
        if len(wanted) != len(rest):  # a Mirror modifier has merged more, or fewer
            return
        morphed = rest + sum(value * moves[name] for name, value in values.items() if value)
        matrices = blended(motions, *self._weights)
        linear, shift = matrices[..., :3], matrices[..., 3]
        misses = (wanted - np.einsum("vij,vj->vi", linear, morphed) - shift) @ world.T
        tolerance = 1e-4 * np.ptp(wanted @ world.T) if len(wanted) else 0  # of a very large mesh
        self._correctives.add(len(self._values) - 1, misses, world @ linear, tolerance)

    def _drop_bones(self, shown: Object) -> None:
        points = transform(np.array(shown.matrix_world), points_of(shown.data))
        groups, shares = self._weights
        if len(points) != len(shares):
            return
        near = [
            length(points - eye) < length(pair[0] - pair[1]) for pair in self._eyes for eye in pair
        ]
        ranks = (-shares).argsort(axis=1).argsort(axis=1)
        dropped = np.any(near, axis=0)[:, None] & (ranks >= _ENGINE_BONES) & (shares > 0)
        self._dropped = np.column_stack([np.nonzero(dropped)[0], groups[dropped]])
        self._is_plain &= not dropped.any()
        shares[dropped] = 0
        shares /= shares.sum(axis=1, keepdims=True).clip(min=1e-9)

    def keys(self) -> list[Target] | None:
        """The morph targets. None if the mesh can go as it is."""
        targets = list(self._correctives.targets(len(self._values)))
        if not (targets or _must_swap(self._obj)):
            return None
        own = [
            target
            for name, moves in self._model[2].items()
            for target in _within_range(name, moves, np.array([row[name] for row in self._values]))
        ]
        return own + targets

    def swap(self, keys: list[Target], scene: Scene) -> None:
        obj, undo = self._obj, self._undo
        original, mesh = obj.data, self._model[0]
        if not is_linked(original):
            change(original, "name", ASIDE, undo)
        undo.callback(setattr, mesh, "name", ASIDE)
        undo.callback(setattr, obj, "active_shape_key_index", obj.active_shape_key_index)
        change(obj, "data", mesh, undo)
        mesh.name = self._name  # game engines know morph targets by the mesh's name
        for vertex, group in self._dropped.tolist():
            obj.vertex_groups[group].remove([vertex])
        paint_irises(mesh, undo)
        if keys:
            add_targets(obj, keys, scene, undo)

    @cached_property
    def _weights(self) -> tuple[Array, Array]:
        return self._skin.weights(self._model[0])

    @cached_property
    def _model(self) -> tuple[Mesh, Array, dict[str, Array]]:
        """The mesh after the applied modifiers, its points, and how each key alone moves them."""
        obj = self._obj
        with stage() as scratch:
            scratch.copy_objects([obj])
            model = scratch.objects[obj.name]
            model.data, model.show_only_shape_key = scratch.copy_mesh(obj), False
            model.animation_data_clear()
            for modifier in model.modifiers:
                modifier.show_viewport = modifier.name in self._applied
            if model.data.shape_keys:
                model.data.shape_keys.animation_data_clear()
            for block in key_blocks(model):
                block.slider_min, block.slider_max, block.value, block.mute = 0.0, 1.0, 0.0, False
            depsgraph = scratch.evaluate()
            mesh = bpy.data.meshes.new_from_object(
                model.evaluated_get(depsgraph), preserve_all_data_layers=True, depsgraph=depsgraph
            )
            temporary(mesh, self._undo)
            for name in set(mesh.keys()) - set(obj.data.keys()):  # the stage's mark
                del mesh[name]
            rest, moves = points_of(mesh), {}
            for name in self._values[0]:
                block = model.data.shape_keys.key_blocks[name]
                block.value = 1.0
                points = points_of(model.evaluated_get(scratch.evaluate()).data)
                block.value = 0.0
                if len(points) != len(rest):
                    raise AddonError(
                        f'The shape key "{name}" of "{obj.name}" changes what its Mirror modifier '
                        "merges. Switch Merge off, or apply the modifier, then export."
                    )
                moves[name] = points - rest
        return mesh, rest, moves


def _within_range(name: str, moves: Array, values: Array) -> Iterator[Target]:
    """A key as targets with weights from 0 to 1, since Blender's glTF importer clamps the rest."""
    yield name, moves, np.clip(values, 0, 1)
    for word, sign, excess in (("more", 1, values - 1), ("less", -1, -values)):
        if (most := float(excess.max())) > 1e-3:
            yield f"{name} {word}", sign * most * moves, np.maximum(excess, 0) / most
