"""Made-up recordings of people at their tasks, with a tracker's noise."""

import numpy as np

from gazesmith import GazeTrack
from gazesmith.gaze.track import interpolate


def recorded(path, seconds, rate_hz=250.0, seed=0, **columns):
    """`path` and each column are functions of time."""
    time_s = np.arange(round(seconds * rate_hz)) / rate_hz
    noise_deg = np.random.default_rng(seed).normal(0, 0.02, (len(time_s), 2))
    columns = {name: column(time_s) for name, column in columns.items()}
    return GazeTrack(time_s, np.column_stack(path(time_s)) + noise_deg, columns=columns)


def tracked(track, rate_hz, noise_deg=0.0, seconds=None):
    """As a slower tracker with white noise would have it."""
    count = seconds * rate_hz if seconds else int(track.time_s[-1] * rate_hz) + 1
    time_s = np.arange(count) / rate_hz
    noise = np.random.default_rng(0).normal(0, noise_deg, (count, 2))
    return GazeTrack(time_s, interpolate(time_s, track.time_s, track.gaze_deg) + noise)


def reading(fixation_s=0.25, step_deg=2.5, onward=1):
    """Lines of 17°, a degree apart."""

    def path(time_s):
        line, along_deg = np.divmod(time_s // fixation_s * step_deg, 17)
        return onward * (along_deg - 8), 8 - line % 16

    return path


def viewing(seed=0):
    """Fixations of any length, all over a picture."""
    random = np.random.default_rng(seed)
    starts_s = random.uniform(0.15, 0.6, 2000).cumsum()
    places_deg = random.uniform(-9, 9, (2001, 2))
    return lambda time_s: places_deg[np.searchsorted(starts_s, time_s)].T


def holding(time_s):
    return 3 + 0 * time_s, -2 + 0 * time_s


def pursuing(time_s):
    return 10 * np.sin(1.6 * time_s), 4 * np.cos(0.9 * time_s)


def without(track, *spans_s):
    """Lost in these spans."""
    gaze_deg = track.gaze_deg.copy()
    for start_s, stop_s in spans_s:
        gaze_deg[(track.time_s >= start_s) & (track.time_s < stop_s)] = np.nan
    return GazeTrack(track.time_s, gaze_deg, columns=track.columns)
