"""A lens's distortion, in OpenCV's two models. A point is x + iy, in units of the focal length.

A calibration's polynomial holds only where its chessboard was seen, and often folds back short of
the picture's corners. From there on the radius is carried on in proportion to the angle.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gazesmith_eye.errors import EyeError, check_range
from gazesmith_eye.pose import Array

Points = NDArray[np.complex128]

COUNTS = 4, 5, 8, 12, 14  # of k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4, τx, τy
_ANGLES = np.radians(np.linspace(0, 89, 4096))  # from the axis
_WIDEST_RAD = np.radians(75)  # beyond this only a fisheye's polynomial means anything
_FLATTEST, _STEEPEST = 0.1, 5.0  # slopes at which one has begun to fold, or to near a pole
_MOST_ROUNDS, _CLOSE = 20, 1e-6


@dataclass(frozen=True)
class Distortion:
    coefficients: tuple[float, ...]
    fisheye: bool = False  # as `cv2.fisheye` has it, with k1 to k4

    def __post_init__(self) -> None:
        count = len(self.coefficients)
        if count not in ((4,) if self.fisheye else COUNTS):
            wanted = "A fisheye has 4" if self.fisheye else "OpenCV has 4, 5, 8, 12 or 14"
            raise EyeError(f"There are {count} distortion coefficients. {wanted}.")
        check_range("distortion coefficient", self.coefficients, -1e7, 1e7)
        check_range("sensor's tilt", self._all[12:], -0.7, 0.7, "radians")

    @property
    def reach(self) -> float:
        """The radius in the picture out to which the polynomial holds."""
        return float(self._radii(np.array(self._last_rad)))

    def apply(self, ideal: Points) -> Points:
        """From where a pinhole would put each point."""
        square = ideal.real * ideal.real + ideal.imag * ideal.imag
        seen = ideal * self._gain(square) + self._decentring(ideal, square)
        return _transformed(self._tilt, seen) if self._all[12:].any() else seen

    def undo(self, seen: Points) -> Points:
        """NaN where no ray arrives."""
        level, radii = _transformed(np.linalg.inv(self._tilt), seen), self._radii(_ANGLES)
        aside: Points | complex = 0j
        for _ in range(_MOST_ROUNDS):
            radius = np.abs(level - aside) + 1e-12
            angle = np.interp(radius, radii, _ANGLES, right=np.nan)
            ideal = (level - aside) * (np.tan(angle) / radius)
            before, aside = aside, self._decentring(ideal, np.square(np.abs(ideal)))
            if not (np.abs(aside - before) > _CLOSE).any():
                break
        return ideal

    @cached_property
    def _all(self) -> Array:
        return np.pad(self.coefficients, (0, COUNTS[-1] - len(self.coefficients)))

    def _polynomial(self, square: Array) -> Array:
        """What a radius is multiplied by, from its square."""
        if self.fisheye:
            radius = np.sqrt(square + 1e-20)
            angle = np.arctan(radius)
            return angle / radius * np.polyval([*self.coefficients[::-1], 1], angle * angle)
        (k1, k2, _, _, k3, k4, k5, k6), r2 = self._all[:8], square
        gain = 1 + r2 * (k1 + r2 * (k2 + r2 * k3))
        return gain / (1 + r2 * (k4 + r2 * (k5 + r2 * k6))) if k4 or k5 or k6 else gain

    @cached_property
    def _last_rad(self) -> float:
        angles = _ANGLES if self.fisheye else _ANGLES[_ANGLES < _WIDEST_RAD]
        slopes = np.diff(np.tan(angles) * self._polynomial(np.tan(angles) ** 2)) / np.diff(angles)
        holds = (slopes > _FLATTEST) & (slopes * np.cos(angles[1:]) ** 2 < _STEEPEST)
        return float(angles[max(np.append(holds, False).argmin(), 1)])

    def _gain(self, square: Array) -> Array:
        last = math.tan(self._last_rad)
        gain = np.array(self._polynomial(np.minimum(square, last * last)))
        beyond = np.sqrt(np.asarray(square)[past := square > last * last])
        gain[past] *= last / beyond * np.arctan(beyond) / self._last_rad
        return gain

    def _radii(self, angles: Array) -> Array:
        return np.tan(angles) * self._gain(np.tan(angles) ** 2)

    def _decentring(self, ideal: Points, square: Array) -> Points | complex:
        """The tangential and thin-prism terms."""
        (p1, p2), (s1, s2, s3, s4) = self._all[2:4], self._all[8:12]
        if self.fisheye or not any((p1, p2, s1, s2, s3, s4)):
            return 0j
        r2 = np.minimum(square, math.tan(self._last_rad) ** 2)
        prism = complex(s1, s3) + complex(s2, s4) * r2
        turned = complex(p2, -p1) * ideal * ideal * (1 / (square + 1e-20))
        return r2 * (2 * complex(p2, p1) + prism + turned)

    @cached_property
    def _tilt(self) -> Array:
        """Onto a sensor that is not square to the axis."""
        (cos_x, cos_y), (sin_x, sin_y) = np.cos(self._all[12:]), np.sin(self._all[12:])
        return np.array(
            [[cos_x, 0, 0], [-sin_x * sin_y, cos_y, 0], [sin_y, -cos_y * sin_x, cos_y * cos_x]]
        )


def _transformed(homography: Array, points: Points) -> Points:
    x, y, depth = (a * points.real + b * points.imag + c for a, b, c in homography)
    return (x + 1j * y) / np.maximum(depth, 1e-3)
