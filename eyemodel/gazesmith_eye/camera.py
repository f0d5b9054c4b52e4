"""A camera in the head frame. Pixels run right and down, and their centres are whole.

An ideal pixel is where a point would be seen if the lens had no distortion.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from gazesmith_eye.anatomy import INFRARED_NM, Vector
from gazesmith_eye.distortion import Distortion, Points
from gazesmith_eye.errors import EyeError, check_range
from gazesmith_eye.fields import bands
from gazesmith_eye.pose import Array, cross

MAX_SIZE_PX = 8192
MAX_DISTANCE_MM = 100_000

Bends = NDArray[np.float32] | None  # (H, 2, W): from each pixel to its ideal one, in x and y


@dataclass(frozen=True)
class Camera:
    """The defaults are the standard camera: infrared, 120 mm in front of the cornea's apex."""

    size_px: tuple[int, int] = (640, 480)  # width, height
    focal_px: float | tuple[float, float] = 2600.0  # or one each for x and y
    position_mm: Vector = (0.0, 0.0, 120.0)
    target_mm: Vector = (0.0, 0.0, 0.0)  # any point on the camera's axis
    up: Vector = (0.0, 1.0, 0.0)
    principal_px: tuple[float, float] | None = None  # None is (width / 2, height / 2)
    wavelength_nm: float = INFRARED_NM
    skew_px: float = 0.0  # the camera matrix's entry beside the first focal length
    distortion: Distortion | None = None
    warp: tuple[Vector, ...] | None = None  # the rows of what spectacles do to a direction

    def __post_init__(self) -> None:
        for name, size in zip(("width", "height"), self.size_px, strict=True):
            check_range(f"image's {name}", size, 1, MAX_SIZE_PX, "px")
            if not isinstance(size, int | np.integer):
                raise EyeError(f"The image's {name} is {size} px. It must be a whole number.")
        check_range("focal length", self.focal_px, 1, 1e7, "px")
        for name in ("position_mm", "target_mm", "up"):
            reach = MAX_DISTANCE_MM
            check_range(f"camera's {name.removesuffix('_mm')}", getattr(self, name), -reach, reach)
        check_range("principal point", self.centre_px, -1e5, 1e5, "px")
        check_range("wavelength", self.wavelength_nm, 400, 1000, "nm")
        _ = self.axes  # refuses a camera that has no direction

    @property
    def centre_px(self) -> tuple[float, float]:
        return self.principal_px or (self.size_px[0] / 2, self.size_px[1] / 2)

    @cached_property
    def axes(self) -> Array:
        """Rows: the image's right, the image's down, and the direction of view."""
        forward = np.subtract(self.target_mm, self.position_mm, dtype=float)
        right = cross(forward, np.array(self.up, float))
        if math.hypot(*right) <= 1e-9 * math.hypot(*forward) * math.hypot(*self.up):
            raise EyeError(
                f"The camera at {self.position_mm} cannot face {self.target_mm} with {self.up} as "
                "up. The target must be away from the camera, and not straight above or below it."
            )
        axes = np.array([right, cross(forward, right), forward])
        return axes / np.linalg.norm(axes, axis=1, keepdims=True)

    @cached_property
    def matrix(self) -> Array:
        """OpenCV's camera matrix."""
        focal_x, focal_y = np.broadcast_to(self.focal_px, 2)
        centre_x, centre_y = self.centre_px
        return np.array([[focal_x, self.skew_px, centre_x], [0, focal_y, centre_y], [0, 0, 1]])

    @cached_property
    def projection(self) -> Array:
        """Takes a direction in the head frame to its ideal (x, y, 1) in pixels, times its depth."""
        return self.matrix @ (self.axes if self.warp is None else self.axes @ self.warp)

    @cached_property
    def rays(self) -> Array:
        """Takes an ideal pixel's (x, y, 1) to its direction in the head, with a depth of 1."""
        return np.linalg.inv(self.projection)

    @cached_property
    def px_per_rad(self) -> float:
        """In the middle of the picture."""
        zoom = 1 if self.warp is None else math.sqrt(np.linalg.det(self.warp))
        return float(np.mean(self.focal_px)) * zoom

    @cached_property
    def px_per_mm(self) -> float:
        """At the eye."""
        return self.px_per_rad / float(np.linalg.norm(self.position_mm))

    @cached_property
    def bends(self) -> Bends:
        if self.distortion is None:
            return None
        lens = self.size_px, self.focal_px, self.centre_px, self.skew_px
        return _bends(*lens, self.distortion)

    def distorted(self, ideal_px: Array) -> Array:
        """(..., 2) pixels, from ideal ones."""
        if self.distortion is None:
            return ideal_px
        return self._to_px(self.distortion.apply(self._from_px(ideal_px)))

    def undistorted(self, pixels: Array) -> Array:
        """(..., 2) ideal pixels, which are NaN outside a fisheye's circle."""
        if self.distortion is None:
            return pixels
        return self._to_px(self.distortion.undo(self._from_px(pixels)))

    def directions(self, pixels: Array) -> Array:
        """(..., 3) in the head frame, from pixels (..., 2)."""
        return self.undistorted(pixels) @ self.rays[:, :2].T + self.rays[:, 2]

    def cropped(self, rows: slice, columns: slice) -> "Camera":
        centre_x, centre_y = self.centre_px
        part = replace(
            self,
            size_px=(columns.stop - columns.start, rows.stop - rows.start),
            principal_px=(centre_x - columns.start, centre_y - rows.start),
        )
        if self.bends is not None:  # they take longer to find than a picture to render
            vars(part)["bends"] = np.ascontiguousarray(self.bends[rows, :, columns])
        return part

    def _from_px(self, pixels: Array) -> Points:
        slopes = pixels.reshape(-1, 2) @ self._unscale[:, :2].T
        return (slopes.view(complex) + complex(*self._unscale[:, 2])).reshape(pixels.shape[:-1])

    def _to_px(self, points: Points) -> Array:
        scaled = np.ravel(points).view(float).reshape(-1, 2) @ self.matrix[:2, :2].T
        return (
            (scaled.view(complex) + complex(*self.centre_px)).view(float).reshape(*points.shape, 2)
        )

    @cached_property
    def _unscale(self) -> Array:
        return np.linalg.inv(self.matrix)[:2]


@lru_cache(2)
def _bends(
    size_px: tuple[int, int],
    focal_px: float | tuple[float, float],
    centre_px: tuple[float, float],
    skew_px: float,
    distortion: Distortion,
) -> Bends:
    lens = Camera(size_px, focal_px, principal_px=centre_px, skew_px=skew_px, distortion=distortion)
    bends = np.empty((size_px[1], 2, size_px[0]), np.float32)
    for rows in bands(size_px[1]):
        pixels = np.stack(np.meshgrid(np.arange(size_px[0]), np.arange(size_px[1])[rows]), -1)
        bends[rows] = (lens.undistorted(pixels) - pixels).transpose(0, 2, 1)
    return bends
