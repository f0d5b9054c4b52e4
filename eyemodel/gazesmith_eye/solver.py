"""Where the pupil, the iris and the glints appear, for batches of poses and without a picture."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from gazesmith_eye.anatomy import Anatomy
from gazesmith_eye.camera import Camera
from gazesmith_eye.jit import on_all_cores
from gazesmith_eye.pose import Array, Pose
from gazesmith_eye.rims import solve_poses
from gazesmith_eye.staging import check_lights, set_stage

_POSES_WORTH_A_THREAD = 32
_POSES_AT_ONCE = 8192  # so that the working memory stays small
_ROUND = np.linspace(0, 2 * np.pi, 32, endpoint=False)


@dataclass(frozen=True)
class Features:
    """In pixels, and NaN where the camera cannot see. Each starts with the shape of the poses.

    An ellipse is its centre's x and y, half lengths a ≥ b, and the long axis in degrees from +x
    toward +y, from 0 up to 180. It is fitted to what the camera would see with no lids in the way.
    """

    pupil: Array  # (..., 5)
    iris: Array  # (..., 5)
    glints: Array  # (..., lights, 2), as if the cornea's surface went on past the limbus
    glints_seen: NDArray[np.bool_]  # (..., lights): on the cornea, and between the lids


def solve(anatomy: Anatomy, pose: Pose, camera: Camera, lights_mm: ArrayLike = ()) -> Features:
    """`lights_mm` (lights, 3) are points in the head frame."""
    lights_mm = check_lights(lights_mm)
    shape, count, lights = pose.shape, math.prod(pose.shape), len(lights_mm)
    ellipses, glints = np.empty((count, 2, 5)), np.empty((count, lights, 2))
    seen = np.empty((count, lights), bool)
    for start in range(0, count, _POSES_AT_ONCE):
        stop = min(start + _POSES_AT_ONCE, count)
        part = pose if count <= _POSES_AT_ONCE else pose.part(start, stop)
        stage = set_stage(anatomy, part, camera, lights_mm)
        on_all_cores(
            solve_poses,
            (stop - start) // _POSES_WORTH_A_THREAD,
            stage.optics,
            stage.places_mm.reshape(-1, lights + 1, 3),
            (camera.projection @ stage.rotation).reshape(-1, 3, 3),
            stage.lids.reshape(-1, 2, 4),
            np.full(part.shape, part.pupil_radius_mm, dtype=float).ravel(),
            ellipses[start:stop],
            glints[start:stop],
            seen[start:stop],
        )
    if camera.distortion is not None:
        ellipses, glints = _distorted(camera, ellipses), camera.distorted(glints)
    pupil, iris = ellipses[:, 0].reshape(*shape, 5), ellipses[:, 1].reshape(*shape, 5)
    return Features(pupil, iris, glints.reshape(*shape, lights, 2), seen.reshape(*shape, lights))


def _distorted(camera: Camera, ellipses: Array) -> Array:
    """A lens makes an ellipse a little egg-shaped, so another is fitted to that."""
    x, y, a, b, deg = np.moveaxis(ellipses[..., None], -2, 0)
    rims = (
        x + 1j * y + np.exp(1j * np.radians(deg)) * (a * np.cos(_ROUND) + 1j * b * np.sin(_ROUND))
    )
    rims_px = camera.distorted(np.stack([rims.real, rims.imag], -1))
    fitted = np.full_like(ellipses, np.nan)
    for place in map(tuple, np.argwhere(np.isfinite(ellipses[..., 0]))):
        middle_px = rims_px[place].mean(axis=0)
        centre, (first, second), angle = cv2.fitEllipse((rims_px[place] - middle_px).astype("f4"))
        lengths = max(first, second) / 2, min(first, second) / 2
        fitted[place] = *(middle_px + centre), *lengths, (angle + 90 * (second > first)) % 180
    return fitted
