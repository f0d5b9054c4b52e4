"""All that full mode learns of the eye in a frame: its glints, a few numbers, and no outline.

Vectors have x to the picture's right, y up and z toward the camera. Pixels run right and down.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from gazesmith.capture.measurement import Ellipse, EyePose, Measurement
from gazesmith.media.filters import Plane
from gazesmith.privacy.glints import Glint
from gazesmith_eye.pose import Array

_WAYS_RAD = np.linspace(0, 2 * np.pi, 24, endpoint=False)  # anticlockwise from the right
_REACH = np.linspace(-1, 3, 161)  # in iris radii from the pupil's centre
_ELONGATED = 1.2, 1.7  # an opening's length over its height: its tilt tells nothing, and tells all


@dataclass(frozen=True)
class Sighting:
    """Of an open eye."""

    size_px: tuple[int, int]
    pupil: Ellipse
    glints: tuple[Glint, ...]
    confidence: float
    axes: Array  # (2, 3): the optical axis, and its less likely mirror
    error_deg: float  # of that axis
    distance_mm: float  # to the cornea, through the lens that the detector assumes
    middle_px: Array  # of the opening
    tilt: complex  # twice the opening's angle, anticlockwise; shorter if it is less sure
    room_px: Array  # from the pupil's centre to the lids, each way; negative if they hide it

    @classmethod
    def of(cls, eye: Measurement, glints: Sequence[Glint] = ()) -> "Sighting":
        assert eye.pupil is not None and eye.iris is not None and eye.pose is not None
        height, width = eye.labels.shape
        axes = np.array([_axis(pose) for pose in (eye.pose, eye.mirrored_pose or eye.pose)])
        return cls(
            (width, height),
            eye.pupil,
            tuple(glints),
            eye.confidence,
            axes,
            eye.pose_error_deg or 0.0,
            eye.pose.distance_mm,
            *middle_and_tilt(eye.opening, float(eye.iris[2])),
            _room_px(eye.opening, eye.pupil[:2], float(eye.iris[2])),
        )

    def lids_px(self, up_rad: float) -> Array:
        """How far the upper lid is above the pupil's centre, and the lower one below it."""
        return np.interp([up_rad, up_rad + np.pi], _WAYS_RAD, self.room_px, period=2 * np.pi)


def middle_and_tilt(opening: Plane, iris_radius_px: float) -> tuple[Array, complex]:
    step = max(int(iris_radius_px / 24), 1)
    mask = opening[::step, ::step] > 0.5
    moments = cv2.moments(mask.astype(np.uint8), binaryImage=True)
    if moments["m00"] < 4:
        return np.array(opening.shape[::-1]) / 2, 0j
    middle_px = step * np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    lean = complex(moments["mu20"] - moments["mu02"], -2 * moments["mu11"])
    spread = moments["mu20"] + moments["mu02"]
    elongation = np.sqrt((spread + abs(lean)) / max(spread - abs(lean), 1e-6))
    # A frame that cuts off both corners leaves a shape that is the frame's own.
    is_cropped = lean.real < 0 and mask[:, 0].any() and mask[:, -1].any()
    sureness = 0 if is_cropped else np.interp(elongation, _ELONGATED, (0, 1))
    return middle_px, complex(sureness * lean / (abs(lean) + 1e-9))


def _axis(pose: EyePose) -> Array:
    azimuth, elevation = np.radians([pose.azimuth_deg, pose.elevation_deg])
    level = np.cos(elevation)
    return np.array([np.sin(azimuth) * level, np.sin(elevation), np.cos(azimuth) * level])


def _room_px(opening: Plane, centre_px: Array, iris_radius_px: float) -> Array:
    """Along each line, where the opening last ends. Past the frame it is as at the frame's edge."""
    reach_px = iris_radius_px * _REACH
    x = (centre_px[0] + np.outer(np.cos(_WAYS_RAD), reach_px)).astype(np.float32)
    y = (centre_px[1] - np.outer(np.sin(_WAYS_RAD), reach_px)).astype(np.float32)
    seen = cv2.remap(opening, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    begun = np.maximum.accumulate(seen > 0.5, axis=1)
    before = (~begun).sum(axis=1) * begun[:, -1]
    return reach_px[0] + (before + (seen * begun).sum(axis=1) - 0.5) * (reach_px[1] - reach_px[0])
