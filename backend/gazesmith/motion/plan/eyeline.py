"""Reading a curve as an eye would follow it: sudden shifts, and a smooth path between them."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import gaussian_filter1d, median_filter, uniform_filter1d
from scipy.spatial.transform import Rotation

from gazesmith.gaze.angles import to_angles, to_vector
from gazesmith.gaze.holds import find_holds
from gazesmith.gaze.samples import Samples
from gazesmith.gaze.track import RATE_HZ, Array, Mask, interpolate, runs, samples_in

PURSUIT_LIMIT_DEG_S = 30.0
BRIEF_S = 0.15  # a move that is over before pursuit could start is a saccade at any speed
BRIEF_DEG = 0.25
FINEST_STEP_S = 0.016
SMOOTHING_S = 0.02  # of pursuit
NOISE_UNIT_DEG_S = 3.0
SPARSE_STEP_S = 0.1  # samples that are often this far apart are keys, not a recording
TAIL_SHARE = 0.3  # below this share of its peak speed, an ease dies away within TAIL_S
TAIL_S = 0.5
TURN_COSINE = 0.5  # a move that bends by more than 60° is two moves
REST_S, REST_DEG = 0.8, 0.25  # between two shifts, so brief and small a drift is no pursuit


@dataclass(frozen=True)
class EyeLine:
    """The curve is `smooth_deg` plus every step so far, except while it is in mid-shift."""

    smooth_deg: Array  # on the grid
    pursuit_deg: Array  # the part of it that follows a target, and does not just undo the head
    shift_time_s: Array
    shift_step_deg: Array
    unseen_deg: float = np.inf  # the curve rules out any other saccade of this size or more

    def stepped_deg(self, at_s: Array) -> Array:
        totals_deg = np.cumsum(np.vstack([np.zeros(2), self.shift_step_deg]), axis=0)
        return totals_deg.take(np.searchsorted(self.shift_time_s, at_s, side="right"), axis=0)


def read_eye_line(
    time_s: Array, gaze_deg: Array, head: Rotation | None, grid_s: Array, is_recording: bool = False
) -> EyeLine:
    """Split a curve without gaps, at any rate, and resample its smooth part on `grid_s`."""
    if len(time_s) < 2:
        held_deg = np.tile(gaze_deg[0], (len(grid_s), 1))
        return EyeLine(held_deg, 0 * held_deg, np.empty(0), np.empty((0, 2)))
    reflex_deg = _vestibulo_ocular_deg(time_s, gaze_deg, head)
    coarse_s, own_deg = _coarsen(time_s, gaze_deg - reflex_deg)
    step_s = np.diff(coarse_s)[:, None]
    velocity = np.diff(own_deg, axis=0) / step_s
    around = max(samples_in(0.25, coarse_s), 2)

    trend = median_filter(velocity, (2 * around + 1, 1), mode="reflect")
    noise_deg_s = _noise_deg_s(velocity, trend, step_s[:, 0])
    moves = _find_moves(velocity, trend, step_s[:, 0], noise_deg_s)
    pursued = velocity.copy()
    for start, stop in moves:
        pursued[start:stop] = 0
    steps_deg = _still_fixations(pursued, step_s, moves)
    between = pursued.copy()
    times_s = np.empty(len(moves))
    for move, (start, stop) in enumerate(moves):
        before = _steady(between[max(start - around, 0) : start][::-1])
        after = _steady(between[stop : stop + around])
        pursued[start:stop] = np.linspace(before, after, stop - start + 2)[1:-1]
        jumps_deg = (velocity[start:stop] - pursued[start:stop]) * step_s[start:stop]
        covered_deg = np.cumsum(np.append(0, np.linalg.norm(jumps_deg, axis=1)))
        times_s[move] = np.interp(covered_deg[-1] / 2, covered_deg, coarse_s[start : stop + 1])
        steps_deg[move] += jumps_deg.sum(axis=0)

    pursuit_deg = _upsample(coarse_s, np.vstack([own_deg[0], pursued * step_s]).cumsum(0), grid_s)
    if head is None or is_recording:  # a recording's noise is not ours to keep
        pursuit_deg = gaussian_filter1d(pursuit_deg, SMOOTHING_S * RATE_HZ, axis=0, mode="nearest")
    smooth_deg = pursuit_deg + _upsample(time_s, reflex_deg, grid_s)
    return EyeLine(smooth_deg, pursuit_deg, times_s, steps_deg)


def read_measured_line(
    samples: Samples, time_s: Array, gaze_deg: Array, head: Rotation | None, grid_s: Array
) -> EyeLine:
    """As `read_eye_line`, for a curve that these samples were measured from."""
    reflex_deg = _vestibulo_ocular_deg(time_s, gaze_deg, head)
    holds = find_holds(replace(samples, gaze_deg=samples.of(gaze_deg - reflex_deg)))
    pursuit_deg = _upsample(samples.time_s, holds.smooth_deg, grid_s)
    smooth_deg = pursuit_deg + _upsample(time_s, reflex_deg, grid_s)
    return EyeLine(smooth_deg, pursuit_deg, holds.middle_s, holds.step_deg, holds.unseen_deg)


def _still_fixations(pursued: Array, step_s: Array, moves: list[tuple[int, int]]) -> Array:
    """Still each fixation, in place, and return what the shifts must add to make up for it.

    The drift in it is someone else's, and the profile's own would come on top.
    """
    added_deg = np.zeros((len(moves), 2))
    for move, ((_, start), (stop, _)) in enumerate(pairwise(moves)):
        if not pursued[start:stop].any() or step_s[start:stop].sum() > REST_S:
            continue
        path_deg = np.cumsum(pursued[start:stop] * step_s[start:stop], axis=0)
        centre_deg = path_deg.sum(axis=0) / (len(path_deg) + 1)
        if max(np.hypot(*centre_deg), np.hypot(*(path_deg - centre_deg).T).max()) < REST_DEG:
            added_deg[move : move + 2] += centre_deg, path_deg[-1] - centre_deg
            pursued[start:stop] = 0
    return added_deg


def _vestibulo_ocular_deg(time_s: Array, gaze_deg: Array, head: Rotation | None) -> Array:
    """How far the eyes have turned only to stay on their target while the head turned.

    That reflex is as fast as any head, so it is never a saccade. Eyes that are keyed to ride with
    the head have none: those are the moments when gaze is clearly stiller in the head.
    """
    if head is None:
        return np.zeros_like(gaze_deg)
    held_deg = to_angles((head[1:].inv() * head[:-1]).apply(to_vector(gaze_deg[:-1])))
    reflex_deg = (held_deg - gaze_deg[:-1] + 180) % 360 - 180
    moved_deg, step_s = np.diff(gaze_deg, axis=0), np.diff(time_s)
    width = 2 * samples_in(0.25, time_s) + 1

    def unrest(steps_deg: Array) -> Array:
        # The root keeps a brief shift from outvoting the hold around it.
        return uniform_filter1d(np.sqrt(np.linalg.norm(steps_deg, axis=1) / step_s), width)

    in_world = unrest(moved_deg - reflex_deg) <= 1.15 * unrest(moved_deg)
    return np.cumsum([np.zeros(2), *(reflex_deg * in_world[:, None])], axis=0)


def _coarsen(time_s: Array, gaze_deg: Array) -> tuple[Array, Array]:
    """Average a dense curve down to about 60 Hz, where a tracker's noise no longer looks fast."""
    if np.median(np.diff(time_s)) > FINEST_STEP_S * 0.9 or time_s[-1] - time_s[0] < 0.05:
        return time_s, gaze_deg
    starts = np.flatnonzero(np.diff(np.floor(time_s / FINEST_STEP_S + 1e-6), prepend=-np.inf))
    counts = np.diff(starts, append=len(time_s))
    coarse_s = time_s[0] + np.add.reduceat(time_s - time_s[0], starts) / counts
    return coarse_s, np.add.reduceat(gaze_deg, starts) / counts[:, None]


