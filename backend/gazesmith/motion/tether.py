"""Drawing made gaze back to the recording that it follows, as far as the tracker's noise allows.

Where the made gaze misses a sample, either the tracker was wrong or the eye was elsewhere: it
drifted, it landed off, or its saccade was early or of another shape. Each gets the share that its
variance earns. So clean samples are met, noisy ones are averaged, and what happens between samples
stays the profile's. Shapes are who someone is, so another person's profile keeps its own.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solveh_banded
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, median_filter, uniform_filter1d

from gazesmith.gaze.holds import smoothed
from gazesmith.gaze.saccades import MICROSACCADE_DEG, typical_duration_s
from gazesmith.gaze.samples import Samples
from gazesmith.gaze.track import RATE_HZ, Array, Indices, Mask, interpolate
from gazesmith.motion.intent import Intent
from gazesmith.motion.plan.manner import between, within
from gazesmith.motion.plan.saccades import Plan

Points = NDArray[np.complex128]  # x + iy

# How closely a recording is followed. A film's samples show too little of a saccade, and a
# laboratory's leave nothing to fill in: there, the profile's manner replaces the person's.
CLOSENESS_BY_HZ = ((25.0, 50.0, 300.0, 450.0), (0.0, 1.0, 1.0, 0.0))
CLOSENESS_BY_NOISE_DEG = ((0.25, 0.6), (1.0, 0.0))
LOOSE_DEG, CLOSE_DEG = 0.15, 0.01  # the least noise that is assumed

# How far a real eye is from the made one. Chosen on the validation readers.
DRIFT = (0.002, 0.15)  # deg² a second, when loose and when close
LANDING = 0.02  # deg² for each degree of a saccade
TIMING_S, TIMING_SPAN = 0.0015, 14.0  # a saccade's error, and for how many samples it holds
SHAPE_DEG, SHAPE_SPAN = 0.15, 9.0  # likewise, for a saccade of 1°
SHAPE_POWER = 0.65  # of the size
ACROSS = 0.8  # of the error along a saccade
# A saccade's stages: in shares of its duration, then in seconds, and each one's share of the error.
STAGES = np.array([(-0.6, 0, 0), (0, 0, 1), (0.5, 0, 1), (0.5, 0.03, 0.4), (0.5, 0.08, 0)])

DART_S = (0.2, 0.3)  # before and after, since a dart may join a measured saccade
SURPRISE = 5.0  # deviations, beyond which a miss is a spike or a move that the plan lacks
SPIKE_DEG = 1.0  # the least
ROUNDING = 3.0  # samples, over which the drift's corners are smoothed
FASTEST_DEG_S = 1000.0  # no eye is faster
GLITCH = 41  # samples, on either side of a faster move

SLICES = 4  # of each stage, in which saccades are compared
KINDS_DEG = (2.5, 6.0)  # between small, middling and large ones
ANOTHER_PERSON = (0.13, 0.2)  # of `_unlikeness`: one's own profile is below, and another's above
DOUBT = 8.0  # added to its sum, so that a few saccades pass for another person's


@dataclass(frozen=True)
class _Misses:
    """From the made gaze to each sample."""

    time_s: Array
    rows: Indices  # of the plan's times
    miss_deg: Array
    noise: float  # its variance


def tether(
    intent: Intent, plan: Plan, samples: Samples, sight_deg: Array, signal: str
) -> tuple[Array, Array]:
    """What to add to the saccades and to the drift, each (n, 2)."""
    darts_s = [(start_s - DART_S[0], stop_s + DART_S[1]) for start_s, stop_s in plan.darts_s]
    on_line = within(samples.time_s, between(darts_s))
    at_s = samples.time_s[on_line]
    if len(at_s) < 2:
        return 0 * sight_deg, 0 * sight_deg
    closeness = _closeness(intent, samples) if signal == "tracker" else 0.0
    miss_deg = samples.of(intent.gaze_deg - interpolate(intent.time_s, plan.time_s, sight_deg))
    rows = np.round((at_s - plan.time_s[0]) * RATE_HZ).astype(np.int64)
    misses = _Misses(at_s, rows, miss_deg[on_line], _noise_deg(samples, closeness) ** 2)
    sight, shape = sight_deg @ (1, 1j), _shape_error_deg(plan)
    drift_deg, is_spike = _drifted(plan, misses, sight, shape, closeness)
    left = (misses.miss_deg - drift_deg[rows]) @ (1, 1j) * ~is_spike
    if closeness and not intent.own_manner:
        closeness *= float(np.interp(_unlikeness(plan, at_s, left), ANOTHER_PERSON, (1, 0)))
    quick = closeness * _reshaped(misses, left, sight, shape) if closeness else 0 * sight
    return _without_glitches(sight_deg, np.column_stack([quick.real, quick.imag]), drift_deg)


def _closeness(intent: Intent, samples: Samples) -> float:
    """From 0, which keeps only the fixations' places, to 1, which stays with every sample."""
    by_rate = np.interp(1 / np.median(np.diff(intent.time_s)), *CLOSENESS_BY_HZ)
    return float(by_rate * np.interp(_rms(samples.noise_deg), *CLOSENESS_BY_NOISE_DEG))


