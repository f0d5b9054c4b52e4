"""How an eye is turned in the head. The head frame is the eye frame of the unturned eye."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gazesmith_eye.anatomy import MIN_PUPIL_RADIUS_MM, Anatomy
from gazesmith_eye.errors import EyeError, check_range

Array = NDArray[np.float64]
Numbers = float | Array


@dataclass(frozen=True)
class Pose:
    """The optical axis, the pupil and the lids. With arrays for fields, a batch of poses."""

    azimuth_deg: Numbers = 0.0  # toward +x
    elevation_deg: Numbers = 0.0  # toward +y
    torsion_deg: Numbers = 0.0  # from +x toward +y
    pupil_radius_mm: Numbers = 2.0  # of the hole in the iris; it looks about 1.14 times as large
    lid_closure: Numbers | None = None  # 0 is open, 1 is shut, None is an eye without lids

    def __post_init__(self) -> None:
        check_range("azimuth", self.azimuth_deg, -90, 90, "degrees")
        check_range("elevation", self.elevation_deg, -90, 90, "degrees")
        check_range("torsion", self.torsion_deg, -180, 180, "degrees")
        if self.lid_closure is not None:
            check_range("lid closure", self.lid_closure, 0, 1)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """The batch's shape: () for one pose."""
        shapes = [getattr(getattr(self, field.name), "shape", ()) for field in fields(self)]
        try:
            return np.broadcast_shapes(*shapes) if any(shapes) else ()
        except ValueError:
            raise EyeError(f"The poses' fields have shapes {shapes}. They must match.") from None

    def part(self, start: int, stop: int) -> "Pose":
        """A run of the poses of a batch, counted as if it were flat."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        for name, value in values.items():
            if np.ndim(value):
                values[name] = np.broadcast_to(value, self.shape).flat[start:stop]
        return Pose(**values)

    def check_fits(self, anatomy: Anatomy) -> None:
        widest_mm = anatomy.max_pupil_radius_mm
        check_range("pupil's radius", self.pupil_radius_mm, MIN_PUPIL_RADIUS_MM, widest_mm, "mm")

    def with_listing_torsion(self) -> "Pose":
        """Add the torsion of Listing's law, by which a real eye turns about an axis with no z."""
        azimuth, elevation = np.radians(self.azimuth_deg), np.radians(self.elevation_deg)
        listing_deg = -2 * np.degrees(np.arctan(np.tan(azimuth / 2) * np.tan(elevation / 2)))
        return replace(self, torsion_deg=(self.torsion_deg + listing_deg + 180) % 360 - 180)


def eye_to_head(anatomy: Anatomy, pose: Pose) -> tuple[Array, Array]:
    """`rotation` (..., 3, 3) and `shift_mm` (..., 3): a point p goes to rotation @ p + shift_mm.

    Fick order: torsion, then elevation about its own centre, then azimuth about another.
    """
    shape = pose.shape
    azimuth = _turn(pose.azimuth_deg, 2, 0, shape)
    elevation = _turn(pose.elevation_deg, 2, 1, shape)
    first, second = np.array(anatomy.elevation_centre_mm), np.array(anatomy.azimuth_centre_mm)
    gaze = azimuth @ elevation
    shift_mm = second + azimuth @ (first - second) - gaze @ first
    return gaze @ _turn(pose.torsion_deg, 0, 1, shape), shift_mm


def _turn(angle_deg: Numbers, start: int, toward: int, shape: tuple[int, ...]) -> Array:
    angle = np.radians(angle_deg, dtype=float)
    matrix = np.zeros((*shape, 3, 3))
    matrix[..., start, start] = matrix[..., toward, toward] = np.cos(angle)
    matrix[..., toward, start] = sine = np.sin(angle)
    matrix[..., start, toward] = -sine
    matrix[..., 3 - start - toward, 3 - start - toward] = 1
    return matrix


def angles_deg(direction: Array) -> Array:
    """The azimuth and elevation (..., 2) of directions (..., 3) in the head frame."""
    x, y, z = (direction[..., axis] for axis in range(3))
    return np.degrees(np.stack([np.arctan2(x, z), np.arctan2(y, np.hypot(x, z))], -1))


def cross(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    """`np.cross` of vectors laid out as (3, ...), in a tenth of its time."""
    (a, b, c), (x, y, z) = first, second
    return np.array([b * z - c * y, c * x - a * z, a * y - b * x])
