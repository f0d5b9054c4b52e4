"""The old badger, in a party hat. It faces -Y, its left is +X, and lengths are in centimetres."""

from functools import partial
from typing import Any

import numpy as np

from gazesmith.shots.scenes.demo.clay import blend, carve, ellipsoid, mirrored, ramp, taper
from gazesmith.shots.scenes.demo.eyes import Eyes, add_eyes
from gazesmith.shots.scenes.demo.mouth import Lips, add_mouth
from gazesmith.shots.scenes.demo.paint import CREAM, ICING, INK, add_clay, coat, colour, matte
from gazesmith.shots.scenes.demo.puppet import add_puppet
from gazesmith_blender.protocol.performance import Array

WHITE, SLATE, GREY = colour("ece9e6"), colour("3b3a48"), colour("8b8c9b")
PLUM, GOLD = colour("7d3560"), colour("f2c14e")
HAT = np.array([(0.8, 0.0, 7.0), (2.6, 0.4, 16.6)])  # its base and its tip

EYES = Eyes(
    left=np.array([4.4, -5.7, 1.2]),
    radius=2.9,
    iris_radius=0.6,
    edges_deg={"upper": 27.0, "lower": -38.0},
    skins={"upper": GREY * 0.7, "lower": GREY * 0.45},
    has_lashes=False,
)
LIPS = Lips(nose_z=-3.8, line=((0, -5.2), (1.1, -5.6), (2.5, -5.6), (3.6, -5.9)), drop=2.4)


def add_badger() -> Any:
    """Returns its armature."""
    fur, wet = matte("Badger fur", GREY), matte("Badger nose", INK, shine=0.3)
    model = partial(add_clay, _whole)
    body = [
        model("Waistcoat", _body, _body_colours, fur, (-14, -12, -33), (14, 12, -2), 0.45),
        model("Bow tie", _bow_tie, lambda _: GOLD, fur, (-6, -11, -15), (6, -4, -8), 0.2),
    ]
    head = [
        model("Badger head", _head, _head_colours, fur, (-15, -15, -11), (15, 11, 11), 0.26),
        model("Badger nose", _nose, lambda _: INK, wet, (-3, -16, -6), (3, -10, 0), 0.15),
        model("Brows", _brows, lambda _: WHITE, fur, (-10, -11, 2), (10, -3, 9), 0.16),
        model("Hat", _hat, _hat_colours, fur, (-4, -5, 2), (6, 5, 20), 0.18),
        *add_mouth("Badger", _head, LIPS, fur),
    ]
    return add_puppet("Badger", EYES, {"body": body, "head": head} | add_eyes(EYES, fur))


def _whole(points: Array) -> Array:
    return np.minimum.reduce([_head(points), _nose(points), _body(points)])


def _ear_hollow(p: Array) -> Array:
    return ellipsoid(p, (8.5, -0.9, 6.8), (1.7, 1.2, 1.7))


def _head(points: Array) -> Array:
    p = mirrored(points)
    skull = ellipsoid(p, (0, 0, 0.4), (9.8, 9.0, 8.6))
    head = blend(skull, ellipsoid(p, (0, -0.8, -3.9), (11.6, 7.8, 5.4)), 1.5)
    head = blend(head, taper(p, (8.5, -1, -3.4), (13.2, 0, -5.2), 2.8, 0.4), 0.8)
    head = blend(head, taper(p, (7.5, -1.4, -5.4), (11.0, -0.6, -8.4), 2.4, 0.4), 0.6)
    head = blend(head, taper(p, (0, -5.5, -3.0), (0, -10.8, -3.5), 3.7, 2.4), 1.8)
    head = blend(head, ellipsoid(p, (0, -6.4, -6.2), (4.6, 4.6, 3.1)), 1.2)
    ear = carve(ellipsoid(p, (8.3, 0.3, 6.6), (2.8, 1.5, 2.8)), _ear_hollow(p), 0.5)
    head = blend(head, ear, 0.8)
    head = blend(head, ellipsoid(p, EYES.left, [EYES.radius + 0.35] * 3), 1.5)
    return carve(head, taper(p, EYES.left, np.add(EYES.left, (0.4, -7, 0.4)), 2.35, 3.0), 0.6)


def _head_colours(points: Array) -> Array:
    p = mirrored(points)
    x, y, z = p.T
    # The stripes fan out from the snout, through the eyes to the ears.
    fan_deg = np.degrees(np.arctan2(x - 0.7, z + 3.4))
    stripe = ramp(fan_deg, 6, 10) * ramp(fan_deg, 74, 69)
    fur = coat(coat(WHITE, SLATE, stripe), GREY, ramp(y, 1.5, 5))
    rim = ramp(np.hypot(x - 8.0, z - 6.2), 2.1, 2.5) * ramp(x + z, 14.4, 15.4)
    return coat(fur, WHITE, rim)


def _brows(points: Array) -> Array:
    p = mirrored(points)
    tufts = [((7.6, -6.6, 6.0), 0.95), ((8.0, -6.4, 4.7), 0.8), ((5.9, -7.3, 6.5), 0.8)]
    return np.minimum.reduce([taper(p, (3.0, -8.0, 4.9), tip, root, 0.2) for tip, root in tufts])


def _nose(points: Array) -> Array:
    bridge = ellipsoid(points, (0, -12.6, -2.4), (2.0, 1.3, 1.1))
    return blend(bridge, ellipsoid(points, (0, -12.8, -3.3), (0.9, 0.8, 0.8)), 0.8)


def _hat(points: Array) -> Array:
    return np.minimum(
        taper(points, HAT[0], HAT[1], 3.5, 0.25), ellipsoid(points, HAT[1], [1.15] * 3)
    )


def _hat_colours(points: Array) -> Array:
    x, y, z = points.T
    bands = coat(ICING, GOLD, ramp(np.sin(2.2 * (z + 0.5 * x + 0.3 * y)), -0.2, 0.2))
    return coat(bands, CREAM, ramp(np.linalg.norm(points - HAT[1], axis=1), 1.4, 1.2))


def _body(points: Array) -> Array:
    return taper(points * (1, 1.2, 1), (0, 0.8, -10), (0, 0.6, -20), 7.0, 11.5) / 1.2


def _body_colours(points: Array) -> Array:
    x, y, z = mirrored(points).T
    shirt = np.maximum(ramp(0.5 * (z + 20) - x, -0.2, 0.2) * (y < 0), ramp(z, -10.8, -10.4))
    return coat(PLUM, CREAM, shirt)


def _bow_tie(points: Array) -> Array:
    wings = taper(mirrored(points) * (1, 2, 1), (0.4, -15, -11.6), (3.0, -14, -11.6), 0.6, 1.8) / 2
    return blend(wings, ellipsoid(points, (0, -7.8, -11.6), (0.9, 0.8, 1.0)), 0.2)
