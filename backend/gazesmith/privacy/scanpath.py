"""A persona's own eye line over someone's attention.

It holds or pursues what they did. In between it scans, with saccades that come when it likes.
"""

from itertools import pairwise

import numpy as np
from scipy.interpolate import PchipInterpolator

from gazesmith.gaze.track import Array
from gazesmith.privacy.attention import SLOT_S, Attention
from gazesmith.privacy.landings import Scan
from gazesmith.privacy.scan_habits import ScanHabits

LINE_STEP_S = 0.016  # the finest at which an eye line is read
SHORTEST_S = 0.11  # from one saccade to the next
VIEWING = 1.1  # how much longer a fixation is on a picture than on text
EDGE_JITTER_S = 0.04
EAGER_S = 0.05  # a scan pays for looks that are owed, which would leave it late


def eye_line(attention: Attention, habits: ScanHabits, random: np.random.Generator) -> Array:
    """Where the persona aims, (n, 2), at each LINE_STEP_S from the recording's start."""
    slot_s = (np.arange(len(attention.place_deg)) + 0.5) * SLOT_S + habits.lag_s
    places = attention.place_deg @ np.array([1, 1j])
    glide = _glide(attention, slot_s)
    scan = Scan(slot_s - EAGER_S, places, attention.reading, habits, random)
    starts_s: list[float] = []
    aims: list[complex] = []  # less the glide so far
    last = complex(places[0])
    for start_s, stop_s, stay in _stretches(attention, habits, random):
        if stay is None:
            edges_s = _saccade_times_s(attention, habits, random, start_s, stop_s)
            found = scan.landings(edges_s, last)
            starts_s += edges_s[:-1].tolist()
            aims += (found - glide((edges_s[1:] + edges_s[:-1]) / 2) @ (1, 1j)).tolist()
        else:
            miss = complex(*random.normal(0, habits.scatter_deg / 3, 2))
            starts_s.append(start_s)
            aims.append(places[stay] + miss - glide(slot_s[stay]) @ (1, 1j))
        last = aims[-1] + glide(stop_s) @ (1, 1j)

    # A step between two samples shows in both, so that saccades keep no beat of the line's.
    time_s = np.arange(int(len(slot_s) * SLOT_S / LINE_STEP_S) + 2) * LINE_STEP_S
    ramps_s = np.add.outer(starts_s, (-LINE_STEP_S / 2, LINE_STEP_S / 2)).ravel()[1:]
    line = np.interp(time_s, ramps_s, np.repeat(aims, 2)[:-1])
    return np.column_stack([line.real, line.imag]) + glide(time_s)


def _glide(attention: Attention, slot_s: Array) -> PchipInterpolator:
    """How far pursuit has carried the eyes by any time."""
    steps_deg = np.zeros_like(attention.place_deg)
    for start, stop in attention.stays:
        steps_deg[start + 1 : stop] = np.diff(attention.place_deg[start:stop], axis=0)
    so_far_deg = np.pad(steps_deg.cumsum(axis=0), ((1, 1), (0, 0)), "edge")
    return PchipInterpolator([slot_s[0] - 1, *slot_s, slot_s[-1] + 1], so_far_deg)


def _stretches(
    attention: Attention, habits: ScanHabits, random: np.random.Generator
) -> list[tuple[float, float, int | None]]:
    """From when until when, and a stay's first slot, or None for scanning."""
    count = len(attention.place_deg)
    firsts, stops = (set(column) for column in attention.stays.T.tolist())
    # A single slot between two stays is the saccade itself.
    edges = sorted({0, count} | firsts | {stop for stop in stops if stop + 1 not in firsts})
    jitter_s = random.uniform(-EDGE_JITTER_S, EDGE_JITTER_S, len(edges))
    edges_s = (np.array(edges) * SLOT_S + habits.lag_s + jitter_s).tolist()
    return [
        (start_s, stop_s, first if first in firsts else None)
        for first, (start_s, stop_s) in zip(edges, pairwise(edges_s), strict=False)
    ]


def _saccade_times_s(
    attention: Attention,
    habits: ScanHabits,
    random: np.random.Generator,
    start_s: float,
    stop_s: float,
) -> Array:
    """With both ends. The intervals are the persona's, stretched a little to fit."""
    times_s, spread = [start_s], habits.interval_spread
    while len(times_s) < 2 or times_s[-1] < stop_s - habits.interval_s / 2:
        slot = min(max(int(times_s[-1] / SLOT_S), 0), len(attention.reading) - 1)
        mean_s = habits.interval_s * (1 if attention.reading[slot] else VIEWING)
        times_s.append(
            times_s[-1] + max(mean_s * random.lognormal(-(spread**2) / 2, spread), SHORTEST_S)
        )
    return np.interp(times_s, (start_s, times_s[-1]), (start_s, stop_s))
