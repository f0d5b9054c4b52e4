"""Counting the darts in a face video, whose noise is almost as large as they are."""

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.special import ndtr

from gazesmith.gaze.angles import head_rotation, to_angles, to_vector
from gazesmith.gaze.gaps import FEWEST_SAMPLES
from gazesmith.gaze.holds import find_holds
from gazesmith.gaze.samples import Samples
from gazesmith.gaze.signals import HEAD
from gazesmith.gaze.track import Array, GazeTrack, Mask

SIZES_DEG = (1.5, 8.0)  # below, landmarks wander as far with speech; above is a look elsewhere
MEDIAN_DEG, LOG_SPREAD = 2.6, 0.4  # of darts, as the style `natural` draws them
LEAST_SHARE = 0.4  # of darts that must stand out of the noise
LEAST_COUNTED_S = 8.0
# As `natural` plays them. Most darts come back, and in a hurry one leads on to the next.
DARTS_PER_MIN, MOVES_PER_MIN = (0, 15, 42, 60, 90, 120), (0, 26, 66, 80, 100, 116)
WANDER_S, NOISE_REACH = 0.12, 3.7
MOVING_LID = 0.3
TURNING_DEG_S = 15.0
MARGIN_S = 0.1
APART_S = 0.12  # no eye makes two saccades within this


def darts_per_min(videos: list[GazeTrack]) -> float | None:
    """The rate at which `natural` would move the eyes as often. None if noise hides most darts."""
    moves, counted_s = np.sum([(0, 0), *map(_count_moves, videos)], axis=0)
    if counted_s < LEAST_COUNTED_S:
        return None
    return float(np.interp(60 * moves / counted_s, MOVES_PER_MIN, DARTS_PER_MIN))


def _count_moves(track: GazeTrack) -> tuple[int, float]:
    """How many of a dart's size show, and the time in which as many would be made in all.

    The line of sight is taken in the room, where it holds still while the head moves.
    """
    head_deg = np.column_stack([track.columns.get(name, 0 * track.time_s) for name in HEAD])
    sight_deg, rate_hz = _sight_deg(track.gaze_deg, head_deg), track.rate_hz
    kept = np.isfinite(sight_deg).all(axis=1) & ~_disturbed(track, head_deg)
    if kept.sum() < FEWEST_SAMPLES:
        return 0, 0.0
    time_s, sight_deg = track.time_s[kept], sight_deg[kept]
    holds = find_holds(Samples(np.arange(len(kept)), kept, time_s, sight_deg))
    least_deg = max(SIZES_DEG[0], holds.unseen_deg, NOISE_REACH * _wander_deg(sight_deg, rate_hz))
    shown, counted = ndtr(np.log(MEDIAN_DEG / np.array([least_deg, SIZES_DEG[0]])) / LOG_SPREAD)
    if shown < LEAST_SHARE:
        return 0, 0.0
    size_deg = np.hypot(*holds.step_deg.T)
    is_watched = np.diff(time_s)[np.searchsorted(time_s[1:-1], holds.middle_s)] < 2.5 / rate_hz
    is_watched &= np.diff(holds.middle_s, prepend=-np.inf) > APART_S
    moves = is_watched & (size_deg >= least_deg) & (size_deg <= SIZES_DEG[1])
    return int(moves.sum()), float(shown / counted * len(time_s) / rate_hz)


def _wander_deg(sight_deg: Array, rate_hz: float) -> float:
    """The deviation of the noise, which a tracker's smoothing hides from one frame to the next."""
    lag = int(np.clip(round(WANDER_S * rate_hz), 1, len(sight_deg) // 2))
    moved_deg = np.abs(sight_deg[lag:] - sight_deg[:-lag])
    return float(np.percentile(moved_deg, 25, axis=0).max() / 0.45)  # of normal noise


def _sight_deg(gaze_deg: Array, head_deg: Array) -> Array:
    known = np.isfinite(head_deg).all(axis=1, keepdims=True)
    sight = head_rotation(np.where(known, head_deg, 0)).apply(to_vector(gaze_deg))
    return np.where(known, to_angles(sight), np.nan)


def _disturbed(track: GazeTrack, head_deg: Array) -> Mask:
    """An iris is misplaced while a lid crosses it, and by another amount after the head turns."""
    lids = [values > MOVING_LID for name, values in track.columns.items() if name.endswith("blink")]
    width = 2 * round(MARGIN_S * track.rate_hz) + 1
    speed_deg_s = np.linalg.norm(np.gradient(head_deg, track.time_s, axis=0), axis=1)
    return maximum_filter1d(np.any([speed_deg_s > TURNING_DEG_S, *lids], axis=0), width)
