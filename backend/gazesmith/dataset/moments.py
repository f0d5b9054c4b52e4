"""What a person's eyes are doing when a picture is taken, and the draws that decide it.

Randomness is keyed by what it is for, so that no item depends on those made before it.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from gazesmith.dataset.config import Config
from gazesmith.dataset.sections import Span
from gazesmith_eye.anatomy import Anatomy
from gazesmith_eye.face.surface import MIDLINE_MM
from gazesmith_eye.pose import Array, Pose, angles_deg, eye_to_head

REACH_SD = 2.5

_SHUT_SHARE = 0.2  # of the stills that are caught in a blink
_TOP_SPEED_DEG_S, _MAIN_SEQUENCE_DEG = 550.0, 9.0  # a saccade's peak nears this, over this size
_LID_PER_S = 14.0, -7.0, -7.0  # at its quickest: a lid opens for twice as long as it shuts


def keyed(seed: int, purpose: str, index: int = 0) -> np.random.Generator:
    return np.random.default_rng([seed, index, *purpose.encode()])


def within(random: np.random.Generator, span: Span) -> float:
    return float(random.uniform(*span))


@lru_cache(16)
def in_session(seed: int, purpose: str, session: int, span: Span) -> float:
    return within(keyed(seed, purpose, session), span)


def scores(random: np.random.Generator, *shape: int) -> Array:
    """Standard normal draws, without the far tails."""
    return random.standard_normal(shape).clip(-REACH_SD, REACH_SD)


@dataclass(frozen=True)
class Moment:
    gaze_deg: tuple[float, float]  # from between the eyes: to the looker's right, and up
    distance_mm: float
    pupil_mm: float
    closure: float
    drift: Array  # (2, 3): the device's shift and turn, in standard deviations
    split_deg: tuple[float, float] = (0.0, 0.0)  # added to the right eye, and taken from the left
    time_s: float | None = None
    event: str | None = None


def still(config: Config, session: int, frame: int) -> Moment:
    random, gaze = keyed(config.seed, f"still {frame}", session), config.gaze
    droop, (chance, depth) = within(random, gaze.droop), random.random(2).tolist()
    blink = min(depth / (1 - _SHUT_SHARE), 1) if chance < config.stills.blinking else 0
    return Moment(
        gaze_deg=(within(random, gaze.x_deg), within(random, gaze.y_deg)),
        distance_mm=draw_distance_mm(random, config),
        pupil_mm=within(random, gaze.pupil_mm),
        closure=1 - (1 - droop) * (1 - blink),
        drift=scores(random, 2, 3),
    )


def about_still(config: Config, session: int, frame: int) -> Callable[[float], Moment]:
    """The moment so many seconds after a still's. Some are in a saccade, and a blink goes on."""
    middle, gaze = still(config, session, frame), config.gaze
    if not config.sensor.shutter_ms[1]:
        return lambda time_s: middle
    random = keyed(config.seed, f"movement {frame}", session)
    way_deg = np.subtract((within(random, gaze.x_deg), within(random, gaze.y_deg)), middle.gaze_deg)
    way_deg += 1e-3 * random.standard_normal(2)  # or a gaze that is held would have no direction
    size_deg = max(float(np.hypot(*way_deg)), 2.0)
    speed_deg_s = _TOP_SPEED_DEG_S * -np.expm1(-size_deg / _MAIN_SEQUENCE_DEG)
    speed_deg_s *= np.sin(np.pi * random.random()) * (random.random() < config.stills.moving)
    gaze_deg_s = speed_deg_s * way_deg / np.hypot(*way_deg)
    blinks = middle.closure > gaze.droop[1] + 1e-9
    closure_s = blinks * random.choice(_LID_PER_S) * np.sin(np.pi * middle.closure)

    def after(time_s: float) -> Moment:
        x, y = (middle.gaze_deg + time_s * gaze_deg_s).clip(-60, 60).tolist()
        closure = float(np.clip(middle.closure + time_s * closure_s, 0, 1))
        return replace(middle, gaze_deg=(x, y), closure=closure)

    return after


def draw_distance_mm(random: np.random.Generator, config: Config) -> float:
    """Evenly in vergence, which is how much the distance matters."""
    near_mm, far_mm = config.gaze.distance_mm
    return 1 / within(random, (1 / far_mm, 1 / near_mm))


def pose_of(anatomy: Anatomy, moment: Moment) -> Pose:
    """The pose, by Listing's law, that puts this eye's visual axis on the moment's target."""
    x_rad, y_rad = np.radians(np.add(moment.gaze_deg, np.multiply(anatomy.nasal, moment.split_deg)))
    line = np.array([-np.sin(x_rad) * np.cos(y_rad), np.sin(y_rad), np.cos(x_rad) * np.cos(y_rad)])
    target_mm = moment.distance_mm * line + (anatomy.nasal * MIDLINE_MM, 0, 0)
    radius_mm = min(moment.pupil_mm / 2, anatomy.max_pupil_radius_mm)
    turn_deg = angles_deg(target_mm) - angles_deg(np.array(anatomy.visual_axis))
    for _ in range(3):  # each pass leaves about a twentieth of the miss
        rotation, apex_mm = eye_to_head(anatomy, Pose(*turn_deg).with_listing_torsion())
        pupil_mm = apex_mm - anatomy.iris_depth_mm * rotation[:, 2]
        turn_deg += angles_deg(target_mm - pupil_mm) - angles_deg(rotation @ anatomy.visual_axis)
    azimuth_deg, elevation_deg = turn_deg.tolist()
    return Pose(azimuth_deg, elevation_deg, 0.0, radius_mm, moment.closure).with_listing_torsion()
