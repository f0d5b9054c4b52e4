"""The puppets' paint and the materials of their fur and eyes, clean at a few samples a pixel.

The demo must render on a laptop without a denoiser. Cycles is noisy when it chooses among lamps
or bounces, so the materials glow with the light that would fall on them, which is twice as quick
too. The one lamp is for the shadows of the lids on the eyes.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gazesmith.shots.scenes import Report
from gazesmith.shots.scenes.demo import clay
from gazesmith.shots.scenes.demo.clay import Point, Shape
from gazesmith.shots.scenes.studio import add_mesh, cleared, new_material
from gazesmith_blender import api
from gazesmith_blender.blend.nodes import Nodes
from gazesmith_blender.eyeballs.mount import PUPIL_KEY
from gazesmith_blender.protocol.performance import Array

METRES_PER_UNIT = 0.01  # the puppets are modelled in centimetres

TO_LAMP = (-0.15, -0.8, 0.55)
IRIS_SEED, MAP_PX = 7, 512


def colour(code: str) -> Array:
    """Linear RGB for an sRGB colour such as "ff8800"."""
    srgb = np.array(list(bytes.fromhex(code))) / 255
    return np.where(srgb < 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)


CREAM, INK, BLUSH, ICING = map(colour, ("fff0dc", "2a1613", "f59f86", "ff8fbf"))


def coat(under: Array, over: Array, cover: Array) -> Array:
    return under + (over - under) * cover[..., None]


def add_painted(name: str, points: Array, quads: Array, colours: ArrayLike, material: Any) -> Any:
    part = add_mesh(name, points * METRES_PER_UNIT, quads, material)
    part.visible_diffuse = False
    rgba = np.ones((len(points), 4), np.float32)
    rgba[:, :3] = colours
    paint = part.data.color_attributes.new("Colour", "FLOAT_COLOR", "POINT")
    paint.data.foreach_set("color", rgba.ravel())
    return part


def add_clay(
    whole: Shape,
    name: str,
    shape: Shape,
    colours: Shape,
    material: Any,
    low: Point,
    high: Point,
    cell: float,
) -> Any:
    """The mesh of a shape that lies between two corners, darker where `whole` hides the sky."""
    vertices, quads = clay.surface(shape, low, high, cell)
    sky = clay.openness(whole, vertices, clay.normals(shape, vertices))
    # Light that bounces about in fur turns red, not grey.
    shade = coat(np.array([0.45, 0.25, 0.2]), np.ones(3), clay.ramp(sky, 0.1, 0.95))
    return add_painted(name, vertices, quads, colours(vertices) * shade, material)


def towards(node: Nodes, vector: Any, direction: ArrayLike, start: float, end: float) -> Any:
    """0 where the cosine between `vector` and `direction` is `start`, rising to 1 at `end`."""
    unit = np.divide(direction, np.linalg.norm(direction))
    cosine = node("VectorMath", {0: vector, 1: unit}, operation="DOT_PRODUCT").outputs["Value"]
    return node("MapRange", {0: cosine, 1: start, 2: end}, interpolation_type="SMOOTHSTEP")


def tint(node: Nodes, factor: Any, under: Any, over: Any, how: str = "MIX") -> Any:
    under, over = ((*c, 1) if isinstance(c, tuple | np.ndarray) else c for c in (under, over))
    return node("MixRGB", {0: factor, 1: under, 2: over}, blend_type=how)


def matte(name: str, viewport_rgb: Array, shine: float = 0.0) -> Any:
    """The painted colour under the lamp, a warm floor, a cool sky and a light from behind."""
    material, node = new_material(name)
    material.diffuse_color = (*viewport_rgb, 1)
    albedo = node("VertexColor", layer_name="Colour")
    normal = node("NewGeometry").outputs["Normal"]
    above = towards(node, normal, (-0.2, -0.3, 1), -1, 1)
    behind = towards(node, normal, (0.25, 0.8, 0.55), 0.05, 0.9)
    sky = tint(node, above, (0.36, 0.24, 0.2), (0.5, 0.5, 0.56))
    lit = tint(node, towards(node, normal, TO_LAMP, -0.15, 1.1), sky, (0.58, 0.55, 0.49), "ADD")
    glow = tint(node, 1, albedo, tint(node, behind, lit, (0.8, 1.0, 1.25), "ADD"), "MULTIPLY")
    if shine:
        spot = towards(node, node("TexCoord").outputs["Reflection"], (-0.4, -0.5, 0.8), 0.6, 1.0)
        glow = tint(node, spot, glow, (shine, shine, shine), "ADD")
    node("OutputMaterial", {0: node("Emission", {0: glow})})
    return material


def give_real_eyes(puppet: Any, iris: str, pupil: float, report: Report) -> api.Fitted:
    """Swap the plain balls for generated ones, whose materials are redone to glow as fur does."""
    fitted = api.replace_eyes(
        puppet,
        seed=IRIS_SEED,
        color=iris,
        size_px=MAP_PX,
        redness=0.0,
        trim="none",  # it is a cartoon
        progress=lambda done: report("Making eyes", done),
    )
    for eyeball in (child for child in puppet.children if child.name.startswith("Eyeball")):
        eyeball.visible_diffuse = eyeball.visible_glossy = False
        eyeball.data.shape_keys.key_blocks[PUPIL_KEY].value = pupil
        cornea, white, stroma = eyeball.data.materials
        _shade_cornea(_emptied(cornea))
        _shade_tissue(white, _light_sclera)
        _shade_tissue(stroma, _light_iris)
    return fitted


def _emptied(material: Any) -> Nodes:
    material.node_tree.animation_data_clear()
    material.cycles.emission_sampling = "NONE"
    return cleared(material)


def _output(node: Nodes, lit: Any, glow: Any) -> None:
    node("OutputMaterial", {0: node("AddShader", {0: lit, 1: glow})})


def _shade_tissue(material: Any, lighting: Callable[[Nodes, Any], tuple[Any, Any]]) -> None:
    """`lighting` turns its colour map into an albedo and the light that falls on it."""
    images = [node.image for node in material.node_tree.nodes if node.type == "TEX_IMAGE"]
    picture, relief = sorted(images, key=lambda image: image.colorspace_settings.is_data)
    node = _emptied(material)
    albedo, light = lighting(node, node("TexImage", image=picture))
    normal = node("NormalMap", {"Color": node("TexImage", image=relief)})
    glow = node("Emission", {0: tint(node, 1, albedo, light, "MULTIPLY")})
    _output(node, node("BsdfDiffuse", {0: albedo, "Normal": normal}), glow)


def _light_sclera(node: Nodes, picture: Any) -> tuple[Any, Any]:
    # A cub's whites are clearer than an adult's, and they darken as they turn under the lids.
    albedo = tint(node, 0.25, picture, (1.0, 1.0, 1.0), "SOFT_LIGHT")
    facing = towards(node, node("NewGeometry").outputs["Normal"], (0, -1, -0.35), 0.1, 0.8)
    return albedo, tint(node, facing, (0.3, 0.2, 0.18), (0.66, 0.66, 0.7))


def _light_iris(node: Nodes, picture: Any) -> tuple[Any, Any]:
    uv = node("TexCoord").outputs["UV"]
    # At a few dozen pixels, a true limbal ring would be too thin to see.
    albedo = tint(node, node.rising(uv, 0.39, 0.485), picture, (0.06, 0.12, 0.2), "MULTIPLY")
    # A cornea gathers light on the side of the iris away from the lamp, which makes an eye deep.
    offset = node("VectorMath", {0: uv, 1: (0.5, 0.5, 0)}, operation="SUBTRACT")
    gathered = towards(node, offset, (0.45, -0.9, 0), -0.3, 0.4)
    return albedo, tint(node, gathered, (0.05, 0.08, 0.12), (1.3, 1.3, 1.0))


def _shade_cornea(node: Nodes) -> None:
    seen = node("LightPath").outputs["Is Camera Ray"]
    # Lamp light passes straight through: refracted, it would reach the iris only as noise.
    lens = node("BsdfRefraction", {"Color": (1, 1, 1, 1), "Roughness": 0.0, "IOR": 1.337})
    # The catchlights are mirror images of a window and of a reflector, and so they hold
    # still while the eye turns beneath them.
    mirror = node("TexCoord").outputs["Reflection"]
    window = towards(node, mirror, (-0.42, -0.76, 0.5), 0.968, 0.978)
    for side in (-1, 1):  # for eyes that are turned away from that window
        aside = towards(node, mirror, (0.88 * side, 0.05, 0.47), 0.968, 0.978)
        window = node("Math", {0: window, 1: aside}, operation="ADD")
    reflector = towards(node, mirror, (0.52, -0.7, -0.48), 0.99, 0.996)
    above = towards(node, mirror, (-0.3, -0.3, 1), 0.2, 0.9)
    sky = tint(node, above, (0, 0, 0), (0.012, 0.02, 0.03))
    light = tint(node, reflector, tint(node, window, sky, (3, 3, 3)), (0.4, 0.5, 0.55), "ADD")
    clear = node.mix(seen, node("BsdfTransparent"), lens)
    _output(node, clear, node("Emission", {"Color": light, "Strength": seen}))