def _find_moves(
    velocity: Array, trend: Array, step_s: Array, noise_deg_s: float
) -> list[tuple[int, int]]:
    """The ranges of intervals that become one saccade each, their eases included."""
    speed = np.linalg.norm(velocity, axis=1)
    excess = np.linalg.norm(velocity - trend, axis=1)
    noise_deg_s = NOISE_UNIT_DEG_S * round(noise_deg_s / NOISE_UNIT_DEG_S)
    fast: Mask = speed > PURSUIT_LIMIT_DEG_S + noise_deg_s
    for start, stop in runs(excess > 3 + noise_deg_s):
        brief = step_s[start:stop].sum() <= BRIEF_S or (stop - start == 1 and step_s[start] < 0.3)
        moved_deg = step_s[start:stop] @ velocity[start:stop]
        gained_deg = moved_deg - step_s[start:stop] @ trend[start:stop]
        pauses = moved_deg @ gained_deg < gained_deg @ gained_deg / 2  # as far from the trend too
        if brief and not pauses and np.hypot(*gained_deg) > BRIEF_DEG:
            fast[start:stop] = True

    cores = [part for start, stop in runs(fast) for part in _split_at_turns(velocity, start, stop)]
    moves: list[tuple[int, int]] = []
    for (start, stop), (limit, _) in pairwise([*cores, (len(speed), 0)]):
        earliest = moves[-1][1] if moves else 0
        peak = speed[start:stop].max()
        while start > earliest and _eases(
            velocity[start], velocity[start - 1], peak, step_s[start]
        ):
            start -= 1
        while stop < limit and _eases(velocity[stop - 1], velocity[stop], peak, step_s[stop]):
            stop += 1
        moves.append((start, stop))
    return moves


