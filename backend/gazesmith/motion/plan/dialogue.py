"""Acting one part of a dialogue: the notes that a director would give, as the intent's cues.

The looks away follow Andrist et al. 2013, the listener's blinks Nakano and Kitazawa 2010, and the
nods Hale et al. 2020. Each draw is keyed by its moment, so correcting one turn leaves the rest.
"""

import bisect
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gazesmith.gaze.track import Indices
from gazesmith.motion.chance import Chance
from gazesmith.motion.intent import Intent, event_id, span_s
from gazesmith.motion.plan.style import DEFAULT_STYLE, Style, shipped_style
from gazesmith_blender.protocol.dialogue import Part, Stress, Turn
from gazesmith_blender.protocol.floor import floors
from gazesmith_blender.protocol.performance import Event, Notes, Range

Spread = tuple[float, float]  # a mean and a standard deviation


@dataclass(frozen=True)
class Aversion:
    """One reason to look away from a partner."""

    name: str
    lasts_s: Spread
    size_deg: float  # the median
    up_share: float  # and as many go down as are left when half have gone sideways


THINKING = Aversion("think", (3.54, 1.26), 17.0, 0.35)
OPENING = Aversion("open", (2.30, 1.10), 15.0, 0.15)
SPEAKING = Aversion("speak", (1.96, 0.32), 13.0, 0.12)
LISTENING = Aversion("listen", (1.14, 0.27), 11.0, 0.03)

OPENING_SHARE = 0.73  # of turns
OPENING_LEAD_S, THINKING_LEAD_S = (1.03, 0.39), (1.32, 0.47)
THINKING_FROM_S = 1.0  # of silence before an answer
LOOK_BACK_S, LOOK_BACK_SHARE = (2.41, 0.56), 0.35  # before a turn ends, but no more of it than this
FULL_TURN_S = 4.0  # the norms are of long turns. A quick line gets less of a lead, and fewer looks.
SPEAKING_APART_S, LISTENING_APART_S = 4.75, 7.21  # from one start to the next
FINDS_ROOM = 0.8  # the share of those that are not crowded out
SHORTEST_AWAY_S, SHORTEST_CONTACT_S = 0.55, 0.8
WANDER_S, WANDER_DEG = (0.45, 1.1), (1.2, 3.0)
INWARD_FROM_DEG = 15.0  # from a partner this far aside, most looks go back towards the front

PAUSE_BLINK_SHARE, ECHO_BLINK_SHARE = 0.55, 0.45  # of the pauses: the speaker's, then a listener's
ECHO_S = (0.25, 0.5)
NOD_SHARE, NOD_APART_S, NOD_HZ = 0.45, 3.0, (2.6, 3.6)
BEAT_APART_S, BEAT_S, BEAT_PEAK = 0.6, (0.4, 0.6), 0.4
BEAT_DEG = (2.0, 5.5)
PHRASE_S, STRESS_HZ = 2.2, 0.8  # for turns whose sound is not known


def with_dialogue(intent: Intent, part: Part, style: Style, seed: int) -> Intent:
    """Add the part's cues. The intent's own cues already say whom the character attends to."""
    actor = _Actor(intent, part, style, Chance(seed))
    events = (*actor.looks_away(), *actor.blinks(), *actor.nods(), *actor.beats())
    cues = Notes((*actor.ranges(), *intent.cues.ranges), (*events, *intent.cues.events))
    return replace(intent, cues=cues)


