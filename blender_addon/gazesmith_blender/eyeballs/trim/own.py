"""A rig's own tear line, caruncle and lid shadow, known by where they lie and what they show."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
from bpy.types import Material, NodeInputs

from ...blend.arrays import read_ints
from ...blend.objects import object_named
from ...protocol.performance import Array
from ...rig.geometry import Indices, length
from ...rig.probe.bench import Bench
from ..mount import origins
from ..rays import CLEAR_SHADERS, upstream
from .lids import Surface, extracted
from .margin import Margin, Skin
from .sheets import CARUNCLE, SHADOW, TEAR_LINE

# "blank" is the opaque grey of a model that came without its materials.
Finish = Literal["invisible", "blank", "see-through", "painted"]

_LASH = re.compile(r"lash|まつ", re.IGNORECASE)
_FILM = re.compile(r"tear|lacrimal|meniscus|wet|water|blend|edge|occlu|shad|shell", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Piece:
    """A loose part that lies on the eyeball."""

    owner: str
    label: str  # the name of its material, or else of its object
    vertices: Indices  # in the object's own mesh
    surface: Surface
    finish: Finish

    def role(self, margin: Margin) -> str | None:
        """Which part of the trim it is, if any."""
        points, skin = self.surface.points, Skin(self.surface)
        if np.ptp(points, axis=0).max() < 0.6:
            inner = length(points - margin.edges[0, 0]).min() < 0.2
            return CARUNCLE if inner else None
        shares = np.array([0.15, 0.3, 0.5, 0.7, 0.85])[:, None, None]
        opening = (margin.edges[0] + shares * np.diff(margin.edges, axis=0)[0])[:, 6:-6:2]
        opening = opening.reshape(-1, 3)
        cover = skin.blocks(0.9 * margin.on_ball(opening), opening, 0.5).mean()
        # Anything else that is opaque is eyeliner, or solid lashes.
        is_film = self.finish == "see-through" or _FILM.search(f"{self.owner} {self.label}")
        if cover > (0.15 if is_film else 0.6):
            return SHADOW
        edges = margin.on_ball(margin.edges).reshape(-1, 3)
        beside = (length(skin.nearest(edges)[0] - edges) < 0.14).mean()
        return TEAR_LINE if is_film and beside > 0.15 else None


def find_pieces(bench: Bench, points: Array, others: Indices) -> tuple[Piece, ...]:
    """`others` are the vertices of the eyeball and the skin."""
    strays = length(points) > 1.4
    strays[others] = True
    islands = bench.islands[bench.triangles[:, 0]]
    pieces = []
    for island in np.intersect1d(np.flatnonzero(np.bincount(bench.islands, strays) == 0), islands):
        chosen = np.flatnonzero(islands == island)
        vertices = np.unique(bench.triangles[chosen])
        owner = object_named(name := bench.owner(vertices[0]))
        slots = read_ints(bench.mesh_of(name).loop_triangles, "material_index")
        slot = slots[bench.own_triangles(name, chosen[:1])[0]]
        material = owner.material_slots[slot].material if slot < len(owner.material_slots) else None
        label = material.name if material else name
        if np.median(length(points[vertices])) < 1.16 and not _LASH.search(f"{name} {label}"):
            own = origins(bench, name, "POINT")[vertices - bench.span(name).start]
            finish = "invisible" if owner.hide_render else _finish_of(material)
            surface = extracted(points, bench.triangles[chosen])
            pieces.append(Piece(name, label, np.unique(own), surface, finish))
    return tuple(pieces)


def _finish_of(material: Material | None) -> Finish:
    if material is None:
        return "blank"
    if material.node_tree is None:  # before Blender 5
        return "blank" if np.ptp(material.diffuse_color[:3]) < 0.02 else "painted"
    output = material.node_tree.get_output_node("CYCLES")
    feeding = upstream(output.inputs["Surface"]) if output else ()
    used = [node for node in feeding if node.type != "NORMAL_MAP"]  # every .fbx gets an empty one
    if len(used) != 1:
        clear = any(node.type in CLEAR_SHADERS or _is_clear(node.inputs) for node in used)
        return "see-through" if clear else "painted"
    inputs = used[0].inputs
    colour = np.array(inputs[0].default_value[:3]) if inputs[:1] and inputs[0].type == "RGBA" else 0
    if used[0].type == "BSDF_TRANSPARENT" and np.min(colour) > 0.98:
        return "invisible"
    if "Alpha" in inputs and inputs["Alpha"].default_value < 0.01:
        return "invisible"
    if used[0].type in CLEAR_SHADERS or _is_clear(inputs):
        return "see-through"
    return "blank" if np.ptp(colour) < 0.02 and used[0].type.startswith("BSDF") else "painted"


def _is_clear(inputs: NodeInputs) -> bool:
    """Whether a Principled shader with these inputs lets anything through."""
    opaque = {"Alpha": 1.0, "Transmission Weight": 0.0}
    sockets = (each for each in inputs if each.name in opaque)
    return any(each.is_linked or each.default_value != opaque[each.name] for each in sockets)
