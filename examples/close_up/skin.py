"""Skin for a head with no textures: maps painted round its eyes, and projected from the front."""

import bpy
import cv2
import numpy as np
from head import Eye, cleared

WIDTH_MM, HEIGHT_MM, PX_PER_MM = 128, 64, 16
SHAPE = HEIGHT_MM * PX_PER_MM, WIDTH_MM * PX_PER_MM
SKIN = np.array([0.56, 0.335, 0.235], np.float32)
# What each absorbs of red, green and blue.
BLOOD, MELANIN, VEINS = np.array([(0.2, 1, 0.85), (0.7, 1, 1.25), (1, 0.85, 0.35)], np.float32)


def paint_skin(head: bpy.types.Object, eyes: list[Eye], rng: np.random.Generator) -> None:
    middle = np.mean([eye.pupil for eye in eyes], axis=0)
    colour, height_mm, roughness = _maps(1000 * (eyes[0].lashes - middle)[..., ::2], rng)
    node = cleared(head.data.materials["M_Face"])
    x, _, z = node("SeparateXYZ", {0: node("NewGeometry").outputs["Position"]}).outputs
    scale = np.array([1000 / WIDTH_MM, 1000 / HEIGHT_MM, 0])
    shift = 0.5 - scale * middle[[0, 2, 1]]
    uv = node("CombineXYZ", {0: x, 1: z})
    uv = node("VectorMath", {0: uv, 1: scale, 2: shift}, operation="MULTIPLY_ADD")

    def picture(*channels: np.ndarray) -> bpy.types.Node:
        image = bpy.data.images.new("Skin", *SHAPE[::-1], float_buffer=True, is_data=True)
        image.alpha_mode = "CHANNEL_PACKED"
        image.pixels.foreach_set(np.dstack(channels).astype(np.float32).ravel())
        return node("TexImage", {"Vector": uv}, image=image, extension="MIRROR")

    paint = picture(colour, roughness)
    up, across = np.gradient(height_mm, 1 / PX_PER_MM)
    tilt = picture(-across, np.zeros(SHAPE), -up, np.ones(SHAPE))
    normal = node("VectorMath", {0: node("NewGeometry").outputs["Normal"], 1: tilt})
    inputs = {
        "Base Color": paint,
        "Roughness": paint.outputs["Alpha"],
        "Normal": node("VectorMath", {0: normal}, operation="NORMALIZE"),
        "IOR": 1.5,
        "Subsurface Weight": 0.65,
        "Subsurface Radius": (1, 0.42, 0.26),
        "Subsurface Scale": 0.0022,
    }
    node("OutputMaterial", {"Surface": node("BsdfPrincipled", inputs, subsurface_method="BURLEY")})
    head.data.materials[head.data.materials.find("M_BackHead")] = head.data.materials["M_Face"]


