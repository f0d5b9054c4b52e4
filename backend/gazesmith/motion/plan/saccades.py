"""The plan: a smooth path, and when and how far every saccade goes. DiffEyeSyn decides how."""

import bisect
import math
from dataclasses import dataclass

import numpy as np

from gazesmith.gaze.angles import to_angles, to_vector
from gazesmith.gaze.saccades import SMALLEST_DEG, typical_duration_s
from gazesmith.gaze.samples import Samples, measured_samples
from gazesmith.gaze.track import RATE_HZ, Array, interpolate
from gazesmith.motion.chance import Chance
from gazesmith.motion.intent import Intent, event_id, span_s
from gazesmith.motion.plan.darts import dart_events, plan_darts
from gazesmith.motion.plan.eyeline import EyeLine, read_eye_line, read_measured_line
from gazesmith.motion.plan.manner import Span, between, within
from gazesmith.motion.plan.style import Style
from gazesmith.motion.profile.at_ease import UNSEEN, AtEase, Seen
from gazesmith.motion.profile.habits import Habits
from gazesmith_blender.protocol.performance import Event

MARGIN_S = 1.0  # planned on either side of the shot, so that its ends are like its middle
GRID_BLOCK = 64  # samples; the grid starts on a whole block of absolute time
PAUSE_S = 0.1  # the eyes rest at least this long between two saccades of our own
LONGEST_SACCADE_S = 0.4
QUICK_DEG, QUICK_S = 20.0, 0.08  # no saccade below that size takes this long

# Small saccades between words are about twice as large as those in a long hold.
HOLD_TO_READING = 0.5
MICROSACCADE_RATE_HZ = (0.65, 1.7)
MICROSACCADE_REACH_DEG = 0.3  # from the eye line
SMALLEST_DART_DEG = 1.0  # no amount makes a microsaccade larger
HIDDEN_FROM_DEG = 0.25  # a recording that shows saccades this small has all its microsaccades
ROOM_S = 0.25  # between a measured saccade and an invented one

PURSUIT_GAIN = 0.92
CATCH_UP_HZ = 2.5
CATCH_UP_DEG = (0.2, 0.7)

IDLE_TICK_HZ = 4.0
LEAD_S = 0.15  # eyes arrive before the head does
TURNING_DEG = 4.0  # in one tick


@dataclass(frozen=True)
class Plan:
    time_s: Array  # the grid, at 1000 Hz
    line_deg: Array  # the animator's eye line, with each shift as a sheer step
    smooth_deg: Array  # where the eyes are before any saccade is added
    saccade_time_s: Array
    saccade_step_deg: Array
    scan_deg: Array  # before the first saccade and after each: how far darts about a face have gone
    events: tuple[Event, ...]
    samples: Samples | None  # if the eye line was measured
    pursuit_deg: Array  # as the eye line has it
    shift_time_s: Array  # of the saccades that it asks for
    darts_s: list[Span]  # while the eyes are away from it


class _Saccades:
    """Saccades in order of time. A step with no room of its own joins the nearest one."""

    def __init__(self) -> None:
        self.time_s: list[float] = []
        self.step_deg: list[Array] = []
        self.scan_deg: list[Array] = []  # the part of each step that scans a face

    def add(self, time_s: float, step_deg: Array, pause_s: float, scans: bool = False) -> bool:
        """Returns whether the step became a saccade of its own."""
        place = bisect.bisect(self.time_s, time_s)
        beside = [index for index in (place - 1, place) if 0 <= index < len(self.time_s)]
        for index in sorted(beside, key=lambda index: abs(self.time_s[index] - time_s)):
            apart_s = abs(self.time_s[index] - time_s) - pause_s
            if apart_s > LONGEST_SACCADE_S:
                break
            sizes_deg = math.hypot(*self.step_deg[index]), math.hypot(*step_deg)
            if apart_s > QUICK_S and max(sizes_deg) < QUICK_DEG:
                continue
            if 2 * apart_s < typical_duration_s(np.array(sizes_deg)).sum():
                self.step_deg[index] = self.step_deg[index] + step_deg
                self.scan_deg[index] = self.scan_deg[index] + scans * step_deg
                return False
        self.time_s.insert(place, time_s)
        self.step_deg.insert(place, step_deg)
        self.scan_deg.insert(place, scans * step_deg)
        return True


