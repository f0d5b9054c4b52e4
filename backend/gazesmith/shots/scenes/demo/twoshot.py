"""The two-shot as an animator hands it over: staged, with a look each and the mouths keyed."""

import math
from typing import Any

import bpy
import numpy as np

from gazesmith.shots.scenes.demo.badger import add_badger
from gazesmith.shots.scenes.demo.clay import blend, carve, ellipsoid, ramp, taper
from gazesmith.shots.scenes.demo.fox import add_icing
from gazesmith.shots.scenes.demo.mouth import key_mouth
from gazesmith.shots.scenes.demo.paint import CREAM, ICING, add_clay, coat, colour, matte
from gazesmith.shots.scenes.demo.puppet import attach, key_looks
from gazesmith_blender.protocol.performance import Array

# Two who face each other are in profile to a long lens. A panoramic one, close in and nearly
# between them, sees both pairs of eyes.
ACROSS_DEG, TALL_DEG = 138.0, 61.0
CAMERA_M = (0.0, -0.255, 0.008)
APART_M, TURNED_IN_DEG = 0.49, 58.0
PLATE_M = (0.0, 0.02, -0.105)
CHINA, SPONGE = colour("8fb8c9"), colour("c9812f")


def stage(fox: Any, voices: dict[str, list[list[float]]], width_px: int) -> Any:
    """Turn the fox's own scene into the two-shot. Returns the badger."""
    scene = bpy.context.scene
    scene.frame_end = len(voices[fox.name])
    fox.animation_data_clear()
    fox.pose.bones["head"].rotation_euler = (0, 0, 0)
    attach(add_icing(), fox, "head")
    badger = add_badger()
    for rig, side in ((fox, -1), (badger, 1)):
        rig.location.x = side * APART_M / 2
        rig.rotation_euler.z = -side * math.radians(TURNED_IN_DEG)
        key_mouth(rig, voices[rig.name])
    bpy.context.view_layer.update()

    # He finds the plate empty, while she takes an interest in the ceiling.
    key_looks(badger, {1: PLATE_M, 26: PLATE_M, 32: _between_eyes(fox)})
    ceiling_m = (0.1, -0.45, 0.16)
    key_looks(fox, {1: ceiling_m, 38: ceiling_m, 44: _between_eyes(badger)})
    _add_plate()
    _frame(scene, width_px)
    scene.frame_set(1)
    return badger


def _between_eyes(rig: Any) -> Any:
    bones = rig.data.bones
    return rig.matrix_world @ ((bones["eye.L"].head_local + bones["eye.R"].head_local) / 2)


def _add_plate() -> None:
    """A cake stand, with crumbs and one candle left on it."""
    crumbs = np.random.default_rng(3).uniform((-5, -5, 0.3), (5, 3, 0.6), (9, 3))

    def candle(points: Array) -> Array:
        wax = taper(points, (0.8, 0, 0), (1.8, 0, 4.6), 0.42, 0.42)
        return blend(wax, ellipsoid(points, (0.8, 0, 0), (1.7, 1.5, 0.9)), 0.5)

    def leavings(points: Array) -> Array:
        return np.minimum.reduce([ellipsoid(points, (x, y, r / 2), [r] * 3) for x, y, r in crumbs])

    def whole(points: Array) -> Array:
        dish = ellipsoid(points, (0, 0, -0.2), (8.5, 8.5, 1.0))
        dish = carve(dish, ellipsoid(points, (0, 0, 0.9), (8.0, 8.0, 1.0)), 0.3)
        stand = blend(dish, taper(points, (0, 0, -2), (0, 0, -9), 0.9, 1.6), 1.5)
        return np.minimum.reduce([stand, candle(points), leavings(points)])

    def colours(points: Array) -> Array:
        wax = coat(ICING, CREAM, ramp(np.sin(4 * points[:, 2] - 4), 0, 0.4) * (points[:, 2] > 1))
        china = coat(CHINA, SPONGE, ramp(leavings(points), 0.12, 0.03))
        return coat(china, wax, ramp(candle(points), 0.15, 0.05))

    china = matte("China", CHINA)
    plate = add_clay(whole, "Cake stand", whole, colours, china, (-9, -9, -11), (9, 9, 6), 0.22)
    plate.location = PLATE_M


def _frame(scene: Any, width_px: int) -> None:
    scene.render.resolution_x = width_px
    scene.render.resolution_y = 2 * round(width_px * TALL_DEG / ACROSS_DEG / 2)
    scene.camera.location = CAMERA_M
    lens = scene.camera.data
    lens.type, lens.panorama_type, lens.clip_start = "PANO", "EQUIRECTANGULAR", 0.01
    lens.longitude_min, lens.longitude_max = np.radians([-ACROSS_DEG / 2, ACROSS_DEG / 2])
    lens.latitude_min, lens.latitude_max = np.radians([-TALL_DEG / 2, TALL_DEG / 2])
    [halo] = (node for node in scene.world.node_tree.nodes if node.type == "MAP_RANGE")
    halo.inputs["From Min"].default_value = 0.15
