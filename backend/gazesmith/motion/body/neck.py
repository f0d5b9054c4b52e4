"""How the head follows gaze: where it rests for each look, and how it gets there.

Where it rests depends on the look alone. A shift throws it by its human share, and it settles from
there within a second and a half. So nothing accumulates, and an edit reaches no further than that.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter
from scipy.special import betainc, betaincinv

from gazesmith.gaze.saccades import typical_duration_s
from gazesmith.gaze.track import RATE_HZ, Array, Indices, interpolate, samples_in
from gazesmith.motion.chance import Chance
from gazesmith.motion.intent import Intent
from gazesmith.motion.plan.saccades import Plan
from gazesmith.motion.profile.habits import Habits
from gazesmith.motion.profile.head import held_share, shift_share

STRIDE = 8  # of the plan's samples: a head has nothing quicker
PITCH_SHARE = 0.8  # of the share that it takes sideways
# The head turns, whatever the person's habit, to leave the eyes this much for darts and vergence.
SPARE_DEG, MOST_SPARE = 7.0, 0.65  # and at most this part of their reach
SMALLEST_DEG = 1.0  # the head follows a smaller saccade as it follows pursuit
PURSUIT_LAG_S, PURSUIT_SMOOTHING_S = 0.06, 0.12

# A turn's speed is a beta density, which rises sooner than it falls. Over 0.57 s, it is seen to
# last 0.44 s and peaks at 3.6 degrees a second for each degree, as people's turns do.
TURN_SHAPE = (3, 4)
TURN_S = {0.0: 0.42, 15.0: 0.54, 60.0: 0.59, 120.0: 0.75}  # by the head's turn in degrees
LEAD_S = {
    25.0: 0.0,
    45.0: 0.02,
    75.0: 0.045,
}  # by the shift's size; it shows 0.04 s after it starts
# Where the eyes cannot reach by themselves, the head hurries to get them there so soon after.
ARRIVED_S, MOST_EARLY_S, MOST_HASTE = 0.17, 0.06, 0.8
SETTLE_S = (0.35, 1.35)  # from the turn's start
MOST_OVERSHOOT = 0.055  # of the shift
DIP, LEAN = 0.08, 0.05  # of a turn to the side: the chin drops, and the head tilts into it

KEYED_SHIFT_DEG = 8.0
KEYED_WITH_S = (0.4, 0.9)  # a keyed turn so long before a shift, or after it, belongs to it
KEYED_GESTURE_S = 0.35  # a keyed move that is undone within this time is a nod or a shake


@dataclass(frozen=True)
class Neck:
    """One person's neck through a shot. Angles are yaw and pitch, with a row for each time."""

    time_s: Array
    head_share: float
    amount: Array  # (n, 1): the dial
    keyed_deg: Array  # the animator's own turn of the head on its body
    posed_deg: Array  # the part of that which is for looking
    room_deg: Array  # (2, n, 2): the least and the most that may be added
    helps_deg: Array  # (2, n, 2): as much of that as the dial gives, to help the eyes reach
    eyes_deg: Array  # (2, 2): the least and the most that the eyes turn

    @classmethod
    def of(cls, intent: Intent, plan: Plan, head_share: float) -> Self:
        time_s = plan.time_s[::STRIDE]
        keyed_deg = posed_deg = np.zeros((len(time_s), 2))
        if intent.neck_deg is not None:
            keyed_deg = interpolate(time_s, intent.time_s, intent.neck_deg)
            posed_deg = _posed_deg(keyed_deg, time_s, plan)
        return cls(
            time_s,
            head_share,
            intent.dial("head", time_s, 0.0)[:, None],
            keyed_deg,
            posed_deg,
            intent.head_room_at(time_s),
            intent.reach_at(time_s) - intent.reach_deg[:, None],
            intent.reach_deg,
        )

    @property
    def spare_deg(self) -> Array:
        return (MOST_SPARE * self.eyes_deg).clip(-SPARE_DEG, SPARE_DEG)

    def wanted_deg(self, sight_deg: Array, rows: Indices | slice) -> Array:
        """Where the person would hold their head on their body, for looks at these times."""
        in_body_deg = sight_deg + self.keyed_deg[rows]
        share = held_share(np.hypot(*in_body_deg.T), self.head_share)
        return share[:, None] * in_body_deg * (1, PITCH_SHARE)

    def resting_deg(self, sight_deg: Array, rows: Indices | slice = slice(None)) -> Array:
        """What is added to the animator's turn for a held look: only what that lacks."""
        wanted_deg = self.wanted_deg(sight_deg, rows)
        lacking_deg = wanted_deg - _no_further(self.posed_deg[rows], wanted_deg)
        turn_deg = self.amount[rows] * _no_further(lacking_deg, sight_deg)
        return self.reaching_deg(turn_deg, sight_deg, rows)

    def reaching_deg(self, turn_deg: Array, sight_deg: Array, rows: Indices | slice) -> Array:
        """The nearest turns to these with which the eyes hold their looks in comfort."""
        low_deg, high_deg = self.eyes_deg - self.spare_deg
        needed_deg = np.clip(turn_deg, sight_deg - high_deg, sight_deg - low_deg)
        return np.clip(needed_deg, *self.helps_deg[:, rows])


