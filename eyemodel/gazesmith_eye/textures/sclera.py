"""The white of the eye: branching vessels at three depths, and a soft limbus.

Its map shows the whole ball from the front in Lambert's equal-area projection, so it has no seam:
a point at an angle a from the optical axis lies sin(a / 2) of the way from the centre to the edge.
"""

from typing import NamedTuple

import numpy as np

from gazesmith_eye.anatomy import Anatomy
from gazesmith_eye.fields import Field, bands, bell, blur, centres, noise, ramp, waves
from gazesmith_eye.textures.iris import eye_rng
from gazesmith_eye.textures.strands import paint_vessels

MAP_WIDTH_MM = 48.0  # at the scale of the map's centre, on a 12 mm ball
_POINTS = 64
_WHITE = 0.8, 0.755, 0.715
_LIMBUS = 0.026, 0.03, 0.034
_BLOOD = 0.22, 1.5, 1.55  # what it absorbs of red, green and blue
_DEEP_BLOOD = 0.6, 1.0, 0.75  # under the sclera's surface it looks violet
_THIN = 0.26, 0.18, 0.08  # the dark inside of the eye shows through, round the limbus
_FAT = 0.0, 0.025, 0.06


class Vessels(NamedTuple):
    """One layer of them."""

    trunks: int
    half_width_mm: float
    depth: float  # of the blood in a trunk
    root_mm: float = 20  # how far from the map's centre they start
    crowding: float = 0.27  # toward the eye's corners, from 0 to 0.5


def limbus_on_map_mm(anatomy: Anatomy) -> float:
    limbus = np.array([anatomy.limbus_radii_mm[0], 0, anatomy.limbus_z_mm])
    return float(sclera_uv(anatomy, limbus)[0] - 0.5) * MAP_WIDTH_MM


def sclera_uv(anatomy: Anatomy, points_mm: Field) -> Field:
    """(..., 2), with v up, for points on the sclera in the eye frame."""
    radii_mm, centre_z_mm = anatomy.sclera
    unit = (points_mm - (0, 0, centre_z_mm)) / radii_mm
    unit /= np.linalg.norm(unit, axis=-1, keepdims=True)
    return 0.5 + 0.5 * unit[..., :2] / np.sqrt(2 * (1 + unit[..., 2:]) + 1e-12)


def paint_sclera(
    seed: int, anatomy: Anatomy, size_px: int, infrared: bool, finest: bool = True
) -> tuple[Field, Field]:
    """The map's linear albedo (size, size, 3) and its height in mm, with +y at the top.

    The `finest` vessels take most of the time, and a small infrared map cannot show them. Stored
    dataset configs rely on a seed giving the same picture.
    """
    redness, warmth = eye_rng(seed, None, "sclera").uniform(0.7, 1.25, 2).tolist()
    rng = eye_rng(seed, anatomy.side, "sclera")
    limbus_mm, shape = limbus_on_map_mm(anatomy), (size_px, size_px)

    def soften(field: Field, mm: float) -> Field:
        return blur(field, *[mm / MAP_WIDTH_MM * size_px] * 2)

    surface, deep = np.zeros((2, *shape), np.float32)
    grow_vessels(rng, surface, limbus_mm, Vessels(trunks=20, half_width_mm=0.05, depth=0.7))
    if finest:
        grow_vessels(rng, surface, limbus_mm, Vessels(trunks=70, half_width_mm=0.022, depth=0.42))
    grow_vessels(rng, deep, limbus_mm, Vessels(trunks=16, half_width_mm=0.13, depth=0.3))
    glow, deep = soften(surface, 0.07), soften(deep, 0.08)
    clouds = noise(rng, shape, [(9, 9, 1), (26, 26, 0.7), (80, 80, 0.45)])
    height_mm = 0.008 * noise(rng, shape, [(40, 40, 1), (110, 110, 0.35)])

    x_mm = (centres(size_px) - 0.5) * MAP_WIDTH_MM
    albedo = np.empty((*shape, 3), np.float32)
    for band in bands(size_px):
        y_mm, cloud = x_mm[band, None], clouds[band]
        radius_mm = np.hypot(x_mm, y_mm)
        out_mm, upright = radius_mm - limbus_mm, np.square(y_mm / (radius_mm + 1e-3))
        inland = ramp(out_mm, 0, 1.3)
        flush = ramp(out_mm, 1.5, 13) * (0.2 + 0.04 * cloud) + 0.01 * cloud
        blood = redness * (surface[band] + 0.6 * glow[band] + flush) * inland
        thin = bell(out_mm / 1.7)
        fat = warmth * bell((out_mm - 4) / 3) * (1 - upright) * (1 + 0.3 * cloud)
        # The cornea reaches under the sclera, further above and below than at the sides.
        opaque = ramp(out_mm + 0.02 * cloud, -0.15, 0.65 + 0.15 * upright) ** 1.7
        wall = 0.45 + 0.55 * ramp(out_mm, -0.35, 0.0)  # the mesh takes this down to the iris
        for channel in range(3):
            if infrared:  # blood is nearly clear
                white, dark = 0.5 * np.exp(-0.12 * blood - 0.15 * deep[band]), 0.05
            else:
                absorbed = blood * _BLOOD[channel] + deep[band] * _DEEP_BLOOD[channel]
                absorbed += thin * _THIN[channel] + fat * _FAT[channel]
                white, dark = _WHITE[channel] * np.exp(-absorbed), _LIMBUS[channel]
            albedo[band, :, channel] = (dark + (white - dark) * opaque) * wall
        height_mm[band] = (height_mm[band] + 0.015 * glow[band] + 0.03 * deep[band]) * inland
    return albedo, height_mm


