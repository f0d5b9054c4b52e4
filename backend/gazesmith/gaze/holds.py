"""Slow, noisy gaze as holds, pursuit, and the saccades between them, timed within a sample.

Speed is no guide here, since noise looks as fast as a small saccade. So the samples are cut
wherever the mean of those before differs from the mean of those after, by more than noise and drift
allow. Neighbouring cuts make one saccade, and the main sequence is slid along it to find its time.
"""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.linalg import solveh_banded
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, rank_filter

from gazesmith.gaze.saccades import (
    MICROSACCADE_DEG,
    SMALLEST_DEG,
    typical_duration_s,
    typical_peak_deg_s,
)
from gazesmith.gaze.samples import Samples
from gazesmith.gaze.track import Array, Indices, Mask

EVIDENCE = 18.0  # squared deviations that make a cut, which noise reaches once in 8,000 samples
LEAST_NOISE_DEG = 0.025  # an eye settles by this much, however clean its tracker
SMOOTHED_DEG_S = ((0.3, 0.4), (3.2, 0.0))  # the noise that smoothing hides, by `turns_back`
DRIFT_DEG_S = 0.4  # along each axis
SETTLING_DEG_S = 9.0  # from one sample to the next, most slower steps are no saccade
PURSUIT_SLIP = 0.15  # of its speed
MOST_ROUNDS = 12
ONE_SACCADE_S = 0.055  # cuts that are nearer than this are a saccade's flight and its overshoot

PURSUIT_S = 0.35  # for which most steps must go one way, to be pursuit at first sight
SLOWEST_PURSUIT_DEG_S = 1.5
PURSUIT_SMOOTHING_S = ((0.02, 0.15, 1.0), (0.1, 0.17, 0.35))  # by the noise, in degrees

SHAPE_ERROR = 0.04  # of its size, by which a saccade departs from the main sequence
TRIED = np.linspace(-0.75, 0.75, 31)  # middles, in intervals from the likeliest
HOLD_NOISE_DEG = 0.1  # what is finer than this in a hold is that person's own drift
HOLD_WANDER = 0.005  # deg² a second


@dataclass(frozen=True)
class Holds:
    """Gaze is `smooth_deg`, at the samples' times, plus the steps so far."""

    smooth_deg: Array
    middle_s: Array  # of each saccade
    step_deg: Array
    unseen_deg: float  # a saccade that is smaller than this is lost in the noise


def find_holds(samples: Samples) -> Holds:
    """In time and memory that grow as the number of samples does."""
    time_s, gaze_deg = samples.time_s, samples.gaze_deg
    pursuit_deg_s, cuts = _obvious_pursuit(samples), np.empty(0, dtype=np.int64)
    for _ in range(2):  # each is clearer once the other is known
        cuts = _Levels(samples, pursuit_deg_s).cuts(cuts)
        pursuit_deg_s = _pursuit(samples, cuts, pursuit_deg_s)
    levels = _Levels(samples, pursuit_deg_s)
    firsts, lasts = _grouped(levels, levels.cuts(cuts))
    at_rest = _outside(firsts, lasts, len(time_s))

    before_deg, after_deg, evidence = levels.around(firsts, lasts)
    least_deg = max(SMALLEST_DEG, SETTLING_DEG_S * min(samples.step_s, 0.05))
    is_real = (evidence > EVIDENCE) & (np.hypot(*(after_deg - before_deg).T) > least_deg)
    firsts, lasts = firsts[is_real], lasts[is_real]  # the others are spikes, which come back
    middle_s = _middles_s(levels, firsts, lasts, before_deg[is_real], after_deg[is_real])

    held_deg = _held_deg(levels, at_rest, lasts)
    step_deg = held_deg[lasts] - held_deg[lasts - 1]
    totals_deg = np.cumsum(np.vstack([np.zeros(2), step_deg]), axis=0)
    held_deg -= totals_deg[np.searchsorted(lasts, np.arange(len(time_s)), side="right")]
    unseen_deg = max(levels.unseen_deg, least_deg)
    return Holds(held_deg + gaze_deg - levels.own_deg, middle_s, step_deg, unseen_deg)


def speed_ratios(samples: Samples) -> Array:
    """Of each large saccade's speed to the main sequence's peak, as far as the rate shows it.

    Noise adds to the highest speed of any saccade, and nothing to the speed along it at its middle.
    """
    holds, time_s = find_holds(samples), samples.time_s
    size_deg = np.hypot(*holds.step_deg.T)
    is_seen = np.diff(time_s)[np.searchsorted(time_s[1:-1], holds.middle_s)] < 1.5 * samples.step_s
    velocity = CubicSpline(time_s, samples.gaze_deg)(holds.middle_s, 1)
    ratios = (velocity * holds.step_deg).sum(axis=1) / size_deg / typical_peak_deg_s(size_deg)
    return ratios[is_seen & (size_deg >= MICROSACCADE_DEG)]


