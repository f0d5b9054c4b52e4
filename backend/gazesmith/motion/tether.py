"""Drawing made gaze back to the recording that it follows, as far as the tracker's noise allows.

Where the made gaze misses a sample, either the tracker was wrong or the eye was elsewhere: it
drifted, it landed off, or its saccade was early or of another shape. Each gets the share that its
variance earns. So clean samples are met, noisy ones are averaged, and what happens between samples
stays the profile's.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solveh_banded
from scipy.ndimage import gaussian_filter1d, median_filter

from gazesmith.gaze.holds import smoothed
from gazesmith.gaze.saccades import typical_duration_s
from gazesmith.gaze.track import RATE_HZ, Array, Indices, Mask, interpolate
from gazesmith.motion.intent import Intent
from gazesmith.motion.plan.saccades import Plan

Points = NDArray[np.complex128]  # x + iy

# How closely a recording is followed, by its rate. A film's samples show too little of a saccade,
# and a laboratory's leave nothing to fill in: there, the profile's manner replaces the person's.
CLOSENESS = ((25.0, 50.0, 300.0, 450.0), (0.0, 1.0, 1.0, 0.0))
LOOSE_DEG, CLOSE_DEG = 0.15, 0.01  # the least noise that is assumed

DRIFT = (0.002, 0.06)  # deg² a second, when loose and when close
LANDING = 0.01  # deg² for each degree of a saccade
TIMING_S, TIMING_SPAN = 0.0015, 20.0  # a saccade's error, and for how many samples it holds
SHAPE_DEG, SHAPE_SPAN = 0.1, 8.0  # likewise, for a saccade of 1°
SHAPE_POWER = 0.5
ACROSS = 0.6  # of the error along a saccade
SETTLING_S = 0.06
SURPRISE = 5.0  # deviations
SPIKE_DEG = 1.0
ROUNDING = 3.0  # samples


def tether(intent: Intent, plan: Plan, sight_deg: Array, signal: str) -> tuple[Array, Array]:
    """What to add to the saccades and to the drift, each (n, 2). The plan has `samples`."""
    assert plan.samples is not None
    samples, usable = plan.samples, plan.undisturbed
    at_s, noise_deg = samples.time_s[usable], float(np.sqrt(np.mean(samples.noise_deg**2)))
    if len(at_s) < 2:
        return 0 * sight_deg, 0 * sight_deg
    made_deg = interpolate(intent.time_s, plan.time_s, sight_deg)
    miss_deg = samples.of(intent.gaze_deg - made_deg)[usable]
    rate_hz = 1 / np.median(np.diff(intent.time_s))
    closeness = float(np.interp(rate_hz, *CLOSENESS)) * (signal == "tracker")
    noise = max(noise_deg, LOOSE_DEG * (CLOSE_DEG / LOOSE_DEG) ** closeness) ** 2

    rows = np.round((at_s - plan.time_s[0]) * RATE_HZ).astype(np.int64)
    shape = _shape_error_deg(plan)
    velocity = (sight_deg[rows + 2] - sight_deg[rows - 2]) @ (1, 1j) * RATE_HZ / 4
    doubt = np.abs(shape[rows]) ** 2 + np.abs(TIMING_S * velocity) ** 2
    is_spike, leaps = _surprises(miss_deg, noise + doubt)
    wander = _wander(plan, np.interp(closeness, (0, 1), DRIFT))
    wander += closeness * np.interp(plan.time_s, at_s, leaps)
    wandered = np.interp(at_s, plan.time_s, wander)
    weights = np.where(is_spike, 1e-3, 1 / (noise + doubt))
    slow_deg = smoothed(miss_deg, weights, 1 / np.diff(wandered).clip(min=1e-9))
    drift_deg = gaussian_filter1d(interpolate(wander, wandered, slow_deg), ROUNDING, axis=0)
    if not closeness:
        return 0 * drift_deg, drift_deg
    left = (miss_deg - drift_deg[rows]) @ (1, 1j) * ~is_spike
    quick = closeness * _reshaped(sight_deg @ (1, 1j), shape, rows, left, noise)
    return np.column_stack([quick.real, quick.imag]), drift_deg


def _surprises(miss_deg: Array, variance: Array) -> tuple[Mask, Array]:
    """Which samples are spikes, and the variance so far of lasting moves that the plan lacks."""
    lasting_deg = np.column_stack([median_filter(axis, 3) for axis in miss_deg.T])
    spikes = np.square(miss_deg - lasting_deg) @ np.ones(2)
    leaps = np.square(np.diff(lasting_deg, axis=0)) @ np.ones(2)
    leaps *= leaps > SURPRISE**2 * (variance[1:] + variance[:-1]) / 2
    return spikes > SURPRISE**2 * variance + SPIKE_DEG**2, np.append(0, np.cumsum(leaps))


def _wander(plan: Plan, drift: float) -> Array:
    """The variance that drift and landings have added up to, at the plan's times."""
    size_deg = np.hypot(*plan.saccade_step_deg.T)
    ends_s = plan.saccade_time_s[:, None] + np.outer(typical_duration_s(size_deg), (-0.35, 0.35))
    landed = np.repeat(np.append(0, np.cumsum(LANDING * size_deg)), 2)[:-1]
    knots_s = np.maximum.accumulate(np.append(plan.time_s[0], ends_s))
    return drift * (plan.time_s - plan.time_s[0]) + np.interp(plan.time_s, knots_s, landed)


def _shape_error_deg(plan: Plan) -> Points:
    """How far the eye may be from the made saccade, and that saccade's direction."""
    step = plan.saccade_step_deg @ (1, 1j)
    size_deg = np.abs(step)
    knots_s = np.outer(typical_duration_s(size_deg), (-0.6, 0.0, 0.5, 0.5, 0.5))
    knots_s += plan.saccade_time_s[:, None] + SETTLING_S * np.array([0, 0, 0, 0.4, 1])
    errors = np.outer(SHAPE_DEG * step * size_deg ** (SHAPE_POWER - 1), (0, 1, 1, 0.4, 0))
    knots_s = np.minimum.accumulate(np.append(knots_s, plan.time_s[-1])[::-1])[::-1]
    return np.interp(plan.time_s, knots_s, np.append(errors, 0))


def _reshaped(sight: Points, shape: Points, rows: Indices, miss: Points, noise: float) -> Points:
    """The likeliest change of the saccades' timing and shape, by Gaussian process regression."""
    is_near = shape[rows] != 0
    rows, miss, error_deg = rows[is_near], miss[is_near], np.abs(shape)
    if len(rows) < 2:
        return 0 * shape
    heading = shape / np.maximum(error_deg, 1e-12)
    timing_deg = np.zeros(len(sight))
    timing_deg[2:-2] = ((sight[4:] - sight[:-4]) * heading[2:-2].conj()).real
    timing_deg *= TIMING_S * RATE_HZ / 4 * np.minimum(error_deg / SHAPE_DEG, 1)
    miss = miss * heading[rows].conj()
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