def _noise_deg(samples: Samples, closeness: float) -> float:
    """What is not followed. Close up, whatever may be the eye's own is taken to be."""
    noise_deg = np.interp(closeness, (0, 1), (_rms(samples.noise_deg), _rms(samples.jitter_deg)))
    return float(max(noise_deg, LOOSE_DEG * (CLOSE_DEG / LOOSE_DEG) ** closeness))


def _rms(values: Array) -> float:
    return float(np.sqrt(np.mean(values**2)))


def _without_glitches(sight_deg: Array, quick_deg: Array, drift_deg: Array) -> tuple[Array, Array]:
    """Where the samples ask for more speed than an eye has, they are followed only roughly."""
    steps_deg = np.diff(sight_deg + quick_deg + drift_deg, axis=0)
    too_fast = np.append(np.hypot(*steps_deg.T) > FASTEST_DEG_S / RATE_HZ, False)
    if not too_fast.any():
        return quick_deg, drift_deg
    doubt = uniform_filter1d(maximum_filter1d(too_fast, 2 * GLITCH).astype(float), GLITCH)[:, None]
    rough_deg = uniform_filter1d(drift_deg, 2 * GLITCH, axis=0)
    return (1 - doubt) * quick_deg, drift_deg + doubt * (rough_deg - drift_deg)


def _stages_s(plan: Plan) -> Array:
    """When each saccade reaches each of STAGES, in one row. The next saccade cuts them short."""
    duration_s = typical_duration_s(np.hypot(*plan.saccade_step_deg.T))
    stages_s = plan.saccade_time_s[:, None] + np.outer(duration_s, STAGES[:, 0]) + STAGES[:, 1]
    return np.minimum.accumulate(np.append(stages_s, plan.time_s[-1])[::-1])[::-1]


def _errors_deg(plan: Plan) -> Points:
    """How far the eye may be from each made saccade, in that saccade's direction."""
    step = plan.saccade_step_deg @ (1, 1j)
    return SHAPE_DEG * step * np.abs(step) ** (SHAPE_POWER - 1)


def _shape_error_deg(plan: Plan) -> Points:
    errors = np.append(np.outer(_errors_deg(plan), STAGES[:, 2]), 0)
    return np.interp(plan.time_s, _stages_s(plan), errors)


def _drifted(
    plan: Plan, misses: _Misses, sight: Points, shape: Points, closeness: float
) -> tuple[Array, Mask]:
    """The random walk that best explains the misses, and which of them are only spikes."""
    rows, miss_deg = misses.rows, misses.miss_deg
    speed_deg_s = np.abs(sight[rows + 2] - sight[rows - 2]) * RATE_HZ / 4
    variance = misses.noise + np.abs(shape[rows]) ** 2 + (TIMING_S * speed_deg_s) ** 2
    lasting_deg = np.column_stack([median_filter(axis, 3) for axis in miss_deg.T])
    is_spike = np.hypot(*(miss_deg - lasting_deg).T) ** 2 > SURPRISE**2 * variance + SPIKE_DEG**2
    leaps = np.hypot(*np.diff(lasting_deg, axis=0).T) ** 2  # moves that the plan lacks
    leaps *= closeness * (leaps > SURPRISE**2 * (variance[1:] + variance[:-1]) / 2)

    # The walk's own clock is the variance so far, and it is straight between samples on that.
    size_deg = np.hypot(*plan.saccade_step_deg.T)
    flights_s = plan.saccade_time_s[:, None] + np.outer(typical_duration_s(size_deg), (-0.35, 0.35))
    landed = np.repeat(np.append(0, np.cumsum(LANDING * size_deg)), 2)[:-1]
    clock = np.interp(closeness, (0, 1), DRIFT) * (plan.time_s - plan.time_s[0])
    clock += np.interp(
        plan.time_s, np.maximum.accumulate(np.append(plan.time_s[0], flights_s)), landed
    )
    clock += np.interp(plan.time_s, misses.time_s, np.append(0, np.cumsum(leaps)))
    weights = np.where(is_spike, 1e-3, 1 / variance)
    walk_deg = smoothed(miss_deg, weights, 1 / np.diff(clock[rows]).clip(min=1e-9))
    return gaussian_filter1d(interpolate(clock, clock[rows], walk_deg), ROUNDING, axis=0), is_spike