def _noise_deg_s(velocity: Array, trend: Array, step_s: Array) -> float:
    """How fast a recording's noise can look.

    It is measured over the whole curve, so on a keyed one it must round to 0, or one key could
    change how all the others are read. Keys that never hold are as far from their trend as noise
    is, but the curve between them is a cubic, which differencing cancels.
    """
    if len(velocity) < 8 or np.percentile(step_s, 75) > SPARSE_STEP_S:
        return 0.0
    jitter = np.linalg.norm(np.diff(velocity, 3, axis=0), axis=1)
    excess = np.linalg.norm(velocity - trend, axis=1)
    return float(min(6 * np.percentile(excess, 25), 3 * np.percentile(jitter, 10)))


def _eases(inner: Array, outer: Array, peak_deg_s: float, step_s: float) -> bool:
    """Whether the outer interval is the same move dying away, and not a slow drift beside it."""
    inner_deg_s, outer_deg_s = np.hypot(*inner), np.hypot(*outer)
    kept = np.exp(-step_s / TAIL_S) if outer_deg_s < TAIL_SHARE * peak_deg_s else 0.995
    return bool(inner @ outer > 0 and 0.3 < outer_deg_s < kept * inner_deg_s)


def _split_at_turns(velocity: Array, start: int, stop: int) -> list[tuple[int, int]]:
    """Cut a fast stretch where it changes direction, or all but stops and sets off again."""
    speed = np.linalg.norm(velocity[start:stop], axis=1)
    cuts, heading, peak = [start], velocity[start], speed[0]
    for index in range(1, stop - start):
        here = velocity[start + index]
        turned = here @ heading < TURN_COSINE * speed[index] * np.hypot(*heading)
        paused = speed[index - 1] < min(0.4 * peak, speed[index] / 1.2)
        if turned or paused:
            cuts.append(start + index)
            heading, peak = here, 0.0
        elif speed[index] > 1.5 * np.hypot(*heading):
            heading = here
        peak = max(peak, speed[index])
    return list(pairwise([*cuts, stop]))


def _steady(velocity: Array) -> Array:
    """The pursuit that carries on through a shift, from the intervals beside it, nearest first."""
    if not velocity[:1].any():
        return np.zeros(2)
    return np.median([np.zeros(2), velocity[0], np.median(velocity, axis=0)], axis=0)


def _upsample(time_s: Array, values: Array, grid_s: Array) -> Array:
    if not values.any():
        return np.zeros((len(grid_s), 2))
    if np.median(np.diff(time_s)) > 0.2:  # too sparse to have a curvature worth guessing
        return interpolate(grid_s, time_s, values)
    with np.errstate(over="ignore"):  # slopes next to zero overflow harmlessly
        return PchipInterpolator(time_s, values)(np.clip(grid_s, time_s[0], time_s[-1]))
