"""What spectacles add to a picture: their frame, its shadow, and their reflections."""

import cmath
import math
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from gazesmith_eye.camera import Camera
from gazesmith_eye.face.spectacles import Spectacles
from gazesmith_eye.face.visibility import Lighting, project
from gazesmith_eye.fields import Field, ramp
from gazesmith_eye.pose import Array

_INDEX = 1.55
_GRID_PX = 8  # the outline is smooth, so it is worked out this coarsely
_HAZE, _HAZE_REACH = 0.035, 8  # of a reflection's brightness, and in its radii
_OBLIQUITY = 0.75  # a mirror that is met aslant draws a lamp out
_COATING = 0.55, 1.0, 0.8  # its reflections are green


class Overlay:
    """What spectacles put in front of one camera's picture."""

    def __init__(self, spectacles: Spectacles, camera: Camera, lighting: Lighting) -> None:
        """The camera and the lamps are the real ones."""
        self.spectacles, self.camera, self.lighting = spectacles, camera, lighting
        x, y = (
            (np.arange(-1, size // _GRID_PX + 2) + 0.5) * _GRID_PX - 0.5 for size in camera.size_px
        )
        self._rays = camera.directions(np.stack(np.meshgrid(x, y), -1))
        self._on_lens_mm = spectacles.crossing_mm(camera.position_mm, self._rays)
        self._coarse = spectacles.across(*self._on_lens_mm)
        self.shows_frame = bool(self._coarse.max() > -0.3)
        self.shows_beyond = bool(self._coarse.max() > 0.5)

    @cached_property
    def across(self) -> Field:
        """(H, W), as `Spectacles.across_frame` gives it."""
        return self._enlarged(self._coarse.clip(-30, 30))

    def cover(self, light: Field, blur_px: float) -> None:
        """Draw on `light`, in which all is sharp that is less blurred than `blur_px`."""
        worn, channels = self.spectacles, light.shape[2]
        mirrored = self._reflections(blur_px)[..., None] * (_COATING if channels == 3 else (1,))
        if not self.shows_frame:
            light *= self._enlarged((1 - 2 * worn.reflectance) * self._unshaded())[..., None]
            light += mirrored
            return
        px_per_mm = float(np.mean(self.camera.focal_px)) / worn.ahead_mm(self.camera.position_mm)
        soft = max(2.5 * blur_px, 1) / (worn.rim_mm * px_per_mm)
        within, beyond = ramp(self.across, soft, -soft), ramp(self.across, 1 - soft, 1 + soft)
        clear = (1 - 2 * worn.reflectance) * within + beyond
        light *= (clear * self._enlarged(self._unshaded()))[..., None]
        light += mirrored * within[..., None]
        near = np.nonzero(np.abs(self.across - 0.25) < 0.75 + soft)
        share = np.asarray((1 - within[near]) * (1 - beyond[near]), np.float32)
        light[near] += self._frame(near, soft, share, channels)

    def _frame(
        self, near: tuple[NDArray[np.intp], ...], soft: float, share: Field, channels: int
    ) -> Field:
        """A rounded rim, with a streak where it faces the light and a lens's ground edge inside."""
        across, (x_mm, y_mm) = self.across[near], self._on_lens_mm
        toward = self.spectacles.axes[:2] @ self.lighting.main_direction
        facing = (toward[0] * x_mm + toward[1] * y_mm) / (np.hypot(x_mm, y_mm) + 1e-9)
        facing = self._enlarged(facing)[near]
        gleam = self._enlarged(np.sin(0.17 * x_mm + 0.11 * y_mm + self.spectacles.rim_mm * 9))[near]
        width = 0.09 + 0.5 * soft
        streak = np.exp(-np.square((across - 0.5 - 0.4 * facing) / width)) * (0.09 / width)
        rounded = 0.35 + 0.65 * np.sqrt((1 - np.square(2 * across - 1 - facing)).clip(0))
        albedo = np.array(self.spectacles.albedo[:channels], np.float32)
        shine = 0.015 + (0.1 + albedo[0]) * streak * np.square(0.6 + 0.5 * gleam)
        edge = 0.05 * ramp(across, -0.5, -0.1) * ramp(across, 0.1, -0.1)
        return share[:, None] * (rounded[:, None] * albedo + shine[:, None]) + edge[:, None]

    def _unshaded(self) -> Array:
        """The share of the light that gets past the frame, to a plane at the face's depth."""
        worn, start_mm = self.spectacles, np.array(self.camera.position_mm)
        face_mm = start_mm - self._rays * start_mm[2] / np.minimum(self._rays[..., 2:], -0.05)
        lamps = [lamp for lamp in self.lighting.lights if worn.is_before(lamp.position_mm)]
        clear = np.ones_like(self._coarse)
        for lamp in lamps if len(lamps) <= 2 else ():  # more fill in each other's shadows
            across = worn.across(*worn.crossing_mm(face_mm, lamp.position_mm - face_mm))
            spread = 0.5 + (1 + 12 * lamp.radius_mm / worn.ahead_mm(lamp.position_mm)) / worn.rim_mm
            clear -= (
                self.lighting.share * 0.45 / spread * np.exp(-np.square((across - 0.5) / spread))
            )
        return clear

    def _reflections(self, blur_px: float) -> Field:
        """Each face is a curved mirror. The back one is seen through the front."""
        worn, lighting = self.spectacles, self.lighting
        front, back = (power / (_INDEX - 1) for power in (worn.base_d, worn.base_d - worn.power_d))
        room = worn.reflectance * lighting.ambient
        mirrored = np.full(self.camera.size_px[::-1], room, np.float32)
        eye_x, eye_y, _ = project(self.camera, np.zeros(3)).tolist()
        lamps = list(zip(lighting.lights, lighting.table[:, 4], lighting.directions, strict=True))
        for curvature_d in (2 * front, 2 * _INDEX * back - 2 * (_INDEX - 1) * front):
            images_mm = [worn.mirrored_mm(lamp.position_mm, curvature_d) for lamp, *_ in lamps]
            images = project(self.camera, np.reshape(images_mm, (-1, 3))).tolist()
            for (lamp, strength, direction), (x, y, nearness) in zip(lamps, images, strict=True):
                size = 1 / (1 + curvature_d * worn.ahead_mm(lamp.position_mm) / 1000)
                if worn.is_before(lamp.position_mm) and nearness:
                    radius_px = (
                        abs(size) * lamp.radius_mm * nearness * np.mean(self.camera.focal_px)
                    )
                    arm_px = cmath.rect(radius_px, math.atan2(y - eye_y, x - eye_x))
                    # A lamp is aimed at the eye, and is dimmer toward the camera's image.
                    toward = worn.mirrored_mm(self.camera.position_mm, 0) - lamp.position_mm
                    aim = max(-toward @ direction / np.linalg.norm(toward), 0)
                    light = (
                        worn.reflectance * strength / lamp.radius_mm**2 * aim ** (2 * lighting.beam)
                    )
                    _add_spot(mirrored, complex(x, y), arm_px, blur_px, float(light))
        return mirrored

    def _enlarged(self, coarse: Array) -> Field:
        (width, height), zoom = self.camera.size_px, _GRID_PX
        fine = cv2.resize(coarse.astype(np.float32), None, fx=zoom, fy=zoom)
        return np.asarray(fine[zoom : zoom + height, zoom : zoom + width], np.float32)


def _add_spot(
    plane: Field, centre_px: complex, arm_px: complex, blur_px: float, light: float
) -> None:
    """A soft oval, in the haze that smudges scatter round it. `arm_px` is half its long axis."""
    wide_px = math.hypot(abs(arm_px), 2 * blur_px + 1)
    reach_px = _HAZE_REACH * wide_px * _OBLIQUITY
    rows, columns = (
        np.arange(max(int(centre - reach_px), 0), min(int(centre + reach_px) + 1, size), dtype="f4")
        for centre, size in zip((centre_px.imag, centre_px.real), plane.shape, strict=True)
    )
    if len(rows) and len(columns):
        x, y, way = columns - centre_px.real, rows[:, None] - centre_px.imag, arm_px / abs(arm_px)
        along, aside = x * way.real + y * way.imag, (y * way.real - x * way.imag) / _OBLIQUITY
        away2 = (along * along + aside * aside) / wide_px**2
        haze = (1 / (1 + away2) - 1 / (1 + (_HAZE_REACH * _OBLIQUITY) ** 2)).clip(0)
        spot = np.square(ramp(away2, 1.6, -0.4)) + _HAZE * haze
        top, left = int(rows[0]), int(columns[0])
        plane[top : top + len(rows), left : left + len(columns)] += spot * (
            light * abs(arm_px) ** 2 / wide_px**2
        )
