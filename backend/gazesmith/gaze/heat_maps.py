"""How alike two tracks are in what they looked at."""

import numpy as np
from scipy.ndimage import gaussian_filter

from gazesmith.gaze.track import Array, GazeTrack

WINDOW_S, LEAST_SEEN_S = 10.0, 1.0
BLUR_DEG = 2.0  # the Gaussian's deviation
CELL_DEG = 0.5


def heat_map_correlations(before: GazeTrack, after: GazeTrack) -> Array:
    """One for each WINDOW_S from the tracks' starts that both have seen some of.

    A map ends two blurs beyond where `before` looked, since empty space would flatter the figure.
    """
    correlations = []
    for start_s in np.arange(0, before.time_s[-1] - before.time_s[0], WINDOW_S):
        own_deg, new_deg = (_seen_deg(track, start_s) for track in (before, after))
        if min(len(own_deg) / before.rate_hz, len(new_deg) / after.rate_hz) < LEAST_SEEN_S:
            continue
        spans_deg = np.percentile(own_deg, (1, 99), axis=0).T + np.array([-2, 2]) * BLUR_DEG
        edges_deg = [np.arange(low, high, CELL_DEG) for low, high in spans_deg]
        counts = (np.histogramdd(each, edges_deg)[0] for each in (own_deg, new_deg))
        own, new = (gaussian_filter(each, BLUR_DEG / CELL_DEG, mode="constant") for each in counts)
        correlations.append(np.corrcoef(own.ravel(), new.ravel())[0, 1] if new.any() else 0.0)
    return np.array(correlations)


def _seen_deg(track: GazeTrack, start_s: float) -> Array:
    start_s += track.time_s[0]
    gaze_deg = track.gaze_deg[slice(*np.searchsorted(track.time_s, (start_s, start_s + WINDOW_S)))]
    return gaze_deg[np.isfinite(gaze_deg[:, 0])]
