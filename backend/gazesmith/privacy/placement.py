"""Where the stranger's head is before the camera, and how that follows a slip or a cut.

The eyeball goes where the real one was, so that the same gaze puts the pupil on the same pixels.
The head is then turned about it, partly as the real one seems to be and partly by the seed.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from gazesmith.capture.detector import assumed_focal_px
from gazesmith.privacy.sighting import Sighting
from gazesmith_eye.anatomy import Anatomy, as_vector
from gazesmith_eye.camera import Camera
from gazesmith_eye.pose import Array, Pose, angles_deg, eye_to_head
from gazesmith_eye.textures.iris import eye_rng

PUPIL_MM = np.array([0, 0, -3.15])  # where the pupil seems to be, through the cornea
_TO_CENTRE_MM, _BALL_MM = 10.0, 11.0  # from there to the eyeball's centre, and out to the lids
_FURTHEST_TURN = np.sin(np.radians([38, 32]))  # sideways, and up or down: more hides the eye
_OWN_TURN_DEG = 10.0, 6.0, 7.0  # the most that the seed adds: sideways, up, and as a roll
_OWN_ZOOM = 0.25  # as a logarithm
_ROOM_MM = 8.0  # from the middle of the eye to the frame, so that the pupil stays in view
_SIDEWAYS = 0.35  # a sureness
_DISTANCE_MM = 40.0, 50_000.0
# One frame's pose wavers, so the head stays put until the eyeball seems this far from its place:
# in the median of the last frames, or in any one.
_SLIP_MM, _JOLT_MM, _RECENT = 1.2, 3.0, 7
_CUT_MM, _CUT_ZOOM = 7.0, 0.25
CUT_FRAMES = 3
_POSE_ODDS = np.array([1, 0.7])  # of the likelier pose, and of its mirror
_CROPPED = 1.5  # where the frame cuts the opening, its middle moves less than the head
_SLIP_ZOOM = 1.15
_SURE = 0.5  # a confidence


@dataclass(frozen=True)
class Placement:
    """Its vectors are a `Sighting`'s, from the lens."""

    size_px: tuple[int, int]
    turn: Array  # (3, 3): the head's axes are its columns
    origin_mm: Array  # of the head frame
    middle_px: Array  # of the real opening, when the head was first placed

    @classmethod
    def of(
        cls, seed: int, anatomy: Anatomy, sightings: Sequence[Sighting], roll_rad: float
    ) -> "Placement":
        choices = _true_poses(anatomy, sightings)
        chosen = list(zip(sightings, choices, strict=True))
        forward = np.median([_forward(each, each.axes[choice]) for each, choice in chosen], axis=0)
        turn = _head_turn(seed, anatomy.nasal, forward, roll_rad)
        origins_mm = [_origins_mm(anatomy, turn, each)[choice] for each, choice in chosen]
        middle_px = np.median([each.middle_px for each in sightings], axis=0)
        return cls(sightings[0].size_px, turn, np.median(origins_mm, axis=0), middle_px)

    @classmethod
    def guess(
        cls,
        seed: int,
        anatomy: Anatomy,
        size_px: tuple[int, int],
        middle_px: Array,
        roll_rad: float,
    ) -> "Placement":
        """For an eye that has not been seen open."""
        turn = _head_turn(seed, anatomy.nasal, np.zeros(2), roll_rad)
        distance_mm = assumed_focal_px(*size_px) * 38 / max(size_px)  # a frame that many mm long
        return cls(size_px, turn, _on_ray_mm(size_px, middle_px, distance_mm), middle_px)

    def framed_by(self, seed: int, nasal: int) -> "Placement":
        """Turned as it was, but with a size and a place in the picture that the seed chooses."""
        rng = eye_rng(seed, None, "framing")
        px_per_mm = self.px_per_mm * np.exp(rng.uniform(-_OWN_ZOOM, _OWN_ZOOM))
        px_per_mm = min(px_per_mm, min(self.size_px) / (2 * _ROOM_MM))
        half_px = np.divide(self.size_px, 2)
        play_px = np.minimum(half_px - _ROOM_MM * px_per_mm, 0.4 * half_px)
        middle_px = half_px + play_px * rng.uniform(-1, 1, 2) * (nasal, 1)
        depth_mm = max(assumed_focal_px(*self.size_px) / px_per_mm, _DISTANCE_MM[0])
        origin_mm = _on_ray_mm(self.size_px, middle_px, depth_mm) - self.turn @ PUPIL_MM
        return replace(self, origin_mm=origin_mm, middle_px=middle_px)

    def gap_mm(self, sighting: Sighting) -> float:
        """Between the real lids, through the pupil."""
        return float(sighting.lids_px(self.up_rad).sum()) / self.px_per_mm

    @cached_property
    def camera(self) -> Camera:
        position_mm = -self.origin_mm @ self.turn
        return Camera(
            self.size_px,
            assumed_focal_px(*self.size_px),
            as_vector(position_mm),
            as_vector(position_mm + self.origin_mm[2] * self.turn[2]),
            as_vector(self.turn[1]),
        )

    @property
    def px_per_mm(self) -> float:
        return assumed_focal_px(*self.size_px) / float(3 - self.origin_mm[2])

    @property
    def up_rad(self) -> float:
        """The way to the forehead, anticlockwise from the picture's right."""
        return float(np.arctan2(self.turn[1, 1], self.turn[0, 1]))


