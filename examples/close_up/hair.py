"""Lashes and brows, as Cycles' own curves."""

import bpy
import numpy as np
from head import Eye, cleared
from mathutils.bvhtree import BVHTree

from gazesmith_blender.blend.arrays import write_array
from gazesmith_blender.rig.geometry import unit

ALONG = np.linspace(0, 1, 7)[:, None]  # a hair's points, from its root
MM = 0.001


def grow_hair(head: bpy.types.Object, eyes: list[Eye], rng: np.random.Generator) -> None:
    skin = BVHTree.FromObject(head, bpy.context.evaluated_depsgraph_get())
    for eye in eyes:
        _add("Upper lashes", _lashes(eye, 0, 200, 8.0, rng), 0.062, (0.012, 0.007, 0.005), rng)
        _add("Lower lashes", _lashes(eye, 1, 64, 4.6, rng), 0.04, (0.03, 0.016, 0.01), rng)
        _add("Brow", _brow(eye, skin, 760, rng), 0.036, (0.05, 0.026, 0.014), rng)


def _lashes(
    eye: Eye, lid: int, count: int, length_mm: float, rng: np.random.Generator
) -> np.ndarray:
    """They leave the lid nearly level, curl away from the eye, and cling in small tufts."""
    place = rng.uniform(0.13, 0.99, count) ** 0.85
    tuft = (place * count / 4).astype(int)
    roots = np.stack(
        [np.interp(place, np.linspace(0, 1, 100), axis) for axis in eye.lashes[lid].T], -1
    )
    away = (1, -1)[lid]
    roots += MM * rng.random((count, 1)) * (0, 0.1, 0.6 * away) + (0, 0.2 * MM, 0)
    fan = 1.5 * (place - 0.42) + rng.normal(0, 0.1, count)[tuft] + rng.normal(0, 0.05, count)
    fan -= 6 * (place - (tuft + 0.5) * 4 / count) * (2, 0.3)[lid]
    start = rng.normal((-0.22, 0.35)[lid], 0.13, count)
    curl = rng.normal((1.45, 0.8)[lid], 0.18, count)[tuft]
    pitch = start + curl * ALONG
    steps = np.stack(
        [
            eye.side * np.sin(fan) * np.ones_like(pitch),
            -np.cos(fan) * np.cos(pitch),
            away * np.sin(pitch),
        ],
        -1,
    )
    lengths = length_mm * MM * (0.4 + 0.6 * np.sin(2.5 * place)) * rng.uniform(0.6, 1.1, count)
    steps = unit(steps) * lengths[:, None] / len(ALONG)
    return (roots + steps.cumsum(0) - steps).swapaxes(0, 1)


def _brow(eye: Eye, skin: BVHTree, count: int, rng: np.random.Generator) -> np.ndarray:
    """Hairs stand up by the nose. Further out, those above and below lean in to a ridge."""
    place, across = rng.beta(1.3, 1.6, count), rng.normal(0, 0.55, count)
    knots = (0, 0.15, 0.4, 0.68, 1)
    x = np.interp(place, (0, 1), (-21, 19)) + rng.normal(0, 1, count)
    z = np.interp(place, knots, (12.5, 14.3, 16.5, 17.6, 13.5))
    z += across * np.interp(place, knots, (3.6, 3.9, 3.5, 2.8, 1.2))
    heading = np.interp(place, knots, (1.5, 0.85, 0.35, 0.0, -0.5)) - 0.4 * across
    heading = heading + rng.normal(0, 0.14, count) - rng.uniform(0.1, 0.7, count) * ALONG
    stride = rng.uniform(3, 7, count) / len(ALONG)
    x, z = x + (stride * np.cos(heading)).cumsum(0), z + (stride * np.sin(heading)).cumsum(0)
    above = eye.pupil + MM * np.stack([eye.side * x, np.full_like(x, -60), z], -1)
    hits = [
        skin.find_nearest(skin.ray_cast(point, (0, 1, 0))[0] or point)
        for point in above.reshape(-1, 3)
    ]
    points, normals = (np.reshape([hit[part] for hit in hits], above.shape) for part in (0, 1))
    lift = MM * rng.uniform(0.2, 1.2, count) * np.sin(2 * ALONG)
    return (points + lift[..., None] * normals).swapaxes(0, 1)


def _add(
    name: str, hairs: np.ndarray, radius_mm: float, colour: tuple, rng: np.random.Generator
) -> None:
    curves = bpy.data.hair_curves.new(name)
    curves.add_curves([len(ALONG)] * len(hairs))
    write_array(curves.attributes["position"].data, "vector", hairs)
    radii = MM * radius_mm * rng.uniform(0.55, 1.15, (len(hairs), 1)) * (1 - 0.88 * ALONG.T**1.6)
    write_array(curves.attributes.new("radius", "FLOAT", "POINT").data, "value", radii)
    curves.materials.append(bpy.data.materials.new(name))
    node = cleared(curves.materials[0])
    inputs = {"Base Color": (*colour, 1), "Roughness": 0.38, "Specular IOR Level": 0.25}
    node("OutputMaterial", {"Surface": node("BsdfPrincipled", inputs)})
    bpy.context.scene.collection.objects.link(bpy.data.objects.new(name, curves))