def grow_vessels(
    rng: np.random.Generator, canvas: Field, limbus_mm: float, vessels: Vessels
) -> None:
    """Trees that wind forward from the back of the eye, most of them from its two corners."""
    trunks, half_width_mm, depth, start_mm, crowding = vessels
    along = np.linspace(0, 1, _POINTS, dtype=np.float32)
    bearing = 2 * np.pi * (np.arange(trunks) + rng.random(trunks)) / trunks
    bearing -= crowding * np.sin(2 * bearing)
    root_mm = rng.uniform(start_mm - 1, start_mm + 1, trunks)
    start = root_mm * np.exp(1j * bearing)
    heading = bearing + np.pi + rng.normal(0, 0.12, trunks)
    length_mm = (root_mm - limbus_mm) * rng.uniform(0.95, 1.3, trunks)
    width_mm = half_width_mm * rng.lognormal(0, 0.3, trunks)
    strength = depth * rng.uniform(0.45, 1.1, trunks)
    for generation in range(4):
        count = len(start)
        winding = 0.27 * waves(rng, count, 7, along / 2) + 0.42 * waves(
            rng, count, 70 - 16 * generation, along / 2
        )
        headings = heading[:, None] + winding
        steps = np.exp(1j * headings) * length_mm[:, None] / _POINTS
        paths = start[:, None] + steps.cumsum(axis=1) - steps
        widths = width_mm[:, None] * (1 - 0.65 * along)
        # A vessel dives and surfaces on its way, and fades out short of the cornea.
        seen = ramp(along, 1, 0.7) * ramp(waves(rng, count, 6, along), -2.5, 1)
        seen *= ramp(np.abs(paths) - limbus_mm, -0.5, 3) * ramp(
            np.abs(paths), start_mm + 1, start_mm - 3
        )
        paint_vessels(
            canvas,
            (0.5 + np.stack([paths.real, paths.imag], -1) / MAP_WIDTH_MM).astype(np.float32),
            (widths / MAP_WIDTH_MM).astype(np.float32),
            (strength[:, None] * seen).astype(np.float32),
        )
        parent = np.arange(count).repeat(3)
        fork = rng.integers(_POINTS // 6, _POINTS * 5 // 6, len(parent))
        start = paths[parent, fork]
        heading = headings[parent, fork] + rng.choice([-1, 1], len(parent)) * rng.uniform(
            0.4, 1, len(parent)
        )
        length_mm = length_mm[parent] * rng.uniform(0.25, 0.6, len(parent))
        width_mm = widths[parent, fork] * rng.uniform(0.6, 0.9, len(parent))
        strength = strength[parent] * 0.85