class Follower:
    """Holds a placement still through a video, until the camera or the head really moves."""

    def __init__(self, anatomy: Anatomy, placement: Placement) -> None:
        self.placement = self._first = placement
        self._anatomy = anatomy
        self._origins_mm: deque[Array] = deque([placement.origin_mm] * _RECENT, _RECENT)
        self._before_mm, self._strays = placement.origin_mm, 0

    def follow(self, sighting: Sighting) -> bool:
        """Whether there has been a cut, after which the head must be placed afresh."""
        held_mm, origin_mm = self.placement.origin_mm, self._seen_origin_mm(sighting)
        if sighting.confidence >= _SURE:
            self._origins_mm.append(origin_mm)
            before_mm = self._before_mm = self._before_mm if self._strays else held_mm
            jump_mm = np.linalg.norm(_at_depth(origin_mm, before_mm[2]) - before_mm)
            strays = jump_mm > _CUT_MM or abs(np.log(origin_mm[2] / before_mm[2])) > _CUT_ZOOM
            self._strays = self._strays + 1 if strays else 0
        usual_mm = np.median(self._origins_mm, axis=0)
        depth_mm = np.clip(held_mm[2], usual_mm[2] * _SLIP_ZOOM, usual_mm[2] / _SLIP_ZOOM)
        moved_mm = _at_depth(held_mm, depth_mm)
        for seen_mm, slack_mm in ((usual_mm, _SLIP_MM), (origin_mm, _JOLT_MM)):
            away_mm = _at_depth(seen_mm, depth_mm) - moved_mm
            moved_mm += away_mm * max(1 - slack_mm / (float(np.linalg.norm(away_mm)) + 1e-9), 0)
        if not np.allclose(moved_mm, held_mm):
            self.placement = replace(self.placement, origin_mm=moved_mm)
        return self._strays >= CUT_FRAMES

    def _seen_origin_mm(self, sighting: Sighting) -> Array:
        """Poses err and lids follow the gaze, so a move counts only as far as both show it."""
        first = self._first
        depth_mm = first.origin_mm[2]
        lids_mm = np.subtract(
            *(_on_ray_mm(first.size_px, each.middle_px, -depth_mm) for each in (sighting, first))
        )
        origins_mm = _origins_mm(self._anatomy, first.turn, sighting)
        moves_mm = _at_depth(origins_mm, depth_mm) - first.origin_mm
        nearer = np.linalg.norm(moves_mm - lids_mm, axis=1).argmin()
        moved_mm = np.median([moves_mm[nearer], _CROPPED * lids_mm, np.zeros(3)], axis=0)
        return _at_depth(first.origin_mm + moved_mm, origins_mm[nearer, 2])