def plan_saccades(
    intent: Intent, style: Style, habits: Habits, chance: Chance, seen: Seen = UNSEEN
) -> Plan:
    """Shifts, darts, catch-up saccades and microsaccades. The earlier of these keeps its time."""
    grid_s = _grid_s(intent)
    chooses = intent.idle and (style.idle.per_minute > 0 or intent.partner_deg is not None)
    gaze_deg = intent.gaze_deg
    if chooses:
        unaimed = between([span_s(note) for note in intent.ranges if note.kind == "target"])
        is_free = within(intent.time_s, unaimed)[:, None]
        gaze_deg = np.where(is_free, _idle_gaze_deg(intent, chance), gaze_deg)
    recording, curve = intent.recording, (intent.time_s, gaze_deg, intent.head)
    samples = measured_samples(intent.time_s, gaze_deg, recording.is_filmed) if recording else None
    if samples:
        line = read_measured_line(samples, *curve, grid_s)
    else:
        line = read_eye_line(*curve, grid_s, recording is not None)
    line_deg = line.smooth_deg + line.stepped_deg(grid_s)

    saccades, events = _Saccades(), []
    for time_s, step_deg in zip(line.shift_time_s.tolist(), line.shift_step_deg, strict=True):
        saccades.add(time_s, step_deg, pause_s=0.0)
        # Rounded, so that float32 noise in the keys never decides whether it brings a blink.
        events.append(_saccade_event("shift", round(time_s, 4), step_deg))

    keyed_s = np.empty(0) if chooses else line.shift_time_s
    darts = plan_darts(intent, style, AtEase.of(habits, seen), chance, grid_s, line_deg, keyed_s)
    for dart in darts:
        saccades.add(dart.start_s, dart.offset_deg, PAUSE_S, dart.scans)
    for dart in darts:
        saccades.add(dart.stop_s, -dart.offset_deg, PAUSE_S, dart.scans)

    # Measured pursuit has its lag already, and its catch-up saccades are among the shifts.
    lag_deg, catch_ups = (0.0, []) if samples else _pursuit_lag(line, grid_s, intent, chance)
    microsaccades = _microsaccades(intent, style, habits, chance, grid_s, line, samples)
    for time_s, step_deg in [*catch_ups, *microsaccades]:
        if saccades.add(time_s, step_deg, PAUSE_S) and np.hypot(*step_deg) >= SMALLEST_DEG:
            events.append(_saccade_event("microsaccade", time_s, step_deg))

    times_s, steps_deg = np.array(saccades.time_s), np.array(saccades.step_deg).reshape(-1, 2)
    # Those that are over before the shot, and too near the grid's edge to draw, are just added.
    early = times_s < grid_s[0] + MARGIN_S / 4
    smooth_deg = line.smooth_deg + lag_deg + steps_deg[early].sum(axis=0)
    due = ~early & (times_s < grid_s[-1] - MARGIN_S / 4) & (np.abs(steps_deg).max(axis=1) > 1e-9)
    events += dart_events(darts, float(intent.time_s[0]))
    scans_deg = np.reshape(saccades.scan_deg, (-1, 2))
    scan_deg = np.cumsum([scans_deg[early].sum(axis=0), *scans_deg[due]], axis=0)
    return Plan(
        grid_s, line_deg, smooth_deg, times_s[due], steps_deg[due], scan_deg, tuple(events),
        samples, line.pursuit_deg, line.shift_time_s, [(d.start_s, d.stop_s) for d in darts],
    )  # fmt: skip


def _grid_s(intent: Intent) -> Array:
    first = int(np.floor((intent.time_s[0] - MARGIN_S) * RATE_HZ / GRID_BLOCK))
    last = int(np.ceil((intent.time_s[-1] + MARGIN_S) * RATE_HZ / GRID_BLOCK))
    return np.arange(first * GRID_BLOCK, last * GRID_BLOCK) / RATE_HZ


