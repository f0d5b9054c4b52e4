"""Fitting eyes in a test, and measuring them without the code under test."""

import json
import struct

import bpy
import numpy as np

from addon.layer.support import inventory
from gazesmith_blender.blend.arrays import read_ints
from gazesmith_blender.core.steps import finish
from gazesmith_blender.eyeballs import fit
from gazesmith_blender.eyeballs.store import slots_of
from support.characters import RINGS_DEG, SPOKES, world_vertices

CORNEA, SCLERA, IRIS = range(3)
OLD_IRIS_DEG = 28


def give(character, eyes, keep_eyeballs=False, iris_scale=1.0, trim="auto"):
    sockets = finish(fit.prepare(character, keep_eyeballs=keep_eyeballs))
    return fit.install(
        character, sockets, eyes, keep_eyeballs=keep_eyeballs, iris_scale=iris_scale, trim=trim
    )


def paint_irises(character, edge_deg=OLD_IRIS_DEG):
    """Give a built character white eyeballs with brown irises."""
    white, brown = (bpy.data.materials.new(name) for name in ("White", "Brown"))
    for material, colour in ((white, (0.8, 0.8, 0.8, 1)), (brown, (0.1, 0.03, 0.01, 1))):
        if material.node_tree is None:
            material.use_nodes = True
        material.node_tree.nodes["Principled BSDF"].inputs["Base Color"].default_value = colour
    for obj, span in character.eyeballs:
        if not obj.data.materials:
            obj.data.materials.append(white)
            obj.data.materials.append(brown)
        iris = set(span[: SPOKES * (RINGS_DEG.index(edge_deg) + 1)])
        for polygon in obj.data.polygons:
            if iris.issuperset(polygon.vertices):
                polygon.material_index = 1


def new_eyeballs():
    return [bpy.data.objects[f"Eyeball.{side}"] for side in "LR"]


def part(eyeball, slot):
    """The world positions of the cornea's, the sclera's or the iris's vertices."""
    triangles = read_ints(eyeball.data.loops, "vertex_index").reshape(-1, 3)
    return world_vertices(eyeball)[np.unique(triangles[slots_of(eyeball.data) == slot])]


def pupil_radius(eyeball):
    iris = part(eyeball, IRIS)
    return np.sort(np.linalg.norm(iris - iris[0], axis=1))[1]


def read_glb(path):
    content = path.read_bytes()
    return json.loads(content[20 : 20 + struct.unpack_from("<I", content, 12)[0]])


def everything():
    """All that eyes could leave behind in a file."""
    facts = inventory()
    scene = bpy.context.scene
    kinds = bpy.data.materials, bpy.data.images, bpy.data.node_groups
    facts["data"] = [sorted(kind.keys()) for kind in kinds]
    facts["render"] = [scene.eevee.use_raytracing, scene.cycles.transmission_bounces]
    facts["render"].append(scene.cycles.transparent_max_bounces)
    facts["stored"] = [name for name in sorted(scene.keys()) if name != "cycles"]
    for obj in bpy.data.objects:
        if obj.type == "MESH":
            mesh = obj.data
            facts[obj.name] += [
                [obj.modifiers.keys(), obj.vertex_groups.keys(), obj.vertex_groups.active_index],
                [obj.hide_render, obj.hide_viewport, sorted(mesh.keys()), mesh.uv_layers.keys()],
                [material and material.name for material in mesh.materials],
                slots_of(mesh).tobytes(),
                [[(g.group, g.weight) for g in v.groups] for v in mesh.vertices[:1500]],
                world_vertices(obj).tobytes(),
            ]
    return facts
