"""The fox cub. It faces -Y, its left is +X, and lengths are in centimetres."""

from functools import partial
from typing import Any

import numpy as np

from gazesmith.shots.scenes.demo.clay import blend, carve, ellipsoid, mirrored, ramp, taper
from gazesmith.shots.scenes.demo.eyes import Eyes, add_eyes
from gazesmith.shots.scenes.demo.mouth import Lips, add_mouth
from gazesmith.shots.scenes.demo.paint import (
    BLUSH,
    CREAM,
    ICING,
    INK,
    add_clay,
    coat,
    colour,
    matte,
)
from gazesmith.shots.scenes.demo.puppet import add_puppet
from gazesmith_blender.protocol.performance import Array

ORANGE, RUST, SCARF = colour("ee7a26"), colour("c9511a"), colour("f2c14e")

EYES = Eyes(
    left=np.array([4.55, -5.3, 0.2]),
    radius=3.25,
    iris_radius=0.68,
    edges_deg={"upper": 38.5, "lower": -42.0},
    skins={"upper": ORANGE * 0.8, "lower": CREAM * (0.85, 0.72, 0.62)},
    has_lashes=True,
)
LIPS = Lips(nose_z=-4.0, line=((0, -4.9), (1.0, -5.45), (2.4, -5.3), (3.3, -4.4)), drop=2.1)


def add_fox() -> Any:
    """Returns its armature."""
    fur, wet = matte("Fur", ORANGE), matte("Nose", INK, shine=0.3)
    model = partial(add_clay, _whole)
    body = [
        model("Body", _body, _body_colours, fur, (-11, -9, -27), (11, 9, -4), 0.5),
        model("Scarf", _scarf, lambda _: SCARF, fur, (-9, -10, -20), (9, 9, -4), 0.25),
    ]
    head = [
        model("Head", _head, _head_colours, fur, (-16, -14, -10), (16, 10, 18), 0.24),
        model("Nose", _nose, lambda _: INK, wet, (-3, -15, -6), (3, -9, 0), 0.12),
        *add_mouth("Fox", _head, LIPS, fur),
    ]
    return add_puppet("Fox", EYES, {"body": body, "head": head} | add_eyes(EYES, fur))


def add_icing() -> Any:
    """A smear on the nose and the cheek, which belongs on the head."""

    def icing(points: Array) -> Array:
        dab = ellipsoid(points, (-0.2, -11.7, -2.4), (0.95, 0.8, 0.45))
        dab = blend(dab, taper(points, (-0.2, -11.7, -2.3), (0, -11.9, -1.4), 0.5, 0.12), 0.3)
        smear = blend(
            taper(points, (-4.5, -7.4, -4.5), (-6.2, -6.6, -4.9), 0.85, 0.5),
            ellipsoid(points, (-4.6, -7.0, -5.5), [0.55] * 3),
            0.4,
        )
        return np.minimum(dab, carve(smear, 0.2 - _head(points), 0.2))

    glaze = matte("Icing", ICING, shine=0.2)
    return add_clay(_whole, "Icing", icing, lambda _: ICING, glaze, (-8, -14, -7), (2, -5, 0), 0.12)


def _whole(p: Array) -> Array:
    return np.minimum.reduce([_head(p), _nose(p), _body(p), _scarf(p)])


def _ear_hollow(p: Array) -> Array:
    return taper(p * (1, 1.3, 1), (7.1, -2.9, 8.6), (10.4, -0.7, 14.6), 2.5, 0.3) / 1.3


def _socket(p: Array) -> Array:
    return taper(p, EYES.left, np.add(EYES.left, (0.4, -7, 0.2)), 2.55, 3.3)