@dataclass(frozen=True)
class _Turns:
    """What each shift asks of the head."""

    shift_s: Array
    shift_deg: Array  # its size
    throws_deg: Array  # (S, 2): how far the head goes at once
    changes_deg: Array  # (S, 2): how far it has gone once it has settled
    needed: Array  # the part of the throw without which the eyes cannot reach


def follow_deg(neck: Neck, plan: Plan, habits: Habits, chance: Chance) -> Array:
    """Yaw, pitch and roll, (n, 3), as the head goes along with shifts, glances and pursuit."""
    time_s = neck.time_s
    totals_deg = np.cumsum(np.vstack([np.zeros(2), plan.saccade_step_deg]), axis=0)
    # The eyes scan a face by themselves, as far as they have room to spare.
    totals_deg -= plan.scan_deg.clip(*neck.spare_deg)
    steps_deg = np.diff(totals_deg, axis=0)
    smooth_deg = plan.smooth_deg[::STRIDE]
    sight_deg = smooth_deg + totals_deg[np.searchsorted(plan.saccade_time_s, time_s, side="right")]

    large = np.hypot(*steps_deg.T) >= SMALLEST_DEG
    shift_s, steps_deg = plan.saccade_time_s[large], steps_deg[large]
    rows = np.searchsorted(time_s, shift_s)
    turns = _turns(neck, shift_s, smooth_deg[rows] + totals_deg[:-1][large], steps_deg, chance)

    stepped_deg = np.zeros((len(time_s), 2))
    np.add.at(stepped_deg, rows, turns.changes_deg)
    head_deg = np.zeros((len(time_s), 3))
    head_deg[:, :2] = _pursued(neck.resting_deg(sight_deg) - stepped_deg.cumsum(axis=0), time_s)
    head_deg += _turned_deg(turns, *_timed_s(turns, habits, chance), time_s, chance)
    head_deg[:, 2] += LEAN * head_deg[:, 0] * (0.5 + chance.wave("head tilt", 0.4, time_s))
    return head_deg


def _turns(neck: Neck, shift_s: Array, from_deg: Array, steps_deg: Array, chance: Chance) -> _Turns:
    to_deg, size_deg = from_deg + steps_deg, np.hypot(*steps_deg.T)
    rows = np.searchsorted(neck.time_s, shift_s)
    # Just before a shift, the keyed turn that belongs to it has yet to count.
    before_deg, after_deg = neck.resting_deg(from_deg, rows - 1), neck.resting_deg(to_deg, rows)
    changes_deg = after_deg - before_deg

    share = shift_share(size_deg, neck.head_share)
    share *= 1 + 0.04 * _varied(chance, "head share", shift_s)
    unkeyed_deg = neck.wanted_deg(to_deg, rows) - neck.wanted_deg(from_deg, rows)
    beyond_deg = share[:, None] * steps_deg * (1, PITCH_SHARE) - unkeyed_deg
    # Far aside, a small shift moves the head's resting place by more than one from straight ahead.
    # That part goes with the eyes, or the head would drift after them a second late.
    along = (unkeyed_deg * steps_deg).sum(axis=1) / size_deg**2
    prompt = along - np.maximum(held_share(size_deg, neck.head_share), share)
    beyond_deg += prompt.clip(0)[:, None] * steps_deg
    overshoot = (beyond_deg * steps_deg).sum(axis=1) / size_deg**2
    beyond_deg -= np.maximum(overshoot - MOST_OVERSHOOT, 0)[:, None] * steps_deg
    # Of a turn that the dial or the animator's keys leave us only a part of, it is that part.
    ours = np.hypot(*changes_deg.T) / np.maximum(np.hypot(*unkeyed_deg.T), 1e-9)
    beyond_deg *= np.minimum(ours[:, None], neck.amount[rows])
    throws_deg = neck.reaching_deg(after_deg + beyond_deg, to_deg, rows) - before_deg

    short_deg = to_deg - before_deg - (to_deg - before_deg).clip(*neck.eyes_deg)
    needed = (short_deg * throws_deg / (throws_deg**2 + 1e-9)).max(axis=1).clip(0, 0.9)
    return _Turns(shift_s, size_deg, throws_deg, changes_deg, needed)


