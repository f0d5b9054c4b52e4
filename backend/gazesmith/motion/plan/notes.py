"""The one way from notes to a plan. A dialogue's cues are notes too, and give way to the animator.

Ranges of style, mood and contact are left for `manner`, and nods and beats for the head.
"""

import zlib
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from gazesmith.gaze.track import Array, runs
from gazesmith.motion.chance import Chance
from gazesmith.motion.intent import Intent, span_s
from gazesmith.motion.plan.darts import stay_of
from gazesmith.motion.plan.manner import Span, between, manners, mood_rates, named_styles, within
from gazesmith.motion.plan.style import Style
from gazesmith_blender.protocol.performance import Event, Notes, Range

CLEAR_S = 0.3  # between a cue and a note of the animator's own
NOD_S = 1.0  # for one whose length is left to the head
REPEAT_S = 0.33  # from blink to blink in a double one
NEAREST_SEPARATIONS = 3.0
CONVERGING_S = 0.08


def directed(intent: Intent, style: Style, chance: Chance) -> Intent:
    """The intent with its cues under the animator's notes, and its eye line on their targets.

    Only the blinks stay cues, since they are spaced as the style's own are.
    """
    cued = _cued_events(intent, style, chance)
    blinks = [event for event in cued if event.kind == "blink"]
    others = [event for event in cued if event.kind != "blink"] + list(intent.added)
    looks = [note for event in others if event.target for note in _look_at(event)]
    intent = replace(
        intent,
        ranges=(*_cued_ranges(intent), *intent.ranges, *looks),
        added=_one_by_one([event for event in others if not event.target], intent.fps),
        cues=Notes(events=_one_by_one(blinks, intent.fps)),
    )
    return _aimed(_with_style_dials(intent, style))


def _cued_ranges(intent: Intent) -> Iterator[Range]:
    """Keys hide a cued target. A style, or a livelier mood, brings its own looks away."""
    lively = [
        span_s(note)
        for note in intent.ranges
        if note.kind == "style" or (note.kind == "mood" and mood_rates(note)[0] > 1)
    ]
    free = {"target": between(_keyed_spans(intent)), "contact": between(lively)}
    for cue in intent.cues.ranges:
        start_s, end_s = span_s(cue)
        for from_s, to_s in free.get(cue.kind, [(start_s, end_s)]):
            if max(start_s, from_s) < min(end_s, to_s):
                yield replace(cue, start_s=max(start_s, from_s), end_s=min(end_s, to_s))


def _cued_events(intent: Intent, style: Style, chance: Chance) -> list[Event]:
    """Those that the animator's keys, notes, bans, edits, amounts and moods leave room for."""
    cues = intent.cues.events
    if not cues:
        return []
    at_s = np.array([cue.time_s for cue in cues])
    odds = {"dart": intent.dial("darts", at_s), "blink": intent.dial("blinks", at_s)}
    for manner, spans in manners(intent, style, chance).items():
        odds["dart"][within(at_s, spans)] *= manner.darts
        odds["blink"][within(at_s, spans)] *= manner.blinks
    odds["nod"] = odds["beat"] = 1.0 * (intent.dial("head", at_s, 0.0) > 0)
    draws = chance.uniform("cue", np.array([zlib.crc32(cue.id.encode()) for cue in cues]))

    own = [(event.kind, _event_span(event, CLEAR_S)) for event in intent.added]
    of_head = [span for kind, span in own if kind in ("nod", "beat")]
    of_eyes = [span for kind, span in own if kind == "dart"] + intent.banned("dart")
    of_eyes += [span_s(note) for note in intent.ranges if note.kind not in ("mood", "speaking")]
    of_eyes += _keyed_spans(intent) + [(cut_s, cut_s) for cut_s in intent.cuts()]
    taken_s = {"dart": np.reshape(of_eyes, (-1, 2)), "nod": np.reshape(of_head, (-1, 2))}

    def has_room(cue: Event) -> bool:
        if cue.kind == "blink":
            return True
        start_s, end_s = _event_span(cue)
        from_s, to_s = taken_s.get(cue.kind, taken_s["nod"]).T
        return cue.id not in intent.removed and not ((from_s < end_s) & (to_s > start_s)).any()

    return [
        cue
        for place, cue in enumerate(cues)
        if draws[place] < odds[cue.kind][place] and has_room(cue)
    ]


