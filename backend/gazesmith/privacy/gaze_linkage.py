"""Whether anonymized gaze can be linked to the people whom it came from, with no other data.

An attacker enrols each person on the first halves of their original recordings, and names the
nearest for each second half: of the originals, which shows that the check can work, and of the
anonymized ones.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gazesmith.gaze.saccades import Saccades, find_saccades
from gazesmith.gaze.track import RATE_HZ, Array, GazeTrack
from gazesmith.gaze.velocity import to_position, usable_velocity
from gazesmith.motion.model.embedder import WINDOW
from gazesmith.motion.model.trained import load_models

SHAPE, HABITS, EMBEDDER = CHECKS = ("saccade shape", "habits", "the embedder")
MOST_USED_S = 300.0
LOWEST_RATE_HZ = 24.0
FEWEST_SACCADES = 8
SMALLEST_DEG = 0.5
SHAPE_OFFSETS = np.arange(-15, 46, 3)  # milliseconds from a saccade's middle
SHAPE_SIZES_DEG = (1.0, 8.0)

Traits = dict[str, list[list[float]]]  # by check, the figures of a recording's two halves


@dataclass(frozen=True)
class Linkage:
    """The shares of recordings whose owner was named first, and what guessing would give."""

    by: str
    people: int
    before: float
    after: float
    chance: float


def gaze_traits(track: GazeTrack, device: str = "auto") -> Traits:
    """For each check that the recording has enough for. They are biometric data, as plain JSON."""
    if track.rate_hz < LOWEST_RATE_HZ:
        return {}
    start_s = track.time_s[np.argmax(track.seen)]
    used = (track.time_s >= start_s) & (track.time_s < start_s + MOST_USED_S)
    velocity_deg_s = usable_velocity(GazeTrack(track.time_s[used], track.gaze_deg[used]))
    first, second = (measure_traits(half, device) for half in np.array_split(velocity_deg_s, 2))
    return {by: [first[by].tolist(), second[by].tolist()] for by in first if by in second}


def measure_traits(velocity_deg_s: Array, device: str = "auto") -> dict[str, Array]:
    if len(velocity_deg_s) < RATE_HZ:
        return {}
    gaze_deg = to_position(velocity_deg_s)
    saccades = find_saccades(gaze_deg)
    found = {SHAPE: _shape(gaze_deg, saccades), HABITS: scanning_habits(saccades)}
    if len(velocity_deg_s) >= WINDOW:
        found[EMBEDDER] = load_models(device).embed(velocity_deg_s)
    return {by: figures for by, figures in found.items() if figures is not None}


def scanning_habits(saccades: Saccades) -> Array | None:
    """The quartiles of intervals and of rightward sizes, and the share of saccades to the left."""
    counted = saccades.amplitude_deg >= SMALLEST_DEG
    forward = saccades.step_deg[counted, 0] > 0
    if counted.sum() < FEWEST_SACCADES or not forward.any():
        return None
    intervals_s = np.diff(saccades.middle[counted]) / RATE_HZ
    sizes_deg = saccades.amplitude_deg[counted][forward]
    quartiles = [np.percentile(each, (25, 50, 75)) for each in (intervals_s, sizes_deg)]
    return np.append(quartiles, 1 - forward.mean())


def link_gaze(
    before: Mapping[str, Sequence[Traits]], after: Mapping[str, Sequence[Traits]]
) -> list[Linkage]:
    """From each participant's `gaze_traits`. A check with under two people is left out."""
    linkages = []
    for by in CHECKS:
        originals, anonymized = (
            {name: [each[by] for each in own if by in each] for name, own in side.items()}
            for side in (before, after)
        )
        people = [name for name in originals if originals[name] and anonymized.get(name)]
        if len(people) < 2:
            continue
        enrolled = np.array([np.mean(originals[name], axis=0)[0] for name in people])
        shares = []
        for side in (originals, anonymized):
            probes = np.array([halves[1] for name in people for halves in side[name]])
            owners = np.repeat(np.arange(len(people)), [len(side[name]) for name in people])
            shares.append(float(np.mean(name_nearest(by, enrolled, probes) == owners)))
        linkages.append(Linkage(by, len(people), shares[0], shares[1], 1 / len(people)))
    return linkages


def name_nearest(by: str, enrolled: Array, probes: Array) -> Array:
    """For each probe, the row of the nearest person. Figures count by their spread among people."""
    scale = 1 if by == EMBEDDER else enrolled.std(axis=0) + 1e-9
    return np.linalg.norm((probes[:, None] - enrolled) / scale, axis=2).argmin(axis=1)


def _shape(gaze_deg: Array, saccades: Saccades) -> Array | None:
    """The mean speed profile, along and across, of a saccade of 3°."""
    size_deg = saccades.amplitude_deg
    used = saccades.plausible & (size_deg > SHAPE_SIZES_DEG[0]) & (size_deg < SHAPE_SIZES_DEG[1])
    if used.sum() < FEWEST_SACCADES:
        return None
    at = saccades.middle[used, None] + SHAPE_OFFSETS
    paths = np.interp(at, np.arange(len(gaze_deg)), gaze_deg @ np.array([1, 1j]))
    profiles = np.diff(paths, axis=1) / (saccades.step_deg[used] @ (1, 1j))[:, None]
    shapes = np.hstack([profiles.real, profiles.imag])
    sizes = np.vander(np.log(size_deg[used] / 3), 2)
    return np.linalg.solve(sizes.T @ sizes + np.diag([1.0, 0]), sizes.T @ shapes)[1]
