"""A performance as events. The plan says which there are, and the made gaze says what they are."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from gazesmith.gaze.events import GazeEvent
from gazesmith.gaze.saccades import SMALLEST_DEG, speed_deg_s, typical_duration_s
from gazesmith.gaze.track import Array, GazeTrack, Indices, interpolate, runs
from gazesmith.motion.perform import Performance
from gazesmith.motion.plan.manner import between, within
from gazesmith.motion.plan.saccades import Plan

# Any other label is the number of one of the plan's saccades, or the next for any that it lacks.
STILL, BLINK, LOST = -1, -2, -3
SHUT = 0.5
MOVING_DEG_S = 30.0  # or half of a small saccade's peak
GLIDING_DEG_S = 15.0  # a slow glide into place is still the saccade's
UNPLANNED_DEG_S = 100.0  # a recording may draw the eye along where no saccade was planned
EARLY_S, WOBBLE_S = 0.012, 0.035  # how far a saccade may reach beyond its typical duration
PURSUING_DEG_S, PURSUED_DEG = 2.5, 0.25


def events_of(performance: Performance, made: GazeTrack, curve_origin: str) -> list[GazeEvent]:
    """`made` is the performance as a track at 1000 Hz, with its losses."""
    plan, time_s, gaze_deg = performance.plan, made.time_s, made.gaze_deg
    if len(time_s) < 2:
        return []
    labels = _saccade_labels(plan, time_s, interpolate(time_s, plan.time_s, performance.sight_deg))
    labels[made.columns["blink"][:-1] > SHUT] = BLINK
    labels[~(made.seen[:-1] & made.seen[1:])] = LOST
    edges = np.flatnonzero(np.diff(labels, prepend=LOST - 1, append=LOST - 1))
    pursuit_deg = interpolate(time_s[edges], plan.time_s, plan.pursuit_deg)
    pursued_deg = np.hypot(*np.diff(pursuit_deg, axis=0).T)
    pursues = pursued_deg > np.maximum(PURSUING_DEG_S * np.diff(time_s[edges]), PURSUED_DEG)
    kinds = np.select(
        [labels[edges[:-1]] >= 0, labels[edges[:-1]] == BLINK, pursues],
        ["saccade", "blink", "pursuit"],
        "fixation",
    )
    origins = _origins(plan, labels[edges[:-1]], (time_s[edges[:-1]] + time_s[edges[1:]]) / 2)
    origins[:] = "invented" if curve_origin == "invented" else origins
    origins[kinds == "blink"] = made.origins["blink"]
    speed = speed_deg_s(interpolate(time_s, plan.time_s, performance.gaze_deg))
    return [
        _event(kind, origin, time_s[[start, end]], gaze_deg[start : end + 1], speed[start:end])
        for kind, origin, (start, end) in zip(
            kinds.tolist(), origins.tolist(), pairwise(edges), strict=True
        )
        if labels[start] != LOST
    ]


def _saccade_labels(plan: Plan, time_s: Array, sight_deg: Array) -> Indices:
    """For each interval. A saccade lasts from its first fast sample to its wobble's last."""
    speed = speed_deg_s(sight_deg - interpolate(time_s, plan.time_s, plan.smooth_deg))
    labels = np.full(len(time_s) - 1, STILL)
    size_deg, middle_s = np.hypot(*plan.saccade_step_deg.T), plan.saccade_time_s
    half_s = typical_duration_s(size_deg) / 2
    halfway_s = (middle_s[1:] + half_s[:-1] + middle_s[:-1] - half_s[1:]) / 2
    earliest_s = np.maximum(middle_s - half_s - EARLY_S, np.append(-np.inf, halfway_s))
    latest_s = np.minimum(middle_s + 1.2 * half_s + WOBBLE_S, np.append(halfway_s, np.inf))
    windows = np.searchsorted(time_s, np.column_stack([earliest_s, latest_s]))
    for saccade in np.flatnonzero((size_deg >= SMALLEST_DEG) & (windows[:, 1] > windows[:, 0])):
        start, stop = windows[saccade]
        fast = start + runs(speed[start:stop] >= min(MOVING_DEG_S, speed[start:stop].max() / 2))
        gliding = np.append(speed[fast[-1, 1] : stop] >= GLIDING_DEG_S, False)
        labels[max(fast[0, 0] - 1, 0) : fast[-1, 1] + np.argmin(gliding)] = saccade

    moves = runs(speed[:-1] >= MOVING_DEG_S)
    unplanned = np.flatnonzero((speed[:-1] > UNPLANNED_DEG_S) & (labels == STILL))
    for start, stop in moves[np.unique(np.searchsorted(moves[:, 1], unplanned, side="right"))]:
        move = labels[start:stop]  # which joins any saccade that it runs into
        move[move == STILL] = len(middle_s) if move.max() == STILL else move.max()
    return labels


def _origins(plan: Plan, labels: Indices, at_s: Array) -> NDArray[np.str_]:
    """What a curve asks for is derived from it, unless a tracker saw it happen."""
    is_asked = within(at_s, between(plan.darts_s))
    is_saccade = labels >= 0
    is_shift = np.append(np.isin(plan.saccade_time_s, plan.shift_time_s), True)
    is_asked[is_saccade] = is_shift[labels[is_saccade]]
    is_seen = plan.samples.saw(at_s) if plan.samples else False
    return np.select([is_asked & is_seen, is_asked], ["measured", "derived"], "invented")


def _event(kind: str, origin: str, ends_s: Array, path_deg: Array, speed: Array) -> GazeEvent:
    start_s, end_s = ends_s.tolist()
    (start_x, start_y), (end_x, end_y) = path_deg[[0, -1]].tolist()
    mean_x, mean_y = path_deg.mean(axis=0).tolist()
    return GazeEvent(
        kind, start_s, end_s, end_s - start_s, start_x, start_y, end_x, end_y, mean_x, mean_y,
        float(np.hypot(end_x - start_x, end_y - start_y)), float(speed.max()), origin,
    )  # fmt: skip
