"""Which trails are one person's. No face is recognized: it goes by colours and by place."""

from dataclasses import dataclass, field

import numpy as np
from scipy.ndimage import minimum_filter1d

from gazesmith.capture.face.follow import Trail, unlikeness
from gazesmith.capture.face.sighting import SIGHTING, Sightings
from gazesmith.gaze.track import Array, Indices, Mask, interpolate, samples_in
from gazesmith.media.pictures import Picture

ALIKE = 0.11  # of `unlikeness`, up to which a trail may be someone's
CLEARLY = 0.03  # by which the likeliest must beat the next
SOON_S = 1.5  # for so long, a lost face is expected to keep its course
PER_WINDOW = 0.1  # of unlikeness, for a face that turns up a window's width off its course
MIN_SEEN_S = 0.5
TOUCHING = 2.2  # between two faces, in distances between the eyes
MUCH_SMALLER = 0.6
PARTING_S = 0.1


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

    def sightings(self) -> tuple[Indices, Sightings]:
        """The frames that show it, and what they show."""
        frames = [np.arange(trail.first, trail.last + 1) for trail in self.trails]
        seen = [np.frombuffer(trail.sightings, SIGHTING) for trail in self.trails]
        return np.concatenate(frames), np.concatenate(seen)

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


def is_clear(face: Face, others: list[Face], time_s: Array) -> Mask:
    """Of its sightings, those that no other face overlaps. There the mesh is drawn to both."""
    frames, seen = face.sightings()
    clear = np.ones(len(frames), bool)
    for other in others:
        its_frames, its_seen = other.sightings()
        its_s = time_s[its_frames]
        after = np.searchsorted(its_frames, frames).clip(max=len(its_frames) - 1)
        gap_s = its_s[after] - its_s[np.searchsorted(its_frames, frames, "right") - 1]
        is_there = (frames >= its_frames[0]) & (frames <= its_frames[-1]) & (gap_s < SOON_S)
        eyes = (
            seen["socket"][..., :2],
            interpolate(time_s[frames], its_s, its_seen["socket"][..., :2]),
        )
        own_px, its_px = (np.linalg.norm(each[:, 0] - each[:, 1], axis=1) for each in eyes)
        apart_px = np.linalg.norm((eyes[0] - eyes[1]).mean(axis=1), axis=1)
        touches = apart_px < TOUCHING * (own_px + its_px) / 2
        # Two that are never seen together are one after the other, as in a cut.
        meet = np.isin(frames, its_frames).any()
        clear &= ~(meet & is_there & touches & (its_px > MUCH_SMALLER * own_px))
    clear = minimum_filter1d(clear, 2 * samples_in(PARTING_S, time_s) + 1)
    return clear if clear.any() else ~clear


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
        off_px = float(np.linalg.norm(trail.start.centre - expected.centre))
        off_course = min(1.0, off_px / expected.side)
    return unlike + PER_WINDOW * off_course if unlike < ALIKE else np.inf


def _third(share: float) -> int:
    return int(share > 0.4) + int(share > 0.6)
