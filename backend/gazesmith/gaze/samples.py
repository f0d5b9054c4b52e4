"""What a tracker really measured of a curve whose gaps are bridged, and how noisily."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gazesmith.gaze.gaps import FEWEST_SAMPLES, is_recording, jitters
from gazesmith.gaze.track import Array, GazeTrack, Indices, Mask

FINEST_STEP_S = 0.008  # denser samples are averaged: they add more work than knowledge
STRAIGHT_DEG = 1e-7
QUIETEST_DEG = 0.0035  # no eye is tracked with less noise, and keys are rounded with no more
FILTER_S = 0.03  # a tracker's own smoothing hides its noise from samples that are nearer than this
NOISE_REACH = 2.5  # deviations, beyond which a bend is the eye's
KEPT_SPREAD = 0.955  # of normal noise, within that reach


@dataclass(frozen=True)
class Samples:
    """Each is the mean of the curve's rows from one of `starts` to the next, if that is `kept`."""

    starts: Indices
    kept: Mask
    time_s: Array
    gaze_deg: Array

    @cached_property
    def step_s(self) -> float:
        return float(np.median(np.diff(self.time_s)))

    @cached_property
    def noise_deg(self) -> Array:
        """The deviation of each axis, from how much the path bends in fixations."""
        gaze_deg, lags = self.gaze_deg, {1, max(round(FILTER_S / self.step_s), 1)}
        bends = (gaze_deg[2 * n :] - 2 * gaze_deg[n:-n] + gaze_deg[: -2 * n] for n in lags)
        return np.max([[_spread(axis) for axis in each.T] for each in bends], axis=0) / np.sqrt(6)

    def of(self, values: Array) -> Array:
        """Anything else that has a row for each of the curve's, averaged and chosen alike."""
        return _means(values, self.starts)[self.kept]


def measured_samples(time_s: Array, gaze_deg: Array) -> Samples | None:
    """None for a curve that was keyed, however densely it is baked."""
    if not is_recording(GazeTrack(time_s, gaze_deg)):
        return None
    samples = _off_the_straight(time_s, gaze_deg)
    if len(samples.time_s) < FEWEST_SAMPLES or not jitters(samples.gaze_deg, samples.step_s):
        return None
    return samples if samples.noise_deg.max() > QUIETEST_DEG else None


def _off_the_straight(time_s: Array, gaze_deg: Array) -> Samples:
    """No eye moves in a perfectly straight line, so samples on one are a bridge, or repeats."""
    starts = np.arange(len(time_s))
    if np.median(np.diff(time_s)) < 0.7 * FINEST_STEP_S:
        ticks = np.floor((time_s - time_s[0]) / FINEST_STEP_S + 1e-3)
        starts = np.flatnonzero(np.diff(ticks, prepend=-1))
    time_s, gaze_deg = time_s[0] + _means(time_s - time_s[0], starts), _means(gaze_deg, starts)
    step_s = np.diff(time_s)[:, None]
    bends_deg = np.diff(np.diff(gaze_deg, axis=0) / step_s, axis=0) * step_s[1:]
    kept = np.ones(len(time_s), dtype=bool)
    kept[1:-1] = np.abs(bends_deg) @ np.ones(2) > STRAIGHT_DEG
    return Samples(starts, kept, time_s[kept], gaze_deg[kept])


def _means(values: Array, starts: Indices) -> Array:
    if len(starts) == len(values):
        return values
    return (np.add.reduceat(values, starts).T / np.diff(starts, append=len(values))).T


def _spread(bends_deg: Array) -> float:
    """Of the small bends alone: at a film's rate, half of all have a saccade in them."""
    sizes_deg = np.sort(np.abs(bends_deg))
    squares = np.cumsum(sizes_deg**2)
    spread_deg = 3 * sizes_deg[len(sizes_deg) // 4]
    for _ in range(6):
        count = np.searchsorted(sizes_deg, NOISE_REACH * spread_deg, side="right")
        spread_deg = np.sqrt(squares[count - 1] / count) / KEPT_SPREAD
    return float(spread_deg)
