"""See a character's own eyeballs without a render: cast rays, and read the paint that they hit."""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np
from bpy.types import Image, Material, Mesh, Node, NodeSocket
from mathutils import Vector
from mathutils.bvhtree import BVHTree

from ..blend.arrays import pixels_of, read_array, read_ints
from ..core.steps import Steps, for_each, within
from ..protocol.performance import Array
from ..rig.geometry import Indices, length
from ..rig.probe.bench import Bench

_PICTURE_PX = 81
_BANDS = 3  # of the picture, a step each
_LEAST_CONTRAST = 0.1  # between a white and its iris, in sRGB
_MOST_PIXELS = 4096**2
CLEAR_SHADERS = ("BSDF_GLASS", "BSDF_REFRACTION", "BSDF_TRANSPARENT")
_PAINTED_SHADERS = ("BSDF_PRINCIPLED", "BSDF_DIFFUSE", "EMISSION", "GROUP")


def cast(
    points: Array, triangles: Indices, origins: Array, directions: Array
) -> tuple[Indices, Indices, Array]:
    """The ray, the triangle and the place of every crossing, ray by ray and nearest first.

    Directions are unit vectors, and lengths are about 1.
    """
    used, corners = np.unique(triangles, return_inverse=True)
    tree = BVHTree.FromPolygons(points[used].tolist(), corners.reshape(-1, 3).tolist())
    rays, faces, places = [], [], []
    # Vectors, since thousands of little lists would set the garbage collector going.
    starts, ways = (
        map(Vector, zip(*each.T.tolist(), strict=True))
        for each in np.broadcast_arrays(origins, directions)
    )
    for ray, (origin, direction) in enumerate(zip(starts, ways, strict=True)):
        place, _, face, _ = tree.ray_cast(origin, direction)
        while place is not None:
            rays.append(ray)
            faces.append(face)
            places += place[:]
            place, _, face, _ = tree.ray_cast(place + 1e-4 * direction, direction)
    return np.array(rays, int), np.array(faces, int), np.reshape(places, (-1, 3))


def reach(points: Array, triangles: Indices, directions: Array) -> Array:
    """How far from the origin each direction last crosses the triangles; 0 if it never does."""
    rays, _, places = cast(points, triangles, np.zeros(3), directions)
    distances = np.zeros(len(directions))
    np.maximum.at(distances, rays, length(places))
    return distances


def cone(polar_deg: Array, spokes: int = 16) -> Array:
    """Rings of unit vectors about +z, turned a little so that none runs along a mesh's edges."""
    polar, around = np.meshgrid(
        np.radians(polar_deg), 0.07 + np.arange(spokes) * 2 * np.pi / spokes, indexing="ij"
    )
    across = np.sin(polar)
    rings = np.stack([across * np.cos(around), across * np.sin(around), np.cos(polar)], -1)
    return rings.reshape(-1, 3)


def look_at(
    bench: Bench, points: Array, triangles: Indices
) -> Steps[tuple[tuple[Array, float] | None, Indices]]:
    """The old iris's centre and radius, if it can be made out, and the triangles that show."""
    steps = np.linspace(-1, 1, _PICTURE_PX) + 1e-3
    origins = np.stack(np.meshgrid(steps, steps, 2.0), -1).reshape(-1, 3)
    ahead = np.array([0, 0, -1.0])
    front = triangles[points[bench.triangles[triangles], 2].max(1) > 0]

    def shoot(band: Indices) -> tuple[Indices, Indices, Array]:
        rays, faces, places = cast(points, bench.triangles[front], origins[band], ahead)
        return band[rays], front[faces], places

    found = yield from within(0.0, 0.5, for_each(np.split(np.arange(len(origins)), _BANDS), shoot))
    rays, struck, places = map(np.concatenate, zip(*found, strict=True))
    colours = colours_at(bench, struck, barycentric(points[bench.triangles[struck]], places))

    yield 0.8
    opaque = np.flatnonzero(colours[:, 3] > 0.5)
    pixels, first = np.unique(rays[opaque], return_index=True)
    whiteness = np.zeros(_PICTURE_PX**2)
    whiteness[pixels] = colours[opaque[first], :3].min(1)
    # A fine mesh has triangles between the rays, so take whole parts less what is clear in them.
    islands = bench.islands[bench.triangles[:, 0]]
    shown = front[np.isin(islands[front], islands[struck[opaque[first]]])]
    solid = colours_at(bench, shown, np.full((len(shown), 3), 1 / 3))[:, 3] > 0.5
    return _find_iris(whiteness.reshape(_PICTURE_PX, -1)), shown[solid]


def barycentric(corners: Array, points: Array) -> Array:
    """The weights (N, 3) of points in their triangles (N, 3, 3)."""
    a, b, c = np.moveaxis(corners - points[:, None], 1, 0)
    areas = length(np.stack([np.cross(b, c), np.cross(c, a), np.cross(a, b)], 1)) + 1e-20
    return areas / areas.sum(1, keepdims=True)