def _idle_gaze_deg(intent: Intent, chance: Chance) -> Array:
    """On the partner's eyes, or else ahead: held in the world, and stepping along with the head."""
    if intent.partner_deg is not None:
        return intent.partner_deg[:, :2].mean(axis=1).clip(*intent.reach_at(intent.time_s))
    if intent.head is None:
        return intent.gaze_deg
    time_s, head = intent.time_s, intent.head
    slots, tick_s = chance.moments("idle tick", IDLE_TICK_HZ, time_s[0] - 1, time_s[-1], jitter=0.3)
    poses = head[np.searchsorted(time_s, tick_s + LEAD_S).clip(max=len(time_s) - 1)]
    turned_deg = np.append(0, np.degrees((poses[:-1].inv() * poses[1:]).magnitude()))
    # Every third tick counts regardless, so that no look depends on the distant past.
    counted = np.flatnonzero((turned_deg > TURNING_DEG) | (slots % 3 == 0))
    latest = counted[np.searchsorted(tick_s[counted], time_s) - 1]
    return to_angles((head.inv() * poses[latest]).apply(to_vector(intent.gaze_deg)))


def _saccade_event(kind: str, time_s: float, step_deg: Array) -> Event:
    duration_s = float(typical_duration_s(np.hypot(*step_deg)))
    return Event(kind, event_id(kind, time_s), time_s, duration_s, *step_deg.tolist())


def _microsaccades(
    intent: Intent,
    style: Style,
    habits: Habits,
    chance: Chance,
    grid_s: Array,
    line: EyeLine,
    samples: Samples | None,
) -> list[tuple[float, Array]]:
    """Each goes to a place of its own near the eye line, so they never add up to an error.

    A recording gets only those that its noise could hide, in its long holds, and any in its gaps.
    """
    rate_hz = float(np.clip(habits.microsaccade_rate_hz, *MICROSACCADE_RATE_HZ))
    slots, time_s = chance.moments("microsaccade time", rate_hz, grid_s[0], grid_s[-1], 0.9)
    angle = np.pi * slots + 0.8 * chance.normal("microsaccade angle", slots)  # mostly to and fro
    spread = np.exp(0.4 * chance.normal("microsaccade size", slots))
    reach_deg = HOLD_TO_READING * habits.microsaccade_deg / 2 * spread
    reach_deg = style.gain * np.minimum(reach_deg, MICROSACCADE_REACH_DEG)
    most_deg = np.maximum(reach_deg, SMALLEST_DART_DEG / 2)
    reach_deg = np.minimum(reach_deg * intent.dial("micro", time_s), most_deg)
    if samples:
        is_seen = samples.saw(time_s)
        is_room = within(time_s, between([(s - ROOM_S, s + ROOM_S) for s in line.shift_time_s]))
        is_room &= ~is_seen | (line.unseen_deg >= HIDDEN_FROM_DEG)
        reach_deg[is_seen] = np.minimum(reach_deg[is_seen], line.unseen_deg / 3)
        is_room &= (time_s > samples.time_s[0]) & (time_s < samples.time_s[-1])
        time_s, angle, reach_deg = time_s[is_room], angle[is_room], reach_deg[is_room]
    places_deg = reach_deg[:, None] * np.stack([np.cos(angle), 0.7 * np.sin(angle)], axis=1)
    return list(zip(time_s.tolist(), np.diff(places_deg, axis=0, prepend=0), strict=True))


def _pursuit_lag(
    line: EyeLine, grid_s: Array, intent: Intent, chance: Chance
) -> tuple[Array, list[tuple[float, Array]]]:
    """Pursuit falls slowly behind, and a small saccade catches up a few times a second."""
    _, tick_s = chance.moments("catch-up time", CATCH_UP_HZ, grid_s[0], grid_s[-1], jitter=0.5)
    at_ticks_deg = interpolate(tick_s, grid_s, line.pursuit_deg)
    travel_deg = np.diff(at_ticks_deg, axis=0)
    missed_deg = (1 - PURSUIT_GAIN) * np.linalg.norm(travel_deg, axis=1)
    least_deg, most_deg = CATCH_UP_DEG
    share = (1 - PURSUIT_GAIN) * most_deg / np.maximum(missed_deg, most_deg)
    share *= (missed_deg > least_deg) * np.minimum(intent.dial("micro", tick_s[1:]), 1)
    steps_deg = share[:, None] * travel_deg
    ticks = np.diff(np.searchsorted(grid_s, tick_s, side="right"))  # samples in each
    earlier_deg = np.cumsum(steps_deg, axis=0) - steps_deg
    lag_deg = np.repeat(earlier_deg - share[:, None] * at_ticks_deg[:-1], ticks, axis=0)
    lag_deg += np.repeat(share, ticks)[:, None] * line.pursuit_deg
    return -lag_deg, list(zip(tick_s[1:][share > 0].tolist(), steps_deg[share > 0], strict=True))
