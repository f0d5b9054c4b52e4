"""Darts: glances away from the eye line and back, which a style or the animator adds."""

import bisect
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from gazesmith.gaze.track import Array, Indices, Mask, interpolate
from gazesmith.motion.chance import Chance
from gazesmith.motion.intent import Intent, event_id, span_s
from gazesmith.motion.plan.manner import Manner, Span, between, manners
from gazesmith.motion.plan.style import Glances, Style
from gazesmith.motion.profile.at_ease import AtEase
from gazesmith_blender.protocol.performance import Event

SHORTEST_STAY_S = 0.18
QUIET_S = 0.45  # after a keyed shift the eyes stay on what the animator chose
BEFORE_CUT_S, AFTER_CUT_S = (0.2, 0.4), (0.3, 0.7)
AIM_EVERY_S = 0.4  # so that a long dart does not carry one key's effect for seconds
SKIPPED_SHARE = 0.25  # of slots, so that darts keep no beat
UNIT_SLOTS = 2**48  # between the slots of one unit of the amount and those of the next
UNIT_PHASES = (0.0, 0.5, 0.25, 0.75)  # of a slot, so that more darts fall between the others
NEAR_FACE_DEG = 10.0
MOUTH_SHARE = 0.25
ADDED_SIZE_DEG = 5.0
ADDED_STAY_S = 0.6


@dataclass(frozen=True)
class Dart:
    id: str
    start_s: float
    stop_s: float
    offset_deg: Array
    scans: bool = False  # it is a small one about a face, which the head takes no part in

    def follows(self, last: "Dart") -> bool:
        """Whether both are pieces of one dart, with no break between them."""
        return (last.id, last.stop_s) == (self.id, self.start_s)


def plan_darts(
    intent: Intent,
    style: Style,
    person: AtEase,
    chance: Chance,
    grid_s: Array,
    line_deg: Array,
    shift_time_s: Array,
) -> list[Dart]:
    """The animator's darts, then the style's. Offsets add where they overlap.

    A dart that something interrupts comes back in pieces with one id. It is not dropped, since that
    would let one key change the seconds after it.
    """
    added = [_added(event, intent, chance) for event in intent.added if event.kind == "dart"]
    added = _within_reach(added, intent, grid_s, line_deg)
    turns_s = [at_s for note in intent.ranges if note.kind == "target" for at_s in span_s(note)]
    blocked = (
        [(time_s, time_s + QUIET_S) for time_s in shift_time_s.tolist() + turns_s]
        + [(dart.start_s, dart.stop_s) for dart in added]
        + intent.banned("dart")
        + _settled(intent, chance)
    )
    often = person.times("darts_per_min")
    large: list[Dart] = []
    small: list[Dart] = []
    for manner, spans in manners(intent, style, chance).items():
        blocked_s = np.array(sorted(blocked + between(spans))).reshape(-1, 2)
        for stream in _streams(intent, manner, often, chance):
            found = small if stream.name == "dart" else large
            found += stream.darts(spans, grid_s, line_deg, blocked_s)
    darts = [dart for each in (large, small) for dart in sorted(each, key=lambda d: d.start_s)]
    # Removed darts still hold their places, or deleting one could move another.
    spaced = _one_at_a_time(darts, sorted(dart.start_s for dart in added))
    return added + [dart for dart in spaced if dart.id not in intent.removed]


def dart_events(darts: list[Dart], first_s: float) -> list[Event]:
    """One for each dart, from when it first shows in the shot until it first comes back."""
    shown: dict[str, Dart] = {}
    for dart in darts:
        if dart.stop_s <= first_s:
            continue
        so_far = shown.setdefault(dart.id, replace(dart, start_s=max(dart.start_s, first_s)))
        if dart.follows(so_far):
            shown[dart.id] = replace(so_far, stop_s=dart.stop_s)
    return [
        Event("dart", dart.id, dart.start_s, dart.stop_s - dart.start_s, *dart.offset_deg.tolist())
        for dart in shown.values()
    ]


def stay_of(glance: Event) -> float:
    return max(glance.duration_s or ADDED_STAY_S, SHORTEST_STAY_S)


def _settled(intent: Intent, chance: Chance) -> list[Span]:
    """The eyes are on the eye line around each cut. The seed says how long, so a crowd differs."""
    least_s, most_s = np.transpose([BEFORE_CUT_S, AFTER_CUT_S])
    before_s, after_s = least_s + (most_s - least_s) * chance.uniform("cut", np.arange(2))
    return [(cut_s - before_s, cut_s + after_s) for cut_s in intent.cuts()]


def _streams(intent: Intent, manner: Manner, often: float, chance: Chance) -> Iterator["_Stream"]:
    """The large glances of a manner, unless it holds contact, and then the small ones."""
    style = manner.style
    face_deg = intent.partner_deg
    if manner.target is not None:
        face_deg = intent.targets[manner.target].face_deg
    alone = intent.idle and face_deg is None
    if face_deg is not None and not np.ptp(face_deg, axis=1).any():  # a thing has no features
        face_deg = None
    darts = replace(style.darts, per_minute=style.darts.per_minute * often)
    if manner.contact is None:
        name, glances = ("look", style.idle) if alone else ("aside", style.asides)
        yield _Stream(name, glances, intent, chance, manner, face_deg)
    yield _Stream("dart", darts, intent, chance, manner, face_deg)