def _head(points: Array) -> Array:
    p = mirrored(points)
    head = blend(
        ellipsoid(p, (0, 0, 0.6), (10.4, 9.0, 8.9)),
        ellipsoid(p, (0, -1.2, -3.6), (11.0, 7.2, 4.9)),
        1.5,
    )
    head = blend(head, taper(p, (8, -1.2, -2.8), (14.4, 0, -2.2), 2.8, 0.3), 1.0)
    head = blend(head, taper(p, (7.5, -1.2, -4.4), (13.0, -0.3, -5.9), 2.4, 0.3), 0.6)
    muzzle = taper(points * (0.85, 1, 1), (0, -6, -4.3), (0, -10.4, -4.1), 3.3, 1.9)
    head = blend(head, muzzle, 1.6)
    ear = taper(p * (1, 1.7, 1), (6.0, 0, 6.4), (10.9, 0, 15.6), 4.5, 0.7) / 1.4
    head = blend(head, carve(ear, _ear_hollow(p), 0.6), 1.0)
    for root, tip in (((0, -3, 7.6), (1.6, -4.2, 11.6)), ((-0.8, -2.6, 7.8), (-1.5, -3.6, 10.8))):
        head = blend(head, taper(points, root, tip, 1.5, 0.25), 0.7)
    head = blend(head, ellipsoid(p, EYES.left, [EYES.radius + 0.35] * 3), 1.8)
    return carve(head, _socket(p), 0.7)


def _head_colours(points: Array) -> Array:
    p = mirrored(points)
    x, y, z = p.T
    fur = coat(ORANGE, RUST, ramp(z, 2, 13))
    mask_top = -3.3 + 1.9 * ramp(x, 0.8, 4.5) + 0.5 * ramp(x, 7, 12)
    fur = coat(fur, CREAM, ramp(mask_top - z, -0.25, 0.25) * ramp(y, 5, 2))
    fur = coat(fur, BLUSH, 0.6 * ramp(np.hypot(x - 7.2, (z + 3.8) * 1.5), 2.4, 0.2) * (y < 0))
    brow = np.hypot((x - 4.3) / 1.45, (z - 5.1 + 0.22 * (x - 4.3) + 0.14 * (x - 4.3) ** 2) / 0.6)
    fur = coat(fur, CREAM, ramp(brow, 1.15, 0.8) * (y < 0))
    fur = coat(fur, INK, ramp(z + 0.4 * x, 15.8, 18.2))
    inner_ear = coat(CREAM, BLUSH, ramp(y, -1.8, -0.4))
    fur = coat(fur, inner_ear, ramp(_ear_hollow(p), 0.42, -0.05) * ramp(z + 0.5 * x, 10.6, 11.8))
    beside_eye = np.linalg.norm(p - EYES.left, axis=-1) - EYES.radius
    return coat(fur, RUST * 0.25, ramp(beside_eye, 0.5, 0.1))


def _nose(points: Array) -> Array:
    bridge = ellipsoid(points, (0, -11.9, -3.1), (1.4, 0.9, 0.7))
    return blend(bridge, ellipsoid(points, (0, -12.0, -3.7), (0.55, 0.6, 0.5)), 0.6)


def _body(points: Array) -> Array:
    return taper(points * (1, 1.2, 1), (0, 0.6, -10), (0, 0.6, -18), 4.6, 8.0) / 1.2


def _body_colours(points: Array) -> Array:
    return coat(ORANGE, CREAM, ramp(np.abs(points[:, 0]), 4.2, 3.4) * (points[:, 1] < 0))


def _scarf(points: Array) -> Array:
    x, y, z = np.moveaxis(points, -1, 0)
    around = np.hypot(x, (y - 0.3) * 1.08)
    upper = np.hypot(around - 5.3, z + 8.7 - 0.1 * y + 0.05 * x) - 1.4
    lower = np.hypot(around - 5.7, z + 10.2 - 0.16 * y - 0.07 * x) - 1.3
    tail = taper(points * (1, 2, 1), (3.2, -12.4, -11.4), (4.8, -13.6, -16.5), 1.3, 2.0) / 2
    return blend(blend(upper, lower, 0.45), tail, 0.4)
