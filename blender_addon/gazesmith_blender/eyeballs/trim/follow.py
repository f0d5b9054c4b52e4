"""One object for the trim's sheets, which moves as the lids do and stays on the eyeball.

It takes the skin's weights and shape keys, which a game engine can play too. Those move in straight
lines, and know nothing of the cornea that turns beneath, so a last modifier lays it on the ball.
"""

from contextlib import ExitStack

import bpy
import numpy as np
from bpy.types import Material, NodeTree, Object
from mathutils import Matrix

from ...blend.arrays import set_triangles, write_array
from ...blend.nodes import Nodes, set_input
from ...blend.objects import add_shape_key, object_named
from ...blend.undo import temporary
from ...protocol.performance import Array
from ...rig.geometry import length, transform
from ...rig.model import OWN_PREFIX, TRIM
from .. import store
from ..mount import Mount, drive, mounted
from ..rays import barycentric
from .lids import Lids, is_skinned
from .looks import trim_uvs
from .margin import Skin
from .sheets import Sheet

_LIFT, _HUG = "gazesmith_lift", "gazesmith_hug"
_LEAST_MOVE = 2e-3  # in eyeball radii


class _Binding:
    """Each point of some sheets, as a blend of points of the lids' cage."""

    def __init__(self, lids: Lids, sheets: list[Sheet]) -> None:
        anchors = np.concatenate([each.anchors.reshape(2, -1, 3) for each in sheets], axis=1)
        distinct, index = np.unique(anchors.reshape(-1, 3), axis=0, return_inverse=True)
        places, _, triangles = Skin(lids.cage).nearest(distinct)
        corners = lids.cage.triangles[triangles]
        second, index = _joined(sheets, "shares"), index.reshape(2, -1)
        self._corners = corners[index]
        self._shares = barycentric(lids.cage.points[corners], places)[index]
        self._shares *= np.stack([1 - second, second])[..., None]

    def __call__(self, values: Array) -> Array:
        return np.einsum("avc,avc...->v...", self._shares, values[self._corners])


def add_trim(
    name: str,
    sheets: list[Sheet],
    materials: list[Material],
    lids: Lids,
    eyeball: Object,
    undo: ExitStack,
) -> Object:
    mount, blend = lids.mounts[0], _Binding(lids, sheets)
    rest = _joined(sheets, "points") + blend(lids.to_basis)
    mesh = temporary(bpy.data.meshes.new(name), undo)
    _fill(mesh, sheets, transform(mount.placement, rest), np.linalg.det(mount.placement) < 0)
    for material in materials:
        mesh.materials.append(material)
    trim = mounted(mount, name, mesh, undo)
    trim[TRIM] = True
    trim.visible_shadow = trim.visible_diffuse = False  # films, a fraction of a millimetre up

    for group, weights in lids.weights.items():
        _weigh(trim, group, blend(weights))
    for index, other in enumerate(lids.mounts[1:], start=1):
        if not is_skinned(other.name) and (shares := blend(1.0 * (lids.owners == index))).any():
            _hook(trim, mount, other, shares)
    for key, moves in lids.keys.items():
        if length(moved := blend(moves)).max() > _LEAST_MOVE:
            if not mesh.shape_keys:
                trim.shape_key_add(name="Basis")
            block = add_shape_key(trim, key.name, transform(mount.placement, rest + moved))
            block.slider_min, block.slider_max = -10.0, 10.0
            drive(block, {key: 1.0})

    modifier = trim.modifiers.new("Lie on the eyeball", "NODES")
    modifier.node_group = _hugging(undo)
    set_input(modifier, "Eyeball", eyeball)
    return trim


def _joined(sheets: list[Sheet], field: str) -> Array:
    arrays = [getattr(sheet, field) for sheet in sheets]
    return np.concatenate([each.reshape(-1, *each.shape[2:]) for each in arrays])


