"""How a character darts and blinks at each moment, given the ranges on its timeline.

Each manner is planned as if it lasted for the whole shot, and shows only while it holds. So a range
changes nothing outside itself: a long look that it interrupts goes on afterwards.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from gazesmith.gaze.track import Array, Mask
from gazesmith.motion.chance import Chance
from gazesmith.motion.intent import Intent, faded_in, span_s
from gazesmith.motion.plan.style import Style, shipped_style
from gazesmith_blender.protocol.performance import Range

Span = tuple[float, float]

# The factors on the rates of darts and of blinks.
MOOD_RATES = {
    "nervous": (2.2, 2.4),
    "calm": (0.5, 0.7),
    "focused": (0.35, 0.3),
    "distracted": (1.8, 1.0),
}
BLEND_STEP_S = 0.7  # about one dart's stay
_KINDS = ("style", "mood", "contact", "target")


@dataclass(frozen=True)
class Manner:
    style: Style
    darts: float = 1.0  # the mood's factors
    blinks: float = 1.0
    contact: str | None = None  # the name of a contact range, if one holds
    target: str | None = None


def manners(intent: Intent, style: Style, chance: Chance) -> dict[Manner, list[Span]]:
    """When each manner holds. One does at any time, and each one's spans are in order."""
    held = [(span, note) for note in intent.ranges for span in _held(note, chance)]
    edges_s = np.unique([-np.inf, np.inf, *(edge_s for span, _ in held for edge_s in span)])
    winners = np.full((len(edges_s) - 1, len(_KINDS)), None)
    for span, note in held:
        winners[slice(*np.searchsorted(edges_s, span)), _KINDS.index(note.kind)] = note

    styles = named_styles(intent)
    spans: dict[Manner, list[Span]] = defaultdict(list)
    for (start_s, end_s), notes in zip(pairwise(edges_s.tolist()), winners, strict=True):
        played, mood, contact, target = notes
        manner = Manner(
            styles[played.name] if played else style,
            *(mood_rates(mood) if mood else (1.0, 1.0)),
            contact=contact and contact.name,
            target=target and target.name,
        )
        if spans[manner] and spans[manner][-1][1] == start_s:
            start_s, _ = spans[manner].pop()
        spans[manner].append((start_s, end_s))
    return spans


def named_styles(intent: Intent) -> dict[str, Style]:
    names = {note.name for note in intent.ranges if note.kind == "style"}
    return {name: shipped_style(name) for name in sorted(names)}


def mood_rates(mood: Range) -> tuple[float, float]:
    amount = round(mood.amount, 1)  # so that there are few manners to plan
    darts, blinks = MOOD_RATES[mood.name]
    return darts**amount, blinks**amount


def within(at_s: Array, spans: list[Span]) -> Mask:
    """Which times are in one of these spans, which are in order and apart."""
    return np.searchsorted(np.ravel(spans), at_s, side="right") % 2 == 1


def between(spans: list[Span]) -> list[Span]:
    """All the time that is in none of these spans, which may overlap."""
    gaps, free_s = [], -math.inf
    for start_s, end_s in [*sorted(spans), (math.inf, math.inf)]:
        if start_s > free_s:
            gaps.append((free_s, start_s))
        free_s = max(free_s, end_s)
    return gaps


def _held(note: Range, chance: Chance) -> Iterator[Span]:
    """Events cannot be faded, so while a range blends in or out it holds ever more of the time."""
    start_s, end_s = span_s(note)
    if note.kind in ("contact", "target"):
        yield start_s, end_s
    elif note.kind in ("style", "mood"):
        blend_s = min(note.blend_s, (end_s - start_s) / 2)
        steps_s = np.linspace(0, blend_s, math.ceil(blend_s / BLEND_STEP_S) + 1)
        edges_s = np.unique([start_s + steps_s, end_s - steps_s])
        middles_s = (edges_s[:-1] + edges_s[1:]) / 2
        _, share = faded_in(note, middles_s)
        draws = chance.uniform("blend", np.round(middles_s * 100).astype(np.int64))
        for step in np.flatnonzero(draws < share):
            yield edges_s[step], edges_s[step + 1]
