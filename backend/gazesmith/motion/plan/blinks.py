"""Blinks: when they come, how long they take and how far they shut. `body.lids` shapes them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from gazesmith.gaze.track import Array, Indices
from gazesmith.motion.chance import Chance
from gazesmith.motion.intent import Intent, event_id
from gazesmith.motion.plan.manner import Span, manners, within
from gazesmith.motion.plan.style import Blinks, Style
from gazesmith.motion.profile.at_ease import UNSEEN, AtEase, Seen
from gazesmith.motion.profile.habits import Habits
from gazesmith_blender.protocol.performance import Event

APART_S = 0.5  # between two blinks of our own
SKIPPED_SHARE = 0.15  # of slots, so that blinks keep no beat
EVOKING_DEG = (10.0, 35.0)  # shifts from never bringing a blink to as often as the style says
EVOKED_WITH_HEAD = ((20.0, 45.0), (0.0, 0.95))  # sizes, and the odds when the head turns too
LARGE_GLANCE_DEG = 25.0  # a directed glance of this size evokes blinks as a shift does
PARTIAL_CLOSURE = (0.55, 0.85)


def plan_blinks(
    intent: Intent,
    style: Style,
    habits: Habits,
    chance: Chance,
    saccades: Iterable[Event],
    seen: Seen = UNSEEN,
) -> list[Event]:
    """The animator's blinks, cued ones, those that large shifts evoke, and the spontaneous ones."""
    person = AtEase.of(habits, seen)
    shifts = _shifts(intent, saccades)
    wanted = [event for event in intent.added if event.kind == "blink"]
    added, cued, evoked, spontaneous = [], [], [], []
    for manner, spans in manners(intent, style, chance).items():
        theirs = own_blinks(manner.style.blinks, person)
        usual_s, mood = theirs.close_s + theirs.open_s, manner.blinks
        added += _during(spans, wanted, usual_s)
        cued += _during(spans, intent.cues.events, usual_s)
        evoked += _during(spans, _evoked(intent, theirs, mood, chance, shifts), usual_s)
        spontaneous += _during(spans, _spontaneous(intent, theirs, mood, chance), usual_s)
    # Removed blinks still hold their places, or deleting one could let another through.
    own = _spaced(evoked + spontaneous, added + cued)
    own += [cue for cue in cued if _spaced([cue], added)]
    if fps := intent.fps:  # a blink that shuts between two frames is never seen to shut
        own = [replace(blink, time_s=round(blink.time_s * fps) / fps) for blink in own]
    own = _allowed(own, intent, own_blinks(style.blinks, person))
    # One that shuts outside the shot has no marker to delete, so none of it may show.
    return added + intent.in_shot(own)


def own_blinks(style: Blinks, person: AtEase) -> Blinks:
    """A style's blinks, as this person makes them."""
    return replace(
        style,
        per_minute=style.per_minute * person.times("blinks_per_min"),
        close_s=style.close_s * person.times("close_s"),
        open_s=style.open_s * person.times("open_s"),
        partial=min(style.partial * person.times("partial"), 1),
    )


def blink_span_s(blink: Event, style: Blinks) -> tuple[float, float]:
    """From when the lids start down until they are open again."""
    start_s = blink.time_s - blink.duration_s * style.close_s / (style.close_s + style.open_s)
    return start_s, start_s + blink.duration_s


def overlaps(span_s: tuple[float, float], spans_s: list[tuple[float, float]]) -> bool:
    return any(start_s < span_s[1] and span_s[0] < end_s for start_s, end_s in spans_s)


def _during(spans: list[Span], blinks: Sequence[Event], usual_s: float) -> list[Event]:
    """Those that shut in these spans, each with a length."""
    inside = within(np.array([blink.time_s for blink in blinks]), spans)
    return [
        blink if blink.duration_s else replace(blink, duration_s=usual_s)
        for blink in compress(blinks, inside)
    ]


