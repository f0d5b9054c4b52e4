"""A mouth that is drawn on the face, with a few shapes to swap between as in stop motion."""

from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from gazesmith.shots.scenes.demo import clay
from gazesmith.shots.scenes.demo.clay import Shape, ramp
from gazesmith.shots.scenes.demo.paint import INK, METRES_PER_UNIT, add_painted, coat, colour
from gazesmith_blender.protocol.performance import Array

# How wide and how far open each is, of the most. With none of them, the mouth is shut.
SHAPES = {
    "s": (0.85, 0.25),
    "ee": (0.92, 0.5),
    "eh": (0.85, 0.75),
    "ah": (0.8, 1.0),
    "oo": (0.45, 0.5),
    "oh": (0.58, 0.85),
}
ROUND_HZ, HISS_HZ = 1650, 3500
THROAT, TONGUE = colour("4a1219"), colour("e8687a")
ROWS, COLUMNS = 14, 33


@dataclass(frozen=True)
class Lips:
    """As seen from the front, in centimetres."""

    nose_z: float  # where the line down from the nose starts
    line: tuple[tuple[float, float], ...]  # X and Z, from the middle to the left corner
    drop: float  # how far the mouth opens


def add_mouth(name: str, head: Shape, lips: Lips, material: Any) -> list[Any]:
    """The line of the lips, and the opening with its shape keys."""
    line = _smoothed(lips.line)
    across, down = np.meshgrid(np.linspace(-1, 1, COLUMNS), np.linspace(0, 1, ROWS))

    def opening(wide: float, opened: float) -> Array:
        x = wide * line[-1, 0] * np.sin(across * np.pi / 2)
        top = np.interp(np.abs(x), *line.T)
        corner = top[0, 0]
        sag = corner - line[:, 1].min() + opened * lips.drop
        bottom = np.minimum(corner - sag * np.cos(across * np.pi / 2), top)
        return _onto(head, x.ravel(), (top + down * (bottom - top) * (opened > 0)).ravel(), 0.07)

    tongue = ramp(np.hypot(across / 0.42, (1 - down) / 0.5), 1.1, 0.85)
    colours = coat(coat(THROAT, TONGUE, tongue), INK, ramp(down, 0.88, 0.96)).reshape(-1, 3)
    quads = clay.grid_quads(ROWS, COLUMNS)[:, ::-1]
    mouth = add_painted(f"{name} mouth", opening(0.8, 0), quads, colours, material)
    mouth.visible_shadow = False
    mouth.shape_key_add(name="Basis")
    for shape, size in SHAPES.items():
        key = mouth.shape_key_add(name=shape, from_mix=False)
        key.data.foreach_set("co", METRES_PER_UNIT * opening(*size).ravel())
        key.value = 0
    return [_add_lips(head, np.vstack([(0, lips.nose_z), line]), material), mouth]


def key_mouth(rig: Any, voice: list[list[float]]) -> None:
    """From each frame's loudness and timbre. Lips move a frame before their sound is heard."""
    shapes = [_shape_for(*heard) for heard in voice[1:]] + [""]
    keys = bpy.data.objects[f"{rig.name} mouth"].data.shape_keys.key_blocks
    for name in SHAPES:
        for frame, shape in enumerate(shapes, 1):
            keys[name].value = shape == name
            keys[name].keyframe_insert("value", frame=frame)


def _shape_for(loudness: float, timbre_hz: float) -> str:
    if loudness < 0.12:
        return "s" if loudness > 0.02 and timbre_hz > HISS_HZ else ""
    if timbre_hz < ROUND_HZ:
        return "oo" if loudness < 0.7 else "oh"
    return ("s", "ee", "eh", "ah")[np.digitize(loudness, (0.28, 0.55, 0.9))]


def _smoothed(knots: tuple[tuple[float, float], ...]) -> Array:
    along = np.linspace(0, len(knots) - 1, 28)
    path = np.column_stack([np.interp(along, range(len(knots)), k) for k in np.transpose(knots)])
    for _ in range(12):
        path[1:-1] = (path[:-2] + 2 * path[1:-1] + path[2:]) / 4
    return path


def _onto(head: Shape, x: Array, z: Array, lift: float) -> Array:
    """The points that lie `lift` above the face, straight behind these places."""
    points = np.column_stack([x, np.full(len(x), -16.0), z])
    for _ in range(40):
        points[:, 1] = np.minimum(points[:, 1] + head(points) - lift, -3)
    return points


def _add_lips(head: Shape, line: Array, material: Any) -> Any:
    """Two strokes that run down from the nose and out into the cheeks."""
    path = _onto(head, line[:, 0], line[:, 1], 0.03)
    width = 0.12 * np.sqrt(ramp(np.linspace(0, 1, len(path)), 1.0, 0.85))
    left = clay.tube(path, width, np.array([0.0, 1.0, 0.0]))
    vertices, quads = left.reshape(-1, 3), clay.grid_quads(*left.shape[:2])
    both = np.concatenate([vertices, vertices * (-1, 1, 1)])
    quads = np.concatenate([quads, quads[:, ::-1] + len(vertices)])
    return add_painted("Lips", both, quads, INK, material)
