"""What is asked of the eyes: where they look, and how the animator directs them."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy.spatial.transform import Rotation

from gazesmith.core.errors import GazesmithError
from gazesmith.gaze.angles import head_rotation
from gazesmith.gaze.track import Array, GazeTrack, interpolate, runs
from gazesmith_blender.protocol.performance import (
    HEAD_LIMITS_DEG,
    HEAD_REACHES_FROM,
    Ban,
    Curve,
    Event,
    Notes,
    Range,
    Target,
    head_room_deg,
)
from gazesmith_blender.protocol.validation import MAX_SPAN_S

LATEST_S = 1e10  # past this a float no longer holds microseconds
BLINK_EDGE_S, SLOW_BLINK_EDGE_S = 0.1, 0.07
FAST_HZ = 100.0
PAUSE_S = 1.0  # a longer gap in a recording is a pause between trials, or a look away
RESUME_S = 0.03
# Past 1, the amounts that scale a movement level off here, so that it stays a human one.
MOST_GAIN = {"micro": 1.6, "lid_follow": 1.35, "pupils": 2.0}


@dataclass(frozen=True)
class Intent:
    """Keys, a recording and a script all become this. Each array has a row for each of `time_s`."""

    time_s: Array
    gaze_deg: Array  # the eye line, without gaps
    head: Rotation | None = None  # from the head's frame to the world
    # Either of these two asks for both eyes' channels, and the second wins.
    apart_deg: Array | None = None  # (N, 2, 2): each eye's turn from the eye line
    separations: Array | None = None  # how many eye spacings away the eyes converge
    partner_deg: Array | None = None  # (N, 3, 2): another face's two eyes and mouth
    idle: bool = False  # nothing is keyed, so the character chooses where to look
    limits_deg: tuple[float, float, float, float] = (-90.0, 90.0, -90.0, 90.0)  # x, x, y, y
    fps: float | None = None  # blinks shut on a whole frame
    dials: dict[str, Array] = field(default_factory=dict)  # amounts, brightness and arousal
    added: tuple[Event, ...] = ()
    removed: frozenset[str] = frozenset()
    bans: tuple[Ban, ...] = ()
    cuts_s: tuple[float, ...] | None = None  # None cuts at the two ends
    recording: Curve | None = None  # its lids, pupils and head are kept, and its noise is not
    own_manner: bool = False  # its saccades keep their measured shapes, whatever the profile
    ranges: tuple[Range, ...] = ()
    cues: Notes = field(default_factory=Notes)  # `plan.notes` puts them under the animator's own
    targets: dict[str, Target] = field(default_factory=dict)
    keyed: Array | None = None  # 1 where the animator's keys have the eyes, and no cue may
    eye_separation_m: float = 0.063  # in the units of the targets' distances
    head_limits_deg: tuple[float, float, float, float] = HEAD_LIMITS_DEG
    neck_deg: Array | None = None  # the head's yaw and pitch on its body, as it is keyed

    @classmethod
    def following(cls, curve: Curve) -> Self:
        """To look where a recording looked, with no further direction."""
        head = None if curve.head_deg is None else head_rotation(curve.head_deg)
        apart_deg = None
        if curve.vergence_deg is not None:
            apart_deg = np.multiply.outer(curve.vergence_deg, [[0.5, 0], [-0.5, 0]])
        return cls(curve.time_s, curve.gaze_deg, head, apart_deg, recording=curve)

    @property
    def reach_deg(self) -> Array:
        """The limits as two rows: the lowest x and y, then the highest."""
        return np.reshape(self.limits_deg, (2, 2)).T

    def reach_at(self, at_s: Array) -> Array:
        """As `reach_deg`, (2, n, 2), with as much of the head's turn as its amount allows."""
        helps = np.minimum(self.dial("head", at_s, 0.0) / HEAD_REACHES_FROM, 1)
        return self.reach_deg[:, None] + helps[:, None] * self.head_room_at(at_s)

    def head_room_at(self, at_s: Array) -> Array:
        """The least and the most, (2, n, 2), that can be added to the head's keyed turn."""
        keyed_deg = np.zeros((len(at_s), 2))
        if self.neck_deg is not None:
            keyed_deg = interpolate(at_s, self.time_s, self.neck_deg)
        return head_room_deg(self.head_limits_deg, keyed_deg)

    def cuts(self) -> tuple[float, ...]:
        """When a shot opens or closes, which it never does in one of our glances or blinks."""
        return tuple(self.time_s[[0, -1]].tolist()) if self.cuts_s is None else self.cuts_s

    def dial(self, name: str, at_s: Array, default: float = 1.0) -> Array:
        if name not in self.dials:
            return np.full(len(at_s), default)
        amount = np.interp(at_s, self.time_s, self.dials[name])
        if name not in MOST_GAIN:
            return amount
        room = MOST_GAIN[name] - 1
        return np.minimum(amount, 1) + room * np.tanh(np.maximum(amount - 1, 0) / room)

    def weight(self, kind: str, at_s: Array, name: str = "") -> Array:
        """From 0 to 1: how far ranges of this kind and name hold, at these rising times."""
        weight = np.zeros(len(at_s))
        for note in (each for each in self.ranges if each.kind == kind):
            inside, share = faded_in(note, at_s)
            weight[inside] += share * ((note.name == name) - weight[inside])
        return weight

    def banned(self, kind: str) -> list[tuple[float, float]]:
        return [(ban.start_s, ban.end_s) for ban in self.bans if ban.kind == kind]

    def in_shot(self, events: list[Event]) -> list[Event]:
        return [event for event in events if self.time_s[0] <= event.time_s <= self.time_s[-1]]


