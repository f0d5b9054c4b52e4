"""The real recordings, and the part that each plays. All movement is velocity at 1000 Hz."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from gazesmith.files import atomic_path
from gazesmith.gaze.track import RATE_HZ, Array, GazeTrack, interpolate
from gazesmith.gaze.velocity import to_position, usable_velocity
from gazesmith.training.corpus import Recording, list_recordings

WINDOW = 5000
CLIP = 30_000
MOST_OF_A_HALF = 60_000


@dataclass(frozen=True, eq=False)
class Person:
    name: str
    recording: Path | None  # what the profile is made from
    first: Array  # its movement
    second: Array  # another session of the same visit
    later: list[Array]  # the sessions of the next visit, if there was one

    @property
    def gallery(self) -> list[Array]:
        """What a judge knows the person by. No generator is given it as theirs."""
        return self.later or [self.second]


@dataclass(frozen=True)
class Material:
    data: Path
    work: Path
    split: str

    def recorded(self, split: str, source: str = "gazebase") -> dict[Recording, Array]:
        return _recorded(self.data, self.work / f"{source}-{split}.npz", split, source)

    def visits(self, split: str) -> dict[str, list[list[Array]]]:
        """Each reader's visits in order, and each visit's sessions."""
        found = defaultdict(lambda: defaultdict(list))
        for recording, velocity in self.recorded(split).items():
            if recording.name.endswith("_TEX") and len(velocity) > WINDOW:
                found[recording.person][recording.name[:2]].append(velocity)
        return {person: list(visits.values()) for person, visits in found.items()}

    @cached_property
    def people(self) -> list[Person]:
        firsts = {r.person: r.path for r in self.recorded(self.split) if r.name == "R2S1_TEX"}
        return [
            Person(name, firsts[name], *visits[0], later=visits[1] if visits[1:] else [])
            for name, visits in self.visits(self.split).items()
        ]

    def people_of(self, source: str) -> list[Person]:
        """Of another data set, those with two windows: the halves of all that they recorded."""
        found = defaultdict(list)
        for split in ("test",) if self.split == "test" else ("train", "val"):
            for recording, velocity in self.recorded(split, source).items():
                found[recording.person].append(velocity)
        halves = {name: np.array_split(np.concatenate(own), 2) for name, own in found.items()}
        return [
            Person(name, None, first[:MOST_OF_A_HALF], second[-MOST_OF_A_HALF:], later=[])
            for name, (first, second) in halves.items()
            if len(second) >= WINDOW
        ]


@cache
def _recorded(data: Path, kept: Path, split: str, source: str) -> dict[Recording, Array]:
    recordings = sorted(list_recordings(data, split, source), key=lambda each: each.path)
    if not kept.exists():
        found = {r.path.stem: usable_velocity(r.read()).astype(np.float32) for r in recordings}
        with atomic_path(kept) as scratch, scratch.open("wb") as file:
            np.savez(file, **found)
    with np.load(kept) as archive:
        return {recording: archive[recording.path.stem] for recording in recordings}


def windows(velocity: Array, length: int = WINDOW) -> Array:
    """(count, length, 2), without overlap."""
    return velocity[: len(velocity) // length * length].reshape(-1, length, 2)


def coarse_curve(velocity: Array, rate_hz: float) -> GazeTrack:
    """The movement as a slow camera would see it, centred on straight ahead."""
    dense_s = np.arange(len(velocity) + 1) / RATE_HZ
    time_s = np.arange(int(dense_s[-1] * rate_hz + 1e-6) + 1) / rate_hz
    gaze_deg = interpolate(time_s, dense_s, np.vstack([np.zeros(2), to_position(velocity)]))
    return GazeTrack(time_s, gaze_deg - gaze_deg.mean(axis=0))