def _shifts(intent: Intent, saccades: Iterable[Event]) -> Array:
    """The times and the sizes of the moves that may evoke a blink, (2, n)."""
    glances = [event for event in intent.added if event.kind == "dart"]
    moves = [event for event in saccades if event.kind == "shift"]
    moves += [each for each in glances if np.hypot(each.x_deg, each.y_deg) >= LARGE_GLANCE_DEG]
    return np.reshape([(e.time_s, np.hypot(e.x_deg, e.y_deg)) for e in moves], (-1, 2)).T


def _evoked(
    intent: Intent, style: Blinks, mood: float, chance: Chance, shifts: Array
) -> list[Event]:
    shift_s, size_deg = shifts
    keys = np.round(shift_s * 8).astype(np.int64)
    odds = np.interp(size_deg, EVOKING_DEG, (0, style.on_shifts))
    with_head = np.interp(size_deg, *EVOKED_WITH_HEAD) * intent.dial("head", shift_s, 0.0)
    odds = np.maximum(odds, with_head) * intent.dial("blinks", shift_s)
    purpose = "evoked blink"
    kept = chance.uniform(purpose, keys) < mood * odds
    return _drawn(chance, purpose, keys[kept], shift_s[kept] + 0.03, style, style.partial / 2)


def _spontaneous(intent: Intent, style: Blinks, mood: float, chance: Chance) -> list[Event]:
    """Each whole unit of the amount has its own stream, so turning it up only adds blinks.

    A cued blink stands in for the one that was due around it, which keeps the style's rate.
    """
    cued_s = [blink.time_s for blink in intent.cues.events]
    rate_hz = style.per_minute / 60 / (1 - SKIPPED_SHARE)
    blinks = []
    for stream in range(4):
        purpose = f"blink {stream}"
        slots, time_s = chance.moments(purpose, rate_hz, intent.time_s[0], intent.time_s[-1])
        amount = mood * intent.dial("blinks", time_s)
        share = np.clip(amount - stream, 0, 1) * (1 - SKIPPED_SHARE)
        kept = chance.uniform(f"{purpose} skip", slots) < share
        if stream == 0:
            kept &= ~np.isin(slots, np.floor(np.multiply(cued_s, rate_hz)))
        blinks += _drawn(chance, purpose, slots[kept], time_s[kept], style, style.partial)
    return blinks


def _drawn(
    chance: Chance, purpose: str, keys: Indices, time_s: Array, style: Blinks, partial: float
) -> list[Event]:
    """Blinks at these times, each with a length and a depth of its own."""
    usual_s = style.close_s + style.open_s
    duration_s = usual_s * np.exp(0.12 * chance.normal(f"{purpose} length", keys).clip(-2, 2))
    depth = np.interp(chance.uniform(f"{purpose} depth", keys), (0, 1), PARTIAL_CLOSURE)
    closure = np.where(chance.uniform(f"{purpose} partial", keys) < partial, depth, 1.0)
    return [
        Event("blink", event_id("blink", time), time, duration, closure=shut)
        for time, duration, shut in np.column_stack([time_s, duration_s, closure]).tolist()
    ]


def _spaced(due: list[Event], added: list[Event]) -> list[Event]:
    """Those that are near neither an added blink nor one that is ahead of them in the list."""
    taken_s = np.array([blink.time_s for blink in added + due])
    return [
        blink
        for place, blink in enumerate(due, len(added))
        if not (np.abs(taken_s[:place] - blink.time_s) < APART_S).any()
    ]


def _allowed(blinks: list[Event], intent: Intent, style: Blinks) -> list[Event]:
    """Those that are not removed, banned, across a cut, or where the lids were recorded."""
    bans = intent.banned("blink") + [(cut_s, cut_s) for cut_s in intent.cuts()]
    blinks = [
        blink
        for blink in blinks
        if blink.id not in intent.removed and not overlaps(blink_span_s(blink, style), bans)
    ]
    if intent.recording and intent.recording.closure is not None:
        unknown = np.isnan(intent.recording.closure[:, 0])
        return [blink for blink in blinks if np.interp(blink.time_s, intent.time_s, unknown) == 1]
    return blinks