def _timed_s(turns: _Turns, habits: Habits, chance: Chance) -> tuple[Array, Array]:
    """When each turn starts, and how long it takes."""
    shift_s, size_deg = turns.shift_s, turns.shift_deg
    start_s = shift_s - typical_duration_s(size_deg) / 2 - _looked_up(LEAD_S, size_deg)
    start_s += 0.012 * _varied(chance, "head start", shift_s)
    duration_s = _looked_up(TURN_S, np.hypot(*turns.throws_deg.T))
    duration_s *= np.exp(0.08 * _varied(chance, "head pace", shift_s))
    duration_s /= np.sqrt(np.clip(habits.speed_ratio, 0.7, 1.4))

    reached = np.maximum(betaincinv(*TURN_SHAPE, turns.needed), 1e-6)
    start_s -= np.clip(start_s + reached * duration_s - shift_s - ARRIVED_S, 0, MOST_EARLY_S)
    hurried_s = (shift_s + ARRIVED_S - start_s) / reached
    return start_s, np.clip(hurried_s, MOST_HASTE * duration_s, duration_s)


def _turned_deg(
    turns: _Turns, start_s: Array, duration_s: Array, time_s: Array, chance: Chance
) -> Array:
    """All the turns together, (n, 3). Each goes by its throw, and settles on its change."""
    shift_s, throws_deg, changes_deg = turns.shift_s, turns.throws_deg, turns.changes_deg
    dip_deg = -DIP * np.abs(throws_deg[:, 0]) * (1 + 0.4 * _varied(chance, "head dip", shift_s))
    lean_deg = LEAN * throws_deg[:, 0] * (1 + 0.6 * _varied(chance, "head lean", shift_s))

    moving_deg, settled_deg = np.zeros((2, len(time_s) + 1, 3))
    spans = np.searchsorted(time_s, [start_s, start_s + SETTLE_S[1]]).T
    for turn, (first, stop) in enumerate(spans):
        since_s = time_s[first:stop] - start_s[turn]
        phase = np.minimum(since_s / duration_s[turn], 1)
        gone = betainc(*TURN_SHAPE, phase)
        settled = betainc(2, 3, np.interp(since_s, SETTLE_S, (0, 1)))
        moving_deg[first:stop, :2] += np.outer(gone - settled, throws_deg[turn])
        moving_deg[first:stop, :2] += np.outer(settled, changes_deg[turn])
        # The arc outlasts the turn, so that the head does not stop all at once.
        moving_deg[first:stop, 1] += dip_deg[turn] * _swell(since_s / (1.15 * duration_s[turn]))
        moving_deg[first:stop, 2] += lean_deg[turn] * _swell(since_s / (1.4 * duration_s[turn]))
        settled_deg[stop, :2] += changes_deg[turn]
    return (moving_deg + settled_deg.cumsum(axis=0))[:-1]


def _pursued(goal_deg: Array, time_s: Array) -> Array:
    width = PURSUIT_SMOOTHING_S * RATE_HZ / STRIDE
    smooth_deg = gaussian_filter1d(goal_deg, width, axis=0, mode="nearest")
    return interpolate(time_s - PURSUIT_LAG_S, time_s, smooth_deg)


def _posed_deg(keyed_deg: Array, time_s: Array, plan: Plan) -> Array:
    """The keyed turn without its nods and shakes, and as if each turn came all at its shift.

    We then add nothing while the animator's head is on its way, and so keep its timing.
    """
    window = 2 * samples_in(KEYED_GESTURE_S, time_s) + 1
    posed_deg = np.column_stack([median_filter(a, window, mode="nearest") for a in keyed_deg.T])
    large = np.hypot(*plan.saccade_step_deg.T) >= KEYED_SHIFT_DEG
    shift_s = np.r_[-np.inf, plan.saccade_time_s[large], np.inf]
    following = np.searchsorted(shift_s, time_s, side="right")
    read_s = np.maximum(time_s, shift_s[following - 1] + KEYED_WITH_S[1])
    read_s = np.minimum(read_s, shift_s[following] - KEYED_WITH_S[0])
    return interpolate(read_s, time_s, posed_deg)


def _no_further(angles_deg: Array, ends_deg: Array) -> Array:
    """Each angle, held between zero and its end."""
    return np.clip(angles_deg, np.minimum(ends_deg, 0), np.maximum(ends_deg, 0))


def _swell(phase: Array) -> Array:
    """From 0 up to 1 at two fifths of the way, and back to 0."""
    phase = np.minimum(phase, 1)
    return (phase / 0.4) ** 2 * ((1 - phase) / 0.6) ** 3


def _varied(chance: Chance, purpose: str, at_s: Array) -> Array:
    """A deviation for each moment, which changes only a little if the moment is moved a little."""
    return chance.wave(purpose, 3.0, at_s).clip(-2, 2) if len(at_s) else at_s


def _looked_up(table: dict[float, float], at: Array) -> Array:
    return np.interp(at, list(table), list(table.values()))
