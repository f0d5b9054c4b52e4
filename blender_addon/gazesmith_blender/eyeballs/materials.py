"""Materials in which the iris is lit and refracted, in Cycles and in EEVEE, with no caustics."""

from contextlib import ExitStack
from typing import Any
from zlib import crc32

import bpy
import numpy as np
from bpy.types import Image, Material, Node, NodeOutputs, Object

from ..blend.arrays import pixels_of, points_of
from ..blend.curves import add_driver
from ..blend.nodes import Nodes
from ..blend.objects import evaluated
from ..blend.undo import temporary
from ..protocol.wire import Eyeball
from .store import MADE

_WET = 0.04  # the tear film's roughness: at 0, Cycles finds a small lamp's glint only by chance
_LIMBUS = 0.86  # of the cornea's radius, from where it clouds into the white
_SCATTER = (0.085, 0.055, 0.042)  # how far red, green and blue soak into the white, in its radii
_RADIUS = "Eyeball radius"
_VIEWPORT_WHITE = (0.8, 0.76, 0.73, 1.0)


def eyeball_materials(eyeball: Eyeball, suffix: str, undo: ExitStack) -> list[Material]:
    """For the cornea, the sclera and the iris, or one for all of a light eye."""
    maps = pack_maps(eyeball, list(eyeball.pngs), suffix, undo)
    if eyeball.is_light:
        whole = new_material(f"Eye{suffix}", undo)
        node = Nodes(whole)
        inputs = painted(node, maps, "eye", "") | {"Roughness": eyeball.roughness}
        node("OutputMaterial", {"Surface": node("BsdfPrincipled", inputs)})
        whole.diffuse_color, whole.roughness = _VIEWPORT_WHITE, 0.2
        return [whole]
    cornea, sclera, iris = (
        new_material(f"{part}{suffix}", undo) for part in ("Cornea", "Sclera", "Iris")
    )
    _shade_cornea(cornea, eyeball, maps)

    node = Nodes(sclera)
    node("OutputMaterial", {"Surface": _white(node, eyeball, maps, scatters=True)})
    sclera.diffuse_color, sclera.roughness = _VIEWPORT_WHITE, 0.2

    node = Nodes(iris)
    node("OutputMaterial", {"Surface": iris_shader(node, maps, "", wet=False)})
    solid_srgb = np.median(pixels_of(maps["iris"]).reshape(-1, 4)[::97], axis=0)  # for Solid mode
    iris.diffuse_color, iris.roughness = solid_srgb**2.2, 1.0
    return [cornea, sclera, iris]


def scale_scattering(eyeball: Object) -> None:
    """Tell the materials an eyeball's size in its own space, as Blender scatters in the world's."""
    radius = np.ptp(points_of(evaluated(eyeball).data), axis=0).min() / 2
    for material in eyeball.data.materials:
        if size := material.node_tree.nodes.get(_RADIUS):
            size.outputs[0].default_value = radius


def new_material(name: str, undo: ExitStack) -> Material:
    material = temporary(bpy.data.materials.new(name), undo)
    material[MADE] = True
    Nodes(material).tree.nodes.clear()
    return material


def pack_maps(eyeball: Eyeball, names: list[str], suffix: str, undo: ExitStack) -> dict[str, Image]:
    """Images that live in the .blend, and were never files."""
    maps = {}
    for name in names:
        image = maps[name] = temporary(bpy.data.images.new(f"{name}{suffix}", 1, 1), undo)
        image[MADE] = True
        image.pack(data=eyeball.pngs[name], data_len=len(eyeball.pngs[name]))
        # Exporters and Unpack take two images with one path to be the same picture.
        path = f"//textures/{name}{suffix}-{crc32(eyeball.pngs[name]):08x}.png"
        image.source, image.filepath_raw = "FILE", path
        if name.endswith("_normal"):
            image.colorspace_settings.is_data = True
    return maps


def iris_shader(node: Nodes, maps: dict[str, Image], uv_map: str, *, wet: bool) -> Node:
    """Behind a cornea an iris is matte: its highlights would reach the camera as caustics."""
    inputs = painted(node, maps, "iris", uv_map)
    if wet:
        inputs |= {"Coat Weight": 1.0, "Coat Roughness": _WET, "Coat IOR": 1.34}
    return node("BsdfPrincipled", inputs | {"Roughness": 1.0, "Specular IOR Level": 0.0})


