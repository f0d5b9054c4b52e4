"""What the other scripts need to know of the ICT head, which its materials' names tell."""

from dataclasses import dataclass

import bmesh
import bpy
import numpy as np

from gazesmith_blender.blend.arrays import points_of
from gazesmith_blender.blend.nodes import Nodes

# The model leaves these for a game engine's shaders to draw on.
CARDS = ("M_EyeLashes", "M_EyeOcclusion", "M_EyeBlend", "M_LacrimalFluid")
# A plain eye's linear colour, by millimetres from the middle of its pupil.
RINGS = {
    1.9: (0, 0, 0),
    2.1: (0.13, 0.08, 0.02),
    4.2: (0.09, 0.13, 0.06),
    5.7: (0.02, 0.03, 0.02),
    6.1: (0.75, 0.73, 0.7),
}


@dataclass(frozen=True)
class Eye:
    """In metres. Each lash line runs from the nose outwards."""

    side: int  # 1 for the left, which is toward +X
    pupil: np.ndarray  # on the front of the cornea
    lashes: np.ndarray  # (2, 100, 3): the upper line and the lower


def faces_of(head: bpy.types.Object, *materials: str) -> list[bpy.types.MeshPolygon]:
    slots = [head.data.materials.find(name) for name in materials]
    return [face for face in head.data.polygons if face.material_index in slots]


def find_eyes(head: bpy.types.Object) -> list[Eye]:
    """The rim of each occlusion card lies along the roots of the lashes."""
    points = points_of(head.data).astype(float)
    edges = [edge for face in faces_of(head, "M_EyeOcclusion") for edge in face.edge_keys]
    edges, uses = np.unique(edges, axis=0, return_counts=True)
    rims, eyes = points[np.unique(edges[uses == 1])], []
    for side, sclera in ((1, "M_ScleraLeft"), (-1, "M_ScleraRight")):
        ball = points[[vertex for face in faces_of(head, sclera) for vertex in face.vertices]]
        rim = rims[rims[:, 0] * side > 0]
        rim = rim[np.argsort(rim[:, 0] * side)]
        out = rim[:, 0] * side
        above = rim[:, 2] - np.interp(out, out[[0, -1]], rim[[0, -1], 2])
        along = np.linspace(out[0], out[-1], 100)
        lines = [
            np.stack([np.interp(along, out[lid], axis) for axis in rim[lid].T], -1)
            for lid in (above >= 0, above <= 0)
        ]
        eyes.append(Eye(side, ball[ball[:, 1].argmin()], np.array(lines)))
    return eyes


def remove_cards(head: bpy.types.Object) -> None:
    """With them go the teeth, which no picture here shows. What is left is smoothed."""
    unwanted = [face.index for face in faces_of(head, *CARDS, "M_Teeth", "M_GumsTongue")]
    mesh = bmesh.new()
    mesh.from_mesh(head.data)
    mesh.faces.ensure_lookup_table()
    bmesh.ops.delete(mesh, geom=[mesh.faces[index] for index in unwanted], context="FACES")
    mesh.to_mesh(head.data)
    head.data.shade_smooth()
    head.modifiers.new("Subdivision", "SUBSURF").render_levels = 1


def cleared(material: bpy.types.Material) -> Nodes:
    Nodes(material).tree.nodes.clear()
    return Nodes(material)


def paint_plain_eyes(head: bpy.types.Object, eyes: list[Eye]) -> None:
    """The model's own eyeballs, as they are often shaded: glossy, with an iris painted on."""
    radius_mm = np.hypot(*np.meshgrid(*[np.linspace(-16, 16, 512)] * 2))
    channels = (
        np.interp(radius_mm, [*RINGS], values) for values in np.transpose([*RINGS.values()])
    )
    image = bpy.data.images.new("Plain eye", 512, 512)
    image.pixels.foreach_set(
        np.float32(np.dstack([*channels, radius_mm >= 0]) ** (1 / 2.2)).ravel()
    )
    points, uvs = points_of(head.data), head.data.uv_layers[0].data
    for eye, name in zip(eyes, ("M_ScleraLeft", "M_ScleraRight"), strict=True):
        for face in faces_of(head, name):
            for loop, vertex in zip(face.loop_indices, face.vertices, strict=True):
                uvs[loop].uv = 0.5 + (points[vertex] - eye.pupil)[::2] / 0.032
        node = cleared(head.data.materials[name])
        colour = node("TexImage", image=image, extension="EXTEND")
        shader = node("BsdfPrincipled", {"Base Color": colour, "Roughness": 0.08, "IOR": 1.34})
        node("OutputMaterial", {"Surface": shader})