@dataclass(frozen=True)
class _Stream:
    """One kind of glance of a style. Each dart has a slot, which keys all that is drawn for it."""

    name: str
    glances: Glances
    intent: Intent
    chance: Chance
    manner: Manner = field(default_factory=lambda: Manner(Style()))
    face_deg: Array | None = None  # of whoever is looked at

    def darts(
        self, spans: list[Span], grid_s: Array, line_deg: Array, blocked_s: Array
    ) -> list[Dart]:
        first_s, last_s = np.clip([spans[0][0], spans[-1][1]], *self.intent.time_s[[0, -1]])
        slots, due = self._schedule(first_s - 15, last_s + 15)  # wider than the longest stay
        legs = [(place, leg) for place, span in enumerate(due) for leg in _legs(span, blocked_s)]
        slots = slots[[place for place, _ in legs]]
        at_s = np.array([start_s for _, (start_s, _) in legs])
        offsets_deg = self._offsets_deg(slots, at_s, interpolate(at_s, grid_s, line_deg))
        offsets_deg[~self._wanted(slots, at_s)] = 0  # the amount fell meanwhile

        darts: list[Dart] = []
        scans = self.name == "dart" and self.face_deg is not None
        for (place, leg), offset_deg in zip(legs, offsets_deg, strict=True):
            dart = Dart(event_id(self.name, due[place][0]), *leg, offset_deg, scans)
            is_next_leg = darts and dart.follows(darts[-1])
            if is_next_leg and np.abs(darts[-1].offset_deg - offset_deg).max() < 1e-6:
                darts[-1] = replace(darts[-1], stop_s=dart.stop_s)
            elif np.hypot(*offset_deg) > 0.05:
                darts.append(dart)
        return darts

    def _schedule(self, first_s: float, last_s: float) -> tuple[Indices, list[Span]]:
        """Each dart's slot, and when it leaves and returns if nothing interrupts it.

        Each whole unit of the amount has slots of its own, so turning it up only adds darts. A line
        of text has no more words to add.
        """
        reads = self.glances.per_line > 1
        skipped_share = 0 if reads else SKIPPED_SHARE
        rate_hz = self.glances.per_minute / 60 / (1 - skipped_share)
        taken_s: list[float] = []
        slot_at: dict[float, int] = {}
        for unit, phase in enumerate(UNIT_PHASES[:1] if reads else UNIT_PHASES):
            purpose = f"{self.name} {unit} time" if unit else f"{self.name} time"
            jitter = 0.3 if reads else 0.7
            slots, start_s = self.chance.moments(purpose, rate_hz, first_s, last_s, jitter)
            slots, start_s = slots + unit * UNIT_SLOTS, start_s + phase / (rate_hz or 1)
            kept = (self._uniform("skip", slots) > skipped_share) & self._wanted(slots, start_s)
            for slot, time_s in zip(slots[kept].tolist(), start_s[kept].tolist(), strict=True):
                if _first_free_s(time_s, taken_s) == time_s:
                    bisect.insort(taken_s, time_s)
                    slot_at[time_s] = slot
        slots, start_s = np.array([slot_at[time_s] for time_s in taken_s], int), np.array(taken_s)
        stay_s = self.glances.stay_s * np.exp(0.4 * self._normal("stay", slots).clip(-2, 2))
        # With no time to come back in between, the eyes go straight on to the next one.
        next_s = np.append(start_s[1:], np.inf)[: len(start_s)]
        stop_s = np.where(start_s + stay_s + SHORTEST_STAY_S > next_s, next_s, start_s + stay_s)
        return slots, list(zip(start_s.tolist(), stop_s.tolist(), strict=True))

    def _wanted(self, slots: Indices, at_s: Array) -> Mask:
        """Whether the amount at these times is enough for the darts of these slots."""
        needed = np.round(slots / UNIT_SLOTS) + self._uniform("amount", slots)
        return needed < self.manner.darts * self.intent.dial("darts", at_s)

    def _offsets_deg(self, slots: Indices, at_s: Array, aim_deg: Array) -> Array:
        """Where these darts go, from an eye line that is at `aim_deg` at these times."""
        intent, glances = self.intent, self.glances
        offset_deg = self._along_lines(slots) if glances.per_line > 1 else self.scattered(slots)
        contact, on_face = self.manner.contact, glances.on_face
        if contact is not None:
            offset_deg, on_face = 0 * offset_deg, 1.0
        if self.face_deg is not None:
            face_deg = interpolate(at_s, intent.time_s, self.face_deg) - aim_deg[:, None]
            facing = np.linalg.norm(face_deg, axis=2).min(axis=1) < NEAR_FACE_DEG
            visits = facing & (self._uniform("visit", slots) < on_face)
            mouth_share = 0 if contact == "eyes" else MOUTH_SHARE
            feature = np.where(self._uniform("mouth", slots) < mouth_share, 2, slots % 2)
            offset_deg[visits] = face_deg[np.arange(len(slots)), feature][visits]
        # Eyes that are already far to one side glance back inwards.
        low_deg, high_deg = _room_deg(intent, at_s, aim_deg)
        over_deg = offset_deg - np.clip(offset_deg, low_deg, high_deg)
        return np.clip(offset_deg - 2 * over_deg, low_deg, high_deg)

    def scattered(self, slots: Indices) -> Array:
        glances, angle = self.glances, 2 * np.pi * self._uniform("angle", slots)
        size_deg = glances.size_deg * np.exp(0.4 * self._normal("size", slots).clip(-2, 1.5))
        up = np.where(self._uniform("lift", slots) < (1 + glances.lift) / 2, 1, -1)
        direction = np.stack([np.cos(angle), glances.tall * up * np.abs(np.sin(angle))], axis=1)
        return size_deg[:, None] * direction / np.linalg.norm(direction, axis=1, keepdims=True)

    def _along_lines(self, slots: Indices) -> Array:
        """Steps to the right, a sweep back to the next line, and after ten lines a new page."""
        glances, per_line = self.glances, round(self.glances.per_line)
        line, word = np.divmod(slots, per_line)
        across = word - (per_line - 1) / 2 + 0.2 * self._normal("size", slots)
        return glances.size_deg * np.stack([across, glances.tall * (4.5 - line % 10)], axis=1)

    def _uniform(self, purpose: str, slots: Indices) -> Array:
        return self.chance.uniform(f"{self.name} {purpose}", slots)

    def _normal(self, purpose: str, slots: Indices) -> Array:
        return self.chance.normal(f"{self.name} {purpose}", slots)