def _maps(lashes_mm: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Linear colour, height and roughness. `lashes_mm` is the left eye's lines, in x and z."""
    z, x = (np.indices(SHAPE, np.float32) - np.float32(SHAPE)[:, None, None] / 2) / PX_PER_MM
    out = np.abs(x)
    inner, outer = lashes_mm[0, [0, -1]].tolist()
    middle = lashes_mm.mean((0, 1)).tolist()

    def noise(size_mm: float) -> np.ndarray:
        cells = rng.standard_normal(
            (round(HEIGHT_MM / size_mm), round(WIDTH_MM / size_mm)), np.float32
        )
        return cv2.resize(cells, SHAPE[::-1], interpolation=cv2.INTER_CUBIC)

    def spots(per_mm2: float, size_mm: float) -> np.ndarray:
        seeds = (rng.random(SHAPE, np.float32) < per_mm2 / PX_PER_MM**2) * rng.random(
            SHAPE, np.float32
        ) ** 2
        return (
            cv2.GaussianBlur(seeds, (0, 0), size_mm * PX_PER_MM) * 6.3 * (size_mm * PX_PER_MM) ** 2
        )

    def patch(at: tuple[float, float], wide: float, high: float) -> np.ndarray:
        return np.exp(-(((out - at[0]) / wide) ** 2) - ((z - at[1]) / high) ** 2)

    def creases(along: np.ndarray, across: np.ndarray) -> np.ndarray:
        """Grooves where a stretched noise crosses zero."""
        field = cv2.resize(
            rng.standard_normal((128, 128), np.float32),
            None,
            fx=8,
            fy=8,
            interpolation=cv2.INTER_CUBIC,
        )
        field = cv2.remap(
            field,
            8 * along + 300 * (x > 0).astype(np.float32),
            8 * across,
            cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_REFLECT,
        )
        return np.exp(-2.6 * np.abs(field))

    outside = np.ones(SHAPE, np.uint8)
    for side in (1, -1):
        outline = np.r_[lashes_mm[0], lashes_mm[1, ::-1]] * (side, 1) + (
            WIDTH_MM / 2,
            HEIGHT_MM / 2,
        )
        cv2.fillPoly(outside, [(outline * PX_PER_MM).astype(np.int32)], 0)
    away = cv2.distanceTransform(outside, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) / PX_PER_MM
    around = 16 * np.arctan2(out - middle[0], np.abs(z - middle[1]) + 6) + 40 * np.sign(
        z - middle[1]
    )
    lids, upper = np.exp(-((away / 9) ** 2)), 0.5 + 0.5 * np.tanh(z - (inner[1] + outer[1]) / 2)

    wander = away + 0.1 * noise(1.5) + 0.3 * noise(5)
    lines = creases(around / 7, wander / 1.1) * np.exp(-(((away - 5) / 6) ** 2)) * np.tanh(away)
    grain = creases((wander + 0.6 * around) / 2.2, (wander - 0.45 * around) / 0.6)
    grain += creases((wander - 0.6 * around) / 2.2, (wander + 0.45 * around) / 0.6)
    pores = spots(2.2, 0.11).clip(0, 1) * (1 - 0.85 * lids)
    height_mm = 0.007 * noise(0.3) + 0.012 * noise(0.8) + 0.022 * noise(2.6)
    height_mm -= 0.035 * lines + 0.02 * grain * (0.5 + 0.5 * lids) + 0.075 * pores
    # The model's upper lid has no fold. This one tucks under the skin above it.
    arch = np.sin(np.pi * np.clip((out - inner[0] + 3) / (outer[0] - inner[0] + 9), 0, 1)).clip(0)
    over = away - 1.8 - 3.0 * arch + 0.05 * noise(2.5)
    fold = upper * np.sqrt(arch) * np.exp(-np.abs(over) / np.where(over > 0, 0.4, 0.9))
    height_mm -= 0.6 * fold

    blood = 0.035 * noise(6) + 0.03 * noise(1.8) + 0.03 * noise(0.6) + 0.12 * pores + 0.07 * lines
    blood += 0.2 * np.exp(-away / 2.2) + 0.1 * lids + 0.16 * patch((30, -26), 22, 12)
    freckles = (spots(0.05, 0.36) + spots(0.25, 0.18)) * (1 + 0.45 * noise(0.45))
    melanin = (
        0.025 * noise(9) + 0.022 * noise(1.1) + freckles * (0.14 + 0.4 * patch((10, -14), 34, 16))
    )
    melanin += 0.2 * np.exp(-away / 6) + 0.9 * upper * np.exp(-((away / 0.8) ** 2)) * np.tanh(
        (out - inner[0] - 2).clip(0) / 5
    )
    melanin += 0.75 * fold**1.5
    blood += 0.2 * fold
    veins = 0.2 * patch((inner[0] + 3, inner[1] - 5), 8, 4) + 0.12 * patch((inner[0] - 2, 3), 4, 7)
    colour = SKIN * np.exp(-np.dstack([blood, melanin, veins]) @ np.array([BLOOD, MELANIN, VEINS]))
    roughness = 0.42 + 0.03 * noise(3) + 0.15 * pores - 0.04 * lids - 0.07 * patch((0, 0), 10, 30)
    return colour, height_mm, roughness
