"""A puppet's eyeballs, lids and lashes. Lengths are in centimetres."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gazesmith.shots.scenes.demo import clay
from gazesmith.shots.scenes.demo.clay import ramp
from gazesmith.shots.scenes.demo.paint import BLUSH, INK, add_painted, coat, colour, matte
from gazesmith_blender.protocol.performance import Array

EYE_PAINTS = {"Pupil": colour("050508"), "Iris": colour("2f9c8f"), "White": colour("f6f1ea")}

# Each lash's angle from the middle of the lid towards the temple, in degrees, and its length.
LASHES = ((8, 0.15), (17, 0.21), (25, 0.27), (33, 0.33), (41, 0.38))


@dataclass(frozen=True)
class Eyes:
    left: Array  # its centre
    radius: float
    iris_radius: float  # in eyeball radii
    edges_deg: dict[str, float]  # of the upper and the lower lid, up from straight ahead
    skins: dict[str, Array]  # their colours
    has_lashes: bool

    @property
    def centres(self) -> dict[str, Array]:
        return {"L": self.left, "R": self.left * (-1, 1, 1)}


def add_eyes(eyes: Eyes, fur: Any) -> dict[str, list[Any]]:
    """Add the meshes, and return them by the name of the bone that moves them."""
    tears = matte("Tears", BLUSH, shine=0.7)
    # Solid mode shows a material's own colour, and not the paint.
    plain = [matte(f"Plain {name}", paint) for name, paint in EYE_PAINTS.items()]
    parts = {}
    for side, centre in eyes.centres.items():
        parts[f"eye.{side}"] = [_add_eyeball(eyes, side, plain)]
        for lid in eyes.edges_deg:
            parts[f"lid_{lid}.{side}"] = [_add_lid(eyes, lid, side, fur)]
        trims = [("lower", "Wet line", _wet_line(eyes), BLUSH * 0.5, tears)]
        if eyes.has_lashes:
            trims.append(("upper", "Lashes", _lashes(eyes, int(np.sign(centre[0]))), INK, fur))
        for lid, name, (points, quads), paint, material in trims:
            placed = centre + eyes.radius * points
            trim = add_painted(f"{name}.{side}", placed, quads, paint, material)
            parts[f"lid_{lid}.{side}"].append(trim)
    return parts


def _add_lid(eyes: Eyes, lid: str, side: str, material: Any) -> Any:
    """A shell that turns about the eye's horizontal axis, with a dark rim for lashes."""
    upper = lid == "upper"
    sign = 1 if upper else -1
    # The cross-section runs from under the rim, over it and away: degrees from the edge, and
    # height in eyeball radii. The upper lid lies above the lower one, so they can overlap.
    back_deg = np.array([1.5, 0, 0, 1, 3, 5, 6.5, 7.5, *np.linspace(12, 115, 22)])
    if upper:
        height = np.array([1.0, 1.035, 1.07, 1.1, 1.11, 1.1, 1.08, *[1.068] * 23])
        skin = coat(INK, eyes.skins[lid], ramp(back_deg, 6, 8))
    else:
        height = np.array([1.0, 1.015, 1.03, 1.042, *[1.048] * 26])
        skin = coat(eyes.skins["upper"] * 0.2, eyes.skins[lid], ramp(back_deg, 1, 4))
    yaw_deg = sign * np.linspace(-86, 86, 41)
    direction = _on_lid(eyes.edges_deg[lid] + sign * back_deg[:, None], yaw_deg)
    vertices = eyes.centres[side] + eyes.radius * height[:, None, None] * direction
    quads, colours = clay.grid_quads(*vertices.shape[:2]), np.repeat(skin, len(yaw_deg), axis=0)
    return add_painted(f"Lid {lid}.{side}", vertices.reshape(-1, 3), quads, colours, material)


def _on_lid(pitch_deg: Array | float, yaw_deg: Array | float) -> Array:
    """Unit vectors on a lid that turns about X: up from straight ahead, then towards +X."""
    pitch, yaw = np.radians(pitch_deg), np.radians(yaw_deg)
    axes = np.sin(yaw), -np.cos(yaw) * np.cos(pitch), np.cos(yaw) * np.sin(pitch)
    return np.stack(np.broadcast_arrays(*axes), axis=-1)


def _lashes(eyes: Eyes, outward: int) -> tuple[Array, Array]:
    """Vertices, in eye radii, and quads. `outward` is the sign of X towards the temple."""
    along = np.linspace(0, 1, 9)
    strands = []
    for yaw_deg, reach in LASHES:
        curl = reach * along**2
        sweep_deg = reach * along * (46 - 16 * along)
        pitch_deg = eyes.edges_deg["upper"] + 2.5 - 8 * reach * along + 40 * curl
        path = _on_lid(pitch_deg, outward * (yaw_deg + sweep_deg))
        path *= (1.08 + reach * along * (1 - 0.3 * along))[:, None]
        strands.append(clay.tube(path, 0.04 * (1 - along**1.4), _on_lid(0, 90)))
    quads = [clay.grid_quads(*s.shape[:2]) + index * s.size // 3 for index, s in enumerate(strands)]
    return np.reshape(strands, (-1, 3)), np.concatenate(quads)


def _wet_line(eyes: Eyes) -> tuple[Array, Array]:
    """The tears that stand between the lower lid and the eyeball."""
    edge_deg = eyes.edges_deg["lower"]
    path = 1.006 * _on_lid(edge_deg + 0.1, np.linspace(-80, 80, 41))
    tube = clay.tube(path, np.full(len(path), 0.022), _on_lid(edge_deg + 90, 0))
    return tube.reshape(-1, 3), clay.grid_quads(*tube.shape[:2])


def _add_eyeball(eyes: Eyes, side: str, materials: list[Any]) -> Any:
    """A plain ball that looks along -Y, for Replace Eyes to swap."""
    polar = np.r_[np.linspace(0, 1, 51), np.linspace(1.1, np.pi, 12)][:, None]
    around = np.linspace(0, 2 * np.pi, 49)
    across = np.sin(polar)
    axes = np.broadcast_arrays(across * np.sin(around), -np.cos(polar), across * np.cos(around))
    ball = np.stack(axes, axis=-1)
    out = np.repeat(np.minimum(polar[:, 0], np.pi / 2), len(around)) / np.arcsin(eyes.iris_radius)
    pupil, iris, white = EYE_PAINTS.values()
    colours = coat(coat(pupil, iris, ramp(out, 0.47, 0.5)), white, ramp(out, 0.98, 1.02))
    points = eyes.radius * ball.reshape(-1, 3) + eyes.centres[side]
    quads = clay.grid_quads(*ball.shape[:2])
    eye = add_painted(f"Eye.{side}", points, quads, colours, materials[0])
    for material in materials[1:]:
        eye.data.materials.append(material)
    slots = np.digitize(out[quads].mean(1), (0.485, 1.0)).astype(np.int32)
    eye.data.polygons.foreach_set("material_index", slots)
    return eye
