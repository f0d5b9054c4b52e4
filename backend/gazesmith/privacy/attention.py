"""A recording reduced to attention: what was looked at and when, coarsely.

This is all that an anonymized recording is made from, so a leak of noise, blinks, pupils or the
head would need a new field here, not just a mistake.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import (
    binary_closing,
    binary_dilation,
    grey_closing,
    median_filter,
    uniform_filter1d,
)
from scipy.signal import savgol_filter

from gazesmith.gaze.angles import head_rotation, to_angles, to_vector
from gazesmith.gaze.signals import HEAD
from gazesmith.gaze.track import Array, GazeTrack, Indices, Mask, interpolate, runs

SLOT_S = 0.1
GRAIN_DEG = 0.25
STEPS = 5  # in a slot, while pursuit is being told from saccades
BLINK_EDGE_S = 0.1  # the lid drags the measured pupil for this long around a gap
LOST_S = 1.0  # a shorter gap may be a blink, or a flutter of them
LOST_GRAIN_S = 0.5
DIP_DEG = 1.5

PURSUIT_DEG_S = (2.0, 28.0)  # slower is a string of holds, and faster takes saccades
PURSUIT_SLOTS = 5
JUMP_DEG = 2.0  # a larger saccade goes to another target, and does not catch up with this one
HOLD_DEG, INTRUSION_DEG = 1.1, 2.0
HOLD_SLOTS, HOLD_SLOTS_READING = 7, 20
WORD_DEG = (0.7, 8.0)  # the steps that reading is told by


@dataclass(frozen=True)
class Attention:
    """`place_deg` and `reading` have a row for each SLOT_S from the recording's start."""

    place_deg: Array  # in the world if the head's pose is known, or else in the head
    reading: Array  # 1 in text that runs to the right, -1 to the left, and 0 elsewhere
    stays: Indices  # the first slot and the stop of each hold or pursuit of one thing, in order
    lost_s: Array  # (n, 2): from when until when nothing is known


def attention_of(track: GazeTrack) -> Attention:
    """`track` has at least one sample that is not lost."""
    time_s = track.time_s - track.time_s[0]
    step_s = 1 / track.rate_hz if track.rate_hz else SLOT_S
    sight_deg = _line_of_sight_deg(track, time_s, step_s)
    place_deg = _without_dips(np.median(sight_deg.reshape(-1, STEPS, 2), axis=1))
    reading = _reading(place_deg)
    lost_s = _lost_s(time_s, track.seen, step_s)
    lost = within((np.arange(len(place_deg)) + 0.5) * SLOT_S, lost_s)
    waits = [(start, stop) for start, stop in runs(lost).tolist()]
    pursuits = _pursuits(sight_deg, place_deg, lost, step_s)
    holds = _holds(place_deg, reading, pursuits + waits) + waits

    kept_deg = place_deg.copy()
    for start, stop in holds:
        kept_deg[start:stop] = np.median(place_deg[start:stop], axis=0)
    kept_deg = np.round(kept_deg / GRAIN_DEG) * GRAIN_DEG
    for start, stop in pursuits:  # which irons out the person's catch-up saccades
        kept_deg[start:stop] = savgol_filter(kept_deg[start:stop], min(9, stop - start), 2, axis=0)
    stays = np.array(sorted(pursuits + holds), dtype=np.int64).reshape(-1, 2)
    return Attention(kept_deg, reading, stays, lost_s)


def has_head(track: GazeTrack) -> bool:
    return any(np.isfinite(track.columns[name]).any() for name in HEAD if name in track.columns)


def within(time_s: Array, spans_s: Array) -> Mask:
    """Which times lie in one of the spans, (n, 2), which are in order."""
    spans_s = spans_s[spans_s[:, 0] < spans_s[:, 1]]
    return np.searchsorted(spans_s.ravel(), time_s, side="right") % 2 == 1


def _line_of_sight_deg(track: GazeTrack, time_s: Array, step_s: float) -> Array:
    """STEPS times a slot, with each gap filled from its nearer end."""
    trusted = _clear_of_blinks(time_s, track.seen, step_s)
    ticks = (time_s[trusted] * STEPS / SLOT_S).astype(np.int64)
    known, firsts, counts = np.unique(ticks, return_index=True, return_counts=True)
    sight_deg = np.add.reduceat(track.gaze_deg[trusted], firsts) / counts[:, None]
    if has_head(track):
        at_s = np.add.reduceat(time_s[trusted], firsts) / counts
        head = head_rotation(np.column_stack([_head_deg(track, n, time_s, at_s) for n in HEAD]))
        sight_deg = to_angles(head.apply(to_vector(sight_deg)))
        sight_deg[:, 0] = np.unwrap(sight_deg[:, 0], period=360)
    every = np.arange(STEPS * (int(time_s[-1] / SLOT_S) + 1))
    return sight_deg[np.searchsorted((known[1:] + known[:-1]) / 2, every)]


def _head_deg(track: GazeTrack, name: str, time_s: Array, at_s: Array) -> Array:
    """An angle that was not recorded stays at zero."""
    angle_deg = track.columns.get(name, np.nan * time_s)
    if not (known := np.isfinite(angle_deg)).any():
        return 0 * at_s
    return interpolate(at_s, time_s[known], np.unwrap(angle_deg[known], period=360))