def _find_iris(whiteness: Array) -> tuple[Array, float] | None:
    """The centre and radius of the circle at which a ball, seen from the front, turns white.

    The picture's rows are y and its columns x, both from -1 to 1.
    """
    steps, radii = np.linspace(-0.2, 0.2, 21), np.arange(0.14, 0.9, 0.01)
    centres = np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)
    around = cone(np.array([90.0]), 24)[:, :2]
    places = steps[:, None, None, None] + radii[:, None, None] * around  # in x and in y alike
    last = len(whiteness) - 1
    x, y = np.moveaxis(np.rint((places + 1) / 2 * last).clip(0, last).astype(int), -1, 0)
    rings = whiteness[y[:, None], x].mean(-1).reshape(len(centres), -1)
    # Four rings on each side, so that a soft edge is found at its middle.
    bands = np.lib.stride_tricks.sliding_window_view(rings, 9, axis=1)
    inside, outside = bands[..., :4].mean(-1), bands[..., 5:].mean(-1)
    # A pupil's edge may be as sharp, but what lies outside it is not as white.
    best = np.unravel_index((outside**2 * (outside - inside)).argmax(), inside.shape)
    if (outside - inside)[best] < _LEAST_CONTRAST:
        return None
    return centres[best[0]], float(radii[best[1] + 4])


def colours_at(bench: Bench, triangles: Indices, weights: Array) -> Array:
    """sRGB and opacity (N, 4) at barycentric weights (N, 3) in some of the bench's triangles."""
    colours, pixels = np.ones((len(triangles), 4)), cache(pixels_of)
    for name, chosen in bench.by_owner(bench.triangles[triangles, 0]).items():
        mesh, own = bench.mesh_of(name), bench.own_triangles(name, triangles[chosen])
        slots = read_ints(mesh.loop_triangles, "material_index")[own]
        for index, slot in enumerate(bench.copy_of(name).material_slots):
            if slot.material and (mine := slots == index).any():
                hit = chosen[mine]
                colours[hit] = _shade(slot.material, mesh, own[mine], weights[hit], pixels)
    return colours


def _shade(
    material: Material,
    mesh: Mesh,
    triangles: Indices,
    weights: Array,
    pixels: Callable[[Image], Array],
) -> Array:
    colours = np.tile(_srgb(material.diffuse_color), (len(triangles), 1))
    nodes = material.node_tree.nodes if material.node_tree else ()
    outputs = [node for node in nodes if node.type == "OUTPUT_MATERIAL"]
    used = [node for output in outputs for node in upstream(output.inputs["Surface"])]
    shader = next((n for kind in _PAINTED_SHADERS for n in used if n.type == kind), None)
    if any(node.type in CLEAR_SHADERS[:2] for node in used) or shader is None:
        return colours * (1, 1, 1, not any(node.type in CLEAR_SHADERS for node in used))

    def blended(values: Array, per: str) -> Array:
        corners = read_ints(mesh.loop_triangles, per, 3)[triangles]
        return np.einsum("nc,nck->nk", weights, values[corners])

    uv_map = next((layer for layer in mesh.uv_layers if layer.active_render), None)
    tints = next(iter(mesh.color_attributes), None)
    sockets = [socket for socket in shader.inputs if socket.type == "RGBA"]
    if sockets and not sockets[0].is_linked:
        colours[:] = _srgb(sockets[0].default_value)
    for node in upstream(sockets[0]) if sockets else ():
        image = node.image if node.type == "TEX_IMAGE" else None
        if uv_map and image and image.channels == 4 and 0 < np.prod(image.size) <= _MOST_PIXELS:
            uvs = blended(read_array(uv_map.data, "uv", 2), "loops")
            x, y = (uvs % 1 * np.subtract(image.size, 1e-3)).astype(int).T
            colours = pixels(image)[y, x].astype(float)
            break
        if tints and node.type in ("VERTEX_COLOR", "ATTRIBUTE"):
            per = "vertices" if tints.domain == "POINT" else "loops"
            colours = blended(read_array(tints.data, "color_srgb", 4), per)
    if shader.type == "BSDF_PRINCIPLED":
        alpha, glass = shader.inputs["Alpha"], shader.inputs["Transmission Weight"]
        colours[:, 3] = colours[:, 3] if alpha.is_linked else alpha.default_value
        colours[:, 3] *= 1 if glass.is_linked else 1 - glass.default_value
    return colours


def upstream(socket: NodeSocket) -> Iterator[Node]:
    """The nodes that feed a socket, nearest first."""
    nodes = [link.from_node for link in socket.links]
    for node in nodes:
        yield node
        feeding = (link.from_node for each in node.inputs for link in each.links)
        nodes += [each for each in dict.fromkeys(feeding) if each not in nodes]


def _srgb(linear: Array) -> Array:
    return np.clip(linear[:], 0, 1) ** np.array([1 / 2.2, 1 / 2.2, 1 / 2.2, 1])
