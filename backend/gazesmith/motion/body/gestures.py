"""What the head does besides looking: it sways, takes a pose for each phrase, nods and beats."""

import zlib
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import gaussian_filter1d
from scipy.special import betainc

from gazesmith.gaze.track import Array, samples_in
from gazesmith.motion.chance import Chance
from gazesmith.motion.profile.habits import TYPICAL, Habits, among_readers
from gazesmith_blender.protocol.performance import Event

GESTURES = ("nod", "beat")

# Waves of yaw, pitch and roll in degrees, by how often they turn in a second.
POSTURE_DEG = {0.35: (0.6, 0.5, 0.6)}
FIDGET_DEG = {1.3: (0.24, 0.26, 0.18), 4.0: (0.035, 0.05, 0.03)}
SPEECH_DEG = {1.1: (1.0, 0.8, 0.9), 3.5: (0.22, 0.4, 0.15)}
BREATH_HZ, BREATH_DEG = 0.25, 0.2

# People shift the head's posture as they start to speak, and between phrases. Set by eye.
TILT_DEG, LIFT_DEG, ASIDE_DEG = (2.0, 5.5), 2.2, 1.5
POSE_LEAD_S, POSE_MOVE_S = 0.3, 0.65  # it sets out with the breath before the words
PHRASE_S, SHORTEST_POSE_S = 1.9, 0.7
WAITS_S = 2.5  # for an answer, in the pose that ended the turn

NOD_DEG, NOD_S = 5.0, (0.3, 0.28)  # its length is the first, and the second for each dip
NOD_FADE = 0.68  # each dip, of the one before it
BEAT_DEG, BEAT_S = 2.5, 0.45
BEAT_PEAK = 0.4  # of its length
AFTER_S = 0.35  # in which the head comes to rest, once a gesture is over
SHORTEST_DIP_S = 0.15


def sway_deg(habits: Habits, chance: Chance, time_s: Array, speaking: Array) -> Array:
    """Yaw, pitch and roll, (n, 3). Fidgeting comes and goes, or the head would seem to float."""

    def waves(purpose: str, sizes_deg: dict[float, tuple[float, float, float]]) -> Array:
        parts = [
            np.column_stack([chance.wave(f"{purpose} {hz} {axis}", hz, time_s) for axis in "xyz"])
            * size_deg
            for hz, size_deg in sizes_deg.items()
        ]
        return np.sum(parts, axis=0)

    unrest = np.exp(0.45 * chance.wave("head unrest", 0.5, time_s))[:, None]
    head_deg = waves("posture", POSTURE_DEG) + unrest * waves("fidget", FIDGET_DEG)
    if speaking.any():
        head_deg += _eased(speaking, time_s)[:, None] * waves("speech", SPEECH_DEG)
    breaths = BREATH_HZ * time_s + 0.3 * chance.wave("breath", 0.1, time_s)
    head_deg[:, 1] += BREATH_DEG * np.sin(2 * np.pi * breaths)
    return among_readers(habits.drift_deg_s, TYPICAL.drift_deg_s) * head_deg


def poses_deg(turns_s: list[tuple[float, float]], chance: Chance, time_s: Array) -> Array:
    """Yaw, pitch and roll, (n, 3), of one who speaks in these spans. Each pose is held.

    The chin lifts as a turn opens and sinks as it goes on, and each phrase has another tilt.
    """
    moves: list[tuple[float, Array]] = []
    for span_s in sorted(turns_s):
        poses = _poses(span_s, chance)
        while moves and moves[-1][0] > poses[0][0]:  # a new turn cuts the wait short
            moves.pop()
        moves += poses
    moving_deg, held_deg = np.zeros((2, len(time_s) + 1, 3))
    last_deg = np.zeros(3)
    for (start_s, pose_deg), (next_s, _) in pairwise([*moves, (np.inf, last_deg)]):
        if next_s - start_s < SHORTEST_POSE_S:
            continue
        first, stop = np.searchsorted(time_s, (start_s, start_s + POSE_MOVE_S))
        gone = betainc(3, 4, ((time_s[first:stop] - start_s) / POSE_MOVE_S).clip(0, 1))
        moving_deg[first:stop] += np.outer(gone, pose_deg - last_deg)
        held_deg[stop] += pose_deg - last_deg
        last_deg = pose_deg
    return (moving_deg + held_deg.cumsum(axis=0))[:-1]


