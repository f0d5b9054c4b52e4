"""The head: its turn on top of the animator's, and the eyes' turn back within it.

The plan is made as if the head never moved, so the line of sight is the same with it or without.
"""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from gazesmith.gaze.angles import head_rotation, to_angles, to_vector
from gazesmith.gaze.signals import HEAD
from gazesmith.gaze.track import Array, interpolate
from gazesmith.motion.body.gestures import GESTURES, gestures_deg, poses_deg, sway_deg
from gazesmith.motion.body.neck import STRIDE, Neck, follow_deg
from gazesmith.motion.chance import Chance
from gazesmith.motion.intent import Intent, span_s
from gazesmith.motion.plan.saccades import Plan
from gazesmith.motion.profile.store import Profile

LONGEST_TURN_S = 120.0


@dataclass(frozen=True)
class Head:
    """At the plan's times. A recording's eyes are in its head already, so that has no `turn`."""

    channels: dict[str, Array]
    turn: Rotation | None = None
    resting_deg: Array | float = 0.0  # (n, 2): where it would settle for the eye line

    def seen_from(self, sight_deg: Array) -> Array:
        """Lines of sight, (n, 2), in the turned head."""
        if self.turn is None:
            return sight_deg
        return to_angles(self.turn.apply(to_vector(sight_deg), inverse=True))

    def gaze_deg(self, sight_deg: Array, intent: Intent, plan: Plan) -> Array:
        """The eyes in the head. In a large shift they wait at their limit until it catches up."""
        if self.turn is None:
            return sight_deg
        low_deg, high_deg = intent.reach_deg
        asked_deg = plan.line_deg - self.resting_deg
        limits_deg = np.minimum(low_deg, asked_deg), np.maximum(high_deg, asked_deg)
        return np.clip(self.seen_from(sight_deg), *limits_deg)


def turn_head(intent: Intent, plan: Plan, profile: Profile, chance: Chance) -> Head:
    """As it was recorded, or else as the Head amount and the nods ask."""
    if intent.recording and intent.recording.head_deg is not None:
        return Head(_channels(interpolate(plan.time_s, intent.time_s, intent.recording.head_deg)))
    gestures = [event for event in intent.added if event.kind in GESTURES]
    if not (gestures or np.any(intent.dials.get("head", 0))):
        return Head({})

    neck = Neck.of(intent, plan, profile.head_share)
    time_s, habits = neck.time_s, profile.habits
    head_deg = follow_deg(neck, plan, habits, chance) + gestures_deg(gestures, chance, time_s)
    head_deg += neck.amount * sway_deg(habits, chance, time_s, intent.weight("speaking", time_s))
    head_deg += neck.amount * poses_deg(_speaking_s(intent), chance, time_s)
    head_deg[:, :2] = head_deg[:, :2].clip(*neck.room_deg)
    head_deg = CubicSpline(time_s, head_deg)(plan.time_s)
    resting_deg = interpolate(plan.time_s, time_s, neck.resting_deg(plan.line_deg[::STRIDE]))
    return Head(_channels(head_deg), head_rotation(head_deg), resting_deg)


def _speaking_s(intent: Intent) -> list[tuple[float, float]]:
    """The character's turns, as far as they bear on the shot: a range need never end."""
    first_s, last_s = intent.time_s[[0, -1]] + (-LONGEST_TURN_S, LONGEST_TURN_S)
    spans_s = [span_s(note) for note in intent.ranges if note.kind == "speaking"]
    return [(max(a, first_s), min(b, last_s)) for a, b in spans_s if a < last_s and b > first_s]


def _channels(head_deg: Array) -> dict[str, Array]:
    return dict(zip(HEAD, head_deg.T, strict=True))
