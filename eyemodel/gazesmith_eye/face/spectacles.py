"""Spectacles: a thin lens in its frame, which bends the view and mirrors the lamps.

Rays that leave one point and cross a thin lens seem to have left another. So the eye behind it is
seen by a camera in another place, and lit by lamps in other places, and its labels stay exact.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gazesmith_eye.anatomy import Side, Vector, as_vector
from gazesmith_eye.camera import Camera
from gazesmith_eye.pose import Array
from gazesmith_eye.textures.iris import eye_rng
from gazesmith_eye.tracer import Light

_CLEARANCE_MM = 2.0  # a camera or a lamp nearer the lens than this is behind it
# Of the lens's focal length. From further off, a camera's rays would converge on the eye.
_FURTHEST = 0.75
_TINTS = (1, 1, 1), (1, 0.5, 0.25), (1, 0.8, 0.45), (0.5, 0.6, 1), (1, 0.3, 0.3)


@dataclass(frozen=True)
class Spectacles:
    """One eye's lens, in the head frame. The ranges in `draw` are plausible, and not fits."""

    nasal: int
    power_d: float
    reflectance: float  # of each face
    centre_mm: Vector  # the optical centre
    tilt_deg: tuple[float, float]  # it faces toward the temple, and down
    half_size_mm: tuple[float, float]
    squareness: float  # 2 is an ellipse
    rim_mm: float
    albedo: Vector  # the frame's, whose first is also that in infrared
    base_d: float  # the power of the front face

    @staticmethod
    def draw(
        seed: int, side: Side, power_d: float, reflectance: float, slip_mm: Vector
    ) -> "Spectacles":
        rng, nasal = eye_rng(seed, None, "spectacles"), 1 if side == "right" else -1
        is_wire = rng.random() < 0.4
        tone = rng.uniform(0.15, 0.6) if is_wire else 0.02 + 0.3 * rng.random() ** 3
        return Spectacles(
            nasal,
            power_d,
            reflectance,
            centre_mm=as_vector(np.add((0, -1, rng.uniform(11, 14)), slip_mm)),
            tilt_deg=(rng.uniform(1, 7), rng.uniform(3, 12)),
            half_size_mm=(rng.uniform(23, 27), rng.uniform(14, 21)),
            squareness=rng.uniform(2.1, 4),
            rim_mm=rng.uniform(1, 1.8) if is_wire else rng.uniform(2.5, 5),
            albedo=as_vector(tone * np.array(_TINTS[rng.integers(len(_TINTS))])),
            base_d=max(6 + 0.5 * power_d + rng.uniform(-2, 0), 0.5),
        )

    @cached_property
    def axes(self) -> Array:
        """Rows: along the lens toward the nose, up it, and out of it."""
        aside, down = np.tan(np.radians(self.tilt_deg))
        out = np.array([-self.nasal * aside, -down, 1])
        across = np.array([self.nasal, 0, aside])
        axes = np.array([across, self.nasal * np.cross(out, across), out])
        return axes / np.linalg.norm(axes, axis=1, keepdims=True)

    def ahead_mm(self, place_mm: Vector) -> float:
        """How far a place is in front of the lens."""
        return float(np.subtract(place_mm, self.centre_mm) @ self.axes[2])

    def is_before(self, place_mm: Vector) -> bool:
        """Whether the lens's plane lies between the eye and this place."""
        return self.ahead_mm(place_mm) > _CLEARANCE_MM

    def weak_enough_for(self, places_mm: list[Vector]) -> "Spectacles":
        furthest_mm = max(_CLEARANCE_MM, *map(self.ahead_mm, places_mm))
        return replace(self, power_d=min(self.power_d, 1000 * _FURTHEST / furthest_mm))

    def camera_behind(self, camera: Camera) -> Camera:
        """The camera that sees with no lens what this one sees through it."""
        offset_mm = np.subtract(camera.position_mm, self.centre_mm)
        moved_mm = offset_mm * (self._magnification(camera.position_mm) - 1)
        warp = np.eye(3) - np.outer(offset_mm, self.axes[2]) * self.power_d / 1000
        warp /= np.linalg.norm(camera.axes[2] @ warp)  # so that depths stay in mm
        return replace(
            camera,
            position_mm=as_vector(camera.position_mm + moved_mm),
            target_mm=as_vector(camera.target_mm + moved_mm),
            warp=tuple(map(as_vector, warp)),
        )

    def lamp_behind(self, lamp: Light) -> Light:
        """As the eye sees it."""
        place_mm = lamp.position_mm
        on_lens_mm = self.crossing_mm(np.zeros(3), np.array(place_mm))
        if not self.is_before(place_mm) or self._beyond_mm(*on_lens_mm) > 0:
            return lamp
        size = self._magnification(place_mm)
        seen_mm = self.centre_mm + size * np.subtract(place_mm, self.centre_mm)
        return Light(as_vector(seen_mm), float(np.clip(size * lamp.radius_mm, 0.01, 10_000)))

    def mirrored_mm(self, place_mm: Vector, curvature_d: float) -> Array:
        """A place's image in a face of the lens."""
        ahead_mm = self.ahead_mm(place_mm)
        flat_mm = np.subtract(place_mm, self.centre_mm) - 2 * ahead_mm * self.axes[2]
        return self.centre_mm + flat_mm / (1 + curvature_d * ahead_mm / 1000)

    def across_frame(self, camera: Camera, pixels: Array) -> Array:
        """For pixels (..., 2): under 0 on the lens, from 0 to 1 on the frame, and more beyond."""
        return self.across(*self.crossing_mm(camera.position_mm, camera.directions(pixels)))

    def _magnification(self, place_mm: Vector) -> float:
        return 1 / (1 - self.power_d * self.ahead_mm(place_mm) / 1000)

    def crossing_mm(self, start_mm: Vector | Array, directions: Array) -> tuple[Array, Array]:
        """Where lines cross the lens's plane. One that leads away from it is far outside."""
        start, steps = np.subtract(start_mm, self.centre_mm) @ self.axes.T, directions @ self.axes.T
        reach = -start[..., 2] / steps[..., 2]
        reach = np.where(reach > 0, reach, 1e4)
        x, y = (np.nan_to_num(start[..., n] + reach * steps[..., n], nan=1e4) for n in (0, 1))
        return x, y

    def _beyond_mm(self, x_mm: Array, y_mm: Array) -> Array:
        """About the distance outside the lens's edge, which is cut away for the nose."""
        (wide_mm, tall_mm), power = self.half_size_mm, self.squareness
        x_mm, y_mm = x_mm + wide_mm - 23, y_mm + 0.3 * (tall_mm - 13)
        x_mm = x_mm * (1 - 0.1 * np.tanh(y_mm / tall_mm) * (1 + 0.6 * np.sign(x_mm)))
        size = (np.abs(x_mm / wide_mm) ** power + np.abs(y_mm / tall_mm) ** power) ** (1 / power)
        return np.hypot(x_mm, y_mm) * (1 - 1 / (size + 1e-9))

    def across(self, x_mm: Array, y_mm: Array) -> Array:
        """The bridge and the hinge are bars that run on from the rim."""
        across = self._beyond_mm(x_mm, y_mm) / self.rim_mm
        bar = 0.5 + np.abs(y_mm - 5 - 0.15 * (x_mm - 23).clip(0, 8)) / (self.rim_mm + 1)
        return np.minimum(across, np.maximum(bar, np.abs(x_mm) - 40))
