"""Which trails are one person's. No face is recognized: it goes by colours and by place."""

from dataclasses import dataclass, field

import numpy as np

from gazesmith.capture.face.follow import Trail, unlikeness
from gazesmith.gaze.track import Array
from gazesmith.media.pictures import Picture

ALIKE = 0.13  # of `unlikeness`, up to which a trail may be someone's
CLEARLY = 0.03  # by which the likeliest must beat the next
SOON_S = 1.5  # for so long, a lost face is expected to keep its course
PER_WINDOW = 0.1  # of unlikeness, for a face that turns up a window's width off its course
MIN_SEEN_S = 0.5


@dataclass(frozen=True, eq=False)
class Face:
    """Someone in a video. `place` is where they first are, as shares of the upright picture."""

    number: int
    place: tuple[float, float]
    first_s: float
    last_s: float
    seen_s: float
    portrait: Picture = field(repr=False)
    trails: list[Trail] = field(repr=False)

    def __str__(self) -> str:
        across = ("on the left", "in the middle", "on the right")[_third(self.place[0])]
        down = (", high", "", ", low")[_third(self.place[1])]
        return f"{self.number}: {across}{down}, seen from {self.first_s:.1f} to {self.last_s:.1f} s"


def faces_of(trails: list[Trail], time_s: Array, size_px: Array) -> list[Face]:
    """Numbered from the picture's left. A face that is only glimpsed is left out."""
    step_s = np.gradient(time_s) if len(time_s) > 1 else np.zeros(1)
    faces: list[Face] = []
    for own in sorted(_joined(trails, time_s), key=lambda own: own[0].start.centre[0]):
        seen_s = sum(float(step_s[trail.first : trail.last + 1].sum()) for trail in own)
        if seen_s >= min(MIN_SEEN_S, time_s[-1] / 2):
            x, y = (own[0].start.centre / size_px).tolist()
            first_s, last_s = time_s[[own[0].first, own[-1].last]].tolist()
            portrait = max(own, key=lambda trail: trail.count).portrait
            faces.append(Face(len(faces) + 1, (x, y), first_s, last_s, seen_s, portrait, own))
    return faces


def _joined(trails: list[Trail], time_s: Array) -> list[list[Trail]]:
    """Where it is not clear who has come back, they count as someone new, for the user to judge.

    Brief trails are placed last, since they are often of a face that is half hidden.
    """

    def is_brief(trail: Trail) -> bool:
        return bool(time_s[trail.last] - time_s[trail.first] < MIN_SEEN_S)

    people: list[list[Trail]] = []
    for trail in sorted(trails, key=is_brief):
        costs = np.array([*(_cost(own, trail, time_s) for own in people), np.inf, np.inf])
        best, second = np.argsort(costs)[:2]
        if np.isfinite(costs[best]) and costs[best] + CLEARLY < costs[second]:
            people[best] = sorted([*people[best], trail], key=lambda each: each.first)
        else:
            people.append([trail])
    return people


def _cost(own: list[Trail], trail: Trail, time_s: Array) -> float:
    """How unlikely it is that a trail is this person's. Infinite if it cannot be."""
    if any(other.first <= trail.last and trail.first <= other.last for other in own):
        return np.inf
    colours = sum(other.colour_sum for other in own) / np.sum([other.count for other in own])
    unlike = unlikeness(trail.colour_sum / trail.count, colours)
    off_course = 1.0
    if before := [other for other in own if other.last < trail.first]:
        gap_s = time_s[trail.first] - time_s[before[-1].last]
        expected = before[-1].expected(gap_s if gap_s < SOON_S else 0)
        off_course = min(1.0, np.linalg.norm(trail.start.centre - expected.centre) / expected.side)
    return unlike + PER_WINDOW * off_course if unlike < ALIKE else np.inf


def _third(share: float) -> int:
    return int(share > 0.4) + int(share > 0.6)