def _event_span(event: Event, margin_s: float = 0.0) -> Span:
    lasts_s = stay_of(event) if event.kind == "dart" else event.duration_s or NOD_S
    return event.time_s - margin_s, event.time_s + lasts_s + margin_s


def _keyed_spans(intent: Intent) -> list[Span]:
    if intent.keyed is None:
        return []
    edges_s = np.append(intent.time_s, np.inf).tolist()
    return [(edges_s[start], edges_s[stop]) for start, stop in runs(intent.keyed > 0.5)]


def _look_at(glance: Event) -> tuple[Range, Range]:
    """A glance at something follows it for as long as it stays."""
    span = _event_span(glance)
    return Range("target", *span, glance.target), Range("contact", *span)


def _one_by_one(events: list[Event], fps: float | None) -> tuple[Event, ...]:
    """With each double blink as two."""
    single = []
    for event in events:
        if event.kind != "blink":
            single.append(event)
            continue
        apart_s = max(1.15 * event.duration_s, REPEAT_S)
        apart_s = max(round(apart_s * fps), 2) / fps if fps else apart_s
        single += [
            replace(event, id=event.id + "+" * turn, time_s=event.time_s + turn * apart_s, count=1)
            for turn in range(event.count)
        ]
    return tuple(single)


def _with_style_dials(intent: Intent, style: Style) -> Intent:
    """With the dials "gain" and "droop", for what fades from one style to the next."""
    own = np.array([style.gain, style.blinks.droop])
    blended = np.tile(own, (len(intent.time_s), 1))
    for name, other in named_styles(intent).items():
        change = np.array([other.gain, other.blinks.droop]) - own
        blended += np.outer(intent.weight("style", intent.time_s, name), change)
    return replace(intent, dials=intent.dials | {"gain": blended[:, 0], "droop": blended[:, 1]})


def _aimed(intent: Intent) -> Intent:
    """With the eye line on each target in turn, as far as it reaches, and converging there."""
    time_s = intent.time_s
    gaze_deg, nearness = intent.gaze_deg.copy(), np.full(len(time_s), np.nan)
    low_deg, high_deg = intent.reach_at(time_s)
    for note in (each for each in intent.ranges if each.kind == "target"):
        target, during = intent.targets[note.name], slice(*np.searchsorted(time_s, span_s(note)))
        eyes_deg = target.face_deg[during, :2]
        # Halfway between the eyes, also of a face that is straight behind.
        middle_deg = eyes_deg[:, 0] + ((eyes_deg[:, 1] - eyes_deg[:, 0] + 180) % 360 - 180) / 2
        gaze_deg[during] = middle_deg.clip(low_deg[during], high_deg[during])
        if target.distance_m is not None:
            nearness[during] = intent.eye_separation_m / target.distance_m[during]
    return _converged(replace(intent, gaze_deg=gaze_deg), nearness)


def _converged(intent: Intent, nearness: Array) -> Intent:
    """`nearness` is the eyes' spacing over the distance, and NaN where the intent's own holds."""
    known = ~np.isnan(nearness)
    nearness = np.nan_to_num(nearness).clip(1e-9, 1 / NEAREST_SEPARATIONS)
    if intent.separations is not None:
        return replace(intent, separations=np.where(known, 1 / nearness, intent.separations))
    if intent.apart_deg is None or not known.any() or len(known) < 2:
        return intent
    inward_deg = np.degrees(np.arctan(np.cos(np.radians(intent.gaze_deg[:, 0])) * nearness / 2))
    change_deg = np.multiply.outer(inward_deg, [[1, 0], [-1, 0]]) - intent.apart_deg
    change_deg[~known] = 0
    width = min(CONVERGING_S / np.median(np.diff(intent.time_s)), len(known))
    change_deg = gaussian_filter1d(change_deg, width, axis=0, mode="nearest")
    return replace(intent, apart_deg=intent.apart_deg + change_deg)
