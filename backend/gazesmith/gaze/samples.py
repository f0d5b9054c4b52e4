"""What a tracker really measured of a curve whose gaps are bridged, and how noisily."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gazesmith.gaze.gaps import FEWEST_SAMPLES, is_recording
from gazesmith.gaze.track import Array, GazeTrack, Indices, Mask

FINEST_STEP_S = 0.008  # denser samples are averaged: they add more work than knowledge
STRAIGHT_DEG = 1e-7
LEAST_RIPPLE_DEG = 0.011  # and twice that among angles with only two decimals
BUSY_RIPPLE_DEG, FASTEST_KEYS_HZ = 0.2, 65.0
GAP_S = 0.15
FILTER_S = 0.03  # a tracker's own smoothing hides its noise from samples that are nearer than this
JITTER_S = 0.016  # over which an eye's own path, between saccades, is a parabola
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
    def gaps(self) -> Mask:
        """Which intervals are too long to say what the eye did in them."""
        return np.diff(self.time_s) > max(GAP_S, 2.5 * self.step_s)

    def saw(self, at_s: Array) -> Mask:
        """Which of these times are among the samples, and in no gap."""
        return ~np.pad(self.gaps, 1, constant_values=True)[np.searchsorted(self.time_s, at_s)]

    @cached_property
    def noise_deg(self) -> Array:
        """The deviation of each axis, from how much the path bends in fixations."""
        return np.maximum(*self._noises_deg)

    @cached_property
    def jitter_deg(self) -> Array:
        """The part of the noise that cannot be the eye's. Uneven pursuit and drift add nothing."""
        path, n = self.gaze_deg, self._lag(JITTER_S)
        jerks_deg = path[3 * n :] - 3 * path[2 * n : -n] + 3 * path[n : -2 * n] - path[: -3 * n]
        return np.minimum([_spread(axis) / np.sqrt(20) for axis in jerks_deg.T], self.noise_deg)

    @cached_property
    def alike(self) -> float:
        """How many samples in a row share their noise, and so count as one."""
        near_deg, far_deg = self._noises_deg
        ratio = far_deg.sum() / (near_deg.sum() + 1e-9)
        return float(np.clip(ratio**2, 1, self._lag(FILTER_S)))

    @cached_property
    def turns_back(self) -> float:
        """The share of samples at which an axis does: half in drift, and fewer if smoothed."""
        steps_deg = np.diff(self.gaze_deg, axis=0)
        return float((steps_deg[1:] * steps_deg[:-1] < 0).mean(axis=0).max())

    def _lag(self, span_s: float) -> int:
        return int(np.clip(round(span_s / self.step_s), 1, len(self.time_s) // 4))

    @cached_property
    def _noises_deg(self) -> Array:
        """Among neighbours, and among samples that are further apart than a filter reaches."""
        path, lags = self.gaze_deg, (1, self._lag(FILTER_S))
        bends = (path[2 * n :] - 2 * path[n:-n] + path[: -2 * n] for n in lags)
        return np.array([[_spread(axis) for axis in each.T] for each in bends]) / np.sqrt(6)

    def of(self, values: Array) -> Array:
        """Anything else that has a row for each of the curve's, averaged and chosen alike."""
        return _means(values, self.starts)[self.kept]


def measured_samples(time_s: Array, gaze_deg: Array, is_filmed: bool = False) -> Samples | None:
    """None for a curve that was keyed, however densely it is baked.

    A face video has to be named as one, since it is steadied, and may be at a film's rate.
    """
    if len(time_s) < FEWEST_SAMPLES or not (is_filmed or is_recording(GazeTrack(time_s, gaze_deg))):
        return None
    samples = _off_the_straight(time_s, gaze_deg)
    is_measured = len(samples.time_s) >= FEWEST_SAMPLES and (is_filmed or _is_rough(samples))
    return samples if is_measured else None


def _is_rough(samples: Samples) -> bool:
    """Between keys a curve is a cubic, which fourth differences cancel, or at least smooth.

    Keys on every few frames are as rough as a webcam, but they turn back less often.
    """
    differences = (np.abs(np.diff(samples.gaze_deg, order, axis=0)) for order in (2, 4))
    bends_deg, ripples_deg = (np.percentile(each, 25, axis=0).max() for each in differences)
    is_slow = samples.step_s > 1 / FASTEST_KEYS_HZ
    is_busy = is_slow and ripples_deg > BUSY_RIPPLE_DEG and samples.turns_back < 1 / 3
    is_rounded = np.array_equal(samples.gaze_deg, samples.gaze_deg.round(2))
    return bool(
        ripples_deg > max(LEAST_RIPPLE_DEG * (1 + is_rounded), bends_deg / 3) and not is_busy
    )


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