def _room_deg(intent: Intent, at_s: Array, aim_deg: Array) -> tuple[Array, Array]:
    """The lowest and the highest offsets that can be reached from these places."""
    low_deg, high_deg = intent.reach_at(at_s)
    return np.minimum(low_deg - aim_deg, 0), np.maximum(high_deg - aim_deg, 0)


def _within_reach(darts: list[Dart], intent: Intent, grid_s: Array, line_deg: Array) -> list[Dart]:
    at_s = np.array([dart.start_s for dart in darts])
    room_deg = _room_deg(intent, at_s, interpolate(at_s, grid_s, line_deg))
    return [
        replace(dart, offset_deg=dart.offset_deg.clip(low_deg, high_deg))
        for dart, low_deg, high_deg in zip(darts, *room_deg, strict=True)
    ]


def _first_free_s(time_s: float, taken_s: list[float]) -> float:
    """The first moment from this one on that is a whole stay away from all the sorted others."""
    place = bisect.bisect(taken_s, time_s - SHORTEST_STAY_S)
    while place < len(taken_s) and taken_s[place] < time_s + SHORTEST_STAY_S:
        time_s, place = taken_s[place] + SHORTEST_STAY_S, place + 1
    return time_s


def _one_at_a_time(darts: list[Dart], taken_s: list[float]) -> Iterator[Dart]:
    """Each waits, if it would set out too near to a taken moment, and then takes its own."""
    last = None
    for dart in darts:
        start_s = dart.start_s
        if not (last and dart.follows(last)):
            start_s = _first_free_s(start_s, taken_s)
            if start_s > max(dart.start_s, dart.stop_s - SHORTEST_STAY_S):
                continue
            bisect.insort(taken_s, start_s)
        last = dart
        yield replace(dart, start_s=start_s)


def _legs(span: Span, blocked_s: Array) -> Iterator[Span]:
    """What is left of a dart outside the blocked spans, cut wherever it takes aim again.

    `blocked_s` is (n, 2), sorted by the starts.
    """
    start_s, end_s = span
    aims_s = np.arange(start_s, end_s, AIM_EVERY_S).tolist()
    near = (blocked_s[:, 0] < end_s) & (blocked_s[:, 1] > start_s)
    for stop_s, resume_s in [*blocked_s[near].tolist(), (end_s, end_s)]:
        if stop_s - start_s >= min(SHORTEST_STAY_S, end_s - span[0]):
            cuts_s = [s for s in aims_s if min(s - start_s, stop_s - s) >= SHORTEST_STAY_S]
            yield from pairwise([start_s, *cuts_s, stop_s])
        start_s = max(start_s, resume_s)


def _added(event: Event, intent: Intent, chance: Chance) -> Dart:
    offset_deg = np.array([event.x_deg, event.y_deg])
    if not offset_deg.any():
        key = np.array([zlib.crc32(event.id.encode())])  # by name, so that moving it keeps its aim
        stream = _Stream("added", Glances(size_deg=ADDED_SIZE_DEG), intent, chance)
        offset_deg = stream.scattered(key)[0]
    return Dart(event.id, event.time_s, event.time_s + stay_of(event), offset_deg)