def _poses(span_s: tuple[float, float], chance: Chance) -> list[tuple[float, Array]]:
    """When one turn's poses set out: one for each phrase, one to wait in, and rest."""
    start_s, end_s = span_s
    count = max(round((end_s - start_s) / PHRASE_S), 1)
    keys = round(start_s * 1000) * 4096 + np.arange(count + 1)
    side, tilt, aside, late = (chance.uniform(f"pose {name}", keys) for name in range(4))
    late = np.r_[0, 0.5 * late[1:-1] - 0.25, 0]
    at_s = start_s - POSE_LEAD_S + (np.arange(count + 1) + late) * (end_s - start_s) / count
    sides = np.cumprod(np.where(side < np.r_[0.5, [0.8] * count], -1, 1))
    pose_deg = np.column_stack(
        [
            ASIDE_DEG * (2 * aside - 1),
            LIFT_DEG * np.linspace(1, -0.6, count + 1),
            sides * np.interp(tilt, (0, 1), TILT_DEG),
        ]
    )
    return [*zip(at_s.tolist(), pose_deg, strict=True), (end_s + WAITS_S, np.zeros(3))]


def gestures_deg(events: Iterable[Event], chance: Chance, time_s: Array) -> Array:
    """Yaw, pitch and roll, (n, 3), of nods and beats. Where they overlap, they add."""
    head_deg = np.zeros((len(time_s), 3))
    for event in events:
        # By name, so that a gesture that is moved keeps its shape.
        keys = zlib.crc32(event.id.encode()) * 64 + np.arange(64)
        draws = chance.normal("gesture", keys).clip(-2, 2)
        is_nod = event.kind == "nod"
        knots_s, depths = (_nod if is_nod else _beat)(event, draws[3:])
        size_deg = np.array([event.x_deg, event.y_deg, 0.0])
        if not size_deg.any():
            size_deg[1] = -(NOD_DEG if is_nod else BEAT_DEG) * np.exp(0.15 * draws[0])
        # No head dips dead straight.
        size_deg[::2] += (0.1 if is_nod else 0.25) * abs(size_deg[1]) * draws[1:3]
        during = slice(*np.searchsorted(time_s, event.time_s + knots_s[[0, -1]]))
        # The outer knots bring it in and out at rest.
        curve = PchipInterpolator(
            np.r_[knots_s[0] - 1, knots_s, knots_s[-1] + 1], np.r_[0, depths, 0]
        )
        head_deg[during] += np.outer(curve(time_s[during] - event.time_s), size_deg)
    return head_deg


def _nod(event: Event, draws: Array) -> tuple[Array, Array]:
    """Times and depths of dips that fade. A nod comes part of the way up, and a shake goes past."""
    duration_s = event.duration_s or NOD_S[0] + NOD_S[1] * event.count
    strokes = np.exp(0.12 * draws[: 2 * event.count])
    strokes[-1] *= 1.5
    knots_s = np.cumsum(strokes) / strokes.sum() * max(duration_s, SHORTEST_DIP_S * event.count)
    dips = NOD_FADE ** np.arange(event.count)
    back = -0.8 if abs(event.x_deg) > abs(event.y_deg) else 0.1
    depths = np.outer(dips, (1, back)).ravel()
    depths[-1] = -0.08 * dips[-1]
    return np.r_[0, knots_s, knots_s[-1] + AFTER_S], np.r_[0, depths, 0]


def _beat(event: Event, draws: Array) -> tuple[Array, Array]:
    """Times and depths of a small lift, a stroke, and a slower way back."""
    duration_s = max(event.duration_s or BEAT_S, SHORTEST_DIP_S)
    knots_s = duration_s * np.array([-0.4, 0.05, BEAT_PEAK, 1.0, 1.0]) + (0, 0, 0, 0, AFTER_S)
    return knots_s, np.array([0, -0.3 - 0.1 * draws[0], 1, 0.15, 0])


def _eased(speaking: Array, time_s: Array) -> Array:
    """A turn starts and stops at once, and a head cannot."""
    return gaussian_filter1d(speaking, samples_in(0.2, time_s), mode="nearest")
