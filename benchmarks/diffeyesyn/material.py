"""The real recordings, and the part that each plays. All movement is velocity at 1000 Hz."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from gazesmith.core.errors import GazesmithError
from gazesmith.gaze.track import RATE_HZ, Array, GazeTrack, interpolate
from gazesmith.gaze.velocity import to_position, usable_velocity
from gazesmith.training.motion.corpus import READERS, Session, list_recordings
from gazesmith_blender.core.files import atomic_path

WINDOW = 5000
CLIP = 30_000
MOST_OF_A_HALF = 60_000


@dataclass(frozen=True, eq=False)
class Person:
    name: str
    first: Array  # the session that the profile is made from
    second: Array  # another of the same visit
    later: list[Array]  # the sessions of the next visit, if there was one
    recordings: tuple[Session, ...] = ()  # of all those, in order

    @property
    def gallery(self) -> list[Array]:
        """What a judge knows the person by. No generator is given it as theirs."""
        return self.later or [self.second]


@dataclass(frozen=True)
class Material:
    data: Path
    work: Path
    split: str

    def recorded(self, split: str, source: str = READERS) -> dict[Session, Array]:
        return _recorded(self.data, self.work / f"{source}-{split}.npz", split, source)

    def _visits(self, split: str) -> dict[str, list[list[Session]]]:
        found = defaultdict(lambda: defaultdict(list))
        for recording, velocity in self.recorded(split).items():
            if len(velocity) > WINDOW:
                found[recording.person][recording.visit].append(recording)
        return {person: list(visits.values()) for person, visits in found.items()}

    def visits(self, split: str) -> dict[str, list[list[Array]]]:
        """Each reader's visits in order, and each visit's sessions."""
        velocity = self.recorded(split)
        return {
            person: [[velocity[session] for session in visit] for visit in visits]
            for person, visits in self._visits(split).items()
        }

    @cached_property
    def people(self) -> list[Person]:
        """Those whose first visit has both its sessions."""
        people = []
        for name, visits in self._visits(self.split).items():
            if len(visits[0]) == 2:
                sessions = tuple(session for visit in visits[:2] for session in visit)
                first, second, *later = (self.recorded(self.split)[each] for each in sessions)
                people.append(Person(name, first, second, later, sessions))
        return people

    def people_of(self, source: str) -> list[Person]:
        """Of another data set, those with two windows: the halves of all that they recorded."""
        found = defaultdict(list)
        for split in ("test",) if self.split == "test" else ("train", "val"):
            for recording, velocity in self.recorded(split, source).items():
                found[recording.person].append(velocity)
        halves = {name: np.array_split(np.concatenate(own), 2) for name, own in found.items()}
        return [
            Person(name, first[:MOST_OF_A_HALF], second[-MOST_OF_A_HALF:], later=[])
            for name, (first, second) in halves.items()
            if len(second) >= WINDOW
        ]


@cache
def _recorded(data: Path, kept: Path, split: str, source: str) -> dict[Session, Array]:
    recordings = sorted(list_recordings(data, split, source), key=lambda each: each.path)
    if source == READERS:
        recordings = [recording for recording in recordings if recording.task == "TEX"]
    if not recordings:
        raise GazesmithError(f"{data} holds none of GazeBase's reading, which the tables are of.")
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


def as_recorded(track: GazeTrack, rate_hz: float, noise_deg: float = 0.0) -> GazeTrack:
    """By a slower tracker, with white noise."""
    time_s = np.arange(int(track.time_s[-1] * rate_hz)) / rate_hz
    noise = np.random.default_rng(0).normal(size=(len(time_s), 2))
    return GazeTrack(time_s, interpolate(time_s, track.time_s, track.gaze_deg) + noise_deg * noise)
