"""Pictures of an eye, by following each pixel's ray backward through the cornea."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gazesmith_eye.anatomy import Anatomy, Vector
from gazesmith_eye.camera import Bends, Camera
from gazesmith_eye.errors import EyeError, check_range
from gazesmith_eye.jit import on_all_cores
from gazesmith_eye.pose import Array, Pose
from gazesmith_eye.scanlines import (
    BACKGROUND,
    IRIS,
    PUPIL,
    SCLERA,
    Image,
    Labels,
    label_rows,
    surface_rows,
)
from gazesmith_eye.staging import Stage, check_lights, set_stage

__all__ = ["BACKGROUND", "IRIS", "PUPIL", "SCLERA", "Light", "View", "trace", "trace_labels"]

_PIXELS_WORTH_A_THREAD = 40_000


@dataclass(frozen=True)
class Light:
    """A glowing ball, in the head frame."""

    position_mm: Vector
    radius_mm: float = 4.0

    def __post_init__(self) -> None:
        check_range("light's radius", self.radius_mm, 0.01, 10_000, "mm")


@dataclass(frozen=True)
class View:
    """What each pixel sees. Depth, normals and points are of the eye's outer surface."""

    labels: Labels  # (H, W); the lids count as background
    depth_mm: Image  # (H, W) along the camera's axis; infinite on the background
    normals: Image  # (H, W, 3) in the head frame; zero on the background
    points_mm: Image  # (H, W, 3) in the eye frame, so they turn with the eye; zero likewise
    iris_radial: Image  # (H, W) 0 at the pupil's rim, 1 at the iris's; NaN off the cornea
    iris_angle_rad: Image  # (H, W) from the eye frame's +x toward +y; NaN off the cornea
    glints: Image  # (H, W) from 0 to 1: the lights, mirrored in the wet surface


def trace_labels(anatomy: Anatomy, pose: Pose, camera: Camera) -> Labels:
    """The labels of `trace` alone, many times sooner."""
    stage = set_stage(anatomy, _one(pose), camera)
    labels = np.empty(camera.size_px[::-1], np.uint8)
    on_all_cores(label_rows, _shares(labels), *_scene(stage, pose, camera), labels)
    return labels


def trace(anatomy: Anatomy, pose: Pose, camera: Camera, lights: Sequence[Light] = ()) -> View:
    lights_mm = check_lights([light.position_mm for light in lights])
    stage = set_stage(anatomy, _one(pose), camera, lights_mm)
    balls = np.column_stack([stage.places_mm[1:], [light.radius_mm for light in lights]])
    labels = np.empty(camera.size_px[::-1], np.uint8)
    depth_mm, radial, angle_rad, glints = images = tuple(np.empty((4, *labels.shape), np.float32))
    normals, points_mm = vectors = tuple(np.empty((2, *labels.shape, 3), np.float32))
    scene = _scene(stage, pose, camera)
    on_all_cores(
        surface_rows, _shares(labels), *scene, labels, stage.rotation, balls, images, vectors
    )
    return View(labels, depth_mm, normals, points_mm, radial, angle_rad, glints)


def _one(pose: Pose) -> Pose:
    if pose.shape:
        raise EyeError(f"The poses have shape {pose.shape}. A picture is of one pose.")
    return pose


def _scene(stage: Stage, pose: Pose, camera: Camera) -> tuple[Array, Array, Bends, Array, float]:
    view = np.concatenate([stage.places_mm[:1], camera.rays.T @ stage.rotation])
    return stage.optics, view, camera.bends, stage.lids, float(pose.pupil_radius_mm)


def _shares(labels: Labels) -> int:
    return labels.size // _PIXELS_WORTH_A_THREAD