def span_s(note: Range) -> tuple[float, float]:
    return note.start_s, LATEST_S if note.end_s is None else note.end_s


def faded_in(note: Range, at_s: Array) -> tuple[slice, Array]:
    """Which of these rising times are in a range, and how far it has faded in at each of them."""
    start_s, end_s = span_s(note)
    inside = slice(*np.searchsorted(at_s, (start_s, end_s)))
    blend_s = min(note.blend_s, (end_s - start_s) / 2)
    if not blend_s:
        return inside, np.ones_like(at_s[inside])
    depth = np.minimum(np.minimum(at_s[inside] - start_s, end_s - at_s[inside]) / blend_s, 1)
    return inside, depth**2 * (3 - 2 * depth)


def event_id(kind: str, time_s: float) -> str:
    """Named by when it was first due, so that a stale name matches nothing else."""
    return f"{kind}@{round(time_s * 1000)}"


def check_span(track: GazeTrack) -> None:
    time_s = track.time_s
    if not track.seen.any():
        raise GazesmithError("The curve is empty. It needs at least one sample with both angles.")
    if time_s[-1] - time_s[0] > MAX_SPAN_S or np.abs(time_s).max() > LATEST_S:
        raise GazesmithError(
            f"The curve runs from {time_s[0]:g} to {time_s[-1]:g} s, and the limit is one hour. "
            "Check that its times are in seconds, or split it."
        )


def bridged_gaze_deg(track: GazeTrack, *, is_tracked: bool = False) -> Array:
    """The track's angles with a straight line across each gap. Refuses what cannot be a curve.

    If it `is_tracked`, the eyes wait out a long gap, and shift as it ends.
    """
    check_span(track)
    time_s, seen = track.time_s, track.seen
    if track.rate_hz >= FAST_HZ or is_tracked:
        # A tracker reports a wild swing as the lid crosses the pupil, on both sides of a blink.
        trusted = seen.copy()
        edge_s = BLINK_EDGE_S if track.rate_hz >= FAST_HZ else SLOW_BLINK_EDGE_S
        for start, stop in runs(~seen):
            if time_s[stop - 1] - time_s[start] > 0.03:
                edges_s = time_s[start] - edge_s, time_s[stop - 1] + edge_s
                trusted[slice(*np.searchsorted(time_s, edges_s))] = False
        seen = trusted if trusted.any() else seen
    gaze_deg = interpolate(time_s, time_s[seen], track.gaze_deg[seen])
    for start, stop in runs(~seen) if is_tracked else ():
        if start and stop < len(seen) and time_s[stop] - time_s[start - 1] > PAUSE_S:
            last_lost = start + np.flatnonzero(~track.seen[start:stop])[-1]
            resume_s = time_s[last_lost + 1]
            ends_s = np.array([resume_s - RESUME_S, resume_s])
            gaze_deg[start:stop] = interpolate(
                time_s[start:stop], ends_s, gaze_deg[[start - 1, stop]]
            )
    if (beyond := np.flatnonzero((np.abs(gaze_deg) > (180, 90)).any(axis=1) & seen)).size:
        x_deg, y_deg = gaze_deg[beyond[0]]
        raise GazesmithError(
            f"At {time_s[beyond[0]]:g} s the curve is at ({x_deg:g}, {y_deg:g}), outside ±180° by "
            "±90°. Give angles in degrees, and leave lost samples empty."
        )
    return gaze_deg
