"""New eyeballs, reshaped for a character's sockets, with the old ones masked."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import replace

import bpy
import numpy as np
from bpy.types import ID, Material, Mesh, Object
from mathutils import Vector

from ..blend.arrays import set_triangles, write_array
from ..blend.objects import copy_shape_animation, joints_of, object_named
from ..blend.undo import temporary
from ..protocol.performance import Array
from ..protocol.wire import Eyeball, Eyes, Surface
from ..rig.geometry import length, transform, unit
from . import store
from .materials import eyeball_materials, scale_scattering
from .mount import add_shape_keys, mounted
from .sockets import Side, Socket
from .trim.fit import give_trim

IRIS_RANGE = (0.15, 0.85)  # the limbus's radius, in eyeball radii
_LID_MARGIN = 0.985  # of the room behind the lids
_MOST_SINK = 0.04  # how far the white may fall back before the cornea is flattened instead
_MOST_SHRINK = 0.93
_TEAR_RAD = 0.14  # tears round the crease at the limbus over this much of the white
# Modifiers and constraints, and the property that names the mesh.
_READS_SURFACE = {"SHRINKWRAP": "target", "BOOLEAN": "object", "DATA_TRANSFER": "object"}


def give_eyeballs(
    character: Object, sides: list[Side], eyes: Eyes, iris_radius: float, trim: str
) -> tuple[list[ID], list[str], list[str]]:
    """The new eyeballs, the parts of their trim, and sentences on what the user should know."""
    eyeballs, trims = [], []
    with ExitStack() as undo:
        for socket, eyeball, suffix in sides:
            fitted = _fit_eyeball(eyeball, iris_radius, socket.room)
            eyeballs.append(_add_eyeball(socket, fitted, suffix, undo))
            around = socket.lids, socket.pieces
            trims.append(give_trim(*around, fitted, eyeballs[-1], eyes, suffix, trim, undo))
        notes = [] if eyes.left.is_light else store.set_up_rendering(bpy.context.scene, undo)
        undo.pop_all()
    bpy.context.view_layer.update()
    _keep_pupils(store.eyeballs_of(character), eyeballs)
    made = [*eyeballs, *(each.made for each in trims if each.made)]
    store.clear(character, keep=made)
    sockets = [socket for socket, _, _ in sides]
    hidden = [each for socket in sockets for each in socket.vertices.items()]
    hidden += [(piece.owner, piece.vertices) for each in trims for piece in each.displaced]
    for name, vertices in hidden:
        store.hide(object_named(name), vertices)
    for each in made:
        store.tidy_names([each, each.data, *each.data.materials])
    for eyeball in eyeballs:
        scale_scattering(eyeball)
    notes += [note for each in trims for note in each.notes]
    notes += [
        f'The new eyeballs do not follow the modifier "{name}".'
        for each in sockets
        for name in each.mount.unfollowed
    ]
    parts = list(dict.fromkeys(part for each in trims for part in each.parts))
    return eyeballs, parts, list(dict.fromkeys(notes)) + _lost_targets(sockets)


def _add_eyeball(socket: Socket, fitted: Eyeball, suffix: str, undo: ExitStack) -> Object:
    materials = eyeball_materials(fitted, suffix, undo)
    mesh = eyeball_mesh(f"Eyeball{suffix}", fitted, socket.mount.placement, materials)
    new = mounted(socket.mount, f"Eyeball{suffix}", temporary(mesh, undo), undo)

    points = _joined(fitted, "vertices_mm")
    dilated = points.copy()
    dilated[-len(fitted.dilation_mm) :] += fitted.dilation_mm
    rim = length(fitted.dilation_mm[:, :2]).argmax()
    growth = length(fitted.dilation_mm[rim, :2]) / length(fitted.iris.vertices_mm[rim, :2])
    add_shape_keys(socket.mount, new, points, dilated, float(growth))
    return new


def eyeball_mesh(name: str, eyeball: Eyeball, placement: Array, materials: list[Material]) -> Mesh:
    """The cornea, the sclera and the iris, in that order, under a matrix (4, 4)."""
    surfaces = _surfaces(eyeball)
    starts = np.cumsum([0, *(len(surface.vertices_mm) for surface in surfaces)])
    triangles = np.concatenate(
        [surface.triangles + start for surface, start in zip(surfaces, starts, strict=False)]
    ).astype(np.int32)
    if np.linalg.det(placement) < 0:
        triangles = triangles[:, ::-1]
    mesh = bpy.data.meshes.new(name)
    set_triangles(mesh, transform(placement, _joined(eyeball, "vertices_mm")), triangles)
    for material in materials:
        mesh.materials.append(material)
    if not eyeball.is_light:
        store.set_slots(mesh, np.repeat([0, 1, 2], [len(each.triangles) for each in surfaces]))
    write_array(mesh.uv_layers.new().data, "uv", _joined(eyeball, "uvs")[triangles])
    mesh.shade_smooth()
    normals = unit(_joined(eyeball, "normals") @ np.linalg.inv(placement[:3, :3]))
    mesh.normals_split_custom_set_from_vertices(normals)
    return mesh


def _keep_pupils(earlier: list[Object], eyeballs: list[Object]) -> None:
    """Hand the resting size and the keys of each earlier pupil to the eyeball in its place."""
    for old in (each for each in earlier if each.data.shape_keys):
        new = eyeballs[np.argmin([(_apex(each) - _apex(old)).length for each in eyeballs])]
        copy_shape_animation(old.data.shape_keys, new.data.shape_keys)


def _lost_targets(sockets: list[Socket]) -> list[str]:
    """A sentence for each object that is shaped by the surface of an eyeball that we mask."""
    masked = Counter(
        object_named(name) for each in sockets for name, own in each.vertices.items() for _ in own
    )
    gone = [part for part, count in masked.items() if 2 * count > len(part.data.vertices)]
    notes = []
    for obj in bpy.context.scene.objects:
        constraints = (each for joint in joints_of(obj) for each in joint.constraints)
        for user in (*obj.modifiers, *constraints):
            if user.type in _READS_SURFACE and getattr(user, _READS_SURFACE[user.type]) in gone:
                notes.append(
                    f'"{user.name}" on "{obj.name}" uses the surface of an old eyeball, which is '
                    "now hidden. Point it at an unrendered copy that has no Mask modifier."
                )
    return list(dict.fromkeys(notes))


def _apex(eyeball: Object) -> Vector:
    return eyeball.matrix_world @ eyeball.data.vertices[0].co


def _surfaces(eyeball: Eyeball) -> tuple[Surface, ...]:
    return (*(() if eyeball.is_light else (eyeball.cornea,)), eyeball.sclera, eyeball.iris)


def _joined(eyeball: Eyeball, field: str) -> Array:
    return np.concatenate([getattr(surface, field) for surface in _surfaces(eyeball)])


def _fit_eyeball(eyeball: Eyeball, iris_radius: float, room: float) -> Eyeball:
    """The eyeball on the unit sphere, with a limbus of this radius and an apex within `room`.

    Characters' eyeballs are larger than life for their irises, so scaling the whole eye would give
    a huge iris. The cornea and the iris are scaled as one, which keeps their optics, and the white
    is laid over the old ball.
    """
    cornea = eyeball.cornea.vertices_mm
    limbus_mm, limbus_z_mm = np.abs(cornea[:, :2]).max(0), cornea[:, 2].min()
    sag_mm = cornea[:, 2].max() - limbus_z_mm

    radius = float(np.clip(_LID_MARGIN * room, _MOST_SHRINK, 1.0))
    iris_radius = min(iris_radius, IRIS_RANGE[1] * radius)
    scale = iris_radius / limbus_mm[0]
    on_ball = np.sqrt(radius**2 - iris_radius**2)
    apex = np.clip(on_ball + scale * sag_mm, radius, max(_LID_MARGIN * room, radius))
    limbus_z = np.clip(apex - scale * sag_mm, (1 - _MOST_SINK) * on_ball, on_ball)
    dome = np.array([scale, scale, (apex - limbus_z) / sag_mm])

    def front(points_mm: Array, scales: Array | float) -> Array:
        return (points_mm - (0, 0, limbus_z_mm)) * scales + (0, 0, limbus_z)

    cornea_normals = unit(eyeball.cornea.normals / dome)
    white = eyeball.sclera.vertices_mm
    # The wall between the limbus and the iris's root goes with the iris.
    wall = (length(white[:, :2] / limbus_mm) < 0.995) & (white[:, 2] > 0)
    points, normals = _white(
        eyeball.sclera, limbus_mm, np.arcsin(iris_radius / radius), cornea_normals[:, 2].min()
    )
    points *= radius
    points[:, 2] *= np.where(points[:, 2] > 0, limbus_z / on_ball, 1)
    domed = replace(eyeball.cornea, vertices_mm=front(cornea, dome), normals=cornea_normals)
    flat = replace(eyeball.iris, vertices_mm=front(eyeball.iris.vertices_mm, scale))
    return replace(
        eyeball,
        cornea=domed,
        sclera=replace(
            eyeball.sclera,
            vertices_mm=np.where(wall[:, None], front(white, scale), points),
            normals=normals,
        ),
        iris=domed if eyeball.is_light else flat,
        dilation_mm=eyeball.dilation_mm * (dome if eyeball.is_light else scale),
    )


def _white(
    sclera: Surface, limbus_mm: Array, limbus_rad: float, rim_normal_z: float
) -> tuple[Array, Array]:
    """Points and normals on the unit sphere, from a limbus at this angle to the back pole."""
    points = sclera.vertices_mm
    squash = limbus_mm / limbus_mm[0]  # a limbus is a little wider than it is high
    across = points[:, :2] / squash
    polar = np.arctan2(length(across), points[:, 2])
    start = np.arctan2(limbus_mm[0], points[:, 2].max())
    polar = np.interp(polar, (start, np.pi), (limbus_rad, np.pi))
    tears = np.clip(1 - (polar - limbus_rad) / _TEAR_RAD, 0, 1) ** 2
    facing = polar + tears * (np.arccos(rim_normal_z) - limbus_rad)

    def at(angles: Array, scales: Array | float) -> Array:
        return np.c_[np.sin(angles)[:, None] * unit(across) * scales, np.cos(angles)]

    inward = (sclera.normals[:, :2] * across).sum(1) < 0
    return at(polar, squash), np.where(inward[:, None], sclera.normals, at(facing, 1.0))