def _clear_of_blinks(time_s: Array, seen: Mask, step_s: float) -> Mask:
    """The samples away from any gap. Where a tracker flickers and none are, all that it has."""
    seen_s = time_s[seen]
    gaps = np.flatnonzero(np.diff(seen_s) > max(0.03 + step_s, 1.5 * step_s))
    clear = seen & (_apart_s(time_s, np.union1d(seen_s[gaps], seen_s[gaps + 1])) > BLINK_EDGE_S)
    return clear | (seen & (_apart_s(time_s, time_s[clear]) > LOST_S / 2))


def _apart_s(time_s: Array, marks_s: Array) -> Array:
    """How far each time is from the nearest mark."""
    marks_s = np.concatenate([[-np.inf], marks_s, [np.inf]])
    after = np.searchsorted(marks_s, time_s)
    return np.minimum(marks_s[after] - time_s, time_s - marks_s[after - 1])


def _lost_s(time_s: Array, seen: Mask, step_s: float) -> Array:
    """Their ends are rounded, since a loss often starts with a blink."""
    seen_s = np.concatenate([[-step_s], time_s[seen], [time_s[-1] + step_s]])
    gaps = np.flatnonzero(np.diff(seen_s) - step_s > LOST_S)
    ends_s = np.column_stack([seen_s[gaps] + step_s, seen_s[gaps + 1]])
    return np.where(ends_s > time_s[-1], np.inf, np.round(ends_s / LOST_GRAIN_S) * LOST_GRAIN_S)


def _without_dips(place_deg: Array) -> Array:
    """A blink that never hides the pupil reads as a brief look straight down."""
    level_deg = grey_closing(place_deg[:, 1], 3, mode="nearest")
    place_deg = place_deg.copy()
    for start, stop in runs(level_deg - place_deg[:, 1] > DIP_DEG):
        if start == 0 or stop == len(place_deg):
            continue
        before_deg, after_deg = place_deg[[start - 1, stop]]
        across_deg, down_deg = np.abs(place_deg[start:stop] - before_deg).max(axis=0)
        if abs(after_deg[1] - before_deg[1]) < DIP_DEG and across_deg < down_deg / 2:
            place_deg[start:stop] = before_deg
    return place_deg


def _reading(place_deg: Array) -> Array:
    """Where short, level steps follow one another, and more go one way than the other."""
    across_deg, up_deg = np.diff(place_deg, axis=0, prepend=place_deg[:1]).T
    size_deg = np.hypot(across_deg, up_deg)
    short = (size_deg > WORD_DEG[0]) & (size_deg < WORD_DEG[1])
    level = short & (np.abs(up_deg) < 0.4 * np.abs(across_deg))

    def total(counted: Array | Mask, span_s: float) -> Array:
        slots = round(span_s / SLOT_S)
        return uniform_filter1d(1.0 * slots * counted, slots, mode="constant")

    in_lines = total(level, 6) > np.maximum(0.6 * total(short, 6), 3.5)
    # Return sweeps are few but long, so each step counts by less the longer it is.
    votes = level / np.maximum(size_deg, 3)
    onward = total(votes * np.sign(across_deg), 60)
    return np.sign(onward) * (in_lines & (onward**2 > total(votes**2, 60)))


def _pursuits(
    sight_deg: Array, place_deg: Array, lost: Mask, step_s: float
) -> list[tuple[int, int]]:
    """Where the eyes keep gliding one way. Between a reader's saccades they stop."""
    lag = min(max(round(step_s * STEPS / SLOT_S), 2), 2 * STEPS)
    padded_deg = np.pad(sight_deg, ((2 * STEPS + lag // 2, 2 * STEPS + lag), (0, 0)), "edge")
    velocity = (padded_deg[lag:] - padded_deg[:-lag]) * STEPS / (lag * SLOT_S)
    around = sliding_window_view(velocity, 4 * STEPS + 1, axis=0)[STEPS // 2 :: STEPS]
    around = around[: len(place_deg)]
    usual = np.median(around, axis=2)
    speed_deg_s = np.hypot(*usual.T)
    onward_deg_s = np.einsum("sat,sa->st", around, usual) / (speed_deg_s[:, None] + 1e-9)
    gliding = np.percentile(onward_deg_s, 25, axis=1) > PURSUIT_DEG_S[0]
    gliding |= binary_closing(gliding, np.ones(6))  # a target stops to turn back
    gliding = binary_dilation(gliding) & (speed_deg_s < PURSUIT_DEG_S[1]) & ~lost

    jump_deg = np.hypot(*(np.diff(place_deg, axis=0) - usual[1:] * SLOT_S).T)
    joined = gliding[1:] & gliding[:-1] & (jump_deg < JUMP_DEG)
    return [(a, b + 1) for a, b in runs(joined).tolist() if b + 1 - a >= PURSUIT_SLOTS]


def _holds(place_deg: Array, reading: Array, taken: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Where gaze stays for longer than a fixation. A small jerk away and back is the person's."""
    calm_deg = median_filter(place_deg, (HOLD_SLOTS, 1), mode="nearest")
    is_jerk = np.hypot(*(place_deg - calm_deg).T) < INTRUSION_DEG
    places = np.where(is_jerk[:, None], calm_deg, place_deg) @ np.array([1, 1j])
    for start, stop in taken:
        places[start:stop] = np.nan
    spots, holds, start = places.tolist(), [], 0
    while start < len(spots):
        stop, total = start + 1, spots[start]
        while stop < len(spots) and abs(spots[stop] - total / (stop - start)) < HOLD_DEG:
            stop, total = stop + 1, total + spots[stop]
        if stop - start >= (HOLD_SLOTS_READING if reading[start] else HOLD_SLOTS):
            holds.append((start, stop))
            start = stop
        else:
            start += 1
    return holds