def smoothed(values: Array, weights: Array, springs: Array) -> Array:
    """The path, (n, 2), that is drawn to each value by its weight, and held together by springs."""
    diagonal = weights + np.append(springs, 0) + np.append(0, springs)
    bands = np.array([diagonal, np.append(-springs, 0)])
    return solveh_banded(bands, weights[:, None] * values, lower=True, check_finite=False)


class _Levels:
    """Where gaze is on either side of any cut, with pursuit taken out. Cut i precedes sample i."""

    def __init__(self, samples: Samples, pursuit_deg_s: Array) -> None:
        self.time_s, self.step_s = samples.time_s, samples.step_s
        hidden_deg = np.interp(samples.turns_back, *SMOOTHED_DEG_S) * min(self.step_s, 0.04)
        least_deg = max(LEAST_NOISE_DEG, float(hidden_deg))
        self.noise_deg = np.maximum(samples.noise_deg * np.sqrt(samples.alike), least_deg)
        pursuit_deg_s = pursuit_deg_s * ~samples.gaps[:, None]
        moves_deg = pursuit_deg_s * np.diff(self.time_s)[:, None]
        self.own_deg = samples.gaze_deg - np.cumsum(np.vstack([np.zeros(2), moves_deg]), axis=0)
        self.slip_deg_s = np.hypot(DRIFT_DEG_S, PURSUIT_SLIP * np.hypot(*pursuit_deg_s.T))
        rows = np.vstack([self.own_deg.T, self.time_s - self.time_s[0]])
        self.sums = np.pad(np.cumsum(rows, axis=1), ((0, 0), (1, 0)))
        # A longer mean has less noise and more drift in it, and this one has the least of both.
        noise_deg = float(self.noise_deg.mean())
        self.width = max(round((noise_deg / DRIFT_DEG_S / self.step_s) ** (2 / 3)), 1)
        self.unseen_deg = noise_deg * float(np.sqrt(3 * EVIDENCE / self.width / samples.alike))

    def cuts(self, cuts: Indices) -> Indices:
        """From these on, add the best cut of each neighbourhood, and drop those made needless."""
        every = np.arange(1, len(self.time_s))
        for _ in range(MOST_ROUNDS):
            cuts = self._needed(cuts)
            ends = np.concatenate([[0], cuts, [len(self.time_s)]])
            hold = np.repeat(np.arange(len(cuts) + 1), np.diff(ends))[1:]
            free = every[ends[hold] != every]
            hold = hold[free - 1]
            *_, evidence, gain = self._compare(ends[hold], free, free, ends[hold + 1])
            gains = np.zeros(len(self.time_s))
            gains[free] = gain * (evidence > EVIDENCE)
            is_best = (gains > 0) & (gains == maximum_filter1d(gains, 2 * (self.width // 2) + 1))
            if not is_best.any():
                break
            cuts = np.union1d(cuts, np.flatnonzero(is_best))
        return self._needed(cuts)

    def around(self, firsts: Indices, lasts: Indices) -> tuple[Array, Array, Array]:
        """The levels before and after each run of cuts, and the evidence that they differ."""
        earliest, latest = np.append(0, lasts)[:-1], np.append(firsts, len(self.time_s))[1:]
        return self._compare(earliest, firsts, lasts, latest)[:3]

    def _needed(self, cuts: Indices) -> Indices:
        for _ in range(MOST_ROUNDS):
            evidence = self.around(cuts, cuts)[2]
            beside = np.concatenate([[np.inf], evidence, [np.inf]])
            weakest = (evidence <= EVIDENCE) & (evidence < beside[:-2]) & (evidence <= beside[2:])
            if not weakest.any():
                break
            cuts = cuts[~weakest]
        return cuts

    def _compare(
        self, earliest: Indices, firsts: Indices, lasts: Indices, latest: Indices
    ) -> tuple[Array, Array, Array, Array]:
        """The last is the evidence if there were no drift, which is the one that places a cut."""
        left, right = np.minimum([firsts - earliest, latest - lasts], self.width)
        sums = self.sums
        before = (sums.take(firsts, axis=1) - sums.take(firsts - left, axis=1)) / left
        after = (sums.take(lasts + right, axis=1) - sums.take(lasts, axis=1)) / right
        squares = (after - before) ** 2
        noise = np.outer(self.noise_deg**2, 1 / left + 1 / right)
        drift = self.slip_deg_s[firsts - 1] ** 2 * squares[2]
        evidence, gain = ((squares[:2] / each).sum(axis=0) for each in (noise + drift, noise))
        return before[:2].T, after[:2].T, evidence, gain


def _obvious_pursuit(samples: Samples) -> Array:
    """The median velocity of each interval's neighbours, where three in four go the same way."""
    velocity = np.diff(samples.gaze_deg, axis=0) / np.diff(samples.time_s)[:, None]
    half = max(round(PURSUIT_S / samples.step_s / 2), 4)
    low, median, high = (
        np.column_stack([rank_filter(axis, rank, 2 * half + 1) for axis in velocity.T])
        for rank in (half // 2, half, 2 * half - half // 2)
    )
    return np.where(low * high > 0, median, 0.0)


def _pursuit(samples: Samples, cuts: Indices, so_far_deg_s: Array) -> Array:
    """The slope that neighbouring holds share, in each interval, if it is more than drift."""
    step_s, noise_deg = np.diff(samples.time_s), float(samples.noise_deg.mean())
    width = max(float(np.interp(noise_deg, *PURSUIT_SMOOTHING_S)) / samples.step_s, 1.0)
    ends, every = np.concatenate([[0], cuts, [len(step_s) + 1]]), np.arange(1, len(step_s) + 1)
    hold = np.searchsorted(cuts, every, side="right")
    # The slope of least squares is the mean of a hold's steps, weighted by this parabola.
    left, right = np.minimum([every - ends[hold], ends[hold + 1] - every], 1.5 * width)
    weight = left * right / 2 * (step_s < 2.5 * samples.step_s) + 1e-9 * np.equal(left, 0)
    moves_deg = np.where(
        left[:, None], np.diff(samples.gaze_deg, axis=0), so_far_deg_s * step_s[:, None]
    )
    pooled = gaussian_filter1d(weight * np.vstack([moves_deg.T, step_s]), width, truncate=3.0)
    velocity = (pooled[:2] / (pooled[2] + 1e-18)).T
    error_deg_s = noise_deg / np.sqrt(3.5 * width * samples.step_s * pooled[2] + 1e-18)
    slowest_deg_s = np.maximum(SLOWEST_PURSUIT_DEG_S, 2.5 * error_deg_s.clip(max=4))
    return velocity * np.clip(2 * np.hypot(*velocity.T) / slowest_deg_s - 2, 0, 1)[:, None]


def _grouped(levels: _Levels, cuts: Indices) -> tuple[Indices, Indices]:
    """The first and the last cut of each saccade. A chain of cuts has one for each of its peaks."""
    if not len(cuts):
        return cuts, cuts
    before_deg, after_deg, _ = levels.around(cuts, cuts)
    reach, sizes_deg = int(ONE_SACCADE_S / levels.step_s), np.zeros(len(levels.time_s))
    sizes_deg[cuts] = np.hypot(*(after_deg - before_deg).T)
    is_peak = (sizes_deg == maximum_filter1d(sizes_deg, 2 * reach + 1))[cuts]
    # Chains are moved far apart, so that no cut's nearest peak is in another.
    places = cuts + len(sizes_deg) * np.cumsum(np.diff(cuts, prepend=0) > reach)
    peaks = places[is_peak]
    saccade = np.searchsorted((2 * peaks[1:] + peaks[:-1]) / 3, places)  # an overshoot comes after
    is_first = np.diff(saccade, prepend=-1) > 0
    return cuts[is_first], cuts[np.roll(is_first, -1)]


def _outside(firsts: Indices, lasts: Indices, count: int) -> Mask:
    return (
        np.cumsum(np.bincount(firsts, minlength=count) - np.bincount(lasts, minlength=count)) == 0
    )


def _middles_s(
    levels: _Levels, firsts: Indices, lasts: Indices, before_deg: Array, after_deg: Array
) -> Array:
    """The mean of the times at which each may have been half done, weighted by their fit."""
    time_s, step_deg = levels.time_s, after_deg - before_deg
    size_deg = np.hypot(*step_deg.T)[:, None]

    def done(rows: Indices) -> Array:
        moved_deg = levels.own_deg[rows] - before_deg[:, None]
        return (moved_deg @ step_deg[..., None])[..., 0] / size_deg**2

    flight = np.minimum(firsts[:, None] + np.arange(int(0.3 / levels.step_s) + 1), lasts[:, None])
    past = flight[np.arange(len(flight)), np.argmax(done(flight) >= 0.5, axis=1)]
    half = int(0.025 / levels.step_s) + 1
    rows = (past[:, None] + np.arange(-half, half)).clip(0, len(time_s) - 1)
    interval_s = (time_s[past] - time_s[past - 1])[:, None]
    tried_s = time_s[past, None] + interval_s * (TRIED - 0.5)
    since_s = time_s[rows][:, None] - tried_s[..., None]
    phase = np.clip(since_s / typical_duration_s(size_deg)[..., None] + 0.5, 0, 1)
    misses = phase - np.sin(2 * np.pi * phase) / (2 * np.pi) - done(rows)[:, None]
    cost = (misses**2).sum(axis=2) / ((levels.noise_deg.mean() / size_deg) ** 2 + SHAPE_ERROR**2)
    belief = np.exp((cost.min(axis=1, keepdims=True) - cost) / 2)
    return np.maximum.accumulate((belief * tried_s).sum(axis=1) / belief.sum(axis=1))


def _held_deg(levels: _Levels, at_rest: Mask, lasts: Indices) -> Array:
    """Flat through a short hold and its saccade, and wandering with a long one."""
    noise_deg = max(float(levels.noise_deg.mean()), HOLD_NOISE_DEG)
    springs = noise_deg**2 / (HOLD_WANDER * np.diff(levels.time_s).clip(min=1e-4))
    springs[lasts - 1] = 0
    return smoothed(levels.own_deg, at_rest.astype(float), springs)