def _unlikeness(plan: Plan, at_s: Array, miss: Points) -> float:
    """The square of what the misses share, at the same moment of the same kind of saccade.

    It is the mean product of two different ones, so noise adds nothing to it.
    """
    stages_s = _stages_s(plan)
    place = np.interp(at_s, stages_s, SLICES * np.arange(len(stages_s))).astype(np.int64)
    saccade, moment = np.divmod(place, SLICES * len(STAGES))
    step = np.append(plan.saccade_step_deg @ (1, 1j), 0)[saccade]
    counts = (np.abs(step) > MICROSACCADE_DEG) & (moment < 3 * SLICES) & (place > 0)
    step, share = step[counts], miss[counts] / _errors_deg(plan)[saccade[counts]]
    share /= np.maximum(np.abs(share) / 3, 1)
    kind = 3 * SLICES * (2 * np.digitize(np.abs(step), KINDS_DEG) + (step.real > 0))
    kind += moment[counts]
    sums = np.hypot(np.bincount(kind, share.real), np.bincount(kind, share.imag))
    sizes = np.bincount(kind)
    products = (sums**2 - np.bincount(kind, np.abs(share) ** 2)) / sizes.clip(min=1)
    return float((products.sum() + DOUBT) / max((sizes - 1).clip(min=0).sum(), 1))


def _reshaped(misses: _Misses, miss: Points, sight: Points, shape: Points) -> Points:
    """The likeliest change of the saccades' timing and shape, by Gaussian process regression."""
    is_near = shape[misses.rows] != 0
    rows, noise, error_deg = misses.rows[is_near], misses.noise, np.abs(shape)
    if len(rows) < 2:
        return 0 * shape
    heading = shape / np.maximum(error_deg, 1e-12)
    timing_deg = np.zeros(len(sight))
    timing_deg[2:-2] = ((sight[4:] - sight[:-4]) * heading[2:-2].conj()).real
    timing_deg *= TIMING_S * RATE_HZ / 4 * np.minimum(error_deg / SHAPE_DEG, 1)
    miss = miss[is_near] * heading[rows].conj()
    along = _regressed(rows, miss.real, noise, (error_deg, SHAPE_SPAN), (timing_deg, TIMING_SPAN))
    across = _regressed(rows, miss.imag, noise, (ACROSS * error_deg, SHAPE_SPAN))
    return heading * (along + 1j * across)


def _regressed(rows: Indices, values: Array, noise: float, *causes: tuple[Array, float]) -> Array:
    """Each cause is smooth noise: its deviation at every sample, and for how many it holds."""
    reach = 5 * max(span for _, span in causes)
    width = int((np.searchsorted(rows, rows + reach) - np.arange(len(rows))).max())
    later = rows.take(np.add.outer(np.arange(width), np.arange(len(rows))), mode="clip")
    bands = np.zeros(later.shape)
    for deviation, span in causes:
        bands += deviation[rows] * deviation[later] * np.exp(-(((later - rows) / span) ** 2) / 2)
    bands[0] += noise + 1e-3 * bands[0]
    pulls = solveh_banded(bands, values, lower=True, check_finite=False)
    change = np.zeros(len(causes[0][0]))
    for deviation, span in causes:
        offsets = np.arange(-round(3.5 * span), round(3.5 * span) + 1)
        bumps = np.outer(pulls * deviation[rows], np.exp(-((offsets / span) ** 2) / 2))
        change += deviation * np.bincount(
            np.add.outer(rows, offsets).ravel(), bumps.ravel(), len(change)
        )
    return change
