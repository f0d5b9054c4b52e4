"""The trim's materials. Each has a plain output for exporters, and a truer one for renders."""

from contextlib import ExitStack
from zlib import crc32

import bpy
import numpy as np
from bpy.types import Image, Material, Node

from ...blend.nodes import Nodes
from ...blend.undo import temporary
from ...protocol.performance import Array
from ..materials import is_looking, new_material, painted
from ..store import MADE
from .sheets import CARUNCLE, MAP_SHAPE, SHADOW, Sheet, normal_map

_PAD_PX = 8  # between two parts' pictures, so that a mipmap does not mix them
_TEARS_IOR = 1.336
_THROUGH_LID = (0.17, 0.055, 0.035)  # the light that reaches the ball there is red


def trim_materials(
    sheets: dict[str, Sheet],
    roughness: float,
    suffix: str,
    rng: np.random.Generator,
    undo: ExitStack,
) -> list[Material]:
    """One for each sheet. They share two pictures, in which the sheets lie one above another."""
    paints = [each.paint ** (1 / 2.2, 1 / 2.2, 1 / 2.2, 1) for each in sheets.values()]
    normals = [0.5 + 0.5 * normal_map(each, rng) for each in sheets.values()]
    maps = {
        name: _packed(f"{name}{suffix}", pictures, undo)
        for name, pictures in (("trim", paints), ("trim_normal", normals))
    }
    materials = [new_material(f"{part.capitalize()}{suffix}", undo) for part in sheets]
    for (part, sheet), material in zip(sheets.items(), materials, strict=True):
        _shade(Nodes(material), part, maps, roughness)
        material.surface_render_method = "DITHERED" if part == CARUNCLE else "BLENDED"
        material.diffuse_color = (*sheet.paint.mean((0, 1))[:3], 0.7 if part == CARUNCLE else 0.1)
    return materials


def trim_uvs(sheets: list[Sheet]) -> Array:
    """(V, 2), for the points of all the sheets in turn."""
    (height, width), uvs = MAP_SHAPE, []
    band = height + 2 * _PAD_PX
    for index, sheet in enumerate(sheets):
        rows, columns = sheet.hug.shape
        u = np.linspace(0.5, width - 0.5, columns) / width
        v = (index * band + _PAD_PX + np.linspace(0.5, height - 0.5, rows)) / (band * len(sheets))
        uvs.append(np.dstack(np.meshgrid(u, v)).reshape(-1, 2))
    return np.concatenate(uvs)


def _packed(name: str, pictures: list[Array], undo: ExitStack) -> Image:
    padded = [np.pad(each, ((_PAD_PX, _PAD_PX), (0, 0), (0, 0)), "edge") for each in pictures]
    atlas = np.concatenate(padded)
    pixels = np.ones((*atlas.shape[:2], 4), np.float32)
    pixels[..., : atlas.shape[2]] = atlas
    is_data = atlas.shape[2] == 3
    image = bpy.data.images.new(name, *atlas.shape[1::-1], alpha=not is_data, is_data=is_data)
    temporary(image, undo)[MADE] = True
    image.alpha_mode = "CHANNEL_PACKED"
    image.pixels.foreach_set(pixels.ravel())
    image.pack()
    image.filepath_raw = f"//textures/{name}-{crc32(pixels.tobytes()):08x}.png"
    return image


def _shade(node: Nodes, part: str, maps: dict[str, Image], roughness: float) -> None:
    inputs = painted(node, maps, "trim", "")
    colour, normal = inputs["Base Color"], inputs["Normal"]
    opacity = colour.outputs["Alpha"]
    if part == SHADOW:
        inputs = {"Base Color": colour, "Roughness": 1.0, "Specular IOR Level": 0.0}
    else:
        inputs |= {"Roughness": 1.5 * roughness}
    plain = node("BsdfPrincipled", inputs | {"Alpha": opacity})
    if part != CARUNCLE:
        seen = _veil(node, colour) if part == SHADOW else _tears(node, colour, normal, roughness)
        for engine in ("CYCLES", "EEVEE"):
            node("OutputMaterial", {"Surface": seen}, target=engine)
    node("OutputMaterial", {"Surface": plain}).is_active_output = True


def _veil(node: Nodes, colour: Node) -> Node:
    """It only dims what is behind it, so it needs no light and adds no noise."""
    looking = is_looking(node, node("LightPath").outputs)  # or a glint would cross it twice
    opacity = node("Math", {0: colour.outputs["Alpha"], 1: looking}, operation="MULTIPLY")
    lost = np.subtract(_THROUGH_LID, 1)
    left = node("VectorMath", {0: opacity, 1: lost, 2: (1, 1, 1)}, operation="MULTIPLY_ADD")
    return node("BsdfTransparent", {"Color": left})


def _tears(node: Nodes, colour: Node, normal: Node, roughness: float) -> Node:
    """Water shines as brightly where it is clear as where flesh shows through it."""
    opacity = colour.outputs["Alpha"]
    under = node.mix(opacity, node("BsdfTransparent"), node("BsdfDiffuse", {"Color": colour}))
    glint = node(
        "BsdfAnisotropic", {"Color": (1,) * 4, "Roughness": 1.5 * roughness, "Normal": normal}
    )
    fresnel = node("Fresnel", {"IOR": _TEARS_IOR, "Normal": normal})
    # From behind, the Fresnel node would make it a mirror.
    front = node(
        "Math",
        {0: fresnel, 1: node("NewGeometry").outputs["Backfacing"]},
        operation="SUBTRACT",
        use_clamp=True,
    )
    # At a graze it would mirror the lid, where EEVEE has only the sky to show.
    capped = node("Math", {0: front, 1: 0.1}, operation="MINIMUM")
    wet = node("MapRange", {0: opacity, 2: 0.12, 4: capped})
    return node.mix(wet, under, glint)
