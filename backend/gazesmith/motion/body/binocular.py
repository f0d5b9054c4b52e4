"""Two eyes from one line of sight: vergence, separate drift and the rig's limits."""

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, minimum_filter1d

from gazesmith.gaze.angles import to_angles, to_vector
from gazesmith.gaze.track import Array, interpolate, samples_in
from gazesmith.motion.body.head import Head
from gazesmith.motion.chance import Chance
from gazesmith.motion.intent import Intent
from gazesmith.motion.plan.saccades import Plan
from gazesmith.motion.profile.habits import Habits

EYE_ANGLES = ("left_x_deg", "left_y_deg", "right_x_deg", "right_y_deg")  # channels
SIDES = np.array([-1.0, 1.0])  # the left eye, then the right
NEAREST_SEPARATIONS = 3.0  # nearer than this, about 19 cm, a face reads as cross-eyed
VERGENCE_SMOOTHING_S = 0.08  # vergence is slower than a saccade
EARLY_S = 0.5  # a saccade arrives up to this long before its keyed move does, and leaves late
SPLIT_HZ = 3.0
SPLIT_S = 0.02  # the eyes drift apart by as far as the person drifts in this time


def split_drift_deg(intent: Intent, habits: Habits, chance: Chance, time_s: Array) -> Array:
    """The drift that the eyes do not share: added to the right eye, and taken from the left."""
    if intent.recording and intent.recording.vergence_deg is not None:  # which holds its own
        return np.zeros((len(time_s), 2))
    waves = [chance.wave(f"split {axis}", SPLIT_HZ, time_s) for axis in "xy"]
    return np.column_stack(waves) * SPLIT_S * min(habits.drift_deg_s, 2.0)


def two_eyes(
    intent: Intent, plan: Plan, head: Head, sight_deg: Array, split_deg: Array
) -> dict[str, Array]:
    """Each eye's angles in the head, if the intent says how the eyes converge."""
    if intent.separations is not None:
        apart_deg = _converging_deg(intent, plan, intent.separations)
    elif intent.apart_deg is not None:
        apart_deg = intent.apart_deg
    else:
        return {}
    low_deg, high_deg = _limits_deg(intent, plan, head, apart_deg)
    own_deg = interpolate(plan.time_s, intent.time_s, apart_deg)
    gaze_deg = head.seen_from(sight_deg)
    if head.turn is not None:  # each eye keeps its own line of sight
        own_deg = np.stack([head.seen_from(sight_deg + own_deg[:, eye]) for eye in (0, 1)], axis=1)
        own_deg -= gaze_deg[:, None]
    left_deg, right_deg = (
        np.clip(gaze_deg + side * split_deg, low_deg, high_deg) + own_deg[:, eye]
        for eye, side in enumerate(SIDES)
    )
    return dict(zip(EYE_ANGLES, (*left_deg.T, *right_deg.T), strict=True))


def nearness_of(intent: Intent, plan: Plan) -> Array:
    """The eyes' spacing over the distance at which they meet, at the plan's times."""
    nearness = np.zeros(len(intent.time_s))
    if intent.separations is not None:
        nearness = 1 / intent.separations
    elif intent.apart_deg is not None:
        # Towards something straight to the side the eyes are in line, and say nothing.
        across, level = np.cos(np.radians(intent.gaze_deg)).T
        vergence_rad = np.radians(intent.apart_deg[:, 0, 0] - intent.apart_deg[:, 1, 0])
        nearness = vergence_rad * level * across / (across**2 + 1e-4)
    nearness = _slowed(nearness.clip(0, 1 / NEAREST_SEPARATIONS), intent)
    return np.interp(plan.time_s, intent.time_s, nearness)


def _slowed(nearness: Array, intent: Intent) -> Array:
    if len(nearness) < 2:
        return nearness
    width = min(VERGENCE_SMOOTHING_S / np.median(np.diff(intent.time_s)), len(nearness))
    return gaussian_filter1d(nearness, width, mode="nearest")


def _converging_deg(intent: Intent, plan: Plan, separations: Array) -> Array:
    """Each eye's turn from the eye line, (N, 2, 2), for a target this many eye spacings away."""
    nearness = _slowed(1 / np.maximum(separations, NEAREST_SEPARATIONS), intent)
    line_deg = interpolate(intent.time_s, plan.time_s, plan.line_deg)
    eyes = np.multiply.outer(nearness, np.outer(SIDES / 2, (1, 0, 0)))
    turn_deg = to_angles(to_vector(line_deg)[:, None] - eyes) - line_deg[:, None]
    return (turn_deg + 180.0) % 360.0 - 180.0


def _limits_deg(intent: Intent, plan: Plan, head: Head, apart_deg: Array) -> tuple[Array, Array]:
    """Of the shared line of sight. They give way where the animator's own eye line passes them."""

    def on_grid(values: Array) -> Array:
        return interpolate(plan.time_s, intent.time_s, values)

    # The planned line can go further than the keys, as it holds a look while the head turns.
    window = 2 * samples_in(EARLY_S, intent.time_s) + 1
    line_deg = plan.line_deg.clip(
        on_grid(minimum_filter1d(intent.gaze_deg, window, axis=0)),
        on_grid(maximum_filter1d(intent.gaze_deg, window, axis=0)),
    )
    line_deg -= head.resting_deg
    # Both eyes stop when the first one does; stopping only one would cross them.
    low_deg, high_deg = intent.reach_deg
    return (
        np.minimum(on_grid(low_deg - apart_deg.min(axis=1)), line_deg),
        np.maximum(on_grid(high_deg - apart_deg.max(axis=1)), line_deg),
    )