def roll_of(tilt: complex) -> float:
    """Most of the opening's tilt is the camera's, and the rest is the person's own slant."""
    angle_rad = float(np.angle(tilt)) / 2
    quarter_rad = np.pi / 2 * round(angle_rad / (np.pi / 2)) if abs(tilt) > _SIDEWAYS else 0.0
    return quarter_rad + 0.8 * abs(tilt) * (angle_rad - quarter_rad)


def _forward(sighting: Sighting, axis: Array) -> Array:
    """The x and y of the way that the head faces: eyes look that way, and the lids part there."""
    px_per_mm = assumed_focal_px(*sighting.size_px) / sighting.distance_mm
    to_middle_mm = (sighting.middle_px - sighting.pupil[:2]) * (1, -1) / px_per_mm
    return (_TO_CENTRE_MM * axis[:2] + 0.6 * to_middle_mm) / _BALL_MM


def _head_turn(seed: int, nasal: int, forward: Array, roll_rad: float) -> Array:
    """A pair's two heads are turned as each other's mirror."""
    own_deg = eye_rng(seed, None, "head").uniform(-1, 1, 3) * _OWN_TURN_DEG * (nasal, 1, nasal)
    roll = _rotation(np.array([0, 0, roll_rad + np.radians(own_deg[2])]))
    x, y = forward @ roll[:2, :2] + np.radians(own_deg[:2])
    x, y = np.array([x, y]) / max(float(np.linalg.norm([x, y] / _FURTHEST_TURN)), 1)
    sine = np.hypot(x, y) + 1e-9
    return roll @ _rotation(np.array([-y, x, 0]) * np.arcsin(sine) / sine)


def _origins_mm(anatomy: Anatomy, turn: Array, sighting: Sighting) -> Array:
    """(2, 3): the head's place if the eye has either of its two poses."""
    depth_mm = float(np.clip(sighting.distance_mm, *_DISTANCE_MM)) - PUPIL_MM[2]
    rotation, shift_mm = eye_to_head(
        anatomy, Pose(*angles_deg(sighting.axes @ turn).clip(-80, 80).T)
    )
    pupil_mm = _on_ray_mm(sighting.size_px, sighting.pupil[:2], depth_mm)
    return pupil_mm - (shift_mm + rotation @ PUPIL_MM) @ turn.T


def _true_poses(anatomy: Anatomy, sightings: Sequence[Sighting]) -> list[int]:
    """Which of each two. The true poses agree on the eyeball's place, and the mirrored scatter."""
    origins_mm = np.array([_origins_mm(anatomy, np.eye(3), each) for each in sightings])
    origins_mm = _at_depth(origins_mm, np.median(origins_mm[..., 2]))
    apart_mm = np.linalg.norm(origins_mm - origins_mm.reshape(-1, 1, 1, 3), axis=-1)
    support = (_POSE_ODDS / (1 + np.square(apart_mm / _SLIP_MM))).max(axis=2)
    best = (support @ [1 / (each.error_deg + 2) for each in sightings]).argmax()
    return list(apart_mm[best].argmin(axis=1))


def _on_ray_mm(size_px: tuple[int, int], place_px: Array, depth_mm: float) -> Array:
    x, y = (place_px - np.divide(size_px, 2)) / assumed_focal_px(*size_px)
    return depth_mm * np.array([x, -y, -1])


def _at_depth(points_mm: Array, z_mm: float) -> Array:
    return points_mm * z_mm / points_mm[..., 2:]


def _rotation(vector_rad: Array) -> Array:
    return np.asarray(cv2.Rodrigues(vector_rad)[0], float)