@dataclass(frozen=True)
class _Actor:
    intent: Intent
    part: Part
    style: Style
    chance: Chance

    def ranges(self) -> Iterator[Range]:
        """A style that the animator chose holds throughout. The default gives way to the talk."""
        first_s = float(self.intent.time_s[0]) - 10
        yield Range("contact", first_s, blend_s=0.0)
        for turn in filter(self._is_mine, self.part.talk.turns):
            yield Range("speaking", turn.start_s, turn.end_s, blend_s=0.0)
        if self._is_plain:
            yield Range("style", first_s, name="listening", blend_s=0.0)
            for floor in filter(self._is_mine, self._floors):
                yield Range("style", floor.start_s - 0.3, floor.end_s + 0.3, "talking")

    def looks_away(self) -> Iterator[Event]:
        """Those at the start of a turn come first, and the others fit in between."""
        taken: list[tuple[float, float]] = []
        for aversion, start_s, end_s in (*self._openings(), *self._breaks()):
            # Turning to someone else ends a look away, and that face gets its moment.
            turn = bisect.bisect(self._turnings_s, start_s + SHORTEST_AWAY_S)
            start_s = max(
                [start_s, *(s + SHORTEST_CONTACT_S for s in self._turnings_s[:turn][-1:])]
            )
            end_s = min([end_s, *self._turnings_s[turn : turn + 1]])
            place = bisect.bisect(taken, (start_s, end_s))
            start_s = max([start_s, *(s + SHORTEST_CONTACT_S for _, s in taken[:place][-1:])])
            end_s = min([end_s, *(s - SHORTEST_CONTACT_S for s, _ in taken[place : place + 1])])
            if end_s - start_s >= SHORTEST_AWAY_S:
                taken.insert(place, (start_s, end_s))
                offset_deg = self._offset_deg(aversion, start_s)
                name = event_id(f"cue-{aversion.name}", start_s)
                yield Event("dart", name, start_s, end_s - start_s, *offset_deg)
                yield from self._wandering(start_s, end_s)

    def blinks(self) -> Iterator[Event]:
        """A speaker blinks as a phrase ends, and listeners a moment later."""
        often = 1.0 if self._is_plain else self.style.blinks.per_minute / 20
        for time_s, floor in self._phrase_ends:
            share = PAUSE_BLINK_SHARE if self._is_mine(floor) else ECHO_BLINK_SHARE
            if self._draw("blink", time_s) < share * often:
                delay_s = (0.03, 0.15) if self._is_mine(floor) else ECHO_S
                shut_s = time_s + self._between("blink delay", time_s, delay_s)
                yield Event("blink", event_id("cue-blink", time_s), shut_s)

    def nods(self) -> Iterator[Event]:
        """With the character's own "mm", and at some of the speaker's phrase ends."""
        murmurs_s = [
            turn.start_s
            for turn in filter(self._is_mine, self.part.talk.turns)
            if not self._has_floor(turn.start_s)
        ]
        agreeing_s = [
            time_s + self._between("nod delay", time_s, (-0.15, 0.3))
            for time_s, floor in self._phrase_ends
            if time_s - floor.start_s > 1.2 and self._draw("nod", time_s) < NOD_SHARE
            if not (self._has_floor(time_s) or self._has_floor(time_s + 1.0))
        ]
        for time_s in _spaced([*murmurs_s, *agreeing_s], NOD_APART_S):
            # One nod hands the floor over. More would be agreeing with oneself.
            most = 0.0 if self._has_floor(time_s - 0.4) else 2.4
            count = 1 + int(most * self._draw("nod count", time_s))
            # One nod alone is slow and deep.
            duration_s = max(count / self._between("nod pace", time_s, NOD_HZ), 0.6)
            size_deg = self._between("nod size", time_s, (3.0, 6.0)) / count**0.4
            name = event_id("cue-nod", time_s)
            yield Event("nod", name, time_s, duration_s, y_deg=-size_deg, count=count)

    def beats(self) -> Iterator[Event]:
        """On the strongest stresses. Most go down, and some aside or up."""
        stresses = [
            stress
            for floor in filter(self._is_mine, self._floors)
            for stress in self._stresses(floor)
            if self._draw("beat", stress.time_s) < 0.75 + stress.strength / 2
        ]
        strengths = {each.time_s: each.strength for each in stresses}
        for time_s in _spaced(sorted(strengths, key=lambda s: -strengths[s]), BEAT_APART_S):
            size_deg = float(np.interp(strengths[time_s], (0, 1), BEAT_DEG))
            duration_s = self._between("beat length", time_s, BEAT_S)
            lean = self._normal("beat lean", time_s, (0.0, 0.6))
            down = -1 if self._draw("beat way", time_s) < 0.85 else 0.7
            turn_deg = size_deg * float(np.sin(lean)), down * size_deg * float(np.cos(lean))
            start_s = time_s - BEAT_PEAK * duration_s
            yield Event("beat", event_id("cue-beat", time_s), start_s, duration_s, *turn_deg)

    def _openings(self) -> Iterator[tuple[Aversion, float, float]]:
        """Away as a turn begins, for longer after a silence, and back before it ends."""
        for last, floor in zip([None, *self._floors], self._floors, strict=False):
            start_s, length_s = floor.start_s, floor.end_s - floor.start_s
            fullness = min(length_s / FULL_TURN_S, 1.0)
            share = OPENING_SHARE * min(2 * fullness, 1) * self._restlessness
            if not self._is_mine(floor) or self._draw("open", start_s) > share:
                continue
            thinks = last is not None and start_s - last.end_s > THINKING_FROM_S
            aversion = THINKING if thinks else OPENING
            lead_s = self._normal("lead", start_s, THINKING_LEAD_S if thinks else OPENING_LEAD_S)
            away_s = start_s - lead_s * (1 if thinks else fullness)
            if last:  # the eyes meet as the floor is handed over
                away_s = max(away_s, min(last.end_s - 0.1, start_s))
            back_s = away_s + self._normal("opening", start_s, aversion.lasts_s)
            yield aversion, away_s, min(max(back_s, start_s + 0.6), self._look_back_s(floor))

    def _breaks(self) -> Iterator[tuple[Aversion, float, float]]:
        """Now and then. A speaker leaves with a new phrase, and a listener not as a turn opens."""
        first_s, last_s = self.intent.time_s[[0, -1]].tolist()
        for aversion, apart_s in ((SPEAKING, SPEAKING_APART_S), (LISTENING, LISTENING_APART_S)):
            rate_hz = self._restlessness / apart_s / FINDS_ROOM
            for due_s in self.chance.moments(aversion.name, rate_hz, first_s, last_s)[1].tolist():
                if self._has_floor(due_s) != (aversion is SPEAKING):
                    continue
                lasts_s = self._normal("break", due_s, aversion.lasts_s)
                if aversion is SPEAKING:
                    floor = next(each for each in self._floors[::-1] if self._holds(each, due_s))
                    near_s = (s + 0.15 for s in self._pauses_s(floor) if abs(s - due_s) < 1.0)
                    away_s = next(near_s, due_s)
                    yield aversion, away_s, min(away_s + lasts_s, self._look_back_s(floor))
                else:
                    place = bisect.bisect(self._floors, due_s, key=lambda floor: floor.start_s)
                    opened_s = [each.start_s + 1.0 for each in self._floors[:place][-1:]]
                    away_s = max([due_s, *opened_s])
                    opens_s = [each.start_s + 0.2 for each in self._floors[place : place + 1]]
                    yield aversion, away_s, min([away_s + lasts_s, *opens_s])

    def _wandering(self, start_s: float, end_s: float) -> Iterator[Event]:
        """Small darts on top of a long look away, which would otherwise be a stare."""
        time_s = start_s + self._between("wander", start_s, WANDER_S)
        while time_s < end_s - WANDER_S[0]:
            next_s = time_s + self._between("wander", time_s, WANDER_S)
            next_s = next_s if next_s < end_s - WANDER_S[0] else end_s
            angle = 2 * np.pi * self._draw("wander way", time_s)
            size_deg = self._between("wander size", time_s, WANDER_DEG)
            offset_deg = size_deg * float(np.cos(angle)), 0.6 * size_deg * float(np.sin(angle))
            yield Event(
                "dart", event_id("cue-wander", time_s), time_s, next_s - time_s, *offset_deg
            )
            time_s = next_s

    def _look_back_s(self, floor: Turn) -> float:
        most_s = max(LOOK_BACK_SHARE * (floor.end_s - floor.start_s), 0.5)
        return floor.end_s - min(self._normal("look back", floor.end_s, LOOK_BACK_S), most_s)

    def _offset_deg(self, aversion: Aversion, time_s: float) -> tuple[float, float]:
        """Each person has a side that they favour. Nothing is level, where other faces are."""
        way = self._draw("way", time_s)
        slant_deg = (35, 55) if way < aversion.up_share else (-70, -40) if way < 0.5 else (-28, -12)
        slant = np.radians(self._between("slant", time_s, slant_deg))
        aside_deg = self._partner_x_deg(time_s)
        favoured = 1 if self._draw("favoured side", 0.0) < 0.5 else -1
        usual = -np.sign(aside_deg) if abs(aside_deg) > INWARD_FROM_DEG else favoured
        side = usual if self._draw("side", time_s) < 0.7 + abs(aside_deg) / 150 else -usual
        size_deg = aversion.size_deg * np.exp(self._normal("size", time_s, (0.0, 0.2)))
        return float(side * size_deg * np.cos(slant)), float(size_deg * np.sin(slant))

    def _partner_x_deg(self, time_s: float) -> float:
        intent, face_deg = self.intent, self.intent.partner_deg
        for note in self._attention:
            if note.start_s <= time_s < span_s(note)[1]:
                face_deg = intent.targets[note.name].face_deg
        row = min(int(np.searchsorted(intent.time_s, time_s)), len(intent.time_s) - 1)
        return 0.0 if face_deg is None else float(face_deg[row, 0, 0])

    def _pauses_s(self, floor: Turn) -> list[float]:
        talk = self.part.talk
        ends_s = [turn.end_s for turn in talk.turns if turn.speaker == floor.speaker]
        inside_s = [s for s in (*talk.pauses_s, *ends_s) if floor.start_s < s < floor.end_s - 0.3]
        if inside_s or self._heard(floor):
            return sorted(inside_s)
        # Listeners must agree with the speaker on where these are, so no seed has a say.
        _, made_s = Chance(0).moments("phrase", 1 / PHRASE_S, floor.start_s, floor.end_s)
        return [s for s in made_s.tolist() if floor.start_s + 1 < s < floor.end_s - 1]

    def _stresses(self, floor: Turn) -> list[Stress]:
        _, made_s = self.chance.moments("stress", STRESS_HZ, floor.start_s, floor.end_s)
        turns = list(filter(self._is_mine, self.part.talk.turns))
        return [
            stress
            for stress in self._heard(floor)
            or [Stress(s, self._draw("stress", s) ** 2) for s in made_s.tolist()]
            if self._holds(floor, stress.time_s)
            and any(self._holds(turn, stress.time_s) for turn in turns)
        ]

    def _heard(self, floor: Turn) -> list[Stress]:
        return [
            each for each in self.part.talk.stresses if floor.start_s <= each.time_s < floor.end_s
        ]

    @cached_property
    def _floors(self) -> list[Turn]:
        """Those in the shot, or near enough to bear on it."""
        first_s, last_s = self.intent.time_s[[0, -1]] + (-30, 30)
        leading = floors(self.part.talk.turns)
        return [each for each in leading if each.end_s > first_s and each.start_s < last_s]

    @cached_property
    def _phrase_ends(self) -> list[tuple[float, Turn]]:
        return [(s, floor) for floor in self._floors for s in (*self._pauses_s(floor), floor.end_s)]

    @cached_property
    def _attention(self) -> list[Range]:
        return [note for note in self.intent.cues.ranges if note.kind == "target"]

    @cached_property
    def _turnings_s(self) -> list[float]:
        return sorted(note.start_s for note in self._attention)[1:]

    @cached_property
    def _is_plain(self) -> bool:
        return self.style == shipped_style(DEFAULT_STYLE)

    @property
    def _restlessness(self) -> float:
        """A style with many asides looks away from a partner more often too."""
        return 1.0 if self._is_plain else min(0.6 + self.style.asides.per_minute / 25, 1.6)

    def _is_mine(self, turn: Turn) -> bool:
        return turn.speaker == self.part.speaker

    def _holds(self, turn: Turn, time_s: float) -> bool:
        return self._is_mine(turn) and turn.start_s <= time_s < turn.end_s

    def _has_floor(self, time_s: float) -> bool:
        return any(self._holds(floor, time_s) for floor in self._floors)

    def _draw(self, purpose: str, time_s: float) -> float:
        return float(self.chance.uniform(f"cue {purpose}", _key(time_s))[0])

    def _between(self, purpose: str, time_s: float, ends: tuple[float, float]) -> float:
        return ends[0] + (ends[1] - ends[0]) * self._draw(purpose, time_s)

    def _normal(self, purpose: str, time_s: float, spread: Spread) -> float:
        deviations = self.chance.normal(f"cue {purpose}", _key(time_s)).clip(-1.5, 1.5)
        return spread[0] + spread[1] * float(deviations[0])


def _key(time_s: float) -> Indices:
    return np.array([round(time_s * 1000)])


def _spaced(times_s: list[float], apart_s: float) -> list[float]:
    """Those that are not too near one that was kept from earlier in the list."""
    kept_s: list[float] = []
    for time_s in times_s:
        place = bisect.bisect(kept_s, time_s)
        if all(abs(s - time_s) >= apart_s for s in kept_s[max(place - 1, 0) : place + 1]):
            kept_s.insert(place, time_s)
    return kept_s
