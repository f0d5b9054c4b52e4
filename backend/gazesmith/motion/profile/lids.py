"""Finding the blinks in measured lids, and how fast and how far each one shuts.

At a film's rate a lid is down in two frames, so the times come from fitting a blink's whole course.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from scipy.ndimage import gaussian_filter1d

from gazesmith.gaze.signals import FACE_VIDEO
from gazesmith.gaze.track import Array, GazeTrack, Indices
from gazesmith.motion.blink_shape import blink_shape

LEAST_DEPTH = 0.3
WIDEST_S = 0.5  # at half depth. Lids that stay down for longer squint, smile or look down.
APART_S = 0.2
SMOOTHING_S = 0.015
HALF_OPEN = 0.5  # on either side of a blink. Shut lids flicker in a tracker.
AROUND_S = (0.35, 0.7)
MOST_SAMPLES = 64  # of one blink
MOST_USED_S = 600.0
# The blinks that are tried: when they shut, in steps from the deepest sample, and their two times.
_TRIED = np.meshgrid(
    np.linspace(-1.5, 1.5, 13), np.geomspace(0.03, 0.3, 17), np.geomspace(0.06, 0.6, 17)
)
SHIFTS, CLOSE_S, OPEN_S = (each.ravel() for each in _TRIED)


def has_lids(track: GazeTrack) -> bool:
    """Whether a person's lids were followed on their way, and not just flagged as shut."""
    if track.origins.get("blink", "invented") == "invented":
        return False
    closure = track.columns["blink"]
    return (
        track.source == FACE_VIDEO or len(np.unique(closure[(closure > 0.1) & (closure < 0.9)])) > 5
    )


def watched_s(track: GazeTrack) -> float:
    """For how long `fit_blinks` sees the lids."""
    return len(_known(track)[0]) / track.rate_hz


def fit_blinks(track: GazeTrack) -> Array:
    """The closing time, the opening time and the closure of each blink, (n, 3). A wink is none."""
    (time_s, closure), rate_hz, shape = _known(track), track.rate_hz, blink_shape()
    peaks = _deepest(closure, rate_hz)
    troughs = [first + closure[first:last].argmin() for first, last in pairwise(peaks)]
    blinks = []
    for peak, (start, stop) in zip(peaks, pairwise([0, *troughs, len(closure)]), strict=False):
        since_s, values = time_s[start : stop + 1] - time_s[peak], closure[start : stop + 1]
        near = np.flatnonzero((since_s > -AROUND_S[0]) & (since_s < AROUND_S[1]))
        near = near[:: len(near) // MOST_SAMPLES + 1]
        blinks.append(_best_fit(since_s[near], values[near], max(1 / rate_hz, 0.02), shape))
    return np.reshape(blinks, (-1, 3))


def _known(track: GazeTrack) -> tuple[Array, Array]:
    known = np.flatnonzero(np.isfinite(track.columns["blink"]))
    known = known[: round(MOST_USED_S * track.rate_hz)]
    return track.time_s[known], track.columns["blink"][known]


def _deepest(closure: Array, rate_hz: float) -> Indices:
    from scipy.signal import find_peaks  # slow to import, and `enrich` does not need it

    steady = gaussian_filter1d(closure, SMOOTHING_S * rate_hz)
    peaks, found = find_peaks(
        steady,
        distance=max(APART_S * rate_hz, 1),
        prominence=LEAST_DEPTH,
        width=(None, WIDEST_S * rate_hz),
        wlen=max(4 * WIDEST_S * rate_hz, 3),
    )
    return peaks[steady[peaks] - found["prominences"] < HALF_OPEN]


def _best_fit(
    since_s: Array, closure: Array, step_s: float, shape: Callable[[Array], Array]
) -> tuple[float, float, float]:
    """The lids may rest at another height afterwards, since a blink often goes with a new look."""
    from_shut_s = since_s - step_s * SHIFTS[:, None]
    is_closing = from_shut_s < 0
    course = shape(from_shut_s / np.where(is_closing, CLOSE_S[:, None], OPEN_S[:, None]))
    parts = np.stack([course, (1 - course) * is_closing, (1 - course) * ~is_closing], axis=1)
    normal = parts @ parts.swapaxes(1, 2) + 1e-6 * np.eye(3)
    levels = np.linalg.solve(normal, parts @ closure[:, None])
    misses = np.square((levels * parts).sum(axis=1) - closure).sum(axis=1)
    # Between two frames a fit could go through the eye, and a resting lid cannot be above open.
    levels = levels[..., 0]
    misses += np.square(levels - levels.clip(0, 1)).sum(axis=1)
    best = misses.argmin()
    return CLOSE_S[best], OPEN_S[best], min(levels[best, 0], 1.0)