def painted(node: Nodes, maps: dict[str, Image], part: str, uv_map: str) -> dict[str | int, Any]:
    uv = node("UVMap", uv_map=uv_map)
    relief, colour = (
        node("TexImage", {"Vector": uv}, image=maps[name], extension="EXTEND")
        for name in (f"{part}_normal", part)
    )
    node.tree.nodes.active = colour  # Solid mode's Texture shows this one
    return {"Base Color": colour, "Normal": node("NormalMap", {"Color": relief}, uv_map=uv_map)}


def is_looking(node: Nodes, path: NodeOutputs) -> Node:
    """From a Light Path's outputs: 1 for the camera's rays, also in a mirror or through glass."""
    return node("Math", {0: path["Is Camera Ray"], 1: path["Is Singular Ray"]}, operation="MAXIMUM")


def _white(node: Nodes, eyeball: Eyeball, maps: dict[str, Image], *, scatters: bool) -> Node:
    inputs = painted(node, maps, "sclera", "") | {
        "Roughness": eyeball.roughness,
        "IOR": eyeball.ior,
    }
    if scatters:
        radius = node("Value", name=_RADIUS, label=_RADIUS)
        radius.outputs[0].default_value = 0.012
        across = node("CombineXYZ", {0: radius})
        across = node("VectorTransform", {0: across}, convert_from="OBJECT", convert_to="WORLD")
        scale = node("VectorMath", {0: across}, operation="LENGTH").outputs["Value"]
        inputs |= {
            "Subsurface Weight": 1.0,
            "Subsurface Radius": _SCATTER,
            "Subsurface Scale": scale,
        }
    # A random walk would leak out through the cornea.
    return node("BsdfPrincipled", inputs, subsurface_method="BURLEY")


def _shade_cornea(material: Material, eyeball: Eyeball, maps: dict[str, Image]) -> None:
    node = Nodes(material)
    path, clear = node("LightPath").outputs, node("BsdfTransparent")
    lens = node("BsdfRefraction", {"Color": (1, 1, 1, 1), "Roughness": 0.0, "IOR": eyeball.ior})
    glint = node("BsdfAnisotropic", {"Color": (1, 1, 1, 1), "Roughness": _WET})
    fresnel = node("Fresnel", {"IOR": eyeball.ior})
    rim = np.abs(eyeball.cornea.uvs - 0.5).max()
    cloud, white = (
        node.rising(node("UVMap"), _LIMBUS * rim, rim),
        _white(node, eyeball, maps, scatters=False),
    )

    # Only what looks at the eye is refracted. Light on its way in goes straight: bent, it would be
    # a caustic, which is noise where caustics are on and darkness where they are off.
    looking = is_looking(node, path)
    seen = node.mix(cloud, node.mix(fresnel, lens, glint), white)
    node("OutputMaterial", {"Surface": node.mix(looking, clear, seen)}, target="CYCLES")

    # Without ray tracing EEVEE would refract the world, and not the iris.
    traced = node("Value", label="Ray tracing is on")
    variable = add_driver(traced.outputs[0], "default_value").variables.new()
    variable.type = "CONTEXT_PROP"
    target = variable.targets[0]
    target.context_property, target.data_path = "ACTIVE_SCENE", "eevee.use_raytracing"
    seen = node.mix(cloud, node.mix(fresnel, node.mix(traced, clear, lens), glint), white)
    surface = node.mix(path["Is Shadow Ray"], seen, clear)
    thickness = node("Value", label="One surface")
    thickness.outputs[0].default_value = 0.0
    node("OutputMaterial", {"Surface": surface, "Thickness": thickness}, target="EEVEE")
    material.use_raytrace_refraction = material.use_transparent_shadow = True

    # Exporters read this one, and a game engine may have no refraction. A faint mirror, blended
    # over the iris, reflects a cornea's 2.4%.
    mirror: dict[str | int, Any] = {
        "Base Color": (0.2, 0.2, 0.2, 1),
        "Metallic": 1.0,
        "Alpha": 0.12,
    }
    film = node("BsdfPrincipled", {**mirror, "Roughness": _WET})
    node("OutputMaterial", {"Surface": film}).is_active_output = True
    material.diffuse_color, material.roughness = (1.0, 1.0, 1.0, 0.05), _WET
