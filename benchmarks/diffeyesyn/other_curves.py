"""Curves that are not reading: 30 s each, keyed at 24 frames a second."""

import numpy as np

from gazesmith import GazeTrack
from keyed_curves import FPS

TIME_S = np.arange(30 * FPS + 2) / FPS
REACH_DEG = np.array([15.0, 9.0])  # as in GazeBase's own task of random saccades


def _jumps(seed: int, hold_s: tuple[float, float]) -> GazeTrack:
    random = np.random.default_rng(seed)
    ends_s = np.cumsum(random.uniform(*hold_s, int(TIME_S[-1] / hold_s[0]) + 1))
    places_deg = random.uniform(-REACH_DEG, REACH_DEG, (len(ends_s), 2))
    return GazeTrack(TIME_S, places_deg[np.searchsorted(ends_s, TIME_S)])


def _pursuit(seed: int) -> GazeTrack:
    """A Lissajous figure, at up to about 15°/s."""
    random = np.random.default_rng(seed)
    turns = np.outer(TIME_S, random.uniform(0.08, 0.15, 2)) + random.random(2)
    return GazeTrack(TIME_S, REACH_DEG * np.sin(2 * np.pi * turns))


CURVES = {
    "keyed holds": lambda seed: _jumps(seed, (3.0, 6.0)),
    "random saccades": lambda seed: _jumps(seed, (0.5, 1.2)),
    "pursuit": _pursuit,
}
