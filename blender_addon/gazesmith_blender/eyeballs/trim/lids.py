"""The skin round one socket, and all that moves it. Points are in the socket's frame."""

from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from ...blend.arrays import points_of, read_ints
from ...blend.objects import object_named
from ...protocol.performance import Array
from ...rig import names
from ...rig.geometry import Indices, length, transform
from ...rig.model import Key
from ...rig.probe.bench import Bench
from ..mount import Mount, fit_affine, key_moves, origins, unfollowed_by, unposed
from ..rays import colours_at

_NEAR = 1.7  # eyeball radii from its centre
_LEAST_MOVE = 1e-3


@dataclass(frozen=True, eq=False)
class Surface:
    points: Array  # (V, 3)
    triangles: Indices  # (T, 3)


@dataclass(frozen=True, eq=False)
class Lids:
    """Arrays have a row for each point of the cage."""

    shown: Surface  # as it renders, which may be subdivided
    cage: Surface  # as it is skinned and keyed
    mounts: tuple[Mount, ...]  # the objects that it is made of, the busiest first
    owners: Indices  # each point's mount
    to_basis: Array  # (V, 3): the move that undoes the rest pose, and keys that are left on
    weights: dict[str, Array]
    keys: dict[Key, Array]
    tone: float  # how light the skin is beside the eye, in sRGB


def copy_lids(bench: Bench, skin: Indices, points: Array, shut: Array) -> Lids | None:
    """`skin` is the triangles (T, 3) that can cover the eyeball, and `points` all the bench's."""
    skin = skin[(length(points[skin]) < _NEAR).any(1)]
    if not len(skin):
        return None
    owned = {name: skin[chosen] for name, chosen in bench.by_owner(skin[:, 0]).items()}
    shown = [_as_rendered(bench, name, triangles, points) for name, triangles in owned.items()]
    activity = length(shut - points) + 1e-6
    busiest = sorted(owned, key=lambda name: -activity[owned[name]].sum())
    # One object cannot follow both a skinned mesh and a rigid one.
    followed = [name for name in busiest if is_skinned(name) == is_skinned(busiest[0])]

    vertices, corners = np.unique(np.concatenate([owned[n] for n in followed]), return_inverse=True)
    cage = Surface(points[vertices], corners.reshape(-1, 3))
    mounts: list[Mount] = []
    owners, to_basis = np.zeros(len(vertices), int), np.zeros_like(cage.points)
    weights = defaultdict[str, Array](lambda: np.zeros(len(vertices)))
    keys: dict[Key, Array] = {}
    for name in followed:
        rows = bench.by_owner(vertices)[name]
        own = vertices[rows] - bench.span(name).start
        for group, values in _weights(bench, name, own).items():
            weights[group][rows] = values
        local = unposed(bench, name, own)
        placement = fit_affine(cage.points[rows], local)
        back = np.linalg.pinv(placement[:3, :3]).T
        to_basis[rows] = (local - transform(placement, cage.points[rows])) @ back
        for block, moves in key_moves(bench, name, own, local):
            mask = weights[block.vertex_group][rows, None] if block.vertex_group else 1.0
            moved = np.zeros_like(cage.points)
            moved[rows] = mask * moves @ back
            if length(moved).max() > _LEAST_MOVE:
                keys[Key(name, block.name)] = moved
                to_basis -= block.value * moved
        owners[rows] = len(mounts)
        mounts.append(Mount(name, placement, {}, {}, {}, unfollowed_by(name)))
    tone = _tone(bench, vertices[np.argsort(length(cage.points - (0, 0, 1.1)))[:200]])
    return Lids(joined(shown), cage, tuple(mounts), owners, to_basis, dict(weights), keys, tone)


def is_skinned(name: str) -> bool:
    return any(each.type == "ARMATURE" for each in object_named(name).modifiers)


def joined(surfaces: list[Surface]) -> Surface:
    starts = np.cumsum([0, *(len(each.points) for each in surfaces)])
    triangles = [each.triangles + start for each, start in zip(surfaces, starts, strict=False)]
    return Surface(np.concatenate([each.points for each in surfaces]), np.concatenate(triangles))


def extracted(points: Array, triangles: Indices) -> Surface:
    used, corners = np.unique(triangles, return_inverse=True)
    return Surface(points[used], corners.reshape(-1, 3))


def _as_rendered(bench: Bench, name: str, triangles: Indices, points: Array) -> Surface:
    """Subdivision pulls a coarse lid's edge back by a millimetre, and the bench leaves it out."""
    modifiers = object_named(name).modifiers
    if not any(each.type in ("SUBSURF", "MULTIRES") and each.show_render for each in modifiers):
        return extracted(points, triangles)
    span, faces = bench.span(name), origins(bench, name, "FACE")
    mesh = bench.mesh_of(name)
    into_socket = fit_affine(points_of(mesh).astype(float), points[span])
    mine = np.isin(read_ints(mesh.loop_triangles, "vertices", 3) + span.start, triangles).all(1)
    wanted = faces[read_ints(mesh.loop_triangles, "polygon_index")[mine]]
    with ExitStack() as undo:
        stack = bench.copy_of(name).modifiers
        undo.callback(stack.remove, stack.new("Subdivision", "SUBSURF"))
        faces, mesh = origins(bench, name, "FACE"), bench.mesh_of(name)
        mine = np.isin(faces[read_ints(mesh.loop_triangles, "polygon_index")], wanted)
        fine = extracted(points_of(mesh), read_ints(mesh.loop_triangles, "vertices", 3)[mine])
    return Surface(transform(into_socket, fine.points), fine.triangles)


def _tone(bench: Bench, vertices: Indices) -> float:
    triangles = np.flatnonzero(np.isin(bench.triangles[:, 0], vertices))
    return float(np.median(colours_at(bench, triangles, np.full((len(triangles), 3), 1 / 3))[:, 0]))


def _weights(bench: Bench, name: str, own: Indices) -> dict[str, Array]:
    groups, vertices = bench.copy_of(name).vertex_groups.keys(), bench.mesh_of(name).vertices
    weights = defaultdict[str, Array](lambda: np.zeros(len(own)))
    for row, vertex in enumerate(own.tolist()):
        for member in vertices[vertex].groups:
            if member.group < len(groups) and not names.is_ours(groups[member.group]):
                weights[groups[member.group]][row] = member.weight
    return weights
