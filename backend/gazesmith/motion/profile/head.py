"""A person's head share: the part of a 40° gaze shift that their head takes.

That one figure sets their share of every shift. At 0.5 it is that of Hooge and others' five people:
0.04 of 19°, 0.50 of 41°, 0.71 of 66° and 0.75 of 96°.
"""

import numpy as np

from gazesmith.gaze.angles import head_rotation, to_angles, to_vector
from gazesmith.gaze.signals import HEAD
from gazesmith.gaze.track import Array, GazeTrack, interpolate, runs

TYPICAL_HEAD_SHARE = 0.5
HEAD_SHARES = (0.05, 0.95)
REFERENCE_DEG = 40.0

STEP_S = 1 / 60
SHIFT_DEG_S = 80.0  # of the line of sight
AROUND_S = (0.1, 0.4)  # the head's turn is taken from before a shift starts to after it ends
SMALLEST_DEG = 15.0  # on smaller shifts nobody moves their head
FEWEST_SHIFTS = 5
STILL_DEG = 2.0  # a head that never turns further was on a chin rest


def shift_share(size_deg: Array, head_share: float | Array) -> Array:
    """Of shifts of this size: nothing of a small one, and about three quarters of a large one."""
    most, half_deg = _curve(head_share)
    return most * size_deg**4 / (size_deg**4 + half_deg**4)


def held_share(aside_deg: Array, head_share: float) -> Array:
    """Of looks that are held so far aside. The head comes round even to one that the eyes made."""
    most, half_deg = _curve(head_share)
    return (most + 0.02) * aside_deg**2 / (aside_deg**2 + (0.66 * half_deg) ** 2)


def measure_head_share(tracks: list[GazeTrack]) -> float | None:
    """The head share that best fits the recordings' large shifts, if they show enough of them."""
    shifts = [_shifts(track) for track in tracks if HEAD[0] in track.columns]
    size_deg, shares = np.concatenate([np.empty((0, 2)), *shifts]).T
    if len(shares) < FEWEST_SHIFTS:
        return None
    tried = np.linspace(*HEAD_SHARES, 91)
    misses_deg = size_deg * np.abs(shift_share(size_deg, tried[:, None]) - shares)
    return round(float(tried[misses_deg.sum(axis=1).argmin()]), 2)


def _curve(head_share: float | Array) -> tuple[Array, Array]:
    """The share of the largest shifts, and the size of shift of which it takes half as much."""
    most = np.interp(head_share, (0.0, TYPICAL_HEAD_SHARE, 1.0), (0.6, 0.77, 1.0))
    return most, REFERENCE_DEG * (most / head_share - 1) ** 0.25


def _shifts(track: GazeTrack) -> Array:
    """The size of each large shift of the line of sight, and the head's share of it: (S, 2)."""
    head_deg = np.column_stack([track.columns.get(name, 0 * track.time_s) for name in HEAD])
    known = track.seen & np.isfinite(head_deg).all(axis=1)
    if known.sum() < 2 or np.ptp(head_deg[known], axis=0).max() < STILL_DEG:
        return np.empty((0, 2))
    known_s, head = track.time_s[known], head_rotation(head_deg[known])
    time_s = np.arange(known_s[0], known_s[-1], STEP_S)
    sight = interpolate(time_s, known_s, head.apply(to_vector(track.gaze_deg[known])))
    facing = interpolate(time_s, known_s, head.apply([0.0, 1.0, 0.0]))
    speed_deg_s = np.degrees(np.linalg.norm(np.diff(sight, axis=0), axis=1)) / STEP_S
    start, stop = runs(speed_deg_s > SHIFT_DEG_S).T

    def turned_deg(directions: Array, first: Array, last: Array) -> Array:
        ends = directions[np.clip([first, last], 0, len(time_s) - 1).astype(int)]
        return (np.diff(to_angles(ends), axis=0)[0] + 180) % 360 - 180

    before, after = np.round(np.divide(AROUND_S, STEP_S))
    step_deg = turned_deg(sight, start - 1, stop + 1)
    turn_deg = turned_deg(facing, start - before, stop + after)
    size_deg = np.hypot(*step_deg.T)
    # Only where the look was held while the head turned, and mostly sideways.
    strayed_deg = np.hypot(*(turned_deg(sight, start - before, stop + after) - step_deg).T)
    kept = (np.abs(step_deg[:, 0]) > np.maximum(SMALLEST_DEG, 0.7 * size_deg)) & (
        strayed_deg < 0.3 * size_deg
    )
    shares = (turn_deg * step_deg).sum(axis=1)[kept] / size_deg[kept] ** 2
    return np.column_stack([size_deg[kept], shares])