def _fill(mesh: bpy.types.Mesh, sheets: list[Sheet], points: Array, mirrored: bool) -> None:
    starts = np.cumsum([0, *(sheet.hug.size for sheet in sheets)])
    parts = [sheet.triangles + start for sheet, start in zip(sheets, starts, strict=False)]
    triangles = np.concatenate(parts)[:, :: -1 if mirrored else 1]
    set_triangles(mesh, points, triangles)
    store.set_slots(mesh, np.repeat(np.arange(len(parts)), list(map(len, parts))))
    write_array(mesh.uv_layers.new().data, "uv", trim_uvs(sheets)[triangles])
    mesh.shade_smooth()
    for name, field in ((_LIFT, "lift"), (_HUG, "hug")):
        attribute = mesh.attributes.new(name, "FLOAT", "POINT")
        write_array(attribute.data, "value", _joined(sheets, field))


def _weigh(trim: Object, name: str, weights: Array) -> None:
    if len(held := np.flatnonzero(weights)):
        group = trim.vertex_groups.get(name) or trim.vertex_groups.new(name=name)
        for vertex, weight in zip(held.tolist(), weights[held].tolist(), strict=True):
            group.add([vertex], weight, "REPLACE")


def _hook(trim: Object, mount: Mount, lid: Mount, shares: Array) -> None:
    """Have a lid that is an object of its own carry its share of each point."""
    _weigh(trim, lid.name, shares)
    hook = trim.modifiers.new(lid.name, "HOOK")
    hook.object, hook.vertex_group, hook.falloff_type = object_named(lid.name), lid.name, "NONE"
    hook.matrix_inverse = Matrix((lid.placement @ np.linalg.inv(mount.placement)).tolist())


def _hugging(undo: ExitStack) -> NodeTree:
    """Geometry Nodes that move each point along its line to the eyeball's centre."""
    tree = temporary(bpy.data.node_groups.new(f"{OWN_PREFIX} trim", "GeometryNodeTree"), undo)
    tree[store.MADE] = True
    for way in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=way, socket_type="NodeSocketGeometry")
    tree.interface.new_socket("Eyeball", socket_type="NodeSocketObject")
    node = Nodes(tree)

    def vector(operation: str, *operands: object) -> object:
        made = node("VectorMath", dict(enumerate(operands)), operation=operation)
        return made.outputs["Value" if operation == "DOT_PRODUCT" else "Vector"]

    def attribute(name: str) -> object:
        return node("GeometryNodeInputNamedAttribute", {"Name": name}, data_type="FLOAT")

    given, point = node("NodeGroupInput").outputs, node("GeometryNodeInputPosition")
    ball = node("GeometryNodeObjectInfo", {0: given["Eyeball"]}, transform_space="RELATIVE")
    box = node("GeometryNodeBoundBox", {0: ball.outputs["Geometry"]}).outputs
    centre = vector("MULTIPLY", vector("ADD", box["Min"], box["Max"]), (0.5,) * 3)
    out = vector("SUBTRACT", point, centre)
    ray: dict[str | int, object] = {
        "Target Geometry": ball.outputs["Geometry"],
        "Source Position": vector("ADD", point, out),
        "Ray Direction": vector("SUBTRACT", centre, point),
        "Ray Length": 1e9,
    }
    hit = node("GeometryNodeRaycast", ray).outputs
    radius = vector("SUBTRACT", hit["Hit Position"], centre)
    floor = vector("MULTIPLY_ADD", radius, attribute(_LIFT), hit["Hit Position"])
    drop = vector("SUBTRACT", floor, point)
    sunk = node("Math", {0: vector("DOT_PRODUCT", drop, out), 1: 0.0}, operation="GREATER_THAN")
    share = node("Math", {0: sunk, 1: attribute(_HUG)}, operation="MAXIMUM")
    moves = {"Selection": hit["Is Hit"], "Offset": vector("MULTIPLY", drop, share)}
    node("NodeGroupOutput", {0: node("GeometryNodeSetPosition", {0: given["Geometry"]} | moves)})
    return tree
