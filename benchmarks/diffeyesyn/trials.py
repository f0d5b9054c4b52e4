"""The two trials: the paper's, on five-second windows, and the stricter one on 30 s clips."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from gazesmith.gaze.track import Array, GazeTrack, Indices
from gazesmith.motion.model.embedder import embed_windows
from gazesmith.motion.model.trained import load_models

from .material import CLIP, Person, coarse_curve, windows
from .rows import Donor, Row
from .traits import Movement, dissect

BASE_HZ, FRAME_HZ = 20.0, 24.0
UNLIKE = (0.0, 0.05)  # the paper's range of cosine between a target and a base


def guiding_embeddings(velocity: Array) -> Array:
    """Of each window, by the embedder that guides Gazesmith's own generator."""
    return embed_windows(load_models().embedder, velocity)


@dataclass(frozen=True, eq=False)
class Clips:
    """Stretches of movement, each meant to be one person's."""

    title: str
    velocities: list[Array]
    people: Indices
    owners: Indices | None = None  # of the curves that they follow

    @cached_property
    def movements(self) -> list[Movement]:
        return [dissect(velocity) for velocity in self.velocities]

    @cached_property
    def windows(self) -> "Clips":
        cut = [windows(velocity) for velocity in self.velocities]
        people = np.repeat(self.people, [len(each) for each in cut])
        return Clips(self.title, [window for each in cut for window in each], people)

    @cached_property
    def embeddings(self) -> Array:
        """Of each window."""
        return np.concatenate([guiding_embeddings(velocity) for velocity in self.velocities])


def recorded(title: str, each: list[list[Array]]) -> Clips:
    """From a list for each person."""
    people = np.repeat(range(len(each)), [len(own) for own in each])
    return Clips(title, [velocity for own in each for velocity in own], people)


class WindowTrial:
    """A window is the target. Recovery starts from its own base, manipulation from another's."""

    def __init__(self, people: list[Person], targets_each: int) -> None:
        self.people = people
        self.everyone = recorded("", [[p.first, p.second, *p.later] for p in people])
        self.targets = recorded("Targets", [_spaced(p.second, targets_each) for p in people])
        self.others = recorded("Others", [_spaced(p.first, targets_each) for p in people])
        self.recovered, self.manipulated = cache(self._recovered), cache(self._manipulated)

    @cached_property
    def bases(self) -> Indices:
        """For each target, a stranger's window in the paper's range, or else the nearest to it."""
        cosine = self.targets.embeddings @ self.everyone.embeddings.T
        outside = np.abs(cosine - cosine.clip(*UNLIKE))
        outside[self.targets.people[:, None] == self.everyone.windows.people] = np.inf
        return (outside + 1e-9 * np.random.default_rng(0).random(outside.shape)).argmin(axis=1)

    def _recovered(self, row: Row) -> Clips:
        return self._made(row, self.targets.velocities)

    def _manipulated(self, row: Row) -> Clips:
        return self._made(row, [self.everyone.windows.velocities[at] for at in self.bases])

    def _made(self, row: Row, bases: list[Array]) -> Clips:
        made = [
            row.make(coarse_curve(base, BASE_HZ), Donor(target), seed)
            for seed, (base, target) in enumerate(zip(bases, self.targets.velocities, strict=True))
        ]
        return Clips(row.title, made, self.targets.people)


def _spaced(velocity: Array, count: int) -> list[Array]:
    cut = windows(velocity)
    return list(cut[np.unique(np.linspace(0, len(cut) - 1, count).round().astype(int))])


class ClipTrial:
    """A profile from the person's first session, on the curves of the next few people."""

    def __init__(self, people: list[Person], curves_each: int) -> None:
        self.people, self.curves_each = people, curves_each
        self.first = recorded("Real", [[person.first] for person in people])
        self.second = recorded("Real, second session", [[person.second] for person in people])
        self.real = recorded("Real", [[p.first[:CLIP], p.first[-CLIP:]] for p in people])
        self.donors = [Donor(person.first, *person.recordings[:1]) for person in people]
        self.made = cache(self._made)

    def on(self, curve_of: Callable[[int], GazeTrack], row: Row) -> Clips:
        """On curves that are nobody's, each made from its seed."""
        people = np.repeat(range(len(self.people)), self.curves_each)
        made = [row.make(curve_of(seed), self.donors[at], seed) for seed, at in enumerate(people)]
        return Clips(row.title, made, people)

    def _made(self, row: Row) -> Clips:
        count = len(self.people)
        people = np.repeat(range(count), self.curves_each)
        owners = (people + np.tile(range(1, self.curves_each + 1), count)) % count
        curves = [coarse_curve(person.first[:CLIP], FRAME_HZ) for person in self.people]
        made = [
            row.make(curves[owner], self.donors[person], seed)
            for seed, (person, owner) in enumerate(zip(people, owners, strict=True))
        ]
        return Clips(row.title, made, people, owners)
